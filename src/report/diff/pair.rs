//! Comparing one pair. Nothing here prints, or knows of other pairs.

use super::criteria::{Criteria, Rules};
use super::hints;
use super::outcome::{Evidence, Measured, PairOutcome, Reason};
use super::tally::{Mismatch, Tally};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::box_to_judge;
use crate::format::{Declaration, Entry, Verbatim};
use crate::graph::Tensor;
use crate::kernel::compare::Tolerance;
use crate::labels::Array;
use crate::labels::compare::{ComparedAttributes, in_time_units_of, label_difference, order_like};
use crate::layout::{Region, Share, count};
use crate::ops::elementwise::Comparison;
use crate::ops::formula::Formula;
use crate::ops::reduce::{Reduction, reduce};
use crate::ops::statistics::without_nans;
use crate::phrases::{listed, shown};
use crate::report::unrounded::{stored_integers, unrounded};
use crate::report::words::{header, signature};

/// How one pair is to be compared.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    pub criteria: Criteria,
    pub ignore_dtype: bool,
    pub attributes: ComparedAttributes,
    /// Whether to look for the cause of a difference, which may read both sides again.
    pub explain: bool,
    pub share: Option<Share>,
}

/// Compares GOT with EXPECTED. The outcome holds only if the inputs then close without an error.
pub fn compare(engine: &Engine, sides: [Entry; 2], settings: Settings) -> Result<PairOutcome> {
    match &sides {
        [Entry::Array(got), Entry::Array(expected)] => by_labels(engine, got, expected, settings),
        _ if settings.share.is_some_and(|share| share.index > 0) => Ok(elsewhere()),
        _ => by_bytes(engine, sides, settings),
    }
}

fn elsewhere() -> PairOutcome {
    PairOutcome {
        evidence: Evidence::Elsewhere,
        ..PairOutcome::default()
    }
}

/// Text without a dtype, as it is compared with `other`.
fn beside(engine: &Engine, value: &Array, other: &Array, exact: bool) -> Result<Tensor> {
    let (Some(text), None) = (&value.untyped, &other.untyped) else {
        return Ok(value.tensor.clone());
    };
    let dtype = other.tensor.dtype();
    match dtype.kind() {
        Kind::Complex if value.tensor.shape() == [other.tensor.shape(), &[2]].concat() => {
            (text.reread)(engine, if exact { dtype } else { DType::C128 })
        }
        Kind::Float | Kind::Complex
            if exact && text.kind == Kind::Float && dtype.component() != DType::F64 =>
        {
            (text.reread)(engine, dtype.component())
        }
        _ => Ok(value.tensor.clone()),
    }
}

/// Matches the axes by name and times as instants, and then compares the values and the labels.
fn by_labels(
    engine: &Engine,
    got: &Array,
    expected: &Array,
    mut settings: Settings,
) -> Result<PairOutcome> {
    let is_by_name = got.is_matched_by_name() && expected.is_matched_by_name();
    let mut got = match is_by_name.then(|| order_like(got, expected)).flatten() {
        Some(order) if !order.is_sorted() => got.permuted(engine, &order)?,
        _ => got.clone(),
    };
    let is_comparable =
        got.shape() == expected.shape() && settings.share.is_none_or(|it| it.index == 0);
    let difference =
        is_comparable.then(|| label_difference(engine, [&got, expected], settings.attributes));
    let difference = difference.transpose()?.flatten();
    let mut expected = expected.clone();
    let has_integers =
        |it: &Array| stored_integers(it).is_some() || it.tensor.dtype().kind() == Kind::Integer;
    if got
        .time_units()
        .is_some_and(|units| Some(units) == expected.time_units())
        && has_integers(&got)
        && has_integers(&expected)
    {
        // Whole numbers of one unit are the same instant only if they are equal.
        settings.ignore_dtype = true;
    } else if let Some(times) = in_time_units_of(engine, &got, &expected)? {
        (got.tensor, settings.ignore_dtype) = (times, true);
        for side in [&mut got, &mut expected] {
            side.labels_mut().encoding.packed = None;
        }
    }
    settings.explain &= difference.is_none();
    let mut outcome = by_value(engine, &got, &expected, settings)?;
    if outcome.reason.is_none() && may_hide_difference([&got, &expected], settings.criteria) {
        fail!(
            Unsupported,
            "the values agree as float64, but the text has integers that lose digits in it; \
             compare those with --read-as int64 and --columns, or accept that with --rtol 1e-15"
        );
    }
    if let Some(difference) = difference {
        (outcome.reason, outcome.label_difference) = (Some(Reason::Labels), difference);
    }
    Ok(outcome)
}

