//! A collection as a folder of `.npy` files.

use std::collections::HashSet;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::walk::is_passed_over;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::sink::{Destination, Sink};
use crate::graph::Tensor;
use crate::os::{self, AtomicFolder};
use crate::phrases::shown;
use crate::storage::FileRange;

/// The file for a member, which always lies inside the folder. Names such as ONNX gives begin with
/// a slash, which is dropped.
fn file_for(member: &str) -> Result<PathBuf> {
    let relative = member.trim_start_matches('/');
    let is_unsafe = |part: &str| {
        matches!(part, "" | "." | "..") || is_passed_over(part) || part.contains(char::is_control)
    };
    if relative.split('/').any(is_unsafe) {
        fail!(
            "the member name '{}' is not a plain path inside a folder; write an .npz, or \
             --exclude it",
            shown(member)
        );
    }
    Ok(format!("{relative}.npy").into())
}

/// Each member comes with its `.npy` header.
pub fn write(
    engine: &Engine,
    path: &Path,
    members: Vec<(String, (Vec<u8>, Tensor))>,
    sync: bool,
) -> Result<()> {
    let name = path.display();
    let files: Vec<_> = members
        .iter()
        .map(|(member, _)| file_for(member))
        .collect::<Result<_>>()?;
    if let Some((rooted, _)) = members.iter().find(|(member, _)| member.starts_with('/')) {
        let mut seen = HashSet::new();
        if let Some(twice) = files.iter().find(|file| !seen.insert(*file)) {
            let file = path.join(twice);
            fail!(
                "two members would both be {}; write an .npz, or --exclude one",
                file.display()
            );
        }
        engine.note(format!(
            "{name}: names such as '{}' lose their first /",
            shown(rooted)
        ));
    }
    if engine.is_explaining() {
        let mut sink = Sink::open(engine, &Destination::File(path.into()))?;
        return members
            .iter()
            .try_for_each(|(_, (_, tensor))| sink.put_tensor(engine, tensor));
    }
    let folder = AtomicFolder::create(path).about(&name)?;
    let sizes = members.iter().map(|(_, (_, tensor))| tensor.bytes());
    folder
        .check_room(sizes.fold(0, usize::saturating_add))
        .about(&name)?;
    for (relative, (_, (header, tensor))) in files.iter().zip(members) {
        let name = path.join(relative).display().to_string();
        let file = folder.create_file(relative).about(&name)?;
        os::reserve(&file, header.len() + tensor.bytes()).about(&name)?;
        file.write_all_at(&header, 0).about(&name)?;
        let place = FileRange {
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
