//! Reads and writes dates and times by the steps of a mask.

use pure_rust_locales::Locale;

use super::mask_syntax::{compile, from_percent, named_locale, settle_widths};
use super::quick_moment::{Spot, Stencil};
use super::{Misfit, calendar};
use crate::error::{Error, Result};

/// The parts of a date and a time, as a text gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Year,
    ShortYear,
    Month,
    Day,
    DayOfYear,
    /// The ISO week, in which Monday is day 1.
    Week,
    Weekday,
    Hour,
    /// 1 to 24, 1 to 12 and 0 to 11.
    HourFromOne,
    ClockHour,
    HourOfHalf,
    /// 0 before noon, and 1 after it.
    Half,
    Minute,
    Second,
    Microsecond,
    /// In seconds east of UTC.
    Offset,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Parts {
    numbers: [Option<i32>; Part::Offset as usize + 1],
    pub has_sub_microseconds: bool,
}

impl Parts {
    pub fn get(&self, part: Part) -> Option<i64> {
        self.numbers[part as usize].map(i64::from)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Literal(char),
    Spaces,
    /// The fewest and the most digits.
    Digits(Part, usize, usize),
    /// Lower-case names, longest first, with their numbers, and then those that are written, in the locale's order.
    Name(Part, Vec<(String, i32)>, &'static [&'static str]),
    Fraction(usize),
    /// How UTC is written.
    Offset(&'static str),
    Era,
    Optional(Vec<Step>),
}

#[derive(Clone, Debug)]
pub(crate) struct DateMask(Vec<Step>);

impl DateMask {
    pub fn new(mask: &str, locale: Option<&str>) -> Result<Self> {
        let mut this = Self::for_writing(mask, locale)?;
        settle_widths(&mut this.0);
        Ok(this)
    }

    /// Each number has as many digits as the mask shows.
    pub(super) fn for_writing(mask: &str, locale: Option<&str>) -> Result<Self> {
        let locale = locale.map_or(Ok(Locale::en_US), named_locale)?;
        let java = if mask.contains('%') { from_percent(mask) } else { Ok(mask.to_owned()) };
        java.and_then(|java| compile(&java, locale))
            .map(Self)
            .map_err(|why| Error::usage(format!("the date mask '{mask}' {why}")))
    }

    /// For the texts that have every digit and none of the optional parts, if the mask is simple enough.
    pub(super) fn stencil(&self, may_have_time: bool) -> Option<Stencil> {
        let needed = self.0.iter().rposition(|step| !matches!(step, Step::Optional(_)))? + 1;
        let mut spots = Vec::new();
        for step in &self.0[..needed] {
            match *step {
                Step::Digits(Part::Year, _, 4) => spots.extend((0..4).map(Spot::Digit)),
                Step::Digits(part, _, 2) => {
                    let parts = [Part::Month, Part::Day, Part::Hour, Part::Minute, Part::Second];
                    let number = parts[..if may_have_time { 5 } else { 2 }].iter().position(|&own| own == part)? as u8;
                    spots.extend([5, 6].map(|place| Spot::Digit(place + 3 * number)));
                }
                Step::Spaces if matches!(spots.last(), Some(Spot::Digit(_))) => spots.push(Spot::Sign(b' ')),
                Step::Literal(c) if c == 'T' || c.is_ascii_punctuation() => spots.push(Spot::Sign(c as u8)),
                _ => return None,
            }
        }
        matches!(spots.last(), Some(Spot::Digit(_)) if spots.contains(&Spot::Digit(0))).then_some(Stencil(spots))
    }

    /// Appends a moment, given in microseconds since 1970.
    pub(super) fn write(&self, moment: i64, out: &mut Vec<u8>) {
        write(&self.0, moment, out);
    }

    /// All of `text` must be used.
    pub(super) fn read(&self, text: &str) -> Result<Parts, Misfit> {
        let mut parts = Parts::default();
        if run(&self.0, text, &mut parts)?.is_empty() { Ok(parts) } else { Err(Misfit::Malformed) }
    }
}

/// `text` after `name`, which is in lower case, in any case.
fn after_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(name.len())?;
    (start.eq_ignore_ascii_case(name) || (!name.is_ascii() && start.to_lowercase() == name)).then_some(rest)
}

fn digits(text: &str, least: usize, most: usize) -> Result<(i64, &str), Misfit> {
    let (digits, rest) = text.split_at(text.bytes().take(most).take_while(u8::is_ascii_digit).count());
    let number = digits.bytes().fold(0, |number, digit| number * 10 + i64::from(digit - b'0'));
    if digits.len() < least { Err(Misfit::Malformed) } else { Ok((number, rest)) }
}

