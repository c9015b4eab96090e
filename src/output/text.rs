//! Rows of text to rows of text, by copying bytes.
//!
//! Marks show the fields that need attention: the kernel sets those of special bytes, and the table those of values
//! that are not what their fields spell. All other fields are copied in runs of neighbours, and often whole rows are.

use std::ops::Range;

use super::buffer::Buffer;
use super::grammar::{Frame, Frames, Grammar};
use super::{Unwritable, json, xml};
use crate::columns::{Origin, Table, Value};
use crate::error::Result;
use crate::records::{Cells, Marks, Row, Specials};

#[derive(Default)]
pub(super) struct TextScratch {
    marks: Marks,
    steps: Vec<Step>,
    value: Vec<u8>,
}

/// Neighbouring columns of the output.
#[derive(Clone)]
struct Step {
    column: usize,
    /// If they are fields, which are neighbours in the input too and can be copied with their delimiters. If this is
    /// empty, it is one column of another kind.
    fields: Range<usize>,
}

/// Writes the rows of one [`Table`], each with a line feed after it.
pub(super) struct RowWriter<'a> {
    grammar: &'a Grammar,
    frames: &'a Frames,
    table: &'a Table<'a>,
    text: &'a [u8],
    marks: &'a Marks,
    steps: &'a [Step],
    scratch: &'a mut Vec<u8>,
    /// How many fields a row needs to be copied in runs.
    least_width: usize,
    /// Whether every step is a run of fields that needs only its frame.
    is_all_fields: bool,
    /// The width of a row that is written just as it was read, if it has no marks.
    verbatim_width: Option<usize>,
    /// The delimiter, if it is one byte and all that a frame has.
    bare_delimiter: Option<u8>,
    /// The input's quote, if any field that has it around text with no special bytes is written as that text.
    needless_quotes: Option<u8>,
    /// The first mark at or after the last row's start.
    next_mark: usize,
}

impl<'a> RowWriter<'a> {
    pub fn new(grammar: &'a Grammar, frames: &'a Frames, table: &'a Table<'a>, scratch: &'a mut TextScratch) -> Self {
        let (text, rules, columns) = (table.records.values, table.records.rules, &table.layout.columns);
        let (dialect, (mut bytes, controls), TextScratch { marks, steps, value }) =
            (&rules.dialect, grammar.specials(), scratch);
        // With no quotes or escapes about, a mark of one byte is in no value. A part of a longer one may be.
        let separators = [
            if let [delimiter] = dialect.delimiter[..] { Some(delimiter) } else { None },
            matches!(dialect.record_end[..], [] | [b'\n']).then_some(b'\n'),
            matches!(dialect.record_end[..], [] | [b'\r']).then_some(b'\r'),
        ];
        bytes.extend(dialect.quote.first().into_iter().chain(dialect.escape.first()));
        marks.find(text, Specials::new(bytes, controls, separators), rules.scanner);
        let delimited = if let Grammar::Delimited(delimited) = grammar { Some(delimited) } else { None };
        let bare = delimited.filter(|own| own.usual_quote().is_empty() && own.null.is_empty());
        let bare = bare.map(|own| own.delimiter.as_bytes());
        let can_join = bare == Some(&dialect.delimiter) && !dialect.skip_space;
        let is_copied = table.mark_exceptions(marks);
        delimited.inspect(|delimited| delimited.mark_exceptions(table, marks));
        steps.clear();
        for (n, column) in columns.iter().enumerate() {
            match (&column.origin, steps.last_mut()) {
                _ if !is_copied(column) || (column.spec.kind.is_number() && matches!(grammar, Grammar::Fixed(_))) => {
                    steps.push(Step { column: n, fields: 0..0 })
                }
                (&Origin::Field(field), Some(last))
                    if can_join && !last.fields.is_empty() && last.fields.end == field =>
                {
                    last.fields.end += 1
                }
                (&Origin::Field(field), _) => steps.push(Step { column: n, fields: field..field + 1 }),
                _ => steps.push(Step { column: n, fields: 0..0 }),
            }
        }
        let widest = steps.iter().map(|step| step.fields.end).max().unwrap_or(0);
        Self {
            least_width: widest,
            is_all_fields: steps.iter().all(|step| !step.fields.is_empty()) && !matches!(grammar, Grammar::Fixed(_)),
            verbatim_width: matches!(&steps[..], [only] if can_join && only.fields.start == 0 && widest > 0)
                .then_some(widest),
            bare_delimiter: if let Some(&[delimiter]) = bare { Some(delimiter) } else { None },
            needless_quotes: <[u8; 1]>::try_from(&dialect.quote[..]).ok().map(|[quote]| quote).filter(|_| {
                table.layout.is_literal() && delimited.is_none_or(|own| own.is_all_ordinary(columns.len() == 1))
            }),
            next_mark: marks.in_rows(0..text.len() + 1).unwrap_or(usize::MAX),
            grammar,
            frames,
            table,
            text,
            marks,
            steps,
            scratch: value,
        }
    }

