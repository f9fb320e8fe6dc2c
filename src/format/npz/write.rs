//! Writing an archive, with the same bytes every time.

use std::io::{self, Seek, SeekFrom, Write};
use std::sync::OnceLock;

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::exec::Pass;
use crate::format::sink::Sink;
use crate::format::{Declaration, Entry, npy};
use crate::graph::Tensor;
use crate::phrases::quoted;

/// An `.npy` header, or none for a file that is no array, and what follows it.
type Encoded = (Option<Vec<u8>>, Tensor);

/// Fails for an entry that an archive cannot hold.
pub fn encode(entry: Entry) -> Result<Encoded> {
    match entry {
        Entry::Unsupported {
            data: Some(data), ..
        } if data.declaration == Declaration::File => Ok((None, data.bytes)),
        entry => npy::encode(entry).map(|(header, tensor)| (Some(header), tensor)),
    }
}

pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    members: Vec<(String, Encoded)>,
    compress: bool,
) -> Result<()> {
    if !compress {
        let sizes = members.iter().map(|(_, (_, tensor))| tensor.bytes());
        sink.expect_at_least(sizes.fold(0, usize::saturating_add))?;
    }
    let (name, can_seek, failure) = (sink.name.clone(), sink.can_seek(), OnceLock::new());
    let job = Job {
        engine,
        name: &name,
        compress,
        failure: &failure,
    };
    let fused = Fused {
        sink,
        failure: &failure,
        position: 0,
        len: 0,
    };
    if can_seek {
        job.run(ZipWriter::new(fused), members);
    } else {
        job.run(ZipWriter::new_stream(fused), members);
    }
    failure.into_inner().map_or(Ok(()), Err)
}

struct Job<'a> {
    engine: &'a Engine,
    name: &'a str,
    compress: bool,
    /// The first error, of reading or of writing.
    failure: &'a OnceLock<Error>,
}

impl Job<'_> {
    fn run<W: Write + Seek + Send>(
        &self,
        mut archive: ZipWriter<W>,
        members: Vec<(String, Encoded)>,
    ) {
        let written = members
            .into_iter()
            .try_for_each(|(member, encoded)| self.add(&mut archive, member, encoded));
        if let Err(error) = written.and_then(|()| self.engine.close_inputs()) {
            self.failure.get_or_init(|| error);
        }
        if let Err(error) = archive.finish() {
            self.failure.get_or_init(|| self.refusal(error));
        }
    }

    fn add<W: Write + Seek + Send>(
        &self,
        archive: &mut ZipWriter<W>,
        member: String,
        (header, tensor): Encoded,
    ) -> Result<()> {
        let options = SimpleFileOptions::default()
            .last_modified_time(DateTime::default())
            .unix_permissions(0o644)
            // Well below 4 GiB, since deflate can make data grow.
            .large_file(tensor.bytes() > 3 << 30);
        let options = match self.compress {
            true => options.compression_method(CompressionMethod::Deflated),
            false => options
                .compression_method(CompressionMethod::Stored)
                .with_alignment(64),
        };
        let file = if header.is_some() {
            member + ".npy"
        } else {
            member
        };
        if file.len() > u16::MAX.into() {
            let name = quoted(file.as_bytes());
            fail!(
                Limit,
                "{}: the name {name} is longer than an archive's limit of 65535 bytes",
                self.name
            );
        }
        archive
            .start_file(file, options)
            .map_err(|error| self.refusal(error))?;
        let mut put = |bytes: &[u8]| {
            archive.write_all(bytes).about(self.name)?;
            self.failure.get().cloned().map_or(Ok(()), Err)
        };
        put(&header.unwrap_or_default())?;
        Pass::new(self.engine, Some("writing"), &[&tensor]).for_each(|block| put(&block.data[0]))
    }

    fn refusal(&self, error: ZipError) -> Error {
        error!(
            Unsupported,
            "{}: a zip archive cannot hold these members ({error})", self.name
        )
    }
}

/// Keeps failures from the `zip` crate, and after one lets nothing more through. Left to itself the
/// crate prints a failure that it meets while it is dropped, and writes a directory that would make
/// half of an output in a pipe look like a whole archive.
struct Fused<'a> {
    sink: &'a mut Sink,
    failure: &'a OnceLock<Error>,
    position: u64,
    len: u64,
}

impl Fused<'_> {
    fn attempt(&mut self, call: impl FnOnce(&mut Sink) -> io::Result<()>) {
        if self.failure.get().is_none()
            && let Err(error) = call(self.sink).about(&self.sink.name)
        {
            self.failure.get_or_init(|| error);
        }
    }
}

impl Write for Fused<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|sink| sink.write_all(bytes));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    /// The sink is flushed when it is finished.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Fused<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(by) => self.position.saturating_add_signed(by),
            SeekFrom::End(by) => self.len.saturating_add_signed(by),
        };
        if position != self.position {
            self.attempt(|sink| sink.seek(SeekFrom::Start(position)).map(drop));
            self.position = position;
        }
        Ok(position)
    }
}
