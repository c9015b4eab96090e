//! The value of a DBF field, as the text that its type reads.

use std::io::Write;
use std::ops::Range;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use super::memo::{self, BadMemo};
use crate::records::cut::{Padding, write_hex};
use crate::records::marks::Marks;

const MILLISECONDS_PER_DAY: i64 = 86_400_000;
/// The Julian day of the last day before the year 1.
const JULIAN_DAY_ZERO: i64 = 1_721_425;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    /// Text, or bytes, whose length may be in the field's last byte.
    Varying,
    Bytes,
    Number,
    Date,
    Logical,
    Int,
    Currency,
    Double,
    /// dBASE 7 stores numbers big-endian with the sign flipped, so that their bytes sort as they do.
    OrderedInt,
    OrderedDouble,
    DayAndTime,
    Milliseconds,
    Memo,
    BinaryMemo,
}

pub(in crate::records) struct Field {
    pub(super) kind: Kind,
    /// The bits of the record that say that its last byte is its length, and that it is null.
    pub(super) length_bit: Option<usize>,
    pub(super) null_bit: Option<usize>,
}

pub(in crate::records) enum Written<'a> {
    /// It has been written, which for null is as nothing.
    Value,
    /// It is a number that did not fit, and so is null.
    Overflow,
    /// It is these bytes, still to be decoded.
    Text(&'a [u8]),
    /// It is the whole field, still to be trimmed and decoded.
    Padded,
}

impl Padding {
    pub const AFTER_TEXT: Self = Self { own: None, blanks: (false, true) };
}

impl Field {
    /// A memo is the first of `memos`, and is taken from them.
    #[inline]
    pub fn write<'a>(
        &self,
        (text, span, blanks): (&'a [u8], Range<usize>, &Marks),
        (record, memos): (&[u8], &mut &'a [u8]),
        out: &mut Vec<u8>,
    ) -> Result<Written<'a>, BadMemo> {
        let is_set = |bit: Option<usize>| bit.is_some_and(|bit| record[bit / 8] >> (bit % 8) & 1 == 1);
        let bytes = match (self.kind, &text[span.clone()]) {
            (Kind::Memo | Kind::BinaryMemo, _) => memo::take(memos)?,
            (_, [bytes @ .., length]) if is_set(self.length_bit) => &bytes[..bytes.len().min((*length).into())],
            (Kind::Number | Kind::Date | Kind::Logical, _) => &text[blanks.unmarked(span)],
            (_, bytes) => bytes,
        };
        let little = || {
            bytes.iter().rev().fold(-i64::from(bytes[bytes.len() - 1] >> 7), |sum, &byte| sum << 8 | i64::from(byte))
        };
        let big = || bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        match (self.kind, bytes) {
            _ if is_set(self.null_bit) || bytes.is_empty() => {}
            (Kind::Text, _) => return Ok(Written::Padded),
            (Kind::Varying | Kind::Memo, _) => return Ok(Written::Text(bytes)),
            (Kind::Bytes | Kind::BinaryMemo, _) => write_hex(bytes, out),
            (Kind::Number, [b'*', ..]) if bytes.iter().all(|byte| b"*.,".contains(byte)) => {
                return Ok(Written::Overflow);
            }
            (Kind::Number, b".") | (Kind::Date, b"00000000" | b"0") | (Kind::Logical, b"?") => {}
            // Some programs write the decimal mark of their locale.
            (Kind::Number, _) if bytes.is_ascii() => {
                out.extend(bytes.iter().map(|&byte| if byte == b',' { b'.' } else { byte }))
            }
            (Kind::Date, &[a, b, c, d, e, f, g, h]) if bytes.iter().all(u8::is_ascii_digit) => {
                out.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
            }
            (Kind::Logical, b"T" | b"t" | b"Y" | b"y") => out.extend_from_slice(b"true"),
            (Kind::Logical, b"F" | b"f" | b"N" | b"n") => out.extend_from_slice(b"false"),
            // Its type will refuse it, and show it.
            (Kind::Number | Kind::Date | Kind::Logical, _) => return Ok(Written::Text(bytes)),
            (Kind::Int, _) => out.extend_from_slice(itoa::Buffer::new().format(little()).as_bytes()),
            (Kind::Currency, _) => {
                let (sign, size) = (if little() < 0 { "-" } else { "" }, little().unsigned_abs());
                _ = write!(out, "{sign}{}.{:04}", size / 10_000, size % 10_000);
            }
            (Kind::Double, _) => write_float(little() as u64, out),
            _ if bytes.iter().all(|&byte| byte == 0) || bytes.iter().all(|&byte| byte == b' ') => {}
            (Kind::OrderedInt, _) => {
                out.extend_from_slice(itoa::Buffer::new().format(big() as i64 - (1 << 31)).as_bytes())
            }
            (Kind::OrderedDouble, _) => write_float(if bytes[0] >= 0x80 { big() ^ 1 << 63 } else { !big() }, out),
            // FoxPro leaves the time of an empty value as it was.
            (Kind::DayAndTime, [0, 0, 0, 0, ..]) => {}
            (Kind::DayAndTime, _) => {
                write_moment(
                    (i64::from(little() as u32) - JULIAN_DAY_ZERO) * MILLISECONDS_PER_DAY + (little() >> 32),
                    bytes,
                    out,
                );
            }
            // It is documented as a Julian day and a time, and Borland's own engine writes a float.
            (Kind::Milliseconds, [0, ..]) => {
                write_moment(
                    ((big() >> 32) as i64 - JULIAN_DAY_ZERO) * MILLISECONDS_PER_DAY + i64::from(big() as u32),
                    bytes,
                    out,
                );
            }
            (Kind::Milliseconds, _) => write_moment(f64::from_bits(big()).abs().round() as i64, bytes, out),
        }
        Ok(Written::Value)
    }
}

fn write_float(bits: u64, out: &mut Vec<u8>) {
    out.extend_from_slice(zmij::Buffer::new().format(f64::from_bits(bits)).as_bytes());
}

/// Day 1 is the first of the year 1. What is no moment is written as its bytes, for its type to refuse.
fn write_moment(milliseconds: i64, bytes: &[u8], out: &mut Vec<u8>) {
    const DAY_ZERO: DateTime = date(0, 12, 31).at(0, 0, 0, 0);
    match DAY_ZERO.checked_add(SignedDuration::from_millis(milliseconds)) {
        Ok(moment) if moment.year() > 0 => _ = write!(out, "{moment}"),
        _ => write_hex(bytes, out),
    }
}
