//! Publishes a job's files, and what accounts for them: the report, the schema and, last, a split's manifest.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use super::execute::Destination;
use super::keeper::{AT_ONCE, Keeper};
use super::own_table::OwnTable;
use super::run::Run;
use super::shards::receipt::Receipts;
use super::side::Note;
use super::summary::{OutputFile, Summary};
use crate::columns::Layout;
use crate::error::{Printable, Result, counted};
use crate::options::Spelling;
use crate::output::{Group, Listed, MANIFEST, Output, Template, Written, describe, numbered, unnumbered};
use crate::storage::{self, Seen, Stage};

/// What is claimed before a job reads anything, and published after its files.
#[derive(Default)]
pub(super) struct Accounts {
    report: Option<OwnTable>,
    schema: Option<Note>,
    /// A split's manifest as it was at the start. It is read in the background, to refuse one that is not valid.
    manifest: Option<AbortOnDropHandle<Result<Seen>>>,
}

impl Accounts {
    pub async fn open(&mut self, run: &Run, (template, form): &Destination, output: &Arc<Output>) -> Result<()> {
        let writing = &run.settings.writing;
        if let Some(to) = &writing.report {
            let given = writing.report_header.map(|_| "out_header".into()).into_iter().collect();
            let side = run.side(
                ("--report", Template::literal(to)?),
                Spelling { header: writing.report_header, given, ..Spelling::default() },
                None,
            );
            self.report = Some(OwnTable::open(side, "filename:text,record_count:int", &[], run.scanner()).await?);
        }
        if let Some(to) = &writing.schema {
            describe(form, None, to)?;
            self.schema = Some(Note::claim(run, "--out-schema", to).await?);
        }
        if template.is_split() && run.shard.is_none() && writing.has_manifest {
            let output = output.clone();
            output.stage.guard(MANIFEST)?;
            self.manifest =
                Some(AbortOnDropHandle::new(tokio::spawn(async move { output.stage.read(MANIFEST).await })));
        }
        Ok(())
    }

    pub async fn clean_up(self) {
        for stage in
            self.report.map(|report| report.side.output.stage).into_iter().chain(self.schema.map(Note::into_stage))
        {
            stage.clean_up().await;
        }
    }
}

pub(super) struct Commit<'a> {
    pub run: &'a Run,
    pub destination: &'a Destination,
    pub output: &'a Output,
    pub layouts: &'a [Arc<Layout>],
    pub accounts: &'a mut Accounts,
    pub receipts: Option<&'a Receipts>,
    pub summary: &'a mut Summary,
}

impl Commit<'_> {
    pub async fn publish(self, mut written: Vec<Written>) -> Result<()> {
        let (stage, writing) = (&self.output.stage, &self.run.settings.writing);
        // A shard that has read nothing knows no columns, and a file with none would not fit the others.
        written.retain(|_| self.receipts.is_none() || !self.layouts.is_empty());
        written.sort_by(|one, other| one.file.name().cmp(other.file.name()));
        let overwrites = writing.overwrite || self.run.is_rerun;
        let keeper = Keeper { stage, template: &self.destination.0, prunes: writing.prunes, overwrites };
        keeper.check(self.summary)?;
        let groups = self.groups(&written);
        // A manifest also knows the parts of a run that rolled over in another way.
        let is_listed = self.destination.0.is_split() && (self.accounts.manifest.is_some() || self.receipts.is_some());
        let mut last_parts = BTreeMap::new();
        for (name, number) in
            written.iter().filter_map(|written| written.part.clone()).filter(|_| overwrites && !is_listed)
        {
            last_parts.entry(name).and_modify(|last: &mut u32| *last = number.max(*last)).or_insert(number);
        }
        let listed = |written: &Written| OutputFile {
            name: stage.show(written.file.name()),
            rows: written.rows,
            bytes: written.file.size(),
        };
        let outputs: Vec<_> = written.iter().map(listed).collect();
        // All that can go wrong with these, short of publishing, does so before any file is published.
        let has_manifest = self.accounts.manifest.is_some();
        if let Some(reading) = self.accounts.manifest.take() {
            keeper.parse(storage::joined(reading.await)??)?;
        }
        if let Some(mut report) = self.accounts.report.take() {
            let rows: Vec<_> =
                outputs.iter().map(|file| [Some(file.name.clone()), Some(file.rows.to_string())]).collect();
            let fill = move || (rows.iter().try_for_each(|row| report.add(row)).and_then(|()| report.flush()), report);
            let (filled, report) = storage::blocking(fill).await?;
            self.accounts.report = Some(report);
            filled?;
        }
        let schema = writing
            .schema
            .as_deref()
            .map(|name| describe(&self.destination.1, self.layouts.first().map(|layout| &**layout), name))
            .transpose()?;

        if let Some(receipts) = self.receipts {
            stage.settle().await?;
            receipts.claim().await?;
        }
        // Another job may have changed the manifest while this one read its input.
        let read_latest = async { if has_manifest { Some(keeper.read().await) } else { None } };
        let (committed, latest) =
            tokio::join!(stage.commit(written.into_iter().map(|written| written.file).collect()), read_latest);
        committed?;
        for file in outputs.iter().filter(|_| writing.lists_files) {
            tracing::info!(target: "flatwater::files", "{}: {}", Printable(&file.name), counted(file.rows, "row"));
        }
        (self.summary.files_written, self.summary.outputs) = (outputs.len() as u64, outputs);
        let rest = async {
            let remove_parts =
                |(name, last): (Box<str>, u32)| async move { remove_parts_after(stage, &name, last).await };
            stream::iter(last_parts).map(remove_parts).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
            if let Some(report) = self.accounts.report.take() {
                report.side.commit().await?;
            }
            if let Some((note, text)) = self.accounts.schema.take().zip(schema) {
                note.publish(text).await?;
            }
            match (latest, self.receipts) {
                (Some(latest), _) => keeper.write(latest?, &groups, self.summary).await,
                (None, Some(receipts)) => receipts.finish(&groups, self.summary).await,
                (None, None) => Ok(()),
            }
        };
        rest.await.map_err(|error| error.with_help("all of the job's own files had been published, whole, by then"))
    }

    fn groups(&self, written: &[Written]) -> Vec<Group> {
        let (template, form) = self.destination;
        let group = |layout: &Arc<Layout>| {
            let files = written.iter().filter(|written| written.table == layout.table);
            Group {
                template: template.below_folder().to_owned(),
                columns: layout.schema.iter().map(|(name, _)| name.to_string()).collect(),
                header: form.style().map(|style| style.has_header),
                files: files
                    .map(|Written { file, rows, part, .. }| Listed {
                        name: file.name().into(),
                        rows: *rows,
                        bytes: file.size(),
                        part_of: part.as_ref().map(|(name, _)| unnumbered(name)),
                    })
                    .collect(),
            }
        };
        self.layouts.iter().map(group).collect()
    }
}

/// Removes the parts that an earlier, longer run left. The last goes first, so that those that remain have no gap.
async fn remove_parts_after(stage: &Stage, name: &str, last: u32) -> Result<()> {
    let mut names = Vec::new();
    while let next = numbered(name, last + 1 + names.len() as u32)
        && stage.size(&next).await?.is_some()
    {
        names.push(next);
    }
    for name in names.iter().rev() {
        stage.remove(name).await?;
    }
    Ok(())
}
