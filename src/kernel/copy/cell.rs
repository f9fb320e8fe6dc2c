//! Moving one cell whose size is known only at run time, without a call for each.

/// Two moves of `PART` bytes that overlap in the middle. `bytes` is from one to two parts.
#[inline(always)]
pub(in crate::kernel) unsafe fn move_ends<const PART: usize>(
    src: *const u8,
    dst: *mut u8,
    bytes: usize,
) {
    for at in [0, bytes - PART] {
        // SAFETY: the caller vouches for `bytes` at both ends, and each part lies within them.
        unsafe { dst.add(at).copy_from_nonoverlapping(src.add(at), PART) };
    }
}

/// Evaluates `$body` with `$mover` as a closure that copies `$bytes` from one pointer to another.
/// It must stand in an `unsafe` block that vouches for every such pair.
macro_rules! with_cell_mover {
    ($bytes:expr, $mover:ident => $body:expr) => {
        with_cell_mover!(
            $bytes, $mover, $body;
            1 2 4 8 16;
            3..=3 => 2, 5..=7 => 4, 9..=15 => 8, 17..=32 => 16, 33..=64 => 32, 65..=128 => 64
        )
    };
    ($bytes:expr, $mover:ident, $body:expr; $($exact:literal)*; $($sizes:pat => $part:literal),*) => {
        match $bytes {
            $($exact => {
                let $mover = |src: *const u8, dst: *mut u8| dst.copy_from_nonoverlapping(src, $exact);
                $body
            })*
            $(bytes @ $sizes => {
                let $mover = |src, dst| $crate::kernel::copy::cell::move_ends::<$part>(src, dst, bytes);
                $body
            })*
            bytes => {
                let $mover = |src: *const u8, dst: *mut u8| dst.copy_from_nonoverlapping(src, bytes);
                $body
            }
        }
    };
}
pub(in crate::kernel) use with_cell_mover;
