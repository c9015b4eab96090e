//! Gathers the rows of each value in a page of its own, so that a write is worth its cost.
//!
//! Pages are cut from one arena. A value starts with a small page and trades it for a larger one when it fills, so
//! busy values get the memory. A full page that cannot grow is written out. When a new value finds no room, or the
//! small pages turn out to be the busy ones, every page is written and the arena is dealt out afresh.

use bytes::Bytes;

use crate::error::Result;

const FIRST_PAGE: usize = 256;
const GROWTH: usize = 4;
/// A write of this size costs little more by the byte than a larger one.
const GOOD_PAGE: usize = 16 << 10;
const LARGEST_PAGE: usize = 256 << 10;
/// Pages grow beyond [`GOOD_PAGE`] only while all of them together stay this small, and so in cache.
const CACHED_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Default)]
struct Page {
    start: u32,
    filled_to: u32,
    end: u32,
}

/// Where a full page goes: the value's place, and its bytes.
pub(super) type Flush<'a> = &'a mut dyn FnMut(usize, &[u8]) -> Result<()>;

#[derive(Default)]
pub(super) struct Pages {
    arena: Vec<u8>,
    /// How much of the arena has been dealt out.
    used: usize,
    allowance: usize,
    pages: Vec<Page>,
    /// How many small pages have been written because they could not grow.
    starved: usize,
}

impl Pages {
    /// Makes room for `count` values in all, within `allowance` bytes.
    pub fn resize(&mut self, count: usize, allowance: usize, flush: Flush<'_>) -> Result<()> {
        self.pages.resize(count, Page::default());
        // In steps, so that a slowly shrinking allowance does not start afresh each time.
        if allowance < self.allowance || self.allowance == 0 {
            self.allowance = (allowance / 8 * 7).min(u32::MAX as usize);
            if self.arena.len() > self.allowance {
                self.start_afresh(flush)?;
                self.arena = Vec::new();
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn append(&mut self, place: usize, bytes: &[u8], flush: Flush<'_>) -> Result<()> {
        let page = &mut self.pages[place];
        let (at, end) = (page.filled_to as usize, page.filled_to as usize + bytes.len());
        if end > page.end as usize {
            return self.append_beyond(place, bytes, flush);
        }
        page.filled_to = end as u32;
        self.arena[at..end].copy_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn append_beyond(&mut self, place: usize, mut bytes: &[u8], flush: Flush<'_>) -> Result<()> {
        loop {
            let page = &mut self.pages[place];
            let (at, size) = (page.filled_to as usize, (page.end - page.start) as usize);
            // Pages are filled to the brim, so that writes stay aligned with the file system's own.
            let now;
            (now, bytes) = bytes.split_at(bytes.len().min(page.end as usize - at));
            page.filled_to += now.len() as u32;
            self.arena[at..at + now.len()].copy_from_slice(now);
            if bytes.is_empty() {
                return Ok(());
            }

            let larger = (size * GROWTH).max(FIRST_PAGE);
            let is_worth_it =
                larger <= GOOD_PAGE || (larger <= LARGEST_PAGE && larger * self.pages.len() <= CACHED_BYTES);
            if is_worth_it && self.used + larger <= self.allowance {
                self.move_to_new_page(place, larger);
            } else if size == 0 || self.starved > self.pages.len() {
                self.start_afresh(flush)?;
            } else {
                self.starved += usize::from(size < GOOD_PAGE / GROWTH);
                self.empty(place, flush)?;
                if bytes.len() >= LARGEST_PAGE {
                    return flush(place, bytes);
                }
            }
        }
    }

    fn move_to_new_page(&mut self, place: usize, size: usize) {
        let (old, start) = (self.pages[place], self.used);
        self.used += size;
        if self.arena.len() < self.used {
            // Reserved once, so that it never moves. Memory costs nothing until it is touched.
            self.arena.reserve_exact(self.allowance - self.arena.len());
            self.arena.resize(self.used, 0);
        }
        self.arena.copy_within(old.start as usize..old.filled_to as usize, start);
        let start = start as u32;
        self.pages[place] = Page { start, filled_to: start + old.filled_to - old.start, end: self.used as u32 };
    }

    pub fn empty(&mut self, place: usize, flush: Flush<'_>) -> Result<()> {
        let page = &mut self.pages[place];
        let filled = page.start as usize..std::mem::replace(&mut page.filled_to, page.start) as usize;
        if filled.is_empty() { Ok(()) } else { flush(place, &self.arena[filled]) }
    }

    fn start_afresh(&mut self, flush: Flush<'_>) -> Result<()> {
        (0..self.pages.len()).try_for_each(|place| self.empty(place, flush))?;
        self.pages.fill(Page::default());
        (self.used, self.starved) = (0, 0);
        Ok(())
    }

    /// What each value still holds, by place.
    pub fn into_tails(self) -> impl Iterator<Item = Bytes> {
        let arena = Bytes::from(self.arena);
        self.pages.into_iter().map(move |page| arena.slice(page.start as usize..page.filled_to as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_gets_its_bytes_in_order_within_any_allowance() {
        let mut random = fastrand::Rng::with_seed(1);
        for allowance in [1 << 10, 20 << 10, 4 << 20] {
            let (mut pages, mut written, mut expected) = (Pages::default(), vec![vec![]; 90], vec![vec![]; 90]);
            let mut flush = |place: usize, bytes: &[u8]| {
                written[place].extend_from_slice(bytes);
                Ok(())
            };
            for turn in 0..9000 {
                let count = turn / 100 + 1;
                pages.resize(count, allowance - allowance * count / 200, &mut flush).unwrap();
                let mut bytes = vec![0; if turn % 3000 == 7 { 600_000 } else { random.usize(..300) }];
                random.fill(&mut bytes);
                let place = random.usize(..count).min(random.usize(..count));
                pages.append(place, &bytes, &mut flush).unwrap();
                expected[place].extend(bytes);
                assert!(pages.arena.len() <= allowance);
            }
            pages.into_tails().enumerate().for_each(|(place, tail)| written[place].extend(tail));
            assert!(written == expected);
        }
    }
}
