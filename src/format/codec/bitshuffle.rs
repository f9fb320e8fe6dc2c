//! HDF5's bitshuffle filter: in each block of elements, all their first bits, then their second, and so on.

use crate::dtype::ByteOrder;

/// The parameters of the filter.
#[derive(Debug, Clone, Copy)]
pub struct Bitshuffle {
    /// The bytes of an element.
    pub width: usize,
    /// The elements in a block, or 0 for the filter's own choice.
    pub block: usize,
    pub compressor: Option<BlockCompressor>,
}

/// What each block is compressed with.
#[derive(Debug, Clone, Copy)]
pub enum BlockCompressor {
    Lz4,
    Zstd,
}

/// Transposes a matrix of 8 by 8 bits, whose rows are the bytes.
fn transposed(mut bits: u64) -> u64 {
    for (shift, mask) in [
        (7, 0x00aa_00aa_00aa_00aa),
        (14, 0x0000_cccc_0000_cccc),
        (28, 0xf0f0_f0f0),
    ] {
        let swapped = (bits ^ (bits >> shift)) & mask;
        bits ^= swapped ^ (swapped << shift);
    }
    bits
}

/// Undoes the shuffle of one block, whose elements are a multiple of 8.
fn unshuffle_block(planes: &[u8], width: usize, out: &mut [u8]) {
    let plane_bytes = planes.len() / (8 * width);
    for (group, elements) in out.chunks_exact_mut(8 * width).enumerate() {
        for byte in 0..width {
            let rows = std::array::from_fn(|bit| planes[(8 * byte + bit) * plane_bytes + group]);
            for (element, value) in transposed(u64::from_le_bytes(rows))
                .to_le_bytes()
                .into_iter()
                .enumerate()
            {
                elements[element * width + byte] = value;
            }
        }
    }
}

impl Bitshuffle {
    /// Decodes a chunk, and gives its length. `None` if it is damaged, or does not fit. `expand`
    /// decompresses one block.
    pub fn undo(
        self,
        mut bytes: &[u8],
        out: &mut [u8],
        expand: impl Fn(&[u8], &mut [u8]) -> Option<usize>,
    ) -> Option<usize> {
        let take = |bytes: &mut &[u8], width: usize| {
            Some(ByteOrder::Big.unsigned(bytes.split_off(..width)?))
        };
        let width = Some(self.width).filter(|&it| it > 0)?;
        let (len, block) = match self.compressor {
            Some(_) => (take(&mut bytes, 8)?, take(&mut bytes, 4)? / width),
            None => (bytes.len(), self.block),
        };
        let block = match block {
            0 => (8192 / width / 8 * 8).max(128),
            given => Some(given).filter(|it| it.is_multiple_of(8))?,
        };
        // Up to 7 elements at the end are stored as they are.
        let (shuffled, rest) = out.get_mut(..len)?.split_at_mut(len - len % (8 * width));
        let mut planes = Vec::new();
        for elements in shuffled.chunks_mut(block.checked_mul(width)?) {
            if self.compressor.is_none() {
                unshuffle_block(bytes.split_off(..elements.len())?, width, elements);
                continue;
            }
            let stored_len = take(&mut bytes, 4)?;
            planes.resize(elements.len(), 0);
            expand(bytes.split_off(..stored_len)?, &mut planes)
                .filter(|&it| it == elements.len())?;
            unshuffle_block(&planes, width, elements);
        }
        rest.copy_from_slice(bytes.get(..rest.len())?);
        Some(len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bit_returns_to_its_element() {
        let elements = Vec::from_iter((0..19 * 2).map(|at| (at * 37 + 5) as u8));
        let mut stored = vec![0; 32];
        for (element, bit) in (0..16).flat_map(|element| (0..16).map(move |bit| (element, bit))) {
            stored[bit * 2 + element / 8] |=
                (elements[2 * element + bit / 8] >> (bit % 8) & 1) << (element % 8);
        }
        stored.extend(&elements[32..]);
        let (filter, mut out) = (
            Bitshuffle {
                width: 2,
                block: 0,
                compressor: None,
            },
            vec![0; 38],
        );
        assert_eq!(filter.undo(&stored, &mut out, |_, _| None), Some(38));
        assert_eq!(out, elements);
    }
}
