//! Functions of one element at a time.

use std::f64::consts::PI;

use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::exec::Value;
use crate::graph::Tensor;
use crate::kernel::arithmetic::Special;
use crate::lang::call::{NativeCall, NativeFunction, array, python};
use crate::lang::object::{NdArray, Object};
use crate::lang::subscript;
use crate::ops::cast::widen;
use crate::ops::elementwise::{self, Binary, Comparison, Unary, reinterpret};
use crate::ops::number::Number;
use crate::ops::numeric::{self, Closeness};

/// NumPy's ufuncs, each of which gets `out=`, `where=` and the methods of ufuncs.
#[rustfmt::skip]
pub const UFUNCS: &[NativeFunction] = &[
    array("abs|absolute(x)", |c| unary(c, Unary::Abs)),
    array("negative(x)", |c| unary(c, Unary::Neg)),
    array("sign(x)", |c| unary(c, Unary::Sign)),
    array("sqrt(x)", |c| unary(c, Unary::Sqrt)),
    array("square(x)", |c| c.math.binary(Binary::Power, c.first()?, 2)),
    array("exp(x)", |c| unary(c, Unary::Exp)),
    array("exp2(x)", |c| unary(c, Unary::Exp2)),
    array("expm1(x)", |c| unary(c, Unary::Expm1)),
    array("log(x)", |c| unary(c, Unary::Log)),
    array("log2(x)", |c| unary(c, Unary::Log2)),
    array("log10(x)", |c| unary(c, Unary::Log10)),
    array("log1p(x)", |c| unary(c, Unary::Log1p)),
    array("sin(x)", |c| unary(c, Unary::Sin)),
    array("cos(x)", |c| unary(c, Unary::Cos)),
    array("tan(x)", |c| unary(c, Unary::Tan)),
    array("arcsin|asin(x)", |c| unary(c, Unary::Arcsin)),
    array("arccos|acos(x)", |c| unary(c, Unary::Arccos)),
    array("arctan|atan(x)", |c| unary(c, Unary::Arctan)),
    array("sinh(x)", |c| unary(c, Unary::Sinh)),
    array("cosh(x)", |c| unary(c, Unary::Cosh)),
    array("tanh(x)", |c| unary(c, Unary::Tanh)),
    array("deg2rad|radians(x)", |c| c.math.mul(inexact(c)?, PI / 180.0)),
    array("rad2deg|degrees(x)", |c| c.math.mul(inexact(c)?, 180.0 / PI)),
    array("floor(x)", |c| unary(c, Unary::Floor)),
    array("ceil(x)", |c| unary(c, Unary::Ceil)),
    array("trunc|fix(x)", |c| unary(c, Unary::Trunc)),
    array("rint(x)", |c| elementwise::unary(Unary::Round, &inexact(c)?)),
    array("conj|conjugate(x)", |c| unary(c, Unary::Conj)).method(),
    array("invert|bitwise_not(x)", |c| unary(c, Unary::Invert)),
    array("add(x1, x2)", |c| binary(c, Binary::Add)),
    array("subtract(x1, x2)", |c| binary(c, Binary::Sub)),
    array("multiply(x1, x2)", |c| binary(c, Binary::Mul)),
    array("divide|true_divide(x1, x2)", |c| binary(c, Binary::Div)),
    array("floor_divide(x1, x2)", |c| binary(c, Binary::FloorDiv)),
    array("mod|remainder(x1, x2)", |c| binary(c, Binary::Mod)),
    array("power|pow(x1, x2)", power),
    array("bitwise_and(x1, x2)", |c| binary(c, Binary::And)),
    array("bitwise_or(x1, x2)", |c| binary(c, Binary::Or)),
    array("bitwise_xor(x1, x2)", |c| binary(c, Binary::Xor)),
    array("left_shift(x1, x2)", |c| binary(c, Binary::LeftShift)),
    array("right_shift(x1, x2)", |c| binary(c, Binary::RightShift)),
    array("arctan2|atan2(x1, x2)", |c| binary(c, Binary::Arctan2)),
    array("hypot(x1, x2)", |c| binary(c, Binary::Hypot)),
    array("logaddexp(x1, x2)", |c| numeric::logaddexp(c.engine, [&c.value("x1")?, &c.value("x2")?])),
    array("minimum(x1, x2)", |c| binary(c, Binary::Minimum)),
    array("maximum(x1, x2)", |c| binary(c, Binary::Maximum)),
    array("fmin(x1, x2)", |c| binary(c, Binary::Fmin)),
    array("fmax(x1, x2)", |c| binary(c, Binary::Fmax)),
    array("equal(x1, x2)", |c| compare(c, Comparison::Eq)),
    array("not_equal(x1, x2)", |c| compare(c, Comparison::Ne)),
    array("less(x1, x2)", |c| compare(c, Comparison::Lt)),
    array("less_equal(x1, x2)", |c| compare(c, Comparison::Le)),
    array("greater(x1, x2)", |c| compare(c, Comparison::Gt)),
    array("greater_equal(x1, x2)", |c| compare(c, Comparison::Ge)),
    array("isnan(x)", |c| unary(c, Unary::IsNan)),
    array("isinf(x)", |c| unary(c, Unary::IsInf)),
    array("isfinite(x)", |c| unary(c, Unary::IsFinite)),
    array("logical_and(x1, x2)", |c| logical(c, Binary::And)),
    array("logical_or(x1, x2)", |c| logical(c, Binary::Or)),
    array("logical_xor(x1, x2)", |c| logical(c, Binary::Xor)),
    array("logical_not(x)", |c| elementwise::unary(Unary::Invert, &truth(c, "x")?)),
    array("cbrt(x)", |c| unary(c, Unary::Special(Special::Cbrt))),
    array("_arcsinh(x)", |c| unary(c, Unary::Special(Special::Arcsinh))),
    array("_arccosh(x)", |c| unary(c, Unary::Special(Special::Arccosh))),
    array("_arctanh(x)", |c| unary(c, Unary::Special(Special::Arctanh))),
];

