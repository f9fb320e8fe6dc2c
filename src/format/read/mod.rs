//! From the paths of one command line to what they hold.
//!
//! A path is a file, a folder, a URL or `-`, and may go on with `:MEMBER` and `:FIELD`. The `Reader`
//! remembers what the line has opened, since patterns and the output are judged by all of it.

pub mod decode;
pub mod folder;
pub mod overwrite;
pub mod picking;

use std::cell::{Cell, OnceCell};
use std::collections::HashSet;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::decode::Decoder;
use self::folder::InputFolder;
use self::overwrite::{InputOverlap, Overwrite};
use self::picking::split_member;
use super::collection::DatasetFacts;
use super::files::bytes::Bytes;
use super::files::location::Location;
use super::files::names::{label, without_gz};
use super::formats::{json, npy, zarr};
use super::model::adapter::Adapter;
use super::model::folder::{ModelFolder, goes_without_saying};
use super::{
    Collection, Contents, Entry, Filter, FolderScope, Format, Judge, Member, Metadata, RowsOfNan,
    Standing, Verbatim, member_label,
};
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, fail};
use crate::exec::Value;
use crate::labels::Array;
use crate::net::{Address, WITHHELD};
use crate::os::{self, FileId};
use crate::phrases::{redacted, shown, some_of};

/// What a path of the command line holds, or what a step has made of that.
#[derive(Clone)]
pub struct Input {
    /// The path, or `PATH:NAME`.
    pub name: String,
    pub contents: Contents,
    /// For a single tensor out of a collection: its name there, and the collection's metadata.
    pub origin: Option<(String, Option<Metadata>)>,
}

impl Input {
    /// An input of one tensor that came from no collection.
    pub fn single(name: String, array: Array) -> Self {
        Self {
            name,
            contents: Contents::Single(Entry::Array(array)),
            origin: None,
        }
    }

    /// An input that is a collection.
    pub fn many(name: String, collection: Collection) -> Self {
        Self {
            name,
            contents: Contents::Many(collection),
            origin: None,
        }
    }

    /// The name as messages give it.
    pub fn label(&self) -> String {
        label(self.name.as_ref())
    }

    /// The one tensor that this is, or holds.
    pub fn entry(&self, engine: &Engine) -> Result<Entry> {
        self.contents.entry(engine, &self.label())
    }

    /// The numbers of the one tensor that this is, or holds.
    pub fn array(&self, engine: &Engine) -> Result<Array> {
        self.entry(engine)?.array()
    }
}

/// Opens the inputs of one command line.
pub struct Reader<'a> {
    engine: &'a Engine,
    decoder: Arc<Decoder>,
    filter: Filter,
    stdin_taken: Cell<bool>,
    has_seen_geometry: Cell<bool>,
    overwrite: Overwrite,
    /// The first INPUT that is the whole folder of a model.
    model: OnceCell<ModelFolder>,
}

/// What a tensor is named on the line for.
#[derive(Clone, Copy)]
enum LineRole<'a> {
    Input(&'a FolderScope),
    Operand,
}

/// A file or folder, before anything is picked from it.
struct OpenedPath {
    contents: Contents,
    overlap: InputOverlap,
    model: Option<ModelFolder>,
}

impl<'a> Reader<'a> {
    /// A reader that has opened nothing yet. `filter` applies to every INPUT.
    pub fn new(engine: &'a Engine, decoder: Decoder, filter: Filter) -> Self {
        Self {
            engine,
            decoder: decoder.into(),
            filter,
            stdin_taken: Cell::new(false),
            has_seen_geometry: Cell::new(false),
            overwrite: Overwrite::default(),
            model: OnceCell::new(),
        }
    }

    /// Watches for inputs that an output would replace: the first of these, with its parts.
    pub fn writing_to(mut self, replaced: &[Location]) -> Self {
        self.overwrite = Overwrite::of(replaced);
        Arc::make_mut(&mut self.decoder).options.replaced = self.overwrite.old;
        self
    }

