//! Holds a job's output out of sight until all of its input has been verified, and then publishes it.

mod access;
mod existing;
mod folder;
mod parts;
mod published;
mod rehearsal;
mod spill;
mod uploader;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::folder::{DiskOutput, FolderStage};
pub(crate) use self::published::Seen;
pub(crate) use self::rehearsal::Rehearsal;
pub use self::rehearsal::{Action, Step};
pub(crate) use self::spill::{Spill, Spilled};
use self::uploader::{Upload, Uploader};
use super::connect::{Purpose, Stores};
use super::location::Location;
use super::source::SourceGuard;
use super::{blocking, disk};
use crate::budget::Budget;
use crate::error::{Error, Result, counted};

pub(crate) struct StageRules {
    pub overwrite: bool,
    pub creates_folders: bool,
    pub temp_dir: PathBuf,
    pub budget: Budget,
    pub guard: SourceGuard,
    /// Set in a dry run.
    pub rehearsal: Option<Rehearsal>,
    pub stop: CancellationToken,
}

/// The files that one job writes below one folder.
pub(crate) struct Stage {
    folder: Location,
    guard: SourceGuard,
    rehearsal: Option<Rehearsal>,
    kind: Kind,
    bytes: AtomicU64,
}

enum Kind {
    Folder(Arc<FolderStage>),
    Bucket(Arc<Uploader>),
    /// Standard output, a pipe or a device, which cannot hold anything back.
    Stream(Mutex<Option<Box<dyn Write + Send>>>),
}

impl Stage {
    /// A stage for any number of files below `folder`, whose names start with `prefix`.
    pub async fn for_many(folder: Location, prefix: &str, stores: &Stores, rules: StageRules) -> Result<Self> {
        Self::new(folder, (prefix, false), stores, rules).await
    }

    async fn new(
        folder: Location,
        (prefix, is_for_one): (&str, bool),
        stores: &Stores,
        rules: StageRules,
    ) -> Result<Self> {
        let kind = match &folder {
            Location::Disk(path) => Kind::Folder(Arc::new(FolderStage::new(path.clone(), &rules)?)),
            Location::Object(name, key) => {
                let bucket = stores.bucket(name, Purpose::Writing).await?;
                Kind::Bucket(Uploader::new(bucket, key.clone(), (prefix, is_for_one), &rules))
            }
            Location::Stdio | Location::Http(_) => {
                return Err(Error::usage(format!("cannot write files to {folder}"))
                    .with_help("write to a path, or to an s3://, az:// or gs:// URL"));
            }
        };
        Ok(Self { folder, guard: rules.guard, rehearsal: rules.rehearsal, kind, bytes: 0.into() })
    }

