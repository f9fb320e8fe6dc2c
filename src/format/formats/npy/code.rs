//! NumPy's codes for dtypes.

use crate::dtype::{ByteOrder, DType};
use crate::phrases::quoted;

/// Reads NumPy's spelling of a dtype, such as `<f4`, `d` or `int16`.
pub fn parse_code(code: &str) -> Option<(DType, ByteOrder)> {
    let order = if code.starts_with(['>', '!']) {
        ByteOrder::Big
    } else {
        ByteOrder::Little
    };
    let bare = code.strip_prefix(['<', '>', '=', '|', '!']).unwrap_or(code);
    let sized = match bare {
        "?" | "bool_" => "b1",
        "b" | "byte" => "i1",
        "B" | "ubyte" => "u1",
        "h" | "short" => "i2",
        "H" | "ushort" => "u2",
        "i" | "intc" => "i4",
        "I" | "uintc" => "u4",
        "l" | "q" | "p" | "n" | "int" | "int_" | "intp" | "long" | "longlong" => "i8",
        "L" | "Q" | "P" | "N" | "uint" | "uintp" | "ulong" | "ulonglong" => "u8",
        "e" | "half" => "f2",
        "f" | "single" => "f4",
        "d" | "float" | "double" => "f8",
        "F" | "csingle" => "c8",
        "D" | "complex" | "cdouble" => "c16",
        other => other,
    };
    DType::all()
        .find(|dtype| dtype.code() == Some(sized) || dtype.name() == sized)
        .map(|dtype| (dtype, order))
}

/// What the elements of a dtype that cannot be computed on are, in words that follow "holds".
pub fn unsupported_name(code: &str) -> String {
    let what = match code.trim_start_matches(['<', '>', '=', '|']).chars().next() {
        _ if code == "record" => return "a record (structured) array".into(),
        Some('O') => "pickled Python objects",
        Some('U' | 'S' | 'a' | 'T') => "strings",
        Some('M' | 'm') => "dates or durations",
        Some('V') => "opaque bytes",
        Some('f' | 'g' | 'c' | 'G') => "long doubles",
        _ => "an unknown dtype",
    };
    format!("{what} ({})", quoted(code.as_bytes()))
}
