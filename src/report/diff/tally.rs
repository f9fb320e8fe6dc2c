//! Comparing the values of two tensors of one shape, in one pass.
//!
//! The pass only sums up each piece, which costs the same however many values differ. It keeps a
//! copy of the few pieces that hold the largest errors so far, and finds the positions in those
//! at the end. Pieces begin at fixed positions and are added in order, so no figure depends on
//! threads or memory.

use std::collections::BTreeMap;

use super::slice::SharedSlice;
use crate::dtype::{DType, Scalar};
use crate::engine::{Engine, executor::Flow};
use crate::error::Result;
use crate::exec::{Block, Pass};
use crate::graph::Tensor;
use crate::kernel::compare::{Comparer, PIECE, Summary, Tolerance};
use crate::os::Buffer;

/// How many of the worst places are kept.
const WORST: usize = 5;

/// A place where the two sides do not match.
#[derive(Debug, Clone, Copy)]
pub struct Mismatch {
    /// The row-major position.
    pub at: usize,
    pub got: Scalar,
    pub expected: Scalar,
    /// The absolute error, which is infinite where NaN or infinity differs.
    pub abs: f64,
}

/// The largest of some measure, and the first position that has it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Peak {
    pub value: f64,
    pub at: usize,
}

/// What one pass over two tensors of one shape has found.
#[derive(Default)]
pub struct Tally {
    pub summary: Summary,
    /// Over all finite pairs, matching or not.
    pub max_abs: Peak,
    pub max_rel: Peak,
    /// The mismatches with the largest errors.
    pub worst: Vec<Mismatch>,
    pub slice: SharedSlice,
}

/// The `N` items with the largest errors above 0. Of equal ones, those offered first.
struct Largest<T, const N: usize>(Vec<(f64, T)>);

impl<T, const N: usize> Default for Largest<T, N> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy, const N: usize> Largest<T, N> {
    fn offer(&mut self, error: f64, item: T) {
        if error > self.0.get(N - 1).map_or(0.0, |least| least.0) {
            let rank = self.0.partition_point(|kept| kept.0 >= error);
            self.0.insert(rank, (error, item));
            self.0.truncate(N);
        }
    }

    fn items(&self) -> impl Iterator<Item = T> {
        self.0.iter().map(|kept| kept.1)
    }
}

impl Largest<usize, 1> {
    fn peak(&self) -> Peak {
        let peak = |&(value, at)| Peak { value, at };
        self.0.first().map(peak).unwrap_or_default()
    }
}

/// The pieces that the reported positions lie in, by where they start. A place among the five
/// worst is in one of the five pieces whose own worst are largest.
#[derive(Default)]
struct Suspects {
    max_abs: Largest<usize, 1>,
    max_rel: Largest<usize, 1>,
    worst: Largest<usize, WORST>,
    copies: BTreeMap<usize, [Buffer; 2]>,
}

impl Suspects {
    fn add(&mut self, block: &Block, dtypes: [DType; 2], summaries: &[Summary]) {
        for (start, summary) in block.flat.clone().step_by(PIECE).zip(summaries) {
            self.max_abs.offer(summary.max_abs, start);
            self.max_rel.offer(summary.max_rel, start);
            self.worst.offer(summary.worst, start);
        }
        let peaks = self.max_abs.items().chain(self.max_rel.items());
        let wanted: Vec<_> = peaks.chain(self.worst.items()).collect();
        self.copies.retain(|start, _| wanted.contains(start));
        for start in wanted {
            let copy = || piece(block, dtypes, start).map(aligned_copy);
            self.copies.entry(start).or_insert_with(copy);
        }
    }

