//! `split`: views of the parts of one axis.

use super::join::to_front;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{Layout, inverse_permutation, resolve_axis};
use crate::phrases::{counted, listed};

/// Every part has a name and a header, which no budget covers.
const MOST_PARTS: usize = 1_000_000;

/// Fails if a step would make more members than their names and headers leave room for.
pub fn check_part_count(parts: usize) -> Result<()> {
    if parts > MOST_PARTS {
        fail!(
            Limit,
            "that makes {}; the limit is {MOST_PARTS}",
            counted(parts, "part")
        );
    }
    Ok(())
}

/// Where an axis is cut.
#[derive(Debug, Clone, Copy)]
pub enum Cuts<'a> {
    /// One part for each index, without the axis.
    Each,
    /// So many, as equal as can be.
    Parts(usize),
    Sizes(&'a [usize]),
}

/// A tensor that has been cut. A part is made only when it is asked for.
pub struct Split {
    whole: Tensor,
    axis: usize,
    parts: usize,
    /// Where each part ends, unless they are as equal as can be.
    ends: Option<Vec<usize>>,
    /// Whether each part is one index, and lacks the axis.
    pub drops_axis: bool,
}

impl Split {
    /// Cuts `a` along an axis. Fails if sizes do not add up to its length, or the parts are too many.
    pub fn new(engine: &Engine, a: &Tensor, axis: i64, cuts: Cuts) -> Result<Self> {
        let axis = resolve_axis(axis, a.rank())?;
        let len = a.shape()[axis];
        let (parts, ends) = match cuts {
            Cuts::Each => (len, None),
            Cuts::Parts(parts) => (parts, None),
            Cuts::Sizes(sizes) => {
                let running = |end: &mut usize, &size: &usize| {
                    *end = end.saturating_add(size);
                    Some(*end)
                };
                let ends: Vec<_> = sizes.iter().scan(0, running).collect();
                if ends.last().unwrap_or(&0) != &len {
                    let sizes = listed(sizes);
                    fail!("the sizes {sizes} must add up to {len}, the length of axis {axis}");
                }
                (sizes.len(), Some(ends))
            }
        };
        check_part_count(parts)?;
        // Each part is read on its own. If the whole is kept for that, a part is one run of it.
        let drops_axis = matches!(cuts, Cuts::Each);
        let order = to_front(if drops_axis { axis } else { 0 }, a.rank());
        let typical = a
            .narrowed(axis, 0..len.div_ceil(parts.max(1)))
            .permuted(&order);
        let turned = a.permuted(&order).in_parts_of(engine, typical.shape());
        let whole = turned.permuted(&inverse_permutation(&order));
        Ok(Self {
            whole,
            axis,
            parts,
            ends,
            drops_axis,
        })
    }

    /// `0`, `1` and so on, padded with zeros to one width.
    pub fn names(&self) -> impl ExactSizeIterator<Item = String> + use<> {
        let digits = self.parts.saturating_sub(1).to_string().len();
        (0..self.parts).map(move |number| format!("{number:0digits$}"))
    }

    /// The indices on the axis that a part has.
    pub fn range(&self, number: usize) -> std::ops::Range<usize> {
        let len = self.whole.shape()[self.axis];
        let start_of = |number: usize| match (&self.ends, number.checked_sub(1)) {
            (_, None) => 0,
            (Some(ends), Some(before)) => ends[before],
            (None, Some(_)) => number * (len / self.parts) + number.min(len % self.parts),
        };
        start_of(number)..start_of(number + 1)
    }

    /// The part of this number, as a view.
    pub fn part(&self, number: usize) -> Tensor {
        let part = self.whole.narrowed(self.axis, self.range(number));
        let is_kept = |&(at, _): &(usize, _)| at != self.axis || !self.drops_axis;
        let axes = part.layout().axes().enumerate().filter(is_kept);
        part.with_layout(Layout::from_axes(
            part.layout().offset(),
            axes.map(|(_, axis)| axis),
        ))
    }
}
