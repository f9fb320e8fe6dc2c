//! The values of the interpreter. All are immutable, and cheap to clone.

use std::sync::Arc;

use crate::dtype::{DType, Kind};
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::labels::{Array, Coarsening, Key, Rolling};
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
    /// An array with names for its axes, attributes or other labels, as xarray's `DataArray`.
    Labelled(Array),
    /// What `groupby`, `rolling` and their like give, which waits for a reduction.
    Divided(Arc<(Array, Division)>),
    /// The `.dt` of an array of times.
    Dates(Array),
    /// A `slice()` whose ends are no integers, as `sel` takes it.
    Interval(Arc<[Self; 2]>),
    /// Start, stop and step.
    Slice([Option<i64>; 3]),
    Items(Arc<Items>),
}

/// Which values of an array go into each result of the reduction that follows.
pub enum Division {
    Groups(Key),
    Weighted(Array),
    Rolling(Rolling),
    Coarsening(Coarsening),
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

    /// The numbers of an array, whether or not it has labels.
    pub fn tensor(&self) -> Option<&Tensor> {
        match self {
            Self::Array(tensor) => Some(tensor),
            Self::Labelled(array) => Some(&array.tensor).filter(|_| !array.labels().is_text),
            _ => None,
        }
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
            other => other.tensor().is_some(),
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
            Self::Labelled(a) if a.labels().is_text => {
                format!("an array of strings {}", listed(a.shape()))
            }
            Self::Labelled(a) => Self::Array(a.tensor.clone()).described(),
            Self::Divided(_) => "groups or windows, which need a reduction such as .mean()".into(),
            Self::Dates(_) => "'.dt', which needs a part such as .month".into(),
            Self::Slice(_) => "a slice".into(),
            Self::Interval(_) => "a slice of values, which only .sel takes".into(),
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

impl From<Array> for Object {
    fn from(array: Array) -> Self {
        // The headings of a table only serve to pick its columns.
        match array.is_labelled() && array.labels().headings.is_none() {
            true => Self::Labelled(array),
            false => Self::Array(array.tensor),
        }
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
