//! From tensors to a running plan: the one way in to the executor.
//!
//! Under `--explain` the same plan is made, and is written down instead of being run.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use super::run::{Consume, run};
use super::source::{Deferral, Deferred, Origin};
use super::stages;
use crate::engine::{Engine, StageText, Totals, lock};
use crate::error::{Result, fail};
use crate::graph::{Access, Graph, Node, Op, Source, Tensor, Usage, census};
use crate::layout::{Dims, Layout};
use crate::os;
use crate::phrases::listed;
use crate::plan::{self, Consumer, Estimate, Limits, Plan, Sequel, Shortfall};
use crate::storage::{SHORTEST_WINDOW, Scratch, Storage};

/// Values of up to this size are computed again sooner than their sharing is looked into.
const TRIFLE_BYTES: usize = 16 << 10;

/// Why values are asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// They are the command's result, which `--explain` does without.
    Result,
    /// A shape or a check depends on them, so the chain cannot be built without.
    Building,
}

/// Makes the planner choose by chance, for the tests that hold every legal plan to the same bits.
static PLAN_SEED: LazyLock<Option<u64>> =
    LazyLock::new(|| std::env::var("TENSOR_PLAN_SEED").ok()?.parse().ok());

/// What a plan may use, given what is lent out just now.
pub fn limits(engine: &Engine) -> Limits {
    Limits {
        threads: engine.budget.threads,
        working: engine.budget.working,
        held: engine.budget.held.free(),
        mapped: engine.budget.mapped.size(),
        may_slide: false,
        seed: *PLAN_SEED,
    }
}

/// Whether a graph transposes, and its files that are too large to be mapped all lie in huge pages.
/// The system is asked only then, since that takes as long as a small plan.
fn may_slide(graph: &Graph, limits: Limits) -> bool {
    let is_transposing = |node: &Node| matches!(&node.op, Op::View(it) if it.is_transposing());
    let mut large_files = graph.nodes().iter().filter_map(|node| match &node.op {
        Op::Source(source) if source.access == Access::File && node.bytes() > limits.mapped => {
            Some(Origin::of(source))
        }
        _ => None,
    });
    limits.mapped >= limits.threads * SHORTEST_WINDOW
        && graph.nodes().iter().any(is_transposing)
        && large_files.all(|it| matches!(it, Origin::Stored(file, _) if file.lies_in_huge_pages()))
}

/// The plan for a graph within the engine's budget. A lane or a matrix that must be held whole may
/// take more, unless the user has set the budget. Fails if there is no room for it.
pub(super) fn plan_within(engine: &Engine, graph: Graph, sink: &Consumer) -> Result<Plan> {
    let mut limits = limits(engine);
    limits.may_slide = may_slide(&graph, limits);
    let plan = plan::plan(graph, sink, limits);
    let Some(Shortfall { node, factor }) = plan::shortfall(&plan, sink, limits) else {
        return Ok(plan);
    };
    let needed = engine.budget.total.saturating_mul(factor);
    if engine.budget.may_grow && os::free_memory().is_some_and(|free| needed <= free / 2) {
        limits.working = limits.working.saturating_mul(factor);
        let roomier = plan::plan(plan.graph.clone(), sink, limits);
        if plan::shortfall(&roomier, sink, limits).is_none() {
            return Ok(roomier);
        }
    }
    let node = &plan.graph[node];
    let core = &plan.graph[node.inputs[0]].shape[node.whole_axes()];
    fail!(
        Limit,
        "{} needs each {} of {} in memory at once; --memory {}MiB would do",
        node.op.name(),
        if core.len() == 1 { "lane" } else { "matrix" },
        listed(core),
        needed.div_ceil(1 << 20)
    )
}

/// Plans the tensors, which have one shape and some elements, and runs the plan as far as its last
/// stage, which goes to `consume`. Nothing is kept for the sake of the handles that are passed.
pub fn execute(
    engine: &Engine,
    tensors: &[&Tensor],
    (sink, purpose): (&Consumer, Purpose),
    consume: Consume,
) -> Result<()> {
    let runs = purpose == Purpose::Building || !engine.is_explaining();
    let sequel = match purpose == Purpose::Building || engine.reads_inputs_again() {
        true => Sequel::ByHolders,
        false => Sequel::ByOtherMembers,
    };
    let graph = lower(engine, tensors, sequel, runs)?;
    let plan = plan_within(engine, graph, sink)?;
    explain(engine, &plan, runs, Estimate::default());
    if runs {
        run(engine, &plan, consume)
    } else {
        Ok(())
    }
}

/// The graph of some tensors, with every deferred value that it reads stored, and with what later
/// plans need of it kept.
fn lower(engine: &Engine, tensors: &[&Tensor], sequel: Sequel, runs: bool) -> Result<Graph> {
    let mut graph = Graph::of(tensors);
    // A deferred value may share a stream with the tensors, and then it keeps that stream.
    let has_stored = store_deferred(engine, &graph, runs)?;
    let has_kept = keep_shared(engine, tensors, sequel);
    if has_stored || has_kept {
        graph = Graph::of(tensors);
        store_deferred(engine, &graph, runs)?;
    }
    Ok(graph)
}

