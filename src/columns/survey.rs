//! Collects the evidence for the types of all columns that have none, and for the dates in a path template.

use std::collections::HashMap;
use std::sync::Arc;

use super::infer::{CandidateFormats, ColumnEvidence, DateFormat, TextReason};
use super::layout::{Column, Layout};
use super::number_marks::MarkConvention;
use super::parse::Number;
use super::values::{Item, Values};
use crate::error::{Error, Printable, Result};
use crate::options::ColumnOptions;

/// How many rows types are first inferred from.
pub(crate) const SAMPLE_ROWS: u64 = 10_000;
/// Bounds the memory of the search for values like `3.1` and `3.10`. With over 200 columns, it covers fewer rows.
const MAX_SAMPLED_VALUES: u64 = 2_000_000;

/// By a column's table, and its name in the output.
pub(crate) type ColumnMap<T> = HashMap<(usize, Arc<str>), T>;

#[derive(Clone, Default)]
pub(crate) struct Survey {
    /// Those of all the output's columns, table by table.
    pub names: Vec<Vec<Arc<str>>>,
    /// The bad data that ended it, if any did.
    pub cut_short_by: Option<Error>,
    masks: [Option<String>; 4],
    scope: SurveyScope,
    /// The decimal marks that the user has given to typed columns.
    given_marks: Vec<String>,
    columns: Vec<SurveyedColumn>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SurveyScope {
    #[default]
    ColumnsAndDateKeys,
    DateKeys,
}

/// Where a run of rows comes from.
#[derive(Clone, Copy, Default)]
pub(crate) struct RunOrigin {
    pub table: usize,
    /// The number of the table's rows that precede the run in its file.
    pub preceding_row_count: u64,
    pub convention: MarkConvention,
}

/// The evidence of one run of rows, for each surveyed column of its table.
pub(crate) struct RunEvidence {
    origin: RunOrigin,
    columns: Vec<ColumnEvidence>,
}

#[derive(Clone)]
struct SurveyedColumn {
    table: usize,
    /// For [`Layout::get_column_or_key`].
    index: usize,
    name: Arc<str>,
    is_date_key: bool,
    candidates: Arc<CandidateFormats>,
    evidence: ColumnEvidence,
    /// Of the current file.
    convention: MarkConvention,
}

impl Survey {
    pub fn new(masks: [Option<String>; 4], scope: SurveyScope) -> Self {
        Self { masks, scope, ..Self::default() }
    }

    pub fn begin(&mut self, layout: &Layout) -> Result<()> {
        self.names.push(layout.columns.iter().map(|column| column.name.clone()).collect());
        let numbers = layout.columns.iter().filter(|column| column.spec.kind.is_number());
        self.given_marks.extend(numbers.filter_map(|column| column.spec.options.decimal_mark.clone()));
        self.given_marks.dedup();
        let mut surveyed: Vec<(usize, &Column)> = Vec::new();
        if self.scope == SurveyScope::ColumnsAndDateKeys {
            surveyed.extend(layout.untyped());
        }
        surveyed.extend((layout.columns.len()..).zip(&layout.keys));
        let mut previous: Option<(&Column, Arc<CandidateFormats>)> = None;
        for (index, column) in surveyed {
            let candidates = match previous {
                Some((other, shared)) if Arc::ptr_eq(&other.spec, &column.spec) => shared,
                _ => Arc::new(CandidateFormats::new(&column.spec.options, &self.masks)?),
            };
            previous = Some((column, candidates.clone()));
            self.columns.push(SurveyedColumn {
                table: layout.table,
                index,
                name: column.name.clone(),
                is_date_key: index >= layout.columns.len(),
                candidates,
                evidence: ColumnEvidence::default(),
                convention: MarkConvention::default(),
            });
        }
        Ok(())
    }

    /// Examines a run of rows, on any thread. `load` fills `values` with those of a column.
    pub fn examine_run(
        &self,
        origin: RunOrigin,
        values: &mut Values,
        mut load: impl FnMut(usize, &mut Values),
    ) -> RunEvidence {
        let sample_rows = SAMPLE_ROWS.min(MAX_SAMPLED_VALUES / self.columns.len().max(1) as u64);
        let mut number = Number::default();
        let examine_column = |column: &SurveyedColumn| {
            let mut evidence = ColumnEvidence::default();
            load(column.index, values);
            for row in 0..values.len() {
                if row % 16 == 1 && evidence.is_text(&column.candidates) {
                    break;
                } else if let Item::Text(text) = values.get(row) {
                    let is_in_sample = origin.preceding_row_count + (row as u64) < sample_rows;
                    evidence.add_value(text, &column.candidates, is_in_sample, &mut number);
                }
            }
            evidence
        };
        let columns = self.columns.iter().filter(|column| column.table == origin.table).map(examine_column).collect();
        RunEvidence { origin, columns }
    }

    /// Takes the runs in input order.
    pub fn add_run(&mut self, run: RunEvidence) {
        let columns = self.columns.iter_mut().filter(|column| column.table == run.origin.table);
        for (column, evidence) in columns.zip(run.columns) {
            if run.origin.preceding_row_count == 0 {
                column.evidence.finish_file(&column.candidates, column.convention);
                column.convention = run.origin.convention;
            }
            column.evidence.merge(evidence);
        }
    }

    /// Ends the last file.
    pub fn finish(&mut self) {
        for column in &mut self.columns {
            column.evidence.finish_file(&column.candidates, column.convention);
        }
    }

    /// The options that were inferred for each column. It warns of each column of numbers that is left as text.
    pub fn findings(&self) -> ColumnMap<ColumnOptions> {
        let columns = || self.columns.iter().filter(|column| !column.is_date_key);
        let mut marks: Vec<&str> = self.given_marks.iter().map(String::as_str).collect();
        for column in columns() {
            marks.extend(column.evidence.find_proven_mark(&column.candidates));
        }
        marks.sort_unstable();
        marks.dedup();
        let conclude = |column: &SurveyedColumn| {
            let found = column.evidence.conclude(&column.candidates, &marks).unwrap_or_else(|reason| {
                warn_of_text(&column.name, reason);
                None
            });
            ((column.table, column.name.clone()), found.unwrap_or_default())
        };
        columns().map(conclude).collect()
    }

    pub fn find_date_formats(&self) -> ColumnMap<DateFormat> {
        let find_format = |column: &SurveyedColumn| {
            Some(((column.table, column.name.clone()), column.evidence.find_date_format(&column.candidates)?))
        };
        self.columns.iter().filter(|column| column.is_date_key).filter_map(find_format).collect()
    }
}

fn warn_of_text(name: &str, reason: TextReason) {
    let explanation = match reason {
        TextReason::AmbiguousMark => "its numbers could be fractions or thousands; to choose, pass --decimal-mark",
        TextReason::MixedMarks => {
            "its numbers have different decimal or group marks; to reject those that differ, pass --decimal-mark and give it a type with --columns"
        }
        TextReason::TrailingZeros => {
            "some values differ only in trailing zeros, as the versions 3.1 and 3.10 do; if they are equal, give it a type with --columns"
        }
    };
    tracing::warn!("the column \"{}\" is left as text, because {explanation}", Printable(name));
}
