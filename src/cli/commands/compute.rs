//! Commands that compute new values. Each family is a table.

use clap::Args;

use super::shape::SomeAxes;
use crate::cli::argument::Operand;
use crate::cli::command::{Command, Help, NoArgs};
use crate::cli::session::Step;
use crate::cli::values::{DTypeParser, one_axis};
use crate::dtype::{DType, Kind};
use crate::error::Result;
use crate::format::Entry;
use crate::graph::Tensor;
use crate::ops::cast::cast;
use crate::ops::elementwise::{self, Binary, Comparison, Unary};
use crate::ops::product::matmul;
use crate::ops::promote::{common_dtype, promoted};
use crate::ops::reduce::{Nans, Reduction};
use crate::ops::scan::{Direction, Running, scan};
use crate::ops::softmax::softmax;
use crate::ops::statistics::{Over, summarise};

#[derive(Args)]
struct Scan {
    /// The axis to run along
    #[arg(long, default_value_t = -1, value_parser = one_axis)]
    axis: i64,
    /// Run from the far end
    #[arg(long)]
    reverse: bool,
    /// Leave each element out of its own total
    #[arg(long)]
    exclusive: bool,
}

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    pub axes: SomeAxes,
    #[command(flatten)]
    pub manner: Manner,
}

#[derive(Args)]
struct Locate {
    /// Along this axis [default: the row-major position among all]
    #[arg(long, value_parser = one_axis)]
    axis: Option<i64>,
    #[command(flatten)]
    manner: Manner,
}

#[derive(Args)]
pub struct Manner {
    /// Keep the reduced axes, with length 1
    #[arg(long)]
    pub keepdims: bool,
    /// Leave NaN out
    #[arg(long)]
    skip_nan: bool,
}

impl Manner {
    pub fn nans(&self) -> Nans {
        match self.skip_nan {
            true => Nans::Skip,
            false => Nans::Propagate,
        }
    }

    fn reduce(
        &self,
        step: &Step,
        op: Reduction,
        a: &Tensor,
        axes: Option<&[i64]>,
    ) -> Result<Tensor> {
        let keepdims = self.keepdims;
        summarise(
            step.engine,
            step.subject,
            (op, self.nans()),
            a,
            Over { axes, keepdims },
        )
    }
}

#[derive(Args)]
struct Softmax {
    /// The axis along which the results add up to 1
    #[arg(long, default_value_t = -1, value_parser = one_axis)]
    axis: i64,
}

#[derive(Args)]
struct Factor {
    /// The right factor: a vector, a matrix or a batch of matrices
    #[arg(value_name = "OTHER")]
    other: Operand,
}

#[derive(Args)]
struct Other {
    /// A number, a list or a tensor; the two broadcast together
    #[arg(value_name = "OTHER")]
    other: Operand,
}

#[derive(Args)]
struct Clip {
    /// The lower bound: a number, a list or a tensor
    #[arg(value_name = "MIN")]
    min: Operand,
    /// The upper bound
    #[arg(value_name = "MAX")]
    max: Operand,
}

#[derive(Args)]
struct Cast {
    /// Short forms such as u8, f32 and bf16 are fine too
    #[arg(value_name = "DTYPE", value_parser = DTypeParser)]
    dtype: DType,
    /// Clamp values that are too large for DTYPE; as an integer, NaN is 0
    #[arg(long)]
    saturate: bool,
}

#[rustfmt::skip]
const SCANS: [(Running, Help); 2] = [
    (Running::Sum, ["cumsum", "Running sums along an axis", "tensor cumsum '[1,2,3,4]'", "[1, 3, 6, 10]"]),
    (Running::Product, ["cumprod", "Running products along an axis", "tensor cumprod '[1,2,3,4]'", "[1, 2, 6, 24]"]),
];

#[rustfmt::skip]
const REDUCTIONS: [(Reduction, Help); 9] = [
    (Reduction::Sum, ["sum", "The sum", "tensor sum '[[1,2],[3,4]]' --axis 0", "[4, 6]"]),
    (Reduction::Prod, ["prod", "The product", "tensor prod '[2,3,4]'", "24"]),
    (Reduction::Mean, ["mean", "The mean", "tensor mean '[1,2]'", "1.5"]),
    (Reduction::Std, ["std", "The standard deviation, dividing by n", "tensor std '[1,5]'", "2.0"]),
    (Reduction::Var, ["var", "The variance, dividing by n", "tensor var '[1,5]'", "4.0"]),
    (Reduction::Min, ["min", "The least value", "tensor min '[3,1,2]'", "1"]),
    (Reduction::Max, ["max", "The greatest value", "tensor max '[[1,4],[3,2]]' --axis 1", "[4, 3]"]),
    (Reduction::Any, ["any", "Whether any value is not zero", "tensor any '[0,1]'", "true"]),
    (Reduction::All, ["all", "Whether no value is zero", "tensor all '[0,1]'", "false"]),
];

