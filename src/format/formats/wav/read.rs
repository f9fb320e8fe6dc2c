//! Reading WAV, RF64 and the big-endian RIFX, as `scipy.io.wavfile` does. Samples are read where they lie.

use super::{EXTENSIBLE, IEEE_FLOAT, PCM, UNKNOWN_SIZE};
use crate::dtype::{ByteOrder, DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Contents, Entry};
use crate::graph::Tensor;
use crate::labels::{Array, Attribute, Attributes, Coordinate, Labels, SAMPLE_RATE};
use crate::layout::{Layout, check_shape};
use crate::ops::formula::Formula;
use crate::ops::generate::arange;
use crate::storage::{Declared, Leftover, ReadAt, Storage};

/// The chunks before the samples that are looked through.
const MOST_CHUNKS: usize = 10_000;

/// Tells a WAV file by its container and its form.
pub fn signature(head: &[u8]) -> Likeness {
    let is_riff = [b"RIFF", b"RIFX", b"RF64"]
        .iter()
        .any(|it| head.starts_with(*it));
    Likeness::certain_if(is_riff && head.get(8..12) == Some(b"WAVE"))
}

/// What the chunk `fmt ` says.
struct SampleFormat {
    dtype: DType,
    /// The bytes that a sample takes in the file, which may be fewer than those of the dtype.
    stored_width: usize,
    channels: usize,
    rate: usize,
}

fn damaged() -> Error {
    error!(Damaged, "it is cut short, or no sound WAV file")
}

/// The unsigned number in some of the bytes.
fn number(bytes: &[u8], range: std::ops::Range<usize>, order: ByteOrder) -> Result<usize> {
    Ok(order.unsigned(bytes.get(range).ok_or_else(damaged)?))
}

impl SampleFormat {
    fn parse(body: &[u8], order: ByteOrder) -> Result<Self> {
        let code = match number(body, 0..2, order)? as u16 {
            EXTENSIBLE => number(body, 24..28, order)? as u16,
            code => code,
        };
        let (channels, rate) = (number(body, 2..4, order)?, number(body, 4..8, order)?);
        let frame_bytes = number(body, 12..14, order)?;
        if channels == 0 || rate == 0 || !frame_bytes.is_multiple_of(channels) {
            return Err(damaged());
        }
        let stored_width = frame_bytes / channels;
        let dtype = match (code, stored_width) {
            (PCM, 1) => DType::U8,
            (PCM, 2) => DType::I16,
            (PCM, 3 | 4) => DType::I32,
            (PCM, 5..=8) => DType::I64,
            (IEEE_FLOAT, 4) => DType::F32,
            (IEEE_FLOAT, 8) => DType::F64,
            _ => fail!(
                Unsupported,
                "its samples have the format {code} and {stored_width} bytes, which tensor cannot read; decode it to PCM first"
            ),
        };
        Ok(Self {
            dtype,
            stored_width,
            channels,
            rate,
        })
    }
}

/// The format of the samples, and their bytes.
fn locate(file: &Storage, order: ByteOrder) -> Result<(SampleFormat, Storage)> {
    let (mut start, mut format, mut wide_size) = (12, None, None);
    for _ in 0..MOST_CHUNKS {
        let head = file.read_vec(start..start + 48)?;
        let (size, body) = (number(&head, 4..8, order)?, start + 8);
        match &head[..4] {
            b"fmt " => {
                format = Some(SampleFormat::parse(
                    &head[8..head.len().min(8 + size)],
                    order,
                )?)
            }
            b"ds64" => wide_size = Some(number(&head, 16..24, order)?),
            b"data" => {
                let rest = file.len() - body;
                let size = wide_size.unwrap_or(if size == UNKNOWN_SIZE as usize {
                    rest
                } else {
                    size
                });
                if size > rest {
                    fail!(
                        Damaged,
                        "it is cut short: its samples need {size} bytes, found {rest}"
                    );
                }
                return Ok((format.ok_or_else(damaged)?, file.part(body..body + size)));
            }
            _ => {}
        }
        start = body + size.next_multiple_of(2);
    }
    Err(damaged())
}

/// Samples of 3, 5, 6 or 7 bytes as the high bytes of wider integers, in the same byte order.
struct Widened {
    samples: Storage,
    stored_width: usize,
    width: usize,
    order: ByteOrder,
}

impl ReadAt for Widened {
    fn len(&self) -> usize {
        self.samples.len() / self.stored_width * self.width
    }

    fn is_distant(&self) -> bool {
        self.samples.is_distant()
    }

    fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        const AT_ONCE: usize = 256 << 10;
        let low_zeros = if self.order == ByteOrder::Little {
            self.width - self.stored_width
        } else {
            0
        };
        for (part, offset) in buffer.chunks_mut(AT_ONCE).zip((offset..).step_by(AT_ONCE)) {
            let (first, end) = (
                offset / self.width,
                (offset + part.len()).div_ceil(self.width),
            );
            let stored = self
                .samples
                .read_vec(first * self.stored_width..end * self.stored_width)?;
            let mut wide = vec![0; (end - first) * self.width];
            for (to, from) in wide
                .chunks_exact_mut(self.width)
                .zip(stored.chunks_exact(self.stored_width))
            {
                to[low_zeros..][..from.len()].copy_from_slice(from);
            }
            part.copy_from_slice(&wide[offset % self.width..][..part.len()]);
        }
        Ok(())
    }
}

/// The names of the axes, the rate, and the time of each frame in seconds.
fn labels_of(engine: &Engine, shape: &[usize], rate: usize) -> Result<Labels> {
    let mut labels = Labels::of_axes(&["time", "channel"][..shape.len()]);
    labels.attributes.set(
        SAMPLE_RATE,
        Attribute::Numbers(DType::I64, vec![Scalar::Int(rate as i64)]),
    );
    let frames = arange([0, shape[0] as i64, 1].map(Scalar::Int), Some(DType::F64))?;
    let seconds = Formula(engine).div(frames, rate as f64)?;
    let units = Attributes(vec![("units".into(), Attribute::text("s"))]);
    labels.set_coordinate(Coordinate::of_axis(&"time".into(), seconds, units));
    Ok(labels)
}

/// Reads the samples: `[samples]` for one channel, and otherwise `[samples, channels]`.
pub fn read(engine: &Engine, Incoming { name, bytes, .. }: Incoming) -> Result<Contents> {
    let file = bytes.into_storage(engine, name)?;
    let head = file.read_vec(0..12)?;
    if signature(&head) == Likeness::None {
        return Err(damaged().about(name));
    }
    let order = if head.starts_with(b"RIFX") {
        ByteOrder::Big
    } else {
        ByteOrder::Little
    };
    let (
        SampleFormat {
            dtype,
            stored_width,
            channels,
            rate,
        },
        mut samples,
    ) = locate(&file, order).about(name)?;
    if !samples.len().is_multiple_of(stored_width * channels) {
        return Err(damaged().about(name));
    }
    let shape = [samples.len() / (stored_width * channels), channels];
    let shape = &shape[..if channels == 1 { 1 } else { 2 }];
    check_shape(shape).about(name)?;
    if stored_width < dtype.width() {
        samples = Storage::of(Widened {
            samples,
            stored_width,
            width: dtype.width(),
            order,
        });
    }
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout: Layout::contiguous(shape),
        leftover: Leftover::Error,
    };
    let tensor = Tensor::declared(engine, declared, &samples)?;
    Ok(Contents::Single(Entry::Array(Array::new(
        tensor,
        labels_of(engine, shape, rate)?,
    ))))
}
