//! Lazy tensors, and the passes that turn them into bytes within a memory budget. Nothing here
//! names an operation.

mod access;
mod budget;
mod checksum;
mod context;
mod deferred;
pub mod executor;
mod file;
mod node;
mod packed;
mod pass;
mod pick;
mod place;
mod reader;
mod scratch;
mod storage;
mod stream;
mod tensor;
mod tiling;
mod value;
mod window;
mod workspace;
mod write;

pub use access::Access;
pub use budget::Budget;
pub use checksum::bad_checksum;
pub use context::Engine;
pub use file::InputFile;
pub use node::{Node, Recipe};
pub use pass::{Block, Pass};
pub use place::{FilePlace, Place};
pub use scratch::Scratch;
pub use storage::Storage;
pub use stream::{Declared, Leftover, Stream, Unread};
pub use tensor::{Stage, Tensor};
pub use value::{Untyped, Value};
pub use workspace::Workspace;
