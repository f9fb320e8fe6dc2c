//! Bytes, wherever they lie: in a file here or on another machine, in memory, or still in a pipe.
//!
//! [`Storage`] can be read in any order, and a [`Stream`] once from front to back. A [`Scratch`] is
//! written first and then becomes storage. None of them decides anything: whether a file is mapped
//! or a value kept is in the plan.

mod checksum;
mod chunks;
mod declared;
mod extents;
mod fetch;
mod file;
mod joined;
mod part;
mod positioned;
mod read_at;
mod reader;
mod remote;
mod resident;
mod scratch;
mod sliding;
mod stored;
mod stream;
mod swap;
mod upload;

pub use chunks::{Chunk, ReadChunk};
pub use declared::{Declared, Leftover};
pub use file::{InputFile, changed_while_read};
pub use part::Part;
pub use positioned::{FileRange, WriteAt};
pub use read_at::ReadAt;
pub use reader::StorageReader;
pub use remote::{OpenedRemote, RemoteFile, receive, request_part};
pub use resident::Resident;
pub use scratch::Scratch;
pub use sliding::SHORTEST_WINDOW;
pub use stored::Storage;
pub use stream::{Stream, Unread};
pub use swap::{Swap, remove_in_order};
pub use upload::{Upload, UploadSet};