    /// Opens an INPUT, to which `--key`, `--exclude` and `--read-as` apply.
    pub fn input(&self, path: &Path, scope: &FolderScope) -> Result<Input> {
        self.read(path, LineRole::Input(scope))
    }

    /// Opens an operand, with all its members and in its own dtype.
    pub fn operand(&self, path: &Path) -> Result<Input> {
        self.read(path, LineRole::Operand)
    }

    /// A LoRA, by its folder or the file of its weights.
    pub fn adapter(&self, path: &Path) -> Result<Adapter> {
        let decoder = self.decoder.for_operand();
        Adapter::open(&Location::of_word(path)?, |file| {
            decoder.open(self.engine, file)
        })
    }

    /// The first INPUT that is the whole folder of a model, if any is.
    pub fn model(&self) -> Option<&ModelFolder> {
        self.model.get()
    }

    /// JSON from the command line, as an INPUT.
    pub fn literal_input(&self, text: &str) -> Result<Value> {
        json::literal(self.engine, text, self.decoder.options.read_as)
    }

    /// Fails if a `--key` or `--include` has matched nothing in any input, or if no member is left.
    pub fn check_keys(&self) -> Result<()> {
        self.filter.check()
    }

    /// Notes an `--exclude` that has matched nothing. For when every input has been opened.
    pub fn note_slips(&self) {
        self.filter.note_slips(self.engine);
    }

    /// Notes options that no input had a use for. For when every member has been read.
    pub fn note_idle_options(&self) {
        self.decoder.options.note_idle(self.engine);
    }

    /// Whether an input was an image with a place in the world, or with sizes for its pixels.
    pub fn has_seen_geometry(&self) -> bool {
        self.has_seen_geometry.get()
    }

    /// Whether `--key`, `--exclude` or `--ndim` was given.
    pub fn picks_members(&self) -> bool {
        self.filter.is_active()
    }

    /// Whether `--key`, `--exclude` or `--ndim` would drop a member of INPUT like this one.
    pub fn leaves_out(&self, member: &Member) -> bool {
        self.filter.leaves_out(self.engine, member)
    }

    /// Refuses an output that would lose data, and otherwise says whether it replaces an input.
    pub fn check_overwrite(&self, output: &str) -> Result<bool> {
        self.overwrite.check(output)
    }

    fn read(&self, path: &Path, role: LineRole) -> Result<Input> {
        let (path, part) =
            split_member(path).map_or((path, None), |(path, part)| (path, Some(part)));
        let (whole, mut name) = (label(path), redacted(&path.to_string_lossy()).into_owned());
        name.extend(part.map(|part| format!(":{part}")));
        let OpenedPath {
            mut contents,
            overlap,
            model,
        } = self.open(path, &whole, role, part.is_some())?;
        if let (Some(model), LineRole::Input(_), None) = (model, role, part) {
            self.model.get_or_init(|| model);
        }
        if self.decoder.options.drops_labels {
            contents = contents.without_labels(&whole);
        }
        if matches!(&contents, Contents::Single(Entry::Array(it)) if it.labels().geometry.is_some())
        {
            self.has_seen_geometry.set(true);
        }
        let left_out = match &mut contents {
            Contents::Many(collection) => collection.left_out.take(),
            Contents::Single(_) => None,
        };
        let note_left_out = || left_out.into_iter().for_each(|note| self.engine.note(note));
        let is_operand = matches!(role, LineRole::Operand);
        if let Some(part) = part {
            let input = self
                .pick(name, &whole, contents, part)
                .inspect_err(|_| note_left_out())?;
            self.overwrite
                .record(overlap, is_operand, |names| names == [part]);
            return Ok(input);
        }
        note_left_out();
        if let Contents::Many(collection) = &mut contents {
            let stored = collection.names_axes.then(|| collection.clone());
            if let LineRole::Input(scope) = role {
                let unasked: &[Standing] = match scope {
                    FolderScope::Usual => &[Standing::Incidental, Standing::Text],
                    FolderScope::Everything(Judge::Check { .. }) => &[Standing::Text],
                    FolderScope::Everything(Judge::Diff(_)) => &[],
                };
                for &standing in unasked {
                    (self.filter).drop_unasked(self.engine, &whole, collection, standing);
                }
                self.filter.apply(self.engine, &whole, collection);
            }
            if let Some(stored) = stored {
                let mut coordinates =
                    stored.find_coordinates(self.engine, collection.members.iter());
                coordinates.retain(|it| is_operand || !self.filter.excludes(&it.path()));
                if let LineRole::Input(FolderScope::Everything(Judge::Check { .. })) = role
                    && !self.filter.picks()
                {
                    // The names of stations or channels hold no numbers to check.
                    let names = coordinates.iter().filter(|it| it.array.labels().is_text);
                    let paths: HashSet<_> = names.map(|it| it.path()).collect();
                    collection.retain(|it| !paths.contains(&it.name));
                }
                let dataset = DatasetFacts {
                    is_picked: !is_operand && self.filter.picks(),
                    is_as_stored: collection.members.len() == stored.members.len(),
                    ..DatasetFacts::default()
                };
                collection.tie(coordinates, dataset);
            }
        }
        self.overwrite
            .record(overlap, is_operand, |names| match &contents {
                Contents::Single(_) => true,
                Contents::Many(collection) => {
                    let kept: HashSet<_> = collection
                        .members
                        .iter()
                        .map(|member| &member.name)
                        .collect();
                    names.iter().all(|name| kept.contains(name))
                }
            });
        Ok(Input {
            name,
            contents,
            origin: None,
        })
    }

