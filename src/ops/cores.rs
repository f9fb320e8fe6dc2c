//! Factorisations, Fourier transforms and recursive filters, all in double precision, of the last axes.

use super::cast::widen;
use super::generate::constant;
use crate::dtype::{DType, Kind};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::kernel::fourier::FourierKernel;
pub use crate::kernel::matrix::Factorisation;
use crate::kernel::matrix::MatrixKernel;
use crate::kernel::recurrence::RecurrenceKernel;
use crate::layout::{check_shape, count};
use crate::phrases::listed;

/// The one or two results of a factorisation. The inputs have the same leading axes, and the first
/// is square if the factorisation needs that.
pub fn factorised(factorisation: Factorisation, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
    let Some((batch, &shape)) = inputs[0].shape().split_last_chunk() else {
        fail!(
            "a matrix is needed, not shape {}",
            listed(inputs[0].shape())
        );
    };
    let is_complex = factorisation == Factorisation::General
        || inputs.iter().any(|it| it.dtype().kind() == Kind::Complex);
    let dtype = if is_complex { DType::C128 } else { DType::F64 };
    let kernel = MatrixKernel {
        factorisation,
        shape,
        is_complex,
    };
    let [first, second] = kernel.results();
    let shapes = [first, second].map(|core| [batch, &core].concat());
    shapes.iter().try_for_each(|shape| check_shape(shape))?;
    if inputs.iter().any(|it| it.count() == 0) {
        return shapes
            .iter()
            .map(|shape| constant(shape, 0, Some(dtype)))
            .collect();
    }
    let inputs = inputs.iter().map(|it| widen(it, dtype)).collect();
    Ok(match count(&second) {
        0 => Tensor::batched(kernel, dtype, [&first], inputs).into(),
        _ => Tensor::batched(kernel, dtype, [&first, &second], inputs).into(),
    })
}

/// The forward transform of each lane along the last axis.
pub fn fourier(a: &Tensor) -> Result<Tensor> {
    let (values, Some(&len @ 1..)) = (widen(a, DType::C128), a.shape().last()) else {
        fail!(
            "a transform needs an axis with values, not shape {}",
            listed(a.shape())
        );
    };
    if a.count() == 0 {
        return Ok(values);
    }
    let [transformed] =
        Tensor::batched(FourierKernel::new(len), DType::C128, [&[len]], vec![values]);
    Ok(transformed)
}

/// Each real lane after the sections of a filter, and the final states. `coefficients` has a row for
/// each section, with `order + 1` numerators and as many denominators.
pub fn filtered(
    a: &Tensor,
    coefficients: &[f64],
    order: usize,
    states: &Tensor,
) -> Result<[Tensor; 2]> {
    let Some((&len, batch)) = a.shape().split_last().filter(|_| a.count() > 0) else {
        fail!(
            "a filter needs an axis with values, not shape {}",
            listed(a.shape())
        );
    };
    let kernel = RecurrenceKernel {
        len,
        order,
        coefficients: coefficients.iter().map(|it| it.to_bits()).collect(),
    };
    let cores = [len, kernel.states()];
    let states = states.broadcast(&[batch, &cores[1..]].concat())?;
    let inputs = vec![widen(a, DType::F64), widen(&states, DType::F64)];
    Ok(Tensor::batched(
        kernel,
        DType::F64,
        [&cores[..1], &cores[1..]],
        inputs,
    ))
}
