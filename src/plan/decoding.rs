//! How many chunks a walk decodes, given a cache of some size.
//!
//! A walk is a nest of loops: pieces within a block, blocks within a group, groups within the
//! domain, each along one axis after another. Each loop sweeps out a box, its *level*. If the chunks
//! under one level fit the cache, they are still there when the next turn of the loop around it
//! comes, and so that loop decodes each of its chunks once.

use std::ops::AddAssign;

use super::cost;
use super::stage::{Schedule, StageStep, StepRole};
use crate::graph::{Access, Graph, Node};
use crate::layout::{Dims, Region, Tiles, count};

/// More different boxes of one node than this are not followed.
const MOST_BOXES: usize = 8;

/// Some chunks, and what it takes to decode them.
#[derive(Debug, Clone, Copy, Default)]
pub struct Decodes {
    pub chunks: f64,
    pub bytes: f64,
    pub time: f64,
}

impl Decodes {
    /// The chunks that a box of a node touches, which are none unless the node is a chunked source.
    pub fn of(node: &Node, region: &Region) -> Self {
        node.chunks().map_or(Self::default(), |(chunked, bytes)| {
            let (chunks, bytes, mut time) = (1.0, bytes as f64, chunked.nanos as f64);
            if chunked.source.access == Access::Distant {
                time += cost::distant(bytes);
            }
            Self {
                chunks,
                bytes,
                time,
            }
            .times(chunked.touched_by(region).count() as f64)
        })
    }

    /// The same chunks, decoded `factor` times over.
    pub fn times(self, factor: f64) -> Self {
        Self {
            chunks: self.chunks * factor,
            bytes: self.bytes * factor,
            time: self.time * factor,
        }
    }
}

impl AddAssign for Decodes {
    fn add_assign(&mut self, other: Self) {
        self.chunks += other.chunks;
        self.bytes += other.bytes;
        self.time += other.time;
    }
}

/// The steps of a stage, and the box of its roots that it walks over.
pub struct StageWalk<'a> {
    pub graph: &'a Graph,
    pub steps: &'a [StageStep],
    pub roots: &'a [usize],
    pub domain: &'a Region,
}

impl StageWalk<'_> {
    /// The chunks under each of some boxes of the roots. Two readers of one source count apart
    /// unless they want the same for the first box.
    pub fn chunks_under(&self, boxes: &[Region]) -> Vec<Decodes> {
        let mut wanted: Vec<Vec<Vec<Option<Region>>>> = vec![Vec::new(); self.steps.len()];
        for &root in self.roots {
            wanted[root] = vec![boxes.iter().cloned().map(Some).collect()];
        }
        let mut found = vec![Decodes::default(); boxes.len()];
        for (at, step) in self.steps.iter().enumerate().rev() {
            for regions in std::mem::take(&mut wanted[at]) {
                for (total, region) in found.iter_mut().zip(&regions) {
                    if let (Some(region), StepRole::Compute) = (region, step.role) {
                        *total += Decodes::of(&self.graph[step.node], region);
                    }
                }
                for (number, &input) in step.inputs.iter().enumerate() {
                    let needs =
                        |it: &Option<Region>| self.graph.needs(step.node, number, it.as_ref()?);
                    let needed = Vec::from_iter(regions.iter().map(needs));
                    let known = &mut wanted[input];
                    if known.len() < MOST_BOXES && known.iter().all(|it| it[0] != needed[0]) {
                        known.push(needed);
                    }
                }
            }
        }
        found
    }

    /// The box of this shape that holds an element, if the domain is cut into such.
    pub fn box_around(&self, element: &[usize], shape: &[usize]) -> Region {
        let index = Dims::from_iter(element.iter().zip(&self.domain.start).map(|(a, b)| a - b));
        let tiles = Tiles::new(self.domain.clone(), Dims::from_slice(shape));
        tiles.get(tiles.number_at(&index))
    }

    /// The shapes that the loops sweep out, from a piece to the domain, and which is the block.
    fn levels(&self, schedule: &Schedule) -> (Vec<Dims>, usize) {
        let mut levels = vec![schedule.piece.clone()];
        let mut grow = |outer: &[usize], first: Option<usize>| {
            for axis in first.into_iter().chain((0..outer.len()).rev()) {
                let mut level = levels[levels.len() - 1].clone();
                if level[axis] < outer[axis] {
                    level[axis] = outer[axis];
                    levels.push(level);
                }
            }
            levels.len() - 1
        };
        let block = grow(&schedule.block, None);
        if let Some(group) = &schedule.group {
            grow(group, None);
        }
        grow(&self.domain.shape, schedule.leading_axis);
        (levels, block)
    }

    /// What a schedule decodes, and the bytes that its cache comes to hold. `None` if not even the
    /// chunks under a piece fit, so that nothing is saved. Work that only some of the workers can
    /// share counts for more.
    pub fn decodes(
        &self,
        schedule: &Schedule,
        sample: &Region,
        largest: usize,
    ) -> Option<(Decodes, f64)> {
        let (levels, block) = self.levels(schedule);
        let workers = schedule.workers as f64;
        let around = |shape: &Dims| self.box_around(&sample.start, shape);
        let mut boxes = Vec::from_iter(levels.iter().map(around));
        // The blocks that are being worked on at one time.
        let outer = &levels[(block + 1).min(levels.len() - 1)];
        let sides = levels[block].iter().zip(outer);
        boxes.push(around(
            &sides
                .map(|(side, &most)| most.min(side * schedule.workers))
                .collect(),
        ));
        let under = self.chunks_under(&boxes);
        let in_flight = under[levels.len()];
        let held = |level: usize| match level < block {
            true => in_flight.bytes.min(workers * under[level].bytes),
            false => in_flight.bytes.max(under[level].bytes) + (workers - 1.0) * largest as f64,
        };
        let is_too_large = |bytes: f64| bytes > schedule.chunk_room as f64;
        let fitting = (0..levels.len()).rfind(|&level| {
            !is_too_large(held(level)) || (level == 0 && !is_too_large(in_flight.bytes))
        })?;
        let swept = (fitting + 1).min(levels.len() - 1);
        let sweeps = self.domain.count() as f64 / count(&boxes[swept].shape) as f64;
        let mut decodes = under[swept].times(sweeps);
        decodes.time *= workers / in_flight.chunks.clamp(1.0, workers);
        let once = (0..=fitting).find(|&level| {
            let swept = (level + 1).min(levels.len() - 1);
            let sweeps = self.domain.count() as f64 / boxes[swept].count() as f64;
            under[swept].bytes * sweeps <= decodes.bytes
        });
        Some((decodes, held(once.unwrap_or(fitting))))
    }
}
