//! Fills the nulls of the columns that repeat the value above.
//!
//! It runs in input order and before rejected rows are removed, because a row that is rejected for another column still
//! gives its value. After a damaged record or a rejected value, the rows that would need that value are rejected.

use super::converted::{Converted, Flaw, Outcome};
use super::layout::Layout;
use super::parse::Misfit;
use super::spec::SpecRole;
use super::values::{Item, Values};
use crate::records::Records;

/// The value above the next row of one table, indexed like its layout's converted columns.
#[derive(Default)]
pub(crate) struct RepeatState(Vec<LastValue>);

#[derive(Default)]
struct LastValue {
    /// At most one.
    values: Values,
    is_unknown: bool,
}

/// Where a row takes its value from.
#[derive(Clone, Copy)]
enum ValueSource {
    EarlierRun,
    Row(usize),
    Unknown,
}

impl RepeatState {
    pub fn fill_nulls(&mut self, converted: &mut Converted, records: Records<'_>, layout: &Layout) {
        let (rows, mut new_flaws) = (records.rows(), Vec::new());
        self.0.resize_with(layout.converted.len(), LastValue::default);
        let columns = layout.converted.iter().zip(&mut converted.columns).zip(&mut self.0).enumerate();
        for (slot, ((column, values), last)) in columns.filter(|(_, ((column, _), _))| column.spec.repeats()) {
            let mut source = if last.is_unknown { ValueSource::Unknown } else { ValueSource::EarlierRun };
            let mut faults = records.faults().iter().peekable();
            let mut flaws = converted.flaws.iter().filter(|flaw| flaw.slot == slot).peekable();
            let mut sources = Vec::with_capacity(rows.len());
            for (index, &row) in rows.iter().enumerate() {
                while faults.next_if(|fault| fault.record < row.span().start).is_some() {
                    source = ValueSource::Unknown;
                }
                match flaws.next_if(|flaw| flaw.row.span() == row.span()) {
                    Some(flaw) if flaw.outcome == Outcome::Rejected => source = ValueSource::Unknown,
                    // A bad value that became null was not left out.
                    Some(_) => source = ValueSource::Row(index),
                    None if values.valid[index] => source = ValueSource::Row(index),
                    None if matches!(source, ValueSource::Unknown) && column.spec.role != SpecRole::TypedDateKey => {
                        new_flaws.push(Flaw { row, slot, misfit: Misfit::NothingToRepeat, outcome: Outcome::Rejected });
                    }
                    None => {}
                }
                sources.push(match source {
                    ValueSource::EarlierRun => None,
                    ValueSource::Row(above) => Some(above),
                    ValueSource::Unknown => Some(index),
                });
            }
            if values.valid.contains(&false) {
                values.rearrange(
                    sources.into_iter(),
                    if last.values.len() == 0 { Item::Null } else { last.values.get(0) },
                );
            }
            last.is_unknown = faults.next().is_some() || matches!(source, ValueSource::Unknown);
            if let ValueSource::Row(index) = source {
                last.values.clear(values.storage);
                last.values.push(values.get(index));
            }
        }
        if !new_flaws.is_empty() {
            converted.flaws.extend(new_flaws);
            converted.flaws.sort_by_key(|flaw| (flaw.row.span().start, flaw.slot));
        }
    }
}