/// Returns what is left of the text.
fn run<'a>(steps: &[Step], mut text: &'a str, parts: &mut Parts) -> Result<&'a str, Misfit> {
    for (index, step) in steps.iter().enumerate() {
        let (found, rest) = match step {
            Step::Literal(c) => (None, text.strip_prefix(*c)),
            Step::Spaces => (None, Some(text.trim_start()).filter(|rest| rest.len() < text.len())),
            Step::Era => (None, after_name(text, "ad").or_else(|| after_name(text, "ce"))),
            &Step::Digits(part, least, most) => {
                let (number, rest) = digits(text, least, most)?;
                // The mask's own next steps, such as 'th' or a month's name, take precedence over an ordinal suffix.
                let is_ordinal = part == Part::Day
                    && rest.starts_with(char::is_alphabetic)
                    && !run(&steps[index + 1..], rest, &mut parts.clone()).is_ok_and(|left| left.len() < rest.len());
                let after = match is_ordinal {
                    true => ["st", "nd", "rd", "th", "er"].iter().find_map(|suffix| after_name(rest, suffix)),
                    false => None,
                };
                (Some((part, number)), after.or(Some(rest)))
            }
            Step::Name(part, names, _) => {
                let found = names
                    .iter()
                    .filter(|(name, _)| {
                        text.bytes()
                            .next()
                            .is_some_and(|first| first | 0x20 == name.as_bytes()[0] | 0x20 || first > 0x7F)
                    })
                    .find_map(|(name, number)| Some(((*part, i64::from(*number)), after_name(text, name)?)));
                found.unzip()
            }
            &Step::Fraction(most) => {
                let (number, rest) = digits(text, 1, most)?;
                let picoseconds = number * 10_i64.pow(12_u32.saturating_sub((text.len() - rest.len()) as u32));
                parts.has_sub_microseconds = picoseconds % 1_000_000 != 0;
                (Some((Part::Microsecond, picoseconds / 1_000_000)), Some(rest))
            }
            Step::Offset(_) => offset(text).map(|(seconds, rest)| ((Part::Offset, seconds), rest)).unzip(),
            Step::Optional(steps) => {
                let mut more = *parts;
                match run(steps, text, &mut more) {
                    Err(Misfit::Malformed) => (None, Some(text)),
                    outcome => {
                        *parts = more;
                        (None, Some(outcome?))
                    }
                }
            }
        };
        text = rest.ok_or(Misfit::Malformed)?;
        if let Some((part, number)) = found {
            parts.numbers[part as usize] = Some(number as i32);
        }
    }
    Ok(text)
}

/// `Z`, `UTC`, `+01`, `-0800` or `GMT+5:30`. Names such as `CST` mean several things, and are not taken.
fn offset(text: &str) -> Option<(i64, &str)> {
    let named = ["utc", "gmt", "z"].iter().find_map(|name| after_name(text, name));
    let signed = named.unwrap_or(text);
    let Some(unsigned) = signed.strip_prefix(['+', '-']) else { return Some((0, named?)) };
    let (hours, rest) = digits(unsigned, 1, 2).ok()?;
    let (minutes, rest) = digits(rest.strip_prefix(':').unwrap_or(rest), 2, 2).unwrap_or((0, rest));
    (hours < 24 && minutes < 60)
        .then_some(((hours * 60 + minutes) * if signed.starts_with('-') { -60 } else { 60 }, rest))
}

fn write(steps: &[Step], moment: i64, out: &mut Vec<u8>) {
    let (days, micros) = (moment.div_euclid(calendar::MICROS_PER_DAY), moment.rem_euclid(calendar::MICROS_PER_DAY));
    let ((year, month, day), hour, weekday) = (calendar::date(days), micros / 3_600_000_000, calendar::weekday(days));
    // A week belongs to the year of its Thursday.
    let (thursday, has_week) =
        (days - weekday + 4, steps.iter().any(|step| matches!(step, Step::Digits(Part::Week, ..))));
    let year = if has_week { calendar::date(thursday).0 } else { year };
    let number = |part| match part {
        Part::Year => year,
        Part::ShortYear => year % 100,
        Part::Month => month,
        Part::Day => day,
        Part::DayOfYear => days - calendar::days(year, 1, 1) + 1,
        Part::Week => (thursday - calendar::days(year, 1, 1)) / 7 + 1,
        Part::Weekday => weekday,
        Part::Hour => hour,
        Part::HourFromOne => (hour + 23) % 24 + 1,
        Part::ClockHour => (hour + 11) % 12 + 1,
        Part::HourOfHalf => hour % 12,
        Part::Half => hour / 12,
        Part::Minute => micros / 60_000_000 % 60,
        Part::Second => micros / 1_000_000 % 60,
        Part::Microsecond | Part::Offset => micros % 1_000_000,
    };
    let padded = |part, width: usize, out: &mut Vec<u8>| {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(number(part));
        out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
        out.extend_from_slice(digits.as_bytes());
    };
    for step in steps {
        match *step {
            Step::Literal(c) => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            Step::Spaces => out.push(b' '),
            Step::Digits(part, width, _) => padded(part, width, out),
            Step::Name(part, _, names) => {
                let at = (number(part) - i64::from(part == Part::Month)) as usize % names.len();
                out.extend_from_slice(names[at].trim().as_bytes());
            }
            Step::Fraction(width) => {
                let end = out.len() + width;
                padded(Part::Microsecond, 6, out);
                out.resize(end, b'0');
            }
            Step::Offset(text) => out.extend_from_slice(text.as_bytes()),
            Step::Era => out.extend_from_slice(b"AD"),
            Step::Optional(ref steps) => write(steps, moment, out),
        }
    }
}
