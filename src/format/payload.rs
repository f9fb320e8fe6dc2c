//! A result as the writer of a format is given it.

use super::codec::Compression;
use super::{Collection, Contents, Member, Metadata, Order};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::exec::Value;
use crate::layout::Share;
use crate::phrases::some_of;

/// What the command line says about how to write.
#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    pub compress: bool,
    pub sync: bool,
    /// The most bytes of tensors in one file.
    pub shard_size: Option<usize>,
    pub zarr: ZarrOptions,
    pub picture: PictureOptions,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ZarrVersion {
    V2,
    #[default]
    V3,
}

#[derive(Debug, Clone, Default)]
pub struct ZarrOptions {
    pub version: ZarrVersion,
    /// A length of -1 is all of its axis.
    pub chunks: Option<Vec<i64>>,
    pub shards: Option<Vec<i64>>,
    pub compression: Compression,
    pub job: Option<SharedJob>,
}

/// One share of a job, under `--part`.
#[derive(Debug, Clone)]
pub struct SharedJob {
    pub share: Share,
    /// The words of the line that bear on the result.
    pub command: String,
}

#[derive(Debug, Clone, Default)]
pub struct PictureOptions {
    /// The values that are drawn darkest and lightest.
    pub range: Option<[f64; 2]>,
    pub colormap: Option<colorous::Gradient>,
    pub has_16_bits: bool,
}

pub struct Payload {
    /// For messages.
    pub source: String,
    pub members: Vec<Member>,
    /// `None` for a single tensor, which is then the only member.
    pub order: Option<Order>,
    pub metadata: Option<Metadata>,
}

impl Payload {
    /// `origin` is the name and the metadata that a single tensor had in a collection.
    pub fn new(
        source: String,
        contents: Contents,
        origin: Option<(String, Option<Metadata>)>,
    ) -> Self {
        let (members, order, metadata) = match contents {
            Contents::Many(Collection {
                members,
                order,
                metadata,
                ..
            }) => (members, Some(order), metadata),
            Contents::Single(entry) => {
                let (name, metadata) = origin.unwrap_or(("arr_0".into(), None));
                let member = Member::of_entry(name, entry);
                (vec![member], None, metadata)
            }
        };
        Self {
            source,
            members,
            order,
            metadata,
        }
    }

    pub(super) fn is_collection(&self) -> bool {
        self.order.is_some()
    }

    /// The one tensor, for a format that holds no more.
    pub(super) fn sole(&self, engine: &Engine, format: &str) -> Result<Value> {
        match &self.members[..] {
            [only] => only.value(engine),
            [] => fail!(Missing, "{} has no members", self.source),
            many => fail!(
                "one tensor is needed for {format}, but the result has {}: {}; \
                 write .npz, .safetensors or DIR/, or pick a member of the input with \
                 PATH:NAME or --key",
                many.len(),
                some_of(many.iter().map(|member| &member.name))
            ),
        }
    }
}
