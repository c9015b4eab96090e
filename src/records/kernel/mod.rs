//! Work on 64 bytes at a time: finding fields, counting lines, marking bytes for a writer, and vouching for UTF-8.
//!
//! The logic is written once, over [`Block`]. Each instruction set supplies only the comparisons.

#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod arm;
mod fields;
mod utf8;
#[cfg(target_arch = "x86_64")]
mod x86;

use super::machine::{self, Input, Scan};
use super::marks::{Specials, Word};
use crate::error::{Error, Result};
use crate::options::Kernel;

const BLOCK: usize = 64;

/// 64 bytes in registers. Bit `n` of a mask stands for byte `n`.
///
/// # Safety
/// Every method needs the instructions that the implementing type is named for.
trait Block: Copy {
    unsafe fn load(bytes: &[u8; BLOCK]) -> Self;

    unsafe fn equal(self, byte: u8) -> u64;

    unsafe fn at_most(self, byte: u8) -> u64;

    /// Bit `n` of the result is the parity of bits `0..=n`.
    #[inline(always)]
    unsafe fn running_parity(mask: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].iter().fold(mask, |mask, shift| mask ^ (mask << shift))
    }

    /// Writes `base` plus the number of each set bit to `out`, which has room for 64, and may write junk after them.
    #[inline(always)]
    unsafe fn positions(mut mask: u64, base: u32, mut out: *mut u32) {
        // In eights, because a branch on each bit would be mispredicted in nearly every block.
        loop {
            for _ in 0..8 {
                // SAFETY: a mask has at most 64 bits, so at most eight rounds of eight are written.
                unsafe {
                    out.write(base + mask.trailing_zeros());
                    out = out.add(1);
                }
                mask &= mask.wrapping_sub(1);
            }
            if mask == 0 {
                return;
            }
        }
    }
}

/// Scans text with one instruction set, which the processor is known to have.
#[derive(Clone, Copy)]
pub(crate) struct Scanner {
    scan: unsafe fn(Input<'_>, &mut Scan),
    breaks: unsafe fn(&[[u8; BLOCK]]) -> u64,
    mark: unsafe fn(&[[u8; BLOCK]], Specials, &mut [Word]),
    vouch: unsafe fn(&[u8]) -> usize,
}

impl Scanner {
    const SCALAR: Self = Self {
        scan: machine::scan,
        mark: mark_bytewise,
        vouch: |_| 0,
        breaks: |blocks| breaks_bytewise(blocks.as_flattened(), 0),
    };

    /// The scanner for `kernel`, or the fastest one.
    pub fn new(kernel: Option<Kernel>) -> Result<Self> {
        Self::available()
            .find(|(name, _)| kernel.is_none_or(|wanted| wanted == *name))
            .map(|(_, scanner)| scanner)
            .ok_or_else(|| Error::usage("this processor lacks the instructions of that --kernel"))
    }

    /// Fastest first.
    fn available() -> impl Iterator<Item = (Kernel, Self)> {
        let mut scanners = Vec::new();
        #[cfg(target_arch = "x86_64")]
        scanners.extend(x86::available());
        #[cfg(target_arch = "aarch64")]
        scanners.extend(arm::available());
        scanners.push((Kernel::Scalar, Self::SCALAR));
        scanners.into_iter()
    }

    /// Does what [`machine::scan`] does.
    pub(super) fn scan(self, input: Input<'_>, scan: &mut Scan) {
        // SAFETY: a scanner is only made once its instructions have been detected.
        unsafe { (self.scan)(input, scan) }
    }

    /// How many physical lines end in `text`. LF, CRLF and CR each end one, whatever ends a record.
    pub(super) fn count_breaks(self, text: &[u8]) -> u64 {
        let (blocks, rest) = text.as_chunks();
        // SAFETY: as above.
        (unsafe { (self.breaks)(blocks) }) + breaks_bytewise(text, text.len() - rest.len())
    }

    /// The position of the first byte of `text` that is not part of a valid UTF-8 character.
    pub(super) fn first_invalid_utf8(self, text: &[u8]) -> Option<usize> {
        // SAFETY: as above.
        let vouched = unsafe { (self.vouch)(text) };
        simdutf8::compat::from_utf8(&text[vouched..]).err().map(|invalid| vouched + invalid.valid_up_to())
    }

