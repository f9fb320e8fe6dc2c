//! Tensors as nested text, made in parallel from the informed iterator's events.

use std::ops::Range;

use crate::dtype::{Element, Scalar, with_element, write_float};
use crate::engine::{Engine, executor::Flow};
use crate::error::Result;
use crate::exec::{Block, Pass};
use crate::format::output::sink::Sink;
use crate::graph::Tensor;
use crate::layout::{Event, Informed, count};

/// The longest real value, with its comma. A complex one takes two.
const BYTES_PER_VALUE: usize = 26;

#[derive(Debug, Clone, Copy)]
pub struct Punctuation {
    pub open: &'static str,
    pub close: &'static str,
    pub comma: &'static str,
    /// Whether the items of the first axis are lines, with no brackets around them all.
    pub lines: bool,
    /// NaN, infinity, and minus infinity.
    pub not_finite: [&'static str; 3],
    /// Whether the text around the values names their dtype, so that the fewest digits will do.
    pub names_dtype: bool,
}

pub fn write_nested(
    engine: &Engine,
    sink: &mut Sink,
    tensor: &Tensor,
    style: Punctuation,
) -> Result<()> {
    // Down to an empty axis there are still lists to write, and each of its own is a leaf.
    let walked = &tensor.shape()[..tensor
        .shape()
        .iter()
        .position(|&len| len == 0)
        .unwrap_or(tensor.rank())];
    sink.expect_at_least(2 * count(walked) - 1)?;
    if tensor.count() == 0 {
        let (total, mut text) = (
            if style.lines && walked.is_empty() {
                0
            } else {
                count(walked)
            },
            Vec::new(),
        );
        return (0..total).step_by(1 << 10).try_for_each(|start| {
            style.walk(
                walked,
                start..total.min(start + (1 << 10)),
                &mut text,
                |_, text| text.extend(style.open.bytes().chain(style.close.bytes())),
            );
            sink.put(&text)
        });
    }
    let render = with_element!(tensor.dtype(), T => render::<T> as fn(_, &_, &Block, &mut _));
    let work = |text: &mut Vec<u8>, block: &Block| {
        render(style, walked, block, text);
        Ok(())
    };
    let pass = Pass::new(engine, sink.progress_label(), &[tensor]).with_spare(
        BYTES_PER_VALUE * tensor.dtype().width() / tensor.dtype().component().width()
            + 2 * tensor.rank(),
    );
    pass.run(work, |text, _| sink.put(text).map(Flow::Continue))
}

fn render<T: Element>(style: Punctuation, shape: &[usize], block: &Block, text: &mut Vec<u8>) {
    let values: &[T] = bytemuck::cast_slice(&block.data[0]);
    let digits_of = match style.names_dtype {
        true => T::DTYPE.component(),
        false => T::DTYPE.component().written_as(),
    };
    let float = |real: f64, text: &mut Vec<u8>| match real {
        _ if real.is_finite() => write_float(real, digits_of, text),
        _ => text.extend_from_slice(
            style.not_finite[if real.is_nan() {
                0
            } else {
                1 + usize::from(real < 0.0)
            }]
            .as_bytes(),
        ),
    };
    style.walk(shape, block.flat.clone(), text, |at, text| {
        match values[at - block.flat.start].scalar() {
            Scalar::Bool(flag) => text.extend_from_slice(if flag { b"true" } else { b"false" }),
            Scalar::Int(whole) => {
                text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes())
            }
            Scalar::UInt(whole) => {
                text.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes())
            }
            Scalar::Float(real) => float(real, text),
            Scalar::Complex(real, imaginary) => {
                push(text, style.open);
                float(real, text);
                push(text, style.comma);
                float(imaginary, text);
                push(text, style.close);
            }
        }
    });
}

/// Punctuation is a byte or two, which a call to copy would cost more than.
#[inline(always)]
fn push(text: &mut Vec<u8>, marks: &str) {
    match *marks.as_bytes() {
        [only] => text.push(only),
        [first, second] => text.extend_from_slice(&[first, second]),
        ref other => text.extend_from_slice(other),
    }
}

impl Punctuation {
    /// Replaces `text` with that of a run of positions.
    #[inline(always)]
    fn walk(
        self,
        shape: &[usize],
        flat: Range<usize>,
        text: &mut Vec<u8>,
        leaf: impl Fn(usize, &mut Vec<u8>),
    ) {
        text.clear();
        let between_items = |axis: usize| {
            if self.lines && axis == 0 {
                "\n"
            } else {
                self.comma
            }
        };
        let between_values = between_items(shape.len().saturating_sub(1));
        for event in Informed::new(shape, flat) {
            match event {
                Event::Enter { axis: 0, .. } if self.lines => {}
                Event::Exit { axis: 0 } if self.lines => text.push(b'\n'),
                Event::Enter { axis, first } => {
                    push(text, if first { "" } else { between_items(axis - 1) });
                    push(text, self.open);
                }
                Event::Exit { .. } => push(text, self.close),
                Event::Values { flat, first } => {
                    for at in flat.clone() {
                        if !first || at > flat.start {
                            push(text, between_values);
                        }
                        leaf(at, text);
                    }
                }
            }
        }
    }
}
