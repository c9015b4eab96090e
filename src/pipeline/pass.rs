//! One pass over the input, and the passes that come before the one that writes: for names, bad files and types.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::order::{Account, Order, Purpose};
use super::rejects::Rejects;
use super::run::{Need, Reader, Run};
use super::schedule::{self, Crew};
use super::side::Trace;
use super::summary::Summary;
use super::supply::Supply;
use crate::columns::{
    Declared, DroppedNames, Matcher, OTHER_COLUMNS, OTHER_TYPES, PartitionKeys, SAMPLE_ROWS, Schema, Survey,
    SurveyScope, Typing, own_names,
};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Type;
use crate::output::{Container, Form, Lane, Output, Template, Written};
use crate::storage::{self, Appetite};

#[derive(Default)]
pub(super) struct Pass {
    pub purpose: Purpose,
    pub typing: Typing,
    pub union: Option<Vec<String>>,
    pub limit: Option<u64>,
    pub keys: PartitionKeys,
    pub output: Option<Arc<Output>>,
    pub lanes: Vec<Lane>,
    pub trace: Option<Trace>,
    pub rejects: Option<Rejects>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SurveyExtent {
    /// The job infers no types, and its path template has dates.
    DateKeys,
    Sample,
    /// It also infers again the types that `sniff` found.
    AllRows,
}

/// How a pass ended. Its files are ready to commit.
pub(super) struct Passed {
    pub account: Account,
    pub files: Result<Vec<Written>>,
    /// Whether the error that ended it is among the rejects.
    pub has_told_end: bool,
    pub trace: Option<Trace>,
    pub rejects: Option<Rejects>,
}

impl Run {
    pub async fn pass(&self, pass: Pass, stop: &CancellationToken) -> Result<Passed> {
        let Pass { purpose, typing, union, limit, keys, output, lanes, mut trace, mut rejects } = pass;
        let (settings, budget, stop) = (self.settings.clone(), self.budget, stop.child_token());
        let (declared, is_shard) = (self.declared.get().cloned(), self.shard.is_some());
        let appetite = if limit.is_some() { Appetite::Some } else { Appetite::All };
        let (is_last, progress) = (matches!(purpose, Purpose::Rows | Purpose::TypedRows), self.progress.clone());
        let needs = if output.is_some() || trace.is_some() { Need::Values } else { Need::Records };
        let intake = self.intake(self.entries(appetite), Reader { appetite, is_last, needs }, stop.clone());
        storage::blocking(move || {
            let (output, mut account) = (output.as_deref(), Account::default());
            let mut ledger = Ledger::new(settings.max_errors.filter(|_| is_last), rejects.as_mut());
            let order = Order::new((purpose, limit), (output, trace.as_mut()), &mut ledger, (&mut account, progress));
            let crew = Crew { budget: &budget, output, thrifty: limit.is_some(), stop };
            let matcher =
                |(table, shaping)| Matcher::new(shaping, table, &keys, (union.clone(), declared.clone()), &typing);
            let matchers = settings.tables.iter().enumerate().map(matcher).collect();
            let files = intake
                .and_then(|intake| crew.run(Supply::new(intake, matchers, &budget), order, lanes))
                .and_then(|(passed_over, lanes)| {
                    account.summary.files_passed_over += passed_over;
                    // The commit judges the shards together.
                    if is_last && !is_shard {
                        ledger.close(&account.summary)?;
                    }
                    let Some(output) = output else { return Ok(Vec::new()) };
                    let promised: Schema = settings
                        .shaping()
                        .promised()
                        .map(|(name, kind)| (name.into(), kind.unwrap_or(Type::Text)))
                        .collect();
                    if account.layouts.is_empty() && promised.is_empty() && !is_shard && output.requires_columns() {
                        return Err(Error::bad_data("the input has no columns, and a Parquet file needs at least one")
                            .coded("no_columns")
                            .with_help("if the input may be empty, name its columns with --columns or --names"));
                    }
                    output.begin_with([&promised])?;
                    schedule::finish(lanes, output)
                });
            let has_told_end = files.as_ref().is_err_and(|error| ledger.has_reported(error));
            Passed { account, files, has_told_end, trace, rejects }
        })
        .await
    }

