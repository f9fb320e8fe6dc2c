//! A scan whose blocks go one after the other, each starting from the totals of the one before.
//!
//! Only the lanes of one slab are open at a time, so the totals take one row, however long the axis.

use std::ops::Range;

use super::binding::{BoundStage, Worker};
use super::window::Producer;
use crate::error::Result;
use crate::graph::{Node, Op};
use crate::kernel::scan::{self, Scan, ScanPiece};
use crate::layout::{Region, Tiles, unravel};
use crate::os::Buffer;
use crate::storage::Scratch;

/// A scan that is computed block by block, in row-major order.
pub struct Carry<'a> {
    /// The stage, whose root is the scan's input.
    bound: BoundStage<'a>,
    node: &'a Node,
    worker: Worker<'a>,
    kernel: Scan,
    axis: usize,
    blocks: Tiles,
    next_block: usize,
    totals: Option<Scratch>,
}

impl<'a> Carry<'a> {
    /// Starts before the first block. `node` is the scan that the stage is for.
    pub fn new(bound: BoundStage<'a>, node: &'a Node) -> Self {
        let Op::Scan { running, axis, .. } = node.op else {
            unreachable!("only a scan carries totals");
        };
        Self {
            kernel: scan::scan(running, node.dtype).expect("the dtype has been checked"),
            worker: bound.worker(),
            blocks: bound.stage.blocks(),
            bound,
            node,
            axis,
            next_block: 0,
            totals: None,
        }
    }

    /// Computes the next block, and says which box of the scan it is.
    pub fn next(&mut self, data: &mut Buffer) -> Result<Option<Region>> {
        if self.next_block == self.blocks.len() {
            return Ok(None);
        }
        let (walked, domain) = (self.blocks.get(self.next_block), &self.bound.stage.domain);
        let (axis, width, position) = (
            self.axis,
            self.node.dtype.width(),
            walked.position(&domain.shape),
        );
        self.next_block += 1;
        self.bound.reach(&self.worker, position)?;
        data.reset(walked.count() * width);
        self.bound.fill(&self.worker, &walked, &mut [data])?;

        let ([_, lane_len, lanes], [_, len, inner]) = (domain.around(axis), walked.around(axis));
        let mut totals = self.worker.work.buffer(data.len() / len);
        let (offset, fresh) = (position % lanes * width, walked.start[axis] == 0);
        if let Some(kept) = self.totals.as_ref().filter(|_| !fresh) {
            kept.read_at(&mut totals, offset)?;
        }
        (self.kernel)(ScanPiece {
            data,
            totals: &mut totals,
            len,
            inner,
            fresh,
        });
        if walked.range(axis).end < lane_len {
            let kept = match self.totals.take() {
                Some(kept) => kept,
                None => Scratch::sized(self.bound.engine, lanes * width)?,
            };
            self.totals.insert(kept).write_at(&totals, offset)?;
        }
        Ok(Some(self.bound.stage.locate(&walked)))
    }
}

impl Producer for Carry<'_> {
    /// The domain of a scan behind a window is one run of it.
    fn produce(&mut self, wanted: Range<usize>, buffer: &mut Buffer) -> Result<Range<usize>> {
        // Slabs that nobody wants can be skipped, but not the start of the one that is wanted.
        let domain = &self.bound.stage.domain;
        let [_, len, inner] = domain.around(self.axis);
        let position = wanted
            .start
            .saturating_sub(domain.position(&self.node.shape));
        let slab_start = unravel(position - position % (len * inner), &domain.shape);
        self.next_block = self.next_block.max(self.blocks.number_at(&slab_start));
        let region = self
            .next(buffer)?
            .expect("nothing is wanted beyond the domain");
        Ok(region.span(&self.node.shape))
    }

    fn finish(&mut self) -> Result<()> {
        self.totals = None;
        self.bound.finish()
    }
}
