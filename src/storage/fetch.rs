//! The read-ahead scheduler: one for all of a job's files.
//!
//! A connection to a bucket is slow and late, so speed is the number of requests in flight. Ranges of large objects
//! and whole small objects are requested alike, in file order. Each first reserves its memory, also in file order, so
//! the range that the workers need next never waits for memory that a later one holds.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::entry::{Content, Entry, Input, Remote, SourceFile};
use super::http::HttpFile;
use super::pipes::Playback;
use super::raw::{Body, RawFile, RemoteReader, wait};
use super::spares::{Spares, held};
use crate::budget::Budget;
use crate::error::{Error, ErrorKind, Result};

/// The first range of a job is small, so that its first rows come early. It is as much as sniffing looks at.
const FIRST_RANGE: usize = 256 << 10;
/// The read-ahead fills in bursts of this many. Requests made all at once are answered all at once, and then the
/// network and the workers take turns to stand idle.
const BURST: usize = 16;
/// Local files wait here by name only.
const QUEUED: usize = 1024;
/// Memory is reserved in these units, because a semaphore counts in 32 bits.
const UNIT: usize = 1 << 10;

/// How much of its files a job expects to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Appetite {
    All,
    /// It may stop early, so it fetches ahead only as far as it has already read.
    Some,
    /// The start of each.
    Heads,
}

/// How much is fetched at a time, and how far ahead.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub budget: Budget,
    pub appetite: Appetite,
}

impl Pace {
    /// The size of the range that also finds a named file.
    pub fn head_size(&self) -> u64 {
        self.budget.block_size.min(FIRST_RANGE) as u64
    }

    /// How many named files may be found ahead at each of two steps, with their heads in an eighth of the memory.
    pub fn heads_ahead(&self) -> usize {
        let fitting = (self.budget.fetch / 8 / (2 * FIRST_RANGE)).min(self.budget.read_ahead / 4);
        if self.appetite == Appetite::Some { 0 } else { fitting }
    }
}

pub(super) enum Delivery {
    Block(Bytes),
    Request(AbortOnDropHandle<Result<Bytes>>, Turn),
    /// The reader is to fetch the rest itself, if it wants it.
    Rest(RemoteReader),
    /// Without this, a closed queue is a failure.
    End,
}

/// One permit for each request that may be made.
struct Turns {
    permits: Semaphore,
    /// The read-ahead that a job that may stop early has not yet earned.
    withheld: AtomicUsize,
}

/// Dropped when its range is asked for, or no longer wanted, and so lets another be requested.
pub(super) struct Turn(Arc<Turns>);

impl Drop for Turn {
    fn drop(&mut self) {
        let earned = self.0.withheld.try_update(Relaxed, Relaxed, |n| n.checked_sub(1)).is_ok();
        self.0.permits.add_permits(1 + usize::from(earned));
    }
}

/// A file, or in its place `None`, and whatever the caller tagged it with.
type Fetched<T> = (Option<(SourceFile, RawFile)>, T);
type Next<T> = Result<Option<Fetched<T>>>;
type Blocks = mpsc::UnboundedSender<Result<Delivery>>;

/// A job's files, in order. Dropping it stops every download.
pub(crate) struct Feed<T> {
    inbox: mpsc::Receiver<Next<T>>,
    peeked: Option<Next<T>>,
    _fetcher: AbortOnDropHandle<()>,
    stop: CancellationToken,
}

