//! Distinct values, and how many values fall into each bin.
//!
//! Where the shape of a result depends on the values, they are read at once.

use bytemuck::{cast_slice, cast_slice_mut};

use super::cast::{widen, wrapped};
use super::elementwise::{Binary, Comparison, binary, choose, compare};
use super::gather::gather;
use super::generate::generated;
use super::grouped::Grouping;
use super::join::joined;
use super::nonzero::nonzero;
use super::order::{Side, argsort, check_real, places, sort};
use super::reduce::{Nans, Reduction, reduce};
use super::shape::flattened;
use crate::dtype::{DType, Element, Kind, Scalar, with_element};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Result, fail};
use crate::exec::{Block, Collector, Pass};
use crate::graph::Tensor;
use crate::kernel::extreme::range;
use crate::kernel::keyed::{GroupStatistic, GroupTable, KeyedFold, KeyedRows};
use crate::kernel::vectorized;
use crate::layout::check_shape;
use crate::phrases::listed;

/// The bins of a histogram.
pub enum Bins {
    /// Of equal width, over a range or else from the least value to the greatest.
    Count {
        count: usize,
        range: Option<(f64, f64)>,
    },
    /// Between these values, which ascend.
    Edges(Tensor),
}

/// `np.unique`: the distinct values in ascending order, with one NaN for all.
pub fn unique(engine: &Engine, a: &Tensor) -> Result<Tensor> {
    Ok(distinct(engine, a, NanGroups::One)?.0)
}

/// `np.unique_counts`: the distinct values, and how often each is there. No NaN equals another.
pub fn unique_counts(engine: &Engine, a: &Tensor) -> Result<(Tensor, Tensor)> {
    distinct(engine, a, NanGroups::Each)
}

#[derive(PartialEq, Eq)]
enum NanGroups {
    One,
    Each,
}

fn distinct(engine: &Engine, a: &Tensor, nans: NanGroups) -> Result<(Tensor, Tensor)> {
    check_real(a.dtype())?;
    let (flat, len) = (flattened(a), a.count());
    if len == 0 {
        return Ok((flat, integer(0).broadcast(&[0])?));
    }
    if a.dtype().kind() <= Kind::Integer && a.dtype().width() <= 2 && len >= 1 << 16 {
        return distinct_by_counting(engine, &flat);
    }
    let sorted = sort(&flat, 0, false)?;
    let (earlier, later) = (sorted.narrowed(0, 0..len - 1), sorted.narrowed(0, 1..len));
    let mut differs = compared(engine, Comparison::Ne, &earlier, &later)?;
    if nans == NanGroups::One && a.dtype().kind() == Kind::Float {
        let is_number = compared(engine, Comparison::Eq, &earlier, &earlier)?;
        differs = binary(engine, Binary::Minimum, &differs.into(), &is_number.into())?;
    }
    // A group begins at each bound but the last, and ends at the next.
    let end = Tensor::scalar(DType::Bool, Scalar::Bool(true)).broadcast(&[1])?;
    let bounds = flattened(&nonzero(engine, &joined(&[end.clone(), differs, end], 0)?)?);
    let groups = bounds.count() - 1;
    let (starts, ends) = (
        bounds.narrowed(0, 0..groups),
        bounds.narrowed(0, 1..groups + 1),
    );
    let values = gather(engine, &sorted, &starts, 0)?;
    Ok((
        values,
        binary(engine, Binary::Sub, &ends.into(), &starts.into())?,
    ))
}

/// For integers so narrow that each possible value can have a bin.
fn distinct_by_counting(engine: &Engine, flat: &Tensor) -> Result<(Tensor, Tensor)> {
    let least = integer(flat.dtype().bounds().0.min(0) as i64).into();
    let bins = binary(engine, Binary::Sub, &widen(flat, DType::I64).into(), &least)?;
    let counts = totals(engine, &bins, None, 1 << (8 * flat.dtype().width()))?.collected(engine)?;
    let used = flattened(&nonzero(engine, &counts)?);
    let values = binary(engine, Binary::Add, &used.clone().into(), &least)?;
    Ok((
        widen(&values, flat.dtype()),
        gather(engine, &counts, &used, 0)?,
    ))
}

