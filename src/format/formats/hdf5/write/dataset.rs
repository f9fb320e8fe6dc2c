//! One dataset that is to be written, and how it is cut into chunks.

use std::hash::{Hash, Hasher};

use super::messages::ElementType;
use crate::dtype::Scalar;
use crate::error::{Result, fail};
use crate::format::codec::{self, Compression};
use crate::format::output::chunk_options::{ChunkOptions, check_chunk_size, resolve_lengths};
use crate::labels::{Array, Attributes, Name};
use crate::layout::{Dims, Tiles, count};

/// The most axes that the library gives a dataset.
const MOST_AXES: usize = 32;
/// The size of the library's cache of chunks, unless a program asks for more.
const USUAL_CHUNK_BYTES: usize = 1 << 20;
/// The chunks of an input are kept if they have such a size.
const KEPT_CHUNK_BYTES: std::ops::RangeInclusive<usize> = 4 << 10..=64 << 20;

/// What is known of a dataset before its values are computed.
#[derive(Clone)]
pub struct NewDataset {
    pub shape: Dims,
    pub element: ElementType,
    pub attributes: Attributes,
    /// The name of each axis that has one.
    pub axes: Vec<Option<Name>>,
    /// The axes that may grow.
    pub unlimited: Vec<usize>,
    /// What readers give for an element that was never written, unless that is zero.
    pub fill: Option<Scalar>,
    /// Whether the values may be missing, and no attribute says so yet.
    pub has_undeclared_nan: bool,
    /// The chunks of the input.
    inherited_chunk: Option<Dims>,
    /// The compressors of the input as `info` names them, and their level.
    inherited_compression: (Option<String>, Option<i32>),
}

/// How a chunked dataset is stored.
pub struct Chunking {
    pub chunk: Dims,
    pub compression: Compression,
    /// Whether the bytes of the elements are sorted by significance before they are compressed.
    pub is_shuffled: bool,
}

impl Chunking {
    /// Whether the chunks of an array, end to end, are just its elements in row-major order.
    pub fn is_one_run(&self, shape: &[usize]) -> bool {
        let is_whole = |(len, side): (&usize, &usize)| *len > 0 && len.is_multiple_of(*side);
        self.compression == Compression::None
            && Tiles::is_band(shape, &self.chunk)
            && shape.iter().zip(&self.chunk).all(is_whole)
    }
}

/// What must not change between the describing of a member and its writing.
impl Hash for NewDataset {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.shape[..], self.element).hash(hasher);
    }
}

/// The attributes of an array with its geometry, but for those that described its place in another file.
pub fn attributes_to_write(array: &Array) -> Attributes {
    let mut attributes = array.attributes_with_whole_geometry();
    if attributes.text("CLASS") == Some("DIMENSION_SCALE") {
        attributes.remove(&["CLASS"]);
    }
    attributes.remove(&[
        "DIMENSION_LABELS",
        "DIMENSION_LIST",
        "REFERENCE_LIST",
        "_nczarr_attr",
    ]);
    attributes
}

impl NewDataset {
    /// A dataset that has no attributes, no names for its axes and no input.
    pub fn bare(shape: &[usize], element: ElementType) -> Self {
        Self {
            shape: shape.into(),
            element,
            attributes: Attributes::default(),
            axes: vec![None; shape.len()],
            unlimited: Vec::new(),
            fill: None,
            has_undeclared_nan: false,
            inherited_chunk: None,
            inherited_compression: (None, None),
        }
    }

    /// The dataset for an array, with that array's axes and encoding. `label` is for errors.
    pub fn of(
        label: &str,
        array: &Array,
        element: ElementType,
        attributes: Attributes,
    ) -> Result<Self> {
        let (shape, labels) = (array.shape(), array.labels());
        if shape.len() > MOST_AXES {
            fail!(
                Limit,
                "{label} has {} axes, and HDF5 holds {MOST_AXES}; 'squeeze' or 'reshape' it",
                shape.len()
            );
        }
        let encoding = &labels.encoding;
        let is_unlimited = |axis: &usize| {
            encoding.unlimited_by_number.contains(axis)
                || labels
                    .axis(*axis)
                    .is_some_and(|it| encoding.unlimited.contains(it))
        };
        Ok(Self {
            attributes,
            axes: (0..shape.len())
                .map(|axis| labels.axis(axis).cloned())
                .collect(),
            unlimited: (0..shape.len()).filter(is_unlimited).collect(),
            inherited_chunk: encoding.chunks.clone().filter(|it| it.len() == shape.len()),
            inherited_compression: (encoding.compression.clone(), encoding.compression_level),
            ..Self::bare(shape, element)
        })
    }

