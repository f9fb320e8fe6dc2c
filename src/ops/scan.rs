//! `cumsum` and `cumprod`.

use std::sync::{Mutex, PoisonError};

use smallvec::smallvec;

use super::cast::widen;
use super::elementwise::undefined;
use super::join::joined;
use crate::dtype::Scalar;
use crate::engine::{Access, Engine, Node, Recipe, Scratch, Tensor, Workspace};
use crate::error::{Result, fail};
pub use crate::kernel::scan::Running;
use crate::kernel::scan::{self, Piece};
use crate::layout::{Dims, Region, Tiles, count, inverse_permutation, resolve_axis};

/// Elements computed at a time on the way to those that were asked for.
const STRIDE: usize = 64 << 10;

/// The distance between checkpoints, unless no box can be that long. They then take at most a 64th
/// of the size, and the pieces of a block span that much anyway.
const CHECKPOINT_ROWS: usize = 64;
const CHECKPOINT_BYTES: usize = 4 << 10;

#[derive(Debug, Clone, Copy)]
pub struct Direction {
    pub axis: i64,
    pub reverse: bool,
    pub exclusive: bool,
}

pub fn scan(engine: &Engine, op: Running, a: &Tensor, direction: Direction) -> Result<Tensor> {
    if a.rank() == 0 {
        fail!("a single value has no axis to run along; 'reshape 1' gives it one");
    }
    let axis = resolve_axis(direction.axis, a.rank())?;
    let (dtype, len) = (a.dtype().accumulated(), a.shape()[axis]);
    let turned = |a: &Tensor| {
        a.with_layout(
            a.layout()
                .flipped(direction.reverse.then_some(axis).as_slice()),
        )
    };
    let a = turned(a);
    let totals = |a: &Tensor| {
        widen(
            engine,
            &inclusive(engine, op, &widen(engine, a, dtype.computed_as())?, axis)?,
            dtype,
        )
    };
    if !direction.exclusive || len == 0 {
        return Ok(turned(&totals(&a)?));
    }
    let identity = Tensor::scalar(dtype, Scalar::Int((op == Running::Product).into()));
    let first = identity.broadcast(a.layout().narrowed(axis, 0..1).shape())?;
    Ok(turned(&joined(
        engine,
        &[
            first,
            totals(&a.with_layout(a.layout().narrowed(axis, 0..len - 1)))?,
        ],
        axis,
    )?))
}

fn inclusive(engine: &Engine, op: Running, a: &Tensor, axis: usize) -> Result<Tensor> {
    let kernel = scan::scan(op, a.dtype()).ok_or_else(|| undefined(a.dtype()))?;
    let (a, width) = (a.settled(engine, Access::InOrder), a.dtype().width());
    let largest_box = engine.budget.buffer_limit(a.buffers() + 4);
    // No twin is built on another, so an input that would need its own is spilled now.
    let a = if a.twin().is_some() && !a.is_sequential() {
        a.in_bands(engine, largest_box / a.widest())
    } else {
        a
    };
    let [_, len, inner] = Region::whole(a.shape()).around(axis);
    let lanes = Lanes {
        kernel,
        axis,
        spacing: len.max(1),
    };
    // Where a block can hold whole lanes, blocks are independent and every core helps.
    let slab_fits = len * inner * width <= largest_box.min(4 << 20);
    let lanes_are_short = len
        <= if inner * width <= engine.budget.held.size() / 2 {
            8
        } else {
            256
        };
    // Over another scan, what each computes on the way to a box would multiply.
    let twin = (!a.is_sequential() && a.twin().is_none())
        .then(|| lanes.checkpointed(engine, &a))
        .flatten();
    Ok(match a.is_sequential() || !(slab_fits || lanes_are_short) {
        true => lanes.in_order(engine, &a, twin),
        false => lanes.recipe_for_boxes(&a).twin(twin).build(engine, lanes),
    })
}

/// Computes any box, from the start of its lanes or from the last checkpoint before it.
#[derive(Clone, Copy)]
struct Lanes {
    kernel: scan::Scan,
    axis: usize,
    /// The rows from one checkpoint to the next. A checkpoint holds the totals of all rows before
    /// it.
    spacing: usize,
}

impl Lanes {
    fn recipe(a: &Tensor) -> Recipe {
        Recipe::new(a.dtype(), a.shape())
            .aligned_input(a.clone())
            .buffers(2, a.dtype().width())
    }

    fn in_order(self, engine: &Engine, a: &Tensor, twin: Option<Tensor>) -> Tensor {
        Self::recipe(a).sequential().twin(twin).build(
            engine,
            Resumed {
                lanes: self,
                progress: Mutex::default(),
            },
        )
    }

