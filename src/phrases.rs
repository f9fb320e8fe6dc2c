//! Pieces of text that messages and reports share: counts, sizes, lists, and words from files made
//! safe to show.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::LazyLock;

use regex_lite::Regex;

/// A message lists at most this many names.
const MOST_NAMES: usize = 20;

/// Whether a terminal would act on a character rather than show it: controls, and changes of
/// direction.
pub fn is_hostile(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text from a file, made safe for a terminal.
pub fn shown(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hostile) {
        return Cow::Borrowed(text);
    }
    text.chars()
        .map(|c| {
            if is_hostile(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// The text without what may be secret in its URLs: the user, the password and the query.
pub fn redacted(text: &str) -> Cow<'_, str> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        // A password may hold slashes, and begins where a port cannot. A key may hold a `?`.
        let user = r"(?:[^/?\s:\[]*:\d*[^\d/\s]\S*@|[^/?\s]*@)?";
        let query = r"(?:\?\S*[^\s':;,])?";
        Regex::new(&format!(
            r"(?i)((?:https?|hf)://){user}([^?\s]*){query}|(s3://){user}"
        ))
        .expect("it is valid")
    });
    match text.contains("://") {
        true => URL.replace_all(text, "$1$2$3"),
        false => text.into(),
    }
}

/// The start of a piece of input, in quotes, for a message.
pub fn quoted(bytes: &[u8]) -> String {
    const LONGEST: usize = 40;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]);
    format!(
        "'{}{}'",
        shown(&text),
        if bytes.len() > LONGEST { "..." } else { "" }
    )
}

/// A count with a noun whose plural ends in s: `1 value`, `2 values`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number of bytes as people read it: `1.5 MiB`.
pub fn size(bytes: usize) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match bytes.max(1).ilog2() / 10 {
        0 => format!("{bytes} B"),
        unit => format!(
            "{:.1} {}",
            bytes as f64 / (1u64 << (10 * unit)) as f64,
            UNITS[unit as usize]
        ),
    }
}

/// A count of axes: `1 axis`, `2 axes`.
pub fn counted_axes(axes: usize) -> String {
    format!("{axes} {}", if axes == 1 { "axis" } else { "axes" })
}

/// A shape or an index as it is printed: `[2, 3]`.
pub fn listed<T: Display>(items: &[T]) -> String {
    format!(
        "[{}]",
        items
            .iter()
            .map(T::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    )
}

/// A list without the `[ ]` or `( )` that may stand around it.
pub fn without_brackets(text: &str) -> &str {
    let inside = |open, close| text.strip_prefix(open)?.strip_suffix(close);
    inside('[', ']').or(inside('(', ')')).unwrap_or(text).trim()
}

/// The first few names, which may come from a file: `a, b and 7 more`.
pub fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> = names
        .by_ref()
        .take(MOST_NAMES)
        .map(|name| shown(name.as_ref()).into_owned())
        .collect();
    match names.count() {
        _ if first.is_empty() => "none".into(),
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// What there is to choose from, for the message about an unknown name: the first few `names`, and then
/// `advice` on which was meant. Given such advice, a long list shrinks to its count.
pub fn names_or_count<T: AsRef<str>>(
    names: impl ExactSizeIterator<Item = T>,
    advice: &str,
) -> String {
    match names.len() > MOST_NAMES && !advice.is_empty() {
        true => format!("{} names{advice}", names.len()),
        false => some_of(names) + advice,
    }
}

/// The candidate that `word` is most likely a slip for: one that is a letter or two away, or that `word`
/// abbreviates.
pub fn closest<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    // Distances are dear, and a name from a file may be of any length.
    let candidates =
        candidates.filter(|name| name.len() <= word.len() + 2 || name.starts_with(word));
    let distances = candidates.map(|candidate| {
        let is_abbreviation = word.len() >= 3 && candidate.starts_with(word);
        (
            if is_abbreviation {
                1
            } else {
                strsim::damerau_levenshtein(word, candidate)
            },
            candidate,
        )
    });
    distances
        .filter(|&(distance, _)| distance <= word.len().div_ceil(4).min(2))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The end of a message about an unknown name: `; did you mean 'NAME'?`, or nothing. Besides slips, a name
/// is known in another letter case, with its file's extension, or without its first parts.
pub fn did_you_mean<'a>(word: &str, mut names: impl Iterator<Item = &'a str> + Clone) -> String {
    let stem = word.rsplit_once('.').map(|(stem, _)| stem);
    let is_end_of = |name: &str| {
        name.strip_suffix(word)
            .is_some_and(|start| start.ends_with(['.', '/']))
    };
    closest(word, names.clone())
        .or_else(|| {
            names
                .clone()
                .find(|name| name.eq_ignore_ascii_case(word) || is_end_of(name))
        })
        .or_else(|| names.find(|name| Some(*name) == stem))
        .map_or(String::new(), |name| {
            format!("; did you mean '{}'?", shown(name))
        })
}