/// `np.bincount`, in one reading. Weights are added in `float64`, in their order.
///
/// The number of bins shows only at the end, so the table grows with the values. Those beyond what the
/// budget allows are set aside, and have their totals found later.
pub fn bincount(
    engine: &Engine,
    a: Tensor,
    weights: Option<Tensor>,
    min_length: usize,
) -> Result<Tensor> {
    if a.rank() != 1 {
        fail!(
            "the values must have one axis, not shape {}",
            listed(a.shape())
        );
    }
    if a.dtype().kind() > Kind::Integer && a.count() > 0 {
        fail!(
            "the values must be integers, not {}; 'histogram' takes floats",
            a.dtype()
        );
    }
    check_weights(&a, weights.as_ref())?;
    check_shape(&[min_length])?;
    let statistic = weights
        .as_ref()
        .map_or(GroupStatistic::Count, |_| GroupStatistic::Sum);
    let reducer = KeyedFold {
        statistic,
        nans: Nans::Propagate,
    }
    .reducer(DType::F64);
    let mut columns = vec![widen(&a, DType::I64)];
    columns.extend(weights.map(|weights| widen(&weights, DType::F64)));
    drop(a);
    let mut set_aside = Vec::from_iter(columns.iter().map(|it| Collector::new(it.dtype())));

    let room = engine.budget.held.free() / 4;
    let (most_bins, lease) = (room / size_of::<u64>(), engine.budget.held.overdraw(room));
    // Zero has the same bits in both dtypes.
    let (mut table, mut len, mut left_over) = (Vec::<u64>::new(), min_length, 0);
    let find_range = |found: &mut [i64; 2], block: &Block| {
        *found = vectorized!(range(cast_slice(&block.data[0])));
        Ok(())
    };
    let pass = Pass::consuming(engine, Some("counting"), columns).for_building();
    pass.run(find_range, |&mut [least, most], block| {
        let bins: &[i64] = cast_slice(&block.data[0]);
        if let Some(negative) = bins
            .iter()
            .take(if least < 0 { bins.len() } else { 0 })
            .find(|&&bin| bin < 0)
        {
            fail!("the values must not be negative, but one is {negative}");
        }
        len = len.max(most as usize + 1);
        table.resize(table.len().max(most_bins.min(most as usize + 1)), 0);
        let groups = 0..table.len();
        let mut open = GroupTable {
            states: cast_slice_mut(&mut table),
            groups,
            columns: 1,
        };
        let amounts = &block.data[block.data.len() - 1];
        reducer.absorb(&mut open, KeyedRows::of_list(amounts, bins));
        if most as usize >= most_bins {
            let beyond =
                Vec::from_iter((0..bins.len()).filter(|&at| bins[at] as usize >= most_bins));
            left_over += beyond.len();
            for (collector, column) in set_aside.iter_mut().zip(block.data) {
                let words = beyond.iter().map(|&at| cast_slice::<u8, u64>(column)[at]);
                collector.push(engine, cast_slice(&Vec::from_iter(words)))?;
            }
        }
        Ok(Flow::Continue(()))
    })?;
    check_shape(&[len])?;

    let (mut counted, first_bins) = (Collector::new(reducer.output), table.len());
    // One stray value can ask for more bins than any disk holds.
    if left_over > 0 {
        counted.expect(engine, len)?;
    }
    counted.push(engine, cast_slice(&table))?;
    drop((table, lease));
    let counted = counted.finish(engine, &[first_bins])?;
    let finish = |column: Collector| column.finish(engine, &[left_over]);
    let set_aside: Vec<_> = set_aside.into_iter().map(finish).collect::<Result<_>>()?;
    let rest = totals(engine, &set_aside[0], set_aside.get(1), len)?;
    joined(&[counted, rest.narrowed(0, first_bins..len)], 0)
}

