//! From a result to its destination.

use super::formats::{Format, Write, index, npy_folder};
use super::output::payload::{Keeps, Payload, WriteOptions};
use super::output::sink::Sink;
use super::{Collection, Contents, Destination, Entry, Input, Location, Member, Reader};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::labels::{Array, Attribute, Attributes};
use crate::phrases::some_of;

/// One `--metadata [MEMBER:]KEY=VALUE`.
#[derive(Debug, Clone)]
pub struct MetadataEdit {
    /// Only an output that gives members attributes reads a `MEMBER:` in the key.
    pub key: String,
    /// Empty to remove the key.
    pub value: String,
}

impl MetadataEdit {
    fn apply_to(&self, attributes: &mut Attributes, key: &str, is_typed: bool) {
        match &*self.value {
            "" => attributes.remove(&[key]),
            // CF's units are text, and those of a ratio are "1".
            text if is_typed && key != "units" => attributes.set(key, Attribute::of_typed(text)),
            text => attributes.set(key, Attribute::text(text)),
        }
    }

    /// `has_labels` says that the output has attributes for its members, and numbers among them.
    fn apply(&self, payload: &mut Payload, has_labels: bool) -> Result<()> {
        let (owner, key) = self
            .key
            .split_once(':')
            .filter(|_| has_labels)
            .unwrap_or(("", &self.key));
        if owner.is_empty() {
            self.apply_to(
                &mut payload.metadata.get_or_insert_default().attributes,
                key,
                has_labels,
            );
        }
        // The attributes of a lone tensor are those of the whole output.
        let owner = match owner {
            "" if has_labels && !payload.is_collection() => &payload.members[0].name,
            "" => return Ok(()),
            named => named,
        };
        let old = Collection::of_distinct(payload.members.clone())
            .member("--metadata: the result", owner)?
            .clone();
        let (edit, key, name) = (self.clone(), key.to_owned(), old.name.clone());
        let edited = Member::new(name.clone(), move |engine| {
            Ok(old.load(engine)?.relabelled(&old.name, |mut array: Array| {
                edit.apply_to(&mut array.labels_mut().attributes, &key, true);
                array
            }))
        });
        payload
            .members
            .iter_mut()
            .filter(|it| it.name == name)
            .for_each(|it| *it = edited.clone());
        Ok(())
    }
}

/// Where a result goes, and in what form.
pub struct Writer {
    pub destination: Destination,
    /// A format that has a writer.
    pub format: Format,
    /// Whether the output, which is then a single file, is wrapped in gzip.
    pub is_in_gzip: bool,
    pub options: WriteOptions,
    /// Set on the output, over what the result has.
    pub metadata: Vec<MetadataEdit>,
}

impl Writer {
    /// What the output would take the place of: a file or a store, or an index and then its shards.
    pub fn replaced(&self, engine: &Engine) -> Vec<Location> {
        let Some(file) = self.destination.file() else {
            return Vec::new();
        };
        let is_sharded = self.options.shard_size.is_some();
        match is_sharded.then(|| index::old_files(engine, &file)) {
            Some(Ok(names)) => names.iter().map(|name| file.folder().below(name)).collect(),
            _ => vec![file],
        }
    }

