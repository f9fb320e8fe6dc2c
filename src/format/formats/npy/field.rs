//! `records.npy:FIELD`: one field of a record array, as `records[FIELD]` is in NumPy.
//!
//! Where the file can be read in any order, and every step between the field's elements is a whole
//! number of them, the field is a strided view of the file. Otherwise its bytes are picked out as
//! the records stream past.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use super::code::{parse_code, unsupported_name};
use super::descr::{NpyField, fields, item_size};
use super::header::describe;
use super::literal::Literal;
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::files::bytes::{BoxedReader, Bytes};
use crate::graph::Tensor;
use crate::layout::{Layout, Offsets, check_shape};
use crate::phrases::{did_you_mean, shown, some_of};
use crate::storage::{Declared, Leftover, Storage, Unread};

/// Between a record's name and that of a field inside it.
const SEPARATORS: [char; 2] = ['.', ':'];

/// Reads the field at `path`. `bytes` is a whole `.npy` file, whose size has been checked against
/// its header.
pub fn read(engine: &Engine, name: &str, mut bytes: Bytes, path: &str) -> Result<Tensor> {
    let records = describe(name, &mut bytes)?;
    let field = locate(name, &records.descr, path)?;
    let label = format!("{name}:{}", shown(path));
    let Literal::Text(code) = field.descr else {
        let inner = some_of(fields(field.descr).iter().map(|field| field.name));
        fail!("{label} is itself a record; add a dot and one of its fields: {inner}");
    };
    let Some((dtype, order)) = parse_code(code) else {
        let what = unsupported_name(code);
        fail!(
            Unsupported,
            "{label} holds {what}, which tensor cannot compute on"
        );
    };
    let inner_shape: Vec<_> = field.axes.iter().map(|&(len, _)| len).collect();
    let shape = [records.layout.shape(), &inner_shape].concat();
    check_shape(&shape).about(&label)?;
    if shape.contains(&0) {
        return Ok(Tensor::dense(dtype, &shape, Storage::small(Vec::new())));
    }
    let declare = |layout| Declared {
        name: label.clone(),
        dtype,
        order,
        layout,
        leftover: Leftover::Error,
    };
    // The records' axes, for records of that size, and then the given ones.
    let with_records = |size: usize, inner: &mut dyn Iterator<Item = (usize, isize)>| {
        let outer = records
            .layout
            .axes()
            .map(|(len, stride)| (len, stride * size as isize));
        Layout::from_axes(0, outer.chain(inner))
    };
    let (width, record_size) = (dtype.width(), item_size(&records.descr).unwrap_or(0));
    let in_steps_of = |unit: usize| {
        field
            .axes
            .iter()
            .map(move |&(len, stride)| (len, (stride / unit) as isize))
    };
    let mut steps = field
        .axes
        .iter()
        .map(|&(_, stride)| stride)
        .chain([record_size]);
    let is_strided = steps.all(|step| step.is_multiple_of(width));
    bytes.skip(name, records.header_bytes)?;
    match bytes {
        Bytes::Stored(storage) if is_strided => {
            let view = with_records(record_size / width, &mut in_steps_of(width));
            let spanned = view.span().end;
            let storage = storage.part(field.offset..field.offset + spanned * width);
            let flat = Tensor::declared(engine, declare(Layout::contiguous(&[spanned])), &storage)?;
            Ok(flat.with_layout(view))
        }
        bytes => {
            let each_record = (records.layout.count(), record_size as isize);
            let axes = [each_record]
                .into_iter()
                .chain(in_steps_of(1))
                .chain([(width, 1)]);
            let picker = Picker::new(
                bytes.into_reader(),
                &Layout::from_axes(field.offset as isize, axes),
            );
            let inner = Layout::contiguous(&inner_shape);
            let picked = with_records(inner.count(), &mut inner.axes());
            Ok(Tensor::streamed(
                engine,
                declare(picked),
                Box::new(picker),
                Unread::Skip,
            ))
        }
    }
}

/// The field at `path`, with its offset and axes counted from the outermost record.
fn locate<'a>(name: &str, descr: &'a Literal, path: &str) -> Result<NpyField<'a>> {
    let mut fields = fields(descr);
    if let Some(found) = fields.iter().position(|field| field.name == path) {
        return Ok(fields.swap_remove(found));
    }
    let within = fields.iter().find_map(|field| {
        let rest = path.strip_prefix(field.name)?.strip_prefix(SEPARATORS)?;
        matches!(field.descr, Literal::List(_)).then_some((field, rest))
    });
    let Some((outer, rest)) = within else {
        let names = || fields.iter().map(|field| field.name);
        return Err(error!(
            Missing,
            "{name} has no field '{}'; it has {}{}",
            shown(path),
            some_of(names()),
            did_you_mean(path, names())
        ));
    };
    let inner = locate(&format!("{name}:{}", shown(outer.name)), outer.descr, rest)?;
    Ok(NpyField {
        offset: outer.offset + inner.offset,
        axes: [&outer.axes[..], &inner.axes].concat(),
        ..inner
    })
}

/// Passes on only some runs of a stream's bytes. The rest is still read, so that a checksum at its
/// end is compared.
struct Picker {
    reader: BufReader<BoxedReader>,
    position: usize,
    /// What is left of the current run.
    run: Range<usize>,
    run_len: usize,
    starts: Offsets,
}

impl Picker {
    /// The offsets of `wanted` must ascend.
    fn new(reader: BoxedReader, wanted: &Layout) -> Self {
        let (run_len, starts) = wanted.runs();
        let reader = BufReader::with_capacity(64 << 10, reader);
        Self {
            reader,
            position: 0,
            run: 0..0,
            run_len,
            starts,
        }
    }
}

impl Read for Picker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            if self.run.is_empty() {
                let Some(start) = self.starts.next() else {
                    io::copy(&mut self.reader, &mut io::sink())?;
                    break;
                };
                self.run = start as usize..start as usize + self.run_len;
            }
            let available = self.reader.fill_buf()?;
            if available.is_empty() {
                break;
            }
            let skipped = (self.run.start - self.position).min(available.len());
            let taken = (available.len() - skipped)
                .min(self.run.len())
                .min(buffer.len() - filled);
            buffer[filled..][..taken].copy_from_slice(&available[skipped..][..taken]);
            self.reader.consume(skipped + taken);
            self.position += skipped + taken;
            self.run.start += taken;
            filled += taken;
        }
        Ok(filled)
    }
}
