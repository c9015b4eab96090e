//! Waits for a job without the GIL, and meanwhile heeds Ctrl-C and passes the job's warnings to `logging`.

use std::cell::Cell;
use std::sync::{Mutex, Once};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use tokio::runtime::Runtime;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

/// How often signals are looked for.
const TICK: Duration = Duration::from_millis(50);

/// Warnings wait here, because the job's own threads must never ask for the GIL: whoever has it may be waiting for them.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Collector;

impl<S: Subscriber> tracing_subscriber::Layer<S> for Collector {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &Field, message: &dyn std::fmt::Debug| {
            _ = WARNINGS.lock().map(|mut warnings| warnings.push(format!("{message:?}")));
        });
    }
}

pub enum Failure {
    Job(flatwater::Error),
    /// What a signal handler raised, or why no runtime could be started.
    Python(PyErr),
    /// A forked child tried to go on with a read that its parent began.
    Forked,
}

impl From<flatwater::Error> for Failure {
    fn from(error: flatwater::Error) -> Self {
        Self::Job(error)
    }
}

impl Failure {
    pub const FORKED_MESSAGE: &str =
        "this read began in the parent process, and cannot continue after a fork; call flatwater.read in the child";

    pub fn into_exception(self, py: Python<'_>) -> PyErr {
        match self {
            Self::Job(error) => crate::exception(py, &error),
            Self::Python(error) => error,
            Self::Forked => crate::make_exception(py, "UsageError", (Self::FORKED_MESSAGE,)),
        }
    }
}

/// Each job has a runtime of its own, because a shared one would be dead in a forked child.
pub struct Waiter {
    runtime: Option<Runtime>,
    /// The thread that started the job. Another may belong to a library that holds the GIL elsewhere.
    owner: ThreadId,
    next_look: Cell<Instant>,
}

impl Waiter {
    pub fn new() -> Result<Self, Failure> {
        static LOGGING: Once = Once::new();
        LOGGING.call_once(|| {
            _ = tracing_subscriber::registry()
                .with(Collector)
                .with(Targets::new().with_target("flatwater", Level::WARN))
                .try_init()
        });
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(2 + cores.get() / 4));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
        let runtime = Some(runtime.map_err(|cause| Failure::Python(cause.into()))?);
        Ok(Self { runtime, owner: thread::current().id(), next_look: (Instant::now() + TICK).into() })
    }

    pub fn wait<T>(&self, future: &mut (impl Future<Output = T> + Unpin)) -> Result<T, Failure> {
        let runtime = self.runtime.as_ref().expect("it is taken only when the waiter is dropped");
        loop {
            // Before the wait, so that batches which come at once do not keep Ctrl-C from being seen.
            self.look_up(true)?;
            if let Ok(value) = runtime.block_on(async { tokio::time::timeout(TICK, &mut *future).await }) {
                _ = self.look_up(false);
                return Ok(value);
            }
        }
    }

    fn look_up(&self, heeds_signals: bool) -> Result<(), Failure> {
        let (now, has_warnings) = (Instant::now(), WARNINGS.lock().is_ok_and(|warnings| !warnings.is_empty()));
        let is_due = heeds_signals && now >= self.next_look.get();
        if thread::current().id() != self.owner || !(is_due || has_warnings) {
            return Ok(());
        }
        self.next_look.set(now + TICK);
        Python::attach(|py| log_warnings(py).and_then(|()| if is_due { py.check_signals() } else { Ok(()) }))
            .map_err(Failure::Python)
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        // A thread may be in a read of a pipe, which cannot be cancelled.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn log_warnings(py: Python<'_>) -> PyResult<()> {
    let warnings = WARNINGS.lock().map(|mut warnings| std::mem::take(&mut *warnings)).unwrap_or_default();
    warnings.into_iter().try_for_each(|warning| {
        py.import("logging")?
            .call_method1("getLogger", ("flatwater",))?
            .call_method1("warning", ("%s", warning))
            .map(drop)
    })
}
