//! `check`: conditions on shape, dtype and values.

use std::cmp::Ordering;

use serde_json::json;

use super::junit::Status;
use super::unrounded::unrounded;
use super::words::header;
use super::{Console, Examine, Reporting, Style, Survey, Verdict};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Engine, executor::Flow};
use crate::error::{Error, Result, fail};
use crate::exec::{Block, Pass, box_to_judge};
use crate::format::{Entry, RawSpec};
use crate::graph::Tensor;
use crate::kernel::extreme::{Ordered, range, with_ordered};
use crate::kernel::vectorized;
use crate::labels::Array;
use crate::layout::{Dims, Region, Share};
use crate::ops::cast::widen;
use crate::phrases::{counted, listed, shown};

/// The conditions on every value. Both bounds are inclusive, and NaN fails either.
#[derive(Debug, Clone, Copy, Default)]
pub struct ValueLimits {
    pub finite: bool,
    pub min: Option<Scalar>,
    pub max: Option<Scalar>,
}

/// `--raw` with a length of -1, under which an empty file is an array of no elements.
pub struct UnsizedRaw {
    /// The dtype and shape of that array. `None` after `then`, which may have changed them.
    header: Option<(DType, Dims)>,
}

impl UnsizedRaw {
    /// The header that an empty file would have. `None` if `spec` gives the shape in full.
    pub fn of(spec: RawSpec, follows_then: bool) -> Option<Self> {
        let shape = spec
            .lengths
            .iter()
            .map(|&len| len.max(0) as usize)
            .collect();
        let header = (!follows_then).then_some((spec.dtype, shape));
        spec.lengths.contains(&-1).then_some(Self { header })
    }

    fn found_nothing(&self, dtype: &str, shape: &[usize]) -> bool {
        match &self.header {
            Some(empty) => empty.0.name() == dtype && empty.1[..] == *shape,
            None => shape.contains(&0),
        }
    }
}

/// What every tensor must meet.
pub struct Conditions {
    /// `None` stands for any length.
    pub shape: Option<Vec<Option<usize>>>,
    pub dtype: Option<DType>,
    pub limits: ValueLimits,
    pub unsized_raw: Option<UnsizedRaw>,
    /// The part of the values of each tensor that is looked at.
    pub share: Option<Share>,
}

/// Tells which tensors fail their conditions, and counts them.
pub struct CheckReport<'a> {
    reporting: &'a mut Reporting,
    checked: usize,
    failed: usize,
}

/// The conditions that one tensor fails. Empty if it passes.
#[derive(Default)]
pub struct Faults {
    reasons: Vec<String>,
    first_bad_index: Option<Dims>,
}

impl Faults {
    fn json(&self, name: &str) -> serde_json::Value {
        json!({
            "name": name,
            "ok": self.reasons.is_empty(),
            "reasons": self.reasons,
            "index": self.first_bad_index.as_deref(),
        })
    }
}

impl ValueLimits {
    /// Whether there is any condition on the values.
    pub fn any(self) -> bool {
        self.finite || self.min.is_some() || self.max.is_some()
    }

    /// A bound is rounded to a float dtype, as a literal is in `le`: float32's 0.1 is not above
    /// `--max 0.1`.
    fn for_dtype(self, dtype: DType) -> Self {
        let round = |bound: Scalar| {
            Some(Scalar::read(dtype, &bound.to_bytes(dtype)))
                .filter(|near| near.is_finite())
                .unwrap_or(bound)
        };
        if dtype.kind() == Kind::Float {
            Self {
                min: self.min.map(round),
                max: self.max.map(round),
                ..self
            }
        } else {
            self
        }
    }

