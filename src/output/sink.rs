//! One file while it is written: its compression, its ending, and the part that follows it.

use bytes::Bytes;

use super::Output;
use super::packing::{Content, Packed, Packer};
use super::template::numbered;
use crate::error::Result;
use crate::storage::{Spilled, StagedFile};

pub(super) struct Sink {
    pub file: StagedFile,
    pub table: usize,
    /// If the output rolls over: its name with the part's number left open, and that number.
    pub part: Option<(Box<str>, u32)>,
    /// What has been compressed so far.
    content: Option<Content>,
    /// Its rows, if they wait to be encoded at the end.
    pub waiting: Spilled,
}

/// What has been put in a file, before any compression.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub rows: u64,
    pub bytes: u64,
}

/// A file that is ready for the commit.
pub(crate) struct Written {
    pub file: StagedFile,
    pub table: usize,
    pub rows: u64,
    /// If the output rolls over: its name with the part's number left open, and that number.
    pub part: Option<(Box<str>, u32)>,
}

/// A lane's means to compress.
#[derive(Default)]
pub(super) struct Press {
    packer: Packer,
    packed: Packed,
}

impl Sink {
    /// `name` is given if the file is the first of its parts.
    pub fn new(file: StagedFile, table: usize, name: Option<Box<str>>) -> Self {
        Self { file, table, part: name.map(|name| (name, 1)), content: None, waiting: Spilled::default() }
    }

    /// Takes the place of this file with its next part, and returns this one.
    pub fn roll(&mut self, output: &Output) -> Result<Self> {
        let (name, number) = self.part.clone().unwrap_or_default();
        output.count_file()?;
        let file = output.stage.claim(&numbered(&name, number + 1))?;
        Ok(std::mem::replace(self, Self { part: Some((name, number + 1)), ..Self::new(file, self.table, None) }))
    }

    /// Adds text, which is compressed here if the output is.
    pub fn append(&mut self, output: &Output, text: &[u8], press: &mut Press) -> Result<()> {
        match output.packing() {
            Some(packing) if !text.is_empty() => {
                press.packer.pack(packing, text, &mut press.packed)?;
                self.append_packed(output, &press.packed)
            }
            _ => output.stage.append(&mut self.file, text),
        }
    }

    pub fn append_packed(&mut self, output: &Output, packed: &Packed) -> Result<()> {
        if let (None, Some(packing)) = (self.content, output.packing()) {
            output.stage.append(&mut self.file, packing.opening())?;
        }
        self.content.get_or_insert_default().add(packed.content);
        output.stage.append(&mut self.file, &packed.bytes)
    }

    /// `tail` is the last of its rows.
    pub fn finish(mut self, output: &Output, (mut tail, rows): (Bytes, u64), press: &mut Press) -> Result<Written> {
        let trailer = output.sheet(self.table).map_or(&[][..], |sheet| &sheet.trailer);
        if !trailer.is_empty() {
            tail = [&tail, trailer].concat().into();
        }
        if let Some(packing) = output.packing() {
            self.append(output, &tail, press)?;
            self.append_packed(output, &Packed::default())?;
            tail = packing.closing(self.content.unwrap_or_default()).into();
        }
        // A copy is not held until the commit, as a slice of the lane's pages may be.
        if !trailer.is_empty() {
            output.stage.append(&mut self.file, &std::mem::take(&mut tail))?;
        }
        output.stage.finish(&mut self.file, tail)?;
        Ok(Written { file: self.file, table: self.table, rows, part: self.part })
    }
}
