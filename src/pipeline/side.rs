//! The outputs beside a job's own, which the ordered step writes by itself: the trace, the rejects, and texts such as the summary.

use std::io::{self, Write};
use std::ops::Range;

use super::run::Run;
use crate::columns::Table;
use crate::error::{Error, Printable, Result};
use crate::output::{Lane, Output, Portion, Scratch};
use crate::storage::{self, Location, Stage, StagedFile};

pub(super) struct Side {
    pub output: Output,
    lanes: Vec<Lane>,
    portions: Vec<Portion>,
    scratch: Scratch,
    /// Why rows were lost. The output is then never published.
    write_error: Option<Error>,
}

impl Side {
    pub fn new((output, lanes): (Output, Vec<Lane>)) -> Self {
        Self {
            output,
            portions: lanes.iter().map(|_| Portion::default()).collect(),
            lanes,
            scratch: Scratch::default(),
            write_error: None,
        }
    }

    pub fn write(&mut self, table: Table<'_>, rows: Range<usize>) -> Result<()> {
        self.write_error.clone().map_or(Ok(()), Err)?;
        self.write_rows(table, rows).inspect_err(|error| self.mark_incomplete(error))
    }

    pub fn mark_incomplete(&mut self, error: &Error) {
        self.write_error.get_or_insert_with(|| error.clone());
    }

    fn write_rows(&mut self, table: Table<'_>, mut rows: Range<usize>) -> Result<()> {
        self.output.begin_with([&table.layout.schema])?;
        let mut parts = [(table, &mut rows)];
        while !Range::is_empty(parts[0].1) {
            self.output.format(&mut parts, &mut self.scratch, &mut self.portions)?;
            self.lanes
                .iter_mut()
                .zip(&mut self.portions)
                .try_for_each(|(lane, portion)| lane.write(&self.output, portion))?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        let Self { output, lanes, write_error, .. } = self;
        if let Some(error) = write_error {
            return output.stage.conclude(Err(error)).await;
        }
        let finish = move || (lanes.into_iter().map(|lane| lane.finish(&output)).collect::<Result<Vec<_>>>(), output);
        let (files, output) = storage::blocking(finish).await?;
        output
            .stage
            .conclude(files.map(|files| files.into_iter().flatten().map(|written| written.file).collect()))
            .await
    }
}

/// A text whose place is claimed at a job's start, and which is written at its end.
pub(super) struct Note(Stage, StagedFile);

impl Note {
    pub async fn claim(run: &Run, flag: &'static str, to: &str) -> Result<Self> {
        let rules = run.side_rules(flag).await?;
        Stage::for_one(Location::parse(to)?, None, run.stores(), rules).await.map(|(stage, file)| Self(stage, file))
    }

    pub fn into_stage(self) -> Stage {
        self.0
    }

    pub async fn publish(self, text: String) -> Result<()> {
        let Self(stage, mut file) = self;
        let (file, stage) =
            storage::blocking(move || (stage.finish(&mut file, text.into()).map(|()| file), stage)).await?;
        stage.conclude(file.map(|file| vec![file])).await
    }
}

/// Copies a range of rows while the job runs.
pub(super) struct Trace {
    /// Among the job's rows, from 0.
    pub rows: Range<u64>,
    pub side: Side,
}

impl Trace {
    /// `table` has `count` rows that are written, and `before` rows of the job precede them.
    pub fn copy(&mut self, table: Table<'_>, before: u64, count: usize) -> Result<()> {
        let within = |row: u64| row.saturating_sub(before).min(count as u64) as usize;
        self.side.write(table, within(self.rows.start)..within(self.rows.end))
    }
}

/// Standard error, with control characters spelled out. It is given whole rows.
pub(super) struct SafeStderr;

impl Write for SafeStderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let lines: String = String::from_utf8_lossy(bytes)
            .split_terminator('\n')
            .map(|line| format!("{}\n", Printable(line)))
            .collect();
        // A trace that nobody reads must not end the job as a closed output would.
        _ = io::stderr().write_all(lines.as_bytes());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
