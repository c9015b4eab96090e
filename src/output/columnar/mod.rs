//! The outputs that take a column at a time: Parquet, Arrow, and the survey that infers types.
//!
//! Any worker turns a run of rows into a [`Slab`] with the file's [`Encoder`], and one [`Writer`] takes them in order.

mod arrow;
mod packed;
#[cfg(feature = "parquet")]
mod parquet;

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_ipc::writer::FileWriter;
use arrow_schema::SchemaRef;
use parking_lot::Mutex;

pub(super) use self::packed::{for_each_row, pack};
use crate::columns::{RunEvidence, RunOrigin, Schema, Storage, Survey, Values};
use crate::error::Result;

/// In a split, the waiting rows of a value are encoded this many bytes at a time.
const RUN_BYTES: usize = 1 << 20;
/// What an Arrow file adds to each array: its description, and padding after each buffer.
const ARRAY_OVERHEAD: usize = 256;

/// Where the bytes of a file go.
pub(super) type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;
/// Adds the values of a column, given by its number, to an empty [`Values`].
type Fill<'a> = &'a mut dyn FnMut(usize, &mut Values);

#[derive(Clone)]
pub(crate) enum Container {
    #[cfg(feature = "parquet")]
    Parquet(crate::options::OutCompression),
    Arrow,
    /// It is given at least one batch, and may block.
    Batches(Arc<dyn Fn(RecordBatch) -> Result<()> + Send + Sync>),
    Survey(Arc<Mutex<Survey>>),
}

/// An encoded run of rows.
pub(super) enum Slab {
    #[cfg(feature = "parquet")]
    Pages(usize, Vec<parquet::Page>),
    Batch(RecordBatch),
    Survey(RunEvidence),
}

impl Slab {
    /// An estimate of the bytes that it adds to its file. For Parquet it is their size with no compression.
    pub fn size(&self) -> usize {
        match self {
            #[cfg(feature = "parquet")]
            Self::Pages(_, pages) => pages.iter().map(|page| page.plain_size).sum(),
            Self::Batch(batch) => batch
                .columns()
                .iter()
                .map(|array| ARRAY_OVERHEAD + array.to_data().get_slice_memory_size().unwrap_or(0))
                .sum(),
            Self::Survey(_) => 0,
        }
    }
}

/// A worker's reusable memory.
#[derive(Default)]
pub(super) struct ColumnScratch {
    values: Values,
    #[cfg(feature = "parquet")]
    page: parquet::PageScratch,
}

pub(super) struct Encoder {
    schema: Schema,
    kind: EncoderKind,
}

enum EncoderKind {
    #[cfg(feature = "parquet")]
    Parquet(parquet::Encoder),
    Arrow(SchemaRef),
    /// A copy that has seen no rows.
    Survey(Survey),
}

impl Encoder {
    /// The file may hold `memory` bytes until it ends.
    #[cfg_attr(not(feature = "parquet"), allow(unused_variables))]
    pub fn new(container: &Container, schema: &Schema, memory: usize) -> Result<Self> {
        let kind = match container {
            #[cfg(feature = "parquet")]
            Container::Parquet(codec) => EncoderKind::Parquet(parquet::Encoder::new(schema, *codec, memory)?),
            Container::Arrow | Container::Batches(_) => EncoderKind::Arrow(arrow::schema(schema)),
            Container::Survey(survey) => EncoderKind::Survey(survey.lock().clone()),
        };
        Ok(Self { schema: schema.clone(), kind })
    }

    pub fn encode(&self, rows: usize, origin: RunOrigin, fill: Fill<'_>, scratch: &mut ColumnScratch) -> Result<Slab> {
        let values = &mut scratch.values;
        let mut load = |column: usize, values: &mut Values| {
            // A survey also loads date keys, which are text.
            values.clear(self.schema.get(column).map_or(Storage::Text, |&(_, data_type)| Storage::of(data_type)));
            fill(column, values);
        };
        match &self.kind {
            #[cfg(feature = "parquet")]
            EncoderKind::Parquet(encoder) => {
                let page = |column| {
                    load(column, values);
                    encoder.page(column, values, &mut scratch.page)
                };
                Ok(Slab::Pages(rows, (0..self.schema.len()).map(page).collect::<Result<_>>()?))
            }
            EncoderKind::Arrow(schema) => {
                let array = |column| {
                    load(column, values);
                    arrow::array(self.schema[column].1, values)
                };
                let arrays = (0..self.schema.len()).map(array).collect::<Result<_>>()?;
                let options = RecordBatchOptions::new().with_row_count(Some(rows));
                RecordBatch::try_new_with_options(schema.clone(), arrays, &options)
                    .map(Slab::Batch)
                    .map_err(arrow::unwritable)
            }
            EncoderKind::Survey(survey) => Ok(Slab::Survey(survey.examine_run(origin, values, load))),
        }
    }
}

