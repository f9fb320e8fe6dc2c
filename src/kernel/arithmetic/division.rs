//! Division that rounds down, and its remainder, which has the sign of the divisor.
//!
//! Processors have no vector instruction for either, so the quotient is found by a division of
//! floats. That is exact unless the numbers are very large: those are *hard*, and take a slow way.

use crate::kernel::math::Real;

/// Each way gives the quotient and the remainder. For integers, a division by zero gives zeros and
/// a quotient that overflows wraps.
pub trait FloorDivision: Copy {
    fn is_hard(self, divisor: Self) -> bool;

    /// Only right if the division is not hard.
    fn divide_quickly(self, divisor: Self) -> (Self, Self);

    fn divide_slowly(self, divisor: Self) -> (Self, Self);
}

/// Whole numbers below two to this power are read off a sum with `f64::ROUNDER`.
const EXACT_BITS: u32 = 51;

macro_rules! integers {
    ($($type:ty),* => $float:ty) => {$(
        impl FloorDivision for $type {
            #[inline(always)]
            fn is_hard(self, divisor: Self) -> bool {
                let sizes = self.abs_diff(0) | divisor.abs_diff(0);
                sizes.unbounded_shr(EXACT_BITS) != 0
            }

            #[inline(always)]
            fn divide_quickly(self, divisor: Self) -> (Self, Self) {
                let sum = (self as $float / divisor as $float).floor() + <$float>::ROUNDER;
                let quotient = sum.to_bits().wrapping_sub(<$float>::ROUNDER.to_bits()) as Self;
                let remainder = self.wrapping_sub(quotient.wrapping_mul(divisor));
                if divisor == 0 { (0, 0) } else { (quotient, remainder) }
            }

            fn divide_slowly(self, divisor: Self) -> (Self, Self) {
                if divisor == 0 {
                    return (0, 0);
                }
                let quotient = self.wrapping_div(divisor);
                let remainder = self.wrapping_rem(divisor);
                if remainder != 0 && (remainder > 0) != (divisor > 0) {
                    (quotient - 1, remainder + divisor)
                } else {
                    (quotient, remainder)
                }
            }
        }
    )*};
}

integers!(i8, i16, u8, u16 => f32);
integers!(i32, i64, u32, u64 => f64);

/// NumPy's results for `a` and `b`, from the remainder of the division that rounds towards zero.
#[inline(always)]
fn floored<T: Real>(a: T, b: T, remainder: T) -> (T, T) {
    let (zero, one) = (T::zero(), T::one());
    let wraps = (remainder != zero) & ((b < zero) != (remainder < zero));
    let nearly_whole = (a - remainder) / b - if wraps { one } else { zero };
    let below = nearly_whole.floor();
    let whole = below
        + if nearly_whole - below > T::of(0.5) {
            one
        } else {
            zero
        };
    let plain = a / b;
    let quotient = if b == zero {
        plain
    } else {
        whole.copysign(plain)
    };
    (
        quotient,
        (remainder + if wraps { b } else { zero }).copysign(b),
    )
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl FloorDivision for $type {
            #[inline(always)]
            fn is_hard(self, divisor: Self) -> bool {
                ((self / divisor).abs() >= 1.0 / Self::EPSILON) | divisor.is_infinite()
            }

            #[inline(always)]
            fn divide_quickly(self, divisor: Self) -> (Self, Self) {
                let (size, step) = (self.abs(), divisor.abs());
                // The quotient may have been rounded up to a whole number, but never down past one.
                let left = (size / step).floor().mul_add(-step, size);
                let left = left + if left < 0.0 { step } else { 0.0 };
                floored(self, divisor, left.copysign(self))
            }

            fn divide_slowly(self, divisor: Self) -> (Self, Self) {
                floored(self, divisor, self % divisor)
            }
        }
    )*};
}

floats!(f32, f64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_agrees_with_the_slow_one_for_integers() {
        let mut rng = fastrand::Rng::with_seed(1);
        macro_rules! check {
            ($($type:ty),*) => {$(
                let edges = [<$type>::MIN, <$type>::MAX, 0, 1, !0];
                let random = (0..200).map(|_| rng.u64(..) as $type >> rng.u32(..<$type>::BITS));
                let values: Vec<_> = random.chain(edges).collect();
                for &a in &values {
                    for &b in values.iter().filter(|&&b| !a.is_hard(b)) {
                        assert_eq!(a.divide_quickly(b), a.divide_slowly(b), "{a} by {b}");
                    }
                }
            )*};
        }
        check!(i8, i16, i32, i64, u8, u16, u32, u64);
    }

    #[test]
    fn the_quick_way_agrees_with_the_slow_one_for_floats() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..100_000 {
            let b = f32::from_bits(rng.u32(..));
            let multiple = b * (rng.i32(..) >> rng.u32(6..32)) as f32;
            let a = f32::from_bits(multiple.to_bits().wrapping_add_signed(rng.i32(-2..3)));
            if !a.is_hard(b) {
                let [quick, slow] = [a.divide_quickly(b), a.divide_slowly(b)];
                assert_eq!(format!("{quick:?}"), format!("{slow:?}"), "{a} by {b}");
            }
        }
    }

    #[test]
    fn the_remainder_has_the_sign_of_the_divisor() {
        assert_eq!((-7i64).divide_slowly(2), (-4, 1));
        assert_eq!(7i64.divide_slowly(-2), (-4, -1));
        assert_eq!(i64::MIN.divide_slowly(-1), (i64::MIN, 0));
        assert_eq!(1f64.divide_quickly(0.1), (9.0, 0.09999999999999995));
        assert_eq!((-1f64).divide_slowly(f64::INFINITY), (-1.0, f64::INFINITY));
        assert_eq!(format!("{:?}", 0f64.divide_quickly(-3.0)), "(-0.0, -0.0)");
    }
}
