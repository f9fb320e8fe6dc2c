//! Consuming a tensor by position: blocks of any shape, each written to its place.

use super::executor::{self, Phase};
use super::tiling::{SPILL_COST, Sizing, rereads};
use super::{Access, Engine, Place, Tensor, Workspace};
use crate::error::Result;
use crate::kernel;
use crate::layout::{Dims, Layout, Region, Tiles, count};
use crate::os::Buffer;

/// The first pass of a twin costs at least as much as reading the tensor this many times over.
const TWIN_COST: f64 = 2.0;

/// How a tensor is cut up for writing.
struct Blocks {
    tiles: Tiles,
    /// The shape of the reads that fill a block.
    piece: Dims,
    /// The most bytes in each buffer that those reads hold.
    limit: usize,
}

impl Blocks {
    /// `own_buffers` is how many blocks a worker holds.
    fn of(engine: &Engine, tensor: &Tensor, own_buffers: usize) -> Self {
        let grain = tensor.grain();
        let sizing = tensor.sizing(engine, &grain, own_buffers);
        let limit = engine.budget.buffer_limit(tensor.buffers() + own_buffers);
        if tensor.is_sequential() {
            let tiles = Tiles::bands(Region::whole(tensor.shape()), sizing.band());
            return Self {
                piece: tiles.shape().into(),
                tiles,
                limit,
            };
        }
        // Long writes may need a large block. Filled in small pieces, it can take most of a
        // worker's memory.
        let (share, width) = (engine.budget.buffer_limit(1), tensor.dtype().width());
        let for_pieces =
            (count(&sizing.piece()) * tensor.widest() * tensor.buffers()).max(share / 4);
        let tiles = Sizing {
            most: sizing.most.max(share.saturating_sub(for_pieces) / width),
            ..sizing
        }
        .tiles();
        let block = count(tiles.shape());
        if block <= sizing.most.min(4 * sizing.usual) {
            return Self {
                piece: tiles.shape().into(),
                tiles,
                limit,
            };
        }
        let limit = limit
            .min((share.saturating_sub(block * width) / tensor.buffers()).max(tensor.widest()));
        let piece = Sizing {
            shape: tiles.shape(),
            most: limit / tensor.widest(),
            ..sizing
        }
        .piece();
        Self {
            tiles,
            piece,
            limit,
        }
    }

    fn fill(
        &self,
        tensor: &Tensor,
        region: &Region,
        block: &mut Buffer,
        work: &Workspace,
    ) -> Result<()> {
        block.reset(region.count() * tensor.dtype().width());
        let pieces = Tiles::new(Region::whole(&region.shape), self.piece.clone());
        if pieces.len() == 1 {
            return tensor.read(region, block, work);
        }
        let (part, dense) = (
            tensor.with_layout(tensor.layout().region(region)),
            Layout::contiguous(&region.shape),
        );
        pieces
            .iter()
            .try_for_each(|piece| part.read_into(&piece, block, &dense.region(&piece), work))
    }
}

impl Tensor {
    /// The tensor as `write_through` reads it, and the axes on which it runs against the output.
    pub fn positioned(&self, engine: &Engine) -> (Self, Dims) {
        let (direct, reversed) = self.run_forwards(engine);
        self.cheaper_twin(engine, &direct)
            .map_or((direct, reversed), |twin| (twin, Dims::new()))
    }

    /// This tensor's twin, if that is faster to write by position than `direct`, which has the same
    /// values.
    pub(super) fn cheaper_twin(&self, engine: &Engine, direct: &Self) -> Option<Self> {
        let cost = |tensor: &Self, earlier_passes: f64| {
            let spilled: f64 = tensor
                .stages(engine)
                .iter()
                .map(|stage| stage.bytes_on_disk as f64)
                .sum();
            tensor.rereads_by_position(engine)
                + earlier_passes.max(SPILL_COST * spilled / self.bytes() as f64)
        };
        self.twin()
            .filter(|twin| self.count() > 0 && cost(twin, TWIN_COST) < cost(direct, 0.0))
    }

    pub(super) fn rereads_by_position(&self, engine: &Engine) -> f64 {
        rereads(&self.grain(), &Blocks::of(engine, self, 1).piece)
    }

    fn run_forwards(&self, engine: &Engine) -> (Self, Dims) {
        // A stream that is only reversed needs no spill: its first block is simply written last in
        // the file.
        let reversed = self.layout().reversed_axes();
        let forward = self.with_layout(self.layout().flipped(&reversed));
        if self.is_sequential()
            && self.count() > 0
            && !reversed.is_empty()
            && forward.layout().look_back(self.rank()) == 0
        {
            return (forward.accessible(engine, Access::InOrder), reversed);
        }
        (self.accessible(engine, Access::InOrder), Dims::new())
    }

    /// Writes the elements in row-major order, with no gaps.
    pub fn write_dense(
        &self,
        engine: &Engine,
        label: &'static str,
        place: &dyn Place,
    ) -> Result<()> {
        let tensor = self.unreshaped();
        tensor.write_through(engine, label, place, &Layout::contiguous(tensor.shape()))
    }

    /// Writes every element to its place in `target`, a layout of the same shape whose offsets
    /// ascend.
    pub fn write_through(
        &self,
        engine: &Engine,
        label: &'static str,
        place: &dyn Place,
        target: &Layout,
    ) -> Result<()> {
        if self.count() == 0 {
            return Ok(());
        }
        let (tensor, reversed) = self.positioned(engine);
        tensor.prepare(engine)?;
        let (width, target) = (self.dtype().width(), target.flipped(&reversed));
        let blocks = Blocks::of(engine, &tensor, 1 + usize::from(!reversed.is_empty()));
        let progress = engine.progress(Some(label), Some(self.bytes()));
        let step = |(work, block): &mut (Workspace, Buffer), region: &Region, phase: Phase| {
            if phase == tensor.phase() {
                blocks.fill(&tensor, region, block, work)?;
            }
            if phase == Phase::InOrder {
                return Ok(());
            }
            progress.advance(block.len());
            let to = target.region(region).flipped(&reversed);
            if reversed.is_empty() {
                return place.write(width, block, &to);
            }
            let (mut turned, dense) = (work.buffer(block.len()), Layout::contiguous(&region.shape));
            kernel::copy(width, block, &dense.flipped(&reversed), &mut turned, &dense);
            place.write(width, &turned, &to)
        };
        let new_worker = || {
            (
                Workspace::with_limit(engine, blocks.limit),
                Buffer::default(),
            )
        };
        executor::run_each(
            engine.budget.threads.min(blocks.tiles.len()),
            new_worker,
            blocks.tiles.iter(),
            step,
            None,
        )
    }
}
