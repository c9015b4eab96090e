//! Opens several files at once, on threads of its own, and hands the workers their pieces in order.
//!
//! A thread that opens a compressed file stays with it, and decompresses it into a queue. The file that the workers
//! are on has a short queue of its own. The files after it share a pool, so that they can be decompressed meanwhile.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::gate::{Gate, GateState, OWN_QUEUE};
use super::open::{Body, OpenFile, Opened, Opener, Rest, Wait};
use super::sources::Tag;
use crate::decode::{Encoding, Stream};
use crate::error::{Error, Result};
use crate::storage::{Appetite, Failures, Feed, Pace, RawFile, SourceFile};

/// The pool before any file has turned out to be compressed. It holds the starts of the next files.
const FIRST_POOL: usize = 3 << 20;
/// Small local files are opened and handed over in batches of this size, because waking a thread costs more than one.
const BATCH_BYTES: u64 = 512 << 10;
/// What an open file is counted as, beside its text.
const FILE_COST: usize = 16 << 10;

/// A stretch of one file. Every file has at least one, which may be empty.
pub(super) struct Piece {
    pub file: Arc<OpenFile>,
    pub payload: Payload,
    pub is_first: bool,
    pub is_last: bool,
    /// Among the pieces of its file, from 0.
    pub index: u64,
    /// How many bytes of the file's rows lie before it, and before the next.
    pub offset: u64,
    pub end: u64,
    /// How many names were passed over since the piece before.
    pub passed_over: u64,
}

pub(super) enum Payload {
    Text(Bytes),
    Disk(Range<u64>),
    /// Whole characters in the file's encoding.
    Stored(Bytes),
    /// The file could not be read any further.
    Failed(Error),
}

#[expect(clippy::large_enum_variant, reason = "nearly every message is a file or a block, and few wait at once")]
enum Message {
    PassedOver,
    /// If the flag is set, the rest of the file follows as blocks in that encoding, up to an `End`.
    File(Arc<OpenFile>, Body, Option<Encoding>),
    Block(Bytes),
    End(Result<()>),
    Failed(Error),
    /// This entry has no more files. If the flag is set, nor has the job. Without this, a closed queue is a failure.
    Done(bool),
}

/// Messages, and what they count for in the [`Gate`].
type Parcel = (VecDeque<Message>, usize);
type Queue = mpsc::Receiver<Parcel>;

/// The next entry's number, where entries come from, and where their queues go.
struct Dispatch {
    next: usize,
    feed: Feed<Tag>,
    queues: mpsc::Sender<Queue>,
}

/// What the opening threads share.
struct Openers {
    opener: Opener,
    pace: Pace,
    /// What an open file counts for beside its text. It is so much that the pool bounds the open files too.
    file_cost: usize,
    gate: Gate,
    /// `None` after the last entry. The feed is then kept, because dropping it would stop the last downloads.
    dispatch: Mutex<Option<Dispatch>>,
    ended: Mutex<Option<Feed<Tag>>>,
    /// Takes memory from the read-ahead, and says how large the pool may then be.
    grow_pool: Mutex<Option<BoxFuture<'static, usize>>>,
    runtime: Handle,
}

