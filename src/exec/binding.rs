//! A stage that is ready to run: each of its steps tied to the bytes or the loops that serve it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::chunks::ChunkCache;
use super::operators::CompiledMap;
use super::stored::Stored;
use super::window::{DONE, Window};
use crate::engine::{Engine, Workspace, lock};
use crate::error::Result;
use crate::graph::{Graph, Node};
use crate::layout::Region;
use crate::plan::{Stage, spans};

/// Where one step of a stage gets its values from.
pub enum Binding<'a> {
    /// The node's operation says all that is needed. Also for a step that is not used.
    Plain,
    Map(CompiledMap),
    Stored(Stored),
    /// Values that arrive in order, and the number of this stage's mark in their window.
    Window(Arc<Window<'a>>, usize),
}

/// A stage with all that its workers share. Any thread may fill its boxes.
pub struct BoundStage<'a> {
    pub engine: &'a Engine,
    pub graph: &'a Graph,
    pub stage: &'a Stage,
    /// One for each step.
    pub bindings: Vec<Binding<'a>>,
    pub chunks: ChunkCache,
    /// For each worker, the position in the walk before which it needs nothing any more. Empty
    /// unless there are windows to tell.
    positions: Mutex<Vec<usize>>,
    workers: AtomicUsize,
}

/// What one worker keeps from block to block.
pub struct Worker<'a> {
    pub work: Workspace<'a>,
    pub number: usize,
}

impl<'a> BoundStage<'a> {
    /// Ties a stage to its `bindings`, one for each step.
    pub fn new(
        engine: &'a Engine,
        graph: &'a Graph,
        stage: &'a Stage,
        bindings: Vec<Binding<'a>>,
    ) -> Self {
        let tells_windows = stage.windows().next().is_some() && stage.walks_in_order();
        let workers = if tells_windows {
            stage.schedule.workers
        } else {
            0
        };
        Self {
            engine,
            graph,
            stage,
            bindings,
            chunks: ChunkCache::new(&stage.schedule),
            positions: vec![DONE; workers].into(),
            workers: 0.into(),
        }
    }

    /// The node of the graph that a step computes or reads.
    pub fn node(&self, step: usize) -> &'a Node {
        &self.graph[self.stage.steps[step].node]
    }

    /// A new worker. At most `schedule.workers` may be made.
    pub fn worker(&self) -> Worker<'a> {
        Worker {
            work: Workspace::new(self.engine, self.stage.schedule.limit),
            number: self.workers.fetch_add(1, Relaxed),
        }
    }

    /// Records that a worker has come to a row-major position of the walk. A worker must say so
    /// when it claims a block, before any other can claim the next.
    pub fn reach(&self, worker: &Worker, position: usize) -> Result<()> {
        let mut positions = lock(&self.positions);
        let before = positions.iter().copied().min();
        let Some(own) = positions.get_mut(worker.number) else {
            return Ok(());
        };
        *own = position;
        let hindmost = positions.iter().copied().min();
        drop(positions);
        match hindmost.filter(|_| hindmost != before) {
            Some(hindmost) => self.release_before(hindmost),
            None => Ok(()),
        }
    }

    /// Lets the windows drop what only the walk before `position` needs.
    pub fn release_before(&self, position: usize) -> Result<()> {
        let Stage {
            domain,
            steps,
            roots,
            ..
        } = self.stage;
        if self.stage.windows().next().is_none() {
            return Ok(());
        }
        let ahead = Region::covering(&domain.shape, position..domain.count());
        let needed = spans(
            self.graph,
            steps,
            roots,
            ahead.map(|it| self.stage.locate(&it)),
        );
        for (binding, span) in self.bindings.iter().zip(needed) {
            if let Binding::Window(window, mark) = binding {
                window.advance(*mark, if span.is_empty() { DONE } else { span.start })?;
            }
        }
        Ok(())
    }

    /// Tells the windows that the walk is over, which fails if a stream then proves unsound.
    pub fn finish(&self) -> Result<()> {
        self.release_before(self.stage.domain.count())
    }
}
