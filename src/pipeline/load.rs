//! Reads the files that a job's options name, in any store: its job file, its schema and its plan.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;

use super::shards::{Plan, Shard};
use super::sources::read_whole;
use crate::budget::{Budget, Needs, Wishes};
use crate::error::{Error, Result};
use crate::options::{Identity, Options};
use crate::storage::{self, Appetite, Feed, Finder, Location, Pace, Pipes, Playback, Source, Stores};

/// A plan of a million files is smaller than this.
const LARGEST: usize = 512 << 20;

/// A job's options, at each step of their making.
pub(super) struct Loaded {
    /// With those of the job file.
    pub given: Options,
    /// With those of the schema, the preset and the plan too.
    pub completed: Options,
    pub shard: Option<Arc<Shard>>,
}

pub(super) fn load(options: Options) -> Result<Loaded> {
    let given = match &options.job {
        Some(name) => options.over(&Options::from_file(&read("job file", name, &options)?)?)?,
        None => options,
    };
    let schema = given.schema.as_ref().map(|name| read("schema", name, &given)).transpose()?;
    let completed = given.completed(schema.as_deref())?;
    let shard = match &given.plan {
        None if given.shard.is_some() => return Err(Error::usage("--shard needs --plan")),
        None => return Ok(Loaded { given, completed, shard: None }),
        Some(text) if text.starts_with("{\n") => {
            Shard { plan: Plan::read(text.as_bytes(), "the text")?, number: given.shard, location: None }
        }
        Some(name) => {
            let plan = Plan::read(&read("plan", name, &given)?, &Location::parse(name)?.to_string())?;
            Shard { plan, number: given.shard, location: Some(name.clone()) }
        }
    };
    Ok(Loaded { completed: shard.options(&completed)?, given, shard: Some(Arc::new(shard)) })
}

fn read(what: &str, name: &str, options: &Options) -> Result<Vec<u8>> {
    let location = Location::parse(name)?;
    let failed = |cause: std::io::Error| Error::usage(format!("cannot read the {what} {location}: {cause}"));
    if let Location::Disk(path) = &location {
        return std::fs::read(path).map_err(failed);
    }
    // On a thread of its own, because the caller may be within a runtime or have none.
    let download = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(failed)?
            .block_on(download(name, options))
    };
    let found = std::thread::scope(|scope| scope.spawn(download).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    found.ok_or_else(|| failed(std::io::ErrorKind::NotFound.into()))
}

async fn download(name: &str, options: &Options) -> Result<Option<Vec<u8>>> {
    let pace = Pace { budget: Budget::divide(Wishes::default(), Needs::default())?, appetite: Appetite::All };
    let finder = Finder::new(Stores::new(Identity::of(options)), Arc::default(), pace);
    let found = finder.find(Arc::new(vec![Source { text: name.into(), optional: true, is_literal: true }]));
    let pipes = Playback { pipes: Pipes::new(None, std::env::temp_dir()), records: false };
    let (feed, _) =
        Feed::start(found.map_ok(|found| (found.into_entry(), ())).boxed(), pipes, pace, CancellationToken::new());
    let name = Location::parse(name)?.to_string();
    storage::blocking(move || read_whole(feed, &name, LARGEST)).await?
}
