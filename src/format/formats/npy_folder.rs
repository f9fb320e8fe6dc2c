//! A collection as a folder of `.npy` files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::npy;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::files::names::is_plain_path;
use crate::format::output::file_set::FileSet;
use crate::format::output::outgoing::Outgoing;
use crate::format::{Location, Member};
use crate::phrases::shown;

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
fn check_names(engine: &Engine, folder: &str, members: &[Member]) -> Result<()> {
    let names = || members.iter().map(|member| member.name.as_str());
    names().try_for_each(|name| file_for(name).map(drop))?;
    let Some(rooted) = names().find(|name| name.starts_with('/')) else {
        return Ok(());
    };
    let mut seen = HashSet::new();
    if let Some(twice) = names().find(|name| !seen.insert(name.trim_start_matches('/'))) {
        let file = Path::new(folder).join(file_for(twice)?);
        fail!(
            "two members would both be {}; write an .npz, or --exclude one",
            file.display()
        );
    }
    engine.note(format!(
        "{folder}: names such as '{}' lose their first /",
        shown(rooted)
    ));
    Ok(())
}

/// Writes each member as an `.npy` file of a folder that is new or empty.
pub fn write(engine: &Engine, folder: Location, members: Vec<Member>, sync: bool) -> Result<()> {
    check_names(engine, &folder.label(), &members)?;
    let (encode, mut total) = (|_: &str, entry| npy::encode(entry), 0usize);
    let members = Outgoing::new(engine, members, encode, |_, (_, tensor)| {
        total = total.saturating_add(tensor.bytes());
        Ok(())
    })?;
    let files = FileSet::create(engine, folder, None, total)?;
    members.for_each(engine, |own, name, (header, tensor)| {
        let mut sink = files.sink(own, &file_for(name)?)?;
        sink.put_file(own, &header, &tensor)?;
        sink.close(sync)
    })?;
    files.commit(engine, sync)
}
