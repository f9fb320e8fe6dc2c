//! Changing the dtype.

use super::map::{Chunk, map};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Engine, Tensor};
use crate::error::{Result, fail};
use crate::kernel::cast;
use crate::layout::{Dims, unravel};
use crate::phrases::listed;

/// What becomes of a value beyond the new dtype's range.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Overflow {
    /// An error for an integer dtype, and a note for a float. Both begin with the command's name.
    Report(&'static str),
    /// Integers clamp, and floats become infinite, in silence.
    Allow,
}

/// The `cast` command.
pub fn cast(engine: &Engine, a: &Tensor, to: DType, saturate: bool) -> Result<Tensor> {
    if a.dtype().kind() == Kind::Complex && to.kind() != Kind::Complex {
        fail!(
            "{} cannot become {to}, which has no imaginary part; 'abs' gives the magnitude",
            a.dtype()
        );
    }
    convert(
        engine,
        a,
        to,
        if saturate && to.kind() == Kind::Integer {
            Overflow::Allow
        } else {
            Overflow::Report("cast")
        },
    )
}

/// For conversions that cannot overflow, or where NumPy says nothing either.
pub fn widen(engine: &Engine, a: &Tensor, to: DType) -> Result<Tensor> {
    convert(engine, a, to, Overflow::Allow)
}

pub fn convert(engine: &Engine, a: &Tensor, to: DType, overflow: Overflow) -> Result<Tensor> {
    if a.dtype() == to {
        return Ok(a.clone());
    }
    let original = a.dtype();
    let a = if cast::goes_through_f32(original, to) {
        widen(engine, a, DType::F32)?
    } else {
        a.clone()
    };
    let (from, kernel) = (a.dtype(), cast::between(a.dtype(), to));
    map(engine, to, &[a], move |chunk: Chunk, out| {
        let (false, Overflow::Report(command)) = (kernel(chunk.inputs[0], out), overflow) else {
            return Ok(());
        };
        if to.kind() != Kind::Integer {
            note_infinite(chunk.engine, command, to);
            return Ok(());
        }
        let at = cast::first_misfit(from, to, chunk.inputs[0]).unwrap_or(0);
        let value = Scalar::read(from, &chunk.inputs[0][at * from.width()..]).text(original);
        let index: Dims = unravel(at, &chunk.region.shape)
            .iter()
            .zip(&chunk.region.start)
            .map(|(a, b)| a + b)
            .collect();
        let (least, most) = to.bounds();
        fail!(
            "{command}: {value} (at {}) does not fit {to}, which holds {least} to {most}",
            listed(&index)
        )
    })
}

pub(super) fn note_infinite(engine: &Engine, command: &str, to: DType) {
    engine.note(format!(
        "{command}: some finite values are too large for {to}, and became infinite"
    ));
}
