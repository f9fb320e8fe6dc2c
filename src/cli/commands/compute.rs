//! Commands that compute new values. Each family is a table.

use clap::Args;

use crate::cli::argument::Operand;
use crate::cli::command::{Command, Help, NoArgs};
use crate::cli::values::DTypeParser;
use crate::dtype::{DType, Kind};
use crate::format::Entry;
use crate::labels::{Array, Axis, Effect};
use crate::ops::cast::cast;
use crate::ops::elementwise::{self, Binary, Comparison, Unary};
use crate::ops::numeric::round;
use crate::ops::product::matmul;
use crate::ops::promote::{common_dtype, promoted};
use crate::ops::softmax::softmax;

#[derive(Args)]
struct SoftmaxArgs {
    /// The axis along which the results add up to 1
    #[arg(long, default_value = "-1")]
    axis: Axis,
}

#[derive(Args)]
struct FactorArgs {
    /// The right factor: a vector, a matrix or a batch of matrices
    #[arg(value_name = "OTHER")]
    other: Operand,
}

#[derive(Args)]
struct OtherArgs {
    /// A number, a list or a tensor; the two broadcast together
    #[arg(value_name = "OTHER")]
    other: Operand,
}

#[derive(Args)]
struct RoundArgs {
    /// Keep this many digits after the point; -1 rounds to tens
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(i64).range(-308..=308))]
    decimals: i64,
}

#[derive(Args)]
struct ClipArgs {
    /// The lower bound: a number, a list or a tensor
    #[arg(value_name = "MIN")]
    min: Operand,
    /// The upper bound
    #[arg(value_name = "MAX")]
    max: Operand,
}

#[derive(Args)]
struct CastArgs {
    /// Short forms such as u8, f32 and bf16 are fine too
    #[arg(value_name = "DTYPE", value_parser = DTypeParser)]
    dtype: DType,
    /// Clamp values that are too large for DTYPE; as an integer, NaN is 0
    #[arg(long)]
    saturate: bool,
}

#[rustfmt::skip]
const BINARY: [(Binary, Help); 6] = [
    (Binary::Add, ["add", "a + OTHER", "tensor add '[1,2]' 10", "[11, 12]"]),
    (Binary::Sub, ["sub", "a - OTHER", "tensor sub '[1,2]' 1,1", "[0, 1]"]),
    (Binary::Mul, ["mul", "a * OTHER", "tensor mul '[1,2]' -1", "[-1, -2]"]),
    (Binary::Div, ["div", "a / OTHER, as floats", "tensor div '[1,2]' 4", "[0.25, 0.5]"]),
    (Binary::Minimum, ["minimum", "The lesser of each pair", "tensor minimum '[1,5]' 3", "[1, 3]"]),
    (Binary::Maximum, ["maximum", "The greater of each pair", "tensor maximum '[1,5]' 3", "[3, 5]"]),
];

#[rustfmt::skip]
const COMPARISONS: [(Comparison, Help); 6] = [
    (Comparison::Eq, ["eq", "a == OTHER", "tensor eq '[1,2]' 2", "[false, true]"]),
    (Comparison::Ne, ["ne", "a != OTHER", "tensor ne '[1,2]' 2", "[true, false]"]),
    (Comparison::Lt, ["lt", "a < OTHER", "tensor lt '[1,2]' 2", "[true, false]"]),
    (Comparison::Le, ["le", "a <= OTHER", "tensor le '[1,2]' 2", "[true, true]"]),
    (Comparison::Gt, ["gt", "a > OTHER", "tensor gt '[1,2]' 1", "[false, true]"]),
    (Comparison::Ge, ["ge", "a >= OTHER", "tensor ge '[1,2]' 1", "[true, true]"]),
];

