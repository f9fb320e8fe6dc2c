//! A plan, and what it is made from, as plain data.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::graph::{Graph, NodeId};
use crate::kernel::random;
use crate::layout::{Dims, Region, Tiles};

/// What a plan may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub threads: usize,
    /// Bytes for the buffers of all workers together.
    pub working: usize,
    /// Bytes for what is held between blocks: stored values and windows.
    pub held: usize,
    /// Bytes of files that may be mapped at once.
    pub mapped: usize,
    /// Whether the files that are too large for that can be read through [`Medium::Sliding`].
    pub may_slide: bool,
    /// For tests: choose among legal plans by this seed, rather than by cost.
    pub seed: Option<u64>,
}

impl Limits {
    /// The bytes of buffers that each worker may hold.
    pub(super) fn per_worker(self) -> usize {
        self.working / self.threads
    }

    /// The part of `held` that windows may take. Stored values have the rest.
    pub(super) fn for_windows(self) -> usize {
        self.held / 4
    }

    /// A number below `bound` that the seed gives for one decision, if there is a seed.
    pub(super) fn draw(self, decision: usize, bound: usize) -> Option<usize> {
        let fraction = random::uniform(self.seed?, decision, 53);
        Some((fraction * bound as f64) as usize)
    }

    /// Whether to take a change that makes the cost `after` rather than `before`.
    pub(super) fn prefers(self, after: f64, before: f64, decision: usize) -> bool {
        // A test must still end.
        let tolerated = before + (20.0 * before).min(1e6);
        match self.draw(decision, 2) {
            Some(coin) => coin == 0 && after.is_finite() && after < tolerated,
            None => after < before,
        }
    }
}

/// How the outputs of a graph are consumed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Consumer {
    /// Blocks of any shape, in any order, each written to its place in a file.
    Positioned,
    /// Runs of the row-major order, first to last.
    InOrder {
        /// The size of block that suits the consumer.
        block_bytes: usize,
        /// The bytes that it needs of its own for each element of a block.
        spare: usize,
    },
    /// Blocks that are made of whole chunks of this shape, in any order.
    Chunks { shape: Dims },
    /// Each box of this shape by a plan of its own. Only for asking whether a value that is cut
    /// into parts should be stored first.
    Boxes { shape: Dims },
}

/// How a graph is computed. `graph` may be a rewrite of the one that was given, with the same outputs.
#[derive(Debug)]
pub struct Plan {
    pub graph: Graph,
    /// Each after those that it reads. The last one feeds the sink.
    pub stages: Arc<[Stage]>,
    pub estimate: Estimate,
}

/// What a stage or a whole plan is expected to cost.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Estimate {
    /// Nanoseconds of one core, roughly. Infinite for what cannot run.
    pub time: f64,
    /// The bytes of the elements that are asked of sources.
    pub read_bytes: f64,
    /// Written to temporary files.
    pub spill_bytes: usize,
    /// The most that is held at once.
    pub memory_bytes: usize,
}

/// One walk over a node.
#[derive(Debug)]
pub struct Stage {
    pub target: Target,
    pub method: Method,
    /// The box that is walked over: all that later stages need.
    pub domain: Region,
    /// The nodes that it computes or reads, each after its inputs.
    pub steps: Vec<StageStep>,
    /// The steps whose values are taken over the domain.
    pub roots: SmallVec<[usize; 2]>,
    pub schedule: Schedule,
    pub estimate: Estimate,
    /// Stored values that no later stage reads.
    pub frees: Vec<NodeId>,
}

/// Where the values of a stage go.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Sink,
    /// They are kept. `span` is the row-major positions of the node that get room.
    Store {
        node: NodeId,
        place: Place,
        span: Range<usize>,
    },
    /// The stage is no pass of its own. Its readers pull it along, and see only its latest values.
    Window {
        node: NodeId,
    },
}

/// Where a stored value lies: in memory, or spilled to a temporary file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Memory,
    Disk,
}

/// How the values of a stage's roots become its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// They are the result.
    Fill,
    /// The target is a reduction of each root, along one axis. Segments of a lane are folded side by
    /// side and merged in order, so a lane may have any length.
    Fold,
    /// The target is a bundle of folds of the roots. Blocks are runs of the row-major order, which are
    /// computed side by side and given to every fold in order.
    Feed,
    /// The target is a scan of the root. Blocks go one after the other, and carry their totals on.
    Carry,
    /// The target is an order of the root. Blocks are sorted into runs, which are stored and then
    /// merged, so a lane may have any length.
    Merge,
}

/// A node's part in one stage.
#[derive(Debug, Clone)]
pub struct StageStep {
    pub node: NodeId,
    pub role: StepRole,
    /// For a computed node, the step of each input.
    pub inputs: SmallVec<[usize; 3]>,
    /// How long a box should be on each axis to be had without waste.
    pub preferred: Dims,
    /// How many of its boxes are kept while a piece is computed, for readers that ask again.
    pub cached: usize,
}

/// How a stage gets the values of one of its nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepRole {
    /// Fused: computed a box at a time, when a reader asks.
    Compute,
    /// A source, or the result of another stage.
    Read(Medium),
    /// An input of which nothing is needed.
    Unused,
}

