//! FITS: units end to end, each a header of 80-byte cards and then big-endian data, in blocks of 2880.
//!
//! Each image is a member, read where it lies and scaled to astropy's dtypes. Only a verdict
//! gets the tables, as bytes to compare.

use std::collections::HashSet;

use crate::dtype::{ByteOrder, DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::format::files::bytes::Bytes;
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::graph::{Function, Tensor};
use crate::labels::{Array, Attribute, Attributes, Decoding, FILL_VALUE, Labels};
use crate::layout::{Dims, Layout, MAX_RANK, check_shape, count};
use crate::ops::formula::Formula;
use crate::phrases::some_of;
use crate::storage::{Declared, Leftover, Storage};

const BLOCK: usize = 2880;
const CARD: usize = 80;
const MOST_HEADER_BLOCKS: usize = 1000;
const MOST_UNITS: usize = 100_000;
/// The cards that say how the data is stored, and would not stay true of a result. So do `NAXIS1`, ….
const STRUCTURAL: [&str; 8] = [
    "SIMPLE", "XTENSION", "BITPIX", "EXTEND", "PCOUNT", "GCOUNT", "CHECKSUM", "DATASUM",
];

/// Tells a FITS file by its first card.
pub fn signature(head: &[u8]) -> Likeness {
    Likeness::certain_if(head.starts_with(b"SIMPLE  ="))
}

fn damaged(what: &str) -> Error {
    error!(
        Damaged,
        "it is cut short or damaged: a header has no sound {what}"
    )
}

/// The value in what follows a card's `=`: a string in quotes, `T` or `F`, or a number.
fn value_of(field: &str) -> Attribute {
    let field = field.trim_start();
    if let Some(mut rest) = field.strip_prefix('\'') {
        let mut text = String::new();
        // A quote within a string is doubled.
        while let Some((part, after)) = rest.split_once('\'') {
            text.push_str(part);
            let Some(after) = after.strip_prefix('\'') else {
                break;
            };
            text.push('\'');
            rest = after;
        }
        return Attribute::text(text.trim_end());
    }
    let word = field.split('/').next().unwrap_or_default().trim();
    let number = |dtype, number| Attribute::Numbers(dtype, vec![number]);
    match (word, word.parse(), word.replace('D', "E").parse()) {
        ("T" | "F", ..) => number(DType::Bool, Scalar::Bool(word == "T")),
        (_, Ok(whole), _) => number(DType::I64, Scalar::Int(whole)),
        (_, _, Ok(real)) => number(DType::F64, Scalar::Float(real)),
        _ => Attribute::text(word),
    }
}

/// The cards of the header at `start`, and where its data begins. Comments and history are lists of texts.
/// Of several cards with one key the first counts, as in astropy.
fn read_header(file: &Storage, start: usize) -> Result<(Attributes, usize)> {
    let (mut cards, mut keys) = (Attributes::default(), HashSet::new());
    let mut remarks = [("COMMENT", Vec::new()), ("HISTORY", Vec::new())];
    for offset in (start..file.len()).step_by(BLOCK).take(MOST_HEADER_BLOCKS) {
        for card in file.read_vec(offset..offset + BLOCK)?.chunks_exact(CARD) {
            let [key, rest] = [&card[..8], &card[8..]].map(String::from_utf8_lossy);
            let (key, field) = match (key.trim_end(), rest.split_once('=')) {
                ("END", _) => {
                    let given = remarks.into_iter().filter(|it| !it.1.is_empty());
                    given.for_each(|(key, lines)| cards.set(key, Attribute::Texts(lines)));
                    return Ok((cards, offset + BLOCK));
                }
                (key, _) if let Some((_, lines)) = remarks.iter_mut().find(|it| it.0 == key) => {
                    lines.push(rest.trim_end().into());
                    continue;
                }
                ("CONTINUE", _) => {
                    if let (Some((_, Attribute::Texts(begun))), Attribute::Texts(more)) =
                        (cards.0.last_mut(), value_of(&rest))
                        && begun[0].ends_with('&')
                    {
                        begun[0].pop();
                        begun[0].push_str(&more[0]);
                    }
                    continue;
                }
                ("HIERARCH", Some((key, field))) => (key.trim(), field),
                (key, Some(("", field))) if !key.is_empty() => (key, field),
                _ => continue,
            };
            if keys.insert(key.to_owned()) {
                cards.0.push((key.into(), value_of(field)));
            }
        }
    }
    Err(damaged("END"))
}

fn without_structure(mut cards: Attributes) -> Attributes {
    cards
        .0
        .retain(|(key, _)| !key.starts_with("NAXIS") && !STRUCTURAL.contains(&&**key));
    cards
}

/// One header with its data.
struct HeaderDataUnit {
    cards: Attributes,
    dtype: DType,
    /// With the slowest axis first. It is empty if there is no data.
    shape: Dims,
    data: Storage,
    /// Where the next unit begins.
    end: usize,
}

fn number(cards: &Attributes, key: &str) -> Option<f64> {
    Some(cards.get(key)?.numbers()?.first()?.real())
}

impl HeaderDataUnit {
    fn at(file: &Storage, start: usize) -> Result<Self> {
        let (cards, begin) = read_header(file, start)?;
        let length = |key: &str| {
            let found = number(&cards, key).filter(|&it| it >= 0.0 && it.fract() == 0.0);
            found.map(|it| it as usize).ok_or_else(|| damaged(key))
        };
        let dtype = match number(&cards, "BITPIX").map(|it| it as i64) {
            Some(8) => DType::U8,
            Some(16) => DType::I16,
            Some(32) => DType::I32,
            Some(64) => DType::I64,
            Some(-32) => DType::F32,
            Some(-64) => DType::F64,
            _ => return Err(damaged("BITPIX")),
        };
        let axes = (1..=length("NAXIS")?.min(MAX_RANK + 1)).rev();
        let shape: Dims = axes
            .map(|axis| length(&format!("NAXIS{axis}")))
            .collect::<Result<_>>()?;
        check_shape(&shape)?;
        // Random groups have a fastest axis of length 0, which does not count.
        let has_groups = number(&cards, "GROUPS") == Some(1.0) && shape.last() == Some(&0);
        let counted = &shape[..shape.len() - usize::from(has_groups)];
        let elements = if counted.is_empty() {
            0
        } else {
            count(counted)
        };
        let in_group = elements.saturating_add(length("PCOUNT").unwrap_or(0));
        let len = in_group
            .saturating_mul(length("GCOUNT").unwrap_or(1))
            .saturating_mul(dtype.width());
        if begin.saturating_add(len) > file.len() {
            fail!(
                Damaged,
                "it is cut short: a header or its data ends beyond its {} bytes",
                file.len()
            );
        }
        let (data, end) = (
            file.part(begin..begin + len),
            begin + len.next_multiple_of(BLOCK),
        );
        Ok(Self {
            cards,
            dtype,
            shape,
            data,
            end,
        })
    }

    fn is_flagged(&self, key: &str) -> bool {
        number(&self.cards, key) == Some(1.0)
    }

    fn is_image(&self) -> bool {
        matches!(self.cards.text("XTENSION"), None | Some("IMAGE")) && !self.is_flagged("GROUPS")
    }

    /// Whether the unit holds a table or random groups, and no image, compressed or not.
    fn is_table(&self) -> bool {
        !self.is_image() && !self.is_flagged("ZIMAGE")
    }

    /// A table as bytes that can be compared: the cards that describe its columns, and then its data.
    fn table(mut self, engine: &Engine, label: &str) -> Entry {
        let is_numbered = |key: &str| key.ends_with(|it: char| it.is_ascii_digit());
        self.cards
            .0
            .retain(|(key, _)| key.starts_with(['T', 'P']) && is_numbered(key));
        let columns = serde_json::Value::from(self.cards.json()).to_string();
        let bytes = Storage::joined(vec![Storage::small(columns.into()), self.data]);
        let why = error!(
            Unsupported,
            "{label} is a table, which tensor cannot compute on; --exclude leaves it out"
        );
        Entry::of_other_file(
            engine,
            label,
            Bytes::Stored(bytes.clone()),
            bytes.len(),
            why,
        )
    }

    /// The image with its header as attributes. `label` is for errors.
    fn load(self, engine: &Engine, label: &str, decoding: Decoding) -> Result<Entry> {
        if self.is_table() {
            return Ok(self.table(engine, label));
        }
        if !self.is_image() {
            let why = error!(
                Unsupported,
                "{label} is a compressed image, which tensor cannot read; funpack expands it"
            );
            return Ok(Entry::unreadable("unknown".into(), Vec::new(), why));
        }
        let Self {
            cards,
            dtype,
            shape,
            data,
            ..
        } = self;
        let declared = Declared {
            name: label.into(),
            dtype,
            order: ByteOrder::Big,
            layout: Layout::contiguous(&shape),
            leftover: Leftover::Ignore,
        };
        let stored = Tensor::declared(engine, declared, &data)?;
        let mut labels = Labels {
            attributes: without_structure(cards),
            ..Labels::default()
        };
        if decoding == Decoding::Stored {
            return Ok(Entry::Array(Array::new(stored, labels)));
        }
        let scaling = labels.attributes.take(&["BSCALE", "BZERO", "BLANK"]);
        let scale = number(&scaling, "BSCALE").unwrap_or(1.0);
        let offset = number(&scaling, "BZERO").unwrap_or(0.0);
        if let Some(other) =
            with_other_sign(dtype).filter(|&it| scale == 1.0 && offset == sign_offset(it))
        {
            let top_bit = Tensor::scalar(other, Scalar::Float(offset));
            let values =
                Formula(engine).add(stored.mapped(Function::Reinterpret, other), top_bit)?;
            return Ok(Entry::Array(Array::new(values, labels)));
        }
        let precision = if dtype.width() <= 2 || dtype == DType::F32 {
            DType::F32
        } else {
            DType::F64
        };
        if (scale, offset) != (1.0, 0.0) {
            for (name, factor) in [("scale_factor", scale), ("add_offset", offset)] {
                labels.attributes.set(
                    name,
                    Attribute::Numbers(precision, vec![Scalar::Float(factor)]),
                );
            }
        }
        if let Some(blank) = scaling
            .get("BLANK")
            .filter(|_| dtype.kind() == Kind::Integer)
        {
            labels.attributes.set(FILL_VALUE, blank.clone());
        }
        Array::unpacked(label, stored, labels, None, decoding).map(Entry::Array)
    }
}

/// The integers that FITS lacks, and stores as these with an offset.
fn with_other_sign(stored: DType) -> Option<DType> {
    use DType::*;
    let pairs = [(U8, I8), (I16, U16), (I32, U32), (I64, U64)];
    Some(pairs.into_iter().find(|it| it.0 == stored)?.1)
}

/// The `BZERO` that says that the values are of this integer dtype.
fn sign_offset(meant: DType) -> f64 {
    let half = 2f64.powi(8 * meant.width() as i32 - 1);
    if meant.is_unsigned() { half } else { -half }
}

/// Lists the images, each by its `EXTNAME` if no earlier one has that, and else by the number of its unit.
/// For a verdict, the tables are members too.
pub fn read(engine: &Engine, incoming: Incoming) -> Result<Contents> {
    let (name, options) = (incoming.name, incoming.options);
    let file = incoming.bytes.into_storage(engine, name)?;
    let (mut names, mut starts, mut tables, mut taken) =
        (Vec::new(), Vec::new(), Vec::new(), HashSet::new());
    let mut start = 0;
    for number in 0.. {
        // Whatever follows the last unit does not begin as an extension does.
        let head = file.read_vec(start..start + 8)?;
        if number > 0 && (head.is_empty() || !b"XTENSION".starts_with(&head)) {
            break;
        }
        if number == MOST_UNITS {
            fail!(
                Limit,
                "{name} has over {MOST_UNITS} extensions, which is the limit"
            );
        }
        let unit = HeaderDataUnit::at(&file, start).about(name)?;
        let own = unit
            .cards
            .text("EXTNAME")
            .filter(|it| !it.is_empty() && it.parse::<usize>().is_err());
        let own = own.filter(|it| taken.insert(it.to_string()));
        let member = own.map_or(number.to_string(), String::from);
        if unit.is_table() && !options.is_judged {
            tables.push(member);
        } else if !unit.shape.is_empty() {
            names.push(member);
            starts.push(start);
        }
        start = unit.end;
    }
    let described = without_structure(read_header(&file, 0)?.0);
    let has_primary_image = starts.first() == Some(&0);
    let (whole, decoding) = (name.to_owned(), options.decoding);
    let members = Member::listed(names, move |engine, number, member| {
        let label = member_label(&whole, member);
        HeaderDataUnit::at(&file, starts[number])
            .about(&label)?
            .load(engine, &label, decoding)
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = (!has_primary_image && !described.0.is_empty()).then(|| described.into());
    collection.left_out =
        (!tables.is_empty()).then(|| format!("{name}: passing over tables: {}", some_of(&tables)));
    Ok(Contents::Many(collection))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_holds_a_string_a_flag_or_a_number() {
        for (field, json) in [
            (" 'it''s / so  ' / a remark", r#""it's / so""#),
            ("   T / a remark", "true"),
            (" -12", "-12"),
            (" 1.5D2", "150.0"),
        ] {
            assert_eq!(value_of(field).json().to_string(), json);
        }
    }
}
