//! Zip archives. The directory is read from the file's end; each member is then an ordinary range of bytes.

use std::io::{self, Read, Seek};
use std::ops::Range;

use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use super::codec::Codec;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::storage::SourceFile;

/// The fixed part of the header before each member's data.
const LOCAL_HEADER: usize = 30;

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub path: String,
    /// Its header and data, and perhaps a little more.
    pub range: Range<u64>,
    pub size: u64,
    packed_size: u64,
    crc: u32,
    /// `Ok(None)` if it is stored as it is, and `Err` with the reason if it cannot be read.
    codec: Result<Option<Codec>, String>,
}

/// The files in an archive, in its order.
pub(crate) fn members(archive: impl Read + Seek, file: &str) -> Result<Vec<Member>> {
    let damaged = |cause: ZipError| {
        let ours = if let ZipError::Io(cause) = &cause { Error::inside(cause) } else { None };
        ours.unwrap_or_else(|| {
            Error::bad_data(format!("{file} is not a whole zip archive: {cause}"))
                .with_help("if the file was cut short, copy it again")
        })
    };
    let archive = ZipArchive::new(archive).map_err(damaged)?;
    if archive.has_duplicate_names() {
        return Err(
            Error::bad_data(format!("{file} has two members of one name")).with_help("unpack it, and read the files")
        );
    }
    let entries =
        (0..archive.len()).map(|n| archive.by_index_data(n)).collect::<Result<Vec<_>, _>>().map_err(damaged)?;
    let mut starts: Vec<u64> = entries.iter().map(|entry| entry.header_start()).collect();
    starts.sort_unstable();
    let member = |entry: &zip::read::ZipFileEntry<'_>| {
        let start = entry.header_start();
        // The length of a member's own header is not in the directory, so its range runs up to the next member.
        let next = starts.get(starts.partition_point(|&other| other <= start)).copied();
        let codec = match entry.compression() {
            _ if entry.encrypted() => Err("is encrypted".to_owned()),
            CompressionMethod::STORE => Ok(None),
            CompressionMethod::DEFLATE => Ok(Some(Codec::Deflate)),
            CompressionMethod::DEFLATE64 => Ok(Some(Codec::Deflate64)),
            CompressionMethod::BZIP2 => Ok(Some(Codec::Bzip2)),
            CompressionMethod::ZSTD => Ok(Some(Codec::Zstd)),
            CompressionMethod::XZ => Ok(Some(Codec::Xz)),
            other => Err(format!("is compressed by a method that Flatwater lacks, {other}")),
        };
        Ok(Member {
            path: entry.name().map_err(damaged)?.replace('\\', "/"),
            range: start..next.unwrap_or(archive.central_directory_start()).max(start),
            size: entry.size(),
            packed_size: entry.compressed_size(),
            crc: entry.crc32(),
            codec,
        })
    };
    entries.iter().filter(|entry| !entry.is_dir() && !entry.is_symlink()).map(member).collect()
}

impl Member {
    pub fn as_file_of(&self, archive: &SourceFile) -> SourceFile {
        let (name, member) = (format!("{}!{}", archive.name, self.path), Some(self.path.clone()));
        SourceFile { name, member, size: Some(self.size), ..archive.clone() }
    }

    /// Whether its compression has a window of a size that the member chooses.
    pub fn has_window(&self) -> bool {
        matches!(self.codec, Ok(Some(Codec::Zstd | Codec::Xz)))
    }

    /// The member's content, from the bytes of its range. It fails at its end if its size or checksum is wrong.
    pub fn unpack(&self, mut range: Stream, file: &str, window: usize) -> Result<Stream> {
        let codec = self.codec.clone().map_err(|reason| {
            Error::bad_data(format!("{file} {reason}")).with_help("unpack it first, or leave it out with --member")
        })?;
        let header = range.peek(LOCAL_HEADER);
        let [b'P', b'K', 3, 4, .., name_low, name_high, extra_low, extra_high] = header[..] else {
            return Err(range
                .failure()
                .cloned()
                .unwrap_or_else(|| damaged(file, "has no header where the directory says")));
        };
        let rest = u64::from(u16::from_le_bytes([name_low, name_high]))
            + u64::from(u16::from_le_bytes([extra_low, extra_high]));
        io::copy(&mut range.by_ref().take(LOCAL_HEADER as u64 + rest), &mut io::sink())
            .map_err(|cause| Error::io(format_args!("read {file}"), &cause))?;
        let packed = range.take(self.packed_size);
        let content: Box<dyn Read + Send> = match codec {
            Some(codec) => codec.member(packed, window),
            None => Box::new(packed),
        };
        let (crc, file) = (crc32fast::Hasher::new(), file.to_owned());
        Ok(Stream::derived(Checked { content, codec, window, left: self.size, crc, expected_crc: self.crc, file }))
    }
}

fn damaged(file: &str, how: &str) -> Error {
    Error::bad_data(format!("the zip member {file} {how}")).with_help("copy or export the archive again")
}

struct Checked {
    content: Box<dyn Read + Send>,
    codec: Option<Codec>,
    window: usize,
    left: u64,
    crc: crc32fast::Hasher,
    expected_crc: u32,
    file: String,
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer).map_err(|cause| match self.codec {
            Some(codec) => codec.failure(&self.file, self.window, &cause),
            None => cause,
        })?;
        let is_end = count == 0 && !buffer.is_empty();
        self.crc.update(&buffer[..count]);
        let how = match self.left.checked_sub(count as u64) {
            None => "is longer than the directory says",
            Some(1..) if is_end => "is shorter than the directory says",
            Some(_) if is_end && self.crc.clone().finalize() != self.expected_crc => "has the wrong checksum",
            Some(left) => {
                self.left = left;
                return Ok(count);
            }
        };
        Err(io::Error::other(damaged(&self.file, how)))
    }
}
