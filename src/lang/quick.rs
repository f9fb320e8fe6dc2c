//! Element-wise functions of scalars and of small arrays in memory, straight through the kernels.
//!
//! A loop spends its time here, so no expression is built. Each function gives `None` for whatever
//! is not plain, errors included, and the caller then takes the general way.

use bytemuck::{cast_slice, cast_slice_mut};
use smallvec::{SmallVec, smallvec};

use super::object::{NdArray, Object};
use super::syntax::tree::Infix;
use crate::dtype::{DType, Element, Kind, Scalar, with_element};
use crate::engine::Engine;
use crate::graph::Bits;
use crate::kernel::arithmetic::{self, Binary, Comparison, Loop, Unary};
use crate::kernel::{self, cast};
use crate::layout::{Dims, Layout, broadcast_shapes, count};
use crate::ops::number::Number;
use crate::storage::Resident;

/// Bytes that are aligned for any element.
type Aligned = SmallVec<[u128; 8]>;

/// The bytes of a known number as an element of `dtype`, if it fits.
#[inline]
pub fn element_bits(object: &Object, dtype: DType) -> Option<Bits> {
    let value = match *object {
        Object::Number(Number::Int(whole)) => Scalar::Int(whole.try_into().ok()?),
        Object::Number(number) => number.scalar(),
        Object::Scalar(_, value) => value,
        _ => return None,
    };
    if matches!(value, Scalar::Complex(..)) && dtype.kind() != Kind::Complex {
        return None;
    }
    let mut bits = Bits::default();
    with_element!(dtype, T => T::holds(value).then(|| {
        bits[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&T::nearest(value)));
    }))?;
    Some(bits)
}

/// The dtype of an operand that can be computed on here, and whether it is a Python number.
fn dtype_of(object: &Object) -> Option<(DType, bool)> {
    let dtype = match object {
        Object::Number(_) => return Some((object.class().dtype()?, true)),
        &Object::Scalar(dtype, _) => dtype,
        Object::Array(array) if array.bytes().is_some() && !array.has_weighty_labels() => {
            Some(array.dtype()).filter(|_| !array.layout().is_transposing())?
        }
        _ => return None,
    };
    (!dtype.is_narrow_float()).then_some((dtype, false))
}

/// Lends `visit` the dense elements of an operand in a dtype and a shape.
fn with_elements<T>(
    object: &Object,
    (dtype, shape): (DType, &[usize]),
    visit: impl FnOnce(&[u8]) -> Option<T>,
) -> Option<T> {
    let spread = |own: DType, bytes: &[u8], from: &Layout| {
        let mut out: Aligned = smallvec![0; (count(shape) * own.width()).div_ceil(16)];
        let (from, to) = (from.broadcast(shape).ok()?, Layout::contiguous(shape));
        kernel::copy(own.width(), bytes, &from, cast_slice_mut(&mut out), &to);
        Some(out)
    };
    let len = count(shape) * dtype.width();
    let Object::Array(array) = object else {
        let bits = element_bits(object, dtype)?;
        let elements = match shape {
            [] => smallvec![u128::from_le_bytes(bits)],
            _ => spread(dtype, &bits, &Layout::contiguous(&[]))?,
        };
        return visit(&cast_slice(&elements)[..len]);
    };
    let (bytes, layout, own) = (array.bytes()?, array.layout(), array.dtype());
    let gathered;
    let dense = if layout.is_contiguous() && layout.count() == count(shape) {
        &bytes[layout.offset() as usize * own.width()..]
    } else {
        gathered = spread(own, &bytes, layout)?;
        cast_slice(&gathered)
    };
    if own == dtype {
        return visit(&dense[..len]);
    }
    let mut converted: Aligned = smallvec![0; len.div_ceil(16)];
    let out = &mut cast_slice_mut(&mut converted)[..len];
    cast::between(own, dtype)(&dense[..count(shape) * own.width()], out);
    visit(out)
}

/// Runs a loop over inputs of this shape into a new object.
fn run(
    engine: &Engine,
    kernel: Loop,
    inputs: &[&[u8]],
    result: (DType, &[usize]),
) -> Option<Object> {
    let (dtype, shape) = result;
    if shape.is_empty() {
        let mut element = 0u128;
        let out = &mut bytemuck::bytes_of_mut(&mut element)[..dtype.width()];
        kernel(inputs, out);
        return Some(Object::Scalar(dtype, Scalar::read(dtype, out)));
    }
    let mut bytes = Resident::zeroed(engine, count(shape) * dtype.width())?;
    kernel(inputs, bytes.edit(engine)?);
    Some(Object::Array(NdArray::of_bytes(dtype, shape, bytes)))
}

fn is_small(engine: &Engine, dtype: DType, shape: &[usize]) -> bool {
    (1..=engine.small_bytes() / dtype.width()).contains(&count(shape))
}

/// A function of one operand, which must be one that gives the dtype in which it computes.
pub fn unary(engine: &Engine, op: Unary, operand: &Object) -> Option<Object> {
    let (own, shape) = (dtype_of(operand)?.0, operand.shape().unwrap_or_default());
    let dtype = if op.is_inexact() { own.inexact() } else { own };
    let kernel = arithmetic::unary(op, dtype).filter(|_| dtype.kind() < Kind::Complex)?;
    is_small(engine, dtype, shape).then_some(())?;
    with_elements(operand, (dtype, shape), |elements| {
        run(engine, kernel, &[elements], (dtype, shape))
    })
}

