//! A tensor as a PNG, a block of rows at a time.

use std::io::Write;

use png::{BitDepth, ColorType, Compression, Encoder, EncodingError};

use crate::dtype::{DType, Kind};
use crate::engine::{Engine, executor::Flow};
use crate::error::{About, Error, Result, error, fail};
use crate::exec::{Block, Pass};
use crate::format::{PictureOptions, Sink, WriteOptions};
use crate::graph::Tensor;
use crate::kernel::cast;
use crate::kernel::extreme::share;
use crate::ops::summary::ValueSummary;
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

/// How values become levels, and levels pixels.
struct Shading {
    low: f64,
    high: f64,
    has_nan: bool,
    colormap: Option<Vec<[u8; 3]>>,
    has_16_bits: bool,
}

impl Shading {
    /// The range of a dtype that fills a channel is its own, and that of any other the finite values'.
    fn of(engine: &Engine, tensor: &Tensor, options: &PictureOptions) -> Result<Self> {
        let dtype = tensor.dtype();
        let fills_channel = dtype == DType::U8 || (dtype == DType::U16 && options.has_16_bits);
        let own =
            (fills_channel && options.colormap.is_none()).then(|| [0.0, dtype.bounds().1 as f64]);
        let (mut range, mut has_nan) = (options.range.or(own), false);
        if range.is_none() || dtype.kind() == Kind::Float {
            let ValueSummary { finite, nan, .. } =
                ValueSummary::of(&engine.for_first_look(), tensor)?;
            (range, has_nan) = (
                range.or(finite.map(|it| [it.min.real(), it.max.real()])),
                nan > 0,
            );
        }
        let [low, high] = range.unwrap_or_default();
        let colours = |map: colorous::Gradient| {
            (0..256)
                .map(|level| map.eval_rational(level, 256).into_array())
                .collect()
        };
        Ok(Self {
            low,
            high,
            has_nan,
            colormap: options.colormap.map(colours),
            has_16_bits: options.has_16_bits,
        })
    }

    /// Whether each value of a grey picture becomes three channels.
    fn colours_grey(&self) -> bool {
        self.has_nan || self.colormap.is_some()
    }

    fn paint(&self, values: &[f64], is_coloured: bool, pixels: &mut Vec<u8>) {
        let greatest = if self.has_16_bits { 65535.0 } else { 255.0 };
        for &value in values {
            // A picture of one value is black, as is NaN in a channel.
            let share = if self.low < self.high {
                share(value, self.low, self.high)
            } else {
                0.0
            };
            let level = (share * greatest).round() as u16;
            let channels = match &self.colormap {
                _ if !is_coloured => [level; 3],
                _ if value.is_nan() => NAN_COLOUR.map(|it| u16::from(it) * 0x101),
                Some(colours) => colours[usize::from(level)].map(u16::from),
                None => [level; 3],
            };
            for channel in &channels[..if is_coloured { 3 } else { 1 }] {
                pixels.extend_from_slice(&channel.to_be_bytes()[usize::from(!self.has_16_bits)..]);
            }
        }
    }
}

/// Draws `[H, W]`, `[H, W, 3]` or `[H, W, 4]`. Values that do not fill a channel as they are get scaled from
/// their finite range, which takes a reading of its own.
pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    tensor: &Tensor,
    options: &WriteOptions,
) -> Result<()> {
    let options = &options.picture;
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
    if options.colormap.is_some() && colour != ColorType::Grayscale {
        fail!(
            "--colormap needs shape [H, W], not {}",
            listed(tensor.shape())
        );
    }
    let scale = Shading::of(engine, tensor, options)?;
    let is_coloured = colour == ColorType::Grayscale && scale.colours_grey();
    let is_as_stored = tensor.dtype() == DType::U8
        && options.range.is_none()
        && !is_coloured
        && !scale.has_16_bits;
    if scale.has_nan {
        engine.note(format!(
            "NaN is drawn {}",
            if is_coloured { "in magenta" } else { "as 0" }
        ));
    }
    let pass = Pass::new(engine, Some("writing"), &[tensor]).with_spare(16);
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
    encoder.set_color(if is_coloured { ColorType::Rgb } else { colour });
    encoder.set_depth(if scale.has_16_bits {
        BitDepth::Sixteen
    } else {
        BitDepth::Eight
    });
    encoder.set_compression(Compression::Balanced);
    let mut writer = encoder.write_header().about(&name)?;
    let mut pixels = writer.stream_writer().about(&name)?;
    let paint = |(floats, levels): &mut (Vec<f64>, Vec<u8>), block: &Block| {
        levels.clear();
        match is_as_stored {
            true => levels.extend_from_slice(&block.data[0]),
            false => scale.paint(
                as_floats(tensor.dtype(), block, floats),
                is_coloured,
                levels,
            ),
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