/// Whether the integers of a text were rounded, the other side may hold others that round alike,
/// and no relative tolerance makes that harmless.
fn may_hide_difference(sides: [&Array; 2], criteria: Criteria) -> bool {
    let is_rounded = |side: &&Array| {
        side.untyped
            .as_ref()
            .is_some_and(|it| it.has_rounded_integers)
    };
    let is_binary_float =
        |side: &&Array| side.untyped.is_none() && side.tensor.dtype().kind() >= Kind::Float;
    let is_relative = criteria.rtol.is_some_and(|rtol| rtol > 0.0)
        || criteria.ulp.is_some_and(|steps| steps > 0)
        || criteria.judges_whole();
    sides.iter().any(is_rounded) && !sides.iter().any(is_binary_float) && !is_relative
}

fn by_value(
    engine: &Engine,
    got: &Array,
    expected: &Array,
    settings: Settings,
) -> Result<PairOutcome> {
    let criteria = settings.criteria;
    let rules = Rules {
        criteria,
        any_dtype: settings.ignore_dtype || got.untyped.is_some() || expected.untyped.is_some(),
    };
    let mut outcome = compare_headings(got, expected);
    compare_row_names(got, expected, &mut outcome);
    if outcome.reason.is_some() {
        return Ok(outcome);
    }
    let mut sides = [
        beside(engine, got, expected, criteria.is_exact())?,
        beside(engine, expected, got, criteria.is_exact())?,
    ];
    let mut region = Region::whole(sides[0].shape());
    if let Some(share) = settings
        .share
        .filter(|_| sides[0].shape() == sides[1].shape())
    {
        sides.iter().for_each(|side| side.explain_whole(engine));
        let own = match criteria.judges_whole() || got.tensor.shape() != expected.tensor.shape() {
            true => Some(region).filter(|_| share.index == 0),
            false => {
                let chunks = [got, expected]
                    .iter()
                    .find_map(|it| it.labels().encoding.chunks.as_ref());
                box_to_judge(share, got.shape(), chunks)
            }
        };
        let Some(own) = own else {
            return Ok(elsewhere());
        };
        region = own;
    }
    let descriptions = sides.each_ref().map(signature);
    if sides[0].shape() == sides[1].shape() {
        sides = sides.map(|side| side.boxed(&region));
    }
    let are_alike = sides[0].shape() == sides[1].shape();
    let exact = match are_alike {
        true => exact_sides(engine, [got, expected], &sides, &region, criteria)?,
        false => None,
    };
    let first_look = (settings.explain || exact.is_some()).then(|| engine.for_first_look());
    let engine = first_look.as_ref().unwrap_or(engine);
    let labelled = if expected.labels().coordinates.is_empty() {
        got
    } else {
        expected
    };
    let [got, expected] = &sides;
    let tally_of = |sides: &[Tensor; 2]| Tally::of(engine, sides.each_ref(), criteria.tolerance());
    let mut tally = are_alike.then(|| tally_of(&sides)).transpose()?;
    let (mut dtypes, mut explain) = (sides.each_ref().map(Tensor::dtype), settings.explain);
    // Only the floats show whether the same values are missing.
    if let (Some(exact), Some(rounded)) = (&exact, &mut tally)
        && rounded.summary.not_finite == 0
    {
        let mismatches = rounded.summary.mismatches;
        (*rounded, dtypes) = (tally_of(exact)?, exact.each_ref().map(Tensor::dtype));
        // Hints are confirmed on the floats, which must not hide a difference.
        explain &= rounded.summary.mismatches == mismatches;
    }
    outcome.descriptions = descriptions;
    outcome.reason = match &tally {
        None => Some(Reason::Shape),
        Some(_) if !rules.dtypes_agree(got.dtype(), expected.dtype()) => Some(Reason::Dtype),
        Some(tally) => (!criteria.accept(&tally.summary)).then_some(Reason::Values),
    };
    if explain && outcome.reason.is_some() {
        (outcome.hints, outcome.remarks) =
            hints::search(engine, got, expected, rules, tally.as_ref())?;
    }
    if let Some(tally) = tally {
        let place = |worst: &Mismatch| labelled.place_of(engine, &region.index_of(worst.at));
        let places = tally.worst.iter().map(place).collect::<Result<_>>()?;
        outcome.evidence = Evidence::Values(Box::new(Measured {
            dtypes,
            region,
            criteria,
            tally,
            places,
        }));
    }
    Ok(outcome)
}

