//! In what blocks and pieces one stage goes.
//!
//! A few shapes are proposed from the extents that the stage's nodes prefer. Each is simulated, and
//! the cheapest wins. For a stage that reads windows, `following` then adapts it.

use super::cost;
use super::folds::fed_bytes;
use super::merging::Task;
use super::simulate::SimulationOutcome;
use super::stage::{
    Consumer, Estimate, Limits, Medium, Method, Place, Schedule, StageStep, StepRole,
};
use super::subgraph::Subgraph;
use super::tiling::{BLOCK_BYTES, PIECE_BYTES, Sizing};
use crate::graph::{Graph, Node, Op};
use crate::kernel::fold::PIECE;
use crate::kernel::reduction::segment_len;
use crate::layout::{Dims, Region, Tiles, count};

/// The executor recurses through a stage, and its stack must stay small.
const MOST_DEPTH: usize = 64;
/// Rows that are folded together, so that each state is fetched once for all of them.
const FOLDED_ROWS: usize = 16;
/// A transposition is quickest for multiples of so many rows.
const TURNED_ROWS: usize = 16;

/// Where the blocks of a stage go, as far as that bears on their shape.
#[derive(Clone, Copy)]
pub enum StageOutput<'a> {
    Sink(&'a Consumer),
    Store(Place),
    Window,
}

/// How the blocks of a stage that decodes chunks go round them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Traversal {
    /// As they would for any source. The cache has to make up for it.
    Heedless,
    /// Each block is made of whole chunks.
    OwnChunks,
    /// The workers share the chunks of one group of blocks at a time.
    Grouped,
}

/// One way to go through a stage that decodes chunks, with the cache that it is given.
#[derive(Clone, Copy)]
pub struct ChunkWalk {
    pub traversal: Traversal,
    /// The bytes of decoded chunks that may be kept.
    pub room: usize,
}

/// All that the choice of one stage's schedule depends on. It is copied to try other limits.
#[derive(Clone, Copy)]
pub struct Scheduler<'a> {
    pub graph: &'a Graph,
    pub hulls: &'a [Option<Region>],
    pub limits: Limits,
    pub subgraph: &'a Subgraph,
    pub domain: &'a Region,
    pub output: StageOutput<'a>,
    pub method: Method,
    /// The node that the stage is for. Of a sink, the first that it reads.
    pub node: &'a Node,
    /// Under [`Method::Merge`].
    pub task: Option<&'a Task<'a>>,
    /// What is being tried, for a stage that decodes chunks.
    pub chunk_walk: Option<ChunkWalk>,
}

/// A schedule, with what the simulation has found of it.
pub struct PricedSchedule {
    pub schedule: Schedule,
    pub estimate: Estimate,
    pub outcome: SimulationOutcome,
}

