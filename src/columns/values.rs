//! The values of one column in a run of rows.

use std::ops::Range;

use crate::options::Type;

/// How the values of a type are held.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Storage {
    #[default]
    Text,
    /// In 64 bits. A float is its bits, and a decimal its digits.
    Word,
    /// A decimal of more than 18 digits.
    Wide,
}

impl Storage {
    pub fn of(kind: Type) -> Self {
        match kind {
            Type::Text => Self::Text,
            Type::Decimal { precision: 19.., .. } => Self::Wide,
            _ => Self::Word,
        }
    }
}

/// Of the vectors, `valid` and those of its [`Storage`] are in use. A null is zero, or empty.
#[derive(Debug, Default)]
pub(crate) struct Values {
    pub storage: Storage,
    pub valid: Vec<bool>,
    pub words: Vec<i64>,
    pub wide: Vec<i128>,
    /// Where each text starts in `bytes`, and where the last ends.
    pub offsets: Vec<u32>,
    pub bytes: Vec<u8>,
}

/// One of [`Values`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Item<'a> {
    Null,
    Number(i128),
    Text(&'a [u8]),
}

impl Values {
    pub fn clear(&mut self, storage: Storage) {
        // What a long record has grown is not kept.
        self.bytes.clear();
        self.bytes.shrink_to(4 << 20);
        self.storage = storage;
        self.valid.clear();
        self.words.clear();
        self.wide.clear();
        self.offsets.clear();
        self.offsets.push(0);
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.valid.reserve(count);
        match self.storage {
            Storage::Word => self.words.reserve(count),
            Storage::Wide => self.wide.reserve(count),
            Storage::Text => self.offsets.reserve(count),
        }
    }

    pub fn len(&self) -> usize {
        self.valid.len()
    }

    #[inline(always)]
    pub fn push(&mut self, item: Item<'_>) {
        self.valid.push(!matches!(item, Item::Null));
        let number = if let Item::Number(number) = item { number } else { 0 };
        match self.storage {
            Storage::Word => self.words.push(number as i64),
            Storage::Wide => self.wide.push(number),
            Storage::Text => {
                if let Item::Text(text) = item {
                    self.bytes.extend_from_slice(text);
                }
                self.offsets.push(self.bytes.len() as u32);
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, n: usize) -> Item<'_> {
        match self.storage {
            _ if !self.valid[n] => Item::Null,
            Storage::Word => Item::Number(self.words[n].into()),
            Storage::Wide => Item::Number(self.wide[n]),
            Storage::Text => Item::Text(&self.bytes[self.span(n)]),
        }
    }

    /// Adds a text for each of `spans`: itself if it `is_plain`, and else what `other` appends, which tells if it is not null.
    #[inline(always)]
    pub(super) fn add_texts(
        &mut self,
        text: &[u8],
        spans: impl ExactSizeIterator<Item = Range<usize>>,
        is_plain: impl Fn(&[u8]) -> bool,
        mut other: impl FnMut(usize, Range<usize>, &mut Vec<u8>) -> bool,
    ) {
        /// Short values are copied as this many bytes, with no call.
        const WIDE: usize = 16;
        let (before, mut bytes) = (self.len(), std::mem::take(&mut self.bytes));
        self.valid.resize(before + spans.len(), true);
        self.offsets.resize(before + spans.len() + 1, 0);
        let ends = self.offsets[before + 1..].iter_mut().zip(&mut self.valid[before..]);
        for ((n, span), (end, is_valid)) in spans.enumerate().zip(ends) {
            match text[span.start..].first_chunk::<WIDE>() {
                _ if !is_plain(&text[span.clone()]) => *is_valid = other(n, span, &mut bytes),
                Some(wide) if span.len() <= WIDE => {
                    bytes.extend_from_slice(wide);
                    bytes.truncate(bytes.len() - WIDE + span.len());
                }
                _ => bytes.extend_from_slice(&text[span]),
            }
            *end = bytes.len() as u32;
        }
        self.bytes = bytes;
    }

    /// Where a text is in `bytes`.
    #[inline(always)]
    pub fn span(&self, n: usize) -> Range<usize> {
        self.offsets[n] as usize..self.offsets[n + 1] as usize
    }

    pub fn null_count(&self) -> usize {
        // In bytes, which the compiler turns into vector instructions.
        let count = |some: &[bool]| usize::from(some.iter().fold(0_u8, |count, &is_valid| count + u8::from(!is_valid)));
        self.valid.chunks(128).map(count).sum()
    }

    /// Adds some rows of `other`, which has the same storage.
    pub fn extend(&mut self, other: &Self, rows: Range<usize>) {
        self.valid.extend_from_slice(&other.valid[rows.clone()]);
        match self.storage {
            Storage::Word => self.words.extend_from_slice(&other.words[rows]),
            Storage::Wide => self.wide.extend_from_slice(&other.wide[rows]),
            Storage::Text => {
                let (start, end, base) = (other.offsets[rows.start], other.offsets[rows.end], self.bytes.len() as u32);
                self.bytes.extend_from_slice(&other.bytes[start as usize..end as usize]);
                self.offsets.extend(other.offsets[rows.start + 1..=rows.end].iter().map(|end| end - start + base));
            }
        }
    }

    #[cfg(feature = "parquet")]
    pub fn drop_nulls(&mut self) {
        fn keep<T: Copy>(items: &mut Vec<T>, from: usize, valid: &[bool]) {
            let mut kept = from;
            for (n, &is_valid) in valid.iter().enumerate() {
                items[kept] = items[from + n];
                kept += usize::from(is_valid);
            }
            items.truncate(kept);
        }
        match self.storage {
            Storage::Word => keep(&mut self.words, 0, &self.valid),
            Storage::Wide => keep(&mut self.wide, 0, &self.valid),
            Storage::Text => keep(&mut self.offsets, 1, &self.valid),
        }
        self.valid.retain(|&is_valid| is_valid);
    }

    /// Replaces the values with those of some rows of them, or of `other` where the row is `None`.
    pub(super) fn rearrange(&mut self, rows: impl Iterator<Item = Option<usize>>, other: Item<'_>) {
        let old = std::mem::take(self);
        self.clear(old.storage);
        rows.for_each(|row| self.push(row.map_or(other, |n| old.get(n))));
    }
}
