//! Reading the local file system, through `std::fs`.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use bytes::Bytes;

use super::entry::{Content, Found, SourceFile, changed};
use super::pattern::{Patterns, Progress, Verdict};
use super::raw::{Body, RawFile};
use super::source::{Linked, path_text};
use crate::error::{Error, Result};
use crate::options::Selecting;

/// The current folder, for the empty path.
pub(super) fn openable(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// The absolute path with its links followed, as far as it exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let found = path.ancestors().find_map(|existing| {
        Some((fs::canonicalize(openable(existing)).ok()?, path.strip_prefix(existing).ok()?.components()))
    });
    let Some((mut real, missing)) = found else { return path.to_owned() };
    for component in missing {
        match component {
            Component::ParentDir => _ = real.pop(),
            _ => real.push(component),
        }
    }
    real
}

/// `real` is `path` with its links followed.
pub(super) fn entry(path: PathBuf, real: &Path, metadata: &Metadata, head: Bytes) -> Found {
    let mut file = SourceFile::named(path.to_string_lossy());
    if !metadata.is_file() {
        return Found::file(file, path_text(real), Content::Pipe(path), head);
    }
    (file.size, file.modified) = (Some(metadata.len()), metadata.modified().ok());
    let disk = DiskFile { path, size: metadata.len(), modified: file.modified, handle: OnceLock::new() };
    Found::file(file, path_text(real), Content::Disk(Arc::new(disk), 0..metadata.len()), head)
}

/// Enough of a regular file's start to tell what kind of file it is. If it cannot be read, that is reported later.
pub(super) fn head(path: &Path) -> Bytes {
    let mut head = [0; 32];
    let count = File::open(path).and_then(|mut file| file.read(&mut head)).unwrap_or(0);
    Bytes::copy_from_slice(&head[..count])
}

pub(super) fn is_missing(cause: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(cause.kind(), NotFound | NotADirectory | InvalidFilename)
}

/// A pipe holds 64 KiB unless asked for more, and its two ends then spend their time waking each other.
#[cfg(target_os = "linux")]
pub(super) fn widened<T: std::os::fd::AsFd>(pipe: T) -> T {
    _ = rustix::pipe::fcntl_setpipe_size(&pipe, 1 << 20);
    pipe
}

#[cfg(not(target_os = "linux"))]
pub(super) fn widened<T>(pipe: T) -> T {
    pipe
}

/// Whether `path` is a pipe, a device or one of the process's own descriptors, which cannot be replaced by a rename.
pub(super) fn is_stream(path: &Path) -> bool {
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|dev| path.starts_with(dev));
    is_descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// A walk below one folder, in the byte order of the paths.
pub(super) struct Walk {
    patterns: Patterns,
    selecting: Arc<Selecting>,
    linked: Linked,
    /// The folders from the top down to the one being read.
    folders: Vec<Folder>,
}

struct Folder {
    path: PathBuf,
    real: PathBuf,
    /// The entries not yet visited, last first.
    entries: Vec<Child>,
}

struct Child {
    name: OsString,
    is_folder: bool,
    /// Whether it, or a folder above it in the walk, is a link.
    is_link: bool,
    /// `None` if it is passed over.
    progress: Option<Progress>,
}

impl Walk {
    pub fn new(folder: PathBuf, patterns: Patterns, selecting: Arc<Selecting>, linked: Linked) -> Result<Self> {
        let start = patterns.start();
        let mut walk = Self { patterns, selecting, linked, folders: Vec::new() };
        walk.enter(folder, &start, false)?;
        Ok(walk)
    }

