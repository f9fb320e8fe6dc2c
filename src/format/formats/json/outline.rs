//! Advice for JSON that is no tensor but may hold one: a `jq` filter that picks out its numbers.
//!
//! Only the head of the text is looked at, so this does not insist that it is complete or valid.

use std::collections::HashMap;

use super::cursor::JsonCursor;
use super::tokens::not_finite;
use crate::dtype::Spelling;
use crate::error::{Error, Result, error};
use crate::format::text::Text;
use crate::phrases::is_hostile;

/// An error for each of many members must stay cheap.
const MOST_WORDS: usize = 200;
const LONGEST_FILTER: usize = 200;

/// Whether the value at `start` has an object or a string near its beginning.
pub fn holds_more_than_numbers(text: &Text, start: usize) -> bool {
    let Ok(source) = JsonCursor::new(text, start).source() else {
        return false;
    };
    let mut strings = source.split(|&byte| byte == b'"').skip(1).step_by(2);
    source.contains(&b'{')
        || strings.any(|word| not_finite(&[b"\"", word, b"\""].concat()).is_none())
}

/// Adds to an error a `jq` command that picks out what seems to be the text's array.
pub fn with_jq_line(error: Error, text: &Text) -> Error {
    let filter = text.advice.get_or_init(|| {
        let mut outline = NumberPaths::default();
        // What was seen before a fault is still a good guide.
        let _ = outline.walk(&mut JsonCursor::new(text, 0), "");
        outline.filter()
    });
    let advice = format!("pick the array out first, as in: jq '{filter}' FILE | tensor ...");
    Error::new(error.kind(), format!("{error}; {advice}"))
}

/// The numbers under each filter.
#[derive(Default)]
struct NumberPaths {
    /// The bytes that they take, and the order in which the filters were met.
    weights: HashMap<String, (usize, usize)>,
    has_quoted_numbers: bool,
    words: usize,
}

impl NumberPaths {
    fn filter(&self) -> String {
        let heaviest = (self.weights.iter())
            .filter(|(path, _)| !path.is_empty() && !path.ends_with(".shape"))
            .max_by_key(|(_, (bytes, order))| (*bytes, std::cmp::Reverse(*order)));
        match heaviest {
            Some((path, _)) if path.starts_with('.') => path.clone(),
            Some((path, _)) => format!(".{path}"),
            None if self.has_quoted_numbers => "(.. | strings) |= tonumber".into(),
            None => "[.. | numbers]".into(),
        }
    }

    /// Passes over one value. Lists of numbers count as one word.
    fn walk(&mut self, cursor: &mut JsonCursor, path: &str) -> Result<()> {
        self.words += 1;
        if self.words > MOST_WORDS || path.len() > LONGEST_FILTER {
            return Err(error!("enough has been seen"));
        }
        if cursor.take(b'{')? {
            while !cursor.take(b'}')? {
                cursor.take(b',')?;
                let key: String = cursor.small("a name")?;
                cursor.expect(b':')?;
                self.walk(cursor, &format!("{path}{}", field(&key)))?;
            }
            return Ok(());
        }
        let start = cursor.at();
        let mut depth = 0;
        while cursor.take(b'[')? {
            depth += 1;
        }
        let is_nested = cursor.peek()? == Some(b'{');
        let first = cursor.source()?;
        cursor.move_to(start);
        if is_nested && depth > 0 {
            cursor.expect(b'[')?;
            while !cursor.take(b']')? {
                cursor.take(b',')?;
                self.walk(cursor, &format!("{path}[]"))?;
            }
            return Ok(());
        }
        cursor.skip_value()?;
        if let [b'"', inner @ .., b'"'] = &first[..] {
            self.has_quoted_numbers |= Spelling::of(inner).is_some();
        } else if Spelling::of(&first).is_some() || (depth > 0 && first == b"null") {
            let order = self.weights.len();
            // A list is likelier to be meant than a lone number with many digits.
            let bytes = if depth > 0 { cursor.at() - start } else { 1 };
            self.weights.entry(path.into()).or_insert((0, order)).0 += bytes;
        }
        Ok(())
    }
}

/// A step of a filter, safe inside a shell's single quotes and on a terminal.
fn field(key: &str) -> String {
    let is_name = key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_name {
        return format!(".{key}");
    }
    let escaped = key.chars().map(|c| match c {
        _ if is_hostile(c) || "'\"\\".contains(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("[\"{}\"]", escaped.collect::<String>())
}
