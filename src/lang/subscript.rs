//! Indexing arrays, for reading and for assigning, and their attributes.
//!
//! Integers and slices only make another view. Small arrays of indices into an array in memory
//! copy its elements at once, and anything else builds an expression.

use super::object::{ItemsKind, NdArray, Object};
use super::quick;
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::kernel;
use crate::layout::{Bounds, Dims, Layout, MAX_RANK, SliceItem, SliceRule, SliceSpec};
use crate::layout::{broadcast_shapes, count, from_start};
use crate::ops::cast::widen;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::index::{self, Index};
use crate::ops::number::Number;
use crate::ops::shape::swap_axes;
use crate::phrases::did_you_mean;
use crate::storage::Resident;

/// What an array has beside its methods.
pub const ATTRIBUTES: [&str; 12] = [
    "T", "mT", "shape", "ndim", "size", "dtype", "real", "imag", "itemsize", "nbytes", "flat",
    "strides",
];

/// The bounds of a slice's start, stop and step. A step of 0 is an error.
pub fn bounds([start, stop, step]: [Option<i64>; 3]) -> Result<Bounds> {
    match step.unwrap_or(1) {
        0 => fail!("the step of a slice must not be 0"),
        step => Ok(Bounds { start, stop, step }),
    }
}

/// The position in the buffer that an integer for each axis names, if all are in range.
#[inline]
pub fn position(layout: &Layout, items: &[Object]) -> Option<isize> {
    if items.len() != layout.shape().len() {
        return None;
    }
    let mut position = layout.offset();
    for (item, (len, stride)) in items.iter().zip(layout.axes()) {
        let at = from_start(item.as_index()?, len);
        position += (at < len).then_some(at as isize)? * stride;
    }
    Some(position)
}

/// An item that makes a view, if it is one.
fn basic(item: &Object) -> Option<SliceItem> {
    match item {
        Object::None => Some(SliceItem::NewAxis),
        Object::Ellipsis => Some(SliceItem::Ellipsis),
        Object::Slice(slice) => bounds(**slice).ok().map(SliceItem::Range),
        other => other.as_index().map(SliceItem::Index),
    }
}

/// The view that some items select, or `None` if they hold an array.
pub fn sliced(layout: &Layout, items: &[Object]) -> Result<Option<Layout>> {
    if let Some(sliced) = sliced_plainly(layout, items) {
        return Ok(Some(sliced));
    }
    let Some(items) = items.iter().map(basic).collect() else {
        return Ok(None);
    };
    let selection = SliceSpec::new(items)?.select(layout.shape(), SliceRule::Numpy)?;
    Ok(Some(layout.sliced(&selection)))
}

/// Tells the user of likely slips in a slice.
pub fn note_doubts(engine: &Engine, shape: &[usize], items: &[Object]) {
    if let Some(Ok(spec)) = items
        .iter()
        .map(basic)
        .collect::<Option<_>>()
        .map(SliceSpec::new)
    {
        // A fault is reported when the slice is taken.
        let _ = crate::ops::view::select(engine, shape, &spec, SliceRule::Numpy);
    }
}

/// The view that some items select, if they have no `...` and no fault. No text is made for messages.
fn sliced_plainly(layout: &Layout, items: &[Object]) -> Option<Layout> {
    let (mut offset, mut axes) = (layout.offset(), layout.axes());
    let mut kept = smallvec::SmallVec::<[_; 6]>::new();
    for item in items {
        match basic(item)? {
            SliceItem::Ellipsis => return None,
            SliceItem::NewAxis => kept.push((1, 0)),
            SliceItem::Index(index) => {
                let (len, stride) = axes.next()?;
                offset += Some(from_start(index, len)).filter(|&at| at < len)? as isize * stride;
            }
            SliceItem::Range(bounds) => {
                let (len, stride) = axes.next()?;
                let (start, len, step) = bounds.by_numpy(len as i64).walk();
                offset += start as isize * stride;
                kept.push((len, step * stride));
            }
        }
    }
    kept.extend(axes);
    (kept.len() <= MAX_RANK).then(|| Layout::from_axes(offset, kept))
}

/// What arrays of indices on the first axes select from an array in memory.
struct Picked {
    shape: Dims,
    /// Where each cell begins.
    starts: Vec<isize>,
    /// The axes that are not indexed.
    cell: Layout,
}

