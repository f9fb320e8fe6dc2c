//! Slices: their text, the three rules for a negative step, and what they select from a shape.

use std::fmt;
use std::num::IntErrorKind;
use std::str::FromStr;

use super::{Dims, check_shape};
use crate::error::{Error, Result, fail};
use crate::phrases::{counted_axes, listed, without_brackets};

/// What `start:stop:step` means when the step is negative.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum SliceRule {
    /// With both bounds written, whichever of the other two selects anything; else NumPy's.
    #[default]
    Auto,
    /// The walk begins at `start`.
    Numpy,
    /// `start:stop` picks the elements, and the step's sign only orders them.
    Range,
}

/// `start:stop:step`. Each is at most 2^60 from 0, and the step is not 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bounds {
    pub start: Option<i64>,
    pub stop: Option<i64>,
    pub step: i64,
}

/// One item of a slice as it was written, before any length is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SliceItem {
    Index(i64),
    Range(Bounds),
    Ellipsis,
    NewAxis,
}

/// A slice as it was written.
#[derive(Debug, Clone)]
pub struct SliceSpec {
    items: Vec<(SliceItem, String)>,
    /// The axis of each item, in a slice such as `time=0:12,level=-1`. Otherwise empty.
    names: Vec<String>,
}

/// One item of a slice once it is resolved. Its indices lie within their axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    Index(usize),
    /// `start` is 0 when the range is empty, and `step` is 1 when it has under two elements.
    Range {
        start: usize,
        len: usize,
        step: isize,
    },
    NewAxis,
}

/// A slice resolved against a shape: one pick for each axis, with new axes among them.
#[derive(Debug, Clone)]
pub struct Selection {
    picks: Vec<Pick>,
    /// Likely slips, as sentences for the user.
    pub doubts: Vec<String>,
}

impl Pick {
    /// The first index, the number of indices, and the step.
    pub fn walk(self) -> (usize, usize, isize) {
        match self {
            Self::Index(index) => (index, 1, 1),
            Self::Range { start, len, step } => (start, len, step),
            Self::NewAxis => (0, 1, 1),
        }
    }

    /// The indices from `first` towards `end`, which is left out.
    fn towards(first: i64, end: i64, step: i64) -> Self {
        let distance = ((end - first) * step.signum()).max(0) as usize;
        let len = distance.div_ceil(step.unsigned_abs() as usize);
        Self::Range {
            start: if len == 0 { 0 } else { first as usize },
            len,
            step: if len < 2 { 1 } else { step as isize },
        }
    }
}

impl Selection {
    /// The selection that has these picks, which must lie within the shape that it is used on.
    pub fn of_picks(picks: Vec<Pick>) -> Self {
        Self {
            picks,
            doubts: Vec::new(),
        }
    }

    /// The picks in order, with one for every axis of the shape that was sliced.
    pub fn picks(&self) -> &[Pick] {
        &self.picks
    }

    /// The shape of what is selected.
    pub fn shape(&self) -> Dims {
        self.picks
            .iter()
            .filter(|pick| !matches!(pick, Pick::Index(_)))
            .map(|pick| pick.walk().1)
            .collect()
    }
}

impl Bounds {
    /// The slice `:`.
    pub const WHOLE: Self = Self {
        start: None,
        stop: None,
        step: 1,
    };

    /// What the bounds select in Python from `len` elements.
    pub fn by_numpy(self, len: i64) -> Pick {
        if self.step > 0 {
            return self.by_range(len);
        }
        let bound = |bound, default| clamped(bound, len, -1, len - 1).unwrap_or(default);
        Pick::towards(bound(self.start, len - 1), bound(self.stop, -1), self.step)
    }

    fn by_range(self, len: i64) -> Pick {
        let (start, stop) = (
            clamped(self.start, len, 0, len).unwrap_or(0),
            clamped(self.stop, len, 0, len).unwrap_or(len),
        );
        if self.step > 0 {
            Pick::towards(start, stop, self.step)
        } else {
            Pick::towards(stop - 1, start - 1, self.step)
        }
    }

