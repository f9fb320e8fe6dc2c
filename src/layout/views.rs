//! Other arrangements of the same elements. Each only edits a layout.

use std::ops::Range;

use smallvec::smallvec;

use super::region::Region;
use super::slice::{Pick, Selection};
use super::strided::{Layout, Strides};
use super::{Dims, check_shape};
use crate::error::{Result, fail};
use crate::phrases::listed;

impl Layout {
    /// The same arrangement, `by` elements further on.
    pub fn shifted(&self, by: isize) -> Self {
        Self {
            offset: self.offset + by,
            ..self.clone()
        }
    }

    /// The layout of one box, which must lie within the shape.
    pub fn region(&self, region: &Region) -> Self {
        let skipped: isize = region
            .start
            .iter()
            .zip(&self.strides)
            .map(|(&start, stride)| start as isize * stride)
            .sum();
        Self {
            shape: region.shape.clone(),
            strides: self.strides.clone(),
            offset: self.offset + skipped,
        }
    }

    /// The layout of one range of an axis, which must lie within it.
    pub fn narrowed(&self, axis: usize, range: Range<usize>) -> Self {
        self.region(&Region::whole(&self.shape).with_range(axis, range))
    }

    /// Every `step`-th index of `axis`, from the first.
    pub fn stepped(&self, axis: usize, step: usize) -> Self {
        let mut stepped = self.clone();
        stepped.shape[axis] = self.shape[axis].div_ceil(step);
        if stepped.shape[axis] > 1 {
            stepped.strides[axis] *= step as isize;
        }
        stepped
    }

    /// The layout cut in two on one axis. The second half is the longer one, if they differ.
    pub fn halves(&self, axis: usize) -> [Self; 2] {
        let len = self.shape[axis];
        [
            self.narrowed(axis, 0..len / 2),
            self.narrowed(axis, len / 2..len),
        ]
    }

    /// The layout of what a selection takes, which must have been resolved against this shape.
    pub fn sliced(&self, selection: &Selection) -> Self {
        let mut sliced = Self::from_axes(self.offset, []);
        let mut strides = self.strides.iter().copied();
        for pick in selection.picks() {
            let stride = if *pick == Pick::NewAxis {
                0
            } else {
                strides.next().unwrap_or(0)
            };
            let (start, len, step) = pick.walk();
            sliced.offset += start as isize * stride;
            if !matches!(pick, Pick::Index(_)) {
                sliced.shape.push(len);
                sliced.strides.push(step * stride);
            }
        }
        sliced
    }

    /// The layout with axis `order[i]` as axis `i`.
    pub fn permuted(&self, order: &[usize]) -> Self {
        Self::from_axes(
            self.offset,
            order
                .iter()
                .map(|&axis| (self.shape[axis], self.strides[axis])),
        )
    }

    /// The layout with its axes in the opposite order.
    pub fn transposed(&self) -> Self {
        Self::from_axes(self.offset, self.axes().rev())
    }

    /// The layout with these axes running backwards.
    pub fn flipped(&self, axes: &[usize]) -> Self {
        let mut flipped = self.clone();
        for &axis in axes {
            flipped.offset += self.shape[axis].saturating_sub(1) as isize * self.strides[axis];
            flipped.strides[axis] *= -1;
        }
        flipped
    }

    /// The layout stretched to a shape by strides of 0, as in `np.broadcast_to`. Fails if the shapes do not
    /// fit.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        let (from, to) = (&self.shape, shape);
        let Some(added) = to.len().checked_sub(from.len()) else {
            fail!(
                "shape {} does not broadcast to {}, which has fewer axes",
                listed(from),
                listed(to)
            );
        };
        let mut strides: Strides = smallvec![0; added];
        for ((len, stride), &wanted) in self.axes().zip(&shape[added..]) {
            if len != wanted && len != 1 {
                fail!(
                    "shape {} does not broadcast to {}: length {len} must be {wanted} or 1",
                    listed(from),
                    listed(to)
                );
            }
            strides.push(if len == wanted { stride } else { 0 });
        }
        Ok(Self {
            shape: Dims::from_slice(shape),
            strides,
            offset: self.offset,
        })
    }

    /// Every `step`-th window of `size` along `axis`, with the window as a new last axis.
    pub fn windows(&self, axis: usize, size: usize, step: usize) -> Result<Self> {
        let mut windows = self
            .narrowed(axis, 0..self.shape[axis] + 1 - size)
            .stepped(axis, step);
        windows.shape.push(size);
        windows.strides.push(self.strides[axis]);
        check_shape(&windows.shape)?;
        Ok(windows)
    }

    /// The same row-major walk under a shape of equal count, if strides can express it.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let mut reshaped = Self::contiguous(shape);
        if self.count() == 0 {
            return Some(reshaped);
        }
        reshaped.offset = self.offset;
        let merged = self.merged();
        let mut old = merged.axes().rev();
        let (mut left, mut step) = old.next().unwrap_or((1, 1));
        for (stride, &len) in reshaped.strides.iter_mut().zip(shape).rev() {
            if left == 1 && len > 1 {
                (left, step) = old.next()?;
            }
            if !left.is_multiple_of(len) {
                return None;
            }
            *stride = step;
            (left, step) = (left / len, step * len as isize);
        }
        Some(reshaped)
    }
}
