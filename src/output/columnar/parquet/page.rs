//! Encodes the values of one column in a run of rows as a Parquet data page. Any worker does this.

use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page as LibraryPage, PageWriter};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};

use super::dictionary::{DictionaryKeys, SharedDictionary};
use super::encodings::{Compressor, PageContent, PlainLayout, hybrid, pack};
use super::statistics::Bounds;
use super::unwritable;
use crate::columns::Values;
use crate::error::Result;
use crate::options::{OutCompression, Type};

/// A page as it is stored, with its header.
pub(super) struct StoredPage {
    pub bytes: Vec<u8>,
    pub uncompressed_size: usize,
    pub encoding: Encoding,
}

/// A worker's result for one column in a run of rows.
pub(crate) struct Page {
    pub(super) body: PageBody,
    pub(super) counts: PageCounts,
    /// For text that is still keys, the writer finds these.
    pub(super) bounds: Bounds,
    /// The size of its values in PLAIN encoding, which is the same for either kind of `body`.
    pub plain_size: usize,
}

#[derive(Clone, Copy)]
pub(super) struct PageCounts {
    pub row_count: usize,
    pub null_count: usize,
}

pub(super) enum PageBody {
    Plain(StoredPage),
    /// The writer encodes it. `levels` are the encoded definition levels, with which a page starts.
    Keys {
        levels: Vec<u8>,
        keys: DictionaryKeys,
    },
}

/// A thread's reusable memory.
#[derive(Default)]
pub(crate) struct PageScratch {
    pub(super) body: Vec<u8>,
    compressor: Compressor,
}

/// What all pages of one column share.
pub(super) struct ColumnEncoder {
    data_type: Type,
    codec: OutCompression,
    pub layout: PlainLayout,
    /// Booleans and 128-bit decimals never use it.
    pub dictionary: SharedDictionary,
}

impl ColumnEncoder {
    pub fn new(data_type: Type, codec: OutCompression, max_dictionary_bytes: usize) -> Self {
        let layout = match data_type {
            Type::Text => PlainLayout::LengthPrefixed,
            Type::Bool => PlainLayout::FixedWidth(1),
            Type::Date | Type::Decimal { precision: ..=9, .. } => PlainLayout::FixedWidth(4),
            Type::Decimal { precision: 19.., .. } => PlainLayout::FixedWidth(16),
            _ => PlainLayout::FixedWidth(8),
        };
        Self { data_type, codec, layout, dictionary: SharedDictionary::new(layout, max_dictionary_bytes) }
    }

