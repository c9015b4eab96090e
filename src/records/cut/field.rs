//! One field's bytes to its value as text.

use std::ops::Range;

use super::Cutting;
use crate::options::{Align, ColumnOptions, REST, Stored, Trim, Type};
use crate::records::dbf;
use crate::records::fault::Miscut;

/// Where a field lies and how it is stored.
pub(in crate::records) struct Slot {
    pub place: Range<usize>,
    pub form: Form,
    pub truncation: Truncation,
}

/// Appended to a number that the end of its line truncates, so that no type accepts it. It is a noncharacter.
pub(crate) const TRUNCATION_MARK: &[u8] = "\u{FDD4}".as_bytes();

/// What it means if a short line ends within a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::records) enum Truncation {
    /// Only padding is missing.
    Harmless,
    /// The field is binary, so the record is damaged.
    DamagesRecord,
    /// The field is a number that is known to end where the field does.
    DamagesValue,
    /// The field is a number, which ends where the field does if it starts with zeros or padding.
    DamagesPaddedValue,
    /// The field has no type, and so no bad values. A right-aligned number in it damages the record.
    DamagesPaddedRecord,
}

impl Slot {
    pub(super) fn new(place: &Range<usize>, column: &ColumnOptions) -> Self {
        let is_right_aligned = column.align == Some(Align::Right);
        let truncation = match column.r#type {
            _ if place.end == REST => Truncation::Harmless,
            _ if column.is_binary() => Truncation::DamagesRecord,
            _ if column.align == Some(Align::Left) => Truncation::Harmless,
            _ if column.is_bare_digits() => Truncation::DamagesValue,
            Some(data_type) if data_type.is_number() && is_right_aligned => Truncation::DamagesValue,
            Some(data_type) if data_type.is_number() => Truncation::DamagesPaddedValue,
            None => Truncation::DamagesPaddedRecord,
            Some(_) => Truncation::Harmless,
        };
        Self { place: place.clone(), form: Form::of(column), truncation }
    }
}

impl Truncation {
    /// Resolves the padded variants by the `raw` bytes that the line has of the field, and their trimmed `value`.
    pub(super) fn resolve(self, raw_length: usize, leading_blank_count: usize, value: &[u8]) -> Self {
        let digits = value.strip_prefix(b"-").or(value.strip_prefix(b"+")).unwrap_or(value);
        let is_zero_padded = matches!(digits, [b'0'] | [b'0', b'0'..=b'9', ..]);
        let is_numeric = || digits.iter().all(|byte| byte.is_ascii_digit() || b".,".contains(byte));
        match self {
            Self::DamagesRecord => self,
            _ if value.is_empty() => Self::Harmless,
            Self::DamagesPaddedValue if leading_blank_count > 0 || (is_zero_padded && raw_length > 1) => {
                Self::DamagesValue
            }
            // One leading blank may only separate a left-aligned field from the one before.
            Self::DamagesPaddedRecord if leading_blank_count > 1 && is_numeric() => Self::DamagesRecord,
            Self::DamagesValue => self,
            _ => Self::Harmless,
        }
    }
}

pub(in crate::records) enum Form {
    Text(Padding),
    /// A number in bytes that are not text, to be written with at least this many digits.
    Stored(Stored, usize),
    Dbf(dbf::Field),
}

/// Whether the left and the right are stripped.
pub(in crate::records) type Sides = (bool, bool);

#[derive(Clone, Copy)]
pub(in crate::records) struct Padding {
    /// A pad character that is not the usual one, which is stripped first.
    pub own: Option<(char, Sides)>,
    /// Where spaces and NULs are stripped.
    pub blanks: Sides,
}

/// Why a field has no value.
pub(in crate::records) enum Flaw {
    InvalidText,
    Memo(dbf::BadMemo),
}