    /// `part` is a member, a field, `MEMBER:FIELD`, or a pattern of members.
    fn pick(&self, name: String, whole: &str, mut contents: Contents, part: &str) -> Result<Input> {
        if let Contents::Many(stored) = &mut contents
            && stored.names_axes
        {
            let is_wanted = |member: &&Member| part.contains('*') || member.name == part;
            let coordinates =
                stored.find_coordinates(self.engine, stored.members.iter().filter(is_wanted));
            stored.tie(
                coordinates,
                DatasetFacts {
                    is_picked: true,
                    ..DatasetFacts::default()
                },
            );
        }
        let (entry, metadata) = match contents {
            Contents::Single(entry) => (self.field(whole, entry, part)?, None),
            Contents::Many(collection)
                if part.contains('*') && collection.member(whole, part).is_err() =>
            {
                return Ok(Input::many(name, collection.matching(whole, part)?));
            }
            Contents::Many(collection) => {
                (self.member(whole, &collection, part)?, collection.metadata)
            }
        };
        let origin = Some((part.to_owned(), metadata));
        Ok(Input {
            name,
            contents: Contents::Single(entry),
            origin,
        })
    }

    fn member(&self, whole: &str, collection: &Collection, part: &str) -> Result<Entry> {
        let missing = match collection.member(whole, part) {
            Ok(member) => return member.load(self.engine),
            Err(missing) => missing,
        };
        let with_field = collection
            .members
            .iter()
            .find_map(|member| Some((member, part.strip_prefix(&member.name)?.strip_prefix(':')?)));
        let (member, field) = with_field.ok_or(missing)?;
        self.field(
            &member_label(whole, &member.name),
            member.load(self.engine)?,
            field,
        )
    }

    fn field(&self, name: &str, entry: Entry, field: &str) -> Result<Entry> {
        match entry {
            Entry::Unsupported {
                data:
                    Some(Verbatim {
                        records: Some(file),
                        ..
                    }),
                ..
            } => Ok(Entry::Array(
                npy::read_field(self.engine, name, file.bytes(), field)?.into(),
            )),
            Entry::Unsupported { why, .. } => Err(why),
            Entry::Array(_) => {
                fail!(
                    Missing,
                    "{name} holds a single tensor, so it has no member '{}'",
                    shown(field)
                )
            }
        }
    }