pub(super) enum Writer {
    #[cfg(feature = "parquet")]
    Parquet(Box<parquet::Writer>),
    Arrow(Box<FileWriter<Vec<u8>>>),
    /// Whether any rows have been handed to the container.
    Elsewhere(bool),
}

impl Writer {
    pub fn new(container: &Container, encoder: &Encoder) -> Result<Self> {
        Ok(match (container, &encoder.kind) {
            #[cfg(feature = "parquet")]
            (_, EncoderKind::Parquet(encoder)) => Self::Parquet(Box::new(parquet::Writer::new(encoder))),
            (Container::Arrow, EncoderKind::Arrow(schema)) => {
                Self::Arrow(Box::new(FileWriter::try_new(Vec::new(), schema).map_err(arrow::unwritable)?))
            }
            _ => Self::Elsewhere(false),
        })
    }

    /// Returns the approximate number of bytes that `slab` adds to the file.
    pub fn add(&mut self, (container, encoder): (&Container, &Encoder), slab: Slab, emit: Emit<'_>) -> Result<usize> {
        let size = if matches!(self, Self::Arrow(_)) { slab.size() } else { 0 };
        if let Self::Elsewhere(has_rows) = self {
            *has_rows = true;
        }
        match (self, slab, container, &encoder.kind) {
            #[cfg(feature = "parquet")]
            (Self::Parquet(writer), Slab::Pages(rows, pages), _, EncoderKind::Parquet(encoder)) => {
                writer.add(encoder, rows, pages, emit)
            }
            (Self::Arrow(writer), Slab::Batch(batch), ..) => {
                writer.write(&batch).map_err(arrow::unwritable)?;
                emit(writer.get_ref())?;
                writer.get_mut().clear();
                Ok(size)
            }
            (_, Slab::Batch(batch), Container::Batches(deliver), _) => deliver(batch).map(|()| size),
            (_, Slab::Survey(part), Container::Survey(survey), _) => {
                survey.lock().add_run(part);
                Ok(size)
            }
            _ => unreachable!("a slab is only given to a writer of its own kind"),
        }
    }

    pub fn finish(self, (container, encoder): (&Container, &Encoder), emit: Emit<'_>) -> Result<()> {
        match (self, container, &encoder.kind) {
            #[cfg(feature = "parquet")]
            (Self::Parquet(writer), _, EncoderKind::Parquet(encoder)) => writer.finish(encoder, emit),
            (Self::Arrow(writer), ..) => emit(&writer.into_inner().map_err(arrow::unwritable)?),
            (Self::Elsewhere(false), Container::Batches(deliver), EncoderKind::Arrow(schema)) => {
                deliver(RecordBatch::new_empty(schema.clone()))
            }
            _ => Ok(()),
        }
    }
}

/// Writes one file of a split from its packed rows, which may come in pieces that are cut anywhere.
pub(super) struct Unpacker<'a> {
    container: &'a Container,
    encoder: Encoder,
    writer: Writer,
    bytes: Vec<u8>,
    scratch: &'a mut (Vec<Values>, ColumnScratch),
}

impl<'a> Unpacker<'a> {
    pub fn new(
        container: &'a Container,
        schema: &Schema,
        memory: usize,
        scratch: &'a mut (Vec<Values>, ColumnScratch),
    ) -> Result<Self> {
        let encoder = Encoder::new(container, schema, memory)?;
        scratch.0.resize_with(schema.len(), Values::default);
        Ok(Self { container, writer: Writer::new(container, &encoder)?, encoder, bytes: Vec::new(), scratch })
    }

    pub fn add(&mut self, bytes: &[u8], emit: Emit<'_>) -> Result<()> {
        self.bytes.extend_from_slice(bytes);
        // A run ends at a row that only its content decides, and not where a piece does.
        while let Some(length) = packed::find_run_end(&self.bytes, RUN_BYTES) {
            self.encode(length, emit)?;
        }
        Ok(())
    }

    /// Encodes the first `length` bytes, which are whole rows.
    fn encode(&mut self, length: usize, emit: Emit<'_>) -> Result<()> {
        let (columns, scratch) = &mut *self.scratch;
        columns.iter_mut().zip(&*self.encoder.schema).for_each(|(values, (_, kind))| values.clear(Storage::of(*kind)));
        packed::unpack(self.bytes.drain(..length).as_slice(), columns);
        let slab = self.encoder.encode(
            columns[0].len(),
            RunOrigin::default(),
            &mut |n, values| values.extend(&columns[n], 0..columns[n].len()),
            scratch,
        )?;
        self.writer.add((self.container, &self.encoder), slab, emit).map(drop)
    }

    pub fn finish(mut self, emit: Emit<'_>) -> Result<()> {
        if !self.bytes.is_empty() {
            self.encode(self.bytes.len(), emit)?;
        }
        self.writer.finish((self.container, &self.encoder), emit)
    }
}
