//! Medians and quantiles, by NumPy's linear method and with its dtypes. With no values to choose
//! from, the result is NaN.

use std::sync::Arc;

use super::cast::widen;
use super::order::check_real;
use super::reduce::{Nans, reduced_shape};
use super::view::axes_or_all;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::kernel::sort::{Interpolation, Order, Quantiles};
use crate::layout::{Dims, check_shape, count};
use crate::phrases::listed;

/// Fractions are part of the graph, which the budget does not cover.
const MOST_FRACTIONS: usize = 100_001;

/// `np.median` and `np.nanmedian`. Over all axes, unless some are named.
pub fn median(a: &Tensor, axes: Option<&[i64]>, keepdims: bool, nans: Nans) -> Result<Tensor> {
    let quantiles = Quantiles {
        fractions: vec![0.5f64.to_bits()],
        interpolation: Interpolation::Midpoint,
        nans,
        dtype: float_of(a.dtype()),
    };
    along(quantiles, &[], a, axes, keepdims)
}

/// `np.quantile` and `np.nanquantile`. The axes of `q` come first in the result.
pub fn quantile(
    engine: &Engine,
    a: &Tensor,
    q: &Value,
    axes: Option<&[i64]>,
    keepdims: bool,
    nans: Nans,
) -> Result<Tensor> {
    let fractions = fractions(engine, &q.tensor, ("quantile", 1.0))?;
    if q.tensor.dtype().kind() == Kind::Float {
        let dtype = result_dtype(a.dtype(), q, q.tensor.dtype());
        return linear(
            (fractions, q.tensor.shape()),
            dtype,
            a,
            (axes, keepdims, nans),
        );
    }
    // The integers 0 and 1 name values that are there, which keep their dtype.
    let interpolation = Interpolation::Lower;
    let quantiles = Quantiles {
        fractions,
        interpolation,
        nans,
        dtype: a.dtype(),
    };
    along(quantiles, q.tensor.shape(), a, axes, keepdims)
}

/// `np.percentile` and `np.nanpercentile`.
pub fn percentile(
    engine: &Engine,
    a: &Tensor,
    q: &Value,
    axes: Option<&[i64]>,
    keepdims: bool,
    nans: Nans,
) -> Result<Tensor> {
    let fractions = fractions(engine, &q.tensor, ("percentile", 100.0))?;
    let dtype = result_dtype(a.dtype(), q, float_of(q.tensor.dtype()));
    linear(
        (fractions, q.tensor.shape()),
        dtype,
        a,
        (axes, keepdims, nans),
    )
}

fn float_of(dtype: DType) -> DType {
    if dtype.kind() == Kind::Float {
        dtype
    } else {
        DType::F64
    }
}

/// `of_fractions` counts only if `q` is an array.
fn result_dtype(of_values: DType, q: &Value, of_fractions: DType) -> DType {
    match q.weak_kind() {
        Some(_) => float_of(of_values),
        None => of_values.promote(of_fractions),
    }
}

/// The bits of each value of `q` as a fraction of `whole`.
fn fractions(engine: &Engine, q: &Tensor, (name, whole): (&str, f64)) -> Result<Vec<u64>> {
    check_real(q.dtype())?;
    if q.count() > MOST_FRACTIONS {
        fail!(
            "{} {name}s are too many; at most {MOST_FRACTIONS} can be had at once",
            q.count()
        );
    }
    let fraction = |given: Scalar| {
        if !(0.0..=whole).contains(&given.real()) {
            fail!(
                "a {name} must be from 0 to {whole}, not {}",
                given.text(q.dtype())
            );
        }
        // Without the sign of -0.0.
        Ok((given.real().abs() / whole).to_bits())
    };
    q.scalars(engine)?.into_iter().map(fraction).collect()
}

fn linear(
    (fractions, q_shape): (Vec<u64>, &[usize]),
    dtype: DType,
    a: &Tensor,
    (axes, keepdims, nans): (Option<&[i64]>, bool, Nans),
) -> Result<Tensor> {
    let computed = if dtype == a.dtype() {
        dtype
    } else {
        DType::F64
    };
    let interpolation = Interpolation::Linear;
    let quantiles = Quantiles {
        fractions,
        interpolation,
        nans,
        dtype: computed,
    };
    Ok(widen(&along(quantiles, q_shape, a, axes, keepdims)?, dtype))
}

fn along(
    quantiles: Quantiles,
    q_shape: &[usize],
    a: &Tensor,
    axes: Option<&[i64]>,
    keepdims: bool,
) -> Result<Tensor> {
    check_real(a.dtype())?;
    let (reduced, dtype) = (axes_or_all(axes, a.rank())?, quantiles.dtype);
    let shape = [q_shape, &reduced_shape(a.shape(), &reduced, keepdims)].concat();
    check_shape(&shape)?;
    if a.count() == 0 {
        if dtype.kind() != Kind::Float && count(&shape) > 0 {
            fail!("shape {} has no values to choose from", listed(a.shape()));
        }
        return Tensor::scalar(dtype, Scalar::Float(f64::NAN)).broadcast(&shape);
    }
    // The order within a lane does not matter, so its values are taken as they are stored.
    let kept: Dims = (0..a.rank())
        .filter(|axis| !reduced.contains(axis))
        .collect();
    let within = a
        .layout()
        .storage_order()
        .into_iter()
        .filter(|axis| reduced.contains(axis));
    let turned = a.permuted(&kept.iter().copied().chain(within).collect::<Dims>());
    let (outer, inner) = turned.shape().split_at(kept.len());
    let lanes = turned.reshaped(&[outer, &[count(inner)]].concat());
    let fractions = quantiles.fractions.len();
    let found = lanes.ordered(Order::Quantiles(Arc::new(quantiles)), fractions);
    let last_first: Dims = [kept.len()].into_iter().chain(0..kept.len()).collect();
    Ok(found.permuted(&last_first).reshaped(&shape))
}