    /// The first mark from a row's `start` on. An empty field has its mark on what follows it.
    #[inline(always)]
    fn mark_from(&mut self, start: usize) -> usize {
        if self.next_mark < start {
            self.next_mark = self.marks.in_rows(start..self.text.len() + 1).unwrap_or(usize::MAX);
        }
        self.next_mark
    }

    /// Copies as many of `rows` as are already spelled as they would be written, at once. Returns their number.
    #[inline(always)]
    pub fn copy_rows(&mut self, rows: Range<usize>, out: &mut Buffer) -> usize {
        let (records, rows) = (&self.table.records, &self.table.records.rows()[rows]);
        let Some(width) = self.verbatim_width.filter(|_| records.rules.cutter.is_none()) else { return 0 };
        let start = rows[0].span().start;
        let (mark, mut next) = (self.mark_from(start), start);
        let follows = |row: &&Row| {
            let span = row.span();
            let fits = span.start == next && span.end < mark && row.width() == width;
            (fits && self.text.get(span.end) == Some(&b'\n')).then(|| next = span.end + 1).is_some()
        };
        let count = rows.iter().take_while(follows).count();
        out.pen(next - start).copy(self.text, start..next);
        count
    }

    /// Takes rows in order, by their numbers, and returns the number of bytes written. A row that fails adds none.
    #[inline(always)]
    pub fn write(&mut self, n: usize, out: &mut Buffer) -> Result<usize, Unwritable> {
        let (before, row) = (out.len(), self.table.records.rows()[n]);
        let span = self.table.records.extent(row);
        let is_marked = self.mark_from(span.start) <= span.end;
        match self.bare_delimiter {
            _ if is_marked || row.width() < self.least_width || !self.is_all_fields => {
                let mut scratch = std::mem::take(self.scratch);
                self.write_by_steps(n, &mut scratch, out).inspect_err(|_| out.truncate(before))?;
                *self.scratch = scratch;
            }
            _ if self.verbatim_width == Some(row.width()) => out.copy_then(self.text, span, b'\n'),
            Some(delimiter) => self.write_bare(row, span.len(), delimiter, out),
            None => self.write_framed(row, span.len(), out),
        }
        Ok(out.len() - before)
    }

    #[inline(always)]
    fn write_bare(&self, row: Row, length: usize, delimiter: u8, out: &mut Buffer) {
        let (text, cells) = (self.text, self.table.records.cells(row));
        let mut pen = out.pen(length + self.steps.len());
        for step in self.steps {
            pen.copy(text, cells.run(step.fields.clone()));
            pen.put(&[delimiter]);
        }
        pen.replace_last(b'\n');
    }

    #[inline(always)]
    fn write_framed(&self, row: Row, length: usize, out: &mut Buffer) {
        let (text, cells, frames) = (self.text, self.table.records.cells(row), self.frames);
        let mut pen = out.pen(length + frames.end.end);
        for step in self.steps {
            frames.put(&frames.columns[step.column], text, cells.run(step.fields.clone()), &mut pen);
        }
        pen.copy(&frames.text, frames.end.clone());
    }

    #[inline(never)]
    fn write_by_steps(&self, n: usize, scratch: &mut Vec<u8>, out: &mut Buffer) -> Result<(), Unwritable> {
        let (row, frames) = (self.table.records.rows()[n], self.frames);
        let (cells, extent) = (self.table.records.cells(row), self.table.records.extent(row));
        out.expect(extent.len() * br"\u0000".len() + frames.end.end);
        for Step { column, fields } in self.steps {
            let (mut column, mut field, mut end) = (*column, fields.start, fields.end.min(row.width()));
            if let Grammar::Fixed(fixed) = self.grammar {
                if self.unmarked(cells, field..end) == 1 && fixed.copy(self.text, cells.span(field), column, out) {
                    continue;
                }
                end = 0;
            }
            loop {
                // A field between needless quotes, or else those up to the next mark.
                let inner = self
                    .needless_quotes
                    .filter(|_| field < end)
                    .and_then(|quote| self.unquoted(cells.span(field), quote));
                let count = if inner.is_some() { 1 } else { self.unmarked(cells, field..end) };
                match count {
                    0 => self.write_value((n, column), scratch, out).map_err(|error| Unwritable {
                        row: n,
                        column: Some(column),
                        error,
                    })?,
                    _ => {
                        self.put(&frames.columns[column], inner.unwrap_or_else(|| cells.run(field..field + count)), out)
                    }
                }
                (column, field) = (column + count.max(1), field + count.max(1));
                if field >= fields.end {
                    break;
                }
            }
        }
        out.pen(frames.end.len()).copy(&frames.text, frames.end.clone());
        Ok(())
    }

