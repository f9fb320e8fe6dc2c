//! Scheduling a stage that decodes chunks.
//!
//! Its memory is shared between the workers' buffers and a cache of decoded chunks. Each way to
//! share it is tried with each [`Traversal`]. Where none decodes a chunk about once, the search
//! finds it cheaper to store the source first, in a stage that has nothing else to please.

use super::decoding::{Decodes, StageWalk};
use super::schedule::{ChunkWalk, PricedSchedule, Scheduler, StageOutput, Traversal};
use super::stage::{Consumer, Limits, Method, Schedule, StepRole};
use crate::graph::{Graph, Node};
use crate::layout::{Dims, Region, count};

/// The eighths of the working memory that the cache is offered. A fold over wide chunks needs its
/// buffers more.
const CACHE_EIGHTHS: [usize; 2] = [6, 1];
/// A worker holds a chunk as it is stored, half decoded, and decoded; or the same on the way out.
const COPIES: usize = 3;
/// Fewer lanes than this are not worth a request.
const LEAST_LANES: usize = 256;

/// The same limits with as many threads as have room for a chunk each, and room for one at least.
pub fn fitted(limits: Limits, graph: &Graph, sink: &Consumer) -> Limits {
    let read = graph.nodes().iter().filter_map(Node::chunks);
    let read = read.map(|(_, bytes)| bytes).max().unwrap_or(0);
    let written = match sink {
        Consumer::Chunks { shape } => count(shape) * graph[graph.outputs[0]].dtype.width(),
        _ => 0,
    };
    let for_a_worker = (COPIES * read).max((COPIES + 1) * written);
    Limits {
        threads: limits
            .threads
            .min(limits.working / for_a_worker.max(1))
            .max(1),
        working: limits.working.max((COPIES + 1) * written),
        ..limits
    }
}

