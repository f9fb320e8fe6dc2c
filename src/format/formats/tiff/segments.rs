//! The strips or tiles of a stack of pages, as one tensor.
//!
//! As it is stored, its axes are the page, the plane, the row, the column and the sample.

use super::directory::part;
use super::page::{Page, PageForm, Predictor};
use crate::dtype::{DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::exec::DeclaredChunks;
use crate::format::codec;
use crate::graph::Tensor;
use crate::kernel;
use crate::layout::{Layout, check_shape};
use crate::os::Buffer;
use crate::storage::{Chunk, Declared, Leftover, ReadChunk, Storage};

/// Pages of one form, one after the other.
pub struct PageStack {
    pub pages: Vec<Page>,
    /// More than the pages if the rest follow the strips of the only one.
    pub count: usize,
    /// Whether each sample is replaced by its red, green and blue in the palette.
    pub in_colour: bool,
}

struct Segments {
    label: String,
    stack: PageStack,
}

/// The elements of a stack in the order in which they are stored, and whether they come in chunks.
pub fn open(engine: &Engine, label: &str, stack: PageStack) -> Result<(Tensor, bool)> {
    let form = &stack.pages[0].form;
    let ([rows, columns], [planes, together]) = (form.size, form.samples);
    let has_colours = |page: &Page| {
        page.palette
            .as_ref()
            .is_some_and(|it| it.len() == 3 << form.bits)
    };
    if stack.in_colour
        && (form.bits > 8 || planes * together > 1 || !stack.pages.iter().all(has_colours))
    {
        fail!(
            Unsupported,
            "{label} is a TIFF with a palette that tensor cannot apply; --stored gives the indices"
        );
    }
    let (dtype, together) = match stack.in_colour {
        true => (DType::U8, 3),
        false => (form.dtype, together),
    };
    let shape = [stack.count, planes, rows, columns, together];
    check_shape(&shape).about(label)?;
    if let Some(bytes) = plain_bytes(&stack).about(label)? {
        let declared = Declared {
            name: label.into(),
            dtype,
            order: form.order(),
            layout: Layout::contiguous(&shape),
            leftover: Leftover::Error,
        };
        return Ok((Tensor::declared(engine, declared, &bytes)?, false));
    }
    if stack.count > stack.pages.len() {
        fail!(
            Unsupported,
            "{label} has one directory for {} pages that are not plain strips, which tensor cannot read",
            stack.count
        );
    }
    let declared = DeclaredChunks {
        name: label,
        dtype,
        order: form.order(),
        shape: &shape,
        chunk: &[1, 1, form.segment[0], form.segment[1], together],
        work: codec::work(stack.pages[0].codec.as_slice()),
    };
    let label = label.into();
    Ok((Tensor::chunked(declared, Segments { label, stack })?, true))
}

/// The elements of a stack where they lie, if its strips need no decoding.
fn plain_bytes(stack: &PageStack) -> Result<Option<Storage>> {
    let form = &stack.pages[0].form;
    let is_encoded = |page: &Page| page.codec.is_some() || page.has_reversed_bits;
    if form.is_tiled || form.bits < 8 || stack.in_colour || stack.pages.iter().any(is_encoded) {
        return Ok(None);
    }
    let mut runs: Vec<(&Storage, usize, usize)> = Vec::new();
    for page in &stack.pages {
        let counts = page
            .byte_counts
            .as_ref()
            .map_or(Ok(Vec::new()), |it| it.all())?;
        for (number, start) in page.offsets.all()?.into_iter().enumerate() {
            let rows = form.rows(number % form.grid()[0]);
            let len = rows.saturating_mul(form.row_bytes());
            // As in libtiff, the count of a page's only strip is not believed.
            let is_short = counts.len() > 1 && counts.get(number).is_some_and(|&it| it < len);
            if start == 0 || is_short {
                return Ok(None);
            }
            match runs.last_mut() {
                Some((file, first, run))
                    if first.saturating_add(*run) == start
                        && file.location() == page.file.location() =>
                {
                    *run = run.saturating_add(len)
                }
                _ => runs.push((&page.file, start, len)),
            }
        }
    }
    if stack.count > stack.pages.len() {
        let [(_, _, len)] = &mut runs[..] else {
            return Ok(None);
        };
        *len = len.saturating_mul(stack.count);
    }
    let parts = runs
        .into_iter()
        .map(|(file, start, len)| part(file, start, len));
    Ok(Some(Storage::joined(parts.collect::<Result<_>>()?)))
}

impl ReadChunk for Segments {
    fn is_distant(&self) -> bool {
        self.stack.pages[0].file.is_distant()
    }

    fn read(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let page = &self.stack.pages[index[0]];
        let decoded = self.decode(page, [index[1], index[2], index[3]], out, spare);
        decoded.map_err(|why| why.about(format_args!("{}, page {}", self.label, index[0])))
    }
}

impl Segments {
    fn decode(
        &self,
        page: &Page,
        [plane, down, across]: [usize; 3],
        out: &mut Buffer,
        spare: &mut Buffer,
    ) -> Result<Chunk> {
        let (form, [downs, acrosses]) = (&page.form, page.form.grid());
        let (number, row) = ((plane * downs + down) * acrosses + across, form.row_bytes());
        let (start, len) = (page.offsets.get(number)?, form.rows(down) * row);
        let stored_len = page
            .byte_counts
            .as_ref()
            .map_or(Ok(len), |counts| counts.get(number))?;
        let palette = page.palette.as_ref().filter(|_| self.stack.in_colour);
        if start == 0 || stored_len == 0 {
            out.assign(&page.nodata.unwrap_or(Scalar::Int(0)).to_bytes(form.dtype));
            as_stored(form, out);
            let Some(palette) = palette else {
                return Ok(Chunk::Fill);
            };
            let index = out[0] & (u8::MAX >> (8 - form.bits));
            out.reset(form.rows(down) * form.segment[1]);
            out.fill(index);
            look_up(&palette.all()?, out, spare);
            return Ok(Chunk::Elements);
        }
        let stored_len = match page.codec {
            Some(_) => stored_len,
            None if page.offsets.len() == 1 => len,
            None => stored_len.min(len),
        };
        let bytes = part(&page.file, start, stored_len)?;
        out.reset(bytes.len());
        bytes.read_at(out, 0)?;
        if page.has_reversed_bits {
            out.iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
        codec::decode(page.codec.iter(), out, spare, form.segment[0] * row)?;
        if out.len() < len {
            fail!(
                Damaged,
                "a strip or tile needs {len} bytes, found {}",
                out.len()
            );
        }
        out.reset(len);
        match page.predictor {
            Predictor::None => {}
            Predictor::Horizontal => undo_differences(form, out),
            Predictor::FloatingPoint => undo_float_differences(form, out, spare),
        }
        if form.bits < 8 {
            unpack_bits(form, out, spare);
        }
        if let Some(palette) = palette {
            look_up(&palette.all()?, out, spare);
        }
        Ok(Chunk::Elements)
    }
}

/// Between the file's byte order and ours, either way.
fn as_stored(form: &PageForm, elements: &mut [u8]) {
    if form.is_big_endian && form.dtype.width() > 1 {
        kernel::swap_bytes(form.dtype.component().width(), elements);
    }
}

/// Each item of each row becomes the sum of itself and the one `distance` before it.
fn accumulate<T: bytemuck::Pod>(
    rows: &mut [u8],
    row: usize,
    distance: usize,
    add: impl Fn(T, T) -> T,
) {
    for row in rows.chunks_exact_mut(row) {
        let items: &mut [T] = bytemuck::cast_slice_mut(row);
        for at in distance..items.len() {
            items[at] = add(items[at], items[at - distance]);
        }
    }
}

fn undo_differences(form: &PageForm, rows: &mut [u8]) {
    let (row, distance) = (form.row_bytes(), form.samples[1]);
    as_stored(form, rows);
    match form.bits {
        8 => accumulate(rows, row, distance, u8::wrapping_add),
        16 => accumulate(rows, row, distance, u16::wrapping_add),
        32 => accumulate(rows, row, distance, u32::wrapping_add),
        _ => accumulate(rows, row, distance, u64::wrapping_add),
    }
    as_stored(form, rows);
}

fn undo_float_differences(form: &PageForm, rows: &mut Buffer, spare: &mut Buffer) {
    let (row, width) = (form.row_bytes(), form.dtype.width());
    accumulate(rows, row, form.samples[1], u8::wrapping_add);
    // The most significant bytes of a row come first, whatever the file's byte order.
    let planes = Layout::contiguous(&[rows.len() / row, width, row / width]).permuted(&[0, 2, 1]);
    let from = if form.is_big_endian {
        planes
    } else {
        planes.flipped(&[2])
    };
    spare.reset(rows.len());
    kernel::copy(1, rows, &from, spare, &Layout::contiguous(from.shape()));
    std::mem::swap(rows, spare);
}

/// A byte for each sample. Rows begin at whole bytes.
fn unpack_bits(form: &PageForm, rows: &mut Buffer, spare: &mut Buffer) {
    let (row, samples, bits) = (
        form.row_bytes(),
        form.segment[1] * form.samples[1],
        form.bits,
    );
    spare.reset(rows.len() / row * samples);
    for (packed, unpacked) in rows.chunks_exact(row).zip(spare.chunks_exact_mut(samples)) {
        codec::unpack_samples(packed, bits, unpacked);
    }
    std::mem::swap(rows, spare);
}

/// Three bytes for each index. Some writers fill only the low byte of each colour.
fn look_up(palette: &[usize], indices: &mut Buffer, spare: &mut Buffer) {
    let (colours, shift) = (
        palette.len() / 3,
        if palette.iter().all(|&it| it < 256) {
            0
        } else {
            8
        },
    );
    spare.reset(indices.len() * 3);
    for (pixel, &index) in spare.as_chunks_mut().0.iter_mut().zip(indices.iter()) {
        *pixel = [0, 1, 2]
            .map(|channel| (palette[channel * colours + usize::from(index)] >> shift) as u8);
    }
    std::mem::swap(indices, spare);
}
