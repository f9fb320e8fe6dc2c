//! What a name stands for in each module: a function, a constant, a type or another module.
//!
//! A function may have several forms: for arrays with labels, in Rust, and in the library. All are
//! gathered into one [`Builtin`] when a script first names it.

use std::any::Any;
use std::collections::HashMap;
use std::f64::consts;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use super::call::NativeFunction;
use super::convert::dtype_of_name;
use super::library::{self, DefinitionMark, FunctionText};
use super::object::{Class, NamedBuiltin, Object};
use super::syntax::tree::{Infix, Parameter};
use super::syntax::{self, SyntaxTree};
use super::{functions, labelled, python, quick};
use crate::dtype::{DType, Kind, Scalar};
use crate::engine::{Engine, lock};
use crate::error::{Error, Result, error};
use crate::labels::Effect;
use crate::ops::elementwise::{Binary, Comparison, Unary};
use crate::ops::number::Number;
use crate::phrases::closest;

/// The modules that can be imported.
#[rustfmt::skip]
const MODULES: &[&str] = &[
    "bisect", "builtins", "cmath", "collections", "copy", "functools", "heapq", "itertools", "math",
    "operator", "string", "sys", "sys.float_info", "sys.stdout", "time", "typing", "warnings",
    "numpy", "numpy.fft", "numpy.lib", "numpy.linalg", "numpy.testing",
    "scipy", "scipy.fftpack", "scipy.integrate", "scipy.linalg", "scipy.ndimage", "scipy.signal",
    "scipy.signal.windows", "scipy.spatial", "scipy.spatial.distance", "scipy.special",
];

/// Further modules that can be imported, each with the one whose members it has.
const BORROWERS: &[(&str, &str)] = &[
    ("collections.abc", "typing"),
    ("numpy.lib.stride_tricks", "numpy"),
    ("numpy.typing", "typing"),
    ("scipy.fft", "numpy.fft"),
    ("sys.stderr", "sys.stdout"),
    ("timeit", "time"),
];

/// The names for annotations, which are never checked. Each stands for the module `typing` itself.
const ANNOTATIONS: &str = "Any ArrayLike Callable DTypeLike DefaultDict Deque Dict Final Generator \
    Hashable Iterable Iterator List Literal Mapping NDArray Optional Sequence Set Tuple Type TypeAlias Union";

/// The functions other than ufuncs that take `out` by position, after so many other arguments.
#[rustfmt::skip]
const OUT_POSITIONS: &[(usize, &[&str])] = &[
    (2, &["all", "any", "argmax", "argmin", "around", "choose", "concatenate", "dot", "matmul", "median", "nanmax", "nanmin", "outer", "ptp", "round", "stack"]),
    (3, &["clip", "compress", "cumprod", "cumsum", "mean", "nanmean", "nansum", "std", "take", "var"]),
];

/// The library's module with the forms of `max`, `sort`, `less` and their like for complex values.
pub const COMPLEX_ORDER: &str = "complex_order";

/// The built-ins that are NumPy's for an array, in a script without an import.
const SHARED_NAMES: [&str; 8] = ["sum", "min", "max", "round", "abs", "any", "all", "pow"];

/// The functions of `scipy.special` that need no prefix in a script without an import.
pub const BARE_SPECIAL: [&str; 5] = ["softmax", "log_softmax", "logsumexp", "erf", "expit"];

