//! Numbers: their digits are read exactly, and only then fitted to a type.

use super::Misfit;
use crate::error::{Error, Result};

/// How the numbers of a column are spelled.
#[derive(Clone, Debug)]
pub(crate) struct NumberStyle {
    pub(super) decimal_mark: String,
    /// Each may part groups. There are several because there are several kinds of space.
    pub(super) group_marks: Vec<String>,
    /// Whether a group mark is believed only in a number that leaves no doubt, such as `1,234.5`.
    needs_proof: bool,
    /// The digits in the last group, and in each one before it.
    pub(super) group_sizes: (usize, usize),
    currency: Option<String>,
    pub(super) mask: Option<Affixes>,
}

/// What a mask puts around a positive number, and around a negative one.
#[derive(Clone, Debug)]
pub(super) struct Affixes {
    pub digits: String,
    pub positive: (String, String),
    pub negative: (String, String),
    /// The power of ten by which a percent or per mille sign has moved the digits.
    pub shift: i32,
}

/// The digits of a number, times a power of ten.
#[derive(Debug, Default)]
pub(crate) struct Number {
    pub is_negative: bool,
    /// ASCII, as they were written.
    digits: Vec<u8>,
    exponent: i32,
    pub whole_digits: usize,
    pub is_grouped: bool,
    pub has_exponent: bool,
    /// Whether it has what a code or a label may have and a plain number has not, such as a leading zero or plus.
    pub is_decorated: bool,
}

impl NumberStyle {
    pub fn new(
        decimal_mark: Option<&str>,
        group_mark: Option<&str>,
        currency: Option<&str>,
        mask: Option<&str>,
    ) -> Result<Self> {
        let decimal_mark = decimal_mark.unwrap_or(if group_mark == Some(".") { "," } else { "." });
        let group = group_mark.unwrap_or(if decimal_mark == "," { "." } else { "," });
        let is_mark =
            |mark: &str| mark.chars().count() == 1 && !mark.starts_with(|c: char| c.is_alphanumeric() || c == '-');
        if !is_mark(decimal_mark) || !(is_mark(group) || group == "none") || group == decimal_mark {
            return Err(Error::usage("--decimal-mark and --group-mark must be two different signs of one character"));
        }
        let group_marks: &[&str] = match group {
            "none" => &[],
            " " | "\u{a0}" | "\u{202f}" => &[" ", "\u{a0}", "\u{202f}"],
            "'" | "’" => &["'", "’"],
            _ => &[group],
        };
        let mut style = Self {
            decimal_mark: decimal_mark.to_owned(),
            group_marks: group_marks.iter().map(|&mark| mark.to_owned()).collect(),
            needs_proof: group_mark.is_none(),
            group_sizes: (3, 3),
            currency: currency.filter(|sign| !sign.is_empty()).map(str::to_owned),
            mask: None,
        };
        if let Some(mask) = mask.filter(|mask| !mask.is_empty()) {
            style
                .compile(mask, group_mark.is_some())
                .map_err(|why| Error::usage(format!("the number mask '{mask}' {why}")))?;
        }
        Ok(style)
    }

    /// The decimal mark, if the quick parsers read this style's plain numbers rightly with it.
    pub fn plain_mark(&self) -> Option<u8> {
        if let (&[mark @ (b'.' | b',')], None) = (self.decimal_mark.as_bytes(), &self.mask) { Some(mark) } else { None }
    }

