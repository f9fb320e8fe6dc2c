//! JPEG, as one chunk: a progressive picture has no row complete before its last scan.
//!
//! A multi-picture file (MPO) is several JPEGs end to end, which a table in the first one lists.

use zune_jpeg::ImageInfo;
use zune_jpeg::zune_core::colorspace::ColorSpace;

use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{Error, Result, error, fail};
use crate::exec::DeclaredChunks;
use crate::format::codec::jpeg_decoder;
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::graph::Tensor;
use crate::os::Buffer;
use crate::storage::{Chunk, ReadChunk, Storage};

/// The marker that starts a picture, and the first byte of the next marker.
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
    fn new(name: &str, file: Storage) -> Self {
        Self {
            name: name.into(),
            file,
            colours: ColorSpace::RGB,
            len: 0,
        }
    }

    fn info(&self) -> Result<ImageInfo> {
        let mut decoder = jpeg_decoder(&self.file, self.colours);
        let info = decoder.decode_headers().ok().and_then(|()| decoder.info());
        info.ok_or_else(|| self.unreadable())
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
        jpeg_decoder(&self.file, self.colours)
            .decode_into(out)
            .map_err(|_| self.unreadable())?;
        Ok(Chunk::Elements)
    }
}

/// Reads a picture, or lists those of a multi-picture file as the members `0`, `1` and so on.
pub fn read(engine: &Engine, Incoming { name, bytes, .. }: Incoming) -> Result<Contents> {
    let file = bytes.into_storage(engine, name)?;
    let first = Picture::new(name, file.clone());
    let info = first.info()?;
    let mut all = further_pictures(&file, &info)?;
    if all.is_empty() {
        return entry(first, &info).map(Contents::Single);
    }
    all.insert(0, file);
    let (numbers, whole) = (0..all.len(), name.to_owned());
    let members = Member::listed(
        numbers.map(|it| it.to_string()),
        move |_, number, member| {
            let picture = Picture::new(&member_label(&whole, member), all[number].clone());
            let info = picture.info()?;
            entry(picture, &info)
        },
    );
    Collection::new(name, members).map(Contents::Many)
}

/// The pictures after the first, but for previews and for the maps that phones add to a photograph.
fn further_pictures(file: &Storage, info: &ImageInfo) -> Result<Vec<Storage>> {
    const PREVIEW: usize = 1;
    const GAIN_MAP: usize = 5;
    const MARKS_OF_MAPS: [&str; 3] = ["hdrgm:", "AuxiliaryImageType", "urn:iso:std:iso:ts:21496"];
    let table = info.multi_picture_information.as_deref();
    let rows = table.and_then(listed_pictures).unwrap_or_default();
    let base = info.multi_picture_information_offset.unwrap_or(0) as usize;
    let mut further = Vec::new();
    for (class, offset) in rows.into_iter().skip(1) {
        let picture = file.part((base + offset).min(file.len())..file.len());
        let head = picture.read_vec(0..8 << 10)?;
        let has = |mark: &&str| memchr::memmem::find(&head, mark.as_bytes()).is_some();
        // An editor may have kept the table and dropped the pictures.
        if head.starts_with(MAGIC)
            && !matches!(class, PREVIEW | GAIN_MAP)
            && !MARKS_OF_MAPS.iter().any(has)
        {
            further.push(picture);
        }
    }
    Ok(further)
}

/// The class and the offset of each picture in a multi-picture table, which is a TIFF directory.
fn listed_pictures(table: &[u8]) -> Option<Vec<(usize, usize)>> {
    const MP_ENTRY: usize = 0xb002;
    let order = if table.starts_with(b"II") {
        ByteOrder::Little
    } else {
        ByteOrder::Big
    };
    let number = |at: usize, width: usize| Some(order.unsigned(table.get(at..at + width)?));
    let directory = number(4, 4)?;
    let mut entries = (directory + 2..).step_by(12).take(number(directory, 2)?);
    let entry = entries.find(|&at| number(at, 2) == Some(MP_ENTRY))?;
    let (len, start) = (number(entry + 4, 4)?, number(entry + 8, 4)?);
    let row = |at: usize| Some((number(at, 4)? >> 16 & 0xff, number(at + 8, 4)?));
    (start..start + len).step_by(16).map(row).collect()
}

fn entry(mut picture: Picture, info: &ImageInfo) -> Result<Entry> {
    let name = &picture.name.clone();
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
    Ok(Entry::Array(Tensor::chunked(declared, picture)?.into()))
}
