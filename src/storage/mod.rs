//! Where bytes lie and how they get there. Knows nothing of records.
//!
//! Reading: a [`Finder`] turns sources into files, and a [`Feed`] downloads ahead and hands over each
//! as a [`RawFile`]. Writing: a [`Stage`] holds files out of sight until they are committed.

mod bucket;
mod connect;
mod disk;
mod entry;
mod fetch;
mod find;
mod hedge;
mod http;
mod listing;
mod location;
mod pattern;
mod pipes;
mod raw;
mod source;
mod spares;
mod stage;
mod throttle;
mod traffic;
mod transport;

pub(crate) use connect::Stores;
pub(crate) use disk::DiskFile;
pub use entry::SourceFile;
pub(crate) use entry::{Entry, Found, Input};
pub(crate) use fetch::{Appetite, Feed, Pace};
pub(crate) use find::{Failures, Finder};
pub(crate) use location::Location;
pub(crate) use pipes::{Pipes, Playback};
pub(crate) use raw::RawFile;
pub(crate) use source::{Claims, MemberFilter, Source, SourceGuard, protect};
pub use stage::{Action, Step};
pub(crate) use stage::{Rehearsal, Seen, Spill, Spilled, Stage, StageRules, StagedFile};

use crate::error::{Error, Result};

/// Runs file-system work off the runtime's own threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    joined(tokio::task::spawn_blocking(work).await)
}

/// The result of a task. A task that panicked is a bug, and the panic goes on.
pub(crate) fn joined<T>(outcome: Result<T, tokio::task::JoinError>) -> Result<T> {
    outcome.map_err(|cause| match cause.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Error::stopped(),
    })
}
