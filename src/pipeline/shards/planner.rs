//! Pins a job's files, names and types, and deals its bytes out to shards in order.

use std::collections::HashMap;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, future, stream};

use super::is_own;
use super::plan::{Inferred, Part, Pinned, Plan, Slicing, version_of};
use crate::columns::{own_names, stem};
use crate::error::{Error, Result};
use crate::options::{Added, ColumnOptions, OnError, Options, Settings, table};
use crate::pipeline::open::OpenFile;
use crate::pipeline::run::Run;
use crate::records::{Boundary, Rules, boundary};
use crate::secrets::has_secret;
use crate::storage::{self, Appetite, Entry};

/// The largest job array that the clouds' schedulers take.
const MOST_SHARDS: usize = 100_000;
/// The first window after a wanted cut. Each further one is eight times as large.
const FIRST_WINDOW: u64 = 64 << 10;
/// A file is cut only if it is more than a shard's share over this, and only if neither piece is less.
const GRAIN: u64 = 8;

/// Refuses what only one process that sees all rows in order can do.
fn check(options: &Options, settings: &Settings) -> Result<usize> {
    let locations = [&options.sources, &options.optional].into_iter().flatten().flatten();
    if locations.chain(&options.files_from).chain(&options.rebase).any(|location| has_secret(location)) {
        return Err(Error::usage("a URL with a query or a password may hold a secret, and a plan holds none")
            .with_help("use an s3://, az:// or gs:// URL, with credentials in each shard's environment"));
    }
    let of_all_rows = [
        ("--limit", options.limit.is_some()),
        ("--add row", settings.shaping().add.iter().any(|(_, added)| *added == Added::Row)),
        ("--trace", options.trace.is_some()),
        ("--max-errors", options.max_errors.is_some()),
        ("--on-error skip-file", options.on_error == Some(OnError::SkipFile)),
        ("--skip-bad-files", options.skip_bad_files == Some(true)),
    ];
    match (of_all_rows.into_iter().find(|&(_, is_given)| is_given), options.shards) {
        (Some((flag, _)), _) => {
            Err(Error::usage(format!("{flag} needs all rows in one process, and cannot be sharded")))
        }
        (None, Some(count @ 1..=MOST_SHARDS)) => Ok(count),
        _ => Err(Error::usage(format!("a plan needs --shards, from 1 to {MOST_SHARDS}"))),
    }
}

/// Whether the options need each file in order from its start to its end.
fn keeps_files_whole(settings: &Settings) -> bool {
    let (reading, shaping) = (&settings.reading, settings.shaping());
    let mut columns = settings.tables.iter().flat_map(|table| &table.columns).chain([&shaping.for_all]);
    reading.footer_lines > 0
        || reading.filters.as_ref().is_some_and(|filters| filters.can_stop())
        || reading.record_types().is_some_and(|types| types.all.iter().any(|kind| kind.parent.is_some()))
        || shaping.add.iter().any(|(_, added)| matches!(added, Added::FileRow | Added::Line))
        || columns.any(|column| column.repeat == Some(true))
}

