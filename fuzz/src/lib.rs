//! What the fuzz targets share. They go through the public API, so an input that fails is a job that a user could run.

use std::io::{self, Cursor, Write};
use std::sync::{Arc, LazyLock, Mutex};

use flatwater::{Error, Format, Job, Kernel, Options, Size};

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());

#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<u8>>>);

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    RUNTIME.block_on(future)
}

/// The source is standard input unless the options name another.
pub fn job(mut options: Options, input: &[u8]) -> Result<Job, Error> {
    options.sources.get_or_insert_with(|| vec!["-".into()]);
    let options = Options { threads: Some(1), memory: Some(Size(64 << 20)), ..options };
    Ok(Job::new(options)?.with_reader(Cursor::new(input.to_vec())))
}

/// The rows as JSON Lines, and their number or the error.
pub fn convert(options: Options, input: &[u8]) -> (Vec<u8>, Result<u64, Error>) {
    let capture = Capture::default();
    let job = job(Options { to: Some(Format::Jsonl), ..options }, input);
    let end = job.and_then(|job| block_on(job.with_writer(capture.clone()).convert()));
    let rows = capture.0.lock().unwrap().clone();
    assert!(str::from_utf8(&rows).is_ok());
    (rows, end.map(|summary| summary.rows_written))
}

/// Checks that small chunks and the fastest kernel give what one chunk and the reference machine give.
pub fn convert_two_ways(options: &Options, input: &[u8], chunk: u8) {
    let reference = convert(Options { kernel: Some(Kernel::Scalar), ..options.clone() }, input);
    let chunked = convert(Options { chunk_size: Some(Size(usize::from(chunk) + 1)), ..options.clone() }, input);
    assert_eq!(reference, chunked);
}

/// The options of those `choices` whose bits are set. Of two with one key, the first counts.
pub fn chosen(choices: &[&str], bits: u32) -> Options {
    let wanted = choices.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
    wanted.fold(Options::default(), |above, (_, choice)| above.over(&Options::from_toml(choice).unwrap()).unwrap())
}
