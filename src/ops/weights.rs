//! What is done to the weights of a model: quantising them, and merging a low-rank update into them.

use super::cast::{checked, widen};
use super::elementwise::{Unary, unary};
use super::formula::Formula;
use super::product::matmul;
use super::reduce::{Reduction, reduce};
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
pub use crate::kernel::quantise::BlockFormat;
use crate::kernel::quantise::{BLOCK_LEN, Dequantise, Quantise};
use crate::phrases::listed;

/// Weights in a block format.
pub struct Quantised {
    /// The bytes of the blocks, in row-major order.
    pub bytes: Tensor,
    /// The `float32` values that those stand for.
    pub values: Tensor,
}

/// The weights in a block format. `None` unless they are floats of rank 2 or more, whose rows are whole
/// blocks. `subject` begins the message about a value that does not fit.
pub fn quantise(subject: &str, weights: &Tensor, format: BlockFormat) -> Option<Quantised> {
    let (&row_len, leading) = weights.shape().split_last()?;
    let has_blocks =
        weights.count() > 0 && !leading.is_empty() && row_len.is_multiple_of(BLOCK_LEN);
    if weights.dtype().kind() != Kind::Float || !has_blocks {
        return None;
    }
    let blocks =
        widen(weights, DType::F32).reshaped(&[leading, &[row_len / BLOCK_LEN, BLOCK_LEN]].concat());
    let kernel = Quantise {
        format,
        subject: subject.into(),
    };
    let [bytes] = Tensor::batched(kernel, DType::U8, [&[format.block_bytes()]], vec![blocks]);
    let [values] = Tensor::batched(
        Dequantise(format),
        DType::F32,
        [&[BLOCK_LEN]],
        vec![bytes.clone()],
    );
    Some(Quantised {
        bytes,
        values: values.reshaped(weights.shape()),
    })
}

/// Which axis of a layer's weights runs along the layer's outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputAxis {
    /// As in linear and convolutional layers.
    First,
    /// As in embeddings, and in the linear layers of GPT-2.
    Second,
}

/// The update `scale * up @ down` of a layer, which LoRA learns.
pub struct LowRankUpdate {
    /// `[rank, inputs]`, and for a convolution the axes of its window.
    pub down: Tensor,
    /// `[outputs, rank]`, and for a convolution axes of length 1.
    pub up: Tensor,
    pub scale: f64,
    /// Under DoRA, the length that the weights of each output are given after the update.
    pub magnitudes: Option<Tensor>,
    pub output_axis: OutputAxis,
}

/// The dtype in which weights are updated, before they are rounded back to their own.
fn precision_of(weights: &Tensor) -> Result<DType> {
    match weights.dtype() {
        DType::F16 | DType::BF16 | DType::F32 => Ok(DType::F32),
        DType::F64 => Ok(DType::F64),
        other => fail!(
            "it is {other}; an adapter is merged into floats of 16 bits or more, before any quantising"
        ),
    }
}

/// `weights + scale * update`, in the weights' dtype. `subject` begins the note on an overflow.
pub fn add_scaled(
    engine: &Engine,
    subject: &str,
    weights: &Tensor,
    update: &Tensor,
    scale: f64,
) -> Result<Tensor> {
    let sum = unrounded_sum(engine, weights, update, scale)?;
    Ok(checked(subject, &sum, weights.dtype()))
}

/// `weights + scale * update`, in the precision in which weights are updated.
fn unrounded_sum(engine: &Engine, weights: &Tensor, update: &Tensor, scale: f64) -> Result<Tensor> {
    let (math, precision) = (Formula(engine), precision_of(weights)?);
    math.add(
        widen(weights, precision),
        math.mul(widen(update, precision), scale)?,
    )
}

impl LowRankUpdate {
    /// The shape of the weights that the factors are for. Fails if they do not fit each other.
    pub fn shape(&self) -> Result<Vec<usize>> {
        match (self.down.shape(), self.up.shape(), self.output_axis) {
            (&[rank, inputs], &[outputs, same], OutputAxis::Second) if rank == same => {
                Ok(vec![inputs, outputs])
            }
            ([rank, rest @ ..], [outputs, same, ones @ ..], OutputAxis::First)
                if rank == same && !rest.is_empty() && ones.iter().all(|&len| len == 1) =>
            {
                Ok([&[*outputs], rest].concat())
            }
            (down, up, _) => fail!(
                "its factors of {} and {} do not fit each other",
                listed(down),
                listed(up)
            ),
        }
    }

    /// The weights after the update, in their own dtype. They must have the shape that the factors are for.
    pub fn merged_into(&self, engine: &Engine, subject: &str, weights: &Tensor) -> Result<Tensor> {
        let (math, precision) = (Formula(engine), precision_of(weights)?);
        let (&[outputs, rank], inputs) = (
            self.up
                .shape()
                .first_chunk()
                .expect("the shapes have been checked"),
            crate::layout::count(&self.down.shape()[1..]),
        );
        let up = widen(&self.up, precision).reshaped(&[outputs, rank]);
        let down = widen(&self.down, precision).reshaped(&[rank, inputs]);
        let (product, input_axis) = match self.output_axis {
            OutputAxis::First => (matmul(&up, &down)?, 1),
            OutputAxis::Second => (matmul(&down.permuted(&[1, 0]), &up.permuted(&[1, 0]))?, 0),
        };
        let matrix = weights.reshaped(product.shape());
        let mut merged = unrounded_sum(engine, &matrix, &product, self.scale)?;
        if let Some(magnitudes) = &self.magnitudes {
            if magnitudes.count() != outputs {
                fail!(
                    "the adapter has magnitudes of {} for its {outputs} outputs",
                    listed(magnitudes.shape())
                );
            }
            let squares = reduce(
                Reduction::Sum,
                &math.mul(&merged, &merged)?,
                Some(&[input_axis]),
                true,
            )?;
            let lengths = unary(Unary::Sqrt, &squares)?;
            let factors = math.div(
                widen(magnitudes, precision).reshaped(lengths.shape()),
                lengths,
            )?;
            merged = math.mul(factors, merged)?;
        }
        Ok(checked(subject, &merged, weights.dtype()).reshaped(weights.shape()))
    }
}
