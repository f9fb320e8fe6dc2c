//! Python's truth, identity, equality and order of objects that are not compared element by element.

use std::cmp::Ordering;

use super::object::{Class, Dict, DictKind, DictPart, Object};
use super::syntax::tree::Infix;
use super::{arithmetic, quick};
use crate::dtype::Scalar;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::ops::elementwise::{self, Comparison};
use crate::ops::number::Number;

/// Levels of lists that are compared. One may hold itself.
const MOST_DEPTH: usize = 64;

impl Object {
    /// What `len` gives, if the object has a length.
    pub fn length(&self) -> Option<usize> {
        match self {
            Self::Text(text) => Some(text.chars().count()),
            &Self::Range(range) => Some(Self::range_len(range)),
            Self::Items(items) => Some(items.values.len()),
            Self::List(list) => Some(list.borrow().len()),
            Self::Dict(dict) | Self::Set(dict) | Self::Entries(dict, _) => {
                Some(dict.borrow().len())
            }
            Self::Record(_) => self.record_items()?.length(),
            other => other.shape()?.first().copied(),
        }
    }

    /// What `bool` gives. The one value of an array is computed now.
    #[inline]
    pub fn is_true(&self, engine: &Engine) -> Result<bool> {
        match *self {
            Self::Number(Number::Bool(flag)) | Self::Scalar(_, Scalar::Bool(flag)) => Ok(flag),
            _ => self.is_true_in_general(engine),
        }
    }

    fn is_true_in_general(&self, engine: &Engine) -> Result<bool> {
        match self {
            Self::None => Ok(false),
            _ if self
                .shape()
                .is_some_and(|shape| shape.iter().any(|&len| len != 1)) =>
            {
                fail!(
                    "{} is neither true nor false; use .any(), .all() or where(), or for each element '&', '|' and '~', as in (1 < a) & (a < 5)",
                    self.described()
                )
            }
            _ if self.is_numeric() => Ok(self.to_number(engine)?.is_true()),
            _ => Ok(self.length() != Some(0)),
        }
    }

    /// Whether the object is a number or an array.
    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Number(_)) || self.shape().is_some()
    }

    /// Python's `is`. Equal numbers of one type and equal strings count as one object.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) => true,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Scalar(s, a), Self::Scalar(t, b)) => s == t && a == b,
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::DType(a), Self::DType(b)) => a == b,
            (Self::Class(a), Self::Class(b)) => a == b,
            (Self::Module(a), Self::Module(b)) => a == b,
            _ => self.address().is_some_and(|it| Some(it) == other.address()),
        }
    }

    /// The values that a tuple or a list has now.
    pub fn listed(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(list) => Some(list.borrow().clone()),
            other => other.as_sequence().map(Vec::from),
        }
    }
}

/// The truth of a comparison.
pub fn holds(engine: &Engine, op: Comparison, a: &Object, b: &Object) -> Result<bool> {
    holds_within(engine, op, a, b, 0)
}

/// How a container finds an item: by identity, or else by equality.
pub fn is_same_item(engine: &Engine, a: &Object, b: &Object) -> Result<bool> {
    Ok(a.is(b) || holds(engine, Comparison::Eq, a, b)?)
}

