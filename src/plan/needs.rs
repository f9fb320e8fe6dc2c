//! Bounds inference: which part of each node is needed at all, and which by a part of a walk.
//!
//! Both answers are bounds. The executor never asks a node for an element outside them.

use std::ops::Range;

use super::stage::{StageStep, StepRole};
use crate::graph::{Graph, Op};
use crate::layout::Region;

/// A scan may be widened by this factor, if that makes it one run and so lets it stream.
const MOST_WIDENING: f64 = 1.5;

/// For each node, a box that holds all that the outputs need of it, if they need anything.
pub(super) fn hulls(graph: &Graph) -> Vec<Option<Region>> {
    let mut hulls: Vec<Option<Region>> = vec![None; graph.nodes().len()];
    for &output in &graph.outputs {
        hulls[output] = Some(Region::whole(&graph[output].shape));
    }
    for (id, node) in graph.nodes().iter().enumerate().rev() {
        let Some(mut hull) = hulls[id].take() else {
            continue;
        };
        if let Op::Scan {
            axis,
            spacing: None,
            ..
        } = node.op
        {
            hull = hull.with_range(axis, 0..hull.range(axis).end);
            let run = hull.widened_to_run(&node.shape);
            if run.count() as f64 <= MOST_WIDENING * hull.count() as f64 {
                hull = run;
            }
        }
        if let Op::Bundle(_) = node.op {
            hull = Region::whole(&node.shape);
        }
        // Blocks that start from the corner of a chunk can be made of whole chunks.
        if let Some((chunked, _)) = node.chunks() {
            let corner = chunked.region_of(&chunked.touched_by(&hull).start).start;
            for (axis, &start) in corner.iter().enumerate() {
                hull = hull.with_range(axis, start..hull.range(axis).end);
            }
        }
        for (number, &input) in node.inputs.iter().enumerate() {
            let Some(mut needed) = graph.needs(id, number, &hull) else {
                continue;
            };
            // A gather reads through the short gaps between its picks.
            if number == 0 && matches!(node.op, Op::Take { .. } | Op::TakeAlong { .. }) {
                needed = needed.widened_to_run(&graph[input].shape);
            }
            hulls[input] = Some(match &hulls[input] {
                Some(earlier) => earlier.hull(&needed),
                None => needed,
            });
        }
        hulls[id] = Some(hull);
    }
    hulls
}

/// For each step, the row-major positions of its node between which lies all that these boxes of
/// the roots need. The range is empty if they need nothing of it.
pub fn spans(
    graph: &Graph,
    steps: &[StageStep],
    roots: &[usize],
    boxes: impl Iterator<Item = Region>,
) -> Vec<Range<usize>> {
    let mut spans = vec![0..0; steps.len()];
    for region in boxes {
        for &root in roots {
            widen(
                &mut spans[root],
                region.span(&graph[steps[root].node].shape),
            );
        }
    }
    for (at, step) in steps.iter().enumerate().rev() {
        if step.role != StepRole::Compute {
            continue;
        }
        let node = &graph[step.node];
        for region in Region::covering(&node.shape, spans[at].clone()) {
            for (number, &input) in step.inputs.iter().enumerate() {
                let input_shape = &graph[node.inputs[number]].shape;
                let needed = match &node.op {
                    Op::View(layout) => Some(layout.region(&region).span()),
                    _ => graph
                        .needs(step.node, number, &region)
                        .map(|it| it.span(input_shape)),
                };
                needed
                    .into_iter()
                    .for_each(|needed| widen(&mut spans[input], needed));
            }
        }
    }
    spans
}

fn widen(span: &mut Range<usize>, more: Range<usize>) {
    *span = match Range::is_empty(span) {
        true => more,
        false => span.start.min(more.start)..span.end.max(more.end),
    };
}
