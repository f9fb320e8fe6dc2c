//! Which axes of an array become the pages, the rows, the columns and the samples of a TIFF.

use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::formats::tiff::file::MOST_DIRECTORIES;
use crate::format::formats::tiff::gdal::BAND_NAME;
use crate::format::formats::tiff::series::{CHANNEL, PALETTE, SAMPLE};
use crate::labels::geometry::{Frame, Geometry, Point};
use crate::labels::{Array, Labels};
use crate::layout::count;
use crate::phrases::listed;

/// An array seen as pages. Its axes keep their order.
pub struct Image<'a> {
    pub labels: &'a Labels,
    pub shape: &'a [usize],
    /// The axis of the rows. That of the columns follows.
    pub row_axis: usize,
    /// How many of the first axes the pages lie along.
    pub page_axes: usize,
}

impl<'a> Image<'a> {
    /// A last axis is that of the samples if it is so named, or if it has no name and 3 or 4 `uint8`.
    /// The axis before the rows has samples in planes if it is so named, or is a map's only other axis.
    pub fn of(array: &'a Array) -> Result<Self> {
        let (labels, shape) = (array.labels(), array.shape());
        let rank = shape.len();
        if rank < 2 || shape.contains(&0) {
            fail!(
                "TIFF holds rows and columns, and no empty axis, but the result is {}; 'reshape' it",
                listed(shape)
            );
        }
        let is_last_of_samples = rank > 2
            && match labels.axis(rank - 1) {
                Some(name) => **name == *SAMPLE,
                None => array.tensor.dtype() == DType::U8 && matches!(shape[rank - 1], 3 | 4),
            };
        let row_axis = rank - 2 - usize::from(is_last_of_samples);
        let mut image = Self {
            labels,
            shape,
            row_axis,
            page_axes: row_axis,
        };
        if rank > 2 && !is_last_of_samples {
            let is_named = labels.position(SAMPLE) == Some(row_axis - 1);
            image.page_axes -= usize::from(is_named || (rank == 3 && image.is_map()));
        }
        let is_too_large = image.size().iter().any(|&len| len > u32::MAX as usize);
        if is_too_large || image.samples() > u16::MAX.into() || image.pages() > MOST_DIRECTORIES {
            fail!(
                Limit,
                "a TIFF has at most {MOST_DIRECTORIES} pages, 65535 samples and 2^32 rows or columns, but the result is {}; \
                 'reshape' it, or write .h5",
                listed(shape)
            );
        }
        Ok(image)
    }

    /// The number of rows and of columns.
    pub fn size(&self) -> [usize; 2] {
        [self.shape[self.row_axis], self.shape[self.row_axis + 1]]
    }

    /// The number of pages.
    pub fn pages(&self) -> usize {
        count(&self.shape[..self.page_axes])
    }

    /// The samples of a pixel that lie in planes of their own.
    pub fn planes(&self) -> usize {
        count(&self.shape[self.page_axes..self.row_axis])
    }

    /// The samples of a pixel that lie together.
    pub fn together(&self) -> usize {
        count(&self.shape[self.row_axis + 2..])
    }

    /// All the samples of a pixel.
    pub fn samples(&self) -> usize {
        self.planes() * self.together()
    }

    /// The name of each band, from a coordinate `sample` of strings or from the attribute of a sole band.
    /// The list is empty if there are no names.
    pub fn band_names(&self, engine: &Engine) -> Result<Vec<String>> {
        let names = self.labels.coordinate(SAMPLE).map(|it| &it.array);
        let names = names.filter(|it| it.labels().is_text && count(it.shape()) == self.samples());
        let own = self
            .labels
            .attributes
            .text(BAND_NAME)
            .filter(|_| self.samples() == 1);
        match (own, names) {
            (None, Some(names)) => names.strings(engine),
            _ => Ok(Vec::from_iter(own.map(String::from))),
        }
    }

    /// The name of each channel, from a coordinate `c` of strings. The list is empty if there are no names.
    pub fn channel_names(&self, engine: &Engine) -> Result<Vec<String>> {
        let is_of_pages = self
            .labels
            .position(CHANNEL)
            .is_none_or(|axis| axis < self.page_axes);
        match self.labels.coordinate(CHANNEL).map(|it| &it.array) {
            Some(names) if is_of_pages && names.labels().is_text => names.strings(engine),
            _ => Ok(Vec::new()),
        }
    }

    /// The values of the tag ColorMap for indices of 8 bits, if a pixel is one index and has a palette.
    pub fn palette(&self) -> Option<Vec<u16>> {
        const COLOURS: usize = 256;
        let levels = self.labels.attributes.get(PALETTE)?.numbers()?;
        let is_whole = levels.len().is_multiple_of(3) && (3..=3 * COLOURS).contains(&levels.len());
        if !is_whole || self.samples() != 1 {
            return None;
        }
        let mut palette = Vec::new();
        for channel in levels.chunks(levels.len() / 3) {
            palette.extend(channel.iter().map(|it| it.real() as u16));
            palette.resize(palette.len().next_multiple_of(COLOURS), 0);
        }
        Some(palette)
    }

    /// Whether the array lies on a map.
    pub fn is_map(&self) -> bool {
        matches!(
            self.labels.geometry,
            Some(Geometry {
                frame: Frame::Map { .. },
                ..
            })
        )
    }

    /// The step in the world that an index on an axis stands for.
    pub fn step(&self, axis: usize) -> Option<&Point> {
        self.labels.geometry.as_ref()?.maps[0].step(self.labels.axis(axis)?)
    }
}
