//! From a path to what it holds.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use super::bytes::Bytes;
use super::detect::{Detected, SIGNATURE_BYTES, detect};
use super::{
    Collection, Entry, Filter, Format, Metadata, ReadOptions, folder, json, npy, npz, raw,
    safetensors, textual,
};
use crate::engine::{Engine, Value};
use crate::error::{About, Result, fail};
use crate::os::{self, FileId};
use crate::phrases::shown;

#[derive(Clone)]
pub enum Contents {
    Single(Entry),
    Many(Collection),
}

#[derive(Clone)]
pub struct Input {
    /// The path, or `PATH:NAME`.
    pub name: String,
    pub contents: Contents,
    /// For a single tensor out of a collection: its name there, and the collection's metadata.
    pub origin: Option<(String, Option<Metadata>)>,
}

impl Input {
    pub fn single(name: String, value: Value) -> Self {
        Self {
            name,
            contents: Contents::Single(Entry::Value(value)),
            origin: None,
        }
    }

    /// The name as messages give it.
    pub fn label(&self) -> String {
        label(&self.name)
    }

    /// The one tensor that this is, or holds.
    pub fn entry(&self, engine: &Engine) -> Result<Entry> {
        self.contents.entry(engine, &self.label())
    }

    pub fn value(&self, engine: &Engine) -> Result<Value> {
        self.entry(engine)?.value()
    }
}

impl Contents {
    fn entry(&self, engine: &Engine, name: &str) -> Result<Entry> {
        match self {
            Self::Single(entry) => Ok(entry.clone()),
            Self::Many(collection) => collection.sole(name)?.load(engine),
        }
    }
}

fn label(name: &str) -> String {
    if name == "-" {
        "standard input".into()
    } else {
        shown(name).into_owned()
    }
}

/// Opens the inputs of one command line.
pub struct Reader<'a> {
    engine: &'a Engine,
    options: Rc<ReadOptions>,
    filter: Filter,
    stdin_taken: Cell<bool>,
    /// The files read so far, each with whether some of its members were left out.
    opened: RefCell<HashMap<FileId, bool>>,
    /// The members of the latest collection, for the message about a key that matches none.
    candidates: RefCell<Option<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(engine: &'a Engine, options: ReadOptions, filter: Filter) -> Self {
        let (stdin_taken, opened, candidates) = Default::default();
        Self {
            engine,
            options: options.into(),
            filter,
            stdin_taken,
            opened,
            candidates,
        }
    }

    /// An INPUT: `--key`, `--exclude` and `--read-as` apply.
    pub fn input(&self, path: &Path) -> Result<Input> {
        let (mut input, id) = self.open(path, &self.options)?;
        let mut partial = input.origin.is_some();
        if let Contents::Many(collection) = &mut input.contents {
            let before = collection.members.len();
            self.candidates.replace(Some(format!(
                "{} has {}",
                label(&input.name),
                collection.names()
            )));
            self.filter.apply(collection);
            partial = collection.members.len() < before;
        }
        *self.opened.borrow_mut().entry(id).or_insert(true) &= partial;
        Ok(input)
    }

    pub fn operand(&self, path: &Path) -> Result<Input> {
        let (input, id) = self.open(path, &Rc::new(self.options.for_operand()))?;
        self.opened
            .borrow_mut()
            .entry(id)
            .or_insert(input.origin.is_some());
        Ok(input)
    }

    /// JSON from the command line, as an INPUT.
    pub fn literal_input(&self, text: &str) -> Result<Value> {
        json::literal(self.engine, text, self.options.read_as)
    }

    /// A key that has matched nothing in any input is an error: checking nothing must never pass.
    pub fn check_keys(&self) -> Result<()> {
        let Some(key) = self.filter.unmatched_key() else {
            return Ok(());
        };
        fail!(
            "--key '{key}' matches nothing; {}",
            self.candidates
                .borrow()
                .as_deref()
                .unwrap_or("no input is a collection")
        )
    }

    pub fn picks_members(&self) -> bool {
        self.filter.is_active()
    }

    /// `None` if the file is no input, and else whether some of its members were left out.
    pub(super) fn has_read(&self, id: FileId) -> Option<bool> {
        self.opened.borrow().get(&id).copied()
    }

    fn open(&self, path: &Path, options: &Rc<ReadOptions>) -> Result<(Input, FileId)> {
        let name = path.to_string_lossy().into_owned();
        let Some((collection_path, member)) = split_member(path) else {
            let (contents, id) = self.contents(path, &label(&name), options)?;
            return Ok((
                Input {
                    name,
                    contents,
                    origin: None,
                },
                id,
            ));
        };
        let collection_name = label(&collection_path.to_string_lossy());
        let (Contents::Many(collection), id) =
            self.contents(collection_path, &collection_name, options)?
        else {
            fail!(
                Missing,
                "{collection_name} holds a single tensor, so it has no member '{}'",
                shown(member)
            );
        };
        let entry = collection
            .member(&collection_name, member)?
            .load(self.engine)?;
        let origin = Some((member.to_owned(), collection.metadata));
        Ok((
            Input {
                name,
                contents: Contents::Single(entry),
                origin,
            },
            id,
        ))
    }

    fn contents(
        &self,
        path: &Path,
        name: &str,
        options: &Rc<ReadOptions>,
    ) -> Result<(Contents, FileId)> {
        let is_stdin = path == Path::new("-");
        if is_stdin && self.stdin_taken.replace(true) {
            fail!("standard input can be read only once on a command line");
        }
        let file = if is_stdin {
            os::standard_input()
        } else {
            File::open(path)
        }
        .about(name)?;
        let metadata = file.metadata().about(name)?;
        let contents = if metadata.is_dir() {
            let options = options.clone();
            Contents::Many(folder::read(
                name,
                path,
                options.raw.is_some(),
                move |engine, name, path| {
                    let bytes =
                        Bytes::of_file(engine, name, File::open(path).about(name)?, Some(path))?;
                    decode(engine, name, path, bytes, &options)?.entry(engine, name)
                },
            )?)
        } else {
            let bytes = Bytes::of_file(self.engine, name, file, (!is_stdin).then_some(path))?;
            decode(self.engine, name, path, bytes, options)?
        };
        Ok((contents, (&metadata).into()))
    }
}

