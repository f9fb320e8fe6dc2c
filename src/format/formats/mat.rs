//! MATLAB 5, which its versions 6 and 7 write too: tagged elements, of which a matrix holds further ones.
//!
//! The members are the numeric and logical arrays, with the dtypes of their classes. Those within structs
//! and cells are named by their path. A plain array is read where it lies, and a compressed one as it is
//! inflated. A compressed struct, cell or complex array is inflated first. Only a verdict gets the text.

use std::io::BufReader;
use std::sync::Arc;

use flate2::bufread::ZlibDecoder;

use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Error, Result, error, fail};
use crate::format::files::bytes::{BoxedReader, Bytes, COMPRESSED_BUFFER, Inflated};
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Collection, Contents, Entry, Member, Standing, member_label};
use crate::graph::{Function, Tensor};
use crate::layout::{Dims, Layout, Region, check_shape, count};
use crate::ops::cast::widen;
use crate::phrases::some_of;
use crate::storage::{Declared, Leftover, Storage, Unread};

const HEADER_BYTES: usize = 128;
/// Enough for the flags, the shape and the name of a matrix, and the tag of its values.
const MATRIX_HEAD_BYTES: usize = 1 << 10;
const MOST_DEPTH: usize = 64;
const MOST_MATRICES: usize = 1_000_000;
const MOST_FIELD_NAME_BYTES: usize = 16 << 20;
const LONGEST_TEXT: usize = 16 << 20;

/// The types of element that are no numbers.
const MATRIX: usize = 14;
const COMPRESSED: usize = 15;
/// The classes of matrix that are no plain numbers.
const CELL: usize = 1;
const STRUCT: usize = 2;
const CHARACTERS: usize = 4;
const OPAQUE: usize = 17;

/// Tells the format by the text that begins its header.
pub fn signature(head: &[u8]) -> Likeness {
    Likeness::certain_if(head.starts_with(b"MATLAB 5.0 MAT"))
}

fn damaged() -> Error {
    error!(
        Damaged,
        "it is cut short, or no sound file of MATLAB 5 to 7"
    )
}

/// Where an element lies within some bytes.
struct DataElement {
    kind: usize,
    body: std::ops::Range<usize>,
    /// Where the next one begins.
    next: usize,
}

impl DataElement {
    /// Reads the tag at an offset. An element of up to four bytes shares eight with its tag.
    fn at(bytes: &Storage, start: usize, order: ByteOrder) -> Result<Self> {
        let tag = bytes.read_vec(start..start + 8)?;
        let (first, second) = tag
            .split_at_checked(4)
            .filter(|_| tag.len() == 8)
            .ok_or_else(damaged)?;
        let (first, len) = (order.unsigned(first), order.unsigned(second));
        let (kind, body) = match first >> 16 {
            0 => (first, start + 8..start + 8 + len),
            small @ 1..=4 => (first & 0xffff, start + 4..start + 4 + small),
            _ => return Err(damaged()),
        };
        let padded = if kind == COMPRESSED {
            len
        } else {
            (body.end - start).next_multiple_of(8) - 8
        };
        Ok(Self {
            kind,
            body,
            next: start + 8 + padded,
        })
    }

    fn part_of(&self, bytes: &Storage) -> Result<Storage> {
        (self.body.end <= bytes.len())
            .then(|| bytes.part(self.body.clone()))
            .ok_or_else(damaged)
    }

    /// The body of an element that cannot be longer than `most`.
    fn read(&self, bytes: &Storage, most: usize) -> Result<Vec<u8>> {
        let part = Some(self.part_of(bytes)?).filter(|it| it.len() <= most);
        part.ok_or_else(damaged)?.read_vec(0..most)
    }
}

/// What the first elements of a matrix say.
#[derive(Clone)]
struct Matrix {
    class: usize,
    is_complex: bool,
    is_logical: bool,
    shape: Dims,
    name: String,
    /// Where the rest begins within the matrix's body.
    rest: usize,
    order: ByteOrder,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into()
}

