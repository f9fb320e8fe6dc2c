//! Gzip around any stream of bytes, compressed on several threads.
//!
//! The bytes are cut into pieces of one size. Each is deflated alone and ends on a byte boundary, so
//! the pieces join into one gzip member (RFC 1952) whose bytes depend on neither the threads nor the
//! lengths of the writes.

use std::collections::VecDeque;
use std::io::{self, Write};

use crc32fast::Hasher;
use flate2::write::DeflateEncoder;

use crate::engine::Budget;
use crate::engine::executor::Background;
use crate::error::Result;

/// Long enough that starting without the 32 KiB before it costs a piece little.
const PIECE_BYTES: usize = 256 << 10;
/// What one piece takes while it is deflated: its bytes before and after, and the encoder's tables.
const BYTES_IN_USE: usize = 4 * PIECE_BYTES;
/// The lowest level that makes Huffman codes for its data, which is most of what numbers gain.
const LEVEL: u32 = 2;
/// The signature, the method deflate, no flags, no time, no hint of the level, and an unknown system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];

/// One piece of the deflate stream, and the checksum of the bytes that went into it.
struct DeflatedPiece {
    bytes: Vec<u8>,
    checksum: Hasher,
}

impl DeflatedPiece {
    fn of(plain: &[u8], is_last: bool) -> Result<Self> {
        let room = Vec::with_capacity(plain.len() + plain.len() / 8);
        let mut encoder = DeflateEncoder::new(room, flate2::Compression::new(LEVEL));
        encoder.write_all(plain)?;
        let bytes = match is_last {
            true => encoder.finish()?,
            false => encoder.flush_finish()?,
        };
        let mut checksum = Hasher::new();
        checksum.update(plain);
        Ok(Self { bytes, checksum })
    }
}

/// A writer that compresses into another. The file is whole only after [`Self::finish`].
pub struct GzipWriter<W> {
    /// The pieces that other threads are deflating, the oldest first.
    under_way: VecDeque<Background<DeflatedPiece>>,
    most_under_way: usize,
    /// The piece that is being filled.
    filling: Vec<u8>,
    /// The bytes that have been taken in.
    plain_len: usize,
    /// The checksum of the pieces that have been written. `None` before the header has been.
    checksum: Option<Hasher>,
    inner: W,
}

impl<W: Write> GzipWriter<W> {
    /// Uses as many of the budget's threads as its share for codecs has room for.
    pub fn new(inner: W, budget: &Budget) -> Self {
        // With one more than there are threads, none idles while the oldest piece is written.
        let wanted = if budget.threads > 1 {
            budget.threads + 1
        } else {
            0
        };
        Self {
            under_way: VecDeque::new(),
            most_under_way: wanted.min(budget.total / 8 / BYTES_IN_USE),
            filling: Vec::new(),
            plain_len: 0,
            checksum: None,
            inner,
        }
    }

    fn put(&mut self, piece: &DeflatedPiece) -> Result<()> {
        if self.checksum.is_none() {
            self.inner.write_all(&HEADER)?;
        }
        self.checksum
            .get_or_insert_default()
            .combine(&piece.checksum);
        Ok(self.inner.write_all(&piece.bytes)?)
    }

    /// Writes the oldest pieces, until at most `left` are under way.
    fn drain_to(&mut self, left: usize) -> Result<()> {
        while self.under_way.len() > left
            && let Some(oldest) = self.under_way.pop_front()
        {
            self.put(&oldest.wait()?)?;
        }
        Ok(())
    }

    fn deflate_full_piece(&mut self) -> Result<()> {
        let plain = std::mem::replace(&mut self.filling, Vec::with_capacity(PIECE_BYTES));
        if self.most_under_way == 0 {
            return self.put(&DeflatedPiece::of(&plain, false)?);
        }
        self.drain_to(self.most_under_way - 1)?;
        let deflating = Background::start(move || DeflatedPiece::of(&plain, false))?;
        self.under_way.push_back(deflating);
        Ok(())
    }

    /// Writes what is left and the trailer, and gives back the inner writer.
    pub fn finish(mut self) -> Result<W> {
        let last = DeflatedPiece::of(&self.filling, true)?;
        self.drain_to(0)?;
        self.put(&last)?;
        // The format keeps only the low 32 bits of the length.
        let trailer = [
            self.checksum.unwrap_or_default().finalize(),
            self.plain_len as u32,
        ];
        self.inner
            .write_all(trailer.map(u32::to_le_bytes).as_flattened())?;
        Ok(self.inner)
    }
}

impl<W: Write> Write for GzipWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.len() == PIECE_BYTES && !bytes.is_empty() {
            self.deflate_full_piece()?;
        }
        let taken = bytes.len().min(PIECE_BYTES - self.filling.len());
        self.filling.extend_from_slice(&bytes[..taken]);
        self.plain_len += taken;
        Ok(taken)
    }

    /// Does nothing, since cutting a piece short would change the bytes.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn one_member_holds_the_bytes_whatever_the_threads_and_the_writes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [0, 1, PIECE_BYTES, PIECE_BYTES + 1, 5 * PIECE_BYTES - 7] {
            let plain = Vec::from_iter((0..len).map(|at| (at / 900) as u8 ^ rng.u8(..2)));
            let compressed = |threads: usize, step: usize| {
                let mut writer = GzipWriter::new(Vec::new(), &Budget::new(64 << 20, threads));
                plain
                    .chunks(step)
                    .for_each(|part| writer.write_all(part).unwrap());
                writer.finish().unwrap()
            };
            let alone = compressed(1, usize::MAX);
            assert!(alone == compressed(2, 1001), "{len} bytes");
            // This decoder stops after the first member, and verifies its checksum.
            let mut back = Vec::new();
            flate2::read::GzDecoder::new(&alone[..])
                .read_to_end(&mut back)
                .unwrap();
            assert!(back == plain, "{len} bytes");
        }
    }
}
