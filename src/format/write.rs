//! From a result to its destination.

use zip::ZipWriter;

use super::json::{self, Form};
use super::sink::Sink;
use super::{
    Collection, Destination, Format, Metadata, Reader, folder, npy, npz, png, safetensors, table,
};
use crate::engine::{Engine, Pass, Tensor};
use crate::error::{Result, fail};

/// Printing this many values into a pipe earns a note.
const MANY_VALUES: usize = 1_000_000;

pub enum Payload {
    /// With the name that it gets in a collection.
    Single(String, Tensor),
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
    fn members(self, engine: &Engine) -> Result<Vec<(String, Tensor)>> {
        match self {
            Self::Single(name, tensor) => Ok(vec![(name, tensor)]),
            Self::Many(collection) => {
                let load =
                    |member: super::Member| Ok((member.name.clone(), member.value(engine)?.tensor));
                collection.members.into_iter().map(load).collect()
            }
        }
    }

    fn tensor(self, engine: &Engine, source: &str, format: Format) -> Result<Tensor> {
        match self {
            Self::Single(_, tensor) => Ok(tensor),
            Self::Many(collection) if collection.members.len() > 1 => fail!(
                "one tensor is needed for {format}, but the result has {}: {}; write .npz, .safetensors or DIR/, or pick \
                 a member of the input with PATH:NAME or --key",
                collection.members.len(),
                collection.names()
            ),
            Self::Many(collection) => Ok(collection.sole(source)?.value(engine)?.tensor),
        }
    }
}

impl Writer {
    /// The tensor as it would be read for this output, spills included.
    pub fn plan(&self, engine: &Engine, tensor: &Tensor) -> Tensor {
        match (&self.destination, self.encoding) {
            (Destination::Folder(_), _)
            | (
                Destination::File(_),
                Encoding::As(Format::Npy | Format::Raw | Format::Safetensors),
            ) => tensor.unreshaped().positioned(engine).0,
            _ => Pass::new(engine, None, &[tensor]).tensors()[0].clone(),
        }
    }

    /// `source` names the payload in messages.
    pub fn write(
        &self,
        engine: &Engine,
        reader: &Reader,
        source: &str,
        payload: Payload,
        metadata: Option<Metadata>,
    ) -> Result<()> {
        let replaced = match &self.destination {
            Destination::Folder(path) => {
                return folder::write(engine, path, payload.members(engine)?, self.sync);
            }
            Destination::File(path) => path
                .metadata()
                .ok()
                .and_then(|old| reader.has_read((&old).into())),
            Destination::Stdout | Destination::Device(_) => None,
        };
        if replaced == Some(true) {
            fail!(
                "{} would lose the members that were not picked; write to another file",
                self.destination.name()
            );
        }
        let mut sink = Sink::open(&self.destination)?;
        match self.encoding {
            Encoding::As(format) if format.is_binary() && sink.is_terminal() => {
                fail!(
                    "{format} is binary, and {} is a terminal; name a file with -o, or use a pipe",
                    sink.name
                )
            }
            Encoding::As(Format::Npz) => {
                self.write_npz(engine, &mut sink, payload.members(engine)?)?
            }
            Encoding::As(Format::Safetensors) => {
                safetensors::write(engine, &mut sink, payload.members(engine)?, metadata)?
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
        sink.finish(engine, self.sync || replaced.is_some())
    }

    fn write_npz(
        &self,
        engine: &Engine,
        sink: &mut Sink,
        members: Vec<(String, Tensor)>,
    ) -> Result<()> {
        if !self.compress {
            sink.expect_at_least(
                members
                    .iter()
                    .map(|(_, tensor)| tensor.bytes())
                    .fold(0, usize::saturating_add),
            )?;
        }
        let name = sink.name.clone();
        if sink.can_seek() {
            npz::write(engine, &name, ZipWriter::new(sink), members, self.compress)
        } else {
            npz::write(
                engine,
                &name,
                ZipWriter::new_stream(sink),
                members,
                self.compress,
            )
        }
    }
}

fn write_json(engine: &Engine, sink: &mut Sink, payload: Payload, form: Form) -> Result<()> {
    let is_object = matches!(payload, Payload::Many(_));
    let members = payload.members(engine)?;
    let values = members
        .iter()
        .map(|(_, tensor)| tensor.count())
        .fold(0, usize::saturating_add);
    if form == Form::Faithful && values > MANY_VALUES && sink.is_pipe() {
        engine.note(format!(
            "printing {values} values as text; 'then' or '-o -' hands them to another tensor command far faster"
        ));
    }
    match &members[..] {
        [(_, tensor)] if !is_object => json::write(engine, sink, tensor, form),
        _ => json::write_object(engine, sink, members, form),
    }
}

fn write_single(engine: &Engine, sink: &mut Sink, format: Format, tensor: &Tensor) -> Result<()> {
    let header = match format {
        Format::JsonLines => return json::write_lines(engine, sink, tensor),
        Format::Csv => return table::write(engine, sink, tensor, ","),
        Format::Tsv => return table::write(engine, sink, tensor, "\t"),
        Format::Txt => return table::write(engine, sink, tensor, " "),
        Format::Png => return png::write(engine, sink, tensor),
        Format::Raw => Vec::new(),
        _ => npy::header(tensor.dtype(), tensor.shape()),
    };
    sink.reserve(header.len() + tensor.bytes())?;
    sink.put(&header)?;
    sink.put_tensor(engine, tensor)
}