    /// Removes the nulls from `values`.
    pub fn encode(&self, values: &mut Values, scratch: &mut PageScratch) -> Result<Page> {
        let (counts, body) =
            (PageCounts { row_count: values.len(), null_count: values.null_count() }, &mut scratch.body);
        body.clear();
        body.shrink_to(4 << 20);
        body.extend_from_slice(&[0; 4]);
        hybrid(&values.valid, 1, body);
        let levels_length = body.len() as u32 - 4;
        body[..4].copy_from_slice(&levels_length.to_le_bytes());
        if counts.null_count > 0 {
            values.drop_nulls();
        }
        let texts = || values.offsets.windows(2).map(|ends| &values.bytes[ends[0] as usize..ends[1] as usize]);
        let (words, is_open) = (&values.words[..], !self.dictionary.is_closed());
        let (bounds, plain_size) = match self.layout {
            PlainLayout::LengthPrefixed if is_open => (Bounds::Nothing, values.bytes.len() + 4 * values.len()),
            PlainLayout::LengthPrefixed => (Bounds::of_texts(texts()), values.bytes.len() + 4 * values.len()),
            PlainLayout::FixedWidth(16) => (Bounds::of_whole(&values.wide), 16 * values.len()),
            PlainLayout::FixedWidth(width) if self.data_type == Type::Float => {
                (Bounds::of_floats(words), width * values.len())
            }
            PlainLayout::FixedWidth(width) => (Bounds::of_whole(words), width * values.len()),
        };
        let range = if let Bounds::Whole(min, max) = bounds { Some((min, max)) } else { None };
        let keys = match self.layout {
            PlainLayout::LengthPrefixed if is_open => Some(self.dictionary.look_up_texts(texts())),
            PlainLayout::FixedWidth(4) if is_open => Some(self.dictionary.look_up_words::<4>(words, range)),
            PlainLayout::FixedWidth(8) if is_open => Some(self.dictionary.look_up_words::<8>(words, range)),
            _ => None,
        };
        if let Some(keys) = keys {
            return Ok(Page { body: PageBody::Keys { levels: body.clone(), keys }, counts, bounds, plain_size });
        }
        body.reserve(plain_size);
        match self.layout {
            PlainLayout::LengthPrefixed => texts().for_each(|text| PlainLayout::append_text(text, body)),
            PlainLayout::FixedWidth(1) => pack(words.iter().map(|&word| word as u64), words.len(), 1, body),
            PlainLayout::FixedWidth(4) => append_words::<4>(words, body),
            PlainLayout::FixedWidth(8) => append_words::<8>(words, body),
            PlainLayout::FixedWidth(_) => body.extend(values.wide.iter().flat_map(|number| number.to_be_bytes())),
        }
        let body = PageBody::Plain(self.store_data_page(Encoding::PLAIN, counts, scratch)?);
        Ok(Page { body, counts, bounds, plain_size })
    }

    /// Compresses the page in `scratch.body`, and adds its header.
    pub fn store_data_page(
        &self,
        encoding: Encoding,
        counts: PageCounts,
        scratch: &mut PageScratch,
    ) -> Result<StoredPage> {
        let content = match encoding {
            Encoding::PLAIN => self.describe_plain(counts.row_count - counts.null_count),
            _ => PageContent::Other,
        };
        let page = LibraryPage::DataPage {
            buf: scratch.compressor.compress(self.codec, &scratch.body, content)?.into(),
            num_values: counts.row_count as u32,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        add_header(page, scratch.body.len())
    }

    pub fn store_dictionary_page(
        &self,
        plain: &[u8],
        entry_count: usize,
        scratch: &mut PageScratch,
    ) -> Result<StoredPage> {
        let buf = scratch.compressor.compress(self.codec, plain, self.describe_plain(entry_count))?.into();
        let num_values = entry_count as u32;
        add_header(
            LibraryPage::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
            plain.len(),
        )
    }

    fn describe_plain(&self, value_count: usize) -> PageContent {
        match self.layout {
            _ if self.data_type == Type::Float => PageContent::Doubles(value_count),
            PlainLayout::FixedWidth(8) => PageContent::Integers(value_count),
            _ => PageContent::Other,
        }
    }
}

/// Appends the low `WIDTH` bytes of each word.
fn append_words<const WIDTH: usize>(words: &[i64], output: &mut Vec<u8>) {
    let start = output.len();
    output.resize(start + WIDTH * words.len(), 0);
    for (bytes, word) in output[start..].as_chunks_mut::<WIDTH>().0.iter_mut().zip(words) {
        bytes.copy_from_slice(&word.to_le_bytes()[..WIDTH]);
    }
}

fn add_header(page: LibraryPage, uncompressed_size: usize) -> Result<StoredPage> {
    const MAX_HEADER_BYTES: usize = 48;
    let (encoding, mut sink) =
        (page.encoding(), TrackedWrite::new(Vec::with_capacity(page.buffer().len() + MAX_HEADER_BYTES)));
    let written = SerializedPageWriter::new(&mut sink).write_page(CompressedPage::new(page, uncompressed_size));
    let uncompressed_size = written.map_err(unwritable)?.uncompressed_size;
    Ok(StoredPage { bytes: sink.into_inner().map_err(unwritable)?, uncompressed_size, encoding })
}
