//! What the tags of a directory say about its page.

use super::directory::{Directory, Values};
use crate::dtype::{ByteOrder, DType, Kind};
use crate::error::{Error, Result, error, fail};
use crate::format::codec::Codec;
use crate::layout::check_shape;

const NEW_SUBFILE_TYPE: u16 = 254;
const IMAGE_WIDTH: u16 = 256;
const IMAGE_LENGTH: u16 = 257;
const BITS_PER_SAMPLE: u16 = 258;
const COMPRESSION: u16 = 259;
const PHOTOMETRIC: u16 = 262;
const FILL_ORDER: u16 = 266;
const IMAGE_DESCRIPTION: u16 = 270;
const STRIP_OFFSETS: u16 = 273;
const SAMPLES_PER_PIXEL: u16 = 277;
const ROWS_PER_STRIP: u16 = 278;
const STRIP_BYTE_COUNTS: u16 = 279;
const PLANAR_CONFIGURATION: u16 = 284;
const PREDICTOR: u16 = 317;
const COLOR_MAP: u16 = 320;
const TILE_WIDTH: u16 = 322;
const TILE_LENGTH: u16 = 323;
const TILE_OFFSETS: u16 = 324;
const TILE_BYTE_COUNTS: u16 = 325;
const SAMPLE_FORMAT: u16 = 339;
const YCBCR_SUBSAMPLING: u16 = 530;
const IMAGE_DEPTH: u16 = 32997;
/// MetaMorph's, with a value for each plane.
const UIC2: u16 = 33629;
const GDAL_NODATA: u16 = 42113;

/// All that pages must share to be stacked.
#[derive(Clone, PartialEq)]
pub struct Form {
    /// Rows and columns.
    pub size: [usize; 2],
    /// The same of a strip or a tile.
    pub segment: [usize; 2],
    pub is_tiled: bool,
    /// The samples of a pixel that lie in planes of their own, and those that lie together.
    pub samples: [usize; 2],
    pub bits: usize,
    pub dtype: DType,
    pub order: ByteOrder,
    pub has_palette: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    None,
    /// Each sample is stored as its difference from that of the pixel before.
    Horizontal,
    /// The same for the bytes of a row of floats, after they are sorted by significance.
    FloatingPoint,
}

#[derive(Clone)]
pub struct Page {
    pub form: Form,
    pub codec: Option<Codec>,
    pub predictor: Predictor,
    pub offsets: Values,
    pub byte_counts: Option<Values>,
    /// The reds, the greens and the blues, of 16 bits.
    pub palette: Option<Values>,
    /// What a segment holds that was never written.
    pub missing: f64,
    /// How many pages follow each other from its first strip, with no directories of their own.
    pub run: usize,
    /// The same by ImageJ's text, which holds only if no other page has a directory.
    pub images: usize,
}

/// Whether a directory describes an overview or a mask.
pub fn is_auxiliary(directory: &Directory) -> Result<bool> {
    Ok(directory
        .number(NEW_SUBFILE_TYPE)?
        .is_some_and(|flags| flags & 0b101 != 0))
}

fn unsupported(what: &str) -> Error {
    error!(
        Unsupported,
        "it is a TIFF with {what}, which tensor cannot read"
    )
}

/// A tag that has a value for each sample, all of which must be the same.
fn common(directory: &Directory, tag: u16, usual: usize) -> Result<usize> {
    match directory
        .values(tag)?
        .filter(|it| it.len() <= u16::MAX.into())
        .map(|it| it.all())
        .transpose()?
        .as_deref()
    {
        Some([first, others @ ..]) if others.iter().all(|other| other == first) => Ok(*first),
        Some([_, ..]) => Err(unsupported("samples of several types")),
        _ => Ok(usual),
    }
}

fn dtype(format: usize, bits: usize) -> Result<DType> {
    use DType::*;
    let kinds: &[DType] = match (format, bits) {
        (1, 1) => return Ok(Bool),
        (1, 2 | 4) => return Ok(U8),
        (1 | 4, _) => &[U8, U16, U32, U64],
        (2, _) => &[I8, I16, I32, I64],
        (3, _) => &[F16, F32, F64],
        (6, _) => &[C64, C128],
        _ => &[],
    };
    let found = kinds
        .iter()
        .copied()
        .find(|dtype| dtype.width() * 8 == bits);
    found.ok_or_else(|| unsupported(&format!("samples of format {format} and {bits} bits")))
}

fn codec(compression: usize) -> Result<Option<Codec>> {
    Ok(Some(match compression {
        1 => return Ok(None),
        5 => Codec::Lzw,
        8 | 32946 => Codec::Zlib,
        32773 => Codec::PackBits,
        34926 | 50000 => Codec::Zstd,
        2..=4 => return Err(unsupported("fax compression")),
        34925 => return Err(unsupported("LZMA compression")),
        34887 => return Err(unsupported("LERC compression")),
        50001 => return Err(unsupported("WebP compression")),
        6 | 7 => return Err(unsupported("JPEG compression")),
        other => return Err(unsupported(&format!("compression number {other}"))),
    }))
}

fn images_of_imagej(description: &str) -> Option<usize> {
    let mut lines = description.strip_prefix("ImageJ=")?.lines();
    lines.find_map(|line| line.strip_prefix("images=")?.parse().ok())
}

