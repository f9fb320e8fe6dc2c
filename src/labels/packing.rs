//! From the numbers that a file stores to the values that they mean.
//!
//! There is one convention, that of CF: a stored number may mark a missing value, which becomes NaN,
//! and any other is multiplied by a scale and has an offset added. A format with words of its own
//! for this, such as GDAL's nodata or NIfTI's slope, puts them into CF's attributes first. The
//! dtypes are those that xarray gives.
//!
//! Decoding is an element-wise program, so it is fused into whatever reads the values.

use super::attributes::{Attribute, Attributes};
use crate::dtype::{DType, Kind, Scalar};
use crate::error::{Result, fail};
use crate::graph::{Function, Tensor};
use crate::kernel::arithmetic::{Binary, Comparison};
use crate::ops::cast::widen;

const SCALE: &str = "scale_factor";
const OFFSET: &str = "add_offset";
const UNSIGNED: &str = "_Unsigned";
/// The attribute that names the stored number of a missing value.
pub const FILL_VALUE: &str = "_FillValue";
const MISSING_VALUE: &str = "missing_value";
const VALID_MIN: &str = "valid_min";
const VALID_MAX: &str = "valid_max";
const VALID_RANGE: &str = "valid_range";
/// By this attribute xarray says that it has stored `bool` as `int8`.
const MEANT_DTYPE: &str = "dtype";

/// Every attribute that says something of how the values are stored.
#[rustfmt::skip]
pub const PACKING_ATTRIBUTES: [&str; 9] = [
    SCALE, OFFSET, UNSIGNED, FILL_VALUE, MISSING_VALUE, VALID_MIN, VALID_MAX, VALID_RANGE, MEANT_DTYPE,
];

/// The attributes whose own dtype bears on the values.
pub const TYPED_ATTRIBUTES: [&str; 5] = [SCALE, OFFSET, VALID_MIN, VALID_MAX, VALID_RANGE];

/// Each mark is one more comparison for every element.
const MOST_MARKS: usize = 64;

/// What marks a missing value besides the attributes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fill {
    /// What NetCDF leaves where nothing was written, unless a `_FillValue` names another number.
    NetcdfDefault,
    /// A number that the format keeps apart from the attributes. It stands for `_FillValue`.
    Mark(Scalar),
}

/// How the stored numbers of one array become its values.
#[derive(Debug, Clone)]
pub struct Packing {
    /// The stored dtype, with the sign that `_Unsigned` gives it.
    meant: DType,
    decoded: DType,
    /// A number of the dtype `meant` is missing if it compares so with one of these.
    missing: Vec<(Comparison, Scalar)>,
    scale: Option<Scalar>,
    offset: Option<Scalar>,
    /// The attributes that declare all this.
    attributes: Attributes,
    /// The mark that no attribute names, with where it comes from.
    implied: Option<(Fill, Attribute)>,
    declares_missing: bool,
}

impl Packing {
    /// The packing that the attributes of an array of `stored` numbers declare, if they declare one.
    /// Those that it applies are taken out, so that nobody applies them again. `label` is for errors.
    pub fn take(
        label: &str,
        stored: DType,
        attributes: &mut Attributes,
        fill: Option<Fill>,
    ) -> Result<Option<Self>> {
        if stored.kind() == Kind::Bool {
            return Ok(None);
        }
        let meant = with_declared_sign(stored, attributes);
        let as_meant = |number: Scalar| as_stored(number, stored, meant);
        let scale = single_number(label, attributes, SCALE)?;
        let offset = single_number(label, attributes, OFFSET)?;
        let is_scaled = scale.or(offset).is_some();
        let mut applied = vec![SCALE, OFFSET, UNSIGNED];

        let mut marks = Vec::new();
        for name in [FILL_VALUE, MISSING_VALUE] {
            if let Some(numbers) = attributes.get(name).and_then(Attribute::numbers) {
                let is_outweighed = name == FILL_VALUE && matches!(fill, Some(Fill::Mark(_)));
                marks.extend(numbers.into_iter().filter(|_| !is_outweighed));
                applied.push(name);
            }
        }
        let mut implied = None;
        if let Some(Fill::Mark(mark)) = fill {
            implied = Some(mark);
            marks.push(mark);
        }
        let declares_missing = !marks.is_empty();
        if marks.len() > MOST_MARKS {
            fail!(
                Limit,
                "{label} has over {MOST_MARKS} missing values; --stored gives the values as they are"
            );
        }
        let is_inexact = stored.kind() >= Kind::Float;
        marks.retain(|mark| is_inexact || !mark.is_nan());
        let has_nan = is_inexact || is_scaled || !marks.is_empty();
        // With the other sign, the default lies in the middle of the range, among real values.
        if fill == Some(Fill::NetcdfDefault)
            && attributes.get(FILL_VALUE).is_none()
            && (is_inexact || is_scaled)
            && meant == stored
        {
            implied = netcdf_default_fill(stored);
            marks.extend(implied);
        }
        let mut missing = Vec::new();
        for mark in marks.into_iter().filter_map(as_meant) {
            if !missing.contains(&(Comparison::Eq, mark)) {
                missing.push((Comparison::Eq, mark));
            }
        }
        if has_nan {
            let (limits, names) = valid_limits(attributes, stored);
            let as_test = |(comparison, limit)| Some((comparison, as_meant(limit)?));
            missing.extend(limits.into_iter().filter_map(as_test));
            applied.extend(names);
        }

        let decoded = match stored.kind() {
            Kind::Complex => stored,
            _ if is_scaled => scaled_dtype(stored, attributes),
            Kind::Float => stored,
            _ if has_nan && stored.width() <= 2 => DType::F32,
            _ if has_nan => DType::F64,
            _ if stored == DType::I8 && attributes.text(MEANT_DTYPE) == Some("bool") => {
                applied.push(MEANT_DTYPE);
                DType::Bool
            }
            _ => meant,
        };
        let packing = Self {
            meant,
            decoded,
            missing,
            scale,
            offset,
            attributes: attributes.take(&applied),
            implied: fill.zip(implied.map(|mark| Attribute::Numbers(stored, vec![mark]))),
            declares_missing,
        };
        Ok((!packing.attributes.0.is_empty() || implied.is_some()).then_some(packing))
    }

