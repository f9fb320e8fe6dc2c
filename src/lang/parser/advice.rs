//! What to write instead of the parts of Python and its libraries that are not here.

use crate::lang::functions;
use crate::lang::lexer::Token;
use crate::phrases::closest;

#[rustfmt::skip]
const HABITS: &[(&[&str], &str)] = &[
    (&["and", "&&"], "for 'and' write '&', with each comparison in brackets: (a > 1) & (a < 5)"),
    (&["or", "||"], "for 'or' write '|', with each comparison in brackets: (a < 1) | (a > 5)"),
    (&["not", "!"], "for 'not' write '~', with a comparison in brackets: ~(a > 1)"),
    (&["if", "else", "elif"], "there is no 'if'; write where(condition, a, b)"),
    (&["for", "while"], "there are no loops; work on the whole array, and name an axis: x.sum(axis=1)"),
    (&["import", "from", "as"], "nothing is imported; NumPy's functions are there, with or without 'np.'"),
    (&["lambda", "def", "class"], "no functions can be defined; give a value a name instead: y = x * 2; y + 1"),
    (&["return", "yield"], "the last expression is the result, with no word before it"),
    (&["in"], "there is no 'in'; write isin(a, b)"),
    (&["is"], "there is no 'is'; write '==', or isnan(a) for NaN"),
    (&["assert"], "there is no 'assert'; add 'then check' or 'then diff' after the expression"),
    (&["del"], "there is no 'del'; a value is let go after its last use, and delete() drops elements"),
    (&["with", "try", "raise", "pass"], "there are only assignments, and last the result"),
    (&[":="], "there is no ':='; assign in a statement of its own: y = x * 2; y + 1"),
];

#[rustfmt::skip]
const ELSEWHERE: &[(&[&str], &str)] = &[
    (&["load", "loadtxt", "genfromtxt", "fromfile", "memmap", "open"], "an expression opens no files; name one after it, as in w=w.npy"),
    (&["save", "savez", "savetxt", "tofile"], "an expression writes no files; the last value is the result, and -o PATH writes it"),
    (&["print"], "the last expression is the result, and is printed; a dict gives several"),
    (&["sigmoid"], "write expit(x)"),
    (&["relu"], "write maximum(x, 0)"),
    (&["clamp"], "write clip(x, low, high)"),
    (&["cat"], "write concatenate([a, b])"),
    (&["norm"], "write linalg.norm(x)"),
    (&["unsqueeze"], "write expand_dims(x, axis)"),
    (&["permute"], "write transpose(x, axes)"),
    (&["to", "type", "half", "float", "double", "long"], "write x.astype(dtype)"),
    (&["fill"], "write x[...] = value"),
];

fn find(table: &[(&[&str], &'static str)], word: &str) -> Option<&'static str> {
    let row = table.iter().find(|(words, _)| words.contains(&word));
    row.map(|&(_, advice)| advice)
}

/// For a keyword or symbol that is never right.
pub fn about_token(token: Token) -> Option<&'static str> {
    match token {
        Token::Name(word) | Token::Symbol(word) => find(HABITS, word),
        _ => None,
    }
}

/// For a function or method that does not exist.
pub fn about_function(name: &str) -> String {
    if name.starts_with("random.") {
        return "'tensor random' makes random numbers, and 'then eval' takes them as x".into();
    }
    let nearest = || closest(name, functions::names().map(|(name, _)| name));
    match (find(ELSEWHERE, name), nearest()) {
        (Some(advice), _) => advice.into(),
        (None, Some(nearest)) => format!("did you mean '{nearest}'?"),
        (None, None) => "'tensor eval --help' lists them all".into(),
    }
}