impl Matrix {
    fn parse(body: &Storage, order: ByteOrder) -> Result<Self> {
        let mut rest = 0;
        let mut next = || {
            let element = DataElement::at(body, rest, order)?;
            rest = element.next;
            element.read(body, MATRIX_HEAD_BYTES)
        };
        let flags = order.unsigned(next()?.get(..4).ok_or_else(damaged)?);
        let class = flags & 0xff;
        let lengths = if class == OPAQUE { Vec::new() } else { next()? };
        let shape = Dims::from_iter(lengths.chunks_exact(4).map(|it| order.unsigned(it)));
        let name = text(&next()?);
        check_shape(&shape)?;
        Ok(Self {
            class,
            is_complex: flags & 0x800 != 0,
            is_logical: flags & 0x200 != 0,
            shape,
            name,
            rest,
            order,
        })
    }

    /// The dtype of the class, if that is one of numbers.
    fn dtype(&self) -> Option<DType> {
        use DType::*;
        let dtype =
            *[F64, F32, I8, U8, I16, U16, I32, U32, I64, U64].get(self.class.checked_sub(6)?)?;
        Some(if self.is_logical { Bool } else { dtype })
    }

    /// The numbers of an element, which may be narrower than the class. `body` is that of the matrix.
    fn numbers(
        &self,
        engine: &Engine,
        label: &str,
        element: &DataElement,
        mut body: Bytes,
    ) -> Result<Tensor> {
        use DType::*;
        #[rustfmt::skip]
        const KINDS: [(usize, DType); 10] = [
            (1, I8), (2, U8), (3, I16), (4, U16), (5, I32), (6, U32), (7, F32), (9, F64), (12, I64), (13, U64),
        ];
        let dtype = KINDS.iter().find(|it| it.0 == element.kind).map(|it| it.1);
        let dtype = dtype
            .filter(|it| count(&self.shape).checked_mul(it.width()) == Some(element.body.len()));
        body.skip(label, element.body.start)?;
        let declared = Declared {
            name: label.into(),
            dtype: dtype.ok_or_else(damaged).about(label)?,
            order: self.order,
            layout: Layout::contiguous(&Dims::from_iter(self.shape.iter().rev().copied())),
            leftover: Leftover::Ignore,
        };
        Ok(body
            .into_tensor(engine, declared)?
            .permuted(&Dims::from_iter((0..self.shape.len()).rev())))
    }
}

/// The body of a matrix.
#[derive(Clone)]
enum MatrixBody {
    Plain(Storage),
    /// The compressed element of a real array, and the first bytes of the matrix's body.
    Deflated {
        element: Storage,
        head: Storage,
    },
}

/// The body of the matrix in a compressed element.
fn inflated(element: Storage) -> Bytes {
    let open = move || -> BoxedReader {
        let buffered = BufReader::with_capacity(COMPRESSED_BUFFER, element.reader());
        Box::new(Inflated(ZlibDecoder::new(buffered)))
    };
    Bytes::Compressed {
        open: Arc::new(open),
        skip: 8,
        unread: Unread::Drain,
        head: Vec::new(),
    }
}

impl MatrixBody {
    /// The element at an offset, and the bytes of the whole body.
    fn element(&self, start: usize, order: ByteOrder) -> Result<(DataElement, Bytes)> {
        let (head, bytes) = match self {
            Self::Plain(all) => (all, Bytes::Stored(all.clone())),
            Self::Deflated { element, head } => (head, inflated(element.clone())),
        };
        Ok((DataElement::at(head, start, order)?, bytes))
    }
}

