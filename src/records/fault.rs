//! What can be wrong with a record, before its columns have any meaning.

use super::dbf::BadMemo;

/// A damaged record. Positions are within the text that was indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub problem: Problem,
    /// Where the record starts.
    pub record: usize,
    /// The byte to point at.
    pub at: usize,
    /// Where the text that is given up ends. It does not depend on where chunks were cut.
    pub end: usize,
}

/// When a record has several problems, the first of these is the one reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Problem {
    /// `in_quotes` tells whether a quoted field was open when the record reached the limit.
    TooLong {
        in_quotes: bool,
    },
    TextAfterQuote,
    UnclosedQuote,
    /// Its quotes join lines that would each be a row if quotes were text.
    AmbiguousQuote,
    InvalidText,
    /// It has too few or too many fields, or text where the trailing delimiter should be.
    Ragged {
        fields: usize,
    },
    /// Octal or hex escapes spell bytes that are not UTF-8.
    InvalidEscape,
    /// A line with the header's prefix names other columns.
    NewHeader,
    /// The records that may turn out to be the footer are together longer than a record may be.
    FooterTooLong,
    Miscut(Miscut),
}

/// Why a record cannot be cut by its positions, its length or its type. `kind` and `field` count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Miscut {
    /// The file ends within it.
    ShortRecord {
        found: usize,
        expected: usize,
    },
    BadPrefix,
    ShortLine {
        kind: usize,
        found: usize,
        expected: usize,
    },
    LongLine {
        kind: usize,
        expected: usize,
    },
    CutCharacter {
        kind: usize,
        field: usize,
    },
    Invalid {
        kind: usize,
        field: Option<usize>,
    },
    /// A value lies across the start of a field whose place was sniffed.
    Straddles {
        field: usize,
    },
    UnknownId,
    Orphan {
        kind: usize,
    },
    Ragged {
        kind: usize,
        found: usize,
    },
    CarriesTooMuch {
        most: usize,
    },
    Memo {
        field: usize,
        why: BadMemo,
    },
}

impl Problem {
    /// Whether no error policy can go on past it.
    pub fn is_fatal(self) -> bool {
        matches!(self, Self::FooterTooLong | Self::NewHeader | Self::AmbiguousQuote | Self::Miscut(Miscut::BadPrefix))
    }
}