/// Where a stage reads values that it does not compute. Each has its prices in `cost`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Memory,
    /// A file that is read by requests.
    File,
    /// A file that is mapped, for scattered reads.
    Mapped,
    /// A file that is too large for that, and is mapped a few huge pages at a time.
    Sliding,
    /// A file on another machine.
    Distant,
    /// The latest part of something that arrives in order.
    Window,
}

/// How a stage's domain is cut up.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Schedule {
    /// The shape of one job for one worker.
    pub block: Dims,
    /// The shape of the boxes in which a block is computed, so that they stay in cache.
    pub piece: Dims,
    /// The shape of the boxes whose blocks are all done before any of the next, so that their
    /// chunks stay decoded meanwhile.
    pub group: Option<Dims>,
    /// The bytes of decoded chunks that may be kept.
    pub chunk_room: usize,
    /// The axis along which blocks follow each other first, if not the last.
    pub leading_axis: Option<usize>,
    /// The axes that are walked from their far end, to follow a stream.
    pub reversed: Dims,
    pub workers: usize,
    /// The most bytes in one of a worker's buffers.
    pub limit: usize,
    pub merging: Option<Merging>,
}

/// How the runs of a [`Method::Merge`] become its result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merging {
    /// The part of each lane's result that later stages need.
    pub wanted: Range<usize>,
    /// The runs of the blocks, and then those that each merge but the last makes of them.
    pub levels: Vec<Runs>,
    /// The most values that a worker merges at once.
    pub job: usize,
    pub workers: usize,
    /// Where the runs are stored.
    pub place: Place,
}

/// How one lane is cut into sorted runs, which are stored one after the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Runs {
    /// The length of the lane.
    pub lane: usize,
    /// The values of the lane that each run but the last was made from.
    pub span: usize,
    /// The most that a run keeps of them.
    pub kept: usize,
}

impl Runs {
    /// How many runs a lane has.
    pub fn count(self) -> usize {
        self.lane.div_ceil(self.span)
    }

    /// Where a run lies among the values that are stored for its lane.
    pub fn range(self, run: usize) -> Range<usize> {
        let start = run * self.span.min(self.kept);
        start..start + (self.lane - run * self.span).min(self.span).min(self.kept)
    }

    /// The values that are stored for a lane.
    pub fn stored(self) -> usize {
        self.range(self.count() - 1).end
    }
}

impl Schedule {
    /// Whether the blocks follow each other in the row-major order of `domain`. For a fold, `folded` is the
    /// axis along which its blocks follow each other.
    pub(super) fn is_in_order(&self, domain: &[usize], folded: Option<usize>) -> bool {
        let is_whole_inside = |axis: usize| self.block[axis + 1..] == domain[axis + 1..];
        Tiles::is_band(domain, &self.block)
            && self.group.is_none()
            && folded
                .is_none_or(|axis| is_whole_inside(axis) && Tiles::is_band(domain, &self.piece))
    }
}

impl Stage {
    /// The blocks in their order, as boxes of the walk. [`Stage::locate`] says where one lies.
    pub fn walk(&self) -> impl Iterator<Item = Region> {
        let Schedule { block, group, .. } = &self.schedule;
        let whole = Region::whole(&self.domain.shape);
        let groups = group.clone().map(|group| Tiles::new(whole, group));
        let grouped = groups.into_iter().flat_map(Tiles::into_regions);
        let tiles = grouped.map(|group| Tiles::new(group, block.clone()));
        let ungrouped = group.is_none().then(|| self.blocks());
        tiles.chain(ungrouped).flat_map(Tiles::into_regions)
    }

    /// The blocks in their order, if the schedule has no groups. Only a [`Method::Fill`] can have groups.
    pub fn blocks(&self) -> Tiles {
        let whole = Region::whole(&self.domain.shape);
        let blocks = Tiles::new(whole, self.schedule.block.clone());
        match self.schedule.leading_axis {
            Some(axis) => blocks.along(axis),
            None => blocks,
        }
    }

    /// The box of the roots that a box of the walk stands for.
    pub fn locate(&self, walked: &Region) -> Region {
        walked.placed_in(&self.domain, &self.schedule.reversed)
    }

    /// The steps that the stage reads through windows.
    pub fn windows(&self) -> impl Iterator<Item = usize> {
        let is_window = |&step: &usize| self.steps[step].role == StepRole::Read(Medium::Window);
        (0..self.steps.len()).filter(is_window)
    }

    /// Whether the stage's blocks follow each other in the row-major order of the walk, so that all that is
    /// still to come lies after the present one.
    pub fn walks_in_order(&self) -> bool {
        let lane_axis = self
            .schedule
            .leading_axis
            .filter(|_| self.method == Method::Fold);
        self.schedule.is_in_order(&self.domain.shape, lane_axis)
    }

    /// Whether the stage runs on its own, and is not pulled along behind a window.
    pub fn is_pass(&self) -> bool {
        !matches!(self.target, Target::Window { .. })
    }
}
