//! The table of functions, which also gives the help, the completions and the reference page.
//!
//! A row is a signature and a body of a few lines over `ops`. Rows may share a name: the first that
//! the arguments fit is called.

mod create;
mod elementwise;
mod join;
mod order;
mod products;
mod reductions;
mod shape;

use super::call::Function;
use super::convert::dtype_of_name;
use super::object::Object;
use crate::ops::number::Number;

pub const GROUPS: [(&str, &[Function]); 9] = [
    ("Element-wise", elementwise::FUNCTIONS),
    ("Reductions and scans", reductions::FUNCTIONS),
    ("Order", order::FUNCTIONS),
    ("Shape", shape::FUNCTIONS),
    ("Joining and picking", join::FUNCTIONS),
    ("Products", products::FUNCTIONS),
    ("New arrays", create::FUNCTIONS),
    ("From SciPy", reductions::FROM_SCIPY),
    ("Python values", create::PYTHON_VALUES),
];

const CONSTANTS: [(&str, Object); 8] = [
    ("None", Object::None),
    ("True", Object::Number(Number::Bool(true))),
    ("False", Object::Number(Number::Bool(false))),
    ("newaxis", Object::None),
    ("pi", Object::Number(Number::Float(std::f64::consts::PI))),
    ("e", Object::Number(Number::Float(std::f64::consts::E))),
    ("inf", Object::Number(Number::Float(f64::INFINITY))),
    ("nan", Object::Number(Number::Float(f64::NAN))),
];

fn all() -> impl Iterator<Item = &'static Function> + Clone {
    GROUPS.iter().flat_map(|&(_, functions)| functions)
}

pub fn named(name: &str) -> impl Iterator<Item = &'static Function> {
    all().filter(move |it| it.signature.contains(name) && it.names().any(|own| own == name))
}

/// Whether a function of this name works on one element at a time.
pub fn is_elementwise(name: &str) -> bool {
    elementwise::FUNCTIONS
        .iter()
        .any(|it| it.signature.contains(name) && it.names().any(|own| own == name))
}

/// Every name of a function, with its signature.
pub fn names() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    all().flat_map(|function| function.names().map(|name| (name, function.signature)))
}

/// The value of a name such as `pi` or `float32`.
pub fn constant(name: &str) -> Option<Object> {
    let found = CONSTANTS.into_iter().find(|(own, _)| *own == name);
    let found = found.map(|(_, object)| object);
    found.or(dtype_of_name(name).map(Object::DType))
}

pub fn constant_names<'a>() -> impl Iterator<Item = &'a str> {
    let dtypes = crate::dtype::DType::all().map(|dtype| dtype.name());
    CONSTANTS.map(|(name, _)| name).into_iter().chain(dtypes)
}

/// What a default in a signature stands for.
pub fn default_value(text: &str) -> Object {
    let number = (text.parse().map(Number::Int)).or(text.parse().map(Number::Float));
    let named = || constant(text).or((text == "...").then_some(Object::Ellipsis));
    let value = number.ok().map(Object::Number).or_else(named);
    value.unwrap_or_else(|| Object::Text(text.trim_matches('\'').into()))
}
