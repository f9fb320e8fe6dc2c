//! The nodes of one stage: those that are fused into it, and the stored ones that these read.

use std::collections::HashSet;

use smallvec::{SmallVec, smallvec};

use super::cost;
use super::stage::{Limits, Medium, StageStep, StepRole};
use super::tiling::preferred_through;
use crate::graph::{Access, Graph, Node, NodeId, Op, Reach};
use crate::kernel::scan::INTERLEAVED;
use crate::layout::{Dims, count};

/// Up to this size a file is read sooner than it is mapped.
const WORTH_MAPPING: usize = 16 << 10;

/// Rows of a scan up to this size are worth taking several at a time.
const INTERLEAVED_ROW_BYTES: usize = 256 << 10;

/// A value this many times smaller than another, such as a list of indices or a factor for each
/// row, may not be worth shaping the pieces for.
const MINOR_SHARE: usize = 32;

/// A box that is so many times as long as its halo reads little twice.
const HALO_SHARE: usize = 16;

/// The steps of one stage, each after its inputs, with the shapes of box that they prefer.
pub struct Subgraph {
    pub steps: Vec<StageStep>,
    pub roots: SmallVec<[usize; 2]>,
    /// The longest chain of steps, which is how deep the executor will recurse.
    pub depth: usize,
    /// The most buffers that computing a box holds at once, not counting cached ones.
    pub buffers: usize,
    /// The extents that the roots prefer, for each [`Aim`] that gives different ones.
    pub preferences: SmallVec<[Dims; 3]>,
    /// If it decodes chunks: the extents of a box of the roots that is made of whole ones.
    pub whole_chunks: Option<Dims>,
    /// For each step, the extents of a box of whole chunks. Empty if the stage decodes none.
    pub chunk_extents: Vec<Dims>,
}

impl Subgraph {
    /// Collects what `roots` reach through computed nodes. A file has the role `Mapped` if it may
    /// be mapped; the simulation finds out whether it needs to be.
    pub fn collect(
        graph: &Graph,
        roots: &[NodeId],
        limits: Limits,
        role: impl Fn(NodeId) -> StepRole,
    ) -> Self {
        let nodes = reached(graph, roots, &role);
        let step_of = |node: &NodeId| nodes.partition_point(|other| other < node);
        let new_step = |&node: &NodeId| {
            let role = role(node);
            let inputs = graph[node]
                .inputs
                .iter()
                .filter(|_| role == StepRole::Compute);
            StageStep {
                node,
                role,
                inputs: inputs.map(step_of).collect(),
                preferred: Dims::new(),
                cached: 0,
            }
        };
        let mut steps: Vec<StageStep> = nodes.iter().map(new_step).collect();
        let roots: SmallVec<[usize; 2]> = roots.iter().map(step_of).collect();
        offer_mappings(graph, &mut steps, limits);

        let for_computing = preferred_extents(graph, &steps, Aim::NoRecomputing);
        let of_roots = |extents: &[Dims]| {
            let mut all: Dims = smallvec![1; extents[roots[0]].len()];
            for &root in &roots {
                lengthen(&mut all, &extents[root]);
            }
            all
        };
        let mut preferences: SmallVec<[_; 3]> = smallvec![of_roots(&for_computing)];
        let sizes = || read_sizes(graph, &steps);
        let minor = sizes().max().unwrap_or(0) / MINOR_SHARE;
        let main_reads = sizes().any(|size| size < minor).then_some(minor);
        for least in [0].into_iter().chain(main_reads) {
            let extents = of_roots(&preferred_extents(graph, &steps, Aim::LongReads { least }));
            if !preferences.contains(&extents) {
                preferences.push(extents);
            }
        }
        let decodes = |step: &StageStep| {
            step.role == StepRole::Compute && graph[step.node].chunks().is_some()
        };
        let chunk_extents = match steps.iter().any(decodes) {
            true => preferred_extents(graph, &steps, Aim::WholeChunks),
            false => Vec::new(),
        };
        let whole_chunks = (!chunk_extents.is_empty()).then(|| of_roots(&chunk_extents));
        for (step, preferred) in steps.iter_mut().zip(for_computing) {
            step.preferred = preferred;
        }
        Self {
            depth: heaviest_path(&steps, |_| 1),
            // One buffer more for each step serves a request that is no box, or stages a read.
            buffers: heaviest_path(&steps, |step| match step.role {
                StepRole::Compute => graph[step.node].buffers + 1,
                StepRole::Read(_) | StepRole::Unused => 1,
            }),
            steps,
            roots,
            preferences,
            whole_chunks,
            chunk_extents,
        }
    }

