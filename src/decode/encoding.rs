//! Character encodings to UTF-8.
//!
//! Each says where its bytes may be cut, so that the pieces are decoded apart, on all workers. A byte that is not
//! valid becomes a sequence that is not valid UTF-8 either, and is then reported like any other, in its place.

use std::sync::Arc;

use bytes::Bytes;
use encoding_rs::{Decoder, DecoderResult};

use super::pairs::Pairs;
use super::stream::Stream;
use crate::error::{Error, Result};

/// Stands for one invalid byte, whose two halves follow in the low bits of two continuation bytes.
pub(crate) const INVALID_MARK: u8 = 0xFF;

#[derive(Clone, Debug)]
pub(crate) struct Encoding {
    /// As the user spelled it, and as it is registered.
    pub name: String,
    pub label: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Utf8,
    /// Each byte's UTF-8, with its length in the last place, and whether ASCII stands for itself.
    Table(Arc<[[u8; 4]; 256]>, bool),
    Utf16 {
        big_endian: bool,
    },
    Utf32 {
        big_endian: bool,
    },
    EastAsian(Arc<Pairs>),
}

/// How to tell, from decoded text, how many bytes it was in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Bytes,
    /// The size of a character, and what one beyond U+FFFF adds to that.
    Characters(u8, u8),
    Unknown,
}

impl Measure {
    pub fn of(self, text: &[u8]) -> Option<u64> {
        match self {
            Self::Bytes => Some(text.len() as u64),
            Self::Characters(size, more) => {
                let characters = count(text, |byte| byte & 0xC0 != 0x80);
                let large = if more > 0 { count(text, |byte| byte & 0xF8 == 0xF0) } else { 0 };
                Some(characters * u64::from(size) + large * u64::from(more))
            }
            Self::Unknown => None,
        }
    }

    /// What one byte of decoded text adds. A character is counted at its first.
    #[inline(always)]
    pub fn of_lead(self, byte: u8) -> usize {
        match self {
            Self::Characters(size, more) if byte & 0xC0 != 0x80 => {
                usize::from(size + if byte & 0xF8 == 0xF0 { more } else { 0 })
            }
            Self::Characters(..) => 0,
            Self::Bytes | Self::Unknown => 1,
        }
    }
}

/// In bytes, a stretch at a time, which the compiler turns into vector instructions.
fn count(text: &[u8], test: impl Fn(u8) -> bool) -> u64 {
    let (stretches, rest) = text.as_chunks::<192>();
    let sum = |stretch: &[u8]| u64::from(stretch.iter().fold(0u8, |sum, &byte| sum + u8::from(test(byte))));
    stretches.iter().map(|stretch| sum(stretch)).sum::<u64>() + sum(rest)
}

impl Encoding {
    pub fn utf8() -> Self {
        Self { name: "UTF-8".into(), label: "UTF-8".into(), kind: Kind::Utf8 }
    }

    pub fn named(name: &str) -> Result<Self> {
        let (kind, label) = Kind::named(name).ok_or_else(|| {
            Error::usage(format!("--encoding '{name}' is not an encoding that Flatwater knows")).with_help(
                "some that it knows: utf-8, utf-16le, windows-1252, latin-1, shift-jis, gb18030, cp850, cp037",
            )
        })?;
        Ok(if let Kind::Utf8 = kind { Self::utf8() } else { Self { name: name.to_owned(), label, kind } })
    }

    /// The encoding that a byte-order mark announces, and the mark's length.
    pub fn from_bom(head: &[u8]) -> Option<(Self, usize)> {
        let (name, length) = match head {
            [0xEF, 0xBB, 0xBF, ..] => ("UTF-8", 3),
            [0xFF, 0xFE, 0, 0, ..] => ("UTF-32LE", 4),
            [0, 0, 0xFE, 0xFF, ..] => ("UTF-32BE", 4),
            [0xFF, 0xFE, ..] => ("UTF-16LE", 2),
            [0xFE, 0xFF, ..] => ("UTF-16BE", 2),
            [0x84, 0x31, 0x95, 0x33, ..] => ("GB18030", 4),
            _ => return None,
        };
        Some((Self::named(name).ok()?, length))
    }

    pub fn is_utf8(&self) -> bool {
        matches!(self.kind, Kind::Utf8)
    }

