//! `check`: conditions on shape, dtype and values.

use std::cmp::Ordering;

use serde_json::json;

use super::{Console, Style, Survey, Verdict};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Block, Engine, Pass, Tensor, executor::Flow};
use crate::error::{Result, fail};
use crate::format::Entry;
use crate::kernel::extreme::{Ordered, range, with_ordered};
use crate::kernel::vectorized;
use crate::layout::{Dims, unravel};
use crate::ops::cast::widen;
use crate::phrases::{counted, listed, shown};

#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    pub finite: bool,
    pub min: Option<Scalar>,
    pub max: Option<Scalar>,
}

pub struct Check {
    /// `None` stands for any length.
    shape: Option<Vec<Option<usize>>>,
    dtype: Option<DType>,
    limits: Limits,
    json: bool,
    checked: usize,
    failed: usize,
}

#[derive(Default)]
pub struct Faults {
    reasons: Vec<String>,
    first_bad_index: Option<Dims>,
}

impl Limits {
    fn any(self) -> bool {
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
        let (tensor, mut found) = (widen(engine, tensor, tensor.dtype().computed_as())?, None);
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

impl Check {
    pub fn new(
        shape: Option<Vec<Option<usize>>>,
        dtype: Option<DType>,
        limits: Limits,
        json: bool,
    ) -> Result<Self> {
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
            shape,
            dtype,
            limits,
            json,
            checked: 0,
            failed: 0,
        })
    }
}

impl Survey for Check {
    type Finding = Faults;

    fn examine(&self, engine: &Engine, entry: Entry) -> Result<Faults> {
        let mut faults = Faults::default();
        let (dtype, shape) = match &entry {
            Entry::Value(value) => (value.tensor.dtype().name(), value.tensor.shape()),
            Entry::Unsupported { dtype, shape, .. } => (dtype.as_str(), shape.as_slice()),
        };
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
        if self.limits.any() {
            let tensor = entry.value()?.tensor;
            let (dtype, limits) = (tensor.dtype(), self.limits.for_dtype(tensor.dtype()));
            if dtype.kind() == Kind::Complex && limits.min.or(limits.max).is_some() {
                fail!("{dtype} values have no order, so --min and --max do not apply");
            }
            if let Some((at, value)) = limits.search(engine, &tensor)? {
                let (index, complaint) = (
                    unravel(at, tensor.shape()),
                    limits.complaint(value, dtype).unwrap_or_default(),
                );
                faults.reasons.push(format!(
                    "{} at {} {complaint}",
                    value.text(dtype),
                    listed(&index)
                ));
                faults.first_bad_index = Some(index);
            }
        }
        Ok(faults)
    }

    fn record(&mut self, console: &mut Console, name: &str, faults: Faults) -> Result<()> {
        let ok = faults.reasons.is_empty();
        (self.checked, self.failed) = (self.checked + 1, self.failed + usize::from(!ok));
        match ok {
            _ if self.json => console.json(
                &json!({"name": name, "ok": ok, "reasons": faults.reasons, "index": faults.first_bad_index.as_deref()}),
            ),
            true => Ok(()),
            false => {
                console.line(format_args!("{}: {}", console.styled(Style::Bad, shown(name)), faults.reasons.join("; ")))
            }
        }
    }

    fn finish(&mut self, console: &mut Console) -> Result<Verdict> {
        if !self.json && self.checked > 0 {
            console.line(format_args!(
                "{} checked, {} failed",
                counted(self.checked, "tensor"),
                self.failed
            ))?;
        }
        Ok(if self.failed == 0 {
            Verdict::Fine
        } else {
            Verdict::Found
        })
    }
}
