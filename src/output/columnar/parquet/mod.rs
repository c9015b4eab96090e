//! Parquet. Workers compress PLAIN pages and look up dictionary keys; the writer packs the keys and orders the pages.
//!
//! Only PLAIN and RLE_DICTIONARY are written, under footer version 1, because every reader implements those correctly.

mod column_chunk;
mod dictionary;
mod encodings;
mod footer;
mod page;
mod statistics;
mod word_snappy;

use std::collections::VecDeque;
use std::sync::Arc;

use parquet::basic::{Compression, Encoding, LogicalType, Repetition, TimeUnit, Type as Physical, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescriptor, Type as Node};

use self::column_chunk::{ColumnChunk, FinishedChunk};
use self::footer::Footer;
use self::page::ColumnEncoder;
pub(crate) use self::page::{Page, PageScratch};
use super::Emit;
use crate::columns::{Schema, Values};
use crate::error::{Error, Result};
use crate::options::{OutCompression, Type};

const MAGIC: &[u8] = b"PAR1";
/// Query engines share a file among their threads by row groups, and like them of about this size.
const GROUP_ROWS: usize = 1 << 19;
const GROUP_BYTES: usize = 128 << 20;
const WRITE_BYTES: usize = 256 << 10;

fn unwritable(cause: ParquetError) -> Error {
    Error::usage(format!("cannot write Parquet: {cause}"))
}

/// What the workers share while they make the pages of one file.
pub(crate) struct Encoder {
    columns: Vec<ColumnEncoder>,
    descriptor: Arc<SchemaDescriptor>,
    compression: Compression,
    group_bytes: usize,
}

impl Encoder {
    /// `memory` is for the dictionaries and a row group.
    pub fn new(schema: &Schema, codec: OutCompression, memory: usize) -> Result<Self> {
        let fields = schema.iter().map(|(name, kind)| node(name, *kind).map(Arc::new)).collect::<Result<_, _>>();
        let root = fields.and_then(|fields| Node::group_type_builder("schema").with_fields(fields).build());
        let dictionary_memory = (memory / 4 / schema.len().max(1)).min(4 << 20);
        Ok(Self {
            columns: schema.iter().map(|&(_, kind)| ColumnEncoder::new(kind, codec, dictionary_memory)).collect(),
            descriptor: Arc::new(SchemaDescriptor::new(Arc::new(root.map_err(unwritable)?))),
            compression: match codec {
                OutCompression::None | OutCompression::Gzip => Compression::UNCOMPRESSED,
                OutCompression::Snappy => Compression::SNAPPY,
                OutCompression::Zstd => Compression::ZSTD(ZstdLevel::default()),
            },
            group_bytes: (memory / 2).min(GROUP_BYTES),
        })
    }

    pub fn page(&self, column: usize, values: &mut Values, scratch: &mut PageScratch) -> Result<Page> {
        self.columns[column].encode(values, scratch)
    }
}

