//! A dataset as people want to see it: its axes, its coordinates with their ranges, its variables with
//! their units, and its attributes.

use std::collections::HashSet;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::table::{aligned, attribute_lines};
use super::{Console, Style};
use crate::dtype::Kind;
use crate::engine::Engine;
use crate::error::Result;
use crate::format::{Contents, Entry, Input, Metadata};
use crate::labels::{Array, Coordinate, Role};
use crate::ops::reduce::{Nans, Reduction};
use crate::ops::statistics::{Over, summarise};
use crate::os;
use crate::phrases::{counted, shown, size};

/// More attributes than these are left to `info --metadata`.
const MOST_ATTRIBUTES: usize = 12;
/// The least and greatest value of a coordinate take reading it all, which is done up to so many values.
const MOST_READ: usize = 1 << 22;

/// Shows an input that is a dataset or one of its variables. False for any other input.
pub fn show(engine: &Engine, console: &mut Console, input: &Input) -> Result<bool> {
    let (mut variables, mut others) = (Vec::new(), Vec::new());
    let (coordinates, metadata) = match &input.contents {
        Contents::Many(dataset) if dataset.is_dataset() => {
            for member in dataset
                .members
                .iter()
                .filter(|it| dataset.coordinate(&it.name).is_none())
            {
                match member.load(engine) {
                    Ok(Entry::Array(array)) => variables.push((member.name.clone(), array)),
                    _ => others.push([
                        shown(&member.name).into_owned(),
                        "cannot be computed on".into(),
                    ]),
                }
            }
            (
                dataset.coordinates().to_vec(),
                dataset.metadata.clone().unwrap_or_default(),
            )
        }
        Contents::Single(Entry::Array(array)) if !array.labels().coordinates.is_empty() => {
            let name = input.origin.as_ref().map_or("values", |(name, _)| name);
            variables.push((name.into(), array.clone()));
            (
                array.labels().coordinates.clone(),
                Metadata::from(array.labels().attributes_with_geometry()),
            )
        }
        _ => return Ok(false),
    };
    let bytes = variables
        .iter()
        .map(|(_, it)| it.tensor.bytes())
        .fold(0, usize::saturating_add);
    let title = console.styled(Style::Strong, shown(&input.name));
    console.line(format_args!(
        "{title}  {}, {}",
        counted(variables.len(), "variable"),
        size(bytes)
    ))?;
    let arrays = variables
        .iter()
        .map(|(_, it)| it)
        .chain(coordinates.iter().map(|it| &it.array));
    section(console, "Axes", axes(arrays))?;
    let rank =
        |it: &Coordinate| 2 * u8::from(!it.is_of_axis()) + u8::from(it.role != Role::Position);
    let by_importance =
        (0..4).flat_map(|place| coordinates.iter().filter(move |it| rank(it) == place));
    let rows = Vec::from_iter(by_importance.map(|it| coordinate_row(engine, it)));
    section(console, "Coordinates", table(&rows, &[]))?;
    let rows = Vec::from_iter(
        variables
            .iter()
            .map(|(name, array)| variable_row(name, array)),
    );
    section(
        console,
        "Variables",
        [table(&rows, &[3]), table(&others, &[])].concat(),
    )?;
    section(console, "Attributes", first_attributes(&metadata))?;
    Ok(true)
}

/// Lines under a heading, each cut to the width of the terminal.
fn section(console: &mut Console, heading: &str, lines: Vec<String>) -> Result<()> {
    if !lines.is_empty() {
        console.line(console.styled(Style::Faint, heading))?;
    }
    let room = room();
    lines.iter().try_for_each(|line| {
        let mut width = 0;
        let fits = |letter: &char| {
            width += letter.width().unwrap_or(0);
            width < room
        };
        match line.width() <= room {
            true => console.line(format_args!("  {line}")),
            false => console.line(format_args!(
                "  {}…",
                String::from_iter(line.chars().take_while(fits))
            )),
        }
    })
}

/// Rows in aligned columns if they fit the terminal so, and otherwise each on its own, wrapped between cells.
fn table<const N: usize>(rows: &[[String; N]], flush_right: &'static [usize]) -> Vec<String> {
    let lines = aligned(rows, flush_right);
    if lines.iter().all(|line| line.width() <= room()) {
        return lines;
    }
    let wrapped_row = |row: &[String; N]| {
        let cells = row
            .iter()
            .map(|cell| cell.trim_end())
            .filter(|cell| !cell.is_empty());
        wrapped(cells, "  ", "    ")
    };
    rows.iter().flat_map(wrapped_row).collect()
}

