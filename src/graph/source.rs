//! Values that come from outside the graph, as far as the planner needs to know them.
//!
//! A source is a flat list of elements, on which views lay a shape, or else a grid of chunks.
//! Whatever can really read it travels along as an opaque handle, which only the executor opens.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::layout::{Dims, Region};

/// How a source can be read. Each kind has its prices in `plan/cost.rs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// In any order, for the price of a copy.
    Memory,
    /// In any order, for the price of a request each time, unless it is mapped.
    File,
    /// The same for what cannot be mapped: many pieces of a file, or blocks that are decoded.
    Indirect,
    /// In any order, for the price of a round trip to another machine each time.
    Distant,
    /// Once, from front to back. While it is being read it holds `state` bytes of its own.
    Sequential { state: usize },
}

impl Access {
    /// Whether a source with this access can be read only once, in order.
    pub fn is_sequential(self) -> bool {
        matches!(self, Self::Sequential { .. })
    }
}

/// What makes two sources the same one, so that a file which is named twice is read once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Identity {
    /// No other source has these values.
    Unique,
    /// Sources of one dtype and length with equal keys have equal values.
    Key([u64; 4]),
}

/// Elements that come from outside the graph. Sources compare by their [`Identity`].
#[derive(Clone)]
pub struct Source {
    /// For the text of a plan.
    pub name: Arc<str>,
    pub access: Access,
    pub identity: Identity,
    pub handle: Arc<dyn Any + Send + Sync>,
}

impl Source {
    fn key(&self) -> (Identity, usize) {
        match self.identity {
            Identity::Unique => (self.identity, Arc::as_ptr(&self.handle).addr()),
            Identity::Key(_) => (self.identity, 0),
        }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({:?})", self.name, self.access)
    }
}

/// A source that is stored in chunks of one shape, each of which can only be had whole.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Chunked {
    pub source: Source,
    /// The shape of a chunk. The first lies at the array's corner, and the last may reach past it.
    pub chunk: Dims,
    /// Nanoseconds to fetch and decode one, roughly.
    pub nanos: usize,
}

impl Chunked {
    /// The chunks that a box touches, as a box of the grid.
    pub fn touched_by(&self, region: &Region) -> Region {
        let mut touched = region.clone();
        for (axis, &side) in self.chunk.iter().enumerate() {
            let range = region.range(axis);
            touched.start[axis] = range.start / side;
            touched.shape[axis] = range.end.div_ceil(side) - range.start / side;
        }
        touched
    }

    /// The box of the chunk at an index of the grid.
    pub fn region_of(&self, index: &[usize]) -> Region {
        let corner = index.iter().zip(&self.chunk).map(|(at, side)| at * side);
        Region {
            start: corner.collect(),
            shape: self.chunk.clone(),
        }
    }
}
