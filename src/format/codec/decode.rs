//! From a stored chunk to its elements.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hdf5_reader::filters::apply_pipeline_with_limit;
use hdf5_reader::messages::filter_pipeline::FilterDescription;

use super::bitshuffle::{Bitshuffle, BlockCompressor};
use super::deflate::{gunzip, inflate};
use super::jpeg::JpegSegments;
use super::numeric::{FixedScale, accumulate};
use crate::dtype::{ByteOrder, DType};
use crate::error::{Error, Result, error, fail};
use crate::kernel;
use crate::layout::Layout;
use crate::os::Buffer;

/// HDF5's number for its filter that appends a checksum.
pub const FLETCHER32: u16 = 3;

/// One step from the elements of a chunk to its stored bytes, with all that undoing the step needs.
#[derive(Debug, Clone)]
pub enum Codec {
    Zlib,
    Gzip,
    Zstd,
    Blosc,
    /// One block, after its length in four bytes.
    Lz4,
    /// As HDF5's filter frames it: the whole length and that of a block, and then each block after
    /// its stored length.
    Lz4Blocks,
    /// One block and nothing else.
    BareLz4,
    Snappy,
    Lzf,
    /// LZW with the codes and the order of bits that TIFF has.
    Lzw,
    PackBits,
    Jpeg(JpegSegments),
    Bitshuffle(Bitshuffle),
    /// Each element of this dtype as its difference from the one before.
    Delta(DType),
    FixedScale(FixedScale),
    /// The first bytes of all elements of this width, then their second, and so on.
    Shuffle(usize),
    /// A checksum in four bytes at the end.
    Crc32c,
    /// A filter of this name that `hdf5-reader` undoes, on elements of this width.
    Hdf5(&'static str, FilterDescription, usize),
}

impl Codec {
    /// The Fletcher-32 checksum of HDF5, which Zarr has too.
    pub fn fletcher32() -> Self {
        let filter = FilterDescription {
            id: FLETCHER32,
            name: None,
            client_data: Vec::new(),
        };
        Self::Hdf5("fletcher32", filter, 1)
    }

    /// The codec's name, the nanoseconds that a decoded byte takes, and the most decoded bytes that can
    /// come of a stored one.
    fn facts(&self) -> (&'static str, f64, usize) {
        match self {
            Self::Zlib => ("zlib", 2.0, 1032),
            Self::Gzip => ("gzip", 2.0, 1032),
            Self::Zstd => ("zstd", 0.8, 1 << 16),
            Self::Blosc => ("blosc", 0.5, 1 << 18),
            Self::Lz4 | Self::Lz4Blocks | Self::BareLz4 => ("lz4", 0.4, 256),
            Self::Snappy => ("snappy", 0.5, 32),
            Self::Lzf => ("lzf", 2.0, 128),
            Self::Lzw => ("lzw", 4.0, 4096),
            Self::PackBits => ("packbits", 1.0, 64),
            Self::Jpeg(_) => ("jpeg", 3.0, 3 * 8 * 64),
            Self::Bitshuffle(_) => ("bitshuffle", 1.5, 1 << 16),
            Self::Delta(_) => ("delta", 0.5, 1),
            Self::FixedScale(_) => ("fixedscaleoffset", 1.0, 8),
            Self::Shuffle(_) => ("shuffle", 0.2, 1),
            Self::Crc32c => ("crc32c", 0.1, 1),
            Self::Hdf5(name, ..) => (name, 1.0, usize::MAX),
        }
    }

    fn damaged(&self) -> Error {
        error!(Damaged, "its {} data is damaged", self.facts().0)
    }

    /// Replaces `bytes` with what they were made from, which is no more than `most`.
    fn undo(&self, bytes: &mut Buffer, spare: &mut Buffer, most: usize) -> Result<()> {
        if let Self::Crc32c = self {
            let (data, sum) = bytes.split_last_chunk().ok_or_else(|| self.damaged())?;
            if crc32c::crc32c(data) != u32::from_le_bytes(*sum) {
                fail!(Damaged, "its bytes do not match their checksum");
            }
            bytes.reset(data.len());
            return Ok(());
        }
        if let &Self::Delta(dtype) = self {
            let is_whole = bytes.len().is_multiple_of(dtype.width());
            return is_whole
                .then(|| accumulate(dtype, bytes))
                .ok_or_else(|| self.damaged());
        }
        let room = most.min(bytes.len().saturating_mul(self.facts().2));
        let len = match self {
            Self::Hdf5(_, filter, width) => {
                let filters = std::slice::from_ref(filter);
                let apply =
                    || apply_pipeline_with_limit(bytes, filters, 0, *width, None, Some(most)).ok();
                // If the crate panics, the filter's parameters have misled it.
                let decoded = catch_unwind(AssertUnwindSafe(apply)).ok().flatten();
                decoded.map(|decoded| copy_of(&decoded, spare))
            }
            Self::Lzf => lzf::decompress(bytes, room)
                .ok()
                .map(|decoded| copy_of(&decoded, spare)),
            _ => {
                spare.reset(room);
                self.undo_into(bytes, spare)?
            }
        };
        spare.reset(len.ok_or_else(|| self.damaged())?);
        std::mem::swap(bytes, spare);
        Ok(())
    }