    /// Reads the start of every file. Returns how each is read, and all their names in the order first seen.
    pub async fn read_heads(&self) -> Result<(Summary, Vec<String>)> {
        let (stop, settings) = (self.stop.child_token(), self.settings.clone());
        let mut intake = self.intake(
            self.entries(Appetite::Heads),
            Reader { appetite: Appetite::Heads, is_last: false, needs: Need::Records },
            stop.clone(),
        )?;
        let _stop_when_done = stop.drop_guard();
        let read = storage::blocking(move || {
            let (mut summary, mut names, mut seen, mut declared) =
                (Summary::default(), Vec::new(), HashSet::new(), Declared::default());
            let mut dropped = DroppedNames::default();
            while let Some(piece) = intake.next()? {
                summary.add_file(&piece.file);
                let own = own_names(&piece.file.profile.names, &piece.file.source, settings.shaping());
                declared.add(&own[..piece.file.profile.names.len()], &piece.file.profile.types);
                let profile = &piece.file.profile;
                let is_unrelated = settings.reading.header.is_none()
                    && !(seen.is_empty() || profile.names.is_empty() || own.iter().any(|name| seen.contains(name)));
                let has_doubtful_names = profile.has_assumed_header || profile.has_sniffed_no_header || is_unrelated;
                let added = dropped.add_file((&profile.names, &own), has_doubtful_names, settings.shaping());
                added.map_err(|error| error.at(piece.file.header_place.clone()))?;
                names.extend(
                    own.into_iter().filter(|name| !piece.file.profile.names.is_empty() && seen.insert(name.clone())),
                );
                let most = settings.reading.max_columns;
                if names.len() > most {
                    return Err(Error::bad_data(format!("the files have more than {most} columns between them"))
                        .with_help("check that each has a header, or raise --max-columns"));
                }
            }
            dropped.remove_other_matches(&mut names);
            Ok((summary, names, declared))
        });
        let (summary, names, declared) = read.await??;
        _ = self.declared.set(declared);
        Ok((summary, names))
    }

    /// The names of all files, if the job takes their union, or those that its plan has.
    pub async fn union(&self) -> Result<Option<Vec<String>>> {
        if let Some(shard) = &self.shard {
            return Ok(shard.plan.names.clone());
        }
        match self.settings.shaping().union {
            true => self.read_heads().await.map(|(_, names)| Some(names)),
            false if self.names_many_tables() && self.declared.get().is_none() => self.read_heads().await.map(|_| None),
            false => Ok(None),
        }
    }

    /// If the job skips bad files, finds them all, so that no row of one is ever written.
    pub async fn verify(&self) -> Result<()> {
        let Some(failures) = self.failures() else { return Ok(()) };
        loop {
            let pass =
                Pass { purpose: Purpose::Verify(failures.clone()), union: self.union().await?, ..Pass::default() };
            let Passed { account, files, .. } = self.pass(pass, &self.stop).await?;
            if files.as_ref().is_err_and(|error| error.code() == Some(OTHER_TYPES)) && self.declared.get().is_none() {
                self.read_heads().await?;
                continue;
            }
            files?;
            let Some(model) = account.model else { return Ok(()) };
            // Files must not be turned away for differing from one that is itself left out.
            let must_repeat = match failures.has(&model) {
                true => failures.forget(OTHER_COLUMNS),
                false => account.census.overrule_model(&model, self.settings.shaping(), &failures)?,
            };
            if !must_repeat {
                return Ok(());
            }
        }
    }

    /// Examines a sample of the untyped columns.
    pub async fn survey_columns(&self, union: Option<Vec<String>>) -> Result<Survey> {
        self.survey(union, SurveyExtent::Sample, PartitionKeys::default()).await
    }

    /// Examines the untyped columns, as far as `extent` says, and the dates among `keys`.
    pub async fn survey(
        &self,
        union: Option<Vec<String>>,
        extent: SurveyExtent,
        keys: PartitionKeys,
    ) -> Result<Survey> {
        let (typing, sample_rows, scope) = match extent {
            SurveyExtent::DateKeys => (Typing::Text, Some(SAMPLE_ROWS), SurveyScope::DateKeys),
            SurveyExtent::Sample => (Typing::Survey(false), Some(SAMPLE_ROWS), SurveyScope::ColumnsAndDateKeys),
            SurveyExtent::AllRows => (Typing::Survey(true), None, SurveyScope::ColumnsAndDateKeys),
        };
        let limit = self.settings.reading.limit.into_iter().chain(sample_rows).min();
        let pass = Pass { purpose: Purpose::Survey, typing, union, limit, keys, ..Pass::default() };
        let (mut survey, passed) = self.surveying(pass, scope).await?;
        match passed.files {
            // The pass that writes will meet it in the same place, and give its full account.
            Err(error) if error.kind() != ErrorKind::BadData => return Err(error),
            files => survey.cut_short_by = files.err(),
        }
        Ok(survey)
    }

    /// Makes a pass whose output is a survey.
    pub async fn surveying(&self, pass: Pass, scope: SurveyScope) -> Result<(Survey, Passed)> {
        let survey = Arc::new(Mutex::new(Survey::new(self.settings.shaping().masks.clone(), scope)));
        let destination = (Template::literal("-")?, Form::Columnar(Container::Survey(survey.clone())));
        let (output, lanes) =
            self.output(destination, Some(Box::new(std::io::sink())), self.stop.child_token()).await?;
        let passed = self.pass(Pass { output: Some(Arc::new(output)), lanes, ..pass }, &self.stop).await?;
        let mut survey = std::mem::take(&mut *survey.lock());
        survey.finish();
        Ok((survey, passed))
    }
}
