//! Tensors made from nothing. Each element is a function of its position, so only those that are
//! read get computed.

use std::marker::PhantomData;

use super::cast::{Overflow, convert, widen};
use super::promote::stored;
use crate::dtype::{DType, Element, Kind, Scalar, with_element};
use crate::engine::{Engine, Node, Recipe, Tensor, Value, Workspace};
use crate::error::{Result, fail};
use crate::kernel::random;
use crate::layout::{Layout, Region, check_shape, count};

struct Generated<T, F>(F, PhantomData<T>);

impl<T: Element, F: Fn(usize) -> T + Send + Sync + 'static> Node for Generated<T, F> {
    fn fill(
        &self,
        _inputs: &[Tensor],
        region: &Region,
        out: &mut [u8],
        _work: &Workspace,
    ) -> Result<()> {
        bytemuck::cast_slice_mut(out)
            .iter_mut()
            .zip(region.range(0))
            .for_each(|(slot, at)| *slot = self.0(at));
        Ok(())
    }
}

/// `element` takes the row-major position. The shape must have passed `check_shape`.
pub(super) fn generated<T: Element>(
    engine: &Engine,
    shape: &[usize],
    element: impl Fn(usize) -> T + Send + Sync + 'static,
) -> Tensor {
    let flat =
        Recipe::new(T::DTYPE, &[count(shape)]).build(engine, Generated(element, PhantomData));
    flat.with_layout(Layout::contiguous(shape))
}

pub fn constant(shape: &[usize], value: i64, dtype: Option<DType>) -> Result<Tensor> {
    Tensor::scalar(dtype.unwrap_or(DType::F64), Scalar::Int(value)).broadcast(shape)
}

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
        convert(engine, &value.tensor, dtype, Overflow::Report("full"))
    } else {
        stored(engine, "full", value, dtype)
    };
    value?.broadcast(shape)
}

pub fn arange(
    engine: &Engine,
    [start, stop, step]: [Scalar; 3],
    dtype: Option<DType>,
) -> Result<Tensor> {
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
        return widen(
            engine,
            &float_steps(engine, start.real(), step.real(), len, dtype.component()),
            dtype,
        );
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
        generated(engine, &[len], bits)
    } else {
        generated(engine, &[len], move |at| bits(at) as i64)
    };
    widen(engine, &wide, dtype)
}

/// NumPy rounds the first two values to the dtype, and goes on by their difference.
fn float_steps(engine: &Engine, start: f64, step: f64, len: usize, dtype: DType) -> Tensor {
    let [first, second] = [start, start + step]
        .map(|real| with_element!(dtype, T => T::nearest(Scalar::Float(real)).scalar().real()));
    macro_rules! steps {
        ($float:ty) => {{
            let (first, second) = (first as $float, second as $float);
            generated(engine, &[len], move |at| match at {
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Distribution {
    Uniform,
    Normal,
}

pub fn random(
    engine: &Engine,
    shape: &[usize],
    seed: u64,
    distribution: Distribution,
    dtype: Option<DType>,
) -> Result<Tensor> {
    check_shape(shape)?;
    let dtype = dtype.unwrap_or(DType::F64);
    let precision = match dtype {
        DType::BF16 => 8,
        DType::F16 => 11,
        DType::F32 => 24,
        DType::F64 => 53,
        _ => fail!(
            "the dtype must be a float, not {dtype}; for integers add 'then mul N then cast {dtype}'"
        ),
    };
    let values = match distribution {
        Distribution::Uniform => generated(engine, shape, move |at| {
            random::uniform(seed, at, precision)
        }),
        Distribution::Normal => generated(engine, shape, move |at| random::normal(seed, at)),
    };
    widen(engine, &values, dtype)
}