impl Picked {
    /// `None` unless all is small, in memory and in range.
    fn of(engine: &Engine, array: &NdArray, items: &[Object]) -> Option<Self> {
        let (layout, most) = (array.layout(), engine.small_bytes() / 16);
        let mut lists = Dims::new();
        array.bytes()?;
        for item in items {
            lists = broadcast_shapes(&lists, item.shape().unwrap_or_default()).ok()?;
        }
        (count(&lists) <= most).then_some(())?;
        let (starts, indexed) = match items {
            [Object::Array(mask)] if mask.dtype() == DType::Bool && !lists.is_empty() => {
                layout.shape().starts_with(&lists).then_some(())?;
                let (flags, rank) = (mask.bytes()?, lists.len());
                let cells = Layout::from_axes(layout.offset(), layout.axes().take(rank));
                let pairs = cells.offsets().zip(mask.layout().offsets());
                let starts = Vec::from_iter(
                    pairs
                        .filter(|&(_, at)| flags[at as usize] != 0)
                        .map(|it| it.0),
                );
                lists = Dims::from_slice(&[starts.len()]);
                (starts, rank)
            }
            _ if items.len() > layout.shape().len() || lists.is_empty() => return None,
            _ => {
                let mut starts = vec![layout.offset(); count(&lists)];
                for (item, (len, stride)) in items.iter().zip(layout.axes()) {
                    let step = |index| {
                        Some(Some(from_start(index, len)).filter(|&at| at < len)? as isize * stride)
                    };
                    let Object::Array(list) = item else {
                        let step = step(item.as_index()?)?;
                        starts.iter_mut().for_each(|start| *start += step);
                        continue;
                    };
                    (list.dtype().kind() == Kind::Integer).then_some(())?;
                    for (start, at) in starts
                        .iter_mut()
                        .zip(list.layout().broadcast(&lists).ok()?.offsets())
                    {
                        *start += step(list.element(at)?.integer()?.try_into().ok()?)?;
                    }
                }
                (starts, items.len())
            }
        };
        let cell = Layout::from_axes(0, layout.axes().skip(indexed));
        let shape = Dims::from_vec([&lists[..], cell.shape()].concat());
        (1..=most)
            .contains(&cell.count().saturating_mul(starts.len()))
            .then_some(Self {
                shape,
                starts,
                cell,
            })
    }

    /// Copies each cell, whose start in the source and in the target `ends` gives by its number and place.
    fn copy(
        &self,
        width: usize,
        src: &[u8],
        dst: &mut [u8],
        ends: impl Fn(usize, isize) -> [isize; 2],
        cells: [&Layout; 2],
    ) {
        for (number, &start) in self.starts.iter().enumerate() {
            let [from, to] = ends(number, start);
            match self.cell.shape() {
                [] => dst[to as usize * width..][..width]
                    .copy_from_slice(&src[from as usize * width..][..width]),
                _ => kernel::copy(
                    width,
                    src,
                    &cells[0].shifted(from),
                    dst,
                    &cells[1].shifted(to),
                ),
            }
        }
    }
}

/// `array[items]` with arrays among the items, if that can be copied at once.
pub fn picked(engine: &Engine, array: &NdArray, items: &[Object]) -> Option<NdArray> {
    let (picked, width) = (Picked::of(engine, array, items)?, array.dtype().width());
    let mut bytes = Resident::zeroed(engine, count(&picked.shape) * width)?;
    let dense = Layout::contiguous(picked.cell.shape());
    let ends = |number, start| [start, (number * dense.count()) as isize];
    picked.copy(
        width,
        &array.bytes()?,
        bytes.edit(engine)?,
        ends,
        [&picked.cell, &dense],
    );
    Some(NdArray::of_bytes(array.dtype(), &picked.shape, bytes))
}

/// `array[items] = value` with arrays among the items. `subject` begins the messages about values
/// that do not fit.
pub fn assign_picked(
    engine: &Engine,
    subject: &str,
    array: &NdArray,
    items: &[Object],
    value: Object,
) -> Result<()> {
    let (dtype, width) = (array.dtype(), array.dtype().width());
    let value = value
        .snapshot(engine)?
        .to_array_of(engine, subject, dtype)?;
    if let Some(picked) = Picked::of(engine, array, items)
        && let Ok(spread) = value.broadcast(&picked.shape)
        && spread.is_at_hand(engine.small_bytes())
        && let values = NdArray::new(spread)
        && values.load(engine)?
        && let Some(bytes) = values.bytes()
    {
        let dense = Layout::contiguous(picked.cell.shape());
        let ends = |number, start| [(number * dense.count()) as isize, start];
        if array.edit(engine, |out| {
            picked.copy(width, &bytes, out, ends, [&dense, &picked.cell])
        })? {
            return Ok(());
        }
    }
    let index = Object::tuple(items.iter().cloned())?.snapshot(engine)?;
    let assigned = index::assign(engine, &array.tensor(), &indices(engine, &index)?, &value)?;
    drop(value);
    array.write(engine, assigned)
}

