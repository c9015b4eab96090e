//! Finds the header below a file's titles, notes and comments.

use std::collections::BTreeSet;

use super::{Look, MAX_WIDE_TITLES, Table};
use crate::options::Verdict;
use crate::records::sniff::cell::Kind;
use crate::records::sniff::sample::{Cell, Record};
use crate::records::sniff::titles::{TitleEvidence, weigh_title};

/// Titles and metadata are looked for in this many records.
const MAX_TITLES: usize = 200;

impl Table<'_> {
    /// The header, if titles or metadata lie between the comments and it. If rows are allowed to be wider than their
    /// header, a narrow line is more likely one.
    pub(super) fn header_below_titles(&self, is_ragged: bool) -> Option<usize> {
        let width = self.width;
        // A spreadsheet pads every line to its widest, so what counts is how many cells a full row fills.
        let mut fills: Vec<_> = self.records[self.first..].iter().map(|record| record.filled().count()).collect();
        fills.sort_unstable();
        let full = fills[fills.len() * 3 / 4].min(width);
        // The commas of a sentence part no cells.
        let phrases = |record: &Record<'_>| match record.width() != width && record.is_prose() {
            true => 1,
            false => record.filled().count(),
        };
        let is_sparse = |record: &Record<'_>| {
            let is_figures = record.filled().count() > 1 && record.filled().all(|cell| cell.kind().is_typed());
            let is_pair = phrases(record) == 2 && (record.width() < width || record.is_labelled());
            record.comment_mark().is_some() || (!is_figures && (phrases(record) <= (full / 2).max(1) || is_pair))
        };
        let at = (self.first..self.records.len().min(MAX_TITLES)).find(|&at| !is_sparse(&self.records[at]))?;
        let (titles, header) = (&self.records[self.first..at], &self.records[at]);
        let is_as_wide = header.width() == width
            || (header.width() + 1 == width && self.below(at).all(Record::ends_empty))
            || (header.width() == width + 1 && header.ends_empty());
        let is_remark =
            |title: &Record<'_>| title.comment_mark().is_some() || title.is_labelled() || phrases(title) == 1;
        // Numbered lines, or the header's own names, are another table and not a title.
        let is_of_a_table = |(n, title): (usize, &Record<'_>)| {
            let is_in_header = |cell: &Cell<'_>| header.cells.iter().any(|name| name.value == cell.value);
            !is_remark(title)
                && (is_ragged || (n > 0 && title.cells[0].kind().is_typed()) || title.filled().all(is_in_header))
        };
        if titles.is_empty()
            || width < 2
            || header.is_damaged
            || !is_as_wide
            || titles.iter().enumerate().any(is_of_a_table)
        {
            return None;
        }
        // Where the types below do not prove it a header, no line above may look like one, or like a row.
        let is_plainly_a_title = |title: &Record<'_>| {
            let is_one_phrase = phrases(title) == 1 && title.cells[0].kind() != Kind::Empty;
            let is_narrow = (is_one_phrase && width > 2) || (phrases(title) == 1 && title.width() + 1 < width);
            title.comment_mark().is_some()
                || title.is_labelled()
                || (header.follows_blank && (is_one_phrase || title.width() < width))
                || (!title.reads_as_names() && ((is_narrow && !is_ragged) || header.reads_as_names()))
        };
        let is_all_names = header.filled().all(|cell| !cell.kind().is_typed());
        let is_alone = self.below(at).next().is_none();
        match self.look(at) {
            Look::Header => Some(at),
            Look::Text if is_all_names && titles.iter().all(is_plainly_a_title) => {
                (!is_alone || titles.iter().all(|title| title.filled().count() == 1)).then_some(at)
            }
            _ => None,
        }
    }

    /// The header of a table so narrow that its titles are as wide, if the only blank line sets them off from it.
    pub(super) fn header_below_gap(&self) -> Option<usize> {
        let mut gaps = (self.first + 1..self.records.len()).filter(|&at| self.records[at].follows_blank);
        let at = gaps.next().filter(|&at| self.width <= 2 && at < MAX_TITLES && gaps.next().is_none())?;
        let is_title = |above: usize| !self.records[above].reads_as_names() && self.look(above) != Look::Data;
        let is_header = self.records[at].reads_as_names() && self.records[at].width() == self.width;
        (is_header && self.below(at).next().is_some() && (self.first..at).all(is_title)).then_some(at)
    }

    /// Moves `first` below titles and notes whose delimiters make them as wide as the table, or wider.
    pub(super) fn skip_wide_titles(&mut self, allows_short_rows: bool) {
        let start = self.first;
        let is_full_header = |record: &Record<'_>| record.filled().count() == self.width && record.reads_as_names();
        for index in start + 1..self.records.len().min(start + MAX_WIDE_TITLES) {
            let (above, candidate) = (&self.records[start..index], &self.records[index]);
            if self.width < 2 || is_full_header(&above[above.len() - 1]) || self.rule_line == Some(index) {
                return;
            }
            let is_set_apart = candidate.follows_blank || above.len() > 1;
            let weigh = |line| weigh_title(line, candidate, is_set_apart, allows_short_rows);
            // A header in the middle of a sorted file must not turn the rows above it into titles.
            let is_row = |line| weigh(line) == TitleEvidence::None && Record::has_typed_cell(line);
            if is_row(&above[above.len() - 1]) {
                return;
            } else if !self.could_be_header(index) {
                continue;
            }
            let (look, is_named) = (self.look(index), candidate.reads_as_names());
            let is_title =
                |line: &Record<'_>| !line.has_typed_cell() || line.filled().count() < self.width || line.is_labelled();
            match (above.iter().map(weigh).min(), look) {
                (_, Look::Data) => continue,
                (Some(TitleEvidence::Weak | TitleEvidence::Strong), _) | (_, Look::Header)
                    if is_named && (above.len() == 1 || above.iter().any(is_title)) =>
                {
                    self.first = index
                }
                (Some(TitleEvidence::Strong), Look::Header) if above.iter().all(is_title) => self.first = index,
                (Some(TitleEvidence::Weak | TitleEvidence::Strong), Look::Header) => self.rival_header = Some(index),
                _ => continue,
            }
            return;
        }
    }

    /// Whether a record has a distinct word for each column but perhaps the first, and rows below it.
    fn could_be_header(&self, index: usize) -> bool {
        let record = &self.records[index];
        let names = || record.cells.iter().filter(|cell| cell.kind() == Kind::Text).map(|cell| &cell.value);
        let expected_count = self.width - usize::from(record.cells[0].raw.is_empty());
        record.verdict == Verdict::Keep
            && !record.is_damaged
            && record.width() == self.width
            && !record.has_typed_cell()
            && names().collect::<BTreeSet<_>>().len() == expected_count
            && self.below(index).next().is_some()
    }

    /// Whether the comment just above the first record holds its names.
    pub(super) fn has_commented_header(&self, header: Option<bool>) -> bool {
        let Some(last) = self.first.checked_sub(1) else { return false };
        let (comment, next) = (&self.records[last], &self.records[self.first]);
        let is_remark = (comment.is_prose() && !next.is_prose()) || next.reads_as_names();
        comment.width() == self.width
            && (self.look(self.first) == Look::Data || (!is_remark && (self.width > 1 || header == Some(true))))
    }
}
