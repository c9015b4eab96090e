//! One bit for each byte of a text, so that a writer learns in a few instructions whether a span can be copied as is.

use std::ops::Range;

use super::Scanner;

/// The bytes that a writer cannot simply copy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Specials {
    /// Only so many fours of them are in use.
    pub(super) bytes: [[u8; 4]; 2],
    pub(super) fours: usize,
    /// Whether every control character is special too. Line ends always are.
    pub(super) controls: bool,
    /// The input's delimiter and line ends. Even if they are special, they are in no value of a row with no quotes.
    pub(super) separators: [Option<u8>; 3],
}

impl Specials {
    pub(super) const LAST_CONTROL: u8 = 0x1F;

    /// It takes up to eight different `bytes`.
    pub fn new(mut bytes: Vec<u8>, controls: bool, separators: [Option<u8>; 3]) -> Self {
        bytes.retain(|byte| !b"\r\n".contains(byte));
        bytes.sort_unstable();
        bytes.dedup();
        let mut all = [[b'\n'; 4]; 2];
        all.as_flattened_mut()[..bytes.len()].copy_from_slice(&bytes);
        Self { bytes: all, fours: bytes.len().div_ceil(4), controls, separators }
    }

    pub(super) fn contains(self, byte: u8) -> bool {
        self.bytes.as_flattened().contains(&byte)
            || byte == b'\n'
            || byte == b'\r'
            || (self.controls && byte <= Self::LAST_CONTROL)
    }
}

/// The special bytes among 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub all: u64,
    pub but_separators: u64,
}

/// Where the [`Specials`] are in a text. Every span that it is asked about lies within that text.
#[derive(Default)]
pub(crate) struct Marks(Vec<Word>);

impl Marks {
    pub fn find(&mut self, text: &[u8], specials: Specials, scanner: Scanner) {
        let (blocks, rest) = text.as_chunks();
        let mut last = [0; 64];
        last[..rest.len()].copy_from_slice(rest);
        self.0.resize(blocks.len() + 2, Word::default());
        self.0[blocks.len() + 1] = Word::default();
        scanner.mark(blocks, specials, &mut self.0);
        scanner.mark(&[last], specials, &mut self.0[blocks.len()..]);
    }

    /// Has [`Self::in_rows`] find a position that needs attention for another reason. It may be the text's end.
    #[inline(always)]
    pub fn add(&mut self, at: usize) {
        self.0[at / 64].but_separators |= 1 << (at % 64);
    }

    /// The same for each place where `text` has `word`.
    pub fn add_each(&mut self, text: &[u8], word: &[u8]) {
        let (finder, mut from) = (memchr::memmem::Finder::new(word), 0);
        while let Some(found) = text.get(from..).filter(|_| !word.is_empty()).and_then(|rest| finder.find(rest)) {
            self.add(from + found);
            from += found + 1;
        }
    }

    /// The first special byte in a field.
    #[inline(always)]
    pub fn in_field(&self, span: Range<usize>) -> Option<usize> {
        self.first(span, |word| word.all)
    }

    /// The first special byte that is not a separator. Every quoted field has one.
    #[inline(always)]
    pub fn in_rows(&self, span: Range<usize>) -> Option<usize> {
        self.first(span, |word| word.but_separators)
    }

    /// `span` without the special bytes, other than separators, at its ends.
    #[inline(always)]
    pub(super) fn unmarked(&self, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
        // The plain bytes among so many from `at`.
        let plain = |at: usize, count: usize| {
            let [low, high] = [0, 1].map(|next| u128::from(self.0[at / 64 + next].but_separators));
            !((high << 64 | low) >> (at % 64)) as u64 & u64::MAX.unbounded_shr(64 - count as u32)
        };
        if end - start <= 64 {
            let bits = plain(start, end - start);
            let end = start + 64 - bits.leading_zeros() as usize;
            return (start + bits.trailing_zeros() as usize).min(end)..end;
        }
        while end - start > 64 && plain(end - 64, 64) == 0 {
            end -= 64;
        }
        let last = start.max(end.saturating_sub(64));
        end = last + 64 - plain(last, end - last).leading_zeros() as usize;
        while end - start > 64 && plain(start, 64) == 0 {
            start += 64;
        }
        (start + plain(start, (end - start).min(64)).trailing_zeros() as usize).min(end)..end
    }

    #[inline(always)]
    fn first(&self, span: Range<usize>, bits: impl Fn(Word) -> u64) -> Option<usize> {
        let mut word = span.start / 64;
        let mut found = bits(self.0[word]) & (!0 << (span.start % 64));
        while found == 0 && (word + 1) * 64 < span.end {
            word += 1;
            found = bits(self.0[word]);
        }
        Some(word * 64 + found.trailing_zeros() as usize).filter(|&at| at < span.end)
    }
}
