//! Taking an object as what a function needs: an array, a number, a shape or a dtype.
//!
//! Making a number of an array computes it at once.

use super::object::{Mutable, Object, check_item_count};
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::exec::Value;
use crate::graph::Tensor;
use crate::labels::Array;
use crate::layout::check_shape;
use crate::ops::cast::cast;
use crate::ops::join::{Join, join};
use crate::ops::number::{Number, array_of};
use crate::ops::promote::promoted_together;

/// The dtype that a bare name stands for. Python's own types are among them.
pub fn dtype_of_name(name: &str) -> Option<DType> {
    Some(match name {
        "int" | "int_" | "intp" | "long" | "longlong" => DType::I64,
        "uint" | "uintp" | "ulong" | "ulonglong" => DType::U64,
        "intc" => DType::I32,
        "uintc" => DType::U32,
        "short" => DType::I16,
        "ushort" => DType::U16,
        "byte" => DType::I8,
        "ubyte" => DType::U8,
        "csingle" => DType::C64,
        "float" | "double" => DType::F64,
        "single" => DType::F32,
        "half" => DType::F16,
        "complex" | "cdouble" => DType::C128,
        "bool_" => DType::Bool,
        _ => return DType::all().find(|dtype| dtype.name() == name),
    })
}

/// NumPy's codes come first, so `u8` has eight bytes here.
fn dtype_of_text(text: &str) -> Result<DType> {
    let code = match text.strip_prefix(['<', '=', '|']).unwrap_or(text) {
        "?" => "b1",
        "f" => "f4",
        "d" => "f8",
        "i" => "i4",
        "e" => "f2",
        "b" => "i1",
        "h" => "i2",
        "l" | "q" => "i8",
        "B" => "u1",
        "H" => "u2",
        "I" => "u4",
        "L" | "Q" => "u8",
        "F" => "c8",
        "D" => "c16",
        code => code,
    };
    let coded = DType::all().find(|dtype| dtype.code() == Some(code));
    coded.or(dtype_of_name(text)).map_or(text.parse(), Ok)
}

/// The contents of nested sequences.
#[derive(Default)]
struct NestedNumbers {
    shape: Vec<usize>,
    numbers: Vec<Number>,
    /// The dtypes that occur, each of them once.
    dtypes: Vec<DType>,
}

impl NestedNumbers {
    /// Adds the numbers of an object that stands at an axis. `None` if it does not fit the shape.
    fn gather(&mut self, object: &Object, axis: usize) -> Option<()> {
        let (number, dtype) = match (object, self.shape.get(axis)) {
            (&Object::Number(number), None) => (number, number.dtype()),
            (&Object::Scalar(dtype, value), None) => (value.into(), dtype),
            (_, len) => {
                let items = object
                    .as_sequence()
                    .filter(|items| Some(&items.len()) == len)?;
                return items
                    .iter()
                    .try_for_each(|item| self.gather(item, axis + 1));
            }
        };
        self.numbers.push(number);
        if !self.dtypes.contains(&dtype) {
            self.dtypes.push(dtype);
        }
        Some(())
    }
}

impl Object {
    /// `np.asarray`.
    pub fn to_array(&self, engine: &Engine) -> Result<Tensor> {
        if let Some(tensor) = self.tensor() {
            return Ok(tensor);
        }
        if let Some(nested) = self.nested_numbers() {
            check_shape(&nested.shape)?;
            let dtype = promoted_together(nested.dtypes.into_iter());
            return array_of(&nested.numbers, &nested.shape, dtype);
        }
        let Some(items) = self.as_sequence() else {
            fail!("an array or a number is needed, not {}", self.described());
        };
        let parts = items.iter().map(|item| Ok(item.to_array(engine)?.into()));
        join(engine, Join::Stack, parts.collect::<Result<_>>()?, 0)
    }

    /// `np.asarray` with a dtype. `subject` begins the messages about values that do not fit.
    pub fn to_array_of(&self, engine: &Engine, subject: &str, dtype: DType) -> Result<Tensor> {
        // Numbers become constants at once, unless `cast` would have something to say of them.
        let is_plain = |number: &Number| {
            let greatest = dtype.float_format().greatest();
            let size = number.complex().norm();
            let overflows = size.is_finite() && size > greatest;
            dtype.kind() <= Kind::Integer || (number.kind() <= dtype.kind() && !overflows)
        };
        match self.nested_numbers() {
            Some(nested) if nested.numbers.iter().all(is_plain) => {
                array_of(&nested.numbers, &nested.shape, Some(dtype))
            }
            _ => cast(subject, &self.to_array(engine)?, dtype, false),
        }
    }

    /// The elements, if this is a known number or evenly nested sequences of them.
    fn nested_numbers(&self) -> Option<NestedNumbers> {
        let (mut nested, mut first) = (NestedNumbers::default(), Some(self));
        while let Some(items) = first.and_then(Self::as_sequence) {
            nested.shape.push(items.len());
            first = items.first();
        }
        nested.gather(self, 0).map(|()| nested)
    }

    /// The object as an operand: a Python number is weak, and all else is an array.
    pub fn to_value(&self, engine: &Engine) -> Result<Value> {
        match self {
            Self::Number(number) => Ok(number.weak()),
            other => other.to_array(engine).map(Value::from),
        }
    }

