//! How far a running job has come.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures::{TryStreamExt, future};

use super::run::Run;
use crate::storage::Appetite;

/// A job that ends sooner is not listed a second time.
const MEASURED_AFTER: Duration = Duration::from_millis(300);

/// How far a [`Job`](super::Job) has come, for another task or thread. A job that reads its input again starts again from 0.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    is_watched: AtomicBool,
    bytes: AtomicU64,
    rows: AtomicU64,
    /// 0 until it is known.
    total: AtomicU64,
}

impl Progress {
    /// About how many bytes of its files have been read, as [`SourceFile::size`](crate::SourceFile::size) counts them.
    pub fn bytes(&self) -> u64 {
        self.0.bytes.load(Relaxed)
    }

    /// The size of all of its files, once they have been listed. A pipe has none.
    pub fn total_bytes(&self) -> Option<u64> {
        Some(self.0.total.load(Relaxed)).filter(|&total| total > 0)
    }

    /// The rows that have been accepted.
    pub fn rows(&self) -> u64 {
        self.0.rows.load(Relaxed)
    }

    pub(super) fn watched(&self) -> Self {
        self.0.is_watched.store(true, Relaxed);
        self.clone()
    }

    pub(super) fn set(&self, bytes: u64, rows: u64) {
        self.0.bytes.store(bytes, Relaxed);
        self.0.rows.store(rows, Relaxed);
    }
}

impl Run {
    /// Does `work`. If anyone is watching, it meanwhile lists the files, because reading lists them only as it goes.
    pub(super) async fn measuring<T>(&self, work: impl Future<Output = T>) -> T {
        let measure = async {
            if self.progress.0.is_watched.load(Relaxed) {
                tokio::time::sleep(MEASURED_AFTER).await;
                let total = self.entries(Appetite::Heads).try_fold(Some(0), |total, (entry, tag)| {
                    let part = tag.slice.map(|slice| slice.bytes.end - slice.bytes.start);
                    let size = entry.map_or(Some(0), |entry| part.or(entry.file.size));
                    future::ok(total.zip(size).map(|(total, size)| total + size))
                });
                self.progress.0.total.store(total.await.ok().flatten().unwrap_or(0), Relaxed);
            }
            future::pending().await
        };
        tokio::select! {
            outcome = work => outcome,
            never = measure => never,
        }
    }
}
