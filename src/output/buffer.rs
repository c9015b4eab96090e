//! A byte buffer made for many short copies.

use std::ops::Range;

/// How far past its end [`Pen::copy`] may write.
const SLACK: usize = 80;

/// Its spare room is initialised, so a short span can be copied as a fixed number of bytes with no call to `memcpy`.
#[derive(Default)]
pub(super) struct Buffer {
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    #[inline]
    pub fn filled(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    /// Empties the buffer, and frees it if a long record has grown it.
    pub fn clear(&mut self) {
        if self.bytes.len() > 3 * super::PAUSE_BYTES / 2 {
            self.bytes = Vec::new();
        }
        self.len = 0;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        self.pen(bytes.len()).put(bytes);
    }

    /// The same with no call, for a mark that is nearly always one byte or none.
    #[inline(always)]
    pub fn push_short(&mut self, bytes: &[u8]) {
        match *bytes {
            [] => {}
            [byte] => self.push(&[byte]),
            _ => self.pen(bytes.len()).copy(bytes, 0..bytes.len()),
        }
    }

    #[inline(always)]
    pub fn truncate(&mut self, length: usize) {
        self.len = length;
    }

    #[inline]
    pub fn repeat(&mut self, c: char, count: usize) {
        let mut pen = self.pen(count * c.len_utf8());
        match u8::try_from(c) {
            Ok(byte @ ..0x80) => pen.fill(byte, count),
            _ => (0..count).for_each(|_| pen.put(c.encode_utf8(&mut [0; 4]).as_bytes())),
        }
    }

    pub fn overwrite(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
    }

    /// Adds `text[span]`, and then `byte`.
    #[inline(always)]
    pub fn copy_then(&mut self, text: &[u8], span: Range<usize>, byte: u8) {
        let mut pen = self.pen(span.len() + 1);
        pen.copy(text, span);
        pen.put(&[byte]);
    }

    /// A pen that may add at most `most` bytes.
    #[inline(always)]
    pub fn pen(&mut self, most: usize) -> Pen<'_> {
        if self.bytes.len() < self.len + most + SLACK {
            self.grow(most);
        }
        Pen { room: &mut self.bytes, at: self.len, len: &mut self.len }
    }

    /// Makes sure that a long record is not moved as it grows. Memory costs nothing until it is touched.
    pub fn expect(&mut self, most: usize) {
        if most > super::PAUSE_BYTES {
            self.bytes.reserve_exact(most);
        }
    }

    #[cold]
    fn grow(&mut self, most: usize) {
        self.bytes.resize(self.len + most + SLACK + (self.len / 4).clamp(1 << 10, 64 << 10), 0);
    }
}

/// The end of a [`Buffer`] that is known to have room.
pub(super) struct Pen<'a> {
    room: &'a mut [u8],
    /// A copy of `len` that can stay in a register.
    at: usize,
    len: &'a mut usize,
}

impl Drop for Pen<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.len = self.at;
    }
}

impl Pen<'_> {
    #[inline(always)]
    pub fn replace_last(&mut self, byte: u8) {
        self.room[self.at - 1] = byte;
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        self.room[self.at..self.at + bytes.len()].copy_from_slice(bytes);
        self.at += bytes.len();
    }

    #[inline(always)]
    pub fn fill(&mut self, byte: u8, count: usize) {
        match count {
            ..=64 => self.room[self.at..self.at + 64].fill(byte),
            _ => self.room[self.at..self.at + count].fill(byte),
        }
        self.at += count;
    }

    /// Adds `text[span]`.
    #[inline(always)]
    pub fn copy(&mut self, text: &[u8], span: Range<usize>) {
        let length = span.end - span.start;
        match (
            text.get(span.start..).and_then(<[u8]>::first_chunk::<SLACK>),
            self.room[self.at..].first_chunk_mut::<SLACK>(),
        ) {
            (Some(from), Some(to)) if length <= SLACK => {
                to[..16].copy_from_slice(&from[..16]);
                if length > 16 {
                    to[16..].copy_from_slice(&from[16..]);
                }
            }
            _ => copy_long(&text[span], &mut self.room[self.at..]),
        }
        self.at += length;
    }
}

/// Not inlined, or the compiler would merge the copies of fixed sizes with this one.
#[inline(never)]
fn copy_long(from: &[u8], to: &mut [u8]) {
    to[..from.len()].copy_from_slice(from);
}

/// Pads a text that [`Pen::copy`] will copy from, so that its last spans take the quick way too.
pub(super) fn pad(text: &mut Vec<u8>) {
    text.resize(text.len() + SLACK, 0);
}
