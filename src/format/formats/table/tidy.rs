//! `--tidy`: a table with a row for each place, which has its coordinates and then each variable.
//!
//! Every column is a tensor that is broadcast over all the axes, so one pass gives the rows.

use crate::dtype::{Kind, Scalar};
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{Result, fail};
use crate::exec::{Block, Pass};
use crate::format::output::payload::Payload;
use crate::format::output::sink::Sink;
use crate::graph::Tensor;
use crate::labels::dataset::lacks;
use crate::labels::{Array, Coordinate, Name, Role, TimeUnits};
use crate::layout::{Dims, check_shape, count};
use crate::ops::numeric::positions;
use crate::ops::shape::on_axes;
use crate::phrases::shown;

/// What a cell takes at most, but for a string.
const CELL_BYTES: usize = 40;

struct TidyColumn {
    heading: String,
    /// Of the shape of all the axes together.
    numbers: Tensor,
    spelling: CellStyle,
}

/// How the numbers of a column become its cells.
enum CellStyle {
    Numbers,
    /// Dates in ISO form, with a time of day in all the cells or in none.
    Dates {
        units: TimeUnits,
        has_time: bool,
    },
    /// Positions in this list of cells.
    Strings(Vec<String>),
}

/// The axes of all the variables, each with its length, in the order in which the rows run through them.
struct TableAxes(Vec<(Name, usize)>);

/// The names of an array's axes. One that has none is named by its number.
fn axis_names(array: &Array) -> impl Iterator<Item = Name> {
    let name = |axis| {
        array
            .labels()
            .axis(axis)
            .cloned()
            .unwrap_or(format!("dim_{axis}").into())
    };
    (0..array.shape().len()).map(name)
}

impl TableAxes {
    fn of(variables: &[(&str, Array)]) -> Result<Self> {
        let mut by_rank = Vec::from_iter(variables);
        by_rank.sort_by_key(|(_, array)| std::cmp::Reverse(array.shape().len()));
        let mut axes: Vec<(Name, usize)> = Vec::new();
        for (variable, array) in by_rank {
            let own = Vec::from_iter(axis_names(array));
            for (number, (name, &len)) in own.iter().zip(array.shape()).enumerate() {
                match axes.iter().find(|(known, _)| known == name) {
                    None => axes.push((name.clone(), len)),
                    Some((_, known)) if *known == len && !own[..number].contains(name) => {}
                    Some(_) => fail!(
                        "the axis {} of {} does not pair up with the other of that name, so they make no table; pick members with --key",
                        shown(name),
                        shown(variable)
                    ),
                }
            }
        }
        let places = Self(axes);
        check_shape(&places.shape()).map(|()| places)
    }

    fn shape(&self) -> Dims {
        self.0.iter().map(|(_, len)| *len).collect()
    }

    /// Numbers along the axes of `array`, repeated along all the others.
    fn spread(&self, numbers: &Tensor, array: &Array) -> Result<Tensor> {
        let place = |name: Name| self.0.iter().position(|(known, _)| *known == name);
        let axes = Dims::from_iter(axis_names(array).filter_map(place));
        on_axes(numbers, &axes, self.0.len()).broadcast(&self.shape())
    }

    fn column(
        &self,
        engine: &Engine,
        heading: &str,
        array: &Array,
        spelling: CellStyle,
    ) -> Result<TidyColumn> {
        if array.tensor.dtype().kind() == Kind::Complex {
            fail!(
                "a table cannot hold {}; write JSON or .npy",
                array.tensor.dtype()
            );
        }
        let numbers = match spelling {
            CellStyle::Strings(_) => positions(count(array.shape()))?.reshaped(array.shape()),
            _ => array.tensor.clone(),
        };
        let numbers = match numbers.count() < count(&self.shape()) && numbers.is_small() {
            true => numbers.collected(engine)?,
            false => numbers,
        };
        Ok(TidyColumn {
            heading: heading.into(),
            numbers: self.spread(&numbers, array)?,
            spelling,
        })
    }
}

/// Text as one cell, which no spreadsheet takes for a formula.
fn cell(text: &str, separator: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) {
        "'"
    } else {
        ""
    };
    let text = format!("{guard}{}", shown(text));
    match text.is_empty() || text.contains(separator) || text.contains('"') {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text,
    }
}

fn spelling_of(engine: &Engine, array: &Array, separator: &str) -> Result<CellStyle> {
    if !array.labels().is_text {
        return Ok(CellStyle::Numbers);
    }
    let cells = array
        .strings(engine)?
        .into_iter()
        .map(|it| cell(&it, separator));
    Ok(CellStyle::Strings(cells.collect()))
}

fn coordinate_column(
    engine: &Engine,
    places: &TableAxes,
    coordinate: &Coordinate,
    separator: &str,
) -> Result<TidyColumn> {
    let spelling = match coordinate.time_units() {
        Ok(units) => CellStyle::Dates {
            units,
            has_time: coordinate.has_times_of_day(engine)?,
        },
        Err(_) => spelling_of(engine, &coordinate.array, separator)?,
    };
    places.column(engine, &coordinate.name, &coordinate.array, spelling)
}

