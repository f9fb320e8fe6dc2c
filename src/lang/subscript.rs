//! Taking objects apart: `a[index]`, `a[index] = value` and `a.attribute`.

use super::object::{Form, Items, Object};
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::layout::{Bounds, SliceItem, from_start};
use crate::ops::cast::widen;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::index::{self, Index};
use crate::ops::number::Number;
use crate::ops::shape::swap_axes;
use crate::ops::view::transpose;
use crate::phrases::{did_you_mean, shown, some_of};

/// What an array has beside its methods.
pub const ATTRIBUTES: [&str; 11] = [
    "T", "mT", "shape", "ndim", "size", "dtype", "real", "imag", "itemsize", "nbytes", "flat",
];

/// `base[index]`.
pub fn subscript(engine: &Engine, base: &Object, index: &Object) -> Result<Object> {
    match (base, index) {
        (Object::Array(a), _) => Ok(index::select(engine, a, &indices(engine, index)?)?.into()),
        (Object::Items(items), Object::Text(name)) => field(items, name),
        (Object::Items(items), &Object::Slice(slice)) if items.form != Form::Dict => {
            let (start, len, step) = bounds(slice)?.by_numpy(items.values.len() as i64).walk();
            let picked = |at: usize| &items.values[start.wrapping_add_signed(at as isize * step)];
            let values = (0..len).map(picked).cloned().collect();
            Object::items(items.form, Vec::new(), values)
        }
        (Object::Items(items), _) if items.form != Form::Dict => {
            Ok(items.values[position(engine, items, index)?].clone())
        }
        _ => fail!(
            "{} cannot be indexed by {}",
            base.described(),
            index.described()
        ),
    }
}

/// What `base` is after `base[index] = value`. `subject` begins the messages about values that do
/// not fit.
pub fn assign(
    engine: &Engine,
    subject: &str,
    [base, index, value]: [&Object; 3],
) -> Result<Object> {
    match base {
        Object::Array(a) => {
            let value = value.to_array_of(engine, subject, a.dtype())?;
            Ok(index::assign(engine, a, &indices(engine, index)?, &value)?.into())
        }
        Object::Items(items) if items.form != Form::Tuple => {
            let (mut names, mut values) = (items.names.clone(), items.values.clone());
            if items.form == Form::List {
                values[position(engine, items, index)?] = value.clone();
                return Object::items(items.form, names, values);
            }
            let key = index.to_text()?;
            if let Some(at) = names.iter().position(|name| name == key) {
                values[at] = value.clone();
            } else {
                names.push(key.into());
                values.push(value.clone());
            }
            Object::items(items.form, names, values)
        }
        _ => fail!("{} cannot be assigned into", base.described()),
    }
}

fn position(engine: &Engine, items: &Items, index: &Object) -> Result<usize> {
    let (at, len) = (index.to_integer(engine)?, items.values.len());
    match from_start(at, len) {
        position if position < len => Ok(position),
        _ => fail!("index {at} is out of range for a length of {len}"),
    }
}

fn field(items: &Items, name: &str) -> Result<Object> {
    let names = items.names.iter().map(String::as_str);
    let at = names.clone().position(|own| own == name).ok_or_else(|| {
        let (known, advice) = (some_of(names.clone()), did_you_mean(name, names));
        error!(
            Missing,
            "there is no '{}' here; the names are: {known}{advice}",
            shown(name)
        )
    })?;
    Ok(items.values[at].clone())
}

pub fn bounds([start, stop, step]: [Option<i64>; 3]) -> Result<Bounds> {
    match step.unwrap_or(1) {
        0 => fail!("the step of a slice must not be 0"),
        step => Ok(Bounds { start, stop, step }),
    }
}

/// What stands between the brackets. Only a tuple has an item for each axis: a list is one array.
pub fn indices(engine: &Engine, index: &Object) -> Result<Vec<Index>> {
    let one = |item: &Object| {
        Ok(Index::Basic(match item {
            Object::None => SliceItem::NewAxis,
            Object::Ellipsis => SliceItem::Ellipsis,
            &Object::Slice(slice) => SliceItem::Range(bounds(slice)?),
            Object::Number(Number::Bool(_))
            | Object::Array(_)
            | Object::Labelled(_)
            | Object::Items(_) => {
                let array = item.to_array(engine)?;
                // An empty list has no dtype of its own.
                let is_empty_list = array.count() == 0 && !item.holds_array();
                let dtype = is_empty_list.then_some(DType::I64);
                return Ok(Index::Array(widen(&array, dtype.unwrap_or(array.dtype()))));
            }
            Object::Text(_) => fail!("only a collection or a dict is indexed by a string"),
            other => SliceItem::Index(other.to_integer(engine)?),
        }))
    };
    match index {
        Object::Items(items) if items.form == Form::Tuple => items.values.iter().map(one).collect(),
        other => Ok(vec![one(other)?]),
    }
}

/// `base.name`.
pub fn attribute(engine: &Engine, base: &Object, name: &str) -> Result<Object> {
    let a = match base {
        Object::Items(items) if items.form == Form::Tuple && !items.names.is_empty() => {
            return field(items, name);
        }
        Object::DType(dtype) if name == "itemsize" => return Ok(dtype.width().into()),
        Object::Number(Number::Complex(z)) if matches!(name, "real" | "imag") => {
            return Ok(Number::Float(if name == "real" { z.re } else { z.im }).into());
        }
        Object::Array(_) | Object::Number(_) => base.to_array(engine)?,
        _ => fail!("{} has no attribute '{name}'", base.described()),
    };
    Ok(match name {
        "T" => transpose(&a).into(),
        "mT" => swap_axes(&a, -2, -1)?.into(),
        "shape" => Object::tuple(a.shape().iter().copied())?,
        "ndim" => a.rank().into(),
        "size" => a.count().into(),
        "dtype" => Object::DType(a.dtype()),
        "real" => unary(Unary::Real, &a)?.into(),
        "imag" => unary(Unary::Imag, &a)?.into(),
        "itemsize" => a.dtype().width().into(),
        "nbytes" => a.bytes().into(),
        "flat" => a.reshaped(&[a.count()]).into(),
        _ => {
            let advice = did_you_mean(name, ATTRIBUTES.into_iter());
            fail!("an array has no attribute '{name}'{advice}")
        }
    })
}
