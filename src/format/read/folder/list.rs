//! Which files of a folder are its members, and what they are called.
//!
//! A file of one tensor is named by its path without the extension, and is not opened until its
//! turn comes. A collection is opened at once, and gives `FILE/MEMBER`. Every file is either taken
//! or reported as left out. A file that is a dataset is a group, and makes the folder a dataset.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::verdict::{Choice, Chooser, Judge};
use super::walk::{FileKind, MODELS, files_below, is_dat, is_safe_to_open};
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Result};
use crate::format::files::bytes::Bytes;
use crate::format::files::location::Location;
use crate::format::files::names::{has_extension, without_gz};
use crate::format::formats::{gguf, index};
use crate::format::read::decode::Decoder;
use crate::format::{
    Collection, Entry, Filter, Format, Member, MemberOrder, Metadata, natural_order,
};
use crate::labels::Attribute;

/// The file at the top of a folder that makes it a model, whose tensors keep their own names.
fn model_file(files: &[PathBuf]) -> Option<PathBuf> {
    let named = |name: &Path| files.iter().find(|path| *path == name);
    let sole_index = || {
        let mut indices = (files.iter()).filter(|path| path.iter().count() == 1 && is_index(path));
        let index = indices.next().filter(|_| indices.next().is_none())?;
        // As with the usual names, `x.safetensors` goes before `x.safetensors.index.json`.
        named(&index.with_extension("").with_extension("")).or(Some(index))
    };
    let usual = MODELS.iter().find_map(|name| named(name.as_ref()));
    usual.or_else(sole_index).cloned()
}

fn is_index(path: &Path) -> bool {
    Format::of_input(path) == Some(Format::INDEX)
}

/// Which files are taken when `--include` does not say.
#[derive(Debug, Clone, Default)]
pub enum FolderScope {
    /// A model at the top, or else the `.npy` files, or else the array files.
    #[default]
    Usual,
    /// For a verdict, which must have looked at every number.
    Everything(Judge),
}

/// What a folder was found to hold.
pub struct FolderListing {
    pub collection: Collection,
    /// The files that were taken, in the order of their members.
    pub taken: Arc<[OriginFile]>,
    pub left_out: Vec<PathBuf>,
    /// The files that are read through an index or a model's first part, and so are neither.
    pub shards: HashSet<PathBuf>,
    /// The file that makes it a model's folder, if any does.
    pub model: Option<PathBuf>,
}

/// The file that a run of a folder's members comes from.
pub struct OriginFile {
    pub path: PathBuf,
    pub members: usize,
    /// Whether they have other names in the file than in the folder.
    pub is_renamed: bool,
}

/// What the members of one folder share. Paths of files are relative to `root`.
pub struct InputFolder {
    pub root: Location,
    pub decoder: Arc<Decoder>,
}

/// A file that is taken.
struct Taken {
    path: PathBuf,
    /// The member's name, or what stands before those of a collection's.
    name: String,
    collection: Option<Box<Collection>>,
}

