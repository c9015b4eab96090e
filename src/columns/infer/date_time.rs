//! Infers the date or time type and the mask of a column.

use crate::columns::parse::{Moment, MomentParser};
use crate::error::Result;
use crate::options::{ColumnOptions, Type};

/// Tried after ISO 8601. Day-first and month-first are each taken only if a value rules the other out.
const DATE_MASKS: [&str; 12] = [
    "d.M.yyyy",
    "M.d.yyyy",
    "d/M/yyyy",
    "M/d/yyyy",
    "d-M-yyyy",
    "M-d-yyyy",
    "yyyy/M/d",
    "yyyy.MM.dd",
    "d MMM yyyy",
    "d-MMM-yyyy",
    "MMM d, yyyy",
    "MMM d yyyy",
];
const OPTIONAL_TIME: &str = "[[,] H:mm[:ss[.S]][[ ]a][[ ]X]]";

/// The parsers that a column may need, each with its mask unless it is ISO 8601.
pub(super) struct CandidateMasks(Vec<(MomentParser, Option<String>)>);

/// How the text of a column is read to fill a date in a path template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DateFormat {
    pub data_type: Type,
    pub mask: Option<String>,
}

/// For ISO dates, ISO times, and then the masks above or those that the user gave.
#[derive(Clone, Debug, Default)]
pub(super) struct DateTimeEvidence([MaskEvidence; DATE_MASKS.len() + 2]);

#[derive(Clone, Copy, Debug, Default)]
struct MaskEvidence {
    is_ruled_out: bool,
    has_date: bool,
    has_time: bool,
    has_offset: bool,
    lacks_offset: bool,
    has_sub_microseconds: bool,
}

impl CandidateMasks {
    /// `explicit_masks` are the user's for dates, times and timestamps.
    pub fn new(options: &ColumnOptions, explicit_masks: &[Option<String>]) -> Result<Self> {
        let strict = ColumnOptions { lenient_dates: None, ..options.clone() };
        let mut masks: Vec<String> = explicit_masks.iter().flatten().cloned().collect();
        if masks.is_empty() {
            masks.extend(DATE_MASKS.map(|mask| format!("{mask}{OPTIONAL_TIME}")));
        }
        let mut parsers = vec![
            (MomentParser::new(Type::Date, None, &strict)?, None),
            (MomentParser::new(Type::Time, None, &strict)?, None),
        ];
        for mask in masks {
            parsers.push((MomentParser::new(Type::Date, Some(&mask), &strict)?, Some(mask)));
        }
        Ok(Self(parsers))
    }
}

impl DateFormat {
    /// The format of a column whose date or time type was inferred earlier.
    pub fn of_column(column: &ColumnOptions) -> Option<Self> {
        let data_type = match column.r#type? {
            Type::Timestamptz => Type::Timestamp,
            data_type @ (Type::Date | Type::Time | Type::Timestamp) => data_type,
            _ => return None,
        };
        Some(Self { data_type, mask: column.mask.clone() })
    }
}

impl DateTimeEvidence {
    /// Takes one trimmed, non-empty value.
    pub fn add_value(&mut self, text: &str, candidates: &CandidateMasks) {
        for (seen, (parser, mask)) in self.0.iter_mut().zip(&candidates.0).filter(|(seen, _)| !seen.is_ruled_out) {
            // ISO's fields have two digits. Without that, `1:5` would be a time and `2026-1-2` might be a part number.
            let is_padded = mask.is_some() || text.len() >= 10 || (text.len() >= 5 && text.as_bytes()[2] == b':');
            let is_in_range =
                |moment: Moment| parser.fit(Moment { has_sub_microseconds: false, ..moment }, Type::Timestamp).is_ok();
            match parser.read(text) {
                Ok(moment) if is_padded && is_in_range(moment) => seen.merge(MaskEvidence {
                    is_ruled_out: false,
                    has_date: moment.days.is_some(),
                    has_time: moment.micros.is_some(),
                    has_offset: moment.offset_seconds.is_some(),
                    lacks_offset: moment.offset_seconds.is_none(),
                    has_sub_microseconds: moment.has_sub_microseconds,
                }),
                _ => seen.is_ruled_out = true,
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(seen, other)| seen.merge(other));
    }

    pub fn is_ruled_out(&self, candidates: &CandidateMasks) -> bool {
        self.0[..candidates.0.len()].iter().all(|seen| seen.is_ruled_out)
    }

    /// The only mask that fits every value, or ISO 8601 if that fits.
    fn find_mask<'a>(&'a self, candidates: &'a CandidateMasks) -> Option<(&'a MaskEvidence, Option<&'a str>)> {
        let mut remaining = self.0.iter().zip(&candidates.0).filter(|(seen, _)| !seen.is_ruled_out);
        let (seen, (_, mask)) = remaining.next()?;
        if mask.is_some() && remaining.next().is_some() { None } else { Some((seen, mask.as_deref())) }
    }

    pub fn conclude(&self, candidates: &CandidateMasks) -> Option<ColumnOptions> {
        let (seen, mask) = self.find_mask(candidates)?;
        let data_type = match (seen.has_date, seen.has_time, seen.has_offset) {
            _ if seen.has_sub_microseconds || (seen.has_offset && seen.lacks_offset) => return None,
            (true, _, true) => Type::Timestamptz,
            (true, true, _) => Type::Timestamp,
            (true, false, _) => Type::Date,
            (false, true, false) => Type::Time,
            (false, ..) => return None,
        };
        let mask = if data_type == Type::Date { mask.map(|mask| mask.trim_end_matches(OPTIONAL_TIME)) } else { mask };
        Some(ColumnOptions { r#type: Some(data_type), mask: mask.map(str::to_owned), ..ColumnOptions::default() })
    }

    /// A path template stores no value, so it also accepts nanoseconds, and offsets on only some values.
    pub fn find_date_format(&self, candidates: &CandidateMasks) -> Option<DateFormat> {
        let (seen, mask) = self.find_mask(candidates)?;
        let data_type = if seen.has_time && !seen.has_date { Type::Time } else { Type::Timestamp };
        Some(DateFormat { data_type, mask: mask.map(str::to_owned) })
    }
}

impl MaskEvidence {
    fn merge(&mut self, other: Self) {
        self.is_ruled_out |= other.is_ruled_out;
        self.has_date |= other.has_date;
        self.has_time |= other.has_time;
        self.has_offset |= other.has_offset;
        self.lacks_offset |= other.lacks_offset;
        self.has_sub_microseconds |= other.has_sub_microseconds;
    }
}
