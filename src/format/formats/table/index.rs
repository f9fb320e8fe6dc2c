//! The index column that pandas and R write. It is no part of the tensor, but `diff` must not pair the
//! rows of two tables that list the same names in another order.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::dialect::Dialect;
use super::lines::{parse_lines, pieces};
use crate::engine::{Engine, executor::Flow};
use crate::error::Result;
use crate::format::text::cells::Splitter;
use crate::format::text::{Text, TextChunk};
use crate::labels::RowNames;

fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Digests the first cell of each row, in a pass of its own over the text.
pub fn digest(engine: &Engine, text: &Text, dialect: &Dialect) -> Result<RowNames> {
    let syntax = dialect.syntax;
    let hash_names = |chunk: &TextChunk, hashes: &mut Vec<u64>| {
        let mut splitter = Splitter::new(syntax.separator);
        hashes.clear();
        for piece in pieces(chunk, syntax).filter(|piece| piece.edges.begins) {
            let cells = splitter.split(syntax.content(piece.text, piece.edges));
            hashes.extend(cells.iter().next().filter(|it| !it.is_empty()).map(hash_of));
        }
    };
    let mut names = RowNames::default();
    parse_lines(
        engine,
        text,
        dialect.start,
        syntax,
        hash_names,
        |_, hashes| {
            for &name in hashes {
                names.in_order = hash_of((names.in_order, name));
                names.in_any_order = names.in_any_order.wrapping_add(name);
            }
            Ok(Flow::Continue(()))
        },
    )?;
    Ok(names)
}
