//! What a virtual dataset is made of: slices of other datasets, each with the slice that it fills.

use std::collections::BTreeSet;

use super::file::{File, damaged};
use crate::dtype::ByteOrder;
use crate::error::{Error, Result, error};
use crate::layout::{MAX_RANK, Pick, Selection};

/// Each mapping is a step of the expression, and may hold a file open.
const MOST_MAPPINGS: usize = 1000;

/// The indices that a selection has on one axis: `count` blocks, `stride` apart.
#[derive(Clone, Copy)]
struct AxisBlocks {
    start: usize,
    stride: usize,
    count: usize,
    block: usize,
}

/// A selection as it is stored: blocks on each axis, or else everything.
pub struct Hyperslab(Option<Vec<AxisBlocks>>);

/// One source of a virtual dataset.
pub struct VirtualMapping {
    /// The name of the source's file, unless that is the file of the virtual dataset.
    pub file: Option<String>,
    pub dataset: String,
    pub from: Hyperslab,
    pub to: Hyperslab,
}

fn irregular() -> Error {
    error!(
        Unsupported,
        "it is a virtual dataset that can grow, or whose parts are no slices, which tensor cannot read"
    )
}

fn number(bytes: &mut &[u8], width: usize) -> Result<usize> {
    Ok(ByteOrder::Little.unsigned(bytes.split_off(..width).ok_or_else(damaged)?))
}

/// A name, in which `%` is doubled unless it stands for the number of a block.
fn name(bytes: &mut &[u8]) -> Result<String> {
    let len = bytes
        .iter()
        .position(|&byte| byte == 0)
        .ok_or_else(damaged)?;
    let text = String::from_utf8_lossy(&bytes[..len]).replace("%%", "%");
    *bytes = &bytes[len + 1..];
    Ok(text)
}

impl AxisBlocks {
    /// The blocks that have these first and last indices, if they are alike and evenly spaced.
    fn of_ends(ends: &BTreeSet<[usize; 2]>) -> Option<Self> {
        let &[start, last] = ends.first()?;
        let stride = ends.iter().nth(1).map_or(1, |second| second[0] - start);
        let is_in_step = |(number, &[first, end]): (usize, &[usize; 2])| {
            Some(first - start) == number.checked_mul(stride)
                && end.checked_sub(first) == last.checked_sub(start)
        };
        let block = last.checked_sub(start)?.checked_add(1)?;
        (ends.iter().enumerate().all(is_in_step)).then_some(Self {
            start,
            stride,
            count: ends.len(),
            block,
        })
    }

    /// The indices of the blocks as a slice of an axis of this length.
    fn pick(self, axis_len: usize) -> Result<Pick> {
        let step = match self {
            Self { count: ..=1, .. } => 1,
            Self { stride, block, .. } if stride == block => 1,
            Self {
                stride: stride @ 1..,
                block: 1,
                ..
            } => stride,
            _ => return Err(irregular()),
        };
        let len = self.count.saturating_mul(self.block);
        if len == 0 {
            return Ok(Pick::Range {
                start: 0,
                len,
                step: 1,
            });
        }
        match (len - 1).saturating_mul(step).saturating_add(self.start) < axis_len {
            true => Ok(Pick::Range {
                start: self.start,
                len,
                step: step as isize,
            }),
            false => Err(irregular()),
        }
    }
}

