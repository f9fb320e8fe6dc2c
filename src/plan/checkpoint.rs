//! A rewrite that lets a scan be read in any order without storing it.
//!
//! A first pass keeps the totals after every so many rows. Any box of the scan can then start from
//! the checkpoint before it, and gives the same bits, since each lane is still added up in order.
//! That is one more read of the input in place of a whole spill, as beside a transposition.

use super::stage::Limits;
use crate::graph::{Graph, NodeId, Op};
use crate::layout::{Dims, Layout, Region, inverse_permutation};

/// The distance between checkpoints, unless no box can be that long. They then take at most a 64th
/// of the size, and the pieces of a block span that much anyway.
const SPACING_ROWS: usize = 64;
const SPACING_BYTES: usize = 4 << 10;

/// Each candidate costs a whole search, so large graphs get none and others only a few.
const MOST_CANDIDATES: usize = 4;
const MOST_NODES: usize = 200;

/// The scans that are long enough to have checkpoints, in ascending order.
pub fn candidates(graph: &Graph, limits: Limits) -> Vec<NodeId> {
    let is_long = |&id: &NodeId| match graph[id].op {
        Op::Scan {
            axis,
            spacing: None,
            ..
        } => graph[id].shape[axis] > spacing(graph, id, axis, limits),
        _ => false,
    };
    let nodes = (0..graph.nodes().len()).filter(|_| graph.nodes().len() <= MOST_NODES);
    nodes.filter(is_long).take(MOST_CANDIDATES).collect()
}

/// The order of the axes in which a node's elements lie in the stored value that it comes from.
fn reading_order(graph: &Graph, mut id: NodeId) -> Dims {
    loop {
        match &graph[id].op {
            Op::View(layout) if layout.is_transposing() => return layout.storage_order(),
            Op::Map(_) | Op::Triangle { .. } if !graph[id].inputs.is_empty() => {
                id = graph[id].inputs[0];
            }
            _ => return (0..graph[id].shape.len()).collect(),
        }
    }
}

fn spacing(graph: &Graph, scan: NodeId, axis: usize, limits: Limits) -> usize {
    let (node, order) = (&graph[scan], reading_order(graph, graph[scan].inputs[0]));
    let stored = Layout::contiguous(&node.shape).permuted(&order);
    let [_, _, inner] = Region::whole(stored.shape()).around(inverse_permutation(&order)[axis]);
    let width = node.dtype.width();
    let longest_box = limits.per_worker() / 8 / width;
    let wanted = (SPACING_BYTES / (inner * width)).max(SPACING_ROWS);
    wanted.min(longest_box).max(2)
}

/// The same graph, with this scan starting from checkpoints. Nodes before it keep their numbers.
pub fn rewrite(graph: &Graph, scan: NodeId, limits: Limits) -> Graph {
    let (mut rewritten, mut ids) = (Graph::default(), Vec::new());
    for (id, node) in graph.nodes().iter().enumerate() {
        let mut inputs: Vec<NodeId> = node.inputs.iter().map(|&input| ids[input]).collect();
        let mut op = node.op.clone();
        if let Op::Scan {
            axis,
            spacing: distance,
            ..
        } = &mut op
            && id == scan
        {
            let rows = spacing(graph, scan, *axis, limits);
            *distance = Some(rows);
            inputs.push(push_checkpoints(&mut rewritten, inputs[0], &node.op, rows));
        }
        ids.push(rewritten.push(op, node.dtype, &node.shape, &inputs));
    }
    rewritten.outputs = graph.outputs.iter().map(|&output| ids[output]).collect();
    rewritten
}

/// The first pass may go in the input's own order, since the lanes stay in theirs.
fn push_checkpoints(graph: &mut Graph, input: NodeId, scan: &Op, spacing: usize) -> NodeId {
    let Op::Scan { running, axis, .. } = *scan else {
        unreachable!("only a scan has checkpoints");
    };
    let order = reading_order(graph, input);
    let back = inverse_permutation(&order);
    let stored = match &graph[input].op {
        Op::View(layout) => graph.push_view(graph[input].inputs[0], layout.permuted(&order)),
        _ => graph.push_view(
            input,
            Layout::contiguous(&graph[input].shape).permuted(&order),
        ),
    };
    let (axis, dtype, shape) = (back[axis], graph[stored].dtype, graph[stored].shape.clone());
    let plain = Op::Scan {
        running,
        axis,
        spacing: None,
    };
    let totals = graph.push(plain, dtype, &shape, &[stored]);
    let rows = Layout::contiguous(&shape).narrowed(axis, spacing - 1..shape[axis] - 1);
    let kept = graph.push_view(totals, rows.stepped(axis, spacing));
    let turned_back = Layout::contiguous(&graph[kept].shape).permuted(&back);
    graph.push_view(kept, turned_back)
}
