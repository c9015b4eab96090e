//! The converted columns of a run of records, and the values that did not fit.

use super::convert::Converter;
use super::layout::Layout;
use super::parse::{Misfit, Number};
use super::table::Table;
use super::values::{Item, Storage, Values};
use crate::records::{Records, Row};

/// All columns of this many rows are converted before the next, while their bytes are in the first-level cache.
const TILE_ROWS: usize = 192;

/// A value that does not fit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flaw {
    pub row: Row,
    /// Its place among the layout's converted columns.
    pub slot: usize,
    pub misfit: Misfit,
    pub outcome: Outcome,
}

/// What became of a flaw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Outcome {
    /// Null or the default took its place.
    Replaced,
    /// The column's type was inferred, and is too narrow.
    Outgrown,
    /// Its row is left out.
    Rejected,
}

/// The converted columns of one run of records.
#[derive(Default)]
pub(crate) struct Converted {
    pub(super) columns: Vec<Values>,
    /// In the order of their rows.
    pub flaws: Vec<Flaw>,
    /// Where the fields start that no quick parser took, in the columns that have one.
    pub(super) unusual: Vec<u32>,
}

impl Converted {
    pub fn clear(&mut self) {
        self.flaws.clear();
        self.unusual.clear();
        self.columns.iter_mut().for_each(|values| values.clear(values.storage));
    }

    pub fn fill(&mut self, records: Records<'_>, layout: &Layout) {
        self.clear();
        self.columns.resize_with(layout.converted.len(), Values::default);
        let unconverted = Self::default();
        let mut converter = Converter {
            table: Table::new(records, layout, &unconverted, (0, 0)),
            scratch: Vec::new(),
            number: Number::default(),
            flaws: &mut self.flaws,
            unusual: &mut self.unusual,
        };
        let count = records.rows().len();
        for (column, values) in layout.converted.iter().zip(&mut self.columns) {
            values.clear(Storage::of(column.spec.kind));
            values.reserve(count);
        }
        for start in (0..count).step_by(TILE_ROWS) {
            for (slot, (column, values)) in layout.converted.iter().zip(&mut self.columns).enumerate() {
                converter.convert((column, slot), start..count.min(start + TILE_ROWS), values);
            }
        }
        self.flaws.sort_by_key(|flaw| flaw.row.span().start);
    }

    /// Removes the values of the rejected ones among `rows`, and returns their indexes, which the records must lose too.
    pub fn remove_rejected(&mut self, rows: &[Row]) -> Vec<usize> {
        let flaws = self.flaws.iter().filter(|flaw| flaw.outcome == Outcome::Rejected);
        let mut indexes: Vec<_> =
            flaws.map(|flaw| rows.partition_point(|row| row.span().start < flaw.row.span().start)).collect();
        indexes.dedup();
        for values in self.columns.iter_mut().filter(|_| !indexes.is_empty()) {
            let mut rejected = indexes.iter().peekable();
            values.rearrange((0..rows.len()).filter(|n| rejected.next_if_eq(&n).is_none()).map(Some), Item::Null);
        }
        indexes
    }

    /// The flaws of one row.
    pub(super) fn flaws_of(&self, row: Row) -> &[Flaw] {
        let from = self.flaws.partition_point(|flaw| flaw.row.span().start < row.span().start);
        &self.flaws[from..][..self.flaws[from..].partition_point(|flaw| flaw.row.span().start == row.span().start)]
    }
}
