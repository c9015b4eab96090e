//! Shrinks the chunks of a file whose values outgrow its records, as fields carried from a parent record do.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// The ratio of a chunk's extracted values to its input bytes, as the workers measure it.
pub(super) struct ExpansionEstimator(Mutex<ExpansionState>);

struct ExpansionState {
    ratio: usize,
    /// By the chunk's index in its file.
    measured_ratios: BTreeMap<u64, usize>,
}

impl ExpansionEstimator {
    pub fn new(initial_ratio: usize) -> Self {
        Self(Mutex::new(ExpansionState { ratio: initial_ratio, measured_ratios: BTreeMap::new() }))
    }

    pub fn record_ratio(&self, chunk_index: u64, ratio: usize) {
        self.0.lock().measured_ratios.insert(chunk_index, ratio);
    }

    /// The ratio to expect of the next chunk. It uses only the chunk `window` positions earlier, which is certain to
    /// have been measured, so chunk sizes do not depend on timing.
    pub fn estimate_ratio(&self, chunk_index: u64, window: usize) -> usize {
        let state = &mut *self.0.lock();
        let measured = chunk_index.checked_sub(window as u64).and_then(|index| state.measured_ratios.remove(&index));
        if let Some(measured) = measured {
            // Chunks at most double in size, because the next parent may be longer.
            state.ratio = measured.max(state.ratio / 2);
        }
        state.ratio
    }
}
