//! Everything that decides how the text of one file is indexed.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::Scanner;
use super::cut::Cutter;
use super::frame::Frame;
use super::machine::after_record_end;
use super::sniff::SampledRows;
use crate::decode::{Encoding, Measure};
use crate::options::{Dialect, Reading, Verdict};

#[derive(Clone)]
pub(crate) struct Rules {
    pub reading: Arc<Reading>,
    pub scanner: Scanner,
    /// Whether field ends are kept. A count needs only their number.
    pub keep_ends: bool,
    pub max_record_size: usize,
    pub dialect: Dialect,
    pub measure: Measure,
    /// How many fields a row has, with the empty one after a trailing delimiter.
    pub width: usize,
    pub trailing_delimiter: bool,
    /// The header as the file spells it, or nothing.
    pub header: Vec<u8>,
    /// What ends a record, if no line end does.
    pub frame: Option<Frame>,
    pub cutter: Option<Arc<Cutter>>,
    /// The encoding of the text, if it is cut before it is decoded.
    pub stored: Option<Encoding>,
    /// Whether the lines before the text have been counted, as they have not for a later part of a file.
    pub knows_lines: bool,
    /// Whether neither an option nor the sample shows that the file's writer quotes fields.
    pub may_have_stray_quotes: bool,
    /// Empty unless a footer or stray quotes may have to be compared with them.
    pub sampled_rows: Arc<SampledRows>,
    /// Set if records of unknown types are skipped.
    pub field_validator: Option<FieldValidator>,
}

/// Takes the index of a record type, the index of one of its fields and a value, and returns whether the value parses.
pub(crate) type FieldValidator = Arc<dyn Fn(usize, usize, &[u8]) -> bool + Send + Sync>;

impl Rules {
    /// The most that the records which may be the footer can take together.
    pub fn max_footer_size(&self) -> usize {
        self.max_record_size.max(1 << 20)
    }

    /// The rules before anything is known about a file.
    pub fn new(reading: Arc<Reading>, scanner: Scanner, keep_ends: bool, max_record_size: usize) -> Self {
        Self {
            dialect: reading.dialect.clone(),
            reading,
            scanner,
            keep_ends,
            max_record_size,
            measure: Measure::Bytes,
            width: 0,
            trailing_delimiter: false,
            header: Vec::new(),
            frame: None,
            cutter: None,
            stored: None,
            knows_lines: true,
            may_have_stray_quotes: false,
            sampled_rows: Arc::default(),
            field_validator: None,
        }
    }

    /// Whether a damaged record is given up and the next is looked for. Without line ends, there is no finding it.
    pub(super) fn resumes(&self) -> bool {
        self.reading.recovers() && self.frame.is_none()
    }

    /// Where the record after the one that ends at `end` starts.
    #[inline(always)]
    pub(super) fn after_record(&self, text: &[u8], end: usize) -> usize {
        if self.frame.is_some() { end } else { after_record_end(text, end, &self.dialect) }
    }

    /// How many physical lines end in a text that starts at a record start. Without line ends, a record is one.
    pub(super) fn count_lines(&self, text: &[u8]) -> u64 {
        self.frame.map_or_else(|| self.scanner.count_breaks(text), |frame| frame.count(text))
    }

    pub(super) fn decoded<'t>(&self, bytes: &'t [u8]) -> Cow<'t, [u8]> {
        match &self.stored {
            Some(encoding) if !(encoding.keeps_ascii() && bytes.is_ascii()) => {
                Vec::from(encoding.decode_all(bytes.to_vec().into())).into()
            }
            _ => bytes.into(),
        }
    }

    /// Whether `bytes` are valid text as a whole.
    pub(super) fn decodes(&self, bytes: &[u8]) -> bool {
        str::from_utf8(&self.decoded(bytes)).is_ok()
    }

    /// A record as filters and footers see it: decoded, and without its length prefix.
    pub fn plain<'t>(&self, record: &'t [u8]) -> Cow<'t, [u8]> {
        self.decoded(&record[self.frame.map_or(0, Frame::prefix)..])
    }

    /// What the line filters make of a record.
    #[inline]
    pub(super) fn judge(&self, record: &[u8]) -> Verdict {
        // Lines that were regrouped were filtered first.
        let filters = self.reading.filters.as_ref().filter(|_| !self.reading.is_relaid());
        filters.map_or(Verdict::Keep, |filters| filters.judge(&self.plain(record)))
    }

    /// Whether `bytes` are only what pads a record or ends a text file.
    pub(super) fn is_filler(&self, bytes: &[u8]) -> bool {
        let pad = self.reading.positional.as_ref().and_then(|positional| positional.for_all.pad_character().ok()?);
        bytes == b"\x1A"
            || String::from_utf8_lossy(&self.decoded(bytes))
                .chars()
                .all(|c| " \0\r\n\x1A".contains(c) || Some(c) == pad)
    }

    /// Whether `rest`, which ends a file and is no whole record, can be left out without a word.
    pub(super) fn may_follow_records(&self, rest: &[u8]) -> bool {
        // A DBF header says how many records there are, and that is checked.
        let Some(positional) = &self.reading.positional else { return true };
        let ends_text = |rest: &[u8]| rest.iter().all(|byte| b"\r\n\x1A".contains(byte));
        !positional.is_binary
            && self.frame.is_some_and(|frame| frame.prefix() == 0)
            && (ends_text(rest) || ends_text(&self.decoded(rest)))
    }

    /// The numbers of fields that a row may have. If the width is not known, no row is accepted.
    pub(super) fn widths(&self) -> RangeInclusive<usize> {
        let reading = &self.reading;
        if self.cutter.is_some() {
            return 1..=reading.max_columns + 1;
        }
        let least = if reading.allow_short_rows { 1 } else { self.width };
        let most = if reading.ignore_extra_columns { reading.max_columns.max(self.width) } else { self.width };
        least..=if self.width == 0 { 0 } else { most }
    }
}
