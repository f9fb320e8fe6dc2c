//! NetCDF's classic formats: a big-endian header, the variables of fixed size, and then records.
//!
//! A record holds one slab of each variable that has the unlimited dimension, so such a variable is
//! runs of bytes at even distances.

use std::collections::HashSet;
use std::sync::Arc;

use super::records::Records;
use super::variable;
use crate::dtype::{ByteOrder, DType};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::collection::metadata::DeclaredDimension;
use crate::format::files::fields::Fields;
use crate::format::input::incoming::Incoming;
use crate::format::{Collection, Entry, Member, Metadata, member_label};
use crate::graph::Tensor;
use crate::labels::{Array, Attribute, Attributes, DatasetName, Labels, Name, netcdf_default_fill};
use crate::layout::{Dims, Layout, MAX_RANK, check_shape, count};
use crate::storage::{Declared, Leftover, Storage};

const DIMENSIONS: u32 = 10;
const VARIABLES: u32 = 11;
const ATTRIBUTES: u32 = 12;
const MOST_ITEMS: usize = 1_000_000;
/// NetCDF's library allows 256 bytes, and other writers more.
const LONGEST_NAME: u64 = 4 << 10;
const LONGEST_ATTRIBUTE: usize = 16 << 20;

struct ClassicHeader<'a> {
    fields: Fields<'a>,
    version: u8,
}

struct ClassicVariable {
    dimensions: Vec<Name>,
    /// Without the axis of the records.
    slab: Dims,
    has_records: bool,
    attributes: Attributes,
    /// `None` for characters.
    dtype: Option<DType>,
    begin: usize,
}

impl ClassicHeader<'_> {
    fn word(&mut self) -> Result<u32> {
        self.fields.array().map(u32::from_be_bytes)
    }

    /// A number that has eight bytes from some version on.
    fn number(&mut self, is_wide: bool) -> Result<u64> {
        match is_wide {
            true => self.fields.array().map(u64::from_be_bytes),
            false => self.word().map(u64::from),
        }
    }

    fn length(&mut self) -> Result<u64> {
        self.number(self.version == 5)
    }

    fn skip_padding(&mut self, after: usize) -> Result<()> {
        self.fields.skip((after.wrapping_neg() % 4) as u64)
    }

    fn list<T>(
        &mut self,
        tag: u32,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<(String, T)>> {
        let (found, len) = (self.word()?, self.length()?);
        if (found != tag && (found, len) != (0, 0)) || self.fields.check_room(len, 8)? > MOST_ITEMS
        {
            return Err(self
                .fields
                .damaged("a list of the header is of the wrong kind, or too long"));
        }
        let named = |_| {
            let len = self.length()?;
            if len > LONGEST_NAME {
                return Err(self.fields.damaged("a name is over the limit of 4 KiB"));
            }
            let name = self.fields.text(len)?;
            self.skip_padding(len as usize)?;
            Ok((name, item(self)?))
        };
        (0..len).map(named).collect()
    }

    fn dtype(&mut self) -> Result<Option<DType>> {
        use DType::*;
        match self.word()? {
            2 => Ok(None),
            kind @ 1..=11 => Ok(Some(
                [I8, U8, I16, I32, F32, F64, U8, U16, U32, I64, U64][kind as usize - 1],
            )),
            _ => Err(self.fields.damaged("no type has that number")),
        }
    }

    fn attributes(&mut self) -> Result<Attributes> {
        let attribute = |header: &mut Self| {
            let (dtype, len) = (header.dtype()?, header.length()?);
            let width = dtype.map_or(1, DType::width);
            let len = header.fields.check_room(len, width)? * width;
            if len > LONGEST_ATTRIBUTE {
                return Err(header
                    .fields
                    .damaged("an attribute is over the limit of 16 MiB"));
            }
            let bytes = header.fields.bytes(len as u64)?;
            header.skip_padding(len)?;
            Ok(match dtype {
                Some(dtype) => Attribute::of_bytes(dtype, ByteOrder::Big, &bytes),
                None => Attribute::Texts(vec![
                    String::from_utf8_lossy(&bytes)
                        .trim_end_matches('\0')
                        .into(),
                ]),
            })
        };
        self.list(ATTRIBUTES, attribute).map(Attributes)
    }

    fn variable(&mut self, all: &[(Name, u64)]) -> Result<ClassicVariable> {
        let (mut dimensions, mut slab, mut has_records) = (Vec::new(), Dims::new(), false);
        for axis in 0..self.length()? {
            match all
                .get(self.length()? as usize)
                .filter(|_| axis < MAX_RANK as u64)
            {
                Some((name, len)) if *len > 0 || axis == 0 => {
                    dimensions.push(name.clone());
                    has_records |= *len == 0;
                    slab.extend((*len > 0).then_some(*len as usize));
                }
                _ => {
                    return Err(self
                        .fields
                        .damaged("a variable has a dimension that it cannot have"));
                }
            }
        }
        check_shape(&slab).about(self.fields.name())?;
        let (attributes, dtype) = (self.attributes()?, self.dtype()?);
        // Its size, which is wrong for a large variable.
        self.length()?;
        let begin = self.number(self.version > 1)? as usize;
        Ok(ClassicVariable {
            dimensions,
            slab,
            has_records,
            attributes,
            dtype,
            begin,
        })
    }
}