/// The two `sides`, which are a box of each array, with the stored integers in place of any that
/// reading has rounded, and 0 in place of NaN. `None` if nothing was rounded, or if the other side is
/// floats that cannot tell: decimals from text, or any under `--ulp`.
fn exact_sides(
    engine: &Engine,
    arrays: [&Array; 2],
    sides: &[Tensor; 2],
    region: &Region,
    criteria: Criteria,
) -> Result<Option<[Tensor; 2]>> {
    let is_approximate = |array: &&Array| {
        array.tensor.dtype().kind() >= Kind::Float
            && stored_integers(array).is_none()
            && (array.untyped.is_some() || criteria.ulp.is_some())
    };
    if arrays.iter().any(is_approximate) {
        return Ok(None);
    }
    let [got, expected] = arrays.map(|array| unrounded(engine, array, region));
    let (got, expected) = (got?, expected?);
    if got.is_none() && expected.is_none() {
        return Ok(None);
    }
    let exact = |integers: Option<Tensor>, side| {
        integers.map_or_else(|| without_nans(engine, side, 0.0), Ok)
    };
    Ok(Some([exact(got, &sides[0])?, exact(expected, &sides[1])?]))
}

/// Tables of one shape with their columns in another order differ, even if the numbers do not.
fn compare_headings(got: &Array, expected: &Array) -> PairOutcome {
    let (Some(ours), Some(theirs)) = (&got.labels().headings, &expected.labels().headings) else {
        return PairOutcome::default();
    };
    let Some(first) = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at))
    else {
        return PairOutcome::default();
    };
    let [our_name, their_name] = [ours, theirs].map(|names| match names.get(first) {
        Some(name) => format!("'{}'", shown(name)),
        None => "nothing".into(),
    });
    let [our_set, their_set] = [ours, theirs].map(|names| {
        let mut names: Vec<_> = names.iter().collect();
        names.sort();
        names
    });
    if our_set == their_set && got.tensor.shape() == expected.tensor.shape() {
        return PairOutcome {
            descriptions: [format!("{our_name} as column {first}"), their_name],
            remarks: vec!["the names are the same; --columns reads both in one order".into()],
            ..PairOutcome::because(Reason::Columns)
        };
    }
    let note = format!(
        "the headers differ: column {first} is {our_name} in GOT and {their_name} in EXPECTED; \
         columns are compared by position"
    );
    PairOutcome {
        notes: vec![note],
        ..PairOutcome::default()
    }
}

/// Tables whose index columns have the same names in another order differ too.
fn compare_row_names(got: &Array, expected: &Array, outcome: &mut PairOutcome) {
    let (Some(ours), Some(theirs)) = (got.labels().row_names, expected.labels().row_names) else {
        return;
    };
    if ours == theirs || outcome.reason.is_some() || got.shape() != expected.shape() {
        return;
    }
    if ours.in_any_order == theirs.in_any_order {
        outcome.reason = Some(Reason::Labels);
        outcome.label_difference = "the index has the same names in another order; \
            sort the rows, or pair them by position with --columns 1:"
            .into();
    } else {
        (outcome.notes).push("the indices differ; rows are compared by position".into());
    }
}

/// Whether two sides are strings of which one has no width of its own, but was padded to its longest.
fn may_differ_in_padding(sides: [&Verbatim; 2]) -> bool {
    let is_strings = |side: &&Verbatim| matches!(&side.declaration, Declaration::Npy(code) if code.starts_with("'|S"));
    let is_padded = |side: &&Verbatim| {
        let strings = side.strings.as_ref();
        strings.is_some_and(|it| !it.labels().encoding.has_fixed_strings)
    };
    sides.iter().all(is_strings) && sides.iter().any(is_padded)
}

