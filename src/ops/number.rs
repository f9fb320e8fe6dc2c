//! Python's numbers, which have no dtype until they meet an array.

use std::fmt;
use std::sync::Arc;

use num_complex::Complex64;

use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::{Untyped, Value};
use crate::graph::Tensor;
use crate::storage::Storage;

/// A Python `bool`, `int`, `float` or `complex`. An `int` has at most 128 bits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(Complex64),
}

impl Number {
    /// The kind of dtype that the number needs at least.
    pub fn kind(self) -> Kind {
        match self {
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) => Kind::Integer,
            Self::Float(_) => Kind::Float,
            Self::Complex(_) => Kind::Complex,
        }
    }

    /// The value of a `bool` or an `int`. `None` for a float, even a whole one.
    pub fn integer(self) -> Option<i128> {
        match self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(whole) => Some(whole),
            Self::Float(_) | Self::Complex(_) => None,
        }
    }

    /// The number as a complex one, to which a large integer is rounded.
    pub fn complex(self) -> Complex64 {
        let scalar = self.scalar();
        Complex64::new(scalar.real(), scalar.imaginary())
    }

    /// Whether the number is not zero, as Python's `bool` says.
    pub fn is_true(self) -> bool {
        self.complex() != Complex64::ZERO
    }

    /// The number as an element. An integer beyond 64 bits becomes a float.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Bool(flag) => Scalar::Bool(flag),
            Self::Int(whole) => i64::try_from(whole)
                .map(Scalar::Int)
                .or(u64::try_from(whole).map(Scalar::UInt))
                .unwrap_or(Scalar::Float(whole as f64)),
            Self::Float(real) => Scalar::Float(real),
            Self::Complex(complex) => Scalar::Complex(complex.re, complex.im),
        }
    }

    /// The dtype that the number has when no array is beside it.
    pub fn dtype(self) -> DType {
        match self.scalar() {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(_) => DType::I64,
            Scalar::UInt(_) => DType::U64,
            Scalar::Float(_) => DType::F64,
            Scalar::Complex(..) => DType::C128,
        }
    }

    /// As an element of `dtype`. An integer dtype drops a fraction, and must hold what is left.
    fn element(self, dtype: DType) -> Result<Scalar> {
        if dtype.kind() == Kind::Integer {
            let (least, most) = dtype.bounds();
            let whole = match self {
                Self::Float(real) if real.is_finite() => Some(real as i128),
                other => other.integer(),
            };
            let Some(whole) = whole.filter(|whole| (least..=most).contains(whole)) else {
                fail!("{self} does not fit {dtype}, which holds {least} to {most}");
            };
            return Ok(Self::Int(whole).scalar());
        }
        Ok(match dtype {
            DType::Bool => Scalar::Bool(self.is_true()),
            _ => self.scalar(),
        })
    }

    /// The number as an operand that gives way to the dtype of an array beside it.
    pub fn weak(self) -> Value {
        // Promotion asks for the dtype of each component.
        let reread = move |_: &Engine, component: DType| {
            let dtype = match self {
                Self::Complex(_) => component.promote(DType::C64),
                _ => component,
            };
            Ok(Tensor::scalar(dtype, self.element(dtype)?))
        };
        Value {
            untyped: Some(Untyped {
                has_rounded_integers: false,
                kind: self.kind(),
                weak: true,
                reread: Arc::new(reread),
            }),
            ..Tensor::scalar(self.dtype(), self.scalar()).into()
        }
    }
}

/// `np.array`, of as many numbers as the shape holds.
pub fn array_of(numbers: &[Number], shape: &[usize], dtype: Option<DType>) -> Result<Tensor> {
    let own = numbers.iter().map(|it| it.dtype()).reduce(DType::promote);
    let dtype = dtype.or(own).unwrap_or(DType::F64);
    let mut bytes = Vec::with_capacity(numbers.len() * dtype.width());
    for number in numbers {
        bytes.extend(number.element(dtype)?.to_bytes(dtype));
    }
    Ok(Tensor::dense(dtype, shape, Storage::small(bytes)))
}

impl From<Scalar> for Number {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool(flag) => Self::Bool(flag),
            Scalar::Int(whole) => Self::Int(whole.into()),
            Scalar::UInt(whole) => Self::Int(whole.into()),
            Scalar::Float(real) => Self::Float(real),
            Scalar::Complex(real, imaginary) => Self::Complex(Complex64::new(real, imaginary)),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Int(whole) => write!(f, "{whole}"),
            _ => f.write_str(&self.scalar().text(self.dtype())),
        }
    }
}
