//! Where a file keeps its pickle and its storages.
//!
//! Since version 1.6 it is a zip archive with `NAME/data.pkl` and `NAME/data/KEY`. Before, it was
//! five pickles in a row, the last a list of keys, and then for each key a count and the elements.
//! A TorchScript archive also has its classes below `NAME/code/`, and the tensors that this code
//! uses in `NAME/constants.pkl` and `NAME/constants/KEY`.

use std::collections::HashMap;

use super::pickle::Pickle;
use super::script::ScriptModules;
use super::tensors::Reference;
use crate::dtype::ByteOrder;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::files::bytes::Bytes;
use crate::format::files::fields::Fields;
use crate::format::files::zip::{self, Archive};
use crate::phrases::shown;
use crate::storage::Storage;

/// The number that the first pickle of a legacy file holds, with its opcode.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
/// A deflated pickle is inflated before it is read.
const LONGEST_PICKLE: usize = 1 << 30;
/// Of all the source code in a TorchScript archive, which is read into memory.
const MOST_SOURCE_BYTES: usize = 64 << 20;

/// The parts of a file of `torch.save` or `torch.jit.save`.
pub struct TorchArchive {
    pub pickle: Pickle,
    /// The tuple of constants in a TorchScript archive.
    pub constants: Option<Pickle>,
    pub scripts: ScriptModules,
    pub storages: Storages,
}

/// The pickle that refers to a storage. Each numbers its storages by itself.
#[derive(Clone, Copy)]
pub enum Owner {
    Data,
    Constants,
}

/// The bytes of the tensors.
pub struct Storages {
    pub order: ByteOrder,
    places: StoragePlaces,
}

enum StoragePlaces {
    /// The number of each file, by its path below the archive's folder.
    Zip(Archive, HashMap<String, usize>),
    Legacy(HashMap<String, Storage>),
}

/// Whether a file that begins with `head` is from before version 1.6, when there was no archive.
pub fn is_legacy(head: &[u8]) -> bool {
    match head {
        [0x80, _, 0x95, framed @ ..] => framed
            .get(8..)
            .is_some_and(|it| it.starts_with(LEGACY_MAGIC)),
        [0x80, _, rest @ ..] => rest.starts_with(LEGACY_MAGIC),
        _ => false,
    }
}

/// Reads the pickles of a file of either layout, and finds its storages without reading them.
pub fn open(engine: &Engine, name: &str, file: Storage) -> Result<TorchArchive> {
    match file.read_vec(0..64)? {
        head if zip::has_signature(&head) => open_zip(engine, name, file),
        head if is_legacy(&head) => open_legacy(name, &file),
        _ => fail!(
            Damaged,
            "{name} does not begin as a file of torch.save does"
        ),
    }
}