/// Items with a separator between them, on as many lines as it takes. Later lines begin with `indent`.
fn wrapped<T: AsRef<str>>(
    items: impl Iterator<Item = T>,
    separator: &str,
    indent: &str,
) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for item in items {
        match (lines.last_mut(), item.as_ref()) {
            (None, item) => lines.push(item.into()),
            (Some(line), item) if line.width() + separator.len() + item.width() <= room() => {
                line.extend([separator, item])
            }
            (_, item) => lines.push(format!("{indent}{item}")),
        }
    }
    lines
}

/// The columns for a line of a section.
fn room() -> usize {
    os::terminal_size().0.max(40) - 2
}

/// `time: 3, lat: 4`, over as many lines as it takes.
fn axes<'a>(arrays: impl Iterator<Item = &'a Array>) -> Vec<String> {
    let mut seen = HashSet::new();
    let axes = arrays.flat_map(|it| it.labels().axes.iter().zip(it.shape()));
    let named = axes.filter_map(|(name, len)| Some((name.as_ref()?, len)));
    let distinct = named.filter(|&axis| seen.insert(axis));
    wrapped(
        distinct.map(|(name, len)| format!("{}: {len}", shown(name))),
        ", ",
        "",
    )
}

/// `(time, lat)`. An axis without a name is given by its length.
fn axis_list(array: &Array) -> String {
    let name = |(axis, len): (usize, &usize)| {
        array
            .labels()
            .axis(axis)
            .map_or(len.to_string(), |it| shown(it).into())
    };
    format!(
        "({})",
        Vec::from_iter(array.shape().iter().enumerate().map(name)).join(", ")
    )
}

fn text_of(array: &Array, attribute: &str) -> String {
    shown(
        array
            .labels()
            .attributes
            .text(attribute)
            .unwrap_or_default(),
    )
    .into()
}

fn variable_row(name: &str, array: &Array) -> [String; 6] {
    let description = ["long_name", "standard_name"]
        .map(|it| text_of(array, it))
        .into_iter()
        .find(|it| !it.is_empty());
    [
        shown(name).into(),
        axis_list(array),
        array.tensor.dtype().to_string(),
        size(array.tensor.bytes()),
        text_of(array, "units"),
        description.unwrap_or_default(),
    ]
}

/// The least and greatest value of a coordinate, turned round if it runs from the one down to the other. Of
/// strings, and of a very long list, the first and last.
fn range(engine: &Engine, coordinate: &Coordinate) -> Result<String> {
    let (array, values) = (&coordinate.array, &coordinate.array.tensor);
    let extreme = |op| {
        let found = summarise(
            engine,
            "info",
            (op, Nans::Skip),
            values,
            Over {
                axes: None,
                keepdims: false,
            },
        )?;
        Result::<_>::Ok(coordinate.spelled(found.scalars(engine)?[0]))
    };
    let is_measured = !array.labels().is_text
        && values.dtype().kind() != Kind::Complex
        && (1..=MOST_READ).contains(&values.count());
    let [first, last] = match coordinate.ends(engine)? {
        Some(ends) if is_measured => {
            let [least, greatest] = [extreme(Reduction::Min)?, extreme(Reduction::Max)?];
            match ends[0] == greatest && ends[1] == least {
                true => ends,
                false => [least, greatest],
            }
        }
        Some(ends) => ends,
        None if array.shape().is_empty() => return coordinate.spelled_at(engine, &[]),
        None if !is_measured => return Ok(String::new()),
        None => [extreme(Reduction::Min)?, extreme(Reduction::Max)?],
    };
    Ok(if array.shape() == [1] {
        first
    } else {
        format!("{first} .. {last}")
    })
}

fn coordinate_row(engine: &Engine, coordinate: &Coordinate) -> [String; 4] {
    let array = &coordinate.array;
    let units = match coordinate.time_units() {
        Ok(units) if units.calendar.is_gregorian() => String::new(),
        Ok(units) => format!("({})", units.calendar.name()),
        Err(_) => text_of(array, "units"),
    };
    let about = match &coordinate.role {
        Role::Bounds(owner) => format!("bounds of {}", shown(owner)),
        Role::GridMapping => format!("projection {}", text_of(array, "grid_mapping_name")),
        _ => format!(
            "{} {units}",
            range(engine, coordinate).unwrap_or("unreadable".into())
        ),
    };
    let dtype = if array.labels().is_text {
        "text".into()
    } else {
        array.tensor.dtype().to_string()
    };
    [
        shown(&coordinate.path()).into(),
        axis_list(array),
        dtype,
        about,
    ]
}

fn first_attributes(metadata: &Metadata) -> Vec<String> {
    let mut all = metadata.json();
    // The section of that name shows them.
    all.shift_remove("coordinates");
    let mut lines = attribute_lines(&all, MOST_ATTRIBUTES);
    if all.len() > MOST_ATTRIBUTES {
        lines.push(format!(
            "and {} more, which --metadata shows",
            all.len() - MOST_ATTRIBUTES
        ));
    }
    lines
}
