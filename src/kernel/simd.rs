//! The choice of vector instructions at run time, and the few short loops that the compiler cannot
//! vectorise.

/// Whether to use AVX2, and the FMA and F16C that came with it.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && !crate::os::portable()
}

/// Runs a closure that is marked `#[inline(always)]`: see [`vectorized`].
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if has_avx2() {
            // SAFETY: the processor has both.
            return unsafe { with_avx2(body) };
        }
    }
    body()
}

/// The same with a third copy, for AVX-512. Only loops that arithmetic limits, and not memory, gain
/// enough to pay for it.
#[inline(always)]
pub fn dispatch_widest<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if has_avx2()
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
        {
            // SAFETY: the processor has all four.
            return unsafe { with_avx512(body) };
        }
    }
    dispatch(body)
}

/// Compiles a loop twice, portably and for AVX2, and runs the best. Both give the same bits, since
/// the compiler neither reorders nor fuses float operations.
///
/// After `widest:` it is compiled for AVX-512 too.
macro_rules! vectorized {
    (widest: $body:expr) => {
        $crate::kernel::simd::dispatch_widest(
            #[inline(always)]
            || $body,
        )
    };
    ($body:expr) => {
        $crate::kernel::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}

pub(crate) use vectorized;

/// Asks for the cache line of an address, which need not be valid.
#[inline(always)]
pub fn prefetch(_address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Declares loops that do as much of a job as whole vectors can, and say how much that was. Without
/// AVX2 it is none.
macro_rules! head_loops {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        $(#[$doc])*
        pub fn $name($($argument: $type),*) -> usize {
            #[cfg(target_arch = "x86_64")]
            if has_avx2() {
                use std::arch::x86_64::*;
                #[target_feature(enable = "avx2,f16c,popcnt")]
                fn vectors($($argument: $type),*) -> usize $body
                // SAFETY: the processor has the first two, and all that do have the third.
                return unsafe { vectors($($argument),*) };
            }
            let _ = ($($argument),*);
            0
        }
    )*};
}

head_loops! {
    fn widen_f16(narrow: &[half::f16], wide: &mut [f32]) {
        for (narrow, wide) in narrow.as_chunks::<8>().0.iter().zip(wide.as_chunks_mut::<8>().0) {
            *wide = bytemuck::cast(_mm256_cvtph_ps(bytemuck::cast(*narrow)));
        }
        wide.len() / 8 * 8
    }

    fn narrow_to_f16(wide: &[f32], narrow: &mut [half::f16]) {
        for (wide, narrow) in wide.as_chunks::<8>().0.iter().zip(narrow.as_chunks_mut::<8>().0) {
            let halves = _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bytemuck::cast(*wide));
            *narrow = bytemuck::cast(halves);
        }
        wide.len() / 8 * 8
    }

    /// Moves the 4-byte values whose flag is 1 to the front of `out`. Counts flags.
    fn compress_words(values: &[u8], flags: &[u8], out: &mut [u8]) {
        /// For each set of eight flags, the positions of those that are 1.
        static POSITIONS: [[u32; 8]; 256] = {
            let (mut table, mut set) = ([[0; 8]; 256], 1usize);
            while set < 256 {
                let (lowest, rest) = (set.trailing_zeros(), table[set & (set - 1)]);
                table[set] = [lowest, rest[0], rest[1], rest[2], rest[3], rest[4], rest[5], rest[6]];
                set += 1;
            }
            table
        };
        let mut end = 0;
        for (values, flags) in values.as_chunks::<32>().0.iter().zip(flags.as_chunks::<8>().0) {
            let flags = u64::from_le_bytes(*flags);
            let set = _mm_movemask_epi8(_mm_cvtsi64_si128((flags << 7) as i64)) as u8;
            let positions = bytemuck::cast(POSITIONS[usize::from(set)]);
            let kept = _mm256_permutevar8x32_epi32(bytemuck::cast(*values), positions);
            out[end..end + 32].copy_from_slice(bytemuck::bytes_of(&kept));
            end += 4 * set.count_ones() as usize;
        }
        flags.len() / 8 * 8
    }

    /// From each `stride` bytes of `src`, appends those at `picks` to `out`. Neither is over 16.
    /// Counts strides.
    fn pick_bytes(src: &[u8], stride: usize, picks: &[u8], out: &mut [u8]) {
        let (together, mut done) = (16 / stride.max(picks.len()), 0);
        let source_of = |at: usize| (at / picks.len() * stride) as u8 + picks[at % picks.len()];
        let mask: [u8; 16] = std::array::from_fn(source_of);
        while let Some(bytes) = src[done * stride..].first_chunk::<16>()
            && let Some(target) = out[done * picks.len()..].first_chunk_mut::<16>()
        {
            let picked = _mm_shuffle_epi8(bytemuck::cast(*bytes), bytemuck::cast(mask));
            *target = bytemuck::cast(picked);
            done += together;
        }
        done
    }
}