    fn complaint(self, value: Scalar, dtype: DType) -> Option<String> {
        let breaks = |bound: Option<Scalar>, side| {
            bound.filter(|&bound| value.compare(bound).is_none_or(|order| order == side))
        };
        let text = |bound: Scalar| {
            bound.text(if Scalar::read(dtype, &bound.to_bytes(dtype)) == bound {
                dtype
            } else {
                DType::F64
            })
        };
        (self.finite && !value.is_finite())
            .then(|| "is not finite".into())
            .or_else(|| {
                breaks(self.min, Ordering::Less).map(|min| format!("is not at least {}", text(min)))
            })
            .or_else(|| {
                breaks(self.max, Ordering::Greater)
                    .map(|max| format!("is not at most {}", text(max)))
            })
    }

    /// The first bad value and its row-major position.
    fn search(self, engine: &Engine, tensor: &Tensor) -> Result<Option<(usize, Scalar)>> {
        let (tensor, mut found) = (widen(tensor, tensor.dtype().computed_as()), None);
        let dtype = tensor.dtype();
        let extremes = with_ordered!(dtype, T => extremes::<T> as fn(&[u8]) -> [Scalar; 2]);
        let is_bad = |value: Scalar| self.complaint(value, dtype).is_some();
        let first_bad = |block: &Block| {
            // If the extremes are good, so is everything between them.
            if extremes.is_some_and(|extremes| !extremes(&block.data[0]).into_iter().any(is_bad)) {
                return None;
            }
            let values = block.data[0]
                .chunks_exact(dtype.width())
                .map(|bytes| Scalar::read(dtype, bytes));
            block
                .flat
                .clone()
                .zip(values)
                .find(|&(_, value)| is_bad(value))
        };
        Pass::new(engine, Some("checking"), &[&tensor]).summarize(first_bad, |bad| {
            found = bad;
            if found.is_some() {
                Flow::Break(())
            } else {
                Flow::Continue(())
            }
        })?;
        Ok(found)
    }
}

fn extremes<T: Ordered>(bytes: &[u8]) -> [Scalar; 2] {
    vectorized!(range::<T>(bytemuck::cast_slice(bytes))).map(T::scalar)
}

impl<'a> CheckReport<'a> {
    /// A report of nothing yet. Fails if the conditions test nothing.
    pub fn new(conditions: &Conditions, reporting: &'a mut Reporting) -> Result<Self> {
        let (shape, dtype, limits) = (&conditions.shape, conditions.dtype, conditions.limits);
        if shape.is_none() && dtype.is_none() && !limits.any() {
            fail!("check: there is no condition; give --finite, --shape, --dtype, --min or --max");
        }
        if [limits.min, limits.max]
            .into_iter()
            .flatten()
            .any(Scalar::is_nan)
        {
            fail!("check: nan is no bound; --finite finds NaN");
        }
        Ok(Self {
            reporting,
            checked: 0,
            failed: 0,
        })
    }
}

impl Conditions {
    /// The index of the first value that breaks the limits, and the sentence that says how.
    fn first_bad_value(&self, engine: &Engine, array: &Array) -> Result<Option<(Dims, String)>> {
        let (dtype, has_bounds) = (
            array.tensor.dtype(),
            self.limits.min.or(self.limits.max).is_some(),
        );
        if dtype.kind() == Kind::Complex && has_bounds {
            fail!("{dtype} values have no order, so --min and --max do not apply");
        }
        let region = match self.share {
            Some(share) => {
                array.tensor.explain_whole(engine);
                box_to_judge(
                    share,
                    array.shape(),
                    array.labels().encoding.chunks.as_ref(),
                )
            }
            None => Some(Region::whole(array.tensor.shape())),
        };
        let Some(region) = region else {
            return Ok(None);
        };
        let search = |engine: &Engine, values: &Tensor| {
            let (dtype, limits) = (values.dtype(), self.limits.for_dtype(values.dtype()));
            let describe = |(at, value): (usize, Scalar)| {
                let index = region.index_of(at);
                let complaint = limits.complaint(value, dtype).unwrap_or_default();
                let reason = format!("{} at {} {complaint}", value.text(dtype), listed(&index));
                (index, reason)
            };
            Result::<_>::Ok(limits.search(engine, values)?.map(describe))
        };
        let values = array.tensor.boxed(&region);
        let integers = has_bounds.then(|| unrounded(engine, array, &region));
        match integers.transpose()?.flatten() {
            // Only the floats show a missing value, which fails any bound.
            Some(integers) => match search(&engine.for_first_look(), &values)? {
                None => search(engine, &integers),
                found => Ok(found),
            },
            None => search(engine, &values),
        }
    }
}

