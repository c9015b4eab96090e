//! Blocks for x86-64.

use std::arch::x86_64::*;

use super::{BLOCK, Block, Input, Kernel, Scan, Scanner, Specials, Word, scanner};

pub(super) fn available() -> impl Iterator<Item = (Kernel, Scanner)> {
    let avx512 = scanner!(Avx512, is_x86_feature_detected, "avx512bw", "avx512vbmi2", "bmi1", "pclmulqdq", "popcnt");
    let avx2 = scanner!(Avx2, is_x86_feature_detected, "avx2", "bmi1", "pclmulqdq", "popcnt");
    let sse2 = scanner!(Sse2, is_x86_feature_detected, "sse2");
    [(Kernel::Avx512, avx512), (Kernel::Avx2, avx2), (Kernel::Sse2, sse2)]
        .into_iter()
        .filter_map(|(name, scanner)| Some((name, scanner?)))
}

#[derive(Clone, Copy)]
struct Sse2([__m128i; 4]);

impl Sse2 {
    #[inline(always)]
    fn mask(self, test: impl Fn(__m128i) -> __m128i) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        self.0.iter().rev().fold(0, |mask, &lane| mask << 16 | unsafe { _mm_movemask_epi8(test(lane)) } as u64)
    }
}

impl Block for Sse2 {
    #[inline(always)]
    unsafe fn load(bytes: &[u8; BLOCK]) -> Self {
        // SAFETY: the sizes are equal, and any bits are a valid vector.
        Self(unsafe { std::mem::transmute::<[u8; BLOCK], [__m128i; 4]>(*bytes) })
    }

    #[inline(always)]
    unsafe fn equal(self, byte: u8) -> u64 {
        // SAFETY: every x86-64 processor has SSE2.
        self.mask(|lane| unsafe { _mm_cmpeq_epi8(lane, _mm_set1_epi8(byte as i8)) })
    }

    #[inline(always)]
    unsafe fn at_most(self, byte: u8) -> u64 {
        // SAFETY: as above.
        self.mask(|lane| unsafe { _mm_cmpeq_epi8(lane, _mm_min_epu8(lane, _mm_set1_epi8(byte as i8))) })
    }
}

/// Keeps a mask in an ordinary register. Otherwise the compiler joins masks as vectors of 64 bits, a bit at a time.
#[inline(always)]
fn opaque(mut mask: u64) -> u64 {
    // SAFETY: it is no instruction at all.
    unsafe { std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags)) };
    mask
}

#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

impl Avx2 {
    /// Where each half equals its counterpart.
    #[inline(always)]
    unsafe fn matches(self, low: __m256i, high: __m256i) -> u64 {
        // SAFETY: the caller vouches for AVX2.
        unsafe {
            let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[0], low)) as u32;
            let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.0[1], high)) as u32;
            opaque(u64::from(high) << 32 | u64::from(low))
        }
    }
}

impl Block for Avx2 {
    #[inline(always)]
    unsafe fn load(bytes: &[u8; BLOCK]) -> Self {
        // SAFETY: the caller vouches for AVX2, and both halves lie within `bytes`.
        unsafe { Self([_mm256_loadu_si256(bytes.as_ptr().cast()), _mm256_loadu_si256(bytes[32..].as_ptr().cast())]) }
    }

    #[inline(always)]
    unsafe fn equal(self, byte: u8) -> u64 {
        // SAFETY: the caller vouches for AVX2.
        unsafe { self.matches(_mm256_set1_epi8(byte as i8), _mm256_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    unsafe fn at_most(self, byte: u8) -> u64 {
        // SAFETY: as above.
        unsafe {
            let most = _mm256_set1_epi8(byte as i8);
            self.matches(_mm256_min_epu8(self.0[0], most), _mm256_min_epu8(self.0[1], most))
        }
    }

    /// A carry-less multiplication by all ones.
    #[inline(always)]
    unsafe fn running_parity(mask: u64) -> u64 {
        // SAFETY: the caller vouches for PCLMULQDQ.
        unsafe { _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(mask as i64), _mm_set1_epi8(-1), 0)) as u64 }
    }
}

#[derive(Clone, Copy)]
struct Avx512(__m512i);

impl Block for Avx512 {
    #[inline(always)]
    unsafe fn load(bytes: &[u8; BLOCK]) -> Self {
        // SAFETY: the caller vouches for AVX-512, and `bytes` is as long as the vector.
        Self(unsafe { _mm512_loadu_si512(bytes.as_ptr().cast()) })
    }

    #[inline(always)]
    unsafe fn equal(self, byte: u8) -> u64 {
        // SAFETY: the caller vouches for AVX-512.
        unsafe { _mm512_cmpeq_epi8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    unsafe fn at_most(self, byte: u8) -> u64 {
        // SAFETY: as above.
        unsafe { _mm512_cmple_epu8_mask(self.0, _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    unsafe fn running_parity(mask: u64) -> u64 {
        // SAFETY: the caller vouches for PCLMULQDQ.
        unsafe { Avx2::running_parity(mask) }
    }

    #[inline(always)]
    unsafe fn positions(mask: u64, base: u32, out: *mut u32) {
        let numbers: [u8; BLOCK] = std::array::from_fn(|n| n as u8);
        // SAFETY: the caller vouches for VBMI2, and for room for 64, which is four rounds of 16.
        unsafe {
            let mut packed = _mm512_maskz_compress_epi8(mask, Self::load(&numbers).0);
            let mut written = 0;
            loop {
                let widened = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
                _mm512_storeu_si512(out.add(written).cast(), _mm512_add_epi32(widened, _mm512_set1_epi32(base as i32)));
                written += 16;
                if written >= mask.count_ones() as usize {
                    return;
                }
                packed = _mm512_alignr_epi32(packed, packed, 4);
            }
        }
    }
}
