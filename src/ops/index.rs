//! NumPy's indexing, for reading and for assigning.
//!
//! Integers, slices, `None` and `...` make a view. The axes that arrays index are then brought
//! together and merged into one, so that a single gather or scatter does the rest.

use super::assign::{fitted, slice_assign};
use super::cast::widen;
use super::elementwise::Comparison;
use super::formula::Formula;
use super::gather::gather;
use super::indices::Indices;
use super::mask::{compress, expand};
use super::nonzero::nonzero;
use super::reduce::merged;
use super::scatter::scatter;
use super::shape::flattened;
use super::view;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::layout::{
    Bounds, Dims, Selection, SliceItem, SliceRule, SliceSpec, check_shape, inverse_permutation,
};
use crate::phrases::listed;

/// One item between the brackets.
pub enum Index {
    Basic(SliceItem),
    /// Of integers, or a mask for as many axes as it has.
    Array(Tensor),
}

/// An index, resolved against a tensor.
struct Resolved {
    /// What the basic items select. It keeps whole the axes that arrays index.
    selection: Selection,
    /// The permutation of that view which brings those axes together.
    order: Dims,
    /// The view after it.
    arranged: Tensor,
    /// The first of those axes in `arranged`, and so where the result has the arrays' shape.
    place: usize,
    /// Each with the first axis that it indexes in the whole tensor, for messages.
    arrays: Vec<(Tensor, usize)>,
}

fn is_mask(array: &Tensor) -> bool {
    array.dtype() == DType::Bool
}

impl Index {
    /// How many of the tensor's axes it stands for, unless it is `...`.
    fn axes_used(&self) -> usize {
        match self {
            Self::Basic(SliceItem::NewAxis | SliceItem::Ellipsis) => 0,
            Self::Array(array) if is_mask(array) => array.rank(),
            Self::Basic(_) | Self::Array(_) => 1,
        }
    }

    /// Beside an array, an integer counts as one.
    fn is_advanced(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Basic(SliceItem::Index(_)))
    }
}

fn resolve(engine: &Engine, a: &Tensor, index: &[Index]) -> Result<Resolved> {
    let unnamed = a
        .rank()
        .saturating_sub(index.iter().map(Index::axes_used).sum());
    let (mut items, mut arrays, mut indexed) = (Vec::new(), Vec::new(), Dims::new());
    let (mut own_axis, mut view_axis) = (0, 0);
    for item in index {
        match item {
            &Index::Basic(basic) => {
                items.push(basic);
                view_axis += match basic {
                    SliceItem::Index(_) => 0,
                    SliceItem::Range(_) | SliceItem::NewAxis => 1,
                    SliceItem::Ellipsis => unnamed,
                };
                own_axis += usize::from(basic == SliceItem::Ellipsis) * unnamed;
            }
            Index::Array(array) if array.dtype().kind() > Kind::Integer => {
                let dtype = array.dtype();
                fail!("an index must be of integers or bools, not {dtype}; add .astype(int)");
            }
            Index::Array(array) => {
                // A single bool is a mask for a new axis.
                let (array, whole) = match item.axes_used() {
                    0 => (array.reshaped(&[1]), SliceItem::NewAxis),
                    _ => (array.clone(), SliceItem::Range(Bounds::WHOLE)),
                };
                let axes = item.axes_used().max(1);
                items.extend(std::iter::repeat_n(whole, axes));
                indexed.extend(view_axis..view_axis + axes);
                view_axis += axes;
                arrays.push((array, own_axis));
            }
        }
        own_axis += item.axes_used();
    }
    let selection = view::select(engine, a.shape(), &SliceSpec::new(items)?, SliceRule::Numpy)?;
    let sliced = a.with_layout(a.layout().sliced(&selection));
    let runs = index.chunk_by(|a, b| a.is_advanced() == b.is_advanced());
    let are_adjacent = runs.filter(|run| run[0].is_advanced()).count() == 1;
    let place = indexed
        .first()
        .copied()
        .filter(|_| are_adjacent)
        .unwrap_or(0);
    let mut order = Dims::from_iter((0..sliced.rank()).filter(|axis| !indexed.contains(axis)));
    order.insert_from_slice(place, &indexed);
    Ok(Resolved {
        arranged: sliced.permuted(&order),
        selection,
        order,
        place,
        arrays,
    })
}

