//! A series: the pages that make one array, and the axes along which they lie.

use std::collections::HashMap;
use std::sync::Arc;

use super::file::Subfile;
use super::gdal::{BAND_NAME, Bands, band_names, masked};
use super::geotiff;
use super::page::{Page, PageForm};
use super::segments::{self, PageStack};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, ErrorKind, Result, fail};
use crate::format::{Entry, codec};
use crate::graph::{Function, Tensor};
use crate::kernel::arithmetic::Comparison;
use crate::labels::geometry::Geometry;
use crate::labels::{Array, Attribute, Coordinate, Encoding, Labels, Name};
use crate::layout::{Dims, check_shape};

/// The axis of a pixel's samples, such as red, green and blue, which is always put last.
pub const SAMPLE: &str = "sample";
/// The axis of a microscope's channels.
pub const CHANNEL: &str = "c";
/// The axis of pages whose meaning the file does not give.
pub const PAGE: &str = "page";
/// The attribute that has the palette of stored indices: the reds, the greens and the blues, of 16 bits.
pub const PALETTE: &str = "color_map";

/// What one convention finds in a file.
pub enum PageArrangement {
    /// The file does not use the convention.
    Undeclared,
    Series(Vec<Series>),
    /// The file declares what cannot be followed. The text goes after the file's name.
    Unusable(String),
}

/// An axis of a series. The name is empty if the file gives none.
#[derive(Clone)]
pub struct SeriesAxis {
    pub name: String,
    pub len: usize,
}

/// Pages that make one array.
pub struct Series {
    pages: Vec<Arc<Subfile>>,
    /// In the order in which the elements are stored. If the axes hold more than the pages, there is
    /// one page, and the rest follow its strips without directories of their own.
    axes: Vec<SeriesAxis>,
    /// Whether a palette holds the picture's colours. A microscope's only tints what was measured.
    applies_palette: bool,
    /// The sizes of the pixels, if a microscope has recorded them.
    pub pixel_sizes: Option<Geometry>,
    /// Empty unless a microscope has named its channels.
    pub channel_names: Vec<String>,
}

impl SeriesAxis {
    /// An axis of this length. An empty name stands for none.
    pub fn new(name: &str, len: usize) -> Self {
        let name = name.into();
        Self { name, len }
    }

    /// The axis that a letter stands for in OME's and tifffile's notation.
    pub fn of_letter(letter: char, len: usize) -> Self {
        match letter.to_ascii_lowercase() {
            's' => Self::new(SAMPLE, len),
            'i' => Self::new(PAGE, len),
            letter @ ('a'..='p' | 'r'..='z') => Self::new(&letter.to_string(), len),
            _ => Self::new("", len),
        }
    }

    /// The axes of one page, in the order in which they are stored.
    pub fn of_page(form: &PageForm) -> Vec<Self> {
        let [planes, together] = form
            .samples
            .map(|len| (len > 1).then(|| Self::new(SAMPLE, len)));
        let plane = [Self::new("y", form.size[0]), Self::new("x", form.size[1])];
        planes.into_iter().chain(plane).chain(together).collect()
    }
}

/// The number of places along all the axes together.
pub fn places(axes: &[SeriesAxis]) -> usize {
    let lengths = axes.iter().map(|axis| axis.len);
    lengths.fold(1, usize::saturating_mul)
}

impl PageArrangement {
    /// The arrangement of a file whose pages are not as many as some convention says.
    pub fn miscounted(convention: &str, declared: usize, found: usize) -> Self {
        Self::Unusable(format!(
            "has {found} of the {declared} pages that its {convention} metadata declares"
        ))
    }

    /// The arrangement with these sizes for the pixels of every series.
    pub fn with_pixel_sizes(mut self, sizes: Option<Geometry>) -> Self {
        if let Self::Series(all) = &mut self {
            all.iter_mut()
                .for_each(|it| it.pixel_sizes.clone_from(&sizes));
        }
        self
    }

    /// One series of all the pages, which must be as many as the places along `outer`.
    pub fn of_stack(convention: &str, pages: Vec<Arc<Subfile>>, outer: Vec<SeriesAxis>) -> Self {
        match (places(&outer), pages.len()) {
            (declared, found) if declared != found => Self::miscounted(convention, declared, found),
            _ => Self::Series(vec![Series::stacked(pages, outer)]),
        }
    }
}

impl Series {
    /// Pages with exactly these axes.
    pub fn shaped(pages: Vec<Arc<Subfile>>, axes: Vec<SeriesAxis>) -> Self {
        Self {
            pages,
            axes,
            applies_palette: true,
            pixel_sizes: None,
            channel_names: Vec::new(),
        }
    }

    /// A microscope's pages along the `outer` axes, of which those of length 1 are dropped.
    pub fn stacked(pages: Vec<Arc<Subfile>>, mut outer: Vec<SeriesAxis>) -> Self {
        outer.retain(|axis| axis.len != 1);
        outer.extend(
            pages[0]
                .page
                .iter()
                .flat_map(|it| SeriesAxis::of_page(&it.form)),
        );
        Self {
            pages,
            axes: outer,
            applies_palette: false,
            pixel_sizes: None,
            channel_names: Vec::new(),
        }
    }

