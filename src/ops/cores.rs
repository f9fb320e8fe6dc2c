//! Factorisations, Fourier transforms and recursive filters, all in double precision, of the last axes.

use super::cast::widen;
use super::generate::constant;
use super::shape::swap_axes;
use crate::dtype::{DType, Kind};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::kernel::fourier::FourierKernel;
pub use crate::kernel::fourier::FourierTransform;
use crate::kernel::matrix::MatrixKernel;
pub use crate::kernel::matrix::{Factorisation, SingularVectors};
use crate::kernel::recurrence::RecurrenceKernel;
pub use crate::kernel::recurrence::Sweeps;
use crate::layout::check_shape;
use crate::phrases::listed;

/// The results of a factorisation. The inputs have the same leading axes, and the first
/// is square if the factorisation needs that. Where an input is empty, all results are zeros.
/// `subject` begins the message about a matrix that cannot be factored.
pub fn factorised(
    subject: &str,
    factorisation: Factorisation,
    inputs: &[Tensor],
) -> Result<Vec<Tensor>> {
    let Some((batch, &shape)) = inputs[0].shape().split_last_chunk() else {
        fail!(
            "a matrix is needed, not shape {}",
            listed(inputs[0].shape())
        );
    };
    let kernel = MatrixKernel {
        subject: subject.into(),
        factorisation,
        shape,
        is_complex: inputs.iter().any(|it| it.dtype().kind() == Kind::Complex),
    };
    let (results, dtype) = (kernel.results(), kernel.result_dtype());
    let shapes = Vec::from_iter(results.iter().map(|core| [batch, core].concat()));
    shapes.iter().try_for_each(|shape| check_shape(shape))?;
    if inputs.iter().any(|it| it.count() == 0) {
        return shapes
            .iter()
            .map(|shape| constant(shape, 0, Some(dtype)))
            .collect();
    }
    let inputs = inputs
        .iter()
        .map(|it| widen(it, kernel.input_dtype()))
        .collect();
    // The kernel writes columns.
    let transposed: Vec<Tensor> =
        match &Vec::from_iter(results.iter().map(|&[rows, columns]| [columns, rows]))[..] {
            [only] => Tensor::batched(kernel, dtype, [only], inputs).into(),
            [first, second] => Tensor::batched(kernel, dtype, [first, second], inputs).into(),
            all => Tensor::batched(kernel, dtype, [&all[0], &all[1], &all[2]], inputs).into(),
        };
    transposed.iter().map(|it| swap_axes(it, -2, -1)).collect()
}

/// A transform along the last axis, for signals of `len` points.
pub fn fourier(a: &Tensor, transform: FourierTransform, len: usize) -> Result<Tensor> {
    let [(given, given_len), (dtype, result_len)] = transform.lanes(len);
    let Some((_, batch)) = a
        .shape()
        .split_last()
        .filter(|it| *it.0 == given_len && len > 0)
    else {
        fail!(
            "a transform of {len} points cannot take shape {}",
            listed(a.shape())
        );
    };
    if a.count() == 0 {
        return constant(&[batch, &[result_len]].concat(), 0, Some(dtype));
    }
    let kernel = FourierKernel::new(transform, len);
    let [transformed] = Tensor::batched(kernel, dtype, [&[result_len]], vec![widen(a, given)]);
    Ok(transformed)
}

/// Each real lane after the sections of a filter, and the final states. `coefficients` has a row for
/// each section, with `order + 1` numerators and as many denominators.
pub fn filtered(
    a: &Tensor,
    coefficients: &[f64],
    order: usize,
    states: &Tensor,
    sweeps: Sweeps,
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
        sweeps,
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
