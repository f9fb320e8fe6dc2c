//! Computing one piece of a stage, by pulling boxes through its fused nodes.
//!
//! A reader asks a node for a box. A view turns that into strided positions of its base, and those
//! into the box around them. An operation asks its inputs in turn. Boxes of a node that has several
//! readers are cached until the piece is done, so that they are computed once.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use super::binding::{Binding, BoundStage, Worker};
use super::operators::{self, Inputs};
use super::values::Values;
use crate::engine::{Borrowed, Workspace};
use crate::error::Result;
use crate::graph::{Node, Op};
use crate::kernel;
use crate::kernel::gather::{Cells, Picks};
use crate::layout::{Layout, Region, Tiles};
use crate::plan::picking::Supply;
use crate::plan::request::{self, Strided};

/// Computes boxes of a stage's steps, on one thread and for one piece.
pub struct Evaluator<'a, 'p> {
    bound: &'a BoundStage<'p>,
    work: &'a Workspace<'a>,
    /// A step, a box of it, and its values. The oldest first.
    cache: RefCell<Vec<(usize, Region, Rc<Borrowed<'a>>)>>,
}

impl BoundStage<'_> {
    /// Computes a box of the walk piece by piece, into one dense buffer for each root.
    pub fn fill(&self, worker: &Worker, walked: &Region, outs: &mut [&mut [u8]]) -> Result<()> {
        let (stage, block) = (self.stage, self.stage.locate(walked));
        let (dense, piece_shape) = (Layout::contiguous(&block.shape), &stage.schedule.piece);
        let pieces_are_in_order = Tiles::is_band(&walked.shape, piece_shape);
        // Workers that share chunks start at different ones, and so decode them side by side.
        let is_staggered = stage.schedule.chunk_room > 0 && stage.windows().next().is_none();
        let first = if is_staggered { worker.number } else { 0 };
        let pieces = Tiles::new(walked.clone(), piece_shape.clone());
        for piece in pieces.rotated(first, stage.schedule.workers) {
            if pieces_are_in_order {
                self.reach(worker, piece.position(&stage.domain.shape))?;
            }
            let (evaluator, piece) = (Evaluator::new(self, &worker.work), stage.locate(&piece));
            let to = dense.region(&piece.relative_to(&block));
            for (&root, out) in stage.roots.iter().zip(outs.iter_mut()) {
                evaluator.read_into(root, &piece, out, &to)?;
            }
        }
        Ok(())
    }
}

impl<'a, 'p> Evaluator<'a, 'p> {
    /// An evaluator with nothing cached.
    pub fn new(bound: &'a BoundStage<'p>, work: &'a Workspace<'a>) -> Self {
        Self {
            bound,
            work,
            cache: RefCell::default(),
        }
    }