#[rustfmt::skip]
const UNARY: [(Unary, Help); 7] = [
    (Unary::Abs, ["abs", "The magnitude", "tensor abs '[-1,2]'", "[1, 2]"]),
    (Unary::Neg, ["neg", "-a", "tensor neg '[-1,2]'", "[1, -2]"]),
    (Unary::Sqrt, ["sqrt", "The square root", "tensor sqrt '[4,9]'", "[2.0, 3.0]"]),
    (Unary::Exp, ["exp", "e to the power of a", "tensor exp '[0]'", "[1.0]"]),
    (Unary::Log, ["log", "The natural logarithm", "tensor log '[1,0]'", r#"[0.0, "-Infinity"]"#]),
    (Unary::IsNan, ["isnan", "Whether each value is NaN", "tensor isnan '[1,NaN]'", "[false, true]"]),
    (Unary::IsFinite, ["isfinite", "Whether each value is finite", "tensor isfinite '[1,Infinity]'", "[true, false]"]),
];

#[rustfmt::skip]
const ROUND: Help = ["round", "Round to a whole number or to decimals, ties to even", "tensor round '[0.5,1.5]'", "[0.0, 2.0]"];
#[rustfmt::skip]
const CLIP: Help = ["clip", "Limit the values to a range", "tensor clip '[1,5,9]' 2 6", "[2, 5, 6]"];

#[rustfmt::skip]
const MATMUL: Help = ["matmul", "The matrix product, a @ OTHER", "tensor matmul '[[1,2],[3,4]]' 1,1", "[3, 7]"];
#[rustfmt::skip]
const SOFTMAX: Help = ["softmax", "Powers of e that add up to 1 along an axis", "tensor softmax '[7,7]'", "[0.5, 0.5]"];

/// The entries of `cast`, the element-wise commands, `matmul` and `softmax`.
pub fn commands() -> Vec<Command> {
    let help = [
        "cast",
        "Change the dtype",
        "tensor cast '[1.9,300]' u8 --saturate",
        r#"{"dtype": "uint8", "shape": [2], "data": [1, 255]}"#,
    ];
    let keeps =
        |args: &CastArgs, entry: &Entry| args.dtype.kind() == Kind::Float && !entry.holds_floats();
    let cast = Command::each_keeping(help, keeps, |args: &CastArgs, step, a| {
        // Halving a checkpoint must not turn its token ids into floats.
        let is_spared = step.member_name().is_some()
            && args.dtype.kind() == Kind::Float
            && a.tensor.dtype().kind() != Kind::Float;
        let is_so_already =
            a.tensor.dtype() == args.dtype && a.untyped.is_none() && a.blocks().is_none();
        if is_spared || is_so_already {
            return Ok(a);
        }
        let effect = if args.dtype == DType::Bool {
            Effect::Computes
        } else {
            Effect::Preserves
        };
        a.with_values(
            step.engine,
            effect,
            cast(step.subject, &a.tensor, args.dtype, args.saturate)?,
        )
    });
    let binary = BINARY.map(|(op, help)| {
        Command::each(help, move |args: &OtherArgs, step, a| {
            let operands = [&a, &step.operand(&args.other)?];
            let is_shift = matches!(op, Binary::Add | Binary::Sub)
                && operands.map(Array::holds_positions) == [true, false];
            let effect = if is_shift {
                Effect::Preserves
            } else {
                Effect::Computes
            };
            step.combine(&operands, effect, &|it| {
                elementwise::binary(step.engine, op, &it[0], &it[1])
            })
        })
    });
    let comparisons = COMPARISONS.map(|(op, help)| {
        Command::each(help, move |args: &OtherArgs, step, a| {
            let operands = [&a, &step.operand(&args.other)?];
            step.combine(&operands, Effect::Computes, &|it| {
                elementwise::compare(step.engine, op, &it[0], &it[1])
            })
        })
    });
    let unary = UNARY.map(|(op, help)| {
        Command::each(help, move |_: &NoArgs, step, a| {
            a.with_values(
                step.engine,
                Effect::Computes,
                elementwise::unary(op, &a.tensor)?,
            )
        })
    });
    let rounding = Command::each(ROUND, |args: &RoundArgs, step, a| {
        let rounded = round(step.engine, step.subject, &a.tensor, args.decimals)?;
        a.with_values(step.engine, Effect::Computes, rounded)
    });
    let clip = Command::each(CLIP, |args: &ClipArgs, step, a| {
        let operands = [&a, &step.operand(&args.min)?, &step.operand(&args.max)?];
        step.combine(&operands, Effect::Preserves, &|it| {
            elementwise::clip(step.engine, &it[0], &it[1], &it[2])
        })
    });
    let product = Command::each(MATMUL, |args: &FactorArgs, step, a| {
        let factors = [a.plain(), step.operand(&args.other)?.plain()];
        let dtype = common_dtype(&factors);
        let [a, other] = factors.map(|factor| promoted(step.engine, &factor, dtype));
        matmul(&a?, &other?).map(Array::from)
    });
    let shares = Command::each(SOFTMAX, |args: &SoftmaxArgs, step, a| {
        step.along(&a, &args.axis, &|axis| {
            a.with_values(
                step.engine,
                Effect::Computes,
                softmax(step.engine, &a.tensor, Some(&[axis as i64]))?,
            )
        })
    });
    [cast]
        .into_iter()
        .chain(binary)
        .chain(comparisons)
        .chain(unary)
        .chain([rounding, clip, product, shares])
        .collect()
}
