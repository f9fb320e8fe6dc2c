//! The steps that compute new values.

use std::collections::HashMap;

use super::{Case, Step, commas};
use crate::model::{Array, indices, with};

impl Case<'_> {
    pub(super) fn scan(&mut self, a: &Array) -> Step {
        let (axis, reverse, exclusive) =
            (self.axis(a)?, self.rng.u8(..4) == 0, self.rng.u8(..4) == 0);
        let product = a.dtype == "b1" && self.rng.bool();
        let mut walk = indices(&a.shape);
        if reverse {
            walk.reverse();
        }
        let (mut totals, mut values) = (HashMap::new(), HashMap::new());
        for index in walk {
            let total = totals.entry(with(&index, axis, 0));
            let total = total.or_insert(if product { 1.0 } else { 0.0 });
            let (before, value) = (*total, a.at(&index));
            *total = if product {
                before * value
            } else {
                before + value
            };
            values.insert(index, if exclusive { before } else { *total });
        }
        let result = Array::from_fn(a.accumulated(), &a.shape, |index| values[index]);
        let flags = format!(
            "{}{}",
            if reverse { " --reverse" } else { "" },
            if exclusive { " --exclusive" } else { "" }
        );
        Some((
            format!(
                "{} --axis {axis}{flags}",
                if product { "cumprod" } else { "cumsum" }
            ),
            result.rounded(),
        ))
    }

    pub(super) fn triangle(&mut self, a: &Array) -> Step {
        let (row, k, lower) = (
            a.shape.len().checked_sub(2)?,
            self.rng.i64(-3..4),
            self.rng.bool(),
        );
        let result = Array::from_fn(a.dtype, &a.shape, |index| {
            let diagonal = index[row + 1] as i64 - index[row] as i64;
            if (lower && diagonal <= k) || (!lower && diagonal >= k) {
                a.at(index)
            } else {
                0.0
            }
        });
        Some((
            format!("{} -k {k}", if lower { "tril" } else { "triu" }),
            result,
        ))
    }

    pub(super) fn reduce(&mut self, a: &Array) -> Step {
        let name = self.pick(&["sum", "min", "max", "argmax", "any"]);
        let first = self
            .axis(a)
            .filter(|_| !a.values.is_empty() && (name == "sum" || !a.is_complex()))?;
        let axes: Vec<_> = (0..a.shape.len())
            .filter(|&axis| axis == first || (name != "argmax" && self.rng.bool()))
            .collect();
        let part = |reduced: bool| {
            (0..a.shape.len())
                .map(|axis| {
                    if axes.contains(&axis) == reduced {
                        a.shape[axis]
                    } else {
                        1
                    }
                })
                .collect::<Vec<_>>()
        };
        let dtype = match name {
            "sum" => a.accumulated(),
            "argmax" => "i8",
            "any" => "b1",
            _ => a.dtype,
        };
        let result = Array::from_fn(dtype, &part(false), |kept| {
            let value = |index: &Vec<usize>| {
                a.at(&index
                    .iter()
                    .zip(kept)
                    .map(|(a, b)| a + b)
                    .collect::<Vec<_>>())
            };
            let values: Vec<_> = indices(&part(true)).iter().map(value).collect();
            let max = values.iter().copied().fold(-f64::INFINITY, f64::max);
            let first_nan = values.iter().position(|value| value.is_nan());
            match name {
                "min" | "max" if first_nan.is_some() => f64::NAN,
                "argmax" if let Some(at) = first_nan => at as f64,
                "sum" => values.iter().fold(0.0, |total, value| total + value),
                "min" => values.iter().copied().fold(f64::INFINITY, f64::min),
                "max" => max,
                "argmax" => values.iter().position(|&value| value == max).unwrap() as f64,
                _ => values.iter().any(|&value| value != 0.0).into(),
            }
        });
        Some((
            format!(
                "{name} --axis '{}' --keepdims",
                commas(&axes).trim_matches(['[', ']'])
            ),
            result.rounded(),
        ))
    }

    pub(super) fn elementwise(&mut self, a: &Array) -> Step {
        let (other, mask) = (
            self.broadcastable(a.dtype, &a.shape),
            self.broadcastable("b1", &a.shape),
        );
        let each = |dtype, op: &dyn Fn(&[usize]) -> f64| {
            Array::from_fn(dtype, &a.shape, |index| op(index)).rounded()
        };
        let operand = self.operand(&other);
        Some(match self.rng.u8(..6) {
            0 => (
                format!("where {} {operand}", self.operand(&mask)),
                each(a.dtype, &|at| {
                    if mask.at(at) == 1.0 {
                        a.at(at)
                    } else {
                        other.at(at)
                    }
                }),
            ),
            1 => (
                format!("ne {operand}"),
                each("b1", &|at| (a.at(at) != other.at(at)).into()),
            ),
            2 if a.dtype != "b1" => (
                format!("add {operand}"),
                each(a.dtype, &|at| a.at(at) + other.at(at)),
            ),
            _ if a.is_complex() => return None,
            3 => (
                format!("maximum {operand}"),
                each(a.dtype, &|at| match (a.at(at), other.at(at)) {
                    (x, y) if x.is_nan() || x > y => x,
                    (_, y) => y,
                }),
            ),
            4 if a.is_whole() && !a.shape.is_empty() => {
                let found: Vec<_> = indices(&a.shape)
                    .into_iter()
                    .filter(|index| a.at(index) != 0.0)
                    .collect();
                (
                    "nonzero".into(),
                    Array::from_fn("i8", &[found.len(), a.shape.len()], |at| {
                        found[at[0]][at[1]] as f64
                    }),
                )
            }
            _ => self.pick(&[
                ("cast f32".to_owned(), each("f4", &|at| a.at(at))),
                ("cast bf16".into(), each("V2", &|at| a.at(at))),
            ]),
        })
    }
}