    /// Whether the file names a missing value, even if that is NaN itself.
    pub fn declares_missing(&self) -> bool {
        self.declares_missing
    }

    /// Whether another format should store the numbers as they are. Floats that only NetCDF's default
    /// fill keeps from being their own values are better stored decoded.
    pub fn is_worth_keeping(&self) -> bool {
        let has_default_fill = matches!(self.implied, Some((Fill::NetcdfDefault, _)));
        let marks = self.missing.iter().filter(|it| it.0 == Comparison::Eq);
        !has_default_fill || self.scale.or(self.offset).is_some() || marks.count() > 1
    }

    /// The attributes that declare the packing, as the file had them.
    pub fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// The attributes that declare the packing in a file that implies no mark, so that `_FillValue` has to
    /// name it.
    pub fn explicit_attributes(&self) -> Attributes {
        let mut attributes = self.attributes.clone();
        if let Some((_, mark)) = &self.implied {
            attributes.set(FILL_VALUE, mark.clone());
        }
        attributes
    }

    /// The attributes that declare the packing in NetCDF, where only NetCDF's own default fill goes without
    /// saying.
    pub fn attributes_for_netcdf(&self) -> Attributes {
        match self.implied {
            Some((Fill::NetcdfDefault, _)) => self.attributes.clone(),
            _ => self.explicit_attributes(),
        }
    }

    /// Whether the values are integers of 64 bits, which were rounded to `float64` only to make room for NaN.
    pub fn rounds_integers(&self) -> bool {
        matches!(self.meant, DType::I64 | DType::U64)
            && self.decoded == DType::F64
            && self.scale.or(self.offset).is_none()
    }

    /// Whether two packings give the same values for the same stored numbers.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.meant, self.decoded, self.scale, self.offset)
            == (other.meant, other.decoded, other.scale, other.offset)
            && self.missing == other.missing
    }

    /// The values that these stored numbers mean.
    pub fn decode(&self, stored: &Tensor) -> Tensor {
        let apply = |function, dtype, arguments: &[Tensor]| {
            Tensor::apply(function, dtype, arguments).expect("a number broadcasts to any shape")
        };
        let numbers = match self.meant == stored.dtype() {
            true => stored.clone(),
            false => stored.mapped(Function::Reinterpret, self.meant),
        };
        let mut values = widen(&numbers, self.decoded);
        for (operation, operand) in [(Binary::Mul, self.scale), (Binary::Add, self.offset)] {
            if let Some(operand) = operand {
                let arguments = [values, Tensor::scalar(self.decoded, operand)];
                values = apply(Function::Binary(operation), self.decoded, &arguments);
            }
        }
        let compared = widen(&numbers, self.meant.computed_as());
        for &(comparison, number) in &self.missing {
            let arguments = [compared.clone(), Tensor::scalar(compared.dtype(), number)];
            let is_missing = apply(Function::Compare(comparison), DType::Bool, &arguments);
            let nan = Tensor::scalar(self.decoded, Scalar::Float(f64::NAN));
            values = apply(Function::Select, self.decoded, &[is_missing, nan, values]);
        }
        values
    }
}

