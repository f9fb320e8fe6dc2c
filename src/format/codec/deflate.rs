//! Deflate of whole chunks. libdeflate does that about twice as fast as a streaming library can, but is C, so a
//! build without it takes `flate2`.

use crate::error::Result;

/// What stands around the deflated bytes.
#[derive(Clone, Copy)]
pub enum DeflateFrame {
    Zlib,
    Gzip,
}

/// The state of the compressor, which one worker keeps from chunk to chunk.
#[derive(Default)]
pub struct ChunkDeflater {
    /// With the level that it was made for.
    #[cfg(feature = "libdeflate")]
    compressor: Option<(i32, libdeflater::Compressor)>,
}

impl ChunkDeflater {
    /// Compresses `bytes` into `out` at a level from 0 to 9, and gives the part of `out` that they have become.
    #[cfg(feature = "libdeflate")]
    pub fn deflate<'a>(
        &mut self,
        frame: DeflateFrame,
        level: i32,
        bytes: &[u8],
        out: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let new = || {
            libdeflater::Compressor::new(
                libdeflater::CompressionLvl::new(level).unwrap_or_default(),
            )
        };
        self.compressor.take_if(|it| it.0 != level);
        let (_, compressor) = self.compressor.get_or_insert_with(|| (level, new()));
        out.resize(
            out.len().max(compressor.gzip_compress_bound(bytes.len())),
            0,
        );
        let len = match frame {
            DeflateFrame::Zlib => compressor.zlib_compress(bytes, out),
            DeflateFrame::Gzip => compressor.gzip_compress(bytes, out),
        };
        Ok(&out[..len.map_err(|why| crate::error::error!(Internal, "{why}"))?])
    }

    /// Compresses `bytes` into `out` at a level from 0 to 9, and gives the part of `out` that they have become.
    #[cfg(not(feature = "libdeflate"))]
    pub fn deflate<'a>(
        &mut self,
        frame: DeflateFrame,
        level: i32,
        bytes: &[u8],
        out: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        use std::io::Read;
        // Level 1 of zlib-rs has fixed codes, and its level 2 is what zlib does at level 1.
        let level = flate2::Compression::new(if level == 1 { 2 } else { level as u32 });
        out.clear();
        match frame {
            DeflateFrame::Zlib => {
                flate2::bufread::ZlibEncoder::new(bytes, level).read_to_end(out)?
            }
            DeflateFrame::Gzip => flate2::bufread::GzEncoder::new(bytes, level).read_to_end(out)?,
        };
        Ok(out)
    }
}

/// Undoes deflate in zlib's frame, and gives the length. `None` if the data is damaged, or does not fit.
pub fn inflate(bytes: &[u8], out: &mut [u8]) -> Option<usize> {
    #[cfg(feature = "libdeflate")]
    return libdeflater::Decompressor::new()
        .zlib_decompress(bytes, out)
        .ok();
    #[cfg(not(feature = "libdeflate"))]
    read_all(flate2::bufread::ZlibDecoder::new(bytes), out)
}

/// Undoes any number of gzip members, and gives the length. `None` if the data is damaged, or does not fit.
pub fn gunzip(bytes: &[u8], out: &mut [u8]) -> Option<usize> {
    read_all(flate2::bufread::MultiGzDecoder::new(bytes), out)
}

/// Reads on to the end, where the checksum is.
fn read_all(mut reader: impl std::io::Read, out: &mut [u8]) -> Option<usize> {
    let mut done = 0;
    while done < out.len() {
        match reader.read(&mut out[done..]).ok()? {
            0 => return Some(done),
            read => done += read,
        }
    }
    (reader.read(&mut [0]).ok()? == 0).then_some(done)
}