/// What to do instead of calling the functions that are left out on purpose.
#[rustfmt::skip]
const ELSEWHERE: &[(&[&str], &str)] = &[
    (&["load", "loadtxt", "genfromtxt", "fromfile", "memmap", "open"], "a script opens no files; drop this line, and name the file after the script, as in w=w.npy"),
    (&["save", "savez", "savetxt", "tofile"], "a script writes no files; the last value is the result, and -o PATH writes it"),
    (&["random"], "'tensor random -o r.npy' makes random numbers, though not NumPy's; give them as r=r.npy, and argsort(r) is a shuffle"),
    (&["matplotlib", "pyplot", "pylab"], "a script draws nothing; 'then plot' draws its result"),
    (&["ma"], "there are no masked arrays; put NaN in with where(), and use nanmean() and its like"),
    (&["matrix", "mat", "asmatrix"], "there is no matrix type; use an array, and '@' for its products"),
    (&["polynomial"], "there are only polyfit(), polyval() and their like, which put the highest power first"),
    (&["ffill", "bfill", "interpolate_na"], "gaps are not filled from their neighbours; fillna() puts a value in them"),
    (&["xarray", "xr"], "an array from a dataset has xarray's methods without it; for the rest write np.where(), np.concatenate() and their like"),
    (&["emath"], "give the function complex values, as in sqrt(x + 0j)"),
    (&["trapz"], "NumPy 2 calls it trapezoid"),
    (&["in1d"], "NumPy 2 calls it isin"),
    (&["product"], "NumPy 2 calls it prod"),
    (&["NaN", "NAN"], "NumPy 2 calls it nan"),
    (&["Inf", "Infinity", "infty"], "NumPy 2 calls it inf"),
    (&["tqdm"], "drop it, and loop over its argument"),
    (&["sigmoid"], "write expit(x)"),
    (&["relu"], "write maximum(x, 0)"),
    (&["clamp"], "write clip(x, low, high)"),
    (&["cat"], "write concatenate([a, b])"),
    (&["norm"], "write linalg.norm(x)"),
    (&["unsqueeze"], "write expand_dims(x, axis)"),
    (&["permute"], "write transpose(x, axes)"),
    (&["to", "type", "half", "float", "double", "long"], "write x.astype(dtype)"),
];

/// Gives a function's result for plain positional arguments, or else `None`.
type Shortcut = fn(&Engine, &[Object]) -> Option<Object>;

/// A function in Rust, with its signature parsed.
pub struct Overload {
    pub function: &'static NativeFunction,
    pub parameters: Vec<Parameter>,
    defaults: Vec<&'static str>,
}

/// A function under one name, in all its forms.
pub struct Builtin {
    pub module: &'static str,
    pub name: String,
    /// Tried first if the first argument has labels.
    pub labelled: Vec<Overload>,
    pub overloads: Vec<Overload>,
    /// Called if the arguments fit no overload.
    pub source: Option<FunctionText>,
    program: OnceLock<Result<Arc<SyntaxTree>>>,
    pub shortcut: Option<Shortcut>,
    /// How many inputs a ufunc has.
    pub ufunc_inputs: Option<usize>,
    /// How many arguments stand before an `out` that is given by position.
    pub out_position: Option<usize>,
    /// The form that is called if an argument is complex.
    pub for_complex: Option<&'static Self>,
    /// What an element-wise function does to labelled values.
    pub effect: Option<Effect>,
    /// NumPy's namesake, which is meant if the first argument is an array.
    pub for_arrays: Option<&'static Self>,
}

impl NamedBuiltin for Builtin {
    fn name(&self) -> &str {
        &self.name
    }
}

