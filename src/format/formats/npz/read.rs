//! Reading an `.npz`: each file of the archive is a member, unless the archive holds a Zarr store.

use std::cell::LazyCell;
use std::collections::HashSet;

use crate::engine::Engine;
use crate::error::{Result, error};
use crate::format::files::location::Location;
use crate::format::files::unread::refuse;
use crate::format::files::zip::{Archive, ZippedPath};
use crate::format::formats::{npy, zarr};
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Contents, Entry, Member, member_label};
use crate::storage::Leftover;

/// For each path, whether it is the `._NAME` in which macOS keeps the attributes of another.
fn side_files(paths: &[String]) -> Vec<bool> {
    let all = LazyCell::new(|| paths.iter().collect::<HashSet<_>>());
    let is_side_file = |path: &String| {
        let (folder, last) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        (last.strip_prefix("._")).is_some_and(|owner| all.contains(&format!("{folder}{owner}")))
    };
    paths.iter().map(is_side_file).collect()
}

/// Lists the files of an archive as members, named without `.npy`, or opens the Zarr store in it.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let name = file.name;
    let (archive, paths) = Archive::list(name, file.bytes.into_storage(engine, name)?)?;
    if let Some(root) = zarr::root_in_archive(&paths).map(String::from) {
        let root = Location::Zipped(ZippedPath::top(engine, name, archive, paths)).below(root);
        let store = zarr::open(engine, name, &root, file.options.decoding)?;
        return store.ok_or_else(|| error!(Damaged, "{name} holds no sound Zarr store"));
    }
    for path in &paths {
        match path.rsplit('/').next() {
            Some("data.pkl") => {
                return refuse(name, "a PyTorch file in an unusual archive (name it .pt)");
            }
            Some("[Content_Types].xml") => return refuse(name, "a spreadsheet or document"),
            _ => {}
        }
    }
    let mut is_side_file = side_files(&paths).into_iter();
    let names = paths.into_iter().map(|mut path| {
        path.truncate(path.strip_suffix(".npy").unwrap_or(&path).len());
        path
    });
    let (whole, leftover) = (name.to_owned(), file.options.leftover());
    let mut members = Member::listed(names, move |engine, number, member| {
        load(
            engine,
            &member_label(&whole, member),
            &archive,
            number,
            leftover,
        )
    });
    members.retain(|_| is_side_file.next() == Some(false));
    Collection::new(name, members).map(Contents::Many)
}

fn load(
    engine: &Engine,
    label: &str,
    archive: &Archive,
    number: usize,
    leftover: Leftover,
) -> Result<Entry> {
    let (mut bytes, size) = (archive.open(engine, label, number)?, archive.size(number));
    if bytes.peek(label, npy::MAGIC.len())? != npy::MAGIC {
        let why = error!(
            Unsupported,
            "{label} is not an .npy file; --exclude leaves it out"
        );
        return Ok(Entry::of_other_file(engine, label, bytes, size, why));
    }
    npy::read(engine, label, bytes, Some(size), leftover)
}
