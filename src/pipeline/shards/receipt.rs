//! What a shard leaves beside its plan, and the commit that reads all of them.

use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

use super::Shard;
use crate::error::{Error, Result, and_more};
use crate::options::{Options, table};
use crate::output::{Group, Numbering, Template};
use crate::pipeline::keeper::{AT_ONCE, Keeper, TRIES};
use crate::pipeline::run::Run;
use crate::pipeline::summary::{OutputFile, Summary};
use crate::storage::{Location, Seen, Stage};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Receipt {
    /// The output under which the shard has begun to publish files. They are its own, and a rerun replaces them.
    claimed: Option<Destination>,
    /// Set once they are all published.
    done: Option<Done>,
    /// Why the last run failed.
    error: Option<String>,
}

/// Where and how a shard writes. All shards of a commit must agree on it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Destination {
    output: String,
    spelling: toml::Table,
}

#[derive(Clone, Serialize, Deserialize)]
struct Done {
    groups: Vec<Group>,
    /// The rows that were read, written, rejected, repaired, skipped and filtered.
    rows: [u64; 6],
    #[serde(default)]
    footer_lines: u64,
}

fn counts(summary: &mut Summary) -> [&mut u64; 6] {
    let Summary { rows_read, rows_written, rows_rejected, rows_repaired, rows_skipped, rows_filtered, .. } = summary;
    [rows_read, rows_written, rows_rejected, rows_repaired, rows_skipped, rows_filtered]
}

/// The hidden folder beside a plan.
async fn open_folder(run: &Run, shard: &Shard) -> Result<Stage> {
    let plan = shard.location.as_deref().ok_or_else(|| {
        Error::usage("shards that write files need --plan to be a path or URL, beside which they leave receipts")
    })?;
    let (folder, name) = plan.split_at(plan.rfind(std::path::is_separator).map_or(0, |slash| slash + 1));
    let mut rules = run.side_rules("--plan").await?;
    // A shard that is stopped still leaves word of it.
    (rules.overwrite, rules.creates_folders, rules.stop) = (true, true, Default::default());
    let opened =
        async { Stage::for_many(Location::parse(&format!("{folder}_{name}.shards/"))?, "", run.stores(), rules).await };
    opened.await.map_err(|error| error.with_help("keep the plan in a folder or bucket that every shard can write to"))
}

fn name_of(shard: &Shard, number: usize) -> String {
    let id: String = shard.plan.id.chars().filter(char::is_ascii_hexdigit).take(16).collect();
    format!("{id}-{number:05}.json")
}

/// Reads the receipt `name`, which is empty if there is none, and the version that was read.
async fn read_receipt(stage: &Stage, name: &str) -> Result<(Receipt, Seen)> {
    let seen = stage.read(name).await?;
    let receipt = seen.bytes.as_deref().map(serde_json::from_slice).transpose().map_err(|cause| {
        Error::bad_data(format!("{} is not a valid receipt: {cause}", stage.show(name)))
            .coded("bad_receipt")
            .with_help("delete it, and run its shard again with --overwrite")
    })?;
    Ok((receipt.unwrap_or_default(), seen))
}

/// The receipt of the running shard.
pub(in crate::pipeline) struct Receipts {
    stage: Stage,
    name: String,
    destination: Destination,
    /// Whether an earlier run of this shard has published under the same output.
    pub is_rerun: bool,
}

impl Receipts {
    pub async fn open(run: &Run, shard: &Shard, options: &Options) -> Result<Option<Self>> {
        let (Some(number), Some(output)) = (shard.number, options.output.as_deref().filter(|output| *output != "-"))
        else {
            return Ok(None);
        };
        let output = match Location::parse(output)? {
            Location::Disk(path) => std::path::absolute(&path).unwrap_or(path).to_string_lossy().into_owned(),
            _ => output.to_owned(),
        };
        let mut spelling = table(options)?;
        spelling.retain(|key, _| {
            (key.starts_with("out_") && !["out_profile", "out_schema"].contains(&key))
                || ["to", "bom", "guard_formulas"].contains(&key)
        });
        let (stage, name) = (open_folder(run, shard).await?, name_of(shard, number));
        let earlier = match read_receipt(&stage, &name).await {
            Ok((receipt, _)) => receipt,
            Err(error) => return stage.conclude(Err(error)).await.map(|()| None),
        };
        let is_rerun = earlier.claimed.is_some_and(|claimed| claimed.output == output);
        Ok(Some(Self { stage, name, destination: Destination { output, spelling }, is_rerun }))
    }

    async fn update(&self, change: impl Fn(&mut Receipt)) -> Result<()> {
        for _ in 0..TRIES {
            let (mut receipt, seen) = read_receipt(&self.stage, &self.name).await?;
            change(&mut receipt);
            if self
                .stage
                .replace(&self.name, seen, serde_json::to_vec(&receipt).expect("a receipt is plain data"))
                .await?
            {
                return Ok(());
            }
        }
        Err(Error::transient(format!("{} keeps changing, or cannot be read", self.stage.show(&self.name))))
    }

