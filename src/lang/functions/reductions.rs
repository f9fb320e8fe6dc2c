//! Functions that run along axes.

use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::lang::call::{NativeCall, NativeFunction, array};
use crate::lang::object::Object;

use crate::layout::{Region, resolve_axis};
use crate::ops::cast::{cast, widen};
use crate::ops::join::{Join, join};
use crate::ops::numeric::differences;
use crate::ops::quantile::{self, median};
use crate::ops::reduce::Nans::{self, Propagate, Skip};
use crate::ops::reduce::Reduction::{self, *};
use crate::ops::scan::{self, Running, ScanDirection};
use crate::ops::softmax::{log_softmax, logsumexp, softmax};
use crate::ops::statistics::{self, Over};

/// The reductions and scans, with their usual parameters. The library has the rarer ones.
#[rustfmt::skip]
pub const FUNCTIONS: &[NativeFunction] = &[
    array("sum(a, axis=None, dtype=None, *, keepdims=False)", |c| reduce(c, Sum, Propagate)).method(),
    array("prod(a, axis=None, dtype=None, *, keepdims=False)", |c| reduce(c, Prod, Propagate)).method(),
    array("mean(a, axis=None, dtype=None, *, keepdims=False)", |c| reduce(c, Mean, Propagate)).method(),
    array("std(a, axis=None, dtype=None, *, ddof|correction=0, keepdims=False)", |c| reduce(c, Std, Propagate)).method(),
    array("var(a, axis=None, dtype=None, *, ddof|correction=0, keepdims=False)", |c| reduce(c, Var, Propagate)).method(),
    array("min|amin(a, axis=None, *, keepdims=False)", |c| reduce(c, Min, Propagate)).method(),
    array("max|amax(a, axis=None, *, keepdims=False)", |c| reduce(c, Max, Propagate)).method(),
    array("argmin(a, axis=None, *, keepdims=False)", |c| reduce(c, ArgMin, Propagate)).method(),
    array("argmax(a, axis=None, *, keepdims=False)", |c| reduce(c, ArgMax, Propagate)).method(),
    array("any(a, axis=None, *, keepdims=False)", |c| reduce(c, Any, Propagate)).method(),
    array("all(a, axis=None, *, keepdims=False)", |c| reduce(c, All, Propagate)).method(),
    array("ptp(a, axis=None, *, keepdims=False)", |c| c.math.sub(reduce(c, Max, Propagate)?, reduce(c, Min, Propagate)?)),
    array("count_nonzero(a, axis=None, *, keepdims=False)", |c| over(c, |over| over.reduce(Sum, &widen(&c.first()?, DType::Bool)))),
    array("median(a, axis=None, *, keepdims=False)", |c| middle(c, Propagate)),
    array("quantile(a, q, axis=None, *, keepdims=False)", |c| ranked(c, quantile::quantile, Propagate)),
    array("percentile(a, q, axis=None, *, keepdims=False)", |c| ranked(c, quantile::percentile, Propagate)),
    array("average(a, axis=None, weights=None, *, keepdims=False)", average),
    array("_norm(x, ord=None, axis=None, keepdims=False)", norm),
    array("nansum(a, axis=None, dtype=None, *, keepdims=False)", |c| reduce(c, Sum, Skip)),
    array("nanprod(a, axis=None, dtype=None, *, keepdims=False)", |c| reduce(c, Prod, Skip)),
    array("nanmean(a, axis=None, dtype=None, *, keepdims=False)", |c| reduce(c, Mean, Skip)),
    array("nanstd(a, axis=None, dtype=None, *, ddof|correction=0, keepdims=False)", |c| reduce(c, Std, Skip)),
    array("nanvar(a, axis=None, dtype=None, *, ddof|correction=0, keepdims=False)", |c| reduce(c, Var, Skip)),
    array("nanmin(a, axis=None, *, keepdims=False)", |c| reduce(c, Min, Skip)),
    array("nanmax(a, axis=None, *, keepdims=False)", |c| reduce(c, Max, Skip)),
    array("nanargmin(a, axis=None, *, keepdims=False)", |c| reduce(c, ArgMin, Skip)),
    array("nanargmax(a, axis=None, *, keepdims=False)", |c| reduce(c, ArgMax, Skip)),
    array("nanmedian(a, axis=None, *, keepdims=False)", |c| middle(c, Skip)),
    array("nanquantile(a, q, axis=None, *, keepdims=False)", |c| ranked(c, quantile::quantile, Skip)),
    array("nanpercentile(a, q, axis=None, *, keepdims=False)", |c| ranked(c, quantile::percentile, Skip)),
    array("cumsum(a, axis=None, dtype=None)", |c| scan(c, Running::Sum)).method(),
    array("cumprod(a, axis=None, dtype=None)", |c| scan(c, Running::Product)).method(),
    array("diff(a, n=1, axis=-1, prepend=None, append=None)", diff),
];

