//! Infers a type that would change none of a column's values.
//!
//! Every format starts as a candidate, and each value rules out those that it does not have. What remains must be one
//! reading, or several that agree. [`ColumnEvidence`] is the same however the rows are divided into runs.

mod date_time;
mod number;

pub(crate) use self::date_time::DateFormat;
use self::date_time::{CandidateMasks, DateTimeEvidence};
pub(super) use self::number::TextReason;
use self::number::{CandidateStyles, NumberEvidence};
use super::number_marks::MarkConvention;
use super::parse::Number;
use super::spec::read_bool;
use crate::error::Result;
use crate::options::{ColumnOptions, Type};

/// The formats that a column may have, given its options.
pub(super) struct CandidateFormats {
    numbers: CandidateStyles,
    date_times: CandidateMasks,
}

/// What the values of a column have shown.
#[derive(Clone, Debug, Default)]
pub(super) struct ColumnEvidence {
    has_values: bool,
    has_non_bool: bool,
    numbers: NumberEvidence,
    date_times: DateTimeEvidence,
}

impl CandidateFormats {
    pub fn new(options: &ColumnOptions, masks: &[Option<String>; 4]) -> Result<Self> {
        Ok(Self { numbers: CandidateStyles::new(options)?, date_times: CandidateMasks::new(options, &masks[1..])? })
    }
}

impl ColumnEvidence {
    /// Takes one value that is not null. `is_in_sample` says whether it is among the first rows of its file.
    pub fn add_value(&mut self, value: &[u8], candidates: &CandidateFormats, is_in_sample: bool, number: &mut Number) {
        let text = str::from_utf8(value).unwrap_or("text").trim();
        // In a column that is not text, this is null.
        if text.is_empty() {
            return;
        }
        self.has_values = true;
        self.has_non_bool = self.has_non_bool || read_bool(text.as_bytes(), false).is_none();
        self.numbers.add_value(text, &candidates.numbers, is_in_sample, number);
        self.date_times.add_value(text, &candidates.date_times);
    }

    /// Whether no further value can make the column anything but text.
    pub fn is_text(&self, candidates: &CandidateFormats) -> bool {
        self.has_non_bool && self.numbers.has_non_number && self.date_times.is_ruled_out(&candidates.date_times)
    }

    /// Adds the evidence of later rows of the same file.
    pub fn merge(&mut self, other: Self) {
        self.has_values |= other.has_values;
        self.has_non_bool |= other.has_non_bool;
        self.numbers.merge(other.numbers);
        self.date_times.merge(&other.date_times);
    }

    pub fn finish_file(&mut self, candidates: &CandidateFormats, convention: MarkConvention) {
        self.numbers.finish_file(&candidates.numbers, convention);
    }

    /// The type, the mask and the marks that the values call for, or `None` if they are text. `other_marks` are the
    /// decimal marks that the job's columns prove.
    pub fn conclude(
        &self,
        candidates: &CandidateFormats,
        other_marks: &[&str],
    ) -> Result<Option<ColumnOptions>, TextReason> {
        let found = if !self.has_values {
            None
        } else if !self.has_non_bool {
            Some(ColumnOptions { r#type: Some(Type::Bool), ..ColumnOptions::default() })
        } else if let Some(found) = self.date_times.conclude(&candidates.date_times) {
            Some(found)
        } else {
            self.numbers.conclude(&candidates.numbers, other_marks)?
        };
        Ok(found.map(|found| ColumnOptions { inferred: Some(true), ..found }))
    }

    pub fn find_proven_mark(&self, candidates: &CandidateFormats) -> Option<&'static str> {
        match self.date_times.conclude(&candidates.date_times) {
            Some(_) => None,
            None => self.numbers.find_proven_mark(&candidates.numbers),
        }
    }

    pub fn find_date_format(&self, candidates: &CandidateFormats) -> Option<DateFormat> {
        self.date_times.find_date_format(&candidates.date_times)
    }
}
