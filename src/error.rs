//! The one error type: what went wrong, where, and the way out.

use std::fmt::{self, Display, Write};
use std::io;

use crate::secrets::remove_secrets;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input breaks the rules that it is read by. The same job will fail again.
    BadData,
    /// The job is wrong: an option, a missing source, denied access or an existing destination.
    Usage,
    /// A retry may cure it: the network, a full disk, or a file that changed while it was read.
    Transient,
    /// The caller stopped the job.
    Stopped,
    /// Whatever was reading the output has closed its end.
    ClosedPipe,
    /// A bug in Flatwater, such as a panic on one of its threads. A retry is not expected to help.
    Internal,
}

impl ErrorKind {
    /// As the summary and the log spell it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::BadData => "bad_data",
            Self::Usage => "usage",
            Self::Transient => "transient",
            Self::Stopped => "stopped",
            Self::ClosedPipe => "closed_pipe",
            Self::Internal => "internal",
        }
    }
}

/// Where in the input an [`Error`] lies.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file's path or URL, without secrets.
    pub file: String,
    /// The physical line, from 1. Line breaks inside quotes count. It is 0 in a shard that starts within its file.
    pub line: u64,
    /// Whether the file has no line ends, so that `line` counts its records.
    pub counts_records: bool,
    /// The byte offset in the decompressed file, from 0. It is not known for wrapped or paged layouts, or for the
    /// East Asian encodings.
    pub offset: Option<u64>,
    /// The column's name, if the fault is in one field.
    pub column: Option<String>,
    /// The text around the fault, with invalid bytes as `\xNN`. If the job leaves columns out, their values are
    /// `***`, and it is empty where the fields cannot be told apart.
    pub excerpt: String,
}

/// Why a job failed.
///
/// Its `Display` form is safe to print on a terminal: control characters from the input are spelled out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    code: Option<&'static str>,
    file: Option<String>,
    message: String,
    place: Option<Place>,
    help: Vec<String>,
}

impl Error {
    /// What a caller can do about it.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What went wrong, without the place or the help.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in the input it went wrong, for errors that lie in a record.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    /// The ways out, likeliest first.
    pub fn help(&self) -> &[String] {
        &self.0.help
    }

    /// A short, fixed name for the kind of fault in a record, as the rejects table gives it.
    pub fn code(&self) -> Option<&'static str> {
        self.0.code
    }

    /// The input that it is about, if it is about one.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref().or(self.place().map(|place| &*place.file))
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            code: None,
            file: None,
            message: without_secrets(message.into()),
            place: None,
            help: Vec::new(),
        }))
    }

    pub(crate) fn bad_data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadData, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Transient, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message).with_help("this is a bug in Flatwater: please report it")
    }

    pub(crate) fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "the job was stopped")
    }

    /// `action` completes "cannot ...".
    pub(crate) fn io(action: impl Display, cause: &io::Error) -> Self {
        use io::ErrorKind::*;
        if let Some(ours) = Self::inside(cause) {
            return ours;
        }
        let kind = match cause.kind() {
            BrokenPipe => ErrorKind::ClosedPipe,
            NotFound | PermissionDenied | AlreadyExists | NotADirectory | IsADirectory | ReadOnlyFilesystem
            | InvalidInput | InvalidFilename | CrossesDevices | FileTooLarge | Unsupported => ErrorKind::Usage,
            _ => ErrorKind::Transient,
        };
        Self::new(kind, format!("cannot {action}: {cause}"))
    }

    /// The error that travelled through an `io::Read` as `cause`, if it is one of these.
    pub(crate) fn inside(cause: &io::Error) -> Option<Self> {
        cause.get_ref()?.downcast_ref().cloned()
    }

    pub(crate) fn coded(mut self, code: &'static str) -> Self {
        self.0.code = Some(code);
        self
    }

    pub(crate) fn preceded_by(mut self, words: &str) -> Self {
        self.0.message.insert_str(0, words);
        self
    }

    /// For an error that was worded for another option.
    pub(crate) fn replacing(mut self, words: &str, others: &str) -> Self {
        self.0.message = self.0.message.replace(words, others);
        self
    }

    /// Names the file of a place that was found without it.
    pub(crate) fn in_file(mut self, file: &str) -> Self {
        self.0.place.iter_mut().for_each(|place| place.file = file.to_owned());
        self
    }

    pub(crate) fn about(mut self, file: &str) -> Self {
        if !matches!(self.kind(), ErrorKind::Stopped | ErrorKind::ClosedPipe) {
            self.0.file.get_or_insert_with(|| without_secrets(file.to_owned()));
        }
        self
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(without_secrets(help.into()));
        self
    }
}

fn without_secrets(text: String) -> String {
    match remove_secrets(&text) {
        std::borrow::Cow::Owned(changed) => changed,
        std::borrow::Cow::Borrowed(_) => text,
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Printable(self.message()))?;
        if let Some(place) = self.place() {
            write!(f, "\n  --> {}", Printable(&place.file))?;
            if place.line > 0 {
                write!(f, ", {} {}", if place.counts_records { "record" } else { "line" }, place.line)?;
            }
            if let Some(column) = &place.column {
                write!(f, ", column \"{}\"", Printable(column))?;
            }
            if let Some(offset) = place.offset {
                write!(f, ", byte offset {offset}")?;
            }
            if !place.excerpt.is_empty() {
                write!(f, "\n   |  {}", Printable(&place.excerpt))?;
            }
        }
        for (n, help) in self.help().iter().enumerate() {
            write!(f, "\n{} {}", if n == 0 { "help:" } else { "     " }, Printable(help))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Shows text with its control characters spelled out, so that it cannot drive a terminal or forge a log line.
pub(crate) struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || reorders { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }
        })
    }
}

/// The words for the rest of `count` things, once the first has been named.
pub(crate) fn and_more(count: u64) -> String {
    if count > 1 { format!(" and {} more", count - 1) } else { String::new() }
}

/// A count and its noun: "1 field", "2 fields".
pub(crate) fn counted(count: impl TryInto<u64> + Display + Copy, noun: &str) -> String {
    format!("{count} {noun}{}", if count.try_into().is_ok_and(|n| n == 1) { "" } else { "s" })
}
