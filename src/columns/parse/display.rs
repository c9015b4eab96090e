//! The one way in which typed values are written as text.

use super::calendar::{self, MICROS_PER_DAY};
use crate::options::Type;

/// Appends a value that is not text. A float is given as its bits, and a decimal as its digits.
pub(crate) fn write_typed(kind: Type, value: i128, out: &mut Vec<u8>) {
    let word = value as i64;
    match kind {
        Type::Text | Type::Int => out.extend_from_slice(itoa::Buffer::new().format(word).as_bytes()),
        Type::Float => out.extend_from_slice(zmij::Buffer::new().format(f64::from_bits(word as u64)).as_bytes()),
        Type::Bool => out.extend_from_slice(if word == 0 { b"false" } else { b"true" }),
        Type::Decimal { scale, .. } => {
            let (mut buffer, scale) = (itoa::Buffer::new(), usize::from(scale));
            let digits = match u64::try_from(value.unsigned_abs()) {
                Ok(small) => buffer.format(small).as_bytes(),
                Err(_) => buffer.format(value.unsigned_abs()).as_bytes(),
            };
            let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
            out.extend((value < 0).then_some(b'-'));
            out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
            out.extend((scale > 0).then_some(b'.'));
            out.resize(out.len() + scale - fraction.len(), b'0');
            out.extend_from_slice(fraction);
        }
        Type::Date => write_date(word, out),
        Type::Time => write_time(word, out),
        Type::Timestamp | Type::Timestamptz => {
            write_date(word.div_euclid(MICROS_PER_DAY), out);
            out.push(b'T');
            write_time(word.rem_euclid(MICROS_PER_DAY), out);
            out.extend((kind == Type::Timestamptz).then_some(b'Z'));
        }
    }
}

/// Whether [`write_typed`] gives back a text that a quick parser has read with a dot and no mask. It may miss some.
#[inline(always)]
pub(crate) fn is_written_as(kind: Type, text: &[u8]) -> bool {
    match kind {
        Type::Text | Type::Date => true,
        _ if text.starts_with(b"-0") => false,
        Type::Int | Type::Decimal { scale: 0, .. } => true,
        Type::Decimal { scale, .. } => text.iter().nth_back(scale.into()) == Some(&b'.'),
        Type::Float => text.contains(&b'.') && !text.ends_with(b"0") && !text.starts_with(b"0.000"),
        Type::Bool => matches!(text, b"true" | b"false"),
        Type::Time => text.len() == 8,
        Type::Timestamp => text.len() == 19 && text[10] == b'T',
        Type::Timestamptz => text.len() == 20 && text[10] == b'T',
    }
}

fn pair(number: i64) -> [u8; 2] {
    [b'0' + (number as u8) / 10, b'0' + (number as u8) % 10]
}

fn write_date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = calendar::date(days);
    let [[a, b], [c, d], [e, f], [g, h]] = [year / 100, year % 100, month, day].map(pair);
    out.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
}

fn write_time(micros: i64, out: &mut Vec<u8>) {
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    let [[a, b], [c, d], [e, f]] = [seconds / 3600, seconds / 60 % 60, seconds % 60].map(pair);
    out.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
    if fraction > 0 {
        out.push(b'.');
        out.extend_from_slice([fraction / 10_000, fraction / 100 % 100, fraction % 100].map(pair).as_flattened());
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}
