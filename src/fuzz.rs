//! What the targets in `fuzz/` run. Any panic is a finding, and so is one that the executor has
//! turned into an error.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;

use crate::dtype::{DType, Scalar};
use crate::engine::{Budget, Engine};
use crate::error::{ErrorKind, Result};
use crate::format::{Contents, Decoder, Filter, Format, ReadOptions, Reader, TableOptions, npy};
use crate::graph::Tensor;
use crate::labels::select::Requests;
use crate::labels::{Attribute, Attributes, Period, TimeUnits};
use crate::lang::Script;
use crate::layout::{Layout, SliceRule, SliceSpec};
use crate::ops::rearrange::Pattern;

fn engine(memory: usize) -> Engine {
    Engine::new(Budget::new(memory, 1), std::env::temp_dir(), true)
}

fn named(name: &str) -> Format {
    Format::readable().find(|it| it.name == name).unwrap()
}

/// The first byte picks a binary format.
pub fn binary(data: &[u8]) {
    let Some((&choice, bytes)) = data.split_first() else {
        return;
    };
    let formats = Vec::from_iter(Format::readable().filter(|it| it.is_binary));
    let decoder = Decoder {
        from: Some(formats[usize::from(choice) % formats.len()]),
        ..Decoder::default()
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_members(file.path(), decoder);
}

/// An array's document, and after a zero byte what each of its first chunks holds.
pub fn zarr(data: &[u8]) {
    let (store, mut parts) = (
        tempfile::tempdir().unwrap(),
        data.splitn(2, |&byte| byte == 0),
    );
    let (document, chunk) = (
        parts.next().unwrap_or_default(),
        parts.next().unwrap_or_default(),
    );
    let is_new = memchr::memmem::find(document, b"node_type").is_some();
    std::fs::write(
        store
            .path()
            .join(if is_new { "zarr.json" } else { ".zarray" }),
        document,
    )
    .unwrap();
    std::fs::create_dir_all(store.path().join("c/0/0")).unwrap();
    for key in ["c/0/0/0", "0.0.0", "0"] {
        std::fs::write(store.path().join(key), chunk).unwrap();
    }
    read_members(store.path(), Decoder::default());
}

/// Opens every member, and reads it if it is small, or else a corner of it.
fn read_members(path: &Path, decoder: Decoder) {
    const SMALL: usize = 1 << 12;
    // The fuzzer's hook would abort at a panic in `hdf5-reader`, which is caught and reported as damage.
    static QUIET: Once = Once::new();
    QUIET.call_once(|| drop(std::panic::take_hook()));
    let engine = engine(1 << 20);
    let input = Reader::new(&engine, decoder, Filter::default()).input(path, &Default::default());
    let values = match input.map(|input| input.contents) {
        Ok(Contents::Single(entry)) => vec![entry.array()],
        Ok(Contents::Many(all)) => all
            .members
            .iter()
            .take(20)
            .map(|it| it.array(&engine))
            .collect(),
        Err(error) => vec![Err(error)],
    };
    for value in values {
        let corner = |tensor: Tensor| {
            (0..tensor.rank()).fold(tensor, |it, axis| {
                it.narrowed(axis, 0..it.shape()[axis].min(2))
            })
        };
        let small = value
            .map(|it| {
                if it.tensor.count() <= SMALL {
                    it.tensor
                } else {
                    corner(it.tensor)
                }
            })
            .map(|it| (it.count() <= SMALL).then_some(it));
        if let Err(error) = small.and_then(|it| it.map(|it| it.scalars(&engine)).transpose()) {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
        }
    }
}

pub fn npy_header(data: &[u8]) {
    if let Ok((descr, ..)) = npy::parse_header(&String::from_utf8_lossy(data)) {
        npy::item_size(&descr);
    }
}

/// The first byte picks the dtype and the options. Reading in tiny chunks must give what reading at once does.
fn text(data: &[u8], format: Format) {
    let Some((&choice, text)) = data.split_first() else {
        return;
    };
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let read = |memory: usize| -> Result<String> {
        let (engine, read_as) = (engine(memory), DType::all().nth(usize::from(choice % 32)));
        let options = ReadOptions {
            read_as,
            table: TableOptions {
                columns: (choice & 64 != 0).then(|| "-1,0".parse().unwrap()),
                keep_empty_rows: choice & 128 != 0,
                ..TableOptions::default()
            },
            ..ReadOptions::default()
        };
        let from = (choice & 32 == 0).then_some(format);
        let input = Reader::new(&engine, Decoder { from, options }, Filter::default())
            .input(file.path(), &Default::default())?;
        let values = match &input.contents {
            Contents::Single(_) => vec![input.array(&engine)?],
            Contents::Many(all) => all
                .members
                .iter()
                .map(|member| member.array(&engine))
                .collect::<Result<_>>()?,
        };
        let describe = |tensor: &Tensor| {
            Ok(format!(
                "{:?} {:?}",
                tensor.shape(),
                tensor.scalars(&engine)?
            ))
        };
        values.iter().map(|value| describe(&value.tensor)).collect()
    };
    assert_eq!(read(1 << 20).ok(), read(600).ok());
}

pub fn json(data: &[u8]) {
    text(data, named("json"));
}

pub fn table(data: &[u8]) {
    text(data, named("csv"));
}

pub fn slice(data: &[u8]) {
    let Ok(spec) = String::from_utf8_lossy(data).parse::<SliceSpec>() else {
        return;
    };
    for shape in [&[][..], &[0, 3], &[5, 1, 4], &[1 << 29, 1 << 29]] {
        for rule in [SliceRule::Auto, SliceRule::Numpy, SliceRule::Range] {
            let (whole, Ok(selection)) = (Layout::contiguous(shape), spec.select(shape, rule))
            else {
                continue;
            };
            let span = whole.sliced(&selection).span();
            assert!(span.start <= span.end && span.end <= whole.count());
        }
    }
}

pub fn rearrange(data: &[u8]) {
    let Ok(pattern) = String::from_utf8_lossy(data).parse::<Pattern>() else {
        return;
    };
    for shape in [&[][..], &[6], &[0, 2], &[4, 1, 6]] {
        for sizes in [
            vec![],
            vec![("a".into(), 2)],
            vec![("a".into(), 0), ("b".into(), usize::MAX)],
        ] {
            let a = Tensor::scalar(DType::U8, Scalar::Int(0))
                .broadcast(shape)
                .unwrap();
            if let Ok(result) = crate::ops::rearrange::rearrange(&a, &pattern, &sizes) {
                assert_eq!(result.count(), a.count());
            }
        }
    }
}

/// Parses text as the units of times, as a period, and as what `sel` takes.
pub fn dates(data: &[u8]) {
    let (text, mut attributes) = (String::from_utf8_lossy(data), Attributes::default());
    attributes.set("units", Attribute::text(&*text));
    let _ = (
        TimeUnits::of(&attributes),
        text.parse::<Period>(),
        text.parse::<Requests>(),
    );
}

/// Parses a script. Nothing is run.
pub fn expression(data: &[u8]) {
    if let Ok(script) = Script::parse(String::from_utf8_lossy(data).into(), &["x", "y"]) {
        assert!(script.variables().iter().all(|it| it.name.len() == 1));
    }
}

/// Parses a line. Nothing is run.
pub fn arguments(data: &[u8]) {
    let words = data
        .split(|&byte| byte == b' ')
        .map(|word| OsStr::from_bytes(word).to_owned())
        .collect();
    let _ = crate::cli::split::split(&crate::cli::commands::all(), words);
}