    fn pick(self, len: i64, rule: SliceRule, text: &str, doubts: &mut Vec<String>) -> Pick {
        let (numpy, range) = (self.by_numpy(len), self.by_range(len));
        match (rule, self.start, self.stop) {
            (SliceRule::Range, ..) => range,
            (SliceRule::Auto, Some(start), Some(stop))
                if numpy.walk().1 == 0 && range.walk().1 > 0 =>
            {
                if start < 0 || stop < 0 {
                    doubts.push(format!(
                        "'{text}' is read as the range {start}:{stop} taken backwards, and is empty in NumPy; \
                         to walk from {start} down to 0, write '{start}::{}'",
                        self.step
                    ));
                }
                range
            }
            (SliceRule::Auto, Some(0), None) if self.step < 0 && len > 1 => {
                doubts.push(format!(
                    "'{text}' walks backwards from 0 and so picks one element; to reverse the axis, write '::{}'",
                    self.step
                ));
                numpy
            }
            _ => numpy,
        }
    }
}

fn clamped(bound: Option<i64>, len: i64, least: i64, most: i64) -> Option<i64> {
    bound.map(|bound| if bound < 0 { bound + len } else { bound }.clamp(least, most))
}

impl SliceItem {
    fn takes_an_axis(self) -> bool {
        matches!(self, Self::Index(_) | Self::Range(_))
    }
}

impl fmt::Display for SliceItem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = |bound: Option<i64>| bound.map(|it| it.to_string()).unwrap_or_default();
        match *self {
            Self::Index(index) => write!(f, "{index}"),
            Self::Range(Bounds { start, stop, step }) => {
                write!(f, "{}:{}", text(start), text(stop))?;
                if step == 1 {
                    Ok(())
                } else {
                    write!(f, ":{step}")
                }
            }
            Self::Ellipsis => f.write_str("..."),
            Self::NewAxis => f.write_str("None"),
        }
    }
}

impl SliceSpec {
    /// The slice of items that were computed rather than written. Fails if `...` stands twice.
    pub fn new(items: Vec<SliceItem>) -> Result<Self> {
        Self::of_written(items.into_iter().map(|it| (it, it.to_string())).collect())
    }

    fn of_written(items: Vec<(SliceItem, String)>) -> Result<Self> {
        let ellipses = items.iter().filter(|(it, _)| *it == SliceItem::Ellipsis);
        if ellipses.count() > 1 {
            fail!("a slice may hold '...' only once");
        }
        Ok(Self {
            items,
            names: Vec::new(),
        })
    }

    /// Each item with the name of its axis, if the slice is written with names.
    pub fn named_items(&self) -> Option<impl Iterator<Item = (&str, SliceItem)>> {
        let items = self.items.iter().map(|(item, _)| *item);
        (!self.names.is_empty()).then(|| self.names.iter().map(String::as_str).zip(items))
    }

    /// Each index and range with the axis that it is for, among `rank` axes that the slice fits.
    pub fn items_by_axis(&self, rank: usize) -> impl Iterator<Item = (usize, SliceItem)> {
        let items = self.items.iter().map(|(item, _)| *item);
        let unnamed = rank.saturating_sub(items.clone().filter(|it| it.takes_an_axis()).count());
        let placed = items.scan(0, move |axis, item| {
            let first = *axis;
            *axis += if item == SliceItem::Ellipsis {
                unnamed
            } else {
                item.takes_an_axis().into()
            };
            Some((first, item))
        });
        placed.filter(|(_, item)| item.takes_an_axis())
    }

