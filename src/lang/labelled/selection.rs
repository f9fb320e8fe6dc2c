//! xarray's methods that choose elements by position, by coordinate, or between coordinates.

use crate::dtype::{DType, Scalar};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::labels::select::{self, Manner, Request, Requests, SelectionRules, coordinate_array};
use crate::labels::{
    Array, Axis, Coordinate, InterpMethod, Labels, Name, Role, align, listed_numbers,
};
use crate::lang::call::NativeCall;
use crate::lang::object::Object;
use crate::lang::subscript::bounds;
use crate::layout::SliceItem;
use crate::ops::elementwise::{Unary, unary};
use crate::ops::number::Number;
use crate::ops::order::argsort;
use crate::ops::reduce::Reduction;
use crate::ops::shape::roll;
use crate::ops::statistics::Over;
use crate::phrases::shown;

/// Drops the coordinates that a selection has left as single values, if the argument `drop` says so.
fn with_drop(call: &NativeCall, selected: Object) -> Result<Object> {
    let (Object::Labelled(mut array), true) = (selected.clone(), call.flag("drop")?) else {
        return Ok(selected);
    };
    for old in &call.receiver()?.labels().coordinates {
        let now = array.labels().coordinate(&old.name);
        let has_become_single =
            !old.array.shape().is_empty() && now.is_some_and(|it| it.array.shape().is_empty());
        if has_become_single && old.role == Role::Position {
            array.labels_mut().remove_coordinate(&old.name);
        }
    }
    Ok((*array).into())
}

/// The result of a method that may have put an axis of its receiver in another order.
pub fn rearranged(call: &NativeCall, method: &str, result: Object) -> Result<Object> {
    let Object::Labelled(array) = result else {
        return Ok(result);
    };
    (array.rearranged_from(call.engine, &call.receiver()?, method)).map(Object::from)
}

fn by_position(call: &NativeCall, array: &Array, axis: usize, index: &Object) -> Result<Array> {
    let engine = call.engine;
    match index {
        Object::Slice(slice) => array.sliced_on(engine, axis, SliceItem::Range(bounds(**slice)?)),
        Object::Number(_) | Object::Scalar(..) => {
            array.sliced_on(engine, axis, SliceItem::Index(index.to_integer(engine)?))
        }
        list => {
            if let Object::Labelled(mask) = list
                && mask.tensor.dtype() == DType::Bool
            {
                check_own_axis(list, array.labels().axis(axis))?;
                // A mask from another file must be on the same grid.
                align(engine, &[array, mask])?;
            }
            array.picked(engine, &list.to_array(engine)?, axis)
        }
    }
}

/// The part of `array` that `choose` takes along the axis or coordinate `name`. If the `indexer` is a list along
/// another axis, as in `climate.sel(month=x.time.dt.month)`, that axis and its coordinates take the old one's place.
fn on_indexers_axis(
    array: &Array,
    (name, indexer): (&Name, &Object),
    choose: impl FnOnce() -> Result<Array>,
) -> Result<Array> {
    let (list, axis, new_name) = match indexer {
        Object::Labelled(list)
            if let ([_], Some(new_name)) = (list.shape(), list.labels().axis(0))
                && let Some(axis) = array.labels().position(name)
                && array.length(new_name).is_none() =>
        {
            (list, axis, new_name)
        }
        _ if array.length(name).is_none() && array.labels().coordinate(name).is_none() => {
            return choose();
        }
        _ => return check_own_axis(indexer, Some(name)).and_then(|()| choose()),
    };
    let mut chosen = choose()?;
    if chosen.shape()[axis] != list.shape()[0] {
        fail!(
            "{} has a value more than once, so a list along another axis cannot choose by it",
            shown(name)
        );
    }
    let labels = chosen.labels_mut();
    labels.remove_coordinate(new_name);
    labels.geometry = labels.geometry.take().and_then(|it| it.without(name));
    labels.axes[axis] = Some(new_name.clone());
    for Coordinate { array, .. } in &mut labels.coordinates {
        if let Some(own_axis) = array.labels().position(name) {
            array.labels_mut().axes[own_axis] = Some(new_name.clone());
        }
    }
    for coordinate in &list.labels().coordinates {
        if labels.coordinate(&coordinate.name).is_none()
            && labels
                .position(&coordinate.name)
                .is_none_or(|at| at == axis)
        {
            labels.coordinates.push(coordinate.clone());
        }
    }
    Ok(chosen)
}

/// xarray pairs up indexers that run along one other axis, element by element, which is not implemented.
fn check_own_axis(indexer: &Object, axis: Option<&Name>) -> Result<()> {
    match indexer {
        Object::Labelled(list) if list.labels().names().any(|name| Some(name) != axis) => {
            fail!(
                Unsupported,
                "an indexer along another axis is not supported; give its .values, which picks along this axis alone"
            )
        }
        _ => Ok(()),
    }
}

