//! The values of the interpreter. All are immutable, and cheap to clone.

use std::sync::Arc;

use crate::dtype::{DType, Kind};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::ops::number::Number;
use crate::phrases::{listed, quoted};

/// Values in a tuple, list or dict, those of nested ones included. A short script could otherwise
/// double one until the memory is gone.
const MOST_ITEMS: usize = 1 << 19;
/// Levels of them. Code may recurse through a value.
const MOST_DEPTH: usize = 64;

#[derive(Clone)]
pub enum Object {
    None,
    Ellipsis,
    Number(Number),
    Text(Arc<str>),
    DType(DType),
    /// NumPy's scalars are arrays of rank 0.
    Array(Tensor),
    /// Start, stop and step.
    Slice([Option<i64>; 3]),
    Items(Arc<Items>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Tuple,
    List,
    Dict,
}

pub struct Items {
    pub form: Form,
    /// One for each value of a dict or a named tuple, and otherwise none.
    pub names: Vec<String>,
    pub values: Vec<Object>,
    nested_count: usize,
    depth: usize,
}

/// Refuses to make a tuple or list of so many values.
pub fn check_item_count(count: usize) -> Result<()> {
    if count > MOST_ITEMS {
        fail!(
            Limit,
            "a tuple or list may hold {MOST_ITEMS} values; use an array for more"
        );
    }
    Ok(())
}

impl Object {
    pub fn items(form: Form, names: Vec<String>, values: Vec<Self>) -> Result<Self> {
        let (mut nested_count, mut depth) = (values.len(), 1);
        for value in &values {
            if let Self::Items(inner) = value {
                nested_count += inner.nested_count;
                depth = depth.max(inner.depth + 1);
            }
        }
        check_item_count(nested_count)?;
        if depth > MOST_DEPTH {
            fail!(Limit, "tuples, lists and dicts may nest {MOST_DEPTH} deep");
        }
        Ok(Self::Items(Arc::new(Items {
            form,
            names,
            values,
            nested_count,
            depth,
        })))
    }

    pub fn tuple(values: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        let values = values.into_iter().map(Into::into).collect();
        Self::items(Form::Tuple, Vec::new(), values)
    }

    pub fn named_tuple<'a>(
        fields: impl IntoIterator<Item = (&'a str, impl Into<Self>)>,
    ) -> Result<Self> {
        let owned = |(name, value): (&str, _)| (name.to_owned(), Into::into(value));
        let (names, values): (Vec<String>, Vec<Self>) = fields.into_iter().map(owned).unzip();
        Self::items(Form::Tuple, names, values)
    }

    /// The values of a tuple or list.
    pub fn as_sequence(&self) -> Option<&[Self]> {
        match self {
            Self::Items(items) if items.form != Form::Dict => Some(&items.values),
            _ => None,
        }
    }

    /// Whether it is an array, or has one somewhere inside.
    pub fn holds_array(&self) -> bool {
        match self {
            Self::Items(items) => items.values.iter().any(Self::holds_array),
            other => matches!(other, Self::Array(_)),
        }
    }

    /// What it is, for a message.
    pub fn described(&self) -> String {
        match self {
            Self::None => "None".into(),
            Self::Ellipsis => "'...'".into(),
            Self::Number(number) if number.kind() == Kind::Bool => number.to_string(),
            Self::Number(number) => format!("the number {number}"),
            Self::Text(text) => format!("the string {}", quoted(text.as_bytes())),
            Self::DType(dtype) => format!("the dtype {dtype}"),
            Self::Array(a) => format!("an array of {} {}", a.dtype(), listed(a.shape())),
            Self::Slice(_) => "a slice".into(),
            Self::Items(items) => {
                let form = format!("{:?}", items.form).to_lowercase();
                format!("a {form} of {}", items.values.len())
            }
        }
    }
}

impl From<Tensor> for Object {
    fn from(tensor: Tensor) -> Self {
        Self::Array(tensor)
    }
}

impl From<Number> for Object {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<usize> for Object {
    fn from(count: usize) -> Self {
        Self::Number(Number::Int(count as i128))
    }
}
