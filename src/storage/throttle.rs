//! Lowers the number of requests in flight while a store says that there are too many, and raises it again slowly.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::Semaphore;

/// More than a job ever has in flight, for reading or for writing.
const MOST: usize = 512;
/// A store that refuses even so few is not refusing them for their number.
const LEAST: usize = 8;
/// Each refusal takes a place away, and so many answers give one back.
const ANSWERS_FOR_A_PLACE: usize = 8;

#[derive(Debug)]
pub(super) struct Throttle {
    places: Semaphore,
    count: AtomicUsize,
    answers: AtomicUsize,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { places: Semaphore::new(MOST), count: MOST.into(), answers: 0.into() }
    }
}

impl Throttle {
    /// Makes a request once it has a place. `status` finds the status of its reply.
    pub async fn pace<T>(&self, request: impl Future<Output = T>, status: impl Fn(&T) -> Option<u16>) -> T {
        let place = self.places.acquire().await;
        let reply = request.await;
        let shrink = |by: usize| {
            self.count.try_update(Relaxed, Relaxed, |count| count.checked_sub(by).filter(|&left| left >= LEAST)).is_ok()
        };
        match (status(&reply), place) {
            (Some(429 | 503), Ok(place)) => {
                // The places that are not in use limit nothing, so half of them go at once.
                let idle = self.places.available_permits() / 2;
                if shrink(idle) {
                    self.count.fetch_add(idle - self.places.forget_permits(idle), Relaxed);
                }
                if shrink(1) {
                    place.forget();
                }
            }
            (Some(_), _)
                if self.answers.fetch_add(1, Relaxed).is_multiple_of(ANSWERS_FOR_A_PLACE)
                    && self.count.load(Relaxed) < MOST =>
            {
                self.count.fetch_add(1, Relaxed);
                self.places.add_permits(1);
            }
            _ => {}
        }
        reply
    }
}
