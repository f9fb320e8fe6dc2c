//! Sorting, searching and counting.

use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::lang::call::{NativeCall, NativeFunction, Work, array, consuming, several};
use crate::lang::object::Object;
use crate::ops::counting::{self, Bins};
use crate::ops::elementwise::{Unary, unary};
use crate::ops::numeric::differences;
use crate::ops::order::{self, Side, search_sorted, top_k};
use crate::ops::reduce::{Reduction, reduce};
use crate::ops::sets::{self, EqualValues};

/// The sorts, which are all stable, and the searches and counts.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    array("sort(a, axis=-1, kind=None, *, stable=None, descending=False)", |c| sorted(c, order::sort)),
    array("argsort(a, axis=-1, kind=None, *, stable=None, descending=False)", |c| sorted(c, order::argsort)).method(),
    array("partition(a, kth, axis=-1)", |c| sorted(c, order::sort)),
    array("argpartition(a, kth, axis=-1)", |c| sorted(c, order::argsort)).method(),
    several("topk(x, k, axis|dim=-1, largest=True)", topk),
    array("unique(ar)", |c| counting::unique(c.engine, &c.first()?)),
    several("unique(ar, return_index=False, return_inverse=False, return_counts=False)", unique),
    several("unique_counts(x)", unique_counts),
    array("isin(element, test_elements, *, invert=False)", is_in),
    array("searchsorted(a, v, side='left')", searchsorted).method(),
    array("_digitize(x, bins, right=False)", digitize),
    consuming("bincount(x, weights=None, minlength=0)", bincount),
    several("_histogram(a, bins=10, range=None, density=False, weights=None)", histogram),
];

fn sorted(call: &NativeCall, sort: fn(&Tensor, i64, bool) -> Result<Tensor>) -> Result<Tensor> {
    let (a, axis) = call.first_with_axis()?;
    sort(&a, axis, call.flag("descending")?)
}

fn topk(call: &NativeCall) -> Result<Object> {
    let (a, axis) = call.first_with_axis()?;
    let (values, indices) = top_k(&a, call.size("k")?, axis, call.flag("largest")?)?;
    Object::named_tuple([("values", values), ("indices", indices)])
}

fn unique(call: &NativeCall) -> Result<Object> {
    let groups = EqualValues::of(call.engine, &call.first()?)?;
    let mut fields = vec![("values", groups.values.clone())];
    if call.flag("return_index")? {
        fields.push(("indices", groups.first_positions(call.engine)?));
    }
    if call.flag("return_inverse")? {
        fields.push(("inverse_indices", groups.numbers()?));
    }
    if call.flag("return_counts")? {
        fields.push(("counts", groups.counts));
    }
    match fields.len() {
        1 => Ok(groups.values.into()),
        _ => Object::named_tuple(fields),
    }
}

fn unique_counts(call: &NativeCall) -> Result<Object> {
    let (values, counts) = counting::unique_counts(call.engine, &call.first()?)?;
    Object::named_tuple([("values", values), ("counts", counts)])
}

fn is_in(call: &NativeCall) -> Result<Tensor> {
    let found = sets::is_in(call.engine, &call.first()?, &call.array("test_elements")?)?;
    match call.flag("invert")? {
        true => unary(Unary::Invert, &found),
        false => Ok(found),
    }
}

fn searchsorted(call: &NativeCall) -> Result<Tensor> {
    let side = call.choice("side", &[("left", Side::Left), ("right", Side::Right)])?;
    search_sorted(call.engine, &call.value("a")?, &call.value("v")?, side)
}

fn digitize(call: &NativeCall) -> Result<Tensor> {
    let side = match call.flag("right")? {
        true => Side::Left,
        false => Side::Right,
    };
    let edges = counting::checked_edges(call.engine, &call.array("bins")?)?;
    search_sorted(call.engine, &edges.into(), &call.value("x")?, side)
}

fn bincount(call: &NativeCall) -> Result<Work> {
    let weights = call.optional("weights", Object::to_array)?;
    let (a, min_length) = (call.first()?, call.size("minlength")?);
    Ok(Box::new(move |engine| {
        counting::bincount(engine, a, weights, min_length)
    }))
}

fn histogram(call: &NativeCall) -> Result<Object> {
    let engine = call.engine;
    let range = call.optional("range", |it, engine| it.to_list(engine, Object::to_real))?;
    let range = match range.as_deref() {
        None => None,
        Some(&[low, high]) => Some((low, high)),
        Some(_) => fail!("range must be a pair, as in (0, 1)"),
    };
    let bins = match call.array("bins")? {
        edges if edges.rank() > 0 => Bins::Edges(edges),
        _ => Bins::Count {
            count: call.size("bins")?,
            range,
        },
    };
    let weights = call.optional("weights", Object::to_array)?;
    let (mut totals, edges) = counting::histogram(engine, &call.first()?, bins, weights.as_ref())?;
    if call.flag("density")? {
        let heights = call.math.div(&totals, differences(engine, &edges, 0)?)?;
        totals = (call.math).div(heights, reduce(Reduction::Sum, &totals, None, false)?)?;
    }
    Object::named_tuple([("hist", totals), ("bin_edges", edges)])
}
