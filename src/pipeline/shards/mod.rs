//! One job on many machines, with no messages between them.
//!
//! The [`planner`] pins the files and cuts them into a [`Plan`]. Each [`Shard`] reads its parts, publishes its files
//! and leaves a [`receipt`] beside the plan, from which the commit writes the manifest.
//!
//! A part starts where the planner found a record start, and its shard fails unless it ends exactly on the next. The
//! first part of a file starts truly, so if all shards succeed, every part did.

mod plan;
pub(super) mod planner;
pub(super) mod receipt;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::{StreamExt, TryStreamExt, future, stream};

pub(super) use self::plan::{Plan, Slicing};
use super::sources::Entries;
use crate::error::{Error, Result};
use crate::options::{Options, table};
use crate::storage::{Source, SourceFile};

/// The options that a shard may have of its own. Any other decides which rows there are, and is the plan's.
const OWN_KEYS: [&str; 32] = [
    "plan",
    "shard",
    "shards",
    "job",
    "schema",
    "output",
    "to",
    "bom",
    "guard_formulas",
    "roll_rows",
    "roll_bytes",
    "overwrite",
    "dry_run",
    "create_folders",
    "report",
    "report_header",
    "list_files",
    "rejects",
    "summary",
    "max_outputs",
    "prune",
    "manifest",
    "raw_records",
    "temp_dir",
    "memory",
    "threads",
    "chunk_size",
    "read_ahead",
    "block_size",
    "kernel",
    "profile",
    "anonymous",
];

fn is_own(key: &str) -> bool {
    key.starts_with("out_") || OWN_KEYS.contains(&key)
}

/// The stretch of a file that one shard reads.
#[derive(Clone, Debug)]
pub(super) struct Slice {
    pub bytes: Range<u64>,
    pub slicing: Slicing,
    /// Whether the plan's types were inferred from the start of this file.
    pub is_sampled: bool,
}

/// A plan, and the shard of it that this job is. A commit is none.
pub(super) struct Shard {
    pub plan: Plan,
    pub number: Option<usize>,
    /// Where the plan lies, unless it was given as its text.
    pub location: Option<String>,
}

impl Shard {
    /// The options that the shard runs with: the plan's, and those of `given` that it may have of its own.
    pub fn options(&self, given: &Options) -> Result<Options> {
        let (planned, count) = (table(&self.plan.options)?, self.plan.shards.len());
        if let Some(number) = self.number.filter(|&number| number >= count) {
            return Err(Error::usage(format!("--shard is {number}, and the plan has shards 0 to {}", count - 1)));
        } else if let Some((key, _)) =
            table(given)?.into_iter().find(|(key, value)| !is_own(key) && planned.get(key) != Some(value))
        {
            let name = if key == "sources" {
                "the sources differ".into()
            } else {
                format!("--{} differs", key.replace('_', "-"))
            };
            return Err(Error::usage(format!("the plan was made with other options: {name}")).with_help(
                "a shard takes its sources and how they are read from the plan: leave them out, or plan again",
            ));
        }
        let mut options = given.over(&self.plan.options)?;
        let Some(number) = self.number else { return Ok(options) };
        if options.prune == Some(true) {
            return Err(Error::usage("--prune has no meaning for one shard").with_help("pass it to commit"));
        }
        let Options { output, rejects, summary, report, out_schema, .. } = &mut options;
        for (flag, name) in [
            ("-o", output),
            ("--rejects", rejects),
            ("--summary", summary),
            ("--report", report),
            ("--out-schema", out_schema),
        ] {
            match name.as_mut().filter(|name| *name != "-") {
                Some(name) if !name.contains("{shard}") => {
                    return Err(Error::usage(format!(
                        "{flag} needs {{shard}} in its name, or the shards would write one file"
                    )));
                }
                Some(name) if flag != "-o" => *name = name.replace("{shard}", &format!("{number:05}")),
                _ => {}
            }
        }
        Ok(options)
    }

    fn parts(&self) -> &[plan::Part] {
        self.number.map_or(&[], |number| &self.plan.shards[number])
    }

    /// The files, or their zips, by name.
    pub fn sources(&self) -> Vec<Source> {
        let stored = |part: &plan::Part| Source {
            text: self.plan.files[part.file].stored().into(),
            optional: false,
            is_literal: true,
        };
        let mut sources: Vec<_> = self.parts().iter().map(stored).collect();
        sources.dedup_by(|one, other| one.text == other.text);
        sources
    }

    /// Keeps the shard's own among the files that its sources hold, if they are as they were, and narrows them to its parts.
    pub fn narrow(self: &Arc<Self>, entries: Entries) -> Entries {
        let places: HashMap<_, _> = self
            .parts()
            .iter()
            .enumerate()
            .map(|(place, part)| (self.plan.files[part.file].name.clone(), place))
            .collect();
        let (this, count, found) = (self.clone(), places.len(), Arc::new(AtomicUsize::new(0)));
        let counted = found.clone();
        let own = entries
            .map_err(|error| match error.code() {
                Some("missing_file") => Error::usage(error.message())
                    .coded("missing_file")
                    .with_help("the plan lists it: plan again if the files have changed")
                    .with_help("a relative path in a plan starts from the folder that the shard runs in"),
                _ => error,
            })
            .try_filter_map(move |(entry, mut tag)| {
                let own = entry.and_then(|entry| Some((&this.parts()[*places.get(&entry.file.name)?], entry)));
                future::ready(
                    own.map(|(part, mut entry)| {
                        let pinned = &this.plan.files[part.file];
                        pinned.check(&entry.file)?;
                        counted.fetch_add(1, Relaxed);
                        tag.promise = pinned.promise.clone().map(Arc::new);
                        if let (Some([start, end]), Some(slicing)) = (part.bytes, pinned.slicing.clone()) {
                            entry.narrow(slicing.head, start..end);
                            tag.slice =
                                Some(Arc::new(Slice { bytes: start..end, slicing, is_sampled: part.file == 0 }));
                        }
                        Ok((Some(entry), tag))
                    })
                    .transpose(),
                )
            });
        let lost = async move { (found.load(Relaxed) < count).then(|| Err(changed("a zip"))) };
        own.chain(stream::once(lost).filter_map(future::ready)).boxed()
    }
}

impl plan::Pinned {
    fn check(&self, file: &SourceFile) -> Result<()> {
        let is_same = file.size == Some(self.size) && plan::version_of(file) == self.version;
        if is_same { Ok(()) } else { Err(changed(&self.name)) }
    }
}

fn changed(name: &str) -> Error {
    Error::transient(format!("{name} has changed since the plan was made"))
        .with_help("plan again, and run every shard of the new plan")
}