fn node(name: &str, kind: Type) -> Result<Node, ParquetError> {
    let of = |physical, logical| {
        Node::primitive_type_builder(name, physical).with_repetition(Repetition::OPTIONAL).with_logical_type(logical)
    };
    match kind {
        Type::Text => of(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Type::Int => of(Physical::INT64, None),
        Type::Float => of(Physical::DOUBLE, None),
        Type::Bool => of(Physical::BOOLEAN, None),
        Type::Date => of(Physical::INT32, Some(LogicalType::Date)),
        Type::Time => of(Physical::INT64, Some(LogicalType::time(false, TimeUnit::MICROS))),
        Type::Timestamp | Type::Timestamptz => {
            of(Physical::INT64, Some(LogicalType::timestamp(kind == Type::Timestamptz, TimeUnit::MICROS)))
        }
        Type::Decimal { precision, scale } => {
            let logical = Some(LogicalType::decimal(scale.into(), precision.into()));
            let stored = match precision {
                ..=9 => of(Physical::INT32, logical),
                10..=18 => of(Physical::INT64, logical),
                _ => of(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(16),
            };
            stored.with_precision(precision.into()).with_scale(scale.into())
        }
    }
    .build()
}

/// Takes the pages of one file in order.
pub(crate) struct Writer {
    chunks: Vec<ColumnChunk>,
    rows: usize,
    footer: Footer,
    /// The pages of finished row groups. They go out as fast as new ones come in, so that no worker waits for long.
    ready: VecDeque<Vec<u8>>,
    /// Where they end in the file.
    offset: usize,
    scratch: PageScratch,
}

impl Writer {
    pub fn new(encoder: &Encoder) -> Self {
        Self {
            chunks: encoder.columns.iter().map(|_| ColumnChunk::default()).collect(),
            rows: 0,
            footer: Footer::default(),
            ready: [MAGIC.to_vec()].into(),
            offset: MAGIC.len(),
            scratch: PageScratch::default(),
        }
    }

    /// `pages` has one for each column. Returns the approximate number of bytes that they add to the file.
    pub fn add(&mut self, encoder: &Encoder, rows: usize, pages: Vec<Page>, emit: Emit<'_>) -> Result<usize> {
        let (mut size, mut memory_size) = (0, 0);
        for ((chunk, column), page) in self.chunks.iter_mut().zip(&encoder.columns).zip(pages) {
            let previous_size = chunk.get_file_size();
            chunk.add_page(column, page, &mut self.scratch)?;
            size += chunk.get_file_size().saturating_sub(previous_size);
            memory_size += chunk.get_memory_size();
        }
        self.rows += rows;
        if self.rows >= GROUP_ROWS || memory_size >= encoder.group_bytes {
            self.end_group(encoder)?;
        }
        self.write(3 * size, emit).map(|()| size)
    }

    fn write(&mut self, mut wanted: usize, emit: Emit<'_>) -> Result<()> {
        let mut gathered = Vec::new();
        while let Some(page) = self.ready.pop_front_if(|_| wanted > 0) {
            wanted = wanted.saturating_sub(page.len());
            if gathered.is_empty() {
                gathered = page
            } else {
                gathered.extend_from_slice(&page)
            }
            if gathered.len() >= WRITE_BYTES || wanted == 0 || self.ready.is_empty() {
                emit(&gathered)?;
                gathered.clear();
            }
        }
        Ok(())
    }

    fn end_group(&mut self, encoder: &Encoder) -> Result<()> {
        let (start, mut columns) = (self.offset, Vec::new());
        for (n, chunk) in self.chunks.iter_mut().enumerate() {
            let FinishedChunk { pages, has_dictionary, null_count, bounds } =
                std::mem::take(chunk).finish(&encoder.columns[n], &mut self.scratch)?;
            let column = encoder.descriptor.column(n);
            let size: usize = pages.iter().map(|page| page.bytes.len()).sum();
            let described = ColumnChunkMetaData::builder(column.clone())
                .set_compression(encoder.compression)
                .set_encodings(pages.iter().map(|page| page.encoding).chain([Encoding::RLE]).collect())
                .set_num_values(self.rows as i64)
                .set_total_compressed_size(size as i64)
                .set_total_uncompressed_size(pages.iter().map(|page| page.uncompressed_size as i64).sum())
                .set_dictionary_page_offset(has_dictionary.then_some(self.offset as i64))
                .set_data_page_offset((self.offset + if has_dictionary { pages[0].bytes.len() } else { 0 }) as i64)
                .set_statistics(bounds.into_statistics(column.physical_type(), null_count as u64));
            columns.push(described.build().map_err(unwritable)?);
            self.offset += size;
            self.ready.extend(pages.into_iter().map(|page| page.bytes));
        }
        let group = RowGroupMetaData::builder(encoder.descriptor.clone())
            .set_num_rows(self.rows as i64)
            .set_file_offset(start as i64)
            .set_total_byte_size(columns.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_column_metadata(columns);
        self.footer.add(group.build().map_err(unwritable)?, &encoder.descriptor)?;
        self.rows = 0;
        Ok(())
    }

    pub fn finish(mut self, encoder: &Encoder, emit: Emit<'_>) -> Result<()> {
        if self.rows > 0 {
            self.end_group(encoder)?;
        }
        self.ready.extend(std::mem::take(&mut self.footer).finish(&encoder.descriptor)?);
        self.write(usize::MAX, emit)
    }
}
