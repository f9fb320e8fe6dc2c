//! The strips or tiles of the pages, and the tags that say how they are stored.

use std::io::Seek;

use super::directory::{Flavour, HEADER_BYTES, Tag, TagField};
use super::image::Image;
use super::{description, geo};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::codec::Compression;
use crate::format::formats::tiff::gdal::GDAL_ATTRIBUTES;
use crate::format::formats::tiff::tags::*;
use crate::format::output::chunk_options::{check_chunk_size, resolve_lengths};
use crate::format::output::chunked::ChunkedOutput;
use crate::format::{ChunkOptions, Sink, WriteOptions};
use crate::graph::Tensor;
use crate::labels::geometry::Frame;
use crate::labels::{Array, Attribute, Attributes, FILL_VALUE};
use crate::ops::cast::widen;
use crate::os::Buffer;

/// The size of a strip, unless one row is larger.
const STRIP_BYTES: usize = 256 << 10;
/// The standard wants the sides of a tile to be multiples of this.
const TILE_UNIT: usize = 16;

/// The pages of a file that is being written.
struct NewPages<'a> {
    image: Image<'a>,
    dtype: DType,
    /// The rows and the columns of a strip or a tile.
    segment: [usize; 2],
    is_tiled: bool,
    compression: Compression,
    /// The reds, the greens and the blues that the samples are indices of.
    palette: Option<Vec<u16>>,
    /// The tags that only the first page has.
    first_tags: Vec<Tag>,
    /// The tags that all pages have, besides those of their storage.
    common_tags: Vec<Tag>,
}

/// The rows and the columns of a tile: those of `--chunks`, or the input's. `None` for strips.
fn tile_of(image: &Image, options: &ChunkOptions) -> Result<Option<[usize; 2]>> {
    let fits = |tile: &[usize; 2]| tile.iter().all(|side| side.is_multiple_of(TILE_UNIT));
    let Some(lengths) = options.shape.as_deref() else {
        let chunks = image.labels.encoding.chunks.as_ref();
        let tile = chunks.and_then(|it| it.get(image.row_axis..)?.first_chunk().copied());
        return Ok(tile.filter(|it| fits(it) && it[1] < image.size()[1]));
    };
    let whole = image.size().map(|len| len.next_multiple_of(TILE_UNIT));
    match resolve_lengths("--chunks", Some(lengths), &whole)?.map(|it| [it[0], it[1]]) {
        Some(tile) if fits(&tile) => Ok(Some(tile)),
        _ => fail!(
            "--chunks for TIFF is the rows and the columns of a tile, each a multiple of {TILE_UNIT}, such as 256,256"
        ),
    }
}

/// The numbers that are written, and the attributes that say how they are packed. Where NaN is a missing
/// value, it is the nodata value.
fn stored_numbers(array: &Array) -> Result<(Tensor, Attributes)> {
    let labels = array.labels();
    let mut own = labels.attributes.clone().take(&GDAL_ATTRIBUTES);
    let packed = array
        .packed_by(&GDAL_ATTRIBUTES, DType::F64)
        .filter(|_| own.0.is_empty());
    let dtype = array.tensor.dtype();
    if labels.skips_nan && dtype.kind() == Kind::Float && own.get(FILL_VALUE).is_none() {
        own.set(
            FILL_VALUE,
            Attribute::Numbers(dtype, vec![Scalar::Float(f64::NAN)]),
        );
    }
    let (numbers, attributes) = packed.unwrap_or((array.tensor.clone(), own));
    match numbers.dtype() {
        DType::Bool => Ok((widen(&numbers, DType::U8), attributes)),
        dtype @ (DType::BF16 | DType::E4M3 | DType::E5M2) => {
            fail!("TIFF does not hold {dtype}; 'cast float32' first")
        }
        _ => Ok((numbers, attributes)),
    }
}

