//! A file that a job will read.

use std::io::{Read, Seek};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use tokio_util::sync::CancellationToken;

use super::bucket::Object;
use super::disk::DiskFile;
use super::http::HttpFile;
use super::raw::RemoteReader;
use super::transport::STOCK_CONNECTION;
use crate::error::{Error, Result};

/// A caller's reader, or standard input.
pub(crate) type Input = Box<dyn Read + Send>;

/// A file that a job would read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its path or URL, without secrets.
    pub name: String,
    /// The path within its zip, if it is a member of one. Its `name` is then the zip's, a `!`, and this.
    pub member: Option<String>,
    /// Its size in bytes, where that is known before reading it.
    pub size: Option<u64>,
    /// When it last changed, where the store says.
    pub modified: Option<SystemTime>,
    /// Its ETag, or that of its zip, where the store has them.
    pub version: Option<String>,
}

impl SourceFile {
    /// One of which only the name is known.
    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), member: None, size: None, modified: None, version: None }
    }
}

/// What a search turns up, in order.
pub(crate) enum Found {
    File(Box<Entry>),
    /// A hidden file or folder, or a folder marker.
    PassedOver,
}

pub(crate) struct Entry {
    pub file: SourceFile,
    /// Whether the source was this file's own name.
    pub is_named: bool,
    /// Its first bytes, if they came with the look-up that found it.
    pub head: Bytes,
    /// The same for every spelling of the file's name.
    pub(super) identity: String,
    pub(super) content: Content,
    /// If only a part of a remote file is wanted, that part, which is delivered after the range of its content.
    pub(super) then: Range<u64>,
}

pub(super) enum Content {
    /// A stretch of a regular file, which the workers read themselves.
    Disk(Arc<DiskFile>, Range<u64>),
    Pipe(PathBuf),
    Stdin,
    Ranges(Arc<Remote>, Range<u64>),
    /// A server that cannot promise that two ranges are of one version.
    Download(HttpFile),
}

/// A file that can be read at any place.
pub(crate) trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

type OpenSeekable = Box<dyn FnOnce() -> Result<Box<dyn Seekable>> + Send>;

impl Found {
    pub fn into_entry(self) -> Option<Box<Entry>> {
        if let Self::File(entry) = self { Some(entry) } else { None }
    }

    pub(super) fn file(file: SourceFile, identity: String, content: Content, head: Bytes) -> Self {
        Self::File(Box::new(Entry { file, is_named: false, head, identity, content, then: 0..0 }))
    }
}

impl Entry {
    /// A file that has been copied to disk.
    pub fn spooled(file: SourceFile, disk: Arc<DiskFile>) -> Box<Self> {
        let (whole, head) = (0..disk.size, Bytes::new());
        Box::new(Self {
            file,
            is_named: false,
            head,
            identity: String::new(),
            content: Content::Disk(disk, whole),
            then: 0..0,
        })
    }

    /// A way to open the file for blocking reads at any place, if it is that kind of file.
    pub fn seekable(&self, stop: &CancellationToken) -> Option<OpenSeekable> {
        match &self.content {
            Content::Disk(disk, _) => {
                let disk = disk.clone();
                Some(Box::new(move || Ok(Box::new(disk.reader()?))))
            }
            Content::Ranges(remote, range) => {
                let reader = RemoteReader::new(remote.clone(), range.clone(), self.head.clone(), stop.clone());
                Some(Box::new(|| Ok(Box::new(reader))))
            }
            Content::Pipe(_) | Content::Stdin | Content::Download(_) => None,
        }
    }

    pub fn can_be_read_again(&self) -> bool {
        matches!(self.content, Content::Disk(..) | Content::Ranges(..))
    }

    /// Some bytes of a file that can be read again.
    pub async fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match &self.content {
            Content::Ranges(remote, _) => remote.read(range, &mut bytes).await.map(|()| bytes),
            Content::Disk(disk, _) => {
                bytes.resize((range.end - range.start) as usize, 0);
                let disk = disk.clone();
                super::blocking(move || disk.read(range.start, &mut bytes).map(|()| bytes)).await?
            }
            _ => Ok(bytes),
        }
    }

    /// Has a remote file delivered as its first `head` bytes and then `part`. A local one is read where it is wanted.
    pub fn narrow(&mut self, head: u64, part: Range<u64>) {
        if let Content::Ranges(_, range) = &mut self.content {
            self.head.truncate(head as usize);
            (*range, self.then) = (0..head, part);
        }
    }

    /// A stretch of this file, if it is seekable, as a file of its own.
    pub fn part(&self, file: SourceFile, range: Range<u64>) -> Option<Box<Self>> {
        let within = |whole: &Range<u64>| range.start.min(whole.end)..range.end.min(whole.end);
        let content = match &self.content {
            Content::Disk(disk, whole) => Content::Disk(disk.clone(), within(whole)),
            Content::Ranges(remote, whole) => Content::Ranges(remote.clone(), within(whole)),
            Content::Pipe(_) | Content::Stdin | Content::Download(_) => return None,
        };
        let held = |at: u64| at.min(self.head.len() as u64) as usize;
        let head = self.head.slice(held(range.start)..held(range.end));
        Some(Box::new(Self { file, is_named: false, head, identity: String::new(), content, then: 0..0 }))
    }
}

/// One version of a remote file.
pub(super) enum Remote {
    Object(Object),
    Http(HttpFile),
}

impl Remote {
    /// The memory that a connection takes once it has carried a range of this size.
    pub fn connection_cost(&self, size: usize) -> usize {
        let most = match self {
            Self::Object(object) => object.bucket.transport.connection_cost(),
            Self::Http(_) => STOCK_CONNECTION,
        };
        most.min(4 * size)
    }

    /// Fills `buffer`, which is empty, with the bytes of `range`.
    pub async fn read(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        let route = match self {
            Self::Object(object) => object.route(),
            Self::Http(file) => file.route(),
        };
        let mut watch = route.traffic.timing.watch();
        // What a late try has brought is kept, and only the rest is asked for.
        while let rest = (range.start + buffer.len() as u64..range.end)
            && !rest.is_empty()
        {
            let attempt = async {
                match self {
                    Self::Object(object) => object.read(rest, buffer, &watch).await,
                    Self::Http(file) => file.read(rest, buffer, &watch).await,
                }
            };
            match watch.unless_late(attempt).await {
                Some(outcome) => return outcome,
                None => watch.try_again(),
            }
        }
        Ok(())
    }
}

pub(super) fn changed(name: &str) -> Error {
    Error::transient(format!("{name} changed while it was being read"))
        .with_help("run the job again once whatever writes that file has finished")
}
