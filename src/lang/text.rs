//! Objects as text: `str`, `repr`, formats such as `>8.3f`, and the `%` operator.

use super::object::{DictPart, Object, check_item_count};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::Engine;
use crate::error::{Result, error, fail};
use crate::graph::Tensor;
use crate::ops::number::Number;

/// A larger array is shown by its corners.
const MOST_SHOWN_ELEMENTS: usize = 1000;
const EDGE: usize = 3;
/// Deeper lists are shown as `...`. One may hold itself.
const MOST_DEPTH: usize = 32;
/// Of a width or a precision.
const MOST_COLUMNS: usize = 10_000;

/// Python's `str`.
pub fn plain(engine: &Engine, object: &Object) -> Result<String> {
    match object {
        Object::Text(text) => Ok(text.to_string()),
        Object::DType(dtype) => Ok(dtype.to_string()),
        _ if let Some(tensor) = object.tensor() => of_array(engine, &tensor, 1),
        other => repr(engine, other),
    }
}

/// Python's `repr`.
pub fn repr(engine: &Engine, object: &Object) -> Result<String> {
    repr_within(engine, object, 0)
}

/// The object that a field formats, given what follows its `!`: `r`, `s` or nothing.
pub fn converted(engine: &Engine, object: Object, conversion: &str) -> Result<Object> {
    match conversion {
        "" => Ok(object),
        "s" => plain(engine, &object).map(Object::from),
        "r" => repr(engine, &object).map(Object::from),
        _ => fail!("a field's conversion is !s or !r"),
    }
}

fn repr_within(engine: &Engine, object: &Object, depth: usize) -> Result<String> {
    let inner = |it: &Object| repr_within(engine, it, depth + 1);
    let joined = |parts: &mut dyn Iterator<Item = Result<String>>| {
        let mut text = String::new();
        for (at, part) in parts.enumerate() {
            text.extend([if at > 0 { ", " } else { "" }, &part?]);
            check_item_count(text.len())?;
        }
        Result::<_>::Ok(text)
    };
    Ok(match object {
        _ if depth > MOST_DEPTH => "...".into(),
        Object::None => "None".into(),
        Object::Ellipsis => "Ellipsis".into(),
        &Object::Number(Number::Int(whole)) => whole.to_string(),
        &Object::Number(number) => of_scalar(number.scalar(), DType::F64),
        Object::Text(text) => {
            let escaped = text
                .replace('\\', "\\\\")
                .replace('\n', "\\n")
                .replace('\t', "\\t");
            match text.contains('\'') && !text.contains('"') {
                true => format!("\"{escaped}\""),
                false => format!("'{}'", escaped.replace('\'', "\\'")),
            }
        }
        Object::DType(dtype) => format!("dtype('{dtype}')"),
        Object::Class(class) => format!("<class '{}'>", class.name()),
        _ if let Some(dtype) = object.scalar_dtype() => {
            let value = plain(engine, object)?;
            match dtype {
                DType::Bool => format!("np.{value}_"),
                _ => format!("np.{dtype}({})", value.trim_matches(['(', ')'])),
            }
        }
        _ if let Some(tensor) = object.tensor() => {
            format!("array({})", of_array(engine, &tensor, 7)?)
        }
        Object::Range([start, stop, 1]) => format!("range({start}, {stop})"),
        Object::Range([start, stop, step]) => format!("range({start}, {stop}, {step})"),
        Object::Items(items) if items.values.len() == 1 => {
            format!("({},)", inner(&items.values[0])?)
        }
        Object::Items(items) => format!("({})", joined(&mut items.values.iter().map(inner))?),
        Object::List(list) => format!("[{}]", joined(&mut list.borrow().iter().map(inner))?),
        Object::Record(_) if let Some(list @ Object::List(_)) = object.record_items() => {
            format!("deque({})", inner(&list)?)
        }
        Object::Set(set) if set.borrow().len() == 0 => "set()".into(),
        Object::Set(set) => format!(
            "{{{}}}",
            joined(&mut set.borrow().members().iter().map(inner))?
        ),
        Object::Dict(dict) => {
            let entry =
                |[key, value]: &[Object; 2]| Ok(format!("{}: {}", inner(key)?, inner(value)?));
            format!("{{{}}}", joined(&mut dict.borrow().entries().map(entry))?)
        }
        Object::Entries(dict, DictPart::Keys) => {
            format!(
                "dict_keys([{}])",
                joined(&mut dict.borrow().entries().map(|[key, _]| inner(key)))?
            )
        }
        other => format!("<{}>", other.described()),
    })
}

