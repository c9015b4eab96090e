//! A job's rows as Arrow batches, for callers with a runtime and without.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use arrow_array::RecordBatch;
use futures::future::BoxFuture;
use futures::{FutureExt, Stream, StreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::job::Job;
use super::summary::Summary;
use crate::error::{Error, Result};
use crate::output::Container;

/// How many batches may wait for the caller.
const WAITING: usize = 2;

enum Delivery {
    Batch(RecordBatch),
    End(Result<Summary>),
}

/// The rows of a job, in order. See [`Job::batches`].
pub struct Batches {
    /// The job, until it has been started.
    job: Mutex<Option<BoxFuture<'static, ()>>>,
    /// `None` after the end.
    inbox: Option<mpsc::Receiver<Delivery>>,
    summary: Option<Summary>,
    _stop_if_dropped: DropGuard,
}

/// The rows of a job, in order. See [`Job::blocking_batches`].
pub struct BlockingBatches(Batches);

impl Batches {
    pub(super) fn new(job: Job) -> Self {
        let ((outbox, inbox), stop) = (mpsc::channel(WAITING), job.stopper().0);
        let (batches, stopped) = (outbox.clone(), stop.clone());
        let deliver = move |batch| {
            let sent = futures::executor::block_on(stopped.run_until_cancelled(batches.send(Delivery::Batch(batch))));
            sent.and_then(Result::ok).ok_or_else(Error::stopped)
        };
        let job = async move {
            _ = outbox.send(Delivery::End(job.collect(Container::Batches(Arc::new(deliver))).await)).await
        };
        Self { job: Some(job.boxed()).into(), inbox: Some(inbox), summary: None, _stop_if_dropped: stop.drop_guard() }
    }

    /// The job's account, once the last batch has been taken.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }
}

impl Stream for Batches {
    type Item = Result<RecordBatch>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.job.get_mut().take().map(tokio::spawn);
        let Some(inbox) = &mut self.inbox else { return Poll::Ready(None) };
        let end = match ready!(inbox.poll_recv(context)) {
            Some(Delivery::Batch(batch)) => return Poll::Ready(Some(Ok(batch))),
            Some(Delivery::End(end)) => end,
            None => {
                Err(Error::internal("the job ended with no result: its task panicked, or its runtime was shut down"))
            }
        };
        self.inbox = None;
        Poll::Ready(end.map(|summary| self.summary = Some(summary)).err().map(Err))
    }
}

impl BlockingBatches {
    /// The job has a thread and a runtime of its own, so that it downloads while the caller works.
    pub(super) fn new(mut batches: Batches) -> Result<Self> {
        let (job, failed) = (batches.job.get_mut().take(), |cause| Error::io("start the job's runtime", &cause));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let run = move || job.map(|job| runtime.block_on(job));
        std::thread::Builder::new().name("flatwater-io".into()).spawn(run).map_err(failed)?;
        Ok(Self(batches))
    }

    /// The job's account, once the last batch has been taken.
    pub fn summary(&self) -> Option<&Summary> {
        self.0.summary()
    }
}

impl Iterator for BlockingBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        futures::executor::block_on(tokio::task::unconstrained(self.0.next()))
    }
}
