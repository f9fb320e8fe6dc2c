//! A collection as a folder of `.npy` files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, fail};
use crate::exec::side_by_side;
use crate::format::names::is_plain_path;
use crate::format::outgoing::{Encoded, Outgoing};
use crate::format::sink::{Destination, Sink};
use crate::format::{Member, npy};
use crate::net::Key;
use crate::os::AtomicFolder;
use crate::phrases::shown;
use crate::storage::{UploadSet, swapping};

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

/// Where the files wait until all are whole.
enum Staging<'a> {
    Folder(&'a Path, AtomicFolder),
    Prefix(&'a Key, UploadSet),
}

impl<'a> Staging<'a> {
    fn create(destination: &'a Destination, bytes: usize) -> Result<Self> {
        match destination {
            Destination::Folder(path) => {
                let folder = AtomicFolder::create(path)?;
                folder
                    .check_room(bytes)
                    .map(|()| Self::Folder(path, folder))
            }
            Destination::Prefix(key) if key.is_vacant()? => {
                Ok(Self::Prefix(key, UploadSet::default()))
            }
            _ => fail!("the folder is not empty; name a new or an empty one"),
        }
    }

    fn sink(&self, engine: &Engine, relative: &Path) -> Result<Sink> {
        Ok(match self {
            Self::Folder(path, folder) => {
                let name = path.join(relative).display().to_string();
                Sink::of_staged(folder.create_file(relative).about(&name)?, name)
            }
            Self::Prefix(key, set) => {
                Sink::of_set(engine, set, key.below(&relative.to_string_lossy()))
            }
        })
    }

    fn commit(self, sync: bool) -> Result<()> {
        match self {
            Self::Folder(path, folder) => folder.commit(sync).about(path.display()),
            Self::Prefix(key, set) => swapping(key, || set.commit(Vec::new())),
        }
    }
}

pub fn write(
    engine: &Engine,
    destination: &Destination,
    members: Vec<Member>,
    sync: bool,
) -> Result<()> {
    let (name, mut total) = (destination.name(), 0usize);
    check_names(engine, &name, &members)?;
    let encode = |_: &str, entry| npy::encode(entry);
    let members = Outgoing::new(engine, members, encode, |_, (_, tensor)| {
        total = total.saturating_add(tensor.bytes());
        Ok(())
    })?;
    if engine.is_explaining() {
        let mut sink = Sink::open(engine, destination)?;
        return (0..members.len()).try_for_each(|number| {
            engine.reading(|| sink.put_tensor(engine, &members.take(engine, number)?.1))
        });
    }
    let staging = Staging::create(destination, total).about(&name)?;
    let write_file = |own: &Engine, number: usize, (header, tensor): Encoded<Vec<u8>>| {
        let mut sink = staging.sink(own, &file_for(members.name(number))?)?;
        sink.put_file(own, &header, &tensor)?;
        sink.finish(own, sync)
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
    staging.commit(sync)
}
