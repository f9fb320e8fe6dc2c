//! The integers behind an array that is read as `float64` only to make room for missing values.
//!
//! From 2^53 on, neighbouring integers round to one float. Identifiers and times in nanoseconds lie
//! there, so a verdict on the floats alone could be a false pass.

use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::{Function, Tensor};
use crate::labels::Array;
use crate::layout::Region;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::formula::Formula;
use crate::ops::summary::ValueSummary;

/// Every integer of a lesser magnitude is a `float64`.
const FIRST_ROUNDED: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// The stored numbers of an array, if they are integers that reading may have rounded.
pub fn stored_integers(array: &Array) -> Option<&Tensor> {
    let packed = array.labels().encoding.packed.as_ref()?;
    packed.packing.rounds_integers().then_some(&packed.stored)
}

/// A box of an array as the integers that it stores, with 0 for each missing value. `None` if the
/// array's own values are exact there. Only a box of [`stored_integers`] is read to find that out.
pub fn unrounded(engine: &Engine, array: &Array, region: &Region) -> Result<Option<Tensor>> {
    let Some(stored) = stored_integers(array) else {
        return Ok(None);
    };
    let (values, mut integers) = (array.tensor.boxed(region), stored.boxed(region));
    let range = ValueSummary::of(&engine.for_first_look(), &values)?.finite;
    let (least, greatest) = range.map_or((0.0, 0.0), |it| (it.min.real(), it.max.real()));
    if greatest.max(-least) < FIRST_ROUNDED {
        return Ok(None);
    }
    // A file may declare another sign than it stores, and the values show which is meant.
    let meant = if least < 0.0 { DType::I64 } else { DType::U64 };
    if integers.dtype() != meant {
        integers = integers.mapped(Function::Reinterpret, meant);
    }
    let is_missing = unary(Unary::IsNan, &values)?;
    Formula(engine).select(&is_missing, 0, integers).map(Some)
}
