//! Parquet: a table in groups of rows, each with the compressed pages of one column after another.
//!
//! Each column of numbers is a member, and one of lists of one length is a matrix. Null is NaN.
//! `footer` and `schema` find the columns, `column` reads one as chunks, and `page` decodes for it.

mod column;
mod encodings;
mod footer;
mod page;
mod schema;
mod thrift;

use std::sync::Arc;

use self::column::ColumnReader;
use self::footer::Footer;
use self::page::Rounding;
use self::schema::Content;
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, error, fail};
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::phrases::some_of;

const MAGIC: &[u8] = b"PAR1";

/// Tells a Parquet file from a table of text whose first heading begins alike, by the byte after the magic.
pub fn signature(head: &[u8]) -> Likeness {
    let rest = head.strip_prefix(MAGIC).or(head.strip_prefix(b"PARE"));
    Likeness::certain_if(rest.is_some_and(|it| it.first() == Some(&0x15)))
}

/// Lists the columns that hold numbers.
pub fn read(
    engine: &Engine,
    Incoming {
        name,
        bytes,
        options,
        ..
    }: Incoming,
) -> Result<Contents> {
    let file = bytes.into_storage(engine, name)?;
    let footer = Arc::new(Footer::read(name, &file)?);
    let (numeric, others): (Vec<_>, Vec<_>) = (0..footer.columns.len())
        .partition(|&number| !matches!(footer.columns[number].content, Content::Other));
    let name_of = |&number: &usize| footer.columns[number].name.clone();
    let (names, passed_over) = (
        Vec::from_iter(numeric.iter().map(name_of)),
        some_of(others.iter().map(name_of)),
    );
    if names.is_empty() {
        fail!(
            Missing,
            "{name} has no column of numbers, only {passed_over}"
        );
    }
    let (whole, attributes) = (name.to_owned(), footer.attributes.clone());
    let rounding = if options.is_judged {
        Rounding::Refused
    } else {
        Rounding::Allowed
    };
    let members = Member::listed(names, move |engine, place, member| {
        let (label, number) = (member_label(&whole, member), numeric[place]);
        let refusal = |what| {
            error!(
                Unsupported,
                "it holds {what}, which tensor cannot read; --exclude leaves it out"
            )
        };
        let array = match footer.columns[number].content {
            _ if footer.columns[number].lists > 1 => Err(refusal("lists of lists")),
            Content::Numbers(stored) => ColumnReader::new(
                label.clone(),
                file.clone(),
                footer.clone(),
                number,
                stored,
                rounding,
            )
            .into_array(engine),
            _ => Err(refusal("decimals of over 128 bits")),
        };
        match array.about(label) {
            Err(why) if why.kind() == ErrorKind::Unsupported => {
                let rows = footer.groups.iter().map(|it| it.rows).sum();
                Ok(Entry::unreadable("unknown".into(), vec![rows], why))
            }
            array => array.map(Entry::Array),
        }
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = (!attributes.0.is_empty()).then(|| attributes.into());
    collection.left_out = (!others.is_empty())
        .then(|| format!("{name}: passing over the columns that hold no numbers: {passed_over}"));
    Ok(Contents::Many(collection))
}
