//! The sorted runs of all lanes, as one pass writes them and the next reads them.

use std::ops::Range;

use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::kernel::sort::{Keying, Order};
use crate::plan::{Place, Runs};
use crate::storage::Scratch;

/// The bytes of a stored index.
pub const INDEX_WIDTH: usize = size_of::<i64>();

/// The runs of one level of a merge. Positions count values, through one lane after the other.
pub struct Level {
    pub runs: Runs,
    pub width: usize,
    pub keying: Keying,
    pub values: Scratch,
    /// For each value, its index in its lane, if that is what is wanted.
    pub indices: Option<Scratch>,
}

impl Level {
    /// Room for the runs of so many lanes, in memory or on disk.
    pub fn new(
        engine: &Engine,
        (order, dtype): (&Order, DType),
        (lanes, runs): (usize, Runs),
        place: Place,
    ) -> Result<Self> {
        let room = |width: usize| {
            let bytes = (lanes * runs.stored()).saturating_mul(width);
            match place {
                Place::Memory => Scratch::sized(engine, bytes),
                Place::Disk => Scratch::on_disk(engine, bytes),
            }
        };
        let has_indices = matches!(order, Order::Indices(_));
        Ok(Self {
            runs,
            width: dtype.width(),
            keying: Keying::new(dtype, order.direction()),
            values: room(dtype.width())?,
            indices: has_indices.then(|| room(INDEX_WIDTH)).transpose()?,
        })
    }

    /// Where the values of one run of a lane lie.
    pub fn positions(&self, lane: usize, run: usize) -> Range<usize> {
        let (first, within) = (lane * self.runs.stored(), self.runs.range(run));
        first + within.start..first + within.end
    }

    /// Reads the sort key of the value at a position.
    pub fn key_at(&self, position: usize) -> Result<i64> {
        let value = &mut [0; size_of::<u64>()][..self.width];
        self.values.read_at(value, position * self.width)?;
        Ok(self.keying.key(value))
    }
}
