//! Consuming tensors in row-major order.

use std::ops::{DerefMut, Range};
use std::sync::Mutex;

use smallvec::SmallVec;

use super::binding::{BoundStage, Worker};
use super::planning::{Purpose, execute};
use super::run::Consume;
use crate::dtype::Scalar;
use crate::engine::executor::{self, Flow, Phase};
use crate::engine::{Engine, lock};
use crate::error::Result;
use crate::graph::Tensor;
use crate::layout::{Layout, Region, count, unravel};
use crate::os::{Buffer, HUGE_PAGE};
use crate::plan::{BLOCK_BYTES, Consumer};

/// A run of row-major positions, and the elements that each tensor of a pass has there.
pub struct Block<'a> {
    pub flat: Range<usize>,
    pub data: &'a [Buffer],
}

/// A walk over tensors of one shape in row-major order.
pub struct Pass<'a> {
    engine: &'a Engine,
    label: Option<&'static str>,
    tensors: Vec<Tensor>,
    spare: usize,
    multiple: usize,
    for_pipe: bool,
    purpose: Purpose,
}

/// One worker's use of its blocks. It gets each twice: beside other workers, and then in order.
type Visitor<'v> = Box<dyn FnMut(&Block, Phase) -> Result<Flow> + 'v>;
type NewVisitor<'a, 'v> = &'a (dyn Fn() -> Visitor<'v> + Sync);

/// What one worker keeps from block to block.
struct BlockReader<'a, 'v> {
    worker: Worker<'a>,
    data: Vec<Buffer>,
    visit: Visitor<'v>,
}

impl<'a> Pass<'a> {
    /// A pass over tensors of one shape, of which there is at least one. With a label it may show progress.
    pub fn new(engine: &'a Engine, label: Option<&'static str>, tensors: &[&Tensor]) -> Self {
        Self::consuming(engine, label, tensors.iter().copied().cloned().collect())
    }

    /// A pass over tensors that the caller gives up, so that nothing is kept for its sake.
    pub fn consuming(
        engine: &'a Engine,
        label: Option<&'static str>,
        mut tensors: Vec<Tensor>,
    ) -> Self {
        if let [only] = &mut tensors[..] {
            *only = only.unreshaped();
        }
        Self {
            engine,
            label,
            tensors,
            spare: 0,
            multiple: 1,
            for_pipe: false,
            purpose: Purpose::Result,
        }
    }

    /// Tells the planner that each worker needs `spare` bytes of its own for each element of a block.
    pub fn with_spare(self, spare: usize) -> Self {
        Self { spare, ..self }
    }

    /// Has every block begin at a multiple of so many elements.
    pub fn in_multiples_of(self, multiple: usize) -> Self {
        Self { multiple, ..self }
    }

    /// Sizes the blocks for a pipe, to which the caller hands them with `Buffer::give_to`.
    pub fn for_pipe(self) -> Self {
        Self {
            for_pipe: true,
            ..self
        }
    }

    /// Has the pass run even under `--explain`, for values on which a shape or a check depends.
    pub fn for_building(self) -> Self {
        Self {
            purpose: Purpose::Building,
            ..self
        }
    }

    /// Gives each block to `work`, in parallel, and then to `commit`, in order. A worker keeps its
    /// `S` throughout.
    pub fn run<S: Default>(
        self,
        work: impl Fn(&mut S, &Block) -> Result<()> + Sync,
        mut commit: impl FnMut(&mut S, &Block) -> Result<Flow> + Send,
    ) -> Result<()> {
        let commit = Mutex::new(&mut commit);
        let (work, commit) = (&work, &commit);
        self.run_visitors(&|| {
            let mut state = S::default();
            Box::new(move |block, phase| match phase {
                Phase::Parallel => work(&mut state, block).map(Flow::Continue),
                Phase::InOrder => lock(commit)(&mut state, block),
            })
        })
    }

    /// [`Self::run`] with the caller's types put away, so that its code exists only once.
    fn run_visitors(&self, new_visitor: NewVisitor) -> Result<()> {
        let Some(data) = self.without_plan()? else {
            return self.execute(&mut |bound| self.walk(bound, new_visitor));
        };
        let (flat, mut visit) = (0..self.tensors[0].count(), new_visitor());
        let block = Block { flat, data: &data };
        visit(&block, Phase::Parallel).and_then(|_| visit(&block, Phase::InOrder).map(drop))
    }

    /// The values as one block, if a shape or a check waits for them and they are at hand.
    fn without_plan(&self) -> Result<Option<Vec<Buffer>>> {
        let limit = self.engine.small_bytes() / (1 + self.spare);
        let is_at_hand = |it: &Tensor| it.count() > 0 && it.is_at_hand(limit);
        if self.purpose == Purpose::Result || !self.tensors.iter().all(is_at_hand) {
            return Ok(None);
        }
        let values = self.tensors.iter().map(|tensor| {
            let mut buffer = Buffer::default();
            buffer.reset(tensor.bytes());
            tensor.compute_directly(self.engine, &mut buffer)?;
            Ok(buffer)
        });
        values.collect::<Result<_>>().map(Some)
    }

    /// Computes a sole tensor straight into `out`, which has just its size and is aligned for it.
    pub fn fill(self, out: &mut [u8]) -> Result<()> {
        let width = self.tensors[0].dtype().width();
        self.execute(&mut |bound| {
            let schedule = &bound.stage.schedule;
            let length = count(&schedule.block);
            let places = out.chunks_mut(length * width).map(Mutex::new);
            let fill = |worker: &mut Worker, (start, place): &(usize, Mutex<&mut [u8]>), phase| {
                if phase == Phase::InOrder {
                    return bound.reach(worker, *start);
                }
                let mut place = lock(place);
                let flat = *start..start + place.len() / width;
                self.read(bound, worker, flat, &mut [&mut **place])
            };
            let blocks = (0..).step_by(length).zip(places);
            executor::run_each(schedule.workers, || bound.worker(), blocks, fill, None)
        })
    }