    /// Whether the stage does more than move stored elements.
    pub fn computes(&self, graph: &Graph) -> bool {
        let mut computed = self
            .steps
            .iter()
            .filter(|step| step.role == StepRole::Compute);
        computed.any(|step| {
            !matches!(
                graph[step.node].op,
                Op::View(_) | Op::Join { .. } | Op::Assign { .. } | Op::Constant(_) | Op::Chunks(_)
            )
        })
    }
}

/// In ascending order.
fn reached(graph: &Graph, roots: &[NodeId], role: impl Fn(NodeId) -> StepRole) -> Vec<NodeId> {
    // Most stages have a handful of nodes, for which a list is faster than a set.
    const SHORT_LIST: usize = 32;
    let (mut nodes, mut seen, mut open) = (Vec::new(), HashSet::new(), roots.to_vec());
    while let Some(node) = open.pop() {
        let is_listed = nodes[..nodes.len().min(SHORT_LIST)].contains(&node);
        if is_listed || (nodes.len() >= SHORT_LIST && !seen.insert(node)) {
            continue;
        }
        nodes.push(node);
        if role(node) == StepRole::Compute {
            open.extend_from_slice(&graph[node].inputs);
        }
    }
    nodes.sort_unstable();
    nodes
}

fn heaviest_path(steps: &[StageStep], weight: impl Fn(&StageStep) -> usize) -> usize {
    let mut weights: SmallVec<[usize; 16]> = SmallVec::new();
    for step in steps {
        let below = step.inputs.iter().map(|&input| weights[input]).max();
        weights.push(weight(step) + below.unwrap_or(0));
    }
    weights.into_iter().max().unwrap_or(0)
}

