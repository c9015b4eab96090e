//! A few rows from the start of a file, against which a doubtful record is compared wherever it occurs.

use super::cell::looks_like_total;
use super::sample::{Record, Sample};
use super::shape::{ColumnShape, Shape};
use crate::options::{Dialect, Verdict};
use crate::records::machine::Scan;
use crate::records::rules::Rules;

const MAX_ROW_COUNT: usize = 16;
/// No further row is kept once they are this large.
const MAX_BYTES: usize = 16 << 10;
/// How many records that hold a quote are searched for one that is properly quoted.
const MAX_QUOTED_RECORD_COUNT: usize = 200;

#[derive(Default)]
pub(crate) struct SampledRows {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl SampledRows {
    pub fn new<'a>(rows: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut sampled = Self::default();
        for row in rows.take(MAX_ROW_COUNT) {
            if sampled.text.len() < MAX_BYTES {
                sampled.text.extend_from_slice(row);
                sampled.ends.push(sampled.text.len());
            }
        }
        sampled
    }

    fn get_rows(&self) -> impl Iterator<Item = &[u8]> {
        self.ends.iter().scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end)..end]))
    }

    /// Whether a quoted `record` of several lines would be as many good rows if quotes were text: each line has the
    /// table's field count, and the rows' shape in a number, date or code column.
    pub(in crate::records) fn could_be_separate_rows(&self, record: &[u8], rules: &Rules) -> bool {
        let Some(lines) = split_into_full_lines(record, rules.width, rules, &rules.dialect) else { return false };
        let mut rows = parse_records(self.get_rows(), rules, &rules.dialect);
        rows.retain(|row| !has_line_break(row.raw));
        (0..rules.width).any(|index| {
            let column = find_column_shape(if rows.is_empty() { &lines } else { &rows }, index);
            column.is_some_and(|column| lines.iter().all(|line| column.accepts(&line.cells[index].value)))
        })
    }

    /// Whether nothing tells `record` from the file's rows.
    pub fn resembles_row(&self, record: &[u8], rules: &Rules) -> bool {
        if looks_like_total(record) {
            return false;
        } else if rules.dialect.is_positional() {
            return has_digits_where_all_do(record, self.get_rows());
        }
        let rows = parse_records(self.get_rows(), rules, &rules.dialect);
        parse_records([record].into_iter(), rules, &rules.dialect).first().is_some_and(|record| {
            let fits_column = |(index, value): (usize, &[u8])| match find_column_shape(&rows, index) {
                Some(column) if Shape::of_value(value) != Shape::Empty => column.shape == Shape::of_value(value),
                Some(_) => rows.iter().any(|row| row.cells.get(index).is_none_or(|cell| cell.value.is_empty())),
                None => true,
            };
            let has_row_width = record.width() == rules.width || rows.iter().any(|row| row.width() == record.width());
            has_row_width && record.cells.iter().map(|cell| &*cell.value).enumerate().all(fits_column)
        })
    }
}

/// Whether a fixed-width `record` has a digit at every position at which all `examples` have one.
pub(in crate::records) fn has_digits_where_all_do<'a>(record: &[u8], examples: impl Iterator<Item = &'a [u8]>) -> bool {
    let examples: Vec<_> = examples.collect();
    let has_digit = |text: &[u8], position: usize| text.get(position).is_some_and(u8::is_ascii_digit);
    let positions = 0..examples.first().map_or(0, |first| first.len());
    positions
        .filter(|&position| examples.iter().all(|example| has_digit(example, position)))
        .all(|position| has_digit(record, position))
}

fn has_line_break(raw: &[u8]) -> bool {
    memchr::memchr2(b'\n', b'\r', raw).is_some()
}

fn parse_records<'a>(texts: impl Iterator<Item = &'a [u8]>, rules: &'a Rules, dialect: &Dialect) -> Vec<Record<'a>> {
    let mut scan = Scan::default();
    let parse = |text| Sample { text, start: 0, is_whole: true, max_records: 1, rules }.record(0, dialect, &mut scan);
    texts.filter_map(parse).collect()
}

fn find_column_shape<'a>(rows: &'a [Record<'_>], index: usize) -> Option<ColumnShape<'a>> {
    ColumnShape::of_values(rows.iter().filter_map(|row| row.cells.get(index)).map(|cell| &*cell.value))
}

/// The physical lines of `record`, read with no quoting, if there are several and each has `width` fields.
fn split_into_full_lines<'a>(
    record: &'a [u8],
    width: usize,
    rules: &'a Rules,
    dialect: &Dialect,
) -> Option<Vec<Record<'a>>> {
    let lines = || record.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty());
    let is_full = |line: &[u8]| memchr::memmem::find_iter(line, &dialect.delimiter).count() + 1 == width;
    if width < 2 || !has_line_break(record) || !lines().all(is_full) {
        return None;
    }
    let lines = parse_records(lines(), rules, &Dialect { quote: Vec::new(), ..dialect.clone() });
    lines.iter().all(|line| line.width() == width).then_some(lines)
}

/// Whether `sample` has a quoted field that stray quotes in separate rows would not explain.
pub(super) fn shows_quoting(sample: Sample<'_>, dialect: &Dialect, width: usize) -> bool {
    let (text, mut start, mut scan) = (sample.text, sample.start, Scan::default());
    for _ in 0..MAX_QUOTED_RECORD_COUNT {
        let Some(distance) = memchr::memmem::find(&text[start..], &dialect.quote) else { return false };
        start += memchr::memrchr2(b'\n', b'\r', &text[start..start + distance]).map_or(0, |end| end + 1);
        let Some(record) = sample.record(start, dialect, &mut scan) else { return false };
        if record.verdict == Verdict::Keep
            && record.cells.iter().any(|cell| cell.is_quoted)
            && split_into_full_lines(record.raw, width, sample.rules, dialect).is_none()
        {
            return true;
        }
        start = record.next.min(text.len());
    }
    false
}
