//! The table of xarray's methods, and the bodies of those that mask, move or relabel.

use super::operators::test_strings;
use super::reductions::{coarsen, groupby, reduce, resample, rolling, scan, weighted};
use super::selection::{interp, interp_like, isel, rearranged, sel, sortby};
use crate::dtype::Kind;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::labels::select::unknown_coordinate;
use crate::labels::{
    Array, Attribute, Axis, Coordinate, Effect, Labels, Name, Reducing, Scope, Statistic,
    able_to_hold_nan, align, combine,
};
use crate::lang::call::{NativeCall, NativeFunction, labelled};
use crate::lang::object::Object;
use crate::layout::Dims;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::number::Number;
use crate::ops::reduce::Reduction;
use crate::ops::scan::Running;
use crate::ops::sets::is_in;
use crate::phrases::{listed, shown};

/// xarray's methods, which only an array with labels has.
#[rustfmt::skip]
pub const METHODS: &[NativeFunction] = &[
    labelled("sel(self, mapping=None, *, method=None, drop=False, **keywords)", sel).method().viewing(),
    labelled("isel(self, mapping=None, *, drop=False, **keywords)", isel).method().viewing(),
    labelled("sortby(self, variables, ascending=True)", sortby).method(),
    labelled("interp(self, mapping=None, *, method='linear', **keywords)", interp).method(),
    labelled("interp_like(self, other, method='linear')", interp_like).method(),
    labelled("transpose(self, *dims=None)", transpose).method().viewing(),
    labelled("rename(self, mapping=None, **keywords)", rename).method().viewing(),
    labelled("assign_coords(self, mapping=None, **keywords)", assign_coords).method().viewing(),
    labelled("assign_attrs(self, mapping=None, **keywords)", assign_attrs).method().viewing(),
    labelled("drop_vars(self, names)", drop_vars).method().viewing(),
    labelled("where(self, cond, other=None, drop=False)", masked).method(),
    labelled("fillna(self, value)", fillna).method(),
    labelled("isnull(self)", |c| tested(c, |it| unary(Unary::IsNan, it))).method(),
    labelled("notnull(self)", |c| tested(c, |it| unary(Unary::Invert, &unary(Unary::IsNan, it)?))).method(),
    labelled("isin(self, test_elements)", isin).method(),
    labelled("shift(self, mapping=None, *, fill_value=None, **keywords)", shift).method(),
    labelled("roll(self, mapping=None, *, roll_coords=False, **keywords)", roll).method(),
    labelled("diff(self, dim, n=1, *, label='upper')", diff).method(),
    labelled("count(self, dim=None, *, keepdims=False)", |c| reduce(c, Statistic::Count, None)).method(),
    labelled("median(self, dim|axis=None, *, skipna=None, keepdims=False)", |c| reduce(c, Statistic::Median, None)).method(),
    labelled("quantile(self, q, dim=None, *, skipna=None)", |c| reduce(c, Statistic::Median, None)).method(),
    labelled("cumsum(self, dim|axis=None, dtype=None, *, skipna=None)", |c| scan(c, Running::Sum)).method(),
    labelled("cumprod(self, dim|axis=None, dtype=None, *, skipna=None)", |c| scan(c, Running::Product)).method(),
    labelled("groupby(self, group)", groupby).method(),
    labelled("resample(self, mapping=None, **keywords)", resample).method(),
    labelled("rolling(self, mapping=None, *, min_periods=None, center=False, **keywords)", rolling).method(),
    labelled("coarsen(self, mapping=None, *, boundary='exact', **keywords)", coarsen).method(),
    labelled("weighted(self, weights)", weighted).method(),
];

/// Puts the axes in the order of their names or numbers, in which `...` stands for all the others.
pub fn transpose(call: &NativeCall) -> Result<Object> {
    let (array, given) = (call.receiver()?, call.object("dims"));
    if matches!(given, Object::None) {
        return array.transposed(call.engine).map(Object::from);
    }
    let (mut order, mut rest_at) = (Dims::new(), None);
    for item in given.to_items()? {
        let found = match item {
            Object::Ellipsis => {
                rest_at = Some(order.len());
                continue;
            }
            Object::Text(name) => call.scope.resolve(&array, &[Axis::Name(name)])?,
            number => Scope::default()
                .resolve(&array, &[Axis::Number(number.to_integer(call.engine)?)])?,
        };
        order.extend(found.unwrap_or_default());
    }
    let rank = array.tensor.rank();
    let rest = Dims::from_iter((0..rank).filter(|axis| !order.contains(axis)));
    if order.len() + rest.len() != rank || (rest_at.is_none() && !rest.is_empty()) {
        fail!(
            "each axis of shape {} must be named once; '...' stands for the others",
            listed(array.shape())
        );
    }
    order.insert_many(rest_at.unwrap_or(0), rest);
    array.permuted(call.engine, &order).map(Object::from)
}

