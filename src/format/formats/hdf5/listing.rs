//! Finding the datasets of a file, by following the links from its root group.
//!
//! Each link is judged alone, so that a member which cannot be read hides no other.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

use hdf5_reader::messages::link::{LinkMessage, LinkTarget};
use hdf5_reader::messages::{MSG_DATA_LAYOUT, MSG_DATATYPE};

use super::attributes::Annotations;
use super::dataset::Dataset;
use super::file::{File, parsing};
use super::header::ObjectHeader;
use super::links::links;
use super::mapping::VirtualMapping;
use super::matlab::MatlabClass;
use super::records::{self, RecordField};
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, error, fail};
use crate::format::input::incoming::Incoming;
use crate::format::{Entry, Metadata};
use crate::graph::Tensor;
use crate::labels::dataset::split_path;
use crate::labels::{Attribute, Attributes, Decoding, Name};
use crate::phrases::{shown, some_of};

/// A group that is linked twice is walked twice, so a small file can have no end of paths.
const MOST_LINKS: usize = 1_000_000;
const MOST_DEPTH: usize = 64;
/// The soft and external links on the way to one object, as in the HDF5 library.
const MOST_HOPS: usize = 16;

/// The attribute in which h5py's `dims[i].label` lies.
const AXIS_LABELS: &str = "DIMENSION_LABELS";

/// Where the header of a group or a dataset lies.
#[derive(Clone)]
struct ObjectPlace {
    file: Arc<File>,
    address: u64,
}

/// A dataset, or whatever lies at a path and cannot be opened.
pub struct ListedDataset {
    pub path: String,
    place: Result<ObjectPlace>,
    /// For a dataset of records, the bytes of a record and its fields.
    pub(super) records: Option<(usize, Vec<RecordField>)>,
}

/// A group, which may be empty.
pub struct ListedGroup {
    /// Empty for the root.
    pub path: String,
    pub attributes: Attributes,
}

/// All that a file holds.
pub struct Hierarchy {
    pub datasets: Vec<ListedDataset>,
    /// The root first, and each group before those within it.
    pub groups: Vec<ListedGroup>,
    /// The note on links that lead nowhere.
    pub left_out: Option<String>,
    /// Whether the root keeps the order in which its links were made.
    pub keeps_creation_order: bool,
    /// Whether some dataset has dimension scales or labels for its axes.
    pub names_axes: bool,
    /// Whether values are wanted without the meaning that attributes give them.
    pub stored: bool,
    /// The number of the first dataset whose header lies at each place.
    numbers: OnceLock<HashMap<(usize, u64), usize>>,
}

struct LinkWalk<'a> {
    engine: &'a Engine,
    listing: Hierarchy,
    dangling: Vec<String>,
    /// The files that external links have led to.
    others: HashMap<String, Arc<File>>,
    /// The links of each group that a path has led through, sorted by name.
    directories: HashMap<(usize, u64), Rc<[LinkMessage]>>,
    ancestors: Vec<(usize, u64)>,
    links: usize,
}

impl ListedDataset {
    /// Reads the dataset's header.
    pub fn open(&self) -> Result<Dataset> {
        let place = self.place.as_ref().map_err(Clone::clone)?;
        Dataset::open(&place.file, place.address)
    }
}

impl Hierarchy {
    /// Walks all the groups of a file.
    pub fn of(engine: &Engine, incoming: Incoming) -> Result<Self> {
        let (name, neighbours) = (incoming.name, incoming.neighbours());
        let file = File::open(name, incoming.bytes.into_storage(engine, name)?, neighbours)?;
        let mut walk = LinkWalk::new(engine, incoming.options.decoding == Decoding::Stored);
        let root = ObjectPlace::root(&file).about(name)?;
        walk.visit(&root, &root.header().about(name)?, "")
            .about(name)?;
        walk.listing.left_out = (!walk.dangling.is_empty()).then(|| {
            let links = some_of(&walk.dangling);
            format!("{name}: passing over links that lead nowhere: {links}")
        });
        Ok(walk.listing)
    }

    /// The attributes of the root, and the other groups with theirs.
    pub fn metadata(&self) -> Option<Metadata> {
        let groups = self.groups[1..]
            .iter()
            .map(|it| (it.path.clone(), it.attributes.clone()));
        let metadata = Metadata {
            attributes: self.groups[0].attributes.clone(),
            groups: groups.collect(),
            ..Metadata::default()
        };
        Some(metadata).filter(|it| !it.is_empty())
    }