impl ClassicVariable {
    fn slab_bytes(&self) -> usize {
        count(&self.slab) * self.dtype.map_or(1, DType::width)
    }

    fn load(
        &self,
        engine: &Engine,
        label: &str,
        file: &Storage,
        records: &Arc<Records>,
    ) -> Result<Entry> {
        let (mut shape, run) = (self.slab.clone(), self.slab_bytes());
        if self.has_records {
            shape.insert(0, records.count);
        }
        check_shape(&shape).about(label)?;
        let (count, stride) = if self.has_records {
            (records.count, records.stride)
        } else {
            (1, run)
        };
        let last = count
            .saturating_sub(1)
            .saturating_mul(stride)
            .saturating_add(self.begin);
        let bytes = match last.saturating_add(run) {
            _ if count == 0 => file.part(0..0),
            end if end > file.len() => fail!(
                Damaged,
                "{label} is cut short: it ends at byte {end}, and the file at {}",
                file.len()
            ),
            _ if self.has_records => records.variable(self.begin, run),
            end => file.part(self.begin..end),
        };
        let declared = Declared {
            name: label.into(),
            dtype: self.dtype.unwrap_or(DType::U8),
            order: ByteOrder::Big,
            layout: Layout::contiguous(&shape),
            leftover: Leftover::Error,
        };
        let tensor = Tensor::declared(engine, declared, &bytes)?;
        let mut labels = Labels {
            attributes: self.attributes.clone(),
            ..Labels::of_axes(&self.dimensions)
        };
        labels.encoding.unlimited =
            Vec::from_iter(labels.axis(0).filter(|_| self.has_records).cloned());
        labels.encoding.has_fixed_strings = self.dtype.is_none();
        labels.encoding.unwritten = self.dtype.and_then(netcdf_default_fill);
        let array = match self.dtype {
            Some(_) => Array::new(tensor, labels),
            None => Array::of_string_bytes(tensor.reshaped(&[&shape[..], &[1]].concat()), labels),
        };
        Ok(Entry::of_array(label, array))
    }
}

/// The records of a file. One that was written as a stream does not give their `count`.
fn records(
    engine: &Engine,
    file: &Storage,
    variables: &[ClassicVariable],
    count: Option<usize>,
) -> Arc<Records> {
    let with_records = Vec::from_iter(variables.iter().filter(|it| it.has_records));
    let stride = match with_records[..] {
        [only] => only.slab_bytes(),
        _ => with_records
            .iter()
            .map(|it| it.slab_bytes().next_multiple_of(4))
            .fold(0, usize::saturating_add),
    };
    let slabs = Vec::from_iter(
        with_records
            .iter()
            .map(|it| it.begin..it.begin.saturating_add(it.slab_bytes())),
    );
    let first = slabs.iter().map(|it| it.start).min().unwrap_or(file.len());
    let count = count.unwrap_or(file.len().saturating_sub(first) / stride.max(1));
    Records::new(engine, file.clone(), count, stride, slabs)
}

/// Lists the variables of a file of version 1, 2 or 5.
pub fn read(engine: &Engine, file: Incoming) -> Result<Collection> {
    let (name, decoding) = (file.name, file.options.decoding);
    let storage = file.bytes.into_storage(engine, name)?;
    let mut fields = Fields::new(name, &storage);
    let [.., version @ (1 | 2 | 5)] = fields.array::<4>()? else {
        return Err(fields.damaged("NetCDF has no such version"));
    };
    let mut header = ClassicHeader { fields, version };
    let streaming = if version == 5 {
        u64::MAX
    } else {
        u32::MAX.into()
    };
    let count = Some(header.length()?).filter(|&count| count != streaming);
    let dimensions = header.list(DIMENSIONS, ClassicHeader::length)?;
    let dimensions = Vec::from_iter(
        dimensions
            .into_iter()
            .map(|(name, len)| (Name::from(name), len)),
    );
    let mut metadata = Metadata::from(header.attributes()?);
    let listed = header.list(VARIABLES, |header| header.variable(&dimensions))?;
    let (names, variables): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
    let records = records(
        engine,
        &storage,
        &variables,
        count.map(|count| count as usize),
    );
    let used: HashSet<_> = variables.iter().flat_map(|it| &it.dimensions).collect();
    let declared = |(name, len): (Name, u64)| DeclaredDimension {
        is_used: used.contains(&name),
        path: name.to_string(),
        len: len as usize,
        is_unlimited: len == 0,
    };
    metadata.dimensions = dimensions.into_iter().map(declared).collect();
    metadata
        .dimensions
        .retain(|it| check_shape(&[it.len]).is_ok());
    let dataset = DatasetName(name.into());
    let members = Member::listed(names, move |engine, number, member| {
        let label = member_label(&dataset.0, member);
        let stored = variables[number].load(engine, &label, &storage, &records)?;
        variable::decoded(&label, stored, &dataset, decoding)
    });
    let mut collection = Collection::new(name, members)?;
    collection.metadata = Some(metadata);
    collection.names_axes = true;
    Ok(collection)
}