/// `np.histogram`: the total of each bin, and the edges. A bin holds its lower edge, and the last
/// its upper one too. NaN and values beyond the edges count for nothing.
pub fn histogram(
    engine: &Engine,
    a: &Tensor,
    bins: Bins,
    weights: Option<&Tensor>,
) -> Result<(Tensor, Tensor)> {
    check_real(a.dtype())?;
    check_weights(a, weights)?;
    let edges = match bins {
        Bins::Edges(edges) => checked_edges(engine, &edges)?,
        Bins::Count { count, range } => equal_bins(engine, a, count, range)?,
    };
    // Bin 0 takes what lies below the edges, and the one after the last whatever else is outside.
    let (a, bins) = (flattened(a), edges.count() - 1);
    let (lower, last) = (
        edges.narrowed(0, 0..bins),
        edges.narrowed(0, bins..bins + 1),
    );
    let bin = match just_above(engine, &last, a.dtype())? {
        Some(beyond) => places(
            &joined(&[lower, beyond], 0)?.collected(engine)?,
            &a,
            Side::Right,
        )?,
        None => {
            let is_within = compared(engine, Comparison::Le, &a, &last)?;
            choose(
                engine,
                &places(&lower, &a, Side::Right)?.into(),
                &is_within,
                &integer(0).into(),
            )?
        }
    };
    // Integers are added as such, so that a total wraps as NumPy's does.
    let amounts = weights.map(|it| match it.dtype().kind() {
        Kind::Integer => widen(it, it.dtype().accumulated()),
        _ => widen(it, DType::F64),
    });
    let totals = totals(engine, &bin, amounts.as_ref(), bins + 2)?.narrowed(0, 1..bins + 1);
    Ok((
        wrapped(&totals, weights.map_or(DType::I64, Tensor::dtype))?,
        edges,
    ))
}

/// The least value beyond a last edge, if that is finite and a float in which values of `dtype` are compared with it.
fn just_above(engine: &Engine, last: &Tensor, dtype: DType) -> Result<Option<Tensor>> {
    let edge = last.scalars(engine)?[0].real();
    let beyond = match last.dtype() {
        own if !edge.is_finite() || own.promote(dtype) != own => return Ok(None),
        DType::F32 => (edge as f32).next_up().into(),
        DType::F64 => edge.next_up(),
        _ => return Ok(None),
    };
    Tensor::scalar(last.dtype(), Scalar::Float(beyond))
        .broadcast(&[1])
        .map(Some)
}

/// The edges of bins, which must ascend. They are read at once.
pub fn checked_edges(engine: &Engine, edges: &Tensor) -> Result<Tensor> {
    check_real(edges.dtype())?;
    if edges.rank() != 1 || edges.count() == 0 {
        fail!(
            "the edges of the bins must be a list, not of shape {}",
            listed(edges.shape())
        );
    }
    if has_step(engine, edges, Comparison::Gt)? {
        fail!("the edges of the bins must ascend");
    }
    Ok(edges.clone())
}