impl NewPages<'_> {
    /// The bytes of a row of a strip or a tile.
    fn row_bytes(&self) -> usize {
        self.segment[1] * self.image.together() * self.dtype.width()
    }

    /// The strips or tiles of one plane, down and across.
    fn grid(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.image.size()[axis].div_ceil(self.segment[axis]))
    }

    fn segments_in_page(&self) -> usize {
        self.image.planes() * self.grid()[0] * self.grid()[1]
    }

    /// The bytes of a plane's strip before it is compressed. The last is not padded.
    fn strip_bytes(&self, down: usize) -> usize {
        self.segment[0].min(self.image.size()[0] - down * self.segment[0]) * self.row_bytes()
    }

    /// The tags that say what a pixel is.
    fn sample_tags(&self) -> Vec<Tag> {
        const BLACK_IS_ZERO: u16 = 1;
        const RGB: u16 = 2;
        const INDEXED: u16 = 3;
        const UNSPECIFIED: u16 = 0;
        const ALPHA: u16 = 2;
        let (image, samples) = (&self.image, self.image.samples());
        // GDAL would take a map's fourth band for a mask, were it called alpha.
        let is_picture = !image.is_map();
        let is_colour = matches!(samples, 3 | 4)
            && (self.dtype == DType::U8 || (self.dtype == DType::U16 && is_picture));
        let format = match self.dtype.kind() {
            Kind::Float => 3,
            Kind::Complex => 6,
            _ if self.dtype.is_unsigned() => 1,
            _ => 2,
        };
        let photometric = match self.palette {
            Some(_) => INDEXED,
            None if is_colour => RGB,
            None => BLACK_IS_ZERO,
        };
        let one = |number: u16| TagField::Shorts(vec![number]);
        let mut tags = vec![
            (
                BITS_PER_SAMPLE,
                TagField::Shorts(vec![8 * self.dtype.width() as u16; samples]),
            ),
            (SAMPLE_FORMAT, TagField::Shorts(vec![format; samples])),
            (SAMPLES_PER_PIXEL, one(samples as u16)),
            (PHOTOMETRIC, one(photometric)),
            (
                PLANAR_CONFIGURATION,
                one(if image.planes() > 1 { 2 } else { 1 }),
            ),
        ];
        let extra = match is_colour {
            true => vec![if is_picture { ALPHA } else { UNSPECIFIED }; samples - 3],
            false => vec![UNSPECIFIED; samples - 1],
        };
        tags.extend((!extra.is_empty()).then_some((EXTRA_SAMPLES, TagField::Shorts(extra))));
        tags.extend(
            self.palette
                .clone()
                .map(|it| (COLOR_MAP, TagField::Shorts(it))),
        );
        tags
    }

    /// All the tags of a page, whose strips or tiles lie at these offsets and have these lengths.
    fn tags(&self, page: usize, offsets: Vec<usize>, lengths: Vec<usize>) -> Vec<Tag> {
        let compression = match self.compression {
            Compression::Gzip(_) => 8,
            Compression::Zstd(_) => 50000,
            Compression::None | Compression::Blosc(_) => 1,
        };
        let [rows, columns] = self.image.size().map(|len| TagField::Long(len as u32));
        let [down, across] = self.segment.map(|side| TagField::Long(side as u32));
        let (offsets, lengths) = (TagField::Words(offsets), TagField::Words(lengths));
        let mut tags = match self.is_tiled {
            true => vec![
                (TILE_LENGTH, down),
                (TILE_WIDTH, across),
                (TILE_OFFSETS, offsets),
                (TILE_BYTE_COUNTS, lengths),
            ],
            false => vec![
                (ROWS_PER_STRIP, down),
                (STRIP_OFFSETS, offsets),
                (STRIP_BYTE_COUNTS, lengths),
            ],
        };
        tags.extend([
            (IMAGE_LENGTH, rows),
            (IMAGE_WIDTH, columns),
            (COMPRESSION, TagField::Shorts(vec![compression])),
        ]);
        tags.extend(self.sample_tags());
        tags.extend(
            self.common_tags
                .iter()
                .chain(self.first_tags.iter().filter(|_| page == 0))
                .cloned(),
        );
        tags
    }

    /// The flavour of a file whose directories begin at `start`, and the length of that file.
    fn flavour_and_len(&self, start: usize) -> (Flavour, usize) {
        let len_in = |flavour: Flavour| {
            let unknown = || vec![0; self.segments_in_page()];
            let [first, later] = [0, 1].map(|page| {
                flavour
                    .directory(self.tags(page, unknown(), unknown()), 0, true)
                    .len()
            });
            (flavour, start + first + (self.image.pages() - 1) * later)
        };
        Some(len_in(Flavour::Classic))
            .filter(|it| it.1 <= u32::MAX as usize)
            .unwrap_or_else(|| len_in(Flavour::Big))
    }

    /// Appends the directories to strips or tiles that end at `end`. `length_of` gives the length of
    /// each, by its number in the file.
    fn put_directories(
        &self,
        sink: &mut Sink,
        (flavour, end): (Flavour, usize),
        length_of: &dyn Fn(usize) -> usize,
    ) -> Result<()> {
        sink.put(&[0][..end % 2])?;
        let (mut start, mut next_segment) = (end.next_multiple_of(2), HEADER_BYTES);
        let (pages, in_page) = (self.image.pages(), self.segments_in_page());
        for page in 0..pages {
            let lengths = Vec::from_iter((page * in_page..(page + 1) * in_page).map(length_of));
            let offset = |len: &usize| {
                next_segment += len;
                next_segment - len
            };
            let tags = self.tags(page, lengths.iter().map(offset).collect(), lengths);
            let directory = flavour.directory(tags, start, page + 1 == pages);
            sink.put(&directory)?;
            start += directory.len();
        }
        Ok(())
    }

    /// Writes a whole file of strips that are not compressed.
    fn write_plain(&self, engine: &Engine, sink: &mut Sink, numbers: &Tensor) -> Result<()> {
        let end = HEADER_BYTES + numbers.bytes();
        let (flavour, len) = self.flavour_and_len(end.next_multiple_of(2));
        sink.reserve(len)?;
        sink.put(&flavour.header(end.next_multiple_of(2)))?;
        sink.put_tensor(engine, numbers)?;
        self.put_directories(sink, (flavour, end), &|number| {
            self.strip_bytes(number % self.grid()[0])
        })
    }

    /// Writes a whole file of tiles or of compressed strips, into a sink that can seek.
    fn write_chunked(&self, engine: &Engine, sink: &mut Sink, numbers: &Tensor) -> Result<()> {
        let row_axis = self.image.row_axis;
        let output = ChunkedOutput {
            chunk: &[
                &vec![1; row_axis][..],
                &self.segment,
                &self.image.shape[row_axis + 2..],
            ]
            .concat(),
            fill: &vec![0; self.dtype.width()],
            compression: self.compression,
        };
        check_chunk_size(output.chunk, self.dtype.width())?;
        let trim = |index: &[usize], segment: &mut Buffer, _: &mut Buffer| {
            if !self.is_tiled {
                segment.reset(self.strip_bytes(index[row_axis]));
            }
        };
        let (mut lengths, mut end) = (Vec::new(), HEADER_BYTES);
        sink.put(&[0; HEADER_BYTES])?;
        output.write_in_order(engine, numbers, trim, |_, bytes| {
            lengths.push(bytes.len() as u32);
            end += bytes.len();
            sink.put(bytes)
        })?;
        if engine.is_explaining() {
            return Ok(());
        }
        let (flavour, _) = self.flavour_and_len(end.next_multiple_of(2));
        self.put_directories(sink, (flavour, end), &|number| lengths[number] as usize)?;
        sink.rewind().about(&sink.name)?;
        sink.put(&flavour.header(end.next_multiple_of(2)))
    }
}

