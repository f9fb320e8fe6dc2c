//! Any JSON as a collection, for a verdict on a folder.
//!
//! Numbers, even arrays of numbers and typed JSON are tensors. Objects and other arrays are taken
//! apart, and each leaf is named by its path with `.`. A leaf that is no number, such as a string, can
//! only be compared as it is.

use std::ops::Range;

use super::cursor::JsonCursor;
use super::document::{self, Lines};
use super::tokens::{ends_word, not_finite};
use crate::dtype::{DType, Spelling};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::format::files::bytes::Bytes;
use crate::format::text::{Scanner, Text};
use crate::format::{Collection, Contents, Declaration, Entry, Member, Verbatim, member_label};
use crate::layout::MAX_RANK;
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

impl Leaves {
    /// Takes a text apart. Where it has several values, each path begins with the number of one.
    pub fn of(text: &Text, lines: Lines) -> Result<Self> {
        let mut found = Self {
            text: text.clone(),
            leaves: Vec::new(),
            path_bytes: 0,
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
        (self.leaves.iter()).any(|leaf| leaf.kind == LeafKind::Numbers)
    }

    /// Drops the leaves that are no tensors.
    pub fn drop_literals(&mut self) {
        self.leaves.retain(|leaf| leaf.kind != LeafKind::Literal);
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
                LeafKind::Literal => literal(engine, &text, bytes.clone()),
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
                b"true" | b"false" | b"null" => LeafKind::Literal,
                word if Spelling::of(not_finite(word).unwrap_or(word)).is_some() => {
                    LeafKind::Numbers
                }
                [b'"', ..] => LeafKind::Literal,
                _ => return Err(self.text.error_at(start, "expected a value")),
            },
        };
        self.add(path, kind, start..cursor.at())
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
    let (name, len) = (&text.name, spelled.len());
    let data = Verbatim::of(engine, name, Bytes::Stored(spelled), len, Declaration::File)?;
    Ok(Entry::Unsupported {
        dtype: "JSON".into(),
        shape: Vec::new(),
        bytes: Some(len),
        why: error!(Unsupported, "{name} is no number; --exclude leaves it out"),
        data: Some(data),
    })
}
