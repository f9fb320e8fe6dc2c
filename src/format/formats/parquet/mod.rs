//! Parquet: a table in groups of rows, each with the compressed pages of one column after another.
//!
//! Each column of numbers is a member, and one of lists of one length is a matrix. Null is NaN.
//! `footer`, `schema` and `arrow` find the columns, `column` reads one as chunks, and `page` decodes
//! for it. A verdict also gets the columns of text and bytes, as the `digests` of their values.

mod arrow;
mod column;
mod digests;
mod encodings;
mod footer;
mod page;
mod schema;
mod thrift;

use std::sync::Arc;

use self::column::{ColumnReader, ragged};
use self::footer::Footer;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{ErrorKind, Result, error, fail};
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{
    Collection, Contents, Declaration, Entry, Member, Standing, Verbatim, member_label,
};
use crate::graph::Tensor;
use crate::labels::Decoding;
use crate::ops::elementwise::reinterpret;
use crate::phrases::some_of;
use crate::storage::Storage;

const MAGIC: &[u8] = b"PAR1";

/// Tells a Parquet file from a table of text whose first heading begins alike, by the byte after the magic.
pub fn signature(head: &[u8]) -> Likeness {
    let rest = head.strip_prefix(MAGIC).or(head.strip_prefix(b"PARE"));
    Likeness::certain_if(rest.is_some_and(|it| it.first() == Some(&0x15)))
}

/// Lists the columns that hold numbers. For a verdict, those of text and bytes are members too.
pub fn read(engine: &Engine, incoming: Incoming) -> Result<Contents> {
    let (name, options) = (incoming.name, incoming.options);
    let file = incoming.bytes.into_storage(engine, name)?;
    let footer = Arc::new(Footer::read(name, &file)?);
    let (listed, others): (Vec<_>, Vec<_>) = (0..footer.columns.len())
        .partition(|&number| options.is_judged || !footer.columns[number].is_text());
    let name_of = |&number: &usize| footer.columns[number].name.clone();
    let names = Vec::from_iter(listed.iter().map(name_of));
    let passed_over = some_of(others.iter().map(name_of));
    if names.is_empty() {
        fail!(
            Missing,
            "{name} has no column of numbers, only {passed_over}"
        );
    }
    let are_text = Vec::from_iter(listed.iter().map(|&it| footer.columns[it].is_text()));
    let (whole, attributes, decoding) =
        (name.to_owned(), footer.attributes.clone(), options.decoding);
    let mut members = Member::listed(names, move |engine, place, member| {
        let label = member_label(&whole, member);
        load(engine, &label, &file, &footer, listed[place], decoding)
    });
    Member::set_apart(&mut members, are_text, Standing::Text);
    let mut collection = Collection::new(name, members)?;
    collection.lists_text = true;
    collection.metadata = (!attributes.0.is_empty()).then(|| attributes.into());
    collection.left_out = (!others.is_empty())
        .then(|| format!("{name}: passing over the columns that hold no numbers: {passed_over}"));
    Ok(Contents::Many(collection))
}

/// The column of some number, or what stands for it if it is no array. `label` is for messages.
fn load(
    engine: &Engine,
    label: &str,
    file: &Storage,
    footer: &Arc<Footer>,
    number: usize,
    decoding: Decoding,
) -> Result<Entry> {
    let column = &footer.columns[number];
    let refusal = |what| {
        error!(
            Unsupported,
            "it holds {what}, which tensor cannot read; --exclude leaves it out"
        )
    };
    let (dtype, why) = match column.stored {
        _ if column.lists > 1 => ("lists", refusal("lists of lists")),
        None => ("decimals", refusal("decimals of over 128 bits")),
        Some(stored) => {
            let reader = ColumnReader::new(label, file.clone(), footer.clone(), number, stored);
            match reader.into_array(engine, decoding) {
                Ok(digests) if column.is_text() => return comparable(label, &digests.tensor),
                Ok(array) => return Ok(Entry::Array(array)),
                Err(why) if why == ragged() => ("ragged", why),
                Err(why) if why.kind() == ErrorKind::Unsupported => ("unknown", why),
                Err(why) => return Err(why.about(label)),
            }
        }
    };
    Ok(Entry::unreadable(
        dtype.into(),
        vec![footer.rows],
        why.about(label),
    ))
}

/// A column of text that can be compared with another, by the digests of its values.
fn comparable(label: &str, digests: &Tensor) -> Result<Entry> {
    Ok(Entry::Unsupported {
        dtype: "strings".into(),
        shape: digests.shape().into(),
        bytes: None,
        why: error!(
            Unsupported,
            "{label} holds strings, which tensor cannot compute on; --exclude leaves it out"
        ),
        data: Some(Verbatim {
            bytes: reinterpret(&digests.reshaped(&[digests.count()]), DType::U8)?,
            declaration: Declaration::File,
            records: None,
            strings: None,
        }),
    })
}