impl<T: Send + 'static> Feed<T> {
    /// Starts fetching, on the current runtime. Once `stop` is cancelled, nothing waits for it any longer.
    ///
    /// The future that it returns takes half of the read-ahead's memory away from it, for another use.
    pub fn start(
        entries: BoxStream<'static, Result<(Option<Box<Entry>>, T)>>,
        pipes: Playback,
        pace: Pace,
        stop: CancellationToken,
    ) -> (Self, impl Future<Output = ()> + Send + use<T>) {
        let (outbox, inbox) = mpsc::channel(QUEUED);
        let (read_ahead, units) = (pace.budget.read_ahead, pace.budget.fetch / UNIT);
        let withheld = if pace.appetite == Appetite::Some { read_ahead } else { 0 };
        let turns = Arc::new(Turns { permits: Semaphore::new(read_ahead - withheld), withheld: withheld.into() });
        let (memory, spares) = (Arc::new(Semaphore::new(units)), Spares::default());
        let mut fetcher = Fetcher {
            pace,
            memory: memory.clone(),
            spares: spares.clone(),
            requested: 0,
            turns_owed: 0,
            turns,
            pipes,
            stop: stop.clone(),
        };
        let task = tokio::spawn(async move {
            let outcome = fetcher.deliver_all(entries, &outbox).await;
            _ = outbox.send(outcome.map(|()| None)).await;
        });
        let halve = async move {
            if let Ok(half) = memory.acquire_many(units as u32 / 2).await {
                half.forget();
                spares.free();
            }
        };
        (Self { inbox, peeked: None, _fetcher: AbortOnDropHandle::new(task), stop }, halve)
    }

    /// Waits for the next file. It must not be called again after an error or the end.
    pub fn next(&mut self) -> Next<T> {
        match self.peeked.take().or_else(|| self.inbox.try_recv().ok()) {
            Some(next) => next,
            None => wait(&self.stop, self.inbox.recv())?.ok_or_else(Error::stopped)?,
        }
    }

    /// The same if there is no need to wait, and it is not a file that is remote or larger than `size`.
    pub fn next_if_small(&mut self, size: u64) -> Option<Next<T>> {
        self.peeked = self.peeked.take().or_else(|| self.inbox.try_recv().ok());
        self.peeked.take_if(|next| match next {
            Ok(Some((Some((file, raw)), _))) => raw.disk().and(file.size).is_some_and(|own| own <= size),
            _ => true,
        })
    }
}

struct Fetcher {
    pace: Pace,
    memory: Arc<Semaphore>,
    spares: Spares,
    /// How many requests have been made.
    requested: usize,
    turns: Arc<Turns>,
    /// More than one only if a file was given up while a range of it waited for its turn.
    turns_owed: u32,
    pipes: Playback,
    stop: CancellationToken,
}

impl Fetcher {
    async fn deliver_all<T>(
        &mut self,
        mut entries: BoxStream<'static, Result<(Option<Box<Entry>>, T)>>,
        outbox: &mpsc::Sender<Next<T>>,
    ) -> Result<()> {
        while let Some(next) = entries.next().await {
            let send = async |fetched| outbox.send(Ok(Some(fetched))).await.map_err(|_| Error::stopped());
            let (Entry { file, content, head, then, .. }, tag) = match next? {
                (Some(entry), tag) => (*entry, tag),
                (None, tag) => {
                    send((None, tag)).await?;
                    continue;
                }
            };
            let stop = self.stop.clone();
            if let Content::Disk(disk, range) = content {
                send((Some((file, RawFile::new(Body::Disk(disk, range), stop))), tag)).await?;
                continue;
            }
            let ((blocks, inbox), name) = (mpsc::unbounded_channel(), file.name.clone());
            send((Some((file, RawFile::new(Body::Queue(inbox), stop))), tag)).await?;
            // A file's failure is its reader's to report. Once the reader has gone, nothing more is fetched for it.
            tokio::select! {
                outcome = self.deliver(content, (head, then), name, &blocks) => drop(blocks.send(outcome.map(|()| Delivery::End))),
                () = blocks.closed() => {}
            }
        }
        Ok(())
    }

    async fn deliver(
        &mut self,
        content: Content,
        (head, then): (Bytes, Range<u64>),
        name: String,
        blocks: &Blocks,
    ) -> Result<()> {
        match content {
            Content::Disk(..) => Ok(()),
            Content::Pipe(path) => self.drain(name, blocks, self.pipes.play(Some(path))?).await,
            Content::Stdin => self.drain(name, blocks, self.pipes.play(None)?).await,
            Content::Download(http) => self.download(&http, blocks).await,
            Content::Ranges(remote, mut range) => {
                let (start, is_heads) = (range.start, self.pace.appetite == Appetite::Heads);
                if !head.is_empty() {
                    range.start += head.len() as u64;
                    self.send_block(head, blocks).await?;
                }
                while !range.is_empty() && (!is_heads || range.start == start) {
                    let is_small = is_heads || (self.requested == 0 && range.start == start);
                    let size = if is_small { self.pace.head_size() } else { self.pace.budget.block_size as u64 };
                    let end = range.end.min(range.start + size);
                    self.request(remote.clone(), range.start..end, blocks).await?;
                    range.start = end;
                }
                if !then.is_empty() && !is_heads {
                    return Box::pin(self.deliver(Content::Ranges(remote, then), (Bytes::new(), 0..0), name, blocks))
                        .await;
                } else if !range.is_empty() {
                    _ = blocks.send(Ok(Delivery::Rest(RemoteReader::new(
                        remote,
                        range,
                        Bytes::new(),
                        self.stop.clone(),
                    ))));
                }
                Ok(())
            }
        }
    }

