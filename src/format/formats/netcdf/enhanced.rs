//! NetCDF 4: an HDF5 file in which every dimension is a dataset, whether or not it is a variable.

use std::collections::{HashMap, HashSet};

use super::variable::decoded;
use crate::dtype::Scalar;
use crate::error::Result;
use crate::format::collection::metadata::DeclaredDimension;
use crate::format::formats::hdf5::{Dataset, Hierarchy};
use crate::format::{Collection, Member, Metadata, member_label};
use crate::labels::dataset::split_path;
use crate::labels::{Attribute, Attributes, DatasetName, Decoding};
use crate::layout::Dims;

/// The attribute that has the ID of a dimension.
pub const DIMENSION_ID: &str = "_Netcdf4Dimid";
/// The attribute that has the IDs of a variable's dimensions.
pub const COORDINATE_IDS: &str = "_Netcdf4Coordinates";
/// The attribute of the root that says what wrote the file.
pub const PROVENANCE: &str = "_NCProperties";
/// What the library keeps for itself.
const HIDDEN: [&str; 6] = [
    "CLASS",
    "NAME",
    DIMENSION_ID,
    COORDINATE_IDS,
    PROVENANCE,
    "_nc3_strict",
];
/// What the `NAME` of a dimension without a coordinate begins with.
pub const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";
/// What the library puts before the name of a variable that has a dimension's name, but is not its
/// coordinate.
pub const NOT_A_COORDINATE: &str = "_nc4_non_coord_";

struct EnhancedVariable {
    /// The number of its dataset in the listing.
    number: usize,
    /// For each axis, the path of its dimension.
    dimensions: Option<Vec<String>>,
    /// For a variable that does not point at its dimensions, their IDs.
    dimension_ids: Vec<Scalar>,
    shape: Dims,
    unlimited: Vec<usize>,
}

fn numbers<'a>(attributes: &'a Attributes, name: &str) -> &'a [Scalar] {
    match attributes.get(name) {
        Some(Attribute::Numbers(_, values)) => values,
        _ => &[],
    }
}

fn is_only_a_dimension(dataset: &Dataset) -> bool {
    let name = dataset.attributes.text("NAME");
    name.is_some_and(|it| it.starts_with(ONLY_A_DIMENSION))
}

/// Whether an HDF5 file has the marks of the NetCDF library. Before version 4.4.1 that left none on
/// the root, but has always kept the order of creation, which spares other files the search.
pub fn is_netcdf(listing: &Hierarchy) -> bool {
    let is_marked = |attributes: &Attributes| {
        let mut marks = HIDDEN.iter().filter(|name| name.starts_with('_'));
        marks.any(|name| attributes.get(name).is_some())
    };
    let mut datasets = listing.datasets.iter().filter_map(|it| it.open().ok());
    is_marked(&listing.groups[0].attributes)
        || (listing.keeps_creation_order
            && datasets.any(|it| is_marked(&it.attributes) || is_only_a_dimension(&it)))
}

