//! What the tags of a directory say about its page.

use super::directory::{Directory, TagValues};
use super::tags::*;
use crate::dtype::{ByteOrder, DType, Kind, Scalar};
use crate::error::{Error, Result, error, fail};
use crate::format::codec::{Codec, JpegSegments};
use crate::layout::check_shape;
use crate::storage::Storage;

/// The number of JPEG among the compressions, and that of luma and chroma among the kinds of colour.
const JPEG: usize = 7;
const YCBCR: usize = 6;

/// All that pages must share to be stacked.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PageForm {
    /// Rows and columns.
    pub size: [usize; 2],
    /// The rows and columns of a strip or a tile.
    pub segment: [usize; 2],
    pub is_tiled: bool,
    /// The samples of a pixel that lie in planes of their own, and those that lie together.
    pub samples: [usize; 2],
    pub bits: usize,
    pub dtype: DType,
    pub is_big_endian: bool,
    pub has_palette: bool,
}

/// What is done to the samples of a row before they are compressed.
#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    None,
    /// Each sample is stored as its difference from that of the pixel before.
    Horizontal,
    /// The same for the bytes of a row of floats, after they are sorted by significance.
    FloatingPoint,
}

/// One image, and where its strips or tiles lie.
#[derive(Clone)]
pub struct Page {
    pub file: Storage,
    pub form: PageForm,
    pub codec: Option<Codec>,
    pub predictor: Predictor,
    pub offsets: TagValues,
    pub byte_counts: Option<TagValues>,
    /// The reds, the greens and the blues, of 16 bits.
    pub palette: Option<TagValues>,
    /// GDAL's mark for a pixel without a value, which also fills the segments that were never written.
    pub nodata: Option<Scalar>,
    pub has_gdal_metadata: bool,
    /// Whether the lowest bit of each stored byte comes first.
    pub has_reversed_bits: bool,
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
        6 => return Err(unsupported("the JPEG compression of before 1995")),
        other => return Err(unsupported(&format!("compression number {other}"))),
    }))
}

/// The codec of a page whose strips or tiles are JPEG pictures.
fn jpeg(directory: &Directory, form: &PageForm, is_ycbcr: bool) -> Result<Codec> {
    const LONGEST_TABLES: usize = 64 << 10;
    let samples = form.samples[1];
    if form.dtype != DType::U8
        || form.bits != 8
        || !matches!((samples, is_ycbcr), (1, false) | (3, _))
    {
        return Err(unsupported(
            "JPEG other than grey or three colours of 8 bits",
        ));
    }
    let tables = directory
        .values(JPEG_TABLES)?
        .filter(|it| it.len() <= LONGEST_TABLES);
    let tables = tables.map_or(Ok(Vec::new()), |it| it.all())?;
    Ok(Codec::Jpeg(JpegSegments {
        tables: tables.into_iter().map(|byte| byte as u8).collect(),
        is_ycbcr,
        columns: form.segment[1],
        samples,
    }))
}

/// Integers are kept whole, since a float cannot hold those of 64 bits.
fn nodata(directory: &Directory) -> Result<Option<Scalar>> {
    let texts = directory.texts(GDAL_NODATA)?;
    let Some(text) = texts
        .first()
        .map(|it| it.trim())
        .filter(|it| !it.is_empty())
    else {
        return Ok(None);
    };
    let whole = text
        .parse()
        .map(Scalar::Int)
        .or(text.parse().map(Scalar::UInt));
    // Some writers follow their locale.
    match whole.or(text.replace(',', ".").parse().map(Scalar::Float)) {
        Ok(mark) => Ok(Some(mark)),
        Err(_) => Err(unsupported("a nodata value that is no number")),
    }
}

impl Page {
    /// Reads the tags that say how the samples are stored.
    pub fn of(directory: &Directory) -> Result<Self> {
        let lacking = |tag: u16| error!(Damaged, "it is damaged: a page has no sound tag {tag}");
        let or = |tag: u16, usual: usize| directory.number(tag).map(|it| it.unwrap_or(usual));
        let positive = |tag: u16, usual: usize| {
            Some(or(tag, usual)?)
                .filter(|&it| it > 0)
                .ok_or_else(|| lacking(tag))
        };
        let is_jpeg = or(COMPRESSION, 1)? == JPEG;
        let mut codec = if is_jpeg {
            None
        } else {
            codec(or(COMPRESSION, 1)?)?
        };
        let is_subsampled = directory
            .values(YCBCR_SUBSAMPLING)?
            .is_none_or(|it| it.len() != 2 || it.all() != Ok(vec![1, 1]));
        for (is_so, what) in [
            (
                or(PHOTOMETRIC, 1)? == YCBCR && is_subsampled && !is_jpeg,
                "subsampled colour",
            ),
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
            or(PHOTOMETRIC, 1)? == 3,
        );
        let form = PageForm {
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
            is_big_endian: directory.container.order == ByteOrder::Big,
            has_palette,
        };
        let palette = directory.values(COLOR_MAP)?.filter(|_| has_palette);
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
        if is_jpeg {
            codec = Some(jpeg(directory, &form, or(PHOTOMETRIC, 1)? == YCBCR)?);
        }
        let offsets = directory.values(offsets)?.ok_or_else(|| lacking(offsets))?;
        if offsets.len() != form.segments() {
            fail!(
                Damaged,
                "it is damaged: a page has {} of its {} strips or tiles",
                offsets.len(),
                form.segments()
            );
        }
        Ok(Self {
            file: directory.container.bytes.clone(),
            nodata: nodata(directory)?,
            has_gdal_metadata: directory.count(GDAL_METADATA) > 0,
            has_reversed_bits: or(FILL_ORDER, 1)? == 2,
            byte_counts: directory.values(byte_counts)?,
            form,
            codec,
            predictor,
            offsets,
            palette,
        })
    }

    /// Whether the file has room for `count` such pages, uncompressed, from this one's first strip on.
    pub fn is_followed_by(&self, count: usize) -> Result<bool> {
        let len = (self.form.elements() * self.form.dtype.width()).saturating_mul(count);
        let end = self.offsets.get(0)?.saturating_add(len);
        Ok(count > 0 && self.codec.is_none() && end <= self.file.len())
    }
}

impl PageForm {
    /// The number of samples in a page.
    pub fn elements(&self) -> usize {
        self.size[0] * self.size[1] * self.samples[0] * self.samples[1]
    }

    /// The byte order of the samples.
    pub fn order(&self) -> ByteOrder {
        match self.is_big_endian {
            true => ByteOrder::Big,
            false => ByteOrder::Little,
        }
    }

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
