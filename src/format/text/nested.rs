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

/// What stands around and between the values of nested text.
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

/// Writes all values of a tensor in row-major order, with the fewest digits that read back exactly.
pub fn write_nested(
    engine: &Engine,
    sink: &mut Sink,
    tensor: &Tensor,
    style: Punctuation,
) -> Result<()> {
    // Down to an empty axis there are still lists to write, and each of its own is a leaf.
    let empty_axis = tensor.shape().iter().position(|&len| len == 0);
    let walked = &tensor.shape()[..empty_axis.unwrap_or(tensor.rank())];
    sink.expect_at_least(2 * count(walked) - 1)?;
    if empty_axis.is_some() {
        return write_empty_lists(sink, walked, style);
    }
    let write_values =
        with_element!(tensor.dtype(), T => write_values::<T> as fn(&_, &_, &_, &mut _));
    let width = tensor.dtype().width();
    let work = |text: &mut Vec<u8>, block: &Block| {
        style.walk(walked, block.flat.clone(), text, &|run, between, text| {
            let bytes =
                &block.data[0][(run.start - block.flat.start) * width..][..run.len() * width];
            write_values(&style, bytes, between, text);
        });
        Ok(())
    };
    let pass = Pass::new(engine, sink.progress_label(), &[tensor]).with_spare(
        BYTES_PER_VALUE * tensor.dtype().width() / tensor.dtype().component().width()
            + 2 * tensor.rank(),
    );
    pass.run(work, |text, _| sink.put(text).map(Flow::Continue))
}

/// Writes nested lists of this shape whose items are empty lists.
fn write_empty_lists(sink: &mut Sink, shape: &[usize], style: Punctuation) -> Result<()> {
    const AT_ONCE: usize = 1 << 10;
    if style.lines && shape.is_empty() {
        return Ok(());
    }
    let (total, mut text) = (count(shape), Vec::new());
    let empty_list = [style.open, style.close].concat();
    for start in (0..total).step_by(AT_ONCE) {
        style.walk(
            shape,
            start..total.min(start + AT_ONCE),
            &mut text,
            &|run, between, text| {
                text.extend(vec![&*empty_list; run.len()].join(between).bytes());
            },
        );
        sink.put(&text)?;
    }
    Ok(())
}

/// Appends neighbouring values of one list, with `between` between them.
fn write_values<T: Element>(style: &Punctuation, bytes: &[u8], between: &str, text: &mut Vec<u8>) {
    let digits_of = match style.names_dtype {
        true => T::DTYPE.component(),
        false => T::DTYPE.component().written_as(),
    };
    let [nan, infinity, minus_infinity] = &style.not_finite;
    let float = |real: f64, text: &mut Vec<u8>| match real {
        _ if real.is_finite() => write_float(real, digits_of, text),
        f64::INFINITY => text.extend_from_slice(infinity.as_bytes()),
        f64::NEG_INFINITY => text.extend_from_slice(minus_infinity.as_bytes()),
        _ => text.extend_from_slice(nan.as_bytes()),
    };
    for (at, value) in bytemuck::cast_slice::<u8, T>(bytes).iter().enumerate() {
        if at > 0 {
            push(text, between);
        }
        match value.scalar() {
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
    }
}

/// Appends the leaves at some positions of one list, with a separator between them.
type WriteLeaves<'a> = &'a dyn Fn(Range<usize>, &str, &mut Vec<u8>);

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
    fn walk(
        self,
        shape: &[usize],
        flat: Range<usize>,
        text: &mut Vec<u8>,
        write_leaves: WriteLeaves,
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
                    if !first {
                        push(text, between_values);
                    }
                    write_leaves(flat, between_values, text);
                }
            }
        }
    }
}
