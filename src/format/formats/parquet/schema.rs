//! The schema: a tree of named fields, whose leaves are the columns.
//!
//! A field on the way to a leaf may be optional or repeated. Each entry of a column then has a
//! *definition level*, which counts how many of those are present, and a *repetition level*, which is 0
//! where a row begins.

use super::thrift::{ThriftCursor, WireType};
use crate::dtype::DType;
use crate::error::{Error, Result, error, fail};
use crate::phrases::size;

/// Fields within fields.
const MOST_DEPTH: usize = 32;
/// The names of all columns together. Each repeats the names of the structs around it.
const MOST_NAME_BYTES: usize = 64 << 20;

const DAYS: &str = "days since 1970-01-01";
/// The `units` of timestamps and of times of day, in the order of the format's `TimeUnit`.
const INSTANTS: [&str; 3] = [
    "milliseconds since 1970-01-01",
    "microseconds since 1970-01-01",
    "nanoseconds since 1970-01-01",
];
const TIMES_OF_DAY: [&str; 3] = ["milliseconds", "microseconds", "nanoseconds"];

const BOOLEAN: i64 = 0;
const INT32: i64 = 1;
const INT64: i64 = 2;
const INT96: i64 = 3;
const FLOAT: i64 = 4;
const DOUBLE: i64 = 5;
const FIXED_BYTES: i64 = 7;

const REQUIRED: i64 = 0;
const REPEATED: i64 = 2;

/// What a field's logical type, or the older converted type, says that it is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Annotation {
    #[default]
    None,
    List,
    Integer(DType),
    Decimal,
    Float16,
    /// A date or a time with these `units`.
    Time(&'static str),
}

/// One node of the tree, which the footer lists depth first.
#[derive(Default)]
pub struct SchemaField {
    name: String,
    /// `None` for a group.
    physical_type: Option<i64>,
    /// The bytes of a value of the fixed type.
    width: usize,
    repetition: i64,
    children: usize,
    annotation: Annotation,
    /// The digits after the point of a decimal.
    scale: i64,
}

/// How the values of a column are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum StoredValue {
    /// One bit each.
    Flags,
    /// Little-endian in so many bytes, which are more than those of a narrow integer's dtype.
    Plain(DType, usize),
    /// Spark's instants: the nanoseconds of the day in eight bytes, and then the Julian day in four.
    JulianTime,
    /// Integers of `width` bytes, which stand for themselves over ten to the `scale`.
    Decimal {
        width: usize,
        is_big_endian: bool,
        scale: i32,
    },
    /// Text, bytes and the like, of a fixed width or each with its length. A value is read as its digest.
    Bytes(Option<usize>),
}

/// A leaf of the schema.
pub struct LeafColumn {
    /// The names on the way to the leaf with `.` between them, without those that only wrap a list.
    pub name: String,
    /// `None` for decimals that are strings of bytes, or wider than 128 bits.
    pub stored: Option<StoredValue>,
    /// The attribute `units` of dates, times and durations.
    pub units: Option<&'static str>,
    /// The definition level of a value that is there.
    pub defined: u8,
    /// How many lists the values lie within.
    pub lists: u8,
    /// The least definition level of an entry that is an element of the innermost list, if only a null one.
    pub in_list: u8,
}

impl LeafColumn {
    /// Whether the values are text or bytes, and no numbers.
    pub fn is_text(&self) -> bool {
        matches!(self.stored, Some(StoredValue::Bytes(_)))
    }
}

impl StoredValue {
    /// The bytes of a stored value. A flag counts as one, and a value of any length as the shortest.
    pub fn width(self) -> usize {
        match self {
            Self::Flags => 1,
            Self::JulianTime => 12,
            Self::Bytes(width) => width.unwrap_or(4),
            Self::Plain(_, width) | Self::Decimal { width, .. } => width,
        }
    }

