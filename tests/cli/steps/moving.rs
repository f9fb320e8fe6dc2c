//! The steps that only put values in other places.

use super::{Case, Step, commas};
use crate::model::{Array, with};

/// What a slice takes from one axis. An index drops the axis.
struct Taken {
    indices: Vec<usize>,
    dropped: bool,
}

impl Case<'_> {
    fn selection(&mut self, shape: &[usize]) -> (String, Vec<Taken>) {
        let item = |case: &mut Self, len: usize| {
            if len > 0 && case.rng.u8(..6) == 0 {
                let index = case.rng.usize(..len);
                return (
                    (index as i64 - case.pick(&[0, len as i64])).to_string(),
                    Taken {
                        indices: vec![index],
                        dropped: true,
                    },
                );
            }
            let (start, step) = (
                case.rng.usize(..=len / 2),
                case.pick(&[1i64, 1, 1, 2, 3, -1, -1, -2]),
            );
            let stop = case.rng.usize(len - len / 3..len + 2).max(start);
            let mut range: Vec<_> = (start..stop.min(len)).collect();
            if step < 0 {
                range.reverse();
            }
            let indices = range
                .into_iter()
                .step_by(step.unsigned_abs() as usize)
                .collect();
            (
                format!("{start}:{stop}:{step}"),
                Taken {
                    indices,
                    dropped: false,
                },
            )
        };
        let (words, taken): (Vec<_>, Vec<_>) = shape.iter().map(|&len| item(self, len)).unzip();
        (commas(&words), taken)
    }

    pub(super) fn slice(&mut self, a: &Array) -> Step {
        let (spec, taken) = self.selection(&a.shape);
        let lengths: Vec<_> = taken.iter().map(|axis| axis.indices.len()).collect();
        let mut result = a.moved(&lengths, |index| {
            index
                .iter()
                .zip(&taken)
                .map(|(&at, axis)| axis.indices[at])
                .collect()
        });
        result.shape = taken
            .iter()
            .filter(|axis| !axis.dropped)
            .map(|axis| axis.indices.len())
            .collect();
        Some((format!("slice '{spec}'"), result))
    }

    pub(super) fn slice_assign(&mut self, a: &Array) -> Step {
        let (spec, taken) = self.selection(&a.shape);
        let shape: Vec<_> = taken
            .iter()
            .filter(|axis| !axis.dropped)
            .map(|axis| axis.indices.len())
            .collect();
        let value = self.broadcastable(a.dtype, &shape);
        let result = Array::from_fn(a.dtype, &a.shape, |index| {
            let found: Option<Vec<_>> = index
                .iter()
                .zip(&taken)
                .map(|(at, axis)| axis.indices.iter().position(|i| i == at))
                .collect();
            let kept = |found: Vec<usize>| {
                found
                    .into_iter()
                    .zip(&taken)
                    .filter(|(_, axis)| !axis.dropped)
                    .map(|pair| pair.0)
                    .collect::<Vec<_>>()
            };
            found.map_or(a.at(index), |found| value.at(&kept(found)))
        });
        Some((
            format!("slice-assign '{spec}' {}", self.operand(&value)),
            result,
        ))
    }

    pub(super) fn permute(&mut self, a: &Array) -> Step {
        let mut order: Vec<_> = (0..a.shape.len()).collect();
        self.rng.shuffle(&mut order);
        let inverse: Vec<_> = (0..order.len())
            .map(|axis| order.iter().position(|&at| at == axis).unwrap())
            .collect();
        let shape: Vec<_> = order.iter().map(|&axis| a.shape[axis]).collect();
        let names = |axes: &[usize]| {
            axes.iter()
                .map(|axis| format!("a{axis}"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let words = self.pick(&[
            format!("permute '{}'", commas(&order)),
            format!("permute '{}' --inverse", commas(&inverse)),
            format!(
                "rearrange '{} -> {}'",
                names(&(0..order.len()).collect::<Vec<_>>()),
                names(&order)
            ),
        ]);
        Some((
            words,
            a.moved(&shape, |index| {
                inverse.iter().map(|&at| index[at]).collect()
            }),
        ))
    }

    pub(super) fn reshape(&mut self, a: &Array) -> Step {
        let (mut shape, mut rest) = (Vec::new(), Some(a.values.len()).filter(|&count| count > 0)?);
        for _ in 0..self.rng.usize(..3) {
            shape.push(self.pick(&(1..=rest).filter(|len| rest % len == 0).collect::<Vec<_>>()));
            rest /= shape[shape.len() - 1];
        }
        shape.push(rest);
        Some((
            format!("reshape '{}'", commas(&shape)),
            Array { shape, ..a.clone() },
        ))
    }

    pub(super) fn broadcast(&mut self, a: &Array) -> Step {
        let mut shape = vec![2; self.rng.usize(..2)];
        shape.extend(
            a.shape
                .iter()
                .map(|&len| if len == 1 { self.rng.usize(..4) } else { len }),
        );
        Some((
            format!("broadcast '{}'", commas(&shape)),
            a.moved(&shape, <[usize]>::to_vec),
        ))
    }

    /// The commands that pick a list of indices on one axis.
    pub(super) fn along_axis(&mut self, a: &Array) -> Step {
        let axis = self.axis(a).filter(|&axis| a.shape[axis] > 0)?;
        let (len, (before, after)) = (a.shape[axis], (self.rng.usize(..6), self.rng.usize(..6)));
        let mut some: Vec<_> = (0..self.pick(&[0, 1, 3, len, 2 * len]))
            .map(|_| self.rng.usize(..len))
            .collect();
        if self.rng.bool() {
            some.sort();
        }
        let list = Array::from_fn("i4", &[some.len()], |at| {
            some[at[0]] as f64 - self.pick(&[0, len]) as f64
        });
        let padded = (0..before + len + after).map(|at| at as i64 - before as i64);
        let bounce = |mut at: i64| {
            while len > 1 && !(0..len as i64).contains(&at) {
                at = if at < 0 {
                    -at
                } else {
                    2 * (len as i64 - 1) - at
                };
            }
            (at as usize).min(len - 1)
        };
        let (words, picks): (String, Vec<usize>) = match self.rng.u8(..9) {
            0..=2 => (format!("gather {}", self.operand(&list)), some),
            3 => (
                format!("delete {}", self.operand(&list)),
                (0..len).filter(|at| !some.contains(at)).collect(),
            ),
            4 => (
                format!("repeat {}", before % 4),
                (0..len * (before % 4))
                    .map(|at| at / (before % 4))
                    .collect(),
            ),
            5 => ("flip".into(), (0..len).rev().collect()),
            6 => (
                format!("pad {before},{after} --mode edge"),
                padded
                    .map(|at| at.clamp(0, len as i64 - 1) as usize)
                    .collect(),
            ),
            7 => (
                format!("pad {before},{after} --mode wrap"),
                padded
                    .map(|at| at.rem_euclid(len as i64) as usize)
                    .collect(),
            ),
            _ => (
                format!("pad {before},{after} --mode reflect"),
                padded.map(bounce).collect(),
            ),
        };
        let result = a.moved(&with(&a.shape, axis, picks.len()), |index| {
            with(index, axis, picks[index[axis]])
        });
        Some((format!("{words} --axis {axis}"), result))
    }

    pub(super) fn gather_along(&mut self, a: &Array) -> Step {
        let axis = self.axis(a).filter(|&axis| a.shape[axis] > 0)?;
        let picks = Array::from_fn("i8", &with(&a.shape, axis, self.rng.usize(1..5)), |_| {
            self.rng.usize(..a.shape[axis]) as f64
        });
        let result = a.moved(&picks.shape, |index| {
            with(index, axis, picks.at(index) as usize)
        });
        Some((
            format!("gather {} --along --axis {axis}", self.operand(&picks)),
            result,
        ))
    }

    pub(super) fn windows(&mut self, a: &Array) -> Step {
        let axis = self.axis(a).filter(|&axis| a.shape[axis] > 0)?;
        let (size, step, rank) = (
            self.rng.usize(1..=a.shape[axis].min(4)),
            self.rng.usize(1..4),
            a.shape.len(),
        );
        let shape = [
            &with(&a.shape, axis, (a.shape[axis] - size) / step + 1)[..],
            &[size],
        ]
        .concat();
        let result = a.moved(&shape, |index| {
            with(&index[..rank], axis, index[axis] * step + index[rank])
        });
        Some((
            format!("windows {size} --axis {axis} --step {step}"),
            result,
        ))
    }

    pub(super) fn tile(&mut self, a: &Array) -> Step {
        let reps: Vec<_> = a.shape.iter().map(|_| self.rng.usize(1..3)).collect();
        let shape: Vec<_> = a
            .shape
            .iter()
            .zip(&reps)
            .map(|(len, times)| len * times)
            .collect();
        Some((
            format!("tile '{}'", commas(&reps)),
            a.moved(&shape, |index| {
                index
                    .iter()
                    .zip(&a.shape)
                    .map(|(at, len)| at % len)
                    .collect()
            }),
        ))
    }

    pub(super) fn join(&mut self, a: &Array) -> Step {
        let (axis, stack) = (self.axis(a)?, self.rng.bool());
        let (mut first, len) = (a.clone(), self.rng.usize(..4));
        let mut second = Array::random(
            &mut self.rng,
            a.dtype,
            &if stack {
                a.shape.clone()
            } else {
                with(&a.shape, axis, len)
            },
        );
        let name = self.operand(&second);
        if stack {
            [&mut first, &mut second]
                .into_iter()
                .for_each(|part| part.shape.insert(axis, 1));
        }
        let border = first.shape[axis];
        let result = Array::from_fn(
            a.dtype,
            &with(&first.shape, axis, border + second.shape[axis]),
            |index| {
                if index[axis] < border {
                    first.at(index)
                } else {
                    second.at(&with(index, axis, index[axis] - border))
                }
            },
        );
        Some((
            format!(
                "{} {name} --axis {axis}",
                if stack { "stack" } else { "concat" }
            ),
            result,
        ))
    }

    pub(super) fn split_and_stack(&mut self, a: &Array) -> Step {
        let axis = self.axis(a).filter(|&axis| a.shape[axis] > 0)?;
        let how = self.pick(&["then stack", "--parts 3 then concat"]);
        Some((
            format!("split --axis {axis} {how} --axis {axis}"),
            a.clone(),
        ))
    }
}
