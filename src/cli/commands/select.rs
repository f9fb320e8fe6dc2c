//! Commands that pick elements, or replace some.

use std::sync::Arc;

use anyhow::bail;
use clap::Args;

use crate::cli::argument::Operand;
use crate::cli::command::{Action, Command, NoArgs, Takes};
use crate::cli::session::InputSource;
use crate::cli::step::Step;
use crate::cli::values::choice;
use crate::dtype::DType;
use crate::error::Result;
use crate::format::npy::Editable;
use crate::format::split_member;
use crate::labels::select::{Manner, Requests, SelectionRules, select};
use crate::labels::{Array, Axis, Effect, align, moves};
use crate::layout::{Selection, SliceRule, SliceSpec};
use crate::net::is_url;
use crate::ops::triangle::{TriangleSide, triangle};
use crate::ops::{assign, elementwise, nonzero, view};
use crate::report::Verdict;

#[derive(Args)]
struct SliceArgs {
    /// One item for each axis: an index, start:stop:step, ... or None; or by name, as time=0:12
    #[arg(value_name = "SPEC")]
    spec: SliceSpec,
    /// What a negative step means: numpy walks from start, range takes start:stop backwards, auto
    /// uses whichever selects anything
    #[arg(long, value_name = "RULE", default_value = "auto")]
    #[arg(value_parser = choice([
        ("auto", SliceRule::Auto),
        ("numpy", SliceRule::Numpy),
        ("range", SliceRule::Range),
    ]))]
    slice_rule: SliceRule,
}

impl SliceArgs {
    /// Applies an operation to what the slice selects. A variable that has none of its axes passes through.
    fn apply(
        &self,
        step: &Step,
        a: &Array,
        operation: impl FnOnce(&Selection) -> Result<Array>,
    ) -> Result<Array> {
        let selection = moves::selection(step.engine, step.scope, a, &self.spec, self.slice_rule)?;
        selection.map_or(Ok(a.clone()), |it| operation(&it))
    }
}

#[derive(Args)]
struct SelArgs {
    /// NAME=VALUE, NAME=[A,B] or NAME=LOW..HIGH, with commas between. A value may be a date
    #[arg(value_name = "SPEC")]
    spec: Requests,
    /// Take the nearest value where one is not there
    #[arg(long)]
    nearest: bool,
}

#[derive(Args)]
struct AssignArgs {
    #[command(flatten)]
    slice: SliceArgs,
    /// A number, a list or a tensor, which broadcasts to the selection
    #[arg(value_name = "VALUE")]
    value: Operand,
    /// Write only the selected bytes of the .npy file, where it lies
    #[arg(long)]
    in_place: bool,
}

#[derive(Args)]
struct PickArgs {
    /// Integers from -n to n - 1: a list such as 0,2,-1, or a tensor
    #[arg(value_name = "INDICES")]
    indices: Operand,
    /// The axis that the indices are on
    #[arg(long, default_value = "0")]
    axis: Axis,
}

#[derive(Args)]
struct GatherArgs {
    #[command(flatten)]
    pick: PickArgs,
    /// One index for each element of the result, as np.take_along_axis
    #[arg(long)]
    along: bool,
}

#[derive(Args)]
struct TriangleArgs {
    /// The last diagonal that is kept: 0 is the main one, and those above it are positive
    #[arg(short = 'k', long, value_name = "K", default_value_t = 0)]
    diagonal: i64,
}

#[derive(Args)]
struct WhereArgs {
    /// Where this is true or not zero, the input is kept
    #[arg(value_name = "MASK")]
    mask: Operand,
    /// What stands elsewhere
    #[arg(value_name = "OTHER")]
    other: Operand,
}

fn slice_assign(
    AssignArgs {
        slice,
        value,
        in_place,
    }: AssignArgs,
    operands: Vec<Operand>,
) -> Action {
    if !in_place {
        return Action::each(
            operands,
            Arc::new(move |step, a| {
                slice.apply(step, &a, |selection| {
                    let (engine, mut value) = (step.engine, step.operand(&value)?);
                    if value.is_matched_by_name() {
                        value =
                            align(engine, &[&a.sliced(engine, selection)?, &value])?.swap_remove(1);
                    }
                    let assigned = assign::slice_assign(
                        engine,
                        step.subject,
                        &a.tensor,
                        selection,
                        &value.plain(),
                    )?;
                    Ok(a.with_values(engine, Effect::Preserves, assigned)?
                        .filled_from(&value))
                })
            }),
        );
    }
    Action::Alone(
        "slice-assign --in-place",
        Box::new(move |session, _, feed| {
            let (engine, file) = match &feed.sources[..] {
                [InputSource::Argument(input)]
                    if let Some((path, _)) = split_member(input.0.as_ref()) =>
                {
                    bail!(
                        "slice-assign --in-place changes only a whole .npy file, and {} is a part \
                         of {}; name an .npy file itself, or write a copy with -o",
                        input.0.display(),
                        path.display()
                    )
                }
                [InputSource::Argument(input)]
                    if input.literal().is_none()
                        && input.0 != "-"
                        && !input.0.to_str().is_some_and(is_url) =>
                {
                    (
                        session.engine,
                        Editable::open(session.engine, input.0.as_ref())?,
                    )
                }
                _ => bail!("slice-assign --in-place needs the path of a local .npy file as INPUT"),
            };
            let (values, target) =
                session.with_step((feed.command, feed.command), operands, |step| {
                    let selection =
                        view::select(engine, file.tensor.shape(), &slice.spec, slice.slice_rule)?;
                    assign::patch(
                        engine,
                        step.subject,
                        &file.tensor,
                        &selection,
                        &step.operand(&value)?.plain(),
                    )
                })?;
            session.reader.check_keys()?;
            file.write(engine, &values, &target, session.options.writing.sync)?;
            Ok(Verdict::Fine)
        }),
    )
}

