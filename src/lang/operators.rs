//! What Python's operators do, by the types of their operands.

use super::object::{
    Class, Dict, DictKind, DictPart, ItemsKind, Mutable, Object, check_item_count,
};
pub use super::syntax::tree::{Infix, Prefix};
use super::{arithmetic, compare, text};
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::graph::Tensor;
use crate::ops::cast::checked;
use crate::ops::elementwise::{self, Binary, Unary, binary, unary};
use crate::ops::number::Number;
use crate::ops::product::matmul;
use crate::phrases::listed;

/// `+`, `-` or `~` of a Python number, or of each element of a snapshot.
pub fn prefix(engine: &Engine, op: Prefix, operand: &Object) -> Result<Object> {
    if let Object::Number(number) = *operand {
        return Ok(Object::Number(match (op, number.integer()) {
            (Prefix::Minus, _) => arithmetic::negated(number)?,
            (Prefix::Plus, whole) => whole.map_or(number, Number::Int),
            (Prefix::Invert, Some(whole)) => Number::Int(!whole),
            (Prefix::Invert, None) => fail!("'~' needs an integer, not {number}"),
        }));
    }
    let a = operand.to_array(engine)?;
    Ok(Object::from(match op {
        Prefix::Plus => a,
        Prefix::Minus if a.dtype() == DType::Bool => fail!("a mask is negated with '~', not '-'"),
        Prefix::Minus => unary(Unary::Neg, &a)?,
        Prefix::Invert => unary(Unary::Invert, &a)?,
    }))
}

/// Whether an operator works element by element on these operands.
pub fn is_numpys(op: Infix, left: &Object, right: &Object) -> bool {
    let is_numpys = |own: &Object, other: &Object| match (own.scalar_dtype(), other) {
        // A scalar repeats a list, and is unequal to a string or to `None`.
        (Some(_), Object::List(_) | Object::Items(_)) => op != Infix::Binary(Binary::Mul),
        (Some(_), _) => other.is_numeric() || matches!(other, Object::Range(_)),
        (None, _) => own.shape().is_some() || matches!(own, Object::Divided(_)),
    };
    is_numpys(left, right) || is_numpys(right, left)
}

/// An operator on snapshots, element by element.
pub fn infix(engine: &Engine, op: Infix, left: &Object, right: &Object) -> Result<Object> {
    let (a, b) = (left.to_value(engine)?, right.to_value(engine)?);
    Ok(Object::from(match op {
        Infix::Binary(op) => binary(engine, op, &a, &b)?,
        Infix::Compare(op) => elementwise::compare(engine, op, &a, &b)?,
        Infix::Matmul => matmul(&a.tensor, &b.tensor)?,
    }))
}

fn undefined(left: &Object, right: &Object) -> Error {
    error!(
        "this operator is not defined for {} and {}; array() makes an array of a list",
        left.described(),
        right.described()
    )
}

/// An operator on Python's own values.
pub fn without_arrays(engine: &Engine, op: Infix, left: &Object, right: &Object) -> Result<Object> {
    let is_sequence = |it: &Object| matches!(it.class(), Class::Str | Class::List | Class::Tuple);
    let op = match op {
        Infix::Binary(op) => op,
        Infix::Compare(op) => return compare::holds(engine, op, left, right).map(Object::from),
        Infix::Matmul => return Err(undefined(left, right)),
    };
    match (op, left, right) {
        (_, &Object::Number(a), &Object::Number(b)) => {
            arithmetic::binary(op, a, b).map(Object::Number)
        }
        (Binary::Mod, Object::Text(template), _) => {
            text::interpolated(engine, template, right).map(Object::from)
        }
        (Binary::Add, Object::Text(a), Object::Text(b)) => {
            check_item_count(a.len() + b.len())?;
            Ok([&**a, b].concat().into())
        }
        (Binary::Add, ..)
            if left.class() == right.class()
                && let (Some(a), Some(b)) = (left.listed(), right.listed()) =>
        {
            like(left, [a, b].concat())
        }
        (Binary::Mul, ..) if is_sequence(left) => repeated(left, right.to_integer(engine)?),
        (Binary::Mul, ..) if is_sequence(right) => repeated(right, left.to_integer(engine)?),
        (_, Object::Dict(a), _) if matches!(a.borrow().kind, DictKind::Counter) => {
            fail!(
                Unsupported,
                "a Counter has no operators here; use its update() and subtract()"
            )
        }
        (Binary::Or, Object::Dict(a), Object::Dict(b)) => {
            let mut both = a.borrow().clone();
            for [key, value] in b.borrow().entries() {
                both.insert(engine, key.clone(), value.clone())?;
            }
            Ok(both.into())
        }
        (
            Binary::Or | Binary::And | Binary::Sub | Binary::Xor,
            Object::Set(a) | Object::Entries(a, DictPart::Keys),
            Object::Set(b) | Object::Entries(b, DictPart::Keys),
        ) => {
            let (a, b, mut kept) = (a.borrow(), b.borrow(), Dict::default());
            for [key, _] in a.entries().chain(b.entries()) {
                let (in_a, in_b) = (a.get(engine, key)?.is_some(), b.get(engine, key)?.is_some());
                let is_kept = match op {
                    Binary::And => in_a && in_b,
                    Binary::Sub => !in_b,
                    Binary::Xor => in_a != in_b,
                    _ => true,
                };
                if is_kept {
                    kept.insert(engine, key.clone(), Object::None)?;
                }
            }
            Ok(Object::Set(Mutable::shared(kept)))
        }
        _ => Err(undefined(left, right)),
    }
}

/// A list if `model` is one, and otherwise a tuple.
pub fn like(model: &Object, values: Vec<Object>) -> Result<Object> {
    match model {
        Object::List(_) => Object::list(values),
        _ => Object::items(ItemsKind::Tuple, Vec::new(), values),
    }
}

fn repeated(sequence: &Object, times: i64) -> Result<Object> {
    let times = times.clamp(0, u32::MAX.into()) as usize;
    let count = sequence.length().unwrap_or(0) * times;
    check_item_count(count)?;
    if let Object::Text(text) = sequence {
        return Ok(text.repeat(times).into());
    }
    let values = sequence.listed().unwrap_or_default();
    like(
        sequence,
        values.iter().cycle().take(count).cloned().collect(),
    )
}

/// Refuses a result that `+=` or `out=` cannot put into an array of this dtype and shape.
pub fn check_in_place(new: (DType, &[usize]), old: (DType, &[usize])) -> Result<()> {
    if new.1 != old.1 {
        let (new, old) = (listed(new.1), listed(old.1));
        fail!(
            "a result of shape {new} cannot replace shape {old} in place; assign it, as in 'a = a * b' for 'a *= b'"
        );
    }
    let (from, to) = (new.0, old.0);
    let loses_sign = from.kind() == Kind::Integer && to.is_unsigned() && !from.is_unsigned();
    if from.kind() > to.kind() || loses_sign {
        fail!(
            "a result of {from} cannot replace {to} in place; assign it, as in 'a = a * b' for 'a *= b'"
        );
    }
    Ok(())
}

/// A result in the dtype of the array that it replaces. `subject` begins the messages about values
/// that do not fit.
pub fn in_place(subject: &str, new: &Tensor, old: (DType, &[usize])) -> Result<Tensor> {
    check_in_place((new.dtype(), new.shape()), old)?;
    Ok(checked(subject, new, old.0))
}
