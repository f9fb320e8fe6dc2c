//! From the shapes of a schedule to its workers, its buffers and its price.

use super::cost;
use super::schedule::{PricedSchedule, Scheduler, StageOutput};
use super::simulate::Simulation;
use super::stage::{Consumer, Estimate, Method, Place, Schedule};
use super::tiling::BLOCK_BYTES;
use crate::layout::{Region, Tiles, count};

/// A stage of fewer nanoseconds is over before a second thread has started.
const WORTH_THREADS: f64 = 300e3;
/// The most times dearer that a stage is taken to be for leaving cores idle.
const MOST_IDLING: f64 = 4.0;

impl Scheduler<'_> {
    /// Completes a schedule, and prices it.
    pub(super) fn evaluate(&self, mut schedule: Schedule) -> PricedSchedule {
        let block_bytes = count(&schedule.block) * self.block_width();
        let own_buffers = match self.method {
            Method::Fill | Method::Merge | Method::Feed => 0,
            Method::Fold | Method::Carry => 4,
        };
        let for_buffers = self.share().saturating_sub(block_bytes);
        let mut buffers = self.subgraph.buffers + own_buffers;
        let (sample, calls) = self.typical_piece(&schedule);
        let mut outcome;
        loop {
            // The widest element always fits.
            schedule.limit = (for_buffers / buffers).max(16);
            let simulation = Simulation {
                graph: self.graph,
                hulls: self.hulls,
                steps: &self.subgraph.steps,
                chunk_extents: &self.subgraph.chunk_extents,
                limit: schedule.limit,
            };
            outcome = simulation.run(&self.subgraph.roots, &sample, calls);
            let cached: usize = outcome.uses.iter().map(|step| step.cached).sum();
            if self.subgraph.buffers + own_buffers + cached <= buffers {
                break;
            }
            buffers = self.subgraph.buffers + own_buffers + cached;
        }
        let is_serial = self.method == Method::Carry || schedule.workers == 1;
        if outcome.time > WORTH_THREADS && !is_serial {
            self.spread(&mut schedule, outcome.requests);
        }
        let blocks = Tiles::new(Region::whole(&self.domain.shape), schedule.block.clone()).len();
        let mut time = cost::STAGE + outcome.time + self.own_time(&schedule, blocks, calls);
        if schedule.workers == 0 {
            // Encoding a chunk takes far longer than the plan can know.
            let encodes = matches!(self.output, StageOutput::Sink(Consumer::Chunks { .. }));
            schedule.workers = if time + outcome.uncached.time > WORTH_THREADS || encodes {
                self.limits.threads.min(blocks)
            } else {
                1
            };
        }
        // Work that only one core can do counts for more.
        let threads = self.limits.threads;
        if time > WORTH_THREADS && self.fills_by_key() && !self.reads_windows() {
            time *= (blocks.next_multiple_of(threads) as f64 / blocks as f64).min(MOST_IDLING);
        } else if time > WORTH_THREADS && threads > 1 && (is_serial || blocks == 1) {
            time *= 1.3;
        }
        // Requests that wait for each other count in full.
        let side_by_side = outcome.requests.min(self.limits.threads as f64);
        time *= (side_by_side / schedule.workers as f64).max(1.0);
        let (decoded, cache_bytes) = self.decoding(&mut schedule, &sample, outcome.uncached);
        time += decoded.time;
        // Folds that are fed work one at a time, but a stream would keep the other cores waiting anyway.
        if self.method == Method::Feed && !self.reads_windows() {
            let in_turn = self.domain.count() as f64 * self.node.work;
            time = time.max(in_turn * (threads as f64).min(MOST_IDLING));
        }
        let piece_bytes = count(&schedule.piece) * self.widest_root();
        let in_buffers = buffers * outcome.largest.max(piece_bytes).min(schedule.limit);
        let mut estimate = Estimate {
            time,
            read_bytes: outcome.read_bytes + decoded.bytes,
            spill_bytes: 0,
            memory_bytes: schedule.workers * (block_bytes + in_buffers) + cache_bytes,
        };
        if let (Some(task), Some(merging)) = (&self.task, &schedule.merging) {
            task.count_runs(merging, &mut estimate);
        }
        PricedSchedule {
            schedule,
            estimate,
            outcome,
        }
    }

    /// Halves the blocks of a short but costly stage until every thread has some. If it makes many
    /// `requests` to other machines, the pieces are halved too.
    fn spread(&self, schedule: &mut Schedule, requests: f64) {
        let is_free = matches!(self.method, Method::Fill)
            && !matches!(
                self.output,
                StageOutput::Sink(Consumer::Boxes { .. } | Consumer::Chunks { .. })
            );
        let keeps_order = self.reads_windows()
            || matches!(
                self.output,
                StageOutput::Window | StageOutput::Sink(Consumer::InOrder { .. })
            );
        while is_free && self.domain.count() < 2 * self.limits.threads * count(&schedule.block) {
            let Schedule { block, piece, .. } = schedule;
            if block == piece
                && requests >= (2 * self.domain.count() / count(block)) as f64
                && let Some(side) = piece.iter_mut().find(|side| **side > 1)
            {
                *side = side.div_ceil(2);
            }
            let Some(axis) = (0..block.len()).find(|&axis| block[axis] > piece[axis]) else {
                return;
            };
            // A reader in order needs runs of the row-major order.
            if keeps_order && block[..axis].iter().any(|&side| side > 1) {
                return;
            }
            block[axis] = (block[axis].div_ceil(piece[axis]) / 2) * piece[axis];
        }
    }

    /// A piece from within the domain, and the number of pieces.
    fn typical_piece(&self, schedule: &Schedule) -> (Region, f64) {
        let (mut sample, mut calls) = (self.domain.clone(), 1.0);
        for (axis, &len) in self.domain.shape.iter().enumerate() {
            let (block, piece) = (schedule.block[axis], schedule.piece[axis]);
            let pieces = len / block * block.div_ceil(piece) + (len % block).div_ceil(piece);
            // A different place on each axis, or a value and its transpose would seem to coincide.
            let share = [0.5, 0.3, 0.7, 0.4, 0.6][axis % 5];
            let number = ((len.div_ceil(piece) - 1) as f64 * share).ceil() as usize;
            let side = len.div_ceil(pieces);
            sample.start[axis] += (number * piece).min(len - side);
            sample.shape[axis] = side;
            calls *= pieces as f64;
        }
        (sample, calls)
    }

    /// What the stage costs beyond getting the values of its roots.
    fn own_time(&self, schedule: &Schedule, blocks: usize, pieces: f64) -> f64 {
        let (width, elements) = (self.widest_root(), self.domain.count() as f64);
        let per_block = elements / count(&schedule.block) as f64;
        let mut time = blocks as f64 * cost::JOB;
        if self.method == Method::Feed {
            let passing_on = self.block_width() as f64 * cost::COPY;
            time += elements * (self.node.work + passing_on);
            return match self.output {
                StageOutput::Store(place) => time + cost::store(self.node.bytes(), place),
                StageOutput::Sink(_) | StageOutput::Window => time,
            };
        }
        if self.method == Method::Fold {
            let axis = self.node.lane_axis().unwrap_or_default();
            let lanes = count(&schedule.piece) / schedule.piece[axis];
            let states = (lanes * self.node.widest) as f64 * 2.0 * cost::COPY;
            let results = (self.domain.count() / self.domain.shape[axis]) * self.node.dtype.width();
            time += elements * self.node.work + (pieces + blocks as f64) * states;
            time += pieces * cost::out_of_cache(count(&schedule.piece) * width);
            return match self.output {
                StageOutput::Store(place) => time + cost::store(results, place),
                StageOutput::Sink(_) | StageOutput::Window => time,
            };
        }
        if let (Some(task), Some(merging)) = (&self.task, &schedule.merging) {
            let place = match self.output {
                StageOutput::Store(place) => place,
                StageOutput::Sink(_) | StageOutput::Window => Place::Disk,
            };
            return time + task.time(merging, place);
        }
        if self.method == Method::Carry {
            time += elements * self.node.work;
        }
        if !Tiles::is_band(&schedule.block, &schedule.piece) {
            time += elements * width as f64 * cost::COPY;
        }
        let beyond_cache = (count(&schedule.block) * width).saturating_sub(4 * BLOCK_BYTES);
        time += per_block * beyond_cache as f64 * cost::MEMORY;
        // Unlike most values that are stored, these were much smaller where they came from.
        if matches!(self.output, StageOutput::Store(Place::Disk)) && self.node.chunks().is_some() {
            time += cost::beyond_page_cache(self.domain.count() * width);
        }
        let write =
            |place| per_block * cost::write(&schedule.block, &self.node.shape, width, place);
        match self.output {
            StageOutput::Store(place) => time + write(place),
            StageOutput::Sink(Consumer::Positioned) => time + write(Place::Disk),
            StageOutput::Sink(_) | StageOutput::Window => time,
        }
    }
}
