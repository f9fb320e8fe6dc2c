//! What it takes for a pair to match: the five tolerances, and which of them a member gets.
//!
//! Every tolerance that is named must hold. If only those for the whole pair are named, single
//! values may differ by any finite amount.

use std::str::FromStr;

use crate::dtype::{DType, Kind};
use crate::error::{Error, Result, error, fail};
use crate::format::pattern::{choice, hits};
use crate::kernel::compare::{Summary, Sums, Tolerance};
use crate::phrases::shown;

/// The tolerances of one pair, each `None` unless the user has named it. The default asks for equality.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Criteria {
    pub atol: Option<f64>,
    pub rtol: Option<f64>,
    pub ulp: Option<u64>,
    pub min_cosine: Option<f64>,
    pub max_rel_l2: Option<f64>,
}

/// A criterion for the whole pair that is not met, with its bound.
#[derive(Debug, Clone, Copy)]
pub enum UnmetCriterion {
    Cosine(f64),
    RelL2(f64),
}

impl Criteria {
    /// Parses the value of `atol`, `rtol` or `max-rel-l2`.
    pub fn parse_bound(text: &str) -> Result<f64> {
        let is_valid = |value: &f64| *value >= 0.0 && value.is_finite();
        let value = text.parse().ok().filter(is_valid);
        value.ok_or_else(|| error!("a tolerance is a finite number of 0 or more"))
    }

    /// Parses the value of `ulp`.
    pub fn parse_steps(text: &str) -> Result<u64> {
        let steps = text.parse();
        steps.map_err(|_| error!("a count of steps is a whole number of 0 or more"))
    }

    /// Parses the value of `min-cosine`.
    pub fn parse_cosine(text: &str) -> Result<f64> {
        let value = text.parse().ok().filter(|c| (-1.0..=1.0).contains(c));
        value.ok_or_else(|| error!("a cosine is a number from -1 to 1"))
    }

    /// Whether no tolerance is named, not even one of 0.
    pub(super) fn is_exact(self) -> bool {
        self == Self::default()
    }

    /// Whether a tolerance for the pair as a whole is named.
    pub(super) fn judges_whole(self) -> bool {
        self.min_cosine.or(self.max_rel_l2).is_some()
    }

    /// Whether every value must match, as it must unless only tolerances for the whole are named.
    pub(super) fn judges_each_value(self) -> bool {
        !self.judges_whole() || self.atol.or(self.rtol).is_some() || self.ulp.is_some()
    }

    /// The tolerance for single values, with 0 for what is not named.
    pub(super) fn tolerance(self) -> Tolerance {
        Tolerance {
            atol: self.atol.unwrap_or(0.0),
            rtol: self.rtol.unwrap_or(0.0),
            ulp: self.ulp,
        }
    }

    /// The criteria for the whole pair that are not met. Equal values meet any bound; otherwise a figure
    /// that is undefined meets none.
    pub(super) fn shortfalls(self, sums: &Sums) -> Vec<UnmetCriterion> {
        if sums.is_exact() {
            return Vec::new();
        }
        let misses_cosine = |least: &f64| !sums.cosine().is_some_and(|cosine| cosine >= *least);
        let misses_norm = |most: &f64| !sums.rel_l2().is_some_and(|error| error <= *most);
        let cosine = self
            .min_cosine
            .filter(misses_cosine)
            .map(UnmetCriterion::Cosine);
        let norm = self
            .max_rel_l2
            .filter(misses_norm)
            .map(UnmetCriterion::RelL2);
        cosine.into_iter().chain(norm).collect()
    }

    /// Whether a part of the pairs shows that all of them together will fall short. `whole` has the
    /// squares of all the expected values.
    pub(super) fn rules_out(self, part: &Sums, whole: &Sums) -> bool {
        // More than rounding can take from either figure.
        const MARGIN: f64 = 1e-12;
        let (cosine, rel_l2) = part.at_best(whole);
        self.min_cosine.is_some_and(|least| cosine + MARGIN < least)
            || self.max_rel_l2.is_some_and(|most| rel_l2 - MARGIN > most)
    }

    /// How many values fail by themselves.
    pub(super) fn bad_values(self, summary: &Summary) -> usize {
        if self.judges_each_value() {
            summary.mismatches
        } else {
            summary.not_finite
        }
    }

    /// Whether a pair passes, given the summary of all its values.
    pub(super) fn accept(self, summary: &Summary) -> bool {
        self.bad_values(summary) == 0 && self.shortfalls(&summary.sums).is_empty()
    }
}

/// `atol=A,rtol=R,...`
impl FromStr for Criteria {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut criteria = Self::default();
        for setting in text.split(',') {
            let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
            let (name, value) = (name.trim(), value.trim());
            let (bound, cosine) = (Self::parse_bound(value), Self::parse_cosine(value));
            let was_named = match name.replace('_', "-").as_str() {
                "atol" => criteria.atol.replace(bound?).is_some(),
                "rtol" => criteria.rtol.replace(bound?).is_some(),
                "ulp" => criteria.ulp.replace(Self::parse_steps(value)?).is_some(),
                "min-cosine" => criteria.min_cosine.replace(cosine?).is_some(),
                "max-rel-l2" => criteria.max_rel_l2.replace(bound?).is_some(),
                _ => fail!(
                    "'{}' is none of atol, rtol, ulp, min-cosine and max-rel-l2",
                    shown(name)
                ),
            };
            if was_named {
                fail!("{name} is named twice");
            }
        }
        Ok(criteria)
    }
}

/// One `--tolerance GLOB:CRITERIA`, which for the members that match replaces all of the command's own
/// tolerances.
#[derive(Debug, Clone)]
pub struct Override {
    pattern: String,
    criteria: Criteria,
}

impl FromStr for Override {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // A member's name may hold colons, and the criteria never do.
        let Some((pattern, criteria)) = text.rsplit_once(':') else {
            fail!("write the members and then their tolerances, such as 'mlp.*:atol=1e-3,rtol=0'");
        };
        Ok(Self {
            pattern: pattern.into(),
            criteria: criteria.parse()?,
        })
    }
}

/// The criteria for each of `names`. As with `--key`, a pattern is an exact name, or else a glob.
pub(super) fn assign(
    usual: Criteria,
    overrides: &[Override],
    names: &[&str],
) -> Result<Vec<Criteria>> {
    let mut assigned = vec![usual; names.len()];
    for Override { pattern, criteria } in overrides {
        let hits = hits(pattern, names);
        if !hits.contains(&true) {
            let choice = choice(pattern, "the comparison", names);
            fail!(
                "diff: --tolerance '{}' matches nothing; {choice}",
                shown(pattern)
            );
        }
        for (slot, _) in assigned.iter_mut().zip(hits).filter(|(_, is_hit)| *is_hit) {
            *slot = *criteria;
        }
    }
    Ok(assigned)
}

/// The criteria of one pair, and how strict it is about dtypes.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rules {
    pub criteria: Criteria,
    pub any_dtype: bool,
}

impl Rules {
    /// Whether the dtypes let a pair pass. Two floats may differ once any tolerance is named.
    pub fn dtypes_agree(self, got: DType, expected: DType) -> bool {
        let are_floats = got.kind() == Kind::Float && expected.kind() == Kind::Float;
        got == expected || self.any_dtype || (are_floats && !self.criteria.is_exact())
    }
}
