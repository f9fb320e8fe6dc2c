//! A short way to write element-wise formulas, for operations that are made of others.
//!
//! An operand is a tensor or a plain number, which is weak as it would be in Python.

use super::elementwise::{Binary, Comparison, binary, choose, compare};
use super::number::Number;
use crate::engine::Engine;
use crate::error::Result;
use crate::exec::Value;
use crate::graph::Tensor;

/// What a [`Formula`] computes on: a tensor, a value, or a number that gives way to the array beside it.
pub trait Operand {
    fn into_value(self) -> Value;
}

impl Operand for Value {
    fn into_value(self) -> Value {
        self
    }
}

impl Operand for Tensor {
    fn into_value(self) -> Value {
        self.into()
    }
}

impl Operand for Number {
    fn into_value(self) -> Value {
        self.weak()
    }
}

impl Operand for f64 {
    fn into_value(self) -> Value {
        Number::Float(self).weak()
    }
}

impl Operand for i64 {
    fn into_value(self) -> Value {
        Number::Int(self.into()).weak()
    }
}

impl<T: Operand + Clone> Operand for &T {
    fn into_value(self) -> Value {
        self.clone().into_value()
    }
}

/// Builds element-wise expressions with NumPy's promotion and broadcasting, as in `math.add(math.mul(x,
/// 2.0)?, y)`.
#[derive(Clone, Copy)]
pub struct Formula<'a>(pub &'a Engine);

impl Formula<'_> {
    /// Any function of two operands. Fails if their shapes do not broadcast, or their common dtype lacks
    /// it.
    pub fn binary(&self, op: Binary, a: impl Operand, b: impl Operand) -> Result<Tensor> {
        binary(self.0, op, &a.into_value(), &b.into_value())
    }

    /// `a + b`, which wraps for integers.
    pub fn add(&self, a: impl Operand, b: impl Operand) -> Result<Tensor> {
        self.binary(Binary::Add, a, b)
    }

    /// `a - b`, which wraps for integers and fails for bools.
    pub fn sub(&self, a: impl Operand, b: impl Operand) -> Result<Tensor> {
        self.binary(Binary::Sub, a, b)
    }

    /// `a * b`, which wraps for integers.
    pub fn mul(&self, a: impl Operand, b: impl Operand) -> Result<Tensor> {
        self.binary(Binary::Mul, a, b)
    }

    /// `a / b`, which is `float64` for integers.
    pub fn div(&self, a: impl Operand, b: impl Operand) -> Result<Tensor> {
        self.binary(Binary::Div, a, b)
    }

    /// A comparison of each pair of elements, as bools. Integers compare exactly, whatever their dtypes.
    pub fn compare(&self, a: impl Operand, op: Comparison, b: impl Operand) -> Result<Tensor> {
        compare(self.0, op, &a.into_value(), &b.into_value())
    }

    /// `np.where`.
    pub fn select(&self, mask: &Tensor, a: impl Operand, other: impl Operand) -> Result<Tensor> {
        choose(self.0, &a.into_value(), mask, &other.into_value())
    }
}
