//! `concat` and `stack`.

use super::promote::{common_dtype, promoted};
use super::view::unsqueeze;
use crate::engine::{Engine, Node, Recipe, Tensor, Value, Workspace};
use crate::error::{Result, fail};
use crate::layout::{Dims, Layout, Region, check_shape, resolve_axis};
use crate::phrases::listed;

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
        let agrees =
            |axis: usize| shape[axis] == first[axis] || (how == Join::Concat && axis == resolved);
        if shape.len() != first.len() || !(0..shape.len()).all(agrees) {
            let rule = if how == Join::Concat {
                format!("may differ only on axis {resolved}")
            } else {
                "must be equal".into()
            };
            fail!(
                "{name} has shape {} and {first_name} has {}; shapes {rule}",
                listed(shape),
                listed(first)
            );
        }
        let part = promoted(engine, value, dtype)?;
        if how == Join::Stack {
            unsqueeze(engine, &part, &[axis])
        } else {
            Ok(part)
        }
    });
    joined(engine, &prepared.collect::<Result<Vec<_>>>()?, resolved)
}

/// Concatenates tensors of one dtype whose shapes agree.
pub(super) fn joined(engine: &Engine, parts: &[Tensor], axis: usize) -> Result<Tensor> {
    let mut shape = Dims::from_slice(parts[0].shape());
    shape[axis] = parts
        .iter()
        .map(|part| part.shape()[axis])
        .fold(0, usize::saturating_add);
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
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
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
