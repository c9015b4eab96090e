//! Records that have no line ends: of one length, or each behind its own.
//!
//! A frame fills in the same [`Scan`] as the machine does, so chunks are guessed, verified and stitched in the same way.

use std::io::{self, BufRead, Read};

use super::fault::{Fault, Miscut, Problem};
use super::machine::{Line, Scan, State};
use crate::decode::Measure;
use crate::error::Error;

/// The length of a record or block descriptor word.
const DESCRIPTOR: usize = 4;
/// Starts a DBF record whose memos have been joined to it. The length of the whole follows, in four bytes.
pub(super) const JOINED: &[u8; 4] = b"\xFE\xFD\xFC\xFB";
/// A guess at a record start needs this many prefixes in a row that lead to each other.
const CHAIN: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    /// This many bytes.
    Length(usize),
    /// This many units of decoded text, which the measure counts.
    Units(usize, Measure),
    /// A record descriptor word, whose length leaves out this many bytes.
    Descriptor(usize),
    Joined,
}

/// What the start of a text says about its first record.
enum Next {
    /// Its length, with its prefix. It may be more than the text has.
    Length(usize),
    Unknown,
    Damaged,
}

impl Frame {
    /// How many bytes stand before a record's content.
    #[inline]
    pub(super) fn prefix(self) -> usize {
        match self {
            Self::Length(_) | Self::Units(..) => 0,
            Self::Descriptor(_) => DESCRIPTOR,
            Self::Joined => JOINED.len() + 4,
        }
    }

    #[inline(always)]
    fn next(self, text: &[u8], is_final: bool) -> Next {
        match (self, text) {
            (Self::Length(length), _) => Next::Length(length),
            (Self::Units(units, measure), _) => {
                let mut seen = 0;
                let is_beyond = |&byte: &u8| {
                    let before = seen;
                    seen += measure.of_lead(byte);
                    before >= units && seen > before
                };
                let end = text.iter().position(is_beyond);
                end.or((is_final && seen >= units).then_some(text.len())).map_or(Next::Unknown, Next::Length)
            }
            (Self::Descriptor(more), &[high, low, 0, 0, ..]) => {
                match usize::from(u16::from_be_bytes([high, low])) + more {
                    ..DESCRIPTOR => Next::Damaged,
                    length => Next::Length(length),
                }
            }
            (Self::Joined, &[a, b, c, d, e, f, g, h, ..]) if [a, b, c, d] == *JOINED => {
                Next::Length((u32::from_le_bytes([e, f, g, h]) as usize).max(self.prefix()))
            }
            _ if text.len() < self.prefix() => Next::Unknown,
            _ => Next::Damaged,
        }
    }

    /// Where each whole record of `text` ends.
    #[inline]
    pub(super) fn ends(self, text: &[u8], is_final: bool) -> impl Iterator<Item = usize> {
        let next = move |&at: &usize| match self.next(&text[at..], is_final) {
            Next::Length(length) => Some(at + length).filter(|&end| end <= text.len()),
            _ => None,
        };
        std::iter::successors(Some(0), next).skip(1)
    }

    pub(super) fn count(self, text: &[u8]) -> u64 {
        (if let Self::Length(length) = self { text.len() / length } else { self.ends(text, true).count() }) as u64
    }

    /// Adds the whole records that `text` has beyond those already scanned.
    pub(super) fn scan(self, text: &[u8], is_final: bool, scan: &mut Scan) {
        let from = scan.at;
        for end in self.ends(&text[from..], is_final) {
            (scan.at, scan.fields) = (from + end, scan.fields + 1);
            scan.lines.push(Line { end: scan.at as u32, fields: scan.fields });
        }
        if matches!(self.next(&text[scan.at..], is_final), Next::Damaged) {
            scan.state = State::BadPrefix;
        }
    }

    /// A likely record start in a chunk that lies `offset` bytes after the first.
    pub(super) fn guess(self, text: &[u8], offset: u64) -> Option<usize> {
        let starts_chain = |&at: &usize| self.ends(&text[at..], false).nth(CHAIN - 1).is_some();
        match self {
            Self::Length(length) => {
                Some((offset.next_multiple_of(length as u64) - offset) as usize).filter(|&at| at <= text.len())
            }
            Self::Units(..) => None,
            Self::Descriptor(_) => (0..text.len()).find(starts_chain),
            Self::Joined => memchr::memmem::find(text, JOINED),
        }
    }

    /// What is wrong with the bytes from `record` on, which are no whole record.
    pub(super) fn fault(self, text: &[u8], record: usize, ends_file: bool) -> Option<Fault> {
        let rest = &text[record..];
        let (miscut, length) = match (self.next(rest, ends_file), self) {
            (Next::Damaged, _) => (Miscut::BadPrefix, DESCRIPTOR),
            _ if rest.is_empty() || !ends_file => return None,
            (_, Self::Units(expected, measure)) => {
                (Miscut::ShortRecord { found: measure.of(rest).unwrap_or(0) as usize, expected }, rest.len())
            }
            (Next::Length(expected), _) => (Miscut::ShortRecord { found: rest.len(), expected }, rest.len()),
            (Next::Unknown, _) => (Miscut::ShortRecord { found: rest.len(), expected: DESCRIPTOR }, rest.len()),
        };
        Some(Fault { problem: Problem::Miscut(miscut), record, at: record, end: record + length })
    }
}

/// Reads as the records of a blocked mainframe file, without the descriptor words of its blocks.
pub(crate) struct Unblocked<R> {
    input: R,
    file: String,
    blocks: u64,
    /// What is left of the current block.
    left: usize,
}

impl<R: BufRead> Unblocked<R> {
    pub fn new(input: R, file: &str) -> Self {
        Self { input, file: file.to_owned(), blocks: 0, left: 0 }
    }

    fn damaged(&self, how: String) -> io::Error {
        let error = Error::bad_data(format!("block {} of {} {how}", self.blocks, self.file)).coded("bad_prefix");
        io::Error::other(error.with_help("if the records are not in blocks, pass --length-prefix rdw"))
    }
}

impl<R: BufRead> Read for Unblocked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 && !self.input.fill_buf()?.is_empty() {
            let mut word = Vec::new();
            self.input.by_ref().take(DESCRIPTOR as u64).read_to_end(&mut word)?;
            self.blocks += 1;
            let length = match word[..] {
                // The top bit marks a large block, whose length fills the word.
                [a @ 0x80..=0xFF, b, c, d] => u32::from_be_bytes([a & 0x7F, b, c, d]) as usize,
                [high, low, 0, 0] => u16::from_be_bytes([high, low]).into(),
                _ => 0,
            };
            let wrong = || self.damaged(format!("starts with {word:02X?}, and not with a length and two zero bytes"));
            self.left = length.checked_sub(DESCRIPTOR).ok_or_else(wrong)?;
        }
        let room = buffer.len().min(self.left);
        let count = self.input.read(&mut buffer[..room])?;
        self.left -= count;
        if count == 0 && room > 0 {
            Err(self.damaged(format!("lacks its last {} bytes", self.left)))
        } else {
            Ok(count)
        }
    }
}
