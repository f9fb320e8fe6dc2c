//! TIFF and BigTIFF: a chain of directories, each of which describes a page.
//!
//! Pages that are alike are stacked, and others make a collection. Overviews and masks are no
//! pages. Plain strips are read where they lie, and anything else a strip or a tile at a time.

mod directory;
mod page;
mod segments;

use std::sync::Arc;

use self::directory::Directory;
use self::page::Page;
use super::incoming::{Incoming, Likeness};
use super::{Collection, Contents, Entry, Member, member_label};
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, fail};
use crate::storage::Storage;

pub fn signature(head: &[u8]) -> Likeness {
    Likeness::certain_if(matches!(
        head,
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..]
    ))
}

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
    let mut pages = Vec::new();
    Directory::each(&file, |directory| {
        if !page::is_auxiliary(&directory)? {
            pages.push(Page::of(&directory, options.stored));
        }
        Ok(())
    })
    .about(name)?;
    if let [Ok(only)] = &mut pages[..] {
        only.run = only.run.max(only.images);
    }
    let is_like_first = |page: &Result<Page>| match (page, &pages[0]) {
        (Ok(page), Ok(first)) => page.form == first.form && page.run == 1,
        _ => false,
    };
    if pages.is_empty() {
        fail!(Damaged, "{name} has no page");
    }
    if pages.len() == 1 || pages.iter().all(is_like_first) {
        return load(engine, name, &file, pages).map(Contents::Single);
    }
    let (names, whole, pages) = (
        (0..pages.len()).map(|number| number.to_string()),
        name.to_owned(),
        Arc::new(pages),
    );
    let members = Member::listed(names, move |engine, number, member| {
        load(
            engine,
            &member_label(&whole, member),
            &file,
            vec![pages[number].clone()],
        )
    });
    Collection::new(name, members).map(Contents::Many)
}

fn load(engine: &Engine, label: &str, file: &Storage, pages: Vec<Result<Page>>) -> Result<Entry> {
    match pages.into_iter().collect::<Result<Vec<_>>>() {
        Ok(pages) => segments::open(engine, label, file, pages).map(Entry::Value),
        Err(why) if why.kind() == ErrorKind::Unsupported => Ok(Entry::unreadable(
            "unknown".into(),
            Vec::new(),
            why.about(label),
        )),
        Err(why) => Err(why.about(label)),
    }
}
