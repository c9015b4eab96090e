//! Finds each row's file from its key columns, and claims a file for each new value.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use twox_hash::XxHash3_128;

use super::interner::Interner;
use super::sink::Sink;
use super::template::{Template, numbered};
use crate::columns::{self, Table};
use crate::error::{Error, Result};
use crate::storage::Stage;

/// Neither byte occurs in UTF-8, so a key of several values, nulls among them, reads only one way.
const BETWEEN: u8 = 0xFF;
const NULL: u8 = 0xFE;
/// What one value costs in all the tables of a split, beside its key and its name.
const BOOKKEEPING: usize = 320;

/// Where a new value's file is claimed, and what counts it towards the job's limit.
type FileClaimer<'a> = (&'a Stage, &'a dyn Fn() -> Result<()>);

pub(super) struct Router {
    template: Template,
    /// The memory for the tables and the lanes' pages together.
    memory: usize,
    table_bytes: AtomicUsize,
    values: RwLock<Values>,
    /// For each lane, the files that it has not yet collected, in the order of their places.
    new_files: Vec<Mutex<Vec<Sink>>>,
}

#[derive(Default)]
struct Values {
    ids: Interner,
    names: HashSet<u128>,
}

impl Router {
    /// `lanes` is a power of two.
    pub fn new(template: Template, memory: usize, lanes: usize) -> Self {
        Self {
            template,
            memory,
            table_bytes: AtomicUsize::new(0),
            values: RwLock::default(),
            new_files: (0..lanes).map(|_| Mutex::default()).collect(),
        }
    }

    /// The lane that writes a value, and the value's place among that lane's.
    #[inline]
    pub fn lane_of(&self, id: u32) -> (usize, u32) {
        let lanes = self.new_files.len();
        (id as usize & (lanes - 1), id >> lanes.trailing_zeros())
    }

    pub fn take_new_files(&self, lane: usize) -> Vec<Sink> {
        std::mem::take(&mut self.new_files[lane].lock())
    }

    /// How much memory each lane may have in pages, now that the tables have taken theirs.
    pub fn page_allowance(&self) -> usize {
        (self.memory - self.table_bytes.load(Relaxed)) / self.new_files.len()
    }

    /// Fills `ids` with the value of each of `rows`.
    pub fn route(
        &self,
        table: &Table<'_>,
        rows: Range<usize>,
        claimer: FileClaimer<'_>,
        ids: &mut Vec<u32>,
    ) -> Result<()> {
        ids.clear();
        let (mut values, mut scratch) = (self.values.read(), Default::default());
        for n in rows {
            let key = key(table, n, &mut scratch);
            ids.push(match values.ids.find(key) {
                Some(id) => id,
                None => {
                    drop(values);
                    let id = self.add(key, table.layout.table, claimer)?;
                    values = self.values.read();
                    id
                }
            });
        }
        Ok(())
    }

    #[cold]
    fn add(&self, key: &[u8], table: usize, (stage, count_file): FileClaimer<'_>) -> Result<u32> {
        // Before the lock, because a claim asks the disk. If another worker gets there first, it is just dropped.
        let texts: Vec<_> = key.split(|&byte| byte == BETWEEN).map(|value| str::from_utf8(value).ok()).collect();
        let name = self.template.render(&texts);
        let file = stage.claim(&numbered(&name, 1))?;

        let mut values = self.values.write();
        if let Some(id) = values.ids.find(key) {
            return Ok(id);
        }
        let Values { ids, names } = &mut *values;
        count_file()?;
        let table_bytes = self.table_bytes.load(Relaxed) + BOOKKEEPING + key.len() + name.len();
        if table_bytes > self.memory / 8 * 7 {
            return Err(Error::usage(format!("the names of more than {} values do not fit in memory", ids.len()))
                .with_help("check that the output names the right column, or raise --memory"));
        }
        if self.template.is_ambiguous() && !names.insert(XxHash3_128::oneshot(name.as_bytes())) {
            return Err(Error::usage(format!("two different values would both be written to {name}"))
                .with_help("put a / or a - between the columns in the output's name"));
        }
        self.table_bytes.store(table_bytes, Relaxed);

        let id = ids.add(key);
        self.new_files[self.lane_of(id).0].lock().push(Sink::new(
            file,
            table,
            self.template.rolls().then(|| name.into()),
        ));
        Ok(id)
    }
}

/// The values of the key columns in row `n`, as one slice.
#[inline(always)]
fn key<'a>(table: &Table<'a>, n: usize, (joined, scratch): &'a mut (Vec<u8>, Vec<u8>)) -> &'a [u8] {
    if let [only] = &table.layout.keys[..]
        && let columns::Value::Bare(span) = table.value(n, only, scratch)
    {
        return &table.records.values[span];
    }
    joined.clear();
    for column in &table.layout.keys {
        joined.extend_from_slice(table.text(n, column, scratch).unwrap_or(&[NULL]));
        joined.push(BETWEEN);
    }
    &joined[..joined.len() - 1]
}
