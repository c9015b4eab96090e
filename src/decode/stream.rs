//! The bytes of one file at some stage of decoding, which can be looked at before they are taken.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

use bytes::{Buf, Bytes};

use crate::error::{Error, Result};
use crate::storage::RawFile;

/// As much as a worker takes at a time.
const BLOCK: usize = 256 << 10;

pub(crate) struct Stream {
    /// Bytes that have been read from the origin and not taken. None is empty.
    front: VecDeque<Bytes>,
    origin: Origin,
    /// A failure that came after some bytes. Those are delivered first, so it keeps its place in the input.
    failure: Option<Error>,
}

enum Origin {
    Raw(RawFile),
    Derived(Box<dyn Read + Send>),
    /// A decoder that has finished, and has been dropped with its window.
    Ended,
}

impl Stream {
    pub fn new(raw: RawFile) -> Self {
        Self { front: VecDeque::new(), origin: Origin::Raw(raw), failure: None }
    }

    /// Errors of `reader` that are not this crate's own are reported as failures to read.
    pub fn derived(reader: impl Read + Send + 'static) -> Self {
        Self { front: VecDeque::new(), origin: Origin::Derived(Box::new(reader)), failure: None }
    }

    /// The stored file, if these are its bytes as they lie.
    pub fn raw(&self) -> Option<&RawFile> {
        if let Origin::Raw(raw) = &self.origin { Some(raw) } else { None }
    }

    fn pull(&mut self) -> Result<Option<Bytes>> {
        if let Some(error) = &self.failure {
            return Err(error.clone());
        }
        let reader = match &mut self.origin {
            Origin::Raw(raw) => return raw.next_block(BLOCK).inspect_err(|error| self.failure = Some(error.clone())),
            Origin::Derived(reader) => reader,
            Origin::Ended => return Ok(None),
        };
        let mut room = vec![0; BLOCK];
        let mut filled = 0;
        while filled < room.len() {
            match reader.read(&mut room[filled..]) {
                Ok(0) => {
                    self.origin = Origin::Ended;
                    break;
                }
                Ok(count) => filled += count,
                Err(cause) => {
                    self.failure = Some(Error::io("read", &cause));
                    break;
                }
            }
        }
        match filled {
            0 => self.failure.clone().map_or(Ok(None), Err),
            BLOCK => Ok(Some(room.into())),
            _ => Ok(Some(Bytes::copy_from_slice(&room[..filled]))),
        }
    }

    /// The next bytes, or `None` at the end.
    pub fn next_block(&mut self) -> Result<Option<Bytes>> {
        self.front.pop_front().map_or_else(|| self.pull(), |block| Ok(Some(block)))
    }

    /// Puts bytes back, to be taken next.
    pub fn unread(&mut self, bytes: Bytes) {
        if !bytes.is_empty() {
            self.front.push_front(bytes);
        }
    }

    /// The next `length` bytes, still to be taken. There are fewer only before the end or a failure.
    pub fn peek(&mut self, length: usize) -> Bytes {
        let mut first = self.next_block().ok().flatten().unwrap_or_default();
        if first.len() < length
            && let Ok(Some(second)) = self.next_block()
        {
            // A copy, so that no more than one block of the read-ahead is held while the next is waited for.
            let (mut joined, mut next) = (Vec::from(std::mem::take(&mut first)), Some(second));
            joined.reserve_exact(length.min(4 * BLOCK).saturating_sub(joined.len()));
            while let Some(mut block) = next {
                joined.extend_from_slice(&block.split_to(block.len().min(length - joined.len())));
                self.unread(block);
                next = if joined.len() < length { self.next_block().ok().flatten() } else { None };
            }
            first = joined.into();
        }
        self.unread(first.clone());
        first.slice(..length.min(first.len()))
    }

    /// Takes bytes that have been peeked at.
    pub fn skip(&mut self, length: usize) {
        if let Some(mut first) = self.front.pop_front() {
            first.advance(length);
            self.unread(first);
        }
    }

    /// Why a peek came up short, unless that was the end.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }
}

impl BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if let Some(block) = self.next_block().map_err(io::Error::other)? {
            self.unread(block);
        }
        Ok(self.front.front().map_or(&[], |block| block))
    }

    fn consume(&mut self, length: usize) {
        self.skip(length);
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