/// tifffile may give a stack one directory, and say in its text how long it is.
fn run_of_tifffile(description: &str, page_elements: usize) -> Option<usize> {
    let said: serde_json::Value = serde_json::from_str(description).ok()?;
    let shape = said["shape"]
        .as_array()
        .filter(|_| said["truncated"] == true)?;
    let lengths = shape.iter().map(|len| len.as_u64().unwrap_or(0) as usize);
    Some(lengths.fold(1, usize::saturating_mul) / page_elements)
}

impl Page {
    /// With `stored`, a palette is not applied.
    pub fn of(directory: &Directory, stored: bool) -> Result<Self> {
        let lacking = |tag: u16| error!(Damaged, "it is damaged: a page has no sound tag {tag}");
        let or = |tag: u16, usual: usize| directory.number(tag).map(|it| it.unwrap_or(usual));
        let positive = |tag: u16, usual: usize| {
            Some(or(tag, usual)?)
                .filter(|&it| it > 0)
                .ok_or_else(|| lacking(tag))
        };
        let codec = codec(or(COMPRESSION, 1)?)?;
        let is_subsampled = directory
            .values(YCBCR_SUBSAMPLING)?
            .is_none_or(|it| it.len() != 2 || it.all() != Ok(vec![1, 1]));
        for (is_so, what) in [
            (
                or(PHOTOMETRIC, 1)? == 6 && is_subsampled,
                "subsampled colour",
            ),
            (or(FILL_ORDER, 1)? != 1, "its bits in reverse order"),
            (or(IMAGE_DEPTH, 1)? != 1, "pages that have depth"),
        ] {
            if is_so {
                return Err(unsupported(what));
            }
        }
        let size = [positive(IMAGE_LENGTH, 0)?, positive(IMAGE_WIDTH, 0)?];
        let (is_tiled, samples) = (
            directory.values(TILE_OFFSETS)?.is_some(),
            positive(SAMPLES_PER_PIXEL, 1)?,
        );
        let (segment, [offsets, byte_counts]) = match is_tiled {
            true => (
                [positive(TILE_LENGTH, 0)?, positive(TILE_WIDTH, 0)?],
                [TILE_OFFSETS, TILE_BYTE_COUNTS],
            ),
            false => (
                [positive(ROWS_PER_STRIP, size[0])?.min(size[0]), size[1]],
                [STRIP_OFFSETS, STRIP_BYTE_COUNTS],
            ),
        };
        check_shape(&[size[0].max(segment[0]), size[1].max(segment[1]), samples])?;
        let (bits, has_palette) = (
            common(directory, BITS_PER_SAMPLE, 1)?,
            or(PHOTOMETRIC, 1)? == 3 && !stored,
        );
        let form = Form {
            size,
            segment,
            is_tiled,
            samples: if or(PLANAR_CONFIGURATION, 1)? == 2 {
                [samples, 1]
            } else {
                [1, samples]
            },
            bits,
            dtype: dtype(common(directory, SAMPLE_FORMAT, 1)?, bits)?,
            order: directory.order,
            has_palette,
        };
        let palette = directory.values(COLOR_MAP)?.filter(|_| has_palette);
        if has_palette
            && (bits > 8 || samples > 1 || palette.as_ref().is_none_or(|it| it.len() != 3 << bits))
        {
            fail!(
                Unsupported,
                "it is a TIFF with a palette that tensor cannot apply; --stored gives the indices"
            );
        }
        let predictor = match or(PREDICTOR, 1)? {
            // It is a part of compressing.
            _ if codec.is_none() => Predictor::None,
            1 => Predictor::None,
            2 if (8..=64).contains(&bits) && form.dtype != DType::C64 => Predictor::Horizontal,
            3 if form.dtype.kind() == Kind::Float => Predictor::FloatingPoint,
            other => {
                return Err(unsupported(&format!(
                    "the predictor {other} for its samples"
                )));
            }
        };
        let offsets = directory.values(offsets)?.ok_or_else(|| lacking(offsets))?;
        if offsets.len() != form.segments() {
            fail!(
                Damaged,
                "it is damaged: a page has {} of its {} strips or tiles",
                offsets.len(),
                form.segments()
            );
        }
        let description = directory.text(IMAGE_DESCRIPTION)?;
        let run = run_of_tifffile(&description, size[0] * size[1] * samples);
        Ok(Self {
            run: run.unwrap_or(directory.count(UIC2)).max(1),
            images: images_of_imagej(&description).unwrap_or(1),
            missing: directory.text(GDAL_NODATA)?.trim().parse().unwrap_or(0.0),
            byte_counts: directory.values(byte_counts)?,
            form,
            codec,
            predictor,
            offsets,
            palette,
        })
    }
}

impl Form {
    /// The segments of one plane, down and across.
    pub fn grid(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.size[axis].div_ceil(self.segment[axis]))
    }

    fn segments(&self) -> usize {
        self.samples[0] * self.grid()[0] * self.grid()[1]
    }

    /// The rows that are stored for a segment. A tile is always whole, but the last strip is not.
    pub fn rows(&self, down: usize) -> usize {
        match self.is_tiled {
            true => self.segment[0],
            false => self.segment[0].min(self.size[0] - down * self.segment[0]),
        }
    }

    /// The bytes that are stored for a row of a segment.
    pub fn row_bytes(&self) -> usize {
        (self.segment[1] * self.samples[1])
            .saturating_mul(self.bits)
            .div_ceil(8)
    }
}
