//! A look at the expression behind a tensor, for computing small ones without a graph.

use super::op::Op;
use super::program::Function;
use super::tensor::{Tensor, Term};

/// What an expression does with its inputs.
pub enum Derivation<'a> {
    Op(&'a Op),
    /// A function of the elements at each position.
    Apply(&'a Function),
    /// The expression is its only input.
    Identity,
}

/// The expression that a tensor is a view of.
pub struct Definition<'a> {
    pub rule: Derivation<'a>,
    pub shape: &'a [usize],
    pub inputs: &'a [Tensor],
}

impl Tensor {
    /// The expression over whose row-major positions this tensor's layout runs.
    pub fn definition(&self) -> Definition<'_> {
        Definition {
            rule: match &self.expr.term {
                Term::Op(op) => Derivation::Op(op),
                Term::Apply(function) => Derivation::Apply(function),
                Term::Identity => Derivation::Identity,
            },
            shape: &self.expr.shape,
            inputs: &self.expr.inputs,
        }
    }
}
