//! The vector sort in AVX-512. Shuffles move 32-bit words, of which a wide key takes two.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::ops::Range;

use super::keys::Key;
use super::quick;
use super::vectors::{SPLITS_OF_8, Vectors};

/// Proof that the processor has AVX-512, for sorting keys of type `K`.
#[derive(Clone, Copy)]
pub struct Avx512<K>(PhantomData<K>);

impl<K: Key> Avx512<K> {
    /// The 32-bit words in a key.
    const WORDS: usize = size_of::<K>() / 4;

    /// The proof, or `None` if the processor lacks the instructions.
    pub fn detect() -> Option<Self> {
        let is_there = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("popcnt")
            && is_x86_feature_detected!("bmi2");
        is_there.then_some(Self(PhantomData))
    }

    /// See [`quick::sort_lanes`].
    pub fn sort_lanes(self, keys: &mut [K], len: usize, ranks: &[Range<usize>]) {
        #[target_feature(enable = "avx512f,popcnt,bmi2")]
        fn enabled<K: Key>(set: Avx512<K>, keys: &mut [K], len: usize, ranks: &[Range<usize>]) {
            quick::sort_lanes(set, keys, len, ranks);
        }
        // SAFETY: `self` proves that the processor has all three.
        unsafe { enabled(self, keys, len, ranks) }
    }

    /// The vector whose word `i` is `word(i)`.
    #[inline(always)]
    fn words(self, word: impl Fn(usize) -> usize) -> __m512i {
        let mut words = [0u32; 16];
        for (at, slot) in words.iter_mut().enumerate() {
            *slot = word(at) as u32;
        }
        // SAFETY: `self` proves AVX-512, and the array is as long as a vector.
        unsafe { _mm512_loadu_si512(words.as_ptr().cast()) }
    }

    /// A bit for each word of the first `keys` slots.
    #[inline(always)]
    fn first(keys: usize) -> u16 {
        ((1u32 << (keys.min(Self::WIDTH) * Self::WORDS)) - 1) as u16
    }
}

impl<K: Key> Vectors for Avx512<K> {
    type Key = K;
    type Vector = __m512i;

    const WIDTH: usize = 16 / Self::WORDS;

    #[inline(always)]
    fn splat(self, key: K) -> __m512i {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            match Self::WORDS {
                1 => _mm512_set1_epi32(key.into() as i32),
                _ => _mm512_set1_epi64(key.into()),
            }
        }
    }

    #[inline(always)]
    fn load(self, keys: &[K]) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the slice is as long as a vector.
        unsafe { _mm512_loadu_si512(keys[..Self::WIDTH].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, vector: __m512i, keys: &mut [K]) {
        // SAFETY: `self` proves AVX-512, and the slice is as long as a vector.
        unsafe { _mm512_storeu_si512(keys[..Self::WIDTH].as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn load_padded(self, keys: &[K]) -> __m512i {
        let (padding, present) = (self.splat(K::MAX), Self::first(keys.len()));
        // SAFETY: `self` proves AVX-512, and the mask names only words within the slice.
        unsafe { _mm512_mask_loadu_epi32(padding, present, keys.as_ptr().cast()) }
    }

    #[inline(always)]
    fn store_clipped(self, vector: __m512i, keys: &mut [K]) {
        let present = Self::first(keys.len());
        // SAFETY: `self` proves AVX-512, and the mask names only words within the slice.
        unsafe { _mm512_mask_storeu_epi32(keys.as_mut_ptr().cast(), present, vector) }
    }

    #[inline(always)]
    fn min_max(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            match Self::WORDS {
                1 => [_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)],
                _ => [_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)],
            }
        }
    }

    #[inline(always)]
    fn swap_slots(self, vector: __m512i, distance: usize) -> __m512i {
        let order = self.words(|at| at ^ (distance * Self::WORDS));
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_permutexvar_epi32(order, vector) }
    }

    #[inline(always)]
    fn blend(self, clear: __m512i, set: __m512i, bit: usize) -> __m512i {
        let mask = [0xaaaa, 0xcccc, 0xf0f0, 0xff00][bit.ilog2() as usize % 4];
        // SAFETY: `self` proves AVX-512.
        unsafe {
            match Self::WORDS {
                1 => _mm512_mask_blend_epi32(mask, clear, set),
                _ => _mm512_mask_blend_epi64(mask as u8, clear, set),
            }
        }
    }

    #[inline(always)]
    fn interleave(self, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // The words of `b` are numbered from 16.
        let source = |at: usize| {
            let (slot, word) = (at / Self::WORDS, at % Self::WORDS);
            slot % 2 * 16 + slot / 2 * Self::WORDS + word
        };
        let (low, high) = (self.words(source), self.words(|at| source(at) + 8));
        // SAFETY: `self` proves AVX-512.
        unsafe {
            [
                _mm512_permutex2var_epi32(a, low, b),
                _mm512_permutex2var_epi32(a, high, b),
            ]
        }
    }

    #[inline(always)]
    fn split(self, vector: __m512i, pivot: __m512i) -> (__m512i, usize) {
        // SAFETY: `self` proves AVX-512.
        unsafe {
            if Self::WORDS == 1 {
                let below = _mm512_cmplt_epi32_mask(vector, pivot);
                let others = self.swap_slots(_mm512_maskz_compress_epi32(!below, vector), 15);
                (
                    _mm512_mask_compress_epi32(others, below, vector),
                    below.count_ones() as usize,
                )
            } else {
                let below = _mm512_cmplt_epi64_mask(vector, pivot);
                let order = _mm_cvtsi64_si128(i64::from_le_bytes(SPLITS_OF_8[usize::from(below)]));
                let split = _mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(order), vector);
                (split, below.count_ones() as usize)
            }
        }
    }
}
