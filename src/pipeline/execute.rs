//! The life of a job that reads rows: its outputs, its passes, its commit and its account.

use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::commit::{Accounts, Commit};
use super::ledger::OUTGROWN;
use super::order::{Account, Purpose, UNTYPED};
use super::own_table::OwnTable;
use super::pass::{Pass, Passed, SurveyExtent};
use super::rejects::{self, Reject, Rejects};
use super::run::Run;
use super::shards::receipt::Receipts;
use super::side::{Note, SafeStderr, Trace};
use super::summary::{Costs, Summary};
use crate::columns::{ColumnMap, DateFormat, Declared, OTHER_TYPES, PartitionKeys, Typing};
use crate::error::{Error, ErrorKind, Place, Printable, Result, and_more};
use crate::options::Spelling;
use crate::output::{Form, Numbering, Output, Template};
use crate::storage;

/// Where a job's rows go.
pub(super) type Destination = (Template, Form);

struct Execution<'a> {
    run: &'a Run,
    destination: Option<Destination>,
    stdout: Option<Box<dyn Write + Send>>,
    /// A failure in the background of the output cancels this, and so stops the reading.
    stop: CancellationToken,
    /// The output of the latest pass.
    output: Option<Arc<Output>>,
    accounts: Accounts,
    receipts: Option<&'a Receipts>,
    account: Account,
}

impl Run {
    /// Reads every row, and writes them if there is a `destination`.
    pub async fn execute(
        &self,
        destination: Option<Destination>,
        stdout: Option<Box<dyn Write + Send>>,
        (start, receipts): (Instant, Option<&Receipts>),
    ) -> Result<Summary> {
        let report = match &self.settings.summary {
            Some(to) => Some(Note::claim(self, "--summary", to).await?),
            None => None,
        };
        let stop = self.stop.child_token();
        let mut execution = Execution {
            run: self,
            destination,
            stdout,
            stop,
            output: None,
            accounts: Accounts::default(),
            receipts,
            account: Account::default(),
        };
        let outcome = AssertUnwindSafe(self.measuring(execution.read_and_commit())).catch_unwind().await;
        let Execution { output, accounts, account: Account { summary, bytes, .. }, .. } = execution;
        accounts.clean_up().await;
        if let Some(output) = &output {
            output.stage.clean_up().await;
        }
        let outcome = match outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            // A task that panics closes its channels, as one that is stopped does.
            Err(error) if error.kind() == ErrorKind::Stopped && !self.stop.is_cancelled() => {
                Err(Error::internal("a background task ended, though the job was not stopped"))
            }
            outcome => outcome,
        };

        let Some(report) = report else { return outcome.map(|()| summary) };
        let ((requests, retries), bytes_written) =
            (self.stores().traffic.counts(), output.map_or(0, |output| output.stage.bytes_written()));
        let costs =
            Costs { bytes_read: bytes, bytes_written, requests, retries, seconds: start.elapsed().as_secs_f64() };
        let json = summary.to_json(&costs, outcome.as_ref().err());
        outcome.and(report.publish(json).await).map(|()| summary)
    }

    /// The types of the columns, and the formats of `date_keys`. A shard takes both from its plan.
    async fn infer_formats(
        &self,
        union: &Option<Vec<String>>,
        extent: SurveyExtent,
        date_keys: &Option<PartitionKeys>,
    ) -> Result<(Typing, ColumnMap<DateFormat>)> {
        let infers_types = extent != SurveyExtent::DateKeys;
        let (findings, date_formats) = match (&self.shard, date_keys) {
            (None, None) if !infers_types => Default::default(),
            (None, _) => {
                let survey = self.survey(union.clone(), extent, date_keys.clone().unwrap_or_default()).await?;
                (survey.findings(), survey.find_date_formats())
            }
            (Some(shard), _) => {
                let inferred = shard.plan.inferred.iter();
                let findings: ColumnMap<_> = inferred
                    .map(|found| ((found.table, found.column.name.as_str().into()), found.column.clone()))
                    .collect();
                let formats =
                    findings.iter().filter_map(|(key, column)| Some((key.clone(), DateFormat::of_column(column)?)));
                let formats = formats.collect();
                (findings, formats)
            }
        };
        Ok((if infers_types { Typing::Inferred(Arc::new(findings)) } else { Typing::Text }, date_formats))
    }
}

