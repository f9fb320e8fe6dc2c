//! `diff`: whether two tensors or collections match, by how much they do not, and why.

mod hints;
mod tally;
mod text;
mod tolerance;

use std::collections::{HashMap, HashSet};

use self::tally::Tally;
use self::tolerance::Tolerance;
use super::words::signature;
use super::{Console, Verdict};
use crate::dtype::{DType, Kind};
use crate::engine::{Access, Engine, Tensor, Value};
use crate::error::{Result, fail};
use crate::format::{Collection, Contents, Input};
use crate::layout::Dims;
use crate::os;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub atol: Option<f64>,
    pub rtol: Option<f64>,
    pub ignore_dtype: bool,
    pub first: bool,
    pub json: bool,
    /// Whether `--key` or `--exclude` may have emptied one side.
    pub filtered: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reason {
    Values,
    Shape,
    Dtype,
    Missing,
    Extra,
}

/// What it takes for one pair to match.
#[derive(Clone, Copy)]
struct Rules {
    tolerance: Tolerance,
    any_dtype: bool,
    any_float: bool,
}

impl Rules {
    fn dtypes_agree(self, got: DType, expected: DType) -> bool {
        got == expected
            || self.any_dtype
            || (self.any_float && got.kind() == Kind::Float && expected.kind() == Kind::Float)
    }
}

#[derive(Default)]
struct Outcome {
    reason: Option<Reason>,
    /// `float32 [2, 3]`, of GOT and of EXPECTED.
    signatures: [String; 2],
    /// Where the shapes are equal.
    measured: Option<Measured>,
    hints: Vec<String>,
    /// Explanations that no command on GOT follows from.
    remarks: Vec<String>,
}

struct Measured {
    dtypes: [DType; 2],
    shape: Dims,
    tally: Tally,
}

/// Text without a dtype, as it is compared with `other`.
fn beside(engine: &Engine, value: &Value, other: &Value, exact: bool) -> Result<Tensor> {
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

fn compare(
    engine: &Engine,
    got: &Value,
    expected: &Value,
    options: Options,
    explain: bool,
) -> Result<Outcome> {
    let exact = options.atol.is_none() && options.rtol.is_none();
    let rules = Rules {
        tolerance: Tolerance {
            atol: options.atol.unwrap_or(0.0),
            rtol: options.rtol.unwrap_or(0.0),
        },
        any_dtype: options.ignore_dtype || got.untyped.is_some() || expected.untyped.is_some(),
        any_float: !exact,
    };
    let mut sides = [
        beside(engine, got, expected, exact)?,
        beside(engine, expected, got, exact)?,
    ];
    if explain {
        // Looking for a cause reads both again.
        sides = sides.map(|side| side.accessible(engine, Access::Random));
    }
    let [got, expected] = &sides;
    let tally = (got.shape() == expected.shape())
        .then(|| Tally::of(engine, got, expected, rules.tolerance))
        .transpose()?;
    let reason = match &tally {
        None => Some(Reason::Shape),
        Some(_) if !rules.dtypes_agree(got.dtype(), expected.dtype()) => Some(Reason::Dtype),
        Some(tally) => (tally.mismatches > 0).then_some(Reason::Values),
    };
    let mut outcome = Outcome {
        reason,
        signatures: sides.each_ref().map(signature),
        ..Outcome::default()
    };
    if explain && reason.is_some() {
        (outcome.hints, outcome.remarks) =
            hints::search(engine, got, expected, rules, tally.as_ref())?;
    }
    outcome.measured = tally.map(|tally| Measured {
        dtypes: sides.each_ref().map(Tensor::dtype),
        shape: got.shape().into(),
        tally,
    });
    Ok(outcome)
}

pub fn diff(
    engine: &Engine,
    console: &mut Console,
    got: &Input,
    expected: &Input,
    options: Options,
) -> Result<Verdict> {
    if let (Contents::Many(left), Contents::Many(right)) = (&got.contents, &expected.contents) {
        let empty = [(got, left), (expected, right)]
            .into_iter()
            .filter(|(_, side)| side.members.is_empty())
            .collect::<Vec<_>>();
        if empty.len() > usize::from(options.filtered) {
            fail!(
                "{} has no members, so there is nothing to compare",
                empty[0].0.label()
            );
        }
        return diff_collections(engine, console, left, right, options);
    }
    let outcome = compare(
        engine,
        &got.value(engine)?,
        &expected.value(engine)?,
        options,
        console.is_heard(),
    )?;
    engine.close_inputs()?;
    if options.json {
        console.json(&text::json(&got.name, &outcome))?
    } else {
        text::single(console, &outcome)?
    }
    Ok(if outcome.reason.is_some() {
        Verdict::Found
    } else {
        Verdict::Fine
    })
}

fn diff_collections(
    engine: &Engine,
    console: &mut Console,
    got: &Collection,
    expected: &Collection,
    options: Options,
) -> Result<Verdict> {
    let by_name: HashMap<_, _> = got
        .members
        .iter()
        .map(|member| (&member.name, member))
        .collect();
    let wanted: HashSet<_> = expected.members.iter().map(|member| &member.name).collect();
    let paired = expected.members.iter().map(|member| {
        (
            &member.name,
            by_name.get(&member.name).copied(),
            Some(member),
        )
    });
    let extra = got
        .members
        .iter()
        .filter(|member| !wanted.contains(&member.name))
        .map(|member| (&member.name, Some(member), None));
    let pairs: Vec<_> = paired.chain(extra).collect();
    let mut table = text::Table::new(pairs.iter().map(|pair| pair.0.as_str()));
    let mut verdict = Verdict::Fine;
    for (name, got, expected) in pairs {
        let outcome = engine.reading(|| match (got, expected) {
            (Some(got), Some(expected)) => compare(
                engine,
                &got.value(engine)?,
                &expected.value(engine)?,
                options,
                console.is_heard(),
            ),
            (None, _) => Ok(Outcome {
                reason: Some(Reason::Missing),
                ..Outcome::default()
            }),
            (_, None) => Ok(Outcome {
                reason: Some(Reason::Extra),
                ..Outcome::default()
            }),
        });
        let outcome = match outcome {
            Ok(outcome) => outcome,
            Err(error) => {
                console.flush()?;
                os::say("error", &error.to_string());
                verdict = Verdict::Trouble;
                continue;
            }
        };
        if options.json {
            console.json(&text::json(name, &outcome))?
        } else {
            table.row(console, name, &outcome, options.first)?
        }
        if outcome.reason.is_some() {
            verdict = verdict.max(Verdict::Found);
            if options.first {
                break;
            }
        }
    }
    if !options.json {
        table.close(console)?;
    }
    Ok(verdict)
}
