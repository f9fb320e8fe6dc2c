//! How a keyed fold goes through its rows. The executor follows these rules, and the simulation
//! prices them.

use super::request::TOLERATED_WASTE;
use crate::graph::{Folding, Op};
use crate::layout::{Dims, Region, Tiles, count};

/// The values that are loaded at a time stay in L2, and so does a table that slides.
const CACHED_BYTES: usize = 256 << 10;
/// A run of the input that is worth a request.
const LONG_RUN_BYTES: usize = 32 << 10;

/// The shape of the boxes of values that a box of a keyed fold loads. `rows` is how many it has to
/// go through, and `limit` the most bytes in a buffer.
pub fn loaded_shape(region: &Region, axis: usize, rows: usize, width: usize, limit: usize) -> Dims {
    let (room, row_bytes) = (
        limit.min(CACHED_BYTES),
        count(&region.shape[axis + 1..]) * width,
    );
    let long_run = (rows * row_bytes).min(LONG_RUN_BYTES).max(row_bytes);
    let mut shape = Tiles::band_shape(&region.shape[..axis], (room / long_run).max(1));
    // The keys of the rows need a buffer too.
    let fitting = (room / (count(&shape) * row_bytes)).min(limit / size_of::<i64>());
    shape.push(fitting.clamp(1, rows));
    shape.extend_from_slice(&region.shape[axis + 1..]);
    shape
}

/// Whether rows of so many bytes are long enough to leave out those of other groups.
pub fn skips_rows(row_bytes: usize) -> bool {
    row_bytes >= TOLERATED_WASTE
}

/// How many groups have states at once, where a fold is fed its rows in order.
pub fn open_groups(folding: &Folding) -> usize {
    let Op::Keyed {
        axis,
        ref membership,
        ..
    } = folding.op
    else {
        return 1;
    };
    let [_, groups, columns] = Region::whole(&folding.shapes[1]).around(axis);
    match membership.is_sorted() {
        true => (CACHED_BYTES / 16 / (columns * folding.state_width())).clamp(1, groups),
        false => groups,
    }
}