fn holds_within(
    engine: &Engine,
    op: Comparison,
    a: &Object,
    b: &Object,
    depth: usize,
) -> Result<bool> {
    if depth > MOST_DEPTH {
        fail!(Limit, "lists that are compared may nest {MOST_DEPTH} deep");
    }
    let are_equal = |a: &Object, b: &Object| -> Result<bool> {
        Ok(a.is(b) || holds_within(engine, Comparison::Eq, a, b, depth + 1)?)
    };
    let by_order = |order: Ordering| arithmetic::satisfies(op, Some(order));
    let is_equality = matches!(op, Comparison::Eq | Comparison::Ne);
    let is_equal = match (a, b) {
        (&Object::Number(a), &Object::Number(b)) => return arithmetic::compare(op, a, b),
        _ if a.is_numeric() && b.is_numeric() => {
            let result = match quick::infix(engine, Infix::Compare(op), a, b) {
                Some(result) => result,
                None => {
                    elementwise::compare(engine, op, &a.to_value(engine)?, &b.to_value(engine)?)?
                        .into()
                }
            };
            return result.is_true(engine);
        }
        (Object::Text(a), Object::Text(b)) => return Ok(by_order(a.cmp(b))),
        _ if a.class() == b.class()
            && let (Some(a), Some(b)) = (a.listed(), b.listed()) =>
        {
            for (a, b) in a.iter().zip(&b) {
                if !are_equal(a, b)? {
                    return match is_equality {
                        true => Ok(op == Comparison::Ne),
                        false => holds_within(engine, op, a, b, depth + 1),
                    };
                }
            }
            return Ok(by_order(a.len().cmp(&b.len())));
        }
        (
            Object::Set(a) | Object::Entries(a, DictPart::Keys),
            Object::Set(b) | Object::Entries(b, DictPart::Keys),
        ) => {
            let order = inclusion(engine, &a.borrow(), &b.borrow())?;
            return Ok(arithmetic::satisfies(op, order));
        }
        _ if !is_equality => fail!("{} and {} have no order", a.described(), b.described()),
        (Object::Dict(a), Object::Dict(b)) => {
            are_equal_dicts(engine, &a.borrow(), &b.borrow(), &are_equal)?
        }
        (Object::Record(_), Object::Record(_))
            if let (Some(a), Some(b)) = (a.record_items(), b.record_items()) =>
        {
            are_equal(&a, &b)?
        }
        (Object::Record(_), Object::Record(_)) => {
            fail!(Unsupported, "{} is not compared", a.described())
        }
        (Object::DType(dtype), other) | (other, Object::DType(dtype)) => {
            other.to_dtype().is_ok_and(|other| other == *dtype)
        }
        (Object::Slice(a), Object::Slice(b)) => a == b,
        (Object::Range(_), Object::Range(_))
        | (Object::Entries(..), _)
        | (_, Object::Entries(..)) => {
            fail!(
                Unsupported,
                "ranges, and the values or items of a dict, are not compared; make each a list"
            )
        }
        _ if [a, b].iter().any(|it| it.class() == Class::Ndarray) => {
            fail!(
                "{} and {} cannot be compared; for None write 'is'",
                a.described(),
                b.described()
            )
        }
        _ => a.is(b),
    };
    Ok(is_equal == (op == Comparison::Eq))
}

/// The order of two sets of keys: the lesser lies within the greater.
fn inclusion(engine: &Engine, a: &Dict, b: &Dict) -> Result<Option<Ordering>> {
    let mut common = 0;
    for [key, _] in a.entries() {
        common += usize::from(b.get(engine, key)?.is_some());
    }
    Ok((common == a.len().min(b.len())).then(|| a.len().cmp(&b.len())))
}

fn are_equal_dicts(
    engine: &Engine,
    a: &Dict,
    b: &Dict,
    are_equal: &dyn Fn(&Object, &Object) -> Result<bool>,
) -> Result<bool> {
    let kinds = (&a.kind, &b.kind);
    let missing = matches!(kinds, (DictKind::Counter, DictKind::Counter)).then(|| 0i64.into());
    for (own, other) in [(a, b), (b, a)] {
        for [key, value] in own.entries() {
            match other.get(engine, key)?.or(missing.as_ref()) {
                Some(_) if missing.is_none() && std::ptr::eq(other, a) => {}
                Some(theirs) if are_equal(value, theirs)? => {}
                _ => return Ok(false),
            }
        }
    }
    if let (DictKind::Ordered, DictKind::Ordered) = kinds {
        for ([own, _], [other, _]) in a.entries().zip(b.entries()) {
            if !are_equal(own, other)? {
                return Ok(false);
            }
        }
    }
    Ok(true)
}
