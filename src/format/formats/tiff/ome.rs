//! OME-TIFF: XML in the first page lists the images, and says which page holds each of their planes.
//!
//! The pages may lie in several files. Each then has all the XML, or names the file that has.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use roxmltree::{Document, Node};

use super::directory::text;
use super::file::{Subfile, TiffFile};
use super::gdal::LONGEST_NAME;
use super::series::{PageArrangement, Series, SeriesAxis, places};
use crate::engine::Engine;
use crate::error::{About, Error, ErrorKind, Result, error, fail};
use crate::format::input::incoming::{Likeness, Neighbours};
use crate::labels::geometry::{Geometry, micrometres_in, seconds_in};
use crate::phrases::shown;
use crate::storage::Storage;

/// The planes of all images together. Any number of images may name the same pages.
const MOST_PLANES: usize = 4_000_000;

/// The files of a set, which are opened as the XML names them.
struct OmeFiles<'a> {
    engine: &'a Engine,
    neighbours: &'a Neighbours,
    own: &'a TiffFile,
    /// The name by which the XML knows the file that was opened, which may have been renamed since.
    own_name: Option<String>,
    own_uuid: Option<String>,
    others: BTreeMap<String, TiffFile>,
    /// How many planes have been given a page so far.
    planes_found: usize,
}

fn children<'a>(node: Node<'a, 'a>, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children()
        .filter(move |it| it.tag_name().name() == name)
}

fn damaged(what: &str) -> Error {
    error!(Damaged, "its OME metadata has no sound {what}")
}

fn number(node: Node, name: &str) -> Result<Option<usize>> {
    let parse = |text: &str| text.trim().parse().map_err(|_| damaged(name));
    node.attribute(name).map(parse).transpose()
}

/// The OME-XML of a file, if it has any.
fn xml_of(file: &TiffFile) -> Result<Option<String>> {
    let mut descriptions = file.first().descriptions()?.into_iter();
    Ok(descriptions.find(|it| it.trim_start().starts_with('<') && it.contains("OME>")))
}

/// The series that a file's OME-XML lists, and then any pages that the XML leaves out.
pub fn arrangement(
    engine: &Engine,
    file: &TiffFile,
    neighbours: &Neighbours,
) -> Result<PageArrangement> {
    let Some(xml) = xml_of(file)? else {
        return Ok(PageArrangement::Undeclared);
    };
    let malformed = || {
        Ok(PageArrangement::Unusable(
            "has OME metadata that is not well-formed XML".into(),
        ))
    };
    let Ok(document) = Document::parse(xml.trim_start()) else {
        return malformed();
    };
    let mut set = OmeFiles {
        engine,
        neighbours,
        own: file,
        own_name: None,
        own_uuid: document.root_element().attribute("UUID").map(String::from),
        others: BTreeMap::new(),
        planes_found: 0,
    };
    let Some(pointer) = children(document.root_element(), "BinaryOnly").next() else {
        return set.arrangement(document.root_element());
    };
    let named = pointer.attribute("MetadataFile");
    let bytes = set.open(named.ok_or_else(|| damaged("MetadataFile"))?)?;
    let xml = match super::signature(&bytes.read_vec(0..4)?) {
        Likeness::None => text(&bytes)?,
        _ => xml_of(&TiffFile::open(bytes)?)?.unwrap_or_default(),
    };
    match Document::parse(xml.trim_start()) {
        Ok(document) => set.arrangement(document.root_element()),
        Err(_) => malformed(),
    }
}

