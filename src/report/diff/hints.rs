//! Why two tensors differ. Candidate commands are tried on a sample, and then confirmed on all the
//! data.

use super::criteria::{Criteria, Rules};
use super::tally::Tally;
use super::trial::Trial;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::Result;
use crate::format::json::literal;
use crate::graph::Tensor;
use crate::layout::{Dims, inverse_permutation};
use crate::ops::cast::{cast, widen};
use crate::ops::elementwise::{Binary, binary};
use crate::report::words::{commas, rounded};

const MOST_PERMUTATIONS: usize = 5040;
const HALVES: [DType; 2] = [DType::BF16, DType::F16];

struct Remedy {
    cause: &'static str,
    command: String,
    tensor: Tensor,
}

struct RemedySearch<'a> {
    engine: &'a Engine,
    rules: Rules,
    expected: &'a Tensor,
    trial: Trial<'a>,
}

/// Hints, each with a command that makes GOT match, and remarks, which have none.
pub fn search(
    engine: &Engine,
    got: &Tensor,
    expected: &Tensor,
    rules: Rules,
    tally: Option<&Tally>,
) -> Result<(Vec<String>, Vec<String>)> {
    if got.count() != expected.count() {
        return Ok(Default::default());
    }
    let worst = tally.iter().flat_map(|tally| &tally.worst);
    let worst: Vec<_> = worst.map(|mismatch| mismatch.at).collect();
    let mut search = RemedySearch {
        engine,
        rules,
        expected,
        trial: Trial::new(engine, expected, rules.criteria, &worst)?,
    };
    if let Some(hint) = search.hint(got)? {
        return Ok((vec![hint], Vec::new()));
    }
    if worst.is_empty() || expected.dtype().kind() != Kind::Float {
        return Ok(Default::default());
    }
    // Steps of 16 bits, or a verdict on the whole, would pass for rounding what is not.
    let criteria = Criteria {
        atol: rules.criteria.atol,
        rtol: rules.criteria.rtol,
        ..Criteria::default()
    };
    for half in HALVES {
        let narrowed = widen(expected, half);
        if Trial::new(engine, &narrowed, criteria, &worst)?.passes(got) {
            let remark = format!("GOT is EXPECTED rounded to {half}");
            return Ok((Vec::new(), vec![remark]));
        }
    }
    Ok(Default::default())
}

