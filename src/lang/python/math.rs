//! The `math` module. Where NumPy gives NaN or infinity for finite arguments, these are errors.

use crate::error::{Result, fail};
use crate::lang::call::{NativeCall, NativeFunction, python};
use crate::lang::object::Object;
use crate::ops::number::Number;

/// The functions of `math` on floats. The library has those on integers and iterables.
#[rustfmt::skip]
pub const MATH: &[NativeFunction] = &[
    python("sqrt(x)", |c| of_one(c, f64::sqrt)),
    python("cbrt(x)", |c| of_one(c, f64::cbrt)),
    python("exp(x)", |c| of_one(c, f64::exp)),
    python("exp2(x)", |c| of_one(c, f64::exp2)),
    python("expm1(x)", |c| of_one(c, f64::exp_m1)),
    python("log(x)", |c| of_one(c, f64::ln)),
    python("log(x, base)", |c| of_two(c, |x, base| if base > 0.0 { x.ln() / base.ln() } else { f64::NAN })),
    python("log2(x)", |c| of_one(c, f64::log2)),
    python("log10(x)", |c| of_one(c, f64::log10)),
    python("log1p(x)", |c| of_one(c, f64::ln_1p)),
    python("sin(x)", |c| of_one(c, f64::sin)),
    python("cos(x)", |c| of_one(c, f64::cos)),
    python("tan(x)", |c| of_one(c, f64::tan)),
    python("asin(x)", |c| of_one(c, f64::asin)),
    python("acos(x)", |c| of_one(c, f64::acos)),
    python("atan(x)", |c| of_one(c, f64::atan)),
    python("sinh(x)", |c| of_one(c, f64::sinh)),
    python("cosh(x)", |c| of_one(c, f64::cosh)),
    python("tanh(x)", |c| of_one(c, f64::tanh)),
    python("asinh(x)", |c| of_one(c, libm::asinh)),
    python("acosh(x)", |c| of_one(c, libm::acosh)),
    python("atanh(x)", |c| of_one(c, libm::atanh)),
    python("erf(x)", |c| of_one(c, libm::erf)),
    python("erfc(x)", |c| of_one(c, libm::erfc)),
    python("gamma(x)", |c| of_one(c, libm::tgamma)),
    python("lgamma(x)", |c| of_one(c, libm::lgamma)),
    python("fabs(x)", |c| of_one(c, f64::abs)),
    python("degrees(x)", |c| of_one(c, f64::to_degrees)),
    python("radians(x)", |c| of_one(c, f64::to_radians)),
    python("atan2(y, x)", |c| of_two(c, f64::atan2)),
    python("pow(x, y)", |c| of_two(c, f64::powf)),
    python("fmod(x, y)", |c| of_two(c, libm::fmod)),
    python("remainder(x, y)", |c| of_two(c, libm::remainder)),
    python("copysign(x, y)", |c| of_two(c, f64::copysign)),
    python("nextafter(x, y)", |c| of_two(c, libm::nextafter)),
    python("ldexp(x, i)", |c| of_two(c, |x, i| libm::ldexp(x, i as i32))),
    python("hypot(*coordinates)", |c| Ok(c.first_object().to_list(c.engine, Object::to_real)?.into_iter().fold(0.0, f64::hypot).into())),
    python("floor(x)", |c| rounded(c, f64::floor)),
    python("ceil(x)", |c| rounded(c, f64::ceil)),
    python("trunc(x)", |c| rounded(c, f64::trunc)),
    python("isnan(x)", |c| Ok(c.get("x", Object::to_real)?.is_nan().into())),
    python("isinf(x)", |c| Ok(c.get("x", Object::to_real)?.is_infinite().into())),
    python("isfinite(x)", |c| Ok(c.get("x", Object::to_real)?.is_finite().into())),
];

fn checked(arguments: &[f64], result: f64) -> Result<Object> {
    let is_undefined = result.is_nan() && !arguments.iter().any(|it| it.is_nan());
    if is_undefined || (result.is_infinite() && arguments.iter().all(|it| it.is_finite())) {
        fail!(
            "this has no finite value for {arguments:?}; NumPy's function gives nan or inf instead"
        );
    }
    Ok(result.into())
}

fn of_one(call: &NativeCall, function: fn(f64) -> f64) -> Result<Object> {
    let x = call.first_object().to_real(call.engine)?;
    checked(&[x], function(x))
}

fn of_two(call: &NativeCall, function: fn(f64, f64) -> f64) -> Result<Object> {
    let [x, y] = [0, 1].map(|at| call.arguments[at].to_real(call.engine));
    let (x, y) = (x?, y?);
    checked(&[x, y], function(x, y))
}

fn rounded(call: &NativeCall, round: fn(f64) -> f64) -> Result<Object> {
    let number = match call.first_object().to_number(call.engine)? {
        Number::Float(real) => Object::from(round(real)),
        other => other.into(),
    };
    Ok(Number::Int(number.to_whole(call.engine)?).into())
}