fn open_zip(engine: &Engine, name: &str, file: Storage) -> Result<TorchArchive> {
    let (archive, paths) = Archive::list(name, file)?;
    let folders = paths
        .iter()
        .filter_map(|path| path.strip_suffix("data.pkl"));
    let Some(folder) = folders
        .filter(|it| it.is_empty() || it.ends_with('/'))
        .min_by_key(|it| it.len())
    else {
        fail!(
            Damaged,
            "{name} is an archive without the data.pkl of a PyTorch file"
        );
    };
    let inner =
        |(number, path): (usize, &String)| Some((path.strip_prefix(folder)?.to_owned(), number));
    let numbers: HashMap<_, _> = paths.iter().enumerate().filter_map(inner).collect();
    let whole = |number: usize| {
        if archive.size(number) > LONGEST_PICKLE {
            fail!(
                Limit,
                "{name} has a pickle of over {LONGEST_PICKLE} bytes, which is the limit"
            );
        }
        archive.read_whole(engine, name, number)
    };
    let file = |path: &str| numbers.get(path).copied().map(whole).transpose();
    let order = file("byteorder")?.map(|text| text.read_vec(0..8));
    let order = match order.transpose()?.as_deref() {
        Some(b"big") => ByteOrder::Big,
        Some(b"little") | None => ByteOrder::Little,
        Some(_) => fail!(
            Damaged,
            "{name} has a byte order that is neither little nor big"
        ),
    };
    let unpickle = |bytes: Storage| Pickle::read(&mut Fields::new(name, &bytes), &bytes);
    let pickle = unpickle(file("data.pkl")?.expect("the folder was found by it"))?;
    let constants = file("constants.pkl")?.map(unpickle).transpose()?;
    let (mut scripts, mut source_bytes) = (ScriptModules::default(), 0usize);
    for (path, &number) in &numbers {
        if let Some(module) = path
            .strip_prefix("code/")
            .and_then(|it| it.strip_suffix(".py"))
        {
            source_bytes = source_bytes.saturating_add(archive.size(number));
            if source_bytes > MOST_SOURCE_BYTES {
                fail!(
                    Limit,
                    "{name} has over {MOST_SOURCE_BYTES} bytes of source code, which is the limit"
                );
            }
            let source = whole(number)?.read_vec(0..archive.size(number))?;
            scripts.add_source(&module.replace('/', "."), &String::from_utf8_lossy(&source));
        }
    }
    let places = StoragePlaces::Zip(archive, numbers);
    Ok(TorchArchive {
        pickle,
        constants,
        scripts,
        storages: Storages { order, places },
    })
}

fn open_legacy(name: &str, file: &Storage) -> Result<TorchArchive> {
    let mut fields = Fields::new(name, file);
    // The magic number, the version, and facts about the system that do not bear on the bytes.
    for _ in 0..3 {
        Pickle::read(&mut fields, file)?;
    }
    let (pickle, keys) = (
        Pickle::read(&mut fields, file)?,
        Pickle::read(&mut fields, file)?,
    );
    let references = pickle.ids().filter_map(|id| Reference::of(&pickle, id));
    let widths: HashMap<_, _> = references.map(|it| (it.key, it.width())).collect();
    let mut storages = HashMap::new();
    for &key in keys.sequence(keys.root).unwrap_or_default() {
        let Some((&key, &width)) = keys.text(key).and_then(|key| widths.get_key_value(key)) else {
            return Err(fields.damaged("it lists a storage that no tensor describes"));
        };
        let count = fields.number::<8>()?;
        let (start, len) = (fields.position(), fields.check_room(count, width)? * width);
        fields.skip(len as u64)?;
        storages.insert(key.to_owned(), file.part(start..start + len));
    }
    if fields.remaining() > 0 {
        return Err(fields.damaged("more follows its last storage, as if it were saved to twice"));
    }
    let (order, places) = (ByteOrder::Little, StoragePlaces::Legacy(storages));
    Ok(TorchArchive {
        pickle,
        constants: None,
        scripts: ScriptModules::default(),
        storages: Storages { order, places },
    })
}

impl Storages {
    /// The bytes of a storage, and how many they are. `label` names the tensor that needs them.
    pub fn open(
        &self,
        engine: &Engine,
        label: &str,
        owner: Owner,
        key: &str,
    ) -> Result<(Bytes, usize)> {
        let path = match owner {
            Owner::Data => format!("data/{key}"),
            Owner::Constants => format!("constants/{key}"),
        };
        match &self.places {
            StoragePlaces::Zip(archive, numbers) if let Some(&number) = numbers.get(&path) => {
                Ok((archive.open(engine, label, number)?, archive.size(number)))
            }
            StoragePlaces::Legacy(storages) if let Some(storage) = storages.get(key) => {
                Ok((Bytes::Stored(storage.clone()), storage.len()))
            }
            _ => fail!(
                Damaged,
                "{label} is damaged: the file has no storage '{}'",
                shown(key)
            ),
        }
    }
}
