//! Writing an archive, with the same bytes every time.
//!
//! The directory comes last, and only once every input has proved sound, so that half of an output
//! in a pipe never looks like a whole archive.

use std::collections::HashSet;
use std::io::{Seek, SeekFrom};

use crc32fast::Hasher;

use super::deflate::MemberDeflater;
use crate::engine::Engine;
use crate::engine::executor::Flow;
use crate::error::{About, Result, fail};
use crate::exec::{Block, Pass};
use crate::format::files::zip::records::{
    ArchiveStyle, LARGE_BYTES, WrittenSums, ZipFile, trailer,
};
use crate::format::formats::npy;
use crate::format::output::batch::{Batch, write_end_to_end};
use crate::format::output::outgoing::{Encoded, Outgoing};
use crate::format::output::sink::Sink;
use crate::format::{Declaration, Entry, Member};
use crate::graph::Tensor;
use crate::phrases::quoted;

/// An `.npy` header, or nothing for a file that is no array.
type NpyHeader = Vec<u8>;

fn encode(_name: &str, entry: Entry) -> Result<Encoded<NpyHeader>> {
    match entry {
        Entry::Unsupported {
            data: Some(data), ..
        } if data.declaration == Declaration::File => Ok((Vec::new(), data.bytes)),
        entry => npy::encode(entry),
    }
}

/// What the first building says about a member's file.
#[derive(Clone, Copy)]
struct Planned {
    is_array: bool,
    is_large: bool,
    /// Right only if nothing is deflated.
    start: usize,
}

impl Planned {
    fn name(self, member: &str) -> String {
        [member, if self.is_array { ".npy" } else { "" }].concat()
    }

    fn file(self, style: ArchiveStyle, name: &str) -> ZipFile<'_> {
        ZipFile {
            style,
            name,
            is_large: self.is_large,
            start: self.start,
        }
    }
}

/// Writes a file for each member, in their order, and deflated if `compress` is set.
pub fn write(engine: &Engine, sink: &mut Sink, members: Vec<Member>, compress: bool) -> Result<()> {
    if sink.is_in_gzip() {
        // So that unpacking it gives the usual archive, with each checksum before its file.
        return sink.by_way_of_file(engine, |file| write(engine, file, members, compress));
    }
    let style = ArchiveStyle {
        is_deflated: compress,
        has_descriptors: !sink.can_seek(),
    };
    let (mut planned, mut end) = (Vec::with_capacity(members.len()), 0usize);
    let plan = |member: &str, (header, tensor): &Encoded<NpyHeader>| {
        let next = Planned {
            is_array: !header.is_empty(),
            is_large: tensor.bytes() > LARGE_BYTES,
            // No disk is that large, and sums then stay far from overflow.
            start: end.min(usize::MAX / 4),
        };
        let name = next.name(member);
        if name.len() > u16::MAX.into() {
            fail!(
                Limit,
                "{}: the name {} is longer than an archive's limit of 65535 bytes",
                sink.name,
                quoted(name.as_bytes())
            );
        }
        end = next.file(style, &name).end(WrittenSums::default()) + header.len() + tensor.bytes();
        planned.push(next);
        Ok(())
    };
    let outgoing = Outgoing::new(engine, members, encode, plan)?;
    check_distinct(&outgoing, &planned).about(&sink.name)?;
    if !compress {
        sink.reserve(end)?;
    }
    let name = |number: usize| planned[number].name(outgoing.name(number));
    let all_sums = write_end_to_end(
        engine,
        &outgoing,
        sink,
        &Vec::from_iter(0..outgoing.len()),
        |own, buffers, number, encoded| {
            let name = name(number);
            render(own, buffers, &planned[number].file(style, &name), encoded)
        },
        |whole, sink, number, encoded| {
            let name = name(number);
            stream(whole, sink, &planned[number].file(style, &name), encoded)
        },
    )?;
    engine.close_inputs()?;
    let (mut start, mut directory_len, mut version) = (0, 0, 0);
    for (number, &sums) in all_sums.iter().enumerate() {
        let name = name(number);
        let file = ZipFile {
            start,
            ..planned[number].file(style, &name)
        };
        let header = file.central_header(sums);
        sink.put(&header)?;
        (start, directory_len) = (file.end(sums), directory_len + header.len());
        version = file.version().max(version);
    }
    sink.put(&trailer(
        planned.len(),
        start..start + directory_len,
        version,
    ))
}