/// An array of characters as bytes that can be compared. They are UTF-8, whether the file has that or UTF-16.
fn load_text(engine: &Engine, label: &str, matrix: &Matrix, body: &MatrixBody) -> Result<Entry> {
    const UTF16_KINDS: [usize; 2] = [4, 17];
    let why = error!(
        Unsupported,
        "{label} holds text, which tensor cannot compute on; --exclude leaves it out"
    );
    let (element, mut body) = body.element(matrix.rest, matrix.order).about(label)?;
    if element.body.len() > LONGEST_TEXT {
        return Ok(Entry::unreadable(
            "strings".into(),
            matrix.shape.to_vec(),
            why,
        ));
    }
    body.skip(label, element.body.start)?;
    let mut bytes = body.peek(label, element.body.len())?;
    if bytes.len() < element.body.len() {
        return Err(damaged().about(label));
    }
    if UTF16_KINDS.contains(&element.kind) {
        let units = Vec::from_iter(bytes.chunks(2).map(|it| matrix.order.unsigned(it) as u16));
        bytes = String::from_utf16(&units).map_or(bytes, String::into_bytes);
    }
    // The characters come column by column, so the number of rows is part of the text.
    if let Some(rows) = matrix.shape.first().filter(|&&rows| rows > 1) {
        bytes.extend(rows.to_le_bytes());
    }
    let len = bytes.len();
    Ok(Entry::of_other_file(
        engine,
        label,
        Bytes::Stored(Storage::small(bytes)),
        len,
        why,
    ))
}

fn load(engine: &Engine, label: &str, matrix: &Matrix, body: &MatrixBody) -> Result<Entry> {
    if matrix.class == CHARACTERS {
        return load_text(engine, label, matrix, body);
    }
    let Some(dtype) = matrix.dtype() else {
        let why = error!(
            Unsupported,
            "{label} is a sparse matrix or an object, which tensor cannot read; --exclude leaves it out"
        );
        return Ok(Entry::unreadable(
            "unknown".into(),
            matrix.shape.to_vec(),
            why,
        ));
    };
    let part = |start: usize, dtype: DType| -> Result<_> {
        let (element, bytes) = body.element(start, matrix.order).about(label)?;
        Ok((
            widen(&matrix.numbers(engine, label, &element, bytes)?, dtype),
            element.next,
        ))
    };
    if !matrix.is_complex {
        return Ok(Entry::Array(part(matrix.rest, dtype)?.0.into()));
    }
    let complex = if dtype == DType::F32 {
        DType::C64
    } else {
        DType::C128
    };
    let (real, next) = part(matrix.rest, complex.component())?;
    let (imaginary, _) = part(next, complex.component())?;
    Ok(Entry::Array(
        Tensor::apply(Function::Pack, complex, &[real, imaginary])?.into(),
    ))
}

/// What has been found in a file so far.
#[derive(Default)]
struct Findings {
    names: Vec<String>,
    arrays: Vec<(Matrix, MatrixBody)>,
    /// Whether arrays of characters are among the arrays.
    takes_text: bool,
    /// The names of the arrays of characters that are passed over.
    texts: Vec<String>,
    matrices: usize,
}

fn check_limits(matrices: usize, depth: usize) -> Result<()> {
    if matrices > MOST_MATRICES || depth > MOST_DEPTH {
        fail!(
            Limit,
            "it has over {MOST_MATRICES} arrays, or nests them over {MOST_DEPTH} deep, which are the limits"
        );
    }
    Ok(())
}

impl Findings {
    /// Adds the arrays of a matrix at a path, within `depth` structs and cells.
    fn add(&mut self, path: String, matrix: Matrix, body: MatrixBody, depth: usize) -> Result<()> {
        match (matrix.class, &body) {
            (CELL | STRUCT, MatrixBody::Plain(body)) => {
                return self.add_contents(&path, &matrix, body, depth + 1);
            }
            (CHARACTERS, _) if !self.takes_text => self.texts.push(path),
            _ => {
                self.names.push(path);
                self.arrays.push((matrix, body));
            }
        }
        Ok(())
    }

