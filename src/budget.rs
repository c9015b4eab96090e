//! Divides the memory and the open files of a job among its stages, once, before it starts.
//!
//! No stage borrows from another while the job runs, so none can starve another.

use std::fs;

use crate::error::{Error, Result};

const MIB: usize = 1 << 20;
/// Below this, a split between two buckets has no room for two upload parts.
const LEAST_MEMORY: usize = 48 * MIB;
/// Code, stacks, TLS and the allocator's own slack.
const PROCESS: usize = 12 * MIB;
/// A record in hand, the next one being gathered, and the output of the first.
const COPIES_OF_A_RECORD: usize = 3;
/// A chunk's bytes, its index and its formatted rows, as a multiple of its size.
const COPIES_OF_A_CHUNK: usize = 8;
/// The same if its lines or fields are a byte long. Chunks are made smaller where the budget has no room for that.
const COPIES_OF_A_DENSE_CHUNK: usize = 20;
/// Enough that a worker has something to do while its neighbour holds the head of the line.
const CHUNKS_PER_THREAD: usize = 3;
/// With its index and output, a chunk of this size stays in a core's second-level cache.
const CHUNK: usize = 256 << 10;
/// A chunk becomes one page of each column, or one batch, and readers do better with larger ones.
const COLUMNAR_CHUNK: usize = 1 << 20;
/// Enough requests in flight to fill a 50 Gbit link from a bucket, and few enough to stay under its request rate.
const RANGES: usize = 256;
/// A converted column's buffers in every chunk, its pages and its dictionary, with room for the rest of the job.
const COLUMN: usize = 32 << 10;
/// One decompressing thread, with a window of the usual size.
const DECODER: usize = 10 * MIB;
/// S3 refuses a smaller part unless it is the last one.
const LEAST_PART: usize = 5 * MIB;
/// Standard streams, the runtime's own, folders being listed and name lookups.
const RESERVED_FILES: usize = 24;

/// What the user fixed. The rest is chosen to fit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Wishes {
    pub memory: Option<usize>,
    pub threads: Option<usize>,
    pub chunk_size: Option<usize>,
    pub max_record_size: Option<usize>,
    pub block_size: Option<usize>,
    pub read_ahead: Option<usize>,
}

/// Which stages a job has.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    pub downloads: bool,
    pub pages: bool,
    pub uploads: bool,
    pub columns: bool,
    /// Whether a chunk of a pipe or a download must be filled, so that its size does not depend on timing.
    pub full_chunks: bool,
}

/// Each stage's share, in bytes unless the name says otherwise.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub memory: usize,
    pub threads: usize,
    pub chunk_size: usize,
    /// The most chunks between reading and writing.
    pub chunks: usize,
    pub max_record_size: usize,
    /// The read-ahead, and the decoding of compressed files.
    pub fetch: usize,
    /// The threads that open and decompress files, and how many files they may have open ahead of the workers.
    pub openers: usize,
    pub files_ahead: usize,
    pub block_size: usize,
    /// The most ranges requested and not yet handed to a worker.
    pub read_ahead: usize,
    /// A split's gathered rows and its table of values, or a Parquet file's row group.
    pub pages: usize,
    pub uploads: usize,
    pub part_size: usize,
    /// How many files or sockets each of reading and writing may hold open.
    pub open_files: usize,
    /// How many columns may be converted, and whether all are, because the output is columnar.
    pub converted_columns: usize,
    pub is_columnar: bool,
    pub fills_chunks: bool,
}

impl Budget {
    pub fn divide(wishes: Wishes, needs: Needs) -> Result<Self> {
        let memory = total(wishes.memory);
        if memory < LEAST_MEMORY {
            return Err(Error::usage(format!("--memory must be at least {}MiB", LEAST_MEMORY / MIB)));
        }
        // Offsets within a record are 32 bits wide.
        let max_record_size = within("--max-record-size", wishes.max_record_size, (memory / 8).min(1 << 30))?
            .unwrap_or((memory / 16).min(16 * MIB));
        let threads = wishes.threads.unwrap_or_else(cores);
        let (copies, largest) =
            if needs.columns { (COPIES_OF_A_CHUNK, COLUMNAR_CHUNK) } else { (COPIES_OF_A_DENSE_CHUNK, CHUNK) };
        let roomy_chunk = memory / 5 / copies / threads.max(1).saturating_mul(CHUNKS_PER_THREAD);
        let chunk_size = within("--chunk-size", wishes.chunk_size, (memory / 4 / COPIES_OF_A_CHUNK).min(1 << 28))?
            .unwrap_or(1 << roomy_chunk.clamp(CHUNK / 4, largest).ilog2());

        let open_files = (open_file_limit().saturating_sub(RESERVED_FILES) / 2).max(2);
        let per_chunk = COPIES_OF_A_CHUNK * chunk_size.max(CHUNK / 4);
        // A chunk may be all that is left of its file, and keeps that file open.
        let chunks = threads.saturating_mul(CHUNKS_PER_THREAD).min(memory / 5 / per_chunk).min(open_files / 2).max(1);

        let spare = memory.saturating_sub(PROCESS + COPIES_OF_A_RECORD * max_record_size + chunks * per_chunk);
        let weights = [
            if needs.downloads { 3 } else { 1 },
            usize::from(needs.pages || needs.columns) * 2,
            usize::from(needs.uploads) * 4,
        ];
        let [fetch, pages, uploads] = weights.map(|weight| spare / weights.iter().sum::<usize>().max(1) * weight);
        let part_size = (uploads / 16 / MIB * MIB).clamp(LEAST_PART, 64 * MIB);
        let fetch = fetch.max(2 * MIB);
        let block_size = within("--block-size", wishes.block_size, (fetch / 2).min(1 << 30))?
            .unwrap_or_else(|| (fetch / RANGES / CHUNK * CHUNK).clamp(CHUNK, 8 * MIB));
        Ok(Self {
            memory,
            threads: threads.min(chunks),
            chunk_size,
            chunks,
            max_record_size,
            fetch,
            openers: threads.min(fetch / (2 * DECODER)).max(1),
            files_ahead: if wishes.read_ahead == Some(0) { 0 } else { (open_files / 4).min(64) },
            block_size,
            read_ahead: wishes.read_ahead.unwrap_or(RANGES).min(open_files / 2),
            pages: pages.max(2 * MIB),
            uploads: uploads.max(2 * part_size),
            part_size,
            open_files,
            converted_columns: memory / COLUMN,
            is_columnar: needs.columns,
            fills_chunks: needs.full_chunks,
        })
    }

