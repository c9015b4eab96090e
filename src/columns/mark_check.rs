//! Checks, file by file, that a column whose marks were inferred proves them.
//!
//! The inference sample may not reach a file, and that file may write `1.250` for another number than the sample does.

use super::converted::{Flaw, Outcome};
use super::layout::Column;
use super::number_marks::{MarkConvention, MarkEvidence};
use super::parse::Misfit;
use super::table::Table;
use crate::error::Error;
use crate::options::{Trim, Type};

/// The state of one table in one file, indexed like its layout's converted columns.
#[derive(Default)]
pub(crate) struct MarkChecker(Vec<ColumnState>);

#[derive(Default)]
struct ColumnState {
    evidence: MarkEvidence,
    /// For the first value that has no proof yet.
    error: Option<Error>,
}

/// The proofs that a column's ambiguous values need.
#[derive(Clone, Copy)]
struct RequiredProofs {
    decimal_mark: u8,
    of_group: bool,
    of_fraction: bool,
}

impl RequiredProofs {
    fn of_column(column: &Column, convention: MarkConvention) -> Self {
        let options = &column.spec.options;
        let decimal_mark = if options.decimal_mark.as_deref() == Some(",") { b',' } else { b'.' };
        let holds_three_decimals = matches!(column.spec.kind, Type::Float | Type::Decimal { scale: 3.., .. });
        Self {
            decimal_mark,
            of_group: matches!(options.group_mark.as_deref(), Some("." | ",")),
            of_fraction: holds_three_decimals && convention.requires_fraction_proof(decimal_mark),
        }
    }

    fn are_met_by(self, evidence: MarkEvidence) -> bool {
        (!self.of_group || evidence.has_group_proof()) && (!self.of_fraction || evidence.has_fraction_proof())
    }

    fn are_lacking_in(self, evidence: MarkEvidence) -> bool {
        (self.of_group && evidence.lacks_group_proof()) || (self.of_fraction && evidence.lacks_fraction_proof())
    }
}

impl MarkChecker {
    /// Examines the first `row_count` rows of `table`. A column costs nothing once its marks are proven.
    pub fn examine_rows(&mut self, table: &Table<'_>, row_count: usize, make_error: impl Fn(&Flaw) -> Error) {
        let (convention, mut scratch) = (MarkConvention::of_dialect(&table.records.rules.dialect), Vec::new());
        self.0.resize_with(table.layout.converted.len(), ColumnState::default);
        for (slot, (column, state)) in table.layout.converted.iter().zip(&mut self.0).enumerate() {
            if !column.spec.has_inferred_marks {
                continue;
            }
            let required = RequiredProofs::of_column(column, convention);
            for &row in &table.records.rows()[..row_count] {
                if required.are_met_by(state.evidence) {
                    break;
                }
                let text = table.raw_text(row, column, Trim::Both, &mut scratch).unwrap_or_default();
                state.evidence.merge(MarkEvidence::of_value(text, required.decimal_mark));
                if !required.are_lacking_in(state.evidence) {
                    state.error = None;
                } else if state.error.is_none() {
                    let flaw = Flaw { row, slot, misfit: Misfit::AmbiguousMark, outcome: Outcome::Outgrown };
                    state.error = Some(make_error(&flaw));
                }
            }
        }
    }

    /// Fails if a column has an ambiguous value and no proof in the rows that were examined.
    pub fn check_proofs(&self) -> Result<(), Error> {
        self.0.iter().find_map(|state| state.error.clone()).map_or(Ok(()), Err)
    }
}
