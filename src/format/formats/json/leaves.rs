//! Any JSON as a collection, for a verdict on a folder.
//!
//! Numbers, even arrays of numbers and typed JSON are tensors. Objects and other arrays are taken
//! apart, and each leaf is named by its path with `.`. A leaf that is no number, such as a string, can
//! only be compared as it is.

use std::collections::HashSet;
use std::ops::Range;

use super::cursor::JsonCursor;
use super::document::{self, Lines};
use super::tokens::{ends_word, not_finite};
use crate::dtype::{DType, Kind, Spelling, is_inexact_integer};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::format::files::bytes::Bytes;
use crate::format::text::{Scanner, Text};
use crate::format::{Collection, Contents, Declaration, Entry, Member, Verbatim, member_label};
use crate::graph::Tensor;
use crate::layout::MAX_RANK;
use crate::ops::cast::widen;
use crate::phrases::some_of;
use crate::storage::Storage;

const MOST_LEAVES: usize = 1_000_000;
/// Of all paths together.
const MOST_PATH_BYTES: usize = 64 << 20;
const MOST_DEPTH: usize = 2 * MAX_RANK;
/// A longer leaf without numbers is compared as it is written, with its spaces and escapes.
const LONGEST_RESPELLED: usize = 4 << 20;
/// The keys that typed JSON needs, and those that arrange its data.
const TYPED_KEYS: [&str; 3] = ["dtype", "shape", "data"];
const ARRANGING_KEYS: [&str; 4] = ["order", "fortran_order", "strides", "offset"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum LeafKind {
    Numbers,
    /// An array of booleans, or an empty one.
    OtherTensor,
    /// An integer that no dtype holds, and that is compared digit by digit.
    Digits,
    /// A `null` that stands for NaN.
    Missing,
    Null,
    Literal,
}

struct Leaf {
    path: String,
    kind: LeafKind,
    bytes: Range<usize>,
}

/// The leaves of one JSON text.
pub struct Leaves {
    text: Text,
    leaves: Vec<Leaf>,
    path_bytes: usize,
    /// Whether an array is taken apart where one dtype for all of it would round an integer.
    keeps_digits: bool,
}

/// What a scan of an array has found, without parsing its numbers.
#[derive(Default)]
struct ArrayScan {
    has_number: bool,
    /// Of a string that is no number, or an object.
    has_other: bool,
    is_ragged: bool,
}

/// What a JSON text holds as a whole, if that is one tensor.
pub fn sole_tensor(
    engine: &Engine,
    text: &Text,
    lines: Lines,
    read_as: Option<DType>,
) -> Option<Contents> {
    let mut cursor = JsonCursor::new(text, 0);
    if cursor.peek().ok()? == Some(b'{') && lines == Lines::IfSeveral {
        // One object of typed JSON may have more keys, which must be seen too.
        cursor.skip_value().ok()?;
        cursor.peek().ok()??;
    }
    let contents = document::read(engine, text, lines, read_as).ok()?;
    matches!(contents, Contents::Single(_)).then_some(contents)
}

/// Whether a text is bare numbers or arrays, of which an integer would be rounded in one tensor.
pub fn loses_digits(text: &Text) -> Result<bool> {
    Ok(JsonCursor::new(text, 0).peek()? != Some(b'{') && rounds_integers(text, 0..text.len())?)
}

/// Whether the numbers in a part of a text need `float64`, and one is an integer that no `float64` equals.
fn rounds_integers(text: &Text, part: Range<usize>) -> Result<bool> {
    /// No shorter integer is beyond 2^53, and any longer one is beyond `float64`.
    const LENGTHS: std::ops::RangeInclusive<usize> = 16..=310;
    let (mut has_inexact, mut fits_signed, mut fits_unsigned) = (false, true, true);
    let mut word = Vec::new();
    let mut take = |byte: u8| {
        if !byte.is_ascii_whitespace() && !b"[],".contains(&byte) {
            word.extend((word.len() < *LENGTHS.end()).then_some(byte));
            return false;
        }
        let digits = word.strip_prefix(b"-").unwrap_or(&word);
        fits_unsigned &= digits.len() == word.len();
        if !digits.iter().all(u8::is_ascii_digit) {
            (fits_signed, fits_unsigned) = (false, false);
        } else if LENGTHS.contains(&word.len()) {
            let spelled = String::from_utf8_lossy(&word);
            fits_signed &= spelled.parse::<i64>().is_ok();
            fits_unsigned &= spelled.parse::<u64>().is_ok();
            has_inexact = has_inexact || is_inexact_integer(&word);
        }
        word.clear();
        false
    };
    Scanner::new(&text.bytes.part(part), 0).advance_to(&mut take)?;
    take(b',');
    Ok(has_inexact && !fits_signed && !fits_unsigned)
}

impl Leaves {
    /// Takes a text apart. Where it has several values, each path begins with the number of one.
    pub fn of(text: &Text, lines: Lines) -> Result<Self> {
        Self::find(text, lines, false)
    }

    /// As [`Self::of`], but no integer is rounded. An array that would round one is taken apart too, and an
    /// integer beyond 64 bits is a leaf that can only be compared.
    pub fn with_all_digits(text: &Text, lines: Lines) -> Result<Self> {
        Self::find(text, lines, true)
    }

    fn find(text: &Text, lines: Lines, keeps_digits: bool) -> Result<Self> {
        let mut found = Self {
            text: text.clone(),
            leaves: Vec::new(),
            path_bytes: 0,
            keeps_digits,
        };
        let mut cursor = JsonCursor::new(text, 0);
        cursor.peek()?;
        cursor.skip_value()?;
        let is_stacked = lines == Lines::Always || cursor.peek()?.is_some();
        cursor.move_to(0);
        for number in 0usize.. {
            if cursor.peek()?.is_none() {
                break;
            }
            let path = is_stacked.then(|| number.to_string());
            found.walk(&mut cursor, path.unwrap_or_default(), 0)?;
        }
        Ok(found)
    }

    /// Whether the text holds a number.
    pub fn has_number(&self) -> bool {
        (self.leaves.iter()).any(|leaf| matches!(leaf.kind, LeafKind::Numbers | LeafKind::Digits))
    }

    /// Drops those of the leaves that are no tensors whose path passes a test.
    pub fn drop_literals_if(&mut self, is_dropped: impl Fn(&str) -> bool) {
        self.leaves.retain(|leaf| {
            !(matches!(leaf.kind, LeafKind::Literal | LeafKind::Null) && is_dropped(&leaf.path))
        });
    }

    /// Takes for NaN each `null` where another record has a number, since pandas and JavaScript write NaN so.
    /// Any other may as well be a setting that is off, and gets a note.
    pub fn take_nulls_for_nan(&mut self, engine: &Engine) {
        if self.leaves.iter().all(|leaf| leaf.kind != LeafKind::Null) {
            return;
        }
        let numbers = self.leaves.iter().filter(|it| it.kind == LeafKind::Numbers);
        let numeric_fields: HashSet<String> = numbers.map(|leaf| field_of(&leaf.path)).collect();
        let mut unexplained = Vec::new();
        for leaf in self
            .leaves
            .iter_mut()
            .filter(|it| it.kind == LeafKind::Null)
        {
            match numeric_fields.contains(&field_of(&leaf.path)) {
                true => leaf.kind = LeafKind::Missing,
                false => unexplained.push(&leaf.path),
            }
        }
        if !unexplained.is_empty() {
            let (file, paths) = (&self.text.name, some_of(unexplained));
            engine.note(format!(
                "{file}: passing over null, which may stand for NaN: {paths}"
            ));
        }
    }

    /// The leaves as members. Numbers without a dtype are read as `read_as`, if that is given.
    pub fn into_collection(self, read_as: Option<DType>) -> Result<Collection> {
        let Self {
            text, mut leaves, ..
        } = self;
        let names = Vec::from_iter(leaves.iter_mut().map(|leaf| std::mem::take(&mut leaf.path)));
        let file = text.name.clone();
        let members = Member::listed(names, move |engine, number, path| {
            let Leaf { kind, bytes, .. } = &leaves[number];
            let text = match path {
                "" => text.up_to(bytes.end),
                _ => text
                    .up_to(bytes.end)
                    .renamed(&member_label(&text.name, path)),
            };
            match kind {
                LeafKind::Literal | LeafKind::Null => literal(engine, &text, bytes.clone()),
                LeafKind::Missing => {
                    let nan = Tensor::of_bytes(DType::F64, &f64::NAN.to_le_bytes());
                    let dtype = read_as.filter(|it| it.kind() >= Kind::Float);
                    Ok(Entry::Array(
                        widen(&nan, dtype.unwrap_or(DType::F64)).into(),
                    ))
                }
                LeafKind::Digits => verbatim(engine, &text.name, text.bytes.part(bytes.clone())),
                _ => document::tensor_at(engine, &text, bytes.start, read_as),
            }
        });
        Collection::new(&file, members)
    }

    fn add(&mut self, path: String, kind: LeafKind, bytes: Range<usize>) -> Result<()> {
        self.path_bytes += path.len();
        if self.leaves.len() == MOST_LEAVES || self.path_bytes > MOST_PATH_BYTES {
            fail!(
                Limit,
                "{} has more separate values than the limit of about a million; --exclude leaves it out",
                self.text.name
            );
        }
        self.leaves.push(Leaf { path, kind, bytes });
        Ok(())
    }

    /// Passes over one value, and adds its leaves.
    fn walk(&mut self, cursor: &mut JsonCursor, path: String, depth: usize) -> Result<()> {
        if depth > MOST_DEPTH {
            return Err(cursor.error(format_args!("values nest over {MOST_DEPTH} deep")));
        }
        let (first, start) = (cursor.peek()?, cursor.at());
        let kind = match first {
            Some(b'{') => return self.walk_object(cursor, path, depth),
            Some(b'[') => match scan_array(&self.text, cursor)? {
                ArrayScan {
                    has_number: true,
                    has_other: false,
                    is_ragged: false,
                } => LeafKind::Numbers,
                ArrayScan {
                    has_other: false,
                    is_ragged: false,
                    ..
                } => LeafKind::OtherTensor,
                ArrayScan {
                    has_number: false, ..
                } => LeafKind::Literal,
                _ => {
                    cursor.move_to(start);
                    return self.walk_items(cursor, &path, depth);
                }
            },
            _ => match &cursor.source()?[..] {
                b"true" | b"false" => LeafKind::Literal,
                b"null" => LeafKind::Null,
                word if Spelling::of(not_finite(word).unwrap_or(word)).is_some() => {
                    LeafKind::Numbers
                }
                [b'"', ..] => LeafKind::Literal,
                _ => return Err(self.text.error_at(start, "expected a value")),
            },
        };
        let bytes = start..cursor.at();
        if kind != LeafKind::Numbers
            || !self.keeps_digits
            || !rounds_integers(&self.text, bytes.clone())?
        {
            return self.add(path, kind, bytes);
        }
        if first != Some(b'[') {
            return self.add(path, LeafKind::Digits, bytes);
        }
        cursor.move_to(start);
        self.walk_items(cursor, &path, depth)
    }

    fn walk_items(&mut self, cursor: &mut JsonCursor, path: &str, depth: usize) -> Result<()> {
        cursor.expect(b'[')?;
        for number in 0usize.. {
            self.walk(cursor, joined(path, &number.to_string()), depth + 1)?;
            if !cursor.take(b',')? {
                break;
            }
        }
        cursor.expect(b']')
    }

    fn walk_object(&mut self, cursor: &mut JsonCursor, path: String, depth: usize) -> Result<()> {
        let (start, mut fields) = (cursor.at(), Vec::<(String, usize)>::new());
        cursor.expect(b'{')?;
        while !cursor.take(b'}')? && fields.len() <= MOST_LEAVES {
            if !fields.is_empty() {
                cursor.expect(b',')?;
            }
            let key = cursor.small("a name in quotes")?;
            cursor.expect(b':')?;
            cursor.peek()?;
            fields.push((key, cursor.at()));
            cursor.skip_value()?;
        }
        let end = cursor.at();
        let has = |wanted: &&str| fields.iter().any(|(key, _)| key == wanted);
        if fields.is_empty() {
            self.add(path.clone(), LeafKind::Literal, start..end)?;
        } else if TYPED_KEYS.iter().all(has) {
            self.add(path.clone(), LeafKind::Numbers, start..end)?;
            let is_own = |key: &str| TYPED_KEYS.contains(&key) || ARRANGING_KEYS.contains(&key);
            fields.retain(|(key, _)| !is_own(key));
        }
        for (key, at) in fields {
            cursor.move_to(at);
            self.walk(cursor, joined(&path, &key), depth + 1)?;
        }
        cursor.move_to(end);
        Ok(())
    }
}

/// A path without the positions in it, which is the same in every record: `log.3.loss` gives `log..loss`.
fn field_of(path: &str) -> String {
    let is_position = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = path
        .split('.')
        .map(|part| if is_position(part) { "" } else { part });
    Vec::from_iter(parts).join(".")
}

fn joined(path: &str, part: &str) -> String {
    match path {
        "" => part.into(),
        _ => format!("{path}.{part}"),
    }
}

/// Passes over the array at the cursor.
fn scan_array(text: &Text, cursor: &mut JsonCursor) -> Result<ArrayScan> {
    let (mut scan, mut scanner) = (ArrayScan::default(), Scanner::new(&text.bytes, cursor.at()));
    // The commas so far of each open list, unless it is still empty, and those of the first list that closed at each depth.
    let (mut open, mut commas) = (
        Vec::<Option<usize>>::new(),
        Vec::<Option<Option<usize>>>::new(),
    );
    let (mut rank, mut is_in_word) = (None, false);
    loop {
        let stop = scanner.advance_to(|byte| {
            let begins_word = !std::mem::replace(&mut is_in_word, !ends_word(byte));
            let depth = open.len();
            if let Some(count) = open
                .last_mut()
                .filter(|_| !byte.is_ascii_whitespace() && byte != b']')
            {
                *count = Some(count.unwrap_or(0) + usize::from(byte == b','));
            }
            match byte {
                b'"' => return true,
                b'{' => (scan.has_other, is_in_word) = (true, false),
                b':' => is_in_word = false,
                b'[' => {
                    open.push(None);
                    return depth > MOST_DEPTH;
                }
                b']' => {
                    let count = open.pop().flatten();
                    commas.resize(commas.len().max(depth), None);
                    scan.is_ragged |= *commas[depth - 1].get_or_insert(count) != count;
                    return open.is_empty();
                }
                _ if begins_word && is_in_word => {
                    scan.is_ragged |= *rank.get_or_insert(depth) != depth;
                    scan.has_number |= !b"tfn".contains(&byte);
                }
                _ => {}
            }
            false
        })?;
        cursor.move_to(scanner.at);
        match stop {
            Some(b'"') => {
                let is_number = not_finite(&cursor.source()?).is_some();
                scan.is_ragged |= *rank.get_or_insert(open.len()) != open.len();
                scan.has_number |= is_number;
                scan.has_other |= !is_number;
                (scanner.at, is_in_word) = (cursor.at(), false);
            }
            Some(b']') => {
                scan.is_ragged |= rank.is_some_and(|rank| rank != commas.len());
                return cursor.expect(b']').map(|()| scan);
            }
            Some(_) => return Err(cursor.error(format_args!("values nest over {MOST_DEPTH} deep"))),
            None => return Err(cursor.error("the text is cut short: it ends inside an array")),
        }
    }
}

/// A leaf that is no number, spelled so that equal values have equal bytes.
fn literal(engine: &Engine, text: &Text, bytes: Range<usize>) -> Result<Entry> {
    let mut spelled = text.bytes.part(bytes.clone());
    if bytes.len() <= LONGEST_RESPELLED
        && let Ok(mut value) =
            serde_json::from_slice::<serde_json::Value>(&text.bytes.read_vec(bytes)?)
    {
        value.sort_all_objects();
        spelled = Storage::small(value.to_string().into());
    }
    verbatim(engine, &text.name, spelled)
}

/// A leaf that equals another only if it is spelled alike.
fn verbatim(engine: &Engine, name: &str, spelled: Storage) -> Result<Entry> {
    let len = spelled.len();
    let data = Verbatim::of(engine, name, Bytes::Stored(spelled), len, Declaration::File)?;
    Ok(Entry::Unsupported {
        dtype: "JSON".into(),
        shape: Vec::new(),
        bytes: Some(len),
        why: error!(Unsupported, "{name} is no number; --exclude leaves it out"),
        data: Some(data),
    })
}
