//! The values of the interpreter, all of them cheap to clone.
//!
//! Lists, dicts and arrays can be changed through any name that they have. NumPy's functions never
//! see that: they get a *snapshot* of each argument, in which a list or a dict is [`Items`] and an
//! array with labels is `Labelled`.

mod array;
mod class;
mod containers;
mod running;
mod snapshot;

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

pub use self::array::NdArray;
pub use self::class::Class;
pub use self::containers::{Dict, DictKind, DictPart, Items, ItemsKind, Mutable, check_item_count};
pub use self::running::{Closure, Iteration, LoadedTree, LocalSlot, RunFrame, SuspendedGenerator};
use crate::dtype::{DType, Kind, Scalar};
use crate::error::Result;
use crate::graph::Tensor;
use crate::labels::{Array, Coarsening, GroupKey, Rolling};
use crate::ops::number::Number;
use crate::phrases::{listed, quoted};

/// Any value of a script. A clone of a container or an array is the same one, as in Python.
#[derive(Clone, Default)]
pub enum Object {
    #[default]
    None,
    Ellipsis,
    Number(Number),
    /// One of NumPy's scalars. Until its value is computed, a scalar is an `Array` of rank 0.
    Scalar(DType, Scalar),
    Text(Arc<str>),
    DType(DType),
    Class(Class),
    Array(NdArray),
    /// The snapshot of an array with names for its axes or other labels, as xarray's `DataArray`.
    Labelled(Box<Array>),
    /// What `groupby`, `rolling` and their like give, which waits for a reduction.
    Divided(Arc<(Array, Division)>),
    /// The `.dt` of an array of times.
    Dates(Box<Array>),
    /// A slice whose parts are not all integers, as `sel` and `mgrid` take it.
    Interval(Rc<Mutable<[Self; 3]>>),
    /// Start, stop and step.
    Slice(Rc<[Option<i64>; 3]>),
    /// Start, stop and step, which is not 0.
    Range([i64; 3]),
    /// A tuple, or the snapshot of a list or a dict.
    Items(Rc<Items>),
    List(Rc<Mutable<Vec<Self>>>),
    Dict(Rc<Mutable<Dict>>),
    Set(Rc<Mutable<Dict>>),
    /// What `keys()`, `values()` and `items()` give.
    Entries(Rc<Mutable<Dict>>, DictPart),
    /// An instance of a class that the library stands in for, such as `deque`, by its attributes.
    ///
    /// The function under `get_NAME` computes the attribute `NAME`, and the one under `__call__` is what
    /// a call runs. `__items__` is a list or an iterator, whose length and items the record has.
    Record(Rc<Mutable<Dict>>),
    Iterator(Rc<Mutable<Iteration>>),
    Function(Rc<Closure>),
    Builtin(&'static dyn NamedBuiltin),
    /// A method with its receiver.
    Method(Rc<Mutable<Self>>, &'static dyn NamedBuiltin),
    /// By its dotted path.
    Module(&'static str),
}

/// A built-in function, of which an object knows only the name.
pub trait NamedBuiltin: Any + Sync {
    fn name(&self) -> &str;
}

/// Which values of an array go into each result of the reduction that follows.
pub enum Division {
    Groups(GroupKey),
    Weighted(Array),
    Rolling(Rolling),
    Coarsening(Coarsening),
}

impl Object {
    /// A tuple or a snapshot. `names` has one for each value, or is empty.
    pub fn items(form: ItemsKind, names: Vec<String>, values: Vec<Self>) -> Result<Self> {
        Items::new(form, names, values).map(|items| Self::Items(items.into()))
    }

    /// A tuple, unless it would pass the limits on size and nesting.
    pub fn tuple(values: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        let values = values.into_iter().map(Into::into).collect();
        Self::items(ItemsKind::Tuple, Vec::new(), values)
    }

    /// A tuple whose values are attributes too, and name the members of a result.
    pub fn named_tuple<'a>(
        fields: impl IntoIterator<Item = (&'a str, impl Into<Self>)>,
    ) -> Result<Self> {
        let owned = |(name, value): (&str, _)| (name.to_owned(), Into::into(value));
        let (names, values): (Vec<String>, Vec<Self>) = fields.into_iter().map(owned).unzip();
        Self::items(ItemsKind::Tuple, names, values)
    }

    /// A new list, unless it would pass the limit on size.
    pub fn list(values: impl IntoIterator<Item = impl Into<Self>>) -> Result<Self> {
        let values = Vec::from_iter(values.into_iter().map(Into::into));
        check_item_count(values.len())?;
        Ok(Self::List(Mutable::shared(values)))
    }

    /// The numbers of an array or of a NumPy scalar, whether or not it has labels.
    pub fn tensor(&self) -> Option<Tensor> {
        match self {
            &Self::Scalar(dtype, value) => Some(Tensor::scalar(dtype, value)),
            Self::Array(array) => Some(array.tensor()),
            Self::Labelled(array) if !array.labels().is_text => Some(array.tensor.clone()),
            _ => None,
        }
    }

    /// The shape of an array or of a NumPy scalar.
    pub fn shape(&self) -> Option<&[usize]> {
        match self {
            Self::Scalar(..) => Some(&[]),
            Self::Array(array) => Some(array.shape()),
            Self::Labelled(array) => Some(array.shape()),
            _ => None,
        }
    }

    /// The attribute that a record holds under a name. Any other object has none.
    pub fn record_field(&self, name: &str) -> Option<Self> {
        match self {
            Self::Record(fields) => fields.borrow().named(name).cloned(),
            _ => None,
        }
    }

    /// The list or iterator that holds a record's items.
    pub fn record_items(&self) -> Option<Self> {
        self.record_field("__items__")
    }

    /// A number that no other object has meanwhile. Numbers, strings and other plain values have none.
    pub fn address(&self) -> Option<usize> {
        Some(match self {
            Self::Array(array) => array.address(),
            Self::Items(items) => Rc::as_ptr(items).addr(),
            Self::List(list) => Rc::as_ptr(list).addr(),
            Self::Dict(dict) | Self::Set(dict) | Self::Record(dict) => Rc::as_ptr(dict).addr(),
            Self::Iterator(iterator) => Rc::as_ptr(iterator).addr(),
            Self::Function(function) => Rc::as_ptr(function).addr(),
            &Self::Builtin(function) => std::ptr::from_ref(function).addr(),
            _ => return None,
        })
    }

    /// Whether the object is a complex number or an array of them.
    pub fn is_complex(&self) -> bool {
        match self {
            Self::Number(number) => number.kind() == Kind::Complex,
            Self::Scalar(dtype, _) => dtype.kind() == Kind::Complex,
            Self::Array(array) => array.dtype().kind() == Kind::Complex,
            _ => false,
        }
    }

    /// The values of a tuple, or of the snapshot of a list.
    pub fn as_sequence(&self) -> Option<&[Self]> {
        match self {
            Self::Items(items) if items.form != ItemsKind::Dict => Some(&items.values),
            _ => None,
        }
    }

    /// Whether a snapshot is an array, or has one somewhere inside.
    pub fn holds_array(&self) -> bool {
        match self {
            Self::Items(items) => items.values.iter().any(Self::holds_array),
            other => other.shape().is_some(),
        }
    }

    /// The value of an integer that needs no computing, and is no bool.
    #[inline]
    pub fn as_index(&self) -> Option<i64> {
        match *self {
            Self::Number(Number::Int(whole)) => whole.try_into().ok(),
            Self::Scalar(_, Scalar::Int(whole)) => Some(whole),
            Self::Scalar(_, Scalar::UInt(whole)) => whole.try_into().ok(),
            _ => None,
        }
    }

    /// What the object is, for a message.
    pub fn described(&self) -> String {
        let array = |dtype, shape: &[usize]| format!("an array of {dtype} {}", listed(shape));
        match self {
            Self::None => "None".into(),
            Self::Ellipsis => "'...'".into(),
            Self::Number(number) if number.kind() == Kind::Bool => number.to_string(),
            Self::Number(number) => format!("the number {number}"),
            Self::Scalar(dtype, value) => format!("the {dtype} {}", value.text(*dtype)),
            Self::Text(text) => format!("the string {}", quoted(text.as_bytes())),
            Self::DType(dtype) => format!("the dtype {dtype}"),
            Self::Class(class) => format!("the type {}", class.name()),
            Self::Array(a) => array(a.dtype(), a.shape()),
            Self::Labelled(a) if a.labels().is_text => {
                format!("an array of strings {}", listed(a.shape()))
            }
            Self::Labelled(a) => array(a.tensor.dtype(), a.shape()),
            Self::Divided(_) => {
                "a grouping or window that awaits a reduction such as .mean()".into()
            }
            Self::Dates(_) => "'.dt', which needs a part such as .month".into(),
            Self::Slice(_) => "a slice".into(),
            Self::Interval(_) => "a slice of values, which only .sel takes".into(),
            Self::Range(_) => "a range".into(),
            Self::Items(items) => {
                let form = format!("{:?}", items.form).to_lowercase();
                format!("a {form} of {}", items.values.len())
            }
            Self::List(list) => format!("a list of {}", list.borrow().len()),
            Self::Dict(dict) => format!("a dict of {}", dict.borrow().len()),
            Self::Set(set) => format!("a set of {}", set.borrow().len()),
            Self::Record(_) => match self.record_field("__class__") {
                Some(Self::Text(class)) => format!("an instance of {class}"),
                _ => "an object".into(),
            },
            Self::Entries(..) | Self::Iterator(_) => {
                "an iterator, which list() would gather".into()
            }
            Self::Function(function) => format!("the function {}", function.code.signature),
            Self::Builtin(function) => format!("the function '{}'", function.name()),
            Self::Method(_, method) => {
                let name = method.name();
                format!("the method '{name}', which is called as in a.{name}()")
            }
            Self::Module(path) => format!("the module {path}"),
        }
    }
}

impl From<Tensor> for Object {
    /// A new array, or a scalar if the tensor has no axes.
    fn from(tensor: Tensor) -> Self {
        Self::Array(NdArray::of_result(tensor))
    }
}

impl From<Array> for Object {
    fn from(array: Array) -> Self {
        // The headings of a table only serve to pick its columns.
        match array.is_labelled() && array.labels().headings.is_none() {
            true => Self::Labelled(array.into()),
            false => array.tensor.into(),
        }
    }
}

impl From<Number> for Object {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<i64> for Object {
    #[inline]
    fn from(whole: i64) -> Self {
        Self::Number(Number::Int(whole.into()))
    }
}

impl From<usize> for Object {
    fn from(count: usize) -> Self {
        Self::Number(Number::Int(count as i128))
    }
}

impl From<bool> for Object {
    fn from(flag: bool) -> Self {
        Self::Number(Number::Bool(flag))
    }
}

impl From<f64> for Object {
    fn from(real: f64) -> Self {
        Self::Number(Number::Float(real))
    }
}

impl From<&str> for Object {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Object {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}
