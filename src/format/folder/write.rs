//! A collection as a folder of `.npy` files.

use std::collections::HashSet;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, fail};
use crate::exec::side_by_side;
use crate::format::names::is_plain_path;
use crate::format::outgoing::{Encoded, Outgoing};
use crate::format::sink::{Destination, Sink};
use crate::format::{Member, npy};
use crate::os::{self, AtomicFolder};
use crate::phrases::shown;
use crate::storage::FileRange;

/// The file for a member, which always lies inside the folder. Names such as ONNX gives begin with
/// a slash, which is dropped.
fn file_for(member: &str) -> Result<PathBuf> {
    let relative = member.trim_start_matches('/');
    if !is_plain_path(relative) {
        fail!(
            "the member name '{}' is not a plain path inside a folder; write an .npz, or \
             --exclude it",
            shown(member)
        );
    }
    Ok(format!("{relative}.npy").into())
}

/// Refuses names that would lead out of the folder, or to one file.
fn check_names(engine: &Engine, folder: &Path, members: &[Member]) -> Result<()> {
    let names = || members.iter().map(|member| member.name.as_str());
    names().try_for_each(|name| file_for(name).map(drop))?;
    let Some(rooted) = names().find(|name| name.starts_with('/')) else {
        return Ok(());
    };
    let mut seen = HashSet::new();
    if let Some(twice) = names().find(|name| !seen.insert(name.trim_start_matches('/'))) {
        let file = folder.join(file_for(twice)?);
        fail!(
            "two members would both be {}; write an .npz, or --exclude one",
            file.display()
        );
    }
    engine.note(format!(
        "{}: names such as '{}' lose their first /",
        folder.display(),
        shown(rooted)
    ));
    Ok(())
}

pub fn write(engine: &Engine, path: &Path, members: Vec<Member>, sync: bool) -> Result<()> {
    check_names(engine, path, &members)?;
    let (name, mut total) = (path.display(), 0usize);
    let encode = |_: &str, entry| npy::encode(entry);
    let members = Outgoing::new(engine, members, encode, |_, (_, tensor)| {
        total = total.saturating_add(tensor.bytes());
        Ok(())
    })?;
    if engine.is_explaining() {
        let mut sink = Sink::open(engine, &Destination::File(path.into()))?;
        return (0..members.len()).try_for_each(|number| {
            engine.reading(|| sink.put_tensor(engine, &members.take(engine, number)?.1))
        });
    }
    let folder = AtomicFolder::create(path).about(&name)?;
    folder.check_room(total).about(&name)?;
    let write_file = |own: &Engine, number: usize, (header, tensor): Encoded<Vec<u8>>| {
        let relative = file_for(members.name(number))?;
        let name = path.join(&relative).display().to_string();
        let file = folder.create_file(&relative).about(&name)?;
        os::reserve(&file, header.len() + tensor.bytes()).about(&name)?;
        file.write_all_at(&header, 0).about(&name)?;
        let place = FileRange {
            name: &name,
            file: &file,
            start: header.len(),
            existing: false,
        };
        tensor.write_dense(own, "writing", &place)?;
        if sync {
            file.sync_all().about(&name)?;
        }
        os::confirm_writes(&file).about(&name)
    };
    side_by_side(
        engine,
        members.len(),
        |own, number| members.take(own, number),
        |(_, tensor)| tensor.is_small(),
        write_file,
        |_, written| written.map(Flow::Continue),
    )?;
    engine.close_inputs()?;
    folder.commit(sync).about(&name)
}