/// A file that is no array keeps its name, which may be one that an array gets.
fn check_distinct(outgoing: &Outgoing<NpyHeader>, planned: &[Planned]) -> Result<()> {
    let names = |is_array: bool| {
        let numbers = (0..planned.len()).filter(move |&at| planned[at].is_array == is_array);
        numbers.map(|number| outgoing.name(number))
    };
    let taken = names(false).filter_map(|name| name.strip_suffix(".npy"));
    let taken: HashSet<_> = taken.collect();
    match names(true).find(|name| taken.contains(name)) {
        Some(name) => fail!(
            "two members would both be {}; --exclude one",
            quoted(format!("{name}.npy").as_bytes())
        ),
        None => Ok(()),
    }
}

/// Appends a small file to a batch.
fn render(
    engine: &Engine,
    (batch, deflater): (&mut Batch, &mut Option<MemberDeflater>),
    file: &ZipFile,
    (header, tensor): Encoded<NpyHeader>,
) -> Result<WrittenSums> {
    let start = batch.len();
    batch.put(&file.local_header(WrittenSums::default()));
    let data_start = batch.len();
    let sums = if file.style.is_deflated {
        let put = |bytes: &[u8]| {
            batch.put(bytes);
            Ok(())
        };
        let pass = Pass::new(engine, None, &[&tensor]);
        (deflater.get_or_insert_with(MemberDeflater::new)).run(pass, &header, put)?
    } else {
        batch.put(&header);
        batch.put_tensor(engine, &tensor)?;
        stored_sums(crc32fast::hash(&batch[data_start..]), &header, &tensor)
    };
    batch[start..data_start].copy_from_slice(&file.local_header(sums));
    batch.put(&file.descriptor(sums));
    Ok(sums)
}

fn stored_sums(crc: u32, header: &[u8], tensor: &Tensor) -> WrittenSums {
    let size = header.len() + tensor.bytes();
    WrittenSums {
        crc,
        size,
        stored_size: size,
    }
}

/// Writes a large file as it is computed.
fn stream(
    engine: &Engine,
    sink: &mut Sink,
    file: &ZipFile,
    (header, tensor): Encoded<NpyHeader>,
) -> Result<WrittenSums> {
    let local_header = file.local_header(WrittenSums::default());
    sink.put(&local_header)?;
    let pass = Pass::new(engine, Some("writing"), &[&tensor]);
    let sums = if file.style.is_deflated {
        MemberDeflater::new().run(pass, &header, |bytes| sink.put(bytes))?
    } else {
        let mut crc = Hasher::new();
        crc.update(&header);
        sink.put(&header)?;
        let sum_block = |own: &mut Hasher, block: &Block| {
            own.reset();
            own.update(&block.data[0]);
            Ok(())
        };
        pass.run(sum_block, |own, block| {
            crc.combine(own);
            sink.put(&block.data[0]).map(Flow::Continue)
        })?;
        stored_sums(crc.finalize(), &header, &tensor)
    };
    sink.put(&file.descriptor(sums))?;
    if !file.style.has_descriptors && !engine.is_explaining() {
        let end = sink.stream_position().about(&sink.name)?;
        let start = end - (local_header.len() + sums.stored_size) as u64;
        sink.seek(SeekFrom::Start(start)).about(&sink.name)?;
        sink.put(&file.local_header(sums))?;
        sink.seek(SeekFrom::Start(end)).about(&sink.name)?;
    }
    Ok(sums)
}