/// The edges, with the roundings of NumPy's `linspace`.
fn equal_bins(
    engine: &Engine,
    a: &Tensor,
    count: usize,
    range: Option<(f64, f64)>,
) -> Result<Tensor> {
    if count == 0 {
        fail!("there must be at least one bin");
    }
    check_shape(&[count.saturating_add(1)])?;
    let dtype = if a.dtype().kind() == Kind::Float {
        a.dtype()
    } else {
        DType::F64
    };
    let ((low, high), precision) = match range {
        Some(range) => (range, DType::F64),
        None => match extremes(engine, a)? {
            Some([least, most]) => ((least.real(), most.real()), dtype),
            None => ((0.0, 1.0), DType::F64),
        },
    };
    if !(low <= high && (high - low).is_finite()) {
        let advice = if range.is_none() {
            "; give one as range=(LOW, HIGH)"
        } else {
            ""
        };
        fail!("the range from {low:?} to {high:?} must ascend, and have a finite width{advice}");
    }
    let round: fn(f64) -> f64 =
        with_element!(precision, T => |real| T::nearest(Scalar::Float(real)).scalar().real());
    let margin = if low == high { 0.5 } else { 0.0 };
    let (low, high) = (round(low - margin), round(high + margin));
    let step = round(round(high - low) / round(count as f64));
    let edge = move |at| match at == count {
        true => high,
        false => round(round(round(at as f64) * step) + low),
    };
    let edges = widen(&generated("edges", &[count + 1], 5.0, edge), dtype);
    if has_step(engine, &edges, Comparison::Ge)? {
        fail!("{dtype} cannot tell {count} bins apart between {low:?} and {high:?}");
    }
    Ok(edges)
}

/// Whether any entry of a list compares so with the next.
fn has_step(engine: &Engine, list: &Tensor, comparison: Comparison) -> Result<bool> {
    let len = list.count();
    let (earlier, later) = (list.narrowed(0, 0..len - 1), list.narrowed(0, 1..len));
    let any = reduce(
        Reduction::Any,
        &compared(engine, comparison, &earlier, &later)?,
        None,
        false,
    )?;
    Ok(any.scalars(engine)?[0] == Scalar::Bool(true))
}

fn check_weights(a: &Tensor, weights: Option<&Tensor>) -> Result<()> {
    let Some(weights) = weights else {
        return Ok(());
    };
    if weights.shape() != a.shape() {
        let (own, theirs) = (listed(a.shape()), listed(weights.shape()));
        fail!("the weights have shape {theirs}, but need that of the values, {own}");
    }
    if weights.dtype().kind() == Kind::Complex {
        fail!("the weights must be real, not {}", weights.dtype());
    }
    Ok(())
}

/// The least and the greatest value, if there are any.
fn extremes(engine: &Engine, a: &Tensor) -> Result<Option<[Scalar; 2]>> {
    if a.count() == 0 {
        return Ok(None);
    }
    let extreme = |which| Ok(flattened(&reduce(which, a, None, false)?)) as Result<Tensor>;
    // Nothing but the pair may hold the two, or each would be kept by a plan of its own.
    let pair = joined(&[extreme(Reduction::Min)?, extreme(Reduction::Max)?], 0)?;
    let both = pair.scalars(engine)?;
    Ok(Some([both[0], both[1]]))
}

/// For each number below `len`, how often it is in the `int64` list `bins`, or the sum of the
/// weights that it has there. If memory cannot hold all the totals, the bins are sorted first.
fn totals(engine: &Engine, bins: &Tensor, weights: Option<&Tensor>, len: usize) -> Result<Tensor> {
    let mut weights = weights.map(flattened);
    let grouping = if len <= engine.budget.working / 4 / size_of::<u64>() || bins.count() == 0 {
        Grouping::unsurveyed(bins, len)
    } else {
        if let Some(weights) = &mut weights {
            *weights = gather(engine, weights, &argsort(bins, 0, false)?, 0)?;
        }
        Grouping::surveyed(engine, &sort(bins, 0, false)?, len)?
    };
    match weights {
        Some(weights) => grouping.fold(&weights, 0, GroupStatistic::Sum, Nans::Propagate),
        None => grouping.sizes(),
    }
}

fn integer(value: i64) -> Tensor {
    Tensor::scalar(DType::I64, Scalar::Int(value))
}

fn compared(engine: &Engine, comparison: Comparison, a: &Tensor, b: &Tensor) -> Result<Tensor> {
    compare(engine, comparison, &a.clone().into(), &b.clone().into())
}