/// Gives a place to each value behind the tensors that later plans need. Says whether any has one,
/// which another thread may have given it just now.
fn keep_shared(engine: &Engine, tensors: &[&Tensor], sequel: Sequel) -> bool {
    let is_trifle = |it: &&Tensor| !it.reads_stream() && it.largest_value() <= TRIFLE_BYTES;
    if tensors.iter().all(is_trifle) {
        return false;
    }
    let is_borrowed = |source: &Source| match Origin::of(source) {
        Origin::Stream(stream, _) => !engine.will_close(&**stream),
        Origin::Stored(..) | Origin::Chunks(..) | Origin::Deferred(_) => false,
    };
    let usages = census(tensors);
    for place in plan::to_keep(&usages, sequel, is_borrowed) {
        usages[place].keep(|values| values.deferred_as(engine, Deferral::ForLaterPlans));
    }
    usages.iter().any(Usage::is_kept)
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

/// Stores the deferred values that a graph reads, and before each those that it needs in turn. Says
/// whether there were any.
fn store_deferred(engine: &Engine, graph: &Graph, runs: bool) -> Result<bool> {
    let mut open = waiting(graph, runs);
    let has_any = !open.is_empty();
    while let Some(source) = open.pop() {
        let Some(deferred) = deferred_of(&source) else {
            continue;
        };
        // Members that run side by side wait here for the first of them.
        let mut pending = lock(&deferred.pending);
        let Some(tensor) = pending.as_ref() else {
            continue;
        };
        if let Some((recording, lease)) = &deferred.recording {
            if !runs && recording.is_explained.load(Relaxed) {
                deferred.is_explained.store(true, Relaxed);
                continue;
            }
            if runs && let Some((values, lease)) = recording.finish().zip(lock(lease).take()) {
                let storage = Scratch::filled(values, lease).into_storage(engine);
                deferred.storage.get_or_init(|| storage);
                *pending = None;
                continue;
            }
        }
        let mut graph = Graph::of(&[tensor]);
        if let Deferral::UntilRead(sequel) = deferred.deferral
            && waiting(&graph, runs).is_empty()
            && keep_shared(engine, &[tensor], sequel)
        {
            graph = Graph::of(&[tensor]);
        }
        let needed = waiting(&graph, runs);
        if !needed.is_empty() {
            drop(pending);
            open.push(source);
            open.extend(needed);
            continue;
        }
        let plan = plan_within(engine, graph, &Consumer::Positioned)?;
        if !deferred.is_explained.swap(true, Relaxed) {
            let mut kept = Estimate::default();
            match source.access {
                Access::Memory => kept.memory_bytes = tensor.bytes(),
                _ => kept.spill_bytes = tensor.bytes(),
            }
            explain(engine, &plan, runs, kept);
        }
        if runs {
            deferred
                .storage
                .get_or_init(|| store(engine, &plan, tensor));
            *pending = None;
        }
    }
    Ok(has_any)
}

fn store(engine: &Engine, plan: &Plan, tensor: &Tensor) -> Result<Storage> {
    let mut scratch = Scratch::sized(engine, tensor.bytes())?;
    let dense = Layout::contiguous(tensor.shape());
    run(engine, plan, &mut |bound| {
        stages::fill_scratch(bound, &mut scratch, &dense)
    })?;
    scratch.into_storage(engine)
}

/// Adds a plan to those of `--explain`. `kept` is what its result takes, if that is not the
/// command's output.
fn explain(engine: &Engine, plan: &Plan, has_run: bool, kept: Estimate) {
    let totals = |passes: usize, estimate: Estimate| Totals {
        passes,
        read_bytes: estimate.read_bytes as usize,
        spill_bytes: estimate.spill_bytes,
        memory_bytes: estimate.memory_bytes,
    };
    for node in plan.graph.nodes() {
        if let Op::Record(recording) = &node.op {
            recording.is_explained.store(true, Relaxed);
        }
    }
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
    /// The same values, for a caller that reads them several times and then has no more use for
    /// their inputs. Of a pipe, only these values are kept.
    pub fn in_place_of_inputs(&self, engine: &Engine) -> Self {
        self.stored_if_dear(engine, self.shape(), Sequel::ByOtherMembers)
    }

    /// The same values, for a caller that cuts them into parts of this shape. The parts are planned
    /// as a set, to see whether the whole had better be computed once and kept.
    pub fn in_parts_of(&self, engine: &Engine, shape: &[usize]) -> Self {
        self.stored_if_dear(engine, shape, Sequel::ByHolders)
    }

    fn stored_if_dear(&self, engine: &Engine, shape: &[usize], sequel: Sequel) -> Self {
        if self.count() == 0 || self.as_constant().is_some() {
            return self.clone();
        }
        let sink = Consumer::Boxes {
            shape: Dims::from_slice(shape),
        };
        let plan = plan::plan(Graph::of(&[self]), &sink, limits(engine));
        if plan.stages.len() == 1 {
            return self.clone();
        }
        // What a broadcast repeats is kept once.
        let once = |(len, stride)| (if stride == 0 { 1 } else { len }, stride);
        let distinct = Layout::from_axes(self.layout().offset(), self.layout().axes().map(once));
        let distinct = self.with_layout(distinct);
        let kept = distinct.deferred_as(engine, Deferral::UntilRead(sequel));
        kept.broadcast(self.shape())
            .expect("each axis is as long as it was, or 1")
    }
}
