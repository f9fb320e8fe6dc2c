//! One JSON object: typed JSON, or else a list of members.
//!
//! `data` is parsed as it is written. Where it is flat, `order`, `strides` and `offset` only shape
//! the view of it, which is checked to lie within the data before the engine sees it.

use serde::de::DeserializeOwned;

use super::cursor::JsonCursor;
use super::nesting::{Grammar, Until, read_body};
use super::outline::with_jq_line;
use crate::dtype::{DType, Kind};
use crate::engine::Engine;
use crate::error::{About, Result, error, fail};
use crate::format::formats::npy::parse_code;
use crate::format::text::{Attempt, ParseTarget};
use crate::layout::{Dims, Layout, check_shape, count};
use crate::phrases::{counted, listed, quoted, shown};
use crate::storage::Scratch;

/// A tensor whose values have been parsed.
#[derive(PartialEq)]
pub struct TypedArray {
    pub dtype: DType,
    /// The elements that `data` holds.
    pub stored: usize,
    /// Lies within those.
    pub layout: Layout,
}

/// What a JSON object has turned out to be.
pub enum TypedObject {
    Typed(TypedArray),
    /// Each name, and where its value begins.
    Members(Vec<(String, usize)>),
}

/// One of our names for a dtype, or else NumPy's or PyTorch's.
pub fn dtype_named(word: &str) -> Result<DType> {
    let modules = ["torch.", "numpy.", "np."];
    let bare = modules.iter().find_map(|module| word.strip_prefix(module));
    let bare = bare.unwrap_or(word);
    // NumPy's `i8` counts bytes, and ours would count bits.
    let as_code = || parse_code(bare).filter(|_| bare != "i8");
    (bare.parse::<DType>()).or_else(|unknown| as_code().map(|code| code.0).ok_or(unknown))
}

/// Passes over the object at the cursor. It is typed JSON if its `dtype` is a string that is no
/// number, and its data is then appended to `values`.
pub fn read_object(
    engine: &Engine,
    cursor: &mut JsonCursor,
    values: &mut Scratch,
) -> Result<TypedObject> {
    let (text, start) = (cursor.text, cursor.at());
    let (mut fields, mut dtype, mut found) = (Vec::new(), None, None);
    cursor.expect(b'{')?;
    while !cursor.take(b'}')? {
        if !fields.is_empty() {
            cursor.expect(b',')?;
        }
        let name: String = cursor.small("a name in quotes")?;
        cursor.expect(b':')?;
        let (first, at) = (cursor.peek()?, cursor.at());
        match (name.as_str(), dtype) {
            ("dtype", None) if first == Some(b'"') => {
                let word: String = cursor.small("a dtype")?;
                if word.parse::<f64>().is_err() {
                    let named = dtype_named(&word);
                    dtype = Some(named.map_err(|why| text.error_at(at, shown(&why.to_string())))?);
                }
            }
            ("data", Some(dtype)) if found.is_none() => {
                found = Some(read_data(engine, cursor, dtype, values)?);
            }
            _ => cursor.skip_value()?,
        }
        fields.push((name, at));
    }
    let Some(dtype) = dtype else {
        return Ok(TypedObject::Members(fields));
    };
    let end = cursor.at();
    let mut fields = ObjectFields {
        cursor,
        start,
        fields,
    };
    let typed = fields.typed(engine, dtype, found, values)?;
    cursor.move_to(end);
    Ok(TypedObject::Typed(typed))
}

/// Parses the body here as `dtype`, and gives its shape.
fn read_data(
    engine: &Engine,
    cursor: &mut JsonCursor,
    dtype: DType,
    values: &mut Scratch,
) -> Result<Dims> {
    let (text, start, target) = (cursor.text, cursor.at(), ParseTarget::exactly(dtype));
    let (grammar, until) = (Grammar::Json, Until::EndOfValue);
    match read_body(engine, text, start, grammar, until, target, values)? {
        Attempt::Done(body) => {
            cursor.move_to(body.end);
            Ok(body.shape)
        }
        Attempt::Retry(_) => unreachable!("only a guess is tried again"),
    }
}

/// The fields of an object that has been passed over.
struct ObjectFields<'a, 'text> {
    cursor: &'a mut JsonCursor<'text>,
    start: usize,
    fields: Vec<(String, usize)>,
}

impl ObjectFields<'_, '_> {
    /// Moves to a field, and says whether it is there.
    fn find(&mut self, wanted: &str) -> Result<bool> {
        let mut named = self.fields.iter().filter(|(name, _)| name == wanted);
        match (named.next(), named.count()) {
            (None, _) => return Ok(false),
            (Some(&(_, at)), 0) => self.cursor.move_to(at),
            (_, others) => {
                let times = others + 1;
                let problem =
                    format!("typed JSON needs \"{wanted}\" once, and has it {times} times");
                return Err(self.cursor.text.error_at(self.start, problem));
            }
        }
        Ok(true)
    }

    fn require(&mut self, wanted: &str) -> Result<()> {
        if self.find(wanted)? {
            return Ok(());
        }
        let text = self.cursor.text;
        let problem = format!("typed JSON needs \"{wanted}\"");
        Err(with_jq_line(text.error_at(self.start, problem), text))
    }

    /// A field about the arrangement of `data`. Other programs use these names for other things.
    fn optional<T: DeserializeOwned>(&mut self, engine: &Engine, name: &str) -> Result<Option<T>> {
        if !self.find(name)? {
            return Ok(None);
        }
        let source = self.cursor.source()?;
        Ok(serde_json::from_slice(&source).unwrap_or_else(|_| {
            let (file, value) = (&self.cursor.text.name, quoted(&source));
            engine.note(format!(
                "{file}: ignoring \"{name}\": {value} arranges no data"
            ));
            None
        }))
    }