    /// The least with which an output beside the job's own can work.
    pub fn for_side_output(&self) -> Self {
        let (part_size, open_files) = (LEAST_PART, self.open_files.min(8));
        Self { threads: 1, pages: 4 * MIB, fetch: 4 * MIB, uploads: 2 * part_size, part_size, open_files, ..*self }
    }

    /// Divides `share` into the largest window of a decoder, and the memory for text that is decompressed ahead.
    pub fn divide_decoding(&self, share: usize) -> (usize, usize) {
        let spare = share.saturating_sub(self.openers * DECODER);
        (DECODER + spare / 2, spare / 2)
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The whole budget.
pub(crate) fn total(wish: Option<usize>) -> usize {
    wish.unwrap_or_else(|| default_memory(cores(), memory_limit()))
}

fn within(flag: &str, wish: Option<usize>, most: usize) -> Result<Option<usize>> {
    match wish {
        Some(size) if size > most => {
            Err(Error::usage(format!("{flag} is {size} bytes, and this memory budget allows {most}"))
                .with_help(format!("lower {flag}, or raise --memory")))
        }
        _ => Ok(wish),
    }
}

fn default_memory(cores: usize, limit: Option<usize>) -> usize {
    let wanted = (256 + 64 * cores.saturating_sub(2)).saturating_mul(MIB);
    wanted.min(limit.map_or(usize::MAX, |limit| limit / 2)).max(LEAST_MEMORY)
}

/// The tightest limit that Lambda, the container, or a control group above the process sets.
fn memory_limit() -> Option<usize> {
    let lambda = std::env::var("AWS_LAMBDA_FUNCTION_MEMORY_SIZE").ok().and_then(|mib| mib.parse::<usize>().ok());
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let files = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some(("/sys/fs/cgroup", group, "memory.max")),
        [_, "memory", group] => Some(("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes")),
        _ => None,
    });
    files
        .flat_map(|(root, group, file)| {
            std::path::Path::new(group).ancestors().map(move |group| format!("{root}{}/{file}", group.display()))
        })
        .filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok())
        .chain(lambda.map(|mib| mib.saturating_mul(MIB)))
        .min()
}

fn open_file_limit() -> usize {
    #[cfg(unix)]
    if let Some(limit) = rustix::process::getrlimit(rustix::process::Resource::Nofile).current {
        return usize::try_from(limit).unwrap_or(usize::MAX);
    }
    4096
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_grows_with_the_cores_and_stays_under_half_the_limit() {
        assert_eq!(default_memory(1, None), 256 * MIB);
        assert_eq!(default_memory(2, None), 256 * MIB);
        assert_eq!(default_memory(8, None), 640 * MIB);
        assert_eq!(default_memory(8, Some(128 * MIB)), 64 * MIB);
    }

    #[test]
    fn the_shares_of_the_hungriest_job_fit_the_budget() {
        for memory in [56, 64, 128, 256, 4096].map(|mib| mib * MIB) {
            for threads in [1, 2, 64] {
                let wishes = Wishes { memory: Some(memory), threads: Some(threads), ..Wishes::default() };
                let b =
                    Budget::divide(wishes, Needs { downloads: true, pages: true, uploads: true, ..Needs::default() })
                        .unwrap();
                let work = b.chunks * COPIES_OF_A_CHUNK * b.chunk_size + COPIES_OF_A_RECORD * b.max_record_size;
                assert!(PROCESS + work + b.fetch + b.pages + b.uploads <= memory, "{b:?}");
            }
        }
    }
}