impl OmeFiles<'_> {
    fn arrangement<'x>(&mut self, root: Node<'x, 'x>) -> Result<PageArrangement> {
        self.own_name = self.name_in(root);
        let (mut all, mut used) = (Vec::new(), HashSet::new());
        let modulos = modulos(root);
        for image in children(root, "Image") {
            let Some(pixels) = children(image, "Pixels").next() else {
                continue;
            };
            let mut outer = outer_axes(pixels)?;
            // An image may be described without being stored.
            if children(pixels, "TiffData").next().is_none() {
                continue;
            }
            let Some(planes) = self.planes(pixels, &outer)? else {
                let why = format!(
                    "has over {MOST_PLANES} planes in its OME metadata, which is the limit"
                );
                return Ok(PageArrangement::Unusable(why));
            };
            if planes.len() != places(&outer) {
                return Ok(PageArrangement::miscounted(
                    "OME",
                    places(&outer),
                    planes.len(),
                ));
            }
            let size = [number(pixels, "SizeY")?, number(pixels, "SizeX")?];
            if planes[0]
                .page
                .as_ref()
                .is_ok_and(|it| it.form.size.map(Some) != size)
            {
                let why = "has pages of another size than its OME metadata declares";
                return Ok(PageArrangement::Unusable(why.into()));
            }
            let mut ids = HashSet::new();
            let references = children(image, "AnnotationRef").filter_map(|it| it.attribute("ID"));
            for modulo in references
                .filter(|&id| ids.insert(id))
                .filter_map(|id| modulos.get(id))
                .flatten()
            {
                modulo.split(&mut outer)?;
            }
            used.extend(planes.iter().map(Arc::as_ptr));
            let mut series = Series::stacked(planes, outer);
            series.pixel_sizes = pixel_sizes(pixels);
            series.channel_names = channel_names(pixels);
            all.push(series);
        }
        if all.is_empty() {
            return Ok(PageArrangement::Undeclared);
        }
        let images = self
            .others
            .values()
            .chain([self.own])
            .flat_map(TiffFile::images);
        let unlisted = images.filter(|it| !used.contains(&Arc::as_ptr(it)));
        all.extend(Series::of_alike(unlisted.collect()));
        Ok(PageArrangement::Series(all))
    }

    /// The name that the XML has for the file that was opened.
    fn name_in(&self, root: Node) -> Option<String> {
        let files = || {
            root.descendants()
                .filter(|it| it.tag_name().name() == "UUID")
        };
        let name = self.neighbours.location().path().file_name();
        let name = name.and_then(|it| it.to_str());
        let by_name = files().find(|it| name.is_some() && it.attribute("FileName") == name);
        let by_uuid = || files().find(|it| it.text().map(str::trim) == self.own_uuid.as_deref());
        Some(by_name.or_else(by_uuid)?.attribute("FileName")?.into())
    }

    fn open(&self, named: &str) -> Result<Storage> {
        match self.neighbours.open(self.engine, named) {
            Err(why) if why.kind() == ErrorKind::Missing => {
                fail!(
                    Damaged,
                    "it is one of a set of OME files, which lacks {why}"
                )
            }
            opened => Ok(opened?.1),
        }
    }

    /// The file in which the pages of a `TiffData` lie.
    fn file_of(&mut self, data: Node) -> Result<&TiffFile> {
        let Some(uuid) = children(data, "UUID").next() else {
            return Ok(self.own);
        };
        match uuid.attribute("FileName") {
            None if uuid.text().map(str::trim) == self.own_uuid.as_deref() => Ok(self.own),
            None => Err(damaged("FileName")),
            Some(name) if Some(name) == self.own_name.as_deref() => Ok(self.own),
            Some(name) => {
                if !self.others.contains_key(name) {
                    let file = TiffFile::open(self.open(name)?).about(shown(name))?;
                    self.others.insert(name.into(), file);
                }
                Ok(&self.others[name])
            }
        }
    }

    /// The pages that the `TiffData` of one image point at, in the order of their planes. `None` if the
    /// planes are over the limit.
    fn planes(&mut self, pixels: Node, outer: &[SeriesAxis]) -> Result<Option<Vec<Arc<Subfile>>>> {
        if places(outer) > MOST_PLANES {
            return Ok(None);
        }
        let mut planes = vec![None; places(outer)];
        for data in children(pixels, "TiffData") {
            let mut first = Some(0usize);
            for axis in outer {
                let at = number(data, &format!("First{}", axis.name.to_uppercase()))?.unwrap_or(0);
                let first_within = first.filter(|_| at < axis.len);
                first = first_within.and_then(|it| it.checked_mul(axis.len)?.checked_add(at));
            }
            // ImageJ leaves the entries of planes that it has cropped away.
            let Some(first) = first else { continue };
            let directory = number(data, "IFD")?;
            let count = number(data, "PlaneCount")?.or(number(data, "NumPlanes")?);
            let count = count.or(directory.map(|_| 1)).filter(|&it| it > 0);
            let pages = self
                .file_of(data)?
                .chain
                .iter()
                .skip(directory.unwrap_or(0));
            let pages = pages.take(count.unwrap_or(usize::MAX));
            let placed = planes[first..].iter_mut().zip(pages);
            let found = placed.len();
            placed.for_each(|(plane, page)| *plane = Some(page.clone()));
            self.planes_found += found;
            if self.planes_found > MOST_PLANES {
                return Ok(None);
            }
        }
        Ok(Some(planes.into_iter().flatten().collect()))
    }
}

