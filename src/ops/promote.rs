//! Bringing operands to one dtype, as NumPy 2 does.

use smallvec::SmallVec;

use super::cast::{checked, widen};
use crate::dtype::{DType, Element, Kind, with_element};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::kernel::cast::became_infinite;

/// The dtype that arrays of all these promote to, if there are any.
pub fn promoted_together(dtypes: impl Iterator<Item = DType>) -> Option<DType> {
    // The highest kind goes first, or int16 and uint16 would make an int32 that no float32 holds.
    let dtypes = SmallVec::<[DType; 8]>::from_iter(dtypes);
    let of_kind = |kind| dtypes.iter().copied().filter(move |it| it.kind() == kind);
    let kinds = [Kind::Complex, Kind::Float, Kind::Integer, Kind::Bool];
    kinds.into_iter().flat_map(of_kind).reduce(DType::promote)
}

/// Weak values give way to the arrays beside them. With no array there, they promote as arrays.
pub fn common_dtype<'a>(values: impl IntoIterator<Item = &'a Value> + Clone) -> DType {
    let promoted = |weak: bool| {
        let values = values
            .clone()
            .into_iter()
            .filter(|value| value.weak_kind().is_some() == weak);
        promoted_together(values.map(|value| value.tensor.dtype()))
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
        Some(text) => Ok(widen(&(text.reread)(engine, dtype.component())?, dtype)),
        None => Ok(widen(&value.tensor, dtype)),
    }
}

/// `value` as it is stored into an array of `dtype`: never of a higher kind, and never an integer
/// that does not fit.
pub fn stored(engine: &Engine, subject: &str, value: &Value, dtype: DType) -> Result<Tensor> {
    let own = value.tensor.dtype();
    if value.weak_kind().unwrap_or(own.kind()) > dtype.kind() && value.tensor.count() > 0 {
        let what = match value.weak_kind() {
            Some(_) if value.tensor.rank() == 0 => value.tensor.scalars(engine)?[0].text(own),
            _ => format!("a value of {own}"),
        };
        fail!("{what} is of a higher kind than {dtype}; cast one of the two first");
    }
    if value.weak_kind().is_none() {
        return Ok(checked(subject, &value.tensor, dtype));
    }
    if dtype.kind() >= Kind::Float
        && !value
            .tensor
            .scalars(engine)?
            .into_iter()
            .all(with_element!(dtype, T => T::holds as fn(_) -> _))
    {
        engine.note(became_infinite(subject, dtype));
    }
    promoted(engine, value, dtype)
}