impl Resolved {
    /// The mask, if it is the only array and its axes come first.
    fn leading_mask(&self) -> Option<&Tensor> {
        match &self.arrays[..] {
            [(mask, _)] if is_mask(mask) && self.place == 0 => Some(mask),
            _ => None,
        }
    }

    /// The view with the indexed axes merged into one, and the indices along that.
    fn along_one_axis(&self, engine: &Engine) -> Result<(Tensor, Tensor)> {
        if let [(only, _)] = &self.arrays[..]
            && !is_mask(only)
        {
            return Ok((self.arranged.clone(), only.clone()));
        }
        let (math, shape) = (Formula(engine), self.arranged.shape());
        let (mut axis, mut combined) = (self.place, None);
        for (array, own_axis) in &self.arrays {
            let (indices, axes, len) = if is_mask(array) {
                let lengths = &shape[axis..axis + array.rank()];
                if lengths != array.shape() {
                    let (own, theirs) = (listed(array.shape()), listed(lengths));
                    fail!("a mask of shape {own} does not match axes of lengths {theirs}");
                }
                let found = nonzero(engine, &flattened(array))?;
                (flattened(&found), array.rank(), array.count() as i64)
            } else {
                let checked = Indices::check(engine, array, *own_axis, shape[axis])?.tensor;
                let len = shape[axis] as i64;
                let is_negative = math.compare(&checked, Comparison::Lt, 0)?;
                let from_start = math.select(&is_negative, math.add(&checked, len)?, &checked)?;
                (from_start, 1, len)
            };
            axis += axes;
            combined = Some(match combined {
                Some(earlier) => math.add(math.mul(earlier, len)?, indices)?,
                None => indices,
            });
        }
        let (lanes, _) = merged(&self.arranged, &Dims::from_iter(self.place..axis));
        Ok((lanes, combined.expect("there is an array")))
    }

    /// `arranged`, with `value` at the places that the arrays name.
    fn assigned(&self, engine: &Engine, value: &Tensor) -> Result<Tensor> {
        let (base, place) = (&self.arranged, self.place);
        if let Some(mask) = self.leading_mask() {
            let cell = base.shape().strip_prefix(mask.shape());
            let Some(cell) = cell.filter(|cell| value.rank() <= cell.len()) else {
                return expand(engine, base, mask, value);
            };
            let mask = mask.reshaped(&[mask.shape(), &vec![1; cell.len()]].concat());
            return Formula(engine).select(&mask, value.broadcast(cell)?, base);
        }
        let (lanes, indices) = self.along_one_axis(engine)?;
        let (before, after) = (&lanes.shape()[..place], &lanes.shape()[place + 1..]);
        let selected = [before, indices.shape(), after].concat();
        check_shape(&selected)?;
        let values = fitted(value, &selected)?;
        let values = values.reshaped(&[before, &[indices.count()], after].concat());
        let indices = widen(&flattened(&indices), DType::I64);
        Ok(scatter(engine, &lanes, place, &indices, &values)?.reshaped(base.shape()))
    }
}

/// `a[index]`. Arrays in the index are read at once.
pub fn select(engine: &Engine, a: &Tensor, index: &[Index]) -> Result<Tensor> {
    let resolved = resolve(engine, a, index)?;
    if resolved.arrays.is_empty() {
        return Ok(resolved.arranged);
    }
    if let Some(mask) = resolved.leading_mask() {
        return compress(engine, &resolved.arranged, mask);
    }
    let (lanes, indices) = resolved.along_one_axis(engine)?;
    gather(engine, &lanes, &indices, resolved.place as i64)
}

/// What `a` is after `a[index] = value`. The value has the dtype of `a`.
pub fn assign(engine: &Engine, a: &Tensor, index: &[Index], value: &Tensor) -> Result<Tensor> {
    let resolved = resolve(engine, a, index)?;
    let mut value = value.clone();
    if !resolved.arrays.is_empty() {
        let back = inverse_permutation(&resolved.order);
        value = resolved.assigned(engine, &value)?.permuted(&back);
        if a.layout().sliced(&resolved.selection) == *a.layout() {
            return Ok(value);
        }
    }
    slice_assign(engine, "", a, &resolved.selection, &value.into())
}
