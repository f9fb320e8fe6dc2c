//! `einops.rearrange`: a reshape, a permutation and a reshape, written as one pattern.

use std::str::FromStr;

use crate::error::{Error, Result, error, fail};
use crate::graph::Tensor;
use crate::layout::{Dims, check_shape, count};
use crate::phrases::{counted_axes, listed};

const ELLIPSIS: &str = "...";

/// One axis of a side: the names that it is made of. `1` and `()` have none.
#[derive(Debug, Clone)]
struct PatternAxis {
    names: Vec<String>,
    in_parentheses: bool,
}

impl PatternAxis {
    fn is_bare_ellipsis(&self) -> bool {
        !self.in_parentheses && self.names == [ELLIPSIS]
    }
}

/// A parsed pattern such as `b (h p) w -> b h (p w)`. Both sides have the same names, each once.
#[derive(Debug, Clone)]
pub struct Pattern {
    from: Vec<PatternAxis>,
    to: Vec<PatternAxis>,
}

fn names(side: &[PatternAxis]) -> impl Iterator<Item = &String> {
    side.iter().flat_map(|group| &group.names)
}

fn parse_side(text: &str) -> Result<Vec<PatternAxis>> {
    let (mut groups, mut open): (Vec<PatternAxis>, Option<Vec<String>>) = (Vec::new(), None);
    for word in text
        .replace('(', " ( ")
        .replace(')', " ) ")
        .split_whitespace()
    {
        let is_name = word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = (word != "1").then(|| word.to_owned());
        match (word, open.take()) {
            ("(", None) => open = Some(Vec::new()),
            (")", Some(names)) => groups.push(PatternAxis {
                names,
                in_parentheses: true,
            }),
            ("(" | ")", _) => fail!(
                "parentheses must pair up and may not nest, in '{}'",
                text.trim()
            ),
            _ if !is_name && word != ELLIPSIS && word != "1" => {
                fail!("'{word}' is not an axis name, '1' or '...'")
            }
            (_, Some(names)) => open = Some(names.into_iter().chain(name).collect()),
            (_, None) => groups.push(PatternAxis {
                names: name.into_iter().collect(),
                in_parentheses: false,
            }),
        }
    }
    if open.is_some() {
        fail!("a parenthesis is left open in '{}'", text.trim());
    }
    if let Some((_, name)) = names(&groups)
        .enumerate()
        .find(|&(at, name)| names(&groups).take(at).any(|n| n == name))
    {
        fail!("'{name}' stands twice in '{}'", text.trim());
    }
    Ok(groups)
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (from, to) = text
            .split_once("->")
            .ok_or_else(|| error!("the pattern needs '->', as in 'h w c -> c h w'"))?;
        let (from, to) = (parse_side(from)?, parse_side(to)?);
        let lonely = |side: &[PatternAxis], other: &[PatternAxis]| {
            names(side)
                .find(|&name| names(other).all(|n| n != name))
                .cloned()
        };
        if let Some(name) = lonely(&from, &to).or_else(|| lonely(&to, &from)) {
            fail!("'{name}' stands on only one side of the pattern");
        }
        if from
            .iter()
            .any(|group| group.in_parentheses && group.names.iter().any(|name| name == ELLIPSIS))
        {
            fail!("'...' may not stand in parentheses on the left");
        }
        Ok(Self { from, to })
    }
}

/// A side with `...` replaced by names for `hidden` axes, which no user can write.
fn expanded(side: &[PatternAxis], hidden: usize) -> Vec<Vec<String>> {
    let spelled = |name: &String| match name.as_str() {
        ELLIPSIS => (0..hidden).map(|number| number.to_string()).collect(),
        _ => vec![name.clone()],
    };
    let axes = |group: &PatternAxis| {
        let names = group.names.iter().flat_map(spelled);
        if group.is_bare_ellipsis() {
            names.map(|name| vec![name]).collect()
        } else {
            vec![names.collect()]
        }
    };
    side.iter().flat_map(axes).collect()
}

impl Pattern {
    /// For each axis of the result, the axis of the input that it is, unless it is new, split or merged. `rank`
    /// is that of an input that the pattern fits.
    pub fn origins(&self, rank: usize) -> Vec<Option<usize>> {
        let hidden = rank - self.written_axes();
        let from = expanded(&self.from, hidden);
        let origin = |names: &Vec<String>| from.iter().position(|it| it == names && !it.is_empty());
        expanded(&self.to, hidden).iter().map(origin).collect()
    }

    /// How many axes the left side has besides `...`.
    fn written_axes(&self) -> usize {
        self.from
            .iter()
            .filter(|group| !group.is_bare_ellipsis())
            .count()
    }
}

/// `a` with its axes split, ordered and merged as the pattern says. `sizes` has the lengths of names that
/// the shape does not settle.
pub fn rearrange(a: &Tensor, pattern: &Pattern, sizes: &[(String, usize)]) -> Result<Tensor> {
    let written = pattern.written_axes();
    if written > a.rank() || (written == pattern.from.len() && written < a.rank()) {
        fail!(
            "the left side has {}, but shape {} has {}",
            counted_axes(written),
            listed(a.shape()),
            a.rank()
        );
    }
    if let Some((name, _)) = sizes
        .iter()
        .find(|(name, _)| names(&pattern.from).all(|n| n != name))
    {
        fail!("a size is given for '{name}', which is not in the pattern");
    }
    let (from, to) = (
        expanded(&pattern.from, a.rank() - written),
        expanded(&pattern.to, a.rank() - written),
    );
    let given = |name: &String| {
        sizes
            .iter()
            .rfind(|(known, _)| known == name)
            .map(|&(_, len)| len)
    };
    let mut split = Dims::new();
    for (axis, (group, &len)) in from.iter().zip(a.shape()).enumerate() {
        let known = group
            .iter()
            .filter_map(given)
            .fold(1, usize::saturating_mul);
        let unknown: Vec<_> = group.iter().filter(|name| given(name).is_none()).collect();
        match unknown[..] {
            [] if known == len => {}
            [_] if known > 0 && len.is_multiple_of(known) => {}
            [first, second, ..] => {
                fail!(
                    "the lengths of '{first}' and '{second}' are both unknown; give one, as {first}=N"
                )
            }
            _ => fail!(
                "axis {axis} has length {len}, which ({}) with a size of {known} does not fit",
                group.join(" ")
            ),
        }
        split.extend(
            group
                .iter()
                .map(|name| given(name).unwrap_or_else(|| len / known)),
        );
    }
    check_shape(&split)?;
    let position = |name: &String| from.iter().flatten().position(|n| n == name);
    let order: Dims = to.iter().flatten().filter_map(position).collect();
    let merged = |group: &Vec<String>| {
        count(
            &group
                .iter()
                .filter_map(position)
                .map(|at| split[at])
                .collect::<Dims>(),
        )
    };
    let shape: Dims = to.iter().map(merged).collect();
    check_shape(&shape)?;
    let a = a.reshaped(&split);
    Ok(a.with_layout(a.layout().permuted(&order)).reshaped(&shape))
}