    /// Before the first file is published.
    pub async fn claim(&self) -> Result<()> {
        let is_same = |receipt: &Receipt| receipt.claimed.as_ref() == Some(&self.destination);
        // Another run of this shard gives the same files, so what it has done stands.
        self.update(|receipt| {
            *receipt = Receipt {
                done: receipt.done.clone().filter(|_| is_same(receipt)),
                claimed: Some(self.destination.clone()),
                error: None,
            }
        })
        .await
    }

    pub async fn finish(&self, groups: &[Group], summary: &mut Summary) -> Result<()> {
        let done = Done {
            groups: groups.to_vec(),
            rows: counts(summary).map(|count| *count),
            footer_lines: summary.footer_lines,
        };
        self.update(|receipt| {
            *receipt = Receipt { claimed: Some(self.destination.clone()), done: Some(done.clone()), error: None }
        })
        .await
    }

    /// Ends the shard. A failure is noted for the commit's message, if that can be done.
    pub async fn close(&self, failure: Option<&Error>) {
        if let Some(error) = failure {
            _ = self.update(|receipt| receipt.error = Some(error.message().to_owned())).await;
        }
        self.stage.clean_up().await;
    }
}

/// Checks that every shard has finished, and writes the manifest.
pub(in crate::pipeline) async fn commit(run: &Run, shard: &Shard) -> Result<Summary> {
    let (folder, count) = (open_folder(run, shard).await?, shard.plan.shards.len());
    let read = |number| {
        let folder = &folder;
        async move { read_receipt(folder, &name_of(shard, number)).await.map(|(receipt, _)| receipt) }
    };
    let receipts: Result<Vec<_>> = stream::iter(0..count).map(read).buffered(AT_ONCE).try_collect().await;
    folder.clean_up().await;
    let (receipts, mut summary, mut groups) = (receipts?, Summary::default(), Vec::new());
    let unfinished: Vec<_> = (0..count).filter(|&number| receipts[number].done.is_none()).collect();
    if let Some(&first) = unfinished.first() {
        let why =
            receipts[first].error.as_ref().map_or("has not finished".into(), |error| format!("has failed: {error}"));
        let numbers: Vec<_> = unfinished.iter().take(20).map(usize::to_string).collect();
        return Err(Error::bad_data(format!("shard {first} of {count} {why}")).with_help(format!(
            "nothing is committed until these have run with this plan: {}{}",
            numbers.join(", "),
            and_more(unfinished.len().saturating_sub(19) as u64)
        )));
    } else if let Some(other) = receipts.iter().position(|receipt| receipt.claimed != receipts[0].claimed) {
        return Err(Error::usage(format!("shards 0 and {other} wrote to other outputs, or with other output options"))
            .with_help("run them again with the same"));
    }
    let output = receipts[0].claimed.clone().map(|claimed| claimed.output).unwrap_or_default();
    for done in receipts.into_iter().filter_map(|receipt| receipt.done) {
        counts(&mut summary).into_iter().zip(done.rows).for_each(|(count, more)| *count += more);
        summary.footer_lines += done.footer_lines;
        groups.extend(done.groups);
    }
    if summary.rows_rejected > 0 && summary.rows_written == 0 {
        return Err(Error::bad_data("every row was rejected").coded("too_many_errors"));
    }
    let template = Template::parse(&output, Numbering::default())?;
    let stage = Stage::for_many(template.folder()?, "", run.stores(), run.side_rules("-o").await?).await?;
    let outcome = async {
        let stage = &stage;
        let files: Vec<_> = groups.iter().flat_map(|group| group.files.clone()).collect();
        let look = |file: crate::output::Listed| async move {
            match stage.size(&file.name).await? == Some(file.bytes) {
                true => Ok(OutputFile { name: stage.show(&file.name), rows: file.rows, bytes: file.bytes }),
                false => Err(Error::bad_data(format!(
                    "{} was written by its shard, and is gone or has changed",
                    stage.show(&file.name)
                ))
                .with_help("run that shard again")),
            }
        };
        summary.outputs = stream::iter(files).map(look).buffered(AT_ONCE).try_collect().await?;
        (summary.files_read, summary.files_written) = (shard.plan.files.len() as u64, summary.outputs.len() as u64);
        let keeper = Keeper { stage, template: &template, prunes: run.settings.writing.prunes, overwrites: false };
        keeper.check(&summary)?;
        if run.settings.writing.has_manifest {
            keeper.write(keeper.read().await?, &groups, &mut summary).await?;
        }
        Ok::<_, Error>(())
    };
    let outcome = outcome.await;
    stage.clean_up().await;
    outcome.map(|()| summary)
}
