//! Writing slabs to the places that an ascending list names.

use bytemuck::cast_slice;

use super::inputs::Inputs;
use crate::error::Result;
use crate::graph::IndexBounds;
use crate::kernel;
use crate::layout::Region;

const VALUES: usize = 1;
const PLACES: usize = 2;

/// Fills `out` with a box of the first input, after the slabs of the second have been written to
/// their places. The last write to a place wins.
pub fn fill(
    axis: usize,
    entries: &IndexBounds,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    inputs.read(0, region, out)?;
    let ([_, len, inner], wanted) = (region.around(axis), region.range(axis));
    let nearby = entries.of(wanted.clone());
    let first = inputs.first_from(PLACES, nearby.clone(), wanted.start)?;
    let end = inputs.first_from(PLACES, first..nearby.end, wanted.end)?;
    let cell = inner * inputs.node(0).dtype.width();
    // A place may be named many times, so there may be more entries than the box is long.
    for start in (first..end).step_by(len) {
        let some = start..end.min(start + len);
        let mut places = inputs.work().buffer(some.len() * size_of::<usize>());
        inputs.read_run(PLACES, start, &mut places)?;
        let values = inputs.load(VALUES, &region.with_range(axis, some.clone()))?;
        let slabs = values.chunks_exact(some.len() * cell);
        for (values, slab) in slabs.zip(out.chunks_exact_mut(len * cell)) {
            kernel::put(cell, values, cast_slice(&places), wanted.start, slab);
        }
    }
    Ok(())
}