    /// `found` is the shape of `data`, if that has been read already.
    fn typed(
        &mut self,
        engine: &Engine,
        dtype: DType,
        found: Option<Dims>,
        values: &mut Scratch,
    ) -> Result<TypedArray> {
        let name = self.cursor.text.name.clone();
        self.require("dtype")?;
        self.require("shape")?;
        let shape = Dims::from_vec(self.cursor.small("a shape such as [2, 3]")?);
        check_shape(&shape).about(&name)?;
        self.require("data")?;
        let found = found.map_or_else(|| read_data(engine, self.cursor, dtype, values), Ok)?;
        let is_complex = dtype.kind() == Kind::Complex;
        let flat = match (&found[..], is_complex) {
            (&[len], false) | (&[len, 2], true) => Some(len),
            // Real and imaginary parts in turn.
            (&[parts], true) if parts % 2 == 0 => Some(parts / 2),
            _ => None,
        };
        let layout = match flat {
            Some(stored) => self.arrangement(engine)?.layout(&shape, stored, dtype),
            None => Ok(is_nested(&found, is_complex, &shape).then(|| Layout::contiguous(&shape))),
        };
        let Some(layout) = layout.about(&name)? else {
            let parts = if is_complex { " of [re, im] pairs" } else { "" };
            let (shape, found) = (listed(&shape), listed(&found));
            fail!("{name}: \"shape\" is {shape}{parts}, but \"data\" has shape {found}");
        };
        Ok(TypedArray {
            dtype,
            stored: flat.unwrap_or(count(&shape)),
            layout,
        })
    }

    fn arrangement(&mut self, engine: &Engine) -> Result<FlatArrangement> {
        let order: Option<String> = self.optional(engine, "order")?;
        let is_column_major = match order.as_deref().map(str::to_ascii_lowercase).as_deref() {
            None => self.optional(engine, "fortran_order")? == Some(true),
            Some("c" | "row-major" | "row_major") => false,
            Some("f" | "fortran" | "column-major" | "column_major" | "col-major") => true,
            Some(_) => fail!(
                "{}: \"order\" is {}, where row-major, column-major, C or F would fit",
                self.cursor.text.name,
                quoted(order.unwrap_or_default().as_bytes())
            ),
        };
        Ok(FlatArrangement {
            is_column_major,
            strides: self.optional(engine, "strides")?,
            offset: self.optional(engine, "offset")?,
        })
    }
}

/// Whether nested data of shape `found` holds a tensor of this shape.
fn is_nested(found: &[usize], is_complex: bool, shape: &[usize]) -> bool {
    let pair: &[usize] = if is_complex { &[2] } else { &[] };
    let whole = [shape, pair].concat();
    // Nothing can be written beneath an empty axis.
    let visible = whole.split_inclusive(|&len| len == 0).next();
    visible.unwrap_or_default() == found
}

/// How flat data is arranged.
struct FlatArrangement {
    is_column_major: bool,
    strides: Option<Vec<isize>>,
    offset: Option<isize>,
}

impl FlatArrangement {
    /// The view of `stored` elements, or `None` if they are simply too many or too few.
    fn layout(&self, shape: &[usize], stored: usize, dtype: DType) -> Result<Option<Layout>> {
        let dense = match self.is_column_major {
            true => Layout::fortran(shape),
            false => Layout::contiguous(shape),
        };
        let is_full = stored == count(shape);
        if (self.strides.is_none() && self.offset.is_none()) || count(shape) == 0 {
            return Ok((is_full || self.offset.is_some()).then_some(dense));
        }
        // A single value is often given a stride of 0.
        let strides = self.strides.as_deref().filter(|_| !shape.is_empty());
        let strides = strides.unwrap_or(dense.strides());
        if strides.len() != shape.len() {
            let (strides, shape) = (listed(strides), listed(shape));
            fail!("\"strides\" is {strides}, but needs one for each axis of {shape}");
        }
        // NumPy counts bytes. Those cannot be mistaken where the view must cover all the data.
        let in_bytes =
            || view(shape, strides, self.offset, dtype.width(), stored).filter(|_| is_full);
        let layout = view(shape, strides, self.offset, 1, stored).or_else(in_bytes);
        layout.map(Some).ok_or_else(|| {
            error!(
                "shape {} with strides {} and offset {} reaches outside \"data\", which has {}",
                listed(shape),
                listed(strides),
                self.offset.unwrap_or(0),
                counted(stored, "element")
            )
        })
    }
}

/// The layout, if all its elements lie among `stored`. An element takes `unit` of a stride. Without
/// an offset, the lowest element is the first stored.
fn view(
    shape: &[usize],
    strides: &[isize],
    offset: Option<isize>,
    unit: usize,
    stored: usize,
) -> Option<Layout> {
    let unit = unit as isize;
    let in_elements = |distance: isize| (distance % unit == 0).then(|| distance / unit);
    let (mut axes, mut below, mut above) = (Vec::new(), 0isize, 0isize);
    for (&len, &stride) in shape.iter().zip(strides) {
        let stride = if len > 1 { in_elements(stride)? } else { 0 };
        let reach = stride.checked_mul(len as isize - 1)?;
        below = below.checked_sub(reach.min(0))?;
        above = above.checked_add(reach.max(0))?;
        axes.push((len, stride));
    }
    let offset = offset.map_or(Some(below), in_elements)?;
    let fits = offset >= below && offset.checked_add(above)? < stored as isize;
    fits.then(|| Layout::from_axes(offset, axes))
}