#[rustfmt::skip]
const POSITIONS: [(Reduction, Help); 2] = [
    (Reduction::ArgMin, ["argmin", "The index of the first least value", "tensor argmin '[3,1,2]'", "1"]),
    (Reduction::ArgMax, ["argmax", "The index of the first greatest value", "tensor argmax '[3,1,2]'", "0"]),
];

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
const UNARY: [(Unary, Help); 8] = [
    (Unary::Abs, ["abs", "The magnitude", "tensor abs '[-1,2]'", "[1, 2]"]),
    (Unary::Neg, ["neg", "-a", "tensor neg '[-1,2]'", "[1, -2]"]),
    (Unary::Sqrt, ["sqrt", "The square root", "tensor sqrt '[4,9]'", "[2.0, 3.0]"]),
    (Unary::Exp, ["exp", "e to the power of a", "tensor exp '[0]'", "[1.0]"]),
    (Unary::Log, ["log", "The natural logarithm", "tensor log '[1,0]'", r#"[0.0, "-Infinity"]"#]),
    (Unary::Round, ["round", "The nearest whole number, ties to even", "tensor round '[0.5,1.5]'", "[0.0, 2.0]"]),
    (Unary::IsNan, ["isnan", "Whether each value is NaN", "tensor isnan '[1,NaN]'", "[false, true]"]),
    (Unary::IsFinite, ["isfinite", "Whether each value is finite", "tensor isfinite '[1,Infinity]'", "[true, false]"]),
];

#[rustfmt::skip]
const MATMUL: Help = ["matmul", "The matrix product, a @ OTHER", "tensor matmul '[[1,2],[3,4]]' 1,1", "[3, 7]"];
#[rustfmt::skip]
const SOFTMAX: Help = ["softmax", "Powers of e that add up to 1 along an axis", "tensor softmax '[7,7]'", "[0.5, 0.5]"];

pub fn totals() -> Vec<Command> {
    let scans = SCANS.map(|(op, help)| {
        Command::each(
            help,
            move |&Scan {
                      axis,
                      reverse,
                      exclusive,
                  }: &Scan,
                  _,
                  a| {
                scan(
                    op,
                    &a.tensor,
                    Direction {
                        axis,
                        reverse,
                        exclusive,
                    },
                )
            },
        )
    });
    let reductions = REDUCTIONS.map(|(op, help)| {
        Command::each(help, move |args: &Reduce, step, a| {
            args.manner.reduce(step, op, &a.tensor, args.axes.named())
        })
    });
    let positions = POSITIONS.map(|(op, help)| {
        Command::each(help, move |args: &Locate, step, a| {
            let axes = args.axis.as_ref().map(std::slice::from_ref);
            args.manner.reduce(step, op, &a.tensor, axes)
        })
    });
    scans
        .into_iter()
        .chain(reductions)
        .chain(positions)
        .collect()
}

pub fn elementwise() -> Vec<Command> {
    let help = [
        "cast",
        "Change the dtype",
        "tensor cast '[1.9,300]' u8 --saturate",
        r#"{"dtype": "uint8", "shape": [2], "data": [1, 255]}"#,
    ];
    let keeps =
        |args: &Cast, entry: &Entry| args.dtype.kind() == Kind::Float && !entry.holds_floats();
    let cast = Command::each_keeping(help, keeps, |args: &Cast, step, a| {
        // Halving a checkpoint must not turn its token ids into floats.
        let is_spared = step.is_member()
            && args.dtype.kind() == Kind::Float
            && a.tensor.dtype().kind() != Kind::Float;
        if is_spared {
            Ok(a.tensor)
        } else {
            cast(step.subject, &a.tensor, args.dtype, args.saturate)
        }
    });
    let binary = BINARY.map(|(op, help)| {
        Command::each(help, move |args: &Other, step, a| {
            elementwise::binary(step.engine, op, &a, &step.operand(&args.other)?)
        })
    });
    let comparisons = COMPARISONS.map(|(op, help)| {
        Command::each(help, move |args: &Other, step, a| {
            elementwise::compare(step.engine, op, &a, &step.operand(&args.other)?)
        })
    });
    let unary = UNARY.map(|(op, help)| {
        Command::each(help, move |_: &NoArgs, _, a| {
            elementwise::unary(op, &a.tensor)
        })
    });
    let clip = Command::each(
        [
            "clip",
            "Limit the values to a range",
            "tensor clip '[1,5,9]' 2 6",
            "[2, 5, 6]",
        ],
        |args: &Clip, step, a| {
            elementwise::clip(
                step.engine,
                &a,
                &step.operand(&args.min)?,
                &step.operand(&args.max)?,
            )
        },
    );
    let product = Command::each(MATMUL, |args: &Factor, step, a| {
        let other = step.operand(&args.other)?;
        let dtype = common_dtype([&a, &other]);
        let [a, other] = [a, other].map(|factor| promoted(step.engine, &factor, dtype));
        matmul(&a?, &other?)
    });
    let shares = Command::each(SOFTMAX, |args: &Softmax, step, a| {
        softmax(step.engine, &a.tensor, Some(&[args.axis]))
    });
    [cast]
        .into_iter()
        .chain(binary)
        .chain(comparisons)
        .chain(unary)
        .chain([clip, product, shares])
        .collect()
}
