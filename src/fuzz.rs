//! What the targets in `fuzz/` run. Any panic is a finding, and so is one that the executor has
//! turned into an error.
//!
//! Each target costs a link, so small parsers share one. A parser that lies behind a length gets
//! that mended, and HDF5 takes any checksum in this build, or else hardly any mutation would get through.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;

use crate::dtype::{DType, Scalar};
use crate::engine::{Budget, Engine};
use crate::error::{ErrorKind, Result};
use crate::format::{
    Contents, Decoder, Filter, Format, ReadOptions, Reader, RowsOfNan, TableOptions, npy,
};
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

/// Reads a binary file. The first byte picks the format of one that has no signature.
pub fn binary(data: &[u8]) {
    let Some((&choice, bytes)) = data.split_first() else {
        return;
    };
    let formats = Vec::from_iter(Format::readable().filter(|it| it.is_binary));
    let decoder = Decoder {
        from: Some(formats[usize::from(choice) % formats.len()]),
        ..Decoder::default()
    };
    read_file(bytes, decoder);
}

/// Reads a Zarr array from three parts with a zero byte between them: its document, its `.zattrs`, and
/// what each of its first chunks holds.
pub fn zarr(data: &[u8]) {
    let mut parts = data.splitn(3, |&byte| byte == 0);
    let [document, attributes, chunk] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let store = tempfile::tempdir().unwrap();
    let write = |key: &str, bytes: &[u8]| std::fs::write(store.path().join(key), bytes).unwrap();
    let is_version_3 = memchr::memmem::find(document, b"node_type").is_some();
    write(if is_version_3 { "zarr.json" } else { ".zarray" }, document);
    if !attributes.is_empty() {
        write(".zattrs", attributes);
    }
    std::fs::create_dir_all(store.path().join("c/0/0")).unwrap();
    for key in ["c/0/0/0", "0.0.0", "0"] {
        write(key, chunk);
    }
    read_members(store.path(), Decoder::default());
}

/// Reads a text that is part of a file, within a sound file. The first byte picks the kind of text.
pub fn documents(data: &[u8]) {
    let Some((&choice, text)) = data.split_first() else {
        return;
    };
    match choice % 4 {
        0 => npy_header(text),
        1 => merge_adapter(text),
        2 => read_file(&with_labels(text), Decoder::default()),
        _ => read_file(&described_tiff(text), Decoder::default()),
    }
}

fn npy_header(text: &[u8]) {
    if let Ok((descr, ..)) = npy::parse_header(&String::from_utf8_lossy(text)) {
        npy::item_size(&descr);
    }
}

/// Merges an adapter of the fixtures into their model, with `settings` as its `adapter_config.json`.
fn merge_adapter(settings: &[u8]) {
    const WEIGHTS: &str = "adapter_model.safetensors";
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/models/folders");
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("adapter_config.json"), settings).unwrap();
    std::fs::copy(
        fixtures.join("patterns").join(WEIGHTS),
        folder.path().join(WEIGHTS),
    )
    .unwrap();
    let engine = engine(1 << 20);
    let reader = Reader::new(&engine, Decoder::default(), Filter::default());
    let Ok(adapter) = reader.adapter(folder.path()) else {
        return;
    };
    let base = reader.input(&fixtures.join("base"), &Default::default());
    let Contents::Many(mut model) = base.unwrap().contents else {
        panic!("a model is a collection");
    };
    let merged = adapter.merge_into(&engine, &mut model, reader.model(), "base".into(), 1.0);
    assert_no_fault(merged);
}

/// A dataset as `-o -` writes it, with `labels` in place of its own.
fn with_labels(labels: &[u8]) -> Vec<u8> {
    let file = include_bytes!("../fixtures/released/stored/labels-1.safetensors");
    let (len, rest) = file.split_first_chunk().unwrap();
    let (header, values) = rest.split_at(usize::from_le_bytes(*len));
    let mut header: serde_json::Value = serde_json::from_slice(header).unwrap();
    header["__metadata__"]["__labels__"] = String::from_utf8_lossy(labels).into();
    let header = header.to_string();
    [&header.len().to_le_bytes(), header.as_bytes(), values].concat()
}

/// A TIFF of six pages of 4 by 5 bytes with this description, in which OME, ImageJ and others declare axes.
fn described_tiff(description: &[u8]) -> Vec<u8> {
    const PAGES: usize = 6;
    const TEXT: u16 = 2;
    const LONG: u16 = 4;
    let (pixels_start, text_start) = (8, 28);
    let number = |value: usize| (value as u32).to_le_bytes();
    let first_page = text_start + description.len() + 1;
    let mut file = [
        b"II*\0",
        &number(first_page)[..],
        &[7; 20],
        description,
        b"\0",
    ]
    .concat();
    // Each is a tag, its type, its count, and its value or where that lies.
    let entries = [
        (256u16, LONG, 1, 5),
        (257, LONG, 1, 4),
        (258, LONG, 1, 8),
        (262, LONG, 1, 1),
        (270, TEXT, description.len() + 1, text_start),
        (273, LONG, 1, pixels_start),
        (278, LONG, 1, 4),
        (279, LONG, 1, 20),
    ];
    for page in 1..=PAGES {
        file.extend((entries.len() as u16).to_le_bytes());
        for (tag, kind, count, value) in entries {
            file.extend([tag.to_le_bytes(), kind.to_le_bytes()].as_flattened());
            file.extend([number(count), number(value)].as_flattened());
        }
        file.extend(number(if page < PAGES { file.len() + 4 } else { 0 }));
    }
    file
}

/// An error is a sound answer to any input, unless it stands for a panic.
fn assert_no_fault<T>(outcome: Result<T>) {
    if let Err(error) = outcome {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
}

fn read_file(bytes: &[u8], decoder: Decoder) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_members(file.path(), decoder);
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
        assert_no_fault(small.and_then(|it| it.map(|it| it.scalars(&engine)).transpose()));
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
                rows_of_nan: [RowsOfNan::None, RowsOfNan::All][usize::from(choice >> 7)],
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

/// Reads JSON, or whatever text the content suggests.
pub fn json(data: &[u8]) {
    text(data, named("json"));
}

/// Reads a table, or whatever text the content suggests.
pub fn table(data: &[u8]) {
    text(data, named("csv"));
}

/// Parses a text as each of the small languages of the command line, and applies the result.
pub fn words(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    slice(&text);
    rearrange(&text);
    dates(&text);
}

fn slice(text: &str) {
    let Ok(spec) = text.parse::<SliceSpec>() else {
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

fn rearrange(text: &str) {
    let Ok(pattern) = text.parse::<Pattern>() else {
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

/// Parses text as a period, as what `sel` takes, and as the units of times in each calendar.
fn dates(text: &str) {
    let _ = (text.parse::<Period>(), text.parse::<Requests>());
    for calendar in [
        "standard",
        "proleptic_gregorian",
        "julian",
        "noleap",
        "all_leap",
        "360_day",
    ] {
        let mut attributes = Attributes::default();
        attributes.set("units", Attribute::text(text));
        attributes.set("calendar", Attribute::text(calendar));
        let Ok(units) = TimeUnits::of(&attributes) else {
            continue;
        };
        for number in [
            Scalar::Int(0),
            Scalar::Int(i64::MIN),
            Scalar::Float(1e9 + 0.5),
        ] {
            let _ = units.date(number, DType::F64).map(|date| date.to_string());
        }
    }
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
