//! Commands that pick elements, or replace some.

use anyhow::bail;
use clap::Args;

use crate::cli::argument::Operand;
use crate::cli::command::{Action, Command, NoArgs, Takes};
use crate::cli::session::Source;
use crate::cli::values::{choice, one_axis};
use crate::dtype::DType;
use crate::format::npy::Editable;
use crate::format::split_member;
use crate::layout::{SliceRule, SliceSpec};
use crate::net::is_url;
use crate::ops::triangle::{Side, triangle};
use crate::ops::{assign, delete, elementwise, gather, nonzero, view};
use crate::report::Verdict;

#[derive(Args)]
struct Slice {
    /// One item for each axis: an index, start:stop:step, ... or None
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

#[derive(Args)]
struct Assign {
    #[command(flatten)]
    slice: Slice,
    /// A number, a list or a tensor, which broadcasts to the selection
    #[arg(value_name = "VALUE")]
    value: Operand,
    /// Write only the selected bytes of the .npy file, where it lies
    #[arg(long)]
    in_place: bool,
}

#[derive(Args)]
struct Pick {
    /// Integers from -n to n - 1: a list such as 0,2,-1, or a tensor
    #[arg(value_name = "INDICES")]
    indices: Operand,
    /// The axis that the indices are on
    #[arg(long, default_value_t = 0, value_parser = one_axis)]
    axis: i64,
}

#[derive(Args)]
struct Gather {
    #[command(flatten)]
    pick: Pick,
    /// One index for each element of the result, as np.take_along_axis
    #[arg(long)]
    along: bool,
}

#[derive(Args)]
struct Triangle {
    /// The last diagonal that is kept: 0 is the main one, and those above it are positive
    #[arg(short = 'k', long, value_name = "K", default_value_t = 0)]
    diagonal: i64,
}

#[derive(Args)]
struct Where {
    /// Where this is true or not zero, the input is kept
    #[arg(value_name = "MASK")]
    mask: Operand,
    /// What stands elsewhere
    #[arg(value_name = "OTHER")]
    other: Operand,
}

fn slice_assign(
    Assign {
        slice,
        value,
        in_place,
    }: Assign,
    operands: Vec<Operand>,
) -> Action {
    if !in_place {
        return Action::each(operands, move |step, a| {
            let selection =
                view::select(step.engine, a.tensor.shape(), &slice.spec, slice.slice_rule)?;
            assign::slice_assign(
                step.engine,
                step.subject,
                &a.tensor,
                &selection,
                &step.operand(&value)?,
            )
        });
    }
    Action::Alone(
        "slice-assign --in-place",
        Box::new(move |session, _, feed| {
            let (engine, file) = match &feed.sources[..] {
                [Source::Argument(input)]
                    if let Some((path, _)) = split_member(input.0.as_ref()) =>
                {
                    bail!(
                        "slice-assign --in-place changes only a whole .npy file, and {} is a part \
                         of {}; name an .npy file itself, or write a copy with -o",
                        input.0.display(),
                        path.display()
                    )
                }
                [Source::Argument(input)]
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
                        &step.operand(&value)?,
                    )
                })?;
            session.reader.check_keys()?;
            file.write(engine, &values, &target, session.options.writing.sync)?;
            Ok(Verdict::Fine)
        }),
    )
}

pub fn commands() -> Vec<Command> {
    let triangle_of = |help, side| {
        Command::each(help, move |args: &Triangle, _, a| {
            triangle(&a.tensor, side, args.diagonal)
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
            |args: &Slice, step, a| {
                view::slice(step.engine, &a.tensor, &args.spec, args.slice_rule)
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
            |args: &Gather, step, a| {
                let pick = if args.along {
                    gather::gather_along
                } else {
                    gather::gather
                };
                pick(
                    step.engine,
                    &a.tensor,
                    &step.operand(&args.pick.indices)?.tensor,
                    args.pick.axis,
                )
            },
        ),
        Command::each(
            [
                "delete",
                "Drop a list of indices",
                "tensor delete '[10,20,30]' 1",
                "[10, 30]",
            ],
            |args: &Pick, step, a| {
                delete::delete(
                    step.engine,
                    &a.tensor,
                    &step.operand(&args.indices)?.tensor,
                    args.axis,
                )
            },
        ),
        triangle_of(
            [
                "tril",
                "Zero what lies above a diagonal",
                "tensor tril '[[1,2],[3,4]]'",
                "[[1, 0], [3, 4]]",
            ],
            Side::Lower,
        ),
        triangle_of(
            [
                "triu",
                "Zero what lies below a diagonal",
                "tensor triu '[[1,2],[3,4]]' -k 1",
                "[[0, 2], [0, 0]]",
            ],
            Side::Upper,
        ),
        Command::each(
            [
                "where",
                "Keep the input where MASK holds, else take OTHER",
                "tensor where '[1,2,3]' true,false,true 0",
                "[1, 0, 3]",
            ],
            |args: &Where, step, a| {
                let mask = step.operand(&args.mask)?.tensor;
                if a.tensor.dtype() == DType::Bool && mask.dtype() != DType::Bool {
                    step.engine.note(format!(
                        "where: the input is bool, and MASK is {}; np.where takes the mask first, \
                         but here it is 'where INPUT MASK OTHER'",
                        mask.dtype()
                    ));
                }
                elementwise::choose(step.engine, &a, &mask, &step.operand(&args.other)?)
            },
        ),
        Command::each(
            [
                "nonzero",
                "The indices of what is not zero, as np.argwhere",
                "tensor nonzero '[0,7,0,9]'",
                "[[1], [3]]",
            ],
            |_: &NoArgs, step, a| nonzero::nonzero(step.engine, &a.tensor),
        ),
    ]
}