impl Flaw {
    #[cold]
    pub(super) fn miscut(self, kind: usize, field: usize, cutting: &Cutting<'_>, record: &[u8]) -> Miscut {
        match self {
            Self::Memo(why) => Miscut::Memo { field, why },
            Self::InvalidText if cutting.rules.decodes(record) => Miscut::CutCharacter { kind, field },
            Self::InvalidText => Miscut::Invalid { kind, field: Some(field) },
        }
    }
}

impl Form {
    fn of(column: &ColumnOptions) -> Self {
        let is_moment = matches!(column.r#type, Some(Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz));
        if let Some(stored) = column.stored.filter(|_| column.is_binary()) {
            // A date's leading zeros are a part of it.
            return Self::Stored(stored, column.mask.as_ref().filter(|_| is_moment).map_or(1, String::len));
        }
        let aligned = column.align.map(|align| (align != Align::Left, align != Align::Right));
        let trimmed =
            column.trim.map(|trim| (matches!(trim, Trim::Left | Trim::Both), matches!(trim, Trim::Right | Trim::Both)));
        let pad = column.pad_character().ok().flatten();
        let own = pad.map(|pad| (pad, aligned.unwrap_or((true, !pad.is_ascii_digit()))));
        // Zeros before a number or a date are its own, so that nothing but zeros is zero and not null.
        let is_typed = column.r#type.is_some_and(|kind| kind != Type::Text) || column.is_bare_digits();
        let own = own.filter(|&own| !(is_typed && own == ('0', (true, false))));
        Self::Text(Padding { own, blanks: trimmed.or(aligned.filter(|_| pad.is_none())).unwrap_or((true, true)) })
    }
}

impl Padding {
    #[inline(always)]
    pub fn is_usual(&self) -> bool {
        self.own.is_none()
    }

    /// What is left of `span`, whose blanks leave `inner`. A field of blanks alone is empty, whichever sides are stripped.
    #[inline(always)]
    pub fn within(&self, span: Range<usize>, inner: Range<usize>) -> Range<usize> {
        match self.blanks {
            (true, true) => inner,
            _ if inner.is_empty() => inner,
            (left, right) => (if left { inner.start } else { span.start })..if right { inner.end } else { span.end },
        }
    }

    fn strip<'t>(&self, mut text: &'t str) -> &'t [u8] {
        if let Some((pad, (left, right))) = self.own {
            text = if left { text.trim_start_matches(pad) } else { text };
            text = if right { text.trim_end_matches(pad) } else { text };
        }
        let start = text.len() - text.trim_start_matches([' ', '\0']).len();
        &text.as_bytes()[self.within(0..text.len(), start..text.trim_end_matches([' ', '\0']).len().max(start))]
    }
}

