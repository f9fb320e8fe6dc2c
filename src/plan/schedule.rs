//! In what blocks and pieces one stage goes.
//!
//! A few shapes are proposed from the extents that the stage's nodes prefer. Each is simulated, and
//! the cheapest wins. For a stage that reads windows, `following` then adapts it.

use super::cost;
use super::merging::Task;
use super::simulate::{Outcome, Simulation};
use super::stage::{Estimate, Limits, Medium, Method, Place, Role, Schedule, Sink};
use super::subgraph::Subgraph;
use super::tiling::{BLOCK_BYTES, PIECE_BYTES, Sizing};
use crate::graph::{Graph, Node};
use crate::kernel::fold::PIECE;
use crate::kernel::reduction::segment_len;
use crate::layout::{Dims, Region, Tiles, count};

/// The executor recurses through a stage, and its stack must stay small.
const MOST_DEPTH: usize = 64;
/// A stage of fewer nanoseconds is over before a second thread has started.
const WORTH_THREADS: f64 = 300e3;
/// Rows that are folded together, so that each state is fetched once for all of them.
const FOLDED_ROWS: usize = 16;

/// Where the blocks of a stage go, as far as that bears on their shape.
#[derive(Clone, Copy)]
pub enum Output<'a> {
    Sink(&'a Sink),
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

#[derive(Clone, Copy)]
pub struct ChunkWalk {
    pub traversal: Traversal,
    /// The bytes of decoded chunks that may be kept.
    pub room: usize,
}

#[derive(Clone, Copy)]
pub struct Scheduler<'a> {
    pub graph: &'a Graph,
    pub hulls: &'a [Option<Region>],
    pub limits: Limits,
    pub subgraph: &'a Subgraph,
    pub domain: &'a Region,
    pub output: Output<'a>,
    pub method: Method,
    /// The node that the stage is for. Of a sink, the first that it reads.
    pub node: &'a Node,
    /// Under [`Method::Merge`].
    pub task: Option<&'a Task<'a>>,
    /// What is being tried, for a stage that decodes chunks.
    pub chunk_walk: Option<ChunkWalk>,
}

pub struct Candidate {
    pub schedule: Schedule,
    pub estimate: Estimate,
    pub outcome: Outcome,
}