impl Execution<'_> {
    /// A pass with all of its outputs, which have been claimed.
    async fn open(&mut self) -> Result<Pass> {
        let (run, settings) = (self.run, &self.run.settings);
        let mut pass = Pass { limit: settings.reading.limit, ..Pass::default() };
        let opened = async {
            if let Some(destination) = &self.destination {
                pass.keys = PartitionKeys::new(destination.0.columns());
                let (output, lanes) = run.output(destination.clone(), self.stdout.take(), self.stop.clone()).await?;
                let output = self.output.insert(Arc::new(output));
                (pass.output, pass.lanes) = (Some(output.clone()), lanes);
                std::mem::take(&mut self.accounts).clean_up().await;
                self.accounts.open(run, destination, output).await?;
            }
            if let Some((rows, to)) = settings.trace.clone() {
                let side = run.side(
                    ("--trace-to", Template::literal(to.as_deref().unwrap_or("-"))?),
                    Spelling::default(),
                    Some(Box::new(SafeStderr)),
                );
                pass.trace = Some(Trace { rows, side: side.await? });
            }
            if let Some(to) = &settings.rejects {
                let template = Template::parse(to, Numbering::default())?;
                let side = run.side(("--rejects", template.clone()), Spelling::default(), None);
                let table = OwnTable::open(side, rejects::COLUMNS, template.columns(), run.scanner()).await?;
                let writing = &settings.writing;
                let may_refuse =
                    self.destination.as_ref().is_some_and(|(_, form)| form.may_refuse_values(&writing.spelling));
                pass.rejects = Some(Rejects::new(table, may_refuse.then_some(&writing.temp_dir)));
            }
            Ok(())
        };
        let opened = opened.await;
        if let (Err(_), Some(trace)) = (&opened, &pass.trace) {
            trace.side.output.stage.clean_up().await;
        }
        opened.map(|()| pass)
    }

    async fn read_and_commit(&mut self) -> Result<()> {
        let Passed { account, mut files, has_told_end, trace, rejects } = self.read().await?;
        self.account = account;
        let (summary, failures) =
            (&mut self.account.summary, self.run.failures().map(|failures| failures.all()).unwrap_or_default());
        summary.files_failed = failures.len() as u64;
        for note in &summary.notes {
            tracing::warn!("in {}{}, {}", Printable(&note.file), and_more(note.files), Printable(&note.message));
        }
        for failure in &failures {
            tracing::warn!(
                "{} is skipped: {}",
                Printable(failure.file().unwrap_or_default()),
                Printable(failure.message())
            );
        }
        let untold = files.as_ref().err().filter(|error| !has_told_end && error.file().is_some()).cloned();
        if let Some(first) = failures.first().filter(|_| summary.files_read == 0) {
            files = files.and(Err(first.clone().preceded_by("every file was skipped; in the first, ")));
        }

        // These are for finding out what went wrong, so they are kept whatever became of the job.
        let mut kept = Ok(());
        if let Some(mut rejects) = rejects {
            let notes = summary.notes.clone();
            let add = move || {
                let deferred = rejects.write_deferred(untold.as_ref().and_then(Error::place));
                let warnings = notes.iter().try_for_each(|note| {
                    rejects.add(Reject {
                        file: Some(&*note.file),
                        code: "warning",
                        message: &note.message,
                        ..Reject::default()
                    })
                });
                let errors = failures.iter().chain(&untold).try_for_each(|error| rejects.add_error(error));
                (deferred.and(warnings).and(errors).and_then(|()| rejects.flush()), rejects.into_side())
            };
            let (added, side) = storage::blocking(add).await?;
            kept = added.and(side.commit().await);
        }
        if let Some(trace) = trace {
            kept = kept.and(trace.side.commit().await);
        }
        let Some((output, destination)) = self.output.as_ref().zip(self.destination.as_ref()) else {
            return files.and(kept);
        };
        let files = match files {
            // A destination that is taken is known sooner on disk than in a bucket, and comes first in both.
            Err(error) if error.kind() != ErrorKind::ClosedPipe => return output.stage.settle().await.and(Err(error)),
            files => files?,
        };
        kept?;
        let (run, layouts, accounts) = (self.run, &self.account.layouts, &mut self.accounts);
        Commit { run, destination, output, layouts, accounts, receipts: self.receipts, summary }.publish(files).await
    }

    /// Makes as many passes as the job needs, and returns the last.
    async fn read(&mut self) -> Result<Passed> {
        let (run, mut pass) = (self.run, self.open().await?);
        let infers = self
            .destination
            .as_ref()
            .is_some_and(|(_, form)| run.settings.shaping().infer.unwrap_or(form.is_columnar()));
        let mut outputs =
            pass.output.as_deref().into_iter().chain(pass.rejects.as_ref().map(|rejects| &rejects.get_side().output));
        let can_take_back = outputs.all(|output| !output.stage.is_stream());
        // A survey costs round trips, and one who names types has often named them all.
        // All shards must have the same types, which their plan gives.
        let can_take_back = can_take_back && run.shard.is_none();
        let date_keys = pass.keys.for_survey(run.settings.shaping());
        let has_explicit_columns = !run.settings.shaping().columns.is_empty();
        let skips_inference =
            infers && can_take_back && run.is_all_remote() && has_explicit_columns && date_keys.is_none();
        let first_extent = if infers { SurveyExtent::Sample } else { SurveyExtent::DateKeys };
        let prepare = async {
            run.verify().await?;
            let union = run.union().await?;
            Ok(match skips_inference {
                true => (Purpose::TypedRows, (Typing::Survey(false), ColumnMap::new()), union),
                false => (Purpose::Rows, run.infer_formats(&union, first_extent, &date_keys).await?, union),
            })
        };
        let (mut prepared, mut may_widen): (Result<_>, _) = (prepare.await, can_take_back);
        loop {
            let (purpose, (typing, date_formats), union) = match prepared {
                Ok(prepared) => prepared,
                Err(error) => {
                    let (account, trace, rejects) = (Account::default(), pass.trace, pass.rejects);
                    return Ok(Passed { account, files: Err(error), has_told_end: false, trace, rejects });
                }
            };
            pass.keys.date_formats = date_formats;
            let passed = run.pass(Pass { purpose, typing, union: union.clone(), ..pass }, &self.stop).await?;
            let is_thorough = match passed.files.as_ref().err().and_then(Error::code) {
                Some(UNTYPED) => false,
                Some(OTHER_TYPES) if can_take_back && run.declared.get().is_none() && !run.has_spent_a_pipe() => {
                    // If this fails, so will the next pass, and in its place.
                    _ = run.read_heads().await.map_err(|_| run.declared.set(Declared::default()));
                    false
                }
                Some(OUTGROWN) if std::mem::take(&mut may_widen) && !run.has_spent_a_pipe() => true,
                _ => return Ok(passed),
            };
            match passed.files.as_ref().err().filter(|_| is_thorough).and_then(|error| Some((error, error.place()?))) {
                Some((error, Place { file, line, column, .. })) => tracing::warn!(
                    "the column \"{}\" is widened, and the job starts again; to refuse such values, give it a type with --columns. In {}, line {line}, {}",
                    Printable(column.as_deref().unwrap_or_default()),
                    Printable(file),
                    Printable(error.message())
                ),
                None => tracing::info!("starting again, to find the types"),
            }
            drop(passed.files);
            for side in
                [passed.trace.map(|trace| trace.side), passed.rejects.map(Rejects::into_side)].into_iter().flatten()
            {
                side.output.stage.clean_up().await;
            }
            if let Some(output) = self.output.take() {
                output.stage.clean_up().await;
            }
            self.stop = run.stop.child_token();
            pass = self.open().await?;
            let extent = if is_thorough { SurveyExtent::AllRows } else { first_extent };
            prepared =
                run.infer_formats(&union, extent, &date_keys).await.map(|formats| (Purpose::Rows, formats, union));
        }
    }
}