fn check_known(call: &NativeCall, array: &Array, name: &str) -> Result<()> {
    let is_known = |it: &Array| {
        it.length(name).is_some() || call.scope.coordinates(it).any(|own| *own.name == *name)
    };
    match is_known(array) || is_known(call.scope.leader(array)) {
        true => Ok(()),
        false => Err(unknown_coordinate(call.scope, array, name)),
    }
}

fn rename(call: &NativeCall) -> Result<Object> {
    let array = call.receiver()?;
    let pair = |(old, new): (Name, Object)| {
        check_known(call, &array, &old)
            .and(new.to_text())
            .map(|new| (old, new.into()))
    };
    let pairs: Vec<(Name, Name)> = call
        .entries()?
        .into_iter()
        .map(pair)
        .collect::<Result<_>>()?;
    array.renamed_all(&pairs).map(Object::from)
}

fn drop_vars(call: &NativeCall) -> Result<Object> {
    let mut array = call.receiver()?;
    for name in call.object("names").to_items()? {
        check_known(call, &array, name.to_text()?)?;
        array.labels_mut().remove_coordinate(name.to_text()?);
    }
    Ok(array.into())
}

/// The coordinate that a value of `assign_coords` stands for: an array with named axes, a pair of an axis
/// and values, or values along the axis of the coordinate's own name.
fn new_coordinate(call: &NativeCall, name: &Name, value: &Object) -> Result<Array> {
    let (axis, values) = match (value, value.as_sequence()) {
        (Object::Labelled(given), _) if given.labels().names().count() == given.shape().len() => {
            let mut given = (**given).clone();
            let labels = given.labels_mut();
            (labels.coordinates, labels.geometry) = (Vec::new(), None);
            return Ok(given);
        }
        (_, Some([Object::Text(axis), values])) if !matches!(values, Object::Text(_)) => {
            (axis, values)
        }
        _ => (name, value),
    };
    let items = values.as_sequence().unwrap_or(std::slice::from_ref(values));
    let strings: Result<Vec<&str>> = items.iter().map(Object::to_text).collect();
    Ok(match (strings, values.as_sequence()) {
        (Ok(strings), Some(_)) => {
            Array::of_strings(&strings, &[strings.len()], Labels::of_axes([axis]))
        }
        (Ok(strings), None) => Array::of_strings(&strings, &[], Labels::default()),
        (Err(_), _) => {
            let given = values.to_labelled(call.engine)?;
            let labels = Labels {
                attributes: given.time_attributes(),
                ..Labels::of_axes(vec![axis; given.tensor.rank()])
            };
            Array::new(given.tensor, labels)
        }
    })
}

fn assign_coords(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["coords"])?;
    let mut array = call.receiver()?;
    for (name, value) in call.entries()? {
        let values = new_coordinate(call, &name, &value)?;
        let axes = Vec::from_iter(values.labels().names().cloned().map(Axis::Name));
        let Some(own) = call
            .scope
            .resolve(&array, &axes)?
            .filter(|own| own.len() == axes.len())
        else {
            continue;
        };
        let lengths = Dims::from_iter(own.iter().map(|&axis| array.tensor.shape()[axis]));
        if lengths[..] != *values.shape()
            || (array.length(&name).is_some() && axes != [Axis::Name(name.clone())])
        {
            fail!(
                "values of shape {} do not fit the axes of {}",
                listed(values.shape()),
                shown(&name)
            );
        }
        // An axis may get any values, but others along it must be on its grid.
        if let (Object::Labelled(given), None) = (&value, array.length(&name)) {
            align(call.engine, &[&call.receiver()?, given])?;
        }
        let labels = array.labels_mut();
        labels.geometry = labels.geometry.take().and_then(|it| it.without(&name));
        labels.set_coordinate(Coordinate::new(name, values));
    }
    Ok(array.into())
}

fn assign_attrs(call: &NativeCall) -> Result<Object> {
    let mut array = call.receiver()?;
    for (name, value) in call.entries()? {
        let attribute = match value {
            Object::Text(text) => Attribute::text(&*text),
            numbers => {
                let numbers = numbers.to_array(call.engine)?;
                Attribute::Numbers(numbers.dtype(), numbers.scalars(call.engine)?)
            }
        };
        array.labels_mut().attributes.set(&name, attribute);
    }
    Ok(array.into())
}

