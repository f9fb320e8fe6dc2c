//! A window on values that come in order, through which many workers can read in any order.
//!
//! Whoever needs elements that have not come yet pulls them, a chunk at a time. Each reading stage
//! has a *mark*, below which it will never read again, and chunks below all marks are dropped. The
//! planner expects little to lie between the marks and the front. If it was wrong, chunks go to
//! disk, and the answer is still right.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::values::Values;
use crate::engine::{Engine, Lease, Workspace, lock};
use crate::error::Result;
use crate::kernel;
use crate::layout::Layout;
use crate::os::Buffer;
use crate::storage::{Scratch, Storage};

/// The mark of a reader that needs nothing more.
pub const DONE: usize = usize::MAX;

/// What a window draws on.
pub trait Producer: Send {
    /// Fills `buffer` with some more elements, and says which. It may skip any before
    /// `wanted.start`, and need not reach `wanted.end`.
    fn produce(&mut self, wanted: Range<usize>, buffer: &mut Buffer) -> Result<Range<usize>>;

    /// No more will be asked for.
    fn finish(&mut self) -> Result<()>;
}

#[derive(Clone)]
enum HeldIn {
    Memory(Arc<Buffer>),
    Disk(Storage),
}

struct HeldChunk {
    elements: Range<usize>,
    content: HeldIn,
    _lease: Option<Lease>,
}

#[derive(Default)]
struct Held {
    /// In order, and without gaps.
    chunks: VecDeque<HeldChunk>,
    /// The position up to which elements have been produced or skipped.
    front: usize,
    marks: Vec<usize>,
    /// Buffers of dropped chunks. New pages would cost as much as reading a pipe does.
    spare: Vec<Buffer>,
}

/// The elements of a producer that some reader may still need.
pub struct Window<'a> {
    engine: &'a Engine,
    width: usize,
    /// Locked before `held`, and apart from it, so that producing keeps nobody from reading.
    /// A failure takes its place, since it cannot go back for the next worker that pulls.
    producer: Mutex<Result<Box<dyn Producer + 'a>>>,
    held: Mutex<Held>,
}

impl Held {
    fn lowest_mark(&self) -> usize {
        self.marks.iter().copied().min().unwrap_or(DONE)
    }

    fn drop_passed(&mut self, most_spare: usize) {
        let lowest = self.lowest_mark();
        while let Some(chunk) = self
            .chunks
            .pop_front_if(|chunk| chunk.elements.end <= lowest)
        {
            if let (HeldIn::Memory(buffer), true) = (chunk.content, self.spare.len() < most_spare) {
                self.spare.extend(Arc::into_inner(buffer));
            }
        }
    }
}

impl<'a> Window<'a> {
    /// A window with no readers, on elements of `width` bytes.
    pub fn new(engine: &'a Engine, width: usize, producer: Box<dyn Producer + 'a>) -> Self {
        Self {
            engine,
            width,
            producer: Mutex::new(Ok(producer)),
            held: Mutex::default(),
        }
    }

    /// Enlists a reader, before any element is read, and gives the number of its mark.
    pub fn add_reader(&self) -> usize {
        let marks = &mut lock(&self.held).marks;
        marks.push(0);
        marks.len() - 1
    }

    /// A reader promises never again to read below `position`.
    pub fn advance(&self, mark: usize, position: usize) -> Result<()> {
        let mut held = lock(&self.held);
        if position <= held.marks[mark] {
            return Ok(());
        }
        held.marks[mark] = position;
        held.drop_passed(self.engine.budget.threads);
        if held.lowest_mark() < DONE {
            return Ok(());
        }
        held.spare.clear();
        drop(held);
        lock(&self.producer)
            .as_mut()
            .map_err(|it| it.clone())?
            .finish()
    }

