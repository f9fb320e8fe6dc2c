//! The operators that move elements, or clear them, without looking at their values.

use super::inputs::Inputs;
use crate::error::Result;
use crate::graph::{Reach, Steps, TriangleSide};
use crate::layout::{Layout, Region};
use crate::plan::picking::Supply;

/// Up to this many bytes, a matrix is cleared through a pattern of bytes, since its rows are too
/// short to loop over.
const SMALL_MATRIX: usize = 4 << 10;

/// Where an assignment leaves less than this share of a box, only the frame that it leaves is read.
const THIN_FRAME: usize = 16;

/// Writes a box of a concatenation through a view of `dst`. `ends` says where each part ends along
/// `axis`.
pub fn join(
    axis: usize,
    ends: &[usize],
    inputs: &dyn Inputs,
    region: &Region,
    dst: &mut [u8],
    to: &Layout,
) -> Result<()> {
    let wanted = region.range(axis);
    let first = ends.partition_point(|&end| end <= wanted.start);
    for (part, &end) in ends.iter().enumerate().skip(first) {
        let start = end - inputs.node(part).shape[axis];
        let shared = start.max(wanted.start)..end.min(wanted.end);
        if shared.is_empty() {
            break;
        }
        let from = |origin: usize| shared.start - origin..shared.end - origin;
        let place = to.narrowed(axis, from(wanted.start));
        inputs.read_into(part, &region.with_range(axis, from(start)), dst, &place)?;
    }
    Ok(())
}

/// Fills `out` with a run of the input's bytes, after `skipped` of them, as elements of another
/// width.
pub fn recast(
    skipped: usize,
    widths: [usize; 2],
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let needed = Reach::Recast { skipped, widths }.needs(region.range(0), inputs.node(0).shape[0]);
    let first_byte = skipped + region.start[0] * widths[1] - needed.start * widths[0];
    let bytes = inputs.load(0, &region.with_range(0, needed))?;
    out.copy_from_slice(&bytes[first_byte..][..out.len()]);
    Ok(())
}

/// Fills `out` with a box of the first input, in which the second has replaced the elements on a
/// lattice.
pub fn assign(
    lattice: &[Steps],
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let dense = Layout::contiguous(&region.shape);
    let (mut part, mut offset, mut axes) = (region.clone(), 0, Vec::new());
    for (axis, (steps, &stride)) in lattice.iter().zip(dense.strides()).enumerate() {
        let picked = steps.within(region.range(axis));
        if picked.is_empty() {
            return inputs.read(0, region, out);
        }
        let first = steps.first + picked.start * steps.step;
        offset += (first - region.start[axis]) as isize * stride;
        let step = if picked.len() > 1 { steps.step } else { 0 };
        axes.push((picked.len(), step as isize * stride));
        part = part.with_range(axis, picked);
    }
    let is_solid = lattice
        .iter()
        .all(|steps| steps.step == 1 || steps.len == 1);
    if is_solid
        && region.count() - part.count() < region.count() / THIN_FRAME
        && inputs.supply(0) == Supply::Resident
    {
        let mut rest = region.clone();
        for (axis, steps) in lattice.iter().enumerate() {
            let (all, inside) = (region.range(axis), part.range(axis));
            let inside = steps.first + inside.start..steps.first + inside.end;
            for side in [all.start..inside.start, inside.end..all.end]
                .into_iter()
                .filter(|it| !it.is_empty())
            {
                let side = rest.with_range(axis, side);
                inputs.read_into(0, &side, out, &dense.region(&side.relative_to(region)))?;
            }
            rest = rest.with_range(axis, inside);
        }
    } else if part.count() < region.count() {
        inputs.read(0, region, out)?;
    }
    inputs.read_into(1, &part, out, &Layout::from_axes(offset, axes))
}

/// Fills `out` with a box of the input, cleared on the other side of a diagonal than `kept`.
pub fn triangle(
    kept: TriangleSide,
    diagonal: i64,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    inputs.read(0, region, out)?;
    let (width, rank) = (inputs.node(0).dtype.width(), region.shape.len());
    let (rows, columns) = (region.range(rank - 2), region.range(rank - 1));
    let row_bytes = columns.len() * width;
    // The border of the first row, in elements. It moves one to the right with each row.
    let past_diagonal =
        rows.start as i64 - columns.start as i64 + i64::from(kept == TriangleSide::Lower);
    let first_border = diagonal.saturating_add(past_diagonal);
    let rows_before = |border: usize| {
        let row = (border as i64).saturating_sub(first_border);
        row.clamp(0, rows.len() as i64) as usize
    };
    let crossed = rows_before(0)..rows_before(columns.len());
    let clear = |matrix: &mut [u8]| {
        match kept {
            TriangleSide::Lower => matrix[..crossed.start * row_bytes].fill(0),
            TriangleSide::Upper => matrix[crossed.end * row_bytes..].fill(0),
        }
        for row in crossed.clone() {
            let border = (first_border + row as i64) as usize;
            let (left, right) = matrix[row * row_bytes..][..row_bytes].split_at_mut(border * width);
            match kept {
                TriangleSide::Lower => right.fill(0),
                TriangleSide::Upper => left.fill(0),
            }
        }
    };
    let matrix = rows.len() * columns.len() * width;
    if matrix > SMALL_MATRIX {
        out.chunks_exact_mut(matrix).for_each(clear);
        return Ok(());
    }
    let mut pattern = vec![u8::MAX; matrix];
    clear(&mut pattern);
    let pattern = pattern.repeat(SMALL_MATRIX.min(out.len()) / matrix);
    for bytes in out.chunks_mut(pattern.len()) {
        bytes
            .iter_mut()
            .zip(&pattern)
            .for_each(|(byte, kept)| *byte &= kept);
    }
    Ok(())
}
