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
pub trait FormulaTerm {
    fn into_value(self) -> Value;
}

impl FormulaTerm for Value {
    fn into_value(self) -> Value {
        self
    }
}

impl FormulaTerm for Tensor {
    fn into_value(self) -> Value {
        self.into()
    }
}

impl FormulaTerm for Number {
    fn into_value(self) -> Value {
        self.weak()
    }
}

impl FormulaTerm for f64 {
    fn into_value(self) -> Value {
        Number::Float(self).weak()
    }
}

impl FormulaTerm for i64 {
    fn into_value(self) -> Value {
        Number::Int(self.into()).weak()
    }
}

impl<T: FormulaTerm + Clone> FormulaTerm for &T {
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
    pub fn binary(&self, op: Binary, a: impl FormulaTerm, b: impl FormulaTerm) -> Result<Tensor> {
        binary(self.0, op, &a.into_value(), &b.into_value())
    }

    /// `a + b`, which wraps for integers.
    pub fn add(&self, a: impl FormulaTerm, b: impl FormulaTerm) -> Result<Tensor> {
        self.binary(Binary::Add, a, b)
    }

    /// `a - b`, which wraps for integers and fails for bools.
    pub fn sub(&self, a: impl FormulaTerm, b: impl FormulaTerm) -> Result<Tensor> {
        self.binary(Binary::Sub, a, b)
    }

    /// `a * b`, which wraps for integers.
    pub fn mul(&self, a: impl FormulaTerm, b: impl FormulaTerm) -> Result<Tensor> {
        self.binary(Binary::Mul, a, b)
    }

    /// `a / b`, which is `float64` for integers.
    pub fn div(&self, a: impl FormulaTerm, b: impl FormulaTerm) -> Result<Tensor> {
        self.binary(Binary::Div, a, b)
    }

    /// A comparison of each pair of elements, as bools. Integers compare exactly, whatever their dtypes.
    pub fn compare(
        &self,
        a: impl FormulaTerm,
        op: Comparison,
        b: impl FormulaTerm,
    ) -> Result<Tensor> {
        compare(self.0, op, &a.into_value(), &b.into_value())
    }

    /// `np.where`.
    pub fn select(
        &self,
        mask: &Tensor,
        a: impl FormulaTerm,
        other: impl FormulaTerm,
    ) -> Result<Tensor> {
        choose(self.0, &a.into_value(), mask, &other.into_value())
    }
}