/// `where`: the values where a condition holds, and elsewhere `other` or NaN.
fn masked(call: &NativeCall) -> Result<Object> {
    let engine = call.engine;
    let (mut array, mut condition) = (call.receiver()?, call.get("cond", Object::to_labelled)?);
    let other = call.optional("other", Object::to_labelled)?;
    let names = Vec::from_iter(condition.labels().names().cloned());
    let drops = call.flag("drop")?;
    if drops {
        // The grids are compared while they are whole.
        align(engine, &[&array, &condition])?;
    }
    for name in names.iter().filter(|_| drops) {
        let others = names
            .iter()
            .filter(|it| *it != name)
            .cloned()
            .map(Axis::Name);
        let any = Reducing {
            axes: Some(others.collect()),
            ..Reducing::of(Statistic::Of(Reduction::Any))
        };
        let is_kept = any
            .apply(engine, call.subject, &Scope::default(), &condition)?
            .tensor
            .collected(engine)?;
        for operand in [&mut array, &mut condition] {
            if let Some(axis) = operand.labels().position(name) {
                *operand = operand.picked(engine, &is_kept, axis)?;
            }
        }
    }
    let (is_missing, other) = (
        other.is_none(),
        other.unwrap_or(Number::Float(f64::NAN).weak().into()),
    );
    let mut masked = combine(
        engine,
        &[&array, &condition, &other],
        Effect::Preserves,
        |it| match is_missing {
            true => call
                .math
                .select(&it[1].tensor, able_to_hold_nan(&it[0].tensor), &it[2]),
            false => call.math.select(&it[1].tensor, &it[0], &it[2]),
        },
    )?;
    masked.labels_mut().skips_nan |= is_missing;
    Ok(masked.filled_from(&other).into())
}

fn fillna(call: &NativeCall) -> Result<Object> {
    let (array, value) = (call.receiver()?, call.get("value", Object::to_labelled)?);
    if array.tensor.dtype().kind() < Kind::Float && !value.is_labelled() {
        return Ok(array.into());
    }
    let filled = combine(call.engine, &[&array, &value], Effect::Preserves, |it| {
        call.math
            .select(&unary(Unary::IsNan, &it[0].tensor)?, &it[1], &it[0])
    });
    Ok(filled?.filled_from(&value).into())
}

/// A test of each value.
fn tested(call: &NativeCall, test: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Object> {
    let array = call.receiver()?;
    array
        .with_values(call.engine, Effect::Computes, test(&array.tensor)?)
        .map(Object::from)
}

fn isin(call: &NativeCall) -> Result<Object> {
    match call.first_object() {
        Object::Labelled(strings) if strings.labels().is_text => {
            let items = call.object("test_elements").to_items()?;
            let wanted: Vec<&str> = items.iter().map(Object::to_text).collect::<Result<_>>()?;
            test_strings(call.engine, strings, |it| wanted.contains(&it))
        }
        _ => {
            let wanted = match call.object("test_elements") {
                Object::Labelled(given) => {
                    given
                        .with_times_like(call.engine, &call.receiver()?)?
                        .tensor
                }
                _ => call.array("test_elements")?,
            };
            tested(call, |it| is_in(call.engine, it, &wanted))
        }
    }
}

fn shift(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["shifts"])?;
    let fill = call.optional("fill_value", Object::to_value)?;
    call.along_entries(|array, axis, by| {
        array.shifted(
            call.engine,
            call.subject,
            axis,
            by.to_integer(call.engine)?,
            fill.as_ref(),
        )
    })
}

fn roll(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["shifts"])?;
    let rolled = call.along_entries(|array, axis, by| {
        array.rolled(
            call.engine,
            axis,
            by.to_integer(call.engine)?,
            call.flag("roll_coords")?,
        )
    })?;
    rearranged(call, "roll", rolled)
}

fn diff(call: &NativeCall) -> Result<Object> {
    /// Each round adds to the graph.
    const MOST_ROUNDS: usize = 1000;
    let (array, rounds) = (call.receiver()?, call.size("n")?);
    if rounds > MOST_ROUNDS {
        fail!(Limit, "n is {rounds}; the limit is {MOST_ROUNDS}");
    }
    let first = call.choice("label", &[("upper", 1), ("lower", 0)])?;
    call.on_axes(&array, "dim", |axes| match axes[..] {
        [axis] => (0..rounds).try_fold(array.clone(), |it, _| {
            it.differences(call.engine, axis, first)
        }),
        _ => fail!("differences are taken along one axis"),
    })
}