    /// Writes a result, which appears only once every input of `reader` has proved sound.
    pub fn write(&self, engine: &Engine, reader: &Reader, result: Input) -> Result<()> {
        self.note_lost_geometry(engine, reader, &result);
        let keeps = self.format.keeps;
        let mut payload = Payload::new(
            engine,
            result.label(),
            result.contents,
            result.origin,
            keeps,
        )?;
        let has_labels =
            keeps == Keeps::Labels || (keeps == Keeps::Datasets && payload.coordinates.is_some());
        for edit in self.metadata.iter().filter(|_| keeps >= Keeps::Metadata) {
            edit.apply(&mut payload, has_labels)?;
        }
        self.note_lost_metadata(engine, &payload);
        if let Some(folder) = self.destination.folder() {
            return npy_folder::write(engine, folder, payload.members, self.options.sync);
        }
        // What replaces an input may be the only copy of it.
        let replaces_input = reader.check_overwrite(&self.destination.name())?;
        let sync = replaces_input || self.options.sync;
        let write = self
            .format
            .write
            .expect("the format is one that is written");
        if let Write::Store(write) = write {
            return write(
                engine,
                &self.destination,
                payload,
                &WriteOptions {
                    sync,
                    replaces_input,
                    ..self.options.clone()
                },
            );
        }
        if let Some(file) = self.destination.file().filter(|_| !engine.is_explaining()) {
            let (shard_size, is_safetensors) =
                (self.options.shard_size, self.format == Format::SAFETENSORS);
            if is_safetensors && shard_size.is_none() && !self.is_in_gzip {
                index::note_stale_shards(engine, &file);
            }
            let model = reader.model().filter(|it| {
                is_safetensors && payload.is_collection() && it.is_continued_by(&file)
            });
            if let Some(model) = model {
                let side_files = model.carry_over(engine, &file.folder(), &mut payload.members)?;
                // Before its version 5, transformers loads no file without this.
                let attributes = &mut payload.metadata.get_or_insert_default().attributes;
                if attributes.get("format").is_none() {
                    attributes.set("format", Attribute::text("pt"));
                }
                return index::write(engine, &file, payload, shard_size, &side_files, sync);
            }
            if shard_size.is_some() {
                return index::write(engine, &file, payload, shard_size, &[], sync);
            }
        }
        let (format, mut sink) = (self.format, Sink::open(engine, &self.destination)?);
        if self.is_in_gzip {
            sink = sink.in_gzip(engine);
        }
        if format.is_binary && sink.is_terminal() {
            fail!(
                "{format} is binary, and {} is a terminal; name a file with -o, or use a pipe",
                sink.name
            );
        }
        let written = match write {
            Write::Store(_) => unreachable!("a store has no sink"),
            Write::Members(write) => write(engine, &mut sink, payload, &self.options),
            Write::Tensor(write) => {
                let tensor = payload.sole(engine, format.name)?.tensor;
                write(engine, &mut sink, &tensor, &self.options)
            }
            Write::Array(write) => {
                let mut array = payload.sole(engine, format.name)?;
                for edit in &self.metadata {
                    edit.apply_to(&mut array.labels_mut().attributes, &edit.key, true);
                }
                write(engine, &mut sink, &array, &self.options)
            }
        };
        // An encoder may have reworded the failure of a write.
        sink.check().and(written)?;
        sink.finish(engine, sync)
    }

    /// Tells the user if an image is written without the geometry that an input had.
    fn note_lost_geometry(&self, engine: &Engine, reader: &Reader, result: &Input) {
        if let Contents::Single(Entry::Array(image)) = &result.contents
            && [Format::NIFTI, Format::TIFF].contains(&self.format)
            && reader.has_seen_geometry()
            && image.labels().geometry.is_none()
        {
            let output = self.destination.name();
            engine.note(format!(
                "{output} gets no geometry, since the input's could not follow every step"
            ));
        }
    }

    /// What is merely printed, or is one member of a collection, is not expected to keep its
    /// metadata.
    fn note_lost_metadata(&self, engine: &Engine, payload: &Payload) {
        let is_passing = !payload.is_collection() || self.options.is_tidy;
        if let Some(metadata) = payload
            .metadata
            .as_ref()
            .map(|it| it.json())
            .filter(|it| !it.is_empty())
            && !(self.format.keeps >= Keeps::Metadata
                || self.format == Format::PRINTED
                || is_passing)
        {
            engine.note(format!(
                "{} cannot hold the metadata of {} ({}); safetensors, GGUF, Zarr, NetCDF and HDF5 do",
                self.destination.name(),
                payload.source,
                some_of(metadata.keys())
            ));
        }
    }
}
