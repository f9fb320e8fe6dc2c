//! `plot`: pictures in the terminal.

mod bars;
mod grid;
mod heat;
mod line;
mod palette;

use super::words::signature;
use super::{Console, Style};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::picture_advice;
use crate::graph::Tensor;
use crate::ops::summary::real;
use crate::os;
use crate::phrases::listed;

/// The character cells that a picture may fill, its scale and labels included.
#[derive(Clone, Copy)]
struct Room {
    columns: usize,
    rows: usize,
}

pub fn plot(engine: &Engine, console: &mut Console, given: Tensor, histogram: bool) -> Result<()> {
    let (columns, rows) = os::terminal_size();
    // The heading and the next prompt take a row each.
    let room = Room {
        columns: columns.clamp(30, 1000),
        rows: rows.clamp(10, 200) - 2,
    };
    let (heading, tensor) = (signature(&given), real(engine, given)?);
    let lines = match *tensor.shape() {
        _ if tensor.count() == 0 => fail!(
            "plot: shape {} has no values to draw",
            listed(tensor.shape())
        ),
        _ if histogram => bars::draw(engine, console, &tensor, room)?,
        [_] => line::draw(engine, console, &tensor, room)?,
        [_, _] | [_, _, 1 | 3] => heat::draw(engine, console, &tensor, room)?,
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