    /// Fills one word of `out` for each block.
    pub(super) fn mark(self, blocks: &[[u8; BLOCK]], specials: Specials, out: &mut [Word]) {
        // SAFETY: as above.
        unsafe { (self.mark)(blocks, specials, out) }
    }
}

impl Kernel {
    /// The kernels that this processor can run, fastest first.
    pub fn available() -> Vec<Self> {
        Scanner::available().map(|(name, _)| name).collect()
    }
}

/// Makes the [`Scanner`] of a [`Block`], compiled with the given target features, if the processor has them all.
macro_rules! scanner {
    ($block:ty, $detected:ident, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        unsafe fn scan(input: Input<'_>, scan: &mut Scan) {
            // SAFETY: the features of this function are those of the block.
            unsafe { super::fields::scan::<$block>(input, scan) }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn breaks(blocks: &[[u8; BLOCK]]) -> u64 {
            // SAFETY: as above.
            unsafe { super::breaks::<$block>(blocks) }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn mark(blocks: &[[u8; BLOCK]], specials: Specials, out: &mut [Word]) {
            // SAFETY: as above.
            unsafe { super::mark::<$block>(blocks, specials, out) }
        }
        $(#[target_feature(enable = $feature)])+
        unsafe fn vouch(text: &[u8]) -> usize {
            // SAFETY: as above.
            unsafe { super::utf8::vouch::<$block>(text) }
        }
        ($(std::arch::$detected!($feature))&&+).then_some(Scanner { scan, breaks, mark, vouch })
    }};
}
use scanner;

#[inline(always)]
unsafe fn breaks<B: Block>(blocks: &[[u8; BLOCK]]) -> u64 {
    let (mut count, mut was_cr) = (0, 0);
    for bytes in blocks {
        // SAFETY: the caller vouches for the instructions.
        let (lfs, crs) = unsafe { (B::load(bytes).equal(b'\n'), B::load(bytes).equal(b'\r')) };
        count += u64::from((crs | (lfs & !(crs << 1 | was_cr))).count_ones());
        was_cr = crs >> 63;
    }
    count
}

fn breaks_bytewise(text: &[u8], from: usize) -> u64 {
    (from..text.len()).filter(|&at| text[at] == b'\r' || (text[at] == b'\n' && !machine::follows_cr(text, at))).count()
        as u64
}

#[inline(always)]
unsafe fn mark<B: Block>(blocks: &[[u8; BLOCK]], specials: Specials, out: &mut [Word]) {
    for (bytes, word) in blocks.iter().zip(out) {
        // SAFETY: the caller vouches for the instructions.
        unsafe {
            let block = B::load(bytes);
            let [[a, b, c, d], [e, f, g, h]] = specials.bytes;
            let line_ends = block.equal(b'\n') | block.equal(b'\r');
            let controls = if specials.controls { block.at_most(Specials::LAST_CONTROL) } else { line_ends };
            let mut all = block.equal(a) | block.equal(b) | block.equal(c) | block.equal(d) | controls;
            if specials.fours > 1 {
                all |= block.equal(e) | block.equal(f) | block.equal(g) | block.equal(h);
            }
            let mut separators = 0;
            for byte in specials.separators.into_iter().flatten() {
                separators |= block.equal(byte);
            }
            *word = Word { all, but_separators: all & !separators };
        }
    }
}

fn mark_bytewise(blocks: &[[u8; BLOCK]], specials: Specials, out: &mut [Word]) {
    for (bytes, word) in blocks.iter().zip(out) {
        let mask =
            |test: &dyn Fn(u8) -> bool| bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | u64::from(test(byte)));
        let all = mask(&|byte| specials.contains(byte));
        *word = Word { all, but_separators: all & !mask(&|byte| specials.separators.contains(&Some(byte))) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_marks_the_same_bytes() {
        let bytes: Vec<u8> = (0..=255).collect();
        for (name, scanner) in Scanner::available() {
            for (controls, low) in [(true, 0xFFFF_FFFF), (false, 1 << b'\n' | 1 << b'\r')] {
                let mut words = [Word::default(); 4];
                scanner.mark(
                    bytes.as_chunks().0,
                    Specials::new(vec![64, 65, 255, 64, 66, 67], controls, [65, b'\n', b'\r'].map(Some)),
                    &mut words,
                );
                assert_eq!(words.map(|word| word.all), [low, 15, 0, 1 << 63], "{name:?}");
                assert_eq!(
                    words.map(|word| word.but_separators),
                    [low & !(1 << b'\n' | 1 << b'\r'), 13, 0, 1 << 63],
                    "{name:?}"
                );
            }
        }
    }
}
