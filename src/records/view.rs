//! Reading rows and fields out of an indexed text.

use std::fmt::Write;
use std::ops::Range;

use super::fault::Fault;
use super::frame::{Frame, JOINED};
use super::index::{DropReason, Index, Row, last_field};
use super::rules::Rules;
use super::unescape::{self, Field};
use crate::decode::{INVALID_MARK, Measure};
use crate::error::Place;

/// A place in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    /// How many physical lines lie before it.
    pub lines: u64,
    pub offset: Option<u64>,
}

impl Position {
    /// The position after `text`, which starts here.
    pub fn after(self, text: &[u8], rules: &Rules) -> Self {
        self.plus((rules.count_lines(text), rules.measure.of(text)))
    }

    /// The number of its line, from 1.
    pub fn line(self, rules: &Rules) -> Option<u64> {
        rules.knows_lines.then_some(self.lines + 1)
    }

    pub(super) fn plus(self, (lines, bytes): (u64, Option<u64>)) -> Self {
        Self { lines: self.lines + lines, offset: self.offset.zip(bytes).map(|(offset, bytes)| offset + bytes) }
    }
}

/// A run of whole records, and where in its file it starts.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    /// What the spans of rows and faults lie in.
    pub text: &'a [u8],
    /// What the spans of fields lie in. It is the same text, unless the records were cut.
    pub values: &'a [u8],
    rows: &'a [Row],
    ends: &'a [u32],
    /// If the records were cut, how far a row's first field starts after the end before it.
    lead: Option<u32>,
    pub rules: &'a Rules,
    index: &'a Index,
    pub origin: Position,
}

/// The raw spans of one row's fields.
#[derive(Clone, Copy)]
pub(crate) struct Cells<'a> {
    start: u32,
    ends: &'a [u32],
    /// The length of the delimiter.
    gap: u32,
    /// The text, if a space after a delimiter is skipped.
    spaced: Option<&'a [u8]>,
}

impl Cells<'_> {
    #[inline(always)]
    pub fn span(self, column: usize) -> Range<usize> {
        self.run(column..column + 1)
    }

    /// Neighbouring fields, with the delimiters between them.
    #[inline(always)]
    pub fn run(self, columns: Range<usize>) -> Range<usize> {
        let start = self.ends.get(columns.start.wrapping_sub(1)).map_or(self.start as usize, |end| {
            let start = (end + self.gap) as usize;
            start + usize::from(self.spaced.is_some_and(|text| text.get(start) == Some(&b' ')))
        });
        start..self.ends[columns.end - 1] as usize
    }

    /// How many of `columns` end before the byte at `at`.
    #[inline(always)]
    pub fn count_before(self, columns: Range<usize>, at: usize) -> usize {
        self.ends[columns].iter().take_while(|&&end| (end as usize) < at).count()
    }
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a [u8], index: &'a Index, origin: Position, rules: &'a Rules) -> Self {
        let whole =
            Self { text, values: text, rows: &index.rows, ends: &index.scan.ends, lead: None, rules, index, origin };
        if rules.cutter.is_none() {
            return whole;
        }
        let (fields, lead) =
            (&index.cut.fields, rules.dialect.delimiter.len() as u32 + u32::from(rules.dialect.skip_space));
        Self { values: &fields.text, ends: &fields.ends, lead: Some(lead), ..whole }.of_table(0)
    }

    /// The same, with the rows of another of the job's tables.
    pub fn of_table(self, table: usize) -> Self {
        let cut = || self.index.cut.tables.get(table).map_or(&[][..], Vec::as_slice);
        Self { rows: if self.lead.is_some() { cut() } else { self.rows }, ..self }
    }

    /// The sound records.
    #[inline]
    pub fn rows(&self) -> &'a [Row] {
        self.rows
    }

    /// Where the first DBF number is that was too wide for its field.
    pub fn overflow(&self) -> Option<usize> {
        self.index.cut.overflow
    }

    /// Where all of a row's fields lie among the values.
    #[inline(always)]
    pub fn extent(&self, row: Row) -> Range<usize> {
        let Some(lead) = self.lead else { return row.span() };
        let start = (self.ends[row.first as usize - 1] + lead) as usize;
        start..start.max(self.ends[(row.first + row.fields) as usize - 1] as usize)
    }

    /// In order.
    pub fn faults(&self) -> &'a [Fault] {
        &self.index.faults
    }

    /// Whether a stop filter ends the file after these rows.
    pub fn is_stopped(&self) -> bool {
        self.index.is_stopped
    }

    /// Where the first row that equals the header starts.
    pub fn repeated_header(&self) -> Option<usize> {
        self.index.repeated_header
    }

    /// In the records that end a file, the footer's.
    pub fn footer(&self) -> &'a [Range<usize>] {
        &self.index.held
    }

    /// How many lines were dropped for `reason` before the position `at`.
    pub fn count_dropped(&self, reason: DropReason, at: usize) -> u64 {
        let dropped = &self.index.dropped[..self.index.dropped.partition_point(|line| (line.start as usize) < at)];
        dropped.iter().filter(|line| line.reason == reason).count() as u64
    }

    #[inline(always)]
    pub fn cells(&self, row: Row) -> Cells<'a> {
        let (dialect, ends) = (&self.rules.dialect, &self.ends[row.first as usize..][..row.width()]);
        Cells {
            start: self.extent(row).start as u32,
            ends,
            gap: dialect.delimiter.len() as u32,
            spaced: dialect.skip_space.then_some(self.values),
        }
    }

    /// The raw span of one field, if the row has it.
    #[inline(always)]
    pub fn span(&self, row: Row, field: usize) -> Option<Range<usize>> {
        (field < row.width()).then(|| self.cells(row).span(field))
    }

    /// The raw span of one field in each of `rows`. It is empty where a row lacks the field.
    #[inline(always)]
    pub fn spans<'r>(
        &self,
        rows: &'r [Row],
        field: usize,
    ) -> impl ExactSizeIterator<Item = Range<usize>> + use<'a, 'r> {
        let (ends, text, dialect) = (self.ends, self.values, &self.rules.dialect);
        let starts_row = field == 0 && self.lead.is_none();
        let (gap, is_spaced) = (dialect.delimiter.len(), dialect.skip_space);
        rows.iter().map(move |row| match row.first as usize + field {
            _ if field >= row.width() => 0..0,
            at if starts_row => row.start as usize..ends[at] as usize,
            at => {
                let start = ends[at - 1] as usize + gap;
                start + usize::from(is_spaced && text.get(start) == Some(&b' '))..ends[at] as usize
            }
        })
    }

    pub fn is_quoted(&self, span: Range<usize>) -> bool {
        !self.rules.dialect.quote.is_empty() && self.values[span].starts_with(&self.rules.dialect.quote)
    }

    /// How much work the field at `span` needs.
    #[inline(always)]
    pub fn field(&self, span: Range<usize>) -> Field {
        unescape::classify(self.values, span, &self.rules.dialect)
    }

    /// Appends the value of the field at `span`.
    pub fn decode(&self, span: Range<usize>, out: &mut Vec<u8>) {
        unescape::decode(&self.values[span], &self.rules.dialect, out);
    }

    /// How many physical lines end within `span`.
    pub fn lines_in(&self, span: Range<usize>) -> u64 {
        self.rules.count_lines(&self.text[span])
    }

    /// The number of the field that holds the fault, from 0.
    pub fn column_of(&self, fault: Fault) -> usize {
        last_field(&self.text[fault.record..fault.at], &self.rules.dialect).0
    }
}

