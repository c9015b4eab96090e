//! Joins each record of a table to its memos, so that a chunk holds all that its rows need and no more than its size.
//!
//! A joined record is a [`Frame::Joined`](crate::records::frame::Frame) prefix, the record, and for each memo field a
//! length in four bytes and the memo.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use super::{DELETED, END, Header};
use crate::records::frame::JOINED;

/// The size of a memo file's header, and of its blocks unless that says otherwise.
const BLOCK: u64 = 512;
/// Starts a memo of dBASE IV and later, before its length.
const COUNTED: [u8; 4] = [0xFF, 0xFF, 8, 0];

/// Why a memo cannot be had. In a joined record, it stands in the place of the length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum BadMemo {
    NoBlockNumber = u32::MAX,
    BeyondTheFile = u32::MAX - 1,
    TooLong = u32::MAX - 2,
}

/// Takes the first of a joined record's memos. A record that has not been joined has empty ones.
pub(super) fn take<'a>(memos: &mut &'a [u8]) -> Result<&'a [u8], BadMemo> {
    let Some((length, rest)) = memos.split_first_chunk() else { return Ok(&[]) };
    let (length, all) =
        (u32::from_le_bytes(*length), [BadMemo::NoBlockNumber, BadMemo::BeyondTheFile, BadMemo::TooLong]);
    let memo;
    (memo, *memos) = rest.split_at_checked(length as usize).unwrap_or((&[], rest));
    all.into_iter().find(|&why| why as u32 == length).map_or(Ok(memo), Err)
}

/// Reads as the joined records of a table whose header has been taken.
pub(crate) struct Joiner<R, M> {
    records: R,
    record_length: usize,
    fields: Vec<Range<usize>>,
    memos: MemoFile<M>,
    max_record_size: usize,
    joined: io::Cursor<Vec<u8>>,
}

struct MemoFile<M> {
    reader: BufReader<M>,
    /// Where the reader is. Memos mostly lie in order, so moving by a little keeps its buffer.
    at: u64,
    size: u64,
    block: u64,
    is_fox: bool,
}

impl<R: BufRead, M: Read + Seek> Joiner<R, M> {
    /// `is_fox` tells an `.fpt` file from a `.dbt`.
    pub fn new(
        header: &Header,
        records: R,
        (mut memos, is_fox): (M, bool),
        max_record_size: usize,
    ) -> io::Result<Self> {
        let (size, mut head) = (memos.seek(SeekFrom::End(0))?, Vec::new());
        memos.rewind()?;
        memos.by_ref().take(BLOCK).read_to_end(&mut head)?;
        let at = head.len() as u64;
        head.resize(BLOCK as usize, 0);
        let block = match header.version {
            _ if is_fox => u16::from_be_bytes([head[6], head[7]]),
            0x83 | 0x03 => 0,
            _ => u16::from_le_bytes([head[20], head[21]]),
        };
        let (reader, block) =
            (BufReader::with_capacity(16 << 10, memos), if block == 0 { BLOCK } else { block.into() });
        let (fields, record_length, memos) =
            (header.memo_fields(), header.record_length, MemoFile { reader, at, size, block, is_fox });
        Ok(Self { records, record_length, fields, memos, max_record_size, joined: io::Cursor::default() })
    }

    /// Leaves nothing if there is no whole record.
    fn join_next(&mut self) -> io::Result<()> {
        self.joined.set_position(0);
        let (out, start) = (self.joined.get_mut(), JOINED.len() + 4);
        out.clear();
        out.extend_from_slice(JOINED);
        out.resize(start, 0);
        if self.records.by_ref().take(self.record_length as u64).read_to_end(out)? < self.record_length {
            out.clear();
            return Ok(());
        }
        for field in self.fields.iter().filter(|_| ![DELETED, END].contains(&out[start])).cloned().collect::<Vec<_>>() {
            let (block, at) = (block_number(&out[start..][field]), out.len() + 4);
            out.resize(at, 0);
            let outcome = match block {
                None => Err(BadMemo::NoBlockNumber),
                Some(0) => Ok(()),
                Some(block) => self.memos.read(block, self.max_record_size.saturating_sub(at) as u64, out)?,
            };
            out.truncate(if outcome.is_ok() { usize::MAX } else { at });
            let length = outcome.map_or_else(|why| why as u32, |()| (out.len() - at) as u32);
            out[at - 4..at].copy_from_slice(&length.to_le_bytes());
        }
        let length = out.len() as u32;
        out[JOINED.len()..start].copy_from_slice(&length.to_le_bytes());
        Ok(())
    }
}

fn block_number(field: &[u8]) -> Option<u64> {
    match <[u8; 4]>::try_from(field) {
        _ if field.iter().all(|byte| b" \0".contains(byte)) && (field.len() > 4 || field == b"    ") => Some(0),
        Ok(bytes) => Some(u32::from_le_bytes(bytes).into()),
        Err(_) => str::from_utf8(field).ok()?.trim_matches([' ', '\0']).parse().ok(),
    }
}

impl<M: Read + Seek> MemoFile<M> {
    /// Adds the memo that starts in `block`, if it has no more than `most` bytes.
    fn read(&mut self, block: u64, most: u64, out: &mut Vec<u8>) -> io::Result<Result<(), BadMemo>> {
        let (start, before) = (block * self.block, out.len());
        let Some(left @ 1..) = self.size.checked_sub(start) else { return Ok(Err(BadMemo::BeyondTheFile)) };
        self.go_to(start)?;
        let mut head = [0; 8];
        self.reader.read_exact(&mut head[..left.min(8) as usize])?;
        self.at += left.min(8);
        let length = match head {
            [.., a, b, c, d] if self.is_fox => u64::from(u32::from_be_bytes([a, b, c, d])),
            [.., a, b, c, d] if head[..4] == COUNTED => u64::from(u32::from_le_bytes([a, b, c, d])).saturating_sub(8),
            // dBASE III ends a memo with a mark.
            _ => {
                self.go_to(start)?;
                self.at += self.reader.by_ref().take(most + 1).read_until(END, out)? as u64;
                let is_ended = out.len() > before && out.pop_if(|last| *last == END).is_some();
                return Ok(if is_ended {
                    Ok(())
                } else if self.at == self.size {
                    Err(BadMemo::BeyondTheFile)
                } else {
                    Err(BadMemo::TooLong)
                });
            }
        };
        if 8 + length > left || length > most {
            return Ok(Err(if 8 + length > left { BadMemo::BeyondTheFile } else { BadMemo::TooLong }));
        }
        out.resize(before + length as usize, 0);
        self.at += length;
        self.reader.read_exact(&mut out[before..]).map(Ok)
    }

    fn go_to(&mut self, place: u64) -> io::Result<()> {
        self.reader.seek_relative(place as i64 - std::mem::replace(&mut self.at, place) as i64)
    }
}

impl<R: BufRead, M: Read + Seek> Read for Joiner<R, M> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.joined.fill_buf()?.is_empty() {
            self.join_next()?;
        }
        self.joined.read(buffer)
    }
}
