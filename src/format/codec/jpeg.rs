//! JPEG as TIFF has it: each strip or tile is a picture, whose tables the page may hold for them all.

use std::io::Cursor;
use std::sync::Arc;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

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
        let whole = match self.tables.split_last_chunk::<2>() {
            Some((tables, _)) => [tables, bytes.get(2..)?].concat(),
            None => bytes.into(),
        };
        let any_size = DecoderOptions::default()
            .set_max_width(u16::MAX.into())
            .set_max_height(u16::MAX.into());
        let options = any_size.set_strict_mode(true);
        let mut probe = JpegDecoder::new_with_options(Cursor::new(&whole), options);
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
        let mut decoder = JpegDecoder::new_with_options(
            Cursor::new(&whole),
            options.jpeg_set_out_colorspace(wanted),
        );
        decoder.decode_into(out).ok().map(|()| out.len())
    }
}