    /// Java's `DecimalFormat`. How many digits it shows limits nothing here, as it does not there.
    fn compile(&mut self, mask: &str, has_group_mark: bool) -> Result<(), &'static str> {
        let (mut parts, mut is_quoted, mut shift) = (vec![[String::new(), String::new(), String::new()]], false, 0);
        let mut characters = mask.chars().peekable();
        while let Some(c) = characters.next() {
            let last = parts.len() - 1;
            let [before, digits, after] = &mut parts[last];
            let is_digits =
                !is_quoted && after.is_empty() && ("#0,.".contains(c) || (c == 'E' && characters.peek() == Some(&'0')));
            let affix = if digits.is_empty() { before } else { after };
            match c {
                '\'' if characters.next_if_eq(&'\'').is_some() => affix.push(c),
                '\'' => is_quoted = !is_quoted,
                _ if is_digits => digits.push(c),
                ';' if !is_quoted => parts.push(Default::default()),
                '¤' if !is_quoted => {
                    while characters.next_if_eq(&'¤').is_some() {}
                    *affix += self.currency.as_deref().ok_or("has a ¤, and no --currency was given")?;
                }
                _ => {
                    shift = if is_quoted {
                        shift
                    } else {
                        [('%', 2), ('‰', 3)].iter().find(|sign| sign.0 == c).map_or(shift, |sign| sign.1)
                    };
                    affix.push(c);
                }
            }
        }
        let [before, digits, after] = parts[0].clone();
        if is_quoted || parts.len() > 2 || !digits.contains(['#', '0']) {
            return Err("needs a # or a 0, closed quotes, and at most one ;");
        }
        let groups: Vec<usize> = digits.split(['.', 'E']).next().unwrap_or_default().split(',').map(str::len).collect();
        match groups[..] {
            [.., 0] if groups.len() > 1 => return Err("has an empty group"),
            [.., _, earlier, last] => self.group_sizes = (last, earlier),
            [_, last] => self.group_sizes = (last, last),
            _ if !has_group_mark => self.group_marks.clear(),
            _ => {}
        }
        let negative = parts.get(1).map_or_else(
            || (format!("-{before}"), after.clone()),
            |[before, _, after]| (before.clone(), after.clone()),
        );
        (self.needs_proof, self.mask) = (false, Some(Affixes { digits, positive: (before, after), negative, shift }));
        Ok(())
    }

    /// Reads a trimmed text into `number`.
    pub fn read(&self, text: &str, number: &mut Number) -> Result<(), Misfit> {
        let (digits, shift) = match &self.mask {
            Some(Affixes { positive, negative, shift, .. }) => {
                let within = |(before, after): &(String, String)| {
                    text.strip_prefix(before.trim_start())?.strip_suffix(after.trim_end())
                };
                let inner =
                    within(negative).filter(|inner| within(positive).is_none_or(|other| inner.len() < other.len()));
                (number.is_negative, number.is_decorated) = (inner.is_some(), false);
                (inner.or(within(positive)).ok_or(Misfit::Malformed)?, *shift)
            }
            None => self.unwrap(text, number),
        };
        let (mantissa, exponent) = match digits.bytes().position(|byte| byte | 0x20 == b'e') {
            Some(at) => (&digits[..at], Some(&digits[at + 1..])),
            None => (digits, None),
        };
        let (whole, fraction) = match mantissa.char_indices().find(|&(_, c)| self.decimal_mark.starts_with(c)) {
            Some((at, mark)) => (&mantissa[..at], Some(&mantissa[at + mark.len_utf8()..])),
            None => (mantissa, None),
        };
        number.digits.clear();
        let groups = self.read_groups(whole, &mut number.digits)?;
        (number.whole_digits, number.is_grouped, number.has_exponent) =
            (number.digits.len(), groups > 1, exponent.is_some());
        number.is_decorated |= (number.whole_digits > 1 && whole.starts_with('0')) || fraction == Some("");
        number.digits.extend_from_slice(fraction.unwrap_or_default().as_bytes());
        let is_in_doubt = self.needs_proof && groups == 2 && fraction.is_none();
        if number.digits.is_empty() || !number.digits.iter().all(u8::is_ascii_digit) || is_in_doubt {
            return Err(Misfit::Malformed);
        }
        let exponent = exponent.map_or(Ok(0), str::parse::<i16>).map_err(|_| Misfit::Malformed)?;
        number.exponent = i32::from(exponent) - shift - (number.digits.len() - number.whole_digits) as i32;
        Ok(())
    }

    /// Takes off a sign, brackets, a currency and a percent sign. Returns the rest, and the percent's power of ten.
    fn unwrap<'a>(&self, text: &'a str, number: &mut Number) -> (&'a str, i32) {
        let bare = |text: &'a str| {
            let sign = self.currency.as_deref();
            sign.and_then(|sign| text.strip_prefix(sign).or_else(|| text.strip_suffix(sign))).map_or(text, str::trim)
        };
        let outer = bare(text);
        let bracketed = outer.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let negative = outer.strip_prefix(['-', '−']).or_else(|| outer.strip_suffix('-')).or(bracketed);
        let signless = negative.or_else(|| outer.strip_prefix('+')).unwrap_or(outer);
        let inner = if outer.len() == text.len() { bare(signless) } else { signless };
        let (digits, shift) = inner.strip_suffix('%').map_or((inner, 0), |digits| (digits.trim_end(), 2));
        number.is_negative = negative.is_some();
        number.is_decorated = shift > 0 || bracketed.is_some() || (negative.is_none() && outer.starts_with('+'));
        (digits, shift)
    }

    /// Appends the digits of a whole part, and returns how many groups it has.
    fn read_groups(&self, mut whole: &str, digits: &mut Vec<u8>) -> Result<usize, Misfit> {
        for groups in 1.. {
            let (group, rest) = whole.split_at(whole.bytes().take_while(u8::is_ascii_digit).count());
            digits.extend_from_slice(group.as_bytes());
            let is_well_formed = match (groups, rest.is_empty()) {
                (1, true) => true,
                (1, false) => (1..=self.group_sizes.1).contains(&group.len()) && !group.starts_with('0'),
                (_, true) => group.len() == self.group_sizes.0,
                (_, false) => group.len() == self.group_sizes.1,
            };
            match self.group_marks.iter().find_map(|mark| rest.strip_prefix(&**mark)) {
                Some(next) if is_well_formed => whole = next,
                None if is_well_formed && rest.is_empty() => return Ok(groups),
                _ => break,
            }
        }
        Err(Misfit::Malformed)
    }
}

