//! The table of all that went wrong.

use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

use super::own_table::OwnTable;
use super::side::Side;
use crate::error::{Error, Place, Result};

pub(super) const COLUMNS: &str = "file:text,line:int,offset:int,column:text,code:text,message:text,record:text";
/// Deferred rows go to the temporary directory beyond this size.
const MAX_DEFERRED_MEMORY: usize = 2 << 20;

/// One row of the table.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reject<T> {
    pub file: Option<T>,
    /// The line and the offset.
    pub position: [Option<u64>; 2],
    pub column: Option<T>,
    pub code: T,
    pub message: T,
    pub record: Option<T>,
}

#[derive(Serialize, Deserialize)]
enum DeferredEntry<T> {
    FileStart(T),
    Row(Reject<T>),
}

pub(super) struct Rejects {
    table: OwnTable,
    /// Records are judged some chunks before rows are formatted. If formatting can fail the job, the rejects wait here,
    /// so that those after the failing row are left out whatever the chunk size.
    deferred: Option<BufWriter<SpooledTempFile>>,
}

impl Rejects {
    /// `deferral_directory` is given if the job's output may refuse a value.
    pub fn new(table: OwnTable, deferral_directory: Option<&Path>) -> Self {
        let create = |directory| BufWriter::new(SpooledTempFile::new_in(MAX_DEFERRED_MEMORY, directory));
        Self { table, deferred: deferral_directory.map(create) }
    }

    pub fn get_side(&self) -> &Side {
        &self.table.side
    }

    pub fn into_side(self) -> Side {
        self.table.side
    }

    pub fn begin_file(&mut self, name: &str) -> Result<()> {
        self.defer(&DeferredEntry::FileStart(name))
    }

    pub fn add(&mut self, reject: Reject<&str>) -> Result<()> {
        if self.deferred.is_some() { self.defer(&DeferredEntry::Row(reject)) } else { self.write(&reject) }
    }

    /// Adds an error that is about a whole file, or that ended the job.
    pub fn add_error(&mut self, error: &Error) -> Result<()> {
        let place = error.place();
        self.add(Reject {
            file: error.file(),
            position: place.map_or([None; 2], get_position),
            column: place.and_then(|place| place.column.as_deref()),
            code: error.code().unwrap_or("unreadable_file"),
            message: error.message(),
            record: place.map(|place| &*place.excerpt).filter(|excerpt| !excerpt.is_empty()),
        })
    }

    /// Writes the deferred rows, up to the row at `cutoff` if the output has refused one. Later rows are not deferred.
    pub fn write_deferred(&mut self, cutoff: Option<&Place>) -> Result<()> {
        let Some(deferred) = self.deferred.take() else { return Ok(()) };
        let rewound = deferred.into_inner().map_err(io::Error::from).and_then(|mut file| file.rewind().map(|()| file));
        let file = rewound.map_err(|cause| self.fail(&cause))?;
        let mut last_position = None;
        for entry in serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter::<DeferredEntry<String>>() {
            match entry.map_err(|cause| self.fail(&cause.into()))? {
                DeferredEntry::FileStart(_) if last_position.is_some() => break,
                DeferredEntry::FileStart(name) => {
                    last_position = cutoff.filter(|place| place.file == name).map(get_position)
                }
                DeferredEntry::Row(reject) if last_position.is_some_and(|last| reject.position > last) => break,
                DeferredEntry::Row(reject) => self.write(&reject)?,
            }
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.table.flush()
    }

    fn defer(&mut self, entry: &DeferredEntry<&str>) -> Result<()> {
        let Some(deferred) = &mut self.deferred else { return Ok(()) };
        let written = serde_json::to_writer(&mut *deferred, entry)
            .map_err(io::Error::from)
            .and_then(|()| deferred.write_all(b"\n"));
        written.map_err(|cause| self.fail(&cause))
    }

    fn fail(&mut self, cause: &io::Error) -> Error {
        let error = Error::io("keep the rejects in --temp-dir", cause);
        self.table.side.mark_incomplete(&error);
        error
    }

    fn write<T: AsRef<str>>(&mut self, reject: &Reject<T>) -> Result<()> {
        let Reject { file, position, column, code, message, record } = reject;
        let [mut line, mut offset] = [itoa::Buffer::new(); 2];
        let (line, offset) = (position[0].map(|n| line.format(n)), position[1].map(|n| offset.format(n)));
        let [file, column, record] = [file, column, record].map(|text| text.as_ref().map(T::as_ref));
        self.table.add(&[file, line, offset, column, Some(code.as_ref()), Some(message.as_ref()), record])
    }
}

fn get_position(place: &Place) -> [Option<u64>; 2] {
    [Some(place.line).filter(|&line| line > 0), place.offset]
}
