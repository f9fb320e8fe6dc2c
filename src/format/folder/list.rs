//! Which files of a folder are its members, and what they are called.
//!
//! A file of one tensor is named by its path without the extension, and is not opened until its
//! turn comes. A collection is opened at once, and gives `FILE/MEMBER`. Every file is either taken
//! or reported as left out.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::walk::{MODELS, Sort, files_below};
use crate::engine::Engine;
use crate::error::{ErrorKind, Result};
use crate::format::bytes::Bytes;
use crate::format::decode::Decoder;
use crate::format::index;
use crate::format::location::Location;
use crate::format::names::without_gz;
use crate::format::{
    Collection, Contents, Entry, Filter, Format, Member, Metadata, Order, natural_order,
};

/// The file at the top of a folder that makes it a model, if it has no `.npy` files. Its tensors keep
/// their own names.
fn model_file(files: &[PathBuf]) -> Option<PathBuf> {
    let is_at_top = |path: &&PathBuf| path.iter().count() == 1;
    let usual = MODELS
        .iter()
        .find_map(|name| files.iter().find(|path| *path == Path::new(name)));
    let indices = Vec::from_iter(files.iter().filter(is_at_top).filter(|path| is_index(path)));
    usual
        .or(indices.first().copied().filter(|_| indices.len() == 1))
        .cloned()
}

fn is_index(path: &Path) -> bool {
    Format::of_input(path) == Some(Format::INDEX)
}

/// Which files are taken when `--include` does not say.
#[derive(Debug, Clone, Default)]
pub enum FolderScope {
    /// The `.npy` files, or where there are none, the array files.
    #[default]
    Usual,
    /// For a verdict, which must have looked at everything: every array file, and text that reads
    /// as an array here or at the same place in the other side of a comparison.
    Everything { other_side: Option<Location> },
}

/// What a folder was found to hold.
pub struct Listing {
    pub collection: Collection,
    /// The files that were taken, in the order of their members.
    pub taken: Arc<[Origin]>,
    pub left_out: Vec<PathBuf>,
    /// The files that are read through an index, and so are neither.
    pub shards: HashSet<PathBuf>,
}

/// The file that a run of a folder's members comes from.
pub struct Origin {
    pub path: PathBuf,
    pub members: usize,
    /// Whether they have other names in the file than in the folder.
    pub is_renamed: bool,
}