    /// The bytes of the fill value, if there is one.
    pub fn fill_bytes(&self) -> Option<Vec<u8>> {
        match self.element {
            ElementType::Number(dtype) => Some(self.fill?.to_bytes(dtype)),
            _ => None,
        }
    }

    /// Runs of the row-major order, which part the shape evenly. An unlimited first axis has room to grow.
    fn usual_chunk(&self) -> Dims {
        let size = self.element.size();
        let mut chunk = Tiles::band_shape(&self.shape, USUAL_CHUNK_BYTES / size);
        for (side, &len) in chunk.iter_mut().zip(&self.shape).filter(|it| *it.1 > 0) {
            *side = len.div_ceil(len.div_ceil(*side));
        }
        if self.unlimited.contains(&0) {
            chunk[0] = chunk[0].max(KEPT_CHUNK_BYTES.start() / (count(&chunk[1..]) * size));
        }
        chunk
    }

    /// How the dataset is chunked. `None` if its elements lie in one run.
    pub fn chunking(&self, options: &ChunkOptions) -> Result<Option<Chunking>> {
        let is_closed_and_empty = |axis| self.shape[axis] == 0 && !self.unlimited.contains(&axis);
        let is_empty = (0..self.shape.len()).any(is_closed_and_empty);
        if self.shape.is_empty() || (is_empty && self.unlimited.is_empty()) {
            return Ok(None);
        }
        let (size, (compressors, level)) = (self.element.size(), &self.inherited_compression);
        let compression = match options.compression_or_like(compressors.as_deref(), *level) {
            // Only pointers to the strings would be compressed.
            _ if self.element == ElementType::VariableText => Compression::None,
            // Most programs lack the plugin, so only HDF5's own zstd is kept, which alone comes with a level.
            Compression::Zstd(_) if options.compression.is_none() && level.is_none() => {
                Compression::Gzip(1)
            }
            other => other,
        };
        let given = resolve_lengths("--chunks", options.shape.as_deref(), &self.shape)?;
        let inherited = self.inherited_chunk.clone();
        let inherited = inherited.filter(|it| KEPT_CHUNK_BYTES.contains(&(count(it) * size)));
        let is_chunked = given.is_some()
            || compression != Compression::None
            || !self.unlimited.is_empty()
            || (inherited.is_some() && compressors.is_none());
        if !is_chunked {
            return Ok(None);
        }
        let mut chunk = given.or(inherited).unwrap_or_else(|| self.usual_chunk());
        for axis in (0..chunk.len()).filter(|axis| !self.unlimited.contains(axis)) {
            chunk[axis] = chunk[axis].min(self.shape[axis].max(1));
        }
        check_chunk_size(&chunk, size)?;
        let wants_shuffle = match options.compression {
            Some(_) => size > 1 && matches!(self.element, ElementType::Number(_)),
            None => compressors.as_deref().is_some_and(codec::is_shuffled),
        };
        let is_shuffled = wants_shuffle && compression != Compression::None;
        Ok(Some(Chunking {
            chunk,
            compression,
            is_shuffled,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::DType;

    #[test]
    fn a_usual_chunk_is_a_run_that_wastes_little_at_the_edge() {
        for (shape, unlimited, chunk) in [
            (&[365, 721, 1440][..], vec![0], &[1, 181, 1440][..]),
            (&[257, 1024], vec![], &[129, 1024]),
            (&[3, 2], vec![], &[3, 2]),
            (&[0, 2], vec![0], &[512, 2]),
        ] {
            let bare = NewDataset::bare(shape, ElementType::Number(DType::F32));
            assert_eq!(NewDataset { unlimited, ..bare }.usual_chunk()[..], *chunk);
        }
    }
}