/// The shortest digits that identify a float in its dtype, laid out as Python does.
fn of_float(real: f64, dtype: DType) -> String {
    let shortest = Scalar::Float(real).shortest_text(dtype);
    let real: f64 = shortest.parse().unwrap_or(real);
    match real.abs() {
        _ if !real.is_finite() => shortest,
        0.0 | 1e-4..1e16 if real.fract() == 0.0 => format!("{real}.0"),
        1e-4..1e16 => real.to_string(),
        _ => with_padded_exponent(&format!("{real:e}")),
    }
}

/// Python's `1e-07` for Rust's `1e-7`.
fn with_padded_exponent(text: &str) -> String {
    let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
    format!("{digits}e{:+03}", exponent.parse().unwrap_or(0))
}

fn of_scalar(value: Scalar, dtype: DType) -> String {
    let part = |real| of_float(real, dtype.component());
    match value {
        Scalar::Bool(flag) => Number::Bool(flag).to_string(),
        Scalar::Complex(real, imaginary) if real.to_bits() == 0 => {
            format!("{}j", part(imaginary).trim_end_matches(".0"))
        }
        Scalar::Complex(..) => format!(
            "({})",
            value.text_with(|it| part(it).trim_end_matches(".0").into())
        ),
        _ => value.text_with(part),
    }
}

/// Nested brackets, in which each line after the first is indented by so many columns.
fn of_array(engine: &Engine, tensor: &Tensor, indent: usize) -> Result<String> {
    fn rows(engine: &Engine, a: &Tensor, indent: usize, is_cut: bool) -> Result<String> {
        let (len, mut parts) = (a.shape()[0], Vec::new());
        let ranges = match is_cut && len > 2 * EDGE {
            true => vec![0..EDGE, len - EDGE..len],
            false => Vec::from_iter(std::iter::once(0..len)),
        };
        for range in ranges {
            parts.extend((range.start > 0).then(|| "...".to_owned()));
            if a.rank() == 1 {
                let values = a.narrowed(0, range).scalars(engine)?;
                parts.extend(values.into_iter().map(|it| of_scalar(it, a.dtype())));
                continue;
            }
            for at in range {
                let row = a.narrowed(0, at..at + 1).reshaped(&a.shape()[1..]);
                parts.push(rows(engine, &row, indent + 1, is_cut)?);
            }
        }
        let gap = if a.rank() == 1 {
            " ".into()
        } else {
            format!("\n{:indent$}", "")
        };
        let text = format!("[{}]", parts.join(&gap));
        check_item_count(text.len()).map(|()| text)
    }
    match tensor.rank() {
        0 => Ok(of_scalar(tensor.scalars(engine)?[0], tensor.dtype())),
        _ if tensor.count() == 0 => Ok("[]".into()),
        _ if tensor.count() > MOST_SHOWN_ELEMENTS => rows(engine, tensor, indent, true),
        _ => rows(engine, &tensor.clone().collected(engine)?, indent, false),
    }
}

/// `[[fill]align][sign][#][0][width][,][.precision][type]`.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    /// Whether `#` asks for `0x` or its like.
    shows_base: bool,
    is_zero_padded: bool,
    width: usize,
    separator: Option<char>,
    precision: Option<usize>,
    presentation: Option<char>,
}