    /// The dtype of the values, if none is null.
    pub fn dtype(self) -> DType {
        match self {
            Self::Flags => DType::Bool,
            Self::JulianTime => DType::I64,
            Self::Bytes(_) => DType::U64,
            Self::Plain(dtype, _) => dtype,
            Self::Decimal { .. } => DType::F64,
        }
    }
}

fn converted_type(number: i64) -> Annotation {
    use DType::*;
    match number {
        1 | 3 => Annotation::List,
        5 => Annotation::Decimal,
        6 => Annotation::Time(DAYS),
        7 | 8 => Annotation::Time(TIMES_OF_DAY[number as usize - 7]),
        9 | 10 => Annotation::Time(INSTANTS[number as usize - 9]),
        11..=18 => {
            Annotation::Integer([U8, U16, U32, U64, I8, I16, I32, I64][number as usize - 11])
        }
        _ => Annotation::None,
    }
}

fn integer_type(cursor: &mut ThriftCursor) -> Option<Annotation> {
    let (mut bits, mut is_signed) = (0, false);
    cursor.fields(|cursor, number, kind| {
        match number {
            1 => bits = cursor.byte()?,
            2 => is_signed = kind == WireType::TRUE,
            _ => cursor.skip(kind)?,
        }
        Some(())
    })?;
    let place = [8, 16, 32, 64].iter().position(|&it| it == bits)? as i64;
    Some(converted_type(if is_signed { 15 } else { 11 } + place))
}

fn time_type(cursor: &mut ThriftCursor, units: [&'static str; 3]) -> Option<Annotation> {
    let mut unit = None;
    cursor.fields(|cursor, number, kind| match number {
        2 => cursor.fields(|cursor, number, kind| {
            unit = units.get((number as usize).wrapping_sub(1)).copied();
            cursor.skip(kind)
        }),
        _ => cursor.skip(kind),
    })?;
    Some(Annotation::Time(unit?))
}

impl SchemaField {
    /// Reads a `SchemaElement`.
    pub fn read(cursor: &mut ThriftCursor) -> Option<Self> {
        let mut field = Self::default();
        cursor.fields(|cursor, number, kind| {
            match number {
                1 => {
                    field.physical_type = Some(
                        cursor
                            .integer()
                            .filter(|it| (BOOLEAN..=FIXED_BYTES).contains(it))?,
                    )
                }
                2 => field.width = cursor.size().filter(|&it| it <= i32::MAX as usize)?,
                3 => field.repetition = cursor.integer()?,
                4 => field.name = cursor.text()?,
                5 => field.children = cursor.size()?,
                6 => field.annotation = converted_type(cursor.integer()?),
                7 => field.scale = cursor.integer()?,
                10 => field.read_logical_type(cursor)?,
                _ => cursor.skip(kind)?,
            }
            Some(())
        })?;
        Some(field)
    }

    fn read_logical_type(&mut self, cursor: &mut ThriftCursor) -> Option<()> {
        cursor.fields(|cursor, number, kind| {
            self.annotation = match number {
                7 => time_type(cursor, TIMES_OF_DAY)?,
                8 => time_type(cursor, INSTANTS)?,
                10 => integer_type(cursor)?,
                5 => {
                    cursor.fields(|cursor, number, kind| match number {
                        1 => cursor.integer().map(|scale| self.scale = scale),
                        _ => cursor.skip(kind),
                    })?;
                    Annotation::Decimal
                }
                _ => {
                    cursor.skip(kind)?;
                    match number {
                        2 | 3 => Annotation::List,
                        6 => Annotation::Time(DAYS),
                        15 => Annotation::Float16,
                        _ => self.annotation,
                    }
                }
            };
            Some(())
        })
    }

    fn stored(&self, physical_type: i64) -> Option<StoredValue> {
        let decimal = |width, is_big_endian| StoredValue::Decimal {
            width,
            is_big_endian,
            scale: self.scale.clamp(-400, 400) as i32,
        };
        Some(match (physical_type, self.annotation) {
            (INT32, Annotation::Decimal) => decimal(4, false),
            (INT64, Annotation::Decimal) => decimal(8, false),
            (FIXED_BYTES, Annotation::Decimal) if (1..=16).contains(&self.width) => {
                decimal(self.width, true)
            }
            (_, Annotation::Decimal) => return None,
            (BOOLEAN, _) => StoredValue::Flags,
            (INT32, Annotation::Integer(dtype)) if dtype.width() <= 4 => {
                StoredValue::Plain(dtype, 4)
            }
            (INT32, _) => StoredValue::Plain(DType::I32, 4),
            (INT64, Annotation::Integer(DType::U64)) => StoredValue::Plain(DType::U64, 8),
            (INT64, _) => StoredValue::Plain(DType::I64, 8),
            (INT96, _) => StoredValue::JulianTime,
            (FLOAT, _) => StoredValue::Plain(DType::F32, 4),
            (DOUBLE, _) => StoredValue::Plain(DType::F64, 8),
            (FIXED_BYTES, Annotation::Float16) if self.width == 2 => {
                StoredValue::Plain(DType::F16, 2)
            }
            (FIXED_BYTES, _) => StoredValue::Bytes(Some(self.width)),
            _ => StoredValue::Bytes(None),
        })
    }
}

/// What the fields above a place in the tree add up to.
#[derive(Clone, Default)]
struct Ancestry<'a> {
    names: Vec<&'a str>,
    defined: u8,
    lists: u8,
    in_list: u8,
    depth: usize,
    /// Whether the field at this place only stands for the entries or the element of a list.
    is_wrapper: bool,
}