    /// Decodes into `out`, and gives the length. `None` if the data is damaged, or does not fit.
    fn undo_into(&self, bytes: &[u8], out: &mut [u8]) -> Result<Option<usize>> {
        Ok(match *self {
            Self::Zlib => inflate(bytes, out),
            Self::Gzip => gunzip(bytes, out),
            #[cfg(feature = "zstd")]
            Self::Zstd => zstd::bulk::decompress_to_buffer(bytes, out).ok(),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => return Err(super::needs_feature("zstd")),
            #[cfg(feature = "blosc")]
            Self::Blosc => {
                const SNAPPY: u8 = 2;
                if bytes.get(2).is_some_and(|flags| flags >> 5 == SNAPPY) {
                    fail!(
                        Unsupported,
                        "it is compressed with Blosc's snappy, which tensor cannot read"
                    );
                }
                let len = kernel::blosc::decompressed_len(bytes);
                len.and_then(|len| {
                    kernel::blosc::decompress(bytes, out.get_mut(..len)?).map(|()| len)
                })
            }
            #[cfg(not(feature = "blosc"))]
            Self::Blosc => return Err(super::needs_feature("blosc")),
            Self::Lz4 => bytes
                .get(4..)
                .and_then(|block| lz4_flex::block::decompress_into(block, out).ok()),
            Self::BareLz4 => lz4_flex::block::decompress_into(bytes, out).ok(),
            Self::Snappy => snap::raw::Decoder::new().decompress(bytes, out).ok(),
            Self::Lz4Blocks => lz4_blocks(bytes, out),
            Self::Jpeg(ref segments) => segments.undo(bytes, out),
            Self::FixedScale(filter) => filter.undo(bytes, out),
            Self::Bitshuffle(filter) => match filter.compressor {
                Some(BlockCompressor::Zstd) => {
                    // This fails if the build lacks zstd.
                    Self::Zstd.undo_into(&[], &mut [])?;
                    filter.undo(bytes, out, |block, out| {
                        Self::Zstd.undo_into(block, out).ok()?
                    })
                }
                _ => filter.undo(bytes, out, |block, out| {
                    lz4_flex::block::decompress_into(block, out).ok()
                }),
            },
            Self::Lzw => lzw(bytes, out),
            Self::PackBits => unpack_bits(bytes, out),
            Self::Shuffle(width) => out
                .get_mut(..bytes.len())
                .map(|out| unshuffle(bytes, width, out)),
            Self::Crc32c | Self::Delta(_) | Self::Lzf | Self::Hdf5(..) => {
                unreachable!("it needs no room")
            }
        })
    }
}

fn copy_of(bytes: &[u8], out: &mut Buffer) -> usize {
    out.assign(bytes);
    bytes.len()
}

/// A block that would not have shrunk is stored as it is.
fn lz4_blocks(mut bytes: &[u8], out: &mut [u8]) -> Option<usize> {
    fn number(bytes: &mut &[u8], width: usize) -> Option<usize> {
        Some(ByteOrder::Big.unsigned(bytes.split_off(..width)?))
    }
    let (len, block_len) = (number(&mut bytes, 8)?, number(&mut bytes, 4)?);
    for block in out.get_mut(..len)?.chunks_mut(block_len.max(1)) {
        let stored_len = number(&mut bytes, 4)?;
        let stored = bytes.split_off(..stored_len)?;
        if stored.len() == block.len() {
            block.copy_from_slice(stored);
        } else if lz4_flex::block::decompress_into(stored, block).ok()? != block.len() {
            return None;
        }
    }
    Some(len)
}

/// Some writers leave off the code that ends the data.
fn lzw(mut bytes: &[u8], out: &mut [u8]) -> Option<usize> {
    // Before TIFF 6 the lowest bit came first, which libtiff too tells by the code that clears the table.
    let mut decoder = match bytes {
        [0, second, ..] if second & 1 == 1 => weezl::decode::Decoder::new(weezl::BitOrder::Lsb, 8),
        _ => weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8),
    };
    let mut done = 0;
    loop {
        let step = decoder.decode_bytes(bytes, &mut out[done..]);
        (bytes, done) = (&bytes[step.consumed_in..], done + step.consumed_out);
        if done == out.len() || !matches!(step.status.ok()?, weezl::LzwStatus::Ok) {
            return Some(done);
        }
    }
}

