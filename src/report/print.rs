//! `print` and `shape`.
//!
//! Of a large tensor only the corners are shown, and only they are read. They are read more than once:
//! first to choose the notation and the width of a number, and then to be written.

use super::digits::{DIGITS, DigitStyle, Magnitudes, Speller};
use super::words::{commas, header, signature};
use super::{Console, Style};
use crate::engine::{Engine, executor::Flow};
use crate::error::{Result, fail};
use crate::exec::{Block, Pass};
use crate::format::{Contents, Input};
use crate::graph::Tensor;
use crate::labels::{Array, Coordinate, TimeUnits};
use crate::layout::{Dims, Event, Informed, Layout, count, unravel};
use crate::os;
use crate::phrases::{listed, shown};

/// Beyond this many values, only `EDGE` at each end of an axis are shown.
const SHOWN_WHOLE: usize = 1000;
const EDGE: usize = 3;
/// The same for strings and dates.
const SHOWN_WORDS: usize = 24;

/// The columns that a number takes. A wide terminal gets as many as fit in a row.
const USUAL_CELL: usize = 14;

/// How much `print` shows, and in what form. The default is what a terminal gets of any result.
#[derive(Debug, Clone, Copy, Default)]
pub struct PrintOptions {
    pub all: bool,
    /// Digits after the point.
    pub precision: Option<usize>,
    /// Whether every row gets a line of its own, with its index and without alignment.
    pub lines: bool,
}

/// Writes the shape of one tensor as `reshape` takes it.
pub fn shape(engine: &Engine, console: &mut Console, input: &Input) -> Result<()> {
    let shape = commas(header(&input.entry(engine)?).1);
    engine.close_inputs()?;
    console.line(shape)
}

/// Writes the dtype, shape and values of a tensor, or of each member of a collection.
pub fn print(
    engine: &Engine,
    console: &mut Console,
    input: &Input,
    options: PrintOptions,
) -> Result<()> {
    let Contents::Many(collection) = &input.contents else {
        return print_array(
            engine,
            console,
            "",
            &input.entry(engine)?.array_or_text()?,
            options,
        );
    };
    if collection.members.is_empty() {
        fail!("{} has no members", input.label());
    }
    collection
        .members
        .iter()
        .enumerate()
        .try_for_each(|(number, member)| {
            let heading = format!(
                "{}{}: ",
                if number == 0 { "" } else { "\n" },
                console.styled(Style::Strong, shown(&member.name))
            );
            let engine = &engine.scoped();
            engine.reading(|| {
                print_array(
                    engine,
                    console,
                    &heading,
                    &member.load(engine)?.array_or_text()?,
                    options,
                )
            })
        })
}

/// The dtype and the shape, for people with the names of the axes and the units.
fn described(array: &Array) -> String {
    let labels = array.labels();
    let axis = |(axis, len): (usize, &usize)| match labels.axis(axis) {
        Some(name) => format!("{}: {len}", shown(name)),
        None => len.to_string(),
    };
    let axes = listed(&Vec::from_iter(array.shape().iter().enumerate().map(axis)));
    let units = labels
        .attributes
        .text("units")
        .map(|it| format!(" {}", shown(it)));
    let dtype = if labels.is_text {
        "text"
    } else {
        array.tensor.dtype().name()
    };
    format!("{dtype} {axes}{}", units.unwrap_or_default())
}

/// Strings and dates as a flat list, of which only the ends are shown if it is long.
fn print_words(
    engine: &Engine,
    console: &mut Console,
    array: &Array,
    options: PrintOptions,
) -> Result<()> {
    let (words, len) = (
        Coordinate::new("".into(), array.clone()),
        count(array.shape()),
    );
    let is_cut = len > SHOWN_WORDS && !options.all && !options.lines;
    let word = |at: usize| words.spelled_at(engine, &unravel(at, array.shape()));
    let words: Vec<String> = match is_cut {
        true => (0..EDGE)
            .map(word)
            .chain([Ok("...".into())])
            .chain((len - EDGE..len).map(word))
            .collect::<Result<_>>()?,
        false if array.labels().is_text => words
            .all_spelled(engine)?
            .iter()
            .map(|it| shown(it).into())
            .collect(),
        false => array
            .tensor
            .scalars(engine)?
            .into_iter()
            .map(|it| words.spelled(it))
            .collect(),
    };
    console.line(format_args!(
        "[{}]",
        words.join(if options.lines { ",\n " } else { ", " })
    ))
}

