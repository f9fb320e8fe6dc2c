//! GGML's types, and quantised blocks read as the `float32` values that they stand for.

use anamnesis::{F32Out, GgufType, dequantize_gguf_blocks};

use crate::dtype::DType;
use crate::error::{Result, error};
use crate::storage::{ReadAt, Storage};

/// Bytes of blocks that are read at a time.
const READ_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum StoredBlocks {
    Plain(DType),
    Quantised(GgufType),
}

impl StoredBlocks {
    /// By GGML's number for the type.
    pub fn of(type_id: u32) -> Option<Self> {
        use GgufType::*;
        #[rustfmt::skip]
        const QUANTISED: &[(u32, GgufType)] = &[
            (2, Q4_0), (3, Q4_1), (6, Q5_0), (7, Q5_1), (8, Q8_0), (9, Q8_1),
            (10, Q2_K), (11, Q3_K), (12, Q4_K), (13, Q5_K), (14, Q6_K), (15, Q8_K),
            (16, IQ2_XXS), (17, IQ2_XS), (18, IQ3_XXS), (19, IQ1_S), (20, IQ4_NL), (21, IQ3_S),
            (22, IQ2_S), (23, IQ4_XS), (29, IQ1_M), (34, TQ1_0), (35, TQ2_0), (39, MXFP4),
            (40, NVFP4), (41, Q1_0), (42, Q2_0),
        ];
        Some(match type_id {
            0 => Self::Plain(DType::F32),
            1 => Self::Plain(DType::F16),
            24 => Self::Plain(DType::I8),
            25 => Self::Plain(DType::I16),
            26 => Self::Plain(DType::I32),
            27 => Self::Plain(DType::I64),
            28 => Self::Plain(DType::F64),
            30 => Self::Plain(DType::BF16),
            _ => Self::Quantised(QUANTISED.iter().find(|row| row.0 == type_id)?.1),
        })
    }

    /// The values in a block, and its bytes.
    pub fn block(self) -> [usize; 2] {
        match self {
            Self::Plain(dtype) => [1, dtype.width()],
            Self::Quantised(kind) => [
                kind.block_size(),
                kind.type_size().expect("the crate decodes it"),
            ],
        }
    }
}

/// The bytes of the values. Only the blocks that a read touches are decoded.
pub struct Dequantised {
    pub kind: GgufType,
    pub blocks: Storage,
}

impl Dequantised {
    /// The bytes of a block as it is stored, and as it is read.
    fn block_bytes(&self) -> [usize; 2] {
        let [len, stored] = StoredBlocks::Quantised(self.kind).block();
        [stored, len * size_of::<f32>()]
    }
}

impl ReadAt for Dequantised {
    fn is_distant(&self) -> bool {
        self.blocks.is_distant()
    }

    fn len(&self) -> usize {
        let [stored, decoded] = self.block_bytes();
        self.blocks.len() / stored * decoded
    }

    fn read_at(&self, mut buffer: &mut [u8], offset: usize) -> Result<()> {
        let [stored, decoded] = self.block_bytes();
        let (blocks, mut skipped) = (
            offset / decoded..(offset + buffer.len()).div_ceil(decoded),
            offset % decoded,
        );
        let together = match self.is_distant() {
            true => blocks.len().max(1),
            false => READ_BYTES / stored,
        };
        for first in blocks.clone().step_by(together) {
            let end = blocks.end.min(first + together);
            let bytes = self.blocks.read_vec(first * stored..end * stored)?;
            let append = |values: &[u8]| {
                let wanted = &values[std::mem::take(&mut skipped)..];
                let len = wanted.len().min(buffer.len());
                let place = buffer.split_off_mut(..len).unwrap_or_default();
                place.copy_from_slice(&wanted[..len]);
                Ok(())
            };
            let count = (end - first) * self.kind.block_size();
            dequantize_gguf_blocks::<F32Out, _>(&bytes, self.kind, count, append)
                .map_err(|why| error!(Internal, "{why}"))?;
        }
        Ok(())
    }
}
