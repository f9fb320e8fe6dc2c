//! Any run of the values that a mask selects, found through the number of trues before each zone.

use super::inputs::Inputs;
use crate::error::{Result, fail};
use crate::graph::{IndexBounds, MASK_ZONE};
use crate::kernel::compact;
use crate::layout::Region;

const MASK: usize = 1;
const STARTS: usize = 2;

/// Bytes of values that are selected from at a time. They stay in L2 meanwhile.
const STRETCH_BYTES: usize = 128 << 10;

pub fn fill(
    zones: &IndexBounds,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let (work, source, wanted) = (inputs.work(), inputs.node(0), region.range(0));
    let (width, nearby) = (source.dtype.width(), zones.of(wanted.clone()));
    let zone_of = |position: usize| -> Result<usize> {
        Ok(inputs.first_from(STARTS, nearby.clone(), position + 1)? - 1)
    };
    let end = source.shape[0].min((zone_of(wanted.end - 1)? + 1) * MASK_ZONE);
    let stretch = (work.limit.min(STRETCH_BYTES) / width).max(1);
    let mut selected = work.buffer(stretch.min(end) * width);
    // The next element to look at, and the position in the result of the next that is selected.
    let (mut next, mut position) = (0, 0);
    while position < wanted.end {
        // Zones without a true are passed over unread.
        let zone = zone_of(position.max(wanted.start))?;
        if zone * MASK_ZONE > next {
            (next, position) = (zone * MASK_ZONE, inputs.entry(STARTS, zone)?);
        }
        let some = region.with_range(0, next..end.min(next + stretch));
        let (values, flags) = (inputs.load(0, &some)?, inputs.load(MASK, &some)?);
        let found = compact::compress(width, &values, &flags, &mut selected) / width;
        let kept = position.max(wanted.start)..wanted.end.min(position + found);
        if !kept.is_empty() {
            let bytes = &selected[(kept.start - position) * width..][..kept.len() * width];
            out[(kept.start - wanted.start) * width..][..bytes.len()].copy_from_slice(bytes);
        }
        (next, position) = (next + some.count(), position + found);
        if next == end && position < wanted.end {
            fail!("a mask changed while it was read");
        }
    }
    Ok(())
}