    /// A stage for one file, and that file, which has been claimed.
    pub async fn for_one(
        destination: Location,
        stdout: Option<Box<dyn Write + Send>>,
        stores: &Stores,
        rules: StageRules,
    ) -> Result<(Self, StagedFile)> {
        let is_folder = || {
            Error::usage(format!("the destination {destination} is a folder"))
                .with_help("add the name of the file to write")
        };
        let stream = |writer, rules: StageRules| Self {
            folder: destination.clone(),
            guard: rules.guard,
            rehearsal: rules.rehearsal,
            kind: Kind::Stream(Mutex::new(Some(writer))),
            bytes: 0.into(),
        };
        let (stage, name) = match &destination {
            Location::Disk(path) if rules.rehearsal.is_some() && disk::is_stream(path) => {
                (stream(Box::new(std::io::sink()), rules), String::new())
            }
            Location::Stdio => {
                if stdout.is_none() {
                    rules.guard.check_descriptor(Path::new("/dev/stdout"))?;
                }
                (stream(stdout.map_or_else(standard_output, Ok)?, rules), String::new())
            }
            Location::Disk(path) if path.is_dir() || path.to_string_lossy().ends_with('/') => return Err(is_folder()),
            Location::Disk(path) if disk::is_stream(path) => {
                rules.guard.check_descriptor(path)?;
                let path = path.clone();
                // Opening a pipe waits for its reader, who may never come.
                let opening = blocking(move || std::fs::OpenOptions::new().append(true).open(path));
                let opened = rules.stop.run_until_cancelled(opening).await.ok_or_else(Error::stopped)??;
                let file = opened.map_err(|cause| Error::io(format_args!("write {destination}"), &cause))?;
                (stream(Box::new(file), rules), String::new())
            }
            Location::Disk(path) => {
                // Renaming over a link would replace the link, and leave the file that it points at stale.
                let path = if path.is_symlink() { disk::resolved(path) } else { path.clone() };
                let (folder, name) = path.parent().zip(path.file_name()).ok_or_else(is_folder)?;
                let name = name.to_string_lossy().into_owned();
                (Self::for_many(Location::Disk(folder.to_owned()), &name, stores, rules).await?, name)
            }
            Location::Object(_, key) if key.is_empty() || key.ends_with('/') => return Err(is_folder()),
            Location::Object(bucket, key) => {
                let (folder, name) = key.split_at(key.rfind('/').map_or(0, |slash| slash + 1));
                let folder = Location::Object(bucket.clone(), folder.to_owned());
                (Self::new(folder, (name, true), stores, rules).await?, name.to_owned())
            }
            Location::Http(_) => (Self::for_many(destination.clone(), "", stores, rules).await?, String::new()),
        };
        match stage.claim(&name) {
            Ok(file) => Ok((stage, file)),
            Err(error) => stage.conclude(Err(error.clone())).await.and(Err(error)),
        }
    }

    /// Takes `name` for this job, unless its sources match it or it exists. For a bucket, the second is found out
    /// in the background, and fails a later call.
    pub fn claim(&self, name: &str) -> Result<StagedFile> {
        self.guard(name)?;
        let staged = match &self.kind {
            Kind::Folder(stage) => Staged::Disk(stage.claim(name)?),
            Kind::Bucket(uploader) => Staged::Object(uploader.claim(name)?),
            Kind::Stream(writer) => Staged::Stream(writer.lock().take().ok_or_else(Error::stopped)?),
        };
        Ok(StagedFile(staged, 0))
    }

    fn locate(&self, name: &str) -> Location {
        match &self.folder {
            Location::Disk(folder) if !self.is_stream() => Location::Disk(folder.join(name)),
            Location::Object(bucket, key) => Location::Object(bucket.clone(), format!("{key}{name}")),
            stream => stream.clone(),
        }
    }

    /// The path or URL of a file.
    pub fn show(&self, name: &str) -> String {
        self.locate(name).to_string()
    }

    /// Keeps a name from the job's other outputs, unless one of them has it or the job's sources match it.
    pub fn guard(&self, name: &str) -> Result<()> {
        if self.is_stream() { Ok(()) } else { self.guard.check(&self.locate(name)) }
    }

    /// Waits for the look-ups of what has been claimed, and fails if any work in the background has.
    pub async fn settle(&self) -> Result<()> {
        if let Kind::Bucket(uploader) = &self.kind { uploader.settle().await } else { Ok(()) }
    }

    /// Whether what is written cannot be taken back.
    pub fn is_stream(&self) -> bool {
        matches!(self.kind, Kind::Stream(_))
    }

