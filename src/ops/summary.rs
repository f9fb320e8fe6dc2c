//! The range, moments and counts of a tensor, in one pass.

use std::cmp::Ordering;

use super::cast::widen;
use super::elementwise::{Unary, unary};
use crate::dtype::{Kind, Scalar};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::Result;
use crate::exec::{Block, Pass};
use crate::graph::Tensor;
use crate::kernel::extreme::{Ordered, range, with_ordered};
use crate::kernel::fold::PIECE;
use crate::kernel::moments::Moments;
use crate::kernel::vectorized;

/// The range and the moments of some finite values, of which there is at least one.
#[derive(Clone, Copy)]
pub struct Finite {
    pub min: Scalar,
    pub max: Scalar,
    pub moments: Moments,
}

/// What `stats` tells of a tensor. `nan`, `inf` and `zeros` count elements.
#[derive(Clone, Copy, Default)]
pub struct ValueSummary {
    /// Of the finite values, if there are any.
    pub finite: Option<Finite>,
    pub nan: usize,
    pub inf: usize,
    pub zeros: usize,
}

/// The tensor itself, or the magnitudes of a complex one.
pub fn real(engine: &Engine, tensor: Tensor) -> Result<Tensor> {
    if tensor.dtype().kind() != Kind::Complex {
        return Ok(tensor);
    }
    engine.note("complex values are represented by their magnitudes".into());
    unary(Unary::Abs, &tensor)
}

impl ValueSummary {
    /// The summary of a real tensor. Pieces are merged one by one, so that the size of blocks cannot change
    /// a result.
    pub fn of(engine: &Engine, tensor: &Tensor) -> Result<Self> {
        let tensor = widen(tensor, tensor.dtype().computed_as());
        let of_pieces = with_ordered!(tensor.dtype(), T => {
            Self::of_pieces::<T> as fn(&Block) -> Vec<Self>
        });
        let mut total = Self::default();
        let pass = Pass::new(engine, Some("measuring"), &[&tensor]).in_multiples_of(PIECE);
        pass.summarize(of_pieces.expect("the tensor is real"), |pieces| {
            pieces.into_iter().for_each(|piece| total.merge(piece));
            Flow::Continue(())
        })?;
        Ok(total)
    }

    fn of_pieces<T: Ordered>(block: &Block) -> Vec<Self> {
        let of_piece = |values: &[T]| {
            let summary = Self::of_finite(values);
            // Any NaN or infinity shows in the mean.
            if summary
                .finite
                .is_some_and(|finite| finite.moments.mean.is_finite())
            {
                return summary;
            }
            let finite: Vec<T> = values
                .iter()
                .copied()
                .filter(|value| value.scalar().is_finite())
                .collect();
            let nan = values
                .iter()
                .filter(|value| value.scalar().is_nan())
                .count();
            Self {
                nan,
                inf: values.len() - finite.len() - nan,
                ..Self::of_finite(&finite)
            }
        };
        bytemuck::cast_slice(&block.data[0])
            .chunks(PIECE)
            .map(of_piece)
            .collect()
    }

    fn of_finite<T: Ordered>(values: &[T]) -> Self {
        if values.is_empty() {
            return Self::default();
        }
        vectorized!({
            let [min, max] = range(values).map(T::scalar);
            let zeros = values
                .iter()
                .map(|&value| u32::from(value == T::zeroed()))
                .sum::<u32>() as usize;
            let moments = Moments::of(values, |value| value.scalar().real());
            Self {
                finite: Some(Finite { min, max, moments }),
                zeros,
                ..Self::default()
            }
        })
    }

    fn merge(&mut self, later: Self) {
        (self.nan, self.inf, self.zeros) = (
            self.nan + later.nan,
            self.inf + later.inf,
            self.zeros + later.zeros,
        );
        let extreme =
            |a: Scalar, b: Scalar, towards| if b.compare(a) == Some(towards) { b } else { a };
        self.finite = [self.finite, later.finite]
            .into_iter()
            .flatten()
            .reduce(|a, b| Finite {
                min: extreme(a.min, b.min, Ordering::Less),
                max: extreme(a.max, b.max, Ordering::Greater),
                moments: a.moments.merge(b.moments),
            });
    }
}
