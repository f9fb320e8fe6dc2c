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

/// Whether a test of some instructions can run. If it cannot, the test says so.
#[cfg(all(test, target_arch = "x86_64"))]
pub fn can_test(instructions: &str, are_there: bool) -> bool {
    use std::io::Write;
    if !are_there {
        // The harness would hide what is printed by a macro.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let notice = format!("skipped in {test}: {instructions} is not available\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    are_there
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

/// As [`dispatch`], with a third copy for AVX-512. Only loops that arithmetic limits, and not
/// memory, gain enough to pay for it.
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

/// The loop of `compress_narrow`. `shuffle` gets eight values, and in each byte of a word the
/// position of the one to put there.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn compress_eights<const BYTES: usize>(
    values: &[u8],
    flags: &[u8],
    out: &mut [u8],
    shuffle: impl Fn([u8; BYTES], u64) -> [u8; BYTES],
) -> usize {
    /// For each set of eight flags, the positions of those that are 1.
    static POSITIONS: [u64; 256] = {
        let (mut table, mut set) = ([0; 256], 1usize);
        while set < 256 {
            let (lowest, rest) = (set.trailing_zeros(), table[set & (set - 1)]);
            table[set] = rest << 8 | lowest as u64;
            set += 1;
        }
        table
    };
    let mut end = 0;
    for (&values, &flags) in values.as_chunks().0.iter().zip(flags.as_chunks().0) {
        let set = flag_bits(flags);
        out[end..end + BYTES].copy_from_slice(&shuffle(values, POSITIONS[usize::from(set)]));
        end += BYTES / 8 * set.count_ones() as usize;
    }
    flags.len() / 8 * 8
}

/// Eight flags, each 0 or 1, as the bits of a byte.
#[inline(always)]
pub fn flag_bits(flags: [u8; 8]) -> u8 {
    // Multiplying by this gathers the low bits of eight bytes into the top one.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    (u64::from_le_bytes(flags).wrapping_mul(GATHER) >> 56) as u8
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

    /// Moves the values whose flag is 1 to the front of `out`, if they have 1, 2 or 4 bytes. Counts
    /// flags.
    fn compress_narrow(width: usize, values: &[u8], flags: &[u8], out: &mut [u8]) {
        let widened = |positions: u64| _mm_cvtsi64_si128(positions as i64);
        match width {
            1 => compress_eights(values, flags, out, |values: [u8; 8], positions| {
                let kept = _mm_shuffle_epi8(widened(bytemuck::cast(values)), widened(positions));
                _mm_cvtsi128_si64(kept).to_le_bytes()
            }),
            2 => compress_eights(values, flags, out, |values: [u8; 16], positions| {
                // Value p is the bytes 2p and 2p + 1.
                let positions = _mm_cvtepu8_epi16(widened(positions));
                let doubled = _mm_mullo_epi16(positions, _mm_set1_epi16(0x0202));
                let bytes = _mm_add_epi16(doubled, _mm_set1_epi16(0x0100));
                bytemuck::cast(_mm_shuffle_epi8(bytemuck::cast(values), bytes))
            }),
            4 => compress_eights(values, flags, out, |values: [u8; 32], positions| {
                let positions = _mm256_cvtepu8_epi32(widened(positions));
                bytemuck::cast(_mm256_permutevar8x32_epi32(bytemuck::cast(values), positions))
            }),
            _ => 0,
        }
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