/// `options` are the run's, with their schema and preset.
pub(in crate::pipeline) async fn plan(run: &Run, options: &Options) -> Result<String> {
    let (count, shaping) = (check(options, &run.settings)?, run.settings.shaping());
    let mut keys = table(options)?;
    keys.retain(|key, _| !is_own(key) || ["anonymous", "profile"].contains(&key));
    let mut plan = Plan::new(keys.try_into().map_err(|cause| Error::usage(cause.to_string()))?);

    let mut entries = Vec::new();
    let mut found =
        run.entries(Appetite::Heads).try_filter_map(|(entry, tag)| future::ok(entry.map(|entry| (entry, tag))));
    while let Some((mut entry, tag)) = found.try_next().await? {
        let file = &entry.file;
        let Some(size) = file.size.filter(|_| entry.can_be_read_again()) else {
            return Err(Error::usage(format!(
                "{} cannot be pinned, because it is a pipe or has no version",
                file.name
            )));
        };
        let (name, member, promise) = (file.name.clone(), file.member.clone(), tag.promise.map(Arc::unwrap_or_clone));
        plan.files.push(Pinned { name, member, size, version: version_of(file), promise, slicing: None });
        entry.head = Default::default();
        entries.push(entry);
    }
    let mut intake = run.heads(run.entries(Appetite::Heads), true)?;
    let find_first = move || {
        let mut files = std::iter::from_fn(|| intake.next().map(|piece| piece.map(|piece| piece.file)).transpose());
        files.find(|file| !file.as_ref().is_ok_and(|file| file.profile.names.is_empty())).transpose()
    };
    let first = storage::blocking(find_first).await??;
    plan.first_file = first.as_ref().map(|file| file.profile.to_first_file_layout());
    _ = run.first_file.set(plan.first_file.clone().map(Arc::new));
    let union = run.union().await?;
    if first.as_ref().is_some_and(|file| !file.profile.types.is_empty()) && run.declared.get().is_none() {
        run.read_heads().await?;
    }
    plan.declared = run.declared.get().cloned().unwrap_or_default();
    let findings = run.survey_columns(union.clone()).await?.findings().into_iter();
    plan.inferred = findings
        .map(|((table, name), column)| Inferred { table, column: ColumnOptions { name: name.to_string(), ..column } })
        .collect();
    plan.inferred.sort_by(|one, other| (one.table, &one.column.name).cmp(&(other.table, &other.column.name)));
    if let Some(first) = first.filter(|_| run.settings.reading.record_types().is_none()) {
        plan.names = union.or_else(|| Some(own_names(&first.profile.names, &first.source, shaping)));
        plan.options.prefix = plan.options.prefix.take().map(|prefix| prefix.replace("{file}", stem(&first.source)));
    }

    let share = plan.files.iter().map(|file| file.size).sum::<u64>() / count as u64;
    let is_large = |file: &Pinned| {
        file.member.is_none()
            && file.size > share / GRAIN
            && file.promise.as_ref().is_none_or(|promise| promise.records.is_none())
    };
    let large = plan
        .files
        .iter()
        .enumerate()
        .filter(|(_, file)| count > 1 && is_large(file) && !keeps_files_whole(&run.settings));
    let cuttable = open_cuttable(run, large.map(|(place, file)| (file.name.clone(), place)).collect()).await?;
    let wanted = wanted_cuts(&plan.files, count, |place| cuttable.get(&place).map(|(slicing, _)| slicing.rows_start));
    let at_once = (run.budget.fetch / (2 * run.budget.max_record_size)).clamp(1, 64);
    let mut searches = Vec::new();
    for &(place, at) in &wanted {
        let (cut, entry) = (cuttable.get(&place).filter(|_| at > 0), entries.get(place));
        searches.push(async move {
            let Some(((slicing, rules), entry)) = cut.zip(entry) else { return Ok(Some((place, 0))) };
            Ok::<_, Error>(find_cut(entry, at, slicing.rows_start, rules).await?.map(|at| (place, at)))
        });
    }
    let cuts: Vec<_> = stream::iter(searches).buffered(at_once).try_collect().await?;
    for (place, (slicing, _)) in cuttable {
        plan.files[place].slicing = cuts.iter().flatten().any(|&(file, at)| file == place && at > 0).then_some(slicing);
    }
    plan.shards = deal(&plan.files, &cuts);
    match plan.shards.iter().filter(|parts| parts.is_empty()).count() {
        0 => {}
        empty => {
            tracing::warn!(
                "the files cannot be cut so finely, which leaves {empty} of the {count} shards with nothing to read"
            )
        }
    }
    Ok(plan.into_json())
}

