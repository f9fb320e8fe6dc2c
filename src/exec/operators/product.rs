//! A box of a matrix product, summed up from panels of its factors.

use super::inputs::Inputs;
use crate::error::Result;
use crate::graph::SWEEP;
use crate::kernel::product::{self, DEPTH_STEP, Factors};
use crate::layout::{Layout, Region, Tiles, count};

/// The kernel packs a panel again, outside the budget. A longer side would gain nothing.
const LONGEST_SIDE: usize = 1024;
/// Small matrices are loaded together, up to a size that stays in cache.
const BATCH_BYTES: usize = 128 << 10;

/// Fills `out` with a box of the product of the two inputs' matrices.
pub fn fill(inputs: &dyn Inputs, region: &Region, out: &mut [u8]) -> Result<()> {
    let (left, right) = (inputs.node(0), inputs.node(1));
    let (rank, width, limit) = (region.shape.len(), left.dtype.width(), inputs.work().limit);
    let (row_axis, column_axis) = (rank - 2, rank - 1);
    let depth = left.shape[column_axis];
    let terms = count(&left.shape[row_axis..]).saturating_mul(right.shape[column_axis]);
    let multiply = product::multiply(left.dtype, terms).expect("the dtype has been checked");

    let sides = [row_axis, column_axis].map(|axis| region.shape[axis].min(LONGEST_SIDE));
    let panel_row = sides[0].max(sides[1]) * width;
    let stretch = (limit / panel_row / DEPTH_STEP * DEPTH_STEP).clamp(DEPTH_STEP, SWEEP);
    let batch = limit.min(BATCH_BYTES) / (panel_row * stretch.min(depth));
    let mut tile_shape = Tiles::band_shape(&region.shape[..row_axis], batch.max(1));
    tile_shape.extend(sides);

    out.fill(0);
    let dense = Layout::contiguous(&region.shape);
    for tile in Tiles::new(region.clone(), tile_shape).iter() {
        let place = dense.region(&tile.relative_to(region));
        let corners = Layout::from_axes(place.offset(), place.axes().take(row_axis));
        let (rows, columns) = (tile.shape[row_axis], tile.shape[column_axis]);
        for first in (0..depth).step_by(stretch) {
            let inner = first..depth.min(first + stretch);
            let lefts = inputs.load(0, &tile.with_range(column_axis, inner.clone()))?;
            let rights = inputs.load(1, &tile.with_range(row_axis, inner.clone()))?;
            let lefts = lefts.chunks_exact(rows * inner.len() * width);
            let rights = rights.chunks_exact(inner.len() * columns * width);
            for ((left, right), corner) in lefts.zip(rights).zip(corners.offsets()) {
                let factors = Factors {
                    left,
                    right,
                    rows,
                    depth: inner.len(),
                    columns,
                    row_stride: region.shape[column_axis],
                };
                multiply(&factors, &mut out[corner as usize * width..]);
            }
        }
    }
    Ok(())
}
