//! Writing slabs to the places that an ascending list names.

use std::ops::Range;

use bytemuck::{bytes_of_mut, cast_slice};

use super::inputs::Inputs;
use crate::error::Result;
use crate::graph::IndexBounds;
use crate::kernel;
use crate::layout::Region;

const VALUES: usize = 1;
const PLACES: usize = 2;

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
    let first = first_from(inputs, nearby.clone(), wanted.start)?;
    let end = first_from(inputs, first..nearby.end, wanted.end)?;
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

/// The first of some entries that names `place` or a later one; their end if none does.
fn first_from(inputs: &dyn Inputs, mut entries: Range<usize>, place: usize) -> Result<usize> {
    while !entries.is_empty() {
        let (middle, mut named) = (entries.start + entries.len() / 2, 0usize);
        inputs.read_run(PLACES, middle, bytes_of_mut(&mut named))?;
        match named < place {
            true => entries.start = middle + 1,
            false => entries.end = middle,
        }
    }
    Ok(entries.start)
}
