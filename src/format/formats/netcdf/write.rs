//! Writing NetCDF 4: an HDF5 file in which each dimension is a dimension scale.

use std::collections::HashSet;

use super::dimensions::{Dimension, Dimensions};
use super::enhanced::{
    COORDINATE_IDS, DIMENSION_ID, NOT_A_COORDINATE, ONLY_A_DIMENSION, PROVENANCE,
};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::formats::hdf5::write::{
    Blueprint, ElementType, NewDataset, attributes_to_write, describe_members, mark_as_scale,
    typed, write_file,
};
use crate::format::output::outgoing::Encoded;
use crate::format::{Entry, Payload, Sink, WriteOptions};
use crate::graph::Tensor;
use crate::labels::dataset::split_path;
use crate::labels::{Array, Attribute, Attributes, FILL_VALUE, Fill, netcdf_default_fill};
use crate::ops::cast::widen;
use crate::phrases::shown;

/// `NC_MAX_NAME`.
const LONGEST_NAME: usize = 256;
/// The attributes that hold stored numbers, to which JSON gives no dtype.
const STORED_NUMBERS: [&str; 4] = ["missing_value", "valid_min", "valid_max", "valid_range"];

/// Fails unless NetCDF allows this name for a variable, a dimension or a group.
fn check_name(name: &str) -> Result<()> {
    let begins_well =
        name.starts_with(|it: char| it.is_ascii_alphanumeric() || it == '_' || !it.is_ascii());
    let is_forbidden = |it: char| it == '/' || it.is_ascii_control();
    if !begins_well
        || name.contains(is_forbidden)
        || name.ends_with(' ')
        || name.len() > LONGEST_NAME
    {
        fail!(
            "NetCDF does not allow the name '{}': it must begin with a letter, a digit or _, not end \
             with a space, and have at most {LONGEST_NAME} bytes; 'rename' it, or write .h5",
            shown(name)
        );
    }
    Ok(())
}

/// Attributes in NetCDF's types: one text is characters, unless it was a string, and all else is a list.
fn in_netcdf_types(attributes: &Attributes) -> Result<Attributes> {
    let converted = |(name, attribute): &(String, Attribute)| {
        if name.len() > LONGEST_NAME {
            fail!(
                "the attribute '{}' has a name of over {LONGEST_NAME} bytes, which NetCDF does not allow; write .h5",
                shown(name)
            );
        }
        let was_string = attribute.form().is_some_and(|it| !it.has_fixed_width);
        let value = match typed(attribute.plain()) {
            Attribute::Texts(texts) if texts.len() <= 1 && !was_string => {
                Attribute::fixed_text(texts.concat())
            }
            Attribute::Numbers(DType::Bool, flags) => {
                Attribute::Numbers(DType::I8, flags).as_list()
            }
            Attribute::Numbers(dtype, _) if dtype.kind() == Kind::Complex => {
                Attribute::fixed_text(attribute.json().to_string())
            }
            Attribute::Numbers(dtype, numbers) => {
                Attribute::Numbers(dtype.computed_as(), numbers).as_list()
            }
            texts => texts.as_list(),
        };
        Ok((name.clone(), value))
    };
    attributes
        .0
        .iter()
        .map(converted)
        .collect::<Result<_>>()
        .map(Attributes)
}

/// Gives the dtype of the stored numbers to `_FillValue`, as the library demands, and to the other marks
/// and limits that have none. `None` if a `_FillValue` is no one number of that dtype.
fn with_marks_as(dtype: DType, mut attributes: Attributes) -> Option<Attributes> {
    let exactly = |number: &Scalar| {
        let element = Scalar::read(dtype, &number.to_bytes(dtype));
        let is_equal = element.compare(*number).is_some_and(|it| it.is_eq());
        (is_equal || dtype.kind() == Kind::Float).then_some(element)
    };
    for (name, attribute) in &mut attributes.0 {
        let numbers = || {
            attribute
                .numbers()?
                .iter()
                .map(exactly)
                .collect::<Option<Vec<_>>>()
        };
        let retyped = match &**name {
            FILL_VALUE => Some(numbers().filter(|it| it.len() == 1)?),
            name if STORED_NUMBERS.contains(&name) && matches!(attribute, Attribute::Json(_)) => {
                numbers()
            }
            _ => None,
        };
        if let Some(numbers) = retyped {
            *attribute = Attribute::Numbers(dtype, numbers);
        }
    }
    Some(attributes)
}

fn is_netcdf_type(dtype: DType) -> bool {
    netcdf_default_fill(dtype).is_some()
}

