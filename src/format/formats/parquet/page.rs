//! One page: a header, and then a dictionary, or else levels and values.

use std::ops::Range;

use super::schema::{LeafColumn, StoredValue};
use super::thrift::{ThriftCursor, WireType};
use super::{digests, encodings};
use crate::dtype::{DType, Scalar};
use crate::error::{Error, Result, error, fail};
use crate::format::codec::{self, Codec};
use crate::os::Buffer;
use crate::storage::Storage;

/// A header is read in the first of these many bytes that holds it.
const HEADER_BYTES: [usize; 2] = [256, 64 << 10];
const MOST_ENTRIES: usize = 1 << 27;

const PLAIN: i64 = 0;
const OLD_DICTIONARY: i64 = 2;
const RUNS: i64 = 3;
const DIFFERENCES: i64 = 5;
const LENGTHS_FIRST: i64 = 6;
const PREFIXES: i64 = 7;
const DICTIONARY: i64 = 8;
const SPLIT_BYTES: i64 = 9;

/// What a page is for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum PageKind {
    /// An index, which no reader needs.
    #[default]
    Other,
    Dictionary,
    /// Levels and values, compressed together.
    Data,
    /// Levels of these many bytes, for repetition and for definition, and then compressed values.
    DataAfterLevels([usize; 2]),
}

/// A page as its header describes it.
#[derive(Default)]
pub struct PageHeader {
    pub kind: PageKind,
    /// Where the rest of the page lies in the file.
    pub body: Range<usize>,
    pub entries: usize,
    decoded_len: usize,
    encoding: i64,
    is_uncompressed: bool,
    /// Whether levels are in the packing that the format has given up, for repetition and for definition.
    has_old_levels: [bool; 2],
    checksum: Option<u32>,
}

/// A page that has been read and decompressed, and room for decoding it.
#[derive(Default)]
pub struct OpenPage {
    /// The repetition level of each entry, or none if the column has no lists.
    pub repetitions: Vec<u8>,
    /// The definition level of each entry, or none if the column is required.
    pub definitions: Vec<u8>,
    bytes: Buffer,
    values_start: usize,
    spare: Buffer,
}

/// The error for a page that breaks the format's rules.
pub fn unsound() -> Error {
    error!(Damaged, "one of its pages is damaged")
}

fn unknown_encoding(number: i64) -> Error {
    let name = match number {
        PREFIXES => "DELTA_BYTE_ARRAY".into(),
        other => other.to_string(),
    };
    error!(
        Unsupported,
        "its values are in the encoding {name}, which tensor cannot read"
    )
}

impl PageHeader {
    /// Reads the header at the start of `within`, in which the whole page must lie.
    pub fn at(file: &Storage, within: Range<usize>) -> Result<Self> {
        for len in HEADER_BYTES {
            let bytes = file.read_vec(within.start..within.end.min(within.start + len))?;
            let mut cursor = ThriftCursor(&bytes);
            let Some((mut page, body_len)) = Self::parse(&mut cursor) else {
                continue;
            };
            let start = within.start + bytes.len() - cursor.0.len();
            page.body = start..start.saturating_add(body_len);
            if page.entries > MOST_ENTRIES {
                let entries = page.entries;
                fail!(
                    Limit,
                    "it has a page of {entries} values; the limit is {MOST_ENTRIES}"
                );
            }
            if page.body.end <= within.end && page.decoded_len <= i32::MAX as usize {
                return Ok(page);
            }
        }
        Err(unsound())
    }

    fn parse(cursor: &mut ThriftCursor) -> Option<(Self, usize)> {
        let (mut page, mut body_len) = (Self::default(), 0);
        cursor.fields(|cursor, number, kind| {
            match number {
                2 => page.decoded_len = cursor.size()?,
                3 => body_len = cursor.size()?,
                4 => page.checksum = Some(cursor.integer()? as u32),
                5 => page.parse_details(cursor, PageKind::Data)?,
                7 => page.parse_details(cursor, PageKind::Dictionary)?,
                8 => page.parse_details(cursor, PageKind::DataAfterLevels([0; 2]))?,
                _ => cursor.skip(kind)?,
            }
            Some(())
        })?;
        Some((page, body_len))
    }

