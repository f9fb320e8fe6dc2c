//! Putting lanes in order, and what can be read off that order.
//!
//! Every real dtype maps to signed integer keys that compare as its values do, with NaN above all
//! else and both zeros equal. Only keys are ever sorted. Equal values keep their order in either
//! direction, so a result has one right answer, whichever instructions computed it.
//!
//! | file | job |
//! | --- | --- |
//! | `keys` | from values to keys and back |
//! | `lanes`, `shortlist` | sorted values and their indices; the first few of many |
//! | `quantile`, `search` | values between two ranks; places in a sorted list |
//! | `select` | sorting keys, as far as some ranks need it, by the best way that there is |
//! | `quick`, `network`, `vectors` | a quicksort in vectors, for `avx2` and `avx512` |

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod keys;
mod lanes;
#[cfg(target_arch = "x86_64")]
mod network;
mod quantile;
#[cfg(target_arch = "x86_64")]
mod quick;
pub mod search;
mod select;
mod shortlist;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod vectors;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

pub use self::keys::{Direction, Keying};
pub use self::quantile::{Interpolation, Nans, Quantiles};
use super::core::CoreKernel;
use crate::dtype::{DType, with_real};
use crate::error::Result;
use crate::layout::Region;

/// Values of short lanes that are worked on together. With their keys they stay in L1.
const BATCH: usize = 2048;

/// What is wanted of the order of each lane.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Order {
    /// The values, from first to last.
    Values(Direction),
    /// The `int64` index that each of those has in its lane.
    Indices(Direction),
    /// One value for each fraction.
    Quantiles(Arc<Quantiles>),
}

impl Order {
    /// The direction in which lanes are sorted. Quantiles ascend.
    pub fn direction(&self) -> Direction {
        match *self {
            Self::Values(direction) | Self::Indices(direction) => direction,
            Self::Quantiles(_) => Direction::Ascending,
        }
    }

    /// The bytes of a key, which are never fewer than those of a value.
    pub fn key_width(&self, dtype: DType) -> usize {
        match self {
            Self::Indices(_) => size_of::<i64>(),
            Self::Values(_) | Self::Quantiles(_) => dtype.width().max(size_of::<i32>()),
        }
    }

    /// The bytes that [`Order::apply`] needs for the keys of so many values, in lanes of `len`.
    pub fn room(&self, dtype: DType, values: usize, len: usize) -> usize {
        values.min(len.max(BATCH)) * self.key_width(dtype)
    }

    /// For each lane of `len` values, writes the `wanted` part of its result to `out`. Neither may
    /// be empty, and the dtype must be real.
    pub fn apply(
        &self,
        dtype: DType,
        (values, len): (&[u8], usize),
        wanted: Range<usize>,
        room: &mut [u8],
        out: &mut [u8],
    ) {
        let (lanes, lane_bytes) = ((BATCH / len).max(1), len * dtype.width());
        let result_bytes = out.len() / (values.len() / lane_bytes);
        let batches = values.chunks(lanes * lane_bytes);
        for (values, out) in batches.zip(out.chunks_mut(lanes * result_bytes)) {
            with_real!(dtype, T => {
                let (values, wanted) = (cast_slice::<u8, T>(values), wanted.clone());
                match *self {
                    Self::Values(direction) => {
                        lanes::values(values, len, direction, wanted, room, cast_slice_mut(out));
                    }
                    Self::Indices(direction) => {
                        lanes::indices(values, len, direction, wanted, room, cast_slice_mut(out));
                    }
                    Self::Quantiles(ref quantiles) => {
                        quantiles.fill(values, len, wanted, room, out);
                    }
                }
            });
        }
    }

    /// Nanoseconds for each value, roughly, in lanes of some thousands.
    pub fn work(&self, dtype: DType) -> f64 {
        let per_byte = match self {
            Self::Values(_) | Self::Indices(_) => 0.6,
            Self::Quantiles(_) => 0.2,
        };
        per_byte * self.key_width(dtype) as f64
    }

    /// What plans call this order.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Values(_) => "sort",
            Self::Indices(_) => "argsort",
            Self::Quantiles(_) => "quantiles",
        }
    }
}

/// An [`Order`] of lanes of one dtype and length. Its result may keep only the first ranks.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct OrderKernel {
    pub order: Order,
    pub dtype: DType,
    pub len: usize,
}

impl CoreKernel for OrderKernel {
    fn name(&self) -> &'static str {
        self.order.name()
    }

    fn core_rank(&self) -> usize {
        1
    }

    fn work(&self) -> f64 {
        self.order.work(self.dtype)
    }

    fn scratch_bytes(&self, lanes: usize) -> usize {
        self.order.room(self.dtype, lanes * self.len, self.len)
    }

    fn gives_parts(&self) -> bool {
        true
    }

    fn apply(
        &self,
        inputs: &[&[u8]],
        wanted: &Region,
        scratch: &mut [u8],
        out: &mut [u8],
    ) -> Result<()> {
        self.order.apply(
            self.dtype,
            (inputs[0], self.len),
            wanted.range(0),
            scratch,
            out,
        );
        Ok(())
    }
}

/// Fills `out` with the element of `lane` at each index. The width is that of a real dtype.
pub fn permute(width: usize, lane: &[u8], indices: &[usize], out: &mut [u8]) {
    fn permute_by<const WIDTH: usize>(lane: &[u8], indices: &[usize], out: &mut [u8]) {
        let (lane, out) = (lane.as_chunks::<WIDTH>().0, out.as_chunks_mut::<WIDTH>().0);
        out.iter_mut()
            .zip(indices)
            .for_each(|(slot, &index)| *slot = lane[index]);
    }
    match width {
        1 => permute_by::<1>(lane, indices, out),
        2 => permute_by::<2>(lane, indices, out),
        4 => permute_by::<4>(lane, indices, out),
        _ => permute_by::<8>(lane, indices, out),
    }
}
