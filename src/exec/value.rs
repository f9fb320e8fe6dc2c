//! A tensor that remembers whether its dtype was only a guess.

use std::sync::Arc;

use super::details::Details;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;

#[derive(Clone)]
pub struct Value {
    pub tensor: Tensor,
    pub untyped: Option<Untyped>,
    /// The names of the columns, for a table that has a header.
    pub headings: Option<Arc<[String]>>,
    pub details: Option<Arc<Details>>,
}

type Reread = dyn Fn(&Engine, DType) -> Result<Tensor> + Send + Sync;

/// Text that named no dtype.
#[derive(Clone)]
pub struct Untyped {
    /// How the numbers are written. Integers too large for any dtype are still of the integer kind.
    pub kind: Kind,
    /// Whether it gives way to an array beside it, as a Python scalar does.
    pub weak: bool,
    /// Reads the text again in a real dtype, so that each decimal is rounded only once.
    pub reread: Arc<Reread>,
}

impl Value {
    /// The result of a step on this value, with what still holds of its details. One that only picks
    /// values keeps the attributes, and the names of the axes that it has left. One that computes
    /// keeps them if it has the same axes, but for those that say how the old values were packed.
    pub fn succeeded_by(&self, engine: &Engine, subject: &str, result: Tensor) -> Self {
        let Some(old) = self.details.as_deref() else {
            return result.into();
        };
        let mut details = Details {
            stored: None,
            compression: None,
            ..old.clone()
        };
        let has_same_axes = result.has_axes_of(&self.tensor);
        details.chunks.take_if(|_| !has_same_axes);
        if result.is_view_of(&self.tensor) {
            let axes = result.layout().axes_in(self.tensor.layout());
            let names = axes.zip(old.dimensions.as_ref());
            details.dimensions =
                names.map(|(axes, names)| axes.iter().map(|&axis| names[axis].clone()).collect());
        } else {
            let unapplied = details.remove_packing();
            if !unapplied.is_empty() {
                engine.note(format!(
                    "{subject}: the values are used as they are stored, without their {}",
                    unapplied.join(", ")
                ));
            }
            if !has_same_axes {
                return result.into();
            }
        }
        Self {
            details: Some(details.into()),
            ..result.into()
        }
    }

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
            headings: None,
            details: None,
        }
    }
}