    /// What lies between the quotes of the field at `span`, if it has them and that is all that it needs.
    #[inline(always)]
    fn unquoted(&self, span: Range<usize>, quote: u8) -> Option<Range<usize>> {
        let [first, _, .., last] = self.text[span.clone()] else { return None };
        let inner = span.start + 1..span.end - 1;
        (first == quote && last == quote && self.marks.in_field(inner.clone()).is_none()).then_some(inner)
    }

    /// How many of `fields` come before the first that has a mark.
    #[inline(always)]
    fn unmarked(&self, cells: Cells<'_>, fields: Range<usize>) -> usize {
        if fields.is_empty() {
            return 0;
        }
        let run = cells.run(fields.clone());
        self.marks.in_rows(run.start..run.end + 1).map_or(fields.len(), |mark| cells.count_before(fields, mark))
    }

    #[inline(always)]
    fn put(&self, frame: &Frame, span: Range<usize>, out: &mut Buffer) {
        self.frames.put(frame, self.text, span.clone(), &mut out.pen(frame.size() + span.len()));
    }

    #[inline(never)]
    fn write_value(&self, (n, number): (usize, usize), scratch: &mut Vec<u8>, out: &mut Buffer) -> Result<()> {
        let (table, text, frames) = (self.table, self.text, self.frames);
        let (column, frame) = (&table.layout.columns[number], &frames.columns[number]);
        let (kind, is_alone) = (column.spec.kind, frames.columns.len() == 1);
        let copy = |span: &Range<usize>, out: &mut Buffer| out.pen(span.len()).copy(&frames.text, span.clone());
        let value = match table.value(n, column, scratch) {
            Value::Null => None,
            Value::Text(value) => Some(value),
            Value::Bare(span) if self.copy_field(number, span.clone(), None, out) => return Ok(()),
            Value::Bare(span) => Some(&text[span]),
            Value::Quoted(span)
                if self.copy_field(number, span.clone(), Some(&table.records.rules.dialect.quote), out) =>
            {
                return Ok(());
            }
            Value::Quoted(_) => table.text(n, column, scratch),
        };
        copy(&frame.lead, out);
        match (self.grammar, value) {
            (Grammar::Delimited(delimited), _) => delimited.write(value, kind, is_alone, out)?,
            (Grammar::Fixed(fixed), _) => fixed.write(value, kind, number, out)?,
            (Grammar::Json, _) => json::write_value(value, json::is_literal(kind) && column.writer.is_none(), out),
            (Grammar::Xml, None) => {}
            (Grammar::Xml, Some(value)) => {
                copy(&(frame.lead.end..frame.before.end), out);
                xml::write_text(value, out);
                copy(&frame.after, out);
            }
        }
        Ok(())
    }

    /// Writes a value from the input's own bytes, if it can. `quote` is the one that they lie between and double.
    #[inline(always)]
    fn copy_field(&self, number: usize, mut span: Range<usize>, quote: Option<&Vec<u8>>, out: &mut Buffer) -> bool {
        let (text, frames, frame) = (self.text, self.frames, &self.frames.columns[number]);
        match (self.grammar, self.marks.in_field(span.clone())) {
            _ if span.is_empty() => return false,
            (Grammar::Fixed(_), _) => return false,
            (Grammar::Delimited(own), _) if !own.is_ordinary(&text[span.clone()], frames.columns.len() == 1) => {
                return false;
            }
            (_, None) => self.put(frame, span, out),
            // It needs its quotes, and is already spelled as it would be written.
            (Grammar::Delimited(own), Some(mark)) if quote.is_some_and(|quote| own.keeps_quotes(quote, text[mark])) => {
                let mut pen = out.pen(frame.size() + span.len() + 2);
                pen.copy(&frames.text, frame.lead.clone());
                pen.copy(text, span.start - 1..span.end + 1);
            }
            (Grammar::Json, Some(_)) if quote.is_none_or(|quote| quote.len() == 1) => {
                out.pen(frame.size()).copy(&frames.text, frame.before.clone());
                while let Some(mark) = self.marks.in_field(span.clone()) {
                    out.pen(mark - span.start).copy(text, span.start..mark);
                    json::write_byte(text[mark], out);
                    span.start = mark + 1 + usize::from(quote.is_some_and(|quote| quote[0] == text[mark]));
                }
                out.copy_then(text, span, b'"');
            }
            _ => return false,
        }
        true
    }
}