/// The value of `NaN`, `inf` or `Infinity`, in any letter case and with any sign.
pub(crate) fn parse_non_finite(text: &str) -> Option<f64> {
    if text.ends_with(['n', 'N', 'f', 'F', 'y', 'Y']) { text.parse().ok() } else { None }
}

impl Number {
    pub fn fraction_digits(&self) -> usize {
        self.digits.len() - self.whole_digits
    }

    /// Its digits without the zeros at either end, and the power of ten of the last.
    pub fn significant(&self) -> (&[u8], i32) {
        let start = self.digits.iter().take_while(|&&digit| digit == b'0').count();
        let zeros = self.digits[start..].iter().rev().take_while(|&&digit| digit == b'0').count();
        (&self.digits[start..self.digits.len() - zeros], self.exponent + zeros as i32)
    }

    /// The number times ten to the `scale`, if that is a whole number of at most 38 digits.
    pub fn scaled(&self, scale: u8) -> Result<i128, Misfit> {
        let (digits, exponent) = self.significant();
        let zeros = if digits.is_empty() {
            Ok(0)
        } else {
            u32::try_from(exponent + i32::from(scale)).map_err(|_| Misfit::LosesDigits)
        }?;
        if digits.len() + zeros as usize > 38 {
            return Err(Misfit::OutOfRange);
        }
        let size = digits.iter().fold(0, |size, digit| size * 10 + i128::from(digit - b'0')) * 10_i128.pow(zeros);
        Ok(if self.is_negative { -size } else { size })
    }

    /// The nearest float, as Rust's own parser finds it.
    pub fn float(&self) -> Result<f64, Misfit> {
        let (digits, exponent) = self.significant();
        let text = [b"0", digits, b"e", itoa::Buffer::new().format(exponent).as_bytes()].concat();
        let size: f64 = str::from_utf8(&text).ok().and_then(|text| text.parse().ok()).ok_or(Misfit::Malformed)?;
        if size.is_infinite() || (size == 0.0 && !digits.is_empty()) {
            return Err(Misfit::OutOfRange);
        }
        Ok(if self.is_negative { -size } else { size })
    }

    /// Whether its float would be written with the same digits.
    pub fn survives_as_float(&self) -> bool {
        let digits = self.significant().0;
        self.float().is_ok_and(|float| {
            let is_same = || {
                let mut buffer = zmij::Buffer::new();
                let mantissa = buffer.format(float.abs()).split('e').next().unwrap_or_default();
                mantissa.trim_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).eq(digits.iter().copied())
            };
            digits.is_empty() || (digits.len() <= 15 && float.is_normal()) || is_same()
        })
    }
}