/// The error for a footer that breaks the format's rules.
pub fn unsound_footer() -> Error {
    error!(Damaged, "its footer is damaged")
}

/// Takes the next field and all below it off `fields`, and adds their leaves to `columns`.
fn descend<'a>(
    fields: &mut &'a [SchemaField],
    mut above: Ancestry<'a>,
    columns: &mut Vec<LeafColumn>,
    name_bytes: &mut usize,
) -> Result<()> {
    let field = fields.split_off_first().ok_or_else(unsound_footer)?;
    if above.depth == MOST_DEPTH || *name_bytes > MOST_NAME_BYTES {
        fail!(
            Limit,
            "its fields are nested over {MOST_DEPTH} deep, or have over {} of names, which are the limits",
            size(MOST_NAME_BYTES)
        );
    }
    let is_repeated = field.repetition == REPEATED;
    above.depth += 1;
    above
        .names
        .extend((!above.is_wrapper).then_some(&*field.name));
    above.defined += u8::from(field.repetition != REQUIRED);
    if is_repeated {
        (above.lists, above.in_list) = (above.lists + 1, above.defined);
    }
    above.is_wrapper = field.children == 1
        && (field.annotation == Annotation::List || (above.is_wrapper && is_repeated));
    let Some(physical_type) = field.physical_type.filter(|_| field.children == 0) else {
        return (0..field.children)
            .try_for_each(|_| descend(fields, above.clone(), columns, name_bytes));
    };
    let name = above.names.join(".");
    *name_bytes += name.len();
    columns.push(LeafColumn {
        name,
        stored: field.stored(physical_type),
        units: match field.annotation {
            Annotation::Time(units) => Some(units),
            _ if physical_type == INT96 => INSTANTS.last().copied(),
            _ => None,
        },
        defined: above.defined,
        lists: above.lists,
        in_list: above.in_list,
    });
    Ok(())
}

/// The leaves of a schema, in the order in which each group of rows has them.
pub fn columns(mut fields: &[SchemaField]) -> Result<Vec<LeafColumn>> {
    let root = fields.split_off_first().ok_or_else(unsound_footer)?;
    let (mut columns, mut name_bytes) = (Vec::new(), 0);
    for _ in 0..root.children {
        descend(
            &mut fields,
            Ancestry::default(),
            &mut columns,
            &mut name_bytes,
        )?;
    }
    fields
        .is_empty()
        .then_some(columns)
        .ok_or_else(unsound_footer)
}
