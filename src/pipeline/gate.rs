//! Bounds what the opening threads may hold ahead of the workers.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};

use crate::error::{Error, Result};

/// What the file that the workers are on may have queued. More would only fall out of the cache.
pub(super) const OWN_QUEUE: usize = 2 << 20;

/// Decides who may take memory. An entry is a file or a batch of them. Entries are numbered in order, and each has a queue of messages.
#[derive(Default)]
pub(super) struct Gate {
    pub(super) state: Mutex<GateState>,
    pub(super) changed: Condvar,
    pub(super) may_start: Condvar,
}

#[derive(Default)]
pub(super) struct GateState {
    /// How many entries the workers have asked for. The last of them is the one that they are on.
    pub(super) asked: usize,
    /// The bytes that each entry has queued, from the one that the workers are on.
    pub(super) queued: VecDeque<usize>,
    pub(super) total: usize,
    pub(super) pool: usize,
    /// How many entries may be open ahead of the workers, and whether they must earn each by reading one.
    pub(super) most_ahead: usize,
    pub(super) is_thrifty: bool,
    pub(super) waiting_entry: Option<usize>,
    pub(super) is_closed: bool,
}

impl Gate {
    pub(super) fn wait_until(
        &self,
        is_open: impl Fn(&GateState) -> bool,
    ) -> Result<parking_lot::MutexGuard<'_, GateState>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| !state.is_closed && !is_open(state));
        if state.is_closed { Err(Error::stopped()) } else { Ok(state) }
    }

    /// Waits until `entry` may be opened. Once it has had to wait, it waits for room for several, because waking a
    /// thread costs more than opening a small file.
    pub(super) fn start(&self, entry: usize) -> Result<()> {
        let mut state = self.state.lock();
        if !state.has_room_to_start(entry, 1) {
            state.waiting_entry = Some(entry);
            self.may_start.wait_while(&mut state, |state| !state.has_room_to_start(entry, 2));
            state.waiting_entry = None;
        }
        if state.is_closed { Err(Error::stopped()) } else { Ok(()) }
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut GateState)) {
        let mut state = self.state.lock();
        change(&mut state);
        if state.waiting_entry.is_some_and(|entry| state.has_room_to_start(entry, 2)) {
            self.may_start.notify_one();
        }
        self.changed.notify_all();
    }
}

impl GateState {
    /// Whether `entry` fits within one `part` of the limits.
    fn has_room_to_start(&self, entry: usize, part: usize) -> bool {
        let ahead = if self.is_thrifty { self.most_ahead.min(self.asked.saturating_sub(1)) } else { self.most_ahead };
        self.is_closed || entry < self.asked || (self.total < self.pool / part && entry < self.asked + ahead / part)
    }

    pub(super) fn queued_by(&mut self, entry: usize) -> &mut usize {
        let place = entry - self.asked.saturating_sub(1);
        self.queued.resize(self.queued.len().max(place + 1), 0);
        &mut self.queued[place]
    }
}
