//! All that an operator can do to get at its inputs, which are known by their numbers.

use std::ops::Range;

use crate::engine::Workspace;
use crate::error::Result;
use crate::exec::values::Values;
use crate::graph::Node;
use crate::kernel::gather::{Cells, Picks};
use crate::layout::{Layout, Region};
use crate::plan::picking::Supply;

/// The inputs of one operation. Every request must lie within the operation's reach.
pub trait Inputs {
    /// An input's node, of which only the dtype and the shape may be relied on.
    fn node(&self, input: usize) -> &Node;

    /// Where buffers come from. None may be larger than the workspace's limit.
    fn work(&self) -> &Workspace<'_>;

    /// How an input's values can be had.
    fn supply(&self, input: usize) -> Supply;

    /// The dense values of a box.
    fn load(&self, input: usize, region: &Region) -> Result<Values<'_>>;

    /// Writes a box through a view of `dst`.
    fn read_into(&self, input: usize, region: &Region, dst: &mut [u8], to: &Layout) -> Result<()>;

    /// Fills `out` with a box, in row-major order.
    fn read(&self, input: usize, region: &Region, out: &mut [u8]) -> Result<()> {
        self.read_into(input, region, out, &Layout::contiguous(&region.shape))
    }

    /// Fills `out` with the elements from a row-major position on.
    fn read_run(&self, input: usize, start: usize, out: &mut [u8]) -> Result<()>;

    /// One entry of a list of `int64` that are not negative.
    fn entry(&self, input: usize, at: usize) -> Result<usize> {
        let mut entry = 0;
        self.read_run(input, at, bytemuck::bytes_of_mut(&mut entry))?;
        Ok(entry)
    }

    /// Among some entries of such a list that ascends, the first that is `least` or more; their end
    /// if none is.
    fn first_from(&self, input: usize, mut entries: Range<usize>, least: usize) -> Result<usize> {
        while !entries.is_empty() {
            let middle = entries.start + entries.len() / 2;
            match self.entry(input, middle)? < least {
                true => entries.start = middle + 1,
                false => entries.end = middle,
            }
        }
        Ok(entries.start)
    }

    /// Fills `out` with the cells that are picked, the least of which is at the row-major position
    /// `first`. The input's supply must be [`Supply::Resident`].
    fn take_resident(
        &self,
        input: usize,
        first: usize,
        cells: Cells,
        picks: Picks,
        out: &mut [u8],
    ) -> Result<()>;
}
