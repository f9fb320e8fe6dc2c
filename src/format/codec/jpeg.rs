//! The JPEG decoder, and JPEG as TIFF has it: each strip or tile is a picture, whose tables the page may
//! hold for them all.

use std::io::BufReader;
use std::sync::Arc;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::storage::{Storage, StorageReader};

/// A decoder that gives a picture in these colours, and fails where a lenient one would make up what is
/// missing. Every JPEG goes through this one type of reader, since the crate's code is repeated for each.
pub fn jpeg_decoder(
    picture: &Storage,
    colours: ColorSpace,
) -> JpegDecoder<BufReader<StorageReader>> {
    let options = DecoderOptions::default()
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .set_strict_mode(true)
        .jpeg_set_out_colorspace(colours);
    JpegDecoder::new_with_options(BufReader::new(picture.reader()), options)
}

/// What a page says about the pictures that are its strips or tiles.
#[derive(Debug, Clone)]
pub struct JpegSegments {
    /// A JPEG that has only tables. It is empty if each picture has its own.
    pub tables: Arc<[u8]>,
    /// Whether the samples are luma and chroma, which become RGB. Any others stay as they are.
    pub is_ycbcr: bool,
    pub columns: usize,
    pub samples: usize,
}

impl JpegSegments {
    /// Decodes a strip or a tile, and gives its length. `None` if it is damaged, or does not fit.
    pub fn undo(&self, bytes: &[u8], out: &mut [u8]) -> Option<usize> {
        // The tables lose the marker that ends them, and the picture the one that begins it.
        let whole = Storage::small(match self.tables.split_last_chunk::<2>() {
            Some((tables, _)) => [tables, bytes.get(2..)?].concat(),
            None => bytes.into(),
        });
        let mut probe = jpeg_decoder(&whole, ColorSpace::RGB);
        probe.decode_headers().ok()?;
        let (info, stored) = (probe.info()?, probe.input_colorspace()?);
        if (usize::from(info.width), usize::from(info.components)) != (self.columns, self.samples) {
            return None;
        }
        let wanted = if self.is_ycbcr {
            ColorSpace::RGB
        } else {
            stored
        };
        let out = out.get_mut(..usize::from(info.height) * self.columns * self.samples)?;
        let mut decoder = jpeg_decoder(&whole, wanted);
        decoder.decode_into(out).ok().map(|()| out.len())
    }
}