    fn execute(&self, consume: Consume) -> Result<()> {
        if self.tensors[0].count() == 0 {
            return Ok(());
        }
        let block_bytes = if self.for_pipe {
            HUGE_PAGE
        } else {
            BLOCK_BYTES
        };
        let sink = Consumer::InOrder {
            block_bytes,
            spare: self.spare,
        };
        let tensors: Vec<_> = self.tensors.iter().collect();
        execute(self.engine, &tensors, (&sink, self.purpose), consume)
    }

    fn walk(&self, bound: &BoundStage, new_visitor: NewVisitor) -> Result<()> {
        let (schedule, first) = (&bound.stage.schedule, &self.tensors[0]);
        let (total, width) = (first.count(), first.dtype().width());
        let length = (count(&schedule.block) / self.multiple).max(1) * self.multiple;
        let pages = (length * width).next_multiple_of(HUGE_PAGE);
        let fills_huge_pages = length < total
            && length * width > HUGE_PAGE / 2
            && pages <= self.engine.budget.buffer_limit(2);
        let new_buffer = match self.for_pipe && fills_huge_pages {
            true => Buffer::disposable,
            false => Buffer::default,
        };
        let new_reader = || BlockReader {
            worker: bound.worker(),
            data: self.tensors.iter().map(|_| new_buffer()).collect(),
            visit: new_visitor(),
        };
        let read = |reader: &mut BlockReader, flat: &Range<usize>, phase: Phase| {
            if phase == Phase::InOrder {
                return bound.reach(&reader.worker, flat.start);
            }
            for (buffer, tensor) in reader.data.iter_mut().zip(&self.tensors) {
                buffer.reset(flat.len() * tensor.dtype().width());
            }
            self.read(bound, &reader.worker, flat.clone(), &mut reader.data)?;
            let (flat, data) = (flat.clone(), &reader.data);
            (reader.visit)(&Block { flat, data }, Phase::Parallel).map(drop)
        };
        let progress = self.engine.progress(self.label, Some(first.bytes()));
        let mut finish = |reader: &mut BlockReader, flat: &Range<usize>| {
            progress.advance(flat.len() * width);
            let (flat, data) = (flat.clone(), &reader.data);
            (reader.visit)(&Block { flat, data }, Phase::InOrder)
        };
        let blocks = (0..total)
            .step_by(length)
            .map(|start| start..total.min(start + length));
        executor::run_each(
            schedule.workers,
            new_reader,
            blocks,
            read,
            Some(&mut finish),
        )
    }

    fn read(
        &self,
        bound: &BoundStage,
        worker: &Worker,
        flat: Range<usize>,
        data: &mut [impl DerefMut<Target = [u8]>],
    ) -> Result<()> {
        let widths = || self.tensors.iter().map(|tensor| tensor.dtype().width());

        let mut done = 0;
        for region in Region::covering(self.tensors[0].shape(), flat) {
            let buffers = data.iter_mut().zip(widths());
            let mut parts: SmallVec<[_; 2]> = buffers
                .map(|(buffer, width)| &mut buffer[done * width..])
                .collect();
            bound.fill(worker, &region, &mut parts)?;
            done += region.count();
        }
        Ok(())
    }

    /// Gives each block to `visit`, in order.
    pub fn for_each(self, mut visit: impl FnMut(&Block) -> Result<()> + Send) -> Result<()> {
        self.run(
            |_: &mut (), _| Ok(()),
            |_, block| visit(block).map(Flow::Continue),
        )
    }

    /// Sums up each block in parallel, and gives the summaries to `merge` in order.
    pub fn summarize<T>(
        self,
        summary: impl Fn(&Block) -> T + Sync,
        mut merge: impl FnMut(T) -> Flow + Send,
    ) -> Result<()> {
        let work = |slot: &mut Option<T>, block: &Block| {
            *slot = Some(summary(block));
            Ok(())
        };
        self.run(work, |slot, _| {
            Ok(slot.take().map_or(Flow::Continue(()), &mut merge))
        })
    }
}

impl Tensor {
    /// Every value, of a tensor that the caller knows to be small.
    pub fn scalars(&self, engine: &Engine) -> Result<Vec<Scalar>> {
        if let Some(value) = self.as_constant() {
            return Ok(vec![value; self.count()]);
        }
        let (dtype, mut scalars) = (self.dtype(), Vec::new());
        Pass::new(engine, None, &[self])
            .for_building()
            .for_each(|block| {
                let elements = block.data[0].chunks_exact(dtype.width());
                scalars.extend(elements.map(|bytes| Scalar::read(dtype, bytes)));
                Ok(())
            })?;
        Ok(scalars)
    }

    /// The bytes of the element at a row-major position.
    pub fn element_at(&self, engine: &Engine, position: usize) -> Result<Buffer> {
        let index = unravel(position, self.shape());
        let steps = index.iter().zip(self.layout().strides());
        let offset: isize = steps.map(|(&at, stride)| at as isize * stride).sum();
        let element = Layout::from_axes(self.layout().offset() + offset, []);
        let mut bytes = Buffer::default();
        bytes.reset(self.dtype().width());
        let pass = Pass::new(engine, None, &[&self.with_layout(element)]).for_building();
        pass.for_each(|block| {
            bytes.copy_from_slice(&block.data[0]);
            Ok(())
        })?;
        Ok(bytes)
    }
}
