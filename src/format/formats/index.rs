//! A model in shards, as Hugging Face lays it out: several files, and a JSON index that says which
//! of them holds each tensor.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::safetensors::Described;
use super::{safetensors, torch};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, error, fail};
use crate::exec::in_order;
use crate::format::files::bytes::Bytes;
use crate::format::files::location::{Location, Probing};
use crate::format::files::unread;
use crate::format::input::incoming::{Incoming, Likeness, Neighbours};
use crate::format::output::file_set::{Companion, CompanionBytes, FileSet, PartOfFolder};
use crate::format::output::payload::Payload;
use crate::format::{Collection, Contents, Metadata, ReadOptions};
use crate::phrases::shown;
use crate::storage::changed_while_read;

const SUFFIX: &str = ".index.json";
const LONGEST_INDEX: usize = 256 << 20;

#[derive(Serialize, Deserialize)]
struct ShardIndex {
    #[serde(default)]
    metadata: serde_json::Value,
    /// The shard of each tensor.
    weight_map: BTreeMap<String, String>,
}

impl ShardIndex {
    fn parse(name: &str, mut bytes: Bytes) -> Result<Self> {
        let text = bytes.peek(name, LONGEST_INDEX + 1)?;
        if text.len() > LONGEST_INDEX {
            fail!(
                Limit,
                "{name} is longer than the {LONGEST_INDEX} bytes that an index may have"
            );
        }
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        serde_json::from_slice(text).map_err(|error| {
            let line = error.line();
            error!(Damaged, "{name} is damaged at line {line}: an index is a JSON object whose weight_map gives a file for each tensor")
        })
    }

    fn shards(&self) -> BTreeSet<&str> {
        self.weight_map.values().map(String::as_str).collect()
    }
}

/// The name of a file, and that of the index whose shards would stand for it.
fn names_for(file: &Location) -> [PathBuf; 2] {
    let name = file.path().file_name().unwrap_or_default();
    [
        name.into(),
        [name, SUFFIX.as_ref()].join(OsStr::new("")).into(),
    ]
}

/// The files that an index names, relative to its folder.
pub fn shards_of(engine: &Engine, index: &Location) -> Result<Vec<PathBuf>> {
    let index = ShardIndex::parse(&index.label(), index.open(engine)?)?;
    Ok(index.shards().into_iter().map(PathBuf::from).collect())
}

/// Lists the tensors of all shards. Fails unless each shard holds just those that the index gives
/// it.
pub fn read(engine: &Engine, file: Incoming) -> Result<Contents> {
    let neighbours = file.neighbours();
    let (name, index) = (file.name, ShardIndex::parse(file.name, file.bytes)?);
    let (mut members, mut metadata) = (Vec::new(), None::<Metadata>);
    let shards = Vec::from_iter(index.shards());
    // Another writer may swap the model between the opening of two shards. Its index goes first.
    let may_be_swapped = shards.len() > 1 && !file.location.is_immutable();
    let first_look = may_be_swapped.then(|| file.location.look()).transpose()?;
    let open =
        |own: &Engine, number: usize| read_shard(own, (&neighbours, shards[number]), file.options);
    in_order(engine, shards.len(), open, |own, number, collection| {
        let (shard, collection) = (shards[number], collection.about(name)?);
        engine.adopt_inputs(own);
        let is_listed = |member: &str| index.weight_map.get(member).is_some_and(|it| it == shard);
        if let Some(stray) = collection.members.iter().find(|it| !is_listed(&it.name)) {
            let (shard, stray) = (shown(shard), shown(&stray.name));
            fail!(
                Damaged,
                "{name} disagrees with {shard}: it does not list '{stray}' there"
            );
        }
        members.extend(collection.members);
        if let Some(more) = collection.metadata {
            metadata.get_or_insert_default().absorb(more);
        }
        if let Some(note) = collection.left_out {
            engine.note(note);
        }
        Ok(Flow::Continue(()))
    })?;
    if let Some(first_look) = first_look {
        let first_look = first_look.ok_or_else(|| changed_while_read(name))?;
        file.location.check_same(first_look, name)?;
    }
    let found: HashSet<_> = members.iter().map(|member| &member.name).collect();
    if let Some((tensor, shard)) = index.weight_map.iter().find(|it| !found.contains(it.0)) {
        let (shard, tensor) = (shown(shard), shown(tensor));
        fail!(
            Damaged,
            "{name} disagrees with {shard}, which has no '{tensor}'"
        );
    }
    let mut collection = Collection::in_natural_order(name, members)?;
    collection.metadata = metadata;
    Ok(Contents::Many(collection))
}

fn read_shard(
    engine: &Engine,
    (index, shard): (&Neighbours, &str),
    options: &ReadOptions,
) -> Result<Collection> {
    let (shard, storage) = index.open(engine, shard)?;
    let location = shard.location();
    let (name, mut bytes) = (&location.label(), Bytes::Stored(storage));
    let head = bytes.peek(name, 64)?;
    unread::check_not_pointer(name, &head)?;
    let read = match torch::signature(&head) {
        Likeness::None => safetensors::read,
        _ if safetensors::has_signature(&head) => safetensors::read,
        _ => torch::read,
    };
    match read(
        engine,
        Incoming {
            name,
            location,
            bytes,
            options,
        },
    )? {
        Contents::Many(collection) => Ok(collection),
        Contents::Single(_) => fail!(Damaged, "{name} holds a tensor without a name"),
    }
}

