//! The choice of vector instructions at run time.

#[cfg(target_arch = "x86_64")]
#[inline]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && !crate::os::portable()
}

#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if has_avx2() {
            // SAFETY: the processor has AVX2.
            return unsafe { with_avx2(body) };
        }
    }
    body()
}

/// Compiles a loop twice, portably and for AVX2, and runs the best. Both give the same bits, since the compiler
/// neither reorders nor fuses float operations.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::kernel::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}

pub(crate) use vectorized;
