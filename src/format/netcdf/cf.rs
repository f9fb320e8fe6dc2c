//! Packed and missing values by the CF conventions, with the dtypes that xarray gives them.
//!
//! An attribute that has been applied is removed, so that it is not applied again by whoever reads
//! the result.

use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, fail};
use crate::format::Entry;
use crate::format::attributes::{Attribute, Attributes};
use crate::format::hdf5::Loaded;
use crate::graph::{Function, Tensor};
use crate::kernel::arithmetic::{Binary, Comparison};
use crate::ops::cast::widen;

const SCALE: &str = "scale_factor";
const OFFSET: &str = "add_offset";
const UNSIGNED: &str = "_Unsigned";
const MISSING: [&str; 2] = ["_FillValue", "missing_value"];
const MOST_MISSING: usize = 64;

/// With `stored`, the values and the attributes stay as they are.
pub fn entry(label: &str, loaded: Loaded, stored: bool) -> Result<Entry> {
    let Loaded::Numbers(raw, mut details, mut attributes) = loaded else {
        return Ok(loaded.into_entry());
    };
    let tensor = match stored || !matches!(raw.dtype().kind(), Kind::Integer | Kind::Float) {
        true => raw.clone(),
        false => decoded(label, &raw, &mut attributes)?,
    };
    details.stored = (tensor.dtype() != raw.dtype()).then(|| raw.dtype().to_string());
    Ok(Loaded::Numbers(tensor, details, attributes).into_entry())
}

fn number(label: &str, attributes: &Attributes, name: &str) -> Result<Option<(DType, Scalar)>> {
    match attributes.get(name) {
        None => Ok(None),
        Some(Attribute::Numbers(dtype, values)) if values.len() == 1 => {
            Ok(Some((*dtype, values[0])))
        }
        Some(_) => fail!(
            Damaged,
            "{label} has a {name} that is not one number; --stored gives the values as they are"
        ),
    }
}

fn unpacked_dtype(stored: DType, scale: Option<DType>, offset: Option<DType>) -> DType {
    let is_wide_integer = stored.kind() == Kind::Integer && stored.width() == 4;
    match (scale, offset) {
        (Some(DType::F32), None) => DType::F32,
        (Some(DType::F32), Some(DType::F32)) if !is_wide_integer => DType::F32,
        _ => DType::F64,
    }
}

fn decoded(label: &str, raw: &Tensor, attributes: &mut Attributes) -> Result<Tensor> {
    let is_unsigned = attributes
        .text(UNSIGNED)
        .and_then(|it| it.to_lowercase().parse::<bool>().ok());
    let is_meant = |it: &DType| {
        [it.kind(), raw.dtype().kind()] == [Kind::Integer; 2]
            && Some(it.is_unsigned()) == is_unsigned
            && it.width() == raw.dtype().width()
    };
    let own = DType::all().find(is_meant).unwrap_or(raw.dtype());
    let mut values = if own == raw.dtype() {
        raw.clone()
    } else {
        raw.mapped(Function::Reinterpret, own)
    };
    for (_, marks) in attributes
        .0
        .iter_mut()
        .filter(|it| own != raw.dtype() && MISSING.contains(&&*it.0))
    {
        if let Attribute::Numbers(dtype, marks) = marks
            && *dtype == raw.dtype()
        {
            marks
                .iter_mut()
                .for_each(|mark| *mark = Scalar::read(own, &mark.to_bytes(*dtype)));
        }
    }
    attributes.remove(&[UNSIGNED]);
    let (scale, offset) = (
        number(label, attributes, SCALE)?,
        number(label, attributes, OFFSET)?,
    );
    let dtype = match scale.or(offset) {
        Some(_) => unpacked_dtype(own, scale.map(|it| it.0), offset.map(|it| it.0)),
        None if own.kind() == Kind::Integer => return Ok(values),
        None => own,
    };
    values = widen(&values, dtype);
    let constant = |value| Tensor::scalar(dtype, value);
    let mut marks = Vec::new();
    for name in MISSING {
        if let Some(Attribute::Numbers(_, more)) = attributes.get(name) {
            marks.extend(more.iter().filter(|mark| !mark.is_nan()));
        }
    }
    if marks.len() > MOST_MISSING {
        fail!(
            Limit,
            "{label} has over {MOST_MISSING} missing values; --stored gives the values as they are"
        );
    }
    marks.dedup();
    for &mark in marks {
        let is_missing = Tensor::apply(
            Function::Compare(Comparison::Eq),
            DType::Bool,
            &[values.clone(), constant(mark)],
        )?;
        values = Tensor::apply(
            Function::Select,
            dtype,
            &[is_missing, constant(Scalar::Float(f64::NAN)), values],
        )?;
    }
    for (operation, operand) in [(Binary::Mul, scale), (Binary::Add, offset)] {
        if let Some((_, operand)) = operand {
            values = Tensor::apply(
                Function::Binary(operation),
                dtype,
                &[values, constant(operand)],
            )?;
        }
    }
    attributes.remove(&[SCALE, OFFSET, MISSING[0], MISSING[1]]);
    Ok(values)
}