impl Scheduler<'_> {
    /// The cheapest schedule. Its time is infinite if the stage cannot run as it is.
    pub fn best(&self) -> Candidate {
        if self.subgraph.whole_chunks.is_some() && self.chunk_walk.is_none() {
            return self.best_over_chunks();
        }
        let mut best: Option<Candidate> = None;
        for preferred in &self.subgraph.preferences {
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
        if self.subgraph.depth > MOST_DEPTH {
            best.estimate.time = f64::INFINITY;
        }
        best
    }

    fn root_widths(&self) -> impl Iterator<Item = usize> {
        let (graph, steps) = (self.graph, &self.subgraph.steps);
        let roots = self.subgraph.roots.iter();
        roots.map(|&root| graph[steps[root].node].dtype.width())
    }

    fn widest_root(&self) -> usize {
        self.root_widths().max().unwrap_or(1)
    }

    /// The bytes that a worker holds for each element of its block.
    fn block_width(&self) -> usize {
        match (self.method, self.output) {
            (Method::Fold, _) => 0,
            (Method::Merge, _) => self.task.map_or(0, Task::working_width),
            (_, Output::Sink(Sink::InOrder { spare, .. })) => {
                self.root_widths().sum::<usize>() + spare
            }
            // A chunk is copied out of its block, and then encoded.
            (_, Output::Sink(Sink::Chunks { .. })) => 3 * self.widest_root(),
            _ => self.widest_root(),
        }
    }

    /// The bytes for one worker. A stage behind a window works beside all those of its reader.
    fn share(&self) -> usize {
        match self.output {
            Output::Window => self.limits.for_windows() / 4,
            Output::Sink(_) | Output::Store(_) => self.limits.per_worker(),
        }
    }

    pub(super) fn reads_windows(&self) -> bool {
        let mut steps = self.subgraph.steps.iter();
        steps.any(|step| step.role == Role::Read(Medium::Window))
    }

    /// `unit` is the bytes that an element of the roots takes in the largest buffer.
    fn candidate(&self, preferred: &[usize], unit: usize) -> Candidate {
        let mut schedule = match (&self.task, self.method) {
            (Some(task), _) => {
                let in_order = self.reads_windows();
                task.schedule(preferred, in_order, unit, self.subgraph.buffers)
            }
            (None, Method::Fold) => self.for_folding(preferred, unit),
            (None, _) => self.for_filling(preferred, unit),
        };
        self.shuffle(&mut schedule);
        match self.reads_windows() {
            true => self.following_windows(schedule),
            false => self.evaluate(schedule),
        }
    }

    fn for_filling(&self, preferred: &[usize], unit: usize) -> Schedule {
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
            Output::Sink(&Sink::InOrder { block_bytes, spare }) => {
                block_bytes * width / self.root_widths().sum::<usize>().max(spare)
            }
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

        let in_order = self.method == Method::Carry || self.reads_windows();
        let block = match self.output {
            Output::Sink(Sink::Boxes { shape, .. }) => Sizing { shape, ..blocks }.tile(1),
            Output::Sink(Sink::Chunks { shape }) => blocks.in_multiples_of(shape, in_order),
            Output::Sink(Sink::InOrder { .. }) | Output::Window => blocks.band(),
            _ if in_order => blocks.band(),
            Output::Store(Place::Memory) => blocks.tile((4096 / width).min(usual)),
            Output::Store(Place::Disk) | Output::Sink(Sink::Positioned) => {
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
        let axis = self.node.op.lane_axis().unwrap_or_default();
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
        let axis = self.node.op.lane_axis().unwrap_or_default();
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

    /// Completes a schedule, and prices it.
    pub(super) fn evaluate(&self, mut schedule: Schedule) -> Candidate {
        let block_bytes = count(&schedule.block) * self.block_width();
        let own_buffers = match self.method {
            Method::Fill | Method::Merge => 0,
            Method::Fold | Method::Carry => 4,
        };
        let for_buffers = self.share().saturating_sub(block_bytes);
        let mut buffers = self.subgraph.buffers + own_buffers;
        let (sample, calls) = self.typical_piece(&schedule);
        let mut outcome;
        loop {
            // The widest element always fits.
            schedule.limit = (for_buffers / buffers).max(16);
            let simulation = Simulation {
                graph: self.graph,
                hulls: self.hulls,
                steps: &self.subgraph.steps,
                limit: schedule.limit,
            };
            outcome = simulation.run(&self.subgraph.roots, &sample, calls);
            let cached: usize = outcome.uses.iter().map(|step| step.cached).sum();
            if self.subgraph.buffers + own_buffers + cached <= buffers {
                break;
            }
            buffers = self.subgraph.buffers + own_buffers + cached;
        }
        let is_serial = self.method == Method::Carry || schedule.workers == 1;
        if outcome.time > WORTH_THREADS && !is_serial {
            self.spread(&mut schedule, outcome.requests);
        }
        let blocks = Tiles::new(Region::whole(&self.domain.shape), schedule.block.clone()).len();
        let mut time = cost::STAGE + outcome.time + self.own_time(&schedule, blocks, calls);
        if schedule.workers == 0 {
            // Encoding a chunk takes far longer than the plan can know.
            let encodes = matches!(self.output, Output::Sink(Sink::Chunks { .. }));
            schedule.workers = if time + outcome.uncached.time > WORTH_THREADS || encodes {
                self.limits.threads.min(blocks)
            } else {
                1
            };
        }
        // Work that only one core can do counts for more.
        if time > WORTH_THREADS && self.limits.threads > 1 && (is_serial || blocks == 1) {
            time *= 1.3;
        }
        // Requests that wait for each other count in full.
        let side_by_side = outcome.requests.min(self.limits.threads as f64);
        time *= (side_by_side / schedule.workers as f64).max(1.0);
        let (decoded, cache_bytes) = self.decoding(&mut schedule, &sample, outcome.uncached);
        time += decoded.time;
        let piece_bytes = count(&schedule.piece) * self.widest_root();
        let in_buffers = buffers * outcome.largest.max(piece_bytes).min(schedule.limit);
        let mut estimate = Estimate {
            time,
            read_bytes: outcome.read_bytes + decoded.bytes,
            spill_bytes: 0,
            memory_bytes: schedule.workers * (block_bytes + in_buffers) + cache_bytes,
        };
        if let (Some(task), Some(merging)) = (&self.task, &schedule.merging) {
            task.count_runs(merging, &mut estimate);
        }
        Candidate {
            schedule,
            estimate,
            outcome,
        }
    }

    /// Halves the blocks of a short but costly stage until every thread has some. If it makes many
    /// `requests` to other machines, the pieces are halved too.
    fn spread(&self, schedule: &mut Schedule, requests: f64) {
        let is_free = matches!(self.method, Method::Fill)
            && !matches!(
                self.output,
                Output::Sink(Sink::Boxes { .. } | Sink::Chunks { .. })
            );
        let keeps_order = self.reads_windows()
            || matches!(
                self.output,
                Output::Window | Output::Sink(Sink::InOrder { .. })
            );
        while is_free && self.domain.count() < 2 * self.limits.threads * count(&schedule.block) {
            let Schedule { block, piece, .. } = schedule;
            if block == piece
                && requests >= (2 * self.domain.count() / count(block)) as f64
                && let Some(side) = piece.iter_mut().find(|side| **side > 1)
            {
                *side = side.div_ceil(2);
            }
            let Some(axis) = (0..block.len()).find(|&axis| block[axis] > piece[axis]) else {
                return;
            };
            // A reader in order needs runs of the row-major order.
            if keeps_order && block[..axis].iter().any(|&side| side > 1) {
                return;
            }
            block[axis] = (block[axis].div_ceil(piece[axis]) / 2) * piece[axis];
        }
    }

    /// A piece from within the domain, and the number of pieces.
    fn typical_piece(&self, schedule: &Schedule) -> (Region, f64) {
        let (mut sample, mut calls) = (self.domain.clone(), 1.0);
        for (axis, &len) in self.domain.shape.iter().enumerate() {
            let (block, piece) = (schedule.block[axis], schedule.piece[axis]);
            let pieces = len / block * block.div_ceil(piece) + (len % block).div_ceil(piece);
            // A different place on each axis, or a value and its transpose would seem to coincide.
            let share = [0.5, 0.3, 0.7, 0.4, 0.6][axis % 5];
            let number = ((len.div_ceil(piece) - 1) as f64 * share).ceil() as usize;
            let side = len.div_ceil(pieces);
            sample.start[axis] += (number * piece).min(len - side);
            sample.shape[axis] = side;
            calls *= pieces as f64;
        }
        (sample, calls)
    }

    /// What the stage costs beyond getting the values of its roots.
    fn own_time(&self, schedule: &Schedule, blocks: usize, pieces: f64) -> f64 {
        let (width, elements) = (self.widest_root(), self.domain.count() as f64);
        let per_block = elements / count(&schedule.block) as f64;
        let mut time = blocks as f64 * cost::JOB;
        if self.method == Method::Fold {
            let axis = self.node.op.lane_axis().unwrap_or_default();
            let lanes = count(&schedule.piece) / schedule.piece[axis];
            let states = (lanes * self.node.widest) as f64 * 2.0 * cost::COPY;
            let results = (self.domain.count() / self.domain.shape[axis]) * self.node.dtype.width();
            time += elements * self.node.work + (pieces + blocks as f64) * states;
            time += pieces * cost::out_of_cache(count(&schedule.piece) * width);
            return match self.output {
                Output::Store(place) => time + cost::store(results, place),
                Output::Sink(_) | Output::Window => time,
            };
        }
        if let (Some(task), Some(merging)) = (&self.task, &schedule.merging) {
            let place = match self.output {
                Output::Store(place) => place,
                Output::Sink(_) | Output::Window => Place::Disk,
            };
            return time + task.time(merging, place);
        }
        if self.method == Method::Carry {
            time += elements * self.node.work;
        }
        if !Tiles::is_band(&schedule.block, &schedule.piece) {
            time += elements * width as f64 * cost::COPY;
        }
        let beyond_cache = (count(&schedule.block) * width).saturating_sub(4 * BLOCK_BYTES);
        time += per_block * beyond_cache as f64 * cost::MEMORY;
        // Unlike most values that are stored, these were much smaller where they came from.
        if matches!(self.output, Output::Store(Place::Disk)) && self.node.chunks().is_some() {
            time += cost::beyond_page_cache(self.domain.count() * width);
        }
        let write =
            |place| per_block * cost::write(&schedule.block, &self.node.shape, width, place);
        match self.output {
            Output::Store(place) => time + write(place),
            Output::Sink(Sink::Positioned) => time + write(Place::Disk),
            Output::Sink(_) | Output::Window => time,
        }
    }
}
