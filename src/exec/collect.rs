//! Gathering values whose number is not known beforehand.
//!
//! A shape that depends on data ends a plan: the values are appended here, within the budget, and
//! the chain goes on from the tensor that they make.

use super::pass::Pass;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::storage::Scratch;

/// A list of elements that grows in memory, and then in a temporary file.
pub struct Collector {
    dtype: DType,
    values: Scratch,
}

impl Collector {
    /// An empty list.
    pub fn new(dtype: DType) -> Self {
        Self {
            dtype,
            values: Scratch::new(),
        }
    }

    /// The dtype that every appended element must have.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Finds out now if so many elements would not fit, rather than when they have filled the disk.
    pub fn expect(&self, engine: &Engine, count: usize) -> Result<()> {
        Scratch::sized(engine, count * self.dtype.width()).map(drop)
    }

    /// Appends dense elements.
    pub fn push(&mut self, engine: &Engine, elements: &[u8]) -> Result<()> {
        self.values.append(engine, elements)
    }

    /// Computes a tensor of the same dtype now, and appends its elements.
    pub fn push_tensor(&mut self, engine: &Engine, tensor: Tensor) -> Result<()> {
        let pass = Pass::consuming(engine, None, vec![tensor]).for_building();
        pass.for_each(|block| self.push(engine, &block.data[0]))
    }

    /// The elements as a tensor. `shape` must hold as many as have been appended.
    pub fn finish(self, engine: &Engine, shape: &[usize]) -> Result<Tensor> {
        Ok(Tensor::dense(
            self.dtype,
            shape,
            self.values.into_storage(engine)?,
        ))
    }
}

impl Tensor {
    /// The same values, computed now and kept apart from wherever they came from.
    pub fn collected(self, engine: &Engine) -> Result<Self> {
        let (mut collector, shape) = (Collector::new(self.dtype()), self.shape().to_vec());
        collector.push_tensor(engine, self)?;
        collector.finish(engine, &shape)
    }
}