    async fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let units = bytes.div_ceil(UNIT).min(self.pace.budget.fetch / UNIT / 2);
        self.memory.clone().acquire_many_owned(units as u32).await.map_err(|_| Error::stopped())
    }

    async fn send_block(&self, block: Bytes, blocks: &Blocks) -> Result<()> {
        let permit = self.reserve(block.len()).await?;
        _ = blocks.send(Ok(Delivery::Block(held(block, permit))));
        Ok(())
    }

    async fn request(&mut self, remote: Arc<Remote>, range: Range<u64>, blocks: &Blocks) -> Result<()> {
        let size = (range.end - range.start) as usize;
        let permit = self.reserve(size + remote.connection_cost(size)).await?;
        // The range is queued before it has its turn, so that the reader knows that one is wanted.
        let ((has_turn, turn), spares) = (tokio::sync::oneshot::channel(), self.spares.clone());
        let request = tokio::spawn(async move {
            turn.await.map_err(|_| Error::stopped())?;
            let mut block = spares.take(size);
            remote.read(range, &mut block).await?;
            Ok(held(block, permit))
        });
        _ = blocks.send(Ok(Delivery::Request(AbortOnDropHandle::new(request), Turn(self.turns.clone()))));
        self.turns_owed += 1;
        self.turns.permits.acquire_many(self.turns_owed).await.map_err(|_| Error::stopped())?.forget();
        self.turns_owed = 0;
        _ = has_turn.send(());
        self.requested += 1;
        if self.requested < self.pace.budget.read_ahead && self.requested.is_multiple_of(BURST) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(())
    }

    async fn download(&self, http: &HttpFile, blocks: &Blocks) -> Result<()> {
        let mut reply = http.download().await?;
        while let Some(frame) = http.next_frame(&mut reply).await? {
            // A copy, because a frame keeps the connection's whole buffer alive.
            self.send_block(Bytes::copy_from_slice(&frame), blocks).await?;
        }
        Ok(())
    }

    /// Reads a stream on a thread of its own, which a job that ends early leaves behind: a read cannot be cancelled.
    async fn drain(&self, name: String, blocks: &Blocks, input: Input) -> Result<()> {
        let failed = |cause| match Error::io(format_args!("read {name}"), &cause) {
            // Only a closed output ends a job quietly.
            error if error.kind() == ErrorKind::ClosedPipe => Error::transient(error.message()),
            error => error,
        };
        let (outbox, mut inbox) = mpsc::channel(2);
        let reader = move || {
            let outcome = read_blocks(input, &outbox);
            _ = outbox.blocking_send(outcome.map(|()| None));
        };
        std::thread::Builder::new().name("flatwater-pipe".into()).spawn(reader).map_err(failed)?;
        // Nothing is gained by reading far ahead of a pipe, and a block that is read soon is still in cache.
        let ahead = Arc::new(Semaphore::new(8));
        loop {
            let lost = || io::Error::other(Error::internal(format!("the reader of {name} panicked")));
            let Some(block) = inbox.recv().await.unwrap_or_else(|| Err(lost())).map_err(failed)? else { return Ok(()) };
            let permit = ahead.clone().acquire_owned().await.map_err(|_| Error::stopped())?;
            _ = blocks.send(Ok(Delivery::Block(held(block, permit))));
        }
    }
}

fn read_blocks(mut input: Input, outbox: &mpsc::Sender<io::Result<Option<Bytes>>>) -> io::Result<()> {
    let mut buffer = BytesMut::new();
    loop {
        if buffer.len() < FIRST_RANGE / 4 {
            buffer = BytesMut::zeroed(FIRST_RANGE);
        }
        match input.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(count) if outbox.blocking_send(Ok(Some(buffer.split_to(count).freeze()))).is_err() => return Ok(()),
            Err(cause) if cause.kind() != io::ErrorKind::Interrupted => return Err(cause),
            _ => {}
        }
    }
}
