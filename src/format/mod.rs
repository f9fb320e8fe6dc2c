//! Files to tensors and back, a module for each format.

mod batch;
mod bytes;
mod collection;
mod decode;
mod detect;
mod entry;
mod filter;
mod folder;
pub mod json;
mod kind;
pub mod npy;
mod npz;
mod options;
mod outgoing;
mod overwrite;
mod png;
mod raw;
mod read;
mod safetensors;
mod sink;
mod table;
mod text;
mod textual;
mod write;

pub use collection::{Collection, Contents, Member, Metadata, Order, member_label, natural_order};
pub use entry::{Declaration, Entry, Verbatim};
pub use filter::Filter;
pub use folder::FolderScope;
pub use kind::Format;
pub use options::ReadOptions;
pub use png::picture_advice;
pub use raw::RawSpec;
pub use read::{Input, Reader, split_member};
pub use sink::{Destination, Sink};
pub use table::{Columns, DecimalMark, Separator, TableOptions};
pub use write::{Encoding, Payload, Writer};
