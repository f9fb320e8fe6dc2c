//! GGML's types, and quantised blocks read as the `float32` values that they stand for.

use anamnesis::GgufType;

use crate::dtype::DType;
use crate::error::Result;
use crate::kernel::quantise::dequantise;
use crate::storage::{ReadAt, Storage};

/// Bytes of blocks that are read at a time.
const READ_BYTES: usize = 64 << 10;

/// The type of a tensor in a file.
#[derive(Clone, Copy, PartialEq)]
pub enum StoredBlocks {
    Plain(DType),
    Quantised(GgufType),
}

/// Each type: GGML's number for it, and llama.cpp's for a file that has mostly that type.
#[rustfmt::skip]
const TYPES: [(u32, StoredBlocks, Option<u32>); 35] = {
    use GgufType::*;
    use StoredBlocks::{Plain, Quantised};
    [
        (0, Plain(DType::F32), Some(0)), (1, Plain(DType::F16), Some(1)), (30, Plain(DType::BF16), Some(32)),
        (24, Plain(DType::I8), None), (25, Plain(DType::I16), None), (26, Plain(DType::I32), None),
        (27, Plain(DType::I64), None), (28, Plain(DType::F64), None),
        (2, Quantised(Q4_0), Some(2)), (3, Quantised(Q4_1), Some(3)), (6, Quantised(Q5_0), Some(8)),
        (7, Quantised(Q5_1), Some(9)), (8, Quantised(Q8_0), Some(7)), (9, Quantised(Q8_1), None),
        (10, Quantised(Q2_K), Some(10)), (11, Quantised(Q3_K), Some(12)), (12, Quantised(Q4_K), Some(15)),
        (13, Quantised(Q5_K), Some(17)), (14, Quantised(Q6_K), Some(18)), (15, Quantised(Q8_K), None),
        (16, Quantised(IQ2_XXS), Some(19)), (17, Quantised(IQ2_XS), Some(20)), (18, Quantised(IQ3_XXS), Some(23)),
        (19, Quantised(IQ1_S), Some(24)), (20, Quantised(IQ4_NL), Some(25)), (21, Quantised(IQ3_S), Some(26)),
        (22, Quantised(IQ2_S), Some(28)), (23, Quantised(IQ4_XS), Some(30)), (29, Quantised(IQ1_M), Some(31)),
        (34, Quantised(TQ1_0), Some(36)), (35, Quantised(TQ2_0), Some(37)), (39, Quantised(MXFP4), Some(38)),
        (40, Quantised(NVFP4), Some(39)), (41, Quantised(Q1_0), Some(40)), (42, Quantised(Q2_0), None),
    ]
};

/// How many of a file's weights have each type. Vectors, which are never quantised, count only if there is nothing else.
#[derive(Default)]
pub struct TypeTally(Vec<(u32, [usize; 2])>);

impl TypeTally {
    /// Counts the values of one tensor.
    pub fn add(&mut self, type_id: u32, shape: &[usize]) {
        // All unknown types count as one, so the list stays short.
        let type_id = StoredBlocks::of(type_id).map_or(u32::MAX, |_| type_id);
        let place = self
            .0
            .iter()
            .position(|it| it.0 == type_id)
            .unwrap_or_else(|| {
                self.0.push((type_id, [0; 2]));
                self.0.len() - 1
            });
        let count = &mut self.0[place].1[usize::from(shape.len() < 2)];
        *count = count.saturating_add(shape.iter().fold(1, |all, &len| len.saturating_mul(all)));
    }

    /// GGML's number for the type that most weights have.
    pub fn main_type(&self) -> Option<u32> {
        Some(self.0.iter().max_by_key(|it| (it.1, it.0))?.0)
    }

    /// The value of `general.file_type` for such weights, if they have one.
    pub fn file_type(&self) -> Option<u32> {
        TYPES.iter().find(|row| Some(row.0) == self.main_type())?.2
    }

    /// Whether any tensor is quantised.
    pub fn has_blocks(&self) -> bool {
        self.0
            .iter()
            .any(|it| matches!(StoredBlocks::of(it.0), Some(StoredBlocks::Quantised(_))))
    }
}

impl StoredBlocks {
    /// The type for GGML's number, if it is one that can be read.
    pub fn of(type_id: u32) -> Option<Self> {
        Some(TYPES.iter().find(|row| row.0 == type_id)?.1)
    }

    /// GGML's number for the type, if it has the type.
    pub fn type_id(self) -> Option<u32> {
        Some(TYPES.iter().find(|row| row.1 == self)?.0)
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

/// Quantised blocks, read as the bytes of their `float32` values. Only the blocks that a read
/// touches are decoded.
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
            let skipped = std::mem::take(&mut skipped);
            let len = buffer.len().min((end - first) * decoded - skipped);
            dequantise(
                self.kind,
                &bytes,
                skipped,
                buffer.split_off_mut(..len).unwrap_or_default(),
            )?;
        }
        Ok(())
    }
}
