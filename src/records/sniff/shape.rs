//! The shape of a value beyond number and date: an address, an identifier, a code or a boolean.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use super::cell::{Kind, year};

const BOOLEAN_PAIRS: [[&str; 2]; 4] = [["true", "false"], ["yes", "no"], ["y", "n"], ["t", "f"]];
/// Column names that have the shape of the letter codes below them.
const ABBREVIATED_NAMES: &str = "ID ISO SKU KEY REF NO NR CC CCY CUR ST TZ TLD UOM IATA ICAO CODE TYPE UNIT LANG";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Empty,
    Number,
    DateTime,
    Boolean,
    Email,
    /// A URL or an absolute path.
    Location,
    IpAddress,
    /// A host name or a file name.
    DottedName,
    /// A UUID or a hash.
    HexIdentifier,
    /// A house number, and then words.
    StreetAddress,
    /// Digits among letters or punctuation, as in `SKU-1001` and `+1 555 0100`.
    Code,
    /// This many capital letters, as in `USD`.
    LetterCode(usize),
    Text,
}

impl Shape {
    pub fn of_value(value: &[u8]) -> Self {
        match Kind::of(value) {
            Kind::Empty => Self::Empty,
            Kind::Number => Self::Number,
            Kind::Moment => Self::DateTime,
            Kind::Text => str::from_utf8(value).map_or(Self::Text, |text| Self::of_text(text.trim())),
        }
    }

    fn of_text(text: &str) -> Self {
        let (has_digit, has_space) = (text.contains(|c: char| c.is_ascii_digit()), text.contains(' '));
        let is_email = |(user, host): (&str, &str)| !user.is_empty() && host.trim_matches('.').contains('.');
        let is_street = |(number, rest): (&str, &str)| {
            number.starts_with(|c: char| c.is_ascii_digit())
                && number.len() <= 6
                && rest.starts_with(char::is_alphabetic)
                && rest.contains(' ')
        };
        let is_hex = || text.trim_matches(['{', '}']).bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        if find_boolean_pair(text.as_bytes()).is_some() {
            Self::Boolean
        } else if !has_space && text.split_once('@').is_some_and(is_email) {
            Self::Email
        } else if !has_space
            && (text.contains("://") || text.starts_with("www.") || (text.len() > 3 && text.starts_with('/')))
        {
            Self::Location
        } else if has_digit && (text.parse::<IpAddr>().is_ok() || text.parse::<SocketAddr>().is_ok()) {
            Self::IpAddress
        } else if has_digit && text.len() >= 16 && is_hex() {
            Self::HexIdentifier
        } else if !has_space && get_extension(text.as_bytes()).is_some() {
            Self::DottedName
        } else if text.split_once(' ').is_some_and(is_street) {
            Self::StreetAddress
        } else if has_digit && text.len() <= 40 {
            Self::Code
        } else if (2..=4).contains(&text.len())
            && text.bytes().all(|byte| byte.is_ascii_uppercase())
            && !ABBREVIATED_NAMES.split(' ').any(|name| name == text)
        {
            Self::LetterCode(text.len())
        } else {
            Self::Text
        }
    }
}

/// The letters after the last dot of a host name or a file name.
fn get_extension(name: &[u8]) -> Option<&[u8]> {
    let extension = &name[memchr::memrchr(b'.', name).filter(|&dot| dot > 0)? + 1..];
    (extension.len() >= 2 && extension.iter().all(u8::is_ascii_lowercase)).then_some(extension)
}

/// The index in [`BOOLEAN_PAIRS`] of the pair that has `value`.
fn find_boolean_pair(value: &[u8]) -> Option<usize> {
    BOOLEAN_PAIRS.iter().position(|pair| pair.iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes())))
}

/// Whether `value` is no column name, even with no rows to compare it with.
pub(super) fn is_evidently_data(value: &[u8], shape: Shape) -> bool {
    let value = value.trim_ascii();
    match shape {
        Shape::Email | Shape::IpAddress | Shape::HexIdentifier => true,
        Shape::Location => !value.starts_with(b"/"),
        Shape::Boolean => value.len() > 3,
        // Names have short numbers and years: `Q1`, `address2`, `FY2026`.
        Shape::Code => {
            let is_serial = |digits: &[u8]| digits.len() >= 3 && year(digits).is_none();
            !value.iter().any(|&byte| byte.is_ascii_lowercase() || byte == b'_')
                && value.split(|byte| !byte.is_ascii_digit()).any(is_serial)
        }
        _ => false,
    }
}

