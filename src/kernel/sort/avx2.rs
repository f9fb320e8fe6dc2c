//! The vector sort in AVX2. Shuffles move 32-bit words, of which a wide key takes two.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::ops::Range;

use super::keys::Key;
use super::quick;
use super::vectors::{SPLITS_OF_4, SPLITS_OF_8, Vectors};

/// Proof that the processor has AVX2, for sorting keys of type `K`.
#[derive(Clone, Copy)]
pub struct Avx2<K>(PhantomData<K>);

impl<K: Key> Avx2<K> {
    /// The 32-bit words in a key.
    const WORDS: usize = size_of::<K>() / 4;

    /// The proof, or `None` if the processor lacks the instructions.
    pub fn detect() -> Option<Self> {
        let is_there = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt");
        is_there.then_some(Self(PhantomData))
    }

    /// See [`quick::sort_lanes`].
    pub fn sort_lanes(self, keys: &mut [K], len: usize, ranks: &[Range<usize>]) {
        #[target_feature(enable = "avx2,popcnt")]
        fn enabled<K: Key>(set: Avx2<K>, keys: &mut [K], len: usize, ranks: &[Range<usize>]) {
            quick::sort_lanes(set, keys, len, ranks);
        }
        // SAFETY: `self` proves that the processor has both.
        unsafe { enabled(self, keys, len, ranks) }
    }

    /// The vector whose word `i` is `word(i)`.
    #[inline(always)]
    fn words(word: impl Fn(usize) -> i32) -> __m256i {
        let mut words = [0; 8];
        for (at, slot) in words.iter_mut().enumerate() {
            *slot = word(at);
        }
        bytemuck::cast(words)
    }

    /// All ones in the first `keys` slots.
    #[inline(always)]
    fn first(self, keys: usize) -> __m256i {
        let words = (keys.min(Self::WIDTH) * Self::WORDS) as i32;
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_cmpgt_epi32(_mm256_set1_epi32(words), Self::words(|at| at as i32)) }
    }
}

impl<K: Key> Vectors for Avx2<K> {
    type Key = K;
    type Vector = __m256i;

    const WIDTH: usize = 8 / Self::WORDS;

    #[inline(always)]
    fn splat(self, key: K) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match Self::WORDS {
                1 => _mm256_set1_epi32(key.into() as i32),
                _ => _mm256_set1_epi64x(key.into()),
            }
        }
    }

    #[inline(always)]
    fn load(self, keys: &[K]) -> __m256i {
        // SAFETY: `self` proves AVX2, and the slice is as long as a vector.
        unsafe { _mm256_loadu_si256(keys[..Self::WIDTH].as_ptr().cast()) }
    }

    #[inline(always)]
    fn store(self, vector: __m256i, keys: &mut [K]) {
        // SAFETY: `self` proves AVX2, and the slice is as long as a vector.
        unsafe { _mm256_storeu_si256(keys[..Self::WIDTH].as_mut_ptr().cast(), vector) }
    }

    #[inline(always)]
    fn load_padded(self, keys: &[K]) -> __m256i {
        let (padding, present) = (self.splat(K::MAX), self.first(keys.len()));
        // SAFETY: `self` proves AVX2, and the mask names only words within the slice.
        unsafe {
            let loaded = _mm256_maskload_epi32(keys.as_ptr().cast(), present);
            _mm256_blendv_epi8(padding, loaded, present)
        }
    }

    #[inline(always)]
    fn store_clipped(self, vector: __m256i, keys: &mut [K]) {
        // A masked store is slow on AMD's processors.
        if keys.len() >= Self::WIDTH {
            self.store(vector, keys);
        } else if !keys.is_empty() {
            let present = self.first(keys.len());
            // SAFETY: `self` proves AVX2, and the mask names only words within the slice.
            unsafe { _mm256_maskstore_epi32(keys.as_mut_ptr().cast(), present, vector) }
        }
    }

    #[inline(always)]
    fn min_max(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            if Self::WORDS == 1 {
                return [_mm256_min_epi32(a, b), _mm256_max_epi32(a, b)];
            }
            let is_greater = _mm256_cmpgt_epi64(a, b);
            [
                _mm256_blendv_epi8(a, b, is_greater),
                _mm256_blendv_epi8(b, a, is_greater),
            ]
        }
    }

    #[inline(always)]
    fn swap_slots(self, vector: __m256i, distance: usize) -> __m256i {
        let order = Self::words(|at| (at ^ (distance * Self::WORDS)) as i32);
        // SAFETY: `self` proves AVX2.
        unsafe { _mm256_permutevar8x32_epi32(vector, order) }
    }

    #[inline(always)]
    fn blend(self, clear: __m256i, set: __m256i, bit: usize) -> __m256i {
        // SAFETY: `self` proves AVX2.
        unsafe {
            match bit * Self::WORDS {
                1 => _mm256_blend_epi32::<0xaa>(clear, set),
                2 => _mm256_blend_epi32::<0xcc>(clear, set),
                _ => _mm256_blend_epi32::<0xf0>(clear, set),
            }
        }
    }

    #[inline(always)]
    fn interleave(self, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: `self` proves AVX2.
        unsafe {
            // These work within each half of a vector.
            let (low, high) = match Self::WORDS {
                1 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
                _ => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
            };
            let first = _mm256_permute2x128_si256::<0x20>(low, high);
            [first, _mm256_permute2x128_si256::<0x31>(low, high)]
        }
    }

    #[inline(always)]
    fn split(self, vector: __m256i, pivot: __m256i) -> (__m256i, usize) {
        // SAFETY: `self` proves AVX2.
        unsafe {
            let (below, order) = if Self::WORDS == 1 {
                let below = _mm256_castsi256_ps(_mm256_cmpgt_epi32(pivot, vector));
                let below = _mm256_movemask_ps(below) as usize;
                (below, SPLITS_OF_8[below])
            } else {
                let below = _mm256_castsi256_pd(_mm256_cmpgt_epi64(pivot, vector));
                let below = _mm256_movemask_pd(below) as usize;
                (below, SPLITS_OF_4[below])
            };
            let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(order)));
            (
                _mm256_permutevar8x32_epi32(vector, order),
                below.count_ones() as usize,
            )
        }
    }
}