/// The function behind an `Object::Builtin`.
pub fn builtin(named: &'static dyn NamedBuiltin) -> &'static Builtin {
    let any: &dyn Any = named;
    any.downcast_ref()
        .expect("only the catalogue makes such objects")
}

impl Overload {
    fn of(function: &'static NativeFunction) -> Self {
        let (parameters, defaults) = function.parameters().unzip();
        Self {
            function,
            parameters,
            defaults,
        }
    }

    /// The default of the parameter of this number.
    pub fn default(&self, number: usize) -> Object {
        literal(self.defaults[number])
    }
}

/// The value of a default in a signature, or of a constant in the library.
fn literal(text: &str) -> Object {
    match text {
        "None" => Object::None,
        "..." => Object::Ellipsis,
        "float" => Object::Class(Class::Float),
        "True" | "False" => (text == "True").into(),
        _ if let Ok(whole) = text.parse::<i64>() => whole.into(),
        _ if let Ok(real) = text.parse::<f64>() => real.into(),
        _ => text.trim_matches('\'').into(),
    }
}

impl Builtin {
    fn gather(module: &'static str, name: &str) -> Option<Self> {
        let is_method = module == "ndarray";
        let (mut own, mut source) = (natives(module, name), library::definition(module, name));
        let (of_numpy, in_numpy) = match is_method {
            true => (natives("numpy", name), library::definition("numpy", name)),
            false => (Vec::new(), None),
        };
        let is_shared = of_numpy.iter().any(|it| it.is_method)
            || in_numpy.is_some_and(|it| it.mark == Some(DefinitionMark::Method));
        let is_numpys_method = is_shared && own.is_empty() && source.is_none();
        let is_numpys = module == "numpy" || is_numpys_method;
        if is_numpys_method {
            (own, source) = (of_numpy, in_numpy);
        }
        // A method that works in place has no rule for labels.
        let labelled =
            labelled::candidates(name, is_method).filter(|_| module == "numpy" || is_method);
        let labelled = Vec::from_iter(labelled.map(Overload::of));
        let is_among = |table: &[NativeFunction]| {
            own.iter()
                .any(|&it| table.iter().any(|row| row.signature == it.signature))
                && module != "math"
        };
        let is_ufunc = is_among(functions::UFUNCS)
            || is_among(functions::SPECIAL)
            || source.is_some_and(|it| it.mark == Some(DefinitionMark::Ufunc));
        let signature = own
            .first()
            .map(|it| it.signature)
            .or(source.map(FunctionText::signature));
        let effect = match labelled::preserves_values(name) {
            true => Effect::Preserves,
            false => Effect::Computes,
        };
        let ufunc_inputs = signature
            .filter(|_| is_ufunc)
            .map(|it| it.split(',').count());
        let out_row = OUT_POSITIONS
            .iter()
            .find(|(_, names)| is_numpys && names.contains(&name));
        (signature.is_some() || !labelled.is_empty()).then(|| Self {
            module,
            name: name.into(),
            labelled,
            source,
            program: OnceLock::new(),
            shortcut: shortcut(module, name),
            ufunc_inputs,
            out_position: ufunc_inputs.or(out_row.map(|&(position, _)| position)),
            for_complex: is_numpys.then(|| function(COMPLEX_ORDER, name)).flatten(),
            effect: (is_ufunc || is_among(functions::ELEMENTWISE)).then_some(effect),
            for_arrays: None,
            overloads: own.iter().copied().map(Overload::of).collect(),
        })
    }

    /// Whether the function is NumPy's or SciPy's.
    pub fn is_numeric(&self) -> bool {
        is_numeric_module(self.module)
    }

    /// Whether a lone integer is only ever a length, an order or another setting to the function, so that
    /// its dtype has no part in the result.
    pub fn takes_integers_as_settings(&self) -> bool {
        let modules = [
            "numpy.fft",
            "scipy.fftpack",
            "scipy.ndimage",
            "scipy.signal",
        ];
        modules.iter().any(|it| self.module.starts_with(it))
    }

    /// The parsed text of the function's definition in the library.
    pub fn program(&self, source: FunctionText) -> Result<Arc<SyntaxTree>> {
        let parse = || syntax::parse(source.text, &[]).map(Arc::new);
        self.program.get_or_init(parse).clone()
    }
}

/// Whether a module is a part of NumPy or SciPy.
#[inline]
pub fn is_numeric_module(module: &str) -> bool {
    matches!(module, "ndarray" | "ufunc" | COMPLEX_ORDER)
        || module.starts_with("numpy")
        || module.starts_with("scipy")
}

/// The tables of functions in Rust, each with its module.
pub fn tables() -> impl Iterator<Item = (&'static str, &'static [NativeFunction])> {
    let own = [
        ("builtins", python::BUILTINS),
        ("math", python::MATH),
        ("time", python::TIME),
        ("str", python::STR),
        ("list", python::LIST),
        ("dict", python::DICT),
        ("set", python::SET),
    ];
    functions::TABLES.into_iter().chain(own)
}

fn natives(module: &str, name: &str) -> Vec<&'static NativeFunction> {
    let rows = tables()
        .filter(|(own, _)| *own == module)
        .flat_map(|(_, table)| table);
    rows.filter(|it| it.is_named(name)).collect()
}