impl Cutting<'_> {
    /// Adds the value of any field. `memos` is what is left of those that follow a DBF `record`.
    #[inline]
    pub(super) fn write<'t>(
        &mut self,
        slot: &Slot,
        (text, span): (&'t [u8], Range<usize>),
        (record, memos): (&[u8], &mut &'t [u8]),
        out: &mut Vec<u8>,
    ) -> Result<(), Flaw> {
        match &slot.form {
            Form::Text(padding) => return self.write_text(padding, text, span, out),
            &Form::Stored(stored, digits) => write_stored(stored, digits, &text[span], out),
            Form::Dbf(field) => {
                match field.write((text, span.clone(), &self.blanks), (record, memos), out).map_err(Flaw::Memo)? {
                    dbf::Written::Value => {}
                    dbf::Written::Overflow => _ = self.overflow.get_or_insert(span.start - slot.place.start),
                    dbf::Written::Padded => self.write_text(&Padding::AFTER_TEXT, text, span, out)?,
                    dbf::Written::Text(bytes) => self.write_decoded(bytes, None, out)?,
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn write_text(
        &mut self,
        padding: &Padding,
        text: &[u8],
        span: Range<usize>,
        out: &mut Vec<u8>,
    ) -> Result<(), Flaw> {
        match padding.is_usual() && self.stored.is_none_or(|encoding| encoding.space().is_some()) {
            true => self.write_decoded(&text[padding.within(span.clone(), self.blanks.unmarked(span))], None, out),
            false => self.write_decoded(&text[span], Some(padding), out),
        }
    }

    /// `padding` is given if it is still to be stripped.
    #[inline]
    fn write_decoded(&mut self, bytes: &[u8], padding: Option<&Padding>, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let encoding = self.stored.filter(|encoding| !(encoding.keeps_ascii() && bytes.is_ascii()));
        let mut bytes = encoding
            .map(|encoding| encoding.decode(bytes, &mut self.scratch))
            .map_or(bytes, |length| &self.scratch[..length]);
        if padding.is_some() || (encoding.is_some() && !bytes.is_ascii()) {
            let text = str::from_utf8(bytes).map_err(|_| Flaw::InvalidText)?;
            bytes = padding.map_or(bytes, |padding| padding.strip(text));
        }
        out.extend_from_slice(bytes);
        Ok(())
    }
}

/// Writes the digits and sign of a packed or binary number, or nothing if the field is blank.
fn write_stored(stored: Stored, digits: usize, bytes: &[u8], out: &mut Vec<u8>) {
    let is_blank = || [0, b' ', 0x40].iter().any(|blank| bytes.iter().all(|byte| byte == blank));
    let is_signed = matches!(stored, Stored::Binary | Stored::BinaryLe);
    let append = |number: i128, &byte: &u8| number << 8 | i128::from(byte);
    let sign = |top: Option<&u8>| -i128::from(is_signed && top.is_some_and(|&top| top >= 0x80));
    let number = match stored {
        Stored::Packed | Stored::Zoned => unpack(bytes),
        _ if bytes.len() >= size_of::<i128>() => None,
        Stored::Binary | Stored::Unsigned => Some(bytes.iter().fold(sign(bytes.first()), append)),
        Stored::BinaryLe | Stored::UnsignedLe => Some(bytes.iter().rev().fold(sign(bytes.last()), append)),
    };
    match number {
        Some(number) => {
            let mut buffer = itoa::Buffer::new();
            let text = if let Ok(small) = i64::try_from(number) { buffer.format(small) } else { buffer.format(number) };
            out.resize(out.len() + digits.saturating_sub(text.len()), b'0');
            out.extend_from_slice(text.as_bytes());
        }
        None if is_blank() => {}
        None => write_unreadable(bytes, out),
    }
}

fn unpack(bytes: &[u8]) -> Option<i128> {
    let (last, pairs) = bytes.split_last()?;
    let digit = |half: u8| (half < 10).then_some(i128::from(half));
    let pair = |byte: u8| (byte < 0xA0 && byte & 15 < 10).then(|| u64::from(byte - 6 * (byte >> 4)));
    let size_of = |pairs: &[u8]| pairs.iter().try_fold(0, |size, &byte| Some(size * 100 + pair(byte)?)).map(i128::from);
    // Nine pairs fit in 64 bits, and with more than twice that the digits may not fit at all.
    let (high, low) = pairs.split_at(pairs.len().saturating_sub(9));
    let (zeros, high) = high.split_at(high.len().saturating_sub(9));
    let size = size_of(high).filter(|_| zeros.iter().all(|&byte| byte == 0))? * 10_i128.pow(18) + size_of(low)?;
    match last & 15 {
        0xA | 0xC | 0xE | 0xF => Some(size * 10 + digit(last >> 4)?),
        0xB | 0xD => Some(-size * 10 - digit(last >> 4)?),
        _ => None,
    }
}

/// As COBOL spells bytes. No type takes it, so it is reported, or made null, as any other bad value is.
fn write_unreadable(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(b"X'");
    write_hex(bytes, out);
    out.push(b'\'');
}

pub(in crate::records) fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend(bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|half| b"0123456789ABCDEF"[usize::from(half)]));
}
