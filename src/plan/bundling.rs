//! A rewrite that has one walk feed several folds, so that what they share is read once.
//!
//! Folds along the same axis of the same shape go *abreast*: they are folded in segments on every
//! thread, as one fold would be. Any others are *fed*: blocks are computed on every thread, and the folds
//! take them in order. That also lets a lone keyed fold follow a pipe.

use super::needs::hulls;
use super::search;
use super::stage::{Consumer, Limits, Plan};
use crate::graph::{Graph, Node, NodeId, Op};
use crate::layout::{Dims, Region, count};

/// Each set costs a whole search or two, so only so many are tried.
const MOST_SETS: usize = 4;
/// The folds in one bundle.
const MOST_FOLDS: usize = 32;
/// A keyed fold is fed one slab at a time, which is too slow for slabs of fewer elements.
const LEAST_FED_SLAB: usize = 1 << 10;

/// The plan with its folds bundled, wherever that is cheaper.
pub(super) fn bundled(mut best: Plan, sink: &Consumer, limits: Limits) -> Plan {
    let mut refused = 0;
    for trial in 0..MOST_SETS {
        let Some(set) = siblings(&best.graph).into_iter().nth(refused) else {
            break;
        };
        let (graph, before) = (&best.graph, best.estimate.time);
        let mut ways = vec![by_axis(graph, &set), vec![set]];
        ways.dedup();
        ways.retain(|sets| !sets.is_empty());
        let plans = ways
            .iter()
            .map(|sets| search::plan(graph.bundling(sets), sink, limits));
        let preferred = plans.enumerate().filter_map(|(way, plan)| {
            // A number that no other decision has, by which seeded tests force each way.
            let decision = (1 << 40) + 2 * trial + way;
            limits
                .prefers(plan.estimate.time, before, decision)
                .then_some(plan)
        });
        match preferred.min_by(|a, b| a.estimate.time.total_cmp(&b.estimate.time)) {
            Some(better) => best = better,
            None => refused += 1,
        }
    }
    best
}

/// The shape of a fold's input, and the axis that it folds.
fn lanes_of<'a>(graph: &'a Graph, fold: &Node) -> Option<(&'a Dims, usize)> {
    match fold.op {
        Op::Reduce { axis, .. } | Op::Keyed { axis, .. } => {
            Some((&graph[fold.inputs[0]].shape, axis))
        }
        _ => None,
    }
}

fn is_worth_bundling(graph: &Graph, set: &[NodeId]) -> bool {
    set.len() > 1 || matches!(graph[set[0]].op, Op::Keyed { .. })
}

/// Splits a set into parts: plain folds of one shape along one axis, and each keyed fold alone. A plain fold
/// that has no partner is left out.
fn by_axis(graph: &Graph, set: &[NodeId]) -> Vec<Vec<NodeId>> {
    let lanes = |id: NodeId| {
        let is_plain = matches!(graph[id].op, Op::Reduce { .. });
        lanes_of(graph, &graph[id]).filter(|_| is_plain)
    };
    let mut parts: Vec<Vec<NodeId>> = Vec::new();
    for &id in set {
        let is_alike = |part: &&mut Vec<_>| lanes(id).is_some() && lanes(part[0]) == lanes(id);
        match parts.iter_mut().find(is_alike) {
            Some(part) => part.push(id),
            None => parts.push(vec![id]),
        }
    }
    parts.retain(|part| is_worth_bundling(graph, part));
    parts
}

/// Sets of folds that take equally many values from some of the same sources, and of which none
/// depends on another. Those with the most values come first.
fn siblings(graph: &Graph) -> Vec<Vec<NodeId>> {
    let hulls = hulls(graph);
    let input_count = |id: NodeId| {
        let (shape, axis) = lanes_of(graph, &graph[id])?;
        let is_covered = 2 * hulls[id].as_ref()?.count() > count(&graph[id].shape);
        let [outer, len, inner] = Region::whole(shape).around(axis);
        let is_fit = matches!(graph[id].op, Op::Reduce { .. })
            || outer == 1
            || len * inner >= LEAST_FED_SLAB;
        (is_covered && is_fit).then(|| count(shape))
    };
    let counts = Vec::from_iter((0..graph.nodes().len()).map(input_count));
    let mut sets = Vec::new();
    let mut sizes = Vec::from_iter(counts.iter().flatten().copied());
    sizes.sort_unstable();
    sizes.dedup();
    for &size in sizes.iter().rev().take(2 * MOST_SETS) {
        // For each node: the longest chain of such folds beneath it, and a bit for each source.
        let (mut depths, mut sources) = (Vec::<usize>::new(), Vec::<u128>::new());
        let mut found: Vec<(usize, u128, Vec<NodeId>)> = Vec::new();
        for (id, node) in graph.nodes().iter().enumerate() {
            let inputs = || node.inputs.iter().copied();
            let through = |input: NodeId| depths[input] + usize::from(counts[input] == Some(size));
            let depth = inputs().map(through).max().unwrap_or(0);
            let is_source = node.inputs.is_empty() && !matches!(node.op, Op::Constant(_));
            let own = u128::from(is_source) << (id % 128);
            let bits = inputs().fold(own, |bits, input| bits | sources[input]);
            depths.push(depth);
            sources.push(bits);
            if counts[id] != Some(size) {
                continue;
            }
            let joins = |set: &&mut (usize, u128, Vec<NodeId>)| {
                set.0 == depth && set.1 & bits != 0 && set.2.len() < MOST_FOLDS
            };
            match found.iter_mut().find(joins) {
                Some((_, shared, set)) => {
                    *shared |= bits;
                    set.push(id);
                }
                None => found.push((depth, bits, vec![id])),
            }
        }
        sets.extend(found.into_iter().map(|(.., set)| set));
    }
    sets.retain(|set| is_worth_bundling(graph, set));
    sets
}
