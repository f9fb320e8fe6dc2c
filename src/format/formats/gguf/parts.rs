//! A model in several files, as `gguf-split` writes it.
//!
//! Each part is a whole GGUF file named `STEM-00001-of-00003.gguf`, whose metadata says which of how
//! many it is. Only the first has the metadata of the model.

use std::path::{Path, PathBuf};

use super::header::GgufHeader;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::files::location::Location;
use crate::format::input::incoming::Neighbours;
use crate::storage::Storage;

/// The keys of the metadata that describe the splitting, and so are not true of the whole model.
const NUMBER_KEY: &str = "split.no";
const COUNT_KEY: &str = "split.count";
const TENSORS_KEY: &str = "split.tensors.count";

/// One file of a model.
pub struct ModelPart {
    pub header: GgufHeader,
    pub file: Storage,
}

impl ModelPart {
    /// Reads the header of a file. `name` is for messages.
    pub fn read(name: &str, file: Storage) -> Result<Self> {
        let header = GgufHeader::read(name, &file)?;
        Ok(Self { header, file })
    }

    fn number_under(&self, key: &str) -> Option<u64> {
        self.header.metadata.get(key)?.as_u64()
    }

    /// Which part it is, from 0, and of how many.
    fn place(&self) -> (u64, u64) {
        let number = self.number_under(NUMBER_KEY).unwrap_or(0);
        (number, self.number_under(COUNT_KEY).unwrap_or(1))
    }
}

fn ending((number, count): (u64, u64)) -> String {
    format!("-{:05}-of-{count:05}.gguf", number.saturating_add(1))
}

/// The file names of all parts, given the path and the place of one. `None` if it has been renamed.
fn file_names(path: &Path, place: (u64, u64)) -> Option<impl Iterator<Item = String>> {
    let stem = path.file_name()?.to_str()?.strip_suffix(&ending(place))?;
    Some((0..place.1).map(move |number| format!("{stem}{}", ending((number, place.1)))))
}

/// The names of the other parts, if a file is the first of a split model.
pub fn later_parts(engine: &Engine, file: &Location) -> Result<Vec<PathBuf>> {
    // llama.cpp counts the parts in 16 bits.
    const MOST_PARTS: usize = u16::MAX as usize;
    if !file.path().to_string_lossy().contains("-00001-of-") {
        return Ok(Vec::new());
    }
    let place = ModelPart::read(&file.label(), file.open_stored(engine)?)?.place();
    let names = file_names(file.path(), place).into_iter().flatten();
    Ok(names.take(MOST_PARTS).skip(1).map(PathBuf::from).collect())
}

/// All parts of the model to which `given` belongs, in order. `name` is that file's, for messages.
pub fn all_of(
    engine: &Engine,
    name: &str,
    given: ModelPart,
    beside: &Neighbours,
) -> Result<Vec<ModelPart>> {
    let place @ (own_number, count) = given.place();
    if count <= 1 {
        return Ok(vec![given]);
    }
    let Some(names) = file_names(beside.location().path(), place) else {
        fail!(
            Missing,
            "{name} is one of the {count} parts of a model; to find the others it needs its path, \
             which ends in {}",
            ending(place)
        );
    };
    let (mut given, mut parts) = (Some(given), Vec::new());
    for (number, file_name) in (0..).zip(names) {
        let part = match given.take_if(|_| number == own_number) {
            Some(given) => given,
            None => {
                let subject = format_args!("{name} is one of the {count} parts of a model");
                let (other, file) = beside.open(engine, &file_name).about(subject)?;
                ModelPart::read(&other.location().label(), file)?
            }
        };
        parts.push(part);
    }
    let tensors = parts.iter().map(|it| it.header.names.len() as u64).sum();
    let belongs = |(number, part): (u64, &ModelPart)| {
        part.place() == (number, count)
            && part.number_under(TENSORS_KEY).unwrap_or(tensors) == tensors
    };
    if given.is_some() || !(0..).zip(&parts).all(belongs) {
        fail!(
            Damaged,
            "{name} and the parts beside it are not of one model: they disagree on their numbers \
             or on the count of tensors"
        );
    }
    for key in [NUMBER_KEY, COUNT_KEY, TENSORS_KEY] {
        parts[0].header.metadata.shift_remove(key);
    }
    Ok(parts)
}
