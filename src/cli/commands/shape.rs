//! Commands that put the same values in other places.

use clap::Args;

use crate::cli::command::{Action, Command, NoArgs, Takes};
use crate::cli::step::Step;
use crate::cli::values::{AxisList, List, named_size, positive, whole};
use crate::error::Result;
use crate::labels::{Array, Axis, moves};
use crate::ops::rearrange::Pattern;

#[derive(Args)]
struct PermuteArgs {
    /// The input's axes in their new order, such as 0,2,1 or lon,lat,time
    #[arg(value_name = "AXES")]
    axes: AxisList,
    /// Undo that permutation
    #[arg(long)]
    inverse: bool,
}

#[derive(Args)]
struct ReshapeArgs {
    /// Such as 2,3; one length may be -1
    #[arg(value_name = "SHAPE")]
    shape: List<i64>,
}

/// The positional argument SHAPE, in which every length is given.
#[derive(Args)]
pub struct ShapeArgs {
    /// Such as 2,3; [] is a single value
    #[arg(value_name = "SHAPE")]
    pub shape: List<usize>,
}

/// The option `--axis` of a command that works on all axes without it.
#[derive(Args)]
pub struct SomeAxes {
    /// Only these axes, by number or name [default: all]
    #[arg(long, value_name = "AXES")]
    axis: Option<AxisList>,
}

impl SomeAxes {
    /// The axes that `--axis` names, or `None` for all.
    pub fn named(&self) -> Option<&[Axis]> {
        self.axis.as_ref().map(|axes| &axes.0[..])
    }

    /// Applies an operation on the axes. A variable that has none of them passes through.
    fn apply(
        &self,
        step: &Step,
        a: &Array,
        operation: impl FnOnce(&[usize]) -> Result<Array>,
    ) -> Result<Array> {
        let axes = step.scope.resolve_or_all(a, self.named())?;
        axes.map_or(Ok(a.clone()), |axes| operation(&axes))
    }
}

#[derive(Args)]
struct UnsqueezeArgs {
    /// Where the new axes stand in the result
    #[arg(value_name = "AXES")]
    axes: List<i64>,
}

#[derive(Args)]
struct WindowsArgs {
    /// The length of a window, which becomes the last axis
    #[arg(value_name = "SIZE", value_parser = whole)]
    size: usize,
    /// The axis to slide along
    #[arg(long, default_value = "-1")]
    axis: Axis,
    /// Keep every N-th window
    #[arg(long, value_name = "N", default_value = "1", value_parser = positive)]
    step: usize,
}

#[derive(Args)]
struct RearrangeArgs {
    /// Such as 'b (h d) t -> b h t d'
    #[arg(value_name = "PATTERN")]
    pattern: Pattern,
    /// The length of a named axis; may be repeated
    #[arg(long, value_name = "NAME=N", value_parser = named_size, value_delimiter = ',')]
    size: Vec<(String, usize)>,
}

/// The entries from `permute` to `convert`.
pub fn commands() -> Vec<Command> {
    vec![
        Command::each(
            [
                "permute",
                "Put the axes in another order",
                "tensor permute '[[1,2,3],[4,5,6]]' 1,0",
                "[[1, 4], [2, 5], [3, 6]]",
            ],
            |args: &PermuteArgs, step, a| {
                moves::permute(step.engine, step.scope, &a, &args.axes.0, args.inverse)
            },
        ),
        Command::each(
            [
                "transpose",
                "Reverse the order of the axes",
                "tensor transpose '[[1,2],[3,4]]'",
                "[[1, 3], [2, 4]]",
            ],
            |_: &NoArgs, step, a| a.transposed(step.engine),
        ),
        Command::each(
            [
                "reshape",
                "Another shape, in row-major order",
                "tensor reshape '[1,2,3,4]' 2,-1",
                "[[1, 2], [3, 4]]",
            ],
            |args: &ReshapeArgs, step, a| a.reshaped(step.engine, &args.shape),
        ),
        Command::each(
            [
                "broadcast",
                "Repeat along new axes and those of length 1",
                "tensor broadcast '[1,2]' 2,2",
                "[[1, 2], [1, 2]]",
            ],
            |args: &ShapeArgs, step, a| a.broadcast(step.engine, &args.shape),
        ),
        Command::each(
            [
                "flip",
                "Reverse along axes",
                "tensor flip '[[1,2],[3,4]]' --axis 1",
                "[[2, 1], [4, 3]]",
            ],
            |args: &SomeAxes, step, a| args.apply(step, &a, |axes| a.flipped(step.engine, axes)),
        ),
        Command::each(
            [
                "squeeze",
                "Drop axes of length 1",
                "tensor squeeze '[[1],[2]]'",
                "[1, 2]",
            ],
            |args: &SomeAxes, step, a| {
                args.apply(step, &a, |axes| {
                    a.squeezed(step.engine, args.named().map(|_| axes))
                })
            },
        ),
        Command::each(
            [
                "unsqueeze",
                "Add axes of length 1",
                "tensor unsqueeze '[1,2]' 0",
                "[[1, 2]]",
            ],
            |args: &UnsqueezeArgs, step, a| a.unsqueezed(step.engine, &args.axes),
        ),
        Command::each(
            [
                "windows",
                "Sliding windows along an axis",
                "tensor windows '[1,2,3,4]' 3",
                "[[1, 2, 3], [2, 3, 4]]",
            ],
            |args: &WindowsArgs, step, a| {
                step.along(&a, &args.axis, &|axis| {
                    a.windows(step.engine, args.size, axis, args.step)
                })
            },
        ),
        Command::each(
            [
                "rearrange",
                "Split, order and merge axes by name, as einops does",
                "tensor rearrange '[[1,2],[3,4]]' 'h w -> (w h)'",
                "[1, 3, 2, 4]",
            ],
            |args: &RearrangeArgs, step, a| a.rearranged(step.engine, &args.pattern, &args.size),
        ),
        Command::new(
            [
                "convert",
                "The input unchanged, to change its format",
                "tensor convert '[[1,2]]' --to csv",
                "1,2",
            ],
            Takes::One("INPUT"),
            |_: NoArgs, _| {
                Action::Transform(Box::new(|session, feed| {
                    Ok(session.inputs(feed)?.swap_remove(0))
                }))
            },
        )
        .on_coordinates_too(),
    ]
}
