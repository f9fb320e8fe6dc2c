//! What became of one pair, as plain data that holds on to no input.

use super::criteria::Criteria;
use super::tally::Tally;
use crate::dtype::{DType, Kind};
use crate::error::Error;
use crate::labels::Name;
use crate::layout::{Dims, Region};

/// Why a pair does not match.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Values,
    Shape,
    Dtype,
    Columns,
    Labels,
    Missing,
    Extra,
    Unreadable,
}

impl Reason {
    /// The word that the reports have for the reason.
    pub fn name(self) -> &'static str {
        match self {
            Self::Values => "values",
            Self::Shape => "shape",
            Self::Dtype => "dtype",
            Self::Columns => "columns",
            Self::Labels => "labels",
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Unreadable => "unreadable",
        }
    }
}

/// What became of one pair. The default is a match.
#[derive(Default)]
pub struct PairOutcome {
    /// `None` for a pair that matches.
    pub reason: Option<Reason>,
    /// GOT and EXPECTED, in the respect that matters: usually like `float32 [2, 3]`.
    pub descriptions: [String; 2],
    /// How the labels differ, where that is the reason.
    pub label_difference: String,
    pub evidence: Evidence,
    /// Sentences, each with a command that makes GOT match.
    pub hints: Vec<String>,
    /// Explanations that no command on GOT follows from.
    pub remarks: Vec<String>,
    /// For standard error: what may matter, but is no difference.
    pub notes: Vec<String>,
    pub partner: Option<Partner>,
}

/// The member of GOT that was found by its content.
pub struct Partner {
    pub name: String,
    pub is_transposed: bool,
}

// Pairs may be compared on other threads than the one that reports.
const _: fn(&PairOutcome) -> &dyn Send = |outcome| outcome;

/// What reading the two sides gave.
#[derive(Default)]
pub enum Evidence {
    /// The headers decided.
    #[default]
    None,
    Values(Box<Measured>),
    /// Of several elements of one width that cannot be computed on, with the index of the first that differs.
    Elements {
        differing: usize,
        all: usize,
        first: Dims,
    },
    /// Of any other data that cannot be computed on.
    Bytes {
        differing: usize,
        all: usize,
    },
    Error(Error),
    /// Nothing, as the values fall to other shares of the job.
    Elsewhere,
}

/// The figures of a pair whose values were compared.
pub struct Measured {
    pub dtypes: [DType; 2],
    /// What was compared: all of each side, or one share's box.
    pub region: Region,
    pub criteria: Criteria,
    pub tally: Tally,
    /// For each of the worst mismatches, the name and value of each coordinate there.
    pub places: Vec<Vec<(Name, String)>>,
}

impl PairOutcome {
    /// The outcome of a pair that fails without a value being read.
    pub fn because(reason: Reason) -> Self {
        Self {
            reason: Some(reason),
            ..Self::default()
        }
    }

    /// The outcome of a pair that could not be compared.
    pub fn unreadable(error: Error) -> Self {
        Self {
            evidence: Evidence::Error(error),
            ..Self::because(Reason::Unreadable)
        }
    }

    /// Whether a difference was found, as against none or a failure to read.
    pub fn differs(&self) -> bool {
        !matches!(self.reason, None | Some(Reason::Unreadable))
    }

    /// How far the sides are apart: their `rel_l2`, or infinity for a difference that it does not measure.
    pub fn badness(&self) -> f64 {
        let summary = self.measured().map(|it| &it.tally.summary);
        match (self.reason, summary) {
            (None | Some(Reason::Values | Reason::Dtype), Some(it)) if it.not_finite == 0 => {
                match it.sums.is_exact() {
                    true => 0.0,
                    false => it.sums.rel_l2().unwrap_or(f64::INFINITY),
                }
            }
            (None, _) => 0.0,
            _ => f64::INFINITY,
        }
    }

    /// The figures, if values were compared.
    pub fn measured(&self) -> Option<&Measured> {
        match &self.evidence {
            Evidence::Values(measured) => Some(measured),
            _ => None,
        }
    }
}

impl Measured {
    /// Whether both sides are floats, whose dtypes may differ under any tolerance.
    pub fn are_floats(&self) -> bool {
        self.dtypes.iter().all(|it| it.kind() == Kind::Float)
    }

    /// How many values are outside the tolerance, or 0 in a pair that passes as a whole.
    pub fn mismatches(&self) -> usize {
        let summary = &self.tally.summary;
        if self.criteria.accept(summary) {
            0
        } else {
            summary.mismatches
        }
    }
}
