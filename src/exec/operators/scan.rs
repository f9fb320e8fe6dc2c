//! Any box of a scan, from the start of its lanes or from the last checkpoint before it.

use super::inputs::Inputs;
use crate::error::Result;
use crate::kernel::scan::{self, Running, ScanPiece};
use crate::layout::Region;

/// Bytes that are computed at a time on the way to those that were asked for.
const APPROACH_BYTES: usize = 256 << 10;

/// Fills `out` with a box of a scan. With a `spacing`, the second input has the totals after every
/// so many rows.
pub fn fill(
    running: Running,
    axis: usize,
    spacing: Option<usize>,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let kernel = scan::scan(running, inputs.node(0).dtype).expect("the dtype has been checked");
    let (work, start) = (inputs.work(), region.start[axis]);
    let mut totals = work.buffer(out.len() / region.shape[axis]);
    let spacing = spacing.unwrap_or(usize::MAX);
    let passed_checkpoints = start / spacing;
    if let Some(last) = passed_checkpoints.checked_sub(1) {
        inputs.read(1, &region.with_range(axis, last..last + 1), &mut totals)?;
    }
    let advance = |rows: &Region, data: &mut [u8], totals: &mut [u8]| {
        inputs.read(0, rows, data)?;
        let ([_, len, inner], fresh) = (rows.around(axis), rows.start[axis] == 0);
        kernel(ScanPiece {
            data,
            totals,
            len,
            inner,
            fresh,
        });
        Ok(())
    };
    let stride = (work.limit.min(APPROACH_BYTES) / totals.len()).max(region.shape[axis]);
    for first in (passed_checkpoints * spacing..start).step_by(stride) {
        let before = region.with_range(axis, first..start.min(first + stride));
        let mut passed = work.buffer(before.shape[axis] * totals.len());
        advance(&before, &mut passed, &mut totals)?;
    }
    advance(region, out, &mut totals)
}
