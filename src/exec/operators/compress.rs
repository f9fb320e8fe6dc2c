//! Any run of what a mask selects, found through the length of the result before each zone.

use super::inputs::Inputs;
use crate::error::{Result, fail};
use crate::graph::{IndexBounds, MASK_ZONE, Selected};
use crate::kernel::compact;
use crate::layout::Region;

const MASK: usize = 0;
const STARTS: usize = 1;
const VALUES: usize = 2;

/// Flags that are worked through at a time. Their values stay in L2 meanwhile.
const STRETCH: usize = 32 << 10;

/// Fills `out` with a run of the values or the indices that a mask selects.
pub fn fill(
    selected: &Selected,
    zones: &IndexBounds,
    inputs: &dyn Inputs,
    region: &Region,
    out: &mut [u8],
) -> Result<()> {
    let (work, source, wanted) = (inputs.work(), inputs.node(MASK), region.range(0));
    let (width, nearby) = (out.len() / wanted.len(), zones.of(wanted.clone()));
    let zone_of = |position: usize| -> Result<usize> {
        Ok(inputs.first_from(STARTS, nearby.clone(), position + 1)? - 1)
    };
    let end = source.shape[0].min((zone_of(wanted.end - 1)? + 1) * MASK_ZONE);
    let per_flag = selected.elements() * width;
    // Less than a zone would save little memory, at the price of a search for each part.
    let stretch = (work.limit / per_flag).clamp(MASK_ZONE, STRETCH);
    let mut found = work.buffer(stretch.min(end) * per_flag);
    // The next element to look at, and the position in the result of the next that is selected.
    let (mut next, mut position) = (0, 0);
    while position < wanted.end {
        // Zones without a true are passed over unread.
        let zone = zone_of(position.max(wanted.start))?;
        if zone * MASK_ZONE > next {
            (next, position) = (zone * MASK_ZONE, inputs.entry(STARTS, zone)?);
        }
        let some = region.with_range(0, next..end.min(next + stretch));
        let flags = inputs.load(MASK, &some)?;
        let bytes = match selected {
            Selected::Value => {
                compact::compress(width, &inputs.load(VALUES, &some)?, &flags, &mut found)
            }
            Selected::Index(shape) => {
                let indices = &mut found[..compact::count_true(&flags) * per_flag];
                compact::true_indices(&flags, next, shape, bytemuck::cast_slice_mut(indices));
                indices.len()
            }
        };
        let reached = position + bytes / width;
        let kept = position.max(wanted.start)..wanted.end.min(reached);
        if !kept.is_empty() {
            let bytes = &found[(kept.start - position) * width..][..kept.len() * width];
            out[(kept.start - wanted.start) * width..][..bytes.len()].copy_from_slice(bytes);
        }
        (next, position) = (next + some.count(), reached);
        if next == end && position < wanted.end {
            fail!("a mask changed while it was read");
        }
    }
    Ok(())
}