fn print_array(
    engine: &Engine,
    console: &mut Console,
    heading: &str,
    array: &Array,
    options: PrintOptions,
) -> Result<()> {
    let (tensor, labels) = (&array.tensor, array.labels());
    let is_for_people = console.columns().is_some() && !options.lines;
    let signature = if is_for_people || labels.is_text {
        described(array)
    } else {
        signature(tensor)
    };
    let heading = format!("{heading}{}", console.styled(Style::Faint, signature));
    if labels.is_text
        || (is_for_people && tensor.rank() < 2 && TimeUnits::of(&labels.attributes).is_ok())
    {
        return console
            .line(heading)
            .and_then(|()| print_words(engine, console, array, options));
    }
    let speller = Speller {
        dtype: tensor.dtype(),
        form: options
            .precision
            .map_or(DigitStyle::Exact, DigitStyle::Asked),
    };
    if tensor.count() == 0 {
        return console.line(format_args!("{heading}\n[]"));
    }
    if options.lines {
        console.line(heading)?;
        return print_lines(engine, console, tensor, speller);
    }
    let (rank, width, is_terminal) = (
        tensor.rank(),
        os::terminal_size().0,
        console.columns().is_some(),
    );
    let edge = |(axis, &len): (usize, &usize)| {
        let fitting = if is_terminal && axis + 1 == rank {
            width / (2 * USUAL_CELL)
        } else {
            0
        };
        Some(EDGE.max(fitting))
            .filter(|edge| !options.all && tensor.count() > SHOWN_WHOLE && len > 2 * edge)
    };
    let edges = Vec::from_iter(tensor.shape().iter().enumerate().map(edge));
    let shown_len = |(&len, edge): (&usize, &Option<usize>)| edge.map_or(len, |edge| 2 * edge);
    let shape = Dims::from_iter(tensor.shape().iter().zip(&edges).map(shown_len));
    // Both ends of an axis are a view: two steps of nearly its length, with a few elements at each.
    let ends = tensor
        .layout()
        .axes()
        .zip(&edges)
        .flat_map(|((len, stride), &edge)| match edge {
            Some(edge) => [(2, stride * (len - edge) as isize), (edge, stride)],
            None => [(1, 0), (len, stride)],
        });
    let corners = tensor.with_layout(Layout::from_axes(tensor.layout().offset(), ends).merged());
    let values = corners.in_place_of_inputs(engine);

    let is_cut = edges.last().is_some_and(Option::is_some);
    // The last number is followed by brackets and a comma, and by no space.
    let columns = (width + 1).saturating_sub(2 * rank + usize::from(is_cut) * "..., ".len());
    let row = shape
        .last()
        .filter(|_| is_terminal && options.precision.is_none());
    let (speller, cell) = fit(engine, &values, speller, row.map(|&len| [len, columns]))?;
    let mut nest = Nest {
        edges,
        index: Dims::from_elem(0, rank),
        column: 0,
        width,
        cell,
        speller,
    };
    console.line(heading)?;
    Pass::new(engine, None, &[&values])
        .with_spare(64)
        .for_each(|block| {
            let (mut text, mut words) = (String::new(), speller.spell(block));
            Informed::new(&shape, block.flat.clone())
                .for_each(|event| nest.write(event, &mut words, &mut text));
            console.put(text)
        })?;
    console.line("")
}

/// The form of the numbers, and the room that one takes. `row` is how many lie side by side, with
/// the columns that are left for them, if they are for a terminal and their form is free.
fn fit(
    engine: &Engine,
    values: &Tensor,
    mut speller: Speller,
    row: Option<[usize; 2]>,
) -> Result<(Speller, [usize; 2])> {
    let cell_of = |speller: Speller| {
        let widths = |block: &Block| {
            speller
                .spell(block)
                .map(|word| speller.sides(&word))
                .fold([0, 0], wider)
        };
        fold(engine, values, [0, 0], widths, wider).map(|cell| (speller, cell))
    };
    let Some([len, columns]) = row else {
        return cell_of(speller);
    };
    let magnitudes = |block: &Block| Magnitudes::of(values.dtype(), block);
    let magnitudes = fold(
        engine,
        values,
        Magnitudes::NONE,
        magnitudes,
        Magnitudes::merged,
    )?;
    let mut preferred = None;
    for digits in DIGITS {
        speller.form = magnitudes.form(values.dtype(), digits);
        let (_, cell @ [before, after]) = cell_of(speller)?;
        if len.saturating_mul(before + after + ", ".len()) <= columns {
            return Ok((speller, cell));
        }
        preferred.get_or_insert((speller, cell));
    }
    Ok(preferred.expect("some digits were tried"))
}

