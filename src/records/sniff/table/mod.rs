//! Finds the table in a file's first records: what lies above it, whether it has a header, and how well it fits.

mod classify;
mod preamble;

use std::collections::{BTreeMap, BTreeSet};

use self::classify::Look;
use super::Hints;
use super::cell::Kind;
use super::first_row::is_column_index_header;
use super::sample::{Cell, Record};
use super::titles::is_rule_line;
use crate::options::{Dialect, Reading, Verdict};

/// How many lines that are as wide as the table may be titles.
const MAX_WIDE_TITLES: usize = 30;

pub(super) struct Table<'a> {
    pub records: Vec<Record<'a>>,
    /// The header, or the first row. There is such a record.
    pub first: usize,
    pub has_header: bool,
    /// The comment mark to take off the header.
    pub header_mark: Option<&'static [u8]>,
    /// The usual number of fields in its rows.
    pub width: usize,
    /// The index of the line of dashes under the header.
    pub rule_line: Option<usize>,
    /// Whether the header has no name for the first column, as R's `write.table` writes it.
    pub has_row_names: bool,
    /// The index of a later record that may equally be the header, with titles above it.
    pub rival_header: Option<usize>,
}

impl<'a> Table<'a> {
    /// `None` if there are no records.
    pub fn find(records: Vec<Record<'a>>, dialect: &Dialect, reading: &Reading, hints: &Hints) -> Option<Self> {
        records.first()?;
        let mut table = Self::find_header(records, reading, hints);
        table.rule_line = table.rule_line.filter(|&index| table.has_header && index == table.first + 1);
        table.has_row_names = table.has_header && table.lacks_name_of_row_names(dialect, reading);
        Some(table)
    }

    fn find_header(mut records: Vec<Record<'a>>, reading: &Reading, hints: &Hints) -> Self {
        let header = hints.header.or(reading.header);
        // A program that lists its columns in a manifest writes nothing above them.
        let may_have_titles =
            header != Some(false) && reading.skip_lines.is_none() && !reading.is_relaid() && hints.names.is_none();
        let may_have_rule = header != Some(false) && hints.header.is_none() && !reading.given.header_lines;
        // A rule above wider lines underlines a title, and one below a number lies among the rows.
        let heading_count = records
            .iter()
            .take(MAX_WIDE_TITLES)
            .take_while(|record| !record.has_typed_cell() || record.width() == 1)
            .count();
        let is_under_header = |&index: &usize| {
            let above = &records[index - 1];
            is_rule_line(&records[index], above)
                && records.get(index + 1).is_none_or(|next| next.width() <= above.width())
        };
        let rule_line =
            if may_have_rule { (1..records.len().min(heading_count + 1)).find(is_under_header) } else { None };
        if let Some(index) = rule_line {
            records[index].verdict = Verdict::Drop;
        }
        let is_aside = |record: &Record<'_>| record.comment_mark().is_some() || record.verdict == Verdict::Drop;
        let comments = records.iter().position(|record| !may_have_titles || !is_aside(record)).unwrap_or(0);
        let width = usual_width(&records[comments..]);
        let mut table = Self {
            records,
            first: comments,
            has_header: true,
            header_mark: None,
            width,
            rule_line,
            has_row_names: false,
            rival_header: None,
        };

        let is_known_header = header != Some(false)
            && hints.names.is_none()
            && hints.first_file.as_ref().is_some_and(|first_file| first_file.is_header(&table.records[0]));
        if may_have_titles && !is_known_header {
            let is_ragged = reading.keep_extra_columns || reading.ignore_extra_columns;
            table.first = table.header_below_titles(is_ragged).or_else(|| table.header_below_gap()).unwrap_or(comments);
            if reading.header_lines == 1 && !is_ragged {
                table.skip_wide_titles(reading.allow_short_rows);
            }
        }
        if header != Some(false) && hints.names.is_none() && table.follow_first_file(hints, header, may_have_titles) {
            return table;
        }
        if comments > 0 && table.first == comments && table.look(comments) != Look::Header {
            let marked = table.records[..comments].iter().rev().take_while(|record| record.is_marked_row(width));
            let marked_count = marked.count();
            // `#1001` is an identifier, and no column's name.
            let starts_with_number = table.records[comments - 1].raw.get(1).is_some_and(u8::is_ascii_digit);
            if marked_count > 1 || (marked_count == 1 && starts_with_number) {
                table.first -= marked_count;
                if marked_count == 1 && header.is_none() && table.first == 0 {
                    table.has_header = false;
                    return table;
                }
            } else if table.has_commented_header(header) {
                table.first -= 1;
                // `%CPU` and `--force` are names, unless other lines show that the mark starts comments.
                let mark = table.records[table.first].comment_mark();
                let is_used_above = table.records[..table.first].iter().any(|line| line.comment_mark() == mark);
                table.header_mark = mark.filter(|&mark| is_used_above || mark == b"#" || mark == b"//");
                // Unless it is itself a row that happens to start with the mark.
                table.has_header = table.look(table.first) != Look::Data;
                return table;
            }
        }

        let is_named = |names: &[String]| {
            let cells = table.records[table.first].cells.iter().map(|cell| cell.value.trim_ascii());
            2 * cells.zip(names).filter(|(cell, name)| cell.eq_ignore_ascii_case(name.trim().as_bytes())).count()
                > names.len()
        };
        table.has_header = header.unwrap_or_else(|| match (table.look(table.first), &hints.names, &reading.names) {
            (_, Some(names), _) | (Look::Text, _, Some(names)) => is_named(names),
            (look, ..) => look != Look::Data || table.rule_line == Some(table.first + 1),
        });
        table
    }

