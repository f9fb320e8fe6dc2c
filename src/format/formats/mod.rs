//! The table of formats. A new one is a module and a row here.
//!
//! A reader gets [`Bytes`](super::files::bytes::Bytes), and so works alike on a file, a pipe or a `.gz`. It
//! lists members without reading their values. A writer gets a [`Sink`], which appears whole.

pub mod fits;
pub mod gguf;
pub mod hdf5;
pub mod index;
pub mod jpeg;
pub mod json;
pub mod mat;
pub mod netcdf;
pub mod nifti;
pub mod npy;
pub mod npy_folder;
pub mod npz;
pub mod onnx;
pub mod parquet;
pub mod pipe;
pub mod piped_labels;
pub mod png;
pub mod raw;
pub mod safetensors;
pub mod table;
pub mod textual;
pub mod tiff;
pub mod torch;
pub mod vecs;
pub mod wav;
pub mod zarr;

use std::fmt;
use std::path::Path;

use super::Contents;
use super::files::names::has_extension;
use super::files::zip;
use super::input::incoming::{Incoming, Likeness};
use super::output::destination::Destination;
use super::output::payload::{Keeps, Payload, WriteOptions};
use super::output::sink::Sink;
use crate::dtype::DType;
use crate::engine::Engine;
use crate::error::Result;
use crate::graph::Tensor;
use crate::labels::{Array, SAMPLE_RATE};

/// A row of the table: how files of one format are recognised, read and written.
#[derive(Clone, Copy)]
pub struct Format {
    /// What `--from` and `--to` call the format. No two rows share it.
    pub name: &'static str,
    extensions: &'static [&'static str],
    /// Judges the first 384 bytes of a file, or all of a shorter one.
    pub signature: fn(&[u8]) -> Likeness,
    pub holds: Holds,
    pub read: Option<fn(&Engine, Incoming) -> Result<Contents>>,
    pub write: Option<Write>,
    /// Whether files of the format are kept off terminals. The fuzzer reads every such format.
    pub is_binary: bool,
    is_table: bool,
    /// Whether two outputs, end to end, are one file of this format.
    pub can_be_appended_to: bool,
    pub keeps: Keeps,
    /// Whether its writer follows `--chunks` and `--codec`.
    pub has_chunks: bool,
}

/// What a file of some format is to the folder that it lies in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Tensor,
    Collection,
    /// Text that may or may not be an array.
    Text,
    /// JSON, of which a verdict looks at every number.
    Json,
    /// Only a verdict takes it unasked.
    Picture,
    /// It is read only where it is named.
    Other,
}

/// A format's writer, by what it must be given.
#[derive(Clone, Copy)]
pub enum Write {
    Tensor(fn(&Engine, &mut Sink, &Tensor, &WriteOptions) -> Result<()>),
    /// One tensor, with its labels.
    Array(fn(&Engine, &mut Sink, &Array, &WriteOptions) -> Result<()>),
    Members(fn(&Engine, &mut Sink, Payload, &WriteOptions) -> Result<()>),
    /// A format whose files are folders.
    Store(fn(&Engine, &Destination, Payload, &WriteOptions) -> Result<()>),
}

const TEXT: Format = Format {
    name: "text",
    extensions: &[],
    signature: |_| Likeness::None,
    holds: Holds::Other,
    read: Some(textual::read_any),
    write: None,
    is_binary: false,
    is_table: false,
    can_be_appended_to: false,
    keeps: Keeps::Values,
    has_chunks: false,
};

const TABLE: Format = Format {
    holds: Holds::Tensor,
    read: Some(textual::read_table),
    is_table: true,
    can_be_appended_to: true,
    ..TEXT
};

const BINARY: Format = Format {
    holds: Holds::Tensor,
    read: None,
    is_binary: true,
    ..TEXT
};

/// Another program's collection.
const FOREIGN: Format = Format {
    holds: Holds::Collection,
    ..BINARY
};

