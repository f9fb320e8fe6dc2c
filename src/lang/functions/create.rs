//! Functions that make new arrays, and those that give Python's own values.

use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::lang::arithmetic;
use crate::lang::call::{Call, Function, Sort, array, python, several};
use crate::lang::object::Object;
use crate::layout::{Dims, check_shape};
use crate::ops::cast::widen;
use crate::ops::elementwise::Comparison;
use crate::ops::generate;
use crate::ops::number::Number;
use crate::ops::numeric::{self, on_diagonal};
use crate::ops::pad::{Padding, pad};
use crate::ops::reduce::{Reduction, reduce};
use crate::ops::shape::{diagonal, flattened, on_axes};

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    array("array|asarray|ascontiguousarray(object, dtype=None)", |c| c.array_of("object", c.dtype()?)),
    array("arange|range(stop, *, dtype=None)", arange),
    array("arange|range(start, stop, step=1, dtype=None)", arange),
    array("linspace(start, stop, num=50, endpoint=True, *, dtype=None)", linspace),
    array("zeros|empty(shape, dtype=float)", |c| generate::constant(&c.sizes("shape")?, 0, c.dtype()?)),
    array("ones(shape, dtype=float)", |c| generate::constant(&c.sizes("shape")?, 1, c.dtype()?)),
    array("full(shape, fill_value, dtype=None)", |c| c.array_of("fill_value", c.dtype()?)?.broadcast(&c.sizes("shape")?)),
    array("zeros_like|empty_like(a, dtype=None)", |c| like(c, &0.into())),
    array("ones_like(a, dtype=None)", |c| like(c, &1.into())),
    array("full_like(a, fill_value, dtype=None)", |c| like(c, c.object("fill_value"))),
    array("eye(N, M=None, k=0, dtype=float)", eye),
    array("identity(N, dtype=float)", eye),
    array("diag(v, k=0)", diag),
    several("meshgrid(*xi, indexing='xy')", meshgrid),
];

#[rustfmt::skip]
pub const PYTHON_VALUES: &[Function] = &[
    python("len(a)", len),
    python("slice(first, second=..., step=None)", slice),
    python("shape(a)", |c| Object::tuple(c.first()?.shape().iter().copied())),
    python("int(x)", int),
    python("float(x)", float),
    python("bool(x)", |c| Ok(Number::Bool(c.flag("x")?).into())),
    python("item(a)", |c| c.get("a", Object::to_number).map(Object::Number)).method(),
    several("builtins.min(a, b)", |c| of_two(c, Comparison::Lt)).giving(Sort::Array),
    several("builtins.max(a, b)", |c| of_two(c, Comparison::Gt)).giving(Sort::Array),
    python("finfo(dtype)", finfo),
    python("iinfo(dtype)", iinfo),
];

fn arange(call: &Call) -> Result<Tensor> {
    let number = |name, default| match call.optional(name, Object::to_number)? {
        Some(Number::Complex(_)) => fail!("{name} must be a real number"),
        given => Result::<_>::Ok(given.map_or(Scalar::Int(default), Number::scalar)),
    };
    let numbers = [number("start", 0)?, number("stop", 0)?, number("step", 1)?];
    generate::arange(numbers, call.dtype()?)
}

fn linspace(call: &Call) -> Result<Tensor> {
    let ends = [&call.value("start")?, &call.value("stop")?];
    let points = (call.size("num")?, call.flag("endpoint")?);
    numeric::linspace(call.engine, call.subject, ends, points, call.dtype()?)
}

fn like(call: &Call, value: &Object) -> Result<Tensor> {
    let a = call.first()?;
    let dtype = call.dtype()?.unwrap_or(a.dtype());
    let value = value.to_array_of(call.engine, call.subject, dtype)?;
    value.broadcast(a.shape())
}

fn eye(call: &Call) -> Result<Tensor> {
    let rows = call.size("N")?;
    let columns = call.optional("M", Object::to_size)?.unwrap_or(rows);
    let offset = call.optional("k", Object::to_integer)?.unwrap_or(0);
    let ones = on_diagonal(call.engine, [rows, columns], offset)?;
    Ok(widen(&ones, call.dtype()?.unwrap_or(DType::F64)))
}

