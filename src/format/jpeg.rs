//! JPEG, as one chunk: a progressive picture has no row complete before its last scan.

use std::io::BufReader;

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::incoming::Incoming;
use super::{Contents, Entry};
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::exec::DeclaredChunks;
use crate::graph::Tensor;
use crate::os::Buffer;
use crate::storage::{Chunk, ReadChunk, Storage, StorageReader};

pub const MAGIC: &[u8] = b"\xff\xd8\xff";
/// A block of 8 by 8 takes a bit at least, and colour may have a block for every four of those.
const MOST_PIXELS_IN_A_BYTE: usize = 8 * 64;

struct Picture {
    name: String,
    file: Storage,
    colours: ColorSpace,
    len: usize,
}

impl Picture {
    fn decoder(&self) -> JpegDecoder<BufReader<StorageReader>> {
        let any_size = DecoderOptions::default()
            .set_max_width(u16::MAX.into())
            .set_max_height(u16::MAX.into());
        // Otherwise what is missing of a cut file would be made up.
        let options = any_size
            .set_strict_mode(true)
            .jpeg_set_out_colorspace(self.colours);
        JpegDecoder::new_with_options(BufReader::new(self.file.reader()), options)
    }

    fn unreadable(&self) -> Error {
        error!(
            Damaged,
            "{} is damaged or cut short, or is a JPEG of 12 bits, lossless or arithmetic coding",
            self.name
        )
    }
}

impl ReadChunk for Picture {
    fn read(&self, _: &[usize], out: &mut Buffer, _: &mut Buffer) -> Result<Chunk> {
        out.reset(self.len);
        self.decoder()
            .decode_into(out)
            .map_err(|_| self.unreadable())?;
        Ok(Chunk::Elements)
    }
}

pub fn read(engine: &Engine, Incoming { name, bytes, .. }: Incoming) -> Result<Contents> {
    let file = bytes.into_storage(engine, name)?;
    let mut picture = Picture {
        name: name.into(),
        file,
        colours: ColorSpace::RGB,
        len: 0,
    };
    let mut decoder = picture.decoder();
    let info = decoder.decode_headers().ok().and_then(|()| decoder.info());
    let info = info.ok_or_else(|| picture.unreadable())?;
    let mut shape = vec![usize::from(info.height), usize::from(info.width)];
    if shape[0] * shape[1] > picture.file.len() * MOST_PIXELS_IN_A_BYTE {
        return Err(picture.unreadable());
    }
    match info.components {
        1 => picture.colours = ColorSpace::Luma,
        3 => shape.push(3),
        _ => fail!(
            Unsupported,
            "{name} is a JPEG in CMYK, which tensor cannot read"
        ),
    }
    picture.len = shape.iter().product();
    let declared = DeclaredChunks {
        name,
        dtype: DType::U8,
        order: ByteOrder::Little,
        shape: &shape,
        chunk: &shape,
        work: 3.0,
    };
    Ok(Contents::Single(Entry::Value(
        Tensor::chunked(declared, picture)?.into(),
    )))
}
