//! A column of numbers, read as an array in chunks of whole rows.
//!
//! Pages have any lengths, and only their headers tell them. So the pages of a group of rows are listed
//! when one of its values is first needed, and a chunk decodes those that it overlaps.
//!
//! Integers with nulls become `float64`. That would round those of 64 bits, so these are read as packed
//! numbers with a fill value, which `diff` compares and a writer keeps exactly.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::footer::{ColumnChunk, Footer};
use super::page::{OpenPage, PageHeader, PageKind, unsound};
use super::schema::{LeafColumn, StoredValue};
use crate::dtype::{ByteOrder, DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::exec::DeclaredChunks;
use crate::format::codec::{self, Codec};
use crate::graph::Tensor;
use crate::labels::{Array, Attribute, Decoding, FILL_VALUE, Labels};
use crate::layout::check_shape;
use crate::os::Buffer;
use crate::storage::{Chunk, ReadChunk, Storage};

/// A chunk has about this many bytes, or those of a page if that is larger.
const CHUNK_BYTES: usize = 4 << 20;
/// The fill value of integers of 64 bits. It is none of the extremes, which data uses for its own marks.
const NULL_MARK: [u8; 8] = *b"null\0\0\0\x80";

/// The pages of a column in one group of rows.
struct GroupPages {
    dictionary: Option<PageHeader>,
    /// Each page of values, with the places of its elements among those of the group.
    data: Vec<(PageHeader, Range<usize>)>,
    /// How many pages, from the first on, some reader has undertaken to check the lists of.
    checked: AtomicUsize,
}

/// A column of numbers or of lists of them.
pub struct ColumnReader {
    label: String,
    file: Storage,
    footer: Arc<Footer>,
    number: usize,
    stored: StoredValue,
    dtype: DType,
    /// Whether a null is read as [`NULL_MARK`], and not as NaN.
    marks_nulls: bool,
    /// The elements of a row.
    row_len: usize,
    chunk_len: usize,
    /// For each group of rows: the row after its last, and its pages once they have been listed.
    groups: Vec<(usize, OnceLock<Result<GroupPages>>)>,
}

/// The error for a column of lists that is no matrix.
pub fn ragged() -> Error {
    error!(
        Unsupported,
        "its lists differ in length, so it is no array; --exclude leaves it out"
    )
}

/// How many of the levels are `wanted`.
fn count_of(levels: &[u8], wanted: u8) -> usize {
    // Sums of bytes are vectorised best.
    let count = |run: &[u8]| run.iter().map(|&it| u8::from(it == wanted)).sum::<u8>();
    levels.chunks(128).map(|run| usize::from(count(run))).sum()
}

impl ColumnReader {
    /// The column of this number. `label` is for messages.
    pub fn new(
        label: &str,
        file: Storage,
        footer: Arc<Footer>,
        number: usize,
        stored: StoredValue,
    ) -> Self {
        let ends = footer.groups.iter().scan(0, |end, group| {
            *end += group.rows;
            Some((*end, OnceLock::new()))
        });
        Self {
            groups: ends.collect(),
            label: label.into(),
            file,
            footer,
            number,
            stored,
            dtype: stored.dtype(),
            marks_nulls: false,
            row_len: 1,
            chunk_len: 0,
        }
    }

    fn column(&self) -> &LeafColumn {
        &self.footer.columns[self.number]
    }

    fn chunk(&self, group: usize) -> &ColumnChunk {
        &self.footer.groups[group].chunks[self.number]
    }

    fn codec(&self, group: usize) -> Result<Option<Codec>> {
        let name = match self.chunk(group).codec {
            0 => return Ok(None),
            1 => return Ok(Some(Codec::Snappy)),
            2 => return Ok(Some(Codec::Gzip)),
            6 => return Ok(Some(Codec::Zstd)),
            7 => return Ok(Some(Codec::BareLz4)),
            3 => "LZO",
            4 => "Brotli",
            5 => "Hadoop's LZ4",
            _ => "an unknown codec",
        };
        fail!(
            Unsupported,
            "it is compressed with {name}, which tensor cannot read"
        )
    }

    /// The headers of a group's pages, each read when its turn comes.
    fn headers(&self, group: usize) -> impl Iterator<Item = Result<PageHeader>> {
        let mut rest = self.chunk(group).bytes.clone();
        std::iter::from_fn(move || {
            let page = (!rest.is_empty()).then(|| PageHeader::at(&self.file, rest.clone()))?;
            rest.start = page.as_ref().map_or(rest.end, |it| it.body.end);
            Some(page)
        })
    }

    fn data_pages(&self, group: usize) -> impl Iterator<Item = Result<PageHeader>> {
        let has_no_entries =
            |page: &PageHeader| matches!(page.kind, PageKind::Other | PageKind::Dictionary);
        self.headers(group)
            .filter(move |page| !page.as_ref().is_ok_and(has_no_entries))
    }

    fn open(&self, group: usize, page: &PageHeader, opened: &mut OpenPage) -> Result<()> {
        opened.open(&self.file, page, self.column(), self.codec(group)?.as_ref())
    }

    /// Whether an entry of this definition level stands for a whole list that is null.
    fn is_null_list(&self, level: u8) -> bool {
        level + 1 < self.column().in_list
    }

    /// The length of the first list that is not null.
    fn first_list_len(&self) -> Result<usize> {
        let (mut opened, mut len) = (OpenPage::default(), 0);
        for group in 0..self.groups.len() {
            for page in self.data_pages(group) {
                self.open(group, &page?, &mut opened)?;
                for (&repetition, &level) in opened.repetitions.iter().zip(&opened.definitions) {
                    if repetition == 0 && len > 0 {
                        return Ok(len);
                    }
                    len += usize::from(level >= self.column().in_list);
                }
            }
        }
        Ok(len)
    }

    /// Whether any value is null. Only if the footer does not say are the pages read.
    fn has_nulls(&self) -> Result<bool> {
        let (defined, mut opened) = (self.column().defined, OpenPage::default());
        for group in (0..self.groups.len()).filter(|_| defined > 0) {
            let (chunk, rows) = (self.chunk(group), self.footer.groups[group].rows);
            if chunk.entries < rows * self.row_len || chunk.nulls.is_some_and(|it| it > 0) {
                return Ok(true);
            }
            for page in self.data_pages(group).take_while(|_| chunk.nulls.is_none()) {
                self.open(group, &page?, &mut opened)?;
                if count_of(&opened.definitions, defined) < opened.definitions.len() {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Rows for a chunk that is about as large as it should be, and divides the first group evenly if it can.
    fn chunk_rows(&self, engine: &Engine) -> Result<usize> {
        let first_page = self.data_pages(0).next().ok_or_else(unsound)??;
        let bytes = CHUNK_BYTES.min(engine.budget.buffer_limit(4));
        let len = first_page.entries.max(bytes / self.dtype.width());
        let (wanted, group_rows) = (
            len.div_ceil(self.row_len).max(1),
            self.footer.groups[0].rows,
        );
        Ok(match wanted / group_rows {
            0 => group_rows.div_ceil(group_rows / wanted),
            _ if self.file.is_distant() => group_rows,
            whole_groups => whole_groups * group_rows,
        })
    }

    /// The array, of which no value has been read yet. For a column of text it holds the digests.
    pub fn into_array(mut self, engine: &Engine, decoding: Decoding) -> Result<Array> {
        let (rows, groups) = (self.footer.rows, 0..self.groups.len());
        if groups.clone().any(|group| self.chunk(group).is_elsewhere) {
            fail!(Unsupported, "its values lie in other files; name those");
        }
        let mut shape = vec![rows];
        if self.column().lists > 0 {
            self.row_len = self.first_list_len()?;
            shape.push(self.row_len);
        }
        check_shape(&shape)?;
        if shape.contains(&0) {
            return Ok(Tensor::scalar(self.dtype, Scalar::Int(0))
                .broadcast(&shape)?
                .into());
        }
        for group in groups {
            // A null list has one entry in place of all of its elements.
            let lacking = (self.footer.groups[group].rows * self.row_len)
                .checked_sub(self.chunk(group).entries);
            if !lacking.is_some_and(|it| it.is_multiple_of(self.row_len - 1)) {
                return Err(if shape.len() > 1 { ragged() } else { unsound() });
            }
        }
        let is_text = self.column().is_text();
        if self.dtype.kind() != Kind::Float && (is_text || self.has_nulls()?) {
            match self.dtype {
                DType::I64 | DType::U64 => self.marks_nulls = true,
                _ => self.dtype = DType::F64,
            }
        }
        let mut chunk = shape.clone();
        chunk[0] = self.chunk_rows(engine)?.min(rows);
        self.chunk_len = chunk[0] * self.row_len;
        let (label, codec) = (self.label.clone(), self.codec(0)?);
        let (mut labels, stored_dtype) = (Labels::default(), self.stored.dtype());
        labels.encoding.stored_as = (self.dtype != stored_dtype).then(|| stored_dtype.to_string());
        labels.encoding.compression = codec::describe(codec.as_slice());
        if let Some(units) = self.column().units {
            labels.attributes.set("units", Attribute::text(units));
        }
        if self.marks_nulls && !is_text {
            let mark = vec![Scalar::read(self.dtype, &NULL_MARK)];
            labels
                .attributes
                .set(FILL_VALUE, Attribute::Numbers(self.dtype, mark));
        }
        let declared = DeclaredChunks {
            name: &label,
            dtype: self.dtype,
            order: ByteOrder::Little,
            shape: &shape,
            chunk: &chunk,
            work: codec::work(codec.as_slice()),
        };
        let stored = Tensor::chunked(declared, self)?;
        let mut array = Array::unpacked(&label, stored, labels, None, decoding)?;
        // A null is a plain NaN in a column of any dtype.
        array.labels_mut().skips_nan = false;
        Ok(array)
    }

    fn list_pages(&self, group: usize) -> Result<GroupPages> {
        let (entries, len) = (
            self.chunk(group).entries,
            self.footer.groups[group].rows * self.row_len,
        );
        let (mut dictionary, mut pages) = (None, Vec::new());
        for page in self.headers(group) {
            let page = page?;
            match page.kind {
                PageKind::Other => {}
                PageKind::Dictionary => dictionary = Some(page),
                _ => pages.push(page),
            }
        }
        if pages.iter().map(|it| it.entries).sum::<usize>() != entries {
            return Err(unsound());
        }
        let (mut data, mut end, mut opened) = (Vec::new(), 0usize, OpenPage::default());
        for page in pages {
            let start = end;
            end += page.entries;
            if entries < len {
                self.open(group, &page, &mut opened)?;
                let null_lists = opened
                    .definitions
                    .iter()
                    .filter(|&&it| self.is_null_list(it));
                end = end.saturating_add(null_lists.count().saturating_mul(self.row_len - 1));
            }
            data.push((page, start..end));
        }
        (end == len)
            .then_some(GroupPages {
                dictionary,
                data,
                checked: 0.into(),
            })
            .ok_or_else(ragged)
    }

    /// Fills `out` with the elements of a group from the place `first` on.
    fn read_group(
        &self,
        group: usize,
        first: usize,
        mut out: &mut [u8],
        spare: &mut Buffer,
    ) -> Result<()> {
        let pages = self.groups[group].1.get_or_init(|| self.list_pages(group));
        let (pages, width) = (pages.as_ref().map_err(Error::clone)?, self.dtype.width());
        let wanted = first..first + out.len() / width;
        let start = pages.data.partition_point(|it| it.1.end <= first);
        let end = pages.data.partition_point(|it| it.1.start < wanted.end);
        let overlapping = pages.data[start..end].iter();
        let (mut opened, mut dictionary) = (OpenPage::default(), Vec::new());
        if self.column().lists > 0 {
            // A list of another length on an earlier page would shift all the rows after it.
            let unchecked = pages.checked.fetch_max(end, Relaxed).min(start)..start;
            for (page, places) in &pages.data[unchecked] {
                self.open(group, page, &mut opened)?;
                let rows = places.end.div_ceil(self.row_len) - places.start.div_ceil(self.row_len);
                if count_of(&opened.repetitions, 0) != rows {
                    return Err(ragged());
                }
            }
        }
        if overlapping.clone().any(|it| it.0.needs_dictionary()) {
            let page = pages.dictionary.as_ref();
            let page = page
                .filter(|it| it.has_room_for(self.stored.width()))
                .ok_or_else(unsound)?;
            self.open(group, page, &mut opened)?;
            dictionary = vec![0; page.entries * width];
            opened.values(page, self.stored, self.dtype, &[], &mut dictionary)?;
        }
        for (page, places) in overlapping {
            self.open(group, page, &mut opened)?;
            let part = places.start.max(wanted.start)..places.end.min(wanted.end);
            let target = out
                .split_off_mut(..part.len() * width)
                .ok_or_else(unsound)?;
            let defined = self.column().defined;
            let present =
                page.entries - (opened.definitions.len() - count_of(&opened.definitions, defined));
            let decode = |opened: &mut OpenPage, values: &mut [u8]| {
                opened.values(page, self.stored, self.dtype, &dictionary, values)?;
                self.check_unmarked(values)
            };
            if present == places.len() {
                self.check_rows(&opened.repetitions, places.start)?;
            }
            if present == places.len() && part == *places {
                decode(&mut opened, target)?;
                continue;
            }
            spare.reset(present * width);
            decode(&mut opened, spare)?;
            match present == places.len() {
                true => target
                    .copy_from_slice(&spare[(part.start - places.start) * width..][..target.len()]),
                false => self.spread(&opened, spare, places.start, part, target)?,
            }
        }
        Ok(())
    }

    /// Fails if a value would be taken for a null.
    fn check_unmarked(&self, values: &[u8]) -> Result<()> {
        if self.marks_nulls && values.as_chunks().0.contains(&NULL_MARK) {
            let mark = Scalar::read(self.dtype, &NULL_MARK)
                .integer()
                .unwrap_or_default();
            fail!(
                Unsupported,
                "it has both nulls and {mark}, which tensor reads a null as; --exclude leaves it out"
            );
        }
        Ok(())
    }

    /// Fails unless rows begin just where they should, among entries of which the first is at `place`.
    fn check_rows(&self, repetitions: &[u8], place: usize) -> Result<()> {
        let starts = repetitions
            .iter()
            .skip(place.next_multiple_of(self.row_len) - place);
        let mut starts = starts.step_by(self.row_len);
        let fits = starts.len() == count_of(repetitions, 0) && starts.all(|&it| it == 0);
        fits.then_some(()).ok_or_else(ragged)
    }

    /// Writes the `wanted` places of a page that begins at `place`, with nulls between its `values`.
    fn spread(
        &self,
        opened: &OpenPage,
        values: &[u8],
        mut place: usize,
        wanted: Range<usize>,
        out: &mut [u8],
    ) -> Result<()> {
        let null = match self.dtype.kind() {
            _ if self.marks_nulls => NULL_MARK.into(),
            Kind::Float => Scalar::Float(f64::NAN).to_bytes(self.dtype),
            _ => fail!(
                Damaged,
                "it has a null, though the file's footer counts none"
            ),
        };
        let (width, column) = (self.dtype.width(), self.column());
        let mut values = values.chunks_exact(width);
        for (entry, &level) in opened.definitions.iter().enumerate() {
            let starts_row = opened.repetitions.get(entry).is_none_or(|&it| it == 0);
            let len = match level {
                _ if starts_row != place.is_multiple_of(self.row_len) => return Err(ragged()),
                _ if level >= column.in_list => 1,
                _ if starts_row && self.is_null_list(level) => self.row_len,
                _ => return Err(ragged()),
            };
            let value = match level == column.defined {
                true => values.next().ok_or_else(unsound)?,
                false => &null[..width],
            };
            for at in place.max(wanted.start)..wanted.end.min(place + len) {
                out[(at - wanted.start) * width..][..width].copy_from_slice(value);
            }
            place += len;
        }
        Ok(())
    }
}

impl ReadChunk for ColumnReader {
    fn is_distant(&self) -> bool {
        self.file.is_distant()
    }

    fn read(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let end_of = |group: usize| self.groups[group].0 * self.row_len;
        let mut place = index[0] * self.chunk_len;
        let end = end_of(self.groups.len() - 1).min(place + self.chunk_len);
        out.reset((end - place) * self.dtype.width());
        let mut rest = &mut out[..];
        while place < end {
            let group = self
                .groups
                .partition_point(|it| it.0 * self.row_len <= place);
            let (start, len) = (
                group.checked_sub(1).map_or(0, end_of),
                end_of(group).min(end) - place,
            );
            let part = rest
                .split_off_mut(..len * self.dtype.width())
                .unwrap_or_default();
            self.read_group(group, place - start, part, spare)
                .about(&self.label)?;
            place += len;
        }
        Ok(Chunk::Elements)
    }
}
