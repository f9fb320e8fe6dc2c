//! Small loops that need only an element's width.

use bytemuck::{cast_slice, cast_slice_mut};

use super::arithmetic::Loop;
use super::{simd, vectorized};

/// Evaluates `$body` with `$T` standing for an unsigned integer of that many bytes.
macro_rules! with_word {
    ($width:expr, $T:ident => $body:expr) => {
        with_word!($width, $T, $body; 1 u8, 2 u16, 4 u32, 8 u64)
    };
    ($width:expr, $T:ident, $body:expr; $($bytes:literal $type:ty),*) => {
        match $width {
            $($bytes => { type $T = $type; $body })*
            _ => { type $T = u128; $body }
        }
    };
}

pub fn swap_bytes(width: usize, data: &mut [u8]) {
    with_word!(width, T => vectorized!(cast_slice_mut::<u8, T>(data).iter_mut().for_each(|x| *x = x.swap_bytes())));
}

/// Any byte but zero is true; afterwards true is 1.
pub fn normalize_bools(data: &mut [u8]) {
    vectorized!(
        data.iter_mut()
            .for_each(|byte| *byte = u8::from(*byte != 0))
    );
}

/// The loop that takes its second input where the first is true, and its third elsewhere.
pub fn select(width: usize) -> Loop {
    with_word!(width, T => |inputs, out| vectorized!({
        let choices = cast_slice::<u8, T>(inputs[1]).iter().zip(cast_slice::<u8, T>(inputs[2]));
        let results = cast_slice_mut::<u8, T>(out).iter_mut().zip(inputs[0]);
        for ((result, &condition), (&yes, &no)) in results.zip(choices) {
            *result = if condition != 0 { yes } else { no };
        }
    }))
}

/// Writes each `cell` bytes of `src` to the cell of `out` that `places` names, counting from `first`.
pub fn put(cell: usize, src: &[u8], places: &[usize], first: usize, out: &mut [u8]) {
    for (value, place) in src.chunks_exact(cell).zip(places) {
        out[(place - first) * cell..][..cell].copy_from_slice(value);
    }
}

/// From each `stride` bytes of `src`, appends to `out` the `cell` bytes at every one of `offsets`.
pub fn take(cell: usize, src: &[u8], stride: usize, offsets: &[usize], out: &mut [u8]) {
    #[inline(always)]
    fn cells(cell: usize, src: &[u8], stride: usize, offsets: &[usize], out: &mut [u8]) {
        let highest = offsets.iter().copied().max().unwrap_or(0);
        for (slab, out) in src
            .chunks(stride)
            .zip(out.chunks_exact_mut(offsets.len() * cell))
        {
            assert!(highest < slab.len() && cell <= slab.len() - highest);
            for (target, &offset) in out.chunks_exact_mut(cell).zip(offsets) {
                // SAFETY: even the cell at the highest offset was just shown to lie within the
                // slab.
                target.copy_from_slice(unsafe { slab.get_unchecked(offset..offset + cell) });
            }
        }
    }
    let (mut src, mut out) = (src, out);
    if stride <= 16 && offsets.len() * cell <= 16 {
        let picks: Vec<u8> = offsets
            .iter()
            .flat_map(|&offset| offset as u8..(offset + cell) as u8)
            .collect();
        let done = simd::pick_bytes(src, stride, &picks, out);
        (src, out) = (&src[done * stride..], &mut out[done * picks.len()..]);
    }
    macro_rules! with_known_size {
        ($($bytes:literal)*) => {
            match cell {
                $($bytes => cells($bytes, src, stride, offsets, out),)*
                _ => cells(cell, src, stride, offsets, out),
            }
        };
    }
    with_known_size!(1 2 3 4 8 12 16);
}
