//! Weighs whether a record is a header or a row by evidence other than number and date columns.

use std::collections::HashSet;

use super::cell::{Kind, is_placeholder, is_usual_name};
use super::sample::Record;
use super::shape::{ColumnShape, Shape, is_evidently_data, is_long_serial};

/// How many rows a column's shape is taken from.
const SHAPE_ROW_COUNT: usize = 100;
/// How many columns are examined.
const MAX_COLUMN_COUNT: usize = 200;

/// A record and the rows below it that have the table's width.
pub(super) struct FirstRow<'r, 'a> {
    pub record: &'r Record<'a>,
    pub rows: Vec<&'r Record<'a>>,
}

impl FirstRow<'_, '_> {
    fn get_column(&self, index: usize) -> impl Iterator<Item = &[u8]> {
        self.rows.iter().filter_map(move |row| row.cells.get(index)).map(|cell| cell.value.trim_ascii())
    }

    fn get_cells(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.record.cells.iter().map(|cell| cell.value.trim_ascii()).enumerate().take(MAX_COLUMN_COUNT)
    }

    fn find_column_shape(&self, index: usize) -> Option<ColumnShape<'_>> {
        let other_rows = self.rows.iter().filter(|row| !self.is_repeat(row)).take(SHAPE_ROW_COUNT);
        ColumnShape::of_values(other_rows.filter_map(|row| row.cells.get(index)).map(|cell| cell.value.trim_ascii()))
    }

    fn is_repeat(&self, row: &Record<'_>) -> bool {
        row.raw.strip_prefix(super::BOM).unwrap_or(row.raw) == self.record.raw
    }

    /// How many cells have their column's shape, not counting numbers and dates.
    pub fn count_matching_shapes(&self) -> usize {
        // In a header of capitals, a short name looks like a letter code.
        let has_lowercase = self.record.raw.iter().any(u8::is_ascii_lowercase);
        let is_all_letter_codes =
            || self.get_cells().all(|(_, value)| matches!(Shape::of_value(value), Shape::LetterCode(_)));
        let is_matching = |&(index, value): &(usize, &[u8])| match Shape::of_value(value) {
            Shape::Empty | Shape::Text | Shape::Number | Shape::DateTime => false,
            Shape::LetterCode(_) if !has_lowercase && !is_all_letter_codes() => false,
            shape if self.rows.is_empty() => is_evidently_data(value, shape),
            shape => match self.find_column_shape(index) {
                Some(column) => column.accepts(value),
                None => {
                    matches!(shape, Shape::Email | Shape::IpAddress | Shape::HexIdentifier) || is_long_serial(value)
                }
            },
        };
        self.get_cells().filter(is_matching).count()
    }

    /// How many cells are ordinary words above a column that has a shape, numbers and dates included.
    pub fn count_conflicting_shapes(&self) -> usize {
        let is_conflicting = |&(index, value): &(usize, &[u8])| {
            let shape = Shape::of_value(value);
            shape != Shape::Empty
                && !is_placeholder(value)
                && self.find_column_shape(index).is_some_and(|column| column.shape != shape)
        };
        self.get_cells().filter(is_conflicting).count()
    }

    /// Whether the cells that conflict with their columns are each a placeholder, or a value of another row.
    pub fn has_only_placeholder_conflicts(&self) -> bool {
        let is_excused = |(index, value): (usize, &[u8])| {
            let shape = Shape::of_value(value);
            shape == Shape::Empty
                || is_placeholder(value)
                || self.find_column_shape(index).is_none_or(|column| column.shape == shape)
                || (!is_usual_name(value) && !self.recurs_whole() && self.get_column(index).any(|other| other == value))
        };
        self.get_cells().all(is_excused)
    }

    /// Whether a cell is empty above numbers or dates, as a missing value is. An index column is unnamed and first.
    pub fn has_missing_value(&self) -> bool {
        self.get_cells().skip(1).any(|(index, value)| {
            value.is_empty()
                && self
                    .find_column_shape(index)
                    .is_some_and(|column| matches!(column.shape, Shape::Number | Shape::DateTime))
        })
    }

    /// Whether the whole record comes again, as the header of concatenated files does.
    pub fn recurs_whole(&self) -> bool {
        self.rows.iter().any(|row| self.is_repeat(row))
    }

    /// Whether its cells recur in at least half of the columns whose values repeat.
    pub fn has_recurring_values(&self) -> bool {
        let is_recurring = |&(index, value): &(usize, &[u8])| {
            // A survey export writes a checked box as the column's name, and an unchecked one as nothing.
            let is_checkbox = || {
                self.get_column(index).any(<[u8]>::is_empty)
                    && self.get_column(index).all(|other| other.is_empty() || other == value)
            };
            !value.is_empty()
                && !is_usual_name(value)
                && self.get_column(index).any(|other| other == value)
                && !is_checkbox()
        };
        let is_categorical = |&(index, _): &(usize, &[u8])| {
            let values: Vec<_> = self.get_column(index).filter(|value| !value.is_empty()).collect();
            values.len() >= 4 && 2 * values.iter().collect::<HashSet<_>>().len() <= values.len()
        };
        let recurring_count = self.get_cells().filter(is_recurring).count();
        // The headers of a sheet's later tables repeat some names.
        let usual_name_count = self.get_cells().filter(|(_, value)| is_usual_name(value)).count();
        recurring_count > usual_name_count && 2 * recurring_count >= self.get_cells().filter(is_categorical).count()
    }
}

/// Whether `record` numbers the columns from 0, as pandas does for an array: `,0,1,2` or, with no index, `0,1,2`.
pub(super) fn is_column_index_header<'r, 'a: 'r>(
    record: &Record<'a>,
    mut rows: impl Iterator<Item = &'r Record<'a>>,
) -> bool {
    let has_index = record.cells[0].raw.is_empty();
    let names = &record.cells[usize::from(has_index)..];
    let is_numbered = !names.is_empty()
        && names.iter().zip(0..).all(|(cell, index): (_, u32)| *cell.value == *index.to_string().as_bytes());
    let is_integer = |value: &[u8]| {
        Kind::of(value) == Kind::Empty || value.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-')
    };
    match rows.next() {
        Some(row) if is_numbered && has_index => !row.cells[0].raw.is_empty(),
        Some(row) if is_numbered => {
            names.len() > 1
                && std::iter::once(row)
                    .chain(rows.take(20))
                    .all(|row| 2 * row.cells.iter().filter(|cell| is_integer(&cell.value)).count() < row.width())
        }
        _ => false,
    }
}