/// How many bytes differ between two lists of so many strings, once the narrower are padded with zeros.
fn differing_in_strings(engine: &Engine, sides: [&Verbatim; 2], strings: usize) -> Result<usize> {
    let mut sides = sides.map(|it| {
        it.bytes
            .reshaped(&[strings, it.bytes.count() / strings.max(1)])
    });
    if sides[0].count() > sides[1].count() {
        sides.reverse();
    }
    let [narrow, wide] = &sides;
    let (shared, width) = (narrow.shape()[1], wide.shape()[1]);
    let (head, tail) = (wide.narrowed(1, 0..shared), wide.narrowed(1, shared..width));
    let zeros = Tensor::scalar(DType::U8, Scalar::Int(0)).broadcast(tail.shape())?;
    let in_head = Tally::of(
        &engine.for_first_look(),
        [narrow, &head],
        Tolerance::default(),
    )?;
    let in_tail = Tally::of(engine, [&zeros, &tail], Tolerance::default())?;
    Ok(in_head.summary.mismatches + in_tail.summary.mismatches)
}

/// A tally with a mismatch for each of so many elements in which any byte differs.
fn tally_of_elements(engine: &Engine, sides: [&Verbatim; 2], elements: usize) -> Result<Tally> {
    let [got, expected] =
        sides.map(|it| it.bytes.reshaped(&[elements, it.bytes.count() / elements]));
    let bytes_differ = Formula(engine).compare(got, Comparison::Ne, expected)?;
    let differs = reduce(Reduction::Any, &bytes_differ, Some(&[1]), false)?;
    let never = Tensor::of_bytes(DType::Bool, &[0]).broadcast(&[elements])?;
    Tally::of(engine, [&differs, &never], Tolerance::default())
}

/// For a pair of which at least one side cannot be computed on. No tolerance applies.
fn by_bytes(engine: &Engine, sides: [Entry; 2], settings: Settings) -> Result<PairOutcome> {
    let [(got_dtype, got_shape), (expected_dtype, expected_shape)] = sides.each_ref().map(header);
    let mut outcome = PairOutcome {
        descriptions: [(got_dtype, got_shape), (expected_dtype, expected_shape)]
            .map(|(dtype, shape)| format!("{} {}", shown(dtype), listed(shape))),
        ..PairOutcome::default()
    };
    if got_shape != expected_shape {
        outcome.reason = Some(Reason::Shape);
        return Ok(outcome);
    }
    let same_dtype = got_dtype == expected_dtype;
    let [got, expected] = sides.each_ref().map(|side| match side {
        Entry::Unsupported { data, .. } => data.as_ref(),
        Entry::Array(_) => None,
    });
    match (got, expected) {
        (Some(got), Some(expected))
            if got.declaration == expected.declaration
                && got.bytes.shape() == expected.bytes.shape()
                && count(got_shape) > 1
                && got.bytes.count() > count(got_shape)
                && got.bytes.count().is_multiple_of(count(got_shape)) =>
        {
            let tally = tally_of_elements(engine, [got, expected], count(got_shape))?;
            outcome.reason = (tally.summary.mismatches > 0).then_some(Reason::Values);
            let first = tally.worst.first().map_or(0, |it| it.at);
            outcome.evidence = Evidence::Elements {
                differing: tally.summary.mismatches,
                all: count(got_shape),
                first: Region::whole(got_shape).index_of(first),
            };
        }
        (Some(got), Some(expected)) if got.declaration == expected.declaration => {
            let all = got.bytes.count().max(expected.bytes.count());
            let differing = if got.bytes.shape() == expected.bytes.shape() {
                let sides = [&got.bytes, &expected.bytes];
                Tally::of(engine, sides, Tolerance::default())?
                    .summary
                    .mismatches
            } else {
                all
            };
            outcome.reason = (differing > 0).then_some(Reason::Values);
            outcome.evidence = Evidence::Bytes { differing, all };
        }
        (Some(got), Some(expected)) if may_differ_in_padding([got, expected]) => {
            let differing = differing_in_strings(engine, [got, expected], count(got_shape))?;
            let all = got.bytes.count().max(expected.bytes.count());
            outcome.reason = (differing > 0).then_some(Reason::Values);
            outcome.evidence = Evidence::Bytes { differing, all };
        }
        (Some(_), Some(_)) if !settings.ignore_dtype => outcome.reason = Some(Reason::Dtype),
        _ if !same_dtype && !settings.ignore_dtype => outcome.reason = Some(Reason::Dtype),
        // Only the values could tell, and one side has none to give.
        _ => sides
            .into_iter()
            .try_for_each(|side| side.array().map(drop))?,
    }
    Ok(outcome)
}
