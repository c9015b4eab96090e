//! Looks at the start of a file, and settles all that must be known before its rows are indexed.
//!
//! Sniffing fills in only what the user did not give, never chooses a reading that would hide damage, and says
//! whatever it decides beyond the delimiter.

mod cell;
mod choose;
mod compound;
mod first_file;
mod first_row;
mod foreign;
mod inspector;
mod padding;
mod sample;
mod sampled_rows;
mod shape;
mod table;
mod titles;
mod widths;

use std::sync::Arc;

pub(crate) use self::cell::looks_like_total;
pub(crate) use self::first_file::FirstFileLayout;
use self::inspector::Inspector;
use self::sample::{Record, Sample};
pub(super) use self::sampled_rows::{SampledRows, has_digits_where_all_do};
pub(crate) use self::widths::Aligned;
pub(super) use self::widths::aligned;
use super::machine::Scan;
use super::rules::Rules;
use crate::error::{Error, Result};
use crate::options::{Dialect, Type};

/// How much decoded text sniffing looks at, whatever the size of the chunks.
pub(crate) const SAMPLE_BYTES: usize = 256 << 10;
pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";

/// What a manifest, and the job's first file, say about a file.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Hints {
    pub names: Option<Vec<String>>,
    pub header: Option<bool>,
    /// Whether every line is a row, even one of nothing but nulls.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_no_blank_lines: bool,
    #[serde(skip)]
    pub first_file: Option<Arc<FirstFileLayout>>,
}

/// What the start of a file says about it.
pub(crate) struct Profile {
    pub rules: Rules,
    /// The names of the columns, not yet trimmed or made distinct; one that is empty has none. If there are none at
    /// all, the file has no record, or its first is damaged and will be reported as any other would.
    pub names: Vec<String>,
    pub has_records: bool,
    pub has_header: bool,
    /// Whether its header may equally be a row, so that `names` may be values.
    pub has_assumed_header: bool,
    /// Whether sniffing, and no option or manifest, has found that it has no header.
    pub has_sniffed_no_header: bool,
    /// Whether spaces around its delimiters only lay the table out, and are trimmed from the values.
    pub has_padded_fields: bool,
    /// The prefix that was taken off the header.
    pub header_prefix: Option<String>,
    /// The raw lines above the header, or above the first row.
    pub skipped_lines: usize,
    /// Where the header, or the first row, starts.
    pub first_record: usize,
    pub rows_start: usize,
    pub notes: Vec<String>,
    /// The widths that its blanks suggest, whether or not it is read by them.
    pub aligned: Option<Aligned>,
    /// What a DBF header says: the type of each field, and how many records follow.
    pub types: Vec<Type>,
    pub promised_records: Option<u64>,
    /// The fields that have no values, with the error for a job that wants one.
    pub unreadable: Vec<(usize, Error)>,
}

/// Returns `None` if it needs more of the file than `text`. With `is_enough`, it makes do.
///
/// An error comes with the position that it is about.
pub(crate) fn inspect(
    text: &[u8],
    (is_whole, is_enough): (bool, bool),
    rules: &Rules,
    hints: &Hints,
) -> Result<Option<Profile>, (Error, usize)> {
    let text = text.strip_suffix(b"\x1A").filter(|_| is_whole).unwrap_or(text);
    // A last CR may be half of a CRLF.
    let text = text.strip_suffix(b"\r").filter(|_| !is_whole).unwrap_or(text);
    let mut inspector = Inspector { text, is_whole, hints: hints.clone(), profile: Profile::empty(rules.clone()) };
    let is_settled = inspector.run().map_err(|error| (error, inspector.profile.first_record))?;
    let profile = inspector.profile;
    if !is_settled && is_enough && profile.skipped_lines < rules.reading.skip_lines.unwrap_or(0) {
        let error =
            Error::bad_data(format!("the lines to skip are together longer than {} bytes", rules.max_record_size));
        return Err((error.with_help("check --skip-lines and --record-end, or raise --max-record-size"), 0));
    }
    Ok((is_settled || is_enough).then_some(profile))
}

/// The values of a small, whole table that has this delimiter, or else the offset of its first damaged record.
pub(crate) fn split_table(text: &[u8], delimiter: u8, rules: &Rules) -> Result<Vec<(usize, Vec<String>)>, usize> {
    let (dialect, mut scan) = (Dialect { delimiter: vec![delimiter], ..Dialect::default() }, Scan::default());
    let sample = Sample { text, start: 0, is_whole: true, max_records: usize::MAX, rules };
    let (mut rows, mut at) = (Vec::new(), 0);
    while let Some(record) = sample.record(at, &dialect, &mut scan).filter(|_| at < text.len()) {
        if record.is_damaged {
            return Err(at);
        }
        rows.extend(record.filled().next().map(|_| (at, texts(&record))));
        at = record.next;
    }
    Ok(rows)
}

fn texts(record: &Record<'_>) -> Vec<String> {
    record.cells.iter().map(|cell| String::from_utf8_lossy(&cell.value).into_owned()).collect()
}

impl Profile {
    /// What later files follow, if this is the first file of a job that has any record.
    pub fn to_first_file_layout(&self) -> FirstFileLayout {
        FirstFileLayout {
            header: self.has_header.then(|| self.names.clone()),
            delimiter: String::from_utf8_lossy(&self.rules.dialect.delimiter).into_owned(),
            field_count: self.rules.width,
            has_trailing_delimiter: self.rules.trailing_delimiter,
        }
    }

    pub fn empty(rules: Rules) -> Self {
        let (names, notes, types, unreadable) = Default::default();
        Self {
            rules,
            names,
            has_records: false,
            has_header: false,
            has_assumed_header: false,
            has_sniffed_no_header: false,
            has_padded_fields: false,
            header_prefix: None,
            skipped_lines: 0,
            first_record: 0,
            rows_start: 0,
            notes,
            aligned: None,
            types,
            promised_records: None,
            unreadable,
        }
    }
}

/// The delimiter that a line such as `sep=;` names. Excel obeys it, and pads it with delimiters when it saves.
pub(super) fn declared_delimiter(line: &[u8]) -> Option<&str> {
    let line = str::from_utf8(line).ok()?;
    let line = line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line);
    let rest = line.get(4..).filter(|_| line[..4].eq_ignore_ascii_case("sep="))?;
    let mark = &rest[..rest.chars().next().filter(|c| !c.is_alphanumeric())?.len_utf8()];
    rest.trim_start_matches(mark).trim().is_empty().then_some(mark)
}
