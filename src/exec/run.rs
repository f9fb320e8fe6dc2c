//! Running the stages of one plan in order. A stored value is freed after its last reader.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::binding::{Binding, BoundStage};
use super::carry::Carry;
use super::operators::CompiledMap;
use super::source::{ByteForm, Origin};
use super::stages;
use super::stored::Stored;
use super::window::{Producer, Window};
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::{Node, NodeId, Op};
use crate::layout::count;
use crate::os::Buffer;
use crate::phrases::size;
use crate::plan::{Medium, Place, Plan, Stage, StageStep, StepRole, Target};
use crate::storage::{Scratch, Stream};

/// A read from a pipe or a decompressor that is worth its call.
const SHORTEST_CHUNK: usize = 64 << 10;
/// A chunk that is still in cache when it is read.
const LONGEST_CHUNK: usize = 2 << 20;

/// What walks the last stage of a plan, and puts its values somewhere. It is called at most once.
pub type Consume<'a> = &'a mut dyn FnMut(&BoundStage) -> Result<()>;

/// Runs every pass of the plan but the last, which it hands to `consume`.
pub fn run(engine: &Engine, plan: &Plan, consume: Consume) -> Result<()> {
    let pulled = plan.stages.iter().filter_map(|stage| match stage.target {
        Target::Window { node } => Some((node, stage)),
        Target::Sink | Target::Store { .. } => None,
    });
    let mut run = PlanRun {
        engine,
        plan,
        pulled: pulled.collect(),
        stored: HashMap::new(),
    };
    let (last, earlier) = plan.stages.split_last().expect("a plan ends in its sink");
    for stage in earlier {
        if let Target::Store { node, place, span } = &stage.target {
            run.store(stage, *node, *place, span.clone())?;
        }
    }
    let bound = run.bind(last, &mut HashMap::new())?;
    consume(&bound)?;
    bound.finish()
}

struct PlanRun<'a> {
    engine: &'a Engine,
    plan: &'a Plan,
    /// The stages behind windows.
    pulled: HashMap<NodeId, &'a Stage>,
    stored: HashMap<NodeId, Stored>,
}

/// The windows of one pass.
type Windows<'a> = HashMap<NodeId, Arc<Window<'a>>>;

impl<'a> PlanRun<'a> {
    fn store(
        &mut self,
        stage: &'a Stage,
        id: NodeId,
        place: Place,
        span: Range<usize>,
    ) -> Result<()> {
        let node = &self.plan.graph[id];
        let (width, bytes) = (node.dtype.width(), span.len() * node.dtype.width());
        let mut scratch = match place {
            Place::Memory => Scratch::sized(self.engine, bytes)?,
            Place::Disk => Scratch::on_disk(self.engine, bytes)?,
        };
        stages::store(
            self.bind(stage, &mut HashMap::new())?,
            node,
            &mut scratch,
            span.start,
        )?;
        for freed in &stage.frees {
            self.stored.remove(freed);
        }
        let stored = Stored {
            storage: scratch.into_storage(self.engine)?,
            width,
            first: span.start,
            encoding: ByteForm::Native,
            mapped: None,
            slides: false,
        };
        self.stored.insert(id, stored);
        Ok(())
    }

    fn bind(&self, stage: &'a Stage, windows: &mut Windows<'a>) -> Result<BoundStage<'a>> {
        let bindings = stage.steps.iter().map(|step| self.bind_step(step, windows));
        let bindings = bindings.collect::<Result<_>>()?;
        Ok(BoundStage::new(
            self.engine,
            &self.plan.graph,
            stage,
            bindings,
        ))
    }

    fn bind_step(&self, step: &StageStep, windows: &mut Windows<'a>) -> Result<Binding<'a>> {
        let node = &self.plan.graph[step.node];
        Ok(match (step.role, &node.op) {
            (StepRole::Compute, Op::Map(program)) => Binding::Map(CompiledMap::new(program)),
            (StepRole::Compute, Op::Neighbourhood(around)) => {
                Binding::Map(CompiledMap::new(&around.program))
            }
            (StepRole::Compute, Op::Chunks(chunked)) => {
                let bytes = count(&chunked.chunk) * node.dtype.width();
                if bytes > self.engine.budget.working {
                    let (name, needed) = (&chunked.source.name, size(bytes));
                    self.engine.note(format!("{name} has chunks of {needed} that can only be decoded whole, so it may take more than --memory"));
                }
                Binding::Plain
            }
            (StepRole::Compute | StepRole::Unused, _) => Binding::Plain,
            (StepRole::Read(Medium::Window), _) => {
                if !windows.contains_key(&step.node) {
                    let producer = self.producer(step.node, windows)?;
                    let window = Window::new(self.engine, node.dtype.width(), producer);
                    windows.insert(step.node, window.into());
                }
                let window = windows[&step.node].clone();
                let mark = window.add_reader();
                Binding::Window(window, mark)
            }
            (StepRole::Read(medium), _) => {
                let mut stored = match self.stored.get(&step.node) {
                    Some(stored) => stored.clone(),
                    None => stored_source(node)?,
                };
                if medium == Medium::Mapped {
                    stored.mapped = stored.storage.map(self.engine);
                }
                stored.slides = medium == Medium::Sliding;
                Binding::Stored(stored)
            }
        })
    }

    fn producer(&self, id: NodeId, windows: &mut Windows<'a>) -> Result<Box<dyn Producer + 'a>> {
        let (engine, node) = (self.engine, &self.plan.graph[id]);
        if let Op::Source(source) = &node.op
            && let Origin::Stream(stream, encoding) = Origin::of(source)
        {
            return Ok(Box::new(StreamProducer {
                engine,
                node,
                stream,
                encoding: *encoding,
            }));
        }
        Ok(Box::new(Carry::new(
            self.bind(self.pulled[&id], windows)?,
            node,
        )))
    }
}

fn stored_source(node: &Node) -> Result<Stored> {
    let Op::Source(source) = &node.op else {
        unreachable!("{} is read before it is stored", node.op.name());
    };
    let (storage, encoding) = match Origin::of(source) {
        Origin::Stored(storage, encoding) => (storage.clone(), *encoding),
        Origin::Deferred(deferred) => {
            let storage = deferred
                .storage
                .get()
                .expect("deferred values are stored first");
            (storage.clone()?, ByteForm::Native)
        }
        Origin::Stream(..) | Origin::Chunks(..) => unreachable!("it is not read by position"),
    };
    let width = node.dtype.width();
    Ok(Stored {
        storage,
        width,
        first: 0,
        encoding,
        mapped: None,
        slides: false,
    })
}

struct StreamProducer<'a> {
    engine: &'a Engine,
    node: &'a Node,
    stream: &'a Stream,
    encoding: ByteForm,
}

impl Producer for StreamProducer<'_> {
    fn produce(&mut self, wanted: Range<usize>, buffer: &mut Buffer) -> Result<Range<usize>> {
        let width = self.node.dtype.width();
        let longest = LONGEST_CHUNK.min(self.engine.budget.held.size() / 32);
        let bytes = (wanted.len() * width).max(SHORTEST_CHUNK).min(longest);
        let end = self.node.shape[0].min(wanted.start + (bytes / width).max(1));
        buffer.reset((end - wanted.start) * width);
        self.stream
            .read_at(self.engine, buffer, wanted.start * width)?;
        self.encoding.decode(buffer);
        Ok(wanted.start..end)
    }

    fn finish(&mut self) -> Result<()> {
        self.stream.finish(self.engine)
    }
}