fn unpack_bits(mut bytes: &[u8], out: &mut [u8]) -> Option<usize> {
    let mut done = 0;
    while let Some(&header) = bytes.split_off_first().filter(|_| done < out.len()) {
        let len = usize::from((header as i8).unsigned_abs()) + 1;
        match header as i8 {
            i8::MIN => continue,
            0.. => out
                .get_mut(done..done + len)?
                .copy_from_slice(bytes.split_off(..len)?),
            _ => out
                .get_mut(done..done + len)?
                .fill(*bytes.split_off_first()?),
        }
        done += len;
    }
    Some(done)
}

/// Gives a byte to each sample of a row that has 1, 2 or 4 bits for each, with the highest first.
pub fn unpack_samples(packed: &[u8], bits: usize, samples: &mut [u8]) {
    for (sample, bit) in samples.iter_mut().zip((0..).step_by(bits)) {
        *sample = packed[bit / 8] << (bit % 8) >> (8 - bits);
    }
}

/// Undoes [`Codec::Shuffle`], and gives the length. Bytes that make no whole element stay at the end.
pub fn unshuffle(bytes: &[u8], width: usize, out: &mut [u8]) -> usize {
    let width = width.clamp(1, bytes.len().max(1));
    let elements = bytes.len() / width;
    let planes = Layout::contiguous(&[width, elements]).transposed();
    kernel::copy(
        1,
        bytes,
        &planes,
        out,
        &Layout::contiguous(&[elements, width]),
    );
    out[elements * width..].copy_from_slice(&bytes[elements * width..]);
    bytes.len()
}

/// Undoes the codecs, which are in the order in which they were applied. What is left in `bytes`
/// is no longer than `most`, unless no codec compresses.
pub fn decode<'a>(
    codecs: impl DoubleEndedIterator<Item = &'a Codec>,
    bytes: &mut Buffer,
    spare: &mut Buffer,
    most: usize,
) -> Result<()> {
    let mut codecs = codecs.rev().peekable();
    while let Some(codec) = codecs.next() {
        // An earlier codec may have added a checksum, or failed to compress.
        let slack = codecs.peek().map_or(0, |_| most / 16 + 1024);
        codec.undo(bytes, spare, most + slack)?;
    }
    Ok(())
}

/// The nanoseconds that reading and decoding take for each decoded byte, as the planner wants them.
pub fn work(codecs: &[Codec]) -> f64 {
    0.15 + codecs.iter().map(|codec| codec.facts().1).sum::<f64>()
}

/// The names of the codecs joined by `+`, such as `shuffle+zlib`. `None` if there are no codecs.
pub fn describe(codecs: &[Codec]) -> Option<String> {
    let names = Vec::from_iter(codecs.iter().map(|codec| codec.facts().0));
    (!names.is_empty()).then(|| names.join("+"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(codec: Codec, stored: &[u8], most: usize) -> Result<Vec<u8>> {
        let (mut bytes, mut spare) = Default::default();
        copy_of(stored, &mut bytes);
        decode([codec].iter(), &mut bytes, &mut spare, most).map(|()| bytes.to_vec())
    }

    #[test]
    fn runs_and_literals_unpack_and_nothing_passes_the_end() {
        let stored = [0xfe, 7, 0x80, 1, 8, 9];
        assert_eq!(
            decoded(Codec::PackBits, &stored, 5).unwrap(),
            [7, 7, 7, 8, 9]
        );
        assert!(decoded(Codec::PackBits, &stored, 4).is_err());
        assert!(decoded(Codec::PackBits, &stored[..5], 5).is_err());
    }

    #[test]
    fn lzw_is_read_in_the_old_order_of_bits_too() {
        let plain = Vec::from_iter((0..3000u32).map(|at| (at * at % 251) as u8));
        let stored = weezl::encode::Encoder::new(weezl::BitOrder::Lsb, 8)
            .encode(&plain)
            .unwrap();
        assert_eq!(decoded(Codec::Lzw, &stored, plain.len()).unwrap(), plain);
    }

    #[test]
    fn a_checksum_after_shuffled_elements_stays_where_it_is() {
        let found = decoded(Codec::Shuffle(3), &[1, 4, 2, 5, 3, 6, 7], 7);
        assert_eq!(found.unwrap(), [1, 2, 3, 4, 5, 6, 7]);
    }
}
