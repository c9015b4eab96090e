//! The sizes of an upload's parts, which grow so that an output of unknown length fits in the number that is allowed.

use crate::budget::Budget;

/// S3 and GCS take no more.
pub(super) const MAX_PARTS: usize = 10_000;
/// So many parts are of one size, which some stores insist on, and small enough for many to be in flight.
const EQUAL_PARTS: usize = 1000;
/// After those, the size doubles each time that so many have been sent.
const PARTS_OF_A_SIZE: usize = 500;

#[derive(Clone, Copy)]
pub(super) struct PartSizes {
    pub first: usize,
    largest: usize,
    /// What all parts in memory may take together.
    pub memory: usize,
    /// How many outputs may gather parts of the first size in memory.
    pub places: usize,
}

impl PartSizes {
    pub fn new(budget: &Budget, is_for_one: bool) -> Self {
        // A quarter of the memory is for the connections' own buffers, and the rest for the bodies that they send.
        let (first, count) = (budget.part_size, (budget.uploads / 4 * 3 / budget.part_size).max(2));
        let (memory, places) = (count * first, (count / 4).max(1));
        // What the gathering outputs do not hold is always free to drain, so a wait for it always ends.
        let largest =
            (memory - if is_for_one { 0 } else { places * first }).min(budget.memory / 4).clamp(first, 1 << 30);
        Self { first, largest, memory, places }
    }

    /// `number` counts from 0.
    pub fn of(&self, number: usize) -> usize {
        let doublings = number.checked_sub(EQUAL_PARTS).map_or(0, |later| 1 + later / PARTS_OF_A_SIZE);
        (self.first << doublings.min(8)).min(self.largest)
    }

    pub fn largest_output(&self) -> u64 {
        (0..MAX_PARTS).map(|number| self.of(number) as u64).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::{Needs, Wishes};

    #[test]
    fn one_output_reaches_300_gb_on_the_default_budget() {
        for (downloads, columns) in [(false, false), (false, true), (true, false), (true, true)] {
            let wishes = Wishes { memory: Some(256 << 20), threads: Some(2), ..Wishes::default() };
            let budget =
                Budget::divide(wishes, Needs { downloads, columns, uploads: true, ..Needs::default() }).unwrap();
            let sizes = PartSizes::new(&budget, true);
            assert!(sizes.largest_output() >= 300_000_000_000, "{}", sizes.largest_output());
            assert!((1..MAX_PARTS).all(|n| (sizes.of(n - 1)..=sizes.memory.min(64 << 20)).contains(&sizes.of(n))));
        }
    }
}
