//! Shows a record in an error or in the rejects without the values of the columns that the job leaves out.

use super::layout::Origin;
use super::table::Table;
use crate::error::Place;
use crate::records::{Row, TRUNCATION_MARK, place};

const REDACTED: &[u8] = b"***";
const MAX_EXCERPT_CHARS: usize = 120;

impl Table<'_> {
    /// Whether `row` has too few or too many delimiters, so that a field may hold another column's value.
    pub(super) fn may_be_shifted(&self, row: Row) -> bool {
        let (rules, field_count) = (self.records.rules, self.layout.fields.len());
        !rules.dialect.is_positional()
            && !(field_count..=field_count + usize::from(rules.trailing_delimiter)).contains(&row.width())
    }

    /// The fields of `row` as the input has them, with `***` for each that is not written. Fields that were extracted
    /// by position are separated by `|`. It is `None` if the fields cannot be told apart.
    pub fn redact_record(&self, row: Row) -> Option<String> {
        if self.may_be_shifted(row) {
            return None;
        }
        let (records, dialect) = (self.records, &self.records.rules.dialect);
        let mut is_written = vec![false; self.layout.fields.len()];
        for column in &self.layout.columns {
            if let Origin::Field(field) = column.origin {
                is_written[field] = true;
            }
        }
        let get_field = |field: usize| match records.span(row, field) {
            Some(span) if is_written.get(field) == Some(&true) => {
                records.values[span.clone()].strip_suffix(TRUNCATION_MARK).unwrap_or(&records.values[span])
            }
            _ => REDACTED,
        };
        let separator = if dialect.is_positional() { b"|".to_vec() } else { dialect.separator() };
        let record = (0..row.width()).map(get_field).collect::<Vec<_>>().join(&separator[..]);
        Some(String::from_utf8_lossy_owned(record))
    }

    /// The location of `row` in `file`, with an excerpt that the job may show.
    pub fn locate_row(&self, file: &str, row: Row) -> Place {
        let (records, span) = (self.records, row.span());
        let mut location = place(file, records.text, records.origin, span.start, span, records.rules);
        if records.rules.reading.redacts_records {
            let record = self.redact_record(row).unwrap_or_default();
            let line = record.lines().next().unwrap_or_default();
            let ellipsis = if line.chars().nth(MAX_EXCERPT_CHARS).is_some() { "..." } else { "" };
            location.excerpt = format!("{line:.MAX_EXCERPT_CHARS$}{ellipsis}");
        }
        location
    }
}
