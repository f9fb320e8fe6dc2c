//! Storage that a pass of its own fills before anything reads it: a spill, or a long reduction.

use std::sync::{Mutex, OnceLock};

use super::context::lock;
use super::tensor::Source;
use super::{Engine, Scratch, Storage, Tensor};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::phrases::size;

type Fill = Box<dyn FnOnce(&Engine, &Tensor, &Scratch) -> Result<()> + Send>;

pub(super) struct Deferred {
    purpose: &'static str,
    bytes: usize,
    pub efficient_run: usize,
    /// The tensor that the pass reads, and the pass. Both are dropped once it has run.
    pending: Mutex<Option<(Tensor, Fill)>>,
    storage: OnceLock<Result<Storage>>,
}

impl Tensor {
    /// A tensor that `fill` writes whole, from `input`, when it is first needed.
    pub fn deferred(
        engine: &Engine,
        purpose: &'static str,
        (dtype, shape): (DType, &[usize]),
        input: Tensor,
        fill: impl FnOnce(&Engine, &Tensor, &Scratch) -> Result<()> + Send + 'static,
    ) -> Self {
        let layout = Layout::contiguous(shape);
        let bytes = layout.count() * dtype.width();
        let efficient_run = Storage::expected_run(bytes, &engine.budget.mapped);
        let pending = Mutex::new(Some((input, Box::new(fill) as Fill)));
        let deferred = Deferred {
            purpose,
            bytes,
            efficient_run,
            pending,
            storage: OnceLock::new(),
        };
        Self::new(dtype, layout, Source::Deferred(deferred))
    }
}

impl Deferred {
    /// Runs the pass, unless it has run.
    pub fn run(&self, engine: &Engine) -> Result<()> {
        let filled = || {
            let scratch = Scratch::sized(engine, self.bytes)?;
            let pending = lock(&self.pending).take();
            pending.map_or(Ok(()), |(input, fill)| fill(engine, &input, &scratch))?;
            Ok(scratch.into_storage(engine))
        };
        self.storage
            .get_or_init(filled)
            .as_ref()
            .map(|_| ())
            .map_err(Clone::clone)
    }

    /// Until the pass has run.
    pub fn input(&self) -> Option<Tensor> {
        lock(&self.pending).as_ref().map(|(input, _)| input.clone())
    }

    /// Once the pass has run.
    pub fn storage(&self) -> Option<&Storage> {
        self.storage.get()?.as_ref().ok()
    }

    pub fn bytes_on_disk(&self, engine: &Engine) -> usize {
        if self.bytes <= engine.budget.held.size() {
            0
        } else {
            self.bytes
        }
    }

    pub fn describe(&self, engine: &Engine) -> String {
        let place = if self.bytes_on_disk(engine) == 0 {
            "in memory"
        } else {
            "on disk"
        };
        format!("{} {} {place}", self.purpose, size(self.bytes))
    }
}
