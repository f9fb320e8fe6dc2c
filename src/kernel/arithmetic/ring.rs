//! What reductions share with element-wise arithmetic.

use num_complex::{Complex32, Complex64};

use crate::dtype::{Bool, Element};

/// Sums and products, which wrap for integers.
pub trait Ring: Element {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! rings {
    ($($type:ty),* => |$a:ident, $b:ident| $sum:expr, $product:expr) => {$(
        impl Ring for $type {
            #[inline(always)]
            fn plus(self, $b: Self) -> Self {
                let $a = self;
                $sum
            }

            #[inline(always)]
            fn times(self, $b: Self) -> Self {
                let $a = self;
                $product
            }
        }
    )*};
}

rings!(Bool => |a, b| Bool(a.0 | b.0), Bool(a.0 & b.0));
rings!(i8, i16, i32, i64, u8, u16, u32, u64 => |a, b| a.wrapping_add(b), a.wrapping_mul(b));
rings!(f32, f64, Complex32, Complex64 => |a, b| a + b, a * b);

/// Whether a value, or either half of a complex one, is NaN.
#[inline(always)]
#[expect(
    clippy::eq_op,
    reason = "only NaN differs from itself, whatever the type"
)]
pub fn is_nan<T: Element>(value: T) -> bool {
    value != value
}
