//! Bringing operands to one dtype, as NumPy 2 does.

use super::cast::{Overflow, convert, note_infinite, widen};
use crate::dtype::{DType, Element, Kind, with_element};
use crate::engine::{Engine, Tensor, Value};
use crate::error::{Result, fail};

/// Weak values give way to the arrays beside them. With no array there, they promote as arrays.
pub fn common_dtype<'a>(values: impl IntoIterator<Item = &'a Value> + Clone) -> DType {
    let promoted = |weak: bool| {
        let values = values
            .clone()
            .into_iter()
            .filter(|value| value.weak_kind().is_some() == weak);
        values
            .map(|value| value.tensor.dtype())
            .reduce(DType::promote)
    };
    match promoted(false) {
        Some(strong) => values
            .clone()
            .into_iter()
            .filter_map(Value::weak_kind)
            .fold(strong, DType::promote_weak),
        None => promoted(true).unwrap_or(DType::F64),
    }
}

/// `value` in a dtype that `common_dtype` chose.
pub fn promoted(engine: &Engine, value: &Value, dtype: DType) -> Result<Tensor> {
    match value.untyped.as_ref().filter(|text| text.weak) {
        Some(text) => widen(engine, &(text.reread)(engine, dtype.component())?, dtype),
        None => widen(engine, &value.tensor, dtype),
    }
}

/// `value` as it is stored into an array of `dtype`: never of a higher kind, and never an integer
/// that does not fit.
pub fn stored(
    engine: &Engine,
    command: &'static str,
    value: &Value,
    dtype: DType,
) -> Result<Tensor> {
    let own = value.tensor.dtype();
    if value.weak_kind().unwrap_or(own.kind()) > dtype.kind() && value.tensor.count() > 0 {
        let what = match value.weak_kind() {
            Some(_) if value.tensor.rank() == 0 => value.tensor.scalars(engine)?[0].text(own),
            _ => format!("a value of {own}"),
        };
        fail!("{what} is of a higher kind than {dtype}; cast one of the two first");
    }
    if value.weak_kind().is_none() {
        return convert(engine, &value.tensor, dtype, Overflow::Report(command));
    }
    if dtype.kind() >= Kind::Float
        && !value
            .tensor
            .scalars(engine)?
            .into_iter()
            .all(with_element!(dtype, T => T::holds as fn(_) -> _))
    {
        note_infinite(engine, command, dtype);
    }
    promoted(engine, value, dtype)
}
