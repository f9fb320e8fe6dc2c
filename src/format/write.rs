//! From a result to its destination.

use std::path::PathBuf;

use super::formats::{Format, Write};
use super::payload::{Payload, WriteOptions};
use super::sink::Sink;
use super::{Destination, Metadata, Reader, folder, index};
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
    /// The file whose contents the output would take the place of.
    pub fn replaced(&self) -> Option<PathBuf> {
        let file = self.destination.file()?;
        let index = self.options.shard_size.map(|_| index::path_for(file));
        index.filter(|index| index.exists()).or(Some(file.into()))
    }

    pub fn write(&self, engine: &Engine, reader: &Reader, mut payload: Payload) -> Result<()> {
        if !self.metadata.is_empty() {
            let metadata = payload.metadata.get_or_insert_default();
            metadata.extend(self.metadata.clone());
        }
        self.note_lost_metadata(engine, &payload);
        if let Destination::Folder(path) = &self.destination {
            return folder::write(engine, path, payload.members, self.options.sync);
        }
        // What replaces an input may be the only copy of it.
        let sync = reader.check_overwrite(&self.destination.name())? || self.options.sync;
        if let Some(path) = self.destination.file().filter(|_| !engine.is_explaining()) {
            match self.options.shard_size {
                Some(size) => return index::write(engine, path, payload, size, sync),
                None => index::note_if_shadowed(engine, path),
            }
        }
        let (format, mut sink) = (self.format, Sink::open(engine, &self.destination)?);
        if format.is_binary && sink.is_terminal() {
            fail!(
                "{format} is binary, and {} is a terminal; name a file with -o, or use a pipe",
                sink.name
            );
        }
        let written = match format.write.expect("the format is one that is written") {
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

    /// What is merely printed, or is one member on its way through a pipe, is not expected to keep
    /// its metadata.
    fn note_lost_metadata(&self, engine: &Engine, payload: &Payload) {
        let is_passing = !payload.is_collection() && self.destination == Destination::Stdout;
        if let Some(metadata) = payload.metadata.as_ref().filter(|it| !it.is_empty())
            && !(self.format.keeps_metadata || self.format == Format::PRINTED || is_passing)
        {
            engine.note(format!(
                "{} cannot hold the metadata of {} ({}); only safetensors does",
                self.destination.name(),
                payload.source,
                some_of(metadata.keys())
            ));
        }
    }
}
