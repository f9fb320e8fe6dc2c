//! The INDICES of `gather` and `delete`, checked before any output.

use bytemuck::cast_slice;

use super::cast::widen;
use crate::dtype::{DType, Kind};
use crate::engine::{Access, Block, Engine, Pass, Tensor, executor::Flow};
use crate::error::{Result, fail};
use crate::layout::{Region, unravel};
use crate::phrases::listed;

/// Indices that are all in range, as `int64`. Negative ones count from the end.
pub struct Indices {
    pub tensor: Tensor,
    /// Whether they never step back, which lets a stream pass through.
    pub ascending: bool,
}

#[inline]
pub fn from_start(index: i64, len: usize) -> usize {
    (if index < 0 { index + len as i64 } else { index }) as usize
}

impl Indices {
    pub fn check(engine: &Engine, given: &Tensor, axis: usize, len: usize) -> Result<Self> {
        let dtype = given.dtype();
        if dtype.kind() != Kind::Integer && given.count() > 0 {
            fail!("INDICES must be integers, not {dtype}");
        }
        let given = given.accessible(engine, Access::Random);
        let (tensor, mut ascending, mut last) = (widen(engine, &given, DType::I64)?, true, 0);
        let inspect = |summary: &mut (usize, bool, usize), block: &Block| {
            let indices = cast_slice::<u8, i64>(&block.data[0]);
            if let Some(at) = indices
                .iter()
                .position(|index| !(-(len as i64)..len as i64).contains(index))
            {
                let index = unravel(block.flat.start + at, given.shape());
                let one = given.layout().region(&Region {
                    shape: index.iter().map(|_| 1).collect(),
                    start: index.clone(),
                });
                let value = given.with_layout(one).scalars(engine)?[0].text(dtype);
                let place = if index.is_empty() {
                    String::new()
                } else {
                    format!(" (at INDICES{})", listed(&index))
                };
                fail!("index {value} is out of range for axis {axis} of length {len}{place}");
            }
            let sorted = indices.is_sorted_by_key(|&index| from_start(index, len));
            *summary = (
                from_start(indices[0], len),
                sorted,
                from_start(indices[indices.len() - 1], len),
            );
            Ok(())
        };
        Pass::new(engine, Some("checking"), &[&tensor]).run(
            inspect,
            |&mut (first, sorted, end), _| {
                (ascending, last) = (ascending && sorted && first >= last, end);
                Ok(Flow::Continue(()))
            },
        )?;
        Ok(Self { tensor, ascending })
    }
}