/// Tells of an index and shards that a single file is written beside. They are not removed, since
/// they may be its input.
pub fn note_stale_shards(engine: &Engine, file: &Location) {
    let index = file.folder().below(&names_for(file)[1]);
    if index.exists() == Ok(true) {
        let (index, file) = (index.label(), file.label());
        engine.note(format!(
            "{index} and its shards stay beside {file}; remove them if they are stale"
        ));
    }
}

/// Runs of tensors that come to at most `most` bytes. A larger tensor is a run of its own.
fn cut_into_shards(sizes: impl Iterator<Item = usize>, most: usize) -> Vec<Range<usize>> {
    let (mut shards, mut filled) = (Vec::<Range<usize>>::new(), 0usize);
    for (number, size) in sizes.enumerate() {
        filled = filled.saturating_add(size);
        match shards.last_mut() {
            Some(last) if filled <= most => last.end += 1,
            _ => {
                shards.push(number..number + 1);
                filled = size;
            }
        }
    }
    shards
}

/// The names of the files that the model at this place has now, the index first.
pub fn old_files(engine: &Engine, file: &Location) -> Result<Vec<PathBuf>> {
    let [name, index_name] = names_for(file);
    let index = file.folder().below(&index_name);
    let exists = |file: &Location| Probing::default().past_refusal(file, file.look());
    match (exists(&index)?.is_some(), exists(file)?.is_some()) {
        (true, true) => fail!(
            "both {} and its index exist; remove the one that is stale",
            file.label()
        ),
        (false, false) => Ok(Vec::new()),
        (false, true) => Ok(vec![name]),
        (true, false) => {
            // An index may name anything, so only what is named as our shards are is removed.
            let prefix = format!("{}-", name.file_stem().unwrap_or_default().display());
            let is_shard = |it: &PathBuf| {
                it.file_name() == Some(it.as_os_str()) && it.to_string_lossy().starts_with(&prefix)
            };
            let shards = shards_of(&engine.scoped(), &index).unwrap_or_default();
            Ok([index_name]
                .into_iter()
                .chain(shards.into_iter().filter(is_shard))
                .collect())
        }
    }
}

/// Writes a model in place of the one that is there: as `file`, or with a `shard_size` as the shards and
/// the index that stand for it. The companions appear with it.
pub fn write(
    engine: &Engine,
    file: &Location,
    payload: Payload,
    shard_size: Option<usize>,
    companions: &[Companion],
    sync: bool,
) -> Result<()> {
    let [own_name, index_name] = names_for(file);
    let find_old = || match shard_size {
        Some(_) => old_files(engine, file),
        None => Ok(vec![own_name.clone()]),
    };
    // What cannot be replaced is refused before any work.
    find_old()?;
    let described = Described::new(engine, payload.members)?;
    let total_size = described.sizes().fold(0, usize::saturating_add);
    let model = PartOfFolder {
        name: &own_name.to_string_lossy(),
        is_key: &|name| {
            [&own_name, &index_name]
                .iter()
                .any(|key| key.as_os_str() == name)
        },
        find_old: &find_old,
    };
    let files = FileSet::create(engine, file.folder(), Some(model), total_size)?;
    companions
        .iter()
        .try_for_each(|it| files.add(engine, it, sync))?;
    let write_file = |name: &Path, members: Range<usize>| {
        let mut sink = files.sink(engine, name)?;
        described.write(
            engine,
            &mut sink,
            described.aligned(members),
            payload.metadata.as_ref(),
        )?;
        sink.close(sync)
    };
    let Some(shard_size) = shard_size else {
        write_file(&own_name, 0..described.sizes().count())?;
        return files.commit(engine, sync);
    };
    let shards = cut_into_shards(described.sizes(), shard_size);
    let mut index = ShardIndex {
        metadata: serde_json::json!({ "total_size": total_size }),
        weight_map: BTreeMap::new(),
    };
    let (stem, count) = (
        own_name.file_stem().unwrap_or_default().display(),
        shards.len(),
    );
    for (number, shard) in (1..).zip(shards) {
        let name = format!("{stem}-{number:05}-of-{count:05}.safetensors");
        write_file(name.as_ref(), shard.clone())?;
        let listed = |member| (described.name(member).to_owned(), name.clone());
        index.weight_map.extend(shard.map(listed));
    }
    let text = serde_json::to_string_pretty(&index).expect("names and numbers are JSON") + "\n";
    let index = Companion {
        name: index_name.clone(),
        bytes: CompanionBytes::Text(text),
    };
    files.add(engine, &index, sync)?;
    files.commit(engine, sync)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shard_is_filled_to_the_limit_and_a_large_tensor_stands_alone() {
        let shards = super::cut_into_shards([4, 6, 1, 30, 0, 10, 0].into_iter(), 10);
        assert_eq!(shards, [0..2, 2..3, 3..4, 4..7]);
    }
}