/// Shares the allowance among the files, first those that are transposed or gathered from.
fn offer_mappings(graph: &Graph, steps: &mut [StageStep], limits: Limits) {
    let mut allowance = limits.mapped;
    let mut scatters: SmallVec<[bool; 16]> = smallvec![false; steps.len()];
    for (at, step) in steps.iter().enumerate().rev() {
        let own = match &graph[step.node].op {
            Op::View(layout) => layout.is_transposing(),
            Op::Take { .. } | Op::TakeAlong { .. } => true,
            _ => false,
        };
        for &input in &step.inputs {
            scatters[input] |= own || scatters[at];
        }
    }
    for is_urgent in [true, false] {
        for (step, _) in steps
            .iter_mut()
            .zip(&scatters)
            .filter(|(_, it)| **it == is_urgent)
        {
            let bytes = graph[step.node].bytes();
            let op = &graph[step.node].op;
            let is_indirect = matches!(op, Op::Source(source) if source.access == Access::Indirect);
            if step.role == StepRole::Read(Medium::File)
                && !is_indirect
                && (WORTH_MAPPING..=allowance).contains(&bytes)
            {
                step.role = StepRole::Read(Medium::Mapped);
                allowance -= bytes;
            }
            let is_file = matches!(op, Op::Source(source) if source.access == Access::File);
            if is_file && is_urgent && limits.may_slide && bytes > limits.mapped {
                step.role = StepRole::Read(Medium::Sliding);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    /// That nothing is computed twice, and stored values are read in long runs.
    NoRecomputing,
    /// Only the latter, and only for values of `least` bytes or more.
    LongReads { least: usize },
    /// That no chunk is shared with another box.
    WholeChunks,
}

fn read_sizes(graph: &Graph, steps: &[StageStep]) -> impl Iterator<Item = usize> {
    let read = steps
        .iter()
        .filter(|it| matches!(it.role, StepRole::Read(_)));
    read.map(|step| graph[step.node].bytes())
}

fn lengthen(extents: &mut [usize], wanted: &[usize]) {
    for (own, &wanted) in extents.iter_mut().zip(wanted) {
        *own = wanted.max(*own);
    }
}

/// For each step, how long a box of its node should be on each axis.
fn preferred_extents(graph: &Graph, steps: &[StageStep], aim: Aim) -> Vec<Dims> {
    let mut all: Vec<Dims> = Vec::with_capacity(steps.len());
    for step in steps {
        let node = &graph[step.node];
        let mut extents = match (step.role, &node.op) {
            (StepRole::Unused, _) => smallvec![1; node.shape.len()],
            (StepRole::Read(_), _) if matches!(aim, Aim::LongReads { least } if node.bytes() < least) =>
            {
                smallvec![1; node.shape.len()]
            }
            (StepRole::Read(_), _) if aim == Aim::WholeChunks => smallvec![1; node.shape.len()],
            (StepRole::Compute, Op::Chunks(chunked)) if aim == Aim::WholeChunks => {
                chunked.chunk.clone()
            }
            (StepRole::Compute, Op::Chunks(_)) => {
                for_runs(node, cost::efficient_run(Medium::Memory))
            }
            (StepRole::Read(medium), _) => for_runs(node, cost::efficient_run(medium)),
            (StepRole::Compute, Op::View(layout)) => {
                let base = &steps[step.inputs[0]];
                let base_shape = &graph[base.node].shape;
                let mut extents = preferred_through(layout, base_shape, &all[step.inputs[0]]);
                if aim == Aim::NoRecomputing && base.role == StepRole::Compute {
                    let repeats = |(len, stride)| if stride == 0 { len } else { 1 };
                    lengthen(&mut extents, &layout.axes().map(repeats).collect::<Dims>());
                }
                extents
            }
            (StepRole::Compute, _) => through_operation(graph, node, step, &all, aim),
        };
        for (extent, &len) in extents.iter_mut().zip(&node.shape) {
            *extent = (*extent).clamp(1, len.max(1));
        }
        all.push(extents);
    }
    all
}

/// The extents that give runs of so many bytes in a row-major value.
fn for_runs(node: &Node, bytes: usize) -> Dims {
    // Single bytes make do with half the run, or their blocks would outgrow the cache.
    let mut elements = bytes / node.dtype.width().max(2);
    let mut extents = node.shape.clone();
    for extent in extents.iter_mut().rev() {
        let len = *extent;
        (*extent, elements) = (len.min(elements), elements.div_ceil(len));
    }
    extents
}

/// A product reads a factor once for each tile across it. Its tiles are as large as is worth while,
/// but leave several for the threads. Thin factors, as of a low-rank update, cost little to read again.
fn reuse_side(node: &Node, axis: usize) -> usize {
    const TILES: usize = 8;
    let side = (count(&node.shape) / TILES).isqrt().clamp(128, 1024);
    let side = match node.op {
        Op::Product { depth } => side.min(depth.saturating_mul(4).max(64)),
        _ => side,
    };
    let len = node.shape[axis];
    len.div_ceil(len.div_ceil(side)).next_multiple_of(16)
}

fn through_operation(graph: &Graph, node: &Node, step: &StageStep, all: &[Dims], aim: Aim) -> Dims {
    let mut extents: Dims = smallvec![1; node.shape.len()];
    let avoids_recomputing = aim == Aim::NoRecomputing;
    for (number, &input) in step.inputs.iter().enumerate() {
        let input_shape = &graph[node.inputs[number]].shape;
        for (axis, extent) in extents.iter_mut().enumerate() {
            let inherited = all[input][axis];
            let wanted = match node.reach(number, axis) {
                Reach::Whole | Reach::Picked(_) | Reach::Anywhere
                    if avoids_recomputing && input_shape[axis] > 1 =>
                {
                    node.shape[axis]
                }
                // Between checkpoints is the least that is worth asking for.
                Reach::Prefix { spacing } if avoids_recomputing || spacing < input_shape[axis] => {
                    inherited.max(spacing)
                }
                Reach::Swept => reuse_side(node, axis),
                Reach::Halo(more) if avoids_recomputing => inherited.max(HALO_SHARE * more),
                Reach::Halo(_) => inherited,
                Reach::Grouped(_) if number > 0 => 1,
                Reach::Grouped(membership) if membership.is_sorted() => {
                    (inherited as f64 / membership.typical_rows(1)).ceil() as usize
                }
                // Rows that come together belong to any of the groups.
                Reach::Grouped(_) if avoids_recomputing || inherited > 1 => node.shape[axis],
                Reach::Grouped(_) | Reach::Recast { .. } => 1,
                Reach::Stepped(steps) => inherited.saturating_mul(steps.step),
                Reach::Same | Reach::Prefix { .. } | Reach::Picked(_) | Reach::Bunched(_) => {
                    inherited
                }
                Reach::Whole | Reach::Anywhere | Reach::Checkpoint { .. } => 1,
            };
            *extent = wanted.max(*extent);
        }
    }
    if let Op::Scan { axis, .. } = node.op
        && axis > 0
        && count(&node.shape[axis + 1..]) == 1
        && extents[axis].min(node.shape[axis]) * node.dtype.width() <= INTERLEAVED_ROW_BYTES
    {
        extents[axis - 1] = extents[axis - 1].max(INTERLEAVED);
    }
    extents
}
