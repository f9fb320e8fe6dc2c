//! Fractal heaps, which hold the links and the attributes that are too many for a header.
//!
//! `hdf5-reader` loses its place below the second level of a heap, which begins at 512 KiB. So the
//! way down is found here, and the crate is given the last table as if that were the root.

use hdf5_reader::error::Error as Fault;
use hdf5_reader::fractal_heap::{FractalHeap, FractalHeapDirectBlockCache};
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::filter_pipeline;

use super::file::{File, parsing};
use crate::error::{Result, fail};
use crate::format::codec::FLETCHER32;

/// An open heap, with the blocks that have been read.
pub struct Heap<'a> {
    file: &'a File,
    root: FractalHeap,
    blocks: FractalHeapDirectBlockCache,
}

impl<'a> Heap<'a> {
    /// Reads the header of the heap at an address.
    pub fn at(file: &'a File, address: u64) -> Result<Self> {
        let (offsets, lengths) = file.sizes();
        let root =
            parsing(|| FractalHeap::parse_at_storage(&file.bytes, address, offsets, lengths))?;
        if root.io_filters_len > 0 {
            // After deflate, shuffle and the checksum come filters whose output no stored size bounds.
            let pipeline = file.parse(&root.io_filter_info, filter_pipeline::parse)?;
            if let Some(filter) = pipeline.filters.iter().find(|it| it.id > FLETCHER32) {
                let id = filter.id;
                fail!(
                    Unsupported,
                    "its metadata has the filter {id}, which tensor cannot read"
                );
            }
        }
        Ok(Self {
            file,
            root,
            blocks: FractalHeapDirectBlockCache::default(),
        })
    }

    /// The bytes of the object that a heap ID names.
    pub fn object(&mut self, id: &[u8]) -> Result<Vec<u8>> {
        let (offsets, lengths) = self.file.sizes();
        let object = parsing(|| {
            let (mut table, mut id) = (self.root.clone(), id.to_vec());
            let is_in_blocks = id.first().is_some_and(|flags| flags >> 4 == 0);
            if is_in_blocks && table.current_rows_in_root_indirect > 0 {
                let width = usize::from(table.max_heap_size).div_ceil(8);
                let mut offset = Cursor::new(&id[1..]).read_uvar(width)?;
                while descend(self.file, &mut table, &mut offset)? {}
                id[1..=width].copy_from_slice(&offset.to_le_bytes()[..width]);
            }
            table.get_object_storage_cached(
                &id,
                &self.file.bytes,
                offsets,
                lengths,
                &mut self.blocks,
            )
        })?;
        self.file.spend(object.len()).map(|()| object)
    }
}

/// If `offset` lies in a table below the root of `table`, makes that the root and says so.
///
/// The first two rows of a table have blocks of the starting size, and each further row doubles it.
fn descend(file: &File, table: &mut FractalHeap, offset: &mut u64) -> Result<bool, Fault> {
    let unsound = || Fault::InvalidFractalHeapSignature;
    let (columns, smallest) = (u64::from(table.table_width), table.starting_block_size);
    let first_row = smallest.checked_mul(columns).ok_or_else(unsound)?;
    let first_rows = offset.checked_div(first_row).ok_or_else(unsound)?;
    let Some(doublings) = first_rows.checked_ilog2() else {
        return Ok(false);
    };
    let (row, block) = (u64::from(doublings) + 1, smallest << doublings);
    if block <= table.max_direct_block_size {
        return Ok(false);
    }
    let direct_rows = (table.max_direct_block_size / smallest).checked_ilog2();
    let direct_rows = u64::from(direct_rows.ok_or_else(unsound)?) + 2;
    let rows_below = (block / first_row).checked_ilog2().ok_or_else(unsound)? + 1;
    if row >= table.current_rows_in_root_indirect.into() {
        return Err(unsound());
    }
    let (offsets, lengths) = file.sizes();
    let filter_fields = if table.io_filters_len > 0 {
        lengths + 4
    } else {
        0
    };
    let head = 5 + u64::from(offsets) + u64::from(table.max_heap_size.div_ceil(8));
    let direct_entries = direct_rows * columns * u64::from(offsets + filter_fields);
    let column = (*offset - (first_row << doublings)) / block;
    let earlier_tables = ((row - direct_rows) * columns + column) * u64::from(offsets);
    let entry = table
        .root_block_address
        .saturating_add(head + direct_entries + earlier_tables);
    let entry = hdf5_reader::Storage::read_range(&file.bytes, entry, offsets.into())?;
    table.root_block_address = Cursor::new(&entry).read_offset(offsets)?;
    table.current_rows_in_root_indirect = rows_below as u16;
    *offset %= block;
    Ok(true)
}
