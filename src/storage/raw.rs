//! The blocking end of the read-ahead: the stored bytes of one file.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use futures::executor::block_on;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::disk::DiskFile;
use super::entry::Remote;
use super::fetch::Delivery;
use super::joined;
use crate::error::{Error, Result};

/// Dropping it stops its downloads.
pub(crate) struct RawFile {
    pub(super) body: Body,
    pub(super) stop: CancellationToken,
    /// How many bytes it has handed over.
    pub taken: Arc<AtomicU64>,
}

pub(super) enum Body {
    /// What is left of a local file.
    Disk(Arc<DiskFile>, Range<u64>),
    Queue(mpsc::UnboundedReceiver<Result<Delivery>>),
    /// What is left of a remote file that nothing fetches ahead.
    Unscheduled(RemoteReader),
    Ended,
}

impl RawFile {
    pub(super) fn new(body: Body, stop: CancellationToken) -> Self {
        Self { body, stop, taken: Arc::default() }
    }

    /// The file on disk and where this stretch of it ends, if workers can read it themselves.
    pub fn disk(&self) -> Option<(&Arc<DiskFile>, u64)> {
        if let Body::Disk(file, range) = &self.body { Some((file, range.end)) } else { None }
    }

    /// Waits for the next bytes. From disk, it reads `size` of them.
    pub fn next_block(&mut self, size: usize) -> Result<Option<Bytes>> {
        let block = self.fetch(size)?;
        self.taken.fetch_add(block.as_ref().map_or(0, Bytes::len) as u64, Relaxed);
        Ok(block)
    }

    fn fetch(&mut self, size: usize) -> Result<Option<Bytes>> {
        let delivery = match &mut self.body {
            Body::Ended => return Ok(None),
            Body::Disk(file, range) => {
                let mut block = vec![0; (range.end - range.start).min(size as u64) as usize];
                file.read(range.start, &mut block)?;
                range.start += block.len() as u64;
                return Ok(Some(block.into()).filter(|block: &Bytes| !block.is_empty()));
            }
            Body::Unscheduled(reader) => return reader.next_block(),
            Body::Queue(inbox) => wait(&self.stop, inbox.recv())?.ok_or_else(Error::stopped)??,
        };
        self.body = match delivery {
            Delivery::Block(block) => return Ok(Some(block)),
            Delivery::Request(request, turn) => {
                drop(turn);
                return joined(wait(&self.stop, request)?)?.map(Some);
            }
            Delivery::Rest(reader) => Body::Unscheduled(reader),
            Delivery::End => Body::Ended,
        };
        self.fetch(size)
    }
}

/// Reads a remote file wherever it is asked to, one request at a time.
pub(super) struct RemoteReader {
    remote: Arc<Remote>,
    runtime: Handle,
    stop: CancellationToken,
    /// From the reader's position to the end.
    left: Range<u64>,
    /// The last block, and where it starts.
    block: (Bytes, u64),
}

impl RemoteReader {
    /// Requests start at this size, and grow while they follow each other.
    const LEAST: u64 = 64 << 10;
    const MOST: u64 = 512 << 10;

    /// `head` is the start of the file.
    pub fn new(remote: Arc<Remote>, left: Range<u64>, head: Bytes, stop: CancellationToken) -> Self {
        Self { remote, runtime: Handle::current(), stop, left, block: (head, 0) }
    }

    fn next_block(&mut self) -> Result<Option<Bytes>> {
        let block = self.rest_of_block()?;
        self.left.start += block.len() as u64;
        Ok(Some(block).filter(|block| !block.is_empty()))
    }

    fn rest_of_block(&mut self) -> Result<Bytes> {
        let (at, held) = (self.left.start, self.block.1..self.block.1 + self.block.0.len() as u64);
        if self.left.is_empty() {
            return Ok(Bytes::new());
        } else if !held.contains(&at) {
            let size =
                if at == held.end { (2 * (held.end - held.start)).clamp(Self::LEAST, Self::MOST) } else { Self::LEAST };
            // Near the end it takes what lies before too, because a zip's directory is searched for backwards.
            let (remote, range) =
                (self.remote.clone(), at.min(self.left.end.saturating_sub(size))..self.left.end.min(at + size));
            let start = range.start;
            let request = self.runtime.spawn(async move {
                let mut bytes = Vec::new();
                remote.read(range, &mut bytes).await.map(|()| bytes)
            });
            self.block = (joined(wait(&self.stop, AbortOnDropHandle::new(request))?)??.into(), start);
        }
        Ok(self.block.0.slice((at - self.block.1) as usize..))
    }
}

impl Read for RemoteReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&self.rest_of_block().map_err(io::Error::other)?[..]).read(buffer)?;
        self.left.start += count as u64;
        Ok(count)
    }
}

impl Seek for RemoteReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(by) => self.left.end.checked_add_signed(by),
            SeekFrom::Current(by) => self.left.start.checked_add_signed(by),
        };
        self.left.start = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.left.start)
    }
}

/// Blocks a thread that is not the runtime's until `future` is ready or the job is stopped.
pub(crate) fn wait<T>(stop: &CancellationToken, future: impl Future<Output = T>) -> Result<T> {
    block_on(stop.run_until_cancelled(future)).ok_or_else(Error::stopped)
}
