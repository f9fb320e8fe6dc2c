//! The methods of strings.

use std::ops::RangeFrom;

use crate::error::{Result, fail};
use crate::lang::call::{NativeCall, NativeFunction, python};
use crate::lang::object::{Object, check_item_count};
use crate::lang::text;

/// The methods of strings that are written in Rust. Positions count characters, not bytes.
#[rustfmt::skip]
pub const STR: &[NativeFunction] = &[
    python("upper(self)", |c| Ok(c.text("self")?.to_uppercase().into())),
    python("lower(self)", |c| Ok(c.text("self")?.to_lowercase().into())),
    python("strip(self, chars=None)", |c| Ok(c.text("self")?.trim_matches(is_among(c)?).into())),
    python("lstrip(self, chars=None)", |c| Ok(c.text("self")?.trim_start_matches(is_among(c)?).into())),
    python("rstrip(self, chars=None)", |c| Ok(c.text("self")?.trim_end_matches(is_among(c)?).into())),
    python("startswith(self, prefix)", |c| has_affix(c, |text, affix| text.starts_with(affix))),
    python("endswith(self, suffix)", |c| has_affix(c, |text, affix| text.ends_with(affix))),
    python("replace(self, old, new, count=-1)", replace),
    python("split(self, sep=None, maxsplit=-1)", split),
    python("splitlines(self)", |c| Object::list(c.text("self")?.lines())),
    python("find(self, sub)", |c| found(c, c.text("self")?.find(c.text("sub")?))),
    python("rfind(self, sub)", |c| found(c, c.text("self")?.rfind(c.text("sub")?))),
    python("count(self, sub)", |c| Ok(c.text("self")?.matches(c.text("sub")?).count().into())),
    python("isdigit(self)", |c| consists_of(c, |it| it.is_ascii_digit())),
    python("isalpha(self)", |c| consists_of(c, char::is_alphabetic)),
    python("isalnum(self)", |c| consists_of(c, char::is_alphanumeric)),
    python("isspace(self)", |c| consists_of(c, char::is_whitespace)),
    python("format(self, *values, **named)", format),
    python("_join(self, parts)", join),
];

fn is_among<'a>(call: &'a NativeCall) -> Result<impl Fn(char) -> bool + 'a> {
    let chars = match call.object("chars") {
        Object::None => None,
        _ => Some(call.text("chars")?),
    };
    Ok(move |c: char| chars.map_or(c.is_whitespace(), |chars| chars.contains(c)))
}

fn has_affix(call: &NativeCall, test: fn(&str, &str) -> bool) -> Result<Object> {
    let (text, mut has_any) = (call.text("self")?, false);
    for affix in call.arguments[1].to_items()? {
        has_any |= test(text, affix.to_text()?);
    }
    Ok(has_any.into())
}

/// An argument that limits how often something is done, unless it is negative.
fn limit(call: &NativeCall, name: &str) -> Result<usize> {
    Ok(usize::try_from(call.integer(name)?).unwrap_or(usize::MAX - 1))
}

fn replace(call: &NativeCall) -> Result<Object> {
    let (text, old, new) = (call.text("self")?, call.text("old")?, call.text("new")?);
    check_item_count(text.len() + text.matches(old).count() * new.len())?;
    Ok(text.replacen(old, new, limit(call, "count")?).into())
}

fn split(call: &NativeCall) -> Result<Object> {
    let (text, cuts) = (call.text("self")?, limit(call, "maxsplit")?);
    match call.object("sep") {
        Object::None if cuts >= text.len() => Object::list(text.split_whitespace()),
        Object::Text(sep) if !sep.is_empty() => Object::list(text.splitn(cuts + 1, &**sep)),
        _ => fail!("sep must be a string that is not empty, or None without a maxsplit"),
    }
}

/// The number of the character at a byte, or -1.
fn found(call: &NativeCall, byte: Option<usize>) -> Result<Object> {
    let text = call.text("self")?;
    Ok(byte
        .map_or(-1, |at| text[..at].chars().count() as i64)
        .into())
}

fn consists_of(call: &NativeCall, test: fn(char) -> bool) -> Result<Object> {
    let text = call.text("self")?;
    Ok((!text.is_empty() && text.chars().all(test)).into())
}

fn join(call: &NativeCall) -> Result<Object> {
    let (separator, parts) = (
        call.text("self")?,
        call.object("parts").listed().unwrap_or_default(),
    );
    let parts: Vec<_> = parts.iter().map(Object::to_text).collect::<Result<_>>()?;
    check_item_count(parts.iter().map(|it| it.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

fn format(call: &NativeCall) -> Result<Object> {
    Ok(filled(call, call.text("self")?, &mut (0..))?.into())
}

/// A template of `format` with its fields filled in. `next` gives the numbers of those without a name.
fn filled(call: &NativeCall, template: &str, next: &mut RangeFrom<usize>) -> Result<String> {
    let (mut rest, mut result) = (template, String::new());
    while let Some(at) = rest.find(['{', '}']) {
        let (before, field) = rest.split_at(at);
        result += before;
        if field.starts_with("{{") || field.starts_with("}}") {
            result += &field[..1];
            rest = &field[2..];
            continue;
        }
        let Some((field, after)) = field.strip_prefix('{').and_then(split_field) else {
            fail!("a brace in the string has no partner; double it to print it");
        };
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
        let (holder, key): (_, Object) = match name.parse::<usize>() {
            Ok(number) => ("values", number.into()),
            Err(_) if name.is_empty() => ("values", next.next().unwrap_or_default().into()),
            Err(_) => ("named", name.into()),
        };
        let value = super::containers::item(call.engine, call.object(holder), &key)?;
        let value = text::converted(call.engine, value, conversion)?;
        result += &text::formatted(call.engine, &value, &filled(call, spec, next)?)?;
        check_item_count(result.len())?;
        rest = after;
    }
    Ok(result + rest)
}

/// What lies before and after the brace that closes a field. As in Python, the fields within it have none.
fn split_field(text: &str) -> Option<(&str, &str)> {
    let mut is_within = false;
    for (at, brace) in text.match_indices(['{', '}']) {
        match (brace, is_within) {
            ("}", false) => return Some((&text[..at], &text[at + 1..])),
            ("{", true) => break,
            _ => is_within = !is_within,
        }
    }
    None
}
