//! Snappy for a page of PLAIN 64-bit values, several times as fast as the general compressor and about as small.
//!
//! The page is split into words that start a few bytes before each value, and each word is looked up once, by its first
//! five bytes. Doubles that were decimal text repeat in their top byte and in their low bytes, so their words start one
//! byte early. Integers repeat in their high bytes, so their words start with those.

use std::hint::select_unpredictable as select;

use super::encodings::{PageContent, literal, varint};

/// A copy with a one-byte offset reaches back so many words, and one with two bytes so many.
const NEAR: usize = 1 << 8;
const FAR: usize = 1 << 13;
const SLOT_BITS: u32 = 11;
/// The longest literal whose length fits in its tag.
const SHORT: usize = 60;

/// Where the words of a page are.
#[derive(Clone, Copy)]
pub(super) struct WordLayout {
    /// The number of values that end the page, at least one.
    value_count: usize,
    /// How many high bytes of a value start the next word.
    lead_bytes: usize,
}

impl WordLayout {
    /// `None` if the general compressor suits the page better.
    pub fn choose(plain: &[u8], content: PageContent) -> Option<Self> {
        const SAMPLE_COUNT: usize = 15;
        /// Snappy's shortest copy.
        const MIN_MATCH_BYTES: usize = 4;
        /// A byte with so few varying bits recurs within the reach of a short copy.
        const MAX_VARYING_BITS: usize = 4;
        match content {
            PageContent::Doubles(value_count @ 1..) => Some(Self { value_count, lead_bytes: 1 }),
            PageContent::Integers(value_count @ 2..) => {
                let values = plain[plain.len() - 8 * value_count..].as_chunks::<8>().0;
                let mut shared_high_bits: [usize; SAMPLE_COUNT] = std::array::from_fn(|sample| {
                    let index = sample * (value_count - 1) / SAMPLE_COUNT;
                    let difference = u64::from_le_bytes(values[index]) ^ u64::from_le_bytes(values[index + 1]);
                    difference.leading_zeros() as usize
                });
                shared_high_bits.sort_unstable();
                // Runs of equal values need long copies, which only the general compressor makes.
                let lead_bytes = ((shared_high_bits[SAMPLE_COUNT / 4] + MAX_VARYING_BITS) / 8).min(7);
                let has_runs = shared_high_bits[SAMPLE_COUNT / 2] == 64;
                (lead_bytes >= MIN_MATCH_BYTES && !has_runs).then_some(Self { value_count, lead_bytes })
            }
            _ => None,
        }
    }
}

/// Appends `plain` in Snappy's raw format. The layout affects only the size: any bytes decompress unchanged.
pub(super) fn compress(plain: &[u8], layout: WordLayout, out: &mut Vec<u8>) {
    let count = layout.value_count - 1;
    let (head, rest) = plain.split_at(plain.len() - 8 * count - layout.lead_bytes);
    let (words, last) = rest.as_chunks::<8>();
    varint(plain.len() as u64, out);
    literal(head, out);
    // A literal is always open: its tag is at `tag`, and `length` bytes follow. An empty one is written over.
    let (mut tag, mut length, mut last_seen) = (out.len(), 0_usize, [0_u16; 1 << SLOT_BITS]);
    out.resize(tag + 9 * count + 96, 0);
    for (n, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let slot = (word << 24).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS);
        let back = usize::from((n as u16).wrapping_sub(std::mem::replace(&mut last_seen[slot as usize], n as u16)));
        let same = (word ^ u64::from_le_bytes(words[n.saturating_sub(back)])).trailing_zeros() as usize / 8;
        // With no branch on this, which would be mispredicted half of the time.
        let same = select((same >= 4) & (back.wrapping_sub(1) < FAR - 1), same, 0);
        let near = 1 | same.wrapping_sub(4) << 2 & 0x1C | (back >> 5) << 5 | (back << 3 & 0xFF) << 8;
        let copy = select(back < NEAR, near, 2 | same.wrapping_sub(1) << 2 & 0xFC | back << 11);
        let Some(room) = out[tag..].first_chunk_mut::<96>() else { unreachable!("a word takes nine bytes at most") };
        let (closed, goes_on) = ((length + usize::from(length > 0)) & 63, (same == 0) & (length + 8 <= SHORT));
        room[0] = (length.wrapping_sub(1) << 2) as u8;
        room[closed..closed + 4].copy_from_slice(&(copy as u32).to_le_bytes());
        let next = select(goes_on, 0, closed + select(same > 0, 3 - usize::from(back < NEAR), 0));
        length = select(goes_on, length, 0);
        room[(next + 1 + length).min(88)..][..8].copy_from_slice(&word.unbounded_shr(8 * same as u32).to_le_bytes());
        (tag, length) = (tag + next, length + 8 - same);
    }
    out[tag] = (length.wrapping_sub(1) << 2) as u8;
    out.truncate(tag + length + usize::from(length > 0));
    literal(last, out);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the compressed size as a fraction of the page's.
    fn round_trip(values: Vec<[u8; 8]>, to_content: fn(usize) -> PageContent) -> f64 {
        let (plain, mut compressed) = ([&[9; 7], values.as_flattened()].concat(), Vec::new());
        compress(&plain, WordLayout::choose(&plain, to_content(values.len())).unwrap(), &mut compressed);
        assert_eq!(snap::raw::Decoder::new().decompress_vec(&compressed).unwrap(), plain);
        compressed.len() as f64 / plain.len() as f64
    }

    #[test]
    fn doubles_round_trip_and_decimal_ones_shrink() {
        let mut random = fastrand::Rng::with_seed(3);
        for (count, divisor) in [(1, 1.0), (2000, 100.0), (20_000, 1.0), (9000, 7919.0), (500, f64::MAX)] {
            let values = (0..count).map(|_| (f64::from(random.u32(..1_000_000)) / divisor).to_le_bytes());
            let ratio = round_trip(values.collect(), PageContent::Doubles);
            assert!(divisor > 100.0 || count < 2 || ratio < 6.0 / 7.0, "{ratio}");
        }
    }

    #[test]
    fn integers_round_trip_and_shrink() {
        let mut random = fastrand::Rng::with_seed(4);
        let sequence = (1_000_000..1_080_000_i64).map(i64::to_le_bytes).collect();
        assert!(round_trip(sequence, PageContent::Integers) < 0.55);
        let scattered = (0..80_000).map(|_| random.i64(0..1 << 20).to_le_bytes()).collect();
        assert!(round_trip(scattered, PageContent::Integers) < 0.67);
    }
}
