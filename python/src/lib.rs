//! The native half of the Python package. Options come as JSON, so that they are declared only in the library.

mod reader;
mod waiter;

use std::ffi::OsString;

use flatwater::{Error, ErrorKind, Job, Options, Summary};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;

use self::waiter::{Failure, Waiter};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exception of `flatwater.errors` for an error's kind.
fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let class = match error.kind() {
        ErrorKind::BadData => "BadDataError",
        ErrorKind::Usage => "UsageError",
        ErrorKind::Transient => "TransientError",
        _ => "Error",
    };
    let (place, file) = (error.place(), error.file());
    let (line, offset) = (place.map(|place| place.line).filter(|&line| line > 0), place.and_then(|place| place.offset));
    let arguments =
        (error.to_string(), error.code(), file, line, offset, place.and_then(|place| place.column.as_deref()));
    make_exception(py, class, arguments)
}

/// An instance of the exception `class` of `flatwater.errors`.
fn make_exception<'py>(py: Python<'py>, class: &str, arguments: impl PyCallArgs<'py>) -> PyErr {
    let made = py.import("flatwater.errors").and_then(|errors| errors.getattr(class)?.call1(arguments));
    made.map_or_else(|cause| cause, PyErr::from_value)
}

fn job(options: &str) -> Result<Job, Error> {
    Job::new(Options::from_json(options)?)
}

fn to_json(summary: &Summary) -> String {
    serde_json::to_string(summary).expect("a summary is plain data")
}

/// Runs a job to its end, and returns its summary or its plan as JSON.
#[pyfunction]
fn run(py: Python<'_>, action: &str, options: &str) -> PyResult<String> {
    let outcome = py.detach(|| -> Result<String, Failure> {
        let (waiter, job) = (Waiter::new()?, job(options)?);
        let stopper = job.stopper();
        let mut running = Box::pin(async {
            let summary = match action {
                "plan" => return job.plan().await,
                "convert" => job.convert().await,
                "split" => job.split().await,
                "commit" => job.commit().await,
                _ => job.count().await,
            };
            summary.map(|summary| to_json(&summary))
        });
        let ended = waiter.wait(&mut running).inspect_err(|_| {
            // The job removes what it has staged, unless Ctrl-C comes again.
            stopper.stop();
            _ = waiter.wait(&mut running);
        });
        Ok(ended??)
    });
    outcome.map_err(|failure| failure.into_exception(py))
}

/// Runs the command, and returns its exit code.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| flatwater::cli::main(arguments))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<reader::Stream>()?;
    module.add_class::<reader::Batch>()?;
    module.add_class::<reader::BatchIterator>()?;
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_function(wrap_pyfunction!(command, module)?)
}