    fn recipe_for_boxes(self, a: &Tensor) -> Recipe {
        let mut grain: Dims = smallvec![1; a.rank()];
        grain[self.axis] = self.spacing;
        let is_row = count(&a.shape()[self.axis + 1..]) == 1
            && self.spacing * a.dtype().width() <= 256 << 10;
        if let Some(rows) = self.axis.checked_sub(1).filter(|_| is_row) {
            grain[rows] = scan::INTERLEAVED;
        }
        Self::recipe(a).grain(&grain)
    }

    /// A first pass keeps the totals of a few rows. It may go in the input's own order, since lanes
    /// stay in theirs.
    fn checkpointed(self, engine: &Engine, a: &Tensor) -> Option<Tensor> {
        let order = a.reading_order();
        let (stored, back) = (
            a.with_layout(a.layout().permuted(&order)),
            inverse_permutation(&order),
        );
        let axis = back[self.axis];
        let [_, len, inner] = Region::whole(stored.shape()).around(axis);
        let (width, largest_box) = (
            a.dtype().width(),
            engine.budget.buffer_limit(a.buffers() + 4),
        );
        let spacing = (CHECKPOINT_BYTES / (inner * width).max(1))
            .max(CHECKPOINT_ROWS)
            .min(largest_box / width)
            .max(2);
        if len <= spacing {
            return None;
        }
        let totals = Self { axis, ..self }.in_order(engine, &stored, None);
        let kept = totals
            .layout()
            .narrowed(axis, spacing - 1..len - 1)
            .stepped(axis, spacing);
        let kept = totals.with_layout(kept).spilled(engine);
        let (lanes, checkpoints) = (
            Self { spacing, ..self },
            kept.with_layout(kept.layout().permuted(&back)),
        );
        Some(
            lanes
                .recipe_for_boxes(a)
                .input(checkpoints, Access::Random)
                .build(engine, lanes),
        )
    }

    /// Reads a box and scans it, going on from `totals`.
    fn advance(
        &self,
        input: &Tensor,
        region: &Region,
        data: &mut [u8],
        totals: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        input.read(region, data, work)?;
        let [_, len, inner] = region.around(self.axis);
        (self.kernel)(Piece {
            data,
            totals,
            len,
            inner,
            fresh: region.start[self.axis] == 0,
        });
        Ok(())
    }
}

impl Node for Lanes {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let (input, start) = (&inputs[0], region.start[self.axis]);
        let mut totals = work.buffer(out.len() / region.shape[self.axis]);
        let passed_checkpoints = start / self.spacing;
        if let Some(last) = passed_checkpoints.checked_sub(1) {
            inputs[1].read(
                &region.with_range(self.axis, last..last + 1),
                &mut totals,
                work,
            )?;
        }
        let stride = (input.room(work).min(STRIDE) * input.dtype().width() / totals.len())
            .max(region.shape[self.axis]);
        for first in (passed_checkpoints * self.spacing..start).step_by(stride) {
            let before = region.with_range(self.axis, first..start.min(first + stride));
            let mut passed = work.buffer(before.shape[self.axis] * totals.len());
            self.advance(input, &before, &mut passed, &mut totals, work)?;
        }
        self.advance(input, region, out, &mut totals, work)
    }
}

/// Computes ascending runs, keeping the totals of one slab's lanes between them.
struct Resumed {
    lanes: Lanes,
    /// The row-major position reached, and the totals there.
    progress: Mutex<(usize, Option<Scratch>)>,
}

impl Node for Resumed {
    fn fill(
        &self,
        inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        work: &Workspace,
    ) -> Result<()> {
        let (input, axis, width) = (&inputs[0], self.lanes.axis, inputs[0].dtype().width());
        let [_, len, inner] = Region::whole(input.shape()).around(axis);
        let (reached, kept) = &mut *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = match kept {
            Some(kept) => kept,
            None => kept.insert(Scratch::sized(work.engine, inner * width)?),
        };
        let advance = |region: &Region, data: &mut [u8]| {
            let mut totals = work.buffer(data.len() / region.shape[axis]);
            let offset = region.position(input.shape()) % inner * width;
            if region.start[axis] > 0 {
                kept.read_at(&mut totals, offset)?;
            }
            self.lanes.advance(input, region, data, &mut totals, work)?;
            if region.range(axis).end < len {
                kept.write_at(&totals, offset)
            } else {
                Ok(())
            }
        };
        let start = region.position(input.shape());
        assert!(start >= *reached, "a scan was read out of order");
        for skipped in Region::covering(
            input.shape(),
            (*reached).max(start - start % (len * inner))..start,
        ) {
            let length = input.read_length(&skipped.shape, STRIDE, work);
            for band in Tiles::bands(skipped, length).iter() {
                advance(&band, &mut work.buffer(band.count() * width))?;
            }
        }
        *reached = start + region.count();
        advance(region, out)
    }
}
