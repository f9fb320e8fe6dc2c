//! The footer: the schema, and where each column of each group of rows lies.

use std::ops::Range;

use super::schema::{self, LeafColumn, SchemaField, unsound_footer};
use super::thrift::ThriftCursor;
use super::{MAGIC, arrow};
use crate::error::{About, Result, fail};
use crate::labels::{Attribute, Attributes};
use crate::layout::check_shape;
use crate::phrases::size;
use crate::storage::Storage;

const LONGEST_FOOTER: usize = 256 << 20;
/// The keys under which Arrow and pandas repeat the schema for themselves.
const PRIVATE_KEYS: [&str; 2] = [ARROW_SCHEMA, "pandas"];
const ARROW_SCHEMA: &str = "ARROW:schema";

/// The pages of one column in one group of rows.
#[derive(Default)]
pub struct ColumnChunk {
    pub bytes: Range<usize>,
    /// Parquet's number for the compressor.
    pub codec: i64,
    /// The values, and one for each null or empty list.
    pub entries: usize,
    /// How many of the entries are no values, if the writer has said.
    pub nulls: Option<usize>,
    /// Whether the pages lie in another file.
    pub is_elsewhere: bool,
}

/// Some consecutive rows.
#[derive(Default)]
pub struct RowGroup {
    pub rows: usize,
    /// One for each column.
    pub chunks: Vec<ColumnChunk>,
}

/// All that a file says of itself.
pub struct Footer {
    pub columns: Vec<LeafColumn>,
    pub rows: usize,
    /// No group is empty.
    pub groups: Vec<RowGroup>,
    pub attributes: Attributes,
}

impl ColumnChunk {
    fn read(cursor: &mut ThriftCursor) -> Option<Self> {
        let mut chunk = Self::default();
        cursor.fields(|cursor, number, kind| match number {
            1 => cursor
                .text()
                .map(|path| chunk.is_elsewhere = !path.is_empty()),
            3 => chunk.read_metadata(cursor),
            _ => cursor.skip(kind),
        })?;
        Some(chunk)
    }

    fn read_metadata(&mut self, cursor: &mut ThriftCursor) -> Option<()> {
        let (mut len, mut data_start, mut dictionary_start) = (0, 0, 0);
        cursor.fields(|cursor, number, kind| {
            match number {
                4 => self.codec = cursor.integer()?,
                5 => self.entries = cursor.size()?,
                7 => len = cursor.size()?,
                9 => data_start = cursor.size()?,
                11 => dictionary_start = cursor.size()?,
                12 => cursor.fields(|cursor, number, kind| match number {
                    3 => cursor.size().map(|nulls| self.nulls = Some(nulls)),
                    _ => cursor.skip(kind),
                })?,
                _ => cursor.skip(kind)?,
            }
            Some(())
        })?;
        // Some writers give 0 where there is no dictionary.
        let start = match dictionary_start {
            0 => data_start,
            _ => dictionary_start.min(data_start),
        };
        self.bytes = start..start.checked_add(len)?;
        Some(())
    }
}

impl RowGroup {
    fn read(cursor: &mut ThriftCursor) -> Option<Self> {
        let mut group = Self::default();
        cursor.fields(|cursor, number, kind| {
            match number {
                1 => group.chunks = cursor.list(ColumnChunk::read)?,
                3 => group.rows = cursor.size()?,
                _ => cursor.skip(kind)?,
            }
            Some(())
        })?;
        Some(group)
    }
}

fn key_and_value(cursor: &mut ThriftCursor) -> Option<(String, Attribute)> {
    let (mut key, mut value) = Default::default();
    cursor.fields(|cursor, number, kind| match number {
        1 => cursor.text().map(|text| key = text),
        2 => cursor.text().map(|text| value = text),
        _ => cursor.skip(kind),
    })?;
    Some((key, Attribute::Texts(vec![value])))
}

impl Footer {
    /// Reads the end of a file, which `name` stands for in messages.
    pub fn read(name: &str, file: &Storage) -> Result<Self> {
        let end = file.len().saturating_sub(4 + MAGIC.len());
        let tail = file.read_vec(end..file.len())?;
        let len = match tail.split_first_chunk() {
            Some((&len, MAGIC)) => u32::from_le_bytes(len) as usize,
            Some((_, b"PARE")) => {
                fail!(Unsupported, "{name} is encrypted, which tensor cannot read")
            }
            _ => fail!(
                Damaged,
                "{name} is cut short: it does not end as a Parquet file does"
            ),
        };
        let start = end
            .checked_sub(len)
            .ok_or_else(unsound_footer)
            .about(name)?;
        if len > LONGEST_FOOTER {
            let [len, most] = [len, LONGEST_FOOTER].map(size);
            fail!(Limit, "{name} has a footer of {len}; the limit is {most}");
        }
        Self::parse(&mut ThriftCursor(&file.read_vec(start..end)?), start).about(name)
    }

    /// The pages all lie before `data_end`.
    fn parse(cursor: &mut ThriftCursor, data_end: usize) -> Result<Self> {
        let (mut fields, mut rows, mut groups, mut attributes) = (vec![], 0, vec![], vec![]);
        let parsed = cursor.fields(|cursor, number, kind| {
            match number {
                2 => fields = cursor.list(SchemaField::read)?,
                3 => rows = cursor.size()?,
                4 => groups = cursor.list(RowGroup::read)?,
                5 => attributes = cursor.list(key_and_value)?,
                _ => cursor.skip(kind)?,
            }
            Some(())
        });
        parsed.ok_or_else(unsound_footer)?;
        check_shape(&[rows])?;
        groups.retain(|group| group.rows > 0);
        let (mut columns, mut attributes) = (schema::columns(&fields)?, Attributes(attributes));
        let durations = attributes
            .text(ARROW_SCHEMA)
            .and_then(arrow::duration_units);
        if let Some(durations) = durations.filter(|it| it.len() == columns.len()) {
            for (column, unit) in columns.iter_mut().zip(durations) {
                column.units = column.units.or(unit);
            }
        }
        attributes.remove(&PRIVATE_KEYS);
        let is_sound = |group: &RowGroup| {
            let fits = |chunk: &ColumnChunk| chunk.is_elsewhere || chunk.bytes.end <= data_end;
            group.chunks.len() == columns.len() && group.chunks.iter().all(fits)
        };
        let counted = groups
            .iter()
            .try_fold(0usize, |sum, it| sum.checked_add(it.rows));
        if counted != Some(rows) || !groups.iter().all(is_sound) {
            return Err(unsound_footer());
        }
        Ok(Self {
            columns,
            rows,
            groups,
            attributes,
        })
    }
}
