//! Adapting the arguments of a call for a function that sees only numbers.

use super::Interpreter;
use crate::dtype::Kind;
use crate::engine::Engine;
use crate::error::Result;
use crate::lang::object::Object;
use crate::lang::operators;
use crate::ops::number::Number;

/// Whether an argument has labels, or is a list or tuple with an item that has.
pub fn has_labels(object: &Object) -> bool {
    let is_labelled = |it: &Object| match it {
        Object::Array(array) => array.has_labels(),
        other => matches!(other, Object::Labelled(_) | Object::Divided(_)),
    };
    match object {
        Object::List(list) => list.borrow().iter().any(is_labelled),
        Object::Items(items) => items.values.iter().any(is_labelled),
        other => is_labelled(other),
    }
}

/// An argument for the library, which sees only numbers.
pub fn without_labels(object: Object) -> Result<Object> {
    match &object {
        _ if !has_labels(&object) => Ok(object),
        Object::Array(array) if array.is_scalar() => Ok(array.tensor().into()),
        Object::Array(array) => Ok(Object::Array(array.viewed(array.layout().clone()))),
        _ if let Some(items) = object.listed() => {
            let plain = items.into_iter().map(|it| {
                if it.listed().is_some() {
                    Ok(it)
                } else {
                    without_labels(it)
                }
            });
            operators::like(&object, plain.collect::<Result<_>>()?)
        }
        _ => Ok(object),
    }
}

/// An argument with Python's integers in the place of NumPy's, which would wrap around in `1 - n`.
pub fn with_python_integers(engine: &Engine, object: Object) -> Result<Object> {
    let is_integer = |it: &Object| {
        it.scalar_dtype()
            .is_some_and(|it| it.kind() == Kind::Integer)
    };
    match object.as_sequence() {
        Some(items) if items.iter().any(is_integer) => {
            let each = items
                .iter()
                .map(|it| with_python_integers(engine, it.clone()));
            Object::tuple(each.collect::<Result<Vec<_>>>()?)
        }
        _ if is_integer(&object) => Ok(Number::Int(object.to_whole(engine)?).into()),
        _ => Ok(object),
    }
}

impl Interpreter<'_> {
    /// Counts the times among some arguments as the first of them are counted, since a function such as
    /// `isin` or `interp` sees only their numbers.
    pub(super) fn share_epoch<'a>(
        &self,
        arguments: impl Iterator<Item = &'a mut Object>,
    ) -> Result<()> {
        let (engine, mut first) = (self.context.engine, None);
        for argument in arguments {
            let array = match argument {
                Object::Array(array) if array.has_weighty_labels() => array.labelled(engine)?,
                _ => continue,
            };
            if let Some(units) = array.time_units() {
                let first = first.get_or_insert_with(|| array.clone());
                if first.time_units() != Some(units) {
                    *argument = self.settled(array.with_times_like(engine, first)?.into())?;
                }
            }
        }
        Ok(())
    }
}
