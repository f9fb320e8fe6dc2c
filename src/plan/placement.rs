//! Where each value that is not fused lives: behind a window, in memory, or on disk.
//!
//! The search priced each stage alone, and hoped for the best. Here the stages are seen together:
//! a window serves only one pass, and memory holds only so many values at once.

use std::collections::HashMap;

use super::planner::{Planner, Streams};
use super::stage::{Estimate, Medium, Place, Stage, StepRole, Target};
use crate::graph::NodeId;

/// Stages behind windows that one pass pulls along. Each takes a share of the windows' room, and
/// adds to the depth of the stack.
const MOST_PULLED: usize = 3;

/// The stages in the order in which they run, and what they cost together.
pub fn place(mut planner: Planner) -> (Vec<Stage>, Estimate) {
    let mut stale = vec![false; planner.stages.len()];
    let passes = settle_windows(&mut planner, &mut stale);
    let mut frees = last_readers(&planner, &passes);
    let held = settle_memory(&mut planner, &frees, &mut stale);

    let (mut stages, mut total) = (Vec::new(), Estimate::default());
    let mut pulled_memory: HashMap<NodeId, usize> = HashMap::new();
    for id in 0..=planner.sink_id() {
        let node = planner.graph.nodes().get(id);
        if node.is_some_and(|node| node.is_stream()) && planner.hulls[id].is_some() {
            total.read_bytes += planner.graph[id].bytes() as f64;
        }
        if !has_stage(&planner, id) {
            continue;
        }
        let mut stage = match planner.stages[id].take() {
            Some(stage) if !stale[id] => *stage,
            _ => *planner.stage(id, Streams::Follow),
        };
        stage.frees = std::mem::take(&mut frees[id]);
        if let Target::Store {
            place: Place::Disk, ..
        } = stage.target
        {
            let own = stage.estimate.spill_bytes;
            stage.estimate.spill_bytes = own.saturating_add(planner.stored_bytes(id));
        }
        total.time += stage.estimate.time;
        total.read_bytes += stage.estimate.read_bytes;
        total.spill_bytes = total.spill_bytes.saturating_add(stage.estimate.spill_bytes);
        let memory = pulled_memory.entry(passes[id]).or_default();
        *memory += stage.estimate.memory_bytes;
        total.memory_bytes = total.memory_bytes.max(*memory + held[id]);
        stages.push(stage);
    }
    (stages, total)
}

fn has_stage(planner: &Planner, id: NodeId) -> bool {
    let node = planner.graph.nodes().get(id);
    let is_followed = node.is_some_and(|it| it.is_stream() && planner.decisions[id].streamed);
    planner.can_have_stage(id) && !planner.is_fused(id) && !is_followed
}

/// Leaves a node behind a window only if all its readers follow it, in one pass. Gives for each
/// stage the one whose pass it runs in.
fn settle_windows(planner: &mut Planner, stale: &mut [bool]) -> Vec<NodeId> {
    let mut passes: Vec<NodeId> = (0..=planner.sink_id()).collect();
    let mut pulled = vec![0; passes.len()];
    let follows = |stage: &Option<Box<Stage>>| {
        let mut steps = stage.iter().flat_map(|stage| &stage.steps);
        steps.any(|step| step.role == StepRole::Read(Medium::Window))
    };
    let follows: Vec<bool> = planner.stages.iter().map(follows).collect();
    for id in (0..planner.sink_id()).rev() {
        if !planner.decisions[id].streamed || planner.is_fused(id) || planner.hulls[id].is_none() {
            continue;
        }
        let (readers, is_stream) = (planner.stages_reading(&[id]), planner.graph[id].is_stream());
        let pass = passes[readers[0]];
        let is_one_pass = readers.iter().all(|&it| follows[it] && passes[it] == pass);
        if is_one_pass && (is_stream || pulled[pass] < MOST_PULLED) {
            passes[id] = pass;
            pulled[pass] += usize::from(!is_stream);
        } else {
            planner.decisions[id].streamed = false;
            readers
                .into_iter()
                .chain([id])
                .for_each(|it| stale[it] = true);
        }
    }
    passes
}

/// For each pass, the stored values that it is the last to read.
fn last_readers(planner: &Planner, passes: &[NodeId]) -> Vec<Vec<NodeId>> {
    let mut frees = vec![Vec::new(); passes.len()];
    for id in 0..planner.sink_id() {
        if has_stage(planner, id) && !planner.decisions[id].streamed {
            let readers = planner.stages_reading(&[id]);
            let last = readers.iter().map(|&reader| passes[reader]).max();
            frees[last.unwrap_or(id)].push(id);
        }
    }
    frees
}

/// Sends a value to disk if those before it have filled the memory. Gives the bytes that are held
/// during each stage.
fn settle_memory(planner: &mut Planner, frees: &[Vec<NodeId>], stale: &mut [bool]) -> Vec<usize> {
    let room = planner.limits.held - planner.limits.for_windows();
    let (mut held, mut live) = (vec![0; frees.len()], 0);
    let is_in_memory = |planner: &Planner, id: NodeId| {
        let is_kept = |it: &super::planner::Decision| !it.streamed && it.place == Place::Memory;
        has_stage(planner, id) && planner.decisions.get(id).is_some_and(is_kept)
    };
    for id in 0..=planner.sink_id() {
        if is_in_memory(planner, id) && live + planner.stored_bytes(id) <= room {
            live += planner.stored_bytes(id);
        } else if is_in_memory(planner, id) {
            planner.decisions[id].place = Place::Disk;
            let readers = planner.stages_reading(&[id]);
            readers
                .into_iter()
                .chain([id])
                .for_each(|it| stale[it] = true);
        }
        held[id] = live;
        for &freed in frees[id].iter().filter(|&&it| is_in_memory(planner, it)) {
            live -= planner.stored_bytes(freed);
        }
    }
    held
}