    fn open(
        &self,
        path: &Path,
        name: &str,
        role: LineRole,
        picks_member: bool,
    ) -> Result<OpenedPath> {
        let location = Location::of_word(path)?;
        let (bytes, id) = match &location {
            Location::Local(path) => self.open_local(path, name)?,
            Location::Zipped(_) => unreachable!("no word names a place in an archive"),
            Location::Remote(address) => (self.open_remote(address, name)?, address.id()),
        };
        self.overwrite.check_outside(&location)?;
        let (mut decoder, scope) = match role {
            LineRole::Input(scope) => (self.decoder.clone(), scope),
            LineRole::Operand => (self.decoder.for_operand().into(), &FolderScope::Usual),
        };
        // Bare bytes have no members, so `--raw` is meant for another input.
        if picks_member && bytes.is_some() && decoder.options.raw.is_some() {
            Arc::make_mut(&mut decoder).options.raw = None;
        }
        // pandas writes a row of NaN as bare separators, and a check of the values must see it.
        if let FolderScope::Everything(Judge::Check { reads_values: true }) = scope {
            let rows = &mut Arc::make_mut(&mut decoder).options.table.rows_of_nan;
            *rows = RowsOfNan::Separators.max(*rows);
        }
        let contents = match bytes {
            Some(bytes) => Some(decoder.decode(self.engine, name, &location, bytes)?),
            None => zarr::open(self.engine, name, &location, decoder.options.decoding)?,
        };
        let Some(contents) = contents else {
            return self.open_folder(
                InputFolder {
                    root: location,
                    decoder,
                },
                name,
                scope,
            );
        };
        let overlap = self.overwrite.in_file(id, &contents);
        Ok(OpenedPath {
            contents,
            overlap,
            model: None,
        })
    }

    /// A folder has no bytes.
    fn open_local(&self, path: &Path, name: &str) -> Result<(Option<Bytes>, FileId)> {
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
        let read = || Bytes::of_file(self.engine, name, file, (!is_stdin).then_some(path));
        Ok((
            (!metadata.is_dir()).then(read).transpose()?,
            (&metadata).into(),
        ))
    }

    /// `None` for what can only be a folder, if it is anything.
    fn open_remote(&self, address: &Address, name: &str) -> Result<Option<Bytes>> {
        let format = Format::of_input(without_gz(address.path()));
        if address.is_folder() || format == Some(Format::ZARR) {
            return Ok(None);
        }
        match Bytes::of_address(self.engine, name, address) {
            Err(error)
                if matches!(error.kind(), ErrorKind::Missing | WITHHELD) && format.is_none() =>
            {
                Ok(None)
            }
            opened => opened.map(Some),
        }
    }

    fn open_folder(
        &self,
        folder: InputFolder,
        name: &str,
        scope: &FolderScope,
    ) -> Result<OpenedPath> {
        let root = folder.root.clone();
        let mut listing = folder.list(self.engine, name, &self.filter, scope)?;
        let is_visible =
            |path: &&PathBuf| !path.iter().any(|part| part.as_bytes().starts_with(b"."));
        let is_news = |path: &&PathBuf| listing.model.is_none() || !goes_without_saying(path);
        let visible: Vec<_> = listing
            .left_out
            .iter()
            .filter(is_visible)
            .filter(is_news)
            .collect();
        let files = some_of(visible.iter().map(|path| path.to_string_lossy()));
        if listing.collection.members.is_empty() {
            let reason = match self.filter.names_files() {
                _ if visible.is_empty() => "it holds no array files".into(),
                true => format!("--include matches none of {files}"),
                false => format!("to take any of {files}, name it with --include"),
            };
            fail!(Missing, "{name} has no members: {reason}");
        }
        listing.collection.left_out = (!visible.is_empty())
            .then(|| format!("{name}: leaving out {files}; --include names the files to take"));
        let model = listing.model.as_ref().map(|file| {
            let tieable = match file.to_string_lossy().contains(".safetensors") {
                true => Vec::new(),
                false => listing.collection.members.clone(),
            };
            ModelFolder::new(root.clone(), &listing.left_out, tieable)
        });
        Ok(OpenedPath {
            model,
            overlap: self.overwrite.in_folder(&root, &listing),
            contents: Contents::Many(listing.collection),
        })
    }
}
