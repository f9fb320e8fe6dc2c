//! Writing safetensors, with the same bytes every time.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::ops::Range;

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::Serialize;
use serde_json::{Map, Value};

use super::table::{HeaderTable, LONGEST_HEADER, METADATA_KEY, ORDER_KEY, ORDERS, tag_of};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::output::batch::write_end_to_end;
use crate::format::output::outgoing::{Encoded, Outgoing};
use crate::format::output::payload::Payload;
use crate::format::output::sink::Sink;
use crate::format::{Declaration, Entry, Member, MemberOrder, Metadata};
use crate::labels::Attribute;
use crate::layout::Dims;
use crate::phrases::{counted, shown};

/// A tensor as the header will describe it.
struct Heading(Dtype, Dims);

impl Hash for Heading {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (discriminant(&self.0), &self.1).hash(state);
    }
}

fn encode(name: &str, entry: Entry) -> Result<Encoded<Heading>> {
    if name == METADATA_KEY {
        fail!("safetensors keeps the name {METADATA_KEY} for itself");
    }
    if let Entry::Unsupported {
        shape,
        data: Some(data),
        ..
    } = &entry
        && let Declaration::Safetensors(dtype) = data.declaration
    {
        return Ok((Heading(dtype, Dims::from_slice(shape)), data.bytes.clone()));
    }
    let tensor = entry.array()?.tensor;
    let Some(dtype) = tag_of(tensor.dtype()) else {
        fail!(
            Unsupported,
            "safetensors has no {}, the dtype of '{}'; cast it to complex64, or write .npz",
            tensor.dtype(),
            shown(name)
        );
    };
    Ok((Heading(dtype, Dims::from_slice(tensor.shape())), tensor))
}

/// The entries of the header's object, each with the comma that it needs. They are made as they are
/// wanted, since all of them would take more than everything else about the members.
fn entries<'a>(
    metadata: Option<&'a Map<String, Value>>,
    table: &'a HeaderTable,
    order: impl Iterator<Item = (usize, &'a str)>,
) -> impl Iterator<Item = String> {
    fn entry(key: &str, value: &impl Serialize) -> String {
        let texts = [serde_json::to_string(key), serde_json::to_string(value)];
        let texts = texts.map(|text| text.expect("names and numbers are JSON"));
        texts.join(":")
    }
    let tensors = order.scan(0usize, |end, (number, name)| {
        let (row, start) = (&table.rows[number], *end);
        *end = start.saturating_add(row.data.len());
        let info = TensorInfo {
            dtype: row.dtype,
            shape: table.shape(row).into(),
            data_offsets: (start, *end),
        };
        Some(entry(name, &info))
    });
    let metadata = metadata.map(|metadata| entry(METADATA_KEY, metadata));
    let entries = metadata.into_iter().chain(tensors).enumerate();
    entries.map(|(at, entry)| if at == 0 { entry } else { format!(",{entry}") })
}

/// Writes one file, with the widest dtypes first and otherwise by name, so that every tensor is
/// aligned.
pub fn write(engine: &Engine, sink: &mut Sink, payload: Payload) -> Result<()> {
    let payload = payload.without_text_coordinates(engine);
    let described = Described::new(engine, payload.members)?;
    let order = described.aligned(0..described.members.len());
    described.write(engine, sink, order, payload.metadata.as_ref())
}

/// Writes one file for another `tensor` to read, with the members in their order and a mark of
/// that.
pub fn write_in_order(
    engine: &Engine,
    sink: &mut Sink,
    described: &Described,
    metadata: Option<Metadata>,
    order: MemberOrder,
) -> Result<()> {
    let mut metadata = metadata.unwrap_or_default();
    let marks = ORDERS.into_iter().filter(|row| row.0 == order);
    marks.for_each(|(_, mark)| metadata.attributes.set(ORDER_KEY, Attribute::text(mark)));
    described.write(
        engine,
        sink,
        (0..described.members.len()).collect(),
        Some(&metadata),
    )
}

