//! Where each element of a tensor lies: shape, signed strides and offset, all in elements.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::{Dims, Offsets, Region, check_shape, count};
use crate::error::{Result, fail};
use crate::phrases::listed;

/// For each axis, how many elements apart two neighbours lie.
pub(super) type Strides = SmallVec<[isize; 6]>;

/// A map from indices to offsets: the element at an index lies at `offset + Σ index[axis] * strides[axis]`.
///
/// A row-major `[2, 3]` has the strides `[3, 1]`. Its transpose has `[1, 3]`; with its rows backwards it
/// has `[-3, 1]` and the offset 3; and an axis that is broadcast has the stride 0.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Layout {
    pub(super) shape: Dims,
    pub(super) strides: Strides,
    pub(super) offset: isize,
}

impl Layout {
    /// Row-major order. The shape must have passed `check_shape`.
    pub fn contiguous(shape: &[usize]) -> Self {
        let mut strides: Strides = smallvec![0; shape.len()];
        let mut step = 1;
        for (stride, &len) in strides.iter_mut().zip(shape).rev() {
            *stride = step;
            step *= len.max(1) as isize;
        }
        Self {
            shape: Dims::from_slice(shape),
            strides,
            offset: 0,
        }
    }

    /// Column-major order.
    pub fn fortran(shape: &[usize]) -> Self {
        Self::contiguous(&shape.iter().rev().copied().collect::<Dims>()).transposed()
    }

    /// The layout of these `(length, stride)` axes. Nothing is checked; see [`Self::checked`] for a file's
    /// numbers.
    pub fn from_axes(offset: isize, axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let (mut shape, mut strides) = (Dims::new(), Strides::new());
        for (len, stride) in axes {
            shape.push(len);
            strides.push(stride);
        }
        Self {
            shape,
            strides,
            offset,
        }
    }

