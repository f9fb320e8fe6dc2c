//! The table of comparisons.

use super::loops::{Loop, entry, light};
use crate::dtype::DType;

/// The six relations between two elements. NaN satisfies only `Ne`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The loop of a comparison, which gives `bool`. The inputs have one dtype, or are `int64` and
/// `uint64`, which no dtype holds both of.
pub fn comparison(op: Comparison, left: DType, right: DType) -> Option<Loop> {
    macro_rules! by {
        ($group:ident, $op:tt) => {
            match (left, right) {
                (DType::I64, DType::U64) => entry!(left, T: [i64], light, |a: T, b: u64| {
                    u8::from(i128::from(a) $op i128::from(b))
                }),
                (DType::U64, DType::I64) => entry!(left, T: [u64], light, |a: T, b: i64| {
                    u8::from(i128::from(a) $op i128::from(b))
                }),
                _ => entry!(left, T: $group, light, |a: T, b: T| u8::from(a $op b)),
            }
        };
    }
    match op {
        Comparison::Eq => by!(numbers, ==),
        Comparison::Ne => by!(numbers, !=),
        Comparison::Lt => by!(ordered, <),
        Comparison::Le => by!(ordered, <=),
        Comparison::Gt => by!(ordered, >),
        Comparison::Ge => by!(ordered, >=),
    }
}
