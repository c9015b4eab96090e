//! Writes typed values by a mask. Rounding is half to even, as in Java.

use super::date_mask::DateMask;
use super::display::write_typed;
use super::number::NumberStyle;
use crate::error::{Error, Result};
use crate::options::{ColumnOptions, Type};

#[derive(Debug)]
pub(crate) enum ValueWriter {
    /// The usual spelling of a number, with this in place of its dot.
    Marked(String),
    Number(Box<NumberStyle>, Pattern),
    Moment(DateMask),
}

/// What the digits of a number mask say.
#[derive(Debug)]
pub(crate) struct Pattern {
    least_whole: usize,
    least_fraction: usize,
    most_fraction: usize,
    is_grouped: bool,
    exponent_digits: Option<usize>,
}

impl ValueWriter {
    /// `None` if values of this type are written in the usual way.
    pub fn new(kind: Type, mask: Option<&str>, options: &ColumnOptions) -> Result<Option<Self>> {
        let (decimal_mark, group_mark) = (options.out_decimal_mark.as_deref(), options.out_group_mark.as_deref());
        if decimal_mark
            .is_some_and(|mark| mark.chars().count() != 1 || mark.contains(|c: char| c.is_alphanumeric() || c == '-'))
        {
            return Err(Error::usage("--out-decimal-mark must be one punctuation character").with_help(
                "implied decimals cannot be written: a number without its mark would be read as a larger one",
            ));
        }
        Ok(match (kind, mask) {
            (Type::Text | Type::Bool, Some(_)) => {
                return Err(Error::usage(format!(
                    "in the column \"{}\", a mask needs a number, date or time type",
                    options.name
                )));
            }
            (Type::Int | Type::Float | Type::Decimal { .. }, Some(mask)) => {
                refuse_implied_decimals(mask)?;
                let style = NumberStyle::new(decimal_mark, group_mark, options.currency.as_deref(), Some(mask))?;
                let pattern = Pattern::new(style.mask.as_ref().map_or("0", |mask| &mask.digits));
                Some(Self::Number(Box::new(style), pattern))
            }
            (Type::Float | Type::Decimal { .. }, None) => decimal_mark.map(|mark| Self::Marked(mark.to_owned())),
            (_, Some(mask)) => Some(Self::Moment(DateMask::for_writing(mask, options.locale.as_deref())?)),
            (_, None) => None,
        })
    }

    /// Appends a value, which is given as [`write_typed`] takes it.
    pub fn write(&self, kind: Type, value: i128, out: &mut Vec<u8>) {
        let start = out.len();
        match self {
            Self::Moment(mask) => {
                mask.write(value as i64 * if kind == Type::Date { super::calendar::MICROS_PER_DAY } else { 1 }, out)
            }
            Self::Marked(mark) => {
                write_typed(kind, value, out);
                if let Some(dot) = memchr::memchr(b'.', &out[start..]) {
                    out.splice(start + dot..=start + dot, mark.bytes());
                }
            }
            Self::Number(style, pattern) => {
                write_typed(kind, value, out);
                // NaN and the infinities have no digits to arrange.
                if out.last().is_some_and(u8::is_ascii_digit) {
                    let plain = out.split_off(start);
                    pattern.write(&String::from_utf8_lossy(&plain), style, out);
                }
            }
        }
    }
}

/// COBOL's `V` and digits after the number would be written as literal text.
fn refuse_implied_decimals(mask: &str) -> Result<()> {
    let has_implied_mark = |unquoted: &str| {
        unquoted
            .as_bytes()
            .array_windows()
            .any(|pair| matches!(pair, [b'0' | b'#' | b'9' | b')', b'V' | b'v'] | [b'V' | b'v', b'0' | b'#' | b'9']))
    };
    if mask.split('\'').step_by(2).any(has_implied_mark) {
        return Err(Error::usage(format!("the output mask '{mask}' has a V, and implied decimals cannot be written"))
            .with_help("write . for a decimal mark, or 'V' in single quotes for the letter"));
    }
    Ok(())
}

