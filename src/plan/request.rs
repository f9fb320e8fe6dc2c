//! How one request to a fused node is cut up. The executor follows these rules and the simulation
//! prices them, so the two cannot drift apart.

use smallvec::SmallVec;

use crate::graph::{Graph, Node, NodeId, Op};
use crate::kernel::product::DEPTH_STEP;
use crate::layout::{Layout, Region, count};

/// Computing this many bytes for nothing costs about as much as one more request.
pub const TOLERATED_WASTE: usize = 2 << 10;

/// How to serve a request for elements that are not a box of the node.
#[expect(clippy::large_enum_variant, reason = "it is returned, never stored")]
pub enum Strided {
    /// As two requests, halved on this axis.
    Halve(usize),
    /// By computing this box. The layout says where the elements lie in it.
    Enclose(Region, Layout),
}

/// How a fused node serves the row-major positions `from`, which are not contiguous, with buffers of at
/// most `limit` bytes.
pub fn strided(
    graph: &Graph,
    id: NodeId,
    preferred: &[usize],
    from: &Layout,
    limit: usize,
) -> Strided {
    let node = &graph[id];
    let (region, within) = from.bounding_box(&node.shape);
    let width = node.dtype.width();
    let axis = match region.count() > limit / width {
        true => from.outermost_axis(),
        false => chunk_skipping_axis(node, from)
            .or_else(|| wasteful_axis(&node.shape, preferred, from, (&region, &within), width)),
    };
    axis.map_or(Strided::Enclose(region, within), Strided::Halve)
}

/// An axis of a request whose steps pass over whole chunks, which must not be decoded.
fn chunk_skipping_axis(node: &Node, from: &Layout) -> Option<usize> {
    let (chunked, dense) = (node.chunks()?.0, Layout::contiguous(&node.shape));
    from.axes().position(|(len, stride)| {
        let mut units = dense.strides().iter().zip(&chunked.chunk);
        let walked = units.find(|&(&unit, _)| unit <= stride.abs());
        len > 1 && walked.is_some_and(|(&unit, &side)| (stride.abs() / unit) as usize > side)
    })
}

/// The axis on which to halve a request, if the box around it holds too much that is not wanted.
fn wasteful_axis(
    shape: &[usize],
    preferred: &[usize],
    from: &Layout,
    (region, within): (&Region, &Layout),
    width: usize,
) -> Option<usize> {
    // Rows that are skipped well within the preferred length would be computed anyway.
    let dense = Layout::contiguous(shape);
    let free_step = |(len, stride): (usize, isize)| {
        let mut units = dense.strides().iter().zip(preferred);
        let (unit, &preferred) = units.find(|&(&unit, _)| unit <= stride.abs())?;
        let step = (stride.abs() / unit) as usize;
        (len > 1 && step > 1 && 4 * step <= preferred).then_some(step)
    };
    let free_steps: SmallVec<[_; 6]> = from.axes().map(free_step).collect();
    let wanted = within.ascending();
    let steps = free_steps.iter().flatten();
    let unavoidable = steps.fold(wanted.count(), |count, &step| count.saturating_mul(step));
    let waste = region.count().saturating_sub(unavoidable) * width;
    if waste / wanted.runs().1.len() <= TOLERATED_WASTE {
        return None;
    }
    let leads_anywhere = |axis: usize| from.shape()[axis] > 1 && from.strides()[axis] != 0;
    let mut outermost_first = from.storage_order().into_iter();
    outermost_first.find(|&axis| free_steps[axis].is_none() && leads_anywhere(axis))
}

/// The size of the largest buffer that computing a box of a node takes.
pub fn largest_buffer(graph: &Graph, id: NodeId, region: &Region) -> usize {
    let node = &graph[id];
    let own = region.count().saturating_mul(node.widest);
    if let Op::Product { depth } = node.op {
        let (batch, sides) = region.shape.split_at(region.shape.len() - 2);
        let panel = sides[0].max(sides[1]) * depth.min(DEPTH_STEP);
        return own.max(count(batch) * panel * node.widest);
    }
    if let Op::Neighbourhood(_) = node.op {
        let with_halos = (0..node.inputs.len()).filter_map(|input| graph.needs(id, input, region));
        return with_halos
            .map(|it| it.count() * node.widest)
            .fold(own, usize::max);
    }
    let whole_axes = node.whole_axes();
    if whole_axes.is_empty() {
        return own;
    }
    let cores = region.count() / count(&region.shape[whole_axes.clone()]);
    let bytes_of = |node: &Node| {
        cores.saturating_mul(count(&node.shape[whole_axes.clone()]) * node.dtype.width())
    };
    let inputs = node.inputs.iter().map(|&input| bytes_of(&graph[input]));
    let of_kernel = match &node.op {
        Op::Batched(kernel) if kernel.gives_parts() => kernel.scratch_bytes(cores),
        Op::Batched(kernel) => kernel.scratch_bytes(cores).max(bytes_of(node)),
        _ => 0,
    };
    inputs.fold(own.max(of_kernel), usize::max)
}

/// The axis on which to halve a box whose buffers would pass the limit. `None` if they would not,
/// or if the box is one lane, matrix or element already.
pub fn oversized(graph: &Graph, id: NodeId, region: &Region, limit: usize) -> Option<usize> {
    if largest_buffer(graph, id, region) <= limit {
        return None;
    }
    let whole_axes = graph[id].whole_axes();
    let rank = region.shape.len();
    let outermost =
        (0..rank).find(|&axis| region.shape[axis] > 1 && !whole_axes.contains(&axis))?;
    // A square box of a product needs the least of its factors.
    let is_matrix = matches!(graph[id].op, Op::Product { .. }) && outermost + 2 == rank;
    let is_wide = is_matrix && region.shape[rank - 1] > region.shape[outermost];
    Some(outermost + usize::from(is_wide))
}
