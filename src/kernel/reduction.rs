//! The table of reductions: for each, the fold that suits a dtype, and the dtype of its result.

use num_complex::Complex64;

use super::extreme::{Extreme, Position, with_ordered};
use super::fold::{Mean, PIECE, Product, Sum};
use super::moments::Deviation;
use super::present::{NanDeviation, NanExtreme, NanMean, NanSum};
use super::reducer::Reducer;
use crate::dtype::{Bool, DType, Kind, Scalar, with_element};

/// The rows of a segment: the part of a lane that is folded on its own, before it is merged with
/// the others. `inner` is the number of elements in a row. Changing this changes the last bits of
/// float results.
pub fn segment_len(inner: usize) -> usize {
    (256 * PIECE / inner).max(64)
}

/// The reductions that are primitives. Each does what its namesake in NumPy does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    Prod,
    Mean,
    Std,
    Var,
    Min,
    Max,
    Any,
    All,
    ArgMin,
    ArgMax,
    /// The reductions whose names begin with `Nan` leave NaN out, and are for real floats only.
    NanSum,
    NanMean,
    NanStd,
    NanVar,
    NanMin,
    NanMax,
}

impl Reduction {
    /// NumPy's name for the reduction.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The reduction that leaves NaN out and is otherwise the same, if that is a primitive.
    pub fn skipping_nan(self) -> Option<Self> {
        Some(match self {
            Self::Sum => Self::NanSum,
            Self::Mean => Self::NanMean,
            Self::Std => Self::NanStd,
            Self::Var => Self::NanVar,
            Self::Min => Self::NanMin,
            Self::Max => Self::NanMax,
            _ => return None,
        })
    }

    /// Nanoseconds for each value that it takes in, roughly.
    pub fn work(self) -> f64 {
        match self {
            Self::Std | Self::Var | Self::NanStd | Self::NanVar => 0.4,
            _ => 0.15,
        }
    }

    /// The loops for values of this dtype, which must first be cast to the reducer's `input`.
    pub fn reducer(self, dtype: DType) -> Option<Reducer> {
        let complex = dtype.kind() == Kind::Complex;
        let widest = if complex { DType::C128 } else { DType::F64 };
        let total = if dtype.kind() >= Kind::Float {
            widest
        } else {
            dtype.accumulated()
        };
        let computed = dtype.computed_as();
        // Sums, which are most used, read narrow values as they are. The rest convert them first.
        match self {
            Self::Sum => with_element!(computed, T in [Bool, u8, u16, u32] => Reducer::of::<Sum<T, u64>, u64>())
                .or(with_element!(computed, T in [i8, i16, i32] => Reducer::of::<Sum<T, i64>, i64>()))
                .or(with_element!(computed, T in [f32] => Reducer::of::<Sum<T, f64>, f64>()))
                .or(with_element!(total, T in [i64, u64, f64, Complex64] => Reducer::of::<Sum<T, T>, T>())),
            Self::Prod => with_element!(total, T in [i64, u64, f64, Complex64] => Reducer::of::<Product<T, T>, T>()),
            Self::Mean => with_element!(computed, T in [u8, f32] => Reducer::of::<Mean<T, f64>, f64>())
                .or(with_element!(widest, T in [f64, Complex64] => Reducer::of::<Mean<T, T>, T>())),
            Self::Std => Some(deviation::<true>(dtype)),
            Self::Var => Some(deviation::<false>(dtype)),
            Self::Min => with_ordered!(computed, T => Reducer::of::<Extreme<T, false>, T>()),
            Self::Max => with_ordered!(computed, T => Reducer::of::<Extreme<T, true>, T>()),
            Self::NanSum => with_element!(computed, T in [f32, f64] => Reducer::of::<NanSum<T>, f64>()),
            Self::NanMean => with_element!(computed, T in [f32, f64] => Reducer::of::<NanMean<T>, f64>()),
            Self::NanStd => with_element!(computed, T in [f32, f64] => Reducer::of::<NanDeviation<T, true>, f64>()),
            Self::NanVar => with_element!(computed, T in [f32, f64] => Reducer::of::<NanDeviation<T, false>, f64>()),
            Self::NanMin => with_element!(computed, T in [f32, f64] => Reducer::of::<NanExtreme<T, false>, T>()),
            Self::NanMax => with_element!(computed, T in [f32, f64] => Reducer::of::<NanExtreme<T, true>, T>()),
            Self::Any => Self::Max.reducer(DType::Bool),
            Self::All => Self::Min.reducer(DType::Bool),
            Self::ArgMin => with_ordered!(computed, T => Reducer::of::<Position<T, false>, i64>()),
            Self::ArgMax => with_ordered!(computed, T => Reducer::of::<Position<T, true>, i64>()),
        }
    }

    /// The dtype that NumPy gives to this reduction of `dtype`.
    pub fn result_dtype(self, dtype: DType) -> DType {
        match self {
            Self::Sum | Self::Prod => dtype.accumulated(),
            Self::Mean | Self::Std | Self::Var if dtype.kind() < Kind::Float => DType::F64,
            Self::Std | Self::Var => dtype.component(),
            Self::Mean | Self::Min | Self::Max => dtype,
            Self::NanSum => dtype.accumulated(),
            Self::NanMean | Self::NanStd | Self::NanVar | Self::NanMin | Self::NanMax => dtype,
            Self::Any | Self::All => DType::Bool,
            Self::ArgMin | Self::ArgMax => DType::I64,
        }
    }

    /// The result for no values at all, if there is one.
    pub fn of_nothing(self) -> Option<Scalar> {
        match self {
            Self::Sum | Self::NanSum | Self::Any => Some(Scalar::Int(0)),
            Self::Prod | Self::All => Some(Scalar::Int(1)),
            Self::Mean | Self::Std | Self::Var | Self::NanMean | Self::NanStd | Self::NanVar => {
                Some(Scalar::Float(f64::NAN))
            }
            Self::Min | Self::Max | Self::NanMin | Self::NanMax | Self::ArgMin | Self::ArgMax => {
                None
            }
        }
    }
}

fn deviation<const ROOT: bool>(dtype: DType) -> Reducer {
    match dtype.computed_as() {
        DType::C64 | DType::C128 => Reducer::of::<Deviation<Complex64, 2, ROOT>, f64>(),
        DType::F32 => Reducer::of::<Deviation<f32, 1, ROOT>, f64>(),
        _ => Reducer::of::<Deviation<f64, 1, ROOT>, f64>(),
    }
}
