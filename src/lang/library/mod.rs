//! The functions that are written in the language itself.
//!
//! Each file beside this one holds definitions for one module. Nothing is parsed until a script
//! names it, and then only that definition. A line `name = value` gives a constant, or a second name
//! to a function of any module. A line such as `@method` before a `def` is a [`DefinitionMark`].
//!
//! A definition sees Python's built-ins, then its own module, then NumPy, all without a prefix. Its
//! array arguments have no labels, unless it is marked `@labelled`. Where Rust has a function of the same name, that one is called if
//! the arguments fit it. A signature takes one line, and has only the parameters that are implemented.
//!
//! Two functions stand in for classes and `yield`. `_record(...)` makes an [`Object::Record`] of its
//! keywords, and `_generated(step)` an iterator that calls `step()` for each item: that gives the item in a
//! tuple of one, or `None` at the end.
//!
//! [`Object::Record`]: super::object::Object::Record

use memchr::memmem;

/// Each file with its module. A type's methods are a module too.
const FILES: &[(&str, &str)] = &[
    ("builtins", include_str!("builtins.py")),
    ("math", include_str!("math.py")),
    ("str", include_str!("str.py")),
    ("list", include_str!("list.py")),
    ("dict", include_str!("dict.py")),
    ("set", include_str!("set.py")),
    ("Counter", include_str!("standard/counter.py")),
    ("OrderedDict", include_str!("standard/ordered_dict.py")),
    ("bisect", include_str!("standard/bisect.py")),
    ("cmath", include_str!("standard/cmath.py")),
    ("collections", include_str!("standard/collections.py")),
    ("copy", include_str!("standard/copy.py")),
    ("functools", include_str!("standard/functools.py")),
    ("heapq", include_str!("standard/heapq.py")),
    ("itertools", include_str!("standard/itertools.py")),
    ("operator", include_str!("standard/operator.py")),
    ("string", include_str!("standard/string.py")),
    ("sys", include_str!("standard/sys.py")),
    ("sys.float_info", include_str!("standard/float_info.py")),
    ("sys.stdout", include_str!("standard/stream.py")),
    ("typing", include_str!("standard/typing.py")),
    ("warnings", include_str!("standard/warnings.py")),
    ("complex_order", include_str!("complex_order.py")),
    ("ufunc", include_str!("ufunc.py")),
    ("ndarray", include_str!("ndarray.py")),
    ("numpy", include_str!("elementwise.py")),
    ("numpy", include_str!("arrays.py")),
    ("numpy", include_str!("indexing.py")),
    ("numpy", include_str!("statistics.py")),
    ("numpy", include_str!("polynomials.py")),
    ("numpy.linalg", include_str!("linalg.py")),
    ("numpy.testing", include_str!("testing.py")),
    ("numpy.fft", include_str!("fft.py")),
    ("scipy.fftpack", include_str!("scipy/fftpack.py")),
    ("scipy.integrate", include_str!("scipy/integrate.py")),
    ("scipy.linalg", include_str!("scipy/linalg.py")),
    ("scipy.ndimage", include_str!("scipy/ndimage.py")),
    ("scipy.ndimage", include_str!("scipy/measurements.py")),
    ("scipy.signal", include_str!("scipy/signal.py")),
    ("scipy.signal", include_str!("scipy/convolution.py")),
    ("scipy.signal", include_str!("scipy/peaks.py")),
    ("scipy.signal.windows", include_str!("scipy/windows.py")),
    ("scipy.spatial.distance", include_str!("scipy/distance.py")),
    ("scipy.special", include_str!("scipy/special.py")),
];

/// What a line before a definition says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DefinitionMark {
    /// `@ufunc`: element-wise, with `out=`, `where=` and the methods of ufuncs.
    Ufunc,
    /// `@method`: `a.name(...)` means `name(a, ...)`.
    Method,
    /// `@indexed`: it is called with brackets, as `r_[1, 2]` is.
    Indexed,
    /// `@labelled`: its arguments keep their labels.
    Labelled,
}

/// The text of one function, from its `def` on.
#[derive(Clone, Copy)]
pub struct FunctionText {
    pub text: &'static str,
    pub mark: Option<DefinitionMark>,
}

impl FunctionText {
    /// The definition whose `def` is at a byte of a file.
    fn at(file: &'static str, start: usize) -> Self {
        let (before, rest) = file.split_at(start);
        let mark = match before.lines().next_back() {
            Some("@ufunc") => Some(DefinitionMark::Ufunc),
            Some("@method") => Some(DefinitionMark::Method),
            Some("@indexed") => Some(DefinitionMark::Indexed),
            Some("@labelled") => Some(DefinitionMark::Labelled),
            _ => None,
        };
        let mut line_starts = rest.match_indices('\n').map(|(at, _)| at + 1);
        let end = line_starts.find(|&at| !rest[at..].starts_with([' ', '\n']));
        Self {
            text: &rest[..end.unwrap_or(rest.len())],
            mark,
        }
    }

    /// Whether the function sees the labels of its arguments.
    pub fn takes_labels(self) -> bool {
        self.mark == Some(DefinitionMark::Labelled)
    }

    /// The name and the parameters, which take one line.
    pub fn signature(self) -> &'static str {
        let line = self.text.lines().next().unwrap_or_default();
        line.trim_start_matches("def ").trim_end_matches(':')
    }
}

fn files_of(module: &str) -> impl Iterator<Item = &'static str> {
    FILES
        .iter()
        .filter(move |(own, _)| *own == module)
        .map(|&(_, file)| file)
}

/// The first file of a module with a line that begins so, and the byte at which that line begins.
fn find_line(module: &str, start: &str) -> Option<(&'static str, usize)> {
    let needle = format!("\n{start}");
    files_of(module)
        .find_map(|file| Some((file, memmem::find(file.as_bytes(), needle.as_bytes())? + 1)))
}

/// The `def` of a name in a module.
pub fn definition(module: &str, name: &str) -> Option<FunctionText> {
    find_line(module, &format!("def {name}(")).map(|(file, start)| FunctionText::at(file, start))
}

/// The text after `name = ` in a module: a literal, or a name that may have a module's path before it.
pub fn assigned_value(module: &str, name: &str) -> Option<&'static str> {
    let (file, start) = find_line(module, &format!("{name} = "))?;
    Some(file[start..].lines().next()?.split_once(" = ")?.1)
}

/// All the definitions of a module.
pub fn definitions(module: &str) -> impl Iterator<Item = FunctionText> {
    files_of(module).flat_map(|file| {
        file.match_indices("\ndef ")
            .map(move |(at, _)| FunctionText::at(file, at + 1))
    })
}

/// Whether the text of an assigned value is a name, and not a literal.
pub fn is_alias(value: &str) -> bool {
    value.starts_with(char::is_lowercase)
}

/// Each second name of a module, with the first.
pub fn aliases(module: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let pairs = files_of(module)
        .flat_map(str::lines)
        .filter_map(|line| line.split_once(" = "));
    pairs.filter(|(name, value)| crate::lang::syntax::is_name(name) && is_alias(value))
}