    /// Whether a text of only ASCII bytes is that ASCII.
    #[inline]
    pub fn keeps_ascii(&self) -> bool {
        matches!(self.kind, Kind::Utf8 | Kind::Table(_, true) | Kind::EastAsian(_))
    }

    /// The byte that is a space wherever it stands, if there is one.
    #[inline]
    pub fn space(&self) -> Option<u8> {
        match &self.kind {
            Kind::Table(table, _) if table[0x40][0] == b' ' => Some(0x40),
            Kind::Utf16 { .. } | Kind::Utf32 { .. } => None,
            _ => Some(b' '),
        }
    }

    pub fn is_ebcdic(&self) -> bool {
        self.space() == Some(0x40)
    }

    /// Whether a byte's meaning depends on all that came before it, so that it must go through a [`TextReader`](super::TextReader).
    pub fn is_stateful(&self) -> bool {
        matches!(&self.kind, Kind::EastAsian(pairs) if pairs.encoding == encoding_rs::ISO_2022_JP)
    }

    pub fn measure(&self) -> Measure {
        match self.kind {
            Kind::Utf8 => Measure::Bytes,
            Kind::Table(..) => Measure::Characters(1, 0),
            Kind::Utf16 { .. } => Measure::Characters(2, 2),
            Kind::Utf32 { .. } => Measure::Characters(4, 0),
            Kind::EastAsian(_) => Measure::Unknown,
        }
    }

    /// How many stored bytes give at least one byte of text.
    pub fn least_character_size(&self) -> usize {
        if let Measure::Characters(size, _) = self.measure() { usize::from(size) } else { 1 }
    }

    /// A delimiter or the like as UTF-8. One that was spelled as other bytes is in this encoding.
    pub fn decode_mark(&self, flag: &str, mark: &[u8]) -> Result<Vec<u8>> {
        let text =
            if str::from_utf8(mark).is_ok() { mark.to_vec() } else { self.decode_all(mark.to_vec().into()).into() };
        String::from_utf8(text).map(Vec::from).map_err(|_| {
            Error::usage(format!("{flag} has bytes that are not valid {}", self.name))
                .with_help("name the encoding that they are in, as in --encoding latin-1")
        })
    }

    pub fn decode_all(&self, bytes: Bytes) -> Bytes {
        if self.is_utf8() {
            return bytes;
        }
        let mut text = Vec::new();
        let length = self.decode(&bytes, &mut text);
        Bytes::copy_from_slice(&text[..length])
    }

    /// The length of the longest start of `bytes` that can be decoded without what follows.
    pub fn whole(&self, bytes: &[u8]) -> usize {
        match self.kind {
            Kind::Utf8 | Kind::Table(..) => bytes.len(),
            Kind::Utf16 { big_endian } => {
                let even = bytes.len() & !1;
                let is_half = even > 0 && bytes[even - 1 - usize::from(big_endian)] & 0xFC == 0xD8;
                even - 2 * usize::from(is_half)
            }
            Kind::Utf32 { .. } => bytes.len() & !3,
            // In none of them is a byte below `0` ever the second of a character.
            Kind::EastAsian(_) => bytes.iter().rposition(|&byte| byte < b'0').map_or(0, |at| at + 1),
        }
    }

    /// The next bytes of `stream` that can be decoded on their own: about `size` of them, or all that are left.
    /// Beyond `most` bytes with no place to cut, it cuts anyway: that record is too long in any case.
    pub fn next_whole(&self, stream: &mut Stream, size: usize, most: usize) -> Result<Option<Bytes>> {
        let Some(block) = stream.next_block()? else { return Ok(None) };
        let mut wanted = size.min(block.len());
        stream.unread(block);
        loop {
            let bytes = stream.peek(wanted);
            let length = match self.whole(&bytes) {
                0 if bytes.len() == wanted && wanted <= most => {
                    wanted = 2 * wanted + 4;
                    continue;
                }
                0 => stream.failure().cloned().map_or(Ok(bytes.len()), Err)?,
                length => length,
            };
            stream.skip(length);
            return Ok(Some(bytes.slice(..length)));
        }
    }

