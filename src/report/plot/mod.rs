//! `plot`: pictures in the terminal.

mod axes;
mod bars;
mod grid;
mod heat;
mod line;
mod palette;

use self::axes::{caption, ends, upright};
use super::{Console, Style, note_no_numbers};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::{Collection, Contents, Input, Member, member_label, picture_advice};
use crate::labels::Array;
use crate::ops::summary::real;
use crate::os;
use crate::phrases::listed;

/// The character cells that a picture may fill, its scale and labels included.
#[derive(Clone, Copy)]
struct PlotArea {
    columns: usize,
    rows: usize,
}

/// The one tensor of an input, where the strings and records of a collection do not count.
fn sole_numbers(engine: &Engine, input: &Input) -> Result<Array> {
    let Contents::Many(collection) = &input.contents else {
        return input.array(engine);
    };
    let (label, mut members) = (
        input.label(),
        Vec::from_iter(collection.variables().into_iter().cloned()),
    );
    if members.len() > 1 {
        let has_none = |member: &mut Member| {
            (member.load(&engine.scoped())).is_ok_and(|entry| entry.holds_no_numbers())
        };
        for member in members.extract_if(.., has_none) {
            note_no_numbers(engine, &member_label(&label, &member.name));
        }
    }
    let numeric = Collection::of_distinct(members);
    numeric.sole(&label)?.array(engine)
}

/// Draws the tensor of an input, or with `histogram` how its values are spread.
pub fn plot(engine: &Engine, console: &mut Console, input: &Input, histogram: bool) -> Result<()> {
    let given = upright(engine, sole_numbers(engine, input)?)?;
    let (columns, rows) = os::terminal_size();
    // The heading and the next prompt take a row each.
    let room = PlotArea {
        columns: columns.clamp(30, 1000),
        rows: rows.clamp(10, 200) - 2,
    };
    let (heading, tensor) = (caption(&given), real(engine, given.tensor.clone())?);
    let lines = match *tensor.shape() {
        _ if tensor.count() == 0 => fail!(
            "plot: shape {} has no values to draw",
            listed(tensor.shape())
        ),
        _ if histogram => bars::draw(engine, console, &tensor, room)?,
        [_] => line::draw(engine, console, &tensor, &ends(engine, &given, 0)?, room)?,
        [_, _] | [_, _, 1 | 3] => {
            let ticks = [ends(engine, &given, 0)?, ends(engine, &given, 1)?];
            heat::draw(engine, console, &tensor, &ticks, room)?
        }
        ref shape => fail!(
            "plot: it draws shape [N], [H, W] or [H, W, 3], not {}; {}, or give --hist",
            listed(shape),
            picture_advice(shape)
        ),
    };
    engine.close_inputs()?;
    console.line(console.styled(Style::Faint, heading))?;
    lines
        .iter()
        .try_for_each(|line| console.line(line.trim_end()))
}
