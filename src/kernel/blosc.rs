//! Blosc, through the C library's calls that keep no global state and start no thread.

use blosc_src::{blosc_cbuffer_validate, blosc_compress_ctx, blosc_decompress_ctx};

/// What compressing can add to some bytes, at most.
pub const OVERHEAD: usize = 16;

/// The number of bytes that a frame holds. `None` unless its header is sound and has its length.
pub fn decompressed_len(frame: &[u8]) -> Option<usize> {
    let mut len = 0;
    // SAFETY: the call reads no more of the frame than the length that it is given.
    let status = unsafe { blosc_cbuffer_validate(frame.as_ptr().cast(), frame.len(), &mut len) };
    (status == 0).then_some(len)
}

/// Fills all of `out`, or else gives `None`.
pub fn decompress(frame: &[u8], out: &mut [u8]) -> Option<()> {
    decompressed_len(frame).filter(|&len| len == out.len())?;
    // SAFETY: the frame has the length that its header says, within which the library keeps its
    // reads, and it writes no more than `out.len()` bytes.
    let written = unsafe {
        blosc_decompress_ctx(frame.as_ptr().cast(), out.as_mut_ptr().cast(), out.len(), 1)
    };
    (usize::try_from(written) == Ok(out.len())).then_some(())
}

/// Shuffles elements of `width` bytes, compresses them with LZ4, and gives the frame's length.
pub fn compress(bytes: &[u8], width: usize, level: i32, out: &mut [u8]) -> Option<usize> {
    const BYTE_SHUFFLE: i32 = 1;
    let (source, frame) = (bytes.as_ptr().cast(), out.as_mut_ptr().cast());
    // SAFETY: each pointer comes with its slice's length, and the name ends in a zero.
    let written = unsafe {
        blosc_compress_ctx(
            level,
            BYTE_SHUFFLE,
            width,
            bytes.len(),
            source,
            frame,
            out.len(),
            c"lz4".as_ptr(),
            0,
            1,
        )
    };
    usize::try_from(written).ok().filter(|&len| len > 0)
}
