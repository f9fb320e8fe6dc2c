//! Raising to a power. An exponent that is one known number often allows a cheaper expression.

use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, fail};
use crate::graph::{Function, Tensor};
use crate::kernel::arithmetic::{Binary, Unary};
use crate::ops::cast::{checked, widen};

const NEGATIVE: &str = "an integer has no negative powers, so cast it to a float first";

/// No power of a `float32` up to this one leaves the range of `float64`.
const MOST_SINGLE_FACTORS: f64 = 6.0;

/// `base ** exponent`. Both have one dtype, which has loops of its own.
pub fn of_tensors(base: &Tensor, exponent: &Tensor) -> Result<Tensor> {
    let unsigned = match base.dtype() {
        DType::I8 => DType::U8,
        DType::I16 => DType::U16,
        DType::I32 => DType::U32,
        DType::I64 => DType::U64,
        other => other,
    };
    apply(Binary::Power, base, &checked(NEGATIVE, exponent, unsigned))
}

/// `base ** exponent` for one exponent, which is a value of the base's dtype.
pub fn of_number(base: &Tensor, exponent: Scalar) -> Result<Tensor> {
    let dtype = base.dtype();
    if dtype.kind() == Kind::Integer {
        return match exponent
            .integer()
            .and_then(|whole| u64::try_from(whole).ok())
        {
            Some(factors) => product(base, factors),
            None => fail!("{NEGATIVE}: the exponent is {}", exponent.text(dtype)),
        };
    }
    let real = if exponent.imaginary() == 0.0 {
        exponent.real()
    } else {
        f64::NAN
    };
    match real {
        // These are NumPy's shortcuts. The root differs from a power at -0 and -inf.
        0.5 => Ok(base.mapped(Function::Unary(Unary::Sqrt), dtype)),
        -1.0 | 0.0 | 1.0 | 2.0 => whole_power(base, real),
        // The product rounds as the true power does, and takes a fifth of the time.
        _ if dtype == DType::F32 && real.fract() == 0.0 && real.abs() <= MOST_SINGLE_FACTORS => {
            Ok(widen(&whole_power(&widen(base, DType::F64), real)?, dtype))
        }
        _ => apply(Binary::Power, base, &Tensor::scalar(dtype, exponent)),
    }
}

fn whole_power(base: &Tensor, exponent: f64) -> Result<Tensor> {
    let power = product(base, exponent.abs() as u64)?;
    if exponent < 0.0 {
        apply(Binary::Div, &one(base.dtype()), &power)
    } else {
        Ok(power)
    }
}

/// Of so many factors, by repeated squaring.
fn product(base: &Tensor, factors: u64) -> Result<Tensor> {
    match factors {
        0 => one(base.dtype()).broadcast(base.shape()),
        1 => Ok(base.clone()),
        _ if factors % 2 == 1 => apply(Binary::Mul, &product(base, factors - 1)?, base),
        _ => product(&apply(Binary::Mul, base, base)?, factors / 2),
    }
}

fn one(dtype: DType) -> Tensor {
    Tensor::scalar(dtype, Scalar::Int(1))
}

fn apply(op: Binary, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    Tensor::apply(Function::Binary(op), a.dtype(), &[a.clone(), b.clone()])
}