    /// Takes the header, or the lack of one, from the job's first file, unless this file's own evidence is strong.
    /// Returns whether it did.
    fn follow_first_file(&mut self, hints: &Hints, header: Option<bool>, may_have_titles: bool) -> bool {
        let Some(first_file) = &hints.first_file else { return false };
        if first_file.header.is_some() {
            let is_title = |record: &&Record<'_>| {
                may_have_titles && (record.width() != self.width || record.filled().count() <= 1)
            };
            let title_count = self.records.iter().take(MAX_WIDE_TITLES).take_while(is_title).count();
            let mut candidates = [0, self.first, title_count].into_iter().filter(|&index| index < self.records.len());
            let Some(index) = candidates.find(|&index| first_file.is_header(&self.records[index])) else {
                return false;
            };
            (self.first, self.rival_header) = (index, None);
            return true;
        }
        let is_strong_header = self.records[self.first].reads_as_names()
            || self.get_first_row(self.first).count_conflicting_shapes() > 1
            || self.records[0].comment_mark().is_some();
        if header.is_some() || is_strong_header || self.records[0].width() != first_file.field_count {
            return false;
        }
        (self.first, self.has_header, self.rival_header) = (0, false, None);
        true
    }

    /// Whether each row starts with a unique field that the header has no name for. A header that lacks its last name
    /// looks the same, so the file must also be quoted as R quotes it, or be a tab-separated matrix of numbers.
    fn lacks_name_of_row_names(&self, dialect: &Dialect, reading: &Reading) -> bool {
        let header = &self.records[self.first];
        let is_decided = reading.names.is_some() || reading.keep_extra_columns || reading.ignore_extra_columns;
        if is_decided
            || reading.header_lines > 1
            || header.width() + 1 != self.width
            || self.rows().any(|row| row.width() != self.width)
            || self.rows().all(Record::ends_empty)
        {
            return false;
        }
        let is_quoted = header.cells.iter().all(|cell| cell.is_quoted) && self.rows().all(|row| row.cells[0].is_quoted);
        let is_matrix = dialect.delimiter.trim_ascii().is_empty()
            && header.width() > 1
            && !header.reads_as_names()
            && self.column_kind(self.first, 0).is_none()
            && (1..self.width.min(200)).all(|column| self.column_kind(self.first, column) == Some(Kind::Number));
        let row_names: BTreeSet<_> = self.rows().map(|row| &row.cells[0].value).collect();
        (is_quoted || is_matrix) && row_names.len() == self.rows().count()
    }

    /// The header, if there is one, and the rows.
    pub fn get_kept_records(&self) -> impl Iterator<Item = &Record<'a>> + Clone {
        std::iter::once(&self.records[self.first]).chain(self.below(self.first))
    }

    /// Whether the first record is the header only because nothing speaks against it.
    pub fn has_assumed_header(&self, hints: &Hints) -> bool {
        let record = &self.records[self.first];
        let is_proven = || {
            let first_row = self.get_first_row(self.first);
            first_row.recurs_whole() || first_row.count_conflicting_shapes() > 0
        };
        self.has_header
            && self.rule_line.is_none()
            && self.header_mark.is_none()
            && !hints.first_file.as_ref().is_some_and(|first_file| first_file.is_header(record))
            && !record.reads_as_names()
            && self.look(self.first) == Look::Text
            && !is_proven()
    }

    /// The rows below record `at` that the filters let through.
    fn below(&self, at: usize) -> impl Iterator<Item = &Record<'a>> + Clone {
        self.records[at + 1..].iter().filter(|record| record.verdict == Verdict::Keep)
    }

    /// The rows of the table, without its header.
    pub fn rows(&self) -> impl Iterator<Item = &Record<'a>> + Clone {
        let first = Some(&self.records[self.first]).filter(|first| !self.has_header && first.verdict == Verdict::Keep);
        first.into_iter().chain(self.below(self.first))
    }

    /// Whether the header has numbers or dates of the kind that the rows have, and is not a run of years.
    pub fn has_doubtful_header(&self) -> bool {
        let mut cells = self.records[self.first].cells.iter().enumerate();
        cells.any(|(n, cell)| cell.kind().is_typed() && self.column_kind(self.first, n) == Some(cell.kind()))
            && !self.has_run_of_years(self.first)
            && !is_column_index_header(&self.records[self.first], self.below(self.first))
    }

    /// How many records above it are not comments.
    pub fn titles(&self) -> usize {
        self.records[..self.first].iter().filter(|record| record.comment_mark().is_none()).count()
    }

    /// How many rows do not fit, with more for a first record that does not, and a little for titles.
    pub fn misfit(&self) -> f64 {
        let first = &self.records[self.first];
        let fits = |record: &Record<'_>| !record.is_damaged && record.width() == self.width;
        let differs_by_a_delimiter = (first.width() + 1 == self.width && self.rows().all(Record::ends_empty))
            || (first.width() == self.width + 1 && first.ends_empty());
        let is_first_right = fits(first)
            || differs_by_a_delimiter
            || self.has_row_names
            || (first.verdict != Verdict::Keep && !self.has_header);
        let rows = self.below(self.first).count() as f64;
        let bad_rows = self.below(self.first).filter(|row| !fits(row)).count() as f64;
        bad_rows + if is_first_right { 0.0 } else { 2.0 + rows / 4.0 } + 0.5 * self.titles().min(2) as f64
    }

    /// Whether the first row has no number or date, where the rows below it have a column of them.
    pub fn has_units_row(&self) -> bool {
        let at = self.first + 1;
        let Some(row) = self.records.get(at).filter(|_| self.has_header && self.records.len() > at + 2) else {
            return false;
        };
        let under_types =
            |&(column, cell): &(usize, &Cell<'_>)| cell.kind() == Kind::Text && self.column_kind(at, column).is_some();
        row.verdict == Verdict::Keep
            && row.cells.iter().all(|cell| !cell.kind().is_typed())
            && row.cells.iter().enumerate().any(|cell| under_types(&cell))
    }

    /// How many of its first 200 columns are numbers or moments.
    pub fn typed_columns(&self) -> usize {
        (0..self.width.min(200)).filter(|&column| self.column_kind(self.first, column).is_some()).count()
    }

    pub fn has_proven_header(&self) -> bool {
        self.look(self.first) == Look::Header
    }
}

/// The width that covers most cells. A width that only one record has counts for little, however great it is.
fn usual_width(records: &[Record<'_>]) -> usize {
    let mut counts = BTreeMap::new();
    let sound = records
        .iter()
        .enumerate()
        .filter(|(at, record)| !record.is_damaged && (*at == 0 || record.verdict == Verdict::Keep));
    sound.for_each(|(_, record)| *counts.entry(record.width()).or_insert(0) += 1);
    let first = records[0].width();
    let weight = |&(width, count): &(usize, usize)| ((count - 1) * width.min(8), width == first && first > 1, width);
    counts.into_iter().max_by_key(weight).map_or(first, |(width, _)| width)
}
