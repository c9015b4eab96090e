//! Turns sources into files, in order, while reading goes on.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::connect::{Purpose, Stores};
use super::entry::{Content, Found, SourceFile};
use super::fetch::Pace;
use super::http::HttpFile;
use super::listing::Listing;
use super::location::{BucketName, Location};
use super::source::{Linked, Scope, Source, digest};
use super::{blocking, disk, joined};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Selecting;

/// More than a page of a bucket's listing, so that the next page is asked for before this one has been read.
const LISTED_AHEAD: usize = 2048;

#[derive(Clone)]
pub(crate) struct Finder {
    pub stores: Arc<Stores>,
    pub selecting: Arc<Selecting>,
    pub linked: Linked,
    /// How much of a named remote file is fetched by the request that finds it.
    pub head_size: u64,
    /// How many sources are looked up ahead of the one being read. Each may hold a head.
    pub ahead: usize,
    pub failures: Option<Arc<Failures>>,
}

/// The sources and files that a job passes over because they are bad or missing, by name.
#[derive(Default)]
pub(crate) struct Failures(Mutex<BTreeMap<String, Error>>);

impl Failures {
    /// Takes note of an error about `name`, and passes on any that another run might not meet.
    pub fn add(&self, name: &str, error: Error) -> Result<()> {
        if !matches!(error.kind(), ErrorKind::BadData | ErrorKind::Usage) {
            return Err(error);
        }
        self.0.lock().entry(name.to_owned()).or_insert_with(|| error.about(name));
        Ok(())
    }

    /// The same if the job keeps failures. If it does not, the error is passed on.
    pub fn forgive(failures: Option<&Self>, name: &str, error: Error) -> Result<()> {
        match failures {
            Some(failures) => failures.add(name, error),
            None => Err(error.about(name)),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.lock().contains_key(name)
    }

    /// Forgets the errors that have this code, and returns whether there were any.
    pub fn forget(&self, code: &str) -> bool {
        self.0.lock().extract_if(.., |_, error| error.code() == Some(code)).count() > 0
    }

    pub fn forget_files(&self, names: &[String]) {
        let mut failures = self.0.lock();
        names.iter().for_each(|name| _ = failures.remove(name));
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.0.lock().values().any(|error| error.code() == Some(code))
    }

    pub fn all(&self) -> Vec<Error> {
        self.0.lock().values().cloned().collect()
    }
}

enum Opened {
    Nothing,
    Named(Found),
    Listed(Listing),
}

type Outbox = mpsc::Sender<Result<Found>>;

impl Finder {
    pub fn new(stores: Arc<Stores>, selecting: Arc<Selecting>, pace: Pace) -> Self {
        Self { stores, selecting, linked: Arc::default(), head_size: pace.head_size(), ahead: 0, failures: None }
    }

