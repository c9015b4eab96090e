//! What only the owner of a process may decide: its allocator, its runtime, its limits and its signals.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};
use crate::pipeline::Stopper;

/// The allocator keeps freed memory for a while, and takes it in huge pages. That is quicker, and costs tens of
/// megabytes that a small budget does not have. It must be called before any thread is started.
#[allow(unsafe_code)]
pub(super) fn fit_allocator(memory: usize) {
    use libmimalloc_sys::{mi_option_arena_purge_immediate_size, mi_option_purge_delay, mi_option_set};
    const ROOMY: usize = 192 << 20;
    const LARGE_BLOCK_KIB: std::ffi::c_long = 2048;
    let (option, value) = if memory < ROOMY {
        (mi_option_purge_delay, 0)
    } else {
        (mi_option_arena_purge_immediate_size, LARGE_BLOCK_KIB)
    };
    // SAFETY: it sets a number that the allocator reads, and there is no other thread yet.
    unsafe { mi_option_set(option, value) };
    #[cfg(target_os = "linux")]
    if memory < ROOMY {
        _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}

static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

pub(super) fn record_panics() {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        HAS_PANICKED.store(true, Relaxed);
        print_panic(panic);
    }));
}

/// Whether any thread has panicked since [`record_panics`].
pub(super) fn has_panicked() -> bool {
    HAS_PANICKED.load(Relaxed)
}

/// Whether standard output is a regular file, and so leads to no terminal.
pub(super) fn writes_to_file() -> bool {
    std::fs::metadata("/dev/stdout").is_ok_and(|metadata| metadata.is_file())
}

pub(super) fn runtime() -> Result<Runtime> {
    #[cfg(unix)]
    allow_many_files();
    // The runtime copies, signs and encrypts what crosses the network, which on a fast one is real work.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(cores.min(2 + cores / 4)).max_blocking_threads(16).enable_all();
    builder.build().map_err(|cause| Error::io("start the runtime", &cause))
}

#[cfg(unix)]
fn allow_many_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// Enough for every connection, and for a file for each value of most splits.
    const WANTED: u64 = 16 << 10;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let allowed = maximum.unwrap_or(WANTED).min(WANTED);
    if current != Some(allowed) {
        _ = setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), maximum });
    }
    // Linux grows the table of descriptors by doubling, and once there are threads each doubling stalls them all for
    // milliseconds. So it is grown now, while there is one.
    _ = rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), allowed as i32 - 1);
}

/// Runs `job`. A signal stops it and lets it clean up; a second gives up on that. `received` is the signal's number.
pub(super) async fn stop_on_signal<T>(
    job: impl Future<Output = Result<T>>,
    stopper: Option<Stopper>,
    received: &mut Option<u8>,
) -> Result<T> {
    let Some(stopper) = stopper else { return job.await };
    let mut signals = Signals::listen().map_err(|cause| Error::io("listen for signals", &cause))?;
    let mut job = pin!(job);
    loop {
        tokio::select! {
            outcome = &mut job => return outcome,
            number = signals.next() => match received.replace(number) {
                None => stopper.stop(),
                Some(_) => return Err(Error::stopped().with_help("what it had staged may not have been removed")),
            }
        }
    }
}

#[cfg(unix)]
struct Signals(Vec<(u8, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        let heeded = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM].into_iter().filter(|&number| !is_ignored(number));
        heeded
            .map(|number| Ok((number as u8, tokio::signal::unix::signal(number.into())?)))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    async fn next(&mut self) -> u8 {
        std::future::poll_fn(|context| {
            let received =
                self.0.iter_mut().find_map(|(number, signal)| signal.poll_recv(context).is_ready().then_some(*number));
            received.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
        })
        .await
    }
}

/// `nohup` starts a command with the hang-up ignored, and listening for it would undo that.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn listen() -> std::io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) -> u8 {
        self.0.recv().await;
        2
    }
}
