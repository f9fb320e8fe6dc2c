//! Functions that make new arrays, and questions about dtypes.

use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::lang::call::{NativeCall, NativeFunction, array, python, several};
use crate::lang::labelled;
use crate::lang::object::{Iteration, NdArray, Object};
use crate::lang::{operators, quick};
use crate::layout::Layout;
use crate::ops::cast::widen;
use crate::ops::generate;
use crate::ops::number::Number;
use crate::ops::numeric::{self, on_diagonal};
use crate::ops::pad::{Padding, pad};
use crate::ops::promote::common_dtype;
use crate::ops::shape::diagonal;

/// The functions whose results are arrays even without axes, as NumPy's constructors are.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    python("array(object, dtype=None)", |c| Ok(laid_out_like(c, converted(c)?))),
    python("asarray(a, dtype=None)", as_array),
    python("copy(a)", |c| Ok(laid_out_like(c, converted(c)?))),
    array("arange(stop, *, step=1, dtype=None)", arange),
    array("arange(start, stop, step=1, dtype=None)", arange),
    array("_linspace(start, stop, num=50, endpoint=True, *, dtype=None)", linspace),
    several("zeros|empty(shape, dtype=float)", |c| new(generate::constant(&c.sizes("shape")?, 0, c.dtype()?)?)),
    several("ones(shape, dtype=float)", |c| new(generate::constant(&c.sizes("shape")?, 1, c.dtype()?)?)),
    several("full(shape, fill_value, dtype=None)", |c| new(c.array_of("fill_value", c.dtype()?)?.broadcast(&c.sizes("shape")?)?)),
    python("zeros_like|empty_like(a, dtype=None)", |c| like(c, 0i64.into())),
    python("ones_like(a, dtype=None)", |c| like(c, 1i64.into())),
    python("full_like(a, fill_value, dtype=None)", |c| like(c, c.object("fill_value").clone())),
    array("eye(N, M=None, k=0, dtype=float)", eye),
    array("identity(n|N, dtype=float)", eye),
    array("_diag(v, k=0)", diag),
];

/// Questions about dtypes, and what the library builds on.
#[rustfmt::skip]
pub const TYPES: &[NativeFunction] = &[
    python("dtype(dtype)", |c| c.first_object().to_dtype().map(Object::DType)),
    several("result_type(*arrays_and_dtypes)", result_type),
    python("issubdtype(arg1, arg2)", is_subtype),
    several("finfo(dtype)", finfo),
    several("iinfo(dtype)", iinfo),
    python("iterable(y)", |c| Ok(Iteration::over(c.first_object().clone()).is_ok().into())),
    python("_named(**fields)", named),
    array("_fit(result, out)", |c| operators::in_place(c.subject, &c.first()?.broadcast(c.array("out")?.shape())?, (c.array("out")?.dtype(), c.array("out")?.shape()))),
    python("_paired(value, target)", labelled::paired),
    python("_filling(value, target)", labelled::filling),
    python("_padded_like(values, array, pad_width)", labelled::padded_like),
    python("_labelled_like(values, array)", labelled::labelled_like),
    python("_shares_buffer(a, b)", |c| Ok(matches!(c.arguments, [Object::Array(a), Object::Array(b)] if a.shares_buffer(b)).into())),
    python("_mark_sorted(a, axis)", labelled::mark_sorted),
    several("_difference(got, expected, rtol, atol)", |c| c.host.difference([c.first()?, c.array("expected")?], [c.get("rtol", Object::to_real)?, c.get("atol", Object::to_real)?]).map(Object::from)),
];

/// The methods of arrays that differ from the functions of their names.
#[rustfmt::skip]
pub const METHODS: &[NativeFunction] = &[
    python("item(a)", |c| c.first_object().to_number(c.engine).map(Object::Number)),
    several("copy(a)", |c| c.first().map(|a| if c.first_object().scalar_dtype().is_some() { a.into() } else { Object::Array(NdArray::new(a)) })),
];

