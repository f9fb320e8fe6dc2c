//! Deflating the files of an archive.
//!
//! What the compressor makes depends on where its input is cut. So it gets pieces of one size,
//! whatever the blocks of the plan are, and the bytes do not depend on the budget.

use std::io::Write;

use crc32fast::Hasher;
use flate2::Compression;
use flate2::write::DeflateEncoder;

use crate::error::Result;
use crate::exec::Pass;
use crate::format::files::zip::records::WrittenSums;

const PIECE_BYTES: usize = 1 << 20;

/// Deflates one file after another. Its tables are dear to make, so one serves many.
pub struct MemberDeflater {
    encoder: DeflateEncoder<Vec<u8>>,
    /// The start of a piece.
    pending: Vec<u8>,
}

impl MemberDeflater {
    /// A deflater at zlib's default level, which is NumPy's.
    pub fn new() -> Self {
        Self {
            encoder: DeflateEncoder::new(Vec::new(), Compression::default()),
            pending: Vec::new(),
        }
    }

    /// Deflates a header and the values of a pass, and hands the result to `put` as it comes. After
    /// an error, what it makes of further files is worthless.
    pub fn run(
        &mut self,
        pass: Pass,
        header: &[u8],
        mut put: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<WrittenSums> {
        let Self { encoder, pending } = self;
        let (mut crc, mut sums) = (Hasher::new(), WrittenSums::default());
        let mut feed = |piece: &[u8]| -> Result<()> {
            crc.update(piece);
            encoder.write_all(piece)?;
            sums.size += piece.len();
            sums.stored_size += encoder.get_ref().len();
            put(encoder.get_ref())?;
            encoder.get_mut().clear();
            Ok(())
        };
        feed(header)?;
        pass.for_each(|block| {
            let mut rest = &block.data[0][..];
            while let Some(end) = rest.split_off(..PIECE_BYTES - pending.len()) {
                if pending.is_empty() {
                    feed(end)?;
                } else {
                    pending.extend_from_slice(end);
                    feed(pending)?;
                    pending.clear();
                }
            }
            pending.extend_from_slice(rest);
            Ok(())
        })?;
        feed(pending)?;
        pending.clear();
        let last = encoder.reset(Vec::new())?;
        put(&last)?;
        Ok(WrittenSums {
            crc: crc.finalize(),
            stored_size: sums.stored_size + last.len(),
            ..sums
        })
    }
}
