//! The header of versions 2 and 3.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::MAGIC;
use crate::error::{Result, fail};
use crate::format::collection::metadata::TypedValue;
use crate::format::files::fields::{Fields, LONGEST_TEXT};
use crate::layout::{Dims, MAX_RANK};
use crate::phrases::shown;
use crate::storage::Storage;

/// The key that says to what multiple of bytes each tensor is aligned.
pub const ALIGNMENT_KEY: &str = "general.alignment";
/// The alignment of a file that states none.
pub const USUAL_ALIGNMENT: u64 = 32;
/// The most tensors, and the most keys of the metadata.
const MOST_ENTRIES: usize = 1_000_000;
/// A longer array, such as a vocabulary, is kept only as its length.
const LONGEST_KEPT: usize = 256;
/// Arrays within arrays.
const MOST_DEPTH: usize = 8;

/// The type number of a string.
pub const TEXT: u64 = 8;
/// The type number of an array, whose items have a type of their own.
pub const ARRAY: u64 = 9;
/// The fewest bytes that a value of each type takes.
const LEAST_BYTES: [usize; 13] = [1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8];

/// A tensor as the header claims it. Nothing has been held against the file's length yet.
pub struct ListedTensor {
    /// Row-major.
    pub shape: Dims,
    pub type_id: u32,
    /// From the start of the data.
    pub offset: usize,
}

/// All that stands before the tensors' bytes. `names` and `tensors` have one order.
pub struct GgufHeader {
    pub metadata: serde_json::Map<String, serde_json::Value>,
    /// The same keys, each with where its value lies.
    pub typed: HashMap<String, TypedValue>,
    pub names: Vec<String>,
    pub tensors: Vec<ListedTensor>,
    pub data_start: usize,
}

impl GgufHeader {
    /// Reads the header of one file. `name` is for messages.
    pub fn read(name: &str, storage: &Storage) -> Result<Self> {
        let fields = &mut Fields::new(name, storage);
        if fields.array::<4>()? != MAGIC {
            fail!(Damaged, "{name} does not begin as a GGUF file does");
        }
        match fields.number::<4>()? as u32 {
            2 | 3 => {}
            version if version.swap_bytes() <= 3 => fail!(
                Unsupported,
                "{name} is a big-endian GGUF file, which tensor does not read"
            ),
            version => fail!(
                Unsupported,
                "{name} is a GGUF file of version {version}; tensor reads 2 and 3"
            ),
        }
        let (tensor_count, key_count) = (entry_count(fields)?, entry_count(fields)?);
        let (mut metadata, mut typed) = (serde_json::Map::new(), HashMap::new());
        for _ in 0..key_count {
            let (key, start, kind) = (text(fields)?, fields.position(), fields.number::<4>()?);
            let value = value(fields, kind, 0)?;
            let places_tensors = key == ALIGNMENT_KEY || key.starts_with("split.");
            if places_tensors && metadata.get(&key).is_some_and(|first| *first != value) {
                return Err(fields.damaged(&format!("it has two values for {}", shown(&key))));
            }
            let stored = TypedValue {
                shown: value.clone(),
                bytes: storage.part(start..fields.position()),
            };
            typed.insert(key.clone(), stored);
            metadata.insert(key, value);
        }
        let (mut names, mut tensors) = (Vec::new(), Vec::new());
        for _ in 0..tensor_count {
            names.push(text(fields)?);
            tensors.push(listed(fields)?);
        }
        let alignment = metadata
            .get(ALIGNMENT_KEY)
            .map_or(Some(USUAL_ALIGNMENT), Value::as_u64);
        let start =
            alignment.and_then(|it| fields.position().checked_next_multiple_of(it as usize));
        let data_start =
            start.ok_or_else(|| fields.damaged("its alignment is no positive number"))?;
        Ok(Self {
            metadata,
            typed,
            names,
            tensors,
            data_start,
        })
    }
}

/// Whether a text is what stands for a value that is too long to be kept.
pub fn is_abridged(text: &str) -> bool {
    let inside = text.strip_prefix('(').and_then(|it| it.split_once(' '));
    inside.is_some_and(|(count, rest)| {
        count.parse::<u64>().is_ok() && matches!(rest, "values)" | "bytes)")
    })
}

fn entry_count(fields: &mut Fields) -> Result<usize> {
    let claimed = fields.number::<8>()?;
    match fields.check_room(claimed, 12)? {
        count @ ..=MOST_ENTRIES => Ok(count),
        count => fail!(
            Limit,
            "{} has {count} entries; the limit is {MOST_ENTRIES}",
            fields.name()
        ),
    }
}

fn text(fields: &mut Fields) -> Result<String> {
    let len = fields.number::<8>()?;
    fields.text(len)
}

fn listed(fields: &mut Fields) -> Result<ListedTensor> {
    let rank = fields.number::<4>()? as usize;
    if rank > MAX_RANK {
        return Err(fields.damaged(&format!("a tensor has {rank} axes")));
    }
    let lengths = (0..rank).map(|_| Ok(fields.number::<8>()? as usize));
    let mut shape: Dims = lengths.collect::<Result<_>>()?;
    shape.reverse();
    Ok(ListedTensor {
        shape,
        type_id: fields.number::<4>()? as u32,
        offset: fields.number::<8>()? as usize,
    })
}

fn value(fields: &mut Fields, kind: u64, depth: usize) -> Result<Value> {
    Ok(match kind {
        0 => json!(fields.number::<1>()?),
        1 => json!(fields.number::<1>()? as i8),
        2 => json!(fields.number::<2>()?),
        3 => json!(fields.number::<2>()? as i16),
        4 => json!(fields.number::<4>()?),
        5 => json!(fields.number::<4>()? as i32),
        // By way of its digits, so that 1e-5 does not become 9.99999974e-6.
        6 => json!(
            f32::from_le_bytes(fields.array()?)
                .to_string()
                .parse::<f64>()
                .ok()
        ),
        7 => json!(fields.byte()? != 0),
        TEXT => match fields.number::<8>()? {
            len if len > LONGEST_TEXT as u64 => {
                fields.skip(len).map(|()| json!(format!("({len} bytes)")))?
            }
            len => json!(fields.text(len)?),
        },
        ARRAY if depth < MOST_DEPTH => array(fields, depth)?,
        10 => json!(fields.number::<8>()?),
        11 => json!(fields.number::<8>()? as i64),
        12 => json!(f64::from_le_bytes(fields.array()?)),
        _ => return Err(fields.damaged("a value is of no known type, or nested too deeply")),
    })
}

fn array(fields: &mut Fields, depth: usize) -> Result<Value> {
    let (kind, claimed) = (fields.number::<4>()?, fields.number::<8>()?);
    let Some(&least) = LEAST_BYTES.get(kind as usize) else {
        return Err(fields.damaged("an array is of no known type"));
    };
    let len = fields.check_room(claimed, least)?;
    if len <= LONGEST_KEPT && kind != ARRAY {
        return (0..len).map(|_| value(fields, kind, depth + 1)).collect();
    }
    match kind {
        TEXT => (0..len).try_for_each(|_| fields.number::<8>().and_then(|len| fields.skip(len)))?,
        ARRAY => (0..len).try_for_each(|_| value(fields, kind, depth + 1).map(drop))?,
        _ => fields.skip((len * least) as u64)?,
    }
    Ok(json!(format!("({len} values)")))
}