    /// Adds what a struct or a cell holds. Its places are numbered in row-major order.
    fn add_contents(
        &mut self,
        path: &str,
        matrix: &Matrix,
        body: &Storage,
        depth: usize,
    ) -> Result<()> {
        let (order, mut next, mut fields) = (matrix.order, matrix.rest, vec![String::new()]);
        if matrix.class == STRUCT {
            let width = DataElement::at(body, next, order)?;
            let names = DataElement::at(body, width.next, order)?;
            let width = order.unsigned(&width.read(body, 4)?).max(1);
            check_limits(names.body.len() / width, depth)?;
            let field = |name| format!(".{}", text(name));
            fields = names
                .read(body, MOST_FIELD_NAME_BYTES)?
                .chunks(width)
                .map(field)
                .collect();
            next = names.next;
        }
        let places = if fields.is_empty() {
            0
        } else {
            count(&matrix.shape)
        };
        let reversed = Region::whole(&Dims::from_iter(matrix.shape.iter().rev().copied()));
        for stored_place in 0..places {
            let index = reversed.index_of(stored_place);
            let place = index
                .iter()
                .rev()
                .zip(&matrix.shape)
                .fold(0, |place, (at, len)| place * len + at);
            let place = if matrix.class == STRUCT && places == 1 {
                String::new()
            } else {
                format!(".{place}")
            };
            for field in &fields {
                self.matrices += 1 + (path.len() + field.len()) / 256;
                check_limits(self.matrices, depth)?;
                let element = DataElement::at(body, next, order)?;
                next = element.next;
                let inner = Some(element.part_of(body)?)
                    .filter(|_| element.kind == MATRIX)
                    .ok_or_else(damaged)?;
                // A place that was never set has a matrix of no bytes.
                if inner.len() > 0 {
                    let inner_matrix = Matrix::parse(&inner, order)?;
                    self.add(
                        format!("{path}{place}{field}"),
                        inner_matrix,
                        MatrixBody::Plain(inner),
                        depth,
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Finds the arrays in all the variables of a file.
    fn of(engine: &Engine, file: &Storage, takes_text: bool) -> Result<Self> {
        const SUBJECT: &str = "a compressed variable";
        let order = match &file.read_vec(HEADER_BYTES - 4..HEADER_BYTES)?[..] {
            b"\0\x01IM" => ByteOrder::Little,
            b"\x01\0MI" => ByteOrder::Big,
            _ => return Err(damaged()),
        };
        let (mut findings, mut next) = (Self::default(), HEADER_BYTES);
        findings.takes_text = takes_text;
        while next < file.len() {
            let element = DataElement::at(file, next, order)?;
            let stored = element.part_of(file)?;
            next = element.next;
            let (matrix, body) = match element.kind {
                MATRIX => (Matrix::parse(&stored, order)?, MatrixBody::Plain(stored)),
                COMPRESSED => {
                    let head =
                        Storage::small(inflated(stored.clone()).peek(SUBJECT, MATRIX_HEAD_BYTES)?);
                    let matrix = Matrix::parse(&head, order)?;
                    let body = match matrix.is_complex || matches!(matrix.class, CELL | STRUCT) {
                        true => MatrixBody::Plain(inflated(stored).into_storage(engine, SUBJECT)?),
                        false => MatrixBody::Deflated {
                            element: stored,
                            head,
                        },
                    };
                    (matrix, body)
                }
                _ => return Err(damaged()),
            };
            // The variable without a name is MATLAB's own record of objects and functions.
            if !matrix.name.is_empty() {
                findings.add(matrix.name.clone(), matrix, body, 0)?;
            }
        }
        Ok(findings)
    }
}

/// Lists the arrays of numbers. For a verdict, those of characters are members too.
pub fn read(
    engine: &Engine,
    Incoming {
        name,
        bytes,
        options,
        ..
    }: Incoming,
) -> Result<Contents> {
    let file = bytes.into_storage(engine, name)?;
    let Findings {
        names,
        arrays,
        texts,
        ..
    } = Findings::of(engine, &file, options.is_judged).about(name)?;
    let whole = name.to_owned();
    let are_text = Vec::from_iter(arrays.iter().map(|it| it.0.class == CHARACTERS));
    let mut members = Member::listed(names, move |engine, number, member| {
        let (matrix, body) = &arrays[number];
        load(engine, &member_label(&whole, member), matrix, body)
    });
    Member::set_apart(&mut members, are_text, Standing::Text);
    let mut collection = Collection::new(name, members)?;
    collection.lists_text = true;
    collection.left_out =
        (!texts.is_empty()).then(|| format!("{name}: passing over text: {}", some_of(&texts)));
    Ok(Contents::Many(collection))
}