fn shortcut(module: &str, name: &str) -> Option<Shortcut> {
    macro_rules! unary {
        ($op:ident) => {
            |engine, values| {
                quick::unary(
                    engine,
                    Unary::$op,
                    values.first().filter(|_| values.len() == 1)?,
                )
            }
        };
    }
    macro_rules! binary {
        ($op:ident) => {
            |engine, values| match values {
                [a, b] => quick::infix(engine, Infix::Binary(Binary::$op), a, b),
                _ => None,
            }
        };
    }
    Some(match (module, name) {
        ("builtins", "min") => |engine, values| python::extreme(engine, Comparison::Lt, values),
        ("builtins", "max") => |engine, values| python::extreme(engine, Comparison::Gt, values),
        ("builtins", "sum") => |_, values| python::total(values),
        ("builtins", "abs") => |engine, values| match *values {
            [Object::Number(Number::Int(whole))] => {
                whole.checked_abs().map(|it| Number::Int(it).into())
            }
            [Object::Number(number)] if number.kind() >= Kind::Float => {
                Some(number.complex().norm().into())
            }
            [ref other] => quick::unary(engine, Unary::Abs, other),
            _ => None,
        },
        // The conjugate of a Python number is one too, and so stays weak.
        ("ndarray", "conjugate") => |_, values| match *values {
            [Object::Number(Number::Complex(z))] => Some(Number::Complex(z.conj()).into()),
            [Object::Number(real)] => Some(real.into()),
            _ => None,
        },
        ("numpy", "abs" | "absolute") => unary!(Abs),
        ("numpy", "sqrt") => unary!(Sqrt),
        ("numpy", "exp") => unary!(Exp),
        ("numpy", "log") => unary!(Log),
        ("numpy", "sin") => unary!(Sin),
        ("numpy", "cos") => unary!(Cos),
        ("numpy", "tanh") => unary!(Tanh),
        ("numpy", "floor") => unary!(Floor),
        ("numpy", "minimum") => binary!(Minimum),
        ("numpy", "maximum") => binary!(Maximum),
        _ => return None,
    })
}