    /// The object as an operand that keeps any labels.
    pub fn to_labelled(&self, engine: &Engine) -> Result<Array> {
        match self {
            Self::Labelled(array) if !array.labels().is_text => Ok((**array).clone()),
            other => other.to_value(engine).map(Array::from),
        }
    }

    /// The value of a number, or of an array with one element.
    pub fn to_number(&self, engine: &Engine) -> Result<Number> {
        match self {
            Self::Number(number) => Ok(*number),
            &Self::Scalar(_, value) => Ok(value.into()),
            Self::Array(array) if array.layout().count() == 1 => {
                array.only_element(engine).map(Number::from)
            }
            _ if let Some(a) = self.tensor().filter(|a| a.count() == 1) => {
                Ok(a.scalars(engine)?[0].into())
            }
            other => fail!("one number is needed, not {}", other.described()),
        }
    }

    /// The value of one number that is not complex.
    pub fn to_real(&self, engine: &Engine) -> Result<f64> {
        match self.to_number(engine)? {
            Number::Complex(_) => fail!("a real number is needed, not {}", self.described()),
            real => Ok(real.complex().re),
        }
    }

    /// The value of one integer or bool, clamped to 2^60 either way. A float is an error.
    pub fn to_integer(&self, engine: &Engine) -> Result<i64> {
        /// Beyond any axis, and far from overflow.
        const FAR: i128 = 1 << 60;
        match self.to_number(engine)?.integer() {
            Some(whole) => Ok(whole.clamp(-FAR, FAR) as i64),
            None => fail!(
                "an integer is needed, not {}; '//' and int() give one",
                self.described()
            ),
        }
    }

    /// Python's `int` of a number, which drops a fraction.
    pub fn to_whole(&self, engine: &Engine) -> Result<i128> {
        let number = self.to_number(engine)?;
        let whole = match number {
            Number::Float(real) if real.abs() < i128::MAX as f64 => Some(real as i128),
            other => other.integer(),
        };
        whole.ok_or_else(|| error!("{number} cannot become an integer"))
    }

    /// The slice of a start, a stop and a step.
    pub fn slice(engine: &Engine, parts: [Self; 3]) -> Result<Self> {
        let mut ends = [None; 3];
        for (end, part) in ends.iter_mut().zip(&parts) {
            let is_whole = match part {
                Self::None => continue,
                Self::Number(number) => number.kind() <= Kind::Integer,
                Self::Scalar(dtype, _) => dtype.kind() == Kind::Integer,
                // A time is no position, and must keep its units.
                Self::Array(array)
                    if array.has_labels() && array.labelled(engine)?.time_units().is_some() =>
                {
                    false
                }
                Self::Array(array) => {
                    array.dtype().kind() == Kind::Integer && array.layout().count() == 1
                }
                _ => false,
            };
            if !is_whole {
                return Ok(Self::Interval(Mutable::shared(parts)));
            }
            *end = Some(part.to_integer(engine)?);
        }
        Ok(Self::Slice(ends.into()))
    }

    /// A length or a count.
    pub fn to_size(&self, engine: &Engine) -> Result<usize> {
        let whole = self.to_integer(engine)?;
        usize::try_from(whole).map_err(|_| error!("{whole} is negative, and must be 0 or more"))
    }

    /// The items of a sequence, the rows of an array, or else the object alone.
    pub fn to_items(&self) -> Result<Vec<Self>> {
        match (self.tensor(), self.as_sequence()) {
            (_, Some(items)) => Ok(items.into()),
            (Some(a), _) if a.rank() > 0 => {
                check_item_count(a.shape()[0])?;
                let row = |at| a.narrowed(0, at..at + 1).reshaped(&a.shape()[1..]).into();
                Ok((0..a.shape()[0]).map(row).collect())
            }
            _ => Ok(vec![self.clone()]),
        }
    }

    /// One number or several, each taken by `convert`.
    pub fn to_list<T>(
        &self,
        engine: &Engine,
        convert: fn(&Self, &Engine) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = match self {
            // One plan reads them all.
            _ if let Some(a) = self.tensor().filter(|a| a.rank() == 1) => {
                check_item_count(a.count())?;
                let numbers = a.scalars(engine)?.into_iter();
                numbers.map(|it| Self::Number(it.into())).collect()
            }
            other => other.as_sequence().map_or(vec![other.clone()], Vec::from),
        };
        items.iter().map(|item| convert(item, engine)).collect()
    }

    /// The contents of a string. Nothing else is turned into one.
    pub fn to_text(&self) -> Result<&str> {
        match self {
            Self::Text(text) => Ok(text),
            other => fail!("a string is needed, not {}", other.described()),
        }
    }

    /// The dtype that a dtype, its name or code, or one of Python's types of number stands for.
    pub fn to_dtype(&self) -> Result<DType> {
        match self {
            Self::DType(dtype) => Ok(*dtype),
            Self::Text(text) => dtype_of_text(text),
            Self::Class(class) if let Some(dtype) = class.dtype() => Ok(dtype),
            other => fail!(
                "a dtype such as float32 is needed, not {}",
                other.described()
            ),
        }
    }
}
