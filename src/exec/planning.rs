//! From tensors to a running plan: the one way in to the executor.
//!
//! Under `--explain` the same plan is made, and is written down instead of being run.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use super::binding::BoundStage;
use super::run::run;
use super::source::{Deferred, Origin};
use super::stages;
use crate::engine::{Engine, StageText, Totals, lock};
use crate::error::Result;
use crate::graph::{Graph, Op, Source, Tensor};
use crate::layout::{Dims, Layout};
use crate::plan::{self, Estimate, Limits, Plan, Sink};
use crate::storage::{Scratch, Storage};

/// Why values are asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// They are the command's result, which `--explain` does without.
    Result,
    /// A shape or a check depends on them, so the chain cannot be built without.
    Building,
}

/// For the tests, which hold every legal plan to the same bits.
static PLAN_SEED: LazyLock<Option<u64>> =
    LazyLock::new(|| std::env::var("TENSOR_PLAN_SEED").ok()?.parse().ok());

pub fn limits(engine: &Engine) -> Limits {
    Limits {
        threads: engine.budget.threads,
        working: engine.budget.working,
        held: engine.budget.held.free(),
        mapped: engine.budget.mapped.size(),
        seed: *PLAN_SEED,
    }
}

/// Plans the tensors, which have one shape and some elements, and runs the plan as far as its last
/// stage, which goes to `consume`.
pub fn execute(
    engine: &Engine,
    tensors: &[&Tensor],
    (sink, purpose): (&Sink, Purpose),
    consume: impl FnOnce(&BoundStage) -> Result<()>,
) -> Result<()> {
    let graph = Graph::of(tensors);
    let runs = purpose == Purpose::Building || !engine.is_explaining();
    store_deferred(engine, &graph, runs)?;
    let plan = plan::plan(graph, sink, limits(engine));
    explain(engine, &plan, runs, Estimate::default());
    if runs {
        run(engine, &plan, consume)
    } else {
        Ok(())
    }
}

fn deferred_of(source: &Source) -> Option<&Deferred> {
    match Origin::of(source) {
        Origin::Deferred(deferred) => Some(deferred),
        Origin::Stored(..) | Origin::Stream(..) | Origin::Chunks(..) => None,
    }
}

/// The deferred sources of a graph that have yet to be stored, or else explained.
fn waiting(graph: &Graph, runs: bool) -> Vec<Source> {
    let is_waiting = |deferred: &Deferred| match runs {
        true => deferred.storage.get().is_none(),
        false => !deferred.is_explained.load(Relaxed),
    };
    let sources = graph.nodes().iter().filter_map(|node| match &node.op {
        Op::Source(source) if deferred_of(source).is_some_and(is_waiting) => Some(source.clone()),
        _ => None,
    });
    sources.collect()
}

/// Stores the deferred values that a graph reads, and before each those that it needs in turn.
fn store_deferred(engine: &Engine, graph: &Graph, runs: bool) -> Result<()> {
    let mut open = waiting(graph, runs);
    while let Some(source) = open.pop() {
        let Some(deferred) = deferred_of(&source) else {
            continue;
        };
        // Members that run side by side wait here for the first of them.
        let mut pending = lock(&deferred.pending);
        let Some(tensor) = pending.as_ref().map(Tensor::unreshaped) else {
            continue;
        };
        let graph = Graph::of(&[&tensor]);
        let needed = waiting(&graph, runs);
        if !needed.is_empty() {
            drop(pending);
            open.push(source);
            open.extend(needed);
            continue;
        }
        let plan = plan::plan(graph, &Sink::Positioned, limits(engine));
        if !deferred.is_explained.swap(true, Relaxed) {
            let mut kept = Estimate::default();
            match source.access {
                crate::graph::Access::Memory => kept.memory_bytes = tensor.bytes(),
                _ => kept.spill_bytes = tensor.bytes(),
            }
            explain(engine, &plan, runs, kept);
        }
        if runs {
            deferred
                .storage
                .get_or_init(|| store(engine, &plan, &tensor));
            *pending = None;
        }
    }
    Ok(())
}

fn store(engine: &Engine, plan: &Plan, tensor: &Tensor) -> Result<Storage> {
    let mut scratch = Scratch::sized(engine, tensor.bytes())?;
    let dense = Layout::contiguous(tensor.shape());
    run(engine, plan, |bound| {
        stages::fill_scratch(bound, &mut scratch, &dense)
    })?;
    scratch.into_storage(engine)
}

/// `kept` is what the plan's result takes, if that is not the command's output.
fn explain(engine: &Engine, plan: &Plan, has_run: bool, kept: Estimate) {
    let totals = |passes: usize, estimate: Estimate| Totals {
        passes,
        read_bytes: estimate.read_bytes as usize,
        spill_bytes: estimate.spill_bytes,
        memory_bytes: estimate.memory_bytes,
    };
    let mut passes = 0;
    let stages = plan.stages.iter().map(|stage| {
        let pass = passes + 1;
        passes += usize::from(stage.is_pass());
        StageText {
            pass,
            heading: plan.heading(stage, kept, has_run),
            rows: plan.rows(stage),
            has_run,
            totals: totals(stage.is_pass().into(), stage.estimate),
        }
    });
    let mut all = totals(plan.passes(), plan.estimate);
    all.spill_bytes = all.spill_bytes.saturating_add(kept.spill_bytes);
    all.memory_bytes += kept.memory_bytes;
    engine.with_explanation(|explanation| explanation.add(stages, all));
}

impl Tensor {
    /// The same values, for a caller that will read all of them so many times.
    pub fn shared(&self, engine: &Engine, passes: usize) -> Self {
        self.shared_in_boxes(engine, self.shape(), passes)
    }

    /// The same, where each box of this shape is read by a plan of its own. The planner says whether
    /// they had better be computed once and kept, as the values of a pipe must be.
    pub fn shared_in_boxes(&self, engine: &Engine, shape: &[usize], passes: usize) -> Self {
        if self.count() == 0 || self.as_constant().is_some() {
            return self.clone();
        }
        let sink = Sink::Boxes {
            shape: Dims::from_slice(shape),
            passes,
        };
        let plan = plan::plan(Graph::of(&[self]), &sink, limits(engine));
        if plan.stages.len() == 1 {
            return self.clone();
        }
        // What a broadcast repeats is kept once.
        let once = |(len, stride)| (if stride == 0 { 1 } else { len }, stride);
        let distinct = Layout::from_axes(self.layout().offset(), self.layout().axes().map(once));
        let kept = self.with_layout(distinct).deferred(engine);
        kept.broadcast(self.shape())
            .expect("each axis is as long as it was, or 1")
    }
}
