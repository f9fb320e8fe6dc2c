//! Small loops that need only an element's width.

use bytemuck::{cast_slice, cast_slice_mut};

use super::arithmetic::Loop;
use super::vectorized;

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

/// Reverses the bytes of each element of `width` bytes.
pub fn swap_bytes(width: usize, data: &mut [u8]) {
    with_word!(width, T => vectorized!(cast_slice_mut::<u8, T>(data).iter_mut().for_each(|x| *x = x.swap_bytes())));
}

/// Turns every byte but zero into 1, the only true that kernels accept.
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
            // An `if` here compiles to a choice of address, and so to a branch for each element.
            let mask = T::from(condition != 0).wrapping_neg();
            *result = (yes & mask) | (no & !mask);
        }
    }))
}

/// Writes each `cell` bytes of `src` to the cell of `out` that `places` names, counting from `first`.
pub fn put(cell: usize, src: &[u8], places: &[usize], first: usize, out: &mut [u8]) {
    for (value, place) in src.chunks_exact(cell).zip(places) {
        out[(place - first) * cell..][..cell].copy_from_slice(value);
    }
}