impl Scheduler<'_> {
    /// The cheapest schedule. Its time is infinite if the stage cannot run as it is.
    pub fn best(&self) -> PricedSchedule {
        if self.subgraph.whole_chunks.is_some() && self.chunk_walk.is_none() {
            return self.best_over_chunks();
        }
        let mut preferences = self.subgraph.preferences.clone();
        if self.method == Method::Feed {
            // Its blocks are runs anyway, and only grow by what its roots prefer.
            preferences.push(Dims::from_elem(1, self.domain.shape.len()));
        } else if let Some(chunks) = self
            .subgraph
            .whole_chunks
            .as_ref()
            .filter(|_| self.fills_by_key())
        {
            // The chunks under a piece of a keyed fold are too many to keep decoded for the next.
            preferences = [chunks.clone()].into_iter().collect();
        } else if self.computes_any(|op| matches!(op, Op::Neighbourhood(_))) {
            // As many whole rows as stay in cache share their halo, and are still one run.
            let elements = cost::CACHED_BYTES / self.widest_root();
            preferences.push(Tiles::band_shape(&self.domain.shape, elements));
        }
        let mut best: Option<PricedSchedule> = None;
        for preferred in &preferences {
            let mut unit = self.widest_root();
            // What an element takes at the widest point shows only in a simulation.
            for _ in 0..3 {
                let candidate = self.candidate(preferred, unit);
                let found = candidate.outcome.largest_wanted / count(&candidate.schedule.piece);
                let is_final = found <= 2 * unit || candidate.outcome.largest_wanted <= PIECE_BYTES;
                unit = found;
                if best
                    .as_ref()
                    .is_none_or(|it| candidate.estimate.time < it.estimate.time)
                {
                    best = Some(candidate);
                }
                if is_final {
                    break;
                }
            }
        }
        let mut best = best.expect("there is always a first preference");
        if self.fills_by_key() && self.subgraph.whole_chunks.is_none() {
            // A small box of a keyed fold can be much work, so smaller ones are tried for the threads.
            for preferred in &preferences {
                for factor in [4, 16, 64] {
                    let finer = self.candidate(preferred, factor * self.widest_root());
                    if finer.estimate.time < best.estimate.time {
                        best = finer;
                    }
                }
            }
        }
        // A lane or a matrix that is too large for one thread's share may fit that of fewer.
        let has_cores = |op: &Op| matches!(op, Op::Batched(_)) && op.order().is_none();
        if best.estimate.time.is_infinite()
            && self.limits.threads > 1
            && self.computes_any(has_cores)
        {
            let limits = Limits {
                threads: self.limits.threads / 2,
                ..self.limits
            };
            let mut on_fewer = Self { limits, ..*self }.best();
            on_fewer.estimate.time *= 2.0;
            return on_fewer;
        }
        best.estimate.memory_bytes += self.fed_bytes();
        if self.subgraph.depth > MOST_DEPTH || self.fed_bytes() > self.limits.working / 4 * 3 {
            best.estimate.time = f64::INFINITY;
        }
        best
    }

    /// Whether the stage computes boxes of a keyed fold.
    pub(super) fn fills_by_key(&self) -> bool {
        self.computes_any(|op| matches!(op, Op::Keyed { .. }))
    }

    fn computes_any(&self, is_such: impl Fn(&Op) -> bool) -> bool {
        let mut steps = self.subgraph.steps.iter();
        steps.any(|step| step.role == StepRole::Compute && is_such(&self.graph[step.node].op))
    }

    /// The bytes that the folds hold, if the stage feeds a bundle.
    pub(super) fn fed_bytes(&self) -> usize {
        match &self.node.op {
            Op::Bundle(foldings) => fed_bytes(foldings),
            _ => 0,
        }
    }

    fn root_widths(&self) -> impl Iterator<Item = usize> {
        let (graph, steps) = (self.graph, &self.subgraph.steps);
        let roots = self.subgraph.roots.iter();
        roots.map(|&root| graph[steps[root].node].dtype.width())
    }

    /// The bytes of an element of the stage's widest root.
    pub(super) fn widest_root(&self) -> usize {
        self.root_widths().max().unwrap_or(1)
    }

    /// The bytes that a worker holds for each element of its block.
    pub(super) fn block_width(&self) -> usize {
        match (self.method, self.output) {
            (Method::Fold, _) => 0,
            (Method::Feed, _) => self.root_widths().sum(),
            (Method::Merge, _) => self.task.map_or(0, Task::working_width),
            (_, StageOutput::Sink(Consumer::InOrder { spare, .. })) => {
                self.root_widths().sum::<usize>() + spare
            }
            // A chunk is copied out of its block, and then encoded.
            (_, StageOutput::Sink(Consumer::Chunks { .. })) => 3 * self.widest_root(),
            _ => self.widest_root(),
        }
    }

    /// The bytes for one worker. A stage behind a window works beside all those of its reader.
    pub(super) fn share(&self) -> usize {
        match self.output {
            StageOutput::Window => self.limits.for_windows() / 4,
            StageOutput::Sink(_) | StageOutput::Store(_) => {
                let left = self.limits.working.saturating_sub(self.fed_bytes());
                left.max(self.limits.working / 4) / self.limits.threads
            }
        }
    }

    /// Whether the stage follows something that arrives in order, and so must walk in that order.
    pub(super) fn reads_windows(&self) -> bool {
        let mut steps = self.subgraph.steps.iter();
        steps.any(|step| step.role == StepRole::Read(Medium::Window))
    }

    /// `unit` is the bytes that an element of the roots takes in the largest buffer.
    fn candidate(&self, preferred: &[usize], unit: usize) -> PricedSchedule {
        let mut schedule = match (&self.task, self.method) {
            (Some(task), _) => {
                let in_order = self.reads_windows();
                task.schedule(preferred, in_order, unit, self.subgraph.buffers)
            }
            (None, Method::Fold) => self.for_folding(preferred, unit),
            (None, _) => self.for_filling(preferred, unit, false),
        };
        self.shuffle(&mut schedule);
        if self.reads_windows() {
            return self.following_windows(schedule);
        }
        let usual = self.evaluate(schedule);
        let slides = |step: &StageStep| step.role == StepRole::Read(Medium::Sliding);
        if self.method != Method::Fill || !self.subgraph.steps.iter().any(slides) {
            return usual;
        }
        let in_bands = self.in_tall_bands(preferred, unit);
        match in_bands.estimate.time < usual.estimate.time {
            true => in_bands,
            false => usual,
        }
    }

    /// Whole rows of the output, for a stage that transposes a sliding file. Each block then maps
    /// all of that file in turn, so the blocks are as few as the budget allows.
    fn in_tall_bands(&self, preferred: &[usize], unit: usize) -> PricedSchedule {
        let is_plain_view = self.graph.nodes().len() == 2 && !self.subgraph.computes(self.graph);
        if !is_plain_view || !matches!(self.output, StageOutput::Sink(Consumer::Positioned)) {
            return self.evaluate(self.for_filling(preferred, unit, true));
        }
        // The plan holds nothing between blocks, and a view is copied straight into its block.
        let limits = Limits {
            working: self.limits.working + self.limits.held,
            held: 0,
            ..self.limits
        };
        let most = (limits.per_worker() / 8 * 7 / self.block_width()).max(1);
        let blocks = Sizing {
            shape: &self.domain.shape,
            preferred,
            usual: most.min(BLOCK_BYTES / self.block_width()),
            most,
        };
        let mut block = blocks.band();
        let cut = block
            .iter()
            .zip(&self.domain.shape)
            .rposition(|(side, len)| side < len);
        if let Some(axis) = cut.filter(|&axis| block[axis] > TURNED_ROWS) {
            block[axis] -= block[axis] % TURNED_ROWS;
        }
        Self { limits, ..*self }.evaluate(Schedule {
            piece: block.clone(),
            block,
            ..Schedule::default()
        })
    }

    fn for_filling(&self, preferred: &[usize], unit: usize, in_bands: bool) -> Schedule {
        let (share, buffers) = (self.share(), self.subgraph.buffers);
        let (width, block_width) = (self.widest_root(), self.block_width());
        let computes = self.subgraph.computes(self.graph);
        let pieces = Sizing {
            shape: &self.domain.shape,
            preferred,
            usual: (if computes {
                PIECE_BYTES
            } else {
                2 * PIECE_BYTES
            } / unit)
                .max(1),
            most: (share / (buffers * unit + block_width)).max(1),
        };
        // Long writes may need a large block. Filled in small pieces, it can take most of the share.
        let for_pieces = (count(&pieces.tile(1)) * unit * buffers).max(share / 4);
        let block_bytes = match self.output {
            StageOutput::Sink(&Consumer::InOrder { block_bytes, spare }) => {
                block_bytes * width / self.root_widths().sum::<usize>().max(spare)
            }
            _ if self.method == Method::Feed => BLOCK_BYTES * width / block_width,
            _ => BLOCK_BYTES,
        };
        let most = pieces
            .most
            .max(share.saturating_sub(for_pieces) / block_width);
        let usual = (block_bytes / width.max(unit / 8)).clamp(1, most);
        let (group, whole_chunks) = (self.group(), self.with_whole_chunks(preferred));
        let blocks = Sizing {
            shape: group.as_deref().unwrap_or(&self.domain.shape),
            preferred: &whole_chunks,
            usual,
            most,
        };

        let in_order =
            in_bands || matches!(self.method, Method::Carry | Method::Feed) || self.reads_windows();
        let block = match self.output {
            StageOutput::Sink(Consumer::Boxes { shape }) => Sizing { shape, ..blocks }.tile(1),
            StageOutput::Sink(Consumer::Chunks { shape }) => {
                blocks.in_multiples_of(shape, in_order)
            }
            StageOutput::Sink(Consumer::InOrder { .. }) | StageOutput::Window => blocks.band(),
            _ if in_order => blocks.band(),
            StageOutput::Store(Place::Memory) => blocks.tile((4096 / width).min(usual)),
            StageOutput::Store(Place::Disk) | StageOutput::Sink(Consumer::Positioned) => {
                blocks.tile((cost::LONG_WRITE / width).min(usual))
            }
        };
        // Elements that are only moved need no cache between two steps.
        let is_one_piece = !computes && count(&block) <= pieces.most.min(4 * usual);
        let piece = match is_one_piece {
            true => block.clone(),
            false => Sizing {
                shape: &block,
                ..pieces
            }
            .tile(1),
        };
        Schedule {
            leading_axis: blocks
                .leading_axis(&block)
                .filter(|_| !self.is_band(&block) && group.is_none()),
            group: group.clone(),
            block,
            piece,
            ..Schedule::default()
        }
    }

    fn is_band(&self, shape: &[usize]) -> bool {
        Tiles::is_band(&self.domain.shape, shape)
    }

    fn for_folding(&self, preferred: &[usize], unit: usize) -> Schedule {
        let axis = self.node.lane_axis().unwrap_or_default();
        let [_, _, inner] = self.domain.around(axis);
        // Three buffers are for states: those of a segment, those so far, and their results.
        let limit = self.share() / (self.subgraph.buffers + 4);
        let mut most = (limit / unit.max(self.node.widest)).max(1);
        if self.chunk_walk.is_some() {
            // Each lane that is left for later has its chunks decoded again, so count closely.
            most = most
                .max(self.share() / ((self.subgraph.buffers + 1) * unit + 3 * self.node.widest));
        }
        let several_rows = (FOLDED_ROWS * inner).min(BLOCK_BYTES / unit);
        let mut preferred = Dims::from_slice(preferred);
        let follows_stream = self.reads_windows();
        if inner > 1 && !follows_stream {
            preferred[axis] = preferred[axis].max(FOLDED_ROWS / 4);
        }
        let mut usual = (PIECE_BYTES / unit).max(several_rows).max(1);
        if follows_stream {
            usual = usual.max(inner);
        }
        let pieces = Sizing {
            shape: &self.domain.shape,
            preferred: &preferred,
            usual,
            most,
        };
        let piece = match self.lanes_of_whole_chunks(axis) {
            _ if follows_stream => pieces.band(),
            Some(lanes) => {
                let shape = &Region::whole(&lanes)
                    .with_range(axis, 0..self.domain.shape[axis])
                    .shape;
                Sizing {
                    shape,
                    preferred: &lanes,
                    ..pieces
                }
                .tile(1)
            }
            None => pieces.tile(1),
        };
        self.in_segments(piece)
    }

    /// A fold's block is one segment of the lanes of a piece.
    pub(super) fn in_segments(&self, mut piece: Dims) -> Schedule {
        let axis = self.node.lane_axis().unwrap_or_default();
        let (len, inner) = (self.domain.shape[axis], count(&self.node.shape[axis + 1..]));
        if inner == 1 && piece[axis] < len {
            piece[axis] = (piece[axis] / PIECE).max(1) * PIECE;
        }
        let mut block = piece.clone();
        block[axis] = segment_len(inner).min(len);
        piece[axis] = piece[axis].min(block[axis]);
        Schedule {
            block,
            piece,
            leading_axis: Some(axis),
            ..Schedule::default()
        }
    }

    /// Under a seed, makes the pieces some other legal shape.
    fn shuffle(&self, schedule: &mut Schedule) {
        let salt = self.subgraph.steps.last().map_or(0, |step| step.node) << 20;
        let Some(axis) = self.limits.draw(salt + 1, 2 * schedule.piece.len()) else {
            return;
        };
        if let Some(side) = schedule.piece.get_mut(axis) {
            *side = side.div_ceil(2 + self.limits.draw(salt + 2, 3).unwrap_or(0));
            if self.method == Method::Fold {
                *schedule = self.in_segments(schedule.piece.clone());
            }
        }
    }
}
