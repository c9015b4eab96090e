//! The account of a finished job.

use serde::Serialize;
use serde_json::json;

use super::open::OpenFile;
use crate::error::Error;
use crate::options::spelling;
use crate::records::Aligned;
use crate::storage::Step;

/// What a job read and wrote. `rows_read` is the sum of the rows written, rejected, skipped and filtered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Files that were read, empty ones too. Each member of a zip is one.
    pub files_read: u64,
    /// Hidden names, folder markers and pipes that a folder, a glob or a zip passed over.
    pub files_passed_over: u64,
    /// Files that `--on-error skip-file` left out, and sources that it found missing. None of their rows counts as read.
    pub files_failed: u64,
    /// Files that were published. Standard output counts as one.
    pub files_written: u64,
    /// Files that earlier runs of a split's template wrote and this one did not, which are still there.
    pub files_remaining: u64,
    /// Such files that `--prune` deleted.
    pub files_pruned: u64,
    /// Records that were read, without titles, headers and footers.
    pub rows_read: u64,
    /// Rows that were written, or for a count, counted.
    pub rows_written: u64,
    /// Records that were left out for an error.
    pub rows_rejected: u64,
    /// Written rows in which null or a default took the place of a bad value.
    pub rows_repaired: u64,
    /// Blank lines that were skipped.
    pub rows_skipped: u64,
    /// Lines that a filter left out, records of types that are not read, and deleted DBF records.
    pub rows_filtered: u64,
    /// Lines that were left out as the footer of a file or of a page. They are not part of `rows_read`.
    pub footer_lines: u64,
    /// How the files that had any record were read, in the order of the first file of each kind.
    pub dialects: Vec<FileDialect>,
    /// What sniffing decided beyond the delimiter, and rows that look out of place.
    pub notes: Vec<Note>,
    /// The files that were published, in the order of their names.
    pub outputs: Vec<OutputFile>,
    /// After a dry run, what the job would do. The rest of the summary is then as it would be.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Step>,
}

/// A file that a job published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OutputFile {
    /// Its path or URL, or `-`.
    pub name: String,
    /// Its rows, without any header.
    pub rows: u64,
    /// Its size, as it is stored.
    pub bytes: u64,
}

/// One way of reading, and the files that were read so. The marks are spelled as the options take them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Options`")]
pub struct FileDialect {
    pub files: Vec<String>,
    /// From the outside in.
    pub compression: Vec<&'static str>,
    pub encoding: String,
    /// `delimited`, `fixed` or `dbf`. Only the first has marks.
    pub format: &'static str,
    /// The widths that were sniffed or, for a file that is not read by any, that its blanks suggest.
    pub widths: Option<String>,
    pub delimiter: String,
    pub quote: String,
    pub escape: String,
    pub skip_space: bool,
    pub trailing_delimiter: bool,
    pub skip_lines: usize,
    pub header: bool,
    pub header_prefix: Option<String>,
    #[serde(skip)]
    pub(super) aligned: Option<Aligned>,
    #[serde(skip)]
    pub(super) has_padded_fields: bool,
}

/// Something that a user should know about how some files were read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// What was decided, and the option that would decide otherwise.
    pub message: String,
    /// The first file that it is about.
    pub file: String,
    /// How many files it is about.
    pub files: u64,
}

/// What a job took, which may differ from run to run.
#[derive(Serialize)]
pub(super) struct Costs {
    pub bytes_read: u64,
    pub bytes_written: u64,
    pub requests: u64,
    pub retries: u64,
    pub seconds: f64,
}

impl Summary {
    pub(super) fn to_json(&self, costs: &Costs, error: Option<&Error>) -> String {
        #[derive(Serialize)]
        struct Report<'a> {
            error: Option<serde_json::Value>,
            #[serde(flatten)]
            costs: &'a Costs,
            #[serde(flatten)]
            summary: &'a Summary,
        }
        let error = error.map(|error| {
            let place = error.place();
            json!({
                "kind": error.kind().name(), "code": error.code(), "message": error.message(), "help": error.help(), "file": error.file(),
                "line": place.map(|place| place.line).filter(|&line| line > 0), "offset": place.and_then(|place| place.offset),
                "column": place.and_then(|place| place.column.as_ref()),
            })
        });
        serde_json::to_string_pretty(&Report { error, costs, summary: self }).expect("a summary is plain data") + "\n"
    }

    pub(super) fn add_file(&mut self, file: &OpenFile) {
        self.files_read += 1;
        let (profile, dialect) = (&file.profile, &file.profile.rules.dialect);
        profile.notes.iter().for_each(|note| self.note(note, &file.source.name));
        if !profile.has_records {
            return;
        }
        let or_none = |mark: &[u8]| if mark.is_empty() { "none".to_owned() } else { spelling(mark) };
        let format = match &profile.rules.reading.positional {
            _ if profile.promised_records.is_some() => "dbf",
            Some(positional) if positional.fields.is_fixed() => "fixed",
            _ => "delimited",
        };
        let mut found = FileDialect {
            files: Vec::new(),
            compression: file.compression.clone(),
            encoding: file.encoding.name.clone(),
            format,
            widths: profile.aligned.as_ref().map(|aligned| aligned.widths.to_string()),
            delimiter: if format == "delimited" { spelling(&dialect.delimiter) } else { "none".into() },
            quote: or_none(&dialect.quote),
            escape: or_none(&dialect.escape),
            skip_space: dialect.skip_space,
            trailing_delimiter: profile.rules.trailing_delimiter,
            skip_lines: profile.skipped_lines,
            header: profile.has_header,
            header_prefix: profile.header_prefix.clone(),
            aligned: profile.aligned.clone(),
            has_padded_fields: profile.has_padded_fields,
        };
        let is_same = |known: &mut FileDialect| {
            let files = std::mem::take(&mut known.files);
            let is_same = *known == found;
            known.files = files;
            is_same
        };
        match self.dialects.iter_mut().position(is_same) {
            Some(known) => self.dialects[known].files.push(file.source.name.clone()),
            None => {
                found.files.push(file.source.name.clone());
                self.dialects.push(found);
            }
        }
    }

    pub(super) fn note(&mut self, message: &str, file: &str) {
        match self.notes.iter_mut().find(|note| note.message == message) {
            Some(note) => note.files += 1,
            None => self.notes.push(Note { message: message.to_owned(), file: file.to_owned(), files: 1 }),
        }
    }
}
