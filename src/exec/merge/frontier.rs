//! Walking through a group of sorted runs in their merged order, without reading them.
//!
//! Values are ordered by key, then by run, then by position, which is what makes a merge stable.
//! The frontier looks at the last value of each run's next *stride*, and passes the stride for
//! which that is least. All else that comes before that value lies within its run's next stride.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::level::Level;
use crate::error::Result;

/// The key of a value, and the number of its run in the group.
pub type MergeSplitter = (i64, usize);

/// A place in the merged order: just after a value that ends a stride, or else the very start.
#[derive(Clone)]
pub struct Cut {
    pub after: Option<MergeSplitter>,
    /// For each run, the positions that have not been passed. The cut is less than a stride into
    /// them, and for the splitter's own run at their start.
    pub unpassed: Vec<Range<usize>>,
    /// The values that have been passed.
    pub passed: usize,
}

/// A cut that moves forwards through the merged order of some runs.
pub struct Frontier<'a> {
    level: &'a Level,
    pub cut: Cut,
    stride: usize,
    ahead: BinaryHeap<Reverse<MergeSplitter>>,
}

impl<'a> Frontier<'a> {
    /// A frontier before some runs of one lane. It needs a stride before it can move.
    pub fn new(level: &'a Level, lane: usize, runs: Range<usize>) -> Self {
        let unpassed = runs.map(|run| level.positions(lane, run)).collect();
        let cut = Cut {
            after: None,
            unpassed,
            passed: 0,
        };
        Self {
            level,
            cut,
            stride: 0,
            ahead: BinaryHeap::new(),
        }
    }

    /// Sets how many values of a run are passed at a time. A change reads one key of each run.
    pub fn set_stride(&mut self, stride: usize) -> Result<()> {
        if std::mem::replace(&mut self.stride, stride) == stride {
            return Ok(());
        }
        self.ahead.clear();
        (0..self.cut.unpassed.len()).try_for_each(|run| self.look_ahead(run))
    }

    fn look_ahead(&mut self, run: usize) -> Result<()> {
        let unpassed = &self.cut.unpassed[run];
        if !unpassed.is_empty() {
            let key = self
                .level
                .key_at(unpassed.end.min(unpassed.start + self.stride) - 1)?;
            self.ahead.push(Reverse((key, run)));
        }
        Ok(())
    }

    /// Whether every value of every run has been passed.
    pub fn is_at_end(&self) -> bool {
        self.ahead.is_empty()
    }

    /// Passes strides while that cannot take it beyond so many values.
    pub fn pass_up_to(&mut self, most: usize) -> Result<()> {
        while self.cut.passed + self.stride <= most
            && let Some(Reverse((key, run))) = self.ahead.pop()
        {
            let step = self.stride.min(self.cut.unpassed[run].len());
            self.cut.unpassed[run].start += step;
            (self.cut.after, self.cut.passed) = (Some((key, run)), self.cut.passed + step);
            self.look_ahead(run)?;
        }
        Ok(())
    }

    /// The position of the value of this rank, which must not have been passed. Shrinking strides
    /// get there in a few reads for each run and each halving.
    pub fn seek(&mut self, rank: usize) -> Result<usize> {
        let runs = self.cut.unpassed.len();
        loop {
            let stride = ((rank - self.cut.passed) / (2 * runs)).max(1);
            self.set_stride(stride)?;
            // The other runs may each have all but one of a stride before the same value.
            self.pass_up_to(rank - (runs - 1) * (stride - 1))?;
            if stride == 1 {
                let Reverse((_, run)) = self.ahead.peek().expect("the rank is within the runs");
                return Ok(self.cut.unpassed[*run].start);
            }
        }
    }
}