/// The axes along which the pages of an image lie, with the slowest first.
fn outer_axes(pixels: Node) -> Result<Vec<SeriesAxis>> {
    let order = pixels
        .attribute("DimensionOrder")
        .and_then(|it| it.strip_prefix("XY"));
    let order = order.filter(|it| it.len() == 3 && "ZCT".chars().all(|letter| it.contains(letter)));
    let channel = children(pixels, "Channel").next();
    let samples = channel.map_or(Ok(None), |it| number(it, "SamplesPerPixel"))?;
    let axis = |letter: char| {
        let name = format!("Size{letter}");
        let len = number(pixels, &name)?.filter(|&len| len > 0);
        let len = len.ok_or_else(|| damaged(&name))?;
        // SizeC counts samples, several of which may share a page.
        let in_a_page = samples.filter(|_| letter == 'C').unwrap_or(1);
        Ok(SeriesAxis::of_letter(
            letter,
            len.div_ceil(in_a_page.max(1)),
        ))
    };
    let order = order.ok_or_else(|| damaged("DimensionOrder"))?;
    order.chars().rev().map(axis).collect()
}

/// A further axis, such as lifetimes or angles, that is folded into `z`, `c` or `t`.
struct Modulo<'a> {
    /// The letter of the axis that holds the further one.
    along: &'a str,
    axis: SeriesAxis,
}

/// The further axes that each annotation declares, by its ID. It has at most one for each letter.
fn modulos<'a>(root: Node<'a, 'a>) -> HashMap<&'a str, Vec<Modulo<'a>>> {
    let annotations = children(root, "StructuredAnnotations").flat_map(|it| it.children());
    let declared = |annotation: Node<'a, 'a>| {
        let modulos = annotation.descendants().filter_map(Modulo::of).take(3);
        Some((annotation.attribute("ID")?, modulos.collect()))
    };
    annotations.filter_map(declared).collect()
}

impl<'a> Modulo<'a> {
    fn of(node: Node<'a, 'a>) -> Option<Self> {
        let along = node.tag_name().name().strip_prefix("ModuloAlong")?;
        let real = |name| node.attribute(name).and_then(|it| it.parse::<f64>().ok());
        let len = match (real("Start"), real("End"), real("Step").unwrap_or(1.0)) {
            (Some(start), Some(end), step) => ((end - start) / step + 1.0).round() as usize,
            _ => children(node, "Label").count(),
        };
        let kind = node.attribute("Type").unwrap_or_default();
        let is_known = ["angle", "phase", "tile", "lifetime", "lambda"].contains(&kind);
        let axis = SeriesAxis::new(if is_known { kind } else { "" }, len);
        (len != 1).then_some(Self { along, axis })
    }

    /// Brings the further axis out, after the one that holds it.
    fn split(&self, outer: &mut Vec<SeriesAxis>) -> Result<()> {
        let holds = |axis: &SeriesAxis| {
            axis.name.eq_ignore_ascii_case(self.along) && axis.len.is_multiple_of(self.axis.len)
        };
        let place = outer
            .iter()
            .position(holds)
            .ok_or_else(|| damaged("Modulo"))?;
        outer[place].len /= self.axis.len;
        outer.insert(place + 1, self.axis.clone());
        Ok(())
    }
}

/// The name of each channel of an image, or none at all if none has one.
fn channel_names(pixels: Node) -> Vec<String> {
    let name = |channel: Node| {
        let name = channel
            .attribute("Name")
            .filter(|it| it.len() <= LONGEST_NAME);
        name.unwrap_or_default().to_owned()
    };
    let names = Vec::from_iter(children(pixels, "Channel").map(name));
    match names.iter().all(String::is_empty) {
        true => Vec::new(),
        false => names,
    }
}

/// The sizes of an image's pixels and the time between its frames, as far as they are given.
fn pixel_sizes(pixels: Node) -> Option<Geometry> {
    let measure = |name: &str, size_of_unit: fn(&str) -> Option<f64>| {
        let unit = pixels
            .attribute(&*format!("{name}Unit"))
            .map_or(Some(1.0), size_of_unit)?;
        Some(pixels.attribute(name)?.trim().parse::<f64>().ok()? * unit)
    };
    let sizes = ["PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ"]
        .map(|name| measure(name, micrometres_in));
    Geometry::of_pixel_sizes(sizes, measure("TimeIncrement", seconds_in))
}
