//! How one box of a gather gets at its elements. The executor does what is chosen here, and the
//! simulation prices the same choice.

use super::request::TOLERATED_WASTE;
use crate::graph::Node;
use crate::layout::{Layout, Region, count};

/// Bytes that a gather reads at a time to be picked from. They stay in L2 meanwhile.
pub const PICKED_RUN_BYTES: usize = 256 << 10;
/// A list this long is worth going through for each slab, which saves working out every position.
const LONG_LIST: usize = 1024;
/// Bytes that are computed for nothing between sparse picks.
const SHORT_GAP: usize = 64;

/// How the values that a gather picks from can be had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    /// They are computed when they are asked for, and may lie across their own sources.
    Computed,
    /// They are in memory, or mapped.
    Resident,
    /// They are stored, and cost a request each time.
    Requested,
}

/// One box of a gather, as what it wants of its source.
pub struct GatherBox<'a> {
    pub source: &'a Node,
    /// The box of the source from the least index to the greatest.
    pub around: &'a Region,
    pub axis: usize,
    /// How many indices there are along the axis.
    pub indices: usize,
    /// Whether each index picks a whole slab, rather than one element.
    pub by_slabs: bool,
}

/// The way in which a box of a gather is filled. A *cell* is what one index picks in one piece.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Picking {
    /// The box around the cells is loaded, in bands that fit a buffer.
    FromBoxes,
    /// The cells are copied from where they lie.
    InPlace,
    /// All from the first cell to the last is read as one run.
    FromOneRun,
    /// The cells are sorted, and read in runs that pass through gaps of up to so many bytes.
    FromSortedRuns { gap: usize },
}

impl GatherBox<'_> {
    /// The elements in a cell, and the number of cells.
    pub fn cells(&self) -> (usize, usize) {
        let (axis, around) = (self.axis, self.around);
        let slab = Layout::contiguous(&self.source.shape).region(around);
        let run = match self.by_slabs {
            true => Layout::from_axes(0, slab.axes().skip(axis + 1)).runs().0,
            false => 1,
        };
        (
            run,
            around.count() / around.shape[axis] / run * self.indices,
        )
    }

    /// Whether the cells lie close enough together to be asked for in runs.
    pub fn is_dense(&self) -> bool {
        let (run, cells) = self.cells();
        (self.around.count() / cells).saturating_sub(run) * self.source.dtype.width()
            <= TOLERATED_WASTE
    }

    /// Whether the indices serve as they are for each index of the axes before theirs. Otherwise the
    /// position of every cell is worked out, and all are picked at once.
    pub fn goes_slab_by_slab(&self) -> bool {
        let [outer, _, inner] = self.around.around(self.axis);
        self.by_slabs && self.cells().0 == inner && (outer == 1 || self.indices >= LONG_LIST)
    }

    /// The way to fill the box with buffers of at most `limit` bytes.
    pub fn picking(&self, supply: Supply, limit: usize) -> Picking {
        let (source, axis, width) = (self.source, self.axis, self.source.dtype.width());
        let [outer, len, inner] = self.around.around(axis);
        let slab_bytes = len * inner * width;
        let is_one_run = outer == 1 && inner == count(&source.shape[axis + 1..]);
        let suits_boxes = supply == Supply::Computed || (!is_one_run && slab_bytes <= limit);
        let worth_loading = (self.indices * (2 * inner * width).max(256)).max(TOLERATED_WASTE);
        if self.by_slabs && suits_boxes && slab_bytes <= worth_loading {
            return Picking::FromBoxes;
        }
        if supply == Supply::Resident {
            return Picking::InPlace;
        }
        let (run, cells) = self.cells();
        let (span, cells) = match self.goes_slab_by_slab() {
            true => (
                (len - 1) * count(&source.shape[axis + 1..]) + run,
                self.indices,
            ),
            false => (self.around.span(&source.shape).len(), cells),
        };
        if span * width <= limit && span * width / cells <= (run * width).max(TOLERATED_WASTE / 8) {
            return Picking::FromOneRun;
        }
        // Across a transposition, each element of a gap is a read of its own.
        let is_gap_dear = supply == Supply::Computed && !self.is_dense();
        Picking::FromSortedRuns {
            gap: if is_gap_dear {
                SHORT_GAP
            } else {
                TOLERATED_WASTE
            },
        }
    }
}
