//! The directories of a TIFF file, and the values of their tags.

use std::collections::HashSet;

use crate::dtype::ByteOrder;
use crate::error::{Error, Result, error, fail};
use crate::storage::Storage;

const MOST_DIRECTORIES: usize = 1_000_000;
/// Of a text, only so much is looked at.
const LONGEST_TEXT: usize = 1 << 20;

/// The unsigned numbers of one tag, where they lie.
#[derive(Clone)]
pub struct Values {
    bytes: Storage,
    width: usize,
    order: ByteOrder,
}

pub struct Directory<'a> {
    file: &'a Storage,
    pub order: ByteOrder,
    /// The bytes of an offset, which BigTIFF doubles.
    word: usize,
    start: usize,
    entries: Vec<u8>,
}

fn cut_short() -> Error {
    error!(
        Damaged,
        "it is cut short or damaged: a part of it lies beyond its end"
    )
}

pub fn part(file: &Storage, start: usize, len: usize) -> Result<Storage> {
    let end = start.checked_add(len).filter(|&end| end <= file.len());
    Ok(file.part(start..end.ok_or_else(cut_short)?))
}

fn number(bytes: &[u8], order: ByteOrder) -> usize {
    let append = |number: usize, byte: &u8| number << 8 | usize::from(*byte);
    match order {
        ByteOrder::Big => bytes.iter().fold(0, append),
        ByteOrder::Little => bytes.iter().rev().fold(0, append),
    }
}

impl Values {
    pub fn len(&self) -> usize {
        self.bytes.len() / self.width
    }

    pub fn get(&self, at: usize) -> Result<usize> {
        let bytes = part(&self.bytes, at.saturating_mul(self.width), self.width)?;
        Ok(number(&bytes.read_vec(0..self.width)?, self.order))
    }

    pub fn all(&self) -> Result<Vec<usize>> {
        let bytes = self.bytes.read_vec(0..self.bytes.len())?;
        Ok(bytes
            .chunks_exact(self.width)
            .map(|it| number(it, self.order))
            .collect())
    }
}

impl Directory<'_> {
    /// Visits them in the order of their chain.
    pub fn each(file: &Storage, mut visit: impl FnMut(Directory) -> Result<()>) -> Result<()> {
        let (order, word) = match file.read_vec(0..4)?[..] {
            [b'I', b'I', version @ (42 | 43), 0] => (ByteOrder::Little, version),
            [b'M', b'M', 0, version @ (42 | 43)] => (ByteOrder::Big, version),
            _ => fail!(Damaged, "it is no TIFF file"),
        };
        let (word, count_width) = if word == 42 { (4, 2) } else { (8, 8) };
        let read = |start: usize, len: usize| part(file, start, len)?.read_vec(0..len);
        let (mut next, mut seen) = (number(&read(word, word)?, order), HashSet::new());
        while next != 0 {
            if !seen.insert(next) || seen.len() > MOST_DIRECTORIES {
                fail!(
                    Limit,
                    "its pages go round in a circle, or are over the limit of {MOST_DIRECTORIES}"
                );
            }
            let count = number(&read(next, count_width)?, order).min(u16::MAX.into());
            let (start, len) = (next + count_width, count * (4 + 2 * word));
            let mut entries = read(start, len + word)?;
            next = number(&entries.split_off(len), order);
            visit(Directory {
                file,
                order,
                word,
                start,
                entries,
            })?;
        }
        Ok(())
    }

    pub fn values(&self, tag: u16) -> Result<Option<Values>> {
        let (order, word, size) = (self.order, self.word, 4 + 2 * self.word);
        let mut entries = self.entries.chunks_exact(size).enumerate();
        let Some((at, entry)) = entries.find(|(_, it)| number(&it[..2], order) == usize::from(tag))
        else {
            return Ok(None);
        };
        let width = match number(&entry[2..4], order) {
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            4 | 9 | 13 => 4,
            16..=18 => 8,
            _ => fail!(Damaged, "its tag {tag} is of the wrong type"),
        };
        let (len, field) = (
            number(&entry[4..4 + word], order).saturating_mul(width),
            &entry[4 + word..],
        );
        let start = if len <= word {
            self.start + at * size + 4 + word
        } else {
            number(field, order)
        };
        Ok(Some(Values {
            bytes: part(self.file, start, len)?,
            width,
            order,
        }))
    }

    /// How many values a tag has, of whatever type.
    pub fn count(&self, tag: u16) -> usize {
        let mut entries = self.entries.chunks_exact(4 + 2 * self.word);
        let entry = entries.find(|it| number(&it[..2], self.order) == usize::from(tag));
        entry.map_or(0, |it| number(&it[4..4 + self.word], self.order))
    }

    /// The first value of a tag.
    pub fn number(&self, tag: u16) -> Result<Option<usize>> {
        self.values(tag)?.map(|values| values.get(0)).transpose()
    }

    pub fn text(&self, tag: u16) -> Result<String> {
        let bytes = self
            .values(tag)?
            .map(|it| it.bytes.read_vec(0..LONGEST_TEXT))
            .transpose()?;
        Ok(String::from_utf8_lossy(&bytes.unwrap_or_default())
            .trim_end_matches('\0')
            .into())
    }
}