/// An operator as NumPy has it, even between two Python numbers.
pub fn infix(engine: &Engine, op: Infix, left: &Object, right: &Object) -> Option<Object> {
    let (a, b) = (dtype_of(left)?, dtype_of(right)?);
    let common = match (a, b) {
        ((strong, false), (weak, true)) | ((weak, true), (strong, false)) => {
            strong.promote_weak(weak.kind())
        }
        _ => a.0.promote(b.0),
    };
    let are_whole = a.0.kind().max(b.0.kind()) <= Kind::Integer;
    let (dtype, result, kernel) = match op {
        Infix::Matmul => return None,
        Infix::Binary(Binary::Power) => return power(engine, common, left, right),
        Infix::Binary(Binary::Div) if are_whole => (
            DType::F64,
            DType::F64,
            arithmetic::binary(Binary::Div, DType::F64)?,
        ),
        Infix::Binary(op) => (common, common, arithmetic::binary(op, common)?),
        Infix::Compare(_) if are_whole && common.kind() == Kind::Float => return None,
        Infix::Compare(op) => (
            common,
            DType::Bool,
            arithmetic::comparison(op, common, common)?,
        ),
    };
    pairwise(engine, kernel, [left, right], [dtype, result])
}

fn pairwise(
    engine: &Engine,
    kernel: Loop,
    [left, right]: [&Object; 2],
    [dtype, result]: [DType; 2],
) -> Option<Object> {
    let shape = match [left, right].map(|it| it.shape().unwrap_or_default()) {
        [shape, []] | [[], shape] => Dims::from_slice(shape),
        [a, b] => broadcast_shapes(a, b).ok()?,
    };
    is_small(engine, dtype, &shape).then_some(())?;
    with_elements(left, (dtype, &shape), |a| {
        with_elements(right, (dtype, &shape), |b| {
            run(engine, kernel, &[a, b], (result, &shape))
        })
    })
}

/// The powers of which `ops` is known to give the same bits.
fn power(engine: &Engine, dtype: DType, base: &Object, exponent: &Object) -> Option<Object> {
    let real = match *exponent {
        Object::Number(number) if number.kind() < Kind::Complex => number.complex().re,
        _ => return None,
    };
    let (op, operands) = match real {
        _ if dtype_of(base)?.0 != dtype || dtype == DType::Bool => return None,
        2.0 => (Binary::Mul, [base, base]),
        0.5 => return unary(engine, Unary::Sqrt, base),
        -1.0 | 0.0 | 1.0 => return None,
        _ if dtype == DType::F64 => (Binary::Power, [base, exponent]),
        _ => return None,
    };
    pairwise(engine, arithmetic::binary(op, dtype)?, operands, [dtype; 2])
}

/// The commonest operators on Python's numbers, `float64` and `int64`, in a few instructions.
#[inline(always)]
pub fn of_scalars(op: Infix, left: &Object, right: &Object) -> Option<Object> {
    /// Integers up to this one are exact as floats.
    const EXACT: u64 = 1 << 53;
    #[inline(always)]
    fn plain(object: &Object) -> Option<(Scalar, bool)> {
        match *object {
            Object::Number(Number::Float(real)) => Some((Scalar::Float(real), false)),
            Object::Number(Number::Int(whole)) => {
                Some((Scalar::Int(whole.try_into().ok()?), false))
            }
            Object::Scalar(DType::F64 | DType::I64, value) => Some((value, true)),
            _ => None,
        }
    }
    #[inline(always)]
    fn holds<T: PartialOrd>(op: Comparison, a: T, b: T) -> Scalar {
        Scalar::Bool(match op {
            Comparison::Eq => a == b,
            Comparison::Ne => a != b,
            Comparison::Lt => a < b,
            Comparison::Le => a <= b,
            Comparison::Gt => a > b,
            Comparison::Ge => a >= b,
        })
    }
    let is_exact = |it| !matches!(it, Scalar::Int(whole) if i64::unsigned_abs(whole) > EXACT);
    let ((a, is_numpys), (b, is_also)) = (plain(left)?, plain(right)?);
    let (dtype, value) = match (op, a, b) {
        (Infix::Compare(op), Scalar::Int(a), Scalar::Int(b)) => (DType::Bool, holds(op, a, b)),
        (Infix::Binary(op), Scalar::Int(a), Scalar::Int(b)) if op != Binary::Div => {
            let whole = match op {
                Binary::Add => a.checked_add(b)?,
                Binary::Sub => a.checked_sub(b)?,
                Binary::Mul => a.checked_mul(b)?,
                Binary::FloorDiv if b > 0 => a.div_euclid(b),
                Binary::Mod if b > 0 => a.rem_euclid(b),
                _ => return None,
            };
            (DType::I64, Scalar::Int(whole))
        }
        _ if !is_exact(a) || !is_exact(b) => return None,
        (Infix::Compare(op), ..) => (DType::Bool, holds(op, a.real(), b.real())),
        (Infix::Binary(op), ..) => {
            let real = match (op, a.real(), b.real()) {
                (Binary::Add, a, b) => a + b,
                (Binary::Sub, a, b) => a - b,
                (Binary::Mul, a, b) => a * b,
                (Binary::Div, a, b) if b != 0.0 => a / b,
                _ => return None,
            };
            (DType::F64, Scalar::Float(real))
        }
        (Infix::Matmul, ..) => return None,
    };
    Some(match is_numpys || is_also {
        true => Object::Scalar(dtype, value),
        false => Object::Number(value.into()),
    })
}
