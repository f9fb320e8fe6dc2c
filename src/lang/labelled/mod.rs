//! Arrays with labels in a script: NumPy's arrays, which also have the methods of xarray's.
//!
//! `methods` has xarray's, and `numpy` those of NumPy's functions that have a rule for their axes. An
//! element-wise function keeps labels as arithmetic does. Any other function sees only the numbers, so its
//! result has no labels.

mod arguments;
mod methods;
mod numpy;
mod operators;
mod reductions;
mod selection;

pub use self::methods::METHODS;
pub use self::operators::evaluate;
use super::binding::{Arguments, Bound};
use super::call::{Context, Function};
use super::functions;
use super::object::Object;
use crate::error::{Result, fail};

fn named(table: &'static [Function], name: &str) -> impl Iterator<Item = &'static Function> {
    table
        .iter()
        .filter(move |it| it.signature.contains(name) && it.names().any(|own| own == name))
}

/// xarray's methods of this name.
pub fn methods(name: &str) -> impl Iterator<Item = &'static Function> {
    named(METHODS, name)
}

/// The functions of this name that take an array with labels as their first argument.
pub fn candidates(name: &str, is_method: bool) -> impl Iterator<Item = &'static Function> {
    methods(name)
        .filter(move |_| is_method)
        .chain(named(numpy::FUNCTIONS, name))
}

/// Whether a call of this name gives labels to its result if an argument has some.
pub fn keeps_labels(name: &str, is_method: bool) -> bool {
    candidates(name, is_method).next().is_some() || numpy::elementwise_effect(name).is_some()
}

/// Calls the function that a name stands for with these arguments.
pub fn call(
    context: Context,
    name: &str,
    is_method: bool,
    arguments: Arguments<Object>,
) -> Result<Object> {
    let has_labels = |object: &Object| matches!(object, Object::Labelled(_) | Object::Divided(_));
    let first = arguments.positional.first();
    let is_labelled = first.is_some_and(|it| {
        has_labels(it)
            || it
                .as_sequence()
                .is_some_and(|all| all.iter().any(has_labels))
    });
    let plain = || functions::named(name).filter(|it| it.is_method || !is_method || name == "sort");
    let bound = match is_labelled {
        true => arguments.bind_any(candidates(name, is_method).chain(plain())),
        false => arguments.bind_any(plain()),
    };
    let Some(bound) = bound else {
        let remedy = if functions::named(name).next().is_some() {
            format!("write {name}(a, ...)")
        } else {
            "only one with named axes has".into()
        };
        fail!("an array without labels has no method '{name}'; {remedy}");
    };
    let (function, bound) = bound?;
    drop(arguments);
    let objects: Vec<Object> = bound
        .into_iter()
        .map(Bound::into_object)
        .collect::<Result<_>>()?;
    match numpy::elementwise_effect(name)
        .filter(|_| functions::named(name).any(|it| std::ptr::eq(it, function)))
    {
        Some(effect) if objects.iter().any(has_labels) => {
            operators::elementwise(context, &objects, effect, |plain| {
                function.call(context, plain)
            })
        }
        _ => function.call(context, objects),
    }
}
