//! Protocol Buffers' wire format, read in place.

use crate::error::Result;
use crate::format::files::fields::{Fields, LONGEST_TEXT};

/// The value of a field, by how it is laid out.
#[derive(Clone, Copy)]
pub enum WireField {
    Varint(u64),
    /// Bytes that begin at the present position and end at this one: text, a message, a list of
    /// numbers, or one number of a fixed size. They need not be read.
    Bytes(usize),
}

/// The fields of one message, in order. What the caller does not read of a field is skipped.
pub struct WireMessage<'a, 'f> {
    fields: &'a mut Fields<'f>,
    end: usize,
    /// Where the next field begins.
    next: usize,
}

impl<'a, 'f> WireMessage<'a, 'f> {
    /// All that is left of a file.
    pub fn whole(fields: &'a mut Fields<'f>) -> Self {
        let (next, end) = (fields.position(), fields.position() + fields.remaining());
        Self { fields, end, next }
    }

    /// The message in the field that has just been met.
    pub fn inner(&mut self, end: usize) -> WireMessage<'_, 'f> {
        let next = self.position();
        WireMessage {
            fields: self.fields,
            end,
            next,
        }
    }

    /// The offset in the file of the next byte.
    pub fn position(&self) -> usize {
        self.fields.position()
    }

    /// The offset in the file at which the message ends.
    pub fn end(&self) -> usize {
        self.end
    }

    /// The number of the next field, and its value.
    pub fn next(&mut self) -> Result<Option<(u64, WireField)>> {
        let Some(unread) = self
            .next
            .checked_sub(self.position())
            .filter(|_| self.next <= self.end)
        else {
            return Err(self
                .fields
                .damaged("a field runs past the end of what holds it"));
        };
        self.fields.skip(unread as u64)?;
        if self.next == self.end {
            return Ok(None);
        }
        let key = self.varint()?;
        let len = match key % 8 {
            0 => {
                let value = self.varint()?;
                self.next = self.position();
                return Ok(Some((key / 8, WireField::Varint(value))));
            }
            1 => 8,
            2 => self.varint()?,
            5 => 4,
            _ => return Err(self.fields.damaged("it is not laid out as ONNX is")),
        };
        self.next = self.position() + self.fields.check_room(len, 1)?;
        Ok(Some((key / 8, WireField::Bytes(self.next))))
    }

    /// Reads an integer of seven bits to a byte.
    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.fields.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(self.fields.damaged("a number has no end"))
    }

    /// Visits the one integer of a field, or each of those that are packed into it.
    pub fn each_varint(
        &mut self,
        field: WireField,
        mut visit: impl FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        match field {
            WireField::Varint(value) => visit(value)?,
            WireField::Bytes(end) => {
                while self.position() < end {
                    visit(self.varint()?)?;
                }
            }
        }
        Ok(())
    }

    /// Reads the field that has just been met, and that ends at `end`, as text.
    pub fn text(&mut self, end: usize) -> Result<String> {
        self.fields.text((end - self.position()) as u64)
    }

    /// A `StringStringEntryProto`. A very long value is kept only as its length.
    pub fn key_and_value(mut self) -> Result<[String; 2]> {
        let mut pair = [String::new(), String::new()];
        while let Some(field) = self.next()? {
            if let (number @ (1 | 2), WireField::Bytes(end)) = field {
                pair[number as usize - 1] = match end - self.position() {
                    ..=LONGEST_TEXT => self.text(end)?,
                    len => format!("({len} bytes)"),
                };
            }
        }
        Ok(pair)
    }
}
