//! Object headers: the messages that describe a group, a dataset or a named datatype.
//!
//! A message stays bytes until it is asked for, so one that cannot be parsed hides no other.

use std::collections::HashSet;

use hdf5_reader::error::Error as Fault;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::{MSG_CONTINUATION, MSG_FILE_SPACE_INFO, MSG_NIL, MSG_SHARED_TABLE};

use super::file::{File, damaged, parsing, without_checksum};
use super::heap::Heap;
use crate::error::{Result, fail};

const LARGEST_HEADER: usize = 64 << 20;
/// The flag of a message whose bytes only say where the real one lies.
pub const SHARED: u8 = 0x02;
/// The flag of a message that a reader must understand.
const VITAL: u8 = 0x80;

/// One message of a header.
pub struct HeaderMessage {
    pub kind: u16,
    flags: u8,
    /// The place of an attribute in the order of creation, if the object keeps that.
    pub creation_order: Option<u16>,
    bytes: Vec<u8>,
}

/// All the messages of one object.
pub struct ObjectHeader(Vec<HeaderMessage>);

/// How the messages of a header are framed.
#[derive(Clone, Copy, PartialEq)]
enum Framing {
    First,
    Second { has_creation_order: bool },
}

impl HeaderMessage {
    /// The bytes of the message, from wherever they lie if they are shared.
    pub fn body(&self, file: &File) -> Result<Vec<u8>> {
        match self.flags & SHARED {
            0 => Ok(self.bytes.clone()),
            _ => shared(file, self.kind, &self.bytes),
        }
    }
}

impl Framing {
    /// The messages of one block, which may end with a gap too small for another.
    fn messages(self, block: &[u8]) -> Result<Vec<HeaderMessage>, Fault> {
        let frame = match self {
            Self::First => 8,
            Self::Second { has_creation_order } => 4 + 2 * u64::from(has_creation_order),
        };
        let (mut cursor, mut messages) = (Cursor::new(block), Vec::new());
        while cursor.remaining() >= frame {
            let kind = cursor.read_uvar(if self == Self::First { 2 } else { 1 })? as u16;
            let (len, flags) = (cursor.read_u16_le()?, cursor.read_u8()?);
            let creation_order = match self {
                Self::First => cursor.skip(3).map(|()| None)?,
                Self::Second { has_creation_order } => has_creation_order
                    .then(|| cursor.read_u16_le())
                    .transpose()?,
            };
            let bytes = cursor.read_bytes(len.into())?;
            if kind != MSG_NIL {
                messages.push(HeaderMessage {
                    kind,
                    flags,
                    creation_order,
                    bytes: bytes.into(),
                });
            }
        }
        Ok(messages)
    }
}

/// The framing of a header, the bytes before its first message, and those of its first block.
fn prefix(head: &[u8]) -> Result<(Framing, usize, usize), Fault> {
    let mut cursor = Cursor::new(head);
    match *head {
        [1, ..] => Ok((
            Framing::First,
            16,
            cursor.at_offset(8)?.read_u32_le()? as usize,
        )),
        [b'O', b'H', b'D', b'R', 2, flags, ..] => {
            let has = |bit: u8| flags & bit != 0;
            let (times, thresholds) = (16 * usize::from(has(0x20)), 4 * usize::from(has(0x10)));
            cursor.skip(6 + times + thresholds)?;
            let len = cursor.read_uvar(1 << (flags & 3))? as usize;
            let has_creation_order = has(0x04);
            Ok((
                Framing::Second { has_creation_order },
                cursor.position() as usize,
                len,
            ))
        }
        _ => Err(Fault::InvalidObjectHeaderSignature),
    }
}

