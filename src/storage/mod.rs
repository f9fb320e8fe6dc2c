//! Bytes, wherever they lie: in a file, in memory, in a temporary file, or still in a pipe.
//!
//! [`Storage`] can be read in any order, and a [`Stream`] once from front to back. A [`Scratch`] is
//! written first and then becomes storage. None of them decides anything: whether a file is mapped
//! or a value kept is in the plan.

mod checksum;
mod chunks;
mod declared;
mod extents;
mod file;
mod joined;
mod part;
mod positioned;
mod read_at;
mod reader;
mod scratch;
mod stored;
mod stream;

pub use chunks::{Chunk, ReadChunk};
pub use declared::{Declared, Leftover};
pub use file::InputFile;
pub use part::Part;
pub use positioned::{FileRange, WriteAt};
pub use read_at::ReadAt;
pub use reader::StorageReader;
pub use scratch::Scratch;
pub use stored::Storage;
pub use stream::{Stream, Unread};
