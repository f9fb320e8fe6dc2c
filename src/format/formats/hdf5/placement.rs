//! What the header of a dataset says about where its values lie, and about those that lie nowhere.

use hdf5_reader::error::Error as Fault;
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::external_files::{self, ExternalFilesMessage};
use hdf5_reader::messages::filter_pipeline::{self, FilterDescription};
use hdf5_reader::messages::layout::{self, DataLayout};
use hdf5_reader::messages::{
    MSG_DATA_LAYOUT, MSG_EXTERNAL_FILES, MSG_FILL_VALUE, MSG_FILL_VALUE_OLD, MSG_FILTER_PIPELINE,
};

use super::file::{File, damaged, parsing};
use super::header::ObjectHeader;
use crate::error::Result;

/// How a dataset is stored.
pub struct Placement {
    pub layout: DataLayout,
    /// Whether the chunks that reach beyond the shape have skipped all filters.
    pub has_plain_edges: bool,
    pub filters: Vec<FilterDescription>,
    pub external: Option<ExternalFilesMessage>,
    /// The element that stands for those that were never written, unless it is all zeros.
    pub fill: Option<Vec<u8>>,
}

impl Placement {
    /// Parses the messages of a dataset's header.
    pub fn of(file: &File, header: &ObjectHeader) -> Result<Self> {
        const PLAIN_EDGES: u8 = 1;
        let message = header.body(file, MSG_DATA_LAYOUT)?.ok_or_else(damaged)?;
        let layout = match message.first() {
            Some(1 | 2) => parsing(|| early_layout(&message, file.sizes().0))?,
            _ => file.parse(&message, layout::parse)?.layout,
        };
        let filters = header.body(file, MSG_FILTER_PIPELINE)?;
        let filters = filters
            .map(|it| file.parse(&it, filter_pipeline::parse))
            .transpose()?;
        let external = header.body(file, MSG_EXTERNAL_FILES)?;
        Ok(Self {
            layout,
            has_plain_edges: matches!(message[..], [4 | 5, 2, flags, ..] if flags & PLAIN_EDGES != 0),
            filters: filters.map_or(Vec::new(), |it| it.filters),
            external: external
                .map(|it| file.parse(&it, external_files::parse))
                .transpose()?,
            fill: fill(file, header)?,
        })
    }
}

/// Parses a layout message of version 1 or 2, which HDF5 wrote until 1.6.3 and the crate misreads.
fn early_layout(message: &[u8], offsets: u8) -> Result<DataLayout, Fault> {
    let mut cursor = Cursor::new(message).at_offset(1)?;
    let (axes, class) = (cursor.read_u8()?, cursor.read_u8()?);
    cursor.skip(5)?;
    let address = if class == 0 {
        0
    } else {
        cursor.read_offset(offsets)?
    };
    let dims = (0..axes)
        .map(|_| cursor.read_u32_le())
        .collect::<Result<_, _>>()?;
    Ok(match class {
        0 => {
            let len = cursor.read_u32_le()?;
            let data = cursor.read_bytes(len as usize)?.into();
            DataLayout::Compact { data }
        }
        // The lengths may have been cut to 32 bits, so the size is taken from the dataspace.
        1 => DataLayout::Contiguous { address, size: 0 },
        2 => DataLayout::Chunked {
            address,
            dims,
            element_size: 0,
            chunk_indexing: None,
        },
        other => return Err(Fault::UnsupportedLayoutClass(other)),
    })
}

/// The bytes of the element that stands for those that were never written, unless it is all zeros. The newer
/// message outweighs the older, and a fill value that is never to be written is not read either.
pub fn fill(file: &File, header: &ObjectHeader) -> Result<Option<Vec<u8>>> {
    const NEVER: u8 = 1;
    const IS_DEFINED: u8 = 0x20;
    let newer = header.body(file, MSG_FILL_VALUE)?;
    let sized = match newer.as_deref() {
        None => header.body(file, MSG_FILL_VALUE_OLD)?,
        Some([1 | 2, _, time, is_defined, sized @ ..]) => {
            (*is_defined != 0 && *time != NEVER).then(|| sized.into())
        }
        Some([3, flags, sized @ ..]) => {
            (flags & IS_DEFINED != 0 && flags >> 2 & 3 != NEVER).then(|| sized.into())
        }
        Some(_) => return Err(damaged()),
    };
    let Some(sized) = sized else {
        return Ok(None);
    };
    let mut cursor = Cursor::new(&sized);
    match parsing(|| cursor.read_i32_le())? {
        ..=0 => Ok(None),
        len => parsing(|| Ok(Some(cursor.read_bytes(len as usize)?.into()))),
    }
}
