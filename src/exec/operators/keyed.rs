//! Any box of a keyed fold. Long rows are read only if they belong to one of the box's groups.

use std::ops::Range;

use bytemuck::cast_slice;

use super::inputs::Inputs;
use crate::error::Result;
use crate::graph::Membership;
use crate::kernel::keyed::{GroupTable, KeyedFold, KeyedRows};
use crate::layout::{Region, Tiles};
use crate::plan::keyed::{loaded_shape, skips_rows};

const VALUES: usize = 0;
const KEYS: usize = 1;

/// Keys that are looked through at a time, at least.
const KEY_STRETCH: usize = 4 << 10;

/// Fills `out` with a box of a keyed fold's result.
pub fn fill(
    (fold, axis, membership): (KeyedFold, usize, &Membership),
    inputs: &dyn Inputs,
    region: &Region,
    mut out: &mut [u8],
) -> Result<()> {
    let (work, reducer) = (inputs.work(), fold.reducer(inputs.node(VALUES).dtype));
    let (groups, [_, _, columns]) = (region.range(axis), region.around(axis));
    let mut rows = membership.rows_of(groups.clone());
    if membership.is_sorted() && !membership.is_exact() {
        rows.start = inputs.first_from(KEYS, rows.clone(), groups.start)?;
        rows.end = inputs.first_from(KEYS, rows.clone(), groups.end)?;
    }
    let width = reducer.input.width();
    let mut band_shape = loaded_shape(region, axis, rows.len().max(1), width, work.limit);
    let loaded_rows = std::mem::replace(&mut band_shape[axis], groups.len());
    let stretch = loaded_rows.max(KEY_STRETCH.min(work.limit / size_of::<i64>()));
    let wanted = skips_rows(columns * width).then_some(&groups);
    let all_keys = Region::whole(&inputs.node(KEYS).shape);

    for band in Tiles::new(region.clone(), band_shape).iter() {
        let mut states = work.buffer(band.count() * reducer.state_width);
        let mut table = GroupTable {
            states: &mut states,
            groups: groups.clone(),
            columns,
        };
        reducer.clear(&mut table);
        for first in rows.clone().step_by(stretch) {
            let some = first..rows.end.min(first + stretch);
            let keys = inputs.load(KEYS, &all_keys.with_range(axis, some))?;
            let keys: &[i64] = cast_slice(&keys);
            for run in runs_of(keys, wanted, loaded_rows) {
                let loaded = band.with_range(axis, first + run.start..first + run.end);
                let rows = KeyedRows {
                    values: &inputs.load(VALUES, &loaded)?,
                    dims: loaded.around(axis),
                    keys: &keys[run],
                    key_step: 1,
                    first_column: 0,
                };
                reducer.absorb(&mut table, rows);
            }
        }
        let results = out.split_off_mut(..band.count() * reducer.output.width());
        reducer.finish(&states, columns, results.unwrap_or_default());
    }
    Ok(())
}

/// The stretches of keys that name the `wanted` groups, or else of all keys, cut to at most `longest`.
fn runs_of(
    keys: &[i64],
    wanted: Option<&Range<usize>>,
    longest: usize,
) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let is_wanted = |&key: &i64| wanted.is_none_or(|groups| groups.contains(&(key as usize)));
        let start = end + keys[end..].iter().position(is_wanted)?;
        let candidates = &keys[start..keys.len().min(start + longest)];
        let len = wanted.and_then(|_| candidates.iter().position(|key| !is_wanted(key)));
        end = start + len.unwrap_or(candidates.len());
        Some(start..end)
    })
}
