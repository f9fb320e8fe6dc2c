//! Image file directories as little-endian bytes, for TIFF and for BigTIFF.

/// The two sizes of offset that the format has.
#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Classic,
    Big,
}

/// The room that is left for the header, which is enough for either flavour.
pub const HEADER_BYTES: usize = 16;

/// The values of one tag.
#[derive(Clone)]
pub enum TagField {
    Shorts(Vec<u16>),
    Long(u32),
    /// Offsets or lengths, which are as wide as the flavour's.
    Words(Vec<usize>),
    Doubles(Vec<f64>),
    Text(String),
}

/// A tag's number and its values.
pub type Tag = (u16, TagField);

impl Flavour {
    /// The bytes of an offset.
    fn word_bytes(self) -> usize {
        match self {
            Self::Classic => 4,
            Self::Big => 8,
        }
    }

    fn word(self, number: usize) -> impl Iterator<Item = u8> {
        (number as u64)
            .to_le_bytes()
            .into_iter()
            .take(self.word_bytes())
    }

    /// The header of a file whose first directory lies at an offset.
    pub fn header(self, first: usize) -> Vec<u8> {
        let mut header = match self {
            Self::Classic => b"II\x2a\0".to_vec(),
            Self::Big => b"II\x2b\0\x08\0\0\0".to_vec(),
        };
        header.extend(self.word(first));
        header.resize(HEADER_BYTES, 0);
        header
    }

    /// The code of a field's type, the number of its values, and their bytes.
    fn encoded(self, field: &TagField) -> (u16, usize, Vec<u8>) {
        const ASCII: u16 = 2;
        const SHORT: u16 = 3;
        const LONG: u16 = 4;
        const DOUBLE: u16 = 12;
        const LONG8: u16 = 16;
        match field {
            TagField::Shorts(all) => (
                SHORT,
                all.len(),
                all.iter().flat_map(|it| it.to_le_bytes()).collect(),
            ),
            TagField::Long(number) => (LONG, 1, number.to_le_bytes().into()),
            TagField::Words(all) => {
                let code = if self == Self::Big { LONG8 } else { LONG };
                (
                    code,
                    all.len(),
                    all.iter().flat_map(|&it| self.word(it)).collect(),
                )
            }
            TagField::Doubles(all) => (
                DOUBLE,
                all.len(),
                all.iter().flat_map(|it| it.to_le_bytes()).collect(),
            ),
            TagField::Text(text) => (ASCII, text.len() + 1, [text.as_bytes(), &[0]].concat()),
        }
    }

    /// A directory that will lie at the even offset `start`, followed by the values that do not fit
    /// into its entries. Unless it is the last, the next directory comes straight after.
    pub fn directory(self, mut tags: Vec<Tag>, start: usize, is_last: bool) -> Vec<u8> {
        tags.sort_by_key(|tag| tag.0);
        let word = self.word_bytes();
        let count_bytes = if self == Self::Big { 8 } else { 2 };
        let values_start = start + count_bytes + tags.len() * (4 + 2 * word) + word;
        let mut entries = Vec::from_iter(self.word(tags.len()).take(count_bytes));
        let mut values = Vec::new();
        for (number, field) in &tags {
            let (code, count, mut bytes) = self.encoded(field);
            entries.extend([*number, code].into_iter().flat_map(u16::to_le_bytes));
            entries.extend(self.word(count));
            if bytes.len() <= word {
                bytes.resize(word, 0);
                entries.extend(bytes);
            } else {
                entries.extend(self.word(values_start + values.len()));
                values.extend(bytes);
                values.resize(values.len().next_multiple_of(2), 0);
            }
        }
        entries.extend(self.word(if is_last {
            0
        } else {
            values_start + values.len()
        }));
        [entries, values].concat()
    }
}