    fn parse_details(&mut self, cursor: &mut ThriftCursor, kind: PageKind) -> Option<()> {
        use PageKind::*;
        self.kind = kind;
        cursor.fields(|cursor, number, kind| {
            match (&mut self.kind, number) {
                (_, 1) => self.entries = cursor.size()?,
                (Data | Dictionary, 2) | (DataAfterLevels(_), 4) => {
                    self.encoding = cursor.integer()?
                }
                (Data, 3) => self.has_old_levels[1] = cursor.integer()? != RUNS,
                (Data, 4) => self.has_old_levels[0] = cursor.integer()? != RUNS,
                (DataAfterLevels(lengths), 5) => lengths[1] = cursor.size()?,
                (DataAfterLevels(lengths), 6) => lengths[0] = cursor.size()?,
                (DataAfterLevels(_), 7) => self.is_uncompressed = kind != WireType::TRUE,
                _ => cursor.skip(kind)?,
            }
            Some(())
        })
    }

    /// Whether the page's bytes could hold all of its entries as they are, at this width.
    pub fn has_room_for(&self, width: usize) -> bool {
        self.entries * width.max(1) <= self.decoded_len
    }

    /// Whether the values are indices into the dictionary of the column's chunk.
    pub fn needs_dictionary(&self) -> bool {
        self.kind != PageKind::Dictionary && matches!(self.encoding, OLD_DICTIONARY | DICTIONARY)
    }
}

impl OpenPage {
    /// Reads a page of a column, and decodes its levels.
    pub fn open(
        &mut self,
        file: &Storage,
        page: &PageHeader,
        column: &LeafColumn,
        codec: Option<&Codec>,
    ) -> Result<()> {
        self.bytes.reset(page.body.len());
        file.read_at(&mut self.bytes, page.body.start)?;
        if page
            .checksum
            .is_some_and(|it| it != crc32fast::hash(&self.bytes))
        {
            fail!(Damaged, "one of its pages does not match its checksum");
        }
        let mut decoded_len = Some(page.decoded_len);
        if let PageKind::DataAfterLevels(_) = page.kind {
            let levels_len = self.read_levels(page, column)?;
            let values_len = self.bytes.len() - levels_len;
            self.bytes.copy_within(levels_len.., 0);
            self.bytes.reset(values_len);
            decoded_len = page.decoded_len.checked_sub(levels_len);
        }
        let decoded_len = decoded_len.ok_or_else(unsound)?;
        let codec = codec.filter(|_| !page.is_uncompressed && !self.bytes.is_empty());
        codec::decode(
            codec.into_iter(),
            &mut self.bytes,
            &mut self.spare,
            decoded_len,
        )?;
        if self.bytes.len() != decoded_len {
            return Err(unsound());
        }
        self.values_start = match page.kind {
            PageKind::Data => self.read_levels(page, column)?,
            _ => 0,
        };
        Ok(())
    }

    /// Decodes the levels at the start of the bytes, and says where they end.
    fn read_levels(&mut self, page: &PageHeader, column: &LeafColumn) -> Result<usize> {
        let mut cursor = ThriftCursor(&self.bytes);
        let both = [
            (&mut self.repetitions, column.lists),
            (&mut self.definitions, column.defined),
        ];
        for (which, (levels, highest)) in both.into_iter().enumerate() {
            let stored = match page.kind {
                PageKind::DataAfterLevels(lengths) => cursor.bytes(lengths[which]),
                _ if highest == 0 => continue,
                _ if page.has_old_levels[which] => {
                    fail!(
                        Unsupported,
                        "its levels are in the encoding BIT_PACKED, which tensor cannot read"
                    )
                }
                _ => cursor.prefixed(),
            };
            levels.resize(if highest == 0 { 0 } else { page.entries }, 0);
            let bits = (u8::BITS - highest.leading_zeros()) as usize;
            let decoded =
                stored.and_then(|it| encodings::runs(it, bits, levels, |level| level as u8));
            decoded.ok_or_else(unsound)?;
        }
        Ok(self.bytes.len() - cursor.0.len())
    }

    /// Fills `out` with the values that are not null, as `dtype`. The entries of `dictionary` have that dtype
    /// too.
    pub fn values(
        &mut self,
        page: &PageHeader,
        stored: StoredValue,
        dtype: DType,
        dictionary: &[u8],
        out: &mut [u8],
    ) -> Result<()> {
        let bytes = &self.bytes[self.values_start..];
        if out.is_empty() {
            return Ok(());
        }
        if page.needs_dictionary() {
            let look_up = match dtype.width() {
                1 => look_up::<1>,
                2 => look_up::<2>,
                4 => look_up::<4>,
                _ => look_up::<8>,
            };
            return look_up(bytes, dictionary, out).ok_or_else(unsound);
        }
        if let StoredValue::Bytes(width) = stored {
            let digested = match page.encoding {
                PLAIN | OLD_DICTIONARY => digests::of_plain(bytes, width, out),
                LENGTHS_FIRST | PREFIXES => {
                    digests::of_listed(bytes, page.encoding == PREFIXES, out)
                }
                other => return Err(unknown_encoding(other)),
            };
            return digested.ok_or_else(unsound);
        }
        let (width, len) = (stored.width(), out.len() / dtype.width() * stored.width());
        if matches!(page.encoding, PLAIN | OLD_DICTIONARY) && stored != StoredValue::Flags {
            return convert(bytes.get(..len).ok_or_else(unsound)?, stored, dtype, out);
        }
        let plain = &mut self.spare;
        plain.reset(len);
        let decoded = match page.encoding {
            PLAIN | OLD_DICTIONARY => encodings::flags(bytes, plain),
            RUNS if stored == StoredValue::Flags => ThriftCursor(bytes)
                .prefixed()
                .and_then(|runs| encodings::runs(runs, 1, plain, |flag| flag as u8)),
            DIFFERENCES => encodings::differences(&mut ThriftCursor(bytes), width, plain),
            SPLIT_BYTES => (bytes.len() == len).then(|| _ = codec::unshuffle(bytes, width, plain)),
            other => return Err(unknown_encoding(other)),
        };
        decoded.ok_or_else(unsound)?;
        convert(plain, stored, dtype, out)
    }
}

