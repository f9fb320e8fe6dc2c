//! Adapting the arguments of a call for a function that sees only numbers.

use super::Interpreter;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::Result;
use crate::labels::Array;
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

/// Python's integer in the place of one of NumPy's, which would wrap around in `1 - n`.
pub fn as_python_integer(engine: &Engine, object: Object) -> Result<Object> {
    match object.scalar_dtype().map(DType::kind) {
        Some(Kind::Integer) => Ok(Number::Int(object.to_whole(engine)?).into()),
        _ => Ok(object),
    }
}

impl Interpreter<'_> {
    /// Counts the times among some arguments, and in their lists, as the first of them are counted, since a
    /// function such as `isin` or `interp` sees only their numbers. Gives those first times.
    pub(super) fn share_epoch<'a>(
        &self,
        arguments: impl Iterator<Item = &'a mut Object>,
    ) -> Result<Option<Array>> {
        let mut first = None;
        for argument in arguments.filter(|it| has_labels(it)) {
            let Some(mut items) = argument.listed() else {
                self.count_as_first(argument, &mut first)?;
                continue;
            };
            let mut has_changed = false;
            for item in &mut items {
                has_changed |= self.count_as_first(item, &mut first)?;
            }
            if has_changed {
                *argument = operators::like(argument, items)?;
            }
        }
        Ok(first)
    }

    /// If an object holds times, either counts them as `first` does, or makes them the first. Says whether
    /// the object has changed.
    fn count_as_first(&self, object: &mut Object, first: &mut Option<Array>) -> Result<bool> {
        let engine = self.context.engine;
        let array = match object {
            Object::Array(array) if array.has_weighty_labels() => array.labelled(engine)?,
            _ => return Ok(false),
        };
        let Some(units) = array.time_units() else {
            return Ok(false);
        };
        let first = first.get_or_insert_with(|| array.clone());
        let differs = first.time_units() != Some(units);
        if differs {
            *object = self.settled(array.with_times_like(engine, first)?.into())?;
        }
        Ok(differs)
    }
}