/// What the members of one folder share. Paths of files are relative to `root`.
pub struct Folder {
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

impl Folder {
    /// `name` is the folder's, for messages.
    pub fn list(
        self,
        engine: &Engine,
        name: &str,
        filter: &Filter,
        scope: &FolderScope,
    ) -> Result<Listing> {
        let files = files_below(&self.root)?;
        let included = filter.included(&files);
        let has_usual = files.iter().any(|path| self.is_usual(Sort::of(path)));
        let model = model_file(&files).filter(|_| included.is_none() && !has_usual);
        let is_model = model.is_some();
        let shards = match included {
            Some(_) => HashSet::new(),
            None if has_usual && matches!(scope, FolderScope::Usual) => HashSet::new(),
            None => self.shards(engine, &files),
        };
        let (mut taken, mut left_out) = (Vec::new(), Vec::new());
        for (number, path) in files.into_iter().enumerate() {
            let (sort, mut opened) = (Sort::of(&path), None);
            let is_model_file = model.as_ref() == Some(&path);
            if is_model_file {
                opened = Some(Ok(self.decoder.open(engine, &self.root.below(&path))?));
            } else if shards.contains(&path) {
                continue;
            }
            let is_wanted = match (&included, scope, sort) {
                (Some(included), ..) => included[number],
                _ if self.is_usual(sort) || is_model_file => true,
                (_, FolderScope::Usual, Sort::Tensor | Sort::Archive) => !has_usual && !is_model,
                (_, FolderScope::Usual, _) | (.., Sort::Other) => false,
                (_, FolderScope::Everything { other_side }, Sort::Text) => {
                    opened = self.open_if_array(engine, &self.root.below(&path));
                    let there = other_side.as_ref().map(|root| root.below(&path));
                    opened.is_some()
                        || there.is_some_and(|there| self.open_if_array(engine, &there).is_some())
                }
                (_, FolderScope::Everything { .. }, _) => true,
            };
            if !is_wanted {
                left_out.push(path);
                continue;
            }
            // A file that cannot be read becomes one member, which fails when it is loaded.
            let opened = opened.or_else(|| {
                let full = self.root.below(&path);
                let is_raw = sort == Sort::Raw && self.decoder.options.raw.is_some();
                (may_hold_several(&path) && !is_raw && is_safe_to_open(&full))
                    .then(|| self.decoder.open(engine, &full))
            });
            let collection = match opened {
                Some(Ok(Contents::Many(collection))) if collection.members.is_empty() => {
                    left_out.push(path);
                    continue;
                }
                Some(Ok(Contents::Many(collection))) => Some(Box::new(collection)),
                _ => None,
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
        self.gather(engine, name, taken, (left_out, shards))
    }

    /// An index that cannot be read names none here, and fails when its turn comes.
    fn shards(&self, engine: &Engine, files: &[PathBuf]) -> HashSet<PathBuf> {
        let named_by = |path: &PathBuf| {
            let shards = index::shards_of(engine, &self.root.below(path)).unwrap_or_default();
            Vec::from_iter(shards.iter().map(|shard| path.with_file_name(shard)))
        };
        files
            .iter()
            .filter(|path| is_index(path))
            .flat_map(named_by)
            .collect()
    }

    fn is_usual(&self, sort: Sort) -> bool {
        sort == Sort::Npy || (sort == Sort::Raw && self.decoder.options.raw.is_some())
    }

    fn gather(
        self,
        engine: &Engine,
        name: &str,
        mut files: Vec<Taken>,
        (left_out, shards): (Vec<PathBuf>, HashSet<PathBuf>),
    ) -> Result<Listing> {
        let order = match &files[..] {
            [
                Taken {
                    collection: Some(only),
                    ..
                },
            ] => only.order,
            _ => Order::ByName,
        };
        let origin = |file: &mut Taken| Origin {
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
        if !inner.is_empty() {
            for (number, file) in std::mem::take(&mut members).into_iter().enumerate() {
                let Some(inner) = inner.remove(&number) else {
                    members.push(file);
                    continue;
                };
                members.extend(inner.members.into_iter().map(|member| {
                    let name = nested_name(&file.name, &member.name);
                    member.renamed(name)
                }));
                if let Some(note) = inner.left_out {
                    engine.note(note);
                }
                if let Some(more) = inner.metadata {
                    merge_metadata(metadata.get_or_insert_default(), &file.name, more);
                }
            }
        }
        let mut collection = Collection::new(name, members)?;
        (collection.order, collection.metadata) = (order, metadata);
        Ok(Listing {
            collection,
            taken,
            left_out,
            shards,
        })
    }

    /// `None` if the text is something else, such as a log or a file of settings. One that the
    /// system will not let us read may be an array.
    fn open_if_array(&self, engine: &Engine, file: &Location) -> Option<Result<Contents>> {
        let has_axes = |member: &Member| {
            member
                .value(engine)
                .is_ok_and(|value| value.tensor.rank() > 0)
        };
        let opened = is_safe_to_open(file).then(|| self.decoder.open(engine, file));
        opened.filter(|opened| match opened {
            Ok(Contents::Single(_)) => true,
            Ok(Contents::Many(collection)) => collection.members.iter().any(has_axes),
            Err(error) => matches!(error.kind(), ErrorKind::Io(_) | ErrorKind::Internal),
        })
    }

    fn load(&self, engine: &Engine, relative: &Path) -> Result<Entry> {
        let file = self.root.below(relative);
        let name = file.label();
        match self.decoder.open(engine, &file) {
            // Bytes that nothing describes can still be compared.
            Err(why) if Sort::of(relative) == Sort::Raw && self.decoder.options.raw.is_none() => {
                match file.open(engine)? {
                    Bytes::Stored(storage) => {
                        let len = storage.len();
                        Ok(Entry::of_other_file(
                            engine,
                            &name,
                            Bytes::Stored(storage),
                            len,
                            why,
                        ))
                    }
                    _ => Err(why),
                }
            }
            opened => opened?.entry(engine, &name),
        }
    }
}

/// Opening a FIFO early would use it up.
fn is_safe_to_open(location: &Location) -> bool {
    match location {
        Location::Local(path) => path.is_file() || path.is_dir(),
        Location::Remote(_) => true,
    }
}

fn may_hold_several(path: &Path) -> bool {
    match Sort::of(path) {
        Sort::Npy | Sort::Tensor => false,
        Sort::Text => Format::of_input(without_gz(path)) == Some(Format::JSON),
        // PyTorch's files are often named `.bin`.
        Sort::Archive | Sort::Raw | Sort::Other => true,
    }
}

fn nested_name(file: &str, member: &str) -> String {
    if file.is_empty() {
        member.into()
    } else {
        format!("{file}/{member}")
    }
}

/// Where two files, or members of them, would share a name, those that are not `.npy` keep their
/// extension.
fn keep_extensions_of_clashes(files: &mut [Taken]) {
    let is_npy = |file: &Taken| Sort::of(&file.path) == Sort::Npy;
    if files.iter().all(is_npy) {
        return;
    }
    let claims = |file: &Taken| -> Vec<String> {
        let members = file.collection.iter().flat_map(|inner| &inner.members);
        let nested = members.map(|member| nested_name(&file.name, &member.name));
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
    for (key, value) in more {
        let disagrees = all.get(&key).is_some_and(|known| *known != value);
        all.insert(
            if disagrees {
                nested_name(file, &key)
            } else {
                key
            },
            value,
        );
    }
}
