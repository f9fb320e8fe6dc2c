//! Places in a sorted list.

use bytemuck::{cast_slice, cast_slice_mut};

use super::inputs::Inputs;
use crate::error::Result;
use crate::kernel::sort::search::{self, Side};
use crate::kernel::sort::{Direction, Keying, Order, permute};
use crate::layout::Region;
use crate::plan::request::TOLERATED_WASTE;

/// Bytes of a list that are searched at a time. They stay in L2 meanwhile.
const SEARCHED_BYTES: usize = 256 << 10;

/// `np.searchsorted`. In a long list the values go down the bisection together, in ascending order,
/// so that no entry is read twice and only the parts that they fall into are read at all.
pub fn fill(side: Side, inputs: &dyn Inputs, region: &Region, out: &mut [u8]) -> Result<()> {
    let (list, work, values) = (inputs.node(0), inputs.work(), inputs.load(1, region)?);
    let (dtype, width, count) = (list.dtype, list.dtype.width(), region.count());
    let most_bytes = work.limit.min(SEARCHED_BYTES);
    if list.bytes() <= most_bytes {
        let entries = inputs.load(0, &Region::whole(&list.shape))?;
        search::search(dtype, &entries, &values, side, cast_slice_mut(out));
        return Ok(());
    }

    // `out` is room for the keys, until it gets the result.
    let (mut indices, mut sorted) = (work.buffer(out.len()), work.buffer(values.len()));
    Order::Indices(Direction::Ascending).apply(
        dtype,
        (&values, count),
        0..count,
        out,
        &mut indices,
    );
    permute(width, &values, cast_slice(&indices), &mut sorted);
    let keying = Keying::new(dtype, Direction::Ascending);
    let mut places = work.buffer(out.len());
    let places: &mut [usize] = cast_slice_mut(&mut places);
    let mut open = vec![(0..list.shape[0], 0..count)];
    while let Some((entries, among)) = open.pop() {
        let sought = &sorted[among.start * width..among.end * width];
        let bytes = entries.len() * width;
        if bytes <= most_bytes.min(among.len() * TOLERATED_WASTE) {
            let (mut part, places) = (work.buffer(bytes), &mut places[among]);
            inputs.read_run(0, entries.start, &mut part)?;
            search::search(dtype, &part, sought, side, places);
            places.iter_mut().for_each(|place| *place += entries.start);
            continue;
        }
        let (middle, [before, after]) = search::bisect(entries);
        let mut entry = work.buffer(width);
        inputs.read_run(0, middle, &mut entry)?;
        let entry = keying.key(&entry);
        let split = among.start + keying.count_while(sought, |key| !side.passes(key, entry));
        let halves = [(after, split..among.end), (before, among.start..split)];
        open.extend(halves.into_iter().filter(|(_, among)| !among.is_empty()));
    }
    let out: &mut [usize] = cast_slice_mut(out);
    for (&index, &place) in cast_slice::<u8, usize>(&indices).iter().zip(&*places) {
        out[index] = place;
    }
    Ok(())
}