/// The entries from `slice` to `nonzero`.
pub fn commands() -> Vec<Command> {
    let triangle_of = |help, side| {
        Command::each(help, move |args: &TriangleArgs, step, a| {
            a.with_values(
                step.engine,
                Effect::Preserves,
                triangle(&a.tensor, side, args.diagonal)?,
            )
        })
    };
    vec![
        Command::each(
            [
                "slice",
                "Pick by index, range and step, as a[SPEC]",
                "tensor slice '[0,1,2,3,4,5,6]' 0:5:-1",
                "[4, 3, 2, 1, 0]",
            ],
            |args: &SliceArgs, step, a| {
                args.apply(step, &a, |selection| a.sliced(step.engine, selection))
            },
        ),
        Command::each(
            [
                "sel",
                "Pick by coordinates and dates",
                "tensor sum '[1,2,4]' --by 7,9,7 then sel group=7",
                "5",
            ],
            |args: &SelArgs, step, a| {
                let manner = Manner {
                    takes_nearest: args.nearest,
                    dialect: SelectionRules::Command,
                };
                select(step.engine, step.scope, &a, &args.spec, manner)
            },
        ),
        Command::new(
            [
                "slice-assign",
                "A copy after a[SPEC] = VALUE",
                "tensor slice-assign '[1,2,3,4]' ::2 0",
                "[0, 2, 0, 4]",
            ],
            Takes::One("INPUT"),
            slice_assign,
        ),
        Command::each(
            [
                "gather",
                "Pick by a list of indices, as np.take",
                "tensor gather '[10,20,30]' 2,0,-1",
                "[30, 10, 30]",
            ],
            |args: &GatherArgs, step, a| {
                let pick = if args.along {
                    Array::gathered_along
                } else {
                    Array::gathered
                };
                step.along(&a, &args.pick.axis, &|axis| {
                    pick(
                        &a,
                        step.engine,
                        &step.operand(&args.pick.indices)?.tensor,
                        axis,
                    )
                })
            },
        ),
        Command::each(
            [
                "delete",
                "Drop a list of indices",
                "tensor delete '[10,20,30]' 1",
                "[10, 30]",
            ],
            |args: &PickArgs, step, a| {
                step.along(&a, &args.axis, &|axis| {
                    a.without(step.engine, &step.operand(&args.indices)?.tensor, axis)
                })
            },
        ),
        triangle_of(
            [
                "tril",
                "Zero what lies above a diagonal",
                "tensor tril '[[1,2],[3,4]]'",
                "[[1, 0], [3, 4]]",
            ],
            TriangleSide::Lower,
        ),
        triangle_of(
            [
                "triu",
                "Zero what lies below a diagonal",
                "tensor triu '[[1,2],[3,4]]' -k 1",
                "[[0, 2], [0, 0]]",
            ],
            TriangleSide::Upper,
        ),
        Command::each(
            [
                "where",
                "Keep the input where MASK holds, else take OTHER",
                "tensor where '[1,2,3]' true,false,true 0",
                "[1, 0, 3]",
            ],
            |args: &WhereArgs, step, a| {
                let (mask, other) = (step.operand(&args.mask)?, step.operand(&args.other)?);
                if a.tensor.dtype() == DType::Bool && mask.tensor.dtype() != DType::Bool {
                    step.engine.note(format!(
                        "where: the input is bool, and MASK is {}; np.where takes the mask first, \
                         but here it is 'where INPUT MASK OTHER'",
                        mask.tensor.dtype()
                    ));
                }
                let chosen = step.combine(&[&a, &mask, &other], Effect::Preserves, &|it| {
                    elementwise::choose(step.engine, &it[0], &it[1].tensor, &it[2])
                })?;
                Ok(chosen.filled_from(&other))
            },
        ),
        Command::each(
            [
                "nonzero",
                "The indices of what is not zero, as np.argwhere",
                "tensor nonzero '[0,7,0,9]'",
                "[[1], [3]]",
            ],
            |_: &NoArgs, step, a| nonzero::nonzero(step.engine, &a.tensor).map(Array::from),
        ),
    ]
}
