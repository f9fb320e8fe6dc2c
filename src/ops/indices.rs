//! Lists of indices, checked before any output.

use std::ops::Range;

use bytemuck::cast_slice;

use super::cast::widen;
use super::generate::generated;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Error, Result, error, fail};
use crate::exec::{Block, Pass};
use crate::graph::{IndexBounds, Tensor};
use crate::kernel::vectorized;
use crate::layout::{from_start, unravel};
use crate::phrases::listed;

/// Indices that are all in range, as `int64`. Negative ones count from the end.
pub struct Indices {
    pub tensor: Tensor,
    /// By their row-major positions.
    pub bounds: IndexBounds,
}

impl Indices {
    /// Reads all the indices for an axis of length `len`, and fails at the first that is out of range.
    pub fn check(engine: &Engine, given: &Tensor, axis: usize, len: usize) -> Result<Self> {
        if given.dtype().kind() != Kind::Integer && given.count() > 0 {
            fail!("INDICES must be integers, not {}", given.dtype());
        }
        let (tensor, mut bounds) = (widen(given, DType::I64), IndexBounds::new(given.count()));
        let (zone_len, valid) = (bounds.zone_len(), -(len as i64)..len as i64);
        let inspect = |zones: &mut Vec<(usize, Range<usize>)>, block: &Block| {
            let (mut rest, mut position) =
                (cast_slice::<u8, i64>(&block.data[0]), block.flat.start);
            while !rest.is_empty() {
                let zone;
                (zone, rest) = rest.split_at(rest.len().min(zone_len - position % zone_len));
                let range = extent(zone, len);
                if range.end > len {
                    let at = zone
                        .iter()
                        .position(|index| !valid.contains(index))
                        .unwrap_or(0);
                    return Err(out_of_range(engine, given, position + at, (axis, len))?);
                }
                zones.push((position, range));
                position += zone.len();
            }
            Ok(())
        };
        let pass = Pass::new(engine, Some("checking"), &[&tensor]).for_building();
        pass.run(inspect, |zones, _| {
            zones
                .drain(..)
                .for_each(|(position, range)| bounds.include(position, range));
            Ok(Flow::Continue(()))
        })?;
        Ok(Self { tensor, bounds })
    }

    /// A list of `len` indices that never step back, each a function of its position.
    pub fn ascending(len: usize, index: impl Fn(usize) -> usize + Send + Sync + 'static) -> Self {
        Self {
            bounds: IndexBounds::ascending(len, &index),
            tensor: generated("indices", &[len], 2.0, move |at| index(at) as i64),
        }
    }
}

/// The range that some indices cover. It ends beyond `len` if any is invalid.
fn extent(indices: &[i64], len: usize) -> Range<usize> {
    let positions = indices.iter().map(|&index| from_start(index, len));
    let widen = |(low, high): (usize, usize), at: usize| (low.min(at), high.max(at));
    let (low, high) = vectorized!(positions.fold((usize::MAX, 0), widen));
    low..high.saturating_add(1)
}

fn out_of_range(
    engine: &Engine,
    given: &Tensor,
    position: usize,
    (axis, len): (usize, usize),
) -> Result<Error> {
    let value = Scalar::read(given.dtype(), &given.element_at(engine, position)?);
    let value = value.text(given.dtype());
    let place = match given.rank() {
        0 => String::new(),
        _ => format!(" (at INDICES{})", listed(&unravel(position, given.shape()))),
    };
    Ok(error!(
        "index {value} is out of range for axis {axis} of length {len}{place}"
    ))
}
