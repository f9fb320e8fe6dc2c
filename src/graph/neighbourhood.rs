//! Functions of the elements around each position: a box of the result needs that box of the input
//! and a *halo*.
//!
//! A stencil is written as slices of one value that are shifted against each other. Its program then
//! has one input for each slice. Here those become *taps* on one input, which holds them all, so each
//! element is read or computed once. Sums, extremes and medians over a footprint are all programs.

use std::sync::Arc;

use smallvec::SmallVec;

use super::arena::{Graph, NodeId};
use super::op::{Neighbourhood, Op, Tap};
use crate::layout::{Dims, Layout, count};

/// The farthest that two taps lie apart on one axis.
const MOST_SHIFT: usize = 64;
/// The most elements in the smallest box around the taps of one position.
const MOST_FOOTPRINT: usize = 4096;

/// A distance on each axis.
type Shift = SmallVec<[isize; 6]>;

/// By how many indices a view is moved against another of the same value, if that is the only
/// difference between them and is small.
pub(super) fn shift_between(from: &Layout, to: &Layout) -> Option<Shift> {
    if !from.axes().eq(to.axes()) {
        return None;
    }
    let mut shift = Shift::from_elem(0, from.shape().len());
    let mut left = to.offset() - from.offset();
    for axis in from.storage_order() {
        let (len, stride) = (from.shape()[axis], from.strides()[axis]);
        if stride != 0 {
            shift[axis] = (left as f64 / stride as f64).round() as isize;
            left -= shift[axis] * stride;
        }
        if shift[axis].unsigned_abs() > MOST_SHIFT.min(len) {
            return None;
        }
    }
    (left == 0).then_some(shift)
}

/// Inputs of a program that are shifted views of one node.
struct Family<'a> {
    base: NodeId,
    /// The layout of the first, against which the others are shifted.
    first: &'a Layout,
    /// The number of each input, and its shift.
    members: Vec<(usize, Shift)>,
}

impl Family<'_> {
    /// The view that holds every member, and the shift of its corner. `None` if it would reach
    /// beyond the `len` elements of the base, or be mostly gaps.
    fn hull(&self, len: usize) -> Option<(Layout, Shift)> {
        let (mut offset, mut footprint) = (self.first.offset(), 1usize);
        let (mut axes, mut corner) = (Vec::new(), Shift::new());
        for (axis, (side, stride)) in self.first.axes().enumerate() {
            let shifts = self.members.iter().map(|(_, shift)| shift[axis]);
            let (least, most) = (shifts.clone().min()?, shifts.max()?);
            offset += least * stride;
            footprint = footprint.saturating_mul(most.abs_diff(least) + 1);
            axes.push((side + most.abs_diff(least), stride));
            corner.push(least);
        }
        let hull = Layout::from_axes(offset, axes);
        let is_within = !hull.span().is_empty() && hull.span().end <= len;
        (is_within && footprint <= MOST_FOOTPRINT).then_some((hull, corner))
    }
}

impl Graph {
    /// The same graph with a neighbourhood for each program that reads shifted views of one node, if
    /// there is such a program.
    pub fn with_neighbourhoods(&self) -> Option<Self> {
        let has_taps = |id: NodeId| !self.families(id).is_empty();
        (0..self.nodes().len()).find(|&id| has_taps(id))?;
        let (mut rewritten, mut ids) = (Self::default(), Vec::<NodeId>::new());
        for (id, node) in self.nodes().iter().enumerate() {
            let (Op::Map(program), true) = (&node.op, has_taps(id)) else {
                let inputs = Vec::from_iter(node.inputs.iter().map(|&input| ids[input]));
                ids.push(rewritten.push(node.op.clone(), node.dtype, &node.shape, &inputs));
                continue;
            };
            let (mut inputs, mut taps) = (Vec::new(), vec![None; node.inputs.len()]);
            for (family, (hull, corner)) in self.families(id) {
                for (number, shift) in family.members {
                    let from_corner = shift
                        .iter()
                        .zip(&corner)
                        .map(|(at, corner)| at.abs_diff(*corner));
                    taps[number] = Some(Tap {
                        input: inputs.len(),
                        shift: from_corner.collect(),
                    });
                }
                inputs.push(rewritten.find_or_push_view(ids[family.base], &hull));
            }
            let mut own_input = |old: NodeId| {
                inputs.push(ids[old]);
                Tap {
                    input: inputs.len() - 1,
                    shift: Dims::from_elem(0, node.shape.len()),
                }
            };
            let taps = taps.into_iter().zip(&node.inputs);
            let taps = taps
                .map(|(tap, &old)| tap.unwrap_or_else(|| own_input(old)))
                .collect();
            let halo_of = |&input: &NodeId| {
                let sides = rewritten[input].shape.iter().zip(&node.shape);
                sides.map(|(theirs, own)| theirs - own).collect()
            };
            let neighbourhood = Neighbourhood {
                program: program.clone(),
                taps,
                halos: inputs.iter().map(halo_of).collect(),
            };
            let op = Op::Neighbourhood(Arc::new(neighbourhood));
            ids.push(rewritten.push(op, node.dtype, &node.shape, &inputs));
        }
        rewritten.outputs = self.outputs.iter().map(|&output| ids[output]).collect();
        Some(rewritten)
    }

    /// The families of several views among the inputs of a program, each with its hull.
    fn families(&self, id: NodeId) -> Vec<(Family<'_>, (Layout, Shift))> {
        let mut families: Vec<Family> = Vec::new();
        let is_program = matches!(self[id].op, Op::Map(_));
        for (number, &input) in self[id].inputs.iter().enumerate().filter(|_| is_program) {
            let Op::View(layout) = &self[input].op else {
                continue;
            };
            let base = self[input].inputs[0];
            let mut of_base = families.iter_mut().filter(|family| family.base == base);
            match of_base.find_map(|family| Some((shift_between(family.first, layout)?, family))) {
                Some((shift, family)) => family.members.push((number, shift)),
                None => families.push(Family {
                    base,
                    first: layout,
                    members: vec![(number, Shift::from_elem(0, layout.shape().len()))],
                }),
            }
        }
        let several = families
            .into_iter()
            .filter(|family| family.members.len() > 1);
        several
            .filter_map(|family| {
                family
                    .hull(count(&self[family.base].shape))
                    .map(|hull| (family, hull))
            })
            .collect()
    }
}
