//! The files of a job: its sources and those that `--files-from` names, with zips and manifests expanded.

use std::collections::HashMap;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;

use super::beside::{Archive, is_companion};
use super::manifest::{self, Promise};
use super::shards::Slice;
use crate::decode::{self, Member};
use crate::error::{Error, Result};
use crate::options::{Compression, Selecting};
use crate::records::{Rules, split_table};
use crate::storage::{
    self, Entry, Failures, Feed, Finder, Found, MemberFilter, Pace, Pipes, Playback, Source, SourceFile,
};

const NAME_COLUMN: &str = "filename";

/// What is known about a file beyond its listing.
#[derive(Clone, Default)]
pub(super) struct Tag {
    pub member: Option<Box<Member>>,
    pub archive: Option<Arc<Archive>>,
    pub promise: Option<Arc<Promise>>,
    pub slice: Option<Arc<Slice>>,
}

/// Files in order. `None` stands for a name that was passed over.
pub(super) type Entries = BoxStream<'static, Result<(Option<Box<Entry>>, Tag)>>;

pub(super) async fn gather(
    finder: &Finder,
    (pace, rules): (Pace, &Rules),
    pipes: &Arc<Pipes>,
    stop: &CancellationToken,
) -> Result<Vec<Source>> {
    let selecting = &finder.selecting;
    let source = |text: String| Source { optional: selecting.optional.contains(&text), text, is_literal: false };
    let mut sources: Vec<Source> = selecting.sources.iter().cloned().map(source).collect();
    if let Some(list) = selecting.files_from.clone().map(source) {
        let input = Playback { pipes: pipes.clone(), records: false };
        let found = Finder { selecting: Arc::default(), ..finder.clone() }.find(Arc::new(vec![list.clone()]));
        let (feed, _) = Feed::start(found.map_ok(|found| (found.into_entry(), ())).boxed(), input, pace, stop.clone());
        let rules = rules.clone();
        let names = storage::blocking(move || {
            names_in(
                &read_whole(feed, "the list given to --files-from", rules.max_record_size)?.unwrap_or_default(),
                &rules,
            )
        })
        .await??;
        if names.is_empty() && !list.optional {
            return Err(Error::usage("the list given to --files-from names no file")
                .with_help("if it may be empty, give it to --optional as well"));
        }
        if list.text == "-" && selecting.sources.iter().chain(&names).any(|name| name == "-") {
            return Err(Error::usage("standard input cannot be both --files-from and a source"));
        }
        sources.extend(
            names.into_iter().map(source).map(|named| Source { optional: named.optional || list.optional, ..named }),
        );
    }
    let is_placed = |text: &String| {
        selecting.files_from.as_ref() == Some(text) || sources.iter().any(|source| &source.text == text)
    };
    let unplaced: Vec<Source> =
        selecting.optional.iter().filter(|text| !is_placed(text)).cloned().map(source).collect();
    sources.extend(unplaced);
    Ok(sources)
}

/// The one file of a feed, which is held whole. `what` is its name in a message.
pub(super) fn read_whole(mut feed: Feed<()>, what: &str, most: usize) -> Result<Option<Vec<u8>>> {
    let mut whole = None;
    while let Some((file, ())) = feed.next()? {
        let Some((_, mut raw)) = file else { continue };
        if whole.is_some() {
            return Err(Error::usage(format!("{what} matches more than one file")));
        }
        let bytes = whole.insert(Vec::new());
        while let Some(block) = raw.next_block(64 << 10)? {
            bytes.extend_from_slice(&block);
            if bytes.len() > most {
                return Err(Error::usage(format!("{what} is longer than {most} bytes"))
                    .with_help("name folders or globs in place of single files, or raise --max-record-size"));
            }
        }
    }
    Ok(whole)
}

