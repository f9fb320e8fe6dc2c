//! Element-wise functions, and runs of them as straight-line programs.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::dtype::DType;
use crate::kernel::arithmetic::{Binary, Comparison, Unary};

/// The bytes of one element of any dtype, padded with zeros.
pub type Bits = [u8; 16];

/// A function of the elements at one position. Its loops are in `kernel`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Function {
    Unary(Unary),
    Binary(Binary),
    Compare(Comparison),
    /// To the result's dtype. Without a check, integers clamp and floats overflow in silence.
    Cast(Option<CastCheck>),
    /// The second argument where the first is true, and the third elsewhere.
    Select,
    /// Reverses the bytes of each real component.
    SwapBytes,
    /// The same bytes, as a dtype of the same width.
    Reinterpret,
    /// The bytes of the first argument and then those of the second, as a dtype twice as wide.
    Pack,
    /// The piece of the first argument that the second, a `uint8`, numbers.
    Unpack,
}

/// Makes a value that does not fit an error, and a float that overflows a note.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CastCheck {
    /// What the message begins with: the command, and the tensor if it is one of many.
    pub subject: Arc<str>,
    /// The dtype in which the user knows the value, which may have been widened since. `None` for a
    /// value of our own, of which the subject says all.
    pub original: Option<DType>,
}

impl Function {
    /// The function as `--explain` names it.
    pub fn name(&self) -> String {
        match self {
            Self::Unary(Unary::Special(op)) => format!("{op:?}").to_lowercase(),
            Self::Unary(op) => format!("{op:?}").to_lowercase(),
            Self::Binary(op) => format!("{op:?}").to_lowercase(),
            Self::Compare(op) => format!("{op:?}").to_lowercase(),
            Self::Cast(_) => "cast".into(),
            Self::Select => "where".into(),
            Self::SwapBytes => "byteswap".into(),
            Self::Reinterpret => "reinterpret".into(),
            Self::Pack => "pack".into(),
            Self::Unpack => "unpack".into(),
        }
    }

    /// Nanoseconds for each element, roughly, when the widest value has this dtype.
    pub(super) fn work(&self, dtype: DType) -> f64 {
        let plain_loops = match self {
            Self::Unary(op) => op.relative_cost(dtype),
            Self::Binary(op) => op.relative_cost(dtype),
            Self::Unpack => 8.0,
            Self::Cast(_) => 2.0,
            Self::Compare(_) | Self::Select | Self::SwapBytes | Self::Reinterpret | Self::Pack => {
                1.0
            }
        };
        // A plain loop over values in L1 moves about 64 bytes a nanosecond.
        plain_loops * dtype.width() as f64 / 64.0
    }
}

/// Where the value of one instruction comes from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The element of the node's input of this number.
    Input(usize),
    Constant(Bits),
    /// A function of the results of earlier instructions.
    Apply(Function, SmallVec<[usize; 3]>),
}

/// One value of a program, which later instructions name by its position.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub operation: Operation,
    pub dtype: DType,
}

/// Instructions in static single assignment. The last one applies a function, and is the result.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub instructions: Vec<Instruction>,
}

impl Program {
    /// The functions that the program applies, in order.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let instructions = self.instructions.iter();
        instructions.filter_map(|instruction| match &instruction.operation {
            Operation::Apply(function, _) => Some(function),
            Operation::Input(_) | Operation::Constant(_) => None,
        })
    }

    /// Whether any cast of the program can fail.
    pub(super) fn has_checks(&self) -> bool {
        self.functions()
            .any(|function| matches!(function, Function::Cast(Some(_))))
    }

    /// The program's first few functions, as `--explain` names them.
    pub(super) fn name(&self) -> String {
        const SHOWN: usize = 8;
        let mut names: Vec<_> = self.functions().map(Function::name).collect();
        if names.len() > SHOWN {
            let more = names.split_off(SHOWN - 1).len();
            names.push(format!("{more} more"));
        }
        names.join(", ")
    }

    /// Nanoseconds for each element, roughly.
    pub(super) fn work(&self) -> f64 {
        let of_instruction = |instruction: &Instruction| {
            let Operation::Apply(function, arguments) = &instruction.operation else {
                return 0.0;
            };
            let argument = self.instructions[arguments[0]].dtype;
            let widest = std::cmp::max_by_key(instruction.dtype, argument, |dtype| dtype.width());
            function.work(widest)
        };
        self.instructions.iter().map(of_instruction).sum()
    }
}
