//! A rewrite for scattered lookups in a value that is too large to hold.
//!
//! Each box of a gather or a search would otherwise read most of that value again. Instead the
//! indices are sorted together with their positions, the lookups go through the value once in
//! ascending order, and what they find is sorted back by position. Both sorts are merges, which keep
//! any budget. A position and its payload share one `int64`, so only plain keys are ever sorted.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice_mut;

use super::stage::Limits;
use crate::dtype::{DType, Scalar};
use crate::graph::{Function, Generator, Graph, IndexBounds, NodeId, Op, Tensor};
use crate::kernel::arithmetic::Binary;
use crate::kernel::sort::search::Side;
use crate::kernel::sort::{Direction, Order};
use crate::layout::{Dims, inverse_permutation};

/// Each candidate costs a whole search, so large graphs get none and others only a few.
const MOST_CANDIDATES: usize = 4;
const MOST_NODES: usize = 200;
/// The bits of a key, which is never negative.
const KEY_BITS: u32 = 63;
/// The bits of an element that travel in one key.
const WORD_BITS: u32 = 32;
/// Indices whose positions would not fit a key are cut into parts, up to so many.
const MOST_PARTS: usize = 16;

/// The bits that hold every number below `bound`.
fn bits_below(bound: usize) -> u32 {
    bound.next_power_of_two().ilog2()
}

/// The most lookups that can be sorted together, on an axis of length `len`.
fn longest_part(len: usize) -> usize {
    1 << (KEY_BITS - bits_below(len + 1).max(WORD_BITS))
}

/// The gathers and searches that are scattered over more than the budget holds, in ascending order.
pub fn candidates(graph: &Graph, limits: Limits) -> Vec<NodeId> {
    let is_scattered = |&id: &NodeId| {
        let axis = match &graph[id].op {
            Op::Take { axis, bounds } if !bounds.is_ascending() => *axis,
            Op::Search {
                ascending: None, ..
            } => 0,
            _ => return false,
        };
        let source = &graph[graph[id].inputs[0]];
        (source.bytes() > limits.held / 2 || limits.seed.is_some())
            && graph[id].shape[axis] <= MOST_PARTS * longest_part(source.shape[axis])
    };
    let nodes = (0..graph.nodes().len()).filter(|_| graph.nodes().len() <= MOST_NODES);
    nodes.filter(is_scattered).take(MOST_CANDIDATES).collect()
}

/// The same graph, with the lookups of this node sorted. Nodes before it keep their numbers.
pub fn rewrite(graph: &Graph, lookup: NodeId) -> Graph {
    graph.replacing(lookup, |inputs| {
        let (source, sought) = (&inputs[0], &inputs[1]);
        let (op, flat) = (&graph[lookup].op, sought.reshaped(&[sought.count()]));
        let axis = if let Op::Take { axis, .. } = op {
            *axis
        } else {
            0
        };
        let step = longest_part(source.shape()[axis]);
        let look_up = |start: usize| {
            let part = start..flat.count().min(start + step);
            let sought = flat.narrowed(0, part.clone());
            match op {
                Op::Take { bounds, .. } => take(source, axis, &sought, bounds.of(part)),
                Op::Search { side, .. } => search(source, &sought, *side),
                _ => unreachable!("only gathers and searches look up"),
            }
        };
        let mut parts = Vec::from_iter((0..flat.count()).step_by(step).map(look_up));
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let ends = (1..=parts.len())
            .map(|done| flat.count().min(done * step))
            .collect();
        let node = &graph[lookup];
        Tensor::new(Op::Join { axis, ends }, node.dtype, &node.shape, parts)
    })
}

fn apply(function: Function, dtype: DType, arguments: [Tensor; 2]) -> Tensor {
    Tensor::apply(function, dtype, &arguments).expect("keys and their parts broadcast together")
}

fn with_number(op: Binary, keys: Tensor, number: usize) -> Tensor {
    let number = Tensor::scalar(DType::I64, Scalar::Int(number as i64));
    apply(Function::Binary(op), DType::I64, [keys, number])
}

