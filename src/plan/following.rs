//! Adapting a schedule to the windows that its stage reads. It must walk in their order, and in steps
//! so small that they need not hold much.

use super::cost;
use super::needs::spans;
use super::schedule::{PricedSchedule, Scheduler, StageOutput};
use super::stage::{Consumer, Medium, Method, Place, Schedule, StepRole};
use super::subgraph::Subgraph;
use super::tiling::BLOCK_BYTES;
use crate::graph::{Access, Op};
use crate::layout::{Dims, Region, Tiles, count};

impl Scheduler<'_> {
    /// Tries each direction of the walk, and smaller steps until the windows are small enough.
    pub(super) fn following_windows(&self, schedule: Schedule) -> PricedSchedule {
        let room = self.limits.for_windows();
        let walks = self.directions().into_iter().map(|reversed| {
            let mut schedule = Schedule {
                reversed,
                ..schedule.clone()
            };
            let in_flight = count(&schedule.block) * self.limits.threads;
            (
                self.retained(&schedule, in_flight),
                std::mem::take(&mut schedule),
            )
        });
        let least = walks.min_by_key(|(retained, _)| *retained);
        let (mut retained, mut schedule) = least.expect("a walk can always go forwards");
        // One worker lets go of a window piece by piece, if its pieces are in order.
        while retained > room && (schedule.workers != 1 || count(&schedule.piece) > 1) {
            let shrunk = match schedule.workers {
                1 => count(&schedule.piece) / (retained / room.max(1)).max(4),
                _ => count(&schedule.piece),
            };
            let piece = Tiles::band_shape(&self.domain.shape, shrunk.max(1));
            let smaller = match self.method {
                Method::Fold => self.in_segments(piece),
                _ => Schedule {
                    piece,
                    ..schedule.clone()
                },
            };
            let after = self.retained(&smaller, count(&smaller.piece));
            if schedule.workers == 1 && after > retained / 4 * 3 {
                break;
            }
            (retained, schedule) = (
                after,
                Schedule {
                    workers: 1,
                    ..smaller
                },
            );
        }
        let folded = self
            .node
            .lane_axis()
            .filter(|_| self.method == Method::Fold);
        let is_in_order = schedule.is_in_order(&self.domain.shape, folded);
        let pieces = self.domain.count() / count(&schedule.piece);
        let mut candidate = self.evaluate(schedule);
        candidate.estimate.memory_bytes += retained.min(room);
        candidate.estimate.time +=
            cost::INFERENCE * pieces as f64 * self.subgraph.steps.len() as f64;
        // A long window is out of cache, and its reads are cut at the edges of its chunks.
        if retained > 4 * BLOCK_BYTES * self.limits.threads {
            candidate.estimate.time += cost::store(self.domain.count(), Place::Memory);
        }
        if retained > room || !is_in_order {
            candidate.estimate.time = f64::INFINITY;
        }
        candidate
    }

    /// Forwards, and against each view that runs backwards. The blocks of a stream that is only
    /// reversed can simply be written last to first.
    fn directions(&self) -> Vec<Dims> {
        let mut directions = vec![Dims::new()];
        let is_positioned = matches!(
            self.output,
            StageOutput::Store(_) | StageOutput::Sink(Consumer::Positioned)
        );
        let steps = self
            .subgraph
            .steps
            .iter()
            .filter(|step| step.role == StepRole::Compute);
        for step in steps.filter(|_| is_positioned && self.method == Method::Fill) {
            if let Op::View(layout) = &self.graph[step.node].op
                && layout.shape().len() == self.domain.shape.len()
                && !directions.contains(&layout.reversed_axes())
            {
                directions.push(layout.reversed_axes());
            }
        }
        directions
    }

    /// The most bytes that the windows hold together, at some points of the walk, when the workers
    /// are at most `in_flight` elements apart.
    fn retained(&self, schedule: &Schedule, in_flight: usize) -> usize {
        let (Subgraph { steps, roots, .. }, total) = (self.subgraph, self.domain.count());
        let needed_by = |walked: std::ops::Range<usize>| {
            let boxes = Region::covering(&self.domain.shape, walked);
            let boxes = boxes.map(|it| it.placed_in(self.domain, &schedule.reversed));
            spans(self.graph, steps, roots, boxes)
        };
        let at = |position: usize| {
            let begun = needed_by(0..total.min(position + in_flight));
            let ahead = needed_by(position..total);
            let (mut bytes, mut states) = (0usize, Vec::new());
            for (step, (begun, ahead)) in steps.iter().zip(begun.iter().zip(&ahead)) {
                if step.role != StepRole::Read(Medium::Window)
                    || begun.is_empty()
                    || ahead.is_empty()
                {
                    continue;
                }
                let node = &self.graph[step.node];
                let held = begun.end.saturating_sub(ahead.start);
                bytes = bytes.saturating_add(held * node.dtype.width());
                if let Op::Source(source) = &node.op
                    && let Access::Sequential { state } = source.access
                {
                    states.push(state);
                }
            }
            // The budget keeps room of its own for a couple of decompressors.
            bytes.saturating_add(states.iter().skip(2).sum())
        };
        let piece = count(&schedule.piece);
        let positions = [0, total / 7 * 3, total / 11 * 9].map(|it| it / piece * piece);
        positions.into_iter().map(at).max().unwrap_or(0)
    }
}
