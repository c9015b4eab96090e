//! Applies the error policy: decides what becomes of each bad record, in order, and keeps the account of them.

use std::ops::Range;

use super::diagnose::{Scene, flaw_code};
use super::rejects::{Reject, Rejects};
use super::summary::Summary;
use crate::columns::{Flaw, Outcome, Table};
use crate::error::{Error, Result, counted};
use crate::options::ErrorLimit;
use crate::records::{Fault, Position, Problem, shown};

/// The code of the error that asks for wider types.
pub(super) const OUTGROWN: &str = "outgrown_type";
/// A rejected record is cut here. The rest can be found by its offset.
const LONGEST_RECORD: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Ledger<'a> {
    limit: Option<ErrorLimit>,
    rejects: Option<&'a mut Rejects>,
    first: Option<Error>,
    /// The error with which it ended the job, whose cause is among the rejects already.
    final_error: Option<Error>,
}

/// One bad record.
#[derive(Clone, Copy)]
enum Bad<'a> {
    Damaged(Fault),
    Flawed(&'a Table<'a>, &'a [Flaw]),
}

impl Bad<'_> {
    fn span(self) -> Range<usize> {
        match self {
            Self::Damaged(fault) => fault.record..fault.end,
            Self::Flawed(_, flaws) => flaws[0].row.span(),
        }
    }

    fn outcome(self) -> Outcome {
        match self {
            Self::Damaged(_) => Outcome::Rejected,
            Self::Flawed(_, flaws) => flaws.iter().map(|flaw| flaw.outcome).fold(Outcome::Replaced, Ord::max),
        }
    }
}

impl<'a> Ledger<'a> {
    pub fn new(limit: Option<ErrorLimit>, rejects: Option<&'a mut Rejects>) -> Self {
        Self { limit, rejects, ..Self::default() }
    }

    pub fn begin_file(&mut self, name: &str) -> Result<()> {
        self.rejects.as_mut().map_or(Ok(()), |rejects| rejects.begin_file(name))
    }

    /// Whether the cause of `error`, which ended the job, is among the rejects.
    pub fn has_reported(&self, error: &Error) -> bool {
        self.final_error.as_ref().is_some_and(|own| (own.message(), own.place()) == (error.message(), error.place()))
    }

    /// Judges the bad records that start before `end`. If one ends the job, it returns where that one starts.
    pub fn judge(
        &mut self,
        scene: &Scene<'_>,
        tables: &[Table<'_>],
        end: usize,
        summary: &mut Summary,
    ) -> Result<(), (usize, Error)> {
        let records = scene.records;
        let flawed = tables.iter().flat_map(|table| {
            table
                .converted
                .flaws
                .chunk_by(|one, other| one.row.span() == other.row.span())
                .map(|flaws| Bad::Flawed(table, flaws))
        });
        let mut all: Vec<_> = records.faults().iter().copied().map(Bad::Damaged).chain(flawed).collect();
        all.sort_by_key(|bad| bad.span().start);
        let (mut known, mut ragged) = ((0, records.origin), None);
        for bad in all.into_iter().take_while(|bad| bad.span().start < end) {
            let (start, outcome) = (bad.span().start, bad.outcome());
            let error = || match bad {
                Bad::Flawed(table, flaws) => {
                    scene.flaw(table, flaws.iter().find(|flaw| flaw.outcome == outcome).unwrap_or(&flaws[0]))
                }
                Bad::Damaged(fault) => scene.fault(fault),
            };
            if outcome == Outcome::Outgrown {
                return Err((start, error()));
            } else if let Some(rejects) = &mut self.rejects {
                known = (start, known.1.after(&records.text[known.0..start], records.rules));
                tell(rejects, scene, (bad, known.1), &mut ragged).map_err(|error| (start, error))?;
            }
            let is_rejected = outcome == Outcome::Rejected;
            summary.rows_read += u64::from(is_rejected);
            *if is_rejected { &mut summary.rows_rejected } else { &mut summary.rows_repaired } += 1;
            let is_fatal = matches!(bad, Bad::Damaged(fault) if fault.problem.is_fatal());
            // Without its header, no row of the file can be read.
            if is_fatal || tables.is_empty() || (is_rejected && !records.rules.reading.recovers()) {
                return Err((start, self.final_error.insert(error()).clone()));
            }
            self.first.get_or_insert_with(error);
            if let Some(ErrorLimit::Count(most)) = self.limit
                && summary.rows_rejected + summary.rows_repaired > most
            {
                return Err((start, self.give_up(format!("more than {} had errors", counted(most, "record")))));
            }
        }
        Ok(())
    }

    /// Judges a job that has read all of its input.
    pub fn close(&mut self, summary: &Summary) -> Result<()> {
        let (bad, all) = (summary.rows_rejected + summary.rows_repaired, summary.rows_rejected + summary.rows_written);
        match self.limit {
            _ if summary.rows_rejected > 0 && summary.rows_written == 0 => {
                Err(self.give_up("every row was rejected".into()))
            }
            Some(ErrorLimit::Percent(most)) if 100.0 * bad as f64 > most * all as f64 => {
                Err(self.give_up(format!("{bad} of {} had errors, which is more than {most}%", counted(all, "record"))))
            }
            _ => Ok(()),
        }
    }

    fn give_up(&mut self, why: String) -> Error {
        let first = self.first.take().unwrap_or_else(|| Error::bad_data(""));
        let error = first.preceded_by(&format!("{why}; in the first, ")).coded("too_many_errors");
        let error = if self.limit.is_some() { error.with_help("to allow more, raise --max-errors") } else { error };
        self.final_error.insert(error).clone()
    }
}

/// Adds a row to the rejects for each thing that is wrong with a record. `ragged` is the last such error, which
/// the next is likely to repeat.
fn tell(
    rejects: &mut Rejects,
    scene: &Scene<'_>,
    (bad, position): (Bad<'_>, Position),
    ragged: &mut Option<(Problem, Error)>,
) -> Result<()> {
    let (span, records) = (bad.span(), scene.records);
    let record = match bad {
        _ if !records.rules.reading.redacts_records => {
            Some(shown(&records.text[span.start..span.end.min(span.start + LONGEST_RECORD)], records.rules))
        }
        Bad::Flawed(table, flaws) => table.redact_record(flaws[0].row).map(|mut record| {
            record.truncate(record.floor_char_boundary(LONGEST_RECORD));
            record
        }),
        Bad::Damaged(_) => None,
    };
    let (file, position, record) =
        (Some(&*scene.file.source.name), [position.line(records.rules), position.offset], record.as_deref());
    match bad {
        Bad::Damaged(fault) => {
            let known = ragged.take().filter(|(problem, _)| *problem == fault.problem);
            let (error, column) = known.map_or_else(|| scene.describe(fault), |(_, error)| (error, None));
            let (code, message) = (error.code().unwrap_or_default(), error.message());
            rejects.add(Reject { file, position, column, code, message, record })?;
            *ragged = matches!(fault.problem, Problem::Ragged { .. }).then_some((fault.problem, error));
            Ok(())
        }
        Bad::Flawed(table, flaws) => {
            flaws.iter().filter(|flaw| flaw.outcome != Outcome::Outgrown).try_for_each(|flaw| {
                let (column, message) = (Some(table.flaw_column(flaw)), &*table.flaw_message(flaw));
                rejects.add(Reject { file, position, column, code: flaw_code(flaw.misfit), message, record })
            })
        }
    }
}