    /// What a slice by position selects from a shape.
    pub fn select(&self, shape: &[usize], rule: SliceRule) -> Result<Selection> {
        if let Some(name) = self.names.first() {
            fail!(Missing, "there is no axis '{name}': the axes have no names");
        }
        let named = self
            .items
            .iter()
            .filter(|(item, _)| item.takes_an_axis())
            .count();
        let Some(unnamed) = shape.len().checked_sub(named) else {
            fail!(
                "the slice names {}, but shape {} has {}",
                counted_axes(named),
                listed(shape),
                shape.len()
            );
        };
        let whole = |axis: usize| Pick::towards(0, shape[axis] as i64, 1);
        let (mut picks, mut doubts, mut axis) = (Vec::new(), Vec::new(), 0);
        for (item, text) in &self.items {
            match *item {
                SliceItem::NewAxis => picks.push(Pick::NewAxis),
                SliceItem::Ellipsis => {
                    picks.extend((axis..axis + unnamed).map(whole));
                    axis += unnamed;
                }
                SliceItem::Index(index) => {
                    let len = shape[axis] as i64;
                    if !(-len..len).contains(&index) {
                        fail!("index {text} is out of range for axis {axis} of length {len}");
                    }
                    picks.push(Pick::Index(index.rem_euclid(len) as usize));
                    axis += 1;
                }
                SliceItem::Range(bounds) => {
                    let pick = bounds.pick(shape[axis] as i64, rule, text, &mut doubts);
                    if pick.walk().1 == 0 && !shape.contains(&0) {
                        doubts.push(format!(
                            "'{text}' selects nothing from axis {axis} of length {}",
                            shape[axis]
                        ));
                    }
                    picks.push(pick);
                    axis += 1;
                }
            }
        }
        picks.extend((axis..shape.len()).map(whole));
        let selection = Selection { picks, doubts };
        check_shape(&selection.shape())?;
        Ok(selection)
    }
}

impl FromStr for SliceSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.is_empty() {
            fail!("the slice is empty; '...' takes everything");
        }
        let (mut items, mut names) = (Vec::new(), Vec::<String>::new());
        for word in without_brackets(text).split_terminator(',') {
            let (name, word) = word
                .split_once('=')
                .map_or((None, word), |it| (Some(it.0.trim()), it.1));
            if let Some(name) = name.filter(|name| names.iter().any(|it| it == name)) {
                fail!("the slice names {name} twice");
            }
            names.extend(name.map(String::from));
            items.push((parse_item(word.trim())?, word.trim().to_owned()));
        }
        if !names.is_empty()
            && (names.len() < items.len() || !items.iter().all(|it| it.0.takes_an_axis()))
        {
            fail!("a slice by name has only items such as time=0:12 or level=-1");
        }
        Ok(Self {
            names,
            ..Self::of_written(items)?
        })
    }
}

fn parse_item(word: &str) -> Result<SliceItem> {
    // Bounds are clamped to the axis anyway, so a huge one is as good as any beyond the longest
    // axis.
    const FAR: i64 = 1 << 60;
    let number = |part: &str| match part.parse::<i64>().map_err(|error| *error.kind()) {
        Ok(number) => Ok(number.clamp(-FAR, FAR)),
        Err(IntErrorKind::PosOverflow) => Ok(FAR),
        Err(IntErrorKind::NegOverflow) => Ok(-FAR),
        Err(_) if word.contains(['[', ']']) => {
            fail!("a slice holds no lists; 'gather' picks by a list of indices")
        }
        Err(_)
            if word.contains("..")
                || word.contains('-') && !word.starts_with('-') && !word.contains(':') =>
        {
            fail!("'{word}' is no position; 'sel' picks by coordinates and dates")
        }
        Err(_) => fail!("'{word}' is not an index, start:stop:step, '...' or 'None'"),
    };
    let bound = |part: &str| {
        if matches!(part, "" | "None") {
            Ok(None)
        } else {
            number(part).map(Some)
        }
    };
    let (start, stop, step) = match word.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        ["..."] => return Ok(SliceItem::Ellipsis),
        ["None" | "newaxis"] => return Ok(SliceItem::NewAxis),
        [index] => return number(index).map(SliceItem::Index),
        [start, stop] => (start, stop, ""),
        [start, stop, step] => (start, stop, step),
        _ => fail!("'{word}' has too many colons; the form is start:stop:step"),
    };
    match bound(step)?.unwrap_or(1) {
        0 => fail!("the step in '{word}' is 0; it must be positive or negative"),
        step => Ok(SliceItem::Range(Bounds {
            start: bound(start)?,
            stop: bound(stop)?,
            step,
        })),
    }
}
