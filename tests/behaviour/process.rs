//! Blocks a child process at a known point, and measures its peak memory.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus};

/// A process whose standard error is a full socket, so that its first write there blocks until [`Self::resume`].
pub struct BlockedChild {
    pub child: Child,
    stderr: UnixStream,
}

impl BlockedChild {
    pub fn spawn(mut command: Command) -> Self {
        let (stderr, mut writer) = UnixStream::pair().unwrap();
        writer.set_nonblocking(true).unwrap();
        let error = std::iter::repeat_with(|| writer.write(b"\n")).find_map(Result::err).unwrap();
        assert_eq!(error.kind(), io::ErrorKind::WouldBlock);
        writer.set_nonblocking(false).unwrap();
        Self { child: command.stderr(OwnedFd::from(writer)).spawn().unwrap(), stderr }
    }

    /// Drains standard error, and returns it with the exit status.
    pub fn resume(&mut self) -> (ExitStatus, String) {
        let stderr = io::read_to_string(&self.stderr).unwrap();
        (self.child.wait().unwrap(), stderr.trim_start().to_owned())
    }
}

/// A failed test must not leave the process running.
impl Drop for BlockedChild {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Returns the peak resident memory of `process` in MiB, and checks that it succeeds.
///
/// The process must write to standard error only when its work is done, and `is_done` must be true by then. It is
/// blocked in that write when the kernel's high-water mark, `VmHWM`, is read for the last time, so no peak is missed.
///
/// File-backed pages are subtracted, because the code of a test build is several times the size of a release's. That
/// also subtracts code first paged in after the peak, so the largest sample of `RssAnon` is used as a lower bound.
#[cfg(target_os = "linux")]
pub fn measure_peak_mib(mut process: BlockedChild, mut is_done: impl FnMut() -> bool) -> usize {
    use std::time::{Duration, Instant};

    let deadline = Instant::now() + Duration::from_secs(600);
    let (mut max_anonymous_kib, mut max_file_kib) = (0, 0);
    let high_water_kib = loop {
        let is_last_sample = is_done();
        let status = std::fs::read_to_string(format!("/proc/{}/status", process.child.id())).unwrap();
        let parse_kib = |key: &str| -> usize {
            let value = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse().ok());
            value.unwrap_or_else(|| panic!("no {key} sample; the process may have exited:\n{status}"))
        };
        max_anonymous_kib = max_anonymous_kib.max(parse_kib("RssAnon:"));
        max_file_kib = max_file_kib.max(parse_kib("RssFile:"));
        if is_last_sample {
            break parse_kib("VmHWM:");
        } else if Instant::now() > deadline {
            process.child.kill().unwrap();
            panic!("timed out waiting for is_done; stderr:\n{}", process.resume().1);
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    let (status, stderr) = process.resume();
    assert!(status.success(), "{status}: {stderr}");
    assert!(!stderr.is_empty(), "the process wrote nothing to stderr, so it was not blocked for the last sample");
    max_anonymous_kib.max(high_water_kib.saturating_sub(max_file_kib)) >> 10
}

#[cfg(target_os = "linux")]
mod tests {
    use super::{BlockedChild, measure_peak_mib};
    use crate::harness::{Folder, wait_until};

    #[test]
    fn a_peak_that_ends_before_the_first_sample_is_measured() {
        let directory = Folder::empty();
        let script = "text=$(head -c 25165824 /dev/zero | tr '\\0' x); unset text; : > done; echo done >&2";
        let peak_mib = measure_peak_mib(BlockedChild::spawn(directory.script(script)), || {
            wait_until("the memory is freed", || directory.join("done").exists());
            true
        });
        assert!(peak_mib >= 23, "{peak_mib} MiB");
    }

    #[test]
    #[should_panic(expected = "no RssAnon: sample")]
    fn a_measurement_with_no_sample_fails() {
        let directory = Folder::empty();
        measure_peak_mib(BlockedChild::spawn(directory.script("true")), || false);
    }
}
