//! Commands that put the same values in other places.

use clap::Args;

use crate::cli::command::{Command, NoArgs};
use crate::cli::values::{List, named_size, one_axis, positive, whole};
use crate::ops::rearrange::{Pattern, rearrange};
use crate::ops::view;

#[derive(Args)]
struct Permute {
    /// The input's axes in their new order, such as 0,2,1
    #[arg(value_name = "AXES")]
    axes: List<i64>,
    /// Undo that permutation
    #[arg(long)]
    inverse: bool,
}

#[derive(Args)]
struct Reshape {
    /// Such as 2,3; one length may be -1
    #[arg(value_name = "SHAPE")]
    shape: List<i64>,
}

#[derive(Args)]
pub struct Shape {
    /// Such as 2,3; [] is a single value
    #[arg(value_name = "SHAPE")]
    pub shape: List<usize>,
}

#[derive(Args)]
pub struct SomeAxes {
    /// Only these axes [default: all]
    #[arg(long, value_name = "AXES")]
    axis: Option<List<i64>>,
}

impl SomeAxes {
    pub fn named(&self) -> Option<&[i64]> {
        self.axis.as_deref()
    }
}

#[derive(Args)]
struct Unsqueeze {
    /// Where the new axes stand in the result
    #[arg(value_name = "AXES")]
    axes: List<i64>,
}

#[derive(Args)]
struct Windows {
    /// The length of a window, which becomes the last axis
    #[arg(value_name = "SIZE", value_parser = whole)]
    size: usize,
    /// The axis to slide along
    #[arg(long, default_value_t = -1, value_parser = one_axis)]
    axis: i64,
    /// Keep every N-th window
    #[arg(long, value_name = "N", default_value = "1", value_parser = positive)]
    step: usize,
}

#[derive(Args)]
struct Rearrange {
    /// Such as 'b (h d) t -> b h t d'
    #[arg(value_name = "PATTERN")]
    pattern: Pattern,
    /// The length of a named axis; may be repeated
    #[arg(long, value_name = "NAME=N", value_parser = named_size, value_delimiter = ',')]
    size: Vec<(String, usize)>,
}

pub fn commands() -> Vec<Command> {
    vec![
        Command::each(
            [
                "permute",
                "Put the axes in another order",
                "tensor permute '[[1,2,3],[4,5,6]]' 1,0",
                "[[1, 4], [2, 5], [3, 6]]",
            ],
            |args: &Permute, _, a| view::permute(&a.tensor, &args.axes, args.inverse),
        ),
        Command::each(
            [
                "transpose",
                "Reverse the order of the axes",
                "tensor transpose '[[1,2],[3,4]]'",
                "[[1, 3], [2, 4]]",
            ],
            |_: &NoArgs, _, a| Ok(view::transpose(&a.tensor)),
        ),
        Command::each(
            [
                "reshape",
                "Another shape, in row-major order",
                "tensor reshape '[1,2,3,4]' 2,-1",
                "[[1, 2], [3, 4]]",
            ],
            |args: &Reshape, _, a| view::reshape(&a.tensor, &args.shape),
        ),
        Command::each(
            [
                "broadcast",
                "Repeat along new axes and those of length 1",
                "tensor broadcast '[1,2]' 2,2",
                "[[1, 2], [1, 2]]",
            ],
            |args: &Shape, _, a| a.tensor.broadcast(&args.shape),
        ),
        Command::each(
            [
                "flip",
                "Reverse along axes",
                "tensor flip '[[1,2],[3,4]]' --axis 1",
                "[[2, 1], [4, 3]]",
            ],
            |args: &SomeAxes, _, a| view::flip(&a.tensor, args.named()),
        ),
        Command::each(
            [
                "squeeze",
                "Drop axes of length 1",
                "tensor squeeze '[[1],[2]]'",
                "[1, 2]",
            ],
            |args: &SomeAxes, _, a| view::squeeze(&a.tensor, args.named()),
        ),
        Command::each(
            [
                "unsqueeze",
                "Add axes of length 1",
                "tensor unsqueeze '[1,2]' 0",
                "[[1, 2]]",
            ],
            |args: &Unsqueeze, _, a| view::unsqueeze(&a.tensor, &args.axes),
        ),
        Command::each(
            [
                "windows",
                "Sliding windows along an axis",
                "tensor windows '[1,2,3,4]' 3",
                "[[1, 2, 3], [2, 3, 4]]",
            ],
            |args: &Windows, _, a| view::windows(&a.tensor, args.size, args.axis, args.step),
        ),
        Command::each(
            [
                "rearrange",
                "Split, order and merge axes by name, as einops does",
                "tensor rearrange '[[1,2],[3,4]]' 'h w -> (w h)'",
                "[1, 3, 2, 4]",
            ],
            |args: &Rearrange, _, a| rearrange(&a.tensor, &args.pattern, &args.size),
        ),
        Command::each_keeping(
            [
                "convert",
                "The input unchanged, to change its format",
                "tensor convert '[[1,2]]' --to csv",
                "1,2",
            ],
            |_, _| true,
            |_: &NoArgs, _, a| Ok(a.tensor),
        ),
    ]
}
