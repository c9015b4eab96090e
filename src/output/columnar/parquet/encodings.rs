//! Parquet's PLAIN and hybrid run-length encodings, and the compression of a page.

use super::word_snappy;
use crate::error::{Error, Result};
use crate::options::OutCompression;

/// How PLAIN encoding stores one value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PlainLayout {
    /// A four-byte length, and then the text.
    LengthPrefixed,
    FixedWidth(usize),
}

impl PlainLayout {
    #[inline(always)]
    pub fn append_text(text: &[u8], output: &mut Vec<u8>) {
        output.extend_from_slice(&(text.len() as u32).to_le_bytes());
        output.extend_from_slice(text);
    }

    /// Each encoded value of `plain`, with its length prefix.
    pub fn split_values(self, mut plain: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let length = match self {
                Self::LengthPrefixed => size_of::<u32>() + u32::from_le_bytes(*plain.first_chunk()?) as usize,
                Self::FixedWidth(width) => width,
            };
            plain.split_off(..length)
        })
    }

    pub fn strip_prefix(self, value: &[u8]) -> &[u8] {
        if self == Self::LengthPrefixed { &value[size_of::<u32>()..] } else { value }
    }
}

pub(super) fn varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn zigzag(number: i64, out: &mut Vec<u8>) {
    varint((number << 1 ^ number >> 63) as u64, out);
}

/// Adds `count` numbers of `width` bits each, the lowest bit first, and zeros for those that `numbers` lacks.
/// The width is at most 56.
#[inline(always)]
pub(super) fn pack(numbers: impl Iterator<Item = u64>, count: usize, width: u32, out: &mut Vec<u8>) {
    let (start, length) = (out.len(), (count * width as usize).div_ceil(8));
    out.resize(start + length + 8, 0);
    let (room, mut at, mut held, mut bits) = (&mut out[start..], 0, 0_u64, 0);
    for number in numbers {
        held |= number << bits;
        room[at..at + 8].copy_from_slice(&held.to_le_bytes());
        bits += width;
        (at, held, bits) = (at + bits as usize / 8, held >> (bits & 56), bits % 8);
    }
    out.truncate(start + length);
}

/// The hybrid of run lengths and packed bits, as one run of either kind.
#[inline(always)]
pub(super) fn hybrid<T: Copy + PartialEq + Into<u64>>(numbers: &[T], width: u32, out: &mut Vec<u8>) {
    match numbers {
        [] => {}
        [first, rest @ ..]
            if rest.chunks(64).all(|some| some.iter().fold(true, |all, number| all & (number == first))) =>
        {
            varint((numbers.len() as u64) << 1, out);
            out.extend_from_slice(&(*first).into().to_le_bytes()[..width.div_ceil(8) as usize]);
        }
        _ => {
            let groups = numbers.len().div_ceil(8);
            varint((groups as u64) << 1 | 1, out);
            pack(numbers.iter().map(|&number| number.into()), groups * 8, width, out);
        }
    }
}

/// Adds `bytes` as they are, in Snappy's format.
pub(super) fn literal(bytes: &[u8], out: &mut Vec<u8>) {
    /// The length, less one, is in the next four bytes.
    const LONG_LITERAL: u8 = 63 << 2;
    if let Some(less_one) = (bytes.len() as u32).checked_sub(1) {
        out.push(LONG_LITERAL);
        out.extend_from_slice(&less_one.to_le_bytes());
        out.extend_from_slice(bytes);
    }
}

/// What a page holds, which selects its Snappy compressor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PageContent {
    /// It ends with this many doubles.
    Doubles(usize),
    /// It ends with this many 64-bit integers.
    Integers(usize),
    Other,
}

/// A worker's compressors, made when they are first needed.
#[derive(Default)]
pub(super) struct Compressor {
    snappy: Option<Box<snap::raw::Encoder>>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
    room: Vec<u8>,
}

impl Compressor {
    pub fn compress(&mut self, codec: OutCompression, plain: &[u8], content: PageContent) -> Result<Vec<u8>> {
        let failed = |cause| Error::io("compress a Parquet page", &cause);
        match (codec, word_snappy::WordLayout::choose(plain, content)) {
            (OutCompression::None | OutCompression::Gzip, _) => Ok(plain.to_vec()),
            (OutCompression::Snappy, Some(layout)) => {
                self.room.clear();
                word_snappy::compress(plain, layout, &mut self.room);
                Ok(self.room.clone())
            }
            (OutCompression::Snappy, None) => {
                self.room.resize(self.room.len().max(snap::raw::max_compress_len(plain.len())), 0);
                let encoder = self.snappy.get_or_insert_with(|| Box::new(snap::raw::Encoder::new()));
                let length = encoder.compress(plain, &mut self.room).map_err(|cause| failed(cause.into()))?;
                Ok(self.room[..length].to_vec())
            }
            (OutCompression::Zstd, _) => match &mut self.zstd {
                Some(zstd) => zstd.compress(plain),
                none => none.insert(zstd::bulk::Compressor::new(1).map_err(failed)?).compress(plain),
            }
            .map_err(failed),
        }
    }
}
