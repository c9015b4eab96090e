//! Knows a compression by its first bytes, and undoes it.

use std::io::{self, BufRead, Read};

use async_compression::futures::bufread as decoders;
use async_compression::zstd::DParameter;
use futures::io::{AllowStdIo, AsyncReadExt};
use sirocco::{Format, inflate};

use super::blocks::{BlockCodec, Blocks, Framing};
use super::stream::Stream;
use crate::error::Error;
use crate::options::Compression;

/// The window of the usual settings of xz and zstd fits in this. Only one file at a time may use more.
pub(crate) const LARGE_WINDOW_FROM: usize = 9 << 20;
const SNAPPY_JAVA: &[u8] = b"\x82SNAPPY\0";
const SNAPPY_FRAMED: &[u8] = b"\xFF\x06\0\0sNaPpY";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Zstd,
    Bzip2,
    Xz,
    Lz4,
    Zlib,
    Deflate,
    Deflate64,
    Snappy,
    Blocks(BlockCodec, Framing),
}

pub(crate) fn is_zip(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] | [b'P', b'K', 7, 8, b'P', b'K', ..])
}

/// Whether the bytes after `x` and Ctrl-A are the rest of a row of Hive text, and not a deflate block.
fn is_hive_text(bytes: &[u8]) -> bool {
    let is_stored_block =
        matches!(*bytes, [0 | 1, low, high, not_low, not_high, ..] if (low, high) == (!not_low, !not_high));
    let is_text_byte = |byte: &u8| matches!(byte, 1..=3 | b'\t' | b'\n' | b'\r' | b' '..);
    let is_utf8 = str::from_utf8(bytes).map_or_else(|invalid| invalid.error_len().is_none(), |_| true);
    let is_mostly_ascii = 5 * bytes.iter().filter(|byte| byte.is_ascii()).count() >= 4 * bytes.len();
    !is_stored_block && bytes.iter().all(is_text_byte) && (is_utf8 || is_mostly_ascii)
}

impl Codec {
    /// How many bytes [`Self::of`] looks at.
    pub const SIGNATURE: usize = 128;

    /// Content beats the name. Those with no signature are known by `named`, or else the extension, if they look right.
    pub fn of(head: &[u8], name: &str, named: Option<Compression>) -> Option<Self> {
        let extension = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let is = |compression, extensions: &[&str]| {
            named.map_or(extensions.contains(&&*extension), |named| named == compression)
        };
        Some(match *head {
            _ if named == Some(Compression::None) => return None,
            [0x1F, 0x8B, ..] => Self::Gzip,
            // Both zstd and LZ4 may start with a frame that is to be skipped.
            [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] if is(Compression::Lz4, &["lz4"]) => Self::Lz4,
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', ..] | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, ..] => {
                Self::Bzip2
            }
            [0xFD, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [0x04, 0x22, 0x4D, 0x18, ..] => Self::Lz4,
            _ if head.starts_with(SNAPPY_FRAMED) => Self::Snappy,
            _ if head.starts_with(SNAPPY_JAVA) => Self::Blocks(BlockCodec::Snappy, Framing::Java),
            // `x` and then one of these is never UTF-8 text.
            [0x78, 0x9C, ..] | [0x78, 0xDA, 0..0x80 | 0xC0.., ..] => Self::Zlib,
            [0x78, 0x01, ref rest @ ..] if !is_hive_text(rest) => Self::Zlib,
            [method, flags, ..] if method & 15 == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31) => {
                return is(Compression::Zlib, &["deflate", "zlib", "zz"]).then_some(Self::Zlib);
            }
            // Hadoop starts with a block's length, whose high byte is no letter.
            [0..4, ..] if is(Compression::Snappy, &["snappy"]) => Self::Blocks(BlockCodec::Snappy, Framing::Hadoop),
            [0..4, ..] if is(Compression::Lz4, &["lz4"]) => Self::Blocks(BlockCodec::Lz4, Framing::Hadoop),
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Xz => "xz",
            Self::Lz4 | Self::Blocks(BlockCodec::Lz4, _) => "lz4",
            Self::Zlib => "zlib",
            Self::Deflate => "deflate",
            Self::Deflate64 => "deflate64",
            Self::Snappy | Self::Blocks(BlockCodec::Snappy, _) => "snappy",
        }
    }

    /// Whether the stream that starts with `head` asks for more than [`LARGE_WINDOW_FROM`].
    pub fn has_large_window(self, head: &[u8]) -> bool {
        matches!(self, Self::Zstd | Self::Xz)
            && self
                .member(io::Cursor::new(head.to_vec()), LARGE_WINDOW_FROM)
                .read(&mut [0])
                .is_err_and(|cause| is_over_limit(&cause))
    }