    /// A layout that a file claims for a view of `len` elements. It is refused unless it stays
    /// within them.
    pub fn checked(offset: usize, shape: &[usize], strides: &[usize], len: usize) -> Result<Self> {
        check_shape(shape)?;
        if shape.contains(&0) {
            return Ok(Self::contiguous(shape));
        }
        let axes = || shape.iter().copied().zip(strides.iter().copied());
        let further = |last: usize, (len, stride): (usize, usize)| {
            last.checked_add((len - 1).checked_mul(stride)?)
        };
        if axes()
            .try_fold(offset, further)
            .is_none_or(|last| last >= len)
        {
            let (shape, strides) = (listed(shape), listed(strides));
            fail!(
                Damaged,
                "shape {shape} with strides {strides} from offset {offset} reaches beyond its storage of {len} elements"
            );
        }
        // The stride of an axis of length 1 may be anything.
        let dense = Self::contiguous(shape);
        let axis = |((len, stride), &usual)| (len, if len == 1 { usual } else { stride as isize });
        Ok(Self::from_axes(
            offset as isize,
            axes().zip(dense.strides()).map(axis),
        ))
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The stride of each axis, in elements. That of an axis of length 1 may be anything.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// Where the element with all indices 0 lies.
    #[inline]
    pub fn offset(&self) -> isize {
        self.offset
    }

    /// The number of elements, in which a repeated one counts each time.
    pub fn count(&self) -> usize {
        count(&self.shape)
    }

    /// `(length, stride)` of each axis.
    pub fn axes(
        &self,
    ) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator + Clone {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Where each element lies, in row-major order.
    pub fn offsets(&self) -> Offsets {
        Offsets::new(self.offset, self.axes())
    }

    /// The number of trailing axes that together are one ascending run, and that run's length.
    fn run(&self) -> (usize, usize) {
        let (mut axes, mut run) = (0, 1);
        for (len, stride) in self.axes().rev() {
            if len != 1 && stride != run as isize {
                break;
            }
            (axes, run) = (axes + 1, run * len);
        }
        (axes, run)
    }

    /// Whether row-major order is one ascending run without gaps.
    pub fn is_contiguous(&self) -> bool {
        self.run().0 == self.shape.len() || self.shape.contains(&0)
    }

    /// Row-major order as ascending runs: their common length, and where each begins.
    pub fn runs(&self) -> (usize, Offsets) {
        let (axes, run) = self.run();
        (
            run,
            Offsets::new(self.offset, self.axes().take(self.shape.len() - axes)),
        )
    }

    /// The smallest range of offsets that holds every element. It never wraps round: strides that
    /// overflow give a range that no buffer holds, which is what `kernel::copy` checks.
    pub fn span(&self) -> Range<usize> {
        if self.shape.contains(&0) {
            return 0..0;
        }
        let (mut low, mut high) = (self.offset, self.offset);
        for (len, stride) in self.axes() {
            let reach = (len as isize - 1).saturating_mul(stride);
            low = low.saturating_add(reach.min(0));
            high = high.saturating_add(reach.max(0));
        }
        low as usize..high.saturating_add(1) as usize
    }

    /// The same walk with the fewest axes: those of length 1 go, and neighbours that step as one
    /// are joined.
    pub fn merged(&self) -> Self {
        let mut axes: SmallVec<[(usize, isize); 6]> = SmallVec::new();
        for (len, stride) in self.axes().filter(|&(len, _)| len != 1) {
            match axes.last_mut() {
                Some(outer) if outer.1 == stride * len as isize => *outer = (outer.0 * len, stride),
                _ => axes.push((len, stride)),
            }
        }
        Self::from_axes(self.offset, axes)
    }

    /// Whether the layout shows every element of a row-major `shape` in its own place.
    pub fn is_identity_of(&self, shape: &[usize]) -> bool {
        *self.shape == *shape && self.offset == 0 && self.is_contiguous()
    }

    /// Whether a row-major walk takes the axes in another order than they are stored in.
    pub fn is_transposing(&self) -> bool {
        let moving = self.axes().filter(|&(len, stride)| len > 1 && stride != 0);
        !moving.is_sorted_by_key(|(_, stride)| Reverse(stride.unsigned_abs()))
    }

    /// The elements as stretches of storage with no gap over `gap`: how long one is, gaps included,
    /// and how many there are.
    pub fn clusters(&self, gap: usize) -> (usize, usize) {
        let (mut len, mut clusters) = (1, 1);
        for axis in self.storage_order().into_iter().rev() {
            let (steps, stride) = (self.shape[axis] - 1, self.strides[axis].unsigned_abs());
            match clusters == 1 && stride <= len + gap {
                true => len += steps * stride,
                false => clusters *= steps + 1,
            }
        }
        (len, clusters)
    }

    /// How many different elements the layout shows, if no two of its axes interleave.
    pub fn distinct(&self) -> usize {
        let (len, clusters) = self.clusters(0);
        len * clusters
    }

    /// The axes from the longest stride to the shortest.
    pub fn storage_order(&self) -> Dims {
        let mut order: Dims = (0..self.shape.len()).collect();
        order.sort_by_key(|&axis| Reverse(self.strides[axis].unsigned_abs()));
        order
    }

    /// The axes that run backwards.
    pub fn reversed_axes(&self) -> Dims {
        (0..self.shape.len())
            .filter(|&axis| self.strides[axis] < 0 && self.shape[axis] > 1)
            .collect()
    }

    /// The same elements once each, in the order in which they are stored.
    pub fn ascending(&self) -> Self {
        let sorted = self.permuted(&self.storage_order());
        let forward = sorted.flipped(&sorted.reversed_axes());
        Self::from_axes(
            forward.offset,
            forward
                .axes()
                .map(|(len, stride)| (if stride == 0 { len.min(1) } else { len }, stride)),
        )
    }

    /// The axis with the longest stride, among those that lead anywhere.
    pub fn outermost_axis(&self) -> Option<usize> {
        self.storage_order()
            .into_iter()
            .find(|&axis| self.shape[axis] > 1 && self.strides[axis] != 0)
    }

    /// Taking offsets as row-major positions in `shape`: a box of that shape that holds every
    /// element, and where the elements lie in a dense copy of the box. The box is the smallest
    /// unless a walk wraps around some axis.
    pub fn bounding_box(&self, shape: &[usize]) -> (Region, Self) {
        let mut region = Region::whole(shape);
        let mut within = Self::from_axes(0, self.axes().map(|(len, _)| (len, 0)));
        // An offset is read as digits, one for each axis. Where a digit would overflow, it joins
        // the next one up.
        let (mut unit, mut base, mut dense_stride) = (1, 1, 1);
        for (axis, &len) in shape.iter().enumerate().rev() {
            let joined = base;
            base *= len as isize;
            let digit = |number: isize| number / unit % base;
            let digits = Self::from_axes(
                digit(self.offset),
                self.axes().map(|(len, stride)| (len, digit(stride))),
            );
            let span = digits.span();
            if span.start >= span.end || span.end > base as usize {
                continue;
            }
            region = region.with_range(
                axis,
                span.start / joined as usize..span.end.div_ceil(joined as usize),
            );
            within.offset += (digits.offset - region.start[axis] as isize * joined) * dense_stride;
            within
                .strides
                .iter_mut()
                .zip(digits.strides)
                .for_each(|(stride, digit)| *stride += digit * dense_stride);
            dense_stride *= region.shape[axis] as isize * joined;
            (unit, base) = (unit * base, 1);
        }
        (region, within)
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    /// A small layout with gaps, reversed and repeated axes in any order, that begins at offset 0.
    pub fn random(rng: &mut fastrand::Rng, lengths: &[usize]) -> Layout {
        let shape: Dims = (0..rng.usize(0..5))
            .map(|_| lengths[rng.usize(..lengths.len())])
            .collect();
        let mut order: Dims = (0..shape.len()).collect();
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        let dense = Layout::contiguous(&shape).permuted(&order);
        let steps = [1, 1, 1, 1, 1, 1, -1, -1, 2, -3, 0];
        let layout = Layout::from_axes(
            0,
            dense
                .axes()
                .map(|(len, stride)| (len, stride * steps[rng.usize(..11)])),
        );
        layout.shifted(-(layout.span().start as isize))
    }

    #[test]
    fn a_span_that_overflows_fits_no_buffer() {
        for stride in [1 << 62, -1 << 62, isize::MAX, isize::MIN] {
            let span = Layout::from_axes(8, [(5, stride), (2, 1)]).span();
            assert!(span.is_empty() || span.end >= isize::MAX as usize);
        }
    }

    #[test]
    fn every_shortcut_agrees_with_the_plain_walk() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let layout = random(&mut rng, &[1, 2, 3, 4]);
            let walk: Vec<isize> = layout.offsets().collect();
            assert_eq!(layout.merged().offsets().collect::<Vec<_>>(), walk);
            assert_eq!(
                layout.is_contiguous(),
                walk.windows(2).all(|pair| pair[1] == pair[0] + 1)
            );
            assert_eq!(layout.span(), 0..*walk.iter().max().unwrap() as usize + 1);
            let (run, starts) = layout.runs();
            assert_eq!(
                starts
                    .flat_map(|start| start..start + run as isize)
                    .collect::<Vec<_>>(),
                walk
            );
            let mut shape = Dims::from_slice(layout.shape());
            rng.shuffle(&mut shape);
            match layout.reshaped(&shape) {
                Some(reshaped) => assert_eq!(reshaped.offsets().collect::<Vec<_>>(), walk),
                None => assert!(!layout.is_contiguous() && *shape != *layout.shape()),
            }
        }
    }

    #[test]
    fn a_bounding_box_holds_every_element_where_it_says() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..3000 {
            let layout = random(&mut rng, &[1, 2, 3, 4]).shifted(rng.isize(0..9));
            let (middle, last) = (rng.usize(1..7), rng.usize(1..7));
            let shape = [layout.span().end.div_ceil(middle * last), middle, last];
            let (region, within) = layout.bounding_box(&shape);
            let dense: Vec<isize> = Layout::contiguous(&shape)
                .region(&region)
                .offsets()
                .collect();
            assert!(
                within
                    .offsets()
                    .map(|at| dense[at as usize])
                    .eq(layout.offsets()),
                "{layout:?} in {shape:?}"
            );
        }
    }

    #[test]
    fn only_length_one_broadcasts() {
        assert!(Layout::contiguous(&[3]).broadcast(&[4]).is_err());
        assert_eq!(
            Layout::contiguous(&[1]).broadcast(&[2, 0]).unwrap().count(),
            0
        );
    }
}