impl Hyperslab {
    fn parse(bytes: &mut &[u8]) -> Result<Self> {
        const HYPERSLAB: usize = 2;
        const ALL: usize = 3;
        let (is_regular, width) = match (number(bytes, 4)?, number(bytes, 4)?) {
            (ALL, _) => return number(bytes, 8).map(|_| Self(None)),
            (HYPERSLAB, 1) => number(bytes, 8).map(|_| (false, 4))?,
            // The flags are followed by a length.
            (HYPERSLAB, 2) => (number(bytes, 5)? & 1 == 1, 8),
            (HYPERSLAB, 3) => (number(bytes, 1)? & 1 == 1, number(bytes, 1)?),
            _ => return Err(irregular()),
        };
        let rank = number(bytes, 4)?;
        if !(1..=MAX_RANK).contains(&rank) || !matches!(width, 2 | 4 | 8) {
            return Err(damaged());
        }
        let mut numbers = |len: usize| {
            (0..len)
                .map(|_| number(bytes, width))
                .collect::<Result<Vec<_>>>()
        };
        if is_regular {
            let all = numbers(4 * rank)?;
            let blocks = |&[start, stride, count, block]: &[usize; 4]| AxisBlocks {
                start,
                stride,
                count,
                block,
            };
            return Ok(Self(Some(all.as_chunks().0.iter().map(blocks).collect())));
        }
        // Each box is its first corner and its last. They are a slice only if they make a whole grid.
        let (boxes, mut ends) = (numbers(1)?[0], vec![BTreeSet::new(); rank]);
        for _ in 0..boxes {
            let corners = numbers(2 * rank)?;
            for (axis, ends) in ends.iter_mut().enumerate() {
                ends.insert([corners[axis], corners[rank + axis]]);
            }
        }
        let is_grid = ends
            .iter()
            .map(BTreeSet::len)
            .fold(1, usize::saturating_mul)
            == boxes;
        let axes: Option<_> = ends.iter().map(AxisBlocks::of_ends).collect();
        Ok(Self(Some(axes.filter(|_| is_grid).ok_or_else(irregular)?)))
    }

    /// The hyperslab as a slice of an array of some shape. It is `Unsupported` if it is no slice within that
    /// shape.
    pub fn selection(&self, shape: &[usize]) -> Result<Selection> {
        let whole = |&len: &usize| Pick::Range {
            start: 0,
            len,
            step: 1,
        };
        let picks = match &self.0 {
            None => shape.iter().map(whole).collect(),
            Some(axes) if axes.len() != shape.len() => return Err(damaged()),
            Some(axes) => axes
                .iter()
                .zip(shape)
                .map(|(it, &len)| it.pick(len))
                .collect::<Result<_>>()?,
        };
        Ok(Selection::of_picks(picks))
    }
}

/// The mappings of a dataset with this layout message. `None` unless the dataset is virtual.
pub fn mappings(file: &File, layout: &[u8]) -> Result<Option<Vec<VirtualMapping>>> {
    /// Since HDF5 2, a name may be that of an earlier mapping, and the dataset's own file has none.
    const SHARES_FILE: usize = 1;
    const SHARES_DATASET: usize = 2;
    const IS_IN_SAME_FILE: usize = 4;
    let [4 | 5, 3, place @ ..] = layout else {
        return Ok(None);
    };
    let (object, width) = (file.heap_object(place)?, usize::from(file.sizes().1));
    let bytes = &mut &object[..];
    let (version, count) = (number(bytes, 1)?, number(bytes, width)?);
    if count > MOST_MAPPINGS || version > 1 {
        return Err(error!(
            Unsupported,
            "it is a virtual dataset of a newer kind or of over {MOST_MAPPINGS} parts, which tensor cannot read"
        ));
    }
    let mut all: Vec<VirtualMapping> = Vec::new();
    for _ in 0..count {
        let flags = if version == 1 { number(bytes, 1)? } else { 0 };
        let earlier = |bytes: &mut &[u8]| all.get(number(bytes, width)?).ok_or_else(damaged);
        let file = match flags {
            _ if flags & IS_IN_SAME_FILE != 0 => None,
            _ if flags & SHARES_FILE != 0 => earlier(bytes)?.file.clone(),
            _ => Some(name(bytes)?).filter(|it| it != "."),
        };
        let dataset = match flags & SHARES_DATASET {
            0 => name(bytes)?,
            _ => earlier(bytes)?.dataset.clone(),
        };
        let (from, to) = (Hyperslab::parse(bytes)?, Hyperslab::parse(bytes)?);
        all.push(VirtualMapping {
            file,
            dataset,
            from,
            to,
        });
    }
    Ok(Some(all))
}