/// In the order in which signatures and extensions are tried.
const FORMATS: &[Format] = &[
    Format::NPY,
    Format::INDEX,
    Format::JSON,
    Format {
        name: "typed-json",
        read: Some(textual::read_json),
        write: Some(Write::Members(|engine, sink, payload, _| {
            json::write(engine, sink, payload, json::JsonForm::Typed)
        })),
        ..TEXT
    },
    Format {
        name: "jsonl",
        extensions: &["jsonl", "ndjson"],
        holds: Holds::Json,
        read: Some(textual::read_json_lines),
        write: Some(Write::Tensor(|engine, sink, tensor, _| {
            json::write_lines(engine, sink, tensor)
        })),
        can_be_appended_to: true,
        ..TEXT
    },
    Format::NPZ,
    Format::SAFETENSORS,
    Format::CSV,
    Format {
        name: "tsv",
        extensions: &["tsv"],
        write: Some(Write::Members(|engine, sink, payload, options| {
            table::write(engine, sink, payload, options, "\t")
        })),
        ..TABLE
    },
    Format::TXT,
    Format::RAW,
    Format::PNG,
    Format {
        name: "pytorch",
        extensions: &["pt", "pth", "ckpt"],
        signature: torch::signature,
        read: Some(torch::read),
        ..FOREIGN
    },
    Format {
        name: "gguf",
        extensions: &["gguf"],
        signature: |head| Likeness::certain_if(head.starts_with(gguf::MAGIC)),
        read: Some(gguf::read),
        write: Some(Write::Members(gguf::write)),
        keeps: Keeps::Metadata,
        ..FOREIGN
    },
    Format {
        name: "onnx",
        extensions: &["onnx"],
        read: Some(onnx::read_model),
        ..FOREIGN
    },
    Format {
        name: "onnx-tensor",
        extensions: &["pb"],
        holds: Holds::Tensor,
        read: Some(onnx::read_tensor),
        ..FOREIGN
    },
    Format::ZARR,
    Format {
        name: "hdf5",
        extensions: hdf5::EXTENSIONS,
        signature: hdf5::signature,
        read: Some(netcdf::read_hdf5),
        write: Some(Write::Members(hdf5::write::write)),
        keeps: Keeps::Labels,
        has_chunks: true,
        ..FOREIGN
    },
    Format {
        name: "netcdf",
        extensions: &["nc", "nc4", "cdf", "netcdf"],
        signature: netcdf::signature,
        read: Some(netcdf::read),
        write: Some(Write::Members(netcdf::write)),
        keeps: Keeps::Labels,
        has_chunks: true,
        ..FOREIGN
    },
    Format::NIFTI,
    Format::TIFF,
    Format {
        name: "wav",
        extensions: &["wav"],
        signature: wav::signature,
        read: Some(wav::read),
        write: Some(Write::Array(wav::write)),
        keeps: Keeps::Attributes(&[SAMPLE_RATE]),
        ..BINARY
    },
    Format {
        name: "nifti-pair",
        extensions: &["hdr", "img"],
        holds: Holds::Other,
        read: Some(nifti::read_pair),
        ..BINARY
    },
    Format {
        name: "mat",
        extensions: &["mat"],
        signature: mat::signature,
        read: Some(mat::read),
        ..FOREIGN
    },
    Format {
        name: "fits",
        extensions: &["fits", "fit", "fts"],
        signature: fits::signature,
        read: Some(fits::read),
        ..FOREIGN
    },
    Format {
        name: "parquet",
        extensions: &["parquet"],
        signature: parquet::signature,
        read: Some(parquet::read),
        ..FOREIGN
    },
    Format {
        name: "fvecs",
        extensions: &["fvecs"],
        read: Some(|engine, file| vecs::read(engine, file, DType::F32)),
        ..BINARY
    },
    Format {
        name: "ivecs",
        extensions: &["ivecs"],
        read: Some(|engine, file| vecs::read(engine, file, DType::I32)),
        ..BINARY
    },
    Format {
        name: "bvecs",
        extensions: &["bvecs"],
        read: Some(|engine, file| vecs::read(engine, file, DType::U8)),
        ..BINARY
    },
    Format {
        name: "jpeg",
        extensions: &["jpg", "jpeg"],
        signature: |head| Likeness::certain_if(head.starts_with(jpeg::MAGIC)),
        holds: Holds::Picture,
        read: Some(jpeg::read),
        ..FOREIGN
    },
];

