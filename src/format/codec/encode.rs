//! The compressors that are written.

use std::str::FromStr;

use super::deflate::{ChunkDeflater, DeflateFrame};
use crate::error::{Error, Result, error, fail};
use crate::kernel;
use crate::layout::Layout;
use crate::os::Buffer;

const USUAL_ZSTD_LEVEL: i32 = 1;
const USUAL_GZIP_LEVEL: i32 = 5;

/// The compressor of an output and its level, as `--codec` names them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Zstd(i32),
    Gzip(i32),
    /// LZ4, after a shuffle.
    Blosc(i32),
}

impl Default for Compression {
    fn default() -> Self {
        Self::Zstd(USUAL_ZSTD_LEVEL)
    }
}

impl Compression {
    /// What stands for an input's compressors, as [`describe`](super::describe) names them, in HDF5
    /// or TIFF. Deflate takes the place of LZW, and nothing that of any other.
    pub fn like(compressors: &str, level: Option<i32>) -> Self {
        let level = |usual, most| level.filter(|it| (0..=most).contains(it)).unwrap_or(usual);
        let written = |name| match name {
            "zlib" | "gzip" | "lzw" => Some(Self::Gzip(level(USUAL_GZIP_LEVEL, 9))),
            "zstd" => Some(Self::Zstd(level(USUAL_ZSTD_LEVEL, 22))),
            _ => None,
        };
        compressors
            .split('+')
            .find_map(written)
            .unwrap_or(Self::None)
    }
}

/// Whether a shuffle is among an input's compressors, as [`describe`](super::describe) names them.
pub fn is_shuffled(compressors: &str) -> bool {
    compressors.split('+').any(|name| name == "shuffle")
}

/// Puts the first bytes of all elements of this width first, then their second, and so on.
pub fn shuffle(bytes: &mut Buffer, width: usize, spare: &mut Buffer) {
    let planes = Layout::contiguous(&[bytes.len() / width, width]).transposed();
    spare.reset(bytes.len());
    kernel::copy(
        1,
        bytes,
        &planes,
        spare,
        &Layout::contiguous(planes.shape()),
    );
    std::mem::swap(bytes, spare);
}

impl FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, given) = text
            .split_once(':')
            .map_or((text, None), |(name, level)| (name, Some(level)));
        let level = |usual: i32, most: i32| {
            let level = given.map_or(Some(usual), |text| text.parse().ok());
            let level = level.filter(|level| (0..=most).contains(level));
            level.ok_or_else(|| error!("the level of {name} is from 0 to {most}"))
        };
        match name {
            "none" if given.is_none() => Ok(Self::None),
            "zstd" => level(USUAL_ZSTD_LEVEL, 22).map(Self::Zstd),
            "gzip" => level(USUAL_GZIP_LEVEL, 9).map(Self::Gzip),
            "blosc" => level(5, 9).map(Self::Blosc),
            _ => fail!("write zstd, gzip or blosc, each with an optional :LEVEL, or none"),
        }
    }
}

/// The buffer and the compressors that one worker keeps from chunk to chunk.
#[derive(Default)]
pub struct Compressor {
    out: Vec<u8>,
    deflater: ChunkDeflater,
    #[cfg(feature = "zstd")]
    zstd: zstd::bulk::Compressor<'static>,
}

impl Compressor {
    /// Compresses a chunk that will lie within a file, where HDF5 and TIFF have deflate in zlib's frame.
    pub fn compress_embedded<'a>(
        &'a mut self,
        compression: Compression,
        bytes: &'a [u8],
        width: usize,
    ) -> Result<&'a [u8]> {
        match compression {
            Compression::Gzip(level) => {
                self.deflater
                    .deflate(DeflateFrame::Zlib, level, bytes, &mut self.out)
            }
            _ => self.compress(compression, bytes, width),
        }
    }

    /// Compresses a chunk that will be a file of its own, so deflate gets the frame of gzip. `width` is the
    /// bytes of an element, by which Blosc shuffles.
    #[cfg_attr(not(feature = "blosc"), expect(unused_variables))]
    pub fn compress<'a>(
        &'a mut self,
        compression: Compression,
        bytes: &'a [u8],
        width: usize,
    ) -> Result<&'a [u8]> {
        match compression {
            Compression::None => Ok(bytes),
            Compression::Gzip(level) => {
                self.deflater
                    .deflate(DeflateFrame::Gzip, level, bytes, &mut self.out)
            }
            #[cfg(feature = "zstd")]
            Compression::Zstd(level) => {
                self.out.clear();
                self.out
                    .reserve(zstd::zstd_safe::compress_bound(bytes.len()));
                self.zstd.set_compression_level(level)?;
                self.zstd.include_checksum(true)?;
                self.zstd.compress_to_buffer(bytes, &mut self.out)?;
                Ok(&self.out)
            }
            #[cfg(not(feature = "zstd"))]
            Compression::Zstd(_) => Err(super::needs_feature("zstd").about("--codec zstd")),
            #[cfg(feature = "blosc")]
            Compression::Blosc(level) => {
                use crate::kernel::blosc;
                self.out.resize(bytes.len() + blosc::OVERHEAD, 0);
                let len = blosc::compress(bytes, width, level, &mut self.out);
                Ok(&self.out[..len
                    .ok_or_else(|| error!(Limit, "Blosc takes chunks of less than 2 GiB"))?])
            }
            #[cfg(not(feature = "blosc"))]
            Compression::Blosc(_) => Err(super::needs_feature("blosc").about("--codec blosc")),
        }
    }
}
