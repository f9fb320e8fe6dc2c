//! A look at the expression behind a tensor, for computing small ones without a graph.

use super::op::Op;
use super::program::Function;
use super::tensor::{Tensor, Term};

/// What an expression does with its inputs.
pub enum ExprRule<'a> {
    Op(&'a Op),
    /// A function of the elements at each position.
    Apply(&'a Function),
    /// The expression is its only input.
    Identity,
}

/// The expression that a tensor is a view of.
pub struct Definition<'a> {
    pub rule: ExprRule<'a>,
    pub shape: &'a [usize],
    pub inputs: &'a [Tensor],
}

impl Tensor {
    /// The expression over whose row-major positions this tensor's layout runs.
    pub fn definition(&self) -> Definition<'_> {
        Definition {
            rule: match &self.expr.term {
                Term::Op(op) => ExprRule::Op(op),
                Term::Apply(function) => ExprRule::Apply(function),
                Term::Identity => ExprRule::Identity,
            },
            shape: &self.expr.shape,
            inputs: &self.expr.inputs,
        }
    }
}
