//! Notices a download that is far later than its neighbours, so that it can be asked for again on a new connection.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a download may take before any has been timed, and at least.
const FIRST_PATIENCE: Duration = Duration::from_millis(750);
const LEAST_PATIENCE: Duration = Duration::from_millis(120);
/// A download is late at this many times the usual duration.
const LATENESS: u32 = 3;
/// After so many tries, each with twice the patience, a download is left to the ordinary timeouts.
const MOST_TRIES: u32 = 5;
/// Beyond the first few, one download in this many may be asked for again. If more are late, the link is slow.
const ONE_IN: u64 = 8;
const FIRST_FEW: u64 = 16;

/// How one job's downloads have gone.
#[derive(Debug, Default)]
pub(super) struct Timing {
    /// A moving average, in microseconds.
    usual: AtomicU64,
    begun: AtomicU64,
    /// The number of the last-begun download that has ended.
    furthest: AtomicU64,
    pub repeated: AtomicU64,
}

/// One download, through all of its tries.
pub(super) struct Watch<'a> {
    timing: &'a Timing,
    number: u64,
    tries: u32,
    start: Instant,
    /// Counts its arrivals.
    pulse: AtomicU32,
}

impl Timing {
    pub fn watch(&self) -> Watch<'_> {
        Watch {
            timing: self,
            number: self.begun.fetch_add(1, Relaxed),
            tries: 0,
            start: Instant::now(),
            pulse: 0.into(),
        }
    }

    fn patience(&self) -> Duration {
        match self.usual.load(Relaxed) {
            0 => FIRST_PATIENCE,
            usual => (Duration::from_micros(usual) * LATENESS).max(LEAST_PATIENCE),
        }
    }
}

impl Watch<'_> {
    pub fn note_arrival(&self) {
        self.pulse.fetch_add(1, Relaxed);
    }

    /// The outcome of one try, or `None` if that was late and has been dropped with its connection.
    pub async fn unless_late<T>(&self, attempt: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            outcome = attempt => {
                let taken = self.start.elapsed().as_micros() as u64 + 1;
                _ = self.timing.usual.try_update(Relaxed, Relaxed, |usual| Some(if usual == 0 { taken } else { (7 * usual + taken) / 8 }));
                self.timing.furthest.fetch_max(self.number, Relaxed);
                Some(outcome)
            }
            () = self.late(), if self.tries < MOST_TRIES => None,
        }
    }

    pub fn try_again(&mut self) {
        tracing::info!("asking again for a download that is late");
        (self.tries, self.start) = (self.tries + 1, Instant::now());
        self.timing.repeated.fetch_add(1, Relaxed);
    }

    /// A download that is slow is late only if it is silent, or if one that began after it has ended.
    async fn late(&self) {
        let timing = self.timing;
        let mut pulse = self.pulse.load(Relaxed);
        loop {
            tokio::time::sleep((timing.patience() / 2).min(LEAST_PATIENCE + self.start.elapsed() / 4)).await;
            let is_silent = std::mem::replace(&mut pulse, self.pulse.load(Relaxed)) == pulse;
            let is_affordable = timing.repeated.load(Relaxed) < FIRST_FEW + timing.begun.load(Relaxed) / ONE_IN;
            let is_behind = is_silent || timing.furthest.load(Relaxed) > self.number;
            if self.start.elapsed() >= timing.patience() * (1 << self.tries) && is_behind && is_affordable {
                return;
            }
        }
    }
}