    pub fn bytes_written(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    /// Adds bytes to a file. This blocks while earlier bytes are on their way.
    pub fn append(&self, file: &mut StagedFile, bytes: &[u8]) -> Result<()> {
        self.bytes.fetch_add(bytes.len() as u64, Relaxed);
        file.1 += bytes.len() as u64;
        match (&self.kind, &mut file.0) {
            _ if self.rehearsal.is_some() => Ok(()),
            (Kind::Folder(stage), Staged::Disk(file)) => stage.append(file, bytes),
            (Kind::Bucket(uploader), Staged::Object(upload)) => uploader.append(upload, bytes),
            (_, Staged::Stream(writer)) => writer.write_all(bytes).and_then(|()| writer.flush()).map_err(|cause| {
                let name =
                    if self.folder == Location::Stdio { "standard output".into() } else { self.folder.to_string() };
                Error::io(format_args!("write {name}"), &cause)
            }),
            _ => unreachable!("a file is only given to the stage that made it"),
        }
    }

    /// Adds the last bytes of a file, which may be held as they are until the commit.
    pub fn finish(&self, file: &mut StagedFile, tail: Bytes) -> Result<()> {
        if let (Kind::Bucket(uploader), Staged::Object(upload), None) = (&self.kind, &mut file.0, &self.rehearsal) {
            self.bytes.fetch_add(tail.len() as u64, Relaxed);
            file.1 += tail.len() as u64;
            return uploader.finish(upload, tail);
        }
        self.append(file, &tail)?;
        if let (Kind::Folder(stage), Staged::Disk(file)) = (&self.kind, &mut file.0) {
            stage.close(file);
        }
        Ok(())
    }

    /// Publishes finished files. Nothing is published unless all of them have been stored safely.
    pub async fn commit(&self, files: Vec<StagedFile>) -> Result<()> {
        // Only now is it known where every link and every manifest among the sources leads.
        files.iter().filter(|_| self.guard.has_links()).try_for_each(|file| self.guard(file.name()))?;
        if self.rehearsal.is_some() {
            return self.rehearse_commit(files).await;
        }
        let (mut on_disk, mut uploads) = (Vec::new(), Vec::new());
        for file in files {
            match file.0 {
                Staged::Disk(file) => on_disk.push(file),
                Staged::Object(upload) => uploads.push(upload),
                Staged::Stream(_) => {}
            }
        }
        match &self.kind {
            Kind::Folder(stage) => {
                let stage = stage.clone();
                blocking(move || stage.commit(&on_disk)).await?
            }
            Kind::Bucket(uploader) => uploader.commit(uploads).await,
            Kind::Stream(_) => Ok(()),
        }
    }

    /// Publishes `files` if they were finished, and cleans up either way.
    pub async fn conclude(self, files: Result<Vec<StagedFile>>) -> Result<()> {
        let committed = async { self.commit(files?).await }.await;
        self.clean_up().await;
        committed
    }

    /// Removes whatever has been staged and not published. Every job ends with this.
    pub async fn clean_up(&self) {
        match &self.kind {
            Kind::Folder(stage) => {
                let stage = stage.clone();
                _ = blocking(move || stage.clean_up()).await;
            }
            Kind::Bucket(uploader) => uploader.clean_up().await,
            Kind::Stream(_) => {}
        }
    }
}

/// One output file while it is written, and its size.
pub(crate) struct StagedFile(Staged, u64);

impl StagedFile {
    /// Below the stage's folder.
    pub fn name(&self) -> &str {
        match &self.0 {
            Staged::Disk(file) => &file.name,
            Staged::Object(upload) => &upload.name,
            Staged::Stream(_) => "",
        }
    }

    pub fn size(&self) -> u64 {
        self.1
    }
}

enum Staged {
    Disk(DiskOutput),
    Object(Upload),
    Stream(Box<dyn Write + Send>),
}

/// The descriptor itself: `std`'s handle would search every write for its last line end, and cut it in two there.
#[cfg(unix)]
fn standard_output() -> Result<Box<dyn Write + Send>> {
    let descriptor = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned();
    let descriptor = descriptor.map_err(|cause| Error::io("write standard output", &cause))?;
    Ok(Box::new(disk::widened(std::fs::File::from(descriptor))))
}

#[cfg(not(unix))]
fn standard_output() -> Result<Box<dyn Write + Send>> {
    Ok(Box::new(std::io::stdout()))
}

fn exists(name: impl std::fmt::Display) -> Error {
    Error::usage(format!("{name} already exists"))
        .with_help("to keep its rows, write to a new name, such as one with this run's date in it")
        .with_help("to discard its rows, pass --overwrite, which replaces the file and never appends")
}

/// Adds to the error of a failed commit what had been published by then.
fn after_publishing(error: Error, mut published: Vec<String>) -> Error {
    if published.is_empty() {
        return error;
    }
    published.sort();
    let error = error.with_help(format!("{} had been published, whole, by then:", counted(published.len(), "file")));
    published.into_iter().fold(error, |error, name| error.with_help(format!("  {name}")))
}