fn with_declared_sign(stored: DType, attributes: &Attributes) -> DType {
    let declared = attributes.get(UNSIGNED).map(Attribute::json);
    let is_unsigned =
        declared.and_then(|it| it.as_bool().or(it.as_str()?.to_lowercase().parse().ok()));
    let is_meant = |dtype: &DType| {
        [dtype.kind(), stored.kind()] == [Kind::Integer; 2]
            && Some(dtype.is_unsigned()) == is_unsigned
            && dtype.width() == stored.width()
    };
    DType::all().find(is_meant).unwrap_or(stored)
}

/// The element that a number in an attribute stands for, as the dtype `meant` reads it. `None` if no
/// element can equal it. A float is rounded, as it was when the file's writer stored it.
fn as_stored(number: Scalar, stored: DType, meant: DType) -> Option<Scalar> {
    let rounded = |dtype| Scalar::read(dtype, &number.to_bytes(dtype));
    if stored.kind() >= Kind::Float {
        let element = rounded(stored);
        return (!element.is_nan() && element.is_finite() == number.is_finite()).then_some(element);
    }
    let holds = |dtype: &DType| rounded(*dtype).compare(number).is_some_and(|it| it.is_eq());
    let dtype = [stored, meant].into_iter().find(holds)?;
    Some(Scalar::read(meant, &number.to_bytes(dtype)))
}

fn single_number(label: &str, attributes: &Attributes, name: &str) -> Result<Option<Scalar>> {
    match attributes.get(name).map(Attribute::numbers) {
        None => Ok(None),
        Some(Some(numbers)) if numbers.len() == 1 => Ok(Some(numbers[0])),
        Some(_) => fail!(
            Damaged,
            "{label} has a {name} that is not one number; --stored gives the values as they are"
        ),
    }
}

fn scaled_dtype(stored: DType, attributes: &Attributes) -> DType {
    let is_single = |name| {
        let attribute = attributes.get(name)?;
        Some(matches!(attribute, Attribute::Numbers(DType::F32, _)))
    };
    let is_wide_integer = stored.kind() == Kind::Integer && stored.width() == 4;
    match (is_single(SCALE), is_single(OFFSET)) {
        (Some(true), None) => DType::F32,
        (Some(true), Some(true)) if !is_wide_integer => DType::F32,
        _ => DType::F64,
    }
}

/// The comparisons by which a stored number is invalid, and the attributes that say so. A limit of
/// another type than the stored one is in unpacked units, or wrong. JSON has only kinds of number.
fn valid_limits(
    attributes: &Attributes,
    stored: DType,
) -> (Vec<(Comparison, Scalar)>, Vec<&'static str>) {
    let of_stored_type = |name| {
        let attribute = attributes.get(name)?;
        let numbers = attribute.numbers()?;
        let is_of_kind = |it: &Scalar| it.integer().is_some() == (stored.kind() == Kind::Integer);
        let fits = match attribute {
            Attribute::Numbers(dtype, _) => *dtype == stored,
            Attribute::Json(_) => numbers.iter().all(is_of_kind),
            _ => false,
        };
        (fits && stored.kind() != Kind::Complex).then_some(numbers)
    };
    if let Some(&[least, greatest]) = of_stored_type(VALID_RANGE).as_deref() {
        let limits = vec![(Comparison::Lt, least), (Comparison::Gt, greatest)];
        return (limits, vec![VALID_RANGE, VALID_MIN, VALID_MAX]);
    }
    let limit = |(comparison, name)| match of_stored_type(name)?[..] {
        [limit] => Some(((comparison, limit), name)),
        _ => None,
    };
    let ends = [(Comparison::Lt, VALID_MIN), (Comparison::Gt, VALID_MAX)];
    ends.into_iter().filter_map(limit).unzip()
}

/// `NC_FILL_BYTE` and its like, from `netcdf.h`. `None` for a dtype that NetCDF lacks.
pub fn netcdf_default_fill(dtype: DType) -> Option<Scalar> {
    Some(match dtype {
        DType::F32 | DType::F64 => Scalar::Float(9.969_209_968_386_869e36),
        DType::I8 => Scalar::Int(-127),
        DType::I16 => Scalar::Int(-32_767),
        DType::I32 => Scalar::Int(-2_147_483_647),
        DType::I64 => Scalar::Int(i64::MIN + 2),
        DType::U8 | DType::U16 | DType::U32 => Scalar::UInt(dtype.bounds().1 as u64),
        DType::U64 => Scalar::UInt(u64::MAX - 1),
        _ => return None,
    })
}