/// A new array, even if it has no axes.
fn new(tensor: Tensor) -> Result<Object> {
    Ok(Object::Array(NdArray::new(tensor)))
}

/// The first argument as a tensor, in the argument `dtype` if that is given.
fn converted(call: &NativeCall) -> Result<Tensor> {
    let object = call.first_object().clone().snapshot(call.engine)?;
    match call.dtype()? {
        Some(dtype) if begins_with_text(&object) => {
            let numbers = object.thawed(&mut |item| parsed(item, dtype))?;
            (numbers.snapshot(call.engine)?).to_array_of(call.engine, call.subject, dtype)
        }
        Some(dtype) => object.to_array_of(call.engine, call.subject, dtype),
        None => object.to_array(call.engine),
    }
}

/// Whether a snapshot is a string, or nested sequences whose first item is one.
fn begins_with_text(object: &Object) -> bool {
    match object.as_sequence() {
        Some([first, ..]) => begins_with_text(first),
        _ => matches!(object, Object::Text(_)),
    }
}

/// The number that a string spells, as an integer or a float by the kind of `dtype`. Other items stay.
fn parsed(item: Object, dtype: DType) -> Result<Object> {
    let Object::Text(text) = &item else {
        return Ok(item);
    };
    match dtype.kind() {
        Kind::Integer if let Ok(whole) = text.trim().parse() => Ok(Number::Int(whole).into()),
        Kind::Float if let Ok(real) = text.trim().parse::<f64>() => Ok(real.into()),
        _ => fail!("{} cannot become {dtype}", item.described()),
    }
}

/// A new array whose axes lie in memory as those of the first argument do.
fn laid_out_like(call: &NativeCall, tensor: Tensor) -> Object {
    let is_permuted = |layout: &Layout| layout.is_transposing() && !layout.strides().contains(&0);
    Object::Array(match call.first_object() {
        Object::Array(model) if is_permuted(model.layout()) => {
            NdArray::in_order(&tensor, &model.layout().storage_order())
        }
        _ => NdArray::new(tensor),
    })
}

fn as_array(call: &NativeCall) -> Result<Object> {
    match (call.first_object(), call.dtype()?) {
        (Object::Array(array), dtype)
            if !array.is_scalar() && dtype.is_none_or(|it| it == array.dtype()) =>
        {
            let plain = array
                .has_labels()
                .then(|| array.viewed(array.layout().clone()));
            Ok(Object::Array(plain.unwrap_or(array.clone())))
        }
        _ => Ok(laid_out_like(call, converted(call)?)),
    }
}

fn result_type(call: &NativeCall) -> Result<Object> {
    let given = call.first_object();
    let value = |item: &Object| match item.to_dtype() {
        Ok(dtype) => Ok(Tensor::of_bytes(dtype, &[]).into()),
        Err(_) => item.to_value(call.engine),
    };
    let items = given.as_sequence().unwrap_or(std::slice::from_ref(given));
    let values: Vec<_> = items.iter().map(value).collect::<Result<_>>()?;
    Ok(Object::DType(common_dtype(&values)))
}

fn is_subtype(call: &NativeCall) -> Result<Object> {
    let dtype = call.first_object().to_dtype()?;
    Ok(Object::from(match call.object("arg2") {
        Object::Class(class) if class.dtype().is_none() => class.covers(dtype),
        other => other.to_dtype()? == dtype,
    }))
}

fn named(call: &NativeCall) -> Result<Object> {
    let Object::Dict(fields) = call.first_object() else {
        unreachable!("keywords are gathered in a dict");
    };
    let fields = fields.borrow();
    let pairs = fields
        .entries()
        .map(|[name, value]| Ok((name.to_text()?, value.clone())));
    Object::named_tuple(pairs.collect::<Result<Vec<_>>>()?)
}