/// The reductions of `scipy.special`.
#[rustfmt::skip]
pub const FROM_SCIPY: &[NativeFunction] = &[
    array("softmax(x, axis=None)", |c| softmax(c.engine, &c.first()?, c.axes()?.as_deref())),
    array("log_softmax(x, axis=None)", |c| log_softmax(c.engine, &c.first()?, c.axes()?.as_deref())),
    array("logsumexp(a, axis=None, *, keepdims=False)", |c| over(c, |over| logsumexp(c.engine, &c.first()?, over))),
];

/// Runs `reduce` with the arguments `axis` and `keepdims`.
fn over(call: &NativeCall, reduce: impl FnOnce(Over) -> Result<Tensor>) -> Result<Tensor> {
    // A single value may be reduced along the axis that it does not have.
    let is_single = call.first()?.rank() == 0;
    let axes = call.axes()?;
    let axes = axes.filter(|axes| !(is_single && matches!(axes[..], [0 | -1])));
    reduce(Over {
        axes: axes.as_deref(),
        keepdims: call.flag("keepdims")?,
    })
}

/// A total in the `dtype` that was asked for, if any was.
fn in_asked_dtype(call: &NativeCall, total: Tensor) -> Result<Tensor> {
    let dtype = call.dtype()?.unwrap_or(total.dtype());
    cast(call.subject, &total, dtype, false)
}

fn reduce(call: &NativeCall, op: Reduction, nans: Nans) -> Result<Tensor> {
    let dtype = call.dtype()?;
    let ddof = call.optional("ddof", Object::to_real)?;
    // NaN must be left out before it could fail a cast to an integer dtype.
    let casts_first = nans == Propagate || dtype.is_some_and(|it| it.kind() >= Kind::Float);
    let a = call.array_of("a", dtype.filter(|_| casts_first))?;
    if matches!(op, ArgMin | ArgMax) && call.object("axis").as_sequence().is_some() {
        fail!("a position is along one axis, or among all values");
    }
    let total = over(call, |over| match ddof {
        Some(ddof) => statistics::spread(call.engine, (op, nans), &a, over, ddof),
        None => statistics::summarise(call.engine, call.subject, (op, nans), &a, over),
    });
    in_asked_dtype(call, total?)
}

fn middle(call: &NativeCall, nans: Nans) -> Result<Tensor> {
    over(call, |over| {
        median(&call.first()?, over.axes, over.keepdims, nans)
    })
}

type Ranked = fn(&Engine, &Tensor, &Value, Option<&[i64]>, bool, Nans) -> Result<Tensor>;

fn ranked(call: &NativeCall, at_ranks: Ranked, nans: Nans) -> Result<Tensor> {
    let (a, q) = (call.first()?, call.value("q")?);
    over(call, |over| {
        at_ranks(call.engine, &a, &q, over.axes, over.keepdims, nans)
    })
}

fn average(call: &NativeCall) -> Result<Tensor> {
    let (a, weights) = (call.first()?, call.optional("weights", Object::to_array)?);
    over(call, |over| match &weights {
        Some(weights) => statistics::average(call.engine, &a, weights, over),
        None => over.reduce(Mean, &a),
    })
}

fn norm(call: &NativeCall) -> Result<Tensor> {
    let order = match call.object("ord") {
        Object::Text(_) => call.choice("ord", &[("fro", None)])?,
        _ => call.optional("ord", Object::to_real)?,
    };
    over(call, |over| {
        statistics::norm(call.engine, &call.first()?, order, over)
    })
}

fn scan(call: &NativeCall, running: Running) -> Result<Tensor> {
    let (a, axis) = call.first_with_axis()?;
    let forwards = ScanDirection {
        axis,
        reverse: false,
        exclusive: false,
    };
    let totals = scan::scan(running, &in_asked_dtype(call, a)?, forwards)?;
    in_asked_dtype(call, totals)
}

fn diff(call: &NativeCall) -> Result<Tensor> {
    /// Each round adds to the graph.
    const MOST_ROUNDS: usize = 1000;
    let (a, axis, rounds) = (call.first()?, call.integer("axis")?, call.size("n")?);
    if rounds > MOST_ROUNDS {
        fail!(Limit, "n is {rounds}; the limit is {MOST_ROUNDS}");
    }
    if rounds == 0 {
        return Ok(a);
    }
    let slab = Region::whole(a.shape()).with_range(resolve_axis(axis, a.rank())?, 0..1);
    let end = |name| match call.optional(name, Object::to_array)? {
        Some(value) if value.rank() == 0 => value.broadcast(&slab.shape).map(Some),
        other => Ok(other),
    };
    let parts = [end("prepend")?, Some(a), end("append")?].into_iter();
    let parts = parts.flatten().map(Into::into).collect();
    let whole = join(call.engine, Join::Concat, parts, axis)?;
    (0..rounds).try_fold(whole, |a, _| differences(call.engine, &a, axis))
}