/// The physical line around `at`, looking at no byte outside `within`, with invalid bytes as `\xNN`.
fn excerpt(text: &[u8], at: usize, within: Range<usize>, rules: &Rules) -> String {
    const REACH: usize = 60;
    if rules.stored.is_some() || rules.frame.is_some() {
        let start = at.saturating_sub(REACH).max(within.start);
        let start = if rules.stored.as_ref().is_some_and(|encoding| encoding.measure() == Measure::Characters(1, 0)) {
            start
        } else {
            within.start
        };
        let end = within.end.min(start + 2 * REACH);
        let dots = |is_cut| if is_cut { "..." } else { "" };
        return format!("{}{}{}", dots(start > within.start), shown(&text[start..end], rules), dots(end < within.end));
    }
    let is_break = |&byte: &u8| byte == b'\n' || byte == b'\r';
    let is_continuation = |&&byte: &&u8| byte & 0xC0 == 0x80;
    let before = text[within.start..at].rsplit(is_break).next().unwrap_or_default();
    let after = text[at..within.end].split(is_break).next().unwrap_or_default();
    let mut start = at - before.len().min(REACH);
    let mut end = at + after.len().min(2 * REACH - (at - start));
    let (cut_start, cut_end) = (at - start < before.len(), end - at < after.len());
    if cut_start {
        start += text[start..at].iter().take(3).take_while(is_continuation).count();
    }
    end += after[end - at..].iter().take(3).take_while(is_continuation).count();
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{}{}", dots(cut_start), shown(&text[start..end], rules), dots(cut_end))
}

/// `text` with each invalid byte of the file as `\xNN`.
pub(crate) fn shown(text: &[u8], rules: &Rules) -> String {
    let Some(encoding) = &rules.stored else { return with_bytes_spelled(text, rules.measure != Measure::Bytes) };
    let text = text.get(Frame::Joined.prefix()..).filter(|_| text.starts_with(JOINED)).unwrap_or(text);
    let decoded = encoding.decode_all(text.to_vec().into());
    let shown = with_bytes_spelled(&decoded, !encoding.is_utf8());
    if encoding.measure() != Measure::Characters(1, 0) || str::from_utf8(&decoded).is_err() {
        return shown;
    }
    // What a packed number decodes to says nothing, so control characters are shown as the bytes that they were.
    shown.chars().zip(text).map(|(c, byte)| if c.is_control() { format!("\\x{byte:02X}") } else { c.into() }).collect()
}

fn with_bytes_spelled(mut text: &[u8], is_decoded: bool) -> String {
    let valid = simdutf8::basic::from_utf8(text).inspect(|_| text = &[]);
    let mut shown = valid.unwrap_or_default().to_owned();
    while let Some(piece) = text.utf8_chunks().next() {
        shown += piece.valid();
        let (byte, rest) = match &text[piece.valid().len()..] {
            [] => break,
            [INVALID_MARK, high, low, rest @ ..] if is_decoded => (high << 4 | low & 15, rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        _ = write!(shown, "\\x{byte:02X}");
        text = rest;
    }
    shown
}

/// The place of `text[at]`. Its excerpt uses no byte outside `within`, which must not depend on where chunks were cut.
pub(crate) fn place(
    file: &str,
    text: &[u8],
    origin: Position,
    at: usize,
    within: Range<usize>,
    rules: &Rules,
) -> Place {
    let position = origin.after(&text[..at], rules);
    // Raw text may hold the value of a column that is left out. A caller that knows the fields adds a redacted excerpt.
    let excerpt = if rules.reading.redacts_records { String::new() } else { excerpt(text, at, within, rules) };
    Place {
        file: file.to_owned(),
        line: position.line(rules).unwrap_or(0),
        counts_records: rules.frame.is_some(),
        offset: position.offset,
        column: None,
        excerpt,
    }
}
