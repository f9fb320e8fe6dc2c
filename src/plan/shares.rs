//! Along which axes a job is best cut into shares.
//!
//! Every share must come to the same answer, so it depends on nothing but the graphs: not on the
//! budget, nor on any price.

use super::needs::hulls;
use crate::graph::{Graph, Op};
use crate::layout::{Dims, Region, Share, Tiles, sorted_order};

/// Figures that differ by less than one part in this many are a tie.
const RESOLUTION: f64 = 8.0;

/// The axes of a result, first those along which a share needs the least of the sources. `graph_of`
/// gives the graph of a box of the result, which has some elements.
pub fn axes_for_shares(
    (shape, unit): (&[usize], &[usize]),
    count: usize,
    graph_of: impl Fn(&Region) -> Graph,
) -> Dims {
    if shape.len() < 2 {
        return Dims::from_iter(0..shape.len());
    }
    let grid = Tiles::grid_of(shape, unit);
    let needed_along = |axis: usize| {
        // The last slab is the dearest where there is a scan.
        let count = count.min(grid[axis]);
        let last = Share {
            index: count - 1,
            count,
        }
        .of(shape, unit, &[axis]);
        let slab = last.expect("there are no more shares than slabs");
        let for_each_element =
            |needed: f64| (needed * RESOLUTION / slab.count() as f64).round() as u64;
        needed(&graph_of(&slab)).map(for_each_element)
    };
    let needs = Vec::from_iter((0..shape.len()).map(needed_along));
    sorted_order(shape.len(), &|a, b| needs[a].cmp(&needs[b])).into()
}

/// The elements of the sources that are needed, and those between the first and the last of them.
fn needed(graph: &Graph) -> [f64; 2] {
    let (mut elements, mut spanned) = (0.0, 0.0);
    for (node, hull) in graph.nodes().iter().zip(hulls(graph)) {
        let count = hull.map_or(0.0, |hull| hull.count() as f64);
        match node.op {
            Op::View(_) if matches!(graph[node.inputs[0]].op, Op::Source(_)) => elements += count,
            Op::Source(_) => spanned += count,
            Op::Chunks(_) => elements += count,
            _ => {}
        }
    }
    [elements, spanned]
}
