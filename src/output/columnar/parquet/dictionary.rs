//! Dictionary encoding whose result does not depend on the order in which workers run.
//!
//! Workers only read a column's [`SharedDictionary`]: they turn a page's values into [`DictionaryKeys`], and pass on
//! any value that it lacks. The file's writer takes the pages in input order. It alone adds entries and closes the
//! dictionary, so both depend only on the input. Its [`ChunkDictionary`] then renumbers the keys, so that a row group
//! stores only its own values.
//!
//! A full dictionary closes, and later pages are PLAIN. A pinned one stays open: the values that do not fit in it go
//! into the dictionary of their row group alone.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::RwLock;

use super::encodings::PlainLayout;
use crate::output::interner::Interner;

/// From this many entries on, a dictionary is closed if over 95% of the values so far were distinct.
const TRIAL_ENTRY_COUNT: usize = 2048;
/// The worst-case memory of an entry in the hash table and the id vectors.
const ENTRY_BYTES: usize = 48;
/// The id of a value that is not in the dictionary.
const MISSING: u32 = u32::MAX;

pub(super) struct SharedDictionary {
    layout: PlainLayout,
    pub max_bytes: usize,
    is_pinned: AtomicBool,
    /// Never reset, so a worker that sees it set knows that every later page is PLAIN.
    is_closed: AtomicBool,
    /// The number of values in the pages that the writer has taken.
    value_count: AtomicUsize,
    entries: RwLock<Entries>,
}

#[derive(Default)]
struct Entries {
    ids: Interner,
    /// The values in PLAIN encoding, and the offset at which each starts.
    plain: Vec<u8>,
    starts: Vec<u32>,
}

/// The non-null values of one page.
#[derive(Default)]
pub(super) struct DictionaryKeys {
    ids: Vec<u32>,
    /// In PLAIN encoding, one value for each id that is [`MISSING`].
    missing_values: Vec<u8>,
}

/// The dictionary of one column in one row group.
#[derive(Default)]
pub(super) struct ChunkDictionary {
    /// Indexed by the id in the shared dictionary.
    chunk_ids: Vec<u32>,
    pub plain: Vec<u8>,
    pub entry_count: usize,
    /// The values that a full, pinned dictionary lacks, and their ids in this row group.
    overflow: Interner,
    overflow_ids: Vec<u32>,
    pub overflow_memory: usize,
}

impl Entries {
    #[inline(always)]
    fn get_plain(&self, id: u32) -> &[u8] {
        let end = self.starts.get(id as usize + 1).map_or(self.plain.len(), |&next| next as usize);
        &self.plain[self.starts[id as usize] as usize..end]
    }
}

impl SharedDictionary {
    pub fn new(layout: PlainLayout, max_bytes: usize) -> Self {
        let (is_pinned, is_closed) = Default::default();
        Self { layout, max_bytes, is_pinned, is_closed, value_count: 0.into(), entries: RwLock::default() }
    }

    /// Keeps an open dictionary from ever closing. Only the writer calls it.
    pub fn pin(&self) {
        self.is_pinned.store(true, Relaxed);
    }