impl ObjectHeader {
    /// Reads the header at an address, with the blocks that continue it.
    pub fn at(file: &File, address: u64) -> Result<Self> {
        let head = file.bytes_from(address, 40)?;
        let (framing, skipped, len) = parsing(|| prefix(&head))?;
        // Blocks of the second framing begin with a signature and end with a checksum.
        let mark = if framing == Framing::First { 0 } else { 4 };
        let mut blocks = vec![(address, len.saturating_add(skipped + mark), skipped)];
        let (mut messages, mut seen, mut total) = (Vec::new(), HashSet::new(), 0usize);
        let (offsets, lengths) = file.sizes();
        while let Some(&(address, len, skipped)) = blocks.get(seen.len()) {
            total = total.saturating_add(len);
            if !seen.insert(address) || total > LARGEST_HEADER {
                return Err(damaged());
            }
            let whole = file.exactly(address, len)?;
            let block = if mark == 0 {
                &whole
            } else {
                without_checksum(&whole)?
            };
            let block = block.get(skipped..).ok_or_else(damaged)?;
            for message in parsing(|| framing.messages(block))? {
                if message.kind == MSG_CONTINUATION {
                    let mut cursor = Cursor::new(&message.bytes);
                    let address = parsing(|| cursor.read_offset(offsets))?;
                    blocks.push((
                        address,
                        parsing(|| cursor.read_length(lengths))? as usize,
                        mark,
                    ));
                } else if message.kind > MSG_FILE_SPACE_INFO && message.flags & VITAL != 0 {
                    fail!(
                        Unsupported,
                        "it has a header message of type {}, which tensor cannot read",
                        message.kind
                    );
                } else {
                    messages.push(message);
                }
            }
        }
        Ok(Self(messages))
    }

    /// The messages of one kind.
    pub fn all(&self, kind: u16) -> impl Iterator<Item = &HeaderMessage> {
        self.0.iter().filter(move |message| message.kind == kind)
    }

    /// Whether there is a message of some kind.
    pub fn has(&self, kind: u16) -> bool {
        self.all(kind).next().is_some()
    }

    /// The bytes of the first message of some kind.
    pub fn body(&self, file: &File, kind: u16) -> Result<Option<Vec<u8>>> {
        self.all(kind).next().map(|it| it.body(file)).transpose()
    }
}

/// Follows a pointer to a message that lies in another header, or in the file's table of those that
/// many objects have.
pub fn shared(file: &File, kind: u16, pointer: &[u8]) -> Result<Vec<u8>> {
    const IN_TABLE: u8 = 1;
    let (offsets, lengths) = file.sizes();
    let skipped = match pointer {
        [3, IN_TABLE, id @ ..] => return shared_heap(file, kind)?.object(id),
        [1, ..] => 8 + u64::from(lengths),
        _ => 2,
    };
    let address = parsing(|| {
        Cursor::new(pointer)
            .at_offset(skipped)?
            .read_offset(offsets)
    })?;
    let mut messages = ObjectHeader::at(file, address)?.0.into_iter();
    let found = messages.find(|it| it.kind == kind && it.flags & SHARED == 0);
    Ok(found.ok_or_else(damaged)?.bytes)
}

/// The heap in which the file keeps its shared messages of one kind.
pub fn shared_heap(file: &File, kind: u16) -> Result<Heap<'_>> {
    let extension = ObjectHeader::at(file, file.superblock.extension_address.ok_or_else(damaged)?)?;
    let table = extension.all(MSG_SHARED_TABLE).next().ok_or_else(damaged)?;
    let (offsets, mut cursor) = (file.sizes().0, Cursor::new(&table.bytes));
    let (address, count) = parsing(|| {
        cursor.skip(1)?;
        Ok((cursor.read_offset(offsets)?, cursor.read_u8()?))
    })?;
    let row = 14 + 2 * usize::from(offsets);
    let table = file.exactly(address, 8 + usize::from(count) * row)?;
    let holds_kind =
        |index: &&[u8]| kind < 16 && u16::from_le_bytes([index[2], index[3]]) >> kind & 1 == 1;
    let index = without_checksum(&table)?[4..].chunks(row).find(holds_kind);
    let heap = &index.ok_or_else(damaged)?[row - usize::from(offsets)..];
    Heap::at(file, parsing(|| Cursor::new(heap).read_offset(offsets))?)
}
