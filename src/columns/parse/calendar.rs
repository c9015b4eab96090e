//! The proleptic Gregorian calendar, as days since 1970-01-01.
//!
//! Years are counted from March, which puts the leap day last and gives the months a regular length.

pub(crate) const MICROS_PER_DAY: i64 = 86_400_000_000;
/// From 0000-03-01 to 1970-01-01.
const EPOCH: i64 = 719_468;
const DAYS_IN_400_YEARS: i64 = 146_097;

#[inline(always)]
pub(super) fn days_in_month(year: i64, month: i64) -> i64 {
    let is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0));
    if month == 2 { 28 + i64::from(is_leap) } else { 30 + ((month + month / 8) & 1) }
}

/// `month` is 1 to 12, and `year` is not below -399. A `day` beyond the month's end rolls over.
#[inline(always)]
pub(super) fn days(year: i64, month: i64, day: i64) -> i64 {
    let (year, month) = ((year + 400 - i64::from(month < 3)) as u32, (month + if month < 3 { 9 } else { -3 }) as u32);
    i64::from(365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5) + day
        - 1
        - EPOCH
        - DAYS_IN_400_YEARS
}

/// The year, the month and the day.
pub(super) fn date(days: i64) -> (i64, i64, i64) {
    // Unsigned, which divides faster.
    let (quarters, cycle) = ((4 * (days + EPOCH + DAYS_IN_400_YEARS) + 3) as u32, DAYS_IN_400_YEARS as u32);
    let (century, quarters) = (quarters / cycle, (quarters % cycle) | 3);
    let (year, day_of_year) = (i64::from(100 * century + quarters / 1461) - 400, quarters % 1461 / 4);
    let month = (5 * day_of_year + 2) / 153;
    (year + i64::from(month >= 10), ((month + 2) % 12 + 1).into(), (day_of_year - (153 * month + 2) / 5 + 1).into())
}

/// Monday is 1.
pub(super) fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7) + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_calendar_agrees_with_jiff() {
        let epoch = jiff::civil::date(1970, 1, 1);
        for day in jiff::civil::date(0, 1, 1).series(jiff::Span::new().days(37)) {
            let (parts, count) =
                ((day.year().into(), day.month().into(), day.day().into()), day.duration_since(epoch).as_hours() / 24);
            assert_eq!((days(parts.0, parts.1, parts.2), date(count)), (count, parts));
            assert_eq!(days_in_month(parts.0, parts.1), i64::from(day.days_in_month()));
            assert_eq!(weekday(count), i64::from(day.weekday().to_monday_one_offset()));
        }
    }
}
