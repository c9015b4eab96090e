//! Lets a job read a pipe more than once, by keeping what its earlier passes have read.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use tempfile::SpooledTempFile;

use super::disk::widened;
use super::entry::Input;
use crate::error::{Error, Result};

/// What is kept of a pipe goes to disk beyond this.
const KEPT_IN_MEMORY: usize = 2 << 20;

/// The pipes of one job, by their paths. Standard input has none.
pub(crate) struct Pipes {
    stdin: Mutex<Option<Input>>,
    tapes: Mutex<HashMap<Option<PathBuf>, Arc<Tape>>>,
    temp_dir: PathBuf,
}

/// The pipes as one pass sees them.
#[derive(Clone)]
pub(crate) struct Playback {
    pub pipes: Arc<Pipes>,
    /// Whether another pass will follow.
    pub records: bool,
}

struct Tape {
    path: Option<PathBuf>,
    /// It is opened by its first read, which may wait for a writer.
    input: Mutex<Option<Input>>,
    kept: Mutex<SpooledTempFile>,
    /// How many players there have been. A read cannot be cancelled, so an earlier one may still be waiting in one.
    players: AtomicUsize,
    is_spent: AtomicBool,
}

struct Player {
    tape: Arc<Tape>,
    number: usize,
    at: u64,
    records: bool,
    /// Whether it has passed the end of what is kept, for good.
    is_live: bool,
}

impl Pipes {
    /// `stdin` takes the place of the process's own.
    pub fn new(stdin: Option<Input>, temp_dir: PathBuf) -> Arc<Self> {
        Arc::new(Self { stdin: stdin.into(), tapes: Mutex::default(), temp_dir })
    }

    /// Whether a pipe has been read with nothing kept.
    pub fn is_any_spent(&self) -> bool {
        self.tapes.lock().values().any(|tape| tape.is_spent.load(SeqCst))
    }
}

impl Playback {
    pub(super) fn play(&self, path: Option<PathBuf>) -> Result<Input> {
        let mut tapes = self.pipes.tapes.lock();
        let tape = tapes.entry(path.clone()).or_insert_with(|| {
            let input = if path.is_none() { self.pipes.stdin.lock().take() } else { None };
            let kept = SpooledTempFile::new_in(KEPT_IN_MEMORY, &self.pipes.temp_dir).into();
            Arc::new(Tape { path, input: input.into(), kept, players: 0.into(), is_spent: false.into() })
        });
        if tape.is_spent.fetch_or(!self.records, SeqCst) {
            return Err(Error::usage("a pipe can be read only once"));
        }
        let number = tape.players.fetch_add(1, SeqCst) + 1;
        Ok(Box::new(Player { tape: tape.clone(), number, at: 0, records: self.records, is_live: false }))
    }
}

impl Player {
    fn replay(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_live {
            return Ok(0);
        }
        let mut kept = self.tape.kept.lock();
        kept.seek(SeekFrom::Start(self.at))?;
        kept.read(buffer).inspect(|&count| self.at += count as u64)
    }
}

impl Read for Player {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let count @ 1.. = self.replay(buffer)? {
            return Ok(count);
        }
        let tape = self.tape.clone();
        let mut input = tape.input.lock();
        if tape.players.load(SeqCst) != self.number {
            return Err(io::Error::other("a later pass has the pipe"));
        } else if let count @ 1.. = self.replay(buffer)? {
            return Ok(count);
        }
        let input = match (&mut *input, &tape.path) {
            (Some(input), _) => input,
            (none, Some(path)) => none.insert(Box::new(widened(File::open(path)?))),
            (none, None) => none.insert(Box::new(widened(io::stdin()))),
        };
        self.is_live = true;
        let count = input.read(buffer)?;
        if count == 0 {
            *input = Box::new(io::empty());
        } else if self.records {
            let mut kept = tape.kept.lock();
            // With bytes lost, no later pass may take what is left for the whole.
            kept.seek(SeekFrom::End(0)).and_then(|_| kept.write_all(&buffer[..count])).inspect_err(|cause| {
                *input = Box::new(Broken(cause.kind()));
            })?;
        }
        Ok(count)
    }
}

struct Broken(io::ErrorKind);

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::new(self.0, "its start could not be kept in the temporary folder"))
    }
}