fn arange(call: &NativeCall) -> Result<Tensor> {
    let number = |name, default| match call.optional(name, Object::to_number)? {
        Some(Number::Complex(_)) => fail!("{name} must be a real number"),
        given => Result::<_>::Ok(given.map_or(Scalar::Int(default), Number::scalar)),
    };
    let numbers = [number("start", 0)?, number("stop", 0)?, number("step", 1)?];
    generate::arange(numbers, call.dtype()?)
}

fn linspace(call: &NativeCall) -> Result<Tensor> {
    let ends = [&call.value("start")?, &call.value("stop")?];
    let points = (call.size("num")?, call.flag("endpoint")?);
    numeric::linspace(call.engine, call.subject, ends, points, call.dtype()?)
}

fn like(call: &NativeCall, value: Object) -> Result<Object> {
    let a = call
        .first_object()
        .clone()
        .snapshot(call.engine)?
        .to_array(call.engine)?;
    let dtype = call.dtype()?.unwrap_or(a.dtype());
    let value = value
        .snapshot(call.engine)?
        .to_array_of(call.engine, call.subject, dtype)?;
    Ok(laid_out_like(call, value.broadcast(a.shape())?))
}

fn eye(call: &NativeCall) -> Result<Tensor> {
    let rows = call.first_object().to_size(call.engine)?;
    let columns = call.optional("M", Object::to_size)?.unwrap_or(rows);
    let offset = call.optional("k", Object::to_integer)?.unwrap_or(0);
    let ones = on_diagonal(call.engine, [rows, columns], offset)?;
    Ok(widen(&ones, call.dtype()?.unwrap_or(DType::F64)))
}

fn diag(call: &NativeCall) -> Result<Tensor> {
    let (a, offset) = (call.first()?, call.integer("k")?);
    match a.rank() {
        1 => {}
        2 => return diagonal(&a, offset, [0, 1]),
        rank => fail!("a list or a matrix is needed, not an array of rank {rank}"),
    }
    // Each column has at most one of the values.
    let widths = [offset.max(0), (-offset).max(0)].map(|width| width as usize);
    let by_column = pad(call.engine, "", &a, widths, 0, Padding::Constant(None))?;
    let places = on_diagonal(call.engine, [by_column.count(); 2], offset)?;
    call.math.select(&places, by_column, Number::Bool(false))
}

fn finfo(call: &NativeCall) -> Result<Object> {
    let dtype = call.object("dtype").to_dtype()?.component();
    if dtype.kind() != Kind::Float {
        fail!("{dtype} is no float dtype; iinfo() has the limits of integers");
    }
    let format = dtype.float_format();
    let (max, eps, tiny) = (format.greatest(), format.epsilon(), format.least_normal());
    let precision = (-eps.log10()).floor();
    let limits = [
        (
            "resolution",
            format!("1e-{precision}").parse().unwrap_or(eps),
        ),
        ("min", -max),
        ("max", max),
        ("eps", eps),
        ("epsneg", eps / 2.0),
        ("tiny", tiny),
        ("smallest_normal", tiny),
        ("smallest_subnormal", tiny * eps),
    ];
    let scalar = |real: f64| {
        let bits = quick::element_bits(&real.into(), dtype).unwrap_or_default();
        Object::Scalar(dtype, Scalar::read(dtype, &bits))
    };
    let limits = limits.map(|(name, it)| (name, scalar(it)));
    let bits = [
        ("bits", 8 * dtype.width()),
        ("precision", precision as usize),
        ("nmant", format.fraction_bits as usize),
    ];
    Object::named_tuple(
        limits
            .into_iter()
            .chain(bits.map(|(name, it)| (name, it.into()))),
    )
}

fn iinfo(call: &NativeCall) -> Result<Object> {
    let dtype = call.object("dtype").to_dtype()?;
    if dtype.kind() != Kind::Integer {
        fail!("{dtype} is no integer dtype; finfo() has the limits of floats");
    }
    let (least, most) = dtype.bounds();
    Object::named_tuple([
        ("min", Number::Int(least)),
        ("max", Number::Int(most)),
        ("bits", Number::Int(8 * dtype.width() as i128)),
    ])
}