    /// The names of a dataset's axes, by its dimension scales or else its labels. Empty if it has none.
    fn axis_names(&self, path: &str, dataset: &Dataset) -> Vec<Option<Name>> {
        let (attributes, name) = (&dataset.attributes, |path: &str| {
            Some(split_path(path).1.into())
        });
        match (self.scales(dataset), attributes.get(AXIS_LABELS)) {
            (Some(scales), _) => scales.iter().map(|it| name(&it.path)).collect(),
            _ if dataset.shape.len() == 1
                && attributes.text("CLASS") == Some("DIMENSION_SCALE") =>
            {
                vec![name(path)]
            }
            (_, Some(Attribute::Texts(labels))) if labels.len() == dataset.shape.len() => labels
                .iter()
                .map(|it| (!it.is_empty()).then(|| it.as_str().into()))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The dimension scale of each axis of a dataset, if every axis has one.
    pub fn scales(&self, dataset: &Dataset) -> Option<Vec<&ListedDataset>> {
        let addresses = dataset
            .scales
            .as_ref()
            .filter(|it| it.len() == dataset.shape.len())?;
        let numbers = self.numbers.get_or_init(|| {
            let numbered = self.datasets.iter().enumerate().rev();
            numbered
                .filter_map(|(number, it)| Some((it.place.as_ref().ok()?.identity(), number)))
                .collect()
        });
        let file = Arc::as_ptr(&dataset.file).addr();
        addresses
            .iter()
            .map(|&address| Some(&self.datasets[*numbers.get(&(file, address))?]))
            .collect()
    }

    /// The values of a dataset, which those of a virtual one take from other datasets.
    fn values(
        &self,
        engine: &Engine,
        label: &str,
        dataset: Dataset,
        padded: Option<&[usize]>,
    ) -> Result<Entry> {
        let (file, shape) = (dataset.file.clone(), dataset.shape.to_vec());
        let assembled = match dataset.mappings().transpose() {
            None => return dataset.load(engine, label, padded, self.stored),
            Some(mappings) => mappings.and_then(|mappings| {
                let mut walk = LinkWalk::new(engine, true);
                dataset.assemble(engine, label, &mappings, |mapping| {
                    walk.source(&file, mapping)
                })
            }),
        };
        match assembled.about(label) {
            Err(why) if why.kind() == ErrorKind::Unsupported => {
                Ok(Entry::unreadable("unknown".into(), shape, why))
            }
            other => other,
        }
    }

    /// Loads the dataset of some number. With a `shape`, a chunked dataset is padded to that.
    pub fn load(
        &self,
        engine: &Engine,
        label: &str,
        number: usize,
        shape: Option<&[usize]>,
    ) -> Result<Entry> {
        match self.datasets[number].open() {
            Ok(dataset) => {
                let mut axes = self.axis_names(&self.datasets[number].path, &dataset);
                Ok(self
                    .values(engine, label, dataset, shape)?
                    .relabelled(label, |mut array| {
                        if !axes.is_empty() {
                            axes.resize(array.tensor.rank(), None);
                            array.labels_mut().axes = axes;
                        }
                        let shape = array.tensor.shape().to_vec();
                        array.labels_mut().restore_geometry(engine, label, &shape);
                        array
                    }))
            }
            Err(why) if why.kind() == ErrorKind::Unsupported => Ok(Entry::unreadable(
                "unknown".into(),
                Vec::new(),
                why.about(label),
            )),
            Err(why) => Err(why.about(label)),
        }
    }
}

/// The path of what has a name in a group.
fn within(group: &str, name: &str) -> String {
    match group {
        "" => name.into(),
        _ => format!("{group}/{name}"),
    }
}

impl ObjectPlace {
    fn root(file: &Arc<File>) -> Result<Self> {
        Ok(Self {
            file: file.clone(),
            address: parsing(|| file.superblock.root_object_header_address())?,
        })
    }

    fn identity(&self) -> (usize, u64) {
        (Arc::as_ptr(&self.file).addr(), self.address)
    }

    fn header(&self) -> Result<ObjectHeader> {
        ObjectHeader::at(&self.file, self.address)
    }
}

impl<'a> LinkWalk<'a> {
    fn new(engine: &'a Engine, stored: bool) -> Self {
        Self {
            engine,
            listing: Hierarchy {
                datasets: Vec::new(),
                groups: Vec::new(),
                left_out: None,
                keeps_creation_order: false,
                names_axes: false,
                stored,
                numbers: OnceLock::new(),
            },
            dangling: Vec::new(),
            others: HashMap::new(),
            directories: HashMap::new(),
            ancestors: Vec::new(),
            links: 0,
        }
    }

    /// The values of the dataset that a mapping in `file` names. A source that is missing is an error,
    /// where the library would give fill values.
    fn source(&mut self, file: &Arc<File>, mapping: &VirtualMapping) -> Result<Tensor> {
        let root = match &mapping.file {
            Some(named) => ObjectPlace::root(&self.other(file, named)?)?,
            None => ObjectPlace::root(file)?,
        };
        let label = format!("its source {}", shown(&mapping.dataset));
        let place = match self.descend(root, &mapping.dataset, &mut 0) {
            Err(why) if why.kind() == ErrorKind::Missing => {
                fail!(Damaged, "{label} does not exist")
            }
            found => found?,
        };
        let dataset = Dataset::open(&place.file, place.address).about(&label)?;
        Ok(dataset
            .load(self.engine, &label, None, true)?
            .array()?
            .tensor)
    }

    fn visit(&mut self, group: &ObjectPlace, header: &ObjectHeader, path: &str) -> Result<()> {
        if self.ancestors.len() == MOST_DEPTH {
            fail!(
                Limit,
                "its groups are nested over {MOST_DEPTH} deep, which is the limit"
            );
        }
        let attributes = Annotations::of(&group.file, header)?.attributes;
        if let Some(MatlabClass::Other(what)) =
            MatlabClass::of(&attributes).filter(|_| !self.listing.stored && !path.is_empty())
        {
            let why = error!(
                Unsupported,
                "it is {what}, which tensor cannot read; --stored gives its parts"
            );
            self.list(path.into(), Err(why));
            return Ok(());
        }
        self.listing.groups.push(ListedGroup {
            path: path.into(),
            attributes,
        });
        self.ancestors.push(group.identity());
        for link in links(&group.file, header)? {
            self.links += 1 + (path.len() + link.name.len()) / 256;
            if self.links > MOST_LINKS {
                fail!(Limit, "it has over {MOST_LINKS} links, which is the limit");
            }
            // A member whose own metadata used up the allowance is only listed, so the walk ends here.
            group.file.spend(0)?;
            self.listing.keeps_creation_order |= path.is_empty() && link.creation_order.is_some();
            let path = within(path, &link.name);
            let found = self.follow(group, &link, &mut 0);
            match found.and_then(|place| Ok((place.header()?, place))) {
                Ok((header, place)) if header.has(MSG_DATA_LAYOUT) => {
                    let names_axes = |it: Annotations| {
                        it.scales.is_some() || it.attributes.get(AXIS_LABELS).is_some()
                    };
                    self.listing.names_axes = self.listing.names_axes
                        || Annotations::of(&place.file, &header).is_ok_and(names_axes);
                    let datatype = header.body(&place.file, MSG_DATATYPE).ok().flatten();
                    let records = datatype
                        .and_then(|it| records::fields_of(&it))
                        .filter(|it| !it.1.is_empty());
                    for field in records.iter().flat_map(|it| &it.1) {
                        place
                            .file
                            .spend(size_of_val(field) + path.len() + field.name.len())?;
                    }
                    self.listing.datasets.push(ListedDataset {
                        path,
                        place: Ok(place),
                        records,
                    });
                }
                // A named datatype holds no values, and a link back to an ancestor no new ones.
                Ok((header, place))
                    if header.has(MSG_DATATYPE) || self.ancestors.contains(&place.identity()) => {}
                Ok((header, place)) => self.visit(&place, &header, &path)?,
                Err(why) if why.kind() == ErrorKind::Missing => self.dangling.push(path),
                Err(why) => self.list(path, Err(why)),
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    fn list(&mut self, path: String, place: Result<ObjectPlace>) {
        self.listing.datasets.push(ListedDataset {
            path,
            place,
            records: None,
        });
    }

    fn follow(
        &mut self,
        group: &ObjectPlace,
        link: &LinkMessage,
        hops: &mut usize,
    ) -> Result<ObjectPlace> {
        let (at, path) = match &link.target {
            &LinkTarget::Hard { address } => {
                let file = group.file.clone();
                return Ok(ObjectPlace { file, address });
            }
            _ if *hops == MOST_HOPS => fail!(Missing, "its links go round in a circle"),
            LinkTarget::Soft { path } if path.starts_with('/') => {
                (ObjectPlace::root(&group.file)?, path)
            }
            LinkTarget::Soft { path } => (group.clone(), path),
            LinkTarget::External { filename, path } => (
                ObjectPlace::root(&self.other(&group.file, filename)?)?,
                path,
            ),
        };
        *hops += 1;
        group.file.spend(path.len())?;
        self.descend(at, path, hops)
    }

    /// Follows a path from a group.
    fn descend(
        &mut self,
        mut at: ObjectPlace,
        path: &str,
        hops: &mut usize,
    ) -> Result<ObjectPlace> {
        for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
            let links = self.directory(&at)?;
            let Ok(next) = links.binary_search_by_key(&part, |link| &link.name) else {
                fail!(Missing, "its link leads nowhere");
            };
            at = self.follow(&at, &links[next], hops)?;
        }
        Ok(at)
    }

    fn directory(&mut self, group: &ObjectPlace) -> Result<Rc<[LinkMessage]>> {
        if let Some(known) = self.directories.get(&group.identity()) {
            return Ok(known.clone());
        }
        let mut links = links(&group.file, &group.header()?)?;
        links.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let links = Rc::<[_]>::from(links);
        self.directories.insert(group.identity(), links.clone());
        Ok(links)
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
}