    /// Some steps, as an operation sees its inputs.
    pub fn inputs<'e>(&'e self, steps: &'e [usize]) -> impl Inputs {
        StepInputs {
            evaluator: self,
            steps,
        }
    }

    fn width(&self, step: usize) -> usize {
        self.bound.node(step).dtype.width()
    }

    /// The dense values of a box.
    pub fn load(&self, step: usize, region: &Region) -> Result<Values<'a>> {
        if let Some(values) = self.lend(step, region)? {
            return Ok(values);
        }
        let cache = self.cache.borrow();
        if let Some((.., known)) = cache.iter().find(|it| it.0 == step && it.1 == *region) {
            return Ok(Values::Cached(known.clone()));
        }
        drop(cache);
        let mut buffer = self.work.buffer(region.count() * self.width(step));
        self.compute(
            step,
            region,
            &mut buffer,
            &Layout::contiguous(&region.shape),
        )?;
        let slots = self.bound.stage.steps[step].cached;
        if slots == 0 || buffer.len() > self.work.limit {
            return Ok(Values::Own(buffer));
        }
        let (mut cache, shared) = (self.cache.borrow_mut(), Rc::new(buffer));
        let own: Vec<_> = (0..cache.len()).filter(|&at| cache[at].0 == step).collect();
        if own.len() >= slots {
            cache.remove(own[0]);
        }
        cache.push((step, region.clone(), shared.clone()));
        Ok(Values::Cached(shared))
    }

    /// The values of a box where they lie, if they are one run of something in memory.
    pub fn lend(&self, step: usize, region: &Region) -> Result<Option<Values<'a>>> {
        let (node, steps) = (self.bound.node(step), &self.bound.stage.steps);
        let (holder, from) = match (&self.bound.bindings[step], &node.op) {
            (Binding::Plain, Op::View(layout)) => (steps[step].inputs[0], layout.region(region)),
            (Binding::Plain | Binding::Map(_), _) => return Ok(None),
            _ => (step, Layout::contiguous(&node.shape).region(region)),
        };
        let values = match &self.bound.bindings[holder] {
            _ if !from.is_contiguous() => None,
            Binding::Stored(stored) => stored.lend(from.span()).map(Values::Stored),
            Binding::Window(window, _) => window.lend(from.span())?,
            Binding::Plain | Binding::Map(_) => None,
        };
        self.count_read(holder, values.as_ref().map_or(0, |values| values.len()));
        Ok(values)
    }

    /// Writes a box through a view of `dst`.
    fn read_into(&self, step: usize, region: &Region, dst: &mut [u8], to: &Layout) -> Result<()> {
        let (width, is_cached) = (self.width(step), self.bound.stage.steps[step].cached > 0);
        if !is_cached || region.count() * width > self.work.limit {
            return self.compute(step, region, dst, to);
        }
        let values = self.load(step, region)?;
        kernel::copy(width, &values, &Layout::contiguous(&region.shape), dst, to);
        Ok(())
    }

    /// As [`Self::read_into`], without a look at the cache.
    fn compute(&self, step: usize, region: &Region, dst: &mut [u8], to: &Layout) -> Result<()> {
        let (node, planned) = (self.bound.node(step), &self.bound.stage.steps[step]);
        let inputs = self.inputs(&planned.inputs);
        let map = match (&self.bound.bindings[step], &node.op) {
            (Binding::Stored(_) | Binding::Window(..), _) => {
                return self.fetch(
                    step,
                    &Layout::contiguous(&node.shape).region(region),
                    dst,
                    to,
                );
            }
            (_, Op::View(layout)) => {
                return self.fetch(planned.inputs[0], &layout.region(region), dst, to);
            }
            (_, Op::Chunks(_)) => {
                let decoded = self.bound.chunks.fetch((step, node), region, dst, to)?;
                self.count_read(step, decoded);
                return Ok(());
            }
            (_, Op::Constant(_) | Op::Join { .. }) => {
                return operators::place(node, &inputs, region, dst, to);
            }
            (Binding::Map(map), _) => Some(map),
            (Binding::Plain, _) => None,
        };
        let limit = self.work.limit;
        if let Some(axis) = request::oversized(self.bound.graph, planned.node, region, limit) {
            let mut halves = region.halves(axis).into_iter().zip(to.halves(axis));
            return halves.try_for_each(|(half, to)| self.compute(step, &half, dst, &to));
        }
        if let (Some(map), Op::Neighbourhood(around)) = (map, &node.op)
            && Layout::from_axes(0, to.axes().skip(around.first_axis_of_runs())).is_contiguous()
        {
            return map.fill_around(around, &inputs, region, dst, to);
        }
        self.through_dense(node.dtype.width(), dst, to, |out| match (map, &node.op) {
            (Some(map), Op::Neighbourhood(around)) => map.fill_around(
                around,
                &inputs,
                region,
                out,
                &Layout::contiguous(&region.shape),
            ),
            (Some(map), _) => map.fill(&inputs, region, out),
            (None, _) => operators::fill(node, &inputs, region, out),
        })
    }

    /// Has `fill` write dense values, straight into `dst` if `to` is one run of it.
    fn through_dense(
        &self,
        width: usize,
        dst: &mut [u8],
        to: &Layout,
        fill: impl FnOnce(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        if to.is_contiguous() {
            return fill(&mut dst[to.span().start * width..to.span().end * width]);
        }
        let mut dense = self.work.buffer(to.count() * width);
        fill(&mut dense)?;
        kernel::copy(width, &dense, &Layout::contiguous(to.shape()), dst, to);
        Ok(())
    }

    /// Copies the elements at the row-major positions `from` to their places `to` in `dst`. No
    /// element before the first of them or after the last is computed, which windows rely on.
    fn fetch(&self, step: usize, from: &Layout, dst: &mut [u8], to: &Layout) -> Result<()> {
        let (node, planned) = (self.bound.node(step), &self.bound.stage.steps[step]);
        let (width, limit) = (node.dtype.width(), self.work.limit);
        match &self.bound.bindings[step] {
            Binding::Stored(stored) => {
                self.count_read(step, from.distinct() * width);
                return stored.fetch(from, dst, to, self.work);
            }
            Binding::Window(window, _) => return window.fetch(from, dst, to, self.work),
            Binding::Plain | Binding::Map(_) => {}
        }
        if from.is_contiguous() && (to.is_contiguous() || to.count() * width <= limit) {
            let whole = Region::whole(&node.shape);
            return self.through_dense(width, dst, to, |out| {
                self.read_run(step, &whole, from.span(), out)
            });
        }
        match request::strided(
            self.bound.graph,
            planned.node,
            &planned.preferred,
            from,
            limit,
        ) {
            Strided::Halve(axis) => {
                let mut halves = from.halves(axis).into_iter().zip(to.halves(axis));
                halves.try_for_each(|(from, to)| self.fetch(step, &from, dst, &to))
            }
            Strided::Enclose(region, within) if within.span().len() == region.count() => {
                match to.is_contiguous() && within.is_contiguous() {
                    true => self.through_dense(width, dst, to, |out| {
                        self.read_run(step, &region, within.span(), out)
                    }),
                    false => {
                        kernel::copy(width, &self.load(step, &region)?, &within, dst, to);
                        Ok(())
                    }
                }
            }
            Strided::Enclose(region, within) => {
                let run = within.span();
                let mut dense = self.work.buffer(run.len() * width);
                self.read_run(step, &region, run.clone(), &mut dense)?;
                kernel::copy(
                    width,
                    &dense,
                    &within.shifted(-(run.start as isize)),
                    dst,
                    to,
                );
                Ok(())
            }
        }
    }

    /// Fills `out` with a run of the row-major order of a box.
    fn read_run(&self, step: usize, of: &Region, run: Range<usize>, out: &mut [u8]) -> Result<()> {
        let mut done = 0;
        for part in Region::covering(&of.shape, run) {
            let to = Layout::contiguous(&part.shape).shifted(done);
            self.read_into(step, &part.placed_in(of, &[]), out, &to)?;
            done += part.count() as isize;
        }
        Ok(())
    }

    /// The stored value that a step is, or is a contiguous view of, and where the step begins in it.
    fn stored_behind(&self, step: usize) -> (usize, usize) {
        match (&self.bound.bindings[step], &self.bound.node(step).op) {
            (Binding::Plain, Op::View(layout)) if layout.is_contiguous() => (
                self.bound.stage.steps[step].inputs[0],
                layout.offset() as usize,
            ),
            _ => (step, 0),
        }
    }

    /// The tests hold the plan's estimate of the bytes that are read against this count.
    fn count_read(&self, _step: usize, _bytes: usize) {
        #[cfg(test)]
        if let (node, is_computed) = (
            self.bound.node(_step),
            matches!(self.bound.bindings[_step], Binding::Plain),
        ) && (matches!(node.op, Op::Source(_)) || is_computed)
            && !node.is_stream()
        {
            let counted = &self.bound.engine.counted()[0];
            counted.fetch_add(_bytes, std::sync::atomic::Ordering::Relaxed);
        }
    }
}

