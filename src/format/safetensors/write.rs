//! Writing safetensors, with the same bytes every time.

use std::cmp::Reverse;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use serde::Serialize;

use super::table::{DTYPES, LONGEST_HEADER, METADATA_KEY, Table};
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::outgoing::{Encoded, Outgoing};
use crate::format::sink::Sink;
use crate::format::{Declaration, Entry, Member, Metadata};
use crate::layout::Dims;
use crate::phrases::{counted, shown};

/// A tensor as the header will describe it.
struct Described(Dtype, Dims);

impl Hash for Described {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (discriminant(&self.0), &self.1).hash(state);
    }
}

fn encode(name: &str, entry: Entry) -> Result<Encoded<Described>> {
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
        return Ok((
            Described(dtype, Dims::from_slice(shape)),
            data.bytes.clone(),
        ));
    }
    let tensor = entry.value()?.tensor;
    let Some(&(_, dtype)) = DTYPES.iter().find(|(ours, _)| *ours == tensor.dtype()) else {
        fail!(
            Unsupported,
            "safetensors has no {}, the dtype of '{}'; cast it to complex64, or write .npz",
            tensor.dtype(),
            shown(name)
        );
    };
    Ok((Described(dtype, Dims::from_slice(tensor.shape())), tensor))
}

/// The entries of the header's object, each with the comma that it needs. They are made as they are
/// wanted, since all of them would take more than everything else about the members.
fn entries<'a>(
    metadata: Option<&'a Metadata>,
    table: &'a Table,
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

pub fn write(
    engine: &Engine,
    sink: &mut Sink,
    members: Vec<Member>,
    metadata: Option<Metadata>,
) -> Result<()> {
    let mut table = Table::default();
    let members = Outgoing::new(
        engine,
        members,
        encode,
        |_, (Described(dtype, shape), tensor)| {
            table.push(*dtype, shape, 0..tensor.bytes());
            Ok(())
        },
    )?;
    // The widest first, which leaves every tensor aligned.
    let mut order: Vec<_> = (0..members.len()).collect();
    order.sort_unstable_by_key(|&at| (Reverse(table.rows[at].dtype.bitsize()), members.name(at)));
    let named = |&number: &usize| (number, members.name(number));
    let entries = || entries(metadata.as_ref(), &table, order.iter().map(named));
    let unpadded = "{}".len() + entries().map(|entry| entry.len()).sum::<usize>();
    let header_len = unpadded.next_multiple_of(8);
    if header_len > LONGEST_HEADER {
        fail!(
            Limit,
            "{} need a header of {header_len} bytes; safetensors allows {LONGEST_HEADER}",
            counted(members.len(), "member")
        );
    }
    let sizes = table.rows.iter().map(|row| row.data.len());
    sink.reserve(sizes.fold(8 + header_len, usize::saturating_add))?;
    sink.put(&header_len.to_le_bytes())?;
    sink.put(b"{")?;
    entries().try_for_each(|entry| sink.put(entry.as_bytes()))?;
    sink.put(&b"}       "[..=header_len - unpadded])?;
    members.write(
        engine,
        sink,
        |place| order[place],
        |own, (batch, ()), _, (_, tensor)| batch.put_tensor(own, &tensor),
        |whole, sink, _, (_, tensor)| sink.put_tensor(whole, &tensor),
    )?;
    Ok(())
}