    fn enter(&mut self, path: PathBuf, progress: &Progress, is_linked: bool) -> Result<()> {
        let failed = |cause| Error::io(format_args!("list {}", openable(&path).display()), &cause);
        let real = resolved(&path);
        // A link back to a folder above leads only to files that this walk reaches anyway.
        if self.folders.iter().any(|above| above.real == real) {
            return Ok(());
        }
        let listing = match fs::read_dir(openable(&path)) {
            Err(cause) if is_missing(&cause) => return Ok(()),
            listing => listing.map_err(failed)?,
        };
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry.map_err(failed)?;
            let (name, kind) = (entry.file_name(), entry.file_type().map_err(failed)?);
            let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
            let text = name.to_string_lossy();
            let progress = match self.patterns.step(progress, &text, is_folder) {
                Verdict::Wanted(progress) if is_folder || self.selecting.admits(&text) => Some(progress),
                Verdict::PassedOver => None,
                _ => continue,
            };
            entries.push(Child { name, is_folder, is_link: is_linked || kind.is_symlink(), progress });
        }
        // A folder sorts as its name and a slash, as the keys of a bucket do.
        fn key(child: &Child) -> impl Iterator<Item = &u8> {
            child.name.as_encoded_bytes().iter().chain(child.is_folder.then_some(&b'/'))
        }
        entries.sort_unstable_by(|a, b| key(b).cmp(key(a)));
        self.folders.push(Folder { path, real, entries });
        Ok(())
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        while let Some(folder) = self.folders.last_mut() {
            let Some(child) = folder.entries.pop() else {
                self.folders.pop();
                continue;
            };
            let Some(progress) = child.progress else { return Ok(Some(Found::PassedOver)) };
            let path = folder.path.join(&child.name);
            if child.is_folder {
                self.enter(path, &progress, child.is_link)?;
                continue;
            }
            let metadata =
                fs::metadata(&path).map_err(|cause| Error::io(format_args!("read {}", path.display()), &cause))?;
            // Nobody may ever write to a pipe that lies about in a folder.
            if !metadata.is_file() {
                return Ok(Some(Found::PassedOver));
            }
            let real = if child.is_link { resolved(&path) } else { folder.real.join(&child.name) };
            if child.is_link {
                self.linked.lock().insert(path_text(&real));
            }
            return Ok(Some(entry(path, &real, &metadata, Bytes::new())));
        }
        Ok(None)
    }
}

/// A regular file that several workers read at once. The first to need it opens it.
pub(crate) struct DiskFile {
    path: PathBuf,
    /// As they were when it was found.
    pub(super) size: u64,
    modified: Option<SystemTime>,
    handle: OnceLock<io::Result<File>>,
}

impl DiskFile {
    /// All of `input`, in a file with no name in `folder`.
    pub fn spool(mut input: impl Read, folder: &Path) -> Result<Arc<Self>> {
        let spooled = tempfile::tempfile_in(folder).and_then(|mut file| {
            io::copy(&mut input, &mut file)?;
            Ok((file.metadata()?, file))
        });
        let (metadata, file) =
            spooled.map_err(|cause| Error::io(format_args!("keep a file in {}", folder.display()), &cause))?;
        Ok(Arc::new(Self {
            path: folder.into(),
            size: metadata.len(),
            modified: metadata.modified().ok(),
            handle: Ok(file).into(),
        }))
    }

    /// A stretch of the file.
    pub fn part(self: &Arc<Self>, range: Range<u64>) -> RawFile {
        RawFile::new(Body::Disk(self.clone(), range.start.min(self.size)..range.end.min(self.size)), Default::default())
    }

    /// A handle with a position, for one reader at a time. It leaves a file that is not yet open closed.
    pub fn reader(&self) -> Result<BufReader<File>> {
        let opened = if self.handle.get().is_some() { self.handle()?.try_clone() } else { File::open(&self.path) };
        opened.map(BufReader::new).map_err(|cause| self.failure(&cause))
    }

    fn handle(&self) -> Result<&File> {
        self.handle.get_or_init(|| File::open(&self.path)).as_ref().map_err(|cause| self.failure(cause))
    }

    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        read_at(self.handle()?, offset, buffer).map_err(|cause| self.failure(&cause))
    }

    /// Fails if the size or the time is no longer what it was when the file was found.
    pub fn check_unchanged(&self) -> Result<()> {
        let now = self.handle()?.metadata().map_err(|cause| self.failure(&cause))?;
        let is_same = (now.len(), now.modified().ok()) == (self.size, self.modified);
        if is_same { Ok(()) } else { Err(changed(&self.path.to_string_lossy())) }
    }

    fn failure(&self, cause: &io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::NotFound => changed(&self.path.to_string_lossy()),
            _ => Error::io(format_args!("read {}", self.path.display()), cause),
        }
    }
}

#[cfg(unix)]
fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    let mut filled = 0;
    while filled < buffer.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut buffer[filled..], offset + filled as u64)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => filled += count,
        }
    }
    Ok(())
}
