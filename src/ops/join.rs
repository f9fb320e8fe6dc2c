//! `concat`, `stack` and `split`.

use std::ops::Range;

use super::promote::{common_dtype, promoted};
use super::view::unsqueeze;
use crate::engine::{Access, Engine, Node, Recipe, Tensor, Value, Workspace};
use crate::error::{Result, counted, fail};
use crate::layout::{Dims, Layout, Region, check_shape, listed, resolve_axis};

/// Every part has a name and a header, which no budget covers.
const MOST_PARTS: usize = 1_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Join {
    /// Along an axis that exists.
    Concat,
    /// Along a new axis.
    Stack,
}

/// Joins at least one named part.
pub fn join(engine: &Engine, how: Join, parts: &[(String, Value)], axis: i64) -> Result<Tensor> {
    let (first_name, first) = (&parts[0].0, parts[0].1.tensor.shape());
    let resolved = resolve_axis(axis, first.len() + usize::from(how == Join::Stack))?;
    let dtype = common_dtype(parts.iter().map(|(_, value)| value));
    let prepared = parts.iter().map(|(name, value)| {
        let shape = value.tensor.shape();
        let agrees = |axis: usize| shape[axis] == first[axis] || (how == Join::Concat && axis == resolved);
        if shape.len() != first.len() || !(0..shape.len()).all(agrees) {
            let rule = if how == Join::Concat {
                format!("may differ only on axis {resolved}")
            } else {
                "must be equal".into()
            };
            fail!("{name} has shape {} and {first_name} has {}; shapes {rule}", listed(shape), listed(first));
        }
        let part = promoted(engine, value, dtype)?;
        if how == Join::Stack { unsqueeze(engine, &part, &[axis]) } else { Ok(part) }
    });
    joined(engine, &prepared.collect::<Result<Vec<_>>>()?, resolved)
}

/// Concatenates tensors of one dtype whose shapes agree.
pub(super) fn joined(engine: &Engine, parts: &[Tensor], axis: usize) -> Result<Tensor> {
    let mut shape = Dims::from_slice(parts[0].shape());
    shape[axis] = parts.iter().map(|part| part.shape()[axis]).fold(0, usize::saturating_add);
    check_shape(&shape)?;
    let (mut recipe, mut ends) = (Recipe::new(parts[0].dtype(), &shape), Vec::new());
    for part in parts.iter().filter(|part| part.count() > 0) {
        ends.push(ends.last().unwrap_or(&0) + part.shape()[axis]);
        recipe = recipe.aligned_input(part.clone());
    }
    Ok(recipe.build(engine, Concat { axis, ends }))
}

struct Concat {
    axis: usize,
    /// Where each input ends on the axis.
    ends: Vec<usize>,
}

impl Node for Concat {
    fn fill(&self, inputs: &[Tensor], region: &Region, out: &mut [u8], work: &Workspace) -> Result<()> {
        let (wanted, dense) = (region.range(self.axis), Layout::contiguous(&region.shape));
        let first = self.ends.partition_point(|&end| end <= wanted.start);
        for (part, &end) in inputs.iter().zip(&self.ends).skip(first) {
            let start = end - part.shape()[self.axis];
            let shared = start.max(wanted.start)..end.min(wanted.end);
            if shared.is_empty() {
                break;
            }
            let from = |origin: usize| shared.start - origin..shared.end - origin;
            part.read_into(
                &region.with_range(self.axis, from(start)),
                out,
                &dense.narrowed(self.axis, from(wanted.start)),
                work,
            )?;
        }
        Ok(())
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Cuts<'a> {
    /// One part for each index, without the axis.
    Each,
    Parts(usize),
    Sizes(&'a [usize]),
}

/// The parts, each with its name.
pub fn split(engine: &Engine, a: &Tensor, axis: i64, cuts: Cuts) -> Result<Vec<(String, Tensor)>> {
    let axis = resolve_axis(axis, a.rank())?;
    let len = a.shape()[axis];
    let parts = match cuts {
        Cuts::Each => len,
        Cuts::Parts(parts) => parts,
        Cuts::Sizes(sizes) if sizes.iter().copied().fold(0, usize::saturating_add) == len => sizes.len(),
        Cuts::Sizes(sizes) => fail!("the sizes {} must add up to {len}, the length of axis {axis}", listed(sizes)),
    };
    if parts > MOST_PARTS {
        fail!("that makes {}; the limit is {MOST_PARTS}", counted(parts, "part"));
    }
    let (a, digits) = (a.accessible(engine, Access::Random), parts.saturating_sub(1).to_string().len());
    let mut range: Range<usize> = 0..0;
    let part = |number: usize| {
        range = range.end
            ..range.end
                + match cuts {
                    Cuts::Each | Cuts::Parts(_) => len / parts + usize::from(number < len % parts),
                    Cuts::Sizes(sizes) => sizes[number],
                };
        let layout = a.layout().narrowed(axis, range.clone());
        let kept = layout.axes().enumerate().filter(|&(at, _)| at != axis || !matches!(cuts, Cuts::Each));
        (format!("{number:0digits$}"), a.with_layout(Layout::from_axes(layout.offset(), kept.map(|(_, axis)| axis))))
    };
    Ok((0..parts).map(part).collect())
}
