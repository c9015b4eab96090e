//! Classifies a record as a header or a row, by comparing it with the rows below it.

use super::Table;
use crate::records::sniff::cell::{Kind, year};
use crate::records::sniff::first_row::{FirstRow, is_column_index_header};
use crate::records::sniff::sample::{Cell, Record};

/// The share of a column's values that gives it its kind.
const MOSTLY: f64 = 0.8;

/// How a record compares with the rows below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Look {
    /// It has their numbers and dates.
    Data,
    /// It has text where they have numbers or dates.
    Header,
    /// It could be either, as in a table that is all text.
    Text,
}

impl<'a> Table<'a> {
    pub(super) fn look(&self, at: usize) -> Look {
        let record = &self.records[at];
        if self.has_run_of_years(at) || is_column_index_header(record, self.below(at)) {
            return Look::Header;
        }
        let look = self.look_by_types(at);
        if look == Look::Data || record.reads_as_names() {
            return look;
        }
        let first_row = self.get_first_row(at);
        // `TBD` above numbers proves no header, though it may be a name.
        let has_word_above_types =
            |(index, cell): (usize, &Cell<'_>)| cell.kind() == Kind::Text && self.column_kind(at, index).is_some();
        let is_unproven = look == Look::Header
            && first_row.has_only_placeholder_conflicts()
            && record.cells.iter().enumerate().filter(|&cell| has_word_above_types(cell)).count() == 1;
        if is_unproven {
            return if first_row.has_recurring_values() { Look::Data } else { Look::Text };
        }
        let is_data = match first_row.count_matching_shapes() {
            0 => {
                look == Look::Text
                    && (first_row.has_missing_value() || first_row.has_recurring_values())
                    && !first_row.recurs_whole()
                    && first_row.count_conflicting_shapes() == 0
            }
            matching_count => matching_count >= first_row.count_conflicting_shapes(),
        };
        if is_data { Look::Data } else { look }
    }

    fn look_by_types(&self, at: usize) -> Look {
        let record = &self.records[at];
        let has_types = record.has_typed_cell();
        let typed_below = || {
            let cells = record.cells.iter().enumerate().filter(|(_, cell)| !cell.value.trim_ascii().is_empty());
            cells.filter_map(|(column, cell)| Some((cell, self.column_kind(at, column)?)))
        };
        let is_odd = |(cell, kind): &(&Cell<'_>, Kind)| ![*kind, Kind::Empty].contains(&cell.kind());
        let (odd, all) = (typed_below().filter(is_odd).take(if has_types { usize::MAX } else { 1 }).count(), || {
            typed_below().count()
        });
        match typed_below().next() {
            None if has_types && !self.below(at).any(|row| row.width() == self.width) => Look::Data,
            // Telephone numbers and addresses have no type, and are no names either.
            None if !has_types && record.filled().all(|cell| is_digits_and_marks(&cell.value)) => Look::Data,
            None => Look::Text,
            Some(_) if odd == 0 => Look::Data,
            // An odd cell after a key that fits is a bad value, not a name. A year may well be a name.
            Some((cell, kind)) if cell.kind() == kind && (year(&cell.value).is_none() || 5 * odd < all()) => Look::Data,
            Some(_) => Look::Header,
        }
    }

    pub(super) fn has_run_of_years(&self, at: usize) -> bool {
        let typed = self.records[at].cells.iter().enumerate().filter(|(_, cell)| cell.kind().is_typed());
        let Some(years) = typed.clone().map(|(_, cell)| year(&cell.value)).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let step = if let [one, two, ..] = years[..] { two - one } else { 0 };
        let are_years_below = |row: &Record<'_>| {
            typed.clone().all(|(n, _)| row.cells.get(n).and_then(|cell| year(&cell.value)).is_some())
        };
        (1..=10).contains(&step.abs())
            && years.windows(2).all(|pair| pair[1] - pair[0] == step)
            && !self.below(at).next().is_some_and(are_years_below)
    }

    /// The kind that most values of `column` have below record `at`, if they are numbers or moments.
    pub(super) fn column_kind(&self, at: usize, column: usize) -> Option<Kind> {
        let cells =
            self.below(at).filter(|row| row.width() == self.width).take(100).filter_map(|row| row.cells.get(column));
        let mut counts = [0u32; 4];
        cells.for_each(|cell| counts[cell.kind() as usize] += 1);
        let filled: u32 = counts.iter().sum::<u32>() - counts[Kind::Empty as usize];
        let is_usual = |kind: &Kind| filled > 0 && f64::from(counts[*kind as usize]) >= MOSTLY * f64::from(filled);
        [Kind::Number, Kind::Moment].into_iter().find(is_usual)
    }

    pub(super) fn get_first_row(&self, index: usize) -> FirstRow<'_, 'a> {
        let rows = self.below(index).filter(|row| row.width() == self.width).collect();
        FirstRow { record: &self.records[index], rows }
    }
}

fn is_digits_and_marks(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_digit) && value.iter().all(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic())
}
