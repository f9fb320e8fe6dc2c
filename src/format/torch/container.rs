//! Where a file keeps its pickle and its storages.
//!
//! Since version 1.6 it is a zip archive with `NAME/data.pkl` and `NAME/data/KEY`. Before, it was
//! five pickles in a row, the last a list of keys, and then for each key a count and the elements.

use std::collections::HashMap;

use super::pickle::Pickle;
use super::tensors::Reference;
use crate::dtype::ByteOrder;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::bytes::Bytes;
use crate::format::fields::Fields;
use crate::format::zip::{self, Archive};
use crate::phrases::shown;
use crate::storage::Storage;

/// The number that the first pickle of a legacy file holds, with its opcode.
const LEGACY_MAGIC: &[u8] = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
/// A deflated pickle is inflated before it is read.
const LONGEST_PICKLE: usize = 1 << 30;

pub struct Storages {
    pub order: ByteOrder,
    places: Places,
}

enum Places {
    /// The number of each key's file.
    Zip(Archive, HashMap<String, usize>),
    Legacy(HashMap<String, Storage>),
}

pub fn is_legacy(head: &[u8]) -> bool {
    match head {
        [0x80, _, 0x95, framed @ ..] => framed
            .get(8..)
            .is_some_and(|it| it.starts_with(LEGACY_MAGIC)),
        [0x80, _, rest @ ..] => rest.starts_with(LEGACY_MAGIC),
        _ => false,
    }
}

pub fn open(engine: &Engine, name: &str, file: Storage) -> Result<(Pickle, Storages)> {
    match file.read_vec(0..64)? {
        head if zip::has_signature(&head) => open_zip(engine, name, file),
        head if is_legacy(&head) => open_legacy(name, &file),
        _ => fail!(
            Damaged,
            "{name} does not begin as a file of torch.save does"
        ),
    }
}

fn open_zip(engine: &Engine, name: &str, file: Storage) -> Result<(Pickle, Storages)> {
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
    let number_of = |last: &str| {
        paths
            .iter()
            .position(|path| path.strip_prefix(folder) == Some(last))
    };
    let whole = |number: usize| {
        if archive.size(number) > LONGEST_PICKLE {
            fail!(
                Limit,
                "{name} has a pickle of over {LONGEST_PICKLE} bytes, which is the limit"
            );
        }
        archive.read_whole(engine, name, number)
    };
    let order = match number_of("byteorder").map(whole).transpose()? {
        Some(text) if text.read_vec(0..3)? == b"big" => ByteOrder::Big,
        _ => ByteOrder::Little,
    };
    let pickled = whole(number_of("data.pkl").expect("the folder was found by it"))?;
    let pickle = Pickle::read(&mut Fields::new(name, &pickled))?;
    let keyed = |(number, path): (usize, &String)| {
        let key = path.strip_prefix(folder)?.strip_prefix("data/")?;
        Some((key.to_owned(), number))
    };
    let numbers = paths.iter().enumerate().filter_map(keyed).collect();
    let places = Places::Zip(archive, numbers);
    Ok((pickle, Storages { order, places }))
}

fn open_legacy(name: &str, file: &Storage) -> Result<(Pickle, Storages)> {
    let mut fields = Fields::new(name, file);
    // The magic number, the version, and facts about the system that do not bear on the bytes.
    for _ in 0..3 {
        Pickle::read(&mut fields)?;
    }
    let (pickle, keys) = (Pickle::read(&mut fields)?, Pickle::read(&mut fields)?);
    let references = pickle
        .objects()
        .iter()
        .filter_map(|object| Reference::of(&pickle, object));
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
    let (order, places) = (ByteOrder::Little, Places::Legacy(storages));
    Ok((pickle, Storages { order, places }))
}

impl Storages {
    /// The bytes of a storage, and how many they are. `label` names the tensor that needs them.
    pub fn open(&self, engine: &Engine, label: &str, key: &str) -> Result<(Bytes, usize)> {
        match &self.places {
            Places::Zip(archive, numbers) if let Some(&number) = numbers.get(key) => {
                Ok((archive.open(engine, label, number)?, archive.size(number)))
            }
            Places::Legacy(storages) if let Some(storage) = storages.get(key) => {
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