/// The numbers that an array was packed in, with all its attributes, if NetCDF reads them as the same values.
fn as_packed(array: &Array, own: &Attributes) -> Option<(Tensor, Attributes)> {
    let packed = array.labels().encoding.packed.as_ref()?;
    let dtype = Some(packed.stored.dtype()).filter(|&it| is_netcdf_type(it))?;
    let mut attributes = packed.packing.attributes_for_netcdf();
    for (name, value) in &own.0 {
        attributes.set(name, value.clone());
    }
    let attributes = with_marks_as(dtype, attributes)?;
    let is_alike = packed.is_declared_by(&attributes, Some(Fill::NetcdfDefault));
    is_alike.then(|| (packed.stored.clone(), attributes))
}

/// The values themselves, with their attributes. `bool` is stored as xarray stores it.
fn as_meant(
    label: &str,
    array: &Array,
    mut attributes: Attributes,
) -> Result<(Tensor, Attributes)> {
    let tensor = match array.tensor.dtype() {
        DType::Bool => {
            attributes.set("dtype", Attribute::text("bool"));
            widen(&array.tensor, DType::I8)
        }
        dtype if is_netcdf_type(dtype) => array.tensor.clone(),
        dtype if dtype.kind() == Kind::Complex => {
            fail!(
                "{label} is {dtype}, which NetCDF does not hold; take its 'abs', or write .h5 or .zarr"
            )
        }
        dtype => fail!("{label} is {dtype}, which NetCDF does not hold; 'cast float32' first"),
    };
    match with_marks_as(tensor.dtype(), attributes) {
        Some(attributes) => Ok((tensor, attributes)),
        None => fail!(
            "{label} has a _FillValue that is no {}; set or remove it with --metadata {label}:_FillValue=",
            tensor.dtype()
        ),
    }
}

/// Strings that were read from an array of characters as such an array again, and any other array as it is.
fn with_character_axis(array: Array) -> Array {
    let mut labels = array.labels().clone();
    let Some(axis) = labels
        .encoding
        .character_axis
        .take()
        .filter(|_| labels.is_text)
    else {
        return array;
    };
    labels.axes.resize(array.shape().len(), None);
    labels.axes.push(Some(axis));
    let characters = array
        .tensor
        .reshaped(&[array.tensor.shape(), &[1]].concat());
    Array::of_string_bytes(characters, labels)
}

fn encode(name: &str, entry: Entry) -> Result<Encoded<NewDataset>> {
    let (array, label) = (with_character_axis(entry.array_or_text()?), shown(name));
    let (labels, encoding) = (array.labels(), &array.labels().encoding);
    let mut attributes = attributes_to_write(&array);
    if labels.is_text {
        let is_character = encoding.has_fixed_strings && array.tensor.shape().last() == Some(&1);
        let element = if is_character {
            ElementType::FixedText(1)
        } else {
            ElementType::VariableText
        };
        if !is_character && attributes.text(FILL_VALUE).is_none() {
            attributes.remove(&[FILL_VALUE]);
        }
        return Ok((
            NewDataset::of(&label, &array, element, attributes)?,
            array.tensor,
        ));
    }
    let packed = as_packed(&array, &attributes);
    // Numbers that were never decoded have a fill value still, and no NaN stands for that.
    let is_decoded =
        packed.is_none() && (encoding.packed.is_some() || encoding.unwritten.is_none());
    let (tensor, attributes) = packed.map_or_else(|| as_meant(&label, &array, attributes), Ok)?;
    let dtype = tensor.dtype();
    let declared = attributes
        .get(FILL_VALUE)
        .and_then(|it| it.numbers()?.pop());
    let mut dataset = NewDataset::of(&label, &array, ElementType::Number(dtype), attributes)?;
    // In bytes that have a fill value, netCDF4 would take the default for missing.
    let has_fill = dtype.width() > 1 || encoding.unwritten.is_some();
    dataset.fill = declared.or(netcdf_default_fill(dtype).filter(|_| has_fill));
    dataset.has_undeclared_nan =
        is_decoded && labels.skips_nan && dtype.kind() == Kind::Float && declared.is_none();
    Ok((dataset, tensor))
}

/// Says that NaN marks missing values, without which `cdo` computes on it.
fn declare_nan(variable: &mut NewDataset) {
    if let ElementType::Number(dtype) = variable.element {
        let nan = Scalar::Float(f64::NAN);
        variable.fill = Some(nan);
        variable
            .attributes
            .0
            .insert(0, (FILL_VALUE.into(), Attribute::Numbers(dtype, vec![nan])));
    }
}

