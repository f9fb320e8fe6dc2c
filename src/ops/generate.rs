//! Tensors made from nothing. Each element is a function of its position, so only those that are
//! read get computed.

use std::sync::Arc;

use super::cast::{checked, widen};
use super::promote::stored;
use crate::dtype::{DType, Element, Kind, Scalar, with_element};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::{Generator, Op, Tensor};
use crate::kernel::{random, vectorized};
use crate::layout::{Layout, check_shape, count};

/// A tensor whose element at each row-major position is `element` of that position, which takes `work`
/// nanoseconds or so. The shape must have passed `check_shape`.
pub(super) fn generated<T: Element>(
    name: &'static str,
    shape: &[usize],
    work: f64,
    element: impl Fn(usize) -> T + Send + Sync + 'static,
) -> Tensor {
    let fill = move |first: usize, out: &mut [u8]| {
        let slots = bytemuck::cast_slice_mut::<u8, T>(out)
            .iter_mut()
            .zip(first..);
        vectorized!(for (slot, at) in slots {
            *slot = element(at);
        });
    };
    let generator = Generator {
        name,
        work,
        fill: Arc::new(fill),
    };
    let flat = Tensor::new(
        Op::Generate(generator),
        T::DTYPE,
        &[count(shape)],
        Vec::new(),
    );
    flat.with_layout(Layout::contiguous(shape))
}

/// `np.zeros` or `np.ones`: one whole number everywhere, in `float64` unless a dtype is named.
pub fn constant(shape: &[usize], value: i64, dtype: Option<DType>) -> Result<Tensor> {
    Tensor::scalar(dtype.unwrap_or(DType::F64), Scalar::Int(value)).broadcast(shape)
}

/// `np.full`: `value` broadcast to a shape, in its own dtype unless one is named.
pub fn full(
    engine: &Engine,
    shape: &[usize],
    value: &Value,
    dtype: Option<DType>,
) -> Result<Tensor> {
    let own = value.tensor.dtype();
    let dtype = dtype.unwrap_or(own);
    // An explicit dtype is a cast, so unlike an assignment it may lower the kind.
    let lowers =
        value.weak_kind().unwrap_or(own.kind()) > dtype.kind() && own.kind() != Kind::Complex;
    let value = if lowers {
        Ok(checked("full", &value.tensor, dtype))
    } else {
        stored(engine, "full", value, dtype)
    };
    value?.broadcast(shape)
}

/// `np.arange`, with its length and its roundings. An integer that does not fit the dtype is an error.
pub fn arange([start, stop, step]: [Scalar; 3], dtype: Option<DType>) -> Result<Tensor> {
    if step.real() == 0.0 || ![start, stop, step].iter().all(|number| number.is_finite()) {
        fail!("START, STOP and STEP must be finite, and STEP must not be 0");
    }
    let whole = [start, stop, step].map(Scalar::integer);
    let len = match whole {
        [Some(start), Some(stop), Some(step)] => ((stop - start) * step.signum())
            .max(0)
            .unsigned_abs()
            .div_ceil(step.unsigned_abs()),
        _ => ((stop.real() - start.real()) / step.real()).ceil() as u128,
    };
    let len = usize::try_from(len).unwrap_or(usize::MAX);
    check_shape(&[len])?;
    let dtype = dtype.unwrap_or(match whole {
        _ if whole.contains(&None) => DType::F64,
        _ if whole
            .iter()
            .flatten()
            .any(|&number| number > i64::MAX.into()) =>
        {
            DType::U64
        }
        _ => DType::I64,
    });
    if dtype.kind() >= Kind::Float {
        return Ok(widen(
            &float_steps(start.real(), step.real(), len, dtype.component()),
            dtype,
        ));
    }
    let exact = |number: Scalar| {
        number
            .integer()
            .or((number.real().fract() == 0.0).then_some(number.real() as i128))
    };
    let (Some(start), Some(step)) = (exact(start), exact(step)) else {
        fail!("START and STEP must be whole numbers for {dtype}");
    };
    let (least, most) = if dtype == DType::Bool {
        (0, 1)
    } else {
        dtype.bounds()
    };
    let ends = [
        start,
        start.saturating_add(step.saturating_mul(len as i128 - 1)),
    ];
    if let Some(value) = ends
        .iter()
        .find(|value| len > 0 && !(least..=most).contains(value))
    {
        fail!("{value} does not fit {dtype}, which holds {least} to {most}");
    }
    let bits = move |at: usize| (start as u64).wrapping_add((step as u64).wrapping_mul(at as u64));
    let wide = if dtype == DType::U64 {
        generated("arange", &[len], 0.3, bits)
    } else {
        generated("arange", &[len], 0.3, move |at| bits(at) as i64)
    };
    Ok(widen(&wide, dtype))
}

/// NumPy rounds the first two values to the dtype, and goes on by their difference.
fn float_steps(start: f64, step: f64, len: usize, dtype: DType) -> Tensor {
    let [first, second] = [start, start + step]
        .map(|real| with_element!(dtype, T => T::nearest(Scalar::Float(real)).scalar().real()));
    macro_rules! steps {
        ($float:ty) => {{
            let (first, second) = (first as $float, second as $float);
            generated("arange", &[len], 0.3, move |at| match at {
                0 => first,
                1 => second,
                _ => first + at as $float * (second - first),
            })
        }};
    }
    if dtype == DType::F64 {
        steps!(f64)
    } else {
        steps!(f32)
    }
}

/// What [`random`] draws from: 0 up to 1, or the standard normal distribution.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Distribution {
    Uniform,
    Normal,
}

/// Random floats, each of which depends only on the seed and its row-major position.
pub fn random(
    shape: &[usize],
    seed: u64,
    distribution: Distribution,
    dtype: Option<DType>,
) -> Result<Tensor> {
    check_shape(shape)?;
    let dtype = dtype.unwrap_or(DType::F64);
    let precision = match dtype.kind() {
        Kind::Float => dtype.float_format().fraction_bits + 1,
        _ => fail!(
            "the dtype must be a float, not {dtype}; for integers add 'then mul N then cast {dtype}'"
        ),
    };
    let values = match distribution {
        Distribution::Uniform => generated("random", shape, 6.0, move |at| {
            random::uniform(seed, at, precision)
        }),
        Distribution::Normal => {
            generated("random", shape, 30.0, move |at| random::normal(seed, at))
        }
    };
    Ok(widen(&values, dtype))
}