/// The rows that other code has rules about.
impl Format {
    /// NumPy's file of one array.
    pub const NPY: Self = Self {
        name: "npy",
        extensions: &["npy"],
        signature: |head| Likeness::certain_if(head.starts_with(npy::MAGIC)),
        read: Some(|engine, file| {
            let leftover = file.leftover();
            npy::read(engine, file.name, file.bytes, None, leftover).map(Contents::Single)
        }),
        write: Some(Write::Tensor(|engine, sink, tensor, _| {
            npy::write(engine, sink, tensor)
        })),
        ..BINARY
    };
    /// Any JSON when read, and bare arrays when written.
    pub const JSON: Self = Self {
        name: "json",
        extensions: &["json"],
        holds: Holds::Json,
        read: Some(textual::read_json),
        write: Some(Write::Members(|engine, sink, payload, _| {
            json::write(engine, sink, payload, json::JsonForm::Plain)
        })),
        ..TEXT
    };
    /// NumPy's archive. Any zip file that is not PyTorch's is read as one.
    pub const NPZ: Self = Self {
        name: "npz",
        extensions: &["npz"],
        signature: |head| match zip::has_signature(head) {
            true => Likeness::Possible,
            false => Likeness::None,
        },
        holds: Holds::Collection,
        read: Some(npz::read),
        write: Some(Write::Members(|engine, sink, payload, options| {
            npz::write(engine, sink, payload.members, options.compress)
        })),
        ..BINARY
    };
    /// The only format that can be written in shards, or as a model's folder.
    pub const SAFETENSORS: Self = Self {
        name: "safetensors",
        extensions: &["safetensors"],
        signature: |head| Likeness::certain_if(safetensors::has_signature(head)),
        holds: Holds::Collection,
        read: Some(safetensors::read),
        write: Some(Write::Members(|engine, sink, payload, _| {
            safetensors::write(engine, sink, payload)
        })),
        keeps: Keeps::Metadata,
        ..BINARY
    };
    /// A table that is written with commas, and read with any separator.
    pub const CSV: Self = Self {
        name: "csv",
        extensions: &["csv"],
        write: Some(Write::Members(|engine, sink, payload, options| {
            table::write(engine, sink, payload, options, ",")
        })),
        ..TABLE
    };
    /// A table separated by spaces, as `np.savetxt` writes it.
    pub const TXT: Self = Self {
        name: "txt",
        extensions: &["txt"],
        holds: Holds::Text,
        write: Some(Write::Members(|engine, sink, payload, options| {
            table::write(engine, sink, payload, options, " ")
        })),
        ..TABLE
    };
    /// Bare elements, which `--raw` must describe.
    pub const RAW: Self = Self {
        name: "raw",
        extensions: &["raw", "bin"],
        read: Some(raw::read),
        write: Some(Write::Tensor(|engine, sink, tensor, _| {
            sink.put_file(engine, &[], tensor)
        })),
        can_be_appended_to: true,
        ..BINARY
    };
    /// The only picture that is written.
    pub const PNG: Self = Self {
        name: "png",
        extensions: &["png"],
        signature: |head| Likeness::certain_if(head.starts_with(png::MAGIC)),
        holds: Holds::Picture,
        read: Some(png::read),
        write: Some(Write::Tensor(png::write)),
        ..FOREIGN
    };
    /// One file of NIfTI-1 or NIfTI-2.
    pub const NIFTI: Self = Self {
        name: "nifti",
        extensions: &["nii"],
        signature: nifti::signature,
        holds: Holds::Tensor,
        read: Some(nifti::read),
        write: Some(Write::Array(nifti::write)),
        keeps: Keeps::Attributes(&nifti::ATTRIBUTES),
        ..FOREIGN
    };

    /// TIFF, with GeoTIFF and OME.
    pub const TIFF: Self = Self {
        name: "tiff",
        extensions: &["tif", "tiff"],
        signature: tiff::signature,
        read: Some(tiff::read),
        write: Some(Write::Array(tiff::write)),
        keeps: Keeps::Attributes(&tiff::ATTRIBUTES),
        has_chunks: true,
        ..FOREIGN
    };

    /// A store, which is a folder. `zarr::open` reads it, and this row's reader only refuses a
    /// plain file.
    pub const ZARR: Self = Self {
        name: "zarr",
        extensions: &["zarr"],
        read: Some(zarr::refuse_file),
        write: Some(Write::Store(zarr::write)),
        keeps: Keeps::Labels,
        has_chunks: true,
        ..FOREIGN
    };
    /// The list of a model's shards.
    pub const INDEX: Self = Self {
        name: "index",
        extensions: &["safetensors.index.json", "bin.index.json"],
        holds: Holds::Collection,
        read: Some(index::read),
        ..TEXT
    };

    /// Text of which only the content tells what it is.
    pub const ANY_TEXT: Self = TEXT;
    /// For output that names no format: JSON that reads back as the same tensor.
    pub const PRINTED: Self = Self {
        name: "printed JSON",
        write: Some(Write::Members(|engine, sink, payload, _| {
            json::write(engine, sink, payload, json::JsonForm::Faithful)
        })),
        ..TEXT
    };
    /// For `-o -`: one tensor as `.npy`, and several as they are best kept.
    pub const PIPED: Self = Self {
        name: "the output",
        write: Some(Write::Members(|engine, sink, payload, _| {
            pipe::write(engine, sink, payload)
        })),
        keeps: Keeps::Datasets,
        ..BINARY
    };

    /// The formats that `--from` can name, in the order in which they are tried.
    pub fn readable() -> impl Iterator<Item = Self> + Clone {
        FORMATS.iter().copied().filter(|it| it.read.is_some())
    }

    /// The formats that `--to` can name.
    pub fn writable() -> impl Iterator<Item = Self> {
        FORMATS.iter().copied().filter(|it| it.write.is_some())
    }

    /// Whether files of the format are tables of text.
    pub fn is_table(self) -> bool {
        self.is_table
    }

    /// Whether a path ends in one of the format's extensions, in any letter case.
    pub fn is_extension_of(self, path: &Path) -> bool {
        self.extensions.iter().any(|it| has_extension(path, it))
    }

    /// The format in which a file of this name is read.
    pub fn of_input(path: &Path) -> Option<Self> {
        Self::readable().find(|format| format.is_extension_of(path))
    }

    /// The format in which a file of this name is written.
    pub fn of_output(path: &Path) -> Option<Self> {
        Self::writable().find(|format| format.is_extension_of(path))
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