impl Pattern {
    fn new(digits: &str) -> Self {
        let (mantissa, exponent) =
            digits.split_once('E').map_or((digits, None), |(mantissa, exponent)| (mantissa, Some(exponent.len())));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let zeros = |part: &str| part.matches('0').count();
        Self {
            least_whole: zeros(whole).max(usize::from(zeros(mantissa) == 0 || exponent.is_some())),
            least_fraction: zeros(fraction),
            most_fraction: fraction.len(),
            is_grouped: whole.contains(','),
            exponent_digits: exponent,
        }
    }

    fn write(&self, plain: &str, style: &NumberStyle, out: &mut Vec<u8>) {
        let Some(mask) = &style.mask else { return };
        let (unsigned, is_negative) = (plain.trim_start_matches('-'), plain.starts_with('-'));
        let (mantissa, power) =
            unsigned.split_once('e').map_or((unsigned, 0), |(mantissa, power)| (mantissa, power.parse().unwrap_or(0)));
        let mut digits: Vec<u8> =
            mantissa.bytes().filter(u8::is_ascii_digit).skip_while(|&digit| digit == b'0').collect();
        // How many of the digits precede the mark. It may be fewer than none, or more than there are.
        let mut point = digits.len() as i32 - mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32)
            + power
            + mask.shift;
        let kept =
            self.most_fraction as i32 + if self.exponent_digits.is_some() { self.least_whole as i32 } else { point };
        point += round(&mut digits, kept);
        let exponent = self
            .exponent_digits
            .map(|width| (width, if digits.is_empty() { 0 } else { point - self.least_whole as i32 }));
        point = if digits.is_empty() { 0 } else { point - exponent.map_or(0, |(_, exponent)| exponent) };
        let digit =
            |place: i32| usize::try_from(point - 1 - place).ok().and_then(|at| digits.get(at)).copied().unwrap_or(b'0');
        let (before, after) = if is_negative && !digits.is_empty() { &mask.negative } else { &mask.positive };
        let fraction = (digits.len() as i32 - point).max(self.least_fraction as i32);
        let (last, earlier) = (style.group_sizes.0 as i32, style.group_sizes.1 as i32);
        out.extend_from_slice(before.as_bytes());
        for place in (0..point.max(self.least_whole as i32).max(i32::from(fraction == 0))).rev() {
            out.push(digit(place));
            if self.is_grouped && place >= last && (place - last) % earlier == 0 {
                out.extend(style.group_marks.first().into_iter().flat_map(|mark| mark.bytes()));
            }
        }
        out.extend(style.decimal_mark.bytes().filter(|_| fraction > 0));
        out.extend((1..=fraction).map(|place| digit(-place)));
        if let Some((width, exponent)) = exponent {
            out.extend(format!("E{}{:0width$}", if exponent < 0 { "-" } else { "" }, exponent.abs()).bytes());
        }
        out.extend_from_slice(after.as_bytes());
    }
}

/// Keeps so many digits, without the zeros at their end. Returns 1 if rounding has put a digit before them.
fn round(digits: &mut Vec<u8>, kept: i32) -> i32 {
    let is_up = usize::try_from(kept).is_ok_and(|kept| match digits.get(kept..).unwrap_or_default() {
        [b'5', rest @ ..] if rest.iter().all(|&digit| digit == b'0') => kept > 0 && digits[kept - 1] % 2 == 1,
        dropped => dropped.first().is_some_and(|&first| first >= b'5'),
    });
    digits.truncate(kept.max(0) as usize);
    while digits.pop_if(|last| *last == if is_up { b'9' } else { b'0' }).is_some() {}
    match digits.last_mut() {
        Some(last) => *last += u8::from(is_up),
        None if is_up => {
            digits.push(b'1');
            return 1;
        }
        None => {}
    }
    0
}