/// The `filename` column if the list is a table that has one, or else its lines.
fn names_in(list: &[u8], rules: &Rules) -> Result<Vec<String>> {
    let text = str::from_utf8(list).map_err(|_| Error::usage("the list given to --files-from is not UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    let lines = || text.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
    let is_name_column = |cell: &str| cell.trim().trim_matches('"').eq_ignore_ascii_case(NAME_COLUMN);
    let header = lines().next().unwrap_or_default();
    let table = (*b",\t;|").into_iter().find(|&mark| header.split(char::from(mark)).any(is_name_column));
    let Some(delimiter) = table else { return Ok(lines().map(str::to_owned).collect()) };

    let damaged = |at: usize| {
        let line = text.as_bytes()[..at].iter().filter(|&&byte| byte == b'\n').count() + 1;
        Error::usage(format!("line {line} of the table given to --files-from is damaged, or has no {NAME_COLUMN}"))
    };
    let mut rows = split_table(text.as_bytes(), delimiter, rules).map_err(damaged)?.into_iter();
    let header = rows.next().unwrap_or_default().1;
    let column = header.iter().position(|cell| is_name_column(cell)).ok_or_else(|| damaged(0))?;
    rows.map(|(at, mut cells)| match cells.len() == header.len() && !cells[column].is_empty() {
        true => Ok(cells.swap_remove(column)),
        false => Err(damaged(at)),
    })
    .collect()
}

/// Turns sources into the files whose rows are read.
#[derive(Clone)]
pub(super) struct Expander {
    pub finder: Finder,
    pub members: Arc<MemberFilter>,
    /// The largest manifest that is read.
    pub max_manifest: u64,
    pub stop: CancellationToken,
}

impl Expander {
    /// If the sources `are_listed` already, none is taken for a manifest.
    pub fn entries(&self, sources: Arc<Vec<Source>>, are_listed: bool) -> Entries {
        self.expand_all(self.finder.clone().find(sources), are_listed.then(HashMap::new))
    }

    fn expand_all(
        &self,
        found: BoxStream<'static, Result<Found>>,
        promises: Option<HashMap<String, Arc<Promise>>>,
    ) -> Entries {
        let (this, is_listed) = (Arc::new(self.clone()), promises.is_some());
        let expanded = found.map(move |found| {
            let entry = found.map(Found::into_entry);
            let promise =
                entry.iter().flatten().next().and_then(|entry| promises.as_ref()?.get(&entry.file.name).cloned());
            let this = this.clone();
            async move {
                match entry? {
                    Some(entry) if !is_companion(&entry.file.name, entry.is_named, &this.finder.selecting) => {
                        let name = entry.file.name.clone();
                        let expanded = this.expand(entry, Tag { promise, ..Tag::default() }, !is_listed).await;
                        let forgive = |error| Failures::forgive(this.finder.failures.as_deref(), &name, error);
                        expanded.or_else(|error| forgive(error).map(|()| stream::empty().boxed()))
                    }
                    _ => Ok(one(None, Tag::default())),
                }
            }
        });
        expanded.buffered(self.finder.ahead + 1).try_flatten().boxed()
    }

    async fn expand(&self, entry: Box<Entry>, tag: Tag, may_be_manifest: bool) -> Result<Entries> {
        let (name, selecting) = (entry.file.name.clone(), &self.finder.selecting);
        if let Some(Promise { manifest, size: Some(size), .. }) = tag.promise.as_deref()
            && let Some(found) = entry.file.size.filter(|found| found != size)
        {
            return Err(Error::bad_data(format!("{manifest} says that {name} has {size} bytes, and it has {found}"))
                .with_help("the export may have been run again since: take its newest manifest"));
        }
        let is_zip = match selecting.compression {
            Some(Compression::None) => false,
            _ if !entry.head.is_empty() => decode::is_zip(&entry.head),
            named => named == Some(Compression::Zip) || name.to_ascii_lowercase().ends_with(".zip"),
        };
        // A split may write a manifest of any size.
        let is_small = entry.file.size.is_some_and(|size| size <= self.max_manifest || manifest::is_own(&entry.head));
        let is_json = may_be_manifest && entry.is_named && is_small && manifest::may_be_one(&entry.head);
        let Some(open) = (is_zip || is_json).then(|| entry.seekable(&self.stop)).flatten() else {
            return Ok(one(Some(entry), tag));
        };

        if is_zip {
            // If this fails, the file is looked at again when it is opened: it may be no zip, whatever its name.
            let members = storage::blocking(move || decode::members(open()?, &name)).await?;
            let Ok(members) = members else { return Ok(one(Some(entry), tag)) };
            let archive = Archive::new(entry, &members);
            let parts =
                choose_members(members, &archive.entry.file, &self.members)?.into_iter().map(
                    move |member| match member {
                        Some((file, member)) => Ok((
                            archive.entry.part(file, member.range.clone()),
                            Tag { member: Some(Box::new(member)), archive: Some(archive.clone()), ..tag.clone() },
                        )),
                        None => Ok((None, Tag::default())),
                    },
                );
            return Ok(stream::iter(parts).boxed());
        }

        let rebase = selecting.rebase.clone();
        let listed = storage::blocking(move || manifest::read(open()?, &name, rebase.as_deref())).await??;
        let Some(listed) = listed else { return Ok(one(Some(entry), tag)) };
        let spelled = |source: &Source| storage::Location::parse(&source.text).map(|location| location.to_string());
        let promises =
            listed.iter().map(|(source, promise)| Ok((spelled(source)?, promise.clone()))).collect::<Result<_>>()?;
        listed.iter().for_each(|(source, _)| storage::protect(&self.finder.linked, &source.text));
        // The manifest decides which files are read, whatever their names and times.
        let selecting = Arc::new(Selecting { compression: selecting.compression, ..Selecting::default() });
        let found = Finder { selecting, ..self.finder.clone() }
            .find(Arc::new(listed.into_iter().map(|(source, _)| source).collect()));
        let help = format!("{} lists it; if the files have been copied elsewhere, pass --rebase", entry.file.name);
        Ok(self.expand_all(found.map_err(move |error| error.with_help(&help)).boxed(), Some(promises)))
    }
}

fn one(entry: Option<Box<Entry>>, tag: Tag) -> Entries {
    stream::iter([Ok((entry, tag))]).boxed()
}

/// The members of `archive` that are wanted, each as a file. `None` stands for one that is passed over.
pub(super) fn choose_members(
    members: Vec<Member>,
    archive: &SourceFile,
    filter: &MemberFilter,
) -> Result<Vec<Option<(SourceFile, Member)>>> {
    if !filter.is_given() && members.iter().any(|member| member.path == "xl/workbook.xml") {
        return Err(Error::bad_data(format!("{} is an Excel workbook, which Flatwater does not read", archive.name))
            .coded("not_flat")
            .with_help("save its sheet as CSV"));
    }
    let names: Vec<String> = members.iter().take(10).map(|member| member.path.clone()).collect();
    let choose = |member: Member| {
        filter.wants(&member.path).map(|is_wanted| {
            (is_wanted && !is_companion(&member.path, false, &filter.selecting))
                .then(|| (member.as_file_of(archive), member))
        })
    };
    let chosen: Vec<_> = members.into_iter().filter_map(choose).collect();
    if filter.is_given() && chosen.iter().all(Option::is_none) {
        return Err(Error::usage(format!("--member matches nothing in {}", archive.name))
            .with_help(format!("its first members are: {}", names.join(", "))));
    }
    Ok(chosen)
}
