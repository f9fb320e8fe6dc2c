//! The strips or tiles of a stack of pages, as one tensor.
//!
//! As it is stored, its axes are the page, the plane, the row, the column and the sample.

use super::directory::part;
use super::page::{Form, Page, Predictor};
use crate::dtype::{ByteOrder, DType, Scalar};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::exec::{DeclaredChunks, Details, Value};
use crate::format::codec;
use crate::graph::Tensor;
use crate::kernel;
use crate::layout::{Dims, Layout, check_shape};
use crate::os::Buffer;
use crate::storage::{Chunk, Declared, Leftover, ReadChunk, Storage};

struct Segments {
    label: String,
    file: Storage,
    pages: Vec<Page>,
}

pub fn open(engine: &Engine, label: &str, file: &Storage, pages: Vec<Page>) -> Result<Value> {
    let (form, codecs) = (
        pages[0].form.clone(),
        Vec::from_iter(pages[0].codec.clone()),
    );
    let Form {
        size: [rows, columns],
        samples: [planes, together],
        order,
        ..
    } = form;
    let (dtype, together) = if form.has_palette {
        (DType::U8, 3)
    } else {
        (form.dtype, together)
    };
    let stacked = if pages.len() == 1 {
        pages[0].run
    } else {
        pages.len()
    };
    let shape = [stacked, planes, rows, columns, together];
    check_shape(&shape).about(label)?;
    let mut details = Details {
        compression: codec::describe(&codecs),
        ..Details::default()
    };
    let is_shown = |axis: usize| [stacked > 1, true, true, planes * together > 1][axis];
    let shown = |lengths: [usize; 4]| {
        Dims::from_iter(
            (0..4)
                .filter(|&axis| is_shown(axis))
                .map(|axis| lengths[axis]),
        )
    };
    let tensor = match plain_bytes(file, &pages, stacked).about(label)? {
        Some(bytes) => {
            let layout = Layout::contiguous(&shape);
            Tensor::declared(
                engine,
                Declared {
                    name: label.into(),
                    dtype,
                    order,
                    layout,
                    leftover: Leftover::Error,
                },
                &bytes,
            )?
        }
        None if stacked > pages.len() => fail!(
            Damaged,
            "{label} is damaged: it has one of its {stacked} pages"
        ),
        None => {
            let [down, across] = form.segment;
            details.chunks = Some(shown([1, down, across, together]));
            let chunk = &[1, 1, down, across, together];
            let declared = DeclaredChunks {
                name: label,
                dtype,
                order,
                shape: &shape,
                chunk,
                work: codec::work(&codecs),
            };
            Tensor::chunked(
                declared,
                Segments {
                    label: label.into(),
                    file: file.clone(),
                    pages,
                },
            )?
        }
    };
    let tensor = tensor.permuted(&[0, 2, 3, 1, 4]).reshaped(&shown([
        stacked,
        rows,
        columns,
        planes * together,
    ]));
    Ok(Value {
        details: Some(details.into()),
        ..tensor.into()
    })
}

/// The elements of the stack where they lie, if its strips need no decoding.
fn plain_bytes(file: &Storage, pages: &[Page], stacked: usize) -> Result<Option<Storage>> {
    let form = &pages[0].form;
    if form.is_tiled
        || form.bits < 8
        || form.has_palette
        || pages.iter().any(|page| page.codec.is_some())
    {
        return Ok(None);
    }
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for page in pages {
        for (number, start) in page.offsets.all()?.into_iter().enumerate() {
            let len = form
                .rows(number % form.grid()[0])
                .saturating_mul(form.row_bytes());
            match runs.last_mut() {
                _ if start == 0 => return Ok(None),
                Some(last) if last.0.saturating_add(last.1) == start => {
                    last.1 = last.1.saturating_add(len)
                }
                _ => runs.push((start, len)),
            }
        }
    }
    if stacked > pages.len() {
        let [(_, len)] = &mut runs[..] else {
            return Ok(None);
        };
        *len = len.saturating_mul(stacked);
    }
    let parts = runs.into_iter().map(|(start, len)| part(file, start, len));
    Ok(Some(Storage::joined(parts.collect::<Result<_>>()?)))
}

impl ReadChunk for Segments {
    fn is_distant(&self) -> bool {
        self.file.is_distant()
    }

    fn read(&self, index: &[usize], out: &mut Buffer, spare: &mut Buffer) -> Result<Chunk> {
        let decoded = self.decode(
            &self.pages[index[0]],
            [index[1], index[2], index[3]],
            out,
            spare,
        );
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
        if start == 0 && stored_len == 0 {
            out.assign(&Scalar::Float(page.missing).to_bytes(form.dtype));
            as_stored(form, out);
            return Ok(Chunk::Fill);
        }
        let bytes = part(
            &self.file,
            start,
            if page.codec.is_some() {
                stored_len
            } else {
                len
            },
        )?;
        out.reset(bytes.len());
        bytes.read_at(out, 0)?;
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
        if let Some(palette) = &page.palette {
            look_up(&palette.all()?, out, spare);
        }
        Ok(Chunk::Elements)
    }
}

/// Between the file's byte order and ours, either way.
fn as_stored(form: &Form, elements: &mut [u8]) {
    if form.order == ByteOrder::Big && form.dtype.width() > 1 {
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

fn undo_differences(form: &Form, rows: &mut [u8]) {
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

fn undo_float_differences(form: &Form, rows: &mut Buffer, spare: &mut Buffer) {
    let (row, width) = (form.row_bytes(), form.dtype.width());
    accumulate(rows, row, form.samples[1], u8::wrapping_add);
    // The most significant bytes of a row come first, whatever the file's byte order.
    let planes = Layout::contiguous(&[rows.len() / row, width, row / width]).permuted(&[0, 2, 1]);
    let from = if form.order == ByteOrder::Big {
        planes
    } else {
        planes.flipped(&[2])
    };
    spare.reset(rows.len());
    kernel::copy(1, rows, &from, spare, &Layout::contiguous(from.shape()));
    std::mem::swap(rows, spare);
}

/// A byte for each sample. Rows begin at whole bytes.
fn unpack_bits(form: &Form, rows: &mut Buffer, spare: &mut Buffer) {
    let (row, samples, bits) = (
        form.row_bytes(),
        form.segment[1] * form.samples[1],
        form.bits,
    );
    spare.reset(rows.len() / row * samples);
    for (packed, unpacked) in rows.chunks_exact(row).zip(spare.chunks_exact_mut(samples)) {
        for (sample, bit) in unpacked.iter_mut().zip((0..).step_by(bits)) {
            *sample = packed[bit / 8] << (bit % 8) >> (8 - bits);
        }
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
