//! NetCDF 4: an HDF5 file in which every dimension is a dataset, whether or not it is a variable.

use std::collections::HashMap;
use std::sync::Arc;

use super::cf;
use crate::dtype::Scalar;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::hdf5::{Dataset, Listed, Listing, Loaded};
use crate::format::incoming::Incoming;
use crate::format::{Collection, Member, member_label};
use crate::labels::{Attribute, Attributes};
use crate::layout::Dims;

/// What the library keeps for itself.
#[rustfmt::skip]
const HIDDEN: [&str; 6] = [
    "CLASS", "NAME", "_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties", "_nc3_strict",
];
const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";
/// Before the name of a variable that has the name of a dimension, but is not its coordinate.
const NOT_A_COORDINATE: &str = "_nc4_non_coord_";

struct Variable {
    /// In the listing.
    number: usize,
    /// For each axis, the path of its dimension.
    dimensions: Option<Vec<String>>,
    shape: Dims,
    unlimited: Vec<usize>,
}

fn numbers<'a>(attributes: &'a Attributes, name: &str) -> &'a [Scalar] {
    match attributes.get(name) {
        Some(Attribute::Numbers(_, values)) => values,
        _ => &[],
    }
}

/// The dimension of that name in the variable's group, or in the nearest one around it.
fn nearest<'a>(
    variable: &str,
    name: &str,
    scales: &'a [(String, Option<Scalar>)],
) -> Option<&'a String> {
    let groups = variable
        .rmatch_indices('/')
        .map(|(slash, _)| &variable[..=slash]);
    let paths = || scales.iter().map(|scale| &scale.0);
    groups
        .chain([""])
        .find_map(|group| paths().find(|path| path.strip_prefix(group) == Some(name)))
}

/// Each with its shape as NetCDF has it: an unlimited dimension is as long as its longest variable.
fn variables(listing: &Listing) -> Vec<Variable> {
    let opened =
        Vec::from_iter((0..listing.datasets.len()).map(|number| listing.open(number).ok()));
    let all = || listing.datasets.iter().zip(&opened);
    let is_scale = |dataset: &Dataset| dataset.attributes.text("CLASS") == Some("DIMENSION_SCALE");
    let scale = |(listed, dataset): (&Listed, &Option<Dataset>)| {
        let dataset = dataset.as_ref().filter(|it| is_scale(it))?;
        Some((
            listed.path.clone(),
            numbers(&dataset.attributes, "_Netcdf4Dimid")
                .first()
                .copied(),
        ))
    };
    let scales = Vec::from_iter(all().filter_map(scale));
    let (mut found, mut longest) = (Vec::new(), HashMap::<String, usize>::new());
    for (number, (listed, dataset)) in all().enumerate() {
        let Some(dataset) = dataset else {
            found.push(Variable {
                number,
                dimensions: None,
                shape: Dims::new(),
                unlimited: Vec::new(),
            });
            continue;
        };
        if dataset
            .attributes
            .text("NAME")
            .is_some_and(|it| it.starts_with(ONLY_A_DIMENSION))
        {
            continue;
        }
        let by_id = |&id: &Scalar| {
            scales
                .iter()
                .find(|scale| scale.1 == Some(id))
                .map(|scale| scale.0.clone())
        };
        let dimensions: Option<Vec<String>> = match &dataset.dimensions {
            Some(names) => names
                .iter()
                .map(|name| nearest(&listed.path, name, &scales).cloned())
                .collect(),
            None if is_scale(dataset) && dataset.shape.len() == 1 => {
                Some(vec![listed.path.clone()])
            }
            None => numbers(&dataset.attributes, "_Netcdf4Coordinates")
                .iter()
                .map(by_id)
                .collect(),
        };
        let dimensions = dimensions.filter(|it| it.len() == dataset.shape.len());
        let axes = 0..dimensions.as_ref().map_or(0, Vec::len);
        let unlimited = Vec::from_iter(axes.filter(|&axis| dataset.is_unlimited(axis)));
        for (axis, path) in dimensions
            .iter()
            .flatten()
            .enumerate()
            .filter(|it| unlimited.contains(&it.0))
        {
            let len = longest.entry(path.clone()).or_default();
            *len = dataset.shape[axis].max(*len);
        }
        found.push(Variable {
            number,
            dimensions,
            shape: dataset.shape.clone(),
            unlimited,
        });
    }
    for Variable {
        dimensions,
        shape,
        unlimited,
        ..
    } in &mut found
    {
        for (axis, path) in dimensions
            .iter()
            .flatten()
            .enumerate()
            .filter(|it| unlimited.contains(&it.0))
        {
            shape[axis] = longest[path];
        }
    }
    found
}

pub fn read(engine: &Engine, file: Incoming) -> Result<Collection> {
    let (name, stored) = (file.name, file.options.stored);
    let mut listing = Listing::of(engine, file)?;
    listing.attributes.remove(&HIDDEN);
    let (metadata, left_out, variables) = (
        listing.attributes.json(),
        listing.left_out.take(),
        variables(&listing),
    );
    let names = Vec::from_iter(variables.iter().map(|it| {
        listing.datasets[it.number]
            .path
            .replace(NOT_A_COORDINATE, "")
    }));
    let (whole, listing) = (name.to_owned(), Arc::new(listing));
    let members = Member::listed(names, move |engine, number, member| {
        let (label, variable) = (member_label(&whole, member), &variables[number]);
        let padded = (!variable.unlimited.is_empty()).then_some(&variable.shape[..]);
        let mut loaded = listing.load(engine, &label, variable.number, padded)?;
        if let Loaded::Numbers(_, details, attributes) = &mut loaded {
            let last_part = |path: &String| path.rsplit('/').next().unwrap_or_default().to_owned();
            details.dimensions = variable
                .dimensions
                .as_ref()
                .map(|paths| paths.iter().map(last_part).collect());
            attributes.remove(&HIDDEN);
        }
        cf::entry(&label, loaded, stored)
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = Some(metadata).filter(|it| !it.is_empty());
    collection.left_out = left_out;
    Ok(collection)
}
