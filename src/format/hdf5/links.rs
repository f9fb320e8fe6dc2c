//! Finding the datasets of a file, by following the links from its root group.
//!
//! The crate's own listing fails as a whole for one member that it cannot parse, so the links are
//! gathered here, and each is judged alone.

use std::collections::HashMap;
use std::sync::Arc;

use hdf5_reader::btree_v2::{BTreeV2Header, BTreeV2Record, collect_btree_v2_records_storage};
use hdf5_reader::error::Error as Fault;
use hdf5_reader::fractal_heap::{FractalHeap, FractalHeapDirectBlockCache};
use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::messages::link::{self, LinkMessage, LinkTarget};
use hdf5_reader::messages::link_info::LinkInfoMessage;
use hdf5_reader::messages::symbol_table_msg::SymbolTableMessage;
use hdf5_reader::symbol_table::SymbolTableNode;

use super::dataset::{Dataset, Loaded};
use super::file::{File, parsing};
use super::types;
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, fail};
use crate::format::incoming::Incoming;
use crate::format::{Entry, natural_order};
use crate::labels::Attributes;
use crate::phrases::some_of;

/// A group that is linked twice is walked twice, so a small file can have no end of paths.
const MOST_LINKS: usize = 1_000_000;
const MOST_DEPTH: usize = 64;
/// The soft and external links on the way to one object, as in the HDF5 library.
const MOST_HOPS: usize = 16;

/// An object, and a path of hard links that leads to it in its own file.
#[derive(Clone)]
pub struct Object {
    pub file: Arc<File>,
    pub address: u64,
    pub path: String,
}

pub struct Listed {
    pub path: String,
    object: Result<Object>,
}

pub struct Listing {
    pub datasets: Vec<Listed>,
    /// Of the root, and those of other groups as `GROUP/NAME`.
    pub attributes: Attributes,
    pub left_out: Option<String>,
    /// The last part of the path of each dataset in the file itself, by its address.
    names: HashMap<u64, String>,
}

struct Walk<'a> {
    engine: &'a Engine,
    datasets: Vec<Listed>,
    attributes: Attributes,
    dangling: Vec<String>,
    /// The files that external links have led to.
    others: HashMap<String, Arc<File>>,
    groups: HashMap<(usize, u64), Arc<Vec<LinkMessage>>>,
    ancestors: Vec<(usize, u64)>,
    links: usize,
}

impl Listing {
    pub fn of(engine: &Engine, incoming: Incoming) -> Result<Self> {
        let (name, neighbours) = (incoming.name, incoming.neighbours());
        let file = File::open(name, incoming.bytes.into_storage(engine, name)?, neighbours)?;
        let mut walk = Walk {
            engine,
            datasets: Vec::new(),
            attributes: Attributes::default(),
            dangling: Vec::new(),
            others: HashMap::new(),
            groups: HashMap::new(),
            ancestors: Vec::new(),
            links: 0,
        };
        Object::root(&file)
            .and_then(|root| walk.visit(&root, ""))
            .about(name)?;
        let objects = walk
            .datasets
            .iter()
            .filter_map(|it| it.object.as_ref().ok());
        let own = objects.filter(|object| Arc::ptr_eq(&object.file, &file));
        let last_part = |object: &Object| object.path.rsplit('/').next().unwrap_or_default().into();
        Ok(Self {
            names: own
                .map(|object| (object.address, last_part(object)))
                .collect(),
            datasets: walk.datasets,
            attributes: walk.attributes,
            left_out: (!walk.dangling.is_empty()).then(|| {
                format!(
                    "{name}: passing over links that lead nowhere: {}",
                    some_of(&walk.dangling)
                )
            }),
        })
    }

    pub fn open(&self, number: usize) -> Result<Dataset> {
        let object = self.datasets[number]
            .object
            .as_ref()
            .map_err(Clone::clone)?;
        Dataset::open(&object.file, &object.path, &self.names)
    }

