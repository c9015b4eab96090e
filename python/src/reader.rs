//! A job's batches, through Arrow's C interfaces. No buffer is copied.

use std::sync::{Arc, Mutex, OnceLock};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, RecordBatch, RecordBatchIterator, StructArray};
use flatwater::Batches;
use flatwater::arrow_schema::{ArrowError, Schema, SchemaRef};
use futures::StreamExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::waiter::{Failure, Waiter};

struct RunningJob {
    /// The batch that gave the schema, until it has been taken.
    first_batch: Option<RecordBatch>,
    batches: Batches,
    waiter: Waiter,
}

/// The read position in a job's batches, which iterators and exported streams share.
struct Cursor {
    /// `None` after the last batch or an error, which releases the job's threads and descriptors.
    job: Mutex<Option<RunningJob>>,
    /// The process that has the job's threads. A forked child has none of them.
    process_id: u32,
    /// Set after the last batch.
    summary: Arc<OnceLock<String>>,
}

impl Cursor {
    fn is_inherited(&self) -> bool {
        self.process_id != std::process::id()
    }

    /// Must be called without the GIL, because the thread that holds `job` may be waiting for it.
    fn read_batch(&self) -> Result<Option<RecordBatch>, Failure> {
        if self.is_inherited() {
            return Err(Failure::Forked);
        }
        let poisoned = |_| Failure::Python(PyRuntimeError::new_err("an earlier read of this stream panicked"));
        let mut slot = self.job.lock().map_err(poisoned)?;
        let Some(job) = &mut *slot else { return Ok(None) };
        if let Some(batch) = job.first_batch.take() {
            return Ok(Some(batch));
        }
        let item = job.waiter.wait(&mut job.batches.next())?;
        if !matches!(item, Some(Ok(_))) {
            _ = job.batches.summary().map(|finished| self.summary.set(crate::to_json(finished)));
            *slot = None;
        }
        Ok(item.transpose()?)
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // Stopping the job in a forked child would wait for absent threads, and delete the parent's temporary files.
        if self.is_inherited() {
            std::mem::forget(std::mem::take(&mut self.job));
        }
    }
}

/// One pass over a job's rows. It starts at once, so that its first error is raised where it is made.
#[pyclass(frozen)]
pub struct Stream {
    schema: SchemaRef,
    /// `None` once a consumer has taken it. It is locked only while the GIL is held.
    cursor: Mutex<Option<Cursor>>,
    summary: Arc<OnceLock<String>>,
    /// Whether the sources can be read again.
    #[pyo3(get)]
    is_repeatable: bool,
}

/// An iterator over a stream's batches, which threads may share.
#[pyclass(frozen)]
pub struct BatchIterator(Cursor);

fn schema_capsule<'py>(py: Python<'py>, schema: &SchemaRef) -> PyResult<Bound<'py, PyCapsule>> {
    let schema = FFI_ArrowSchema::try_from(&**schema).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    PyCapsule::new_with_value(py, schema, c"arrow_schema")
}

impl Stream {
    /// `None` if a consumer has taken the cursor, or if it belongs to the parent process.
    fn take_cursor(&self) -> Option<Cursor> {
        self.cursor.lock().ok()?.take().filter(|cursor| !cursor.is_inherited())
    }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(py: Python<'_>, options: &str) -> PyResult<Self> {
        let started = py.detach(|| {
            let (job, summary) = (crate::job(options)?, Arc::<OnceLock<_>>::default());
            let is_repeatable = job.is_repeatable();
            let running = RunningJob { first_batch: None, batches: job.batches(), waiter: Waiter::new()? };
            let mut cursor =
                Cursor { job: Some(running).into(), process_id: std::process::id(), summary: summary.clone() };
            let first_batch = cursor.read_batch()?;
            let schema = first_batch.as_ref().map_or_else(|| Arc::new(Schema::empty()), RecordBatch::schema);
            if let Ok(Some(running)) = cursor.job.get_mut() {
                running.first_batch = first_batch;
            }
            Ok(Self { schema, cursor: Some(cursor).into(), summary, is_repeatable })
        });
        started.map_err(|failure: Failure| failure.into_exception(py))
    }

    fn summary(&self) -> Option<String> {
        self.summary.get().cloned()
    }

    fn export_schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &self.schema)
    }

    /// `None` if the stream has been taken, or was started in another process.
    fn take_iterator(&self) -> Option<BatchIterator> {
        self.take_cursor().map(BatchIterator)
    }

    /// `None` if the stream has been taken, or was started in another process.
    fn take_capsule<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyCapsule>>> {
        let Some(cursor) = self.take_cursor() else { return Ok(None) };
        // The C interface carries only a message, which must not hold a NUL. An error's own text spells those out.
        let to_arrow_error = |failure| match failure {
            Failure::Job(error) => ArrowError::ExternalError(error.into()),
            Failure::Forked => ArrowError::ExternalError(Failure::FORKED_MESSAGE.into()),
            Failure::Python(_) => {
                // It is raised again once the consumer has given up.
                _ = Python::attach(|py| py.import("_thread")?.call_method0("interrupt_main").map(drop));
                ArrowError::ExternalError("interrupted".into())
            }
        };
        let batches = std::iter::from_fn(move || cursor.read_batch().map_err(to_arrow_error).transpose());
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, self.schema.clone())));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream").map(Some)
    }
}

#[pymethods]
impl BatchIterator {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Batch>> {
        let batch = py.detach(|| self.0.read_batch());
        Ok(batch.map_err(|failure| failure.into_exception(py))?.map(Batch))
    }
}

/// Some rows, which any Arrow library takes.
#[pyclass(frozen)]
pub struct Batch(RecordBatch);

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.num_rows()
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer give its own schema, for the consumer to cast.
        _ = requested_schema;
        let array = FFI_ArrowArray::new(&StructArray::from(self.0.clone()).into_data());
        Ok((schema_capsule(py, &self.0.schema())?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }
}
