//! A PNG as a stream of rows, or as one chunk if it is interlaced.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use png::{BitDepth, ColorType, DecodeOptions, Decoder, DecodingError, Transformations};

use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error};
use crate::exec::DeclaredChunks;
use crate::format::files::bytes::Bytes;
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Contents, Entry, Member, codec};
use crate::graph::Tensor;
use crate::labels::Decoding;
use crate::layout::{Layout, check_shape};
use crate::os::Buffer;
use crate::storage::{Chunk, Declared, Leftover, ReadChunk, Storage, StorageReader, Unread};

/// The bits of pixels that deflate can make of one byte.
const MOST_BITS_IN_A_BYTE: usize = 1032 * 8;

type PngReader = png::Reader<BufReader<StorageReader>>;

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::IoError(error) => error.into(),
            DecodingError::LimitsExceeded => error!(Limit, "its rows are over the limit of 64 MiB"),
            _ => error!(Damaged, "it is damaged or cut short, or no PNG"),
        }
    }
}

/// A file, and how its samples are wanted.
#[derive(Clone)]
struct PngFile {
    bytes: Storage,
    /// Whether a palette stays unapplied, and grey of under 8 bits unscaled.
    stored: bool,
}

/// The bits of each sample as the reader gives it, if those are fewer than a byte's.
fn packed_bits(reader: &PngReader) -> Option<usize> {
    Some(reader.output_color_type().1 as usize).filter(|&bits| bits < 8)
}

fn open(file: &PngFile) -> Result<PngReader> {
    let mut options = DecodeOptions::default();
    options.set_ignore_adler32(false);
    options.set_ignore_text_chunk(true);
    options.set_ignore_iccp_chunk(true);
    let mut decoder = Decoder::new_with_options(BufReader::new(file.bytes.reader()), options);
    let header = decoder.read_header_info()?;
    if !file.stored && (header.color_type == ColorType::Indexed || (header.bit_depth as u8) < 8) {
        decoder.set_transformations(Transformations::EXPAND);
    }
    Ok(decoder.read_info()?)
}

struct PngRows {
    file: PngFile,
    reader: Option<PngReader>,
    row: io::Cursor<Vec<u8>>,
    left: usize,
}

impl PngRows {
    fn advance(&mut self) -> Result<()> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            none => none.insert(open(&self.file)?),
        };
        let (bits, width) = (packed_bits(reader), reader.info().width as usize);
        let row = reader.next_row()?.map(|row| match bits {
            Some(bits) => {
                let mut samples = vec![0; width];
                codec::unpack_samples(row.data(), bits, &mut samples);
                samples
            }
            None => row.data().to_vec(),
        });
        (self.row, self.left) = (io::Cursor::new(row.unwrap_or_default()), self.left - 1);
        // The checksums come last.
        if self.left == 0 {
            reader.finish()?;
        }
        Ok(())
    }
}

impl Read for PngRows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left > 0 && self.row.position() == self.row.get_ref().len() as u64 {
            self.advance()?;
        }
        self.row.read(buffer)
    }
}

struct Interlaced {
    name: String,
    file: PngFile,
    len: usize,
}

impl ReadChunk for Interlaced {
    fn read(&self, _: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let mut reader = open(&self.file).about(&self.name)?;
        out.reset(self.len);
        reader
            .next_frame(out)
            .and_then(|_| reader.finish())
            .about(&self.name)?;
        if let Some(bits) = packed_bits(&reader) {
            let width = reader.info().width as usize;
            spare.reset(self.len);
            for (packed, samples) in out
                .chunks((width * bits).div_ceil(8))
                .zip(spare.chunks_mut(width))
            {
                codec::unpack_samples(packed, bits, samples);
            }
            std::mem::swap(out, spare);
        }
        Ok(Chunk::Elements)
    }
}

/// Reads a picture. An animation is a collection of its still picture and of what cannot be read,
/// for which a verdict gets the file's bytes.
pub fn read(engine: &Engine, incoming: Incoming) -> Result<Contents> {
    let name = incoming.name;
    let file = PngFile {
        bytes: incoming.bytes.into_storage(engine, name)?,
        stored: incoming.options.decoding == Decoding::Stored,
    };
    let (reader, whole) = (open(&file).about(name)?, file.bytes.clone());
    let (info, (colours, depth)) = (reader.info(), reader.output_color_type());
    let is_grey = info.color_type == ColorType::Grayscale;
    let dtype = match depth {
        _ if is_grey && info.bit_depth == BitDepth::One => DType::Bool,
        BitDepth::Sixteen => DType::U16,
        _ => DType::U8,
    };
    let shape = [info.height as usize, info.width as usize, colours.samples()];
    check_shape(&shape).about(name)?;
    let most_pixels = file.bytes.len().saturating_mul(MOST_BITS_IN_A_BYTE) / info.bits_per_pixel();
    if shape[0] * shape[1] > most_pixels {
        return Err(error!(
            Damaged,
            "{name} is cut short: it is too small for {} by {} pixels", shape[1], shape[0]
        ));
    }
    let order = ByteOrder::Big;
    let declared = Declared {
        name: name.into(),
        dtype,
        order,
        layout: Layout::contiguous(&shape),
        leftover: Leftover::Error,
    };
    let mut tensor = if info.interlaced {
        let whole = Interlaced {
            name: name.into(),
            file,
            len: declared.bytes(),
        };
        Tensor::chunked(
            DeclaredChunks {
                name,
                dtype,
                order,
                shape: &shape,
                chunk: &shape,
                work: 4.0,
            },
            whole,
        )?
    } else {
        let rows = move || PngRows {
            file: file.clone(),
            reader: None,
            row: Default::default(),
            left: shape[0],
        };
        let stream = Bytes::Compressed {
            open: Arc::new(move || Box::new(rows())),
            skip: 0,
            unread: Unread::Skip,
            head: Vec::new(),
        };
        stream.into_tensor(engine, declared)?
    };
    // Expanding grey may have added a channel for a transparent shade.
    if is_grey || shape[2] == 1 {
        tensor = tensor.narrowed(2, 0..1).reshaped(&shape[..2]);
    }
    let still = Entry::Array(tensor.into());
    // The still picture is the first frame if it has a frame's control chunk.
    let frames = info.animation_control.map_or(0, |it| it.num_frames);
    if frames <= u32::from(info.frame_control.is_some()) {
        return Ok(Contents::Single(still));
    }
    let why = error!(
        Unsupported,
        "{name} is an animated PNG, whose further frames tensor cannot read; --key still gives its first picture"
    );
    let animation = match incoming.options.is_judged {
        true => Entry::of_other_file(engine, name, Bytes::Stored(whole.clone()), whole.len(), why),
        false => Entry::unreadable("frames".into(), vec![frames as usize], why),
    };
    let members = [("still", still), ("animation", animation)];
    let members = members.map(|(member, entry)| Member::of_entry(member.into(), entry));
    Collection::new(name, members.into()).map(Contents::Many)
}
