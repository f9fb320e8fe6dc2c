//! `split`: views of the parts of one axis.

use crate::engine::{Access, Engine, Tensor};
use crate::error::{Result, fail};
use crate::layout::{Layout, resolve_axis};
use crate::phrases::{counted, listed};

/// Every part has a name and a header, which no budget covers.
const MOST_PARTS: usize = 1_000_000;

#[derive(Debug, Clone, Copy)]
pub enum Cuts<'a> {
    /// One part for each index, without the axis.
    Each,
    Parts(usize),
    Sizes(&'a [usize]),
}

/// The parts, each with its name.
pub fn split(engine: &Engine, a: &Tensor, axis: i64, cuts: Cuts) -> Result<Vec<(String, Tensor)>> {
    let axis = resolve_axis(axis, a.rank())?;
    let len = a.shape()[axis];
    let parts = match cuts {
        Cuts::Each => len,
        Cuts::Parts(parts) => parts,
        Cuts::Sizes(sizes) if sizes.iter().copied().fold(0, usize::saturating_add) == len => {
            sizes.len()
        }
        Cuts::Sizes(sizes) => fail!(
            "the sizes {} must add up to {len}, the length of axis {axis}",
            listed(sizes)
        ),
    };
    if parts > MOST_PARTS {
        fail!(
            "that makes {}; the limit is {MOST_PARTS}",
            counted(parts, "part")
        );
    }
    let (a, digits) = (
        a.accessible(engine, Access::Random),
        parts.saturating_sub(1).to_string().len(),
    );
    let mut start = 0;
    let part = |number: usize| {
        let size = match cuts {
            Cuts::Each | Cuts::Parts(_) => len / parts + usize::from(number < len % parts),
            Cuts::Sizes(sizes) => sizes[number],
        };
        let layout = a.layout().narrowed(axis, start..start + size);
        start += size;
        let kept = layout
            .axes()
            .enumerate()
            .filter(|&(at, _)| at != axis || !matches!(cuts, Cuts::Each));
        (
            format!("{number:0digits$}"),
            a.with_layout(Layout::from_axes(
                layout.offset(),
                kept.map(|(_, axis)| axis),
            )),
        )
    };
    Ok((0..parts).map(part).collect())
}