    /// The stream ends after its first error, and the search ends when the stream is dropped.
    pub fn find(self, sources: Arc<Vec<Source>>) -> BoxStream<'static, Result<Found>> {
        let (outbox, inbox) = mpsc::channel(LISTED_AHEAD);
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            if let Err(error) = self.search(sources, &outbox).await {
                _ = outbox.send(Err(error)).await;
            }
        }));
        stream::unfold(Some((inbox, task)), |state| async {
            let (mut inbox, task) = state?;
            match inbox.recv().await {
                Some(found) => Some((found, Some((inbox, task)))),
                None => joined(task.await).err().map(|error| (Err(error), None)),
            }
        })
        .boxed()
    }

    async fn search(self, sources: Arc<Vec<Source>>, outbox: &Outbox) -> Result<()> {
        let may_overlap = sources.len() > 1 || sources.iter().any(|source| source.text.contains('{'));
        let mut sieve = Sieve { selecting: &self.selecting, seen: may_overlap.then(HashSet::new) };
        let (mut matched_any, mut first_excluded) = (false, None);
        let lookups = stream::iter(0..sources.len()).map(|n| {
            let (finder, source) = (self.clone(), sources[n].clone());
            AbortOnDropHandle::new(tokio::spawn(async move { (finder.open(&source).await, source) }))
        });
        let mut lookups = lookups.buffered(self.ahead + 1);
        while let Some(lookup) = lookups.next().await {
            let (opened, source) = joined(lookup)?;
            let (mut matched, mut passed_over) = (false, false);
            let forgive = |error: Error| match Location::parse(&source.text) {
                Ok(location) => Failures::forgive(self.failures.as_deref(), &location.to_string(), error),
                Err(_) => Err(error),
            };
            match opened.or_else(|error| forgive(error).map(|()| Opened::Nothing))? {
                Opened::Nothing => {}
                // The shell may have expanded a glob, so that a filter is expected to turn some names away.
                Opened::Named(Found::File(entry)) if !self.selecting.admits(base_name(&entry.file)) => {
                    first_excluded = first_excluded.or((!source.optional).then_some(source));
                    continue;
                }
                Opened::Named(mut found) => {
                    if let Found::File(entry) = &mut found {
                        entry.is_named = true;
                    }
                    matched = true;
                    let has_head = matches!(&found, Found::File(entry) if matches!(entry.content, Content::Ranges(..)));
                    sieve.pass(found, outbox).await?;
                    if has_head {
                        // Waits for the queue to empty, so that heads cannot pile up in it.
                        _ = outbox.reserve_many(LISTED_AHEAD).await;
                    }
                }
                Opened::Listed(mut listing) => {
                    while let Some(found) = listing.next().await? {
                        *if matches!(found, Found::File(_)) { &mut matched } else { &mut passed_over } = true;
                        sieve.pass(found, outbox).await?;
                    }
                }
            }
            if !matched && !source.optional {
                forgive(self.no_match(&source, passed_over).coded("missing_file"))?;
            }
            matched_any |= matched;
        }
        first_excluded.filter(|_| !matched_any).map_or(Ok(()), |source| Err(self.no_match(&source, false)))
    }

    async fn open(&self, source: &Source) -> Result<Opened> {
        match Location::parse(&source.text)? {
            Location::Stdio => {
                let file = SourceFile::named("standard input");
                Ok(Opened::Named(Found::file(file, "-".into(), Content::Stdin, Bytes::new())))
            }
            Location::Http(url) => {
                let found = HttpFile::open(self.stores.http().await?, url, self.head_size).await?;
                Ok(found.map_or(Opened::Nothing, Opened::Named))
            }
            Location::Disk(path) => self.open_path(source, path).await,
            Location::Object(name, key) => self.open_key(source, name, key).await,
        }
    }

    async fn open_path(&self, source: &Source, path: PathBuf) -> Result<Opened> {
        let (selecting, source) = (self.selecting.clone(), source.clone());
        let look = move || match std::fs::metadata(&path) {
            Ok(metadata) if metadata.is_dir() => Ok(Err(vec![Scope::folder(Location::Disk(path), &selecting)?])),
            Ok(metadata) => {
                let (real, head) =
                    (disk::resolved(&path), if metadata.is_file() { disk::head(&path) } else { Bytes::new() });
                Ok(Ok(disk::entry(path, &real, &metadata, head)))
            }
            Err(cause) if disk::is_missing(&cause) => source.scopes(&selecting).map(Err),
            Err(cause) => Err(Error::usage(format!("cannot read {}: {cause}", path.display()))),
        };
        match blocking(look).await?? {
            Ok(file) => Ok(Opened::Named(file)),
            Err(scopes) => self.list(scopes).await,
        }
    }

    async fn open_key(&self, source: &Source, name: BucketName, key: String) -> Result<Opened> {
        let bucket = self.stores.bucket(&name, Purpose::Reading).await?;
        let scopes = source.scopes(&self.selecting);
        let is_pattern = !scopes.as_ref().is_ok_and(Vec::is_empty);
        let as_typed = async {
            let is_folder = key.is_empty() || key.ends_with('/');
            let as_folder = self.list_folder(Location::Object(name.clone(), key.clone()));
            let as_object =
                async { if is_folder { Ok(None) } else { bucket.open(&bucket.path(&key)?, self.head_size).await } };
            // For a pattern both will nearly always find nothing, so they are asked at once, beside its listing.
            let (object, folder) = match is_pattern {
                true => futures::join!(as_object, as_folder),
                false => match as_object.await {
                    // Azure and Hadoop mark a folder with an empty object of its name.
                    Ok(object) if object.as_ref().is_none_or(|(meta, _)| meta.size == 0) => {
                        (Ok(object), as_folder.await)
                    }
                    object => (object, Ok(Opened::Nothing)),
                },
            };
            match (object, folder) {
                (Ok(Some((meta, _))), folder @ Ok(Opened::Listed(_))) if meta.size == 0 => folder,
                (Ok(Some((meta, head))), _) => Ok(Opened::Named(bucket.entry(meta, head))),
                (_, folder @ Ok(Opened::Listed(_))) | (Ok(None), folder) => folder,
                (Err(error), _) => Err(error),
            }
        };
        match futures::join!(as_typed, async { self.list(scopes?).await }) {
            (Ok(Opened::Nothing), as_pattern) => as_pattern,
            // Credentials that are tied to the names that a pattern matches may not ask about the pattern itself.
            (Err(_), as_pattern) if is_pattern => as_pattern,
            (as_typed, _) => as_typed,
        }
    }

    async fn list_folder(&self, folder: Location) -> Result<Opened> {
        self.list(vec![Scope::folder(folder, &self.selecting)?]).await
    }

    async fn list(&self, scopes: Vec<Scope>) -> Result<Opened> {
        let listing = Listing::start(scopes, self).await?;
        Ok(if listing.is_empty() { Opened::Nothing } else { Opened::Listed(listing) })
    }

    fn no_match(&self, source: &Source, passed_over: bool) -> Error {
        let name = Location::parse(&source.text).map(|location| location.to_string()).unwrap_or_default();
        let mut error = Error::usage(format!("no file matches {name}"));
        if passed_over {
            error = error.with_help("names that start with _ or . are passed over, unless the source spells them out");
        }
        if self.selecting.has_filter() {
            error = error.with_help("--match and --exclude are tested against the whole base name");
        }
        if name.contains(['*', '?']) {
            error = error.with_help("* matches files in one folder: ** goes deeper, and --ignore-case ignores case");
        }
        error.with_help(format!("check the name, or pass --optional '{name}' if it may be missing"))
    }
}

fn base_name(file: &SourceFile) -> &str {
    file.name.rsplit(['/', std::path::MAIN_SEPARATOR]).next().unwrap_or_default()
}

/// Holds back files that are too old or have been seen.
struct Sieve<'a> {
    selecting: &'a Selecting,
    seen: Option<HashSet<u128>>,
}

impl Sieve<'_> {
    async fn pass(&mut self, found: Found, outbox: &Outbox) -> Result<()> {
        if let Found::File(entry) = &found {
            let times = entry.file.modified.zip(self.selecting.modified_after);
            let is_old = times.is_some_and(|(modified, after)| modified <= after);
            if is_old || self.seen.as_mut().is_some_and(|seen| !seen.insert(digest(&entry.identity))) {
                return Ok(());
            }
        }
        outbox.send(Ok(found)).await.map_err(|_| Error::stopped())
    }
}