    /// Decodes `bytes` into the start of `out`, which it grows as needed, and returns the length of the text.
    pub fn decode(&self, bytes: &[u8], out: &mut Vec<u8>) -> usize {
        // No byte gives more than three, and a character is written as four.
        if out.len() < 3 * bytes.len() + 16 {
            out.resize(3 * bytes.len() + 16, 0);
        }
        let whole = |encoding: &'static encoding_rs::Encoding, bytes: &[u8], out: &mut [u8]| {
            run(&mut encoding.new_decoder_without_bom_handling(), bytes, true, out)
        };
        match &self.kind {
            Kind::Utf8 => {
                out[..bytes.len()].copy_from_slice(bytes);
                bytes.len()
            }
            Kind::Table(table, keeps_ascii) => by_table(table, *keeps_ascii, bytes, out),
            Kind::Utf16 { big_endian } => {
                whole(if *big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE }, bytes, out)
            }
            Kind::EastAsian(pairs) if self.is_stateful() => whole(pairs.encoding, bytes, out),
            Kind::EastAsian(pairs) => {
                let (mut rest, mut written) = (bytes, 0);
                while !rest.is_empty() {
                    let (read, made) = pairs.decode(rest, &mut out[written..]);
                    // Where one character is rare, so are its neighbours.
                    let end = rest.iter().skip(read + 256).position(|&byte| byte < b'0');
                    let end = end.map_or(rest.len(), |at| read + 256 + at + 1);
                    written += made + whole(pairs.encoding, &rest[read..end], &mut out[written + made..]);
                    rest = &rest[end..];
                }
                written
            }
            Kind::Utf32 { big_endian } => bytes.chunks(4).fold(0, |at, unit| {
                let number = unit.try_into().map(if *big_endian { u32::from_be_bytes } else { u32::from_le_bytes });
                match number.ok().and_then(char::from_u32) {
                    Some(c) => at + c.encode_utf8(&mut out[at..]).len(),
                    None => at + mark_invalid(unit, &mut out[at..]),
                }
            }),
        }
    }
}

pub(super) fn mark_invalid(bytes: &[u8], out: &mut [u8]) -> usize {
    for (byte, mark) in bytes.iter().zip(out.as_chunks_mut::<3>().0) {
        mark.copy_from_slice(&[INVALID_MARK, 0x80 | byte >> 4, 0x80 | byte & 15]);
    }
    3 * bytes.len()
}

fn by_table(table: &[[u8; 4]; 256], keeps_ascii: bool, bytes: &[u8], out: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    while read < bytes.len() {
        // Sixteen bytes are copied blindly, and then as many of them are kept as were ASCII.
        if keeps_ascii && let Some(sixteen) = bytes[read..].first_chunk::<16>() {
            out[written..written + 16].copy_from_slice(sixteen);
            let high = u128::from_le_bytes(*sixteen) & u128::from_le_bytes([0x80; 16]);
            if high == 0 {
                (read, written) = (read + 16, written + 16);
                continue;
            }
            let ascii = high.trailing_zeros() as usize / 8;
            (read, written) = (read + ascii, written + ascii);
        }
        let stretch = if keeps_ascii { &bytes[read..bytes.len().min(read + 4)] } else { bytes };
        for &byte in stretch {
            let entry = table[usize::from(byte)];
            out[written..written + 4].copy_from_slice(&entry);
            written += usize::from(entry[3]);
        }
        read += stretch.len();
    }
    written
}

/// Decodes all of `bytes`. `out` has room for three times as many, and a few.
pub(super) fn run(decoder: &mut Decoder, bytes: &[u8], is_last: bool, out: &mut [u8]) -> usize {
    let (mut read, mut written) = (0, 0);
    loop {
        let (result, taken, made) =
            decoder.decode_to_utf8_without_replacement(&bytes[read..], &mut out[written..], is_last);
        (read, written) = (read + taken, written + made);
        match result {
            DecoderResult::InputEmpty => return written,
            DecoderResult::OutputFull => unreachable!("no byte gives more than three"),
            DecoderResult::Malformed(length, after) => {
                // Its first byte stands for the whole sequence. That may have come with the call before.
                let first = bytes.get(read.saturating_sub(usize::from(length + after)));
                written += mark_invalid(&[first.copied().unwrap_or(0)], &mut out[written..]);
            }
        }
    }
}
