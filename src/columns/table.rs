//! The values of a run of records, in the job's columns.

use std::cell::Cell;
use std::ops::Range;

use super::converted::Converted;
use super::layout::{Column, Layout, Origin};
use super::parse::{is_written_as, write_typed};
use super::spec::Quick;
use super::values::{Item, Values};
use crate::options::{Added, Empty, Trim, Type};
use crate::records::{Field, Marks, Records, Row};

pub(crate) struct Table<'a> {
    pub records: Records<'a>,
    pub layout: &'a Layout,
    pub converted: &'a Converted,
    /// How many rows of the job, and of the file, lie before these.
    pub rows_before: (u64, u64),
    /// A position in the text, and how many lines lie before it. Rows are mostly asked for in order.
    last_line: Cell<(usize, u64)>,
}

/// One value as text, as cheaply as it can be had.
pub(crate) enum Value<'v> {
    Null,
    /// It is this span of the records' text.
    Bare(Range<usize>),
    /// The same, but that each quote in the span is doubled. The span lies between quotes.
    Quoted(Range<usize>),
    Text(&'v [u8]),
}

impl<'a> Table<'a> {
    pub fn new(records: Records<'a>, layout: &'a Layout, converted: &'a Converted, rows_before: (u64, u64)) -> Self {
        Self { records, layout, converted, rows_before, last_line: Cell::new((0, records.origin.lines)) }
    }