impl Scheduler<'_> {
    /// The cheapest schedule of a stage that decodes chunks, among every traversal and every size of cache.
    pub(super) fn best_over_chunks(&self) -> PricedSchedule {
        let can_group = self.method == Method::Fill
            && !self.reads_windows()
            && matches!(
                self.output,
                StageOutput::Store(_)
                    | StageOutput::Sink(Consumer::Positioned | Consumer::Chunks { .. })
            );
        let traversals = [
            Traversal::Heedless,
            Traversal::OwnChunks,
            Traversal::Grouped,
        ];
        let traversals = &traversals[..if can_group { 3 } else { 2 }];
        let with_room = |eighths: usize| {
            let Limits {
                threads, working, ..
            } = self.limits;
            let for_writing = match self.output {
                StageOutput::Sink(Consumer::Chunks { shape }) => {
                    threads * (COPIES + 1) * count(shape) * self.node.dtype.width()
                }
                _ => 0,
            };
            let spare = working.saturating_sub(self.fed_bytes());
            let for_buffers = (working - spare / 8 * eighths)
                .max(for_writing)
                .min(working);
            let unused_windows = match self.reads_windows() {
                true => 0,
                false => self.limits.for_windows(),
            };
            let room = match self.output {
                // It works beside its reader, which has the working memory.
                StageOutput::Window => self.limits.for_windows() / 2,
                _ => working - for_buffers + unused_windows,
            };
            let room = room.max(threads * self.largest_chunk());
            traversals.iter().map(move |&traversal| Self {
                limits: Limits {
                    working: for_buffers,
                    ..self.limits
                },
                chunk_walk: Some(ChunkWalk { traversal, room }),
                ..*self
            })
        };
        let candidates = CACHE_EIGHTHS
            .into_iter()
            .flat_map(with_room)
            .map(|it| it.best());
        let best = candidates.min_by(|a, b| a.estimate.time.total_cmp(&b.estimate.time));
        best.expect("there is always a traversal")
    }

    fn walk(&self) -> StageWalk<'_> {
        StageWalk {
            graph: self.graph,
            steps: &self.subgraph.steps,
            roots: &self.subgraph.roots,
            domain: self.domain,
        }
    }

    /// Each chunked source that the stage decodes, with the box of it that is needed.
    fn sources(&self) -> impl Iterator<Item = (&Node, &Region)> {
        let computed = self
            .subgraph
            .steps
            .iter()
            .filter(|step| step.role == StepRole::Compute);
        let nodes = computed
            .filter_map(|step| Some((&self.graph[step.node], self.hulls[step.node].as_ref()?)));
        nodes.filter(|(node, _)| node.chunks().is_some())
    }

    fn largest_chunk(&self) -> usize {
        let sizes = self.sources().filter_map(|(node, _)| node.chunks());
        sizes.map(|(_, bytes)| bytes).max().unwrap_or(0)
    }

    /// The extents of a box of whole chunks, if this is the traversal that is being tried.
    fn whole_chunks_for(&self, traversal: Traversal) -> Option<&Dims> {
        let is_tried = self.chunk_walk.is_some_and(|it| it.traversal == traversal);
        self.subgraph.whole_chunks.as_ref().filter(|_| is_tried)
    }

    /// The extents that a block should have, given those of its pieces.
    pub(super) fn with_whole_chunks(&self, preferred: &[usize]) -> Dims {
        let Some(chunks) = self.whole_chunks_for(Traversal::OwnChunks) else {
            return preferred.into();
        };
        let sides = preferred.iter().zip(chunks);
        sides
            .map(|(wanted, &side)| wanted.next_multiple_of(side))
            .collect()
    }

    /// The lanes in a piece of a fold along `axis`. Where one chunk holds several segments,
    /// the workers all fold the same chunks, so a piece spans one for each of them to decode.
    pub(super) fn lanes_of_whole_chunks(&self, axis: usize) -> Option<Dims> {
        let mut lanes = self.whole_chunks_for(Traversal::OwnChunks)?.clone();
        let is_deep = std::mem::replace(&mut lanes[axis], 1) > 1;
        let has_more = |&other: &usize| other != axis && lanes[other] < self.domain.shape[other];
        if let Some(other) = (0..lanes.len()).rfind(has_more).filter(|_| is_deep) {
            let chunks = self.limits.threads.max(LEAST_LANES / count(&lanes));
            lanes[other] *= chunks;
        }
        let sides = lanes.iter().zip(&self.domain.shape);
        Some(sides.map(|(&side, &len)| side.min(len)).collect())
    }

    /// The largest box of whole chunks that fits the cache, as long as can be on the last axes.
    pub(super) fn group(&self) -> Option<Dims> {
        let (mut group, walk) = (
            self.whole_chunks_for(Traversal::Grouped)?.clone(),
            self.walk(),
        );
        if let StageOutput::Sink(Consumer::Chunks { shape }) = self.output {
            let sides = group.iter_mut().zip(shape);
            sides.for_each(|(side, &written)| *side = side.next_multiple_of(written));
        }
        let room = self.chunk_walk?.room - (self.limits.threads - 1) * self.largest_chunk();
        let held = |shape: &[usize]| {
            let first = walk.box_around(&self.domain.start, shape);
            walk.chunks_under(&[first])[0]
        };
        for (axis, &len) in self.domain.shape.iter().enumerate().rev() {
            let (so_far, units) = (held(&group), len.div_ceil(group[axis]));
            let fitting = ((room as f64 / so_far.bytes) as usize).clamp(1, units);
            // Groups of like sizes.
            group[axis] = len.min(group[axis] * units.div_ceil(units.div_ceil(fitting)));
            if fitting < units {
                break;
            }
        }
        let sides = group.iter().zip(&self.domain.shape);
        Some(sides.map(|(&side, &len)| side.min(len)).collect())
    }

    /// Gives a schedule its cache, and says what it then decodes and holds.
    pub(super) fn decoding(
        &self,
        schedule: &mut Schedule,
        sample: &Region,
        uncached: Decodes,
    ) -> (Decodes, usize) {
        let Some(ChunkWalk { room, .. }) = self.chunk_walk else {
            return Default::default();
        };
        schedule.chunk_room = room;
        let mut once = Decodes::default();
        self.sources()
            .for_each(|(node, hull)| once += Decodes::of(node, hull));
        let cached = self.walk().decodes(schedule, sample, self.largest_chunk());
        let (mut decodes, held) = cached.unwrap_or((uncached, room as f64));
        // All of it fits, or the sample lay beside the chunks.
        if once.bytes <= room as f64 || decodes.bytes < once.bytes {
            let slowdown = (decodes.time / decodes.bytes) / (once.time / once.bytes);
            once.time *= slowdown.max(1.0);
            decodes = once;
        }
        // The boxes around sparse requests hold chunks that are never touched.
        let least = if uncached.bytes < decodes.bytes {
            uncached
        } else {
            decodes
        };
        (least, held.min(least.bytes) as usize)
    }
}
