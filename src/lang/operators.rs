//! What Python's operators do, by the types of their operands.

use super::arithmetic;
use super::object::{Object, check_item_count};
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::ops::cast::checked;
use crate::ops::elementwise::{Binary, Comparison, Unary, binary, compare, unary};
use crate::ops::number::Number;
use crate::ops::product::matmul;
use crate::phrases::listed;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Prefix {
    Plus,
    Minus,
    Invert,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Infix {
    Binary(Binary),
    Compare(Comparison),
    Matmul,
}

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
    Ok(Object::Array(match op {
        Prefix::Plus => a,
        Prefix::Minus if a.dtype() == DType::Bool => fail!("a mask is negated with '~', not '-'"),
        Prefix::Minus => unary(Unary::Neg, &a)?,
        Prefix::Invert => unary(Unary::Invert, &a)?,
    }))
}

pub fn infix(engine: &Engine, op: Infix, left: &Object, right: &Object) -> Result<Object> {
    let is_array = |side: &Object| matches!(side, Object::Array(_));
    if !is_array(left) && !is_array(right) {
        return without_arrays(op, left, right);
    }
    let (a, b) = (left.to_value(engine)?, right.to_value(engine)?);
    Ok(Object::Array(match op {
        Infix::Binary(op) => binary(engine, op, &a, &b)?,
        Infix::Compare(op) => compare(engine, op, &a, &b)?,
        Infix::Matmul => matmul(&a.tensor, &b.tensor)?,
    }))
}

fn without_arrays(op: Infix, left: &Object, right: &Object) -> Result<Object> {
    use Object::{Items, Number as Plain};
    let are_sequences = left.as_sequence().is_some() && right.as_sequence().is_some();
    match (op, left, right) {
        (Infix::Binary(op), &Plain(a), &Plain(b)) => arithmetic::binary(op, a, b).map(Plain),
        (Infix::Compare(op), &Plain(a), &Plain(b)) => {
            Ok(Number::Bool(arithmetic::compare(op, a, b)?).into())
        }
        (Infix::Compare(op @ (Comparison::Eq | Comparison::Ne)), ..) => {
            Ok(Number::Bool(are_equal(left, right)? == (op == Comparison::Eq)).into())
        }
        (Infix::Binary(Binary::Add), Items(a), Items(b)) if are_sequences => {
            Object::items(a.form, Vec::new(), [&a.values[..], &b.values].concat())
        }
        (Infix::Binary(Binary::Mul), Items(items), &Plain(Number::Int(times)))
        | (Infix::Binary(Binary::Mul), &Plain(Number::Int(times)), Items(items))
            if items.names.is_empty() =>
        {
            let times = times.clamp(0, u32::MAX.into()) as usize;
            let count = items.values.len() * times;
            check_item_count(count)?;
            let repeated = items.values.iter().cycle().take(count);
            Object::items(items.form, Vec::new(), repeated.cloned().collect())
        }
        _ => fail!(
            "this operator is not defined for {} and {}; array() makes an array of a list",
            left.described(),
            right.described()
        ),
    }
}

/// For shapes, dtypes and the like.
fn are_equal(left: &Object, right: &Object) -> Result<bool> {
    Ok(match (left, right) {
        (&Object::Number(a), &Object::Number(b)) => arithmetic::compare(Comparison::Eq, a, b)?,
        (Object::DType(dtype), other) | (other, Object::DType(dtype)) => {
            *dtype == other.to_dtype()?
        }
        (Object::Items(a), Object::Items(b)) if a.form == b.form && a.names == b.names => {
            let mut pairs = a.values.iter().zip(&b.values);
            let both = |so_far, (a, b)| Result::<_>::Ok(so_far && are_equal(a, b)?);
            pairs.try_fold(a.values.len() == b.values.len(), both)?
        }
        (Object::None, other) | (other, Object::None) => matches!(other, Object::None),
        _ => fail!(
            "{} and {} cannot be compared; array() makes an array of a list",
            left.described(),
            right.described()
        ),
    })
}

/// `target op= operand`. An array keeps its shape and dtype, and a single value is just replaced.
/// `subject` begins the messages about values that do not fit.
pub fn in_place(
    engine: &Engine,
    subject: &str,
    op: Infix,
    target: &Object,
    operand: &Object,
) -> Result<Object> {
    let result = infix(engine, op, target, operand)?;
    let (Object::Array(old), Object::Array(new)) = (target, &result) else {
        return Ok(result);
    };
    let (from, to) = (new.dtype(), old.dtype());
    if old.rank() == 0 {
        return Ok(result);
    }
    if new.shape() != old.shape() {
        let (new, old) = (listed(new.shape()), listed(old.shape()));
        fail!("a result of shape {new} cannot replace shape {old} in place; write 'a = a + b'");
    }
    let loses_sign = from.kind() == Kind::Integer && to.is_unsigned() && !from.is_unsigned();
    if from.kind() > to.kind() || loses_sign {
        fail!("a result of {from} cannot replace {to} in place; write 'a = a + b'");
    }
    Ok(checked(subject, new, to).into())
}
