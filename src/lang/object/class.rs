//! The types that `isinstance` and `type` speak of. A concrete type of NumPy's is a dtype instead.

use super::{ItemsKind, Object};
use crate::dtype::{DType, Kind};

/// One of Python's types, or one of NumPy's abstract ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Bool,
    Int,
    Float,
    Complex,
    Str,
    List,
    Tuple,
    Dict,
    Set,
    Range,
    Slice,
    NoneType,
    /// Whatever has no other class here.
    Object,
    Ndarray,
    Generic,
    Number,
    Integer,
    SignedInteger,
    UnsignedInteger,
    Inexact,
    Floating,
    ComplexFloating,
}

/// In the order of the variants. Those from `ndarray` on are NumPy's.
const NAMES: [(Class, &str); Class::COUNT] = [
    (Class::Bool, "bool"),
    (Class::Int, "int"),
    (Class::Float, "float"),
    (Class::Complex, "complex"),
    (Class::Str, "str"),
    (Class::List, "list"),
    (Class::Tuple, "tuple"),
    (Class::Dict, "dict"),
    (Class::Set, "set"),
    (Class::Range, "range"),
    (Class::Slice, "slice"),
    (Class::NoneType, "NoneType"),
    (Class::Object, "object"),
    (Class::Ndarray, "ndarray"),
    (Class::Generic, "generic"),
    (Class::Number, "number"),
    (Class::Integer, "integer"),
    (Class::SignedInteger, "signedinteger"),
    (Class::UnsignedInteger, "unsignedinteger"),
    (Class::Inexact, "inexact"),
    (Class::Floating, "floating"),
    (Class::ComplexFloating, "complexfloating"),
];

impl Class {
    /// The number of classes. Each as a `usize` is below it.
    pub const COUNT: usize = 22;

    /// The class's name in Python, without its module.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The class of a name in `builtins` or in `numpy`.
    pub fn named(module: &str, name: &str) -> Option<Self> {
        let (class, _) = NAMES.into_iter().find(|(_, own)| *own == name)?;
        (module == class.module()).then_some(class)
    }

    /// The module that has the class, and the function of the same name that a call of it runs.
    pub fn module(self) -> &'static str {
        match self as usize >= Self::Ndarray as usize {
            true => "numpy",
            false => "builtins",
        }
    }

    /// The dtype that one of Python's types of number stands for.
    pub fn dtype(self) -> Option<DType> {
        match self {
            Self::Bool => Some(DType::Bool),
            Self::Int => Some(DType::I64),
            Self::Float => Some(DType::F64),
            Self::Complex => Some(DType::C128),
            _ => None,
        }
    }

    /// Whether the NumPy scalars of a dtype are instances of the class.
    pub fn covers(self, dtype: DType) -> bool {
        let kind = dtype.kind();
        match self {
            Self::Object | Self::Generic => true,
            Self::Number => kind > Kind::Bool,
            Self::Integer => kind == Kind::Integer,
            Self::SignedInteger => kind == Kind::Integer && !dtype.is_unsigned(),
            Self::UnsignedInteger => dtype.is_unsigned(),
            Self::Inexact => kind >= Kind::Float,
            Self::Floating => kind == Kind::Float,
            Self::ComplexFloating => kind == Kind::Complex,
            Self::Float | Self::Complex => self.dtype() == Some(dtype),
            _ => false,
        }
    }
}

impl Object {
    /// The dtype of one of NumPy's scalars.
    pub fn scalar_dtype(&self) -> Option<DType> {
        match self {
            &Self::Scalar(dtype, _) => Some(dtype),
            Self::Array(array) if array.is_scalar() => Some(array.dtype()),
            _ => None,
        }
    }

    /// The most specific class of the object. Any of NumPy's scalars is `Generic`.
    pub fn class(&self) -> Class {
        match self {
            Self::Number(number) => match number.kind() {
                Kind::Bool => Class::Bool,
                Kind::Integer => Class::Int,
                Kind::Float => Class::Float,
                Kind::Complex => Class::Complex,
            },
            _ if self.scalar_dtype().is_some() => Class::Generic,
            Self::None => Class::NoneType,
            Self::Text(_) => Class::Str,
            Self::Array(_) | Self::Labelled(_) => Class::Ndarray,
            Self::Slice(_) | Self::Interval(_) => Class::Slice,
            Self::Range(_) => Class::Range,
            Self::Items(items) if items.form == ItemsKind::Tuple => Class::Tuple,
            Self::List(_) => Class::List,
            Self::Dict(_) => Class::Dict,
            Self::Set(_) => Class::Set,
            _ => Class::Object,
        }
    }
}
