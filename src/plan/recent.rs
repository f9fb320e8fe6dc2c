//! The latest small plans of each thread.
//!
//! Thousands of members mostly go through one chain and have a few shapes, and planning one takes
//! as long as computing it. A plan depends only on the outline of its graph, so it serves again.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use super::stage::{Consumer, Estimate, Limits, Plan, Stage};
use crate::dtype::DType;
use crate::graph::{Access, Graph, Node, NodeId, Op};
use crate::layout::Dims;

/// Enough for a few shapes, with a few plans for each.
const MOST_PLANS: usize = 16;
const MOST_NODES: usize = 16;

/// An operation, without what only the executor looks at.
#[derive(PartialEq)]
enum OpOutline {
    Source(Access),
    Map {
        work: f64,
        buffers: usize,
        widest: usize,
    },
    Other(Op),
}

/// All that the planner asks of a node.
type NodeOutline = (OpOutline, DType, Dims, SmallVec<[NodeId; 3]>);

fn outline_of(node: &Node) -> NodeOutline {
    let outline = match &node.op {
        Op::Source(source) => OpOutline::Source(source.access),
        Op::Map(_) => OpOutline::Map {
            work: node.work,
            buffers: node.buffers,
            widest: node.widest,
        },
        other => OpOutline::Other(other.clone()),
    };
    (outline, node.dtype, node.shape.clone(), node.inputs.clone())
}

struct Recent {
    nodes: Vec<NodeOutline>,
    outputs: Vec<NodeId>,
    sink: Consumer,
    limits: Limits,
    stages: Arc<[Stage]>,
    estimate: Estimate,
}

thread_local! {
    /// The latest first.
    static RECENT: RefCell<VecDeque<Recent>> = const { RefCell::new(VecDeque::new()) };
}

impl Recent {
    fn serves(&self, graph: &Graph, sink: &Consumer, limits: Limits) -> bool {
        // The free memory changes as other members work, so a plan serves for up to twice what it was made for.
        let held = self.limits.held;
        (held..=held.saturating_mul(2)).contains(&limits.held)
            && self.limits == Limits { held, ..limits }
            && (&self.sink, &self.outputs) == (sink, &graph.outputs)
            && self.nodes.len() == graph.nodes().len()
            && (self.nodes.iter().zip(graph.nodes()))
                .all(|(known, node)| *known == outline_of(node))
    }
}

/// The stages and the estimate of a plan that was made for a like graph.
pub fn find(graph: &Graph, sink: &Consumer, limits: Limits) -> Option<(Arc<[Stage]>, Estimate)> {
    RECENT.with_borrow(|recent| {
        let found = recent.iter().find(|it| it.serves(graph, sink, limits))?;
        Some((found.stages.clone(), found.estimate))
    })
}

/// The plan must be for the very graph that was asked about, not for a rewriting of it.
pub fn remember(plan: &Plan, sink: &Consumer, limits: Limits) {
    // Bounds and generators may hold much memory, which must not outlive their tensors.
    let is_light = |node: &Node| {
        !matches!(
            node.op,
            Op::Generate(_)
                | Op::Chunks(_)
                | Op::Search {
                    ascending: Some(_),
                    ..
                }
                | Op::Take { .. }
                | Op::Scatter { .. }
                | Op::Keyed { .. }
                | Op::Compress { .. }
        )
    };
    let nodes = plan.graph.nodes();
    if nodes.len() > MOST_NODES || !nodes.iter().all(is_light) {
        return;
    }
    RECENT.with_borrow_mut(|recent| {
        recent.truncate(MOST_PLANS - 1);
        recent.push_front(Recent {
            nodes: nodes.iter().map(outline_of).collect(),
            outputs: plan.graph.outputs.clone(),
            sink: sink.clone(),
            limits,
            stages: plan.stages.clone(),
            estimate: plan.estimate,
        });
    });
}