/// Opens the files of these names, and returns how those that can be cut are read, by their places.
async fn open_cuttable(run: &Run, places: HashMap<String, usize>) -> Result<HashMap<usize, (Slicing, Rules)>> {
    let (places, mut cuttable) = (Arc::new(places), HashMap::new());
    let wanted = places.clone();
    let is_wanted = move |(entry, _): &(Option<Box<Entry>>, _)| {
        future::ready(entry.as_ref().is_some_and(|entry| wanted.contains_key(&entry.file.name)))
    };
    let mut intake = run.heads(run.entries(Appetite::Heads).try_filter(is_wanted).boxed(), false)?;
    storage::blocking(move || {
        while let Some(piece) = intake.next()? {
            let OpenFile { source, slicing, profile, .. } = &*piece.file;
            let found = places.get(&source.name).copied().zip(slicing.clone());
            cuttable.extend(found.map(|(place, slicing)| (place, (slicing, profile.rules.clone()))));
        }
        Ok(cuttable)
    })
    .await?
}

/// Where each shard but the first would best start: a file's place, and a byte of it or 0. Each shard takes an even
/// share of what is left. `rows_start` answers for the files that can be cut.
fn wanted_cuts(files: &[Pinned], count: usize, rows_start: impl Fn(usize) -> Option<u64>) -> Vec<(usize, u64)> {
    let (mut left, mut next) = (files.iter().map(|file| file.size).sum::<u64>(), (0, 0));
    let mut cut = |shards_left: usize| {
        let (share, mut taken) = (left / shards_left as u64, 0);
        while let Some(file) = files.get(next.0).filter(|_| taken < share || taken == 0) {
            let (rest, room) = (file.size - next.1, share.saturating_sub(taken));
            let can_be_cut = rows_start(next.0).is_some_and(|start| next.1 + room > start) && room > share / GRAIN;
            if can_be_cut && rest > room + share / GRAIN {
                (next.1, taken) = (next.1 + room, share);
                break;
            } else if rest > 2 * room && taken > 0 {
                break;
            }
            (next, taken) = ((next.0 + 1, 0), taken + rest);
        }
        left -= taken;
        next
    };
    (2..=count).rev().map(&mut cut).collect()
}

/// The first sure record start from `at` on, if there is one within reach.
async fn find_cut(entry: &Entry, at: u64, rows_start: u64, rules: &Rules) -> Result<Option<u64>> {
    // A quote that is taken to be open is known not to be only once its record would be too long.
    let (size, reach) = (entry.file.size.unwrap_or(0), rules.max_record_size as u64 + 4 * FIRST_WINDOW);
    let mut length = FIRST_WINDOW;
    loop {
        let (end, rules) = (size.min(at + length), rules.clone());
        let window = entry.read(at..end).await?;
        match storage::blocking(move || boundary(&window, (at - rows_start, end == size), &rules)).await? {
            Boundary::At(after) => return Ok(Some(at + after as u64).filter(|&cut| cut < size)),
            Boundary::InDoubt if length < reach && end < size => length = reach.min(8 * length),
            _ => return Ok(None),
        }
    }
}

/// The parts between the cuts. Where no cut was found, the shard before takes both shares.
fn deal(files: &[Pinned], cuts: &[Option<(usize, u64)>]) -> Vec<Vec<Part>> {
    let mut starts = vec![(files.len(), 0); cuts.len() + 2];
    for (shard, cut) in cuts.iter().enumerate().rev() {
        starts[shard + 1] = cut.map_or(starts[shard + 2], |cut| cut.min(starts[shard + 2]));
    }
    starts[0] = (0, 0);
    let parts = |pair: &[(usize, u64)]| {
        let ((first, from), (last, to)) = (pair[0], pair[1]);
        let part = |file: usize| {
            let (start, end) = (if file == first { from } else { 0 }, if file == last { to } else { files[file].size });
            let slicing = files[file].slicing.as_ref().filter(|_| (start, end) != (0, files[file].size));
            Part { file, bytes: slicing.map(|slicing| [start.max(slicing.rows_start), end]) }
        };
        (first..last + usize::from(to > 0)).filter(|_| pair[0] != pair[1]).map(part).collect()
    };
    starts.windows(2).map(parts).collect()
}