/// Members that are known to fit the format, ready to go into one file or several.
pub struct Described {
    members: Outgoing<Heading>,
    table: HeaderTable,
    /// The numbers of the members that had better be written after the others.
    awaiting: Vec<usize>,
}

impl Described {
    /// Builds each member once. Fails as `Unsupported` for a dtype that the format lacks.
    pub fn new(engine: &Engine, members: Vec<Member>) -> Result<Self> {
        let (mut table, mut awaiting) = (HeaderTable::default(), Vec::new());
        let members = Outgoing::new(
            engine,
            members,
            encode,
            |_, (Heading(dtype, shape), tensor)| {
                if tensor.awaits_recording() {
                    awaiting.push(table.rows.len());
                }
                table.push(*dtype, shape, 0..tensor.bytes());
                Ok(())
            },
        )?;
        Ok(Self {
            members,
            table,
            awaiting,
        })
    }

    /// The name of the member of this number.
    pub fn name(&self, number: usize) -> &str {
        self.members.name(number)
    }

    /// The bytes of each member.
    pub fn sizes(&self) -> impl Iterator<Item = usize> {
        self.table.rows.iter().map(|row| row.data.len())
    }

    /// Some members with the widest first, which leaves every tensor of their file aligned.
    pub fn aligned(&self, numbers: Range<usize>) -> Vec<usize> {
        let mut order: Vec<_> = numbers.collect();
        order.sort_unstable_by_key(|&at| {
            (Reverse(self.table.rows[at].dtype.bitsize()), self.name(at))
        });
        order
    }

    /// Writes a file of the members in `order`. Each may be written once.
    pub fn write(
        &self,
        engine: &Engine,
        sink: &mut Sink,
        order: Vec<usize>,
        metadata: Option<&Metadata>,
    ) -> Result<()> {
        // The format's metadata is all strings.
        let as_text = |(key, value): (String, Value)| match value {
            Value::String(_) => (key, value),
            other => (key, other.to_string().into()),
        };
        let metadata = metadata.map(|it| Map::from_iter(it.json().into_iter().map(as_text)));
        let named = |&number: &usize| (number, self.name(number));
        let entries = || entries(metadata.as_ref(), &self.table, order.iter().map(named));
        let unpadded = "{}".len() + entries().map(|entry| entry.len()).sum::<usize>();
        let header_len = unpadded.next_multiple_of(8);
        if header_len > LONGEST_HEADER {
            fail!(
                Limit,
                "{} need a header of {header_len} bytes; safetensors allows {LONGEST_HEADER}",
                counted(order.len(), "member")
            );
        }
        let sizes = order.iter().map(|&at| self.table.rows[at].data.len());
        sink.reserve(sizes.fold(8 + header_len, usize::saturating_add))?;
        sink.put(&header_len.to_le_bytes())?;
        sink.put(b"{")?;
        entries().try_for_each(|entry| sink.put(entry.as_bytes()))?;
        sink.put(&b"}       "[..=header_len - unpadded])?;
        // Members that await a recording lie first in the file, as they are the widest, but are written last.
        let is_put_off = |number: &&usize| sink.can_seek() && self.awaiting.contains(number);
        let (put_off, rest) = order.split_at(order.iter().take_while(is_put_off).count());
        if put_off.is_empty() {
            return self.put_members(engine, sink, rest);
        }
        let end_of = |start: usize, run: &[usize]| {
            start
                + run
                    .iter()
                    .map(|&at| self.table.rows[at].data.len())
                    .sum::<usize>()
        };
        let start = 8 + header_len;
        sink.go_to(end_of(start, put_off))?;
        self.put_members(engine, sink, rest)?;
        sink.go_to(start)?;
        self.put_members(engine, sink, put_off)?;
        sink.go_to(end_of(start, &order))
    }

    fn put_members(&self, engine: &Engine, sink: &mut Sink, order: &[usize]) -> Result<()> {
        write_end_to_end(
            engine,
            &self.members,
            sink,
            order,
            |own, (batch, ()), _, (_, tensor)| batch.put_tensor(own, &tensor),
            |whole, sink, _, (_, tensor)| sink.put_tensor(whole, &tensor),
        )
        .map(drop)
    }
}