impl Examine for Conditions {
    type Finding = Faults;

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<Faults> {
        let mut faults = Faults::default();
        let entry = entry.readable()?;
        let (dtype, shape) = header(&entry);
        if let Some(raw) = &self.unsized_raw
            && raw.found_nothing(dtype, shape)
        {
            fail!(
                "there are no values, so nothing was checked; if that is right, give --raw the \
                 length 0 in place of -1"
            );
        }
        let fits = |wanted: &[Option<usize>]| {
            wanted.len() == shape.len()
                && wanted
                    .iter()
                    .zip(shape)
                    .all(|(wanted, len)| wanted.is_none_or(|n| n == *len))
        };
        if let Some(wanted) = self.shape.as_deref().filter(|wanted| !fits(wanted)) {
            let wanted: Vec<_> = wanted
                .iter()
                .map(|len| len.map_or("_".into(), |len| len.to_string()))
                .collect();
            faults.reasons.push(format!(
                "shape {} is not {}",
                listed(shape),
                listed(&wanted)
            ));
        }
        if let Some(wanted) = self.dtype.filter(|wanted| wanted.name() != dtype) {
            faults
                .reasons
                .push(format!("dtype {} is not {wanted}", shown(dtype)));
        }
        if self.limits.any()
            && let Some((index, reason)) = self.first_bad_value(engine, &entry.array()?)?
        {
            faults.reasons.push(reason);
            faults.first_bad_index = Some(index);
        }
        Ok(faults)
    }
}

impl Survey for CheckReport<'_> {
    type Finding = Faults;

    fn record(&mut self, console: &mut Console, name: &str, faults: Faults) -> Result<()> {
        let ok = faults.reasons.is_empty();
        (self.checked, self.failed) = (self.checked + 1, self.failed + usize::from(!ok));
        let message = faults.reasons.join("; ");
        if let Some(junit) = &mut self.reporting.junit {
            let failure = Status::Failed {
                kind: "check",
                message: message.clone(),
                details: Vec::new(),
            };
            junit.add(name, if ok { Status::Passed } else { failure });
        }
        let is_listed = !ok || !self.reporting.failures_only;
        if let Some(markdown) = self.reporting.markdown.as_mut().filter(|_| is_listed) {
            markdown.add(name, (!ok).then_some("failed"), &message);
        }
        match (ok, self.reporting.json) {
            (true, json) if !json || self.reporting.failures_only => Ok(()),
            (_, true) => console.json(&faults.json(name)),
            (_, false) => {
                let name = console.styled(Style::Bad, shown(name));
                console.row(&format!("{name}:"), &message)
            }
        }
    }

    fn record_error(&mut self, console: &mut Console, name: &str, error: &Error) -> Result<()> {
        if let Some(junit) = &mut self.reporting.junit {
            junit.add(name, Status::Error(error.to_string()));
        }
        if let Some(markdown) = &mut self.reporting.markdown {
            markdown.add(name, Some("unreadable"), &error.to_string());
        }
        if !self.reporting.json {
            return Ok(());
        }
        let faults = Faults {
            reasons: vec!["unreadable".into()],
            first_bad_index: None,
        };
        let mut object = faults.json(name);
        object["error"] = error.to_string().into();
        console.json(&object)
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        let counts = format!(
            "{} checked, {} failed",
            counted(self.checked, "tensor"),
            self.failed
        );
        self.reporting
            .markdown
            .iter_mut()
            .for_each(|it| it.conclude(&counts));
        if !self.reporting.json && self.checked > 0 {
            console.line(counts)?;
        }
        console.flush()?;
        Ok(if self.failed == 0 {
            Verdict::Fine
        } else {
            Verdict::Found
        })
    }
}