impl InputFolder {
    /// Chooses the folder's files and names their members. `name` is the folder's, for messages.
    pub fn list(
        self,
        engine: &Engine,
        name: &str,
        filter: &Filter,
        scope: &FolderScope,
    ) -> Result<FolderListing> {
        let files = files_below(&self.root)?;
        let included = filter.included(&files);
        let has_usual = files.iter().any(|path| self.is_usual(FileKind::of(path)));
        let model = model_file(&files).filter(|_| included.is_none());
        let takes_only_usual = has_usual && model.is_none() && matches!(scope, FolderScope::Usual);
        let shards = match included.is_some() || takes_only_usual {
            true => HashSet::new(),
            false => self.shards(engine, &files),
        };
        let chooser = match scope {
            FolderScope::Usual => None,
            FolderScope::Everything(judge) => Some(Chooser {
                engine,
                decoder: &self.decoder,
                root: &self.root,
                judge,
            }),
        };
        let (mut taken, mut left_out) = (Vec::new(), Vec::new());
        for (number, path) in files.into_iter().enumerate() {
            let (kind, is_model_file) = (self.kind_of(&path), model.as_ref() == Some(&path));
            let open = || self.decoder.open(engine, &self.root.below(&path));
            let choice = match (&included, &chooser) {
                _ if is_model_file => Choice::of_opened(Ok(open()?)),
                _ if shards.contains(&path) => continue,
                (Some(included), _) if !included[number] => Choice::LeaveOut,
                (Some(_), Some(chooser)) => chooser.included(&path),
                (Some(_), None) => Choice::Take,
                (None, Some(chooser)) if model.is_some() => {
                    chooser.choose_beside_model(&path, kind)
                }
                (None, Some(chooser)) => chooser.choose(&path, kind),
                (None, None) if model.is_some() => Choice::LeaveOut,
                (None, None) if self.is_usual(kind) => Choice::Take,
                (None, None)
                    if !has_usual && matches!(kind, FileKind::Tensor | FileKind::Archive) =>
                {
                    Choice::Take
                }
                (None, None) => Choice::LeaveOut,
            };
            let choice = match choice {
                // A file that cannot be opened is tried again as one tensor, when its turn comes.
                Choice::Take if self.may_hold_several(&path, kind) => {
                    open().map_or(Choice::Take, |contents| Choice::of_opened(Ok(contents)))
                }
                choice => choice,
            };
            let collection = match choice {
                Choice::LeaveOut => {
                    left_out.push(path);
                    continue;
                }
                Choice::Take | Choice::TakeTensor => None,
                Choice::TakeMembers(collection) => Some(collection),
            };
            let name = match collection {
                Some(_) if is_model_file => String::new(),
                _ => without_gz(&path)
                    .with_extension("")
                    .to_string_lossy()
                    .into(),
            };
            taken.push(Taken {
                path,
                name,
                collection,
            });
        }
        keep_extensions_of_clashes(&mut taken);
        taken.sort_unstable_by(|a, b| natural_order(&a.name, &b.name));
        left_out.sort();
        let listing = self.gather(engine, name, taken, (left_out, shards))?;
        Ok(FolderListing { model, ..listing })
    }

    /// The files that are read as parts of another. One that cannot be read names none here, and
    /// fails when its turn comes.
    fn shards(&self, engine: &Engine, files: &[PathBuf]) -> HashSet<PathBuf> {
        let named_by = |path: &PathBuf| {
            let shards = match path {
                _ if is_index(path) => index::shards_of(engine, &self.root.below(path)),
                _ if has_extension(path, "gguf") => {
                    gguf::later_parts(engine, &self.root.below(path))
                }
                _ => Ok(Vec::new()),
            };
            Vec::from_iter(
                shards
                    .iter()
                    .flatten()
                    .map(|shard| path.with_file_name(shard)),
            )
        };
        files.iter().flat_map(named_by).collect()
    }

    /// A folder among the files is a Zarr store, whatever its name.
    fn kind_of(&self, path: &Path) -> FileKind {
        match (FileKind::of(path), &self.root) {
            (FileKind::Other, Location::Local(root)) if root.join(path).is_dir() => {
                FileKind::Archive
            }
            (kind, _) => kind,
        }
    }

    fn may_hold_several(&self, path: &Path, kind: FileKind) -> bool {
        let may = match kind {
            FileKind::Npy | FileKind::Tensor | FileKind::Text | FileKind::Picture => false,
            // PyTorch's files are often named `.bin`.
            FileKind::Raw => self.decoder.options.raw.is_none(),
            FileKind::Archive | FileKind::Json | FileKind::Unread | FileKind::Other => true,
        };
        may && is_safe_to_open(&self.root.below(path))
    }

    fn is_usual(&self, kind: FileKind) -> bool {
        kind == FileKind::Npy || (kind == FileKind::Raw && self.decoder.options.raw.is_some())
    }

