//! The sizes and the price of putting lanes in order that need not fit a buffer.
//!
//! Each block of a lane is sorted into a *run*. Then each *level* merges groups of runs into longer
//! ones, until a lane has only one group left, from which the result comes. A run is cut short
//! after the last rank that is wanted, so the first few of a lane spill next to nothing.

use std::ops::Range;

use super::cost;
use super::stage::{Estimate, Limits, Merging, Method, Place, Runs, Schedule};
use super::tiling::{PIECE_BYTES, Sizing};
use crate::dtype::DType;
use crate::graph::{Graph, Node};
use crate::kernel::sort::Order;
use crate::layout::{Dims, Region, Tiles, count};

/// Values that a job should take from each run, for its reads to cost little beside its sort.
const GOOD_SHARE: usize = 16 << 10;
/// With fewer from each run, another level is cheaper than the reads.
const LEAST_SHARE: usize = 1 << 10;
/// A run that is sorted within L2. Shorter ones gain nothing.
const CACHED_RUN: usize = 128 << 10;
/// Fewer bytes of runs are merged before a thread has started.
const WORTH_A_THREAD: usize = 128 << 10;
/// Whatever the budget, merging must get somewhere.
const LEAST_JOB: usize = 16;
const LEAST_FAN_IN: usize = 4;

/// An order that is to be found by merging.
pub struct Task<'a> {
    order: &'a Order,
    /// Of the values.
    dtype: DType,
    /// Of the lanes that are needed, which lie along the last axis.
    shape: &'a [usize],
    /// The part of each lane's result that is needed.
    wanted: Range<usize>,
    result_bytes: usize,
    limits: Limits,
}

impl<'a> Task<'a> {
    /// The merge that finds a node's order, or `None` unless the method merges. `hull` is what is needed of
    /// the node, and `domain` the lanes that this takes.
    pub fn of(
        method: Method,
        graph: &Graph,
        node: &'a Node,
        [domain, hull]: [&'a Region; 2],
        limits: Limits,
    ) -> Option<Self> {
        let order = node.op.order().filter(|_| method == Method::Merge)?;
        Some(Self {
            order,
            dtype: graph[node.inputs[0]].dtype,
            shape: &domain.shape,
            wanted: hull.range(node.shape.len() - 1),
            result_bytes: hull.count() * node.dtype.width(),
            limits,
        })
    }

    fn len(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// The bytes that a run holds for each value.
    fn stored_width(&self) -> usize {
        let has_indices = matches!(self.order, Order::Indices(_));
        self.dtype.width() + usize::from(has_indices) * size_of::<i64>()
    }

    /// The bytes that a worker holds for each value: before the sort, as a key, and after it.
    pub fn working_width(&self) -> usize {
        2 * self.stored_width() + self.order.key_width(self.dtype)
    }

    /// The runs and the levels of the merge. Blocks must be `in_order` to follow a stream. Computing a
    /// piece of one takes `buffers`, of up to `unit` bytes for each element.
    pub fn schedule(
        &self,
        preferred: &[usize],
        in_order: bool,
        unit: usize,
        buffers: usize,
    ) -> Schedule {
        let (limits, len, last) = (self.limits, self.len(), self.shape.len() - 1);
        // A quarter of a worker's share is left for computing the values.
        let most = (limits.per_worker() / 4 * 3 / self.working_width()).max(LEAST_JOB);
        // With jobs as long as runs, this gives one level, and each job a good share of each run.
        let ideal = len.saturating_mul(GOOD_SHARE).isqrt().max(CACHED_RUN);
        let divisor = limits.draw(len, 8).map_or(1, |halvings| 1 << halvings);
        let job = (ideal.min(most).min(len) / divisor).max(LEAST_JOB);
        let block = match in_order {
            false => {
                let usual = job.saturating_mul(count(&preferred[..last])).min(most);
                let mut preferred = Dims::from_slice(preferred);
                preferred[last] = preferred[last].min(job).max(LEAST_JOB);
                Sizing {
                    shape: self.shape,
                    preferred: &preferred,
                    usual,
                    most,
                }
                .tile(1)
            }
            true => {
                let in_window = limits.for_windows() / (2 * limits.threads * self.dtype.width());
                let usual = job.min(in_window).max(LEAST_JOB);
                Tiles::band_shape(self.shape, usual)
            }
        };
        let pieces = Sizing {
            shape: &block,
            preferred,
            usual: (PIECE_BYTES / unit).max(1),
            most: (limits.per_worker() / 4 / (buffers * unit)).max(1),
        };
        let piece = if in_order {
            pieces.band()
        } else {
            pieces.tile(1)
        };
        let levels = self.levels(block[last], (job / LEAST_SHARE).max(LEAST_FAN_IN));
        // A level is read while the next is written.
        let fits = self.bytes(levels[0]) <= limits.held / 8;
        let place = if fits { Place::Memory } else { Place::Disk };
        let workers = limits
            .threads
            .min(self.bytes(levels[0]).div_ceil(WORTH_A_THREAD));
        let merging = Some(Merging {
            wanted: self.wanted.clone(),
            levels,
            job,
            workers,
            place,
        });
        Schedule {
            block,
            piece,
            merging,
            ..Schedule::default()
        }
    }

    /// As few levels as can be, with groups as small as those allow.
    fn levels(&self, span: usize, most_fan_in: usize) -> Vec<Runs> {
        let len = self.len();
        let kept = match self.order {
            Order::Values(_) | Order::Indices(_) => self.wanted.end,
            Order::Quantiles(_) => len,
        };
        let first = Runs {
            lane: len,
            span,
            kept,
        };
        let levels = (first.count().max(2) - 1).ilog(most_fan_in) + 1;
        let is_enough = |fan_in: &usize| fan_in.saturating_pow(levels) >= first.count();
        let fan_in = (2..most_fan_in).find(is_enough).unwrap_or(most_fan_in);
        (0..levels)
            .map(|level| Runs {
                span: span * fan_in.pow(level),
                ..first
            })
            .collect()
    }

    fn bytes(&self, runs: Runs) -> usize {
        let lanes = count(self.shape) / self.len();
        (lanes * runs.stored()).saturating_mul(self.stored_width())
    }

    /// Adds the bytes that the runs take to an estimate's memory or spill.
    pub fn count_runs(&self, merging: &Merging, estimate: &mut Estimate) {
        let levels = merging.levels.iter().map(|&runs| self.bytes(runs));
        match merging.place {
            Place::Memory => estimate.memory_bytes += levels.take(2).sum::<usize>(),
            Place::Disk => estimate.spill_bytes = levels.fold(0, usize::saturating_add),
        }
    }

    /// The nanoseconds of the merge beyond getting its values, if the result goes to `place`.
    pub fn time(&self, merging: &Merging, place: Place) -> f64 {
        let sorting = Order::Values(self.order.direction());
        let sorting = self.order.work(self.dtype).max(sorting.work(self.dtype));
        let lanes = (count(self.shape) / self.len()) as f64;
        let of_level = |&runs: &Runs| {
            let (bytes, values) = (self.bytes(runs), lanes * runs.stored() as f64);
            let jobs = lanes * runs.stored().div_ceil(merging.job) as f64;
            let requests = (jobs + lanes * runs.count() as f64) * (cost::JOB + cost::REQUEST);
            // Reading a level back costs about half as much as storing it.
            1.5 * cost::store(bytes, merging.place) + values * sorting + requests
        };
        let merges: f64 = merging.levels.iter().map(of_level).sum();
        count(self.shape) as f64 * sorting + merges + cost::store(self.result_bytes, place)
    }
}