    /// With a `shape`, a chunked dataset is padded to it.
    pub fn load(
        &self,
        engine: &Engine,
        label: &str,
        number: usize,
        shape: Option<&[usize]>,
    ) -> Result<Loaded> {
        match self.open(number) {
            Ok(dataset) => dataset.load(engine, label, shape),
            Err(why) if why.kind() == ErrorKind::Unsupported => Ok(Loaded::Other(
                Entry::unreadable("unknown".into(), Vec::new(), why.about(label)),
            )),
            Err(why) => Err(why.about(label)),
        }
    }
}

impl Object {
    fn root(file: &Arc<File>) -> Result<Self> {
        let address = parsing(|| file.parsed.superblock().root_object_header_address())?;
        Ok(Self {
            file: file.clone(),
            address,
            path: String::new(),
        })
    }

    fn identity(&self) -> (usize, u64) {
        (Arc::as_ptr(&self.file).addr(), self.address)
    }

    fn has(&self, is_it: impl Fn(&HdfMessage) -> bool) -> Result<bool> {
        parsing(|| {
            Ok(self
                .file
                .parsed
                .get_or_parse_header(self.address)?
                .messages
                .iter()
                .any(is_it))
        })
    }
}

impl Walk<'_> {
    /// `prefix` is what the paths of the group's members begin with.
    fn visit(&mut self, group: &Object, prefix: &str) -> Result<()> {
        if self.ancestors.len() == MOST_DEPTH {
            fail!(
                Limit,
                "its groups are nested over {MOST_DEPTH} deep, which is the limit"
            );
        }
        let stored = parsing(|| group.file.parsed.group(&group.path)?.attributes());
        for (name, value) in types::attributes(&stored.unwrap_or_default()).0 {
            self.attributes.0.push((format!("{prefix}{name}"), value));
        }
        self.ancestors.push(group.identity());
        for link in self.links_of(group)?.iter() {
            self.links += 1 + (prefix.len() + link.name.len()) / 256;
            if self.links > MOST_LINKS {
                fail!(Limit, "it has over {MOST_LINKS} links, which is the limit");
            }
            let path = format!("{prefix}{}", link.name);
            let sorted = self.follow(group, link, &mut 0).and_then(|object| {
                let is_dataset = object.has(|it| matches!(it, HdfMessage::DataLayout(_)))?;
                Ok((is_dataset, object))
            });
            match sorted {
                Ok((true, object)) => self.datasets.push(Listed {
                    path,
                    object: Ok(object),
                }),
                Ok((false, object)) if self.ancestors.contains(&object.identity()) => {}
                // A named datatype has no links.
                Ok((false, object)) => self.visit(&object, &(path + "/"))?,
                Err(why) if why.kind() == ErrorKind::Missing => self.dangling.push(path),
                Err(why) => self.datasets.push(Listed {
                    path,
                    object: Err(why),
                }),
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    fn follow(&mut self, group: &Object, link: &LinkMessage, hops: &mut usize) -> Result<Object> {
        let (mut at, path) = match &link.target {
            &LinkTarget::Hard { address } => {
                let path = format!("{}/{}", group.path, link.name);
                return Ok(Object {
                    file: group.file.clone(),
                    address,
                    path,
                });
            }
            _ if *hops == MOST_HOPS => fail!(Missing, "its links go round in a circle"),
            LinkTarget::Soft { path } if path.starts_with('/') => {
                (Object::root(&group.file)?, path)
            }
            LinkTarget::Soft { path } => (group.clone(), path),
            LinkTarget::External { filename, path } => {
                (Object::root(&self.other(&group.file, filename)?)?, path)
            }
        };
        *hops += 1;
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            let links = self.links_of(&at)?;
            let Some(next) = links.iter().find(|link| link.name == part) else {
                fail!(Missing, "its link leads nowhere");
            };
            at = self.follow(&at, next, hops)?;
        }
        Ok(at)
    }

    /// A file that is missing is an error rather than a dangling link, since data is lost with it.
    fn other(&mut self, from: &File, named: &str) -> Result<Arc<File>> {
        let label = from.neighbours.location().beside(named)?.label();
        if !self.others.contains_key(&label) {
            let (neighbours, storage) = match from.neighbours.open(self.engine, named) {
                Err(why) if why.kind() == ErrorKind::Missing => fail!(Damaged, "it links to {why}"),
                opened => opened?,
            };
            self.others
                .insert(label.clone(), File::open(&label, storage, neighbours)?);
        }
        Ok(self.others[&label].clone())
    }

    /// In the order of their creation if the group keeps that, and else by name.
    fn links_of(&mut self, group: &Object) -> Result<Arc<Vec<LinkMessage>>> {
        if let Some(known) = self.groups.get(&group.identity()) {
            return Ok(known.clone());
        }
        let (file, mut links) = (&group.file, Vec::new());
        parsing(|| {
            for message in &file.parsed.get_or_parse_header(group.address)?.messages {
                match message {
                    HdfMessage::Link(link) => links.push(link.clone()),
                    HdfMessage::SymbolTable(table) => links.extend(in_symbol_table(file, table)?),
                    HdfMessage::LinkInfo(info) if !file.is_nowhere(info.fractal_heap_address) => {
                        links.extend(in_heap(file, info)?);
                    }
                    _ => {}
                }
            }
            Ok(())
        })?;
        links.sort_by(|a, b| {
            a.creation_order
                .cmp(&b.creation_order)
                .then_with(|| natural_order(&a.name, &b.name))
        });
        Ok(self
            .groups
            .entry(group.identity())
            .or_insert(links.into())
            .clone())
    }
}

/// The links of a group in the format before HDF5 1.8.
fn in_symbol_table(file: &File, table: &SymbolTableMessage) -> Result<Vec<LinkMessage>, Fault> {
    const SOFT_LINK: u32 = 2;
    let (storage, (offsets, lengths)) = (file.parsed.storage(), file.sizes());
    let heap = LocalHeap::parse_at_storage(storage, table.heap_address, offsets, lengths)?;
    let names = storage.read_range(heap.data_segment_address, heap.data_segment_size as usize)?;
    let text = |offset: u64| {
        Cursor::new(&names)
            .at_offset(offset)?
            .read_null_terminated_string()
    };
    let leaves = hdf5_reader::btree_v1::collect_btree_v1_leaves_storage(
        storage,
        table.btree_address,
        offsets,
        lengths,
        None,
        &[],
        None,
    )?;
    let mut links = Vec::new();
    for (_, address) in leaves {
        let entries = Cursor::new(&storage.read_range(address, 8)?)
            .at_offset(6)?
            .read_u16_le()?;
        let node = storage.read_range(
            address,
            8 + usize::from(entries) * (2 * usize::from(offsets) + 24),
        )?;
        for entry in SymbolTableNode::parse(&mut Cursor::new(&node), offsets, lengths)?.entries {
            let target = match entry.cache_type {
                SOFT_LINK => LinkTarget::Soft {
                    path: text(Cursor::new(&entry.scratch).read_u32_le()?.into())?,
                },
                _ => LinkTarget::Hard {
                    address: entry.object_header_address,
                },
            };
            links.push(LinkMessage {
                name: text(entry.link_name_offset)?,
                target,
                creation_order: None,
            });
        }
    }
    Ok(links)
}

/// The links of a group that has too many for its header.
fn in_heap(file: &File, info: &LinkInfoMessage) -> Result<Vec<LinkMessage>, Fault> {
    let (storage, (offsets, lengths)) = (file.parsed.storage(), file.sizes());
    let heap = FractalHeap::parse_at_storage(storage, info.fractal_heap_address, offsets, lengths)?;
    let tree =
        BTreeV2Header::parse_at_storage(storage, info.btree_name_index_address, offsets, lengths)?;
    let (mut blocks, mut links) = (FractalHeapDirectBlockCache::default(), Vec::new());
    for record in
        collect_btree_v2_records_storage(storage, &tree, offsets, lengths, None, &[], None)?
    {
        if let BTreeV2Record::LinkNameHash { heap_id, .. } = record {
            let bytes =
                heap.get_object_storage_cached(&heap_id, storage, offsets, lengths, &mut blocks)?;
            links.push(link::parse(
                &mut Cursor::new(&bytes),
                offsets,
                lengths,
                bytes.len(),
            )?);
        }
    }
    Ok(links)
}
