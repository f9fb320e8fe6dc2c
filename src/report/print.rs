//! `print` and `shape`.

use super::words::{commas, signature};
use super::{Console, Style};
use crate::dtype::{DType, Scalar};
use crate::engine::{Engine, executor::Flow};
use crate::error::{Result, fail};
use crate::exec::{Block, Pass};
use crate::format::{Contents, Entry, Input};
use crate::graph::Tensor;
use crate::layout::{Dims, Event, Informed, Layout, unravel};
use crate::os;
use crate::phrases::{listed, shown};

/// Beyond this many values, only `EDGE` at each end of an axis are shown.
const SHOWN_WHOLE: usize = 1000;
const EDGE: usize = 3;

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub all: bool,
    /// Digits after the point.
    pub precision: Option<usize>,
    pub lines: bool,
}

pub fn shape(engine: &Engine, console: &mut Console, input: &Input) -> Result<()> {
    let shape = match input.entry(engine)? {
        Entry::Value(value) => commas(value.tensor.shape()),
        Entry::Unsupported { shape, .. } => commas(&shape),
    };
    engine.close_inputs()?;
    console.line(shape)
}

pub fn print(
    engine: &Engine,
    console: &mut Console,
    input: &Input,
    options: Options,
) -> Result<()> {
    let Contents::Many(collection) = &input.contents else {
        return print_tensor(engine, console, "", &input.value(engine)?.tensor, options);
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
            engine.reading(|| {
                print_tensor(
                    engine,
                    console,
                    &heading,
                    &member.value(engine)?.tensor,
                    options,
                )
            })
        })
}

fn print_tensor(
    engine: &Engine,
    console: &mut Console,
    heading: &str,
    tensor: &Tensor,
    options: Options,
) -> Result<()> {
    let heading = format!(
        "{heading}{}",
        console.styled(Style::Faint, signature(tensor))
    );
    let speller = Speller {
        dtype: tensor.dtype(),
        precision: options.precision,
    };
    if tensor.count() == 0 {
        return console.line(format_args!("{heading}\n[]"));
    }
    if options.lines {
        console.line(heading)?;
        return print_lines(engine, console, tensor, speller);
    }
    let elided: Vec<bool> = tensor
        .shape()
        .iter()
        .map(|&len| !options.all && tensor.count() > SHOWN_WHOLE && len > 2 * EDGE)
        .collect();
    let shape: Dims = tensor
        .shape()
        .iter()
        .zip(&elided)
        .map(|(&len, &elided)| if elided { 2 * EDGE } else { len })
        .collect();
    // Both ends of an axis are a view: two steps of nearly its length, with a few elements at each.
    let ends =
        tensor
            .layout()
            .axes()
            .zip(&elided)
            .flat_map(|((len, stride), &elided)| match elided {
                true => [(2, stride * (len - EDGE) as isize), (EDGE, stride)],
                false => [(1, 0), (len, stride)],
            });
    let corners = tensor.with_layout(Layout::from_axes(tensor.layout().offset(), ends).merged());
    let values = corners.shared(engine, 2);
    let mut nest = Nest {
        elided,
        index: shape.iter().map(|_| 0).collect(),
        column: 0,
        width: os::terminal_size().0,
        cell: [0, 0],
    };
    let widths = |block: &Block| {
        speller
            .spell(block)
            .map(|word| sides(&word))
            .fold([0, 0], wider)
    };
    Pass::new(engine, None, &[&values]).summarize(widths, |cell| {
        nest.cell = wider(nest.cell, cell);
        Flow::Continue(())
    })?;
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

#[derive(Clone, Copy)]
struct Speller {
    dtype: DType,
    precision: Option<usize>,
}

impl Speller {
    fn spell<'a>(self, block: &Block<'a>) -> impl Iterator<Item = String> + use<'a> {
        block.data[0]
            .chunks_exact(self.dtype.width())
            .map(move |bytes| {
                let value = Scalar::read(self.dtype, bytes);
                match self.precision {
                    None => value.text(self.dtype),
                    Some(places) => value.text_with(|real| {
                        if real.abs() < 1e16 {
                            format!("{real:.places$}")
                        } else {
                            format!("{real:.places$e}").to_lowercase()
                        }
                    }),
                }
            })
    }
}

/// The widths before a word's point and from it on, by which words line up.
fn sides(word: &str) -> [usize; 2] {
    let point = word
        .find('.')
        .or_else(|| word.find('e').filter(|_| !word.ends_with('e')));
    // A complex value has two, and lines up at its end.
    let point = point.filter(|_| !word.ends_with('j')).unwrap_or(word.len());
    [point, word.len() - point]
}

fn wider(a: [usize; 2], b: [usize; 2]) -> [usize; 2] {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// Turns events into aligned and wrapped text.
struct Nest {
    elided: Vec<bool>,
    index: Dims,
    column: usize,
    width: usize,
    cell: [usize; 2],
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
                    if self.elided[axis - 1] && self.index[axis - 1] == EDGE {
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
                    if self.elided[rank - 1] && self.index[rank - 1] == EDGE {
                        self.item("...", text);
                    }
                    let [before, after] = sides(&word);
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