struct StepInputs<'e, 'a, 'p> {
    evaluator: &'e Evaluator<'a, 'p>,
    steps: &'e [usize],
}

impl Inputs for StepInputs<'_, '_, '_> {
    fn node(&self, input: usize) -> &Node {
        self.evaluator.bound.node(self.steps[input])
    }

    fn work(&self) -> &Workspace<'_> {
        self.evaluator.work
    }

    fn supply(&self, input: usize) -> Supply {
        let (step, _) = self.evaluator.stored_behind(self.steps[input]);
        match &self.evaluator.bound.bindings[step] {
            Binding::Plain | Binding::Map(_) => Supply::Computed,
            Binding::Stored(stored) if stored.is_resident() => Supply::Resident,
            Binding::Stored(_) | Binding::Window(..) => Supply::Requested,
        }
    }

    fn load(&self, input: usize, region: &Region) -> Result<Values<'_>> {
        self.evaluator.load(self.steps[input], region)
    }

    fn read_into(&self, input: usize, region: &Region, dst: &mut [u8], to: &Layout) -> Result<()> {
        self.evaluator.read_into(self.steps[input], region, dst, to)
    }

    fn read_run(&self, input: usize, start: usize, out: &mut [u8]) -> Result<()> {
        let (step, offset) = self.evaluator.stored_behind(self.steps[input]);
        let run = Layout::contiguous(&[out.len() / self.evaluator.width(step)]);
        self.evaluator
            .fetch(step, &run.shifted((offset + start) as isize), out, &run)
    }

    fn take_resident(
        &self,
        input: usize,
        first: usize,
        cells: Cells,
        picks: Picks,
        out: &mut [u8],
    ) -> Result<()> {
        let (step, offset) = self.evaluator.stored_behind(self.steps[input]);
        let Binding::Stored(stored) = &self.evaluator.bound.bindings[step] else {
            unreachable!("only a stored value is resident");
        };
        self.evaluator.count_read(step, out.len());
        stored.take(offset + first, cells, picks, out)
    }
}
