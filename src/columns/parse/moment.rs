//! Dates, times and timestamps. The machine's own zone and locale are never used.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::Misfit;
use super::calendar::{self, MICROS_PER_DAY};
use super::date_mask::{DateMask, Part, Parts};
use super::quick_moment::{Stencil, quick_with_offset};
use crate::error::{Error, Result};
use crate::options::{ColumnOptions, Type};

const ISO_TIME: &str = "HH:mm[:ss[.S][,S]]";
/// As in POSIX.
const FIRST_YEAR: i16 = 1969;

/// What a text says, before it is fitted to a type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub days: Option<i64>,
    /// Since midnight.
    pub micros: Option<i64>,
    pub offset_seconds: Option<i64>,
    /// Whether the text has a finer fraction than `micros` holds.
    pub has_sub_microseconds: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct MomentParser {
    mask: DateMask,
    is_lenient: bool,
    first_year: i64,
    zone: Option<TimeZone>,
}

impl MomentParser {
    /// With no mask, it reads ISO 8601 for `kind`.
    pub fn new(kind: Type, mask: Option<&str>, options: &ColumnOptions) -> Result<Self> {
        let iso =
            if kind == Type::Time { ISO_TIME.to_owned() } else { format!("yyyy-MM-dd[['T'][ ]{ISO_TIME}[[ ]X]]") };
        let zone = |name: &str| {
            jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).map_err(|_| {
                Error::usage(format!("--time-zone '{name}' is not known"))
                    .with_help("write it as Europe/Paris, UTC or +02:00")
            })
        };
        Ok(Self {
            mask: DateMask::new(mask.unwrap_or(&iso), options.locale.as_deref())?,
            is_lenient: options.lenient_dates == Some(true),
            first_year: options.first_year.unwrap_or(FIRST_YEAR).clamp(0, 9900).into(),
            zone: options.time_zone.as_deref().map(zone).transpose()?,
        })
    }

    pub fn stencil(&self, kind: Type) -> Option<Stencil> {
        self.mask.stencil(kind == Type::Timestamp).filter(|_| matches!(kind, Type::Date | Type::Timestamp))
    }

    /// An instant that is plainly spelled as ISO has it, with an offset or else, if `may_be_local`, in the zone.
    #[inline(always)]
    pub fn quick_instant(&self, text: &[u8], may_be_local: bool) -> Option<i64> {
        let (local, offset_seconds) = quick_with_offset(text).filter(|(_, offset)| may_be_local || offset.is_some())?;
        self.fit(
            Moment { days: None, micros: Some(local), offset_seconds, has_sub_microseconds: false },
            Type::Timestamptz,
        )
        .ok()
    }

    pub fn read(&self, text: &str) -> Result<Moment, Misfit> {
        let parts = self.mask.read(text)?;
        Ok(Moment {
            days: self.days(&parts)?,
            micros: self.micros(&parts)?,
            offset_seconds: parts.get(Part::Offset),
            has_sub_microseconds: parts.has_sub_microseconds,
        })
    }

    /// A part, if it is in its range or may roll over.
    fn checked(&self, parts: &Parts, part: Part, least: i64, most: i64) -> Result<Option<i64>, Misfit> {
        match parts.get(part) {
            Some(number) if !self.is_lenient && !(least..=most).contains(&number) => Err(Misfit::NoSuchDate),
            number => Ok(number),
        }
    }

    fn days(&self, parts: &Parts) -> Result<Option<i64>, Misfit> {
        let short_year =
            parts.get(Part::ShortYear).map(|year| self.first_year + (year - self.first_year).rem_euclid(100));
        let Some(year) = parts.get(Part::Year).or(short_year) else {
            // A day with no year is no date, and dropping it would lose it.
            return if parts.get(Part::Month).or(parts.get(Part::Day)).is_some() {
                Err(Misfit::NoSuchDate)
            } else {
                Ok(None)
            };
        };
        let months = 12 * year + self.checked(parts, Part::Month, 1, 12)?.unwrap_or(1) - 1;
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) + 1);
        let day = self.checked(parts, Part::Day, 1, calendar::days_in_month(year, month))?;
        let day_of_year = self.checked(parts, Part::DayOfYear, 1, 337 + calendar::days_in_month(year, 2))?;
        let (days, weekday) =
            (calendar::days(year, month, day.or(day_of_year).unwrap_or(1)), self.checked(parts, Part::Weekday, 1, 7)?);
        // The first week is the one that has January 4.
        let first_monday = |year| Some(calendar::days(year, 1, 4)).map_or(0, |days| days - calendar::weekday(days) + 1);
        match self.checked(parts, Part::Week, 1, (first_monday(year + 1) - first_monday(year)) / 7)? {
            Some(week) if day.is_none() => Ok(Some(first_monday(year) + 7 * (week - 1) + weekday.unwrap_or(1) - 1)),
            _ if !self.is_lenient && weekday.is_some_and(|weekday| weekday != calendar::weekday(days)) => {
                Err(Misfit::NoSuchDate)
            }
            _ => Ok(Some(days)),
        }
    }

    fn micros(&self, parts: &Parts) -> Result<Option<i64>, Misfit> {
        let half = parts.get(Part::Half);
        let of_half = self.checked(parts, Part::ClockHour, 1, 12)?.map(|hour| hour % 12).or(self.checked(
            parts,
            Part::HourOfHalf,
            0,
            11,
        )?);
        let from_one = self.checked(parts, Part::HourFromOne, 1, 24)?.map(|hour| hour % 24);
        let hour = match (self.checked(parts, Part::Hour, 0, 23)?.or(from_one), half) {
            (Some(hour @ 1..=12), Some(half)) => Some(hour % 12 + 12 * half),
            (Some(hour), Some(half)) if hour / 12 != half => return Err(Misfit::NoSuchDate),
            (hour, _) => hour.or(of_half.map(|hour| hour + 12 * half.unwrap_or(0))),
        };
        let (minute, second) = (self.checked(parts, Part::Minute, 0, 59)?, self.checked(parts, Part::Second, 0, 59)?);
        let seconds = 3600 * hour.unwrap_or(0) + 60 * minute.unwrap_or(0) + second.unwrap_or(0);
        Ok(hour.or(minute).or(second).map(|_| seconds * 1_000_000 + parts.get(Part::Microsecond).unwrap_or(0)))
    }

    /// Like [`Self::fit`], for a path template: a finer fraction is truncated, and a value with an offset becomes the
    /// local time of the parser's zone, or else UTC.
    pub fn fit_local(&self, moment: Moment, data_type: Type) -> Result<i64, Misfit> {
        let value = self.fit(Moment { has_sub_microseconds: false, ..moment }, data_type)?;
        match (&self.zone, moment.offset_seconds) {
            (Some(zone), Some(_)) if data_type == Type::Timestamp => {
                let instant = jiff::Timestamp::from_microsecond(value).map_err(|_| Misfit::OutOfRange)?;
                Ok(value + i64::from(zone.to_offset(instant).seconds()) * 1_000_000)
            }
            _ => Ok(value),
        }
    }

    /// Days for a date, and microseconds for the other types.
    pub fn fit(&self, moment: Moment, kind: Type) -> Result<i64, Misfit> {
        let Moment { days, micros, offset_seconds, has_sub_microseconds: false } = moment else {
            return Err(Misfit::LosesDigits);
        };
        let local = days.unwrap_or(0) * MICROS_PER_DAY + micros.unwrap_or(0);
        let instant = match (kind, offset_seconds, &self.zone) {
            (Type::Date, ..) if micros.unwrap_or(0) != 0 => return Err(Misfit::LosesDigits),
            (Type::Time, ..) if days.is_some() || offset_seconds.is_some_and(|offset| offset != 0) => {
                return Err(Misfit::LosesDigits);
            }
            (Type::Time, ..) => return micros.map(|micros| micros % MICROS_PER_DAY).ok_or(Misfit::Malformed),
            (Type::Date, ..) if days.is_none() => return Err(Misfit::Malformed),
            (Type::Date, ..) | (Type::Timestamp, None, _) => local,
            (_, Some(offset), _) => local - offset * 1_000_000,
            (_, None, Some(zone)) => local - zone_offset(zone, local)? * 1_000_000,
            (_, None, None) => return Err(Misfit::NoZone),
        };
        let day = instant.div_euclid(MICROS_PER_DAY);
        if !(calendar::days(0, 1, 1)..calendar::days(10_000, 1, 1)).contains(&day) {
            return Err(Misfit::OutOfRange);
        }
        Ok(if kind == Type::Date { day } else { instant })
    }
}

fn zone_offset(zone: &TimeZone, local_micros: i64) -> Result<i64, Misfit> {
    let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
    let local = epoch.checked_add(jiff::SignedDuration::from_micros(local_micros)).map_err(|_| Misfit::OutOfRange)?;
    match zone.to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok(offset.seconds().into()),
        _ => Err(Misfit::AmbiguousTime),
    }
}