/// Fills `out` with the entries of a dictionary, whose indices follow the number of their bits.
fn look_up<const WIDTH: usize>(bytes: &[u8], dictionary: &[u8], out: &mut [u8]) -> Option<()> {
    // Indices are unpacked first, so that many loads from a large dictionary can be under way at once.
    let (&bits, runs) = bytes.split_first()?;
    let (dictionary, out) = (
        dictionary.as_chunks::<WIDTH>().0,
        out.as_chunks_mut::<WIDTH>().0,
    );
    let mut indices = vec![0; out.len()];
    encodings::runs(runs, bits.into(), &mut indices, |index| index)?;
    for (slot, &index) in out.iter_mut().zip(&indices) {
        *slot = *dictionary.get(index as usize)?;
    }
    Some(())
}

/// The nearest `float64` to a decimal.
fn decimal(bytes: &[u8], is_big_endian: bool, scale: i32) -> f64 {
    let append = |number: i128, byte: &u8| number << 8 | i128::from(*byte);
    let unsigned = match is_big_endian {
        true => bytes.iter().fold(0, append),
        false => bytes.iter().rev().fold(0, append),
    };
    let unused = 128 - 8 * bytes.len();
    let digits = unsigned << unused >> unused;
    // A quotient of two exact floats is rounded only once.
    match digits.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 && (0..=22).contains(&scale) {
        true => digits as f64 / 10_i128.pow(scale as u32) as f64,
        false => format!("{digits}e{}", -scale)
            .parse()
            .expect("it is a number"),
    }
}

/// The nanoseconds since 1970 of a [`StoredValue::JulianTime`].
fn nanoseconds(bytes: &[u8]) -> Result<i64> {
    const DAY_OF_EPOCH: i128 = 2_440_588;
    const NANOSECONDS_IN_DAY: i128 = 86_400_000_000_000;
    let part = |dtype, bytes| Scalar::read(dtype, bytes).integer().unwrap_or_default();
    let (within_day, day) = (part(DType::I64, &bytes[..8]), part(DType::I32, &bytes[8..]));
    i64::try_from((day - DAY_OF_EPOCH) * NANOSECONDS_IN_DAY + within_day).map_err(|_| {
        error!(
            Unsupported,
            "it has an INT96 time outside the years 1678 to 2261; --exclude leaves it out"
        )
    })
}

/// From stored values to `dtype`, which is their own or `float64`.
fn convert(plain: &[u8], stored: StoredValue, dtype: DType, out: &mut [u8]) -> Result<()> {
    let is_copied =
        dtype == stored.dtype() && matches!(stored, StoredValue::Flags | StoredValue::Plain(..));
    if is_copied && dtype.width() == stored.width() {
        out.copy_from_slice(plain);
        return Ok(());
    }
    for (slot, bytes) in out
        .chunks_exact_mut(dtype.width())
        .zip(plain.chunks_exact(stored.width()))
    {
        let value = match stored {
            _ if is_copied => {
                slot.copy_from_slice(&bytes[..slot.len()]);
                continue;
            }
            StoredValue::Decimal {
                is_big_endian,
                scale,
                ..
            } => Scalar::Float(decimal(bytes, is_big_endian, scale)),
            StoredValue::JulianTime => Scalar::Int(nanoseconds(bytes)?),
            _ => Scalar::read(stored.dtype(), &bytes[..stored.dtype().width()]),
        };
        slot.copy_from_slice(&match value {
            Scalar::Int(whole) if dtype == DType::I64 => whole.to_le_bytes(),
            _ => value.real().to_le_bytes(),
        });
    }
    Ok(())
}