    pub fn is_pinned(&self) -> bool {
        self.is_pinned.load(Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    pub fn look_up_texts<'a>(&self, texts: impl Iterator<Item = &'a [u8]>) -> DictionaryKeys {
        let (entries, mut missing_values) = (self.entries.read(), Vec::new());
        let find_id = |text| {
            entries.ids.find(text).unwrap_or_else(|| {
                PlainLayout::append_text(text, &mut missing_values);
                MISSING
            })
        };
        DictionaryKeys { ids: texts.map(find_id).collect(), missing_values }
    }

    /// `WIDTH` is the size of the physical type. `bounds` are the minimum and maximum of `words`, if they are integers.
    pub fn look_up_words<const WIDTH: usize>(&self, words: &[i64], bounds: Option<(i128, i128)>) -> DictionaryKeys {
        let entries = self.entries.read();
        let find_id = |word: i64| entries.ids.find(&word.to_le_bytes()[..WIDTH]).unwrap_or(MISSING);
        let ids: Vec<u32> = match bounds {
            // One hash lookup for each number in a narrow range is cheaper than one for each value.
            Some((min, max)) if max - min < words.len() as i128 / 2 => {
                let table: Vec<u32> = (min as i64..=max as i64).map(find_id).collect();
                words.iter().map(|word| table[(word - min as i64) as usize]).collect()
            }
            _ => words.iter().copied().map(find_id).collect(),
        };
        let mut missing_values = Vec::new();
        if ids.contains(&MISSING) {
            for (word, _) in words.iter().zip(&ids).filter(|&(_, &id)| id == MISSING) {
                missing_values.extend_from_slice(&word.to_le_bytes()[..WIDTH]);
            }
        }
        DictionaryKeys { ids, missing_values }
    }

    /// Adds the values that `keys` lacks ids for, as far as they fit, and returns whether the dictionary is still
    /// open. Only the writer calls it.
    pub fn resolve_missing(&self, keys: &mut DictionaryKeys) -> bool {
        let preceding_count = self.value_count.fetch_add(keys.ids.len(), Relaxed);
        if self.is_closed() || keys.missing_values.is_empty() {
            return !self.is_closed();
        }
        let entries = &mut *self.entries.write();
        let (mut remaining_values, is_pinned) = (Vec::new(), self.is_pinned());
        let unresolved = keys.ids.iter_mut().enumerate().filter(|(_, id)| **id == MISSING);
        for ((index, id), plain) in unresolved.zip(self.layout.split_values(&keys.missing_values)) {
            let (key, entry_count) = (self.layout.strip_prefix(plain), entries.ids.len());
            if self.is_closed() {
                remaining_values.extend_from_slice(plain);
            } else if let Some(found) = entries.ids.find(key) {
                *id = found;
            } else if 3 * (entries.plain.len() + plain.len()) + ENTRY_BYTES * entry_count > self.max_bytes
                || (!is_pinned && entry_count >= TRIAL_ENTRY_COUNT && 20 * entry_count > 19 * (preceding_count + index))
            {
                self.is_closed.store(!is_pinned, Relaxed);
                remaining_values.extend_from_slice(plain);
            } else {
                entries.starts.push(entries.plain.len() as u32);
                entries.plain.extend_from_slice(plain);
                *id = entries.ids.add(key);
            }
        }
        keys.missing_values = remaining_values;
        !self.is_closed()
    }

    /// Appends the values of `keys` in PLAIN encoding, for a page that was looked up before the dictionary closed.
    pub fn append_plain(&self, keys: &DictionaryKeys, output: &mut Vec<u8>) {
        let (entries, mut missing_values) = (self.entries.read(), self.layout.split_values(&keys.missing_values));
        for &id in &keys.ids {
            let plain = if id == MISSING { missing_values.next().unwrap_or_default() } else { entries.get_plain(id) };
            output.extend_from_slice(plain);
        }
    }
}

impl ChunkDictionary {
    /// Returns the ids that resolved `keys` have in this row group, numbered by first appearance.
    pub fn renumber_keys(&mut self, shared: &SharedDictionary, keys: &DictionaryKeys) -> Vec<u32> {
        let (entries, mut missing_values) = (shared.entries.read(), shared.layout.split_values(&keys.missing_values));
        self.chunk_ids.resize(entries.ids.len(), MISSING);
        let renumber = |&id: &u32| match self.chunk_ids.get(id as usize) {
            Some(&MISSING) => {
                self.chunk_ids[id as usize] = self.add_entry(entries.get_plain(id));
                self.chunk_ids[id as usize]
            }
            Some(&chunk_id) => chunk_id,
            None => self.intern_overflow(missing_values.next().unwrap_or_default()),
        };
        keys.ids.iter().map(renumber).collect()
    }

    fn add_entry(&mut self, plain: &[u8]) -> u32 {
        self.plain.extend_from_slice(plain);
        self.entry_count += 1;
        self.entry_count as u32 - 1
    }

    #[cold]
    fn intern_overflow(&mut self, plain: &[u8]) -> u32 {
        if let Some(index) = self.overflow.find(plain) {
            return self.overflow_ids[index as usize];
        }
        let id = self.add_entry(plain);
        self.overflow.add(plain);
        self.overflow_ids.push(id);
        // The interner copies the value, and so does the compression of the dictionary page.
        self.overflow_memory += 2 * plain.len() + ENTRY_BYTES;
        id
    }
}
