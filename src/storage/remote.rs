//! A file on another machine, read by position.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::sync::Arc;

use super::part::Part;
use crate::engine::executor;
use crate::engine::ranges::{Distant, Ranges};
use crate::error::{About, ErrorKind, Result, fail};
use crate::net::{Address, Download, IN_FLIGHT, RemoteObject, WantedBytes};
use crate::os::{Buffer, FileId};

/// The first request brings this much, which holds most headers.
const HEAD_BYTES: usize = 64 << 10;

/// A read ahead is cut into requests of this size, since one connection gets only so much through
/// in a round trip.
const REQUEST_BYTES: usize = 1 << 20;

/// One version of a file whose server has ranges. Short reads go through the engine's cache.
pub struct RemoteFile {
    name: String,
    pub object: Arc<RemoteObject>,
    key: Distant,
    ranges: Arc<Ranges>,
}

/// How a file on another machine can be read.
pub enum OpenedRemote {
    File(RemoteFile),
    /// The server has no ranges.
    Stream(Download),
}

impl RemoteFile {
    /// Asks for the first bytes of a file, which shows whether its server has ranges.
    pub fn open(ranges: &Arc<Ranges>, address: &Address) -> Result<OpenedRemote> {
        let mut download = RemoteObject::open(address, &WantedBytes::Range(0..HEAD_BYTES))?;
        let (object, left) = (download.object.clone(), download.left());
        if object.len.is_none() || !object.has_ranges {
            let whole = match object.has_ranges {
                true => RemoteObject::open(address, &WantedBytes::All)?,
                false => download,
            };
            return Ok(OpenedRemote::Stream(whole));
        }
        let file = Self::new(ranges, object);
        let mut head = vec![0; left.len()];
        download.read_exact(&mut head).about(&file.name)?;
        ranges.keep(file.key, left.start, head);
        Ok(OpenedRemote::File(file))
    }

    /// Takes an object whose length is known. Nothing is asked for yet.
    pub fn new(ranges: &Arc<Ranges>, object: Arc<RemoteObject>) -> Self {
        let (mut hasher, len) = (DefaultHasher::new(), object.len.unwrap_or(0));
        (&object.address, &object.version, len).hash(&mut hasher);
        Self {
            name: object.address.label(),
            object,
            key: Distant {
                number: hasher.finish(),
                len,
            },
            ranges: ranges.clone(),
        }
    }

    /// The address, as messages give it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What identifies this version of the file.
    pub fn id(&self) -> FileId {
        FileId::elsewhere(self.key.number)
    }

    /// The length that the first answer gave.
    pub fn len(&self) -> usize {
        self.key.len
    }

    /// Fills all of `buffer` from an offset, with several requests at once if it is long.
    pub fn read_at(&self, buffer: &mut [u8], offset: usize) -> Result<()> {
        let wanted = buffer.len();
        let fetch = |buffer: &mut [u8], offset: usize| {
            // Other workers have requests of their own under way, but wait for a read ahead.
            let step = match buffer.len() > wanted {
                true => REQUEST_BYTES,
                false => IN_FLIGHT * REQUEST_BYTES,
            };
            let parts = buffer.chunks_mut(step).enumerate();
            executor::for_each(IN_FLIGHT, parts, |(number, part)| {
                let start = offset + number * step;
                Ok(self
                    .object
                    .download(start..start + part.len())
                    .read_exact(part)?)
            })
        };
        self.ranges
            .read(self.key, (buffer, offset), fetch)
            .about(&self.name)
    }
}

/// Asks for a part of a file. `None` if the address's own host says that there is no such file.
pub fn request_part(address: &Address, part: &Part) -> Result<Option<Download>> {
    let span = match part {
        Part::Whole { .. } => WantedBytes::All,
        Part::Range(range) => WantedBytes::Range(range.clone()),
        &Part::Last(len) => WantedBytes::Last(len),
    };
    match RemoteObject::open(address, &span) {
        Err(error) if error.kind() == ErrorKind::Missing => Ok(None),
        opened => opened.map(Some),
    }
}

/// Reads the part that [`request_part`] asked for, with its bytes as they are sent.
pub fn receive(mut download: Download, part: Part, out: &mut Buffer) -> Result<()> {
    let range = match (download.object.len, &part) {
        (Some(len), _) => part.within(len)?,
        (None, &Part::Whole { most }) => return Part::read_whole(download, most, out),
        (None, _) => fail!(Unsupported, "the server gives neither ranges nor a length"),
    };
    if download.left().start != range.start {
        download = download.object.download(range.clone());
    }
    out.reset(range.len());
    Ok(download.read_exact(out)?)
}
