//! Dates and times whose digits have fixed places. `None` says nothing about a text, which is then read in full.

use super::calendar::{self, MICROS_PER_DAY};

/// The three numbers of `dd?dd?dd`, where `mark` stands for each `?`.
#[inline(always)]
fn three_pairs(bytes: [u8; 8], mark: u8) -> Option<(i64, i64, i64)> {
    let word = u64::from_le_bytes(bytes) ^ u64::from_le_bytes([b'0', b'0', mark, b'0', b'0', mark, b'0', b'0']);
    // A digit is now at most nine and a mark zero, so adding this sets no high bit.
    let is_sound = (word.wrapping_add(0x7676_7F76_767F_7676) | word) & 0x8080_8080_8080_8080 == 0;
    let pairs = word.wrapping_mul(10).wrapping_add(word >> 8);
    is_sound.then_some(((pairs & 0xFF) as i64, (pairs >> 24 & 0xFF) as i64, (pairs >> 48 & 0xFF) as i64))
}

/// `yyyy-MM-dd` as days.
#[inline(always)]
pub(crate) fn quick_date(text: &[u8]) -> Option<i64> {
    let &[thousands @ b'0'..=b'9', hundreds @ b'0'..=b'9', ref rest @ ..] = <&[u8; 10]>::try_from(text).ok()? else {
        return None;
    };
    let (year, month, day) = three_pairs(*rest, b'-')?;
    let year = year + 1000 * i64::from(thousands - b'0') + 100 * i64::from(hundreds - b'0');
    let is_sound = (1..=12).contains(&month) & (day >= 1) & (day <= calendar::days_in_month(year, month));
    is_sound.then(|| calendar::days(year, month, day))
}

/// `HH:mm:ss` and up to six digits of fraction, as microseconds.
#[inline(always)]
pub(crate) fn quick_time(text: &[u8]) -> Option<i64> {
    let (time, fraction) = text.split_first_chunk()?;
    let (hour, minute, second) =
        three_pairs(*time, b':').filter(|&(hour, minute, second)| (hour < 24) & (minute < 60) & (second < 60))?;
    let micros = match fraction {
        [] => 0,
        [b'.', digits @ ..] if (1..=6).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit) => {
            (0..6).fold(0, |micros, n| micros * 10 + digits.get(n).map_or(0, |digit| i64::from(digit - b'0')))
        }
        _ => return None,
    };
    Some((3600 * hour + 60 * minute + second) * 1_000_000 + micros)
}

/// A date and any time after a `T` or a space, as microseconds.
#[inline(always)]
pub(crate) fn quick_timestamp(text: &[u8]) -> Option<i64> {
    match text.split_at_checked(10)? {
        (date, [b' ' | b'T', time @ ..]) => Some(quick_date(date)? * MICROS_PER_DAY + quick_time(time)?),
        (date, []) => Some(quick_date(date)? * MICROS_PER_DAY),
        _ => None,
    }
}

/// A date and a time, and the seconds of any `Z`, `+01` or `+01:00` after them.
#[inline(always)]
pub(super) fn quick_with_offset(text: &[u8]) -> Option<(i64, Option<i64>)> {
    let seconds = |sign: u8, [a, b, c, d]: [u8; 4]| {
        let (_, hours, minutes) = three_pairs([b'0', b'0', b':', a, b, b':', c, d], b':')?;
        (hours < 24 && minutes < 60).then_some((hours * 60 + minutes) * if sign == b'-' { -60 } else { 60 })
    };
    let (length, offset) = match *text.get(19..)? {
        [.., b'Z'] => (1, Some(0)),
        [.., sign @ (b'+' | b'-'), a, b, b':', c, d] => (6, Some(seconds(sign, [a, b, c, d])?)),
        [.., sign @ (b'+' | b'-'), a, b] => (3, Some(seconds(sign, [a, b, b'0', b'0'])?)),
        _ => (0, None),
    };
    Some((quick_timestamp(&text[..text.len() - length])?, offset))
}

/// A mask that is only ISO's digits in another order, between other signs.
#[derive(Clone, Debug)]
pub(crate) struct Stencil(pub(super) Vec<Spot>);

/// What one byte of a text is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Spot {
    /// The one at this place of `yyyy-MM-dd HH:mm:ss`.
    Digit(u8),
    Sign(u8),
}

impl Stencil {
    /// As microseconds.
    #[inline(always)]
    pub fn read(&self, text: &[u8]) -> Option<i64> {
        let (mut iso, mut fits) = (*b"0000-00-00 00:00:00", text.len() == self.0.len());
        for (&byte, &spot) in text.iter().zip(&self.0) {
            match spot {
                Spot::Digit(place) => iso[usize::from(place)] = byte,
                Spot::Sign(sign) => fits &= byte == sign,
            }
        }
        quick_timestamp(&iso).filter(|_| fits)
    }
}
