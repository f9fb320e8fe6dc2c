//! Reductions and scans of arrays with labels, and the groups and windows that a reduction may follow.

use crate::dtype::Kind;
use crate::error::{About, Result, fail};
use crate::labels::select::unknown_coordinate;
use crate::labels::{
    Array, Axis, Boundary, Coarsening, Effect, GroupKey, Reducing, Rolling, Statistic, Weights,
};
use crate::lang::call::NativeCall;
use crate::lang::object::{Division, Object};
use crate::ops::cast::cast;
use crate::ops::elementwise::Comparison;
use crate::ops::reduce::Nans;
use crate::ops::scan::{Running, ScanDirection};

/// The argument `skipna`, if it is given.
fn nans(call: &NativeCall) -> Result<Option<Nans>> {
    let skips = call.optional("skipna", Object::to_number)?;
    Ok(skips.map(|it| {
        if it.is_true() {
            Nans::Skip
        } else {
            Nans::Propagate
        }
    }))
}

/// The array in the argument `dtype`, if that is given.
fn in_asked_dtype(call: &NativeCall, array: Array) -> Result<Array> {
    match call.dtype()? {
        Some(dtype) => array.with_values(
            call.engine,
            Effect::Preserves,
            cast(call.subject, &array.tensor, dtype, false)?,
        ),
        None => Ok(array),
    }
}

/// A statistic of an array, or of its groups or windows. `usual` is for NaN unless `skipna` is given.
pub fn reduce(call: &NativeCall, statistic: Statistic, usual: Option<Nans>) -> Result<Object> {
    let result = reduced(call, statistic, usual)?;
    let least_count = call.optional("min_count", Object::to_size)?;
    // As in xarray, integers have no missing values to count.
    let Some(least_count) = least_count.filter(|_| result.tensor.dtype().kind() >= Kind::Float)
    else {
        return Ok(result.into());
    };
    if matches!(call.first_object(), Object::Divided(it) if !matches!(it.1, Division::Groups(_))) {
        fail!("min_count does not go with windows or weights; rolling takes min_periods");
    }
    let counts = reduced(call, Statistic::Count, usual)?;
    // A variable without the axes has passed through both reductions.
    if counts.tensor.is_view_of(&result.tensor) {
        return Ok(result.into());
    }
    let has_enough = (call.math).compare(counts.tensor, Comparison::Ge, least_count as i64)?;
    let values = call.math.select(&has_enough, &result.tensor, f64::NAN)?;
    Ok(result
        .with_values(call.engine, Effect::Preserves, values)?
        .into())
}

/// The statistic that [`reduce`] gives, without regard to `min_count`.
fn reduced(call: &NativeCall, statistic: Statistic, usual: Option<Nans>) -> Result<Array> {
    let (engine, subject) = (call.engine, call.subject);
    let (array, division) = match call.first_object() {
        Object::Divided(divided) => (divided.0.clone(), Some(&divided.1)),
        _ => (call.receiver()?, None),
    };
    let mut reducing = Reducing {
        // A single value may be reduced along the axis that it does not have.
        axes: call.named_axes("dim")?.filter(|_| array.tensor.rank() > 0),
        keepdims: call.flag("keepdims")?,
        nans: nans(call)?.or(usual),
        ddof: call.optional("ddof", Object::to_real)?.unwrap_or(0.0),
        ..Reducing::of(statistic)
    };
    let (scope, array) = (
        call.scope_for(reducing.axes.as_deref()),
        in_asked_dtype(call, array)?,
    );
    let is_windowed = matches!(
        division,
        Some(Division::Rolling(_) | Division::Coarsening(_))
    );
    let fractions = call.optional("q", Object::to_value)?;
    if is_windowed && (reducing.axes.is_some() || reducing.keepdims || fractions.is_some()) {
        fail!("windows have their own axes, and take neither dim, keepdims nor quantiles");
    }
    match division {
        Some(Division::Groups(key)) => reducing.key = Some(key.clone()),
        Some(Division::Weighted(weights)) => {
            reducing.weights = Some(Weights::Given(weights.clone()))
        }
        _ => {}
    }
    if let (Object::Ellipsis, Some(_)) = (call.object("dim"), &reducing.key) {
        reducing.axes = Some(array.labels().names().cloned().map(Axis::Name).collect());
    }
    let reducing = reducing.without_idle_key(engine, &scope, &array)?;
    let result = match (division, fractions) {
        (
            Some(
                Division::Rolling(Rolling { windows, .. })
                | Division::Coarsening(Coarsening {
                    blocks: windows, ..
                }),
            ),
            _,
        ) if windows.is_empty() => array,
        (Some(Division::Rolling(rolling)), _) => {
            rolling.reduce(engine, subject, &array, statistic, reducing.ddof)?
        }
        (Some(Division::Coarsening(blocks)), _) => blocks.reduce(
            (engine, subject, array.nans(reducing.nans)),
            &array,
            statistic,
            reducing.ddof,
        )?,
        (Some(Division::Weighted(_)), Some(_)) => fail!("only sum, mean, std and var take weights"),
        (_, Some(fractions)) => reducing.quantiles(engine, subject, &scope, &array, &fractions)?,
        (_, None) => reducing.apply(engine, subject, &scope, &array)?,
    };
    in_asked_dtype(call, result)
}