/// Selects by position along each named axis.
pub fn isel(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["indexers", "missing_dims"])?;
    let selected = call.along_entries(|array, axis, index| {
        let name = array
            .labels()
            .axis(axis)
            .expect("the axis was found by its name");
        on_indexers_axis(array, (name, index), || {
            by_position(call, array, axis, index)
        })
    })?;
    rearranged(call, "isel", with_drop(call, selected)?)
}

/// The values that an object holds, as the `sel` command would be given them. Beside a coordinate of
/// `times`, a number without units is refused, since it may count from the epoch of another file.
fn spelled(call: &NativeCall, times: Option<&Coordinate>, values: &Object) -> Result<Vec<String>> {
    if let Some(items) = values.as_sequence() {
        let each = items.iter().map(|it| spelled(call, times, it));
        return Ok(each.collect::<Result<Vec<_>>>()?.concat());
    }
    let array = match values {
        Object::Text(text) => return Ok(vec![text.to_string()]),
        Object::Labelled(array) => (**array).clone(),
        numbers => numbers.to_array(call.engine)?.into(),
    };
    if let Some(times) = times.filter(|_| !array.labels().is_text && array.time_units().is_none()) {
        fail!(
            "a bare number is no date; give '2020-06' in quotes, or times such as x.{}[0]",
            shown(&times.name)
        );
    }
    Coordinate::new("".into(), array).all_spelled(call.engine)
}

fn request(call: &NativeCall, times: Option<&Coordinate>, wanted: &Object) -> Result<Request> {
    let end = |end: &Object| match end {
        Object::None => Ok(None),
        value => {
            spelled(call, times, &value.clone().snapshot(call.engine)?).map(|mut texts| texts.pop())
        }
    };
    let is_list = |wanted: &Object| match wanted {
        Object::Labelled(array) => !array.shape().is_empty(),
        other => other.as_sequence().is_some() || other.tensor().is_some_and(|it| it.rank() > 0),
    };
    Ok(match wanted {
        Object::Interval(parts) if let [low, high, Object::None] = &*parts.borrow() => {
            Request::Range(end(low)?, end(high)?)
        }
        Object::Slice(slice) if let [low, high, None] = **slice => {
            let [low, high] =
                [low, high].map(|it| it.map_or(Object::None, |it| Number::Int(it.into()).into()));
            Request::Range(end(&low)?, end(&high)?)
        }
        Object::Slice(_) | Object::Interval(_) => {
            fail!("a slice of values takes no step; isel does")
        }
        list if is_list(list) => Request::List(spelled(call, times, list)?),
        value => Request::Value(spelled(call, times, value)?.concat()),
    })
}

/// Selects by the values of coordinates. A mask, or an axis without a coordinate, goes by position.
pub fn sel(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["indexers", "tolerance"])?;
    let takes_nearest = !matches!(call.object("method"), Object::None)
        && call.choice("method", &[("nearest", true)])?;
    let (manner, mut array) = (
        Manner {
            takes_nearest,
            dialect: SelectionRules::Xarray,
        },
        call.receiver()?,
    );
    for (name, wanted) in call.entries()? {
        let is_mask = wanted.tensor().is_some_and(|it| it.dtype() == DType::Bool);
        let coordinate = array.labels().coordinate(&name);
        let choose = || match array.labels().position(&name) {
            Some(axis) if is_mask || coordinate.is_none() => {
                by_position(call, &array, axis, &wanted)
            }
            _ => {
                let times = coordinate.filter(|it| it.time_units().is_ok());
                let requests = Requests(vec![(name.clone(), request(call, times, &wanted)?)]);
                select::select(call.engine, call.scope, &array, &requests, manner)
            }
        };
        array = on_indexers_axis(&array, (&name, &wanted), choose)?;
    }
    rearranged(call, "sel", with_drop(call, array.into())?)
}

/// Numbers that sort as the key does: its own, or for each string how many come before it.
fn sortable(call: &NativeCall, key: &Array) -> Result<Tensor> {
    if !key.labels().is_text {
        return Ok(key.tensor.clone());
    }
    let strings = key.strings(call.engine)?;
    let mut sorted = Vec::from_iter(&strings);
    sorted.sort_unstable();
    let rank = |text: &String| Scalar::Int(sorted.partition_point(|it| *it < text) as i64);
    Ok(listed_numbers(DType::I64, strings.iter().map(rank)))
}

