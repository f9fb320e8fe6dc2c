//! The directories of a TIFF file, and the values of their tags.

use crate::dtype::ByteOrder;
use crate::error::{Result, fail};
use crate::storage::Storage;

/// An OME description lists every plane, so it can be long.
const LONGEST_TEXT: usize = 256 << 20;
/// The tags of all pages may come to so many bytes, and so many more for each byte of the file.
const LEAST_TAG_BYTES: usize = 16 << 20;
const TAG_BYTES_PER_BYTE: usize = 4;

/// The unsigned numbers of one tag, where they lie.
#[derive(Clone)]
pub struct TagValues {
    bytes: Storage,
    width: usize,
    order: ByteOrder,
}

/// The bytes of a TIFF file, with what its header says about how to read them.
pub struct TiffBytes {
    pub bytes: Storage,
    pub order: ByteOrder,
    /// The bytes of an offset, which BigTIFF doubles.
    word: usize,
    /// Where the chain of directories begins.
    pub first: usize,
}

/// An image file directory: the tags of one page.
pub struct Directory<'a> {
    pub container: &'a TiffBytes,
    /// Where the first entry lies.
    start: usize,
    entries: Vec<u8>,
    /// Where the next directory of the chain lies, or 0.
    pub next: usize,
}

/// The `len` bytes at `start`, which must all exist.
pub fn part(file: &Storage, start: usize, len: usize) -> Result<Storage> {
    match start.checked_add(len) {
        Some(end) if end <= file.len() => Ok(file.part(start..end)),
        _ => fail!(
            Damaged,
            "it is cut short or damaged: a part of it lies beyond its end"
        ),
    }
}

/// Reads bytes as text, without the zeros that end it.
pub fn text(bytes: &Storage) -> Result<String> {
    if bytes.len() > LONGEST_TEXT {
        fail!(Limit, "it has a text over the limit of 256 MiB");
    }
    let bytes = bytes.read_vec(0..bytes.len())?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .into())
}

impl TagValues {
    /// How many values the tag has.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.width
    }

    /// Reads one value. An index beyond the last is damage.
    pub fn get(&self, at: usize) -> Result<usize> {
        let bytes = part(&self.bytes, at.saturating_mul(self.width), self.width)?;
        Ok(self.order.unsigned(&bytes.read_vec(0..self.width)?))
    }

    /// Reads all the values, which take up to eight times their bytes in the file.
    pub fn all(&self) -> Result<Vec<usize>> {
        let bytes = self.bytes.read_vec(0..self.bytes.len())?;
        Ok(bytes
            .chunks_exact(self.width)
            .map(|it| self.order.unsigned(it))
            .collect())
    }
}

impl TiffBytes {
    /// Reads the header.
    pub fn open(bytes: Storage) -> Result<Self> {
        let (order, version) = match bytes.read_vec(0..4)?[..] {
            [b'I', b'I', version @ (42 | 43), 0] => (ByteOrder::Little, version),
            [b'M', b'M', 0, version @ (42 | 43)] => (ByteOrder::Big, version),
            _ => fail!(Damaged, "it is no TIFF file"),
        };
        let word = if version == 42 { 4 } else { 8 };
        let first = order.unsigned(&part(&bytes, word, word)?.read_vec(0..word)?);
        Ok(Self {
            bytes,
            order,
            word,
            first,
        })
    }

    /// The unsigned number of `width` bytes at an offset.
    pub fn number_at(&self, offset: usize, width: usize) -> Result<usize> {
        let bytes = part(&self.bytes, offset, width)?.read_vec(0..width)?;
        Ok(self.order.unsigned(&bytes))
    }

    /// Reads the directory at an offset.
    pub fn directory(&self, offset: usize) -> Result<Directory<'_>> {
        let count_width = if self.word == 4 { 2 } else { 8 };
        let count = self.number_at(offset, count_width)?.min(u16::MAX.into());
        let (start, len) = (offset + count_width, count * self.entry_bytes());
        let mut entries =
            part(&self.bytes, start, len + self.word)?.read_vec(0..len + self.word)?;
        let next = self.order.unsigned(&entries.split_off(len));
        Ok(Directory {
            container: self,
            start,
            entries,
            next,
        })
    }

    fn entry_bytes(&self) -> usize {
        4 + 2 * self.word
    }

    /// Fails if so many bytes of tags are more than a sound file has. Pages may share the values of their
    /// tags, so a small file could otherwise take any time and memory.
    pub fn check_tag_bytes(&self, bytes: usize) -> Result<()> {
        if bytes.saturating_sub(LEAST_TAG_BYTES) / TAG_BYTES_PER_BYTE > self.bytes.len() {
            fail!(
                Limit,
                "its pages repeat their tags to over {TAG_BYTES_PER_BYTE} times the file's size, which is the limit"
            );
        }
        Ok(())
    }
}

