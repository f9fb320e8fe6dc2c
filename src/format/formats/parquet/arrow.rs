//! The schema that Arrow adds to a file's metadata, which alone says that a column holds durations.
//!
//! The schema is a FlatBuffer in Base64. A table there begins with the distance back to a list of where
//! its fields lie, and a field that is a table or a vector holds the distance forward to that.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::dtype::ByteOrder;

/// The fields that are read, by their numbers in the tables `Message`, `Schema`, `Field` and `Duration`.
const HEADER: usize = 2;
const FIELDS: usize = 1;
const TYPE_CODE: usize = 2;
const TYPE: usize = 3;
const CHILDREN: usize = 5;
const UNIT: usize = 0;

const DURATION: usize = 18;
const UNITS: [&str; 4] = ["seconds", "milliseconds", "microseconds", "nanoseconds"];
const USUAL_UNIT: usize = 1;

/// Tables and vectors are known by their offsets in these bytes.
struct FlatBuffer<'a>(&'a [u8]);

impl FlatBuffer<'_> {
    fn number(&self, offset: usize, width: usize) -> Option<usize> {
        Some(ByteOrder::Little.unsigned(self.0.get(offset..)?.get(..width)?))
    }

    /// The table or vector that the distance at an offset leads to.
    fn follow(&self, offset: usize) -> Option<usize> {
        Some(offset + self.number(offset, 4)?)
    }

    /// Where a field of a table lies. `None` if the field has its default value.
    fn field(&self, table: usize, number: usize) -> Option<usize> {
        let list = table.checked_add_signed(-(self.number(table, 4)? as i32 as isize))?;
        let entry = Some(4 + 2 * number).filter(|&it| Some(it) < self.number(list, 2))?;
        Some(table + self.number(list + entry, 2).filter(|&it| it > 0)?)
    }

    /// The tables of a field that is a vector of them.
    fn tables(&self, table: usize, number: usize) -> Option<Vec<usize>> {
        let vector = self.follow(self.field(table, number)?)?;
        let items = (1..=self.number(vector, 4)?).map(|item| self.follow(vector + 4 * item));
        items.collect()
    }

    fn duration_unit(&self, field: usize) -> Option<&'static str> {
        self.number(self.field(field, TYPE_CODE)?, 1)
            .filter(|&it| it == DURATION)?;
        let unit = self.field(self.follow(self.field(field, TYPE)?)?, UNIT);
        UNITS
            .get(unit.map_or(Some(USUAL_UNIT), |it| self.number(it, 2))?)
            .copied()
    }
}

/// For each leaf of the schema, in the order of the columns, its unit if it is a duration. `None` if the
/// schema is not sound.
pub fn duration_units(encoded: &str) -> Option<Vec<Option<&'static str>>> {
    let message = BASE64_STANDARD.decode(encoded).ok()?;
    // The length comes first, and since Arrow 0.15 a mark before that.
    let buffer = FlatBuffer(
        message
            .strip_prefix(&[0xff; 4])
            .unwrap_or(&message)
            .get(4..)?,
    );
    let schema = buffer.follow(buffer.field(buffer.follow(0)?, HEADER)?)?;
    let mut pending = buffer.tables(schema, FIELDS)?;
    pending.reverse();
    // Fields may share their children, which would make a tree of any size.
    let (mut units, mut room) = (Vec::new(), message.len());
    while let Some(field) = pending.pop() {
        let children = match buffer.field(field, CHILDREN) {
            Some(_) => buffer.tables(field, CHILDREN)?,
            None => Vec::new(),
        };
        room = room.checked_sub(children.len())?;
        units.extend(children.is_empty().then(|| buffer.duration_unit(field)));
        pending.extend(children.into_iter().rev());
    }
    Some(units)
}
