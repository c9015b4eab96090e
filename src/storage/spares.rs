//! Large buffers that are used again. One thread fills each and another drops it, and an allocator is slow to reuse
//! such memory, so it would count twice against the budget.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;

#[derive(Clone, Default)]
pub(super) struct Spares(Arc<Mutex<Vec<Vec<u8>>>>);

/// A buffer that goes back to its [`Spares`] when it is dropped.
pub(super) struct Loan {
    bytes: Vec<u8>,
    spares: Spares,
}

impl Spares {
    /// An empty buffer with room for `size` bytes.
    pub fn take(&self, size: usize) -> Loan {
        // A spare of another size is freed, so that spares never take memory beside the buffers that replace them.
        let mut spares = self.0.lock();
        let mut spare = spares.pop();
        if spare.take_if(|spare| spare.capacity() != size).is_some_and(|spare| spare.capacity() < size) {
            spares.retain(|spare| spare.capacity() == size);
        }
        Loan { bytes: spare.unwrap_or_else(|| Vec::with_capacity(size)), spares: self.clone() }
    }

    pub fn free(&self) {
        self.0.lock().clear();
    }
}

impl Deref for Loan {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl DerefMut for Loan {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.bytes.clear();
        self.spares.0.lock().push(std::mem::take(&mut self.bytes));
    }
}

/// `bytes`, holding `permit` until the last slice of them is dropped.
pub(super) fn held(bytes: impl AsRef<[u8]> + Send + 'static, permit: OwnedSemaphorePermit) -> Bytes {
    struct Held<B>(B, #[expect(dead_code, reason = "it is only dropped")] OwnedSemaphorePermit);
    impl<B: AsRef<[u8]>> AsRef<[u8]> for Held<B> {
        fn as_ref(&self) -> &[u8] {
            self.0.as_ref()
        }
    }
    Bytes::from_owner(Held(bytes, permit))
}
