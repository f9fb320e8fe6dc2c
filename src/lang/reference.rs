//! The lists of functions for the help, the completions and the manual.

use super::library::{self, DefinitionMark};
use super::{catalogue, labelled};

/// Each module with its heading, and with what stands before its names in a script without imports.
/// Methods have nothing that could.
const SECTIONS: &[(&str, &str, Option<&str>)] = &[
    ("numpy", "NumPy", Some("")),
    ("ndarray", "Further methods of arrays", None),
    ("ufunc", "Methods of element-wise functions", None),
    ("numpy.linalg", "numpy.linalg", Some("linalg.")),
    ("numpy.fft", "numpy.fft and scipy.fft", Some("fft.")),
    ("numpy.testing", "numpy.testing", Some("testing.")),
    ("scipy.special", "scipy.special", Some("special.")),
    ("scipy.linalg", "scipy.linalg", Some("scipy.linalg.")),
    ("scipy.ndimage", "scipy.ndimage", Some("scipy.ndimage.")),
    ("scipy.signal", "scipy.signal", Some("scipy.signal.")),
    (
        "scipy.spatial.distance",
        "scipy.spatial.distance",
        Some("scipy.spatial.distance."),
    ),
    ("builtins", "Python's built-ins", Some("")),
    ("math", "math", Some("math.")),
    ("str", "Methods of strings", None),
    ("list", "Methods of lists", None),
    ("dict", "Methods of dicts", None),
    ("set", "Methods of sets", None),
];

/// The modules and types of which the reference gives only the names of the functions.
#[rustfmt::skip]
const BRIEF_SECTIONS: &[&str] = &[
    "scipy.fftpack", "scipy.integrate", "scipy.signal.windows", "bisect", "cmath", "collections",
    "Counter", "OrderedDict", "copy", "functools", "heapq", "itertools", "operator", "time", "warnings",
];

/// Every name of a function or of a labelled array's method, with its signature.
pub fn names() -> impl Iterator<Item = (String, &'static str)> {
    let functions = SECTIONS.iter().flat_map(|&(module, _, prefix)| {
        let prefixed = move |(name, signature)| {
            let is_bare = module == "scipy.special" && catalogue::BARE_SPECIAL.contains(&name);
            Some((
                format!("{}{name}", if is_bare { "" } else { prefix? }),
                signature,
            ))
        };
        catalogue::signatures(module)
            .into_iter()
            .filter_map(prefixed)
    });
    let methods = labelled::METHODS.iter();
    functions.chain(methods.flat_map(|it| it.names().map(|name| (name.into(), it.signature))))
}

/// The signatures under their headings. That of a method begins with a dot.
pub fn summary() -> String {
    let mut text = String::new();
    for &(module, heading, prefix) in SECTIONS {
        text += &format!("{heading}:\n");
        for (name, signature) in catalogue::signatures(module) {
            let rows = catalogue::tables().filter(|(own, _)| *own == module);
            let is_method = prefix.is_none()
                || rows
                    .flat_map(|(_, table)| table)
                    .any(|it| it.is_method && it.is_named(name))
                || library::definition(module, name)
                    .is_some_and(|it| it.mark == Some(DefinitionMark::Method));
            let mark = if is_method { '.' } else { ' ' };
            text += &match signature.find('(') {
                Some(open) => format!("  {mark}{name}{}\n", &signature[open..]),
                None => format!("  {mark}{name}, which is {signature}\n"),
            };
        }
        text.push('\n');
    }
    text += "Further modules and types:\n";
    for module in BRIEF_SECTIONS {
        let names = Vec::from_iter(catalogue::signatures(module).into_iter().map(|it| it.0));
        text += &format!("   {module}: {}\n", names.join(" "));
    }
    text += "   string, sys, typing: their common constants and names\n";
    text += "\nFrom xarray, on arrays with labels:\n";
    for method in labelled::METHODS {
        text += &format!("  .{}\n", method.signature);
    }
    text + "\n"
}