impl Openers {
    fn work(self: &Arc<Self>) {
        loop {
            let mut dispatch = self.dispatch.lock();
            let Some(Dispatch { next, feed, queues }) = &mut *dispatch else { return };
            let (entry, (outbox, queue)) = (std::mem::replace(next, *next + 1), mpsc::channel());
            if self.gate.start(entry).is_err() || queues.send(queue).is_err() {
                return;
            }
            let (mut batch, mut room) = (vec![feed.next()], BATCH_BYTES);
            while let Some(Ok(Some((file, _)))) = batch.last()
                && let Some(size) = file.as_ref().map_or(Some(0), |(source, raw)| raw.disk().and(source.size))
                && let Some(left) =
                    room.checked_sub(size + self.file_cost as u64).filter(|_| self.pace.appetite != Appetite::Some)
                && self.pace.budget.files_ahead > 0
                && let Some(next) = feed.next_if_small(left)
            {
                batch.push(next);
                room = left;
            }
            let is_last = !matches!(batch.last(), Some(Ok(Some(_))));
            if is_last {
                *self.ended.lock() = dispatch.take().map(|dispatch| dispatch.feed);
            }
            drop(dispatch);
            let mut producer = Producer { openers: self, entry, outbox, unsent: (VecDeque::new(), 0) };
            let sent = batch.into_iter().try_for_each(|fetched| match fetched {
                Ok(Some((Some((source, raw)), tag))) => producer.open((source, raw, tag), Vec::new()),
                Ok(Some((None, _))) => producer.send(Message::PassedOver, 0),
                Ok(None) => Ok(()),
                Err(error) => producer.send(Message::Failed(error), 0),
            });
            _ = sent.and_then(|()| producer.send(Message::Done(is_last), 0));
        }
    }
}

/// The thread that has one entry.
struct Producer<'a> {
    openers: &'a Arc<Openers>,
    entry: usize,
    outbox: mpsc::Sender<Parcel>,
    unsent: Parcel,
}

impl Producer<'_> {
    fn send(&mut self, message: Message, cost: usize) -> Result<()> {
        let may_wait =
            matches!(message, Message::PassedOver | Message::File(_, Body { rest: Rest::Nothing, .. }, None));
        self.unsent.0.push_back(message);
        self.unsent.1 += cost;
        if may_wait && self.unsent.1 < BATCH_BYTES as usize {
            return Ok(());
        }
        let (messages, cost) = std::mem::take(&mut self.unsent);
        if cost > 0 {
            let has_room = |gate: &GateState| match self.entry + 1 == gate.asked {
                true => gate.queued.front().is_none_or(|&queued| queued < OWN_QUEUE),
                false => gate.total < gate.pool,
            };
            let mut gate = self.openers.gate.wait_until(has_room)?;
            *gate.queued_by(self.entry) += cost;
            gate.total += cost;
        }
        self.outbox.send((messages, cost)).map_err(|_| Error::stopped())
    }

    /// Fails only if the job is over. A file's own failure is sent on.
    fn open(&mut self, entry: (SourceFile, RawFile, Tag), layers: Vec<&'static str>) -> Result<()> {
        let Openers { gate, opener, .. } = &**self.openers;
        let has_first_file = || opener.first_file.get().is_some();
        let wait_for = |wait| {
            gate.wait_until(|gate| self.entry < gate.asked || (wait == Wait::FirstFile && has_first_file())).map(drop)
        };
        let (name, failures) = (entry.0.name.clone(), self.openers.opener.failures.as_deref());
        if failures.is_some_and(|failures| failures.has(&name)) {
            return Ok(());
        }
        let had_first_file = has_first_file();
        let opened = opener.open(entry, layers, &wait_for);
        if has_first_file() && !had_first_file {
            gate.change(|_| {});
        }
        let (file, mut body) = match opened {
            Ok(Opened::File(file, body)) => (file, body),
            Ok(Opened::Archive(members, layers)) => {
                return members.into_iter().try_for_each(|member| match member {
                    Some(member) => self.open(member, layers.clone()),
                    None => self.send(Message::PassedOver, 0),
                });
            }
            Err(error) => {
                return Failures::forgive(failures, &name, error).or_else(|error| self.send(Message::Failed(error), 0));
            }
        };
        if self.openers.pace.appetite == Appetite::Heads {
            body = Body { text: Bytes::new(), rest: Rest::Nothing };
        }
        let cost = self.openers.file_cost + body.text.len() + file.profile.names.len() * 64;
        match body.rest {
            Rest::Stream(stream, encoding) if stream.raw().is_none() => {
                let start = Body { text: body.text, rest: Rest::Nothing };
                self.send(Message::File(file.clone(), start, Some(encoding.clone())), cost)?;
                self.pump(&file, stream, &encoding)
            }
            _ => self.send(Message::File(file, body, None), cost),
        }
    }

    fn pump(&mut self, file: &OpenFile, mut stream: Stream, encoding: &Encoding) -> Result<()> {
        if let Some(grown) = self.openers.grow_pool.lock().take() {
            let openers = Arc::downgrade(self.openers);
            self.openers.runtime.spawn(async move {
                let pool = grown.await;
                openers.upgrade().inspect(|openers| openers.gate.change(|gate| gate.pool = gate.pool.max(pool)));
            });
        }
        let end = loop {
            match encoding.next_whole(&mut stream, usize::MAX, self.openers.pace.budget.max_record_size) {
                Ok(Some(block)) if !file.is_abandoned.load(Relaxed) => {
                    let cost = block.len();
                    self.send(Message::Block(block), cost)?;
                }
                end => break end.map(drop),
            }
        };
        self.send(Message::End(end), 0)
    }
}