/// The function of a name in a module. `is_shared` asks for the form that is NumPy's for arrays.
fn interned(module: &'static str, name: &str, is_shared: bool) -> Option<&'static Builtin> {
    type Known = HashMap<(&'static str, String, bool), &'static Builtin>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    let key = (module, name.to_owned(), is_shared);
    if let Some(known) = lock(&KNOWN).get(&key) {
        return Some(known);
    }
    let mut builtin = Builtin::gather(module, name)?;
    if is_shared {
        builtin.for_arrays = function("numpy", name);
    }
    Some(
        lock(&KNOWN)
            .entry(key)
            .or_insert_with(|| Box::leak(builtin.into())),
    )
}

/// The function of a name in a module, or the method of a name if the module is a type's.
pub fn function(module: &'static str, name: &str) -> Option<&'static Builtin> {
    interned(module, name, false)
}

/// The module of a dotted path.
pub fn module(path: &str) -> Option<Object> {
    let mut paths = MODULES.iter().chain(BORROWERS.iter().map(|(own, _)| own));
    paths.find(|own| **own == path).map(|it| Object::Module(it))
}

/// The error for a module that is not there.
pub fn unknown_module(path: &str) -> Error {
    let advice = path.rsplit('.').find_map(advice_on);
    let advice = advice.unwrap_or("'tensor eval --help' lists the modules that can");
    error!(Unsupported, "'{path}' cannot be imported; {advice}")
}

/// The module that holds the functions of one that can be imported.
pub fn home(path: &'static str) -> &'static str {
    BORROWERS
        .iter()
        .find(|(own, _)| *own == path)
        .map_or(path, |it| it.1)
}

/// What `path.name` stands for: a constant, a type, a module or a function.
pub fn member(path: &'static str, name: &str) -> Option<Object> {
    let home = home(path);
    let constant = match (home, name) {
        ("numpy" | "math", "pi") => Some(consts::PI.into()),
        ("numpy" | "math", "e") => Some(consts::E.into()),
        ("numpy" | "math", "inf") => Some(f64::INFINITY.into()),
        ("numpy" | "math", "nan") => Some(f64::NAN.into()),
        ("math", "tau") => Some(consts::TAU.into()),
        ("numpy", "euler_gamma") => Some(consts::EULER_GAMMA.into()),
        ("numpy", "newaxis") => Some(Object::None),
        ("numpy", "True_" | "False_") => {
            Some(Object::Scalar(DType::Bool, Scalar::Bool(name == "True_")))
        }
        ("typing", _) if ANNOTATIONS.split(' ').any(|it| it == name) => module("typing"),
        ("numpy", _) => dtype_of_name(name).map(Object::DType),
        ("builtins", "Ellipsis") => Some(Object::Ellipsis),
        ("builtins", "__name__") => Some("__main__".into()),
        _ => None,
    };
    constant
        .or_else(|| Class::named(home, name).map(Object::Class))
        .or_else(|| module(&format!("{path}.{name}")))
        .or_else(|| function(home, name).map(|it| Object::Builtin(it)))
        .or_else(|| match library::assigned_value(home, name)? {
            value if !library::is_alias(value) => Some(literal(value)),
            value => {
                let (path, original) = value.rsplit_once('.').unwrap_or((home, value));
                member(path, original)
            }
        })
}

/// What a name stands for without any import, in a script that has none or in a `library` module.
pub fn in_scope(library: Option<&'static str>, name: &str) -> Option<Object> {
    let own = library.filter(|&it| module(it).is_some() || name.starts_with('_'));
    let of_python = || match name {
        _ if SHARED_NAMES.contains(&name) => {
            interned("builtins", name, true).map(|it| Object::Builtin(it))
        }
        "np" => module("numpy"),
        "special" => module("scipy.special"),
        "builtins" | "math" | "numpy" | "scipy" => module(name),
        _ => member("builtins", name),
    };
    let of_scipy = || {
        BARE_SPECIAL
            .contains(&name)
            .then(|| member("scipy.special", name))?
    };
    of_python()
        .or_else(|| member(own?, name))
        .or_else(|| member("numpy", name))
        .or_else(of_scipy)
}

/// The public names of a module's functions, each with a signature.
pub fn signatures(module: &'static str) -> Vec<(&'static str, &'static str)> {
    let rows = tables()
        .filter(|(own, _)| *own == module)
        .flat_map(|(_, table)| table);
    let natives = rows.flat_map(|it| it.names().map(|name| (name, it.signature)));
    let defined = library::definitions(module).map(|it| {
        (
            it.signature().split('(').next().unwrap_or_default(),
            it.signature(),
        )
    });
    let mut all = Vec::from_iter(defined.chain(natives));
    for (alias, original) in library::aliases(module) {
        let signature = all.iter().find(|(name, _)| *name == original);
        all.push((alias, signature.map_or(original, |it| it.1)));
    }
    all.retain(|(name, _)| !name.starts_with('_'));
    let mut names = Vec::from_iter(all.iter().map(|&(name, _)| name));
    names.sort_unstable();
    names.dedup();
    let first_row = |name| all.iter().copied().find(|&(own, _)| own == name);
    names.into_iter().filter_map(first_row).collect()
}

fn advice_on(name: &str) -> Option<&'static str> {
    let row = ELSEWHERE.iter().find(|(words, _)| words.contains(&name));
    row.map(|&(_, advice)| advice)
}

/// What to write in place of a name that none of some modules has.
pub fn advice(modules: &[&'static str], name: &str) -> String {
    let names = modules
        .iter()
        .flat_map(|module| signatures(module))
        .map(|(name, _)| name);
    match (advice_on(name), closest(name, names)) {
        (Some(advice), _) => advice.into(),
        (None, Some(nearest)) => format!("did you mean '{nearest}'?"),
        (None, None) => "'tensor eval --help' lists them all".into(),
    }
}
