//! Wires the stages into a job. The only place that knows them all.
//!
//! [`sources`] lists the files, with zips and manifests expanded. Threads in [`open`] look at the start of each and
//! decompress those that need it, and the [`intake`] cuts them into pieces. The workers of [`schedule`] index the
//! pieces, settle them in [`order`], and format and write their rows. That is one [`pass`], and [`execute`] makes as
//! many as a job needs.

mod advice;
mod batches;
mod beside;
mod column_census;
mod commit;
mod diagnose;
mod execute;
mod expansion;
mod footer;
mod gate;
mod intake;
mod job;
mod keeper;
mod ledger;
mod load;
mod manifest;
mod miscut;
mod open;
mod order;
mod own_table;
mod pass;
#[cfg(feature = "cli")]
mod preview;
mod progress;
mod rejects;
mod run;
mod schedule;
mod shards;
mod side;
mod sources;
mod summary;
mod supply;
mod work;

pub use batches::{Batches, BlockingBatches};
pub use job::{Job, Stopper};
#[cfg(feature = "cli")]
pub(crate) use preview::{Lines, Preview, Sample};
pub use progress::Progress;
pub use summary::{FileDialect, Note, OutputFile, Summary};