impl Directory<'_> {
    /// The entries that have a tag, each with its offset in the file.
    fn entries(&self, tag: u16) -> impl Iterator<Item = (usize, &[u8])> {
        let size = self.container.entry_bytes();
        let placed = (self.start..).step_by(size).zip(self.entries.chunks(size));
        placed.filter(move |(_, entry)| {
            self.container.order.unsigned(&entry[..2]) == usize::from(tag)
        })
    }

    fn values_of(&self, tag: u16, (offset, entry): (usize, &[u8])) -> Result<TagValues> {
        let TiffBytes { order, word, .. } = *self.container;
        let width = match order.unsigned(&entry[2..4]) {
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            4 | 9 | 13 => 4,
            5 | 12 | 16..=18 => 8,
            _ => fail!(Damaged, "its tag {tag} is of the wrong type"),
        };
        let len = order.unsigned(&entry[4..4 + word]).saturating_mul(width);
        let start = match len <= word {
            true => offset + 4 + word,
            false => order.unsigned(&entry[4 + word..]),
        };
        Ok(TagValues {
            bytes: part(&self.container.bytes, start, len)?,
            width,
            order,
        })
    }

    /// The values of a tag, if the directory has the tag.
    pub fn values(&self, tag: u16) -> Result<Option<TagValues>> {
        let entry = self.entries(tag).next();
        entry.map(|entry| self.values_of(tag, entry)).transpose()
    }

    /// How many values a tag has, of whatever type.
    pub fn count(&self, tag: u16) -> usize {
        let TiffBytes { order, word, .. } = *self.container;
        let entry = self.entries(tag).next();
        entry.map_or(0, |(_, entry)| order.unsigned(&entry[4..4 + word]))
    }

    /// The bytes of the directory, and of the values of some tags as far as the file could hold them.
    pub fn bytes_with(&self, tags: &[u16]) -> usize {
        let entries = tags.iter().flat_map(|&tag| self.entries(tag));
        let values = entries.filter_map(|entry| self.values_of(0, entry).ok());
        values.fold(self.entries.len(), |sum, it| {
            sum.saturating_add(it.bytes.len())
        })
    }

    /// The offset of the structure that a maker's own tag points at.
    pub fn pointer(&self, tag: u16) -> Option<usize> {
        let (_, entry) = self.entries(tag).next()?;
        Some(
            self.container
                .order
                .unsigned(&entry[4 + self.container.word..]),
        )
    }

    /// The first value of a tag.
    pub fn number(&self, tag: u16) -> Result<Option<usize>> {
        self.values(tag)?.map(|values| values.get(0)).transpose()
    }

    /// The first few values of a tag of fractions or doubles. Empty if the tag is absent or of another type.
    pub fn reals(&self, tag: u16) -> Result<Vec<f64>> {
        const MOST: usize = 256;
        const FRACTION: usize = 5;
        const DOUBLE: usize = 12;
        let order = self.container.order;
        let entry = self.entries(tag).next();
        let kind = entry.map(|(_, entry)| order.unsigned(&entry[2..4]));
        let (Some(entry), Some(FRACTION | DOUBLE)) = (entry, kind) else {
            return Ok(Vec::new());
        };
        let bytes = self.values_of(tag, entry)?.bytes.read_vec(0..8 * MOST)?;
        let real = |bytes: &[u8]| match kind {
            Some(DOUBLE) => f64::from_bits(order.unsigned(bytes) as u64),
            _ => order.unsigned(&bytes[..4]) as f64 / order.unsigned(&bytes[4..]) as f64,
        };
        Ok(bytes.chunks_exact(8).map(real).collect())
    }

    /// The text of each entry with a tag. Micro-Manager writes two descriptions.
    pub fn texts(&self, tag: u16) -> Result<Vec<String>> {
        let read = |entry| text(&self.values_of(tag, entry)?.bytes);
        self.entries(tag).take(2).map(read).collect()
    }
}