impl Spec {
    fn parse(text: &str) -> Option<Self> {
        fn one_of(rest: &mut &str, choices: &str) -> Option<char> {
            let first = rest.chars().next().filter(|&c| choices.contains(c))?;
            *rest = &rest[1..];
            Some(first)
        }
        fn number(rest: &mut &str) -> Option<usize> {
            let digits;
            (digits, *rest) = rest.split_at(
                rest.find(|c: char| !c.is_ascii_digit())
                    .unwrap_or(rest.len()),
            );
            let value = if digits.is_empty() {
                0
            } else {
                digits.parse().ok()?
            };
            (value <= MOST_COLUMNS).then_some(value)
        }
        let mut chars = text.chars();
        let fill = chars
            .next()
            .filter(|_| chars.as_str().starts_with(['<', '>', '^', '=']));
        let rest = &mut if fill.is_some() { chars.as_str() } else { text };
        let spec = Self {
            fill,
            align: one_of(rest, "<>^="),
            sign: one_of(rest, "+- "),
            shows_base: one_of(rest, "#").is_some(),
            is_zero_padded: one_of(rest, "0").is_some(),
            width: number(rest)?,
            separator: one_of(rest, ",_"),
            precision: match one_of(rest, ".") {
                Some(_) => Some(number(rest)?),
                None => None,
            },
            presentation: one_of(rest, "sdbxXofFeEgG%"),
        };
        (rest.is_empty() && (spec.has_other_base() || !spec.shows_base)).then_some(spec)
    }

    fn has_other_base(&self) -> bool {
        matches!(self.presentation, Some('b' | 'o' | 'x' | 'X'))
    }

    /// The digits with the separator among those of the whole part. Zeros that pad a number to its width,
    /// of which the sign has `taken` some, are grouped too.
    fn grouped(&self, mut digits: String, taken: usize) -> String {
        let Some(separator) = self.separator else {
            return digits;
        };
        let (group, radix) = if self.has_other_base() {
            (4, 16)
        } else {
            (3, 10)
        };
        let mut whole = digits
            .find(|c: char| !c.is_digit(radix))
            .unwrap_or(digits.len());
        let pads_with_zeros = match (self.fill, self.align) {
            (None, None | Some('=')) => self.is_zero_padded,
            other => other == (Some('0'), Some('=')),
        };
        while pads_with_zeros
            && whole > 0
            && taken + digits.len() + (whole - 1) / group < self.width
        {
            digits.insert(0, '0');
            whole += 1;
        }
        for at in (1..whole).rev().skip(group - 1).step_by(group) {
            digits.insert(at, separator);
        }
        digits
    }

    fn padded(&self, sign: &str, body: &str, usual: char) -> String {
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        let fill = self
            .fill
            .unwrap_or(if self.is_zero_padded { '0' } else { ' ' });
        let pad = |count| fill.to_string().repeat(count);
        let usual = if self.is_zero_padded && usual == '>' {
            '='
        } else {
            usual
        };
        match self.align.unwrap_or(usual) {
            '<' => [sign, body, &pad(missing)].concat(),
            '^' => [&pad(missing / 2), sign, body, &pad(missing - missing / 2)].concat(),
            '=' => [sign, &pad(missing), body].concat(),
            _ => [&pad(missing), sign, body].concat(),
        }
    }

    /// The digits of a number's magnitude.
    fn digits(&self, number: Number) -> Option<String> {
        let (size, precision) = (number.complex().re.abs(), self.precision.unwrap_or(6));
        let digits = match (self.presentation, number.integer().map(i128::unsigned_abs)) {
            _ if number.kind() == Kind::Complex => return None,
            (None | Some('d'), Some(whole)) => whole.to_string(),
            (Some('b'), Some(whole)) => format!("{whole:b}"),
            (Some('o'), Some(whole)) => format!("{whole:o}"),
            (Some('x' | 'X'), Some(whole)) => format!("{whole:x}"),
            (Some('s' | 'd' | 'b' | 'o' | 'x' | 'X'), _) => return None,
            (Some('%'), _) if !size.is_finite() => of_float(size, DType::F64) + "%",
            _ if !size.is_finite() => of_float(size, DType::F64),
            (None, _) if self.precision.is_none() => of_float(size, DType::F64),
            (Some('f' | 'F'), _) => format!("{size:.precision$}"),
            (Some('%'), _) => format!("{:.precision$}%", size * 100.0),
            (Some('e' | 'E'), _) => with_padded_exponent(&format!("{size:.precision$e}")),
            (general, _) => {
                let decimals = precision.max(1) - 1;
                let scientific = format!("{size:.decimals$e}");
                let (mantissa, exponent) = scientific.split_once('e')?;
                let exponent: isize = exponent.parse().ok()?;
                let trimmed = |text: &str| match text.contains('.') {
                    true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
                    false => text.into(),
                };
                let greatest = decimals as isize - isize::from(general.is_none());
                if !(-4..=greatest).contains(&exponent) {
                    with_padded_exponent(&format!("{}e{exponent}", trimmed(mantissa)))
                } else {
                    let fixed = trimmed(&format!(
                        "{size:.*}",
                        (decimals as isize - exponent) as usize
                    ));
                    let lacks_point = general.is_none() && !fixed.contains('.');
                    fixed + if lacks_point { ".0" } else { "" }
                }
            }
        };
        Some(match self.presentation {
            Some('X' | 'E' | 'F' | 'G') => digits.to_uppercase(),
            _ => digits,
        })
    }
}