/// Writes an array as pages, with its place on a map or the sizes of its pixels.
pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    array: &Array,
    options: &WriteOptions,
) -> Result<()> {
    let (image, (numbers, packing)) = (Image::of(array)?, stored_numbers(array)?);
    let (dtype, encoding, [rows, columns]) =
        (numbers.dtype(), &array.labels().encoding, image.size());
    let (ome, map_tags) = (
        description::ome(&image, dtype, &image.channel_names(engine)?, &sink.name),
        geo::map_tags(&image),
    );
    let is_geometry_held = match array.labels().geometry.as_ref().map(|it| &it.frame) {
        None => true,
        Some(Frame::Map { .. }) => map_tags.is_some(),
        Some(Frame::Stage) => ome.is_some(),
        Some(Frame::Scanner { .. }) => false,
    };
    if !is_geometry_held {
        engine.note(format!(
            "{} cannot hold the geometry of the result; .h5, .nc and .zarr do",
            sink.name
        ));
    }
    let text = ome.unwrap_or_else(|| description::shaped(&image));
    let tile = tile_of(&image, &options.chunking)?;
    let rows_in_strip = (STRIP_BYTES / (columns * image.together() * dtype.width())).clamp(1, rows);
    let pages = NewPages {
        dtype,
        segment: tile.unwrap_or([rows_in_strip, columns]),
        is_tiled: tile.is_some(),
        compression: (options.chunking)
            .compression_or_like(encoding.compression.as_deref(), encoding.compression_level),
        palette: image
            .palette()
            .filter(|_| [array.tensor.dtype(), dtype] == [DType::U8; 2]),
        first_tags: vec![(IMAGE_DESCRIPTION, TagField::Text(text))],
        common_tags: [
            map_tags.unwrap_or_default(),
            geo::gdal_tags(&packing, image.samples(), &image.band_names(engine)?)?,
        ]
        .concat(),
        image,
    };
    match pages.is_tiled || pages.compression != Compression::None {
        true => sink.by_way_of_file(engine, |sink| pages.write_chunked(engine, sink, &numbers)),
        false => pages.write_plain(engine, sink, &numbers),
    }
}