/// Orders each axis by one key along it. The sort is stable.
pub fn sortby(call: &NativeCall) -> Result<Object> {
    let (engine, keys) = (call.engine, call.object("variables"));
    let mut array = call.receiver()?;
    let keys = keys.as_sequence().unwrap_or(std::slice::from_ref(keys));
    let mut axes = Vec::new();
    for key in keys {
        let key = match key {
            Object::Text(name) => coordinate_array(engine, call.scope, &array, name)?,
            given => given.to_labelled(engine)?,
        };
        let (Some(name), [_]) = (key.labels().axis(0), key.shape()) else {
            fail!("sortby needs values along one named axis, such as a coordinate");
        };
        if axes.contains(name) {
            fail!(
                Unsupported,
                "sortby takes one key for each axis; sort by the lesser key first, and then by the other"
            );
        }
        axes.push(name.clone());
        // The key must be on the same grid.
        align(engine, &[&array, &key])?;
        let (key, ascends) = (sortable(call, &key)?, call.flag("ascending")?);
        let mut order = argsort(&key, 0, false)?.collected(engine)?;
        if !ascends {
            // As in xarray, ties are reversed too, and NaN stays last.
            let over = Over {
                axes: None,
                keepdims: false,
            };
            let nan_count = over.reduce(Reduction::Sum, &unary(Unary::IsNan, &key)?)?;
            let nan_count = nan_count.scalars(engine)?[0].real() as i64;
            order = roll(
                &order.with_layout(order.layout().flipped(&[0])),
                -nan_count,
                0,
            )?;
        }
        array = call
            .scope
            .along(&array, &Axis::Name(name.clone()), |axis| {
                if array.tensor.shape()[axis] != order.count() {
                    fail!(
                        "the key has {} values, and its axis {}",
                        order.count(),
                        array.tensor.shape()[axis]
                    );
                }
                array.gathered(engine, &order, axis)
            })?;
    }
    rearranged(call, "sortby", array.into())
}

fn interpolation(call: &NativeCall) -> Result<InterpMethod> {
    call.choice(
        "method",
        &[
            ("linear", InterpMethod::Linear),
            ("nearest", InterpMethod::Nearest),
        ],
    )
}

/// The points of `interp` on an axis, as a coordinate. Plain numbers and dates are in the axis's own units.
fn target(call: &NativeCall, array: &Array, axis: usize, points: &Object) -> Result<Coordinate> {
    let name = array
        .labels()
        .axis(axis)
        .expect("the axis was found by its name");
    check_own_axis(points, Some(name))?;
    let own = array.labels().coordinate(name);
    let mut attributes = own.map(|it| it.attributes().clone()).unwrap_or_default();
    attributes.remove(&["bounds", "actual_range"]);
    let is_text = |it: &Object| matches!(it, Object::Text(_));
    let is_date = |it: &Object| {
        is_text(it) || matches!(it, Object::Labelled(time) if time.time_units().is_some())
    };
    let values = match (points, own) {
        (Object::Labelled(given), _) if given.labels().attributes.get("units").is_some() => {
            attributes = given.labels().attributes.clone();
            points.to_array(call.engine)?
        }
        (_, Some(own))
            if is_text(points)
                || points
                    .as_sequence()
                    .is_some_and(|all| all.iter().any(is_date)) =>
        {
            let (units, dates) = (own.time_units()?, spelled(call, Some(own), points)?);
            let numbers: Vec<Scalar> = dates
                .iter()
                .map(|it| units.number_of_date(it))
                .collect::<Result<_>>()?;
            let numbers = listed_numbers(DType::F64, numbers);
            if is_text(points) {
                numbers.reshaped(&[])
            } else {
                numbers
            }
        }
        _ => points.to_array(call.engine)?,
    };
    if values.rank() > 1 {
        fail!("interp takes one point or a list of them on each axis");
    }
    let labels = Labels {
        attributes,
        ..Labels::of_axes(&[name][..values.rank()])
    };
    Ok(Coordinate::new(name.clone(), Array::new(values, labels)))
}

/// Interpolates at the given points, one named axis after the other.
pub fn interp(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["coords", "assume_sorted", "kwargs", "method_non_numeric"])?;
    let method = interpolation(call)?;
    call.along_entries(|array, axis, points| {
        array.interpolated(
            call.engine,
            axis,
            &target(call, array, axis, points)?,
            method,
        )
    })
}

/// Interpolates at the coordinates of another array, along the axes that both have.
pub fn interp_like(call: &NativeCall) -> Result<Object> {
    let (method, other) = (
        interpolation(call)?,
        call.get("other", Object::to_labelled)?,
    );
    let mut array = call.receiver()?;
    for target in other
        .labels()
        .coordinates
        .iter()
        .filter(|it| it.is_of_axis())
    {
        if let Some(axis) = array.labels().position(&target.name) {
            array = array.interpolated(call.engine, axis, target, method)?;
        }
    }
    Ok(array.into())
}
