//! Reductions along one axis.
//!
//! A lane is cut into segments by a rule that looks only at the shape. Each segment is folded on its
//! own and the results are merged in order, so no plan can change the bits.

use super::inputs::Inputs;
use crate::dtype::DType;
use crate::error::Result;
use crate::graph::{Folding, Op};
use crate::kernel::reducer::{Reducer, Slab};
use crate::kernel::reduction::{Reduction, segment_len};
use crate::layout::{Layout, Region, count};

/// Lanes up to this long are too short to fill vectors, and are folded side by side instead.
const SHORT_LANE: usize = 32;

/// The reduction of the first input along one axis.
#[derive(Clone, Copy)]
pub struct AxisFold {
    pub reducer: Reducer,
    pub axis: usize,
    /// The rows of a segment.
    pub segment: usize,
    /// Whether no axis that comes after the reduced one is longer than 1.
    is_last_axis: bool,
}

impl AxisFold {
    /// The folder of a reduction that a stage does.
    pub fn of(folding: &Folding) -> Self {
        let Op::Reduce { reduction, axis } = folding.op else {
            unreachable!("only a reduction has segments");
        };
        Self::new(reduction, axis, folding.dtypes[0], &folding.shapes[0])
    }

    fn new(reduction: Reduction, axis: usize, dtype: DType, shape: &[usize]) -> Self {
        let inner = count(&shape[axis + 1..]);
        Self {
            reducer: reduction
                .reducer(dtype)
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

    /// Folds dense values of these outer, reduced and inner lengths into `total`, a segment at a time.
    /// `spare` is as large.
    pub fn fold_whole(
        &self,
        values: &[u8],
        [outer, len, inner]: [usize; 3],
        [total, spare]: [&mut [u8]; 2],
    ) {
        let (reducer, in_pieces) = (&self.reducer, self.is_last_axis);
        let slab_of = |values, dims, row| Slab {
            values,
            dims,
            row,
            fresh: true,
            in_pieces,
        };
        if len <= self.segment {
            return (reducer.absorb)(total, slab_of(values, [outer, len, inner], 0));
        }
        let row_bytes = inner * reducer.input.width();
        for row in (0..len).step_by(self.segment) {
            let rows = self.segment.min(len - row);
            let target = if row == 0 { &mut *total } else { &mut *spare };
            for (slab, states) in target
                .chunks_exact_mut(inner * reducer.state_width)
                .enumerate()
            {
                let values = &values[(slab * len + row) * row_bytes..][..rows * row_bytes];
                (reducer.absorb)(states, slab_of(values, [1, rows, inner], row));
            }
            if row > 0 {
                (reducer.merge)(total, spare);
            }
        }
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

/// Fills `out` with a box of a reduction, whose lanes are loaded whole.
pub fn fill(
    reduction: Reduction,
    axis: usize,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let (folder, len) = (
        AxisFold::new(reduction, axis, inputs.node(0).dtype, &inputs.node(0).shape),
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
        let values = inputs.load(0, &lanes)?;
        folder.fold_whole(&values, lanes.around(axis), [&mut total, &mut new_states()]);
    }
    (folder.reducer.finish)(&total, len, out);
    Ok(())
}