/// The other functions that keep labels as arithmetic does.
#[rustfmt::skip]
pub const ELEMENTWISE: &[NativeFunction] = &[
    array("round|around(a, decimals=0)", round).method(),
    python("real(val)", |c| subscript::attribute(&first_array(c)?, "real")),
    python("imag(val)", |c| subscript::attribute(&first_array(c)?, "imag")),
    array("angle(z, deg=False)", angle),
    array("clip(a, min|a_min=None, max|a_max=None)", clip).method(),
    array("where(condition, x, y)", |c| c.math.select(&c.first()?, c.value("x")?, c.value("y")?)),
    array("nan_to_num(x, *, nan=0.0, posinf=None, neginf=None)", nan_to_num),
    array("isposinf(x)", |c| c.math.compare(c.first()?, Comparison::Eq, f64::INFINITY)),
    array("isneginf(x)", |c| c.math.compare(c.first()?, Comparison::Eq, f64::NEG_INFINITY)),
    array("isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)", is_close),
    array("astype(x, dtype)", |c| c.array_of("x", c.dtype()?)).method(),
];

/// Functions that are made of element-wise ones.
#[rustfmt::skip]
pub const OTHERS: &[NativeFunction] = &[
    python("view(a, dtype=None)", view).method(),
];

/// The ufuncs of `scipy.special`.
#[rustfmt::skip]
pub const SPECIAL: &[NativeFunction] = &[
    array("erf(x)", |c| unary(c, Unary::Erf)),
    array("expit(x)", |c| unary(c, Unary::Expit)),
    array("erfc(x)", |c| special(c, Special::Erfc)),
    array("gamma(x)", |c| special(c, Special::Gamma)),
    array("gammaln(x)", |c| special(c, Special::Gammaln)),
];

/// An element-wise function of the first argument.
pub fn unary(call: &NativeCall, op: Unary) -> Result<Tensor> {
    elementwise::unary(op, &call.first()?)
}

fn binary(call: &NativeCall, op: Binary) -> Result<Tensor> {
    call.math.binary(op, call.value("x1")?, call.value("x2")?)
}

fn compare(call: &NativeCall, op: Comparison) -> Result<Tensor> {
    call.math.compare(call.value("x1")?, op, call.value("x2")?)
}

fn truth(call: &NativeCall, name: &str) -> Result<Tensor> {
    Ok(widen(&call.array(name)?, DType::Bool))
}

