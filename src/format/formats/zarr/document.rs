//! The JSON documents of a store, as Python reads and writes them.
//!
//! Python has bare `NaN` and `Infinity` among attributes, though JSON has no such words. They are
//! held as marked strings, and so written again as they were.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value as Json};

use crate::error::{Result, error};
use crate::format::files::location::Location;
use crate::format::files::sighting::Sighting;
use crate::labels::BARE_WORD_MARK;
use crate::os::Buffer;
use crate::storage::Part;

/// The most bytes in a document that is read, and so in consolidated metadata that is written.
pub const LONGEST_DOCUMENT: usize = 64 << 20;
const BARE_WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// The keys and values of a JSON object, in the order of the document.
pub type JsonObject = Map<String, Json>;

/// One document. Of the copies of other documents that it may hold, only the keys are kept.
#[derive(Default)]
pub struct Document {
    pub fields: JsonObject,
    pub consolidated_keys: Option<Vec<String>>,
}

impl<'de> Visitor<'de> for Document {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "consolidated_metadata" => {
                    self.consolidated_keys = map
                        .next_value::<Option<Self>>()?
                        .and_then(|it| it.consolidated_keys)
                }
                "metadata" => {
                    let copies: BTreeMap<String, IgnoredAny> = map.next_value()?;
                    self.consolidated_keys = Some(copies.into_keys().collect());
                }
                _ => drop(self.fields.insert(key, map.next_value()?)),
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

/// The marked string that stands for a bare word, in JSON.
fn marked(word: &str) -> String {
    Json::from(format!("{BARE_WORD_MARK}{word}")).to_string()
}

fn with_words_marked(text: &str) -> Cow<'_, str> {
    let (mut changed, mut copied) = (String::new(), 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        if is_in_string || byte == b'"' {
            is_in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        } else if matches!(byte, b'N' | b'I' | b'-')
            && at >= copied
            && let Some(word) = BARE_WORDS
                .iter()
                .find(|word| text[at..].starts_with(**word))
        {
            changed.extend([&text[copied..at], &marked(word)]);
            copied = at + word.len();
        }
    }
    if copied == 0 {
        text.into()
    } else {
        (changed + &text[copied..]).into()
    }
}

/// JSON text in which the marked strings are bare words again.
pub fn with_words_bare(text: String) -> String {
    BARE_WORDS
        .iter()
        .fold(text, |text, word| text.replace(&marked(word), word))
}

fn parse<T: DeserializeOwned>(folder: &Location, name: &str) -> Result<Option<(T, Sighting)>> {
    let (file, mut bytes) = (folder.below(name), Buffer::default());
    let Some(seen) = file.read_seen(
        Part::Whole {
            most: LONGEST_DOCUMENT,
        },
        &mut bytes,
    )?
    else {
        return Ok(None);
    };
    let text = String::from_utf8_lossy(&bytes);
    let text = with_words_marked(text.trim_start_matches('\u{feff}'));
    let parsed = serde_json::from_str(&text).map_err(|why| {
        let (file, line) = (file.label(), why.line());
        error!(
            Damaged,
            "{file} is damaged at line {line}: it must be a JSON object"
        )
    })?;
    Ok(Some((parsed, seen)))
}

impl Document {
    /// The document of this name in a folder, and how its file was then. `None` if there is none.
    pub fn read(folder: &Location, name: &str) -> Result<Option<(Self, Sighting)>> {
        parse(folder, name)
    }

    /// The attributes in the document of this name in a folder. `None` if there is no such document.
    pub fn read_attributes(folder: &Location, name: &str) -> Result<Option<JsonObject>> {
        Ok(parse(folder, name)?.map(|(attributes, _)| attributes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_words_come_back_as_they_were_and_strings_stay_strings() {
        let text = r#"{"a":[NaN,-Infinity,-1],"NaN":"\\","b":"\" NaN","c":Infinity,"d":"NaN"}"#;
        let parsed: Json = serde_json::from_str(&with_words_marked(text)).unwrap();
        assert_eq!(with_words_bare(parsed.to_string()), text);
    }
}
