//! From a result to its destination.

use super::formats::{Format, Write};
use super::names::has_extension;
use super::payload::{Payload, WriteOptions};
use super::sink::Sink;
use super::{Destination, Location, Metadata, Reader, folder, index};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::phrases::some_of;

pub struct Writer {
    pub destination: Destination,
    /// One that is written.
    pub format: Format,
    pub options: WriteOptions,
    /// Set on the output, over what the result has.
    pub metadata: Metadata,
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

    pub fn write(&self, engine: &Engine, reader: &Reader, mut payload: Payload) -> Result<()> {
        if !self.metadata.is_empty() {
            let metadata = payload.metadata.get_or_insert_default();
            metadata.extend(self.metadata.clone());
        }
        self.note_lost_metadata(engine, &payload);
        if let Some(folder) = self.destination.folder() {
            let name = self.destination.name();
            if has_extension(name.as_ref(), "zarr") {
                engine.note(format!(
                    "{name} is a folder of .npy files; without the / it would be a Zarr store"
                ));
            }
            return folder::write(engine, folder, payload.members, self.options.sync);
        }
        // What replaces an input may be the only copy of it.
        let sync = reader.check_overwrite(&self.destination.name())? || self.options.sync;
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
                    ..self.options.clone()
                },
            );
        }
        if let Some(file) = self.destination.file().filter(|_| !engine.is_explaining()) {
            match self.options.shard_size {
                Some(size) => return index::write(engine, &file, payload, size, sync),
                None if self.format == Format::SAFETENSORS => {
                    index::note_stale_shards(engine, &file)
                }
                None => {}
            }
        }
        let (format, mut sink) = (self.format, Sink::open(engine, &self.destination)?);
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
        };
        // An encoder may have reworded the failure of a write.
        sink.check().and(written)?;
        sink.finish(engine, sync)
    }

    /// What is merely printed, or is one member of a collection, is not expected to keep its
    /// metadata.
    fn note_lost_metadata(&self, engine: &Engine, payload: &Payload) {
        let is_passing = !payload.is_collection();
        if let Some(metadata) = payload.metadata.as_ref().filter(|it| !it.is_empty())
            && !(self.format.keeps_metadata || self.format == Format::PRINTED || is_passing)
        {
            engine.note(format!(
                "{} cannot hold the metadata of {} ({}); only safetensors and Zarr do",
                self.destination.name(),
                payload.source,
                some_of(metadata.keys())
            ));
        }
    }
}