fn ids_attribute(ids: &[usize]) -> Attribute {
    Attribute::Numbers(
        DType::I32,
        ids.iter().map(|&id| Scalar::Int(id as i64)).collect(),
    )
}

/// The dataset that stands for a dimension without a coordinate. It has no values.
fn placeholder(id: usize, dimension: &Dimension) -> NewDataset {
    let mut dataset = NewDataset::bare(&[dimension.len], ElementType::Number(DType::F32));
    dataset
        .unlimited
        .extend(dimension.is_unlimited.then_some(0));
    mark_as_scale(
        &mut dataset,
        &format!("{ONLY_A_DIMENSION}.{:10}", dimension.len),
    );
    dataset.attributes.set(DIMENSION_ID, ids_attribute(&[id]));
    dataset
}

/// Adds the dimensions and the variables to a blueprint, and ties each variable to its dimensions.
fn add_variables(
    blueprint: &mut Blueprint,
    (paths, variables): (&[&str], Vec<NewDataset>),
    dimensions: &Dimensions,
) -> Result<()> {
    // The number of each dimension's dataset.
    let mut scales = vec![0; dimensions.all.len()];
    let mut taken = HashSet::new();
    for (id, dimension) in dimensions
        .all
        .iter()
        .enumerate()
        .filter(|it| it.1.coordinate.is_none())
    {
        scales[id] = blueprint.add_dataset(&dimension.path, placeholder(id, dimension), None)?;
        taken.insert(&*dimension.path);
    }
    let mut users = Vec::new();
    for (member, mut variable) in variables.into_iter().enumerate() {
        let ((group, name), ids) = (split_path(paths[member]), &dimensions.of_variables[member]);
        variable.attributes = in_netcdf_types(&variable.attributes)?;
        variable.unlimited = (0..ids.len())
            .filter(|&axis| dimensions.all[ids[axis]].is_unlimited)
            .collect();
        if !ids.is_empty() {
            variable
                .attributes
                .set(COORDINATE_IDS, ids_attribute(ids).as_list());
        }
        match ids[..] {
            [id] if dimensions.all[id].coordinate == Some(member) => {
                mark_as_scale(&mut variable, name);
                variable.attributes.set(DIMENSION_ID, ids_attribute(ids));
                scales[id] = blueprint.add_dataset(paths[member], variable, Some(member))?;
            }
            _ => {
                let mark = if taken.contains(paths[member]) {
                    NOT_A_COORDINATE
                } else {
                    ""
                };
                let number = blueprint.add_dataset(
                    &format!("{group}{mark}{name}"),
                    variable,
                    Some(member),
                )?;
                users.push((number, ids));
            }
        }
    }
    for (user, ids) in users {
        for (axis, &id) in ids.iter().enumerate() {
            blueprint.attach_scale((user, axis), scales[id]);
        }
    }
    Ok(())
}

/// Writes the members as variables, with their dimensions, groups and attributes.
pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    payload: Payload,
    options: &WriteOptions,
) -> Result<()> {
    let (members, mut variables) = describe_members(engine, payload.members, encode)?;
    let (metadata, coordinates) = (
        payload.metadata.unwrap_or_default(),
        payload.coordinates.unwrap_or_default(),
    );
    let paths =
        Vec::from_iter((0..members.len()).map(|it| members.name(it).trim_start_matches('/')));
    let groups = metadata.groups.iter().map(|it| &*it.0);
    paths
        .iter()
        .copied()
        .chain(groups)
        .flat_map(|it| it.split('/'))
        .try_for_each(check_name)?;
    for (number, variable) in variables.iter_mut().enumerate() {
        variable
            .axes
            .iter()
            .flatten()
            .try_for_each(|it| check_name(it))?;
        if variable.has_undeclared_nan && coordinates.binary_search(&number).is_err() {
            declare_nan(variable);
        }
    }
    let dimensions = Dimensions::of(&paths, &mut variables, &metadata.dimensions)?;
    let mut blueprint = Blueprint::default();
    for (prefix, attributes) in metadata.all_groups() {
        blueprint.group(&prefix)?.attributes = in_netcdf_types(attributes)?;
    }
    let provenance = Attribute::fixed_text(concat!("version=2,tensor=", env!("CARGO_PKG_VERSION")));
    blueprint.group("")?.attributes.set(PROVENANCE, provenance);
    add_variables(&mut blueprint, (&paths, variables), &dimensions)?;
    write_file(engine, sink, (blueprint, &members), &options.chunking)
}