/// `PATH:NAME`, unless a file of that whole name exists. Either part may hold colons.
fn split_member(path: &Path) -> Option<(&Path, &str)> {
    let bytes = path.as_os_str().as_bytes();
    if !bytes.contains(&b':') || path.symlink_metadata().is_ok() {
        return None;
    }
    memchr::memchr_iter(b':', bytes).find_map(|colon| {
        let collection = Path::new(OsStr::from_bytes(&bytes[..colon]));
        (collection == Path::new("-") || collection.exists())
            .then_some((collection, str::from_utf8(&bytes[colon + 1..]).ok()?))
    })
}

fn decode(
    engine: &Engine,
    name: &str,
    path: &Path,
    mut bytes: Bytes,
    options: &ReadOptions,
) -> Result<Contents> {
    let mut path = path;
    let mut detected = detect(name, path, &bytes.peek(name, SIGNATURE_BYTES)?, options)?;
    if detected == Detected::Gzip {
        bytes = bytes.gunzipped();
        if super::kind::extension(path).as_deref() == Some("gz") {
            path = Path::new(path.file_stem().unwrap_or_default());
        }
        detected = detect(name, path, &bytes.peek(name, SIGNATURE_BYTES)?, options)?;
    }
    let single = |value: Value| Contents::Single(Entry::Value(value));
    let format = match detected {
        Detected::Gzip => fail!(
            Unsupported,
            "{name} is compressed twice; run it through gunzip first"
        ),
        Detected::Known(Format::Npy) => {
            return npy::read(engine, name, bytes, None).map(Contents::Single);
        }
        Detected::Known(Format::Raw) => {
            return raw::read(engine, name, bytes, options).map(|tensor| single(tensor.into()));
        }
        Detected::Known(Format::Npz) => {
            return npz::read(name, &bytes.into_storage(engine, name)?).map(Contents::Many);
        }
        Detected::Known(Format::Safetensors) => {
            return safetensors::read(engine, name, &bytes.into_storage(engine, name)?)
                .map(Contents::Many);
        }
        Detected::Known(format) => Some(format),
        Detected::Text => None,
    };
    textual::read(engine, name, path, bytes, format, options)
}
