//! `--columns`: from a list of names, positions and ranges to positions, and back.

use std::str::FromStr;

use super::cells::{Separator, Splitter};
use crate::error::{Error, Result, error, fail};
use crate::layout::{Layout, SliceRule, SliceSpec};
use crate::phrases::{counted, quoted};

/// Items are kept as they were written, since only a header can tell the name `2020` from the
/// position.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Columns(Vec<String>);

impl FromStr for Columns {
    type Err = Error;

    /// The list is a line of CSV, so a name with a comma stands in quotes.
    fn from_str(text: &str) -> Result<Self> {
        let mut splitter = Splitter::new(Separator::COMMA);
        let items = splitter.split(text.as_bytes());
        if items.iter().any(<[u8]>::is_empty) {
            fail!("write names, positions from 0 or ranges, such as x,y or 0,2:5");
        }
        let items = items.iter().map(String::from_utf8_lossy);
        Ok(Self(items.map(Into::into).collect()))
    }
}

fn as_slice(item: &str) -> Option<SliceSpec> {
    let is_numeric = (item.bytes()).all(|byte| byte.is_ascii_digit() || b":-".contains(&byte));
    item.parse().ok().filter(|_| is_numeric)
}

fn positions(slice: &SliceSpec, width: usize) -> Option<Vec<usize>> {
    let selection = slice.select(&[width], SliceRule::Numpy).ok()?;
    let offsets = Layout::contiguous(&[width]).sliced(&selection).offsets();
    let positions: Vec<_> = offsets.map(|offset| offset as usize).collect();
    (!positions.is_empty()).then_some(positions)
}

fn first_few(names: &[String]) -> String {
    const MOST: usize = 20;
    let shown = names.iter().take(MOST).map(|name| quoted(name.as_bytes()));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MOST) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Columns {
    /// The items that cannot be positions.
    pub fn names(&self) -> Vec<&str> {
        let items = self.0.iter().map(String::as_str);
        items.filter(|item| as_slice(item).is_none()).collect()
    }

    /// The positions among `width` columns, which `names` may name. A name wins over a position.
    pub fn resolve(&self, names: Option<&[String]>, width: usize) -> Result<Vec<usize>> {
        let mut kept = Vec::new();
        for item in &self.0 {
            let shown = quoted(item.as_bytes());
            let numbered = names.unwrap_or_default().iter().enumerate();
            let mut named = numbered.filter(|(_, name)| *name == item);
            match (named.next(), named.next(), as_slice(item), names) {
                (Some((first, _)), Some((second, _)), ..) => {
                    fail!("columns {first} and {second} are both named {shown}; give a position")
                }
                (Some((position, _)), ..) => kept.push(position),
                (_, _, Some(slice), _) => {
                    kept.extend(positions(&slice, width).ok_or_else(|| {
                        let columns = counted(width, "column");
                        error!(
                            "{shown} picks none of the {columns}, which count from 0; \
                         if it is a name, give --header yes"
                        )
                    })?)
                }
                (.., Some(names)) => {
                    fail!("no column is named {shown}; there are {}", first_few(names))
                }
                (.., None) => fail!(
                    "no header names the {}, so {shown} is not found; \
                     give positions from 0, or see --header and --sep",
                    counted(width, "column")
                ),
            }
        }
        Ok(kept)
    }
}

/// A value for `--columns` that keeps these ascending positions, and that a shell leaves alone.
pub fn suggestion(positions: &[usize], names: Option<&[String]>) -> Option<String> {
    const MOST: usize = 8;
    let by_name = |names: &[String]| {
        let plain_name = |&position: &usize| {
            let name = names.get(position)?;
            let is_plain = name.starts_with(char::is_alphabetic)
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_.".contains(c))
                && names.iter().filter(|other| *other == name).count() == 1;
            is_plain.then(|| name.clone())
        };
        positions.iter().map(plain_name).collect::<Option<Vec<_>>>()
    };
    let by_range = || {
        let runs = positions.chunk_by(|a, b| a + 1 == *b);
        runs.map(|run| match run {
            [first, .., last] => format!("{first}:{}", last + 1),
            _ => run[0].to_string(),
        })
        .collect()
    };
    let names = names.filter(|_| positions.len() <= MOST);
    let items = names.and_then(by_name).unwrap_or_else(by_range);
    (1..=MOST).contains(&items.len()).then(|| items.join(","))
}
