//! From a result to its destination.

use super::json::{self, Form};
use super::outgoing::Outgoing;
use super::sink::Sink;
use super::{
    Collection, Destination, Entry, Format, Member, Metadata, Reader, folder, npy, npz, png,
    safetensors, table,
};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::graph::Tensor;
use crate::phrases::some_of;

/// Printing this many values into a pipe earns a note.
const MANY_VALUES: usize = 1_000_000;

pub enum Payload {
    /// With the name that it gets in a collection.
    Single(String, Box<Entry>),
    Many(Collection),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// JSON that reads back as the same tensor.
    Printed,
    As(Format),
}

pub struct Writer {
    pub destination: Destination,
    pub encoding: Encoding,
    pub compress: bool,
    pub sync: bool,
}

impl Payload {
    fn members(self) -> Vec<Member> {
        match self {
            Self::Single(name, entry) => vec![Member::new(name, move |_| Ok((*entry).clone()))],
            Self::Many(collection) => collection.members,
        }
    }

    fn tensor(self, engine: &Engine, source: &str, format: Format) -> Result<Tensor> {
        match self {
            Self::Single(_, entry) => Ok(entry.value()?.tensor),
            Self::Many(collection) if collection.members.len() > 1 => fail!(
                "one tensor is needed for {format}, but the result has {}: {}; \
                 write .npz, .safetensors or DIR/, or pick a member of the input with \
                 PATH:NAME or --key",
                collection.members.len(),
                collection.names()
            ),
            Self::Many(collection) => Ok(collection.sole(source)?.value(engine)?.tensor),
        }
    }
}

impl Writer {
    /// `source` names the payload in messages.
    pub fn write(
        &self,
        engine: &Engine,
        reader: &Reader,
        source: &str,
        payload: Payload,
        metadata: Option<Metadata>,
    ) -> Result<()> {
        self.note_lost_metadata(engine, source, &payload, metadata.as_ref());
        if let Destination::Folder(path) = &self.destination {
            return folder::write(engine, path, payload.members(), self.sync);
        }
        let replaces_input = reader.check_overwrite(&self.destination.name())?;
        let mut sink = Sink::open(engine, &self.destination)?;
        match self.encoding {
            Encoding::As(format) if format.is_binary() && sink.is_terminal() => {
                fail!(
                    "{format} is binary, and {} is a terminal; name a file with -o, or use a pipe",
                    sink.name
                )
            }
            Encoding::As(Format::Npz) => {
                npz::write(engine, &mut sink, payload.members(), self.compress)?
            }
            Encoding::As(Format::Safetensors) => {
                safetensors::write(engine, &mut sink, payload.members(), metadata)?
            }
            Encoding::As(Format::Json) => write_json(engine, &mut sink, payload, Form::Plain)?,
            Encoding::As(Format::TypedJson) => write_json(engine, &mut sink, payload, Form::Typed)?,
            Encoding::Printed => write_json(engine, &mut sink, payload, Form::Faithful)?,
            Encoding::As(format) => write_single(
                engine,
                &mut sink,
                format,
                &payload.tensor(engine, source, format)?,
            )?,
        }
        // What replaces an input may be the only copy of it.
        sink.finish(engine, self.sync || replaces_input)
    }

    /// Only safetensors holds metadata. What is merely printed, or is one member on its way through
    /// a pipe, is not expected to.
    fn note_lost_metadata(
        &self,
        engine: &Engine,
        source: &str,
        payload: &Payload,
        metadata: Option<&Metadata>,
    ) {
        let is_passing = matches!(
            (payload, &self.destination),
            (Payload::Single(..), Destination::Stdout)
        );
        if let Some(metadata) = metadata.filter(|metadata| !metadata.is_empty())
            && !matches!(
                self.encoding,
                Encoding::Printed | Encoding::As(Format::Safetensors)
            )
            && !is_passing
        {
            engine.note(format!(
                "{} cannot hold the metadata of {source} ({}); only safetensors does",
                self.destination.name(),
                some_of(metadata.keys())
            ));
        }
    }
}

fn write_json(engine: &Engine, sink: &mut Sink, payload: Payload, form: Form) -> Result<()> {
    let is_object = matches!(payload, Payload::Many(_));
    let mut values = 0usize;
    let encode = |_: &str, entry: Entry| Ok(((), entry.value()?.tensor));
    let members = Outgoing::new(engine, payload.members(), encode, |_, (_, tensor)| {
        values = values.saturating_add(tensor.count());
        Ok(())
    })?;
    if form == Form::Faithful && values > MANY_VALUES && sink.is_pipe() {
        engine.note(format!(
            "printing {values} values as text; \
             'then' or '-o -' hands them to another tensor command far faster"
        ));
    }
    match is_object {
        true => json::write_object(engine, sink, &members, form),
        false => json::write(engine, sink, &members.take(engine, 0)?.1, form),
    }
}

fn write_single(engine: &Engine, sink: &mut Sink, format: Format, tensor: &Tensor) -> Result<()> {
    let header = match format {
        Format::JsonLines => return json::write_lines(engine, sink, tensor),
        Format::Csv => return table::write(engine, sink, tensor, ","),
        Format::Tsv => return table::write(engine, sink, tensor, "\t"),
        Format::Txt => return table::write(engine, sink, tensor, " "),
        Format::Png => {
            let written = png::write(engine, sink, tensor);
            return sink.check().and(written);
        }
        Format::Raw => Vec::new(),
        _ => npy::header(tensor.dtype(), tensor.shape()),
    };
    sink.reserve(header.len() + tensor.bytes())?;
    sink.put(&header)?;
    sink.put_tensor(engine, tensor)
}