impl RemedySearch<'_> {
    fn hint(&mut self, got: &Tensor) -> Result<Option<String>> {
        let wanted = self.expected.dtype();
        let recast = format!("cast {wanted}");
        let (first, got) = match self.rules.dtypes_agree(got.dtype(), wanted) {
            true => (None, got.clone()),
            false => match cast("GOT", got, wanted, false) {
                Ok(tensor) => (Some(&recast), tensor),
                Err(_) => return Ok(None),
            },
        };
        let alone = first.map(|_| Remedy {
            cause: "only the dtype differs",
            command: String::new(),
            tensor: got.clone(),
        });
        for candidate in alone
            .into_iter()
            .chain(self.moves(&got))
            .chain(self.changes(&got))
        {
            if self.mends(&candidate.tensor) {
                let steps: Vec<&str> = first
                    .into_iter()
                    .chain([&candidate.command])
                    .map(String::as_str)
                    .filter(|step| !step.is_empty())
                    .collect();
                return Ok(Some(format!(
                    "{}: `{}` makes GOT match",
                    candidate.cause,
                    steps.join(" then ")
                )));
            }
        }
        Ok(None)
    }

    fn mends(&mut self, candidate: &Tensor) -> bool {
        let (rules, expected) = (self.rules, self.expected);
        candidate.shape() == expected.shape()
            && rules.dtypes_agree(candidate.dtype(), expected.dtype())
            && self.trial.passes(candidate)
    }

    /// The candidates that put the same values in other places.
    fn moves(&self, got: &Tensor) -> Vec<Remedy> {
        let (wanted, rank, mut candidates) = (self.expected.shape(), got.rank(), Vec::new());
        let mut add = |cause, command, tensor| {
            candidates.push(Remedy {
                cause,
                command,
                tensor,
            })
        };
        let permuted =
            |tensor: &Tensor, order: &[usize]| tensor.with_layout(tensor.layout().permuted(order));
        if got.shape() != wanted {
            add(
                "only the shape differs",
                format!("reshape {}", commas(wanted)),
                got.reshaped(wanted),
            );
        }
        for order in permutations(got.shape(), &|at, len| {
            wanted.len() == rank && wanted[at] == len
        }) {
            add(
                "the axes are in another order",
                format!("permute {}", commas(&order)),
                permuted(got, &order),
            );
        }
        let long: Dims = (0..rank)
            .filter(|&axis| got.shape()[axis] > 1 && got.shape() == wanted)
            .collect();
        let subset = |bits: usize| {
            long.iter()
                .enumerate()
                .filter(|(bit, _)| bits >> bit & 1 == 1)
                .map(|(_, &axis)| axis)
                .collect()
        };
        let flips: Vec<Dims> = (1..1 << long.len().min(6))
            .chain((6..long.len()).map(|bit| 1 << bit))
            .map(subset)
            .collect();
        let of_len = |len| flips.iter().filter(move |axes| axes.len() == len);
        for axes in (1..=long.len()).flat_map(of_len) {
            add(
                "the order is reversed",
                format!("flip --axis {}", commas(axes)),
                got.with_layout(got.layout().flipped(axes)),
            );
        }
        // A dump that was given the reference's shape, or none, although it was written in another
        // order.
        for stored in permutations(wanted, &|_, _| wanted.len() <= 5) {
            let (shape, order): (Dims, _) = (
                stored.iter().map(|&axis| wanted[axis]).collect(),
                inverse_permutation(&stored),
            );
            let command = format!("reshape {} then permute {}", commas(&shape), commas(&order));
            add(
                "the values are stored in another order",
                command,
                permuted(&got.reshaped(&shape), &order),
            );
        }
        candidates
    }

    /// The candidates that change every value alike.
    fn changes(&self, got: &Tensor) -> Vec<Remedy> {
        let (engine, mut candidates) = (self.engine, Vec::new());
        // One value is some multiple of any other.
        if got.shape() != self.expected.shape() || got.count() < 2 {
            return candidates;
        }
        for half in HALVES
            .into_iter()
            .filter(|&half| got.dtype().kind() == Kind::Float && got.dtype() != half)
        {
            // Left in 16 bits, the values would be allowed far larger steps.
            let may_stay = half == self.expected.dtype()
                || (self.rules.dtypes_agree(half, self.expected.dtype())
                    && self.rules.criteria.ulp.is_none());
            let back = if may_stay { half } else { got.dtype() };
            let command = if back == half {
                format!("cast {half}")
            } else {
                format!("cast {half} then cast {back}")
            };
            let tensor = widen(&widen(got, half), back);
            candidates.push(Remedy {
                cause: "EXPECTED is rounded to 16 bits",
                command,
                tensor,
            });
        }
        let pairs = self.trial.sampled(got);
        let pairs = pairs.map(|(got, expected)| (got.real(), expected.real()));
        let pairs: Vec<_> = pairs
            .filter(|(got, expected)| got.is_finite() && expected.is_finite())
            .collect();
        let sum = |term: fn(&(f64, f64)) -> f64| pairs.iter().map(term).sum::<f64>();
        let (factor, offset) = (
            sum(|(g, e)| g * e) / sum(|(g, _)| g * g),
            sum(|(g, e)| e - g) / pairs.len() as f64,
        );
        let fits = [
            (
                "the values differ by a constant factor",
                "mul",
                Binary::Mul,
                factor,
            ),
            (
                "the values differ by a constant factor",
                "div",
                Binary::Div,
                1.0 / factor,
            ),
            (
                "the values differ by a constant offset",
                "add",
                Binary::Add,
                offset,
            ),
        ];
        let spellings = (1..=17).flat_map(|digits| {
            fits.map(|(cause, name, op, estimate)| (cause, name, op, rounded(estimate, digits)))
        });
        let mut spellings: Vec<_> = spellings
            .filter(|(.., number)| number.parse().is_ok_and(f64::is_normal))
            .collect();
        // The shortest number is the one that somebody wrote, though a short factor beats its
        // divisor.
        spellings.sort_by_key(|(_, _, op, number)| {
            number.len() + if *op == Binary::Div { "0.25".len() } else { 0 }
        });
        for (cause, name, op, number) in spellings {
            let command = format!("{name} {number}");
            if candidates
                .iter()
                .all(|earlier: &Remedy| earlier.command != command)
            {
                let tensor = literal(engine, &number, None)
                    .and_then(|operand| binary(engine, op, &got.clone().into(), &operand));
                candidates.extend(tensor.map(|tensor| Remedy {
                    cause,
                    command,
                    tensor,
                }));
            }
        }
        candidates
    }
}

/// Orders of the axes, other than the present one, in which `fits` accepts each length at its new
/// position. Axes of length 1 keep their order among themselves, since swapping them changes
/// nothing.
fn permutations(shape: &[usize], fits: &dyn Fn(usize, usize) -> bool) -> Vec<Dims> {
    let (mut found, mut open, mut steps) = (Vec::new(), vec![Dims::new()], 0);
    while let Some(order) = open
        .pop()
        .filter(|_| found.len() < MOST_PERMUTATIONS && steps < 16 * MOST_PERMUTATIONS)
    {
        steps += 1;
        let unused = || (0..shape.len()).filter(|axis| !order.contains(axis));
        let first_unit = unused().find(|&axis| shape[axis] == 1);
        let next = unused().filter(|&axis| {
            (shape[axis] != 1 || Some(axis) == first_unit) && fits(order.len(), shape[axis])
        });
        open.extend(
            next.rev()
                .map(|axis| order.iter().copied().chain([axis]).collect()),
        );
        if order.len() == shape.len() && !order.is_sorted() {
            found.push(order);
        }
    }
    found
}
