//! Which nodes are fused into their readers, and which are stored.
//!
//! This is a local search. It sweeps from the outputs towards the sources, turns one decision
//! round, prices the stages that this touches, and keeps the change if they got cheaper. A later
//! sweep may undo a fusion, once it can see what lies beneath.

use std::collections::HashMap;
use std::mem::discriminant;

use super::placement;
use super::planner::Planner;
use super::stage::{Consumer, Limits, Plan};
use crate::graph::{Graph, NodeId, Op};
use crate::layout::{count, sorted_order};

/// A trial takes about this many nanoseconds for each step of the stages that it prices.
const TRIAL: f64 = 4e3;
/// In each sweep, a change is tried only if it could save this many times the cost of pricing it.
const STAKES: [f64; 3] = [1.0, 30.0, 30.0];
/// Beyond this many nodes side by side, as under a long join, like ones are decided together.
const MOST_SINGLE_TRIALS: usize = 16;

/// The cheapest plan that the search finds for this very graph, without any rewrite.
pub fn plan(graph: Graph, sink: &Consumer, limits: Limits) -> Plan {
    let mut planner = Planner::new(&graph, sink, limits);
    for id in 0..graph.nodes().len() {
        planner.decisions[id].fused = planner.is_free_to_fuse(id);
    }
    for id in 0..=planner.sink_id() {
        if planner.is_priced(id) {
            planner.stages[id] = Some(planner.cheapest_stage(id));
        }
    }
    let groups = planner.groups();
    for (sweep, stake) in STAKES.into_iter().enumerate() {
        let trials = groups.iter().filter(|group| {
            let is_turned = planner.try_turning(group, stake, sweep);
            let together = planner.with_stored_followers(group);
            (!together.is_empty()
                && together != **group
                && planner.try_turning(&together, stake, sweep))
                || is_turned
        });
        if trials.count() == 0 {
            break;
        }
    }
    let (stages, estimate) = placement::place(planner);
    Plan {
        graph,
        stages: stages.into(),
        estimate,
    }
}

impl Planner<'_> {
    /// Whether fusing a node is so sure to pay that the search may as well start from there.
    fn is_free_to_fuse(&self, id: NodeId) -> bool {
        let node = &self.graph[id];
        let feeds_only_sink = self.readers[id][..] == [self.sink_id()];
        match &node.op {
            Op::Constant(_) | Op::Recast { .. } | Op::Record(_) => true,
            Op::Chunks(_) => feeds_only_sink,
            Op::View(layout) => {
                let is_on_view = matches!(self.graph[node.inputs[0]].op, Op::View(_));
                feeds_only_sink || !(is_on_view || layout.is_transposing())
            }
            Op::Generate(_) | Op::Map(_) | Op::Neighbourhood(_) | Op::Triangle { .. } => {
                feeds_only_sink
            }
            Op::Join { .. } | Op::Assign { .. } => feeds_only_sink,
            _ => false,
        }
    }

    /// Whether a node has a stage whose cost the search can change.
    fn is_priced(&self, id: NodeId) -> bool {
        let is_stream = self
            .graph
            .nodes()
            .get(id)
            .is_some_and(|node| node.is_stream());
        self.can_have_stage(id) && !self.is_fused(id) && !is_stream
    }

    /// The nodes that can be fused, readers first, in the groups that are decided together.
    fn groups(&self) -> Vec<Vec<NodeId>> {
        let mut levels = vec![0; self.sink_id() + 1];
        let mut open = Vec::new();
        for id in (0..self.sink_id()).rev() {
            let above = self.readers[id].iter().map(|&reader| levels[reader]).max();
            levels[id] = above.unwrap_or(0) + 1;
            let node = &self.graph[id];
            let is_settled = matches!(node.op, Op::Source(_) | Op::Constant(_) | Op::Bundle(_))
                && !node.is_distant();
            if self.hulls[id].is_some() && !is_settled {
                open.push(id);
            }
        }
        let by_level = sorted_order(open.len(), &|a, b| levels[open[a]].cmp(&levels[open[b]]));
        let open = Vec::from_iter(by_level.into_iter().map(|at| open[at]));
        let mut groups = Vec::new();
        for level in open.chunk_by(|&a, &b| levels[a] == levels[b]) {
            if level.len() <= MOST_SINGLE_TRIALS {
                groups.extend(level.iter().map(|&id| vec![id]));
                continue;
            }
            let mut numbers = HashMap::new();
            for &id in level.iter().rev() {
                let likeness = (discriminant(&self.graph[id].op), self.is_fused(id));
                let number = *numbers.entry(likeness).or_insert_with(|| {
                    groups.push(Vec::new());
                    groups.len() - 1
                });
                groups[number].push(id);
            }
        }
        groups
    }

    /// Of a reduction and the maps and views that lead on from it, those that are stored. The
    /// followers are too small to be worth fusing for their own sake, but until they are, the
    /// reduction cannot share its input with their readers.
    fn with_stored_followers(&self, group: &[NodeId]) -> Vec<NodeId> {
        let &[id] = group else { return Vec::new() };
        if self.graph[id].lane_axis().is_none() {
            return Vec::new();
        }
        let (mut reached, mut next) = (vec![id], 0);
        while let Some(&node) = reached.get(next).filter(|_| next < MOST_SINGLE_TRIALS) {
            for &reader in &self.readers[node] {
                let follows = self.graph.nodes().get(reader).is_some_and(|it| {
                    matches!(it.op, Op::Map(_) | Op::View(_) | Op::Record(_))
                        && count(&it.shape) <= count(&self.graph[id].shape)
                });
                if follows && !reached.contains(&reader) {
                    reached.push(reader);
                }
            }
            next += 1;
        }
        reached.retain(|&node| !self.is_fused(node));
        reached.sort_unstable();
        reached
    }

    /// Fuses the nodes if they are stored, or stores them if they are fused, unless that costs more.
    /// They are in ascending order.
    fn try_turning(&mut self, nodes: &[NodeId], stake: f64, sweep: usize) -> bool {
        let mut touched = self.stages_reading(nodes);
        touched.retain(|id| nodes.binary_search(id).is_err());
        touched.extend(nodes);
        let old_stages = || touched.iter().filter_map(|&id| self.stages[id].as_ref());
        let before: f64 = old_stages().map(|stage| stage.estimate.time).sum();
        let steps: usize = old_stages().map(|stage| stage.steps.len()).sum();
        if before < stake * TRIAL * steps as f64 && self.limits.seed.is_none() {
            return false;
        }
        self.turn(nodes);
        let restage = |&id: &NodeId| self.is_priced(id).then(|| self.cheapest_stage(id));
        let new_stages: Vec<_> = touched.iter().map(restage).collect();
        let after: f64 = new_stages
            .iter()
            .flatten()
            .map(|stage| stage.estimate.time)
            .sum();
        if !self
            .limits
            .prefers(after, before, (nodes[0] << 10) + 2 + sweep)
        {
            self.turn(nodes);
            return false;
        }
        for (id, stage) in touched.into_iter().zip(new_stages) {
            self.stages[id] = stage;
        }
        true
    }

    fn turn(&mut self, nodes: &[NodeId]) {
        for &id in nodes {
            self.decisions[id].fused = !self.decisions[id].fused;
        }
    }
}
