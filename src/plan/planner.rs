//! The decisions that have been made for each node, and the stage that follows from them.
//!
//! A node is either fused into every stage that reads it, or has a stage of its own. A node that
//! comes in order by nature (a stream, or a scan that carries its totals) may skip being stored,
//! and be read through a window. A distant source is fused if its readers ask the other machine,
//! and otherwise has a stage that copies it. The sink counts as one more node, which is never fused.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::cost;
use super::folds::abreast;
use super::merging::Task;
use super::needs::hulls;
use super::schedule::{PricedSchedule, Scheduler, StageOutput};
use super::stage::{Consumer, Limits, Medium, Method, Place, Stage, StepRole, Target};
use super::subgraph::Subgraph;
use crate::graph::{Access, Graph, NodeId, Op};
use crate::layout::Region;

/// Up to this size, a stream is stored sooner than a window could follow it.
const WORTH_STREAMING: usize = 256 << 10;

/// What is done with one node.
#[derive(Debug, Clone, Copy)]
pub struct Decision {
    pub fused: bool,
    /// If it is not fused: whether its readers may take it through a window.
    pub streamed: bool,
    /// If it is stored.
    pub place: Place,
}

/// Whether a stage takes the inputs that come in order through windows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Streams {
    Follow,
    Store,
}

/// The state of the search for one graph: a decision for each node, and the stages that have been priced.
pub struct Planner<'a> {
    pub graph: &'a Graph,
    pub sink: &'a Consumer,
    pub limits: Limits,
    pub hulls: Vec<Option<Region>>,
    /// For each node, the needed ones that read it, the sink included.
    pub readers: Vec<SmallVec<[NodeId; 2]>>,
    pub decisions: Vec<Decision>,
    /// For each node that has a stage, and last for the sink.
    pub stages: Vec<Option<Box<Stage>>>,
}

impl<'a> Planner<'a> {
    /// Every node stored, and no stage made yet.
    pub fn new(graph: &'a Graph, sink: &'a Consumer, limits: Limits) -> Self {
        let (hulls, len) = (hulls(graph), graph.nodes().len());
        let mut readers = vec![SmallVec::new(); len];
        for id in (0..len).filter(|&id| hulls[id].is_some()) {
            graph[id]
                .inputs
                .iter()
                .for_each(|&input| readers[input].push(id));
        }
        graph
            .outputs
            .iter()
            .for_each(|&output| readers[output].push(len));
        let mut planner = Self {
            graph,
            sink,
            limits,
            hulls,
            readers,
            decisions: Vec::new(),
            stages: (0..=len).map(|_| None).collect(),
        };
        planner.decisions = (0..len).map(|id| planner.stored(id)).collect();
        planner
    }

    fn stored(&self, id: NodeId) -> Decision {
        let (node, bytes) = (&self.graph[id], self.stored_bytes(id));
        let is_run = |hull: &Region| hull.count() * node.dtype.width() == bytes;
        let comes_in_order = match node.op {
            Op::Scan { spacing: None, .. } => self.hulls[id].as_ref().is_some_and(is_run),
            _ => node.is_stream(),
        };
        let room = self.limits.held - self.limits.for_windows();
        Decision {
            fused: false,
            streamed: comes_in_order && bytes > WORTH_STREAMING.min(room / 8),
            place: if bytes <= room {
                Place::Memory
            } else {
                Place::Disk
            },
        }
    }

    /// The number that stands for the sink, which is one more than that of the last node.
    pub fn sink_id(&self) -> NodeId {
        self.graph.nodes().len()
    }

    /// The room that storing a node takes.
    pub fn stored_bytes(&self, id: NodeId) -> usize {
        let node = &self.graph[id];
        let span = |hull: &Region| hull.span(&node.shape).len() * node.dtype.width();
        self.hulls[id].as_ref().map_or(0, span)
    }

    /// Whether a node is at present computed within its readers' stages. False for the sink.
    pub fn is_fused(&self, id: NodeId) -> bool {
        self.decisions
            .get(id)
            .is_some_and(|decision| decision.fused)
    }

    /// Whether a node's values must be made by a stage of its own, if it is not fused. A stream
    /// behind a window needs none, but is given one in case it has to be stored.
    pub fn can_have_stage(&self, id: NodeId) -> bool {
        let Some(node) = self.graph.nodes().get(id) else {
            return true;
        };
        self.hulls[id].is_some()
            && (node.is_stream() || node.is_distant() || !matches!(node.op, Op::Source(_)))
    }

    /// The nodes of the stages that compute or read any of these, in ascending order.
    pub fn stages_reading(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        // Readers come after what they read, so all mentions of a node meet if the lowest is taken first.
        let readers_of = |node: NodeId| self.readers[node].iter().copied().map(Reverse);
        let mut open = BinaryHeap::from_iter(nodes.iter().copied().flat_map(readers_of));
        let (mut stages, mut latest) = (Vec::new(), None);
        while let Some(Reverse(reader)) = open.pop() {
            if latest.replace(reader) == Some(reader) {
                continue;
            }
            match self.is_fused(reader) {
                true => open.extend(readers_of(reader)),
                false => stages.push(reader),
            }
        }
        stages
    }

    fn role(&self, id: NodeId, streams: Streams) -> StepRole {
        let Decision {
            fused,
            streamed,
            place,
        } = self.decisions[id];
        match (&self.graph[id].op, place) {
            _ if self.hulls[id].is_none() => StepRole::Unused,
            _ if fused && self.graph[id].is_distant() => StepRole::Read(Medium::Distant),
            _ if fused => StepRole::Compute,
            _ if streamed && streams == Streams::Follow => StepRole::Read(Medium::Window),
            (Op::Source(source), _) if source.access == Access::Memory => {
                StepRole::Read(Medium::Memory)
            }
            (Op::Source(source), _) if matches!(source.access, Access::File | Access::Indirect) => {
                StepRole::Read(Medium::File)
            }
            (_, Place::Memory) => StepRole::Read(Medium::Memory),
            (_, Place::Disk) => StepRole::Read(Medium::File),
        }
    }