/// Whether `value` is an account or tracking number: at least 12 capitals and digits, of which half are digits.
pub(super) fn is_long_serial(value: &[u8]) -> bool {
    value.len() >= 12
        && value.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        && 2 * value.iter().filter(|byte| byte.is_ascii_digit()).count() >= value.len()
}

/// The shape that at least four fifths of a column's non-empty values have.
pub(super) struct ColumnShape<'a> {
    pub shape: Shape,
    examples: Vec<&'a [u8]>,
}

impl<'a> ColumnShape<'a> {
    /// `None` if the values are ordinary text, or have no common shape.
    pub fn of_values(values: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut shaped: Vec<_> = values.map(|value| (Shape::of_value(value), value.trim_ascii())).collect();
        shaped.retain(|(shape, _)| *shape != Shape::Empty);
        let count_values = |shape: Shape| shaped.iter().filter(|(other, _)| *other == shape).count();
        let mut candidates = shaped.iter().map(|(shape, _)| *shape).take(shaped.len() / 5 + 1);
        let shape = candidates.find(|&shape| shape != Shape::Text && 5 * count_values(shape) >= 4 * shaped.len())?;
        let examples = shaped.into_iter().filter(|(other, _)| *other == shape).map(|(_, value)| value).collect();
        Some(Self { shape, examples })
    }

    pub fn accepts(&self, value: &[u8]) -> bool {
        let value = value.trim_ascii();
        match Shape::of_value(value) {
            shape if shape != self.shape => false,
            Shape::Code => self.has_similar_code(value),
            Shape::Boolean => self.examples.iter().any(|other| find_boolean_pair(other) == find_boolean_pair(value)),
            Shape::DottedName => self.examples.iter().any(|other| get_extension(other) == get_extension(value)),
            _ => true,
        }
    }

    /// A name such as `col1` or `address2` is a code too, so the pattern must agree.
    fn has_similar_code(&self, code: &[u8]) -> bool {
        fn without_digits(code: &[u8]) -> impl Iterator<Item = &u8> {
            code.iter().filter(|byte| !byte.is_ascii_digit())
        }
        let classify = |byte: &u8| match byte {
            b'0'..=b'9' => b'9',
            b'A'..=b'Z' => b'A',
            b'a'..=b'z' => b'a',
            other => *other,
        };
        let has_several_digits = code.iter().filter(|byte| byte.is_ascii_digit()).count() >= 2;
        let is_similar = |other: &&[u8]| {
            without_digits(code).eq(without_digits(other))
                || (has_several_digits && code.iter().map(classify).eq(other.iter().map(classify)))
        };
        let is_random_identifier = has_several_digits
            && code.len() >= 6
            && self.examples.len() >= 2
            && self.examples.iter().all(|other| other.len() == code.len());
        // Among codes that vary in prefix and length, only the order of capitals and digits is constant.
        let get_runs =
            |code: &[u8]| code.chunk_by(|a, b| classify(a) == classify(b)).map(|run| classify(&run[0])).collect();
        let has_usual_runs = || {
            let (runs, prefixes): (Vec<u8>, HashSet<_>) =
                (get_runs(code), self.examples.iter().map(|other| other.first()).collect());
            !runs.contains(&b'a') && prefixes.len() >= 3 && self.examples.iter().all(|other| get_runs(other) == runs)
        };
        is_random_identifier || is_long_serial(code) || has_usual_runs() || self.examples.iter().any(is_similar)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classifies_common_values() {
        let shapes = [
            (Shape::Email, "ana@example.com"),
            (Shape::Location, "https://example.com/a|/var/log/a"),
            (Shape::IpAddress, "192.0.2.100|2001:db8::1|192.0.2.1:80"),
            (Shape::HexIdentifier, "123e4567-e89b-12d3-a456-426614174000"),
            (Shape::DottedName, "web01.example.com|report.pdf"),
            (Shape::StreetAddress, "12 Main St"),
            (Shape::Code, "SKU-1001|a1"),
            (Shape::LetterCode(3), "USD"),
            (Shape::Boolean, "TRUE|n"),
            (Shape::Text, "Ana|ID|e-mail|@handle"),
        ];
        for (shape, values) in shapes {
            values.split('|').for_each(|value| assert_eq!(Shape::of_value(value.as_bytes()), shape, "{value}"));
        }
    }
}