fn fold<T: Copy + Send>(
    engine: &Engine,
    values: &Tensor,
    mut all: T,
    of_block: impl Fn(&Block) -> T + Sync,
    merge: fn(T, T) -> T,
) -> Result<T> {
    Pass::new(engine, None, &[values]).summarize(of_block, |more| {
        all = merge(all, more);
        Flow::Continue(())
    })?;
    Ok(all)
}

fn wider(a: [usize; 2], b: [usize; 2]) -> [usize; 2] {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// Turns events into aligned and wrapped text.
struct Nest {
    /// For each axis that is cut short, the indices that are shown at each end.
    edges: Vec<Option<usize>>,
    index: Dims,
    column: usize,
    width: usize,
    cell: [usize; 2],
    speller: Speller,
}

impl Nest {
    fn write(&mut self, event: Event, words: &mut impl Iterator<Item = String>, text: &mut String) {
        let rank = self.index.len();
        match event {
            Event::Enter { axis, first } => {
                if !first {
                    let gap = format!(
                        ",\n{}{}",
                        if axis + 1 < rank { "\n" } else { "" },
                        " ".repeat(axis)
                    );
                    self.index[axis - 1] += 1;
                    if self.edges[axis - 1] == Some(self.index[axis - 1]) {
                        *text += &format!("{gap}...");
                    }
                    *text += &gap;
                }
                text.push('[');
                (self.index[axis], self.column) = (0, axis + 1);
            }
            Event::Exit { .. } => text.push(']'),
            Event::Values { .. } if rank == 0 => text.extend(words),
            Event::Values { flat, .. } => {
                for word in words.take(flat.len()) {
                    if self.edges[rank - 1] == Some(self.index[rank - 1]) {
                        self.item("...", text);
                    }
                    let [before, after] = self.speller.sides(&word);
                    self.item(
                        &format!(
                            "{}{word}{}",
                            " ".repeat(self.cell[0] - before),
                            " ".repeat(self.cell[1] - after)
                        ),
                        text,
                    );
                    self.index[rank - 1] += 1;
                }
            }
        }
    }

    fn item(&mut self, item: &str, text: &mut String) {
        let rank = self.index.len();
        // Room is left for the brackets and the comma that may follow.
        if self.index[rank - 1] > 0 && self.column + 2 + item.len() + rank + 1 > self.width {
            *text += &format!(",\n{}", " ".repeat(rank));
            self.column = rank;
        } else if self.index[rank - 1] > 0 {
            *text += ", ";
            self.column += 2;
        }
        *text += item;
        self.column += item.len();
    }
}

/// Nothing on a line depends on any other, so that a line-wise diff marks only the rows that
/// changed.
fn print_lines(
    engine: &Engine,
    console: &mut Console,
    tensor: &Tensor,
    speller: Speller,
) -> Result<()> {
    let shape = if tensor.rank() == 0 {
        &[1]
    } else {
        tensor.shape()
    };
    let (&row, outer) = shape.split_last().unwrap_or((&1, &[]));
    let format = |text: &mut String, block: &Block| {
        text.clear();
        let mut words = speller.spell(block);
        for event in Informed::new(shape, block.flat.clone()) {
            match event {
                Event::Values { flat, first } => {
                    if first {
                        *text += &listed(&unravel(flat.start / row, outer));
                    }
                    words
                        .by_ref()
                        .take(flat.len())
                        .for_each(|word| text.extend([" ", &word]));
                }
                Event::Exit { axis } if axis == outer.len() => text.push('\n'),
                Event::Enter { .. } | Event::Exit { .. } => {}
            }
        }
        Ok(())
    };
    Pass::new(engine, None, &[tensor])
        .with_spare(64)
        .run(format, |text, _| console.put(text).map(Flow::Continue))
}
