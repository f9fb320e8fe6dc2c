//! Loops that regroup bytes into elements of another width, whatever those mean.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::arithmetic::Loop;
use super::vectorized;

/// The loop that changes no byte.
pub fn keep(inputs: &[&[u8]], out: &mut [u8]) {
    out.copy_from_slice(inputs[0]);
}

/// The loop that lays each element of its second input, of `width` bytes, after that of its first.
pub fn pack(width: usize) -> Loop {
    fn of<T: Pod>(inputs: &[&[u8]], out: &mut [u8]) {
        let halves = cast_slice::<u8, T>(inputs[0])
            .iter()
            .zip(cast_slice(inputs[1]));
        let pairs = halves.zip(cast_slice_mut::<u8, [T; 2]>(out));
        vectorized!(pairs.for_each(|((&first, &second), pair)| *pair = [first, second]));
    }
    match width {
        1 => of::<u8>,
        2 => of::<u16>,
        4 => of::<u32>,
        _ => of::<u64>,
    }
}

/// The loop that cuts each element of its first input into pieces of `width` bytes, and gives the
/// piece whose number is in its second input, of `uint8`.
pub fn unpack(width: usize) -> Loop {
    fn of<T: Pod>(inputs: &[&[u8]], out: &mut [u8]) {
        let (pieces, numbers) = (cast_slice::<u8, T>(inputs[0]), inputs[1]);
        let elements = pieces.chunks_exact(pieces.len() / numbers.len());
        for ((element, &number), piece) in elements.zip(numbers).zip(cast_slice_mut(out)) {
            *piece = element[usize::from(number)];
        }
    }
    match width {
        1 => of::<u8>,
        2 => of::<u16>,
        4 => of::<u32>,
        _ => of::<u64>,
    }
}