/// Python's `format`.
pub fn formatted(engine: &Engine, object: &Object, spec: &str) -> Result<String> {
    if spec.is_empty() {
        // NumPy formats a single value as the Python number that it equals.
        return match object.shape() {
            Some([]) if object.tensor().is_some() => {
                plain(engine, &object.to_number(engine)?.into())
            }
            _ => plain(engine, object),
        };
    }
    let misfit = || error!("the format '{spec}' does not suit {}", object.described());
    let parsed = Spec::parse(spec).ok_or_else(misfit)?;
    if let (Object::Text(text), None | Some('s')) = (object, parsed.presentation) {
        let cut: String = text
            .chars()
            .take(parsed.precision.unwrap_or(usize::MAX))
            .collect();
        return Ok(parsed.padded("", &cut, '<'));
    }
    let number = object.to_number(engine)?;
    let real = number.complex().re;
    let sign = match parsed.sign {
        _ if real.is_sign_negative() && !real.is_nan() => "-",
        Some('+') => "+",
        Some(' ') => " ",
        _ => "",
    };
    let lead = match parsed.presentation.filter(|_| parsed.shows_base) {
        Some(base) => format!("{sign}0{base}"),
        None => sign.into(),
    };
    let digits = parsed.digits(number).ok_or_else(misfit)?;
    Ok(parsed.padded(&lead, &parsed.grouped(digits, lead.len()), '>'))
}

/// `template % values`.
pub fn interpolated(engine: &Engine, template: &str, values: &Object) -> Result<String> {
    let mut values = values
        .as_sequence()
        .unwrap_or(std::slice::from_ref(values))
        .iter();
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, field)) = rest.split_once('%') {
        text += before;
        let Some(end) = field.find(|c: char| c.is_ascii_alphabetic() || c == '%') else {
            fail!("the string ends within a '%' field");
        };
        let (options, letter) = (&field[..end], &field[end..=end]);
        rest = &field[end + 1..];
        if letter == "%" {
            text.push('%');
            continue;
        }
        let Some(value) = values.next() else {
            fail!("the string has more '%' fields than there are values");
        };
        let (value, letter) = match letter {
            "s" => (plain(engine, value)?.into(), "s"),
            "r" => (repr(engine, value)?.into(), "s"),
            "d" | "i" => (Number::Int(value.to_whole(engine)?).into(), "d"),
            _ => (value.clone(), letter),
        };
        let size = options.trim_start_matches(['-', '+', ' ', '#', '0']);
        let has_flag = |flag: &&str| options[..options.len() - size.len()].contains(*flag);
        let flag_among = |flags: &[&'static str]| flags.iter().copied().find(has_flag);
        if size.contains('.') && "dxXo".contains(letter) {
            fail!(
                Unsupported,
                "an integer takes no precision; '%03d' pads one"
            );
        }
        let (sign, base) = (flag_among(&["+", " "]), flag_among(&["#"]));
        let parts = match (flag_among(&["-", "0"]), letter) {
            (Some("-"), _) => [Some("<"), sign, base],
            (_, "s") => [Some(">"), None, None],
            (zero, _) => [sign, base, zero],
        };
        let spec = String::from_iter(parts.into_iter().flatten()) + size + letter;
        text += &formatted(engine, &value, &spec)?;
        check_item_count(text.len())?;
    }
    if values.next().is_some() {
        fail!("there are more values than the string has '%' fields");
    }
    Ok(text + rest)
}
