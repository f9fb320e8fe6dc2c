//! The filters of numcodecs that work on a chunk's numbers, all of which are little-endian.

use crate::dtype::{DType, Kind, Scalar};

/// Replaces each element of `out` by the sum of itself and all before it.
pub fn accumulate(dtype: DType, out: &mut [u8]) {
    fn sums<T: bytemuck::Pod>(out: &mut [u8], add: impl Fn(T, T) -> T) {
        let elements: &mut [T] = bytemuck::cast_slice_mut(out);
        for at in 1..elements.len() {
            elements[at] = add(elements[at - 1], elements[at]);
        }
    }
    match (dtype.kind(), dtype.width()) {
        (Kind::Float, 4) => sums(out, |a: f32, b| a + b),
        (Kind::Float, _) => sums(out, |a: f64, b| a + b),
        (_, 1) => sums(out, u8::wrapping_add),
        (_, 2) => sums(out, u16::wrapping_add),
        (_, 4) => sums(out, u32::wrapping_add),
        _ => sums(out, u64::wrapping_add),
    }
}

/// `fixedscaleoffset`: integers that stand for `float32` or `float64` values.
#[derive(Debug, Clone, Copy)]
pub struct FixedScale {
    pub stored: DType,
    pub meant: DType,
    pub scale: f64,
    pub offset: f64,
}

impl FixedScale {
    /// Decodes a chunk, and gives its length. `None` if it does not fit.
    pub fn undo(self, bytes: &[u8], out: &mut [u8]) -> Option<usize> {
        let out = out.get_mut(..bytes.len() / self.stored.width() * self.meant.width())?;
        for (from, to) in bytes
            .chunks_exact(self.stored.width())
            .zip(out.chunks_exact_mut(self.meant.width()))
        {
            let value = Scalar::read(self.stored, from).real() / self.scale + self.offset;
            match self.meant {
                DType::F32 => to.copy_from_slice(&(value as f32).to_le_bytes()),
                _ => to.copy_from_slice(&value.to_le_bytes()),
            }
        }
        Some(out.len())
    }
}
