//! The body of a table as lines, a chunk at a time on every core.
//!
//! Chunks end at line ends. A very long line of numbers is also cut after a separator, and comes in
//! pieces. What a line means never depends on where it was cut.

use memchr::{memchr, memchr2, memchr3, memrchr2};

use crate::engine::{Engine, executor::Flow};
use crate::error::Result;
use crate::format::text::cells::{Edges, Separator, Splitter, Syntax};
use crate::format::text::{LONGEST_WORD, Limit, Text, TextChunk, parse_chunks};

/// Columns are picked from whole rows, so each must fit in memory.
pub const WHOLE_ROW: Limit = Limit {
    bytes: 4 << 20,
    what: "with --columns, a row or a cell in quotes",
};

/// A line, or the part of a very long one that lies in one chunk.
#[derive(Clone, Copy)]
pub struct LinePiece<'a> {
    /// Within the chunk.
    pub offset: usize,
    pub text: &'a [u8],
    pub edges: Edges,
}

/// Where the first row ends: at the first line end, unless that is in a quoted cell of text.
#[inline(always)]
pub fn row_end(bytes: &[u8], syntax: Syntax) -> Option<usize> {
    let line_end = memchr2(b'\n', b'\r', bytes)?;
    match syntax.separator {
        Separator::Byte(separator) if syntax.has_text && !syntax.is_comment(&bytes[..line_end]) => {
            unquoted_line_end(bytes, separator)
        }
        _ => Some(line_end),
    }
}

fn unquoted_line_end(bytes: &[u8], separator: u8) -> Option<usize> {
    let (mut at, mut after_quotes) = (0, 0);
    loop {
        at += memchr3(b'\n', b'\r', b'"', &bytes[at..])?;
        if bytes[at] != b'"' {
            return Some(at);
        }
        // A quote that follows other text, as in 5", opens nothing. One that is doubled reopens.
        let opens = at == after_quotes || bytes[at - 1] == separator;
        at += 1;
        if opens {
            at += memchr(b'"', &bytes[at..])? + 1;
            after_quotes = at;
        }
    }
}

/// The length of the longest prefix that can be parsed by itself.
fn cut(bytes: &[u8], syntax: Syntax) -> Option<usize> {
    if syntax.has_text && memchr(b'"', bytes).is_some() {
        let next_start = |&start: &usize| Some(start + row_end(&bytes[start..], syntax)? + 1);
        return std::iter::successors(next_start(&0), next_start).last();
    }
    match memrchr2(b'\n', b'\r', bytes) {
        Some(line_end) => Some(line_end + 1),
        None if syntax.has_text || bytes.len() < LONGEST_WORD => None,
        None => cut_within_line(bytes, syntax),
    }
}

fn cut_within_line(bytes: &[u8], syntax: Syntax) -> Option<usize> {
    let separates = |byte: u8| syntax.separator.matches(byte);
    let unframed = Syntax {
        is_framed: false,
        ..syntax
    };
    // Something must follow the cut, or a last empty cell would have no chunk to be in.
    let mut content = unframed.content(&bytes[..bytes.len() - 1], Edges::BOTH);
    if syntax.is_framed {
        // The last pipe may be the frame's.
        content = &content[..memchr::memrchr(b'|', content)?];
    }
    let is_empty_so_far = (content.iter()).all(|&byte| separates(byte) || b" \"".contains(&byte));
    if is_empty_so_far && bytes.len() < Limit::WORD.bytes {
        // A line without values is known as one only if it is seen whole.
        return None;
    }
    let mut in_quotes = memchr::memchr_iter(b'"', content).count() % 2 == 1;
    let last = content.iter().rposition(|&byte| {
        in_quotes ^= byte == b'"';
        !in_quotes && separates(byte)
    });
    last.map(|last| last + 1)
}

/// Has `parse` see each chunk from `start` on, in parallel, and `commit` each result, in order.
pub fn parse_lines<P: Default>(
    engine: &Engine,
    text: &Text,
    start: usize,
    syntax: Syntax,
    parse: impl Fn(&TextChunk, &mut P) + Sync,
    commit: impl FnMut(&TextChunk, &P) -> Result<Flow> + Send,
) -> Result<()> {
    let limit = if syntax.has_text {
        WHOLE_ROW
    } else {
        Limit::WORD
    };
    let cut = |bytes: &[u8]| cut(bytes, syntax);
    parse_chunks(engine, text, start, limit, cut, parse, commit)
}

/// The lines of a chunk, without their line ends or the separator at which one was cut.
#[inline(always)]
pub fn pieces<'a>(chunk: &'a TextChunk, syntax: Syntax) -> impl Iterator<Item = LinePiece<'a>> {
    let text = chunk.text;
    let mut at = usize::from(chunk.follows == Some(b'\r') && text.starts_with(b"\n"));
    std::iter::from_fn(move || {
        let (offset, rest) = (at, text.get(at..).filter(|rest| !rest.is_empty())?);
        let end = row_end(rest, syntax);
        let edges = Edges {
            begins: offset > 0 || matches!(chunk.follows, None | Some(b'\n' | b'\r')),
            ends: end.is_some() || chunk.is_last,
        };
        let len = end.unwrap_or(rest.len() - usize::from(!edges.ends));
        at += len + 1 + usize::from(rest[len..].starts_with(b"\r\n"));
        Some(LinePiece {
            offset,
            text: &rest[..len],
            edges,
        })
    })
}

/// Whether every line from `start` on that holds anything ends with a separator.
pub fn all_end_with_separator(
    engine: &Engine,
    text: &Text,
    start: usize,
    syntax: Syntax,
) -> Result<bool> {
    let judge = |chunk: &TextChunk, all: &mut bool| {
        let mut splitter = Splitter::new(syntax.separator);
        let mut last_pieces = pieces(chunk, syntax).filter(|piece| piece.edges.ends);
        *all = last_pieces.all(|piece| {
            let content = syntax.content(piece.text, piece.edges);
            content.last() == Some(&syntax.separator.byte()) || splitter.split(content).ends_empty()
        });
    };
    let mut all = true;
    parse_lines(engine, text, start, syntax, judge, |_, &in_chunk| {
        all = in_chunk;
        Ok(match all {
            true => Flow::Continue(()),
            false => Flow::Break(()),
        })
    })?;
    Ok(all)
}
