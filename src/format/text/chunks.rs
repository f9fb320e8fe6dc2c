//! Parsing long text on every core: chunks are cut and committed in order, and parsed in parallel
//! between.

use super::Text;
use crate::engine::Engine;
use crate::engine::executor::{self, Flow};
use crate::error::Result;
use crate::os::Buffer;

/// The most bytes in a name of JSON. No program writes a longer number either.
pub const LONGEST_WORD: usize = 64 << 10;

/// A chunk and what is parsed from it stay in L2.
const USUAL_CHUNK: usize = 256 << 10;
const FIRST_CHUNK: usize = 1 << 10;

/// What parsing may hold for each byte of text: a value of eight bytes and a mark of twelve for
/// every two.
const GROWTH: usize = 16;

/// The longest stretch of text without a place to cut it. No chunk is longer unless it must be, so
/// whether a text passes does not depend on the budget.
#[derive(Clone, Copy)]
pub struct Limit {
    pub bytes: usize,
    /// What such a stretch is, for the error.
    pub what: &'static str,
}

impl Limit {
    /// For text that can be cut between any two values.
    pub const WORD: Self = Self {
        bytes: USUAL_CHUNK,
        what: "a value or comment",
    };
}

/// A stretch of text that can be parsed by itself. `offset` is its place in the whole.
pub struct TextChunk<'a> {
    pub offset: usize,
    pub text: &'a [u8],
    /// The byte before this chunk, unless it is the first.
    pub follows: Option<u8>,
    pub is_last: bool,
}

struct ChunkPlace {
    offset: usize,
    len: usize,
    follows: Option<u8>,
}

/// Has `parse` see each chunk from `start` on, in parallel, and `commit` each result, in order,
/// until that breaks off. `cut` gives the length of the longest prefix that can be parsed by
/// itself, if there is one.
pub fn parse_chunks<P: Default>(
    engine: &Engine,
    text: &Text,
    start: usize,
    limit: Limit,
    cut: impl Fn(&[u8]) -> Option<usize> + Sync,
    parse: impl Fn(&TextChunk, &mut P) + Sync,
    mut commit: impl FnMut(&TextChunk, &P) -> Result<Flow> + Send,
) -> Result<()> {
    let usual = engine.budget.buffer_limit(GROWTH).min(USUAL_CHUNK);
    let (mut at, mut follows, mut size, mut finished) =
        (start, None, FIRST_CHUNK.min(usual), false);
    let progress = engine.progress(Some("parsing"), Some(text.len() - start));
    fn chunk<'a>(
        text: &Text,
        buffer: &'a Buffer,
        &ChunkPlace {
            offset,
            len,
            follows,
        }: &ChunkPlace,
    ) -> TextChunk<'a> {
        TextChunk {
            offset,
            text: &buffer[..len],
            follows,
            is_last: offset + len == text.len(),
        }
    }
    // What is parsed may end long before the text does. So chunks start small, and threads only
    // once they have grown.
    for workers in [1, engine.budget.threads] {
        let claim = |(buffer, _): &mut (Buffer, P)| {
            if at == text.len() || (workers < engine.budget.threads && size == usual) {
                return Ok(None);
            }
            let mut wanted = size;
            let len = loop {
                buffer.reset(wanted.min(text.len() - at));
                text.bytes.read_at(buffer, at)?;
                match if at + buffer.len() == text.len() {
                    Some(buffer.len())
                } else {
                    cut(buffer)
                } {
                    Some(len) => break len,
                    None if wanted >= limit.bytes => {
                        let Limit { bytes, what } = limit;
                        let problem = format!("{what} is longer than {bytes} bytes");
                        return Err(text.error_at(at, problem));
                    }
                    None => wanted = (wanted * 2).min(limit.bytes),
                }
            };
            let extent = ChunkPlace {
                offset: at,
                len,
                follows,
            };
            (at, follows, size) = (at + len, Some(buffer[len - 1]), (size * 4).min(usual));
            Ok(Some(extent))
        };
        let work = |(buffer, parsed): &mut (Buffer, P), extent: &ChunkPlace| {
            parse(&chunk(text, buffer, extent), parsed);
            Ok(())
        };
        let mut finish = |(buffer, parsed): &mut (Buffer, P), extent: &ChunkPlace| {
            progress.advance(extent.len);
            commit(&chunk(text, buffer, extent), parsed).inspect(|flow| finished = flow.is_break())
        };
        executor::run(workers, Default::default, claim, work, Some(&mut finish))?;
        if finished || at == text.len() {
            break;
        }
    }
    Ok(())
}