    fn locate(&self, mut comparer: Comparer, tally: &mut Tally) {
        let (mut max_abs, mut max_rel) = (Largest::default(), Largest::default());
        let mut worst = Largest::<_, WORST>::default();
        for (&start, [got, expected]) in &self.copies {
            for (at, ([got, expected], gap)) in (start..).zip(comparer.pairs([got, expected])) {
                let abs = gap.abs;
                if abs.is_finite() {
                    max_abs.offer(abs, at);
                    max_rel.offer(gap.rel(), at);
                }
                if !gap.matches {
                    let mismatch = Mismatch {
                        at,
                        got,
                        expected,
                        abs,
                    };
                    worst.offer(abs, mismatch);
                }
            }
        }
        (tally.max_abs, tally.max_rel) = (max_abs.peak(), max_rel.peak());
        tally.worst = worst.items().collect();
    }
}

/// `bytes`, fit to be given to a `Comparer`.
fn aligned_copy(bytes: &[u8]) -> Buffer {
    let mut buffer = Buffer::default();
    buffer.reset(bytes.len());
    buffer.copy_from_slice(bytes);
    buffer
}

/// Both sides of the piece that begins at the row-major position `start`.
fn piece<'a>(block: &Block<'a>, dtypes: [DType; 2], start: usize) -> [&'a [u8]; 2] {
    let first = start - block.flat.start;
    let end = block.flat.len().min(first + PIECE);
    [0, 1].map(|side| {
        let width = dtypes[side].width();
        &block.data[side][first * width..end * width]
    })
}

fn pass<'a>(engine: &'a Engine, sides: [&Tensor; 2]) -> Pass<'a> {
    Pass::new(engine, Some("comparing"), &sides).in_multiples_of(PIECE)
}

#[derive(Default)]
struct TallyWorker {
    /// Of each piece of the latest block.
    summaries: Vec<Summary>,
    marks: Vec<u64>,
    slice: SharedSlice,
}

impl Tally {
    /// Reads GOT and EXPECTED once, to the end.
    pub fn of(engine: &Engine, sides: [&Tensor; 2], tolerance: Tolerance) -> Result<Self> {
        let (dtypes, shape) = (sides.map(Tensor::dtype), sides[0].shape());
        let (mut tally, mut suspects) = (Self::default(), Suspects::default());
        let work = |worker: &mut TallyWorker, block: &Block| {
            let mut comparer = Comparer::new(dtypes, tolerance);
            worker.summaries.clear();
            for start in block.flat.clone().step_by(PIECE) {
                let wants_marks = !worker.slice.is_everything();
                let marks = wants_marks.then_some(&mut worker.marks);
                let summary = comparer.summarize(piece(block, dtypes, start), marks);
                if wants_marks && summary.mismatches > 0 {
                    worker
                        .slice
                        .add(shape, start, &worker.marks, summary.mismatches);
                }
                worker.summaries.push(summary);
            }
            Ok(())
        };
        pass(engine, sides).run(work, |worker, block| {
            for &summary in &worker.summaries {
                tally.summary += summary;
            }
            tally.slice.merge(&worker.slice);
            suspects.add(block, dtypes, &worker.summaries);
            Ok(Flow::Continue(()))
        })?;
        suspects.locate(Comparer::new(dtypes, tolerance), &mut tally);
        Ok(tally)
    }
}

/// The row-major position of the first pair that does not match. Reading stops there.
pub fn first_mismatch(
    engine: &Engine,
    sides: [&Tensor; 2],
    tolerance: Tolerance,
) -> Result<Option<usize>> {
    let dtypes = sides.map(Tensor::dtype);
    let search = |block: &Block| {
        let mut comparer = Comparer::new(dtypes, tolerance);
        block.flat.clone().step_by(PIECE).find_map(|start| {
            let sides = piece(block, dtypes, start);
            if comparer.is_identical(sides) {
                return None;
            }
            let mut marks = Vec::new();
            comparer.summarize(sides, Some(&mut marks));
            Some(start + marks.iter().position(|&mark| mark != 0)?)
        })
    };
    let mut first = None;
    pass(engine, sides).summarize(search, |found| {
        first = found;
        found.map_or(Flow::Continue(()), |_| Flow::Break(()))
    })?;
    Ok(first)
}