/// The datasets that are variables, each with the paths of its dimensions, and all the dimensions.
fn variables(listing: &Hierarchy) -> (Vec<EnhancedVariable>, Vec<DeclaredDimension>) {
    let (mut found, mut by_id, mut declared) = (Vec::new(), HashMap::new(), Vec::new());
    for (number, listed) in listing.datasets.iter().enumerate() {
        let mut variable = EnhancedVariable {
            number,
            dimensions: None,
            dimension_ids: Vec::new(),
            shape: Dims::new(),
            unlimited: Vec::new(),
        };
        // One that cannot be opened gives its error when it is loaded.
        if let Ok(dataset) = listed.open() {
            let is_scale = dataset.attributes.text("CLASS") == Some("DIMENSION_SCALE");
            let id = numbers(&dataset.attributes, DIMENSION_ID)
                .first()
                .map(|it| it.real() as u64);
            if is_scale && let Some(&len) = dataset.shape.first() {
                by_id.extend(id.map(|id| (id, &listed.path)));
                let dimension = DeclaredDimension {
                    path: listed.path.clone(),
                    len,
                    is_unlimited: dataset.is_unlimited(0),
                    is_used: false,
                };
                declared.push((id, dimension));
            }
            if is_only_a_dimension(&dataset) {
                continue;
            }
            let rank = dataset.shape.len();
            variable.dimensions = match listing.scales(&dataset) {
                Some(scales) => Some(scales.iter().map(|it| it.path.clone()).collect()),
                None => (is_scale && rank == 1).then(|| vec![listed.path.clone()]),
            };
            variable.dimension_ids = numbers(&dataset.attributes, COORDINATE_IDS).into();
            variable.unlimited = (0..rank)
                .filter(|&axis| dataset.is_unlimited(axis))
                .collect();
            variable.shape = dataset.shape;
        }
        found.push(variable);
    }
    for variable in found.iter_mut().filter(|it| it.dimensions.is_none()) {
        let path = |id: &Scalar| by_id.get(&(id.real() as u64)).map(|&path| path.clone());
        let paths: Option<Vec<_>> = variable.dimension_ids.iter().map(path).collect();
        variable.dimensions = paths.filter(|it| it.len() == variable.shape.len());
    }
    let used: HashSet<_> = found
        .iter()
        .flat_map(|it| it.dimensions.iter().flatten())
        .collect();
    declared.sort_by_key(|it| it.0);
    let with_use = |(_, dimension): (_, DeclaredDimension)| DeclaredDimension {
        is_used: used.contains(&dimension.path),
        ..dimension
    };
    let dimensions = declared.into_iter().map(with_use).collect();
    (found, dimensions)
}

/// Makes each unlimited dimension as long as its longest variable, as NetCDF does.
fn lengthen(variables: &mut [EnhancedVariable]) {
    let mut longest = HashMap::<String, usize>::new();
    for variable in variables.iter() {
        let Some(paths) = &variable.dimensions else {
            continue;
        };
        for &axis in &variable.unlimited {
            let len = longest.entry(paths[axis].clone()).or_default();
            *len = variable.shape[axis].max(*len);
        }
    }
    for variable in variables {
        let Some(paths) = &variable.dimensions else {
            continue;
        };
        for &axis in &variable.unlimited {
            variable.shape[axis] = longest[&paths[axis]];
        }
    }
}

/// The variables of a file, by their paths.
pub fn collection(name: &str, mut listing: Hierarchy) -> Result<Collection> {
    for group in &mut listing.groups {
        group.attributes.remove(&HIDDEN);
    }
    let (metadata, left_out) = (listing.metadata(), listing.left_out.take());
    let decoding = if listing.stored {
        Decoding::Stored
    } else {
        Decoding::Meant
    };
    let (mut variables, dimensions) = variables(&listing);
    lengthen(&mut variables);
    let names = Vec::from_iter(variables.iter().map(|it| {
        listing.datasets[it.number]
            .path
            .replace(NOT_A_COORDINATE, "")
    }));
    let dataset = DatasetName(name.into());
    let members = Member::listed(names, move |engine, number, member| {
        let (label, variable) = (member_label(&dataset.0, member), &variables[number]);
        let padded = (!variable.unlimited.is_empty()).then_some(&variable.shape[..]);
        let stored = listing
            .load(engine, &label, variable.number, padded)?
            .relabelled(&label, |mut array| {
                let (rank, labels) = (array.tensor.rank(), array.labels_mut());
                let names = variable
                    .dimensions
                    .iter()
                    .flatten()
                    .map(|path| Some(split_path(path).1.into()));
                labels.axes = names.chain(std::iter::repeat(None)).take(rank).collect();
                labels.encoding.unlimited = variable
                    .unlimited
                    .iter()
                    .filter_map(|&axis| labels.axis(axis).cloned())
                    .collect();
                labels.attributes.remove(&HIDDEN);
                array
            });
        decoded(&label, stored, &dataset, decoding)
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = Some(Metadata {
        dimensions,
        ..metadata.unwrap_or_default()
    });
    collection.left_out = left_out;
    collection.names_axes = true;
    Ok(collection)
}
