//! A folder of array files as a collection.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Collection, Entry, Format, Member, npy};
use crate::engine::{Engine, FilePlace, Tensor};
use crate::error::{About, Result, fail};
use crate::os::{self, AtomicFolder, FileId};
use crate::phrases::shown;

/// `load` takes a file's name for messages, and its path.
pub(super) fn read(
    name: &str,
    root: &Path,
    with_raw: bool,
    load: impl Fn(&Engine, &str, &Path) -> Result<Entry> + 'static,
) -> Result<Collection> {
    let (load, mut files) = (Rc::new(load), Vec::new());
    walk(root, &mut Vec::new(), &mut files)?;
    let is_member = |path: &PathBuf| {
        Format::of_path(path)
            .is_some_and(|format| format == Format::Npy || (with_raw && format == Format::Raw))
    };
    let member = |path: PathBuf| {
        let (load, relative) = (
            load.clone(),
            path.strip_prefix(root).unwrap_or(&path).with_extension(""),
        );
        Member::new(relative.to_string_lossy().into(), move |engine| {
            load(engine, &shown(&path.to_string_lossy()), &path)
        })
    };
    Collection::in_natural_order(
        name,
        files.into_iter().filter(is_member).map(member).collect(),
    )
}

/// Output that is still being written, and the side files that macOS leaves.
fn is_passed_over(file_name: &str) -> bool {
    [os::LITTER_PREFIX, "._"]
        .iter()
        .any(|prefix| file_name.starts_with(prefix))
}

/// Follows links, but never back into a folder that it is inside.
fn walk(folder: &Path, above: &mut Vec<FileId>, files: &mut Vec<PathBuf>) -> Result<()> {
    let name = shown(&folder.to_string_lossy()).into_owned();
    let id = FileId::from(&folder.metadata().about(&name)?);
    if above.contains(&id) {
        return Ok(());
    }
    above.push(id);
    for entry in folder.read_dir().about(&name)? {
        let entry = entry.about(&name)?;
        let (path, kind) = (entry.path(), entry.file_type().about(&name)?);
        if is_passed_over(&entry.file_name().to_string_lossy()) {
            continue;
        }
        if kind.is_dir() || (kind.is_symlink() && path.is_dir()) {
            walk(&path, above, files)?
        } else {
            files.push(path)
        }
    }
    above.pop();
    Ok(())
}

/// The file for a member, which always lies inside the folder.
fn file_for(member: &str) -> Result<PathBuf> {
    let unsafe_part = |part: &str| {
        matches!(part, "" | "." | "..") || is_passed_over(part) || part.contains(char::is_control)
    };
    if member.split('/').any(unsafe_part) {
        fail!(
            "the member name '{}' is not a plain path inside a folder; write an .npz, or --exclude it",
            shown(member)
        );
    }
    Ok(format!("{member}.npy").into())
}

pub(super) fn write(
    engine: &Engine,
    path: &Path,
    members: Vec<(String, Tensor)>,
    sync: bool,
) -> Result<()> {
    let name = path.display();
    let files: Vec<_> = members
        .iter()
        .map(|(member, _)| file_for(member))
        .collect::<Result<_>>()?;
    let folder = AtomicFolder::create(path).about(&name)?;
    folder
        .check_room(
            members
                .iter()
                .map(|(_, tensor)| tensor.bytes())
                .fold(0, usize::saturating_add),
        )
        .about(&name)?;
    for (relative, (_, tensor)) in files.iter().zip(members) {
        let (name, header) = (
            path.join(relative).display().to_string(),
            npy::header(tensor.dtype(), tensor.shape()),
        );
        let file = folder.create_file(relative).about(&name)?;
        os::reserve(&file, header.len() + tensor.bytes()).about(&name)?;
        file.write_all_at(&header, 0).about(&name)?;
        let place = FilePlace {
            name: &name,
            file: &file,
            start: header.len(),
            existing: false,
        };
        tensor.write_dense(engine, "writing", &place)?;
        if sync {
            file.sync_all().about(&name)?;
        }
        os::confirm_writes(&file).about(&name)?;
    }
    engine.close_inputs()?;
    folder.commit(sync).about(&name)
}
