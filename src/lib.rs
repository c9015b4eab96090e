//! Reads flat-file exports where they lie, on disk or in a bucket, and writes them as one file or one file per value.
//!
//! Fill in [`Options`], make a [`Job`], and run it inside a tokio runtime:
//!
//! ```
//! use flatwater::{Job, Options};
//!
//! # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().display();
//! let options = Options {
//!     sources: Some(vec!["examples/orders.csv".into()]),
//!     output: Some(format!("{folder}/{{region}}.csv")),
//!     ..Options::default()
//! };
//! let summary = Job::new(options)?.split().await?;
//! assert_eq!((summary.rows_written, summary.files_written), (12, 4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The features `aws`, `azure` and `gcp` add the clients of those clouds, `parquet` that format, and `cli` the command. All are on by default.

mod budget;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod columns;
mod decode;
mod error;
mod options;
mod output;
mod pipeline;
mod records;
mod secrets;
mod storage;

pub use {arrow_array, arrow_schema};

pub use error::{Error, ErrorKind, Place, Result};
pub use options::{
    Align, Bom, ColumnOptions, Columns, Compression, Empty, ErrorLimit, Escapes, Filter, FilterAction, Format, Kernel,
    LengthPrefix, OnError, Options, OutCompression, Preset, Quoting, RecordType, Size, Stored, Trim, Type,
    UnknownRecords, WidthUnit, Widths,
};
pub use pipeline::{Batches, BlockingBatches, FileDialect, Job, Note, OutputFile, Progress, Stopper, Summary};
pub use storage::{Action, SourceFile, Step};