    /// Produces all that comes before `end`.
    fn pull(&self, end: usize) -> Result<()> {
        if end <= lock(&self.held).front {
            return Ok(());
        }
        let mut producer = lock(&self.producer);
        let outcome = match &mut *producer {
            Ok(working) => self.produce_until(working.as_mut(), end),
            // All that this reader needs may have come before the failure.
            Err(_) if end <= lock(&self.held).front => Ok(()),
            Err(failure) => Err(failure.clone()),
        };
        outcome.inspect_err(|failure| *producer = Err(failure.clone()))
    }

    fn produce_until(&self, producer: &mut dyn Producer, end: usize) -> Result<()> {
        loop {
            let mut held = lock(&self.held);
            if end <= held.front {
                return Ok(());
            }
            let start = held.front.max(held.lowest_mark());
            let (mut buffer, is_short) = (
                held.spare.pop().unwrap_or_default(),
                held.chunks.len() <= self.engine.budget.threads,
            );
            drop(held);
            let elements = producer.produce(start..end, &mut buffer)?;
            let chunk = self.keep(elements, buffer, is_short)?;
            let mut held = lock(&self.held);
            held.front = chunk.elements.end;
            held.chunks.push_back(chunk);
            held.drop_passed(self.engine.budget.threads);
        }
    }

    /// Holds a new chunk in memory or on disk. While the window `is_short`, it is in memory
    /// whatever the budget says: work cannot go on without.
    fn keep(&self, elements: Range<usize>, buffer: Buffer, is_short: bool) -> Result<HeldChunk> {
        let pool = &self.engine.budget.held;
        let lease = match is_short {
            true => Some(pool.overdraw(buffer.capacity())),
            false => pool.lease(buffer.capacity()),
        };
        let content = match lease {
            Some(_) => HeldIn::Memory(buffer.into()),
            None => {
                let scratch = Scratch::on_disk(self.engine, buffer.len())?;
                scratch.write_at(&buffer, 0)?;
                lock(&self.held).spare.push(buffer);
                HeldIn::Disk(scratch.into_storage(self.engine)?)
            }
        };
        Ok(HeldChunk {
            elements,
            content,
            _lease: lease,
        })
    }

    /// The chunk that holds an element which has been pulled.
    fn chunk_at(&self, position: usize) -> (Range<usize>, HeldIn) {
        let chunks = &lock(&self.held).chunks;
        let chunk = &chunks[chunks.partition_point(|chunk| chunk.elements.end <= position)];
        assert!(
            chunk.elements.start <= position,
            "a window was read below its mark"
        );
        (chunk.elements.clone(), chunk.content.clone())
    }

    /// A run of elements where it lies, if that is within one chunk in memory.
    pub fn lend(&self, run: Range<usize>) -> Result<Option<Values<'static>>> {
        self.pull(run.end)?;
        Ok(match self.chunk_at(run.start) {
            (elements, HeldIn::Memory(buffer)) if run.end <= elements.end => {
                let start = (run.start - elements.start) * self.width;
                Some(Values::Chunk(buffer, start..start + run.len() * self.width))
            }
            _ => None,
        })
    }

    /// Copies the elements at the positions `from` to their places `to` in `dst`.
    pub fn fetch(
        &self,
        from: &Layout,
        dst: &mut [u8],
        to: &Layout,
        work: &Workspace,
    ) -> Result<()> {
        let span = from.span();
        self.pull(span.end)?;
        let (elements, content) = self.chunk_at(span.start);
        if let Some(axis) = from.outermost_axis().filter(|_| span.end > elements.end) {
            let mut halves = from.halves(axis).into_iter().zip(to.halves(axis));
            return halves.try_for_each(|(from, to)| self.fetch(&from, dst, &to, work));
        }
        let from = from.shifted(-(elements.start as isize));
        match content {
            HeldIn::Memory(buffer) => kernel::copy(self.width, &buffer, &from, dst, to),
            HeldIn::Disk(storage) => storage.fetch(None, self.width, &from, dst, to, work)?,
        }
        Ok(())
    }
}
