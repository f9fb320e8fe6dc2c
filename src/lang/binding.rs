//! Giving the arguments of a call to the parameters of a function, by Python's rules.
//!
//! The parser binds the nodes of a call whose function it knows. Where the function depends on whether
//! an array has labels, the interpreter binds the values.

use super::call::{Function, Passing};
use super::functions;
use super::object::{Form, Object};
use crate::error::{Result, fail};
use crate::phrases::closest;

/// The arguments of a call, as nodes or as values.
pub struct Arguments<'a, T> {
    pub positional: Vec<T>,
    pub keywords: Vec<(&'a str, T)>,
}

/// What a parameter gets.
pub enum Bound<T> {
    Given(T),
    Rest(Vec<T>),
    Keywords(Vec<(String, T)>),
    Default(Object),
}

/// The parameter that a mistaken keyword stands for.
fn similar_keyword<'a>(word: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let is_axis = matches!(word, "dim" | "dims");
    closest(if is_axis { "axis" } else { word }, names)
}

impl<T: Clone> Arguments<'_, T> {
    /// What each parameter of the function gets.
    pub fn bind(&self, function: &Function) -> Result<Vec<Bound<T>>> {
        let signature = function.signature;
        let (open, named): (Vec<_>, Vec<_>) = function
            .parameters()
            .partition(|it| it.passing == Passing::Keywords);
        let names = Vec::from_iter(named.iter().flat_map(|it| it.names()));
        let others = self
            .keywords
            .iter()
            .filter(|(word, _)| !names.contains(word));
        if let Some((word, _)) = others.clone().next().filter(|_| open.is_empty()) {
            let similar = similar_keyword(word, names.iter().copied());
            let advice = similar.map_or(String::new(), |it| format!("; did you mean '{it}'?"));
            fail!("{signature} has no parameter '{word}'{advice}");
        }
        let (mut positional, mut bound) = (self.positional.iter().cloned(), Vec::new());
        for parameter in named {
            let by_position = match parameter.passing {
                Passing::Either => positional.next().map(Bound::Given),
                Passing::Rest if positional.len() > 0 => {
                    Some(Bound::Rest(positional.by_ref().collect()))
                }
                _ => None,
            };
            let by_name = self
                .keywords
                .iter()
                .filter(|(word, _)| parameter.names().any(|it| it == *word));
            let mut given = by_position
                .into_iter()
                .chain(by_name.map(|(_, it)| Bound::Given(it.clone())));
            bound.push(match (given.next(), given.next(), parameter.default) {
                (Some(only), None, _) => only,
                (None, _, Some(default)) => Bound::Default(functions::default_value(default)),
                (None, _, None) => fail!("{signature} needs '{}'", parameter.name()),
                (Some(_), Some(_), _) => fail!("{signature} gets '{}' twice", parameter.name()),
            });
        }
        if positional.len() > 0 {
            fail!("there are too many arguments for {signature}");
        }
        if !open.is_empty() {
            bound.push(Bound::Keywords(
                others
                    .map(|(word, it)| (word.to_string(), it.clone()))
                    .collect(),
            ));
        }
        Ok(bound)
    }

    /// The first of the functions that the arguments fit, or else the error of the first. `None` without any.
    pub fn bind_any(
        &self,
        functions: impl Iterator<Item = &'static Function>,
    ) -> Option<Result<(&'static Function, Vec<Bound<T>>)>> {
        functions
            .map(|it| Ok((it, self.bind(it)?)))
            .min_by_key(Result::is_err)
    }
}

impl Bound<Object> {
    /// The value that the function's body sees.
    pub fn into_object(self) -> Result<Object> {
        match self {
            Self::Given(object) | Self::Default(object) => Ok(object),
            // `reshape(2, 3)` and `reshape((2, 3))` are the same.
            Self::Rest(mut objects) if objects.len() == 1 => Ok(objects.remove(0)),
            Self::Rest(objects) => Object::tuple(objects),
            Self::Keywords(entries) => {
                let (names, values) = entries.into_iter().unzip();
                Object::items(Form::Dict, names, values)
            }
        }
    }
}