    /// A series for each form of page, for pages about which nothing is declared.
    pub fn of_alike(pages: Vec<Arc<Subfile>>) -> Vec<Self> {
        let (mut groups, mut numbers) = (Vec::<Vec<_>>::new(), HashMap::new());
        for subfile in pages {
            let likeness = match &subfile.page {
                Ok(page) => Ok(page.form.clone()),
                Err(why) => Err(why.to_string()),
            };
            let number = *numbers.entry(likeness).or_insert(groups.len());
            groups.resize_with(numbers.len(), Vec::new);
            groups[number].push(subfile);
        }
        let series = |pages: Vec<_>| {
            let outer = vec![SeriesAxis::new(PAGE, pages.len())];
            Self {
                applies_palette: true,
                ..Self::stacked(pages, outer)
            }
        };
        groups.into_iter().map(series).collect()
    }

    /// Gives another name to the axis of samples, which then stays where it is stored.
    pub fn naming_samples(mut self, name: &str) -> Self {
        let samples = self.axes.iter_mut().filter(|axis| axis.name == SAMPLE);
        samples.for_each(|axis| axis.name = name.into());
        self
    }

    /// The array, or what stands for it if it cannot be read. With `stored` nothing is decoded.
    pub fn load(&self, engine: &Engine, label: &str, stored: bool) -> Result<Entry> {
        match self.array(engine, label, stored) {
            Err(why) if why.kind() == ErrorKind::Unsupported => {
                Ok(Entry::unreadable("unknown".into(), Vec::new(), why))
            }
            outcome => outcome.map(Entry::Array),
        }
    }

    fn array(&self, engine: &Engine, label: &str, stored: bool) -> Result<Array> {
        let (numbers, mut labels) = self.read(engine, label, false)?;
        let page = self.pages[0].page.as_ref().map_err(Clone::clone)?;
        let (form, samples) = (&page.form, page.form.samples[0] * page.form.samples[1]);
        let bands = |subfile| Bands::of(subfile, samples).about(label);
        let has_samples_last = labels.position(SAMPLE) == numbers.rank().checked_sub(1)
            && numbers.shape().last() == Some(&samples);
        let tensor = if stored {
            let attributes = bands(&self.pages[0]).ok().and_then(|it| it.attributes());
            labels.attributes = attributes.unwrap_or_default();
            let palette = page
                .palette
                .as_ref()
                .filter(|_| self.applies_palette && form.bits <= 8);
            if let Some(palette) = palette.filter(|it| it.len() == 3 << form.bits) {
                let levels = palette
                    .all()?
                    .into_iter()
                    .map(|it| Scalar::UInt((it as u16).into()));
                labels
                    .attributes
                    .set(PALETTE, Attribute::Numbers(DType::U16, levels.collect()));
            }
            numbers
        } else {
            let first = bands(&self.pages[0])?;
            for other in &self.pages[1..] {
                // Many writers declare only once what holds for all pages.
                let other = bands(other)?;
                if !other.is_plain() && !other.is_like(&first) {
                    fail!(
                        Unsupported,
                        "{label} has pages that differ in their nodata value or scale; --stored gives the values as they are"
                    );
                }
            }
            if first
                .scaled_apart()
                .is_some_and(|bands| bands != samples || !has_samples_last)
            {
                fail!(
                    Unsupported,
                    "{label} has a scale for each band, but no axis of samples; --stored gives the values as they are"
                );
            }
            let mut values = first.decode(engine, label, &numbers)?;
            labels.encoding.packed = first.packed(label, &numbers)?;
            if form.has_palette && self.applies_palette {
                let (colours, of_colours) = self.read(engine, label, true)?;
                labels = of_colours;
                values = match first.is_plain() {
                    true => colours,
                    false => masked(
                        &colours,
                        compared(&values, Comparison::Eq, &values, colours.rank())?,
                    )?,
                };
            }
            labels.skips_nan = first.declares_missing();
            if let Some(masks) = self.masks(label, form)? {
                (labels.skips_nan, labels.encoding.packed) = (true, None);
                let (mask, _) = masks.read(engine, label, false)?;
                let zero = Tensor::scalar(mask.dtype(), Scalar::Int(0));
                values = masked(
                    &values,
                    compared(&mask, Comparison::Ne, &zero, values.rank())?,
                )?;
            }
            labels.encoding.stored_as =
                (values.dtype() != form.dtype && !form.has_palette).then(|| form.dtype.to_string());
            values
        };
        match band_names(&self.pages[0], samples).about(label)?.as_deref() {
            Some([name]) => labels.attributes.set(BAND_NAME, Attribute::text(name)),
            Some(names) if has_samples_last => {
                let names = Array::of_strings(names, &[samples], Labels::of_axes([SAMPLE]));
                labels.set_coordinate(Coordinate::new(SAMPLE.into(), names));
            }
            _ => {}
        }
        let channels = labels.position(CHANNEL).map(|axis| tensor.shape()[axis]);
        if let Some(count) = channels.filter(|&it| it == self.channel_names.len()) {
            let names =
                Array::of_strings(&self.channel_names, &[count], Labels::of_axes([CHANNEL]));
            labels.set_coordinate(Coordinate::new(CHANNEL.into(), names));
        }
        labels.geometry = geotiff::geometry(&self.pages[0].directory()?)
            .about(label)?
            .or(self.pixel_sizes.clone());
        labels.add_map_coordinates(engine, tensor.shape())?;
        Ok(Array::new(tensor, labels))
    }