    /// Decodes every member or frame of `input`, with a window of at most `window` bytes.
    pub fn decode(self, input: Stream, file: &str, window: usize) -> Stream {
        Stream::derived(Members {
            codec: self,
            member: Some(self.member(input, window)),
            file: file.to_owned(),
            window,
        })
    }

    /// A decoder of one member.
    pub(super) fn member<R: BufRead + Send + Unpin + 'static>(self, input: R, window: usize) -> Box<dyn Decoder<R>> {
        let blocking = AllowStdIo::new;
        match self {
            Self::Gzip => Box::new(inflate::Reader::new(Format::Gzip, input)),
            Self::Zstd => {
                let most = DParameter::window_log_max(window.ilog2().min(30));
                Box::new(Polled(decoders::ZstdDecoder::with_params(blocking(input), &[most])))
            }
            Self::Bzip2 => Box::new(Polled(decoders::BzDecoder::new(blocking(input)))),
            Self::Xz => Box::new(Polled(decoders::XzDecoder::with_mem_limit(blocking(input), window as u64))),
            Self::Lz4 => Box::new(Polled(decoders::Lz4Decoder::new(blocking(input)))),
            Self::Zlib => Box::new(inflate::Reader::new(Format::Zlib, input)),
            Self::Deflate => Box::new(inflate::Reader::new(Format::Deflate, input)),
            Self::Deflate64 => Box::new(Polled(decoders::Deflate64Decoder::new(blocking(input)))),
            Self::Snappy => Box::new(snap::read::FrameDecoder::new(input)),
            Self::Blocks(codec, framing) => Box::new(Blocks::new(input, codec, framing, window / 2)),
        }
    }

    /// The error for what a decoder of `file` reported.
    pub(super) fn failure(self, file: &str, window: usize, cause: &io::Error) -> io::Error {
        let codec = self.name();
        io::Error::other(Error::inside(cause).unwrap_or_else(|| {
            if is_over_limit(cause) {
                Error::usage(format!(
                    "{file} needs a {codec} window of more than the {} MiB that the budget allows",
                    window >> 20
                ))
                .with_help("raise --memory")
            } else if cause.kind() == io::ErrorKind::UnexpectedEof || cause.to_string().contains("BufError") {
                Error::bad_data(format!("the {codec} stream of {file} ends early"))
                    .with_help("the file was cut short: copy or export it again")
            } else {
                Error::bad_data(format!("the {codec} stream of {file} is damaged: {cause}"))
                    .with_help("copy or export the file again")
            }
        }))
    }
}

/// The decoders say so only in words: "too much memory" in zstd, and "memory limit" in xz.
fn is_over_limit(cause: &io::Error) -> bool {
    cause.to_string().contains("memory")
}

/// Reads one member, and then gives back what follows it.
pub(super) trait Decoder<R>: Read + Send {
    fn into_input(self: Box<Self>) -> R;
}

/// An asynchronous decoder over a blocking reader. It is never pending.
struct Polled<D>(D);

impl<D: futures::AsyncRead + Unpin> Read for Polled<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        futures::FutureExt::now_or_never(self.0.read(buffer)).unwrap_or_else(|| Err(io::ErrorKind::WouldBlock.into()))
    }
}

macro_rules! polled_decoders {
    ($($name:ident),*) => {$(
        impl<R: BufRead + Send + Unpin> Decoder<R> for Polled<decoders::$name<AllowStdIo<R>>> {
            fn into_input(self: Box<Self>) -> R {
                self.0.into_inner().into_inner()
            }
        }
    )*};
}
polled_decoders!(ZstdDecoder, BzDecoder, XzDecoder, Lz4Decoder, Deflate64Decoder);

impl<R: BufRead + Send> Decoder<R> for inflate::Reader<R> {
    fn into_input(self: Box<Self>) -> R {
        self.into_inner()
    }
}

impl<R: Read + Send> Decoder<R> for snap::read::FrameDecoder<R> {
    fn into_input(self: Box<Self>) -> R {
        self.into_inner()
    }
}

/// One member after another. The decoders' own way to do that takes the zeros that pad a tape block for damage.
struct Members {
    codec: Codec,
    member: Option<Box<dyn Decoder<Stream>>>,
    file: String,
    window: usize,
}

impl Read for Members {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut member) = self.member.take() {
            let count = member.read(buffer).map_err(|cause| self.codec.failure(&self.file, self.window, &cause))?;
            if count > 0 || buffer.is_empty() {
                self.member = Some(member);
                return Ok(count);
            }
            let mut input = member.into_input();
            while let zeros @ 1.. = input.fill_buf()?.iter().take_while(|&&byte| byte == 0).count() {
                input.consume(zeros);
            }
            if !input.fill_buf()?.is_empty() {
                self.member = Some(self.codec.member(input, self.window));
            }
        }
        Ok(0)
    }
}
