//! A temporary file in which bytes wait until there are enough for an upload, or for a columnar file.
//!
//! The file is divided into slots. Each waiting output owns a list of them, and gives them back when it has been read,
//! so the file grows with what is waiting and not with the input. It has no name, and vanishes however the job ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use parking_lot::Mutex;

use crate::error::{Error, Result};

/// The unwritten end of a slot is a hole, and takes no disk.
const SLOT: usize = 128 << 10;

pub(crate) struct Spill {
    folder: PathBuf,
    /// Made when it is first needed.
    file: Mutex<Option<Slots>>,
}

struct Slots {
    file: File,
    count: u32,
    free: Vec<u32>,
}

/// Bytes that are in a [`Spill`].
#[derive(Default)]
pub(crate) struct Spilled {
    slots: Vec<u32>,
    len: usize,
}

impl Spilled {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Each slot, and how much of it is filled.
    fn stretches(&self) -> impl Iterator<Item = (u32, usize)> {
        self.slots.iter().enumerate().map(|(n, &slot)| (slot, SLOT.min(self.len - n * SLOT)))
    }
}

impl Spill {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: Mutex::new(None) }
    }

    fn with_slots(&self, work: impl FnOnce(&mut Slots) -> io::Result<()>) -> Result<()> {
        let mut file = self.file.lock();
        let outcome = match &mut *file {
            Some(slots) => work(slots),
            None => tempfile::tempfile_in(&self.folder)
                .and_then(|made| work(file.insert(Slots { file: made, count: 0, free: Vec::new() }))),
        };
        outcome.map_err(|cause| {
            Error::io(format_args!("keep rows in {}", self.folder.display()), &cause)
                .with_help("point --temp-dir at a folder with room, or raise --memory")
        })
    }

    pub fn append(&self, spilled: &mut Spilled, mut bytes: &[u8]) -> Result<()> {
        self.with_slots(|slots| {
            while !bytes.is_empty() {
                let (nth, used) = (spilled.len / SLOT, spilled.len % SLOT);
                if nth == spilled.slots.len() {
                    let fresh = slots.count;
                    spilled.slots.push(slots.free.pop().unwrap_or(fresh));
                    slots.count += u32::from(spilled.slots[nth] == fresh);
                }
                let (now, later) = bytes.split_at(bytes.len().min(SLOT - used));
                slots.file.seek(SeekFrom::Start(offset(spilled.slots[nth]) + used as u64))?;
                slots.file.write_all(now)?;
                (spilled.len, bytes) = (spilled.len + now.len(), later);
            }
            Ok(())
        })
    }

    /// Reads the bytes back into `bytes`, which is empty, and frees their slots.
    pub fn take(&self, spilled: Spilled, bytes: &mut Vec<u8>) -> Result<()> {
        spilled.stretches().try_for_each(|stretch| self.read_slot(stretch, bytes))?;
        self.file.lock().iter_mut().for_each(|slots| slots.free.extend(&spilled.slots));
        Ok(())
    }

    /// Hands over the bytes a slot at a time, and keeps them.
    pub fn replay(&self, spilled: &Spilled, mut use_bytes: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut bytes = Vec::new();
        spilled.stretches().try_for_each(|stretch| {
            bytes.clear();
            bytes.reserve(stretch.1);
            self.read_slot(stretch, &mut bytes).and_then(|()| use_bytes(&bytes))
        })
    }

    fn read_slot(&self, (slot, length): (u32, usize), bytes: &mut Vec<u8>) -> Result<()> {
        self.with_slots(|slots| {
            slots.file.seek(SeekFrom::Start(offset(slot)))?;
            let count = (&slots.file).take(length as u64).read_to_end(bytes)?;
            if count == length { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
        })
    }
}

fn offset(slot: u32) -> u64 {
    u64::from(slot) * SLOT as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_outputs_read_back_whole_and_slots_are_reused() {
        let spill = Spill::new(std::env::temp_dir());
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3 {
            let mut outputs: [(Spilled, Vec<u8>); 3] = Default::default();
            for turn in 0..30 {
                let (spilled, expected) = &mut outputs[turn % 3];
                let mut bytes = vec![0; SLOT / 3 + turn];
                random.fill(&mut bytes);
                spill.append(spilled, &bytes).unwrap();
                expected.extend(bytes);
            }
            for (spilled, expected) in outputs {
                let mut bytes = Vec::new();
                spill.take(spilled, &mut bytes).unwrap();
                assert!(bytes == expected);
            }
        }
        assert_eq!(spill.file.lock().as_ref().unwrap().count, 12);
    }
}
