//! PNG output.

use std::io::Write;

use png::{BitDepth, ColorType, Compression, Encoder, EncodingError};

use super::payload::WriteOptions;
use super::sink::Sink;
use crate::dtype::{DType, Kind};
use crate::engine::{Engine, executor::Flow};
use crate::error::{About, Error, Result, error, fail};
use crate::exec::{Block, Pass};
use crate::graph::Tensor;
use crate::kernel::cast;
use crate::kernel::extreme::share;
use crate::ops::summary::Summary;
use crate::phrases::{listed, size};

/// Magenta, which no shade of grey comes near.
const NAN_COLOUR: [u8; 3] = [255, 0, 255];

impl From<EncodingError> for Error {
    fn from(error: EncodingError) -> Self {
        match error {
            EncodingError::IoError(error) => error.into(),
            other => error!(Internal, "{other}"),
        }
    }
}

fn as_floats<'a>(dtype: DType, block: &Block, floats: &'a mut Vec<f64>) -> &'a [f64] {
    floats.resize(block.flat.len(), 0.0);
    cast::between(dtype, DType::F64)(&block.data[0], bytemuck::cast_slice_mut(floats));
    floats
}

/// How values become levels.
struct Scale {
    low: f64,
    high: f64,
    has_nan: bool,
}

impl Scale {
    fn measure(engine: &Engine, tensor: &Tensor) -> Result<Self> {
        let Summary { finite, nan, .. } = Summary::of(engine, tensor)?;
        let (low, high) =
            finite.map_or((0.0, 0.0), |finite| (finite.min.real(), finite.max.real()));
        Ok(Self {
            low,
            high,
            has_nan: nan > 0,
        })
    }

    fn level(&self, value: f64) -> u8 {
        // A picture of one value is black, as is NaN.
        if self.low < self.high {
            (share(value, self.low, self.high) * 255.0).round() as u8
        } else {
            0
        }
    }
}

pub(super) fn write(
    engine: &Engine,
    sink: &mut Sink,
    tensor: &Tensor,
    _: &WriteOptions,
) -> Result<()> {
    let (height, width, colour) = match *tensor.shape() {
        _ if tensor.dtype().kind() == Kind::Complex => {
            fail!("a PNG cannot show {}; add 'then abs'", tensor.dtype())
        }
        _ if tensor.count() == 0 => fail!(
            "a PNG cannot be empty, as shape {} is",
            listed(tensor.shape())
        ),
        [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
        [height, width, 3] => (height, width, ColorType::Rgb),
        [height, width, 4] => (height, width, ColorType::Rgba),
        ref shape => {
            fail!(
                "a PNG needs shape [H, W], [H, W, 3] or [H, W, 4], not {}; {}",
                listed(shape),
                picture_advice(shape)
            )
        }
    };
    // The encoder holds three rows of up to four channels.
    let (Some(_rows), Ok(height)) = (engine.budget.held.lease(12 * width), i32::try_from(height))
    else {
        fail!(
            Limit,
            "a PNG of {width} by {height} is too large: its rows need {} of --memory",
            size(32 * width)
        );
    };
    let tensor = if tensor.dtype() == DType::U8 {
        tensor.clone()
    } else {
        tensor.shared(engine, 2)
    };
    let scale = (tensor.dtype() != DType::U8)
        .then(|| Scale::measure(engine, &tensor))
        .transpose()?;
    let marks_nan =
        colour == ColorType::Grayscale && scale.as_ref().is_some_and(|scale| scale.has_nan);
    if scale.as_ref().is_some_and(|scale| scale.has_nan) {
        engine.note(format!(
            "NaN is drawn {}",
            if marks_nan { "in magenta" } else { "as 0" }
        ));
    }
    let pass = Pass::new(engine, Some("writing"), &[&tensor]).with_spare(12);
    if engine.is_explaining() {
        // The encoder would miss its pixels.
        return pass.for_each(|_| Ok(()));
    }
    let name = sink.name.clone();
    let mut encoder = Encoder::new(
        sink,
        u32::try_from(width).map_err(|_| error!(Limit, "a PNG cannot be {width} wide"))?,
        height as u32,
    );
    encoder.set_color(if marks_nan { ColorType::Rgb } else { colour });
    encoder.set_depth(BitDepth::Eight);
    encoder.set_compression(Compression::Balanced);
    let mut writer = encoder.write_header().about(&name)?;
    let mut pixels = writer.stream_writer().about(&name)?;
    let paint = |(floats, levels): &mut (Vec<f64>, Vec<u8>), block: &Block| {
        levels.clear();
        match &scale {
            None => levels.extend_from_slice(&block.data[0]),
            Some(scale) => {
                let values = as_floats(tensor.dtype(), block, floats).iter().copied();
                let pixel = |value: f64| {
                    if value.is_nan() {
                        NAN_COLOUR
                    } else {
                        [scale.level(value); 3]
                    }
                };
                if marks_nan {
                    levels.extend(values.flat_map(pixel))
                } else {
                    levels.extend(values.map(|value| scale.level(value)))
                }
            }
        }
        Ok(())
    };
    pass.run(paint, |(_, levels), _| {
        pixels.write_all(levels).about(&name).map(Flow::Continue)
    })?;
    pixels.finish().about(&name)?;
    writer.finish().about(&name)
}

/// The step that would make a picture of this shape.
pub fn picture_advice(shape: &[usize]) -> String {
    match *shape {
        [] | [_] => "add 'then reshape 1,-1'".into(),
        [3, _, _] => "add 'then permute 1,2,0' for colour, or 'then slice 0' for one plane".into(),
        _ => format!(
            "pick a plane, as in 'then slice {}'",
            vec!["0"; shape.len() - 2].join(",")
        ),
    }
}