    /// The value of `column` in row `n`. `scratch` holds it if it is nowhere else.
    #[inline(always)]
    pub fn value<'v>(&'v self, n: usize, column: &'v Column, scratch: &'v mut Vec<u8>) -> Value<'v> {
        match (column.slot, &column.origin) {
            (None, Origin::Field(_) | Origin::Constant(_)) => {
                self.raw_value(self.records.rows()[n], column, Trim::None, scratch)
            }
            _ => self.made_text(n, column, scratch).map_or(Value::Null, Value::Text),
        }
    }

    /// The same as text, or `None` for null.
    #[inline(always)]
    pub fn text<'v>(&'v self, n: usize, column: &'v Column, scratch: &'v mut Vec<u8>) -> Option<&'v [u8]> {
        match (column.slot, &column.origin) {
            (None, Origin::Field(_) | Origin::Constant(_)) => {
                self.raw_text(self.records.rows()[n], column, Trim::None, scratch)
            }
            _ => self.made_text(n, column, scratch),
        }
    }

    /// The text of every column in row `n`.
    pub fn texts(&self, n: usize) -> Vec<Option<String>> {
        let text =
            |column| self.text(n, column, &mut Vec::new()).map(|text| String::from_utf8_lossy(text).into_owned());
        self.layout.columns.iter().map(text).collect()
    }

    /// The same as [`Self::text`], as a value of its type.
    #[inline(always)]
    pub fn item<'v>(&'v self, n: usize, column: &'v Column, scratch: &'v mut Vec<u8>) -> Item<'v> {
        match (column.slot, &column.origin) {
            (Some(slot), _) => self.converted.columns[slot].get(n),
            (None, &Origin::Counted(added)) if column.spec.kind == Type::Int => {
                Item::Number(self.count(n, added).into())
            }
            _ => self.text(n, column, scratch).map_or(Item::Null, Item::Text),
        }
    }

    /// Adds the values of `column` in `rows` to `values`.
    pub fn add_values(&self, column: &Column, rows: Range<usize>, values: &mut Values) {
        let mut scratch = Vec::new();
        match (column.slot, &column.origin) {
            (Some(slot), _) => values.extend(&self.converted.columns[slot], rows),
            (_, &Origin::Field(field)) if !column.is_url_encoded => {
                let (records, rows) = (self.records, &self.records.rows()[rows]);
                let is_bare = self.layout.bare_test(column, &records.rules.dialect);
                values.add_texts(records.values, records.spans(rows, field), is_bare, |n, _, bytes| {
                    let text = self.raw_text(rows[n], column, Trim::None, &mut scratch);
                    text.map(|text| bytes.extend_from_slice(text)).is_some()
                });
            }
            _ => rows.for_each(|n| values.push(self.item(n, column, &mut scratch))),
        }
    }

    /// Marks the fields whose values may differ from what they spell, even with no quote or escape in them. It returns a
    /// test for the columns whose other fields are their values as text, and are null where they are empty.
    pub fn mark_exceptions(&self, marks: &mut Marks) -> impl Fn(&Column) -> bool + use<'a> {
        let (records, layout, mut seen) = (self.records, self.layout, Vec::new());
        let is_copied = move |column: &Column| match column.slot {
            None => !column.is_url_encoded,
            Some(_) => {
                column.writer.is_none()
                    && matches!(layout.quick(column), Some((_, Quick::Word | Quick::Number(b'.') | Quick::Iso(_))))
            }
        };
        self.converted.unusual.iter().for_each(|&at| marks.add(at as usize));
        for column in layout.columns.iter().filter(|column| is_copied(column)) {
            match (column.slot, &column.origin, column.spec.kind) {
                (None, &Origin::Field(field), _) => {
                    seen.extend(layout.markers(column));
                    if layout.empty == Empty::Text || layout.empty_marker.as_ref().is_some_and(Vec::is_empty) {
                        let spans = records.spans(records.rows(), field);
                        spans.filter(Range::is_empty).for_each(|span| marks.add(span.start));
                    }
                }
                (_, _, Type::Text | Type::Date) => {}
                (_, &Origin::Field(field), kind) => records
                    .spans(records.rows(), field)
                    .filter(|span| !is_written_as(kind, &records.values[span.clone()]))
                    .for_each(|span| marks.add(span.start)),
                _ => {}
            }
        }
        seen.sort_unstable();
        seen.dedup();
        seen.into_iter().for_each(|marker| marks.add_each(records.values, marker));
        is_copied
    }

    /// What the input says, before any rule but `trim` on an unquoted field, and the null markers.
    #[inline(always)]
    fn raw_value<'v>(&'v self, row: Row, column: &'v Column, trim: Trim, scratch: &'v mut Vec<u8>) -> Value<'v> {
        let (layout, text) = (self.layout, self.records.values);
        let span = match &column.origin {
            &Origin::Field(field) => self.records.span(row, field),
            Origin::Constant(Some(text)) => return Value::Text(text.as_bytes()),
            Origin::Constant(None) | Origin::Counted(_) => None,
        };
        let Some(whole) = span else { return Value::Null };
        let mut field = self.records.field(whole.clone());
        let span = match field {
            Field::Bare if trim != Trim::None => {
                let inner = trimmed(&text[whole.clone()], trim);
                let span = whole.start + inner.start..whole.start + inner.end;
                if layout.has_padded_fields && is_fully_quoted(&text[span.clone()], &self.records.rules.dialect.quote) {
                    field = self.records.field(span.clone());
                }
                span
            }
            _ => whole,
        };
        let (raw, is_marker) = (&text[span.clone()], |raw: &[u8]| column.spec.nulls.iter().any(|marker| marker == raw));
        match field {
            _ if raw.is_empty() && layout.empty != Empty::Text => Value::Null,
            _ if is_marker(raw) => Value::Null,
            Field::Quoted(inner) if layout.has_null_in_quotes && is_marker(&text[inner.clone()]) => Value::Null,
            _ if layout.empty_marker.as_deref() == Some(raw) => Value::Text(b""),
            Field::Quoted(inner) if inner.is_empty() && layout.empty == Empty::Null => Value::Null,
            Field::Bare if !column.is_url_encoded => Value::Bare(span),
            Field::Quoted(inner) if !column.is_url_encoded => Value::Quoted(inner),
            _ => Value::Text(self.decode(span, column, scratch)),
        }
    }

    /// The same as text.
    #[inline(always)]
    pub(super) fn raw_text<'v>(
        &'v self,
        row: Row,
        column: &'v Column,
        trim: Trim,
        scratch: &'v mut Vec<u8>,
    ) -> Option<&'v [u8]> {
        let (text, quote) = (self.records.values, &self.records.rules.dialect.quote);
        // Not `Value::Text` itself, which would keep the scratch borrowed for the other arms.
        let inner = match self.raw_value(row, column, trim, scratch) {
            Value::Null => return None,
            Value::Bare(span) => return Some(&text[span]),
            Value::Quoted(inner) => Some(inner),
            Value::Text([]) => return Some(b""),
            Value::Text(_) => None,
        };
        Some(match (inner, &column.origin) {
            (Some(inner), _) if memchr::memchr(quote[0], &text[inner.clone()]).is_none() => &text[inner],
            (Some(inner), _) => self.decode(inner.start - quote.len()..inner.end + quote.len(), column, scratch),
            (None, Origin::Constant(Some(constant))) => constant.as_bytes(),
            (None, _) => scratch,
        })
    }

    #[inline(never)]
    fn decode<'v>(&self, span: Range<usize>, column: &Column, scratch: &'v mut Vec<u8>) -> &'v [u8] {
        scratch.clear();
        self.records.decode(span, scratch);
        if column.is_url_encoded {
            let spaced: Vec<u8> = scratch.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
            // A key that is not UTF-8 stays encoded, since it could not be written as text.
            if let Ok(decoded) = percent_encoding::percent_decode(&spaced).decode_utf8() {
                *scratch = decoded.into_owned().into_bytes();
            }
        }
        scratch
    }

    /// The text of a value that was converted or counted.
    #[inline(never)]
    fn made_text<'v>(&'v self, n: usize, column: &Column, scratch: &'v mut Vec<u8>) -> Option<&'v [u8]> {
        scratch.clear();
        match (column.slot.map(|slot| self.converted.columns[slot].get(n)), &column.origin) {
            (Some(Item::Text(text)), _) => return Some(text),
            (Some(Item::Number(number)), _) => match &column.writer {
                Some(writer) => writer.write(column.spec.kind, number, scratch),
                None => write_typed(column.spec.kind, number, scratch),
            },
            (None, &Origin::Counted(added @ (Added::ErrorFields | Added::ErrorMessages))) => {
                let say = |flaw| {
                    if added == Added::ErrorFields {
                        self.flaw_column(flaw).to_owned()
                    } else {
                        self.flaw_message(flaw)
                    }
                };
                let said: Vec<_> = self.converted.flaws_of(self.records.rows()[n]).iter().map(say).collect();
                scratch.extend_from_slice(Some(said.join("; ")).filter(|said| !said.is_empty())?.as_bytes());
            }
            (None, &Origin::Counted(added)) => write_typed(Type::Int, self.count(n, added).into(), scratch),
            _ => return None,
        }
        Some(scratch)
    }

    fn count(&self, n: usize, added: Added) -> u64 {
        match added {
            Added::Row => self.rows_before.0 + n as u64 + 1,
            Added::FileRow => self.rows_before.1 + n as u64 + 1,
            Added::Line => self.lines_before(self.records.rows()[n].span().start) + 1,
            _ => self.converted.flaws_of(self.records.rows()[n]).len() as u64,
        }
    }

    fn lines_before(&self, at: usize) -> u64 {
        let (known, lines) = self.last_line.get();
        let lines = match at < known {
            true => lines - self.records.lines_in(at..known),
            false => lines + self.records.lines_in(known..at),
        };
        self.last_line.set((at, lines));
        lines
    }
}

/// Whether `text` starts and ends with the one-byte `quote`, and doubles each one in between.
#[cold]
fn is_fully_quoted(text: &[u8], quote: &[u8]) -> bool {
    let (&[quote], [first, inner @ .., last]) = (quote, text) else { return false };
    [*first, *last] == [quote; 2]
        && inner.chunk_by(|left, right| left == right).all(|run| run[0] != quote || run.len() % 2 == 0)
}

/// What is left of `text` without its spaces and tabs.
#[inline(always)]
pub(super) fn trimmed(text: &[u8], trim: Trim) -> Range<usize> {
    let is_space = |byte: &&u8| matches!(byte, b' ' | b'\t');
    let start = if matches!(trim, Trim::Left | Trim::Both) { text.iter().take_while(is_space).count() } else { 0 };
    let after = if matches!(trim, Trim::Right | Trim::Both) {
        text[start..].iter().rev().take_while(is_space).count()
    } else {
        0
    };
    start..text.len() - after
}
