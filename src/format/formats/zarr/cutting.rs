//! How an array that is written is cut into chunks and shards. It depends on nothing but the array
//! and the options, so every run cuts alike.

use super::conventions::stored_numbers;
use crate::error::{Result, fail};
use crate::format::ZarrOptions;
use crate::format::output::chunk_options::{check_chunk_size, resolve_lengths};
use crate::labels::Array;
use crate::layout::{Dims, Tiles, count};
use crate::phrases::listed;

/// Large enough to be worth a request to an object store, and small enough to stay in cache.
const USUAL_BYTES: usize = 4 << 20;
/// The chunks of an input are kept if they have such a size.
const KEPT_BYTES: std::ops::RangeInclusive<usize> = 64 << 10..=16 << 20;
const MOST_CHUNKS_IN_A_SHARD: usize = 1 << 20;

/// The shapes of an array's chunks, and of its shards if it has any.
pub struct Cutting {
    pub chunk: Dims,
    pub shard: Option<Dims>,
}

/// The longest sides are halved, from powers of two, until it is small enough.
fn usual_chunk(shape: &[usize], width: usize) -> Dims {
    let mut chunk = Dims::from_iter(shape.iter().map(|&len| len.max(1)));
    while count(&chunk) * width > USUAL_BYTES
        && let Some(longest) = chunk.iter_mut().rev().max()
    {
        *longest = longest.next_power_of_two() / 2;
    }
    chunk
}

impl Cutting {
    /// Follows `--chunks` and `--shards`, or else keeps the input's chunks if they have a good size. Strings
    /// are one chunk.
    pub fn of(array: &Array, options: &ZarrOptions) -> Result<Self> {
        let (shape, encoding) = (array.shape(), &array.labels().encoding);
        if array.labels().is_text {
            let chunk = shape.iter().map(|&len| len.max(1)).collect();
            return Ok(Self { chunk, shard: None });
        }
        let width = stored_numbers(array).dtype().width();
        let given = resolve_lengths("--chunks", options.chunks.as_deref(), shape)?;
        let mut whole_chunks = Dims::from_slice(shape);
        for (len, &side) in whole_chunks.iter_mut().zip(given.iter().flatten()) {
            *len = (*len).max(1).next_multiple_of(side);
        }
        let shard = resolve_lengths("--shards", options.shards.as_deref(), &whole_chunks)?;
        let inherited = encoding.chunks.clone();
        let chunk = match (given, &shard) {
            (Some(given), _) => given,
            (None, Some(shard)) => {
                let usual = usual_chunk(shard, width);
                let divisor = |(&most, len): (&usize, &usize)| {
                    (1..=most).rfind(|&side| len.is_multiple_of(side))
                };
                usual.iter().zip(shard).filter_map(divisor).collect()
            }
            (None, None) => inherited
                .filter(|chunk| KEPT_BYTES.contains(&(count(chunk) * width)))
                .unwrap_or_else(|| usual_chunk(shape, width)),
        };
        check_chunk_size(&chunk, width)?;
        if let Some(shard) = &shard {
            if shard
                .iter()
                .zip(&chunk)
                .any(|(len, &side)| !len.is_multiple_of(side))
            {
                fail!(
                    "--shards {} is not made of whole chunks of {}",
                    listed(shard),
                    listed(&chunk)
                );
            }
            if count(&Tiles::grid_of(shard, &chunk)) > MOST_CHUNKS_IN_A_SHARD {
                fail!(
                    Limit,
                    "--shards {} holds over {MOST_CHUNKS_IN_A_SHARD} chunks, which is the limit",
                    listed(shard)
                );
            }
        }
        Ok(Self { chunk, shard })
    }

    /// The shape of what one file holds.
    pub fn file(&self) -> &Dims {
        self.shard.as_ref().unwrap_or(&self.chunk)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_usual_chunk_is_about_as_long_on_every_long_axis() {
        for (shape, chunk) in [
            (&[8192, 8192][..], &[1024, 1024][..]),
            (&[100, 3], &[100, 3]),
            (&[0, 5], &[1, 5]),
            (&[10_000_000, 3], &[262_144, 3]),
            (&[365, 721, 1440], &[64, 128, 128]),
        ] {
            assert_eq!(super::usual_chunk(shape, 4)[..], *chunk);
        }
    }
}
