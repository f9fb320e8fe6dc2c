//! Shapes and axes as users write them, checked and resolved.

use std::cmp::Ordering;

use smallvec::{SmallVec, smallvec};

use crate::error::{Result, fail};
use crate::phrases::listed;

/// The most axes that a tensor may have, as in NumPy 2.
pub const MAX_RANK: usize = 64;

/// Keeps the byte offset of the widest element, and the sum of two such offsets, within `isize`.
const MAX_ELEMENTS: usize = 1 << 58;

/// One number per axis.
pub type Dims = SmallVec<[usize; 6]>;

/// The number of elements of a shape that has passed `check_shape`.
#[inline]
pub fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// Proves once that no index arithmetic on this shape can overflow.
pub fn check_shape(shape: &[usize]) -> Result<()> {
    if shape.len() > MAX_RANK {
        fail!("rank {} is too high; the limit is {MAX_RANK}", shape.len());
    }
    let elements = shape
        .iter()
        .try_fold(1usize, |product, &len| product.checked_mul(len.max(1)));
    if elements.is_none_or(|elements| elements > MAX_ELEMENTS) {
        fail!(
            "shape {} is too large; the limit is 2^58 elements",
            listed(shape)
        );
    }
    Ok(())
}

/// The index of the element at a row-major position.
pub fn unravel(mut flat: usize, shape: &[usize]) -> Dims {
    let mut index: Dims = smallvec![0; shape.len()];
    for (digit, &len) in index.iter_mut().zip(shape).rev() {
        *digit = flat % len.max(1);
        flat /= len.max(1);
    }
    index
}

/// An index from `-len` to `len - 1`, counted from the start.
#[inline]
pub fn from_start(index: i64, len: usize) -> usize {
    (if index < 0 { index + len as i64 } else { index }) as usize
}

/// An axis as a user counts it, in which -1 is the last, counted from 0. Fails if there is no such axis.
pub fn resolve_axis(axis: i64, rank: usize) -> Result<usize> {
    let signed_rank = rank as i64;
    match rank {
        _ if (-signed_rank..signed_rank).contains(&axis) => {
            Ok(axis.rem_euclid(signed_rank) as usize)
        }
        0 => fail!("axis {axis} is out of range: a single value has no axes"),
        _ => fail!(
            "axis {axis} is out of range for rank {rank}; axes run from -{rank} to {}",
            rank - 1
        ),
    }
}

/// Each axis as [`resolve_axis`] gives it, in the same order. Fails if one is named twice.
pub fn resolve_axes(axes: &[i64], rank: usize) -> Result<Dims> {
    let mut resolved = Dims::new();
    for &axis in axes {
        let axis = resolve_axis(axis, rank)?;
        if resolved.contains(&axis) {
            fail!("axis {axis} is named twice in {}", listed(axes));
        }
        resolved.push(axis);
    }
    Ok(resolved)
}

/// The shape that holds exactly `elements`, with a `-1` worked out.
pub fn resolve_shape(lengths: &[i64], elements: usize) -> Result<Dims> {
    let unknown = lengths.iter().filter(|&&len| len == -1).count();
    if unknown > 1 || lengths.iter().any(|&len| len < -1) {
        fail!(
            "shape {} may have one length of -1, and no other negative one",
            listed(lengths)
        );
    }
    let mut shape: Dims = lengths
        .iter()
        .map(|&len| len.unsigned_abs() as usize)
        .collect();
    check_shape(&shape)?;
    let known = count(&shape);
    match lengths.iter().position(|&len| len == -1) {
        Some(_) if known == 0 => fail!(
            "the -1 in {} could be any length, since another is 0",
            listed(lengths)
        ),
        Some(axis) if elements.is_multiple_of(known) => shape[axis] = elements / known,
        Some(_) => fail!(
            "shape {} holds a multiple of {known} elements, not {elements}",
            listed(lengths)
        ),
        None if known == elements => {}
        None => fail!(
            "shape {} holds {known} elements, not {elements}",
            listed(lengths)
        ),
    }
    check_shape(&shape)?;
    Ok(shape)
}

/// The shape that two shapes broadcast to, by NumPy's rule.
pub fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            fail!(
                "shapes {} and {} do not broadcast: lengths must be equal or 1, from the last",
                listed(a),
                listed(b)
            );
        }
    }
    check_shape(&shape)?;
    Ok(shape)
}

/// The numbers below `len`, in the order that `compare` gives them. Equal ones stay ascending.
///
/// Each call of `sort_by` compiles a sort of its own, so callers that are not hot share this one.
pub fn sorted_order(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    order.sort_by(|&a, &b| compare(a, b));
    order
}

/// The order that undoes another: `[2, 0, 1]` gives `[1, 2, 0]`.
pub fn inverse_permutation(order: &[usize]) -> Dims {
    let mut inverse: Dims = smallvec![0; order.len()];
    for (position, &axis) in order.iter().enumerate() {
        inverse[axis] = position;
    }
    inverse
}
