//! A tensor that remembers whether its dtype was only a guess.

use std::sync::Arc;

use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;

/// A tensor, and how to read it again if it came from text that named no dtype.
#[derive(Clone)]
pub struct Value {
    pub tensor: Tensor,
    pub untyped: Option<Untyped>,
}

type Reread = dyn Fn(&Engine, DType) -> Result<Tensor> + Send + Sync;

/// Text that named no dtype.
#[derive(Clone)]
pub struct Untyped {
    /// How the numbers are written. Integers too large for any dtype are still of the integer kind.
    pub kind: Kind,
    /// Whether it gives way to an array beside it, as a Python scalar does.
    pub weak: bool,
    /// Whether some integer in the text may have lost digits, since it was read as `float64`.
    pub has_rounded_integers: bool,
    /// Reads the text again in a real dtype, so that each decimal is rounded only once.
    pub reread: Arc<Reread>,
}

impl Value {
    /// The kind of a weak value.
    pub fn weak_kind(&self) -> Option<Kind> {
        self.untyped
            .as_ref()
            .filter(|text| text.weak)
            .map(|text| text.kind)
    }
}

impl From<Tensor> for Value {
    fn from(tensor: Tensor) -> Self {
        Self {
            tensor,
            untyped: None,
        }
    }
}