    fn gather(
        self,
        engine: &Engine,
        name: &str,
        mut files: Vec<Taken>,
        (left_out, shards): (Vec<PathBuf>, HashSet<PathBuf>),
    ) -> Result<FolderListing> {
        let order = match &files[..] {
            [
                Taken {
                    collection: Some(only),
                    ..
                },
            ] => only.order,
            _ => MemberOrder::ByName,
        };
        let origin = |file: &mut Taken| OriginFile {
            path: std::mem::take(&mut file.path),
            members: (file.collection.as_ref()).map_or(1, |inner| inner.members.len()),
            is_renamed: file.collection.is_some() && !file.name.is_empty(),
        };
        let taken: Arc<[_]> = files.iter_mut().map(origin).collect();
        let (origins, mut inner) = (taken.clone(), HashMap::new());
        let names = files.into_iter().enumerate().map(|(number, file)| {
            inner.extend(file.collection.map(|collection| (number, collection)));
            file.name
        });
        let load = move |engine: &Engine, number: usize| self.load(engine, &origins[number].path);
        let (mut members, mut metadata) = (Member::numbered(names, load), None);
        let names_axes = inner.values().any(|it| it.names_axes);
        let lists_text = inner.values().any(|it| it.lists_text);
        if !inner.is_empty() {
            for (number, mut file) in std::mem::take(&mut members).into_iter().enumerate() {
                let Some(inner) = inner.remove(&number) else {
                    file.is_outside_dataset = true;
                    members.push(file);
                    continue;
                };
                members.extend(inner.members.into_iter().map(|mut member| {
                    member.is_outside_dataset = !inner.names_axes;
                    let name = nested_name(&file.name, &member.name);
                    member.renamed(name)
                }));
                if let Some(note) = inner.left_out {
                    engine.note(note);
                }
                if inner.names_axes && !file.name.is_empty() {
                    let all: &mut Metadata = metadata.get_or_insert_default();
                    all.add_file(&file.name, inner.metadata.unwrap_or_default());
                } else if let Some(more) = inner.metadata {
                    merge_metadata(metadata.get_or_insert_default(), &file.name, more);
                }
            }
        }
        let mut collection = Collection::new(name, members)?;
        (collection.order, collection.metadata) = (order, metadata);
        (collection.names_axes, collection.lists_text) = (names_axes, lists_text);
        Ok(FolderListing {
            collection,
            taken,
            left_out,
            shards,
            model: None,
        })
    }

    fn load(&self, engine: &Engine, relative: &Path) -> Result<Entry> {
        let file = self.root.below(relative);
        let name = file.label();
        let is_opaque = |why: &Error| match FileKind::of(without_gz(relative)) {
            kind if kind == FileKind::Raw || is_dat(relative) => self.decoder.options.raw.is_none(),
            kind => kind == FileKind::Unread && why.kind() == ErrorKind::Unsupported,
        };
        match self.decoder.open(engine, &file) {
            // Bytes that cannot be read as an array can still be compared.
            Err(why) if is_opaque(&why) => {
                let storage = match file.open(engine)? {
                    // The header of gzip has the time at which it ran.
                    bytes if has_extension(relative, "gz") => {
                        bytes.gunzipped().into_storage(engine, &name)?
                    }
                    Bytes::Stored(storage) => storage,
                    _ => return Err(why),
                };
                let (len, bytes) = (storage.len(), Bytes::Stored(storage));
                Ok(Entry::of_other_file(engine, &name, bytes, len, why))
            }
            opened => opened?.entry(engine, &name),
        }
    }
}

fn nested_name(file: &str, member: &str) -> String {
    match file.is_empty() || member.is_empty() {
        true => [file, member].concat(),
        false => format!("{file}/{member}"),
    }
}

/// Where two files, or members of them, would share a name, those that are not `.npy` keep their
/// extension.
fn keep_extensions_of_clashes(files: &mut [Taken]) {
    let is_npy = |file: &Taken| FileKind::of(&file.path) == FileKind::Npy;
    if files.iter().all(is_npy) {
        return;
    }
    let claims = |file: &Taken| -> Vec<String> {
        let members = file.collection.iter().flat_map(|inner| &inner.members);
        let named = members.filter(|member| !member.name.is_empty());
        let nested = named.map(|member| nested_name(&file.name, &member.name));
        nested.chain([file.name.clone()]).collect()
    };
    let mut claimants = HashMap::<String, usize>::new();
    for name in files.iter().flat_map(claims) {
        *claimants.entry(name).or_default() += 1;
    }
    for file in files {
        if !is_npy(file) && claims(file).iter().any(|name| claimants[name] > 1) {
            file.name = file.path.to_string_lossy().into();
        }
    }
}

/// A key on which files disagree is kept for the later ones as `FILE/KEY`.
fn merge_metadata(all: &mut Metadata, file: &str, more: Metadata) {
    all.typed = all.typed.take().or(more.typed.clone());
    for (key, value) in more.json() {
        let disagrees = all
            .attributes
            .get(&key)
            .is_some_and(|known| known.json() != value);
        let key = if disagrees {
            nested_name(file, &key)
        } else {
            key
        };
        all.attributes.set(&key, Attribute::Json(value));
    }
}