/// Running sums or products. Without an axis, a variable runs along each in turn as in xarray, and any
/// other array is flattened as in NumPy.
pub fn scan(call: &NativeCall, running: Running) -> Result<Object> {
    let mut array = in_asked_dtype(call, call.receiver()?)?;
    if matches!(call.object("dim"), Object::None) && !array.is_matched_by_name() {
        array = array.reshaped(call.engine, &[-1])?;
    }
    let along = |array: Array, axis: usize| {
        let direction = ScanDirection {
            axis: axis as i64,
            reverse: false,
            exclusive: false,
        };
        in_asked_dtype(
            call,
            array.scanned(call.engine, running, direction, nans(call)?)?,
        )
    };
    call.on_axes(&array, "dim", |axes| {
        axes.into_iter().try_fold(array.clone(), along)
    })
}

fn divided(call: &NativeCall, division: Division) -> Result<Object> {
    Ok(Object::Divided((call.receiver()?, division).into()))
}

/// The groups of equal values of a coordinate, a part of a date, another variable or an array.
pub fn groupby(call: &NativeCall) -> Result<Object> {
    let array = call.receiver()?;
    let key = match call.object("group") {
        Object::Text(text) => {
            let variable = call
                .scope
                .variable(text)
                .map(|it| GroupKey::Operand(text.clone(), it.clone()));
            let key = GroupKey::of_coordinate(call.scope, &array, text)?.or(variable);
            key.ok_or_else(|| unknown_coordinate(call.scope, &array, text))?
        }
        Object::Labelled(values) => GroupKey::Operand(
            values.labels().name.clone().unwrap_or("group".into()),
            (**values).clone(),
        ),
        values => GroupKey::Operand(
            "group".into(),
            values.to_array(call.engine).about("group")?.into(),
        ),
    };
    divided(call, Division::Groups(key))
}

/// The groups of one period each along an axis of times.
pub fn resample(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&[
        "indexer",
        "skipna",
        "closed",
        "label",
        "offset",
        "origin",
        "restore_coord_dims",
    ])?;
    let [(name, period)] = &call.entries()?[..] else {
        fail!("resample takes one keyword, such as time='MS'");
    };
    divided(
        call,
        Division::Groups(GroupKey::Every(
            Some(name.clone()),
            period.to_text()?.parse()?,
        )),
    )
}

/// The array with weights for the reduction that follows.
pub fn weighted(call: &NativeCall) -> Result<Object> {
    divided(
        call,
        Division::Weighted(call.get("weights", Object::to_labelled)?),
    )
}

/// The windows that slide along the named axes.
pub fn rolling(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["dim"])?;
    let rolling = Rolling {
        windows: call.sizes_by_axis()?,
        is_centred: call.flag("center")?,
        least_count: call.optional("min_periods", Object::to_size)?,
    };
    divided(call, Division::Rolling(rolling))
}

/// The blocks that lie side by side along the named axes.
pub fn coarsen(call: &NativeCall) -> Result<Object> {
    call.refuse_parameters(&["dim", "side", "coord_func"])?;
    let boundaries = [
        ("exact", Boundary::Exact),
        ("trim", Boundary::Trim),
        ("pad", Boundary::Pad),
    ];
    let coarsening = Coarsening {
        blocks: call.sizes_by_axis()?,
        boundary: call.choice("boundary", &boundaries)?,
    };
    divided(call, Division::Coarsening(coarsening))
}
