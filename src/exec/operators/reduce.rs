//! Reductions along one axis.
//!
//! A lane is cut into segments by a rule that looks only at the shape. Each segment is folded on its
//! own and the results are merged in order, so no plan can change the bits.

use super::inputs::Inputs;
use crate::error::Result;
use crate::kernel::reducer::{Reducer, Slab};
use crate::kernel::reduction::{Reduction, segment_len};
use crate::layout::{Layout, Region, count};

/// Lanes up to this long are too short to fill vectors, and are folded side by side instead.
const SHORT_LANE: usize = 32;

/// The reduction of the first input along one axis.
#[derive(Clone, Copy)]
pub struct Folder {
    pub reducer: Reducer,
    pub axis: usize,
    /// The rows of a segment.
    pub segment: usize,
    /// Whether no axis that comes after the reduced one is longer than 1.
    is_last_axis: bool,
}

impl Folder {
    pub fn new(reduction: Reduction, axis: usize, input: &crate::graph::Node) -> Self {
        let inner = count(&input.shape[axis + 1..]);
        Self {
            reducer: reduction
                .reducer(input.dtype)
                .expect("the dtype has been checked"),
            axis,
            segment: segment_len(inner),
            is_last_axis: inner == 1,
        }
    }

    /// Adds a box that lies within one segment to the states of its lanes.
    pub fn absorb(&self, inputs: &dyn Inputs, rows: &Region, states: &mut [u8]) -> Result<()> {
        let ([outer, len, inner], row) = (rows.around(self.axis), rows.start[self.axis]);
        let is_short = self.is_last_axis && inputs.node(0).shape[self.axis] <= SHORT_LANE;
        if is_short && outer >= SHORT_LANE && self.reducer.is_sequential_when_short {
            return self.absorb_side_by_side(inputs, rows, states);
        }
        let slab = Slab {
            values: &inputs.load(0, rows)?,
            dims: [outer, len, inner],
            row,
            fresh: row.is_multiple_of(self.segment),
            in_pieces: self.is_last_axis,
        };
        (self.reducer.absorb)(states, slab);
        Ok(())
    }

    /// Reads whole lanes as columns. Sliding windows are then plain rows of their source.
    fn absorb_side_by_side(
        &self,
        inputs: &dyn Inputs,
        lanes: &Region,
        states: &mut [u8],
    ) -> Result<()> {
        let [outer, len, _] = lanes.around(self.axis);
        let mut values = inputs
            .work()
            .buffer(lanes.count() * self.reducer.input.width());
        let firsts = Layout::contiguous(&lanes.with_range(self.axis, 0..1).shape);
        let as_column = |(axis, own)| {
            if axis == self.axis {
                (len, outer as isize)
            } else {
                own
            }
        };
        let columns = Layout::from_axes(0, firsts.axes().enumerate().map(as_column));
        inputs.read_into(0, lanes, &mut values, &columns)?;
        let slab = Slab {
            values: &values,
            dims: [1, len, outer],
            row: 0,
            fresh: true,
            in_pieces: false,
        };
        (self.reducer.absorb)(states, slab);
        Ok(())
    }
}

pub fn fill(
    reduction: Reduction,
    axis: usize,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let (folder, len) = (
        Folder::new(reduction, axis, inputs.node(0)),
        inputs.node(0).shape[axis],
    );
    let new_states = || {
        inputs
            .work()
            .buffer(region.count() * folder.reducer.state_width)
    };
    let (lanes, mut total) = (region.with_range(axis, 0..len), new_states());
    if len <= folder.segment {
        folder.absorb(inputs, &lanes, &mut total)?;
    } else {
        // The lanes are asked for whole, since that is the box which their other readers share.
        let (values, mut states) = (inputs.load(0, &lanes)?, new_states());
        let ([outer, _, inner], width) = (lanes.around(axis), folder.reducer.input.width());
        for row in (0..len).step_by(folder.segment) {
            let rows = folder.segment.min(len - row);
            let target = if row == 0 { &mut total } else { &mut states };
            let each_slab = target.chunks_exact_mut(inner * folder.reducer.state_width);
            for (slab, states) in (0..outer).zip(each_slab) {
                let values = &values[(slab * len + row) * inner * width..][..rows * inner * width];
                let (dims, in_pieces) = ([1, rows, inner], folder.is_last_axis);
                (folder.reducer.absorb)(
                    states,
                    Slab {
                        values,
                        dims,
                        row,
                        fresh: true,
                        in_pieces,
                    },
                );
            }
            if row > 0 {
                (folder.reducer.merge)(&mut total, &states);
            }
        }
    }
    (folder.reducer.finish)(&total, len, out);
    Ok(())
}
