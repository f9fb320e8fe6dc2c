//! Writing HDF5, in the structures of its release 1.8, which every reader since has known.
//!
//! A file is its superblock, the values of all members end to end, the index of each chunked one, the
//! headers of all groups and datasets, and a heap. Only the superblock is written out of turn. Links
//! and attributes lie in the headers and keep their order, which NetCDF needs in order to append.
//!
//! | module | job |
//! | --- | --- |
//! | `dataset`, `blueprint` | what a file will hold |
//! | `plain` | the blueprint that h5py would follow; NetCDF has its own |
//! | `messages`, `attributes`, `headers`, `global_heap`, `index` | the format's structures as bytes |
//! | `assembly` | putting values and structures into a sink |

mod assembly;
mod attributes;
mod blueprint;
mod dataset;
mod global_heap;
mod headers;
mod index;
mod messages;
mod plain;

pub use self::assembly::{describe_members, write_file};
pub use self::attributes::typed;
pub use self::blueprint::{Blueprint, mark_as_scale};
pub use self::dataset::{NewDataset, attributes_to_write};
pub use self::messages::ElementType;
pub use self::plain::write;