/// The file being cut into pieces.
struct Current {
    file: Arc<OpenFile>,
    next_index: u64,
    offset: u64,
    body: Body,
    /// The encoding of the blocks that are still to come through the queue, and what is left of the last.
    queued: Option<(Encoding, Bytes)>,
}

pub(super) struct Intake {
    openers: Arc<Openers>,
    queues: mpsc::Receiver<Queue>,
    queue: Option<Queue>,
    received: VecDeque<Message>,
    current: Option<Current>,
    passed_over: u64,
}

impl Intake {
    /// `grow_pool` is awaited once a file turns out to be compressed, and gives the pool's size.
    pub fn start(feed: Feed<Tag>, opener: Opener, pace: Pace, grow_pool: BoxFuture<'static, usize>) -> Result<Self> {
        let (outbox, queues) = mpsc::channel();
        let openers = Arc::new(Openers {
            opener,
            pace,
            file_cost: FILE_COST.max(FIRST_POOL / (pace.budget.open_files / 8).max(1)),
            gate: Gate::default(),
            dispatch: Mutex::new(Some(Dispatch { next: 0, feed, queues: outbox })),
            ended: Mutex::new(None),
            grow_pool: Mutex::new((pace.appetite == Appetite::All).then_some(grow_pool)),
            runtime: Handle::current(),
        });
        openers.gate.change(|gate| {
            (gate.pool, gate.most_ahead, gate.is_thrifty) =
                (FIRST_POOL, pace.budget.files_ahead, pace.appetite == Appetite::Some);
        });
        let intake = Self {
            openers: openers.clone(),
            queues,
            queue: None,
            received: VecDeque::new(),
            current: None,
            passed_over: 0,
        };
        for _ in 0..pace.budget.openers {
            let openers = openers.clone();
            let spawned = std::thread::Builder::new().name("flatwater-open".into()).spawn(move || openers.work());
            spawned.map_err(|cause| Error::io("start a thread", &cause))?;
        }
        Ok(intake)
    }

    /// The names passed over since the last piece.
    pub fn passed_over(&self) -> u64 {
        self.passed_over
    }

    fn receive(&mut self) -> Result<Message> {
        if let Some(message) = self.received.pop_front() {
            return Ok(message);
        }
        let gate = &self.openers.gate;
        let queue = match &mut self.queue {
            Some(queue) => queue,
            none => {
                gate.change(|gate| {
                    if gate.asked > 0 {
                        gate.queued.pop_front();
                    }
                    gate.asked += 1;
                });
                none.insert(self.queues.recv().map_err(report_panic)?)
            }
        };
        let cost;
        (self.received, cost) = queue.recv().map_err(report_panic)?;
        if cost > 0 {
            gate.change(|gate| (gate.queued[0], gate.total) = (gate.queued[0] - cost, gate.total - cost));
        }
        self.receive()
    }