fn diag(call: &Call) -> Result<Tensor> {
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

fn meshgrid(call: &Call) -> Result<Object> {
    let lists = call.object("xi").as_sequence().unwrap_or_default();
    if lists.len() < 2 {
        fail!("a grid needs two lists or more");
    }
    let flat = |list: &Object| Ok(flattened(&list.to_array(call.engine)?));
    let lists: Vec<_> = lists.iter().map(flat).collect::<Result<_>>()?;
    let mut axes: Dims = (0..lists.len()).collect();
    if call.choice("indexing", &[("xy", true), ("ij", false)])? {
        axes.swap(0, 1);
    }
    let shape: Dims = axes.iter().map(|&list| lists[list].count()).collect();
    check_shape(&shape)?;
    let grid = |(list, axis)| on_axes(list, &[axis], shape.len()).broadcast(&shape);
    let grids: Result<Vec<_>> = lists.iter().zip(axes).map(grid).collect();
    Object::tuple(grids?)
}

fn len(call: &Call) -> Result<Object> {
    match call.object("a") {
        Object::Items(items) => Ok(items.values.len().into()),
        array if let Some(a) = array.tensor().filter(|a| a.rank() > 0) => Ok(a.shape()[0].into()),
        other => fail!("{} has no length", other.described()),
    }
}

fn int(call: &Call) -> Result<Object> {
    let number = call.get("x", Object::to_number)?;
    let whole = match number {
        Number::Float(real) if real.abs() < i128::MAX as f64 => Some(real as i128),
        other => other.integer(),
    };
    match whole {
        Some(whole) => Ok(Number::Int(whole).into()),
        None => fail!("{number} cannot become an integer"),
    }
}

fn float(call: &Call) -> Result<Object> {
    let real = match call.object("x") {
        Object::Text(text) if let Ok(real) = text.parse() => real,
        _ => call.get("x", Object::to_real)?,
    };
    Ok(Number::Float(real).into())
}

/// A bare `min(a, b)` or `max(a, b)` is Python's for a single value, and otherwise NumPy's, where
/// `b` is the axis.
fn of_two(call: &Call, wins: Comparison) -> Result<Object> {
    let (a, b) = (call.object("a"), call.object("b"));
    if let (&Object::Number(first), &Object::Number(second)) = (a, b) {
        let second_wins = arithmetic::compare(wins, second, first)?;
        return Ok(if second_wins { second } else { first }.into());
    }
    let values = call.first()?;
    if values.rank() == 0 {
        let (a, b) = (call.value("a")?, call.value("b")?);
        let second_wins = call.math.compare(&b, wins, &a)?;
        return Ok(call.math.select(&second_wins, b, a)?.into());
    }
    let op = match wins {
        Comparison::Lt => Reduction::Min,
        _ => Reduction::Max,
    };
    let axes = call.optional("b", |it, engine| it.to_list(engine, Object::to_integer))?;
    Ok(reduce(op, &values, axes.as_deref(), false)?.into())
}

fn finfo(call: &Call) -> Result<Object> {
    let dtype = call.object("dtype").to_dtype()?.component();
    if dtype.kind() != Kind::Float {
        fail!("{dtype} is no float dtype; iinfo() has the limits of integers");
    }
    let format = dtype.float_format();
    let (max, eps, tiny) = (format.greatest(), format.epsilon(), format.least_normal());
    let limits = [("min", -max), ("max", max), ("eps", eps), ("tiny", tiny)];
    Object::named_tuple(limits.map(|(name, it)| (name, Tensor::scalar(dtype, Scalar::Float(it)))))
}

fn iinfo(call: &Call) -> Result<Object> {
    let dtype = call.object("dtype").to_dtype()?;
    if dtype.kind() != Kind::Integer {
        fail!("{dtype} is no integer dtype; finfo() has the limits of floats");
    }
    let (least, most) = dtype.bounds();
    Object::named_tuple([("min", Number::Int(least)), ("max", Number::Int(most))])
}

/// Python's `slice(stop)` and `slice(start, stop, step)`. Ends that are no integers are for `sel`.
fn slice(call: &Call) -> Result<Object> {
    let ends = match [call.object("first"), call.object("second")] {
        [stop, Object::Ellipsis] => [Object::None, stop.clone()],
        ends => ends.map(Object::clone),
    };
    let position = |end: &Object| match end {
        Object::None => Ok(None),
        given => given.to_integer(call.engine).map(Some),
    };
    match (
        position(&ends[0]),
        position(&ends[1]),
        position(call.object("step"))?,
    ) {
        (Ok(start), Ok(stop), step) => Ok(Object::Slice([start, stop, step])),
        (.., None) => Ok(Object::Interval(ends.into())),
        _ => fail!("a slice of values takes no step"),
    }
}