    /// The cheapest stage for a node under the present decisions. If it does not follow the inputs
    /// that come in order, its time includes storing them.
    pub fn cheapest_stage(&self, id: NodeId) -> Box<Stage> {
        let mut storing = self.stage(id, Streams::Store);
        let is_streamed = |node: &NodeId| {
            let decision = self.decisions[*node];
            *node != id && decision.streamed && !decision.fused
        };
        let inputs = storing.steps.iter().map(|step| step.node);
        let stores = inputs
            .filter(is_streamed)
            .map(|input| cost::store(self.stored_bytes(input), self.decisions[input].place));
        let Some(storing_time) = stores.reduce(|a, b| a + b) else {
            return storing;
        };
        storing.estimate.time += storing_time;
        if id == self.sink_id() && matches!(self.sink, Consumer::Boxes { .. }) {
            return storing;
        }
        let following = self.stage(id, Streams::Follow);
        match self
            .limits
            .prefers(following.estimate.time, storing.estimate.time, id << 10)
        {
            true => following,
            false => storing,
        }
    }

    /// The stage for a node, by the best of the methods that suit it.
    pub fn stage(&self, id: NodeId, streams: Streams) -> Box<Stage> {
        let by = |method: Method| self.stage_by(id, method, streams);
        let other = match self.graph.nodes().get(id).map(|node| &node.op) {
            Some(Op::Scan { .. }) if self.decisions[id].streamed => return by(Method::Carry),
            Some(Op::Scan { spacing: None, .. }) => Method::Carry,
            Some(Op::Reduce { .. }) => Method::Fold,
            Some(Op::Bundle(_)) if abreast(&self.graph[id]).is_some() => return by(Method::Fold),
            Some(Op::Bundle(_)) => return by(Method::Feed),
            Some(op) if op.order().is_some() => Method::Merge,
            _ => return by(Method::Fill),
        };
        // Only the other method is sure to fit the budget.
        let (filling, other) = (by(Method::Fill), by(other));
        match self
            .limits
            .prefers(filling.estimate.time, other.estimate.time, (id << 10) + 1)
        {
            true => filling,
            false => other,
        }
    }

    fn stage_by(&self, id: NodeId, method: Method, streams: Streams) -> Box<Stage> {
        let (graph, is_sink) = (self.graph, id == self.sink_id());
        let node_id = if is_sink { graph.outputs[0] } else { id };
        let node = &graph[node_id];
        let hull = self.hulls[node_id]
            .clone()
            .unwrap_or_else(|| Region::whole(&node.shape));
        let as_one_fold = abreast(node);
        let mut folded = Vec::new();
        let (roots, domain) = match (method, node.lane_axis()) {
            _ if matches!(node.op, Op::Bundle(_)) => {
                // Folds that go abreast have a root each, even if it is the same.
                folded.extend(
                    graph
                        .foldings(node)
                        .iter()
                        .map(|it| node.inputs[it.inputs[0]]),
                );
                let roots = if method == Method::Fold {
                    &folded[..]
                } else {
                    &node.inputs[..]
                };
                (roots, Region::whole(&graph[roots[0]].shape))
            }
            (Method::Fill, _) if is_sink => (&graph.outputs[..], hull.clone()),
            (Method::Fill, _) => (std::slice::from_ref(&id), hull.clone()),
            (_, None) => (&node.inputs[..1], hull.clone()),
            (_, Some(axis)) => {
                let len = graph[node.inputs[0]].shape[axis];
                (&node.inputs[..1], hull.with_range(axis, 0..len))
            }
        };
        let role = |other: NodeId| match other == id {
            true if node.is_stream() => StepRole::Read(Medium::Window),
            true if node.is_distant() => StepRole::Read(Medium::Distant),
            true => StepRole::Compute,
            false => self.role(other, streams),
        };
        let subgraph = Subgraph::collect(graph, roots, self.limits, role);
        let (target, output) = match self.decisions.get(id) {
            None => (Target::Sink, StageOutput::Sink(self.sink)),
            Some(Decision { streamed: true, .. }) => {
                (Target::Window { node: id }, StageOutput::Window)
            }
            Some(&Decision { place, .. }) => {
                let span = hull.span(&node.shape);
                (
                    Target::Store {
                        node: id,
                        place,
                        span,
                    },
                    StageOutput::Store(place),
                )
            }
        };
        let task = Task::of(method, graph, node, [&domain, &hull], self.limits);
        let scheduler = Scheduler {
            graph,
            hulls: &self.hulls,
            limits: self.limits,
            subgraph: &subgraph,
            chunk_walk: None,
            domain: &domain,
            output,
            method,
            node: as_one_fold.as_ref().unwrap_or(node),
            task: task.as_ref(),
        };
        let PricedSchedule {
            schedule,
            estimate,
            outcome,
        } = scheduler.best();
        let Subgraph {
            mut steps, roots, ..
        } = subgraph;
        for (step, found) in steps.iter_mut().zip(outcome.uses) {
            step.cached = found.cached;
            if matches!(step.role, StepRole::Read(Medium::Mapped | Medium::Sliding))
                && !found.scattered
            {
                step.role = StepRole::Read(Medium::File);
            }
        }
        let frees = Vec::new();
        Box::new(Stage {
            target,
            method,
            domain,
            steps,
            roots,
            schedule,
            estimate,
            frees,
        })
    }
}