/// `array[...] = value`.
pub fn fill(engine: &Engine, subject: &str, array: &NdArray, value: Object) -> Result<()> {
    let (dtype, to) = (array.dtype(), array.layout());
    let copy = |bytes: &[u8], from: &Layout| match from.broadcast(to.shape()) {
        Ok(from) => array.edit(engine, |out| {
            kernel::copy(dtype.width(), bytes, &from, out, to)
        }),
        Err(_) => Ok(false),
    };
    let is_done = match &value {
        _ if let Some(bits) = quick::element_bits(&value, dtype) => {
            copy(&bits, &Layout::contiguous(&[]))?
        }
        // What something else holds may be the array itself.
        Object::Array(new) if new.dtype() == dtype && !new.is_held() => match new.bytes() {
            Some(bytes) => copy(&bytes, new.layout())?,
            None => false,
        },
        _ => false,
    };
    if is_done {
        return Ok(());
    }
    let tensor = value
        .snapshot(engine)?
        .to_array_of(engine, subject, dtype)?;
    array.write(engine, tensor)
}

/// What stands between the brackets, from a snapshot. Only a tuple has an item for each axis: a list
/// is one array.
pub fn indices(engine: &Engine, index: &Object) -> Result<Vec<Index>> {
    let one = |item: &Object| {
        Ok(Index::Basic(match item {
            _ if let Some(item) = basic(item) => item,
            Object::Slice(slice) => SliceItem::Range(bounds(**slice)?),
            Object::Interval(parts) => {
                let parts = parts.borrow();
                let mut given = parts.iter().filter(|it| !matches!(it, Object::None));
                given.try_for_each(|it| it.to_integer(engine).map(drop))?;
                fail!("a slice needs integers")
            }
            Object::Number(Number::Bool(_))
            | Object::Scalar(_, Scalar::Bool(_))
            | Object::Array(_)
            | Object::Labelled(_)
            | Object::Items(_) => {
                let array = item.to_array(engine)?;
                // An empty list has no dtype of its own.
                let is_empty_list = array.count() == 0 && !item.holds_array();
                let dtype = is_empty_list.then_some(DType::I64);
                return Ok(Index::Array(widen(&array, dtype.unwrap_or(array.dtype()))));
            }
            Object::Text(_) => fail!(
                "only a dict is indexed by a string; if this stands for a collection f, begin with f = dict(f)"
            ),
            other => SliceItem::Index(other.to_integer(engine)?),
        }))
    };
    match index {
        Object::Items(items) if items.form == ItemsKind::Tuple => {
            items.values.iter().map(one).collect()
        }
        other => Ok(vec![one(other)?]),
    }
}

/// `array.name`, for an array without regard to its labels.
pub fn attribute(array: &NdArray, name: &str) -> Result<Object> {
    let (layout, dtype) = (array.layout(), array.dtype());
    let part = |op| match dtype.kind() {
        Kind::Complex if !array.is_scalar() => {
            array.mirrored(move |it| unary(op, it)).map(Object::Array)
        }
        _ => unary(op, &array.tensor()).map(Object::from),
    };
    Ok(match name {
        "shape" => Object::tuple(layout.shape().iter().copied())?,
        "ndim" => layout.shape().len().into(),
        "size" => layout.count().into(),
        "dtype" => Object::DType(dtype),
        "T" | "real" if array.is_scalar() && dtype.kind() < Kind::Complex => {
            Object::Array(array.clone())
        }
        "T" => Object::Array(array.viewed(layout.transposed())),
        "mT" => {
            let probe = crate::graph::Tensor::of_bytes(dtype, &[]).with_layout(layout.clone());
            Object::Array(array.viewed(swap_axes(&probe, -2, -1)?.layout().clone()))
        }
        "real" if dtype.kind() < Kind::Complex => Object::Array(array.viewed(layout.clone())),
        "real" => part(Unary::Real)?,
        "imag" => part(Unary::Imag)?,
        "itemsize" => dtype.width().into(),
        "nbytes" => (layout.count() * dtype.width()).into(),
        "strides" => Object::tuple(
            layout
                .strides()
                .iter()
                .map(|&it| it as i64 * dtype.width() as i64),
        )?,
        "flat" => Object::Array(match layout.reshaped(&[layout.count()]) {
            Some(flat) => array.viewed(flat),
            None => array
                .mirrored(|it| Ok(it.reshaped(&[it.count()])))?
                .read_only(),
        }),
        _ => {
            let advice = did_you_mean(name, ATTRIBUTES.into_iter());
            fail!("an array has no attribute '{name}'{advice}")
        }
    })
}
