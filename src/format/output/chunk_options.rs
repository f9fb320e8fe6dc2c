//! `--chunks` and `--codec`, as every chunked format understands them.

use std::collections::HashSet;

use crate::error::{Result, fail};
use crate::format::codec::Compression;
use crate::layout::{Dims, check_shape, count};
use crate::phrases::{counted_axes, listed, size};

/// Blosc and most readers take no more.
const LARGEST_CHUNK: usize = (2 << 30) - 64;

/// What the command line says about the chunks of a format of one file.
#[derive(Debug, Clone, Default)]
pub struct ChunkOptions {
    /// A length of -1 is all of its axis.
    pub shape: Option<Vec<i64>>,
    pub compression: Option<Compression>,
}

impl ChunkOptions {
    /// The compression that was asked for, or else that of the input, from its encoding.
    pub fn compression_or_like(
        &self,
        compressors: Option<&str>,
        level: Option<i32>,
    ) -> Compression {
        self.compression
            .unwrap_or_else(|| Compression::like(compressors.unwrap_or_default(), level))
    }
}

/// The shape that an option's lengths give for an array of the shape `whole`. `None` if they are for
/// another rank.
pub fn resolve_lengths(
    option: &str,
    lengths: Option<&[i64]>,
    whole: &[usize],
) -> Result<Option<Dims>> {
    let Some(lengths) = lengths.filter(|it| it.len() == whole.len()) else {
        return Ok(None);
    };
    let side = |(&side, &len): (&i64, &usize)| match side {
        -1 => Ok(len.max(1)),
        1.. => Ok(side as usize),
        _ => fail!(
            "{option} {} may have only lengths of 1 or more, and -1 for a whole axis",
            listed(lengths)
        ),
    };
    let shape: Dims = lengths.iter().zip(whole).map(side).collect::<Result<_>>()?;
    check_shape(&shape).map(|()| Some(shape))
}

/// In a collection, an option's lengths are for the arrays of their rank, and there must be some.
pub fn check_rank(option: &str, lengths: Option<&[i64]>, ranks: &HashSet<usize>) -> Result<()> {
    if let Some(lengths) = lengths.filter(|it| !ranks.contains(&it.len())) {
        let most = ranks.iter().max().unwrap_or(&0);
        fail!(
            "{option} has {}, but the result has {most}",
            counted_axes(lengths.len())
        );
    }
    Ok(())
}

/// Fails if a chunk of elements of `width` bytes is too large to be read.
pub fn check_chunk_size(chunk: &[usize], width: usize) -> Result<()> {
    let bytes = count(chunk).saturating_mul(width);
    if bytes > LARGEST_CHUNK {
        fail!(
            Limit,
            "chunks of {} take {}; the limit is 2 GiB",
            listed(chunk),
            size(bytes)
        );
    }
    Ok(())
}
