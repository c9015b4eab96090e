//! gzip and zstd for text outputs. Pieces are compressed apart, on any thread, and joined in order.
//!
//! A gzip file is a single member all the same, because some readers stop after the first without a word.

use crc32fast::Hasher;
use sirocco::deflate::{self, Flush, Level};

use crate::error::{Error, Result};

/// Below the usual ones, because compressing takes most of such a job's time.
const GZIP_LEVEL: Level = Level::new(4);
const ZSTD_LEVEL: i32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    /// A name without the extension of its compression, and that compression.
    pub fn of_name(name: &str) -> (&str, Option<Self>) {
        match name.rsplit_once('.').map(|(inner, extension)| (inner, extension.to_ascii_lowercase())) {
            Some((inner, extension)) if extension == "gz" || extension == "gzip" => (inner, Some(Self::Gzip)),
            Some((inner, extension)) if extension == "zst" || extension == "zstd" => (inner, Some(Self::Zstd)),
            _ => (name, None),
        }
    }

    pub(super) fn opening(self) -> &'static [u8] {
        if self == Self::Gzip { &[0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF] } else { &[] }
    }

    /// An empty last block and gzip's trailer, or an empty frame, without which a file of no rows would not be zstd.
    pub(super) fn closing(self, content: Content) -> Vec<u8> {
        match self {
            Self::Gzip => {
                [&[3, 0][..], &content.checksum.to_le_bytes(), &(content.length as u32).to_le_bytes()].concat()
            }
            Self::Zstd if content.length == 0 => vec![0x28, 0xB5, 0x2F, 0xFD, 0x20, 0, 1, 0, 0],
            Self::Zstd => Vec::new(),
        }
    }
}

/// What some compressed bytes stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Content {
    checksum: u32,
    pub length: u64,
}

impl Content {
    pub fn add(&mut self, next: Self) {
        let [mut own, other] =
            [*self, next].map(|content| Hasher::new_with_initial_len(content.checksum, content.length));
        own.combine(&other);
        *self = Self { checksum: own.finalize(), length: self.length + next.length };
    }
}

/// One compressed piece.
#[derive(Default)]
pub(super) struct Packed {
    pub bytes: Vec<u8>,
    pub content: Content,
}

/// A thread's reusable compressors.
#[derive(Default)]
pub(super) struct Packer {
    gzip: Option<Box<deflate::Encoder>>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

impl Packer {
    pub fn pack(&mut self, packing: Packing, plain: &[u8], packed: &mut Packed) -> Result<()> {
        let (out, failed) = (&mut packed.bytes, |cause| Error::io("compress the output", &cause));
        packed.content = Content { checksum: 0, length: plain.len() as u64 };
        out.clear();
        if packing == Packing::Zstd {
            let zstd = match &mut self.zstd {
                Some(zstd) => zstd,
                none => none.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL).map_err(failed)?),
            };
            out.reserve(zstd::zstd_safe::compress_bound(plain.len()));
            return zstd
                .include_checksum(true)
                .and_then(|()| zstd.compress_to_buffer(plain, out))
                .map(drop)
                .map_err(failed);
        }
        let encoder =
            self.gzip.get_or_insert_with(|| Box::new(deflate::Encoder::new(sirocco::Format::Deflate, GZIP_LEVEL)));
        encoder.reset();
        packed.content.checksum = crc32fast::hash(plain);
        loop {
            let start = out.len();
            out.resize(start + plain.len() / 2 + 1024, 0);
            let progress = encoder.compress(plain, &mut out[start..], Flush::Sync);
            let (length, is_full) = (progress.output.len(), progress.full);
            out.truncate(start + length);
            if !is_full {
                return Ok(());
            }
        }
    }
}