fn logical(call: &NativeCall, op: Binary) -> Result<Tensor> {
    call.math.binary(op, truth(call, "x1")?, truth(call, "x2")?)
}

/// The first argument in the float dtype that holds it.
fn inexact(call: &NativeCall) -> Result<Tensor> {
    let a = call.first()?;
    Ok(widen(&a, a.dtype().inexact()))
}

/// Unlike `**`, it takes no shortcut for the square of a mask.
fn power(call: &NativeCall) -> Result<Tensor> {
    let (base, exponent) = (call.value("x1")?, call.value("x2")?);
    let base = match (base.tensor.dtype(), exponent.weak_kind()) {
        (DType::Bool, Some(kind)) => widen(&base.tensor, DType::Bool.promote_weak(kind)).into(),
        _ => base,
    };
    call.math.binary(Binary::Power, base, exponent)
}

fn round(call: &NativeCall) -> Result<Tensor> {
    let decimals = call.integer("decimals")?;
    numeric::round(call.engine, call.subject, &call.first()?, decimals)
}

fn angle(call: &NativeCall) -> Result<Tensor> {
    let (imaginary, real) = (unary(call, Unary::Imag)?, unary(call, Unary::Real)?);
    let radians = call.math.binary(Binary::Arctan2, imaginary, real)?;
    match call.flag("deg")? {
        true => call.math.mul(radians, 180.0 / PI),
        false => Ok(radians),
    }
}

fn clip(call: &NativeCall) -> Result<Tensor> {
    let (a, bound) = (call.first()?, |name| call.optional(name, Object::to_value));
    // An integer beyond the dtype's range is no bound, so one can stand for a bound that is missing.
    let beyond = |sign: i128| Number::Int(sign * i128::MAX).weak();
    let (min, max) = match (bound("min")?, bound("max")?) {
        (Some(min), Some(max)) => (min, max),
        (min, max) if is_integer(&a, min.as_ref().or(max.as_ref())) => {
            (min.unwrap_or(beyond(-1)), max.unwrap_or(beyond(1)))
        }
        (Some(min), None) => return call.math.binary(Binary::Maximum, a, min),
        (None, Some(max)) => return call.math.binary(Binary::Minimum, a, max),
        (None, None) => return Ok(a),
    };
    elementwise::clip(call.engine, &a.into(), &min, &max)
}

/// Whether an array of integers meets one of Python's.
fn is_integer(a: &Tensor, bound: Option<&Value>) -> bool {
    a.dtype().kind() == Kind::Integer && bound.and_then(Value::weak_kind) == Some(Kind::Integer)
}

fn nan_to_num(call: &NativeCall) -> Result<Tensor> {
    let [nan, high, low] = ["nan", "posinf", "neginf"].map(|it| call.optional(it, Object::to_real));
    numeric::nan_to_num(call.engine, &call.first()?, [nan?, high?, low?])
}

fn is_close(call: &NativeCall) -> Result<Tensor> {
    let closeness = Closeness {
        relative: call.get("rtol", Object::to_real)?,
        absolute: call.get("atol", Object::to_real)?,
        equal_nan: call.flag("equal_nan")?,
    };
    numeric::is_close(call.engine, &call.value("a")?, &call.value("b")?, closeness)
}

/// The first argument itself if it is an array, so that views of it can be made.
fn first_array(call: &NativeCall) -> Result<NdArray> {
    Ok(match call.first_object() {
        Object::Array(array) => array.clone(),
        other => NdArray::of_result(other.clone().snapshot(call.engine)?.to_array(call.engine)?),
    })
}

fn view(call: &NativeCall) -> Result<Object> {
    let array = first_array(call)?;
    Ok(Object::Array(
        match call.dtype()?.filter(|&dtype| dtype != array.dtype()) {
            Some(dtype) => array.mirrored(move |it| reinterpret(it, dtype))?,
            None => array.viewed(array.layout().clone()),
        },
    ))
}

/// SciPy has no narrower loop than `float32`, and takes that only for `float32` itself.
fn special(call: &NativeCall, function: Special) -> Result<Tensor> {
    let a = call.first()?;
    let dtype = match a.dtype() {
        DType::F32 => DType::F32,
        other => other.promote(DType::F64),
    };
    elementwise::unary(Unary::Special(function), &widen(&a, dtype))
}
