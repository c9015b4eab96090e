//! The pages of one column in the row group that is being buffered.
//!
//! Dictionary-encoded pages always precede PLAIN ones, because Spark misreads any other order without an error. A text
//! column has only one of the two encodings in a whole file, because fastparquet reads the PLAIN pages of a mixed one
//! as nulls. So its first pages are provisional: they are encoded again if the dictionary closes before it is pinned.

use parquet::basic::Encoding;

use super::dictionary::{ChunkDictionary, DictionaryKeys};
use super::encodings::{PlainLayout, hybrid};
use super::page::{ColumnEncoder, Page, PageBody, PageCounts, PageScratch, StoredPage};
use super::statistics::Bounds;
use crate::error::Result;

/// The memory of a buffered page, beside its bytes.
const PAGE_OVERHEAD_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct ColumnChunk {
    pages: Vec<StoredPage>,
    page_bytes: usize,
    dictionary: ChunkDictionary,
    provisional: ProvisionalPages,
    null_count: usize,
    bounds: Bounds,
}

/// The keys of a text column's pages, until its dictionary is pinned or closed.
#[derive(Default)]
struct ProvisionalPages {
    pages: Vec<KeyPage>,
    plain_size: usize,
    memory: usize,
}

struct KeyPage {
    levels: Vec<u8>,
    keys: DictionaryKeys,
    counts: PageCounts,
}

pub(super) struct FinishedChunk {
    /// The dictionary page, if there is one, is the first.
    pub pages: Vec<StoredPage>,
    pub has_dictionary: bool,
    pub null_count: usize,
    pub bounds: Bounds,
}

impl ColumnChunk {
    /// The approximate number of bytes that it will take in the file.
    pub fn get_file_size(&self) -> usize {
        self.page_bytes + self.dictionary.plain.len()
    }

    pub fn get_memory_size(&self) -> usize {
        self.get_file_size() + self.provisional.memory + self.dictionary.overflow_memory
    }

    pub fn add_page(&mut self, encoder: &ColumnEncoder, page: Page, scratch: &mut PageScratch) -> Result<()> {
        self.null_count += page.counts.null_count;
        self.bounds.merge(page.bounds);
        let mut key_page = match page.body {
            PageBody::Plain(stored) => {
                self.push_stored(stored);
                return Ok(());
            }
            PageBody::Keys { levels, keys } => KeyPage { levels, keys, counts: page.counts },
        };
        if !encoder.dictionary.resolve_missing(&mut key_page.keys) {
            let provisional = std::mem::take(&mut self.provisional).pages;
            if !provisional.is_empty() {
                (self.pages, self.page_bytes, self.dictionary) = Default::default();
            }
            return provisional.iter().chain([&key_page]).try_for_each(|page| self.add_plain(encoder, page, scratch));
        }
        let ids = self.dictionary.renumber_keys(&encoder.dictionary, &key_page.keys);
        let bit_width = self.dictionary.entry_count.saturating_sub(1).max(1).ilog2() + 1;
        scratch.body.clone_from(&key_page.levels);
        scratch.body.push(bit_width as u8);
        hybrid(&ids, bit_width, &mut scratch.body);
        self.push_stored(encoder.store_data_page(Encoding::RLE_DICTIONARY, key_page.counts, scratch)?);

        if encoder.layout == PlainLayout::LengthPrefixed && !encoder.dictionary.is_pinned() {
            self.provisional.plain_size += page.plain_size;
            self.provisional.memory += key_page.levels.len() + size_of_val(&ids[..]) + PAGE_OVERHEAD_BYTES;
            self.provisional.pages.push(key_page);
            // The values take several times as much as their dictionary can, so it has proved its worth.
            if self.provisional.plain_size > encoder.dictionary.max_bytes {
                encoder.dictionary.pin();
                self.provisional = ProvisionalPages::default();
            }
        }
        Ok(())
    }

    fn add_plain(&mut self, encoder: &ColumnEncoder, page: &KeyPage, scratch: &mut PageScratch) -> Result<()> {
        scratch.body.clone_from(&page.levels);
        encoder.dictionary.append_plain(&page.keys, &mut scratch.body);
        self.bounds.merge(find_text_bounds(encoder.layout, &scratch.body[page.levels.len()..]));
        self.push_stored(encoder.store_data_page(Encoding::PLAIN, page.counts, scratch)?);
        Ok(())
    }

    fn push_stored(&mut self, page: StoredPage) {
        self.page_bytes += page.bytes.len() + PAGE_OVERHEAD_BYTES;
        self.pages.push(page);
    }

    pub fn finish(self, encoder: &ColumnEncoder, scratch: &mut PageScratch) -> Result<FinishedChunk> {
        let Self { mut pages, dictionary, provisional, null_count, mut bounds, .. } = self;
        if !provisional.pages.is_empty() {
            encoder.dictionary.pin();
        }
        let has_dictionary = pages.first().is_some_and(|page| page.encoding == Encoding::RLE_DICTIONARY);
        if has_dictionary {
            pages.insert(0, encoder.store_dictionary_page(&dictionary.plain, dictionary.entry_count, scratch)?);
            bounds.merge(find_text_bounds(encoder.layout, &dictionary.plain));
        }
        Ok(FinishedChunk { pages, has_dictionary, null_count, bounds })
    }
}

/// The bounds of PLAIN-encoded text. Those of numbers come with their pages.
fn find_text_bounds(layout: PlainLayout, plain: &[u8]) -> Bounds {
    match layout {
        PlainLayout::LengthPrefixed => {
            Bounds::of_texts(layout.split_values(plain).map(|value| layout.strip_prefix(value)))
        }
        PlainLayout::FixedWidth(_) => Bounds::Nothing,
    }
}
