//! How each primitive operation fills a box of its output.
//!
//! An operator asks its [`Inputs`] for no more than its `Reach` has promised, and runs a kernel. It
//! knows nothing of where the inputs come from, nor of threads, spills or the budget: the box that
//! it is given is small enough for the buffers that it has declared.

mod batched;
mod compress;
mod gather;
mod inputs;
mod keyed;
mod map;
mod moves;
mod product;
pub mod reduce;
mod scan;
mod scatter;
mod search;
mod sums;

pub use self::inputs::Inputs;
pub use self::map::CompiledMap;
use crate::error::Result;
use crate::graph::{Node, Op};
use crate::kernel;
use crate::layout::{Layout, Region};

/// Writes the elements of `region`, which is never empty, to `out` in row-major order.
pub fn fill(node: &Node, inputs: &dyn Inputs, region: &Region, out: &mut [u8]) -> Result<()> {
    match node.op {
        Op::Generate(ref generator) => {
            (generator.fill)(region.start[0], out);
            Ok(())
        }
        Op::Triangle { kept, diagonal } => moves::triangle(kept, diagonal, inputs, region, out),
        Op::Record(ref recording) => {
            inputs.read(0, region, out)?;
            recording.put(region, out);
            Ok(())
        }
        Op::Assign { ref lattice } => moves::assign(lattice, inputs, region, out),
        Op::Scan {
            running,
            axis,
            spacing,
        } => scan::fill(running, axis, spacing, inputs, region, out),
        Op::Reduce { reduction, axis } => reduce::fill(reduction, axis, inputs, region, out),
        Op::Keyed {
            fold,
            axis,
            ref membership,
        } => keyed::fill((fold, axis, membership), inputs, region, out),
        Op::Recast { skipped, widths } => moves::recast(skipped, widths, inputs, region, out),
        Op::Product { .. } => product::fill(inputs, region, out),
        Op::Batched(ref kernel) => batched::fill(node, &**kernel, inputs, region, out),
        Op::Search { side, .. } => search::fill(side, inputs, region, out),
        Op::Scatter { axis, ref entries } => scatter::fill(axis, entries, inputs, region, out),
        Op::Compress {
            ref selected,
            ref zones,
            ..
        } => compress::fill(selected, zones, inputs, region, out),
        Op::Take { axis, .. } => gather::take(axis, inputs, region, out),
        Op::TakeAlong { axis } => gather::take_along(axis, inputs, region, out),
        Op::Source(_)
        | Op::Chunks(_)
        | Op::Bundle(_)
        | Op::View(_)
        | Op::Map(_)
        | Op::Neighbourhood(_)
        | Op::Constant(_)
        | Op::Join { .. } => {
            unreachable!("{} has a way of its own", node.op.name())
        }
    }
}

/// As [`fill`], through any layout, for the operations that only put elements in their places.
pub fn place(
    node: &Node,
    inputs: &dyn Inputs,
    region: &Region,
    dst: &mut [u8],
    to: &Layout,
) -> Result<()> {
    match node.op {
        Op::Constant(ref bits) => {
            let everywhere = Layout::contiguous(&[]).broadcast(&region.shape)?;
            kernel::copy(node.dtype.width(), bits, &everywhere, dst, to);
            Ok(())
        }
        Op::Join { axis, ref ends } => moves::join(axis, ends, inputs, region, dst, to),
        _ => unreachable!("{} computes its elements", node.op.name()),
    }
}
