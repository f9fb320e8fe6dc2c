//! A result as the writer of a format is given it.

use std::collections::HashMap;

use super::chunk_options::ChunkOptions;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::codec::Compression;
use crate::format::{Collection, Contents, Entry, Member, MemberOrder, Metadata};
use crate::labels::dataset::mend_group;
use crate::labels::{Array, Role};
use crate::layout::Share;
use crate::phrases::{shown, some_of};

/// What the command line says about how to write.
#[derive(Debug, Clone, Default)]
pub struct WriteOptions {
    pub compress: bool,
    pub sync: bool,
    /// Whether the output takes the place of an input.
    pub replaces_input: bool,
    /// Whether a table gets a row for each place, with its coordinates.
    pub is_tidy: bool,
    /// The most bytes of tensors in one file.
    pub shard_size: Option<usize>,
    pub chunking: ChunkOptions,
    pub zarr: ZarrOptions,
    pub picture: PictureOptions,
}

/// A version of the Zarr format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ZarrVersion {
    V2,
    #[default]
    V3,
}

/// How a Zarr store is cut up and compressed.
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
    /// The command-line arguments that affect the result.
    pub command: String,
}

/// How numbers become the pixels of a PNG.
#[derive(Debug, Clone, Default)]
pub struct PictureOptions {
    /// The values that are drawn darkest and lightest.
    pub range: Option<[f64; 2]>,
    pub colormap: Option<colorous::Gradient>,
    pub has_16_bits: bool,
}

/// How much a format can say beyond the values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keeps {
    Values,
    /// The geometry of one tensor, and its attributes of these names.
    Attributes(&'static [&'static str]),
    /// Texts about the whole file.
    Metadata,
    /// The labels of a dataset, but not those of a single tensor.
    Datasets,
    Labels,
}

/// The members that go into an output.
pub struct Payload {
    /// For messages.
    pub source: String,
    pub members: Vec<Member>,
    /// `None` for a single tensor, which is then the only member.
    pub order: Option<MemberOrder>,
    pub metadata: Option<Metadata>,
    /// The numbers of the members that are coordinates, if the members are a dataset.
    pub coordinates: Option<Vec<usize>>,
}

impl Payload {
    /// `origin` is the name and the metadata that a single tensor had in a collection. An output that
    /// `keeps` labels also gets the coordinates that are no members.
    pub fn new(
        engine: &Engine,
        source: String,
        contents: Contents,
        origin: Option<(String, Option<Metadata>)>,
        keeps: Keeps,
    ) -> Result<Self> {
        let (name, metadata) = origin.unwrap_or(("arr_0".into(), None));
        let mut collection = match contents {
            Contents::Many(collection) => collection,
            Contents::Single(Entry::Array(array))
                if keeps == Keeps::Labels && has_other_coordinates(&name, &array) =>
            {
                let mut dataset = Collection::of_variable(name, array);
                dataset.metadata = metadata;
                dataset
            }
            Contents::Single(entry) => {
                let members = vec![Member::of_entry(name, entry)];
                return Ok(Self {
                    source,
                    members,
                    order: None,
                    metadata,
                    coordinates: None,
                });
            }
        };
        let roles: HashMap<_, _> = collection
            .coordinates()
            .iter()
            .map(|it| (it.path(), it.role.clone()))
            .collect();
        let (order, mut metadata, is_dataset) = (
            Some(collection.order),
            collection.metadata.clone(),
            collection.is_dataset(),
        );
        let members = match keeps >= Keeps::Datasets {
            true => collection.marked_members(engine)?,
            false => std::mem::take(&mut collection.members),
        };
        if let Some(Metadata { attributes, .. }) = metadata.as_mut().filter(|_| is_dataset) {
            mend_group(attributes, |name| members.iter().any(|it| it.name == name));
        }
        let is_coordinate = |number: &usize| {
            roles
                .get(&members[*number].name)
                .is_some_and(|it| *it != Role::Strings)
        };
        let coordinates = is_dataset.then(|| (0..members.len()).filter(is_coordinate).collect());
        Ok(Self {
            source,
            members,
            order,
            metadata,
            coordinates,
        })
    }

    /// Leaves out the coordinates that are strings, for a format that holds only numbers.
    pub fn without_text_coordinates(mut self, engine: &Engine) -> Self {
        for number in self.coordinates.take().into_iter().flatten().rev() {
            if self.members[number]
                .load(&engine.scoped())
                .is_ok_and(|it| it.holds_no_numbers())
            {
                let name = self.members.remove(number).name;
                engine.note(format!(
                    "leaving out the coordinate {}, which holds strings; --tidy and Zarr keep it",
                    shown(&name)
                ));
            }
        }
        self
    }

    /// Whether the members have names of their own, and are not one lone tensor.
    pub fn is_collection(&self) -> bool {
        self.order.is_some()
    }

    /// The members that are no coordinates. If there are none, the coordinates stand for them.
    pub fn variables(&self) -> Vec<&Member> {
        let coordinates = self
            .coordinates
            .as_deref()
            .filter(|it| it.len() < self.members.len())
            .unwrap_or_default();
        let numbered = self
            .members
            .iter()
            .enumerate()
            .filter(|(number, _)| coordinates.binary_search(number).is_err());
        numbered.map(|(_, member)| member).collect()
    }

    /// The one tensor, for a format that holds no more.
    pub fn sole(&self, engine: &Engine, format: &str) -> Result<Array> {
        match &self.variables()[..] {
            [only] => only.array(engine),
            [] => fail!(Missing, "{} has no members", self.source),
            many => fail!(
                "one tensor is needed for {format}, but the result has {}: {}; \
                 write .npz, .safetensors or DIR/, give --tidy for a table, or pick a member of the input with \
                 PATH:NAME or --key",
                many.len(),
                some_of(many.iter().map(|member| &member.name))
            ),
        }
    }
}

/// Whether an array has a coordinate besides the one that it may be itself, or has had one. So a variable
/// makes the same kind of output whichever of its axes a chain has reduced.
fn has_other_coordinates(name: &str, array: &Array) -> bool {
    let labels = array.labels();
    labels.coordinates.iter().any(|it| it.path() != name)
        || (labels.dataset.is_some() && !labels.lost.is_empty())
}