/// First each axis, by its coordinate or else its index, then the other coordinates, then the variables.
fn columns(
    engine: &Engine,
    variables: &[(&str, Array)],
    separator: &str,
) -> Result<Vec<TidyColumn>> {
    let places = TableAxes::of(variables)?;
    let mut coordinates: Vec<&Coordinate> = Vec::new();
    for coordinate in variables
        .iter()
        .flat_map(|(_, it)| &it.labels().coordinates)
    {
        let is_variable = variables
            .iter()
            .any(|(name, _)| **name == coordinate.path());
        match coordinates
            .iter()
            .find(|known| known.name == coordinate.name)
        {
            _ if coordinate.role != Role::Position || (is_variable && !coordinate.is_of_axis()) => {
            }
            _ if variables
                .iter()
                .any(|(path, it)| lacks(path, it, coordinate)) => {}
            Some(known) if known.mismatch(engine, coordinate)?.is_some() => fail!(
                "the variables differ in {}, so they make no table; pick members with --key",
                shown(&known.name)
            ),
            Some(_) => {}
            None => coordinates.push(coordinate),
        }
    }
    let mut columns = Vec::new();
    for (name, len) in &places.0 {
        let indices = Coordinate::of_axis(name, positions(*len)?, Default::default());
        let own = coordinates
            .iter()
            .find(|it| it.name == *name && it.is_of_axis());
        columns.push(coordinate_column(
            engine,
            &places,
            own.unwrap_or(&&indices),
            separator,
        )?);
    }
    for coordinate in coordinates.iter().filter(|it| !it.is_of_axis()) {
        columns.push(coordinate_column(engine, &places, coordinate, separator)?);
    }
    for (name, array) in variables {
        let namesake = coordinates.iter().find(|it| *it.name == **name);
        if namesake.map_or(Ok(false), |it| has_values_of(engine, array, it))? {
            continue;
        }
        let heading = match columns.iter().any(|it| it.heading == *name) {
            true => format!("{name}_value"),
            false => name.to_string(),
        };
        let spelling = spelling_of(engine, array, separator)?;
        columns.push(places.column(engine, &heading, array, spelling)?);
    }
    Ok(columns)
}

/// Whether a variable merely repeats a coordinate. One that was computed from it has only its name.
fn has_values_of(engine: &Engine, variable: &Array, coordinate: &Coordinate) -> Result<bool> {
    let is_alike = variable.shape() == coordinate.array.shape()
        && variable.tensor.dtype() == coordinate.array.tensor.dtype();
    let as_coordinate = Coordinate {
        array: variable.clone(),
        ..coordinate.clone()
    };
    Ok(is_alike && coordinate.mismatch(engine, &as_coordinate)?.is_none())
}

impl TidyColumn {
    fn spelled(&self, element: &[u8]) -> String {
        let dtype = self.numbers.dtype();
        let number = Scalar::read(dtype, element);
        match &self.spelling {
            CellStyle::Strings(cells) => cells[number.real() as usize].clone(),
            CellStyle::Dates { units, has_time } if let Some(date) = units.date(number, dtype) => {
                if *has_time {
                    date.with_time()
                } else {
                    date.to_string()
                }
            }
            _ if number.is_finite() => number.text(dtype.written_as()),
            _ => number.real().to_string().to_lowercase(),
        }
    }
}

/// Writes the variables of a result as one table.
pub fn write(engine: &Engine, sink: &mut Sink, payload: &Payload, separator: &str) -> Result<()> {
    let mut variables = Vec::new();
    for member in payload.variables() {
        let name = if member.name == "arr_0" && !payload.is_collection() {
            "value"
        } else {
            &member.name
        };
        variables.push((name, member.load(engine)?.array_or_text()?));
    }
    let columns = columns(engine, &variables, separator)?;
    let headings = Vec::from_iter(columns.iter().map(|it| cell(&it.heading, separator)));
    sink.put((headings.join(separator) + "\n").as_bytes())?;
    let rows = |text: &mut String, block: &Block| {
        text.clear();
        // Coordinates repeat from row to row, so each column remembers its latest cell.
        let mut latest = vec![(&[][..], String::new()); columns.len()];
        for row in 0..block.flat.len() {
            for (number, (column, (bytes, cell))) in columns.iter().zip(&mut latest).enumerate() {
                let width = column.numbers.dtype().width();
                let element = &block.data[number][row * width..][..width];
                if element != *bytes {
                    (*bytes, *cell) = (element, column.spelled(element));
                }
                text.extend([
                    cell.as_str(),
                    if number + 1 == columns.len() {
                        "\n"
                    } else {
                        separator
                    },
                ]);
            }
        }
        Ok(())
    };
    let tensors = Vec::from_iter(columns.iter().map(|it| &it.numbers));
    let pass =
        Pass::new(engine, sink.progress_label(), &tensors).with_spare(CELL_BYTES * columns.len());
    pass.run(rows, |text, _| {
        sink.put(text.as_bytes()).map(Flow::Continue)
    })
}