fn low_bits(keys: Tensor, bits: u32) -> Tensor {
    with_number(Binary::And, keys, (1 << bits) - 1)
}

/// The keys `high << bits | low`, sorted along the last axis.
fn sorted_pairs(high: Tensor, low: Tensor, bits: u32) -> Tensor {
    let high = with_number(Binary::LeftShift, high, bits as usize);
    let keys = apply(Function::Binary(Binary::Or), DType::I64, [high, low]);
    let len = keys.shape()[keys.rank() - 1];
    keys.ordered(Order::Values(Direction::Ascending), len)
}

/// Puts each number of at most `bits` bits at its position on the last axis.
fn numbers_by_position(positions: &Tensor, numbers: Tensor, bits: u32) -> Tensor {
    low_bits(sorted_pairs(positions.clone(), numbers, bits), bits)
}

/// Puts each element at its position on the last axis. A wide one travels as two halves.
fn by_position(positions: &Tensor, values: Tensor) -> Tensor {
    let dtype = values.dtype();
    let unsigned = match dtype.width() {
        1 => DType::U8,
        2 => DType::U16,
        4 => DType::U32,
        width => {
            let half = if width == 8 { DType::U32 } else { DType::U64 };
            let halves = [0, 1].map(|number| {
                let number = Tensor::scalar(DType::U8, Scalar::Int(number));
                by_position(
                    positions,
                    apply(Function::Unpack, half, [values.clone(), number]),
                )
            });
            return apply(Function::Pack, dtype, halves);
        }
    };
    let words = values.mapped(Function::Reinterpret, unsigned);
    let words = words.mapped(Function::Cast(None), DType::I64);
    numbers_by_position(positions, words, WORD_BITS)
        .mapped(Function::Cast(None), unsigned)
        .mapped(Function::Reinterpret, dtype)
}

/// The numbers from 0 up to `len`.
fn positions(len: usize) -> Tensor {
    let fill = |start: usize, out: &mut [u8]| {
        let slots = cast_slice_mut::<u8, usize>(out).iter_mut();
        slots
            .zip(start..)
            .for_each(|(slot, position)| *slot = position);
    };
    let generator = Generator {
        name: "positions",
        work: 0.3,
        fill: Arc::new(fill),
    };
    Tensor::new(Op::Generate(generator), DType::I64, &[len], Vec::new())
}

/// A gather by a list of indices, which all lie `within` a range of the axis.
fn take(source: &Tensor, axis: usize, indices: &Tensor, within: Range<usize>) -> Tensor {
    let (len, rank) = (indices.count(), source.rank());
    let from_start = with_number(Binary::Mod, indices.clone(), source.shape()[axis]);
    let keys = sorted_pairs(from_start, positions(len), bits_below(len));
    let ascending = with_number(Binary::RightShift, keys.clone(), bits_below(len) as usize);

    let along_axis = Dims::from_iter((0..rank).map(|at| if at == axis { len } else { 1 }));
    let mut shape = Dims::from_slice(source.shape());
    shape[axis] = len;
    let op = Op::Take {
        axis,
        bounds: IndexBounds::ascending_within(len, within).into(),
    };
    let inputs = vec![source.clone(), ascending.reshaped(&along_axis)];
    let found = Tensor::new(op, source.dtype(), &shape, inputs);

    let to_last = Dims::from_iter((0..rank).filter(|&other| other != axis).chain([axis]));
    by_position(&low_bits(keys, bits_below(len)), found.permuted(&to_last))
        .permuted(&inverse_permutation(&to_last))
}

/// The place of each value in a sorted list.
fn search(list: &Tensor, values: &Tensor, side: Side) -> Tensor {
    let len = values.count();
    let [ascending, positions] = [Order::Values, Order::Indices]
        .map(|order| values.ordered(order(Direction::Ascending), len));
    let bounds = IndexBounds::ascending_within(len, 0..list.count());
    let op = Op::Search {
        side,
        ascending: Some(bounds.into()),
    };
    let places = Tensor::new(op, DType::I64, &[len], vec![list.clone(), ascending]);
    numbers_by_position(&positions, places, bits_below(list.count() + 1))
}
