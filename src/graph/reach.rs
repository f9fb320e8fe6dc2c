//! What a box of an operation's output needs of an input, said axis by axis.

use std::ops::Range;

use super::bounds::IndexBounds;
use super::membership::Membership;

/// Evenly spaced indices on one axis, in ascending order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Steps {
    pub first: usize,
    pub len: usize,
    pub step: usize,
}

impl Steps {
    /// Which of the steps, counted from 0, lie in a range of the axis. Of 10, 13 and 16, the range `11..20`
    /// holds `1..3`.
    pub fn within(self, range: Range<usize>) -> Range<usize> {
        let below = |index: usize| index.saturating_sub(self.first).div_ceil(self.step);
        below(range.start).min(self.len)..below(range.end).min(self.len)
    }
}

/// The longest stretch of an axis that is asked for at once, where it is swept.
pub const SWEEP: usize = 1024;

/// What a range of the output needs of an input, on one axis.
#[derive(Debug, Clone, Copy)]
pub enum Reach<'a> {
    /// The same range.
    Same,
    /// The same range, and so many entries after it.
    Halo(usize),
    /// All of the axis, at once.
    Whole,
    /// All of the axis, a stretch at a time.
    Swept,
    /// The same range, and what lies before it back to a multiple of `spacing`.
    Prefix { spacing: usize },
    /// The one entry that stands for the multiples of `spacing` before the range, if there are any.
    Checkpoint { spacing: usize },
    /// Entry `i`, if the range holds the `i`-th of these steps.
    Stepped(Steps),
    /// The entries that a list names.
    Picked(&'a IndexBounds),
    /// The entries that end up in the range, which lie together and in order.
    Bunched(&'a IndexBounds),
    /// One entry for each element, anywhere on the axis.
    Anywhere,
    /// The entries whose keys name the groups in the range, a stretch at a time.
    Grouped(&'a Membership),
    /// The entries that hold the same bytes; see [`Op::Recast`](super::Op::Recast).
    Recast { skipped: usize, widths: [usize; 2] },
}

impl Reach<'_> {
    /// A range that holds all that is needed of an input axis of length `len`. It may be empty.
    pub fn needs(self, range: Range<usize>, len: usize) -> Range<usize> {
        match self {
            Self::Same => range,
            Self::Halo(more) => range.start..range.end + more,
            Self::Whole | Self::Swept | Self::Anywhere => 0..len,
            Self::Prefix { spacing } => range.start / spacing * spacing..range.end,
            Self::Checkpoint { spacing } => {
                (range.start / spacing).saturating_sub(1)..(range.end - 1) / spacing
            }
            Self::Stepped(steps) => steps.within(range),
            Self::Grouped(membership) => membership.rows_of(range),
            Self::Recast {
                skipped,
                widths: [theirs, own],
            } => {
                (skipped + range.start * own) / theirs..(skipped + range.end * own).div_ceil(theirs)
            }
            Self::Picked(bounds) | Self::Bunched(bounds) => bounds.of(range),
        }
    }
}
