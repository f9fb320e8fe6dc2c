//! The elementary functions of one real number, written so that loops over them vectorise.
//!
//! Each reduces its argument to a short interval, evaluates a polynomial there, and scales back.
//! There are no tables and no calls: both sides of an `if` are computed first, so that it becomes a
//! blend. Only IEEE operations are used, and a product is fused only where `mul_add` says so. The
//! bits are therefore the same for every processor and every position in a slice, but for the
//! payload of a NaN, which the loops clear.
//!
//! Errors, in steps (units in the last place) from the true value:
//!
//! | functions | bound |
//! | --- | --- |
//! | `exp`, `exp2`, the logarithms, `hypot` | 1, and nearly always correctly rounded |
//! | `power`, `sin`, `cos` | 2 |
//! | the rest | 4 |

mod coefficients;
mod exponential;
mod logarithm;
mod real;
#[cfg(test)]
mod tests;
mod trigonometric;

pub use exponential::{cosh, erf, exp, exp2, expit, expm1, sinh, tanh};
pub use logarithm::{log, log1p, log2, log10, power};
pub use real::{Real, exact_product, exact_sum};
pub use trigonometric::{arccos, arcsin, arctan, arctan2, cos, hypot, is_huge_angle, sin, tan};
