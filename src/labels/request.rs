//! What `sel` is asked for, as the user wrote it. A value means something only beside its coordinate.

use std::str::FromStr;

use super::array::Name;
use crate::error::{Error, Result, error, fail};
use crate::phrases::shown;

/// What is asked of one coordinate. Each value is a number, a date or a string, as it was written.
#[derive(Debug, Clone, PartialEq)]
pub enum Request {
    Value(String),
    List(Vec<String>),
    /// Both ends belong to it, and either may be open.
    Range(Option<String>, Option<String>),
}

/// The requests of `sel`, each with its coordinate's name: `time=2020-06..2020-08,lat=[35,60]`.
#[derive(Debug, Clone)]
pub struct Requests(pub Vec<(Name, Request)>);

/// How requests are understood.
#[derive(Debug, Clone, Copy)]
pub struct Manner {
    /// Whether a value that is not there stands for the nearest one that is.
    pub takes_nearest: bool,
    pub dialect: SelectionRules,
}

/// Whose rules a selection follows, where the command and xarray differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SelectionRules {
    /// That of the `sel` command: a range works whichever way its axis runs, and longitudes wrap.
    Command,
    /// That of xarray's method: a range runs as its axis does, and a date is a period only among finer times.
    Xarray,
}

impl FromStr for Requests {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORMS: &str = "write NAME=VALUE, NAME=[A,B] or NAME=LOW..HIGH, with commas between";
        let value = |text: &str| {
            Some(text.trim().trim_matches(['\'', '"']).to_owned()).filter(|it| !it.is_empty())
        };
        let mut is_in_list = false;
        let is_separator = |c: char| {
            is_in_list = (is_in_list || c == '[') && c != ']';
            c == ',' && !is_in_list
        };
        let mut requests: Vec<(Name, Request)> = Vec::new();
        for part in text.split(is_separator).map(str::trim) {
            let malformed = || error!("'{}' is no selection; {FORMS}", shown(part));
            let (name, wanted) = part.split_once('=').ok_or_else(malformed)?;
            let request = if let Some(list) = wanted.trim().strip_prefix('[') {
                let items = list
                    .strip_suffix(']')
                    .ok_or_else(malformed)?
                    .split_terminator(',');
                Request::List(
                    items
                        .map(value)
                        .collect::<Option<_>>()
                        .ok_or_else(malformed)?,
                )
            } else if let Some((low, high)) = wanted.split_once("..") {
                Request::Range(value(low), value(high))
            } else {
                Request::Value(value(wanted).ok_or_else(malformed)?)
            };
            if requests
                .iter()
                .any(|(earlier, _)| **earlier == *name.trim())
            {
                fail!(
                    "{} is named twice; a list is written {0}=[A,B]",
                    shown(name.trim())
                );
            }
            requests.push((name.trim().into(), request));
        }
        Ok(Self(requests))
    }
}