    /// Waits for the next piece. It must not be called again after an error or the end.
    pub fn next(&mut self) -> Result<Option<Piece>> {
        loop {
            if let Some(mut current) = self.current.take() {
                let (payload, is_last) = self.cut(&mut current).unwrap_or_else(|error| (Payload::Failed(error), true));
                let (file, index) = (current.file.clone(), current.next_index);
                current.next_index += 1;
                let offset = current.offset;
                current.offset += match &payload {
                    Payload::Text(bytes) | Payload::Stored(bytes) => bytes.len() as u64,
                    Payload::Disk(range) => range.end - range.start,
                    Payload::Failed(_) => 0,
                };
                let end = current.offset;
                self.current = (!is_last).then_some(current);
                return Ok(Some(Piece {
                    file,
                    payload,
                    is_first: index == 0,
                    is_last,
                    index,
                    offset,
                    end,
                    passed_over: std::mem::take(&mut self.passed_over),
                }));
            }
            match self.receive()? {
                Message::PassedOver => self.passed_over += 1,
                Message::File(file, body, queued) => {
                    self.current = Some(Current {
                        file,
                        next_index: 0,
                        offset: 0,
                        body,
                        queued: queued.map(|encoding| (encoding, Bytes::new())),
                    });
                }
                // The rest of a file that was abandoned.
                Message::Block(_) | Message::End(_) => {}
                Message::Failed(error) => return Err(error),
                Message::Done(false) => self.queue = None,
                Message::Done(true) => return Ok(None),
            }
        }
    }

    /// The next stretch of a file, and whether it is the last.
    fn cut(&mut self, current: &mut Current) -> Result<(Payload, bool)> {
        let (budget, Body { text, rest }) = (self.openers.pace.budget, &mut current.body);
        let size = budget.chunk_size.div_ceil(current.file.expansion.estimate_ratio(current.next_index, budget.chunks));
        let end = Ok((Payload::Text(Bytes::new()), true));
        let stored =
            |bytes, encoding: &Encoding| if encoding.is_utf8() { Payload::Text(bytes) } else { Payload::Stored(bytes) };
        if current.file.is_abandoned.load(Relaxed) {
            return end;
        } else if !text.is_empty() {
            let piece = take(text, size);
            return Ok((
                Payload::Text(piece),
                text.is_empty() && matches!(rest, Rest::Nothing) && current.queued.is_none(),
            ));
        }
        match (rest, &mut current.queued) {
            (Rest::Disk(range), _) => {
                let piece = range.start..range.end.min(range.start + size as u64);
                range.start = piece.end;
                Ok((Payload::Disk(piece), range.is_empty()))
            }
            (Rest::Stream(stream, encoding), _) => {
                if budget.fills_chunks {
                    stream.peek(size);
                }
                match encoding.next_whole(stream, size, budget.max_record_size)? {
                    Some(bytes) => Ok((stored(bytes, encoding), false)),
                    None => end,
                }
            }
            (Rest::Nothing, Some((encoding, block))) => {
                if block.is_empty() {
                    match self.receive()? {
                        Message::Block(next) => *block = next,
                        Message::End(outcome) => return outcome.and(end),
                        _ => unreachable!("a file's blocks are followed by its end"),
                    }
                }
                let sizes =
                    std::iter::successors(Some(size), |size| Some(2 * size + 4)).take_while(|&size| size < block.len());
                let length = sizes.map(|size| encoding.whole(&block[..size])).find(|&length| length > 0);
                Ok((stored(take(block, length.unwrap_or(usize::MAX)), encoding), false))
            }
            (Rest::Nothing, None) => end,
        }
    }
}

/// Only a panic closes a queue before its last message.
fn report_panic(_: mpsc::RecvError) -> Error {
    Error::internal("a thread that opens files panicked")
}

/// An empty remainder would keep the whole block alive, and its memory reserved.
fn take(block: &mut Bytes, length: usize) -> Bytes {
    if length < block.len() { block.split_to(length) } else { std::mem::take(block) }
}

impl Drop for Intake {
    fn drop(&mut self) {
        self.openers.gate.change(|gate| gate.is_closed = true);
    }
}