    /// The transparency masks of the pages as a series with the same axes but for the samples, if
    /// there are any.
    fn masks(&self, label: &str, form: &PageForm) -> Result<Option<Self>> {
        let masks = Vec::from_iter(self.pages.iter().filter_map(|it| it.mask.clone()));
        let Some(first) = masks.first() else {
            return Ok(None);
        };
        let axes = Vec::from_iter(self.axes.iter().filter(|it| it.name != SAMPLE).cloned());
        let fits = |mask: &Page| {
            mask.form.size == form.size
                && places(&axes) == masks.len().saturating_mul(mask.form.elements())
        };
        if !first.page.as_ref().is_ok_and(fits) {
            fail!(
                Unsupported,
                "{label} has a transparency mask that tensor cannot apply; --stored gives the values without it"
            );
        }
        Ok(Some(Self::shaped(masks, axes)))
    }

    /// The stored numbers along their axes, or with `in_colour` the colours that they stand for.
    fn read(&self, engine: &Engine, label: &str, in_colour: bool) -> Result<(Tensor, Labels)> {
        let pages = self.pages.iter().map(|it| it.page.clone());
        let pages: Vec<Page> = pages.collect::<Result<_>>().about(label)?;
        let (form, codecs) = (
            pages[0].form.clone(),
            Vec::from_iter(pages[0].codec.clone()),
        );
        if pages.iter().any(|page| page.form != form) {
            fail!(
                Unsupported,
                "{label} declares one array of pages that differ in size, type or tiling, which tensor cannot read"
            );
        }
        let mut axes = self.axes.clone();
        check_shape(&Dims::from_iter(axes.iter().map(|axis| axis.len))).about(label)?;
        let stack = PageStack {
            count: places(&axes) / form.elements(),
            in_colour,
            pages,
        };
        if in_colour {
            axes.push(SeriesAxis::new(SAMPLE, 3));
        }
        let (tensor, is_chunked) = segments::open(engine, label, stack)?;
        let tensor = with_samples_last(&tensor, &mut axes);
        let encoding = Encoding {
            compression: codec::describe(&codecs),
            chunks: is_chunked.then(|| chunk_shape(&form, &axes)),
            ..Encoding::default()
        };
        Ok((
            tensor,
            Labels {
                axes: distinct_names(&axes),
                encoding,
                ..Labels::default()
            },
        ))
    }
}

/// Compares two tensors, and gives the result a last axis for samples if it lacks that for `rank`.
fn compared(a: &Tensor, how: Comparison, b: &Tensor, rank: usize) -> Result<Tensor> {
    let found = Tensor::apply(Function::Compare(how), DType::Bool, &[a.clone(), b.clone()])?;
    let mut shape = found.shape().to_vec();
    shape.resize(rank, 1);
    Ok(found.reshaped(&shape))
}

/// Gives stored elements their axes, and moves that of samples to the end, in `axes` too.
fn with_samples_last(stored: &Tensor, axes: &mut Vec<SeriesAxis>) -> Tensor {
    let shaped = stored.reshaped(&Dims::from_iter(axes.iter().map(|axis| axis.len)));
    let (samples, mut order): (Vec<_>, Vec<_>) =
        (0..axes.len()).partition(|&axis| axes[axis].name == SAMPLE);
    order.extend(samples);
    *axes = order.iter().map(|&axis| axes[axis].clone()).collect();
    shaped.permuted(&order)
}

/// The extent of a strip or a tile along each axis.
fn chunk_shape(form: &PageForm, axes: &[SeriesAxis]) -> Dims {
    let side = |axis: &SeriesAxis| match axis.name.as_str() {
        "y" => form.segment[0],
        "x" => form.segment[1],
        SAMPLE if form.samples[0] == 1 => axis.len,
        _ => 1,
    };
    axes.iter().map(side).collect()
}

/// The name of each axis that has one of its own.
fn distinct_names(axes: &[SeriesAxis]) -> Vec<Option<Name>> {
    let name = |axis: &SeriesAxis| {
        let is_shared = axes.iter().filter(|it| it.name == axis.name).count() > 1;
        (!axis.name.is_empty() && !is_shared).then(|| axis.name.as_str().into())
    };
    axes.iter().map(name).collect()
}
