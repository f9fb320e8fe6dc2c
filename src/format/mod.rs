//! Files to arrays and back.
//!
//! | modules | job |
//! | --- | --- |
//! | `read`, `write` | from a command line's paths to what they hold, and from a result to its destination |
//! | `formats` | the table of formats, and a file or folder for each |
//! | `model` | what lies beside a model's weights, and adapters |
//! | `input`, `output` | what the reader and the writer of a format are given |
//! | `collection` | named arrays that belong together, and datasets |
//! | `files`, `text`, `codec` | bytes, text and compression, as several formats need them |

mod codec;
mod collection;
mod files;
mod formats;
mod input;
mod model;
mod output;
mod read;
mod text;
mod write;

pub use codec::Compression;
pub use collection::dataset::SetAside;
pub use collection::entry::{Declaration, Entry, Verbatim};
pub use collection::filter::Filter;
pub use collection::metadata::Metadata;
pub use collection::{
    Collection, Contents, Member, MemberOrder, Standing, member_label, natural_order, pattern,
};
pub use files::location::Location;
pub use files::names::without_gz;
pub use formats::gguf::is_needed_as_floats;
pub use formats::png::picture_advice;
pub use formats::{Format, Holds, json, npy};
pub use input::options::{RawSpec, ReadOptions};
pub use output::chunk_options::ChunkOptions;
pub use output::destination::Destination;
pub use output::payload::{
    Keeps, Payload, PictureOptions, SharedJob, WriteOptions, ZarrOptions, ZarrVersion,
};
pub use output::sink::Sink;
pub use read::decode::Decoder;
pub use read::folder::{FolderScope, Judge};
pub use read::picking::split_member;
pub use read::{Input, Reader};
pub use text::cells::Separator;
pub use text::columns::Columns;
pub use text::numbers::DecimalMark;
pub use text::table_options::{RowsOfNan, TableOptions};
pub use write::{MetadataEdit, Writer};
