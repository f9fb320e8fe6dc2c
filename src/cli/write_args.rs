//! The options that say where a result goes, and in what form.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use clap::Args;

use super::values::{List, bounds, byte_count, choice, formats, key_and_value};
use crate::format::{
    ChunkOptions, Compression, Destination, Format, Keeps, MetadataEdit, PictureOptions,
    WriteOptions, Writer, ZarrOptions, ZarrVersion, without_gz,
};
use crate::os;

/// The options on where the resulting tensor goes, and in what form.
#[derive(Args, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct WriteArgs {
    /// Write there, in the format that the extension names; - is binary on standard output, DIR/ a
    /// folder, and s3://BUCKET/KEY an object
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// The output's format; alone, write to standard output
    #[arg(long, value_name = "FORMAT", value_parser = formats(Format::writable()))]
    to: Option<Format>,
    /// Deflate an .npz
    #[arg(long)]
    compress: bool,
    /// Write safetensors as shards of at most this size, with their index
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    shard_size: Option<usize>,
    /// Set an attribute of the output or of a member, or with no VALUE remove it; may be repeated
    #[arg(long, value_name = "[MEMBER:]KEY=VALUE", value_parser = key_and_value)]
    metadata: Vec<MetadataEdit>,
    /// Write a table with a header, and a row for each place: its coordinates, then each variable
    #[arg(long)]
    tidy: bool,
    #[command(flatten)]
    chunking: ChunkArgs,
    #[command(flatten)]
    picture: PictureArgs,
    /// Flush the output to disk before it takes its name
    #[arg(long)]
    pub sync: bool,
}

#[derive(Args, Debug, Default, PartialEq)]
#[command(about = None, long_about = None)]
struct ChunkArgs {
    /// The shape of the chunks of Zarr, NetCDF or HDF5, or of TIFF's tiles; -1 is a whole axis [default: the input's]
    #[arg(long, value_name = "SHAPE")]
    chunks: Option<List<i64>>,
    /// Put Zarr's chunks together in files of this shape
    #[arg(long, value_name = "SHAPE")]
    shards: Option<List<i64>>,
    /// The chunks' compressor: zstd, gzip or Zarr's blosc, with an optional :LEVEL, or none [default: zstd:1 in Zarr, else the input's]
    #[arg(long, value_name = "CODEC")]
    codec: Option<Compression>,
    /// The version of Zarr to write [default: 3]
    #[arg(long, value_name = "2|3", hide_possible_values = true)]
    #[arg(value_parser = choice([("2", ZarrVersion::V2), ("3", ZarrVersion::V3)]))]
    zarr_version: Option<ZarrVersion>,
}

#[derive(Args, Debug, Default)]
#[command(about = None, long_about = None)]
struct PictureArgs {
    /// The values that a PNG shows darkest and lightest [default: the least and the greatest]
    #[arg(long, value_name = "MIN,MAX", value_parser = bounds)]
    range: Option<[f64; 2]>,
    /// Colour a PNG of one channel
    #[arg(long, value_name = "NAME", value_parser = choice(COLORMAPS))]
    colormap: Option<colorous::Gradient>,
    /// The bits in each channel of a PNG [default: 8]
    #[arg(long, value_name = "8|16", hide_possible_values = true)]
    #[arg(value_parser = choice([("8", false), ("16", true)]))]
    depth: Option<bool>,
}

const COLORMAPS: [(&str, colorous::Gradient); 9] = [
    ("viridis", colorous::VIRIDIS),
    ("magma", colorous::MAGMA),
    ("inferno", colorous::INFERNO),
    ("plasma", colorous::PLASMA),
    ("cividis", colorous::CIVIDIS),
    ("turbo", colorous::TURBO),
    ("RdBu", colorous::RED_BLUE),
    ("Spectral", colorous::SPECTRAL),
    ("Greys", colorous::GREYS),
];

impl ChunkArgs {
    fn is_given(&self) -> bool {
        *self != Self::default()
    }

    fn resolve(&self, format: Format) -> anyhow::Result<ChunkOptions> {
        ensure!(
            format.has_chunks || (self.chunks.is_none() && self.codec.is_none()),
            "--chunks and --codec apply only to Zarr, NetCDF, HDF5 and TIFF output, such as -o x.zarr"
        );
        ensure!(
            format == Format::ZARR || !matches!(self.codec, Some(Compression::Blosc(_))),
            "{format} is not written with blosc; give --codec gzip, zstd or none"
        );
        Ok(ChunkOptions {
            shape: self.chunks.as_deref().map(Vec::from),
            compression: self.codec,
        })
    }

    fn resolve_for_zarr(&self, format: Format) -> anyhow::Result<ZarrOptions> {
        ensure!(
            format == Format::ZARR || (self.shards.is_none() && self.zarr_version.is_none()),
            "--shards and --zarr-version apply only to Zarr output, such as -o x.zarr"
        );
        let version = self.zarr_version.unwrap_or_default();
        ensure!(
            self.shards.is_none() || version == ZarrVersion::V3,
            "--shards needs version 3 of Zarr"
        );
        Ok(ZarrOptions {
            version,
            chunks: self.chunks.as_deref().map(Vec::from),
            shards: self.shards.as_deref().map(Vec::from),
            compression: self.codec.unwrap_or_default(),
            job: None,
        })
    }
}

impl PictureArgs {
    fn is_given(&self) -> bool {
        self.range.is_some() || self.colormap.is_some() || self.depth.is_some()
    }

    fn resolve(&self, format: Format) -> anyhow::Result<PictureOptions> {
        ensure!(
            format == Format::PNG || !self.is_given(),
            "--range, --colormap and --depth apply only to PNG output, such as -o x.png"
        );
        let has_16_bits = self.depth.unwrap_or_default();
        ensure!(
            !has_16_bits || self.colormap.is_none(),
            "a --colormap has 8 bits in each channel, not 16"
        );
        Ok(PictureOptions {
            range: self.range,
            colormap: self.colormap,
            has_16_bits,
        })
    }
}

/// The format that `> FILE` asks for by its extension.
fn redirected_format() -> anyhow::Result<Option<Format>> {
    let Some((path, len)) = os::stdout_file() else {
        return Ok(None);
    };
    match Format::of_output(&path).filter(|it| ![Format::JSON, Format::TXT].contains(it)) {
        Some(format) if len > 0 && !format.can_be_appended_to => bail!(
            "standard output is {}, which is not empty, and {format} cannot be appended to; \
             write a file each time and 'concat' them, or redirect to .csv, .jsonl or .bin",
            path.display()
        ),
        None if let Some(format) =
            Format::of_input(without_gz(&path)).filter(|it| it.is_binary) =>
        {
            os::say(
                "note",
                &format!(
                    "{} gets JSON, not {format}; -o and --to name the formats that are written",
                    path.display()
                ),
            );
            Ok(None)
        }
        format => Ok(format),
    }
}

fn unknown_extension(path: &Path) -> anyhow::Error {
    let names = Vec::from_iter(Format::writable().map(|it| it.name)).join(", ");
    let problem = match Format::of_input(without_gz(path)) {
        Some(format) => format!("names {format}, which tensor reads but does not write"),
        None => "names no format".into(),
    };
    let otherwise = match path.extension() {
        None => ", or end it with / for a folder",
        Some(_) => "",
    };
    anyhow!(
        "the extension of {} {problem}; give --to with one of {names}{otherwise}",
        path.display()
    )
}

impl WriteArgs {
    /// Fails if an option on writing a tensor is given, for a `command` that gives none.
    pub fn check_unused(&self, command: &str) -> anyhow::Result<()> {
        ensure!(
            self.output.is_none() && self.to.is_none(),
            "{command} gives no tensor, so it takes neither -o nor --to"
        );
        ensure!(
            self.shard_size.is_none()
                && self.metadata.is_empty()
                && !self.tidy
                && !self.compress
                && !self.chunking.is_given()
                && !self.picture.is_given(),
            "{command} gives no tensor, so it takes no option on how one is written"
        );
        Ok(())
    }

    /// The format that `--to`, the extension or a redirection names, if any does.
    fn format(&self, destination: &Destination) -> anyhow::Result<Option<Format>> {
        Ok(match (destination, self.to) {
            (Destination::Folder(_) | Destination::Prefix(_), Some(format))
                if format != Format::NPY =>
            {
                bail!("a folder holds .npy files, not {format}")
            }
            (_, Some(format)) => Some(format),
            (Destination::Stdout, None) if self.output.is_none() => redirected_format()?,
            (Destination::Stdout, None) => (!self.tidy).then_some(Format::PIPED),
            (Destination::Folder(_) | Destination::Prefix(_), None) => Some(Format::NPY),
            (Destination::Device(path), None) => {
                Format::of_output(without_gz(path)).or(Some(Format::PIPED))
            }
            (Destination::File(_) | Destination::Object(_), None) => {
                let path = self.output.as_deref().expect("only -o names a file");
                ensure!(
                    Format::of_input(without_gz(path)) != Some(Format::INDEX),
                    "an index is written with its shards: give -o DIR/model.safetensors --shard-size SIZE"
                );
                Some(Format::of_output(without_gz(path)).ok_or_else(|| unknown_extension(path))?)
            }
        })
    }

    /// Whether `-o` is given.
    pub fn names_output(&self) -> bool {
        self.output.is_some()
    }

    /// How the resulting tensor is written, or `None` if it is to be shown on the terminal. Fails if an
    /// option does not apply to the format.
    pub fn writer(&self) -> anyhow::Result<Option<Writer>> {
        let destination = self
            .output
            .as_deref()
            .map_or(Ok(Destination::Stdout), |path| {
                Destination::of_path(
                    path,
                    self.to.or(Format::of_output(path)) == Some(Format::ZARR),
                )
            })?;
        let format = self.format(&destination)?.unwrap_or(if self.tidy {
            Format::CSV
        } else {
            Format::PRINTED
        });
        ensure!(
            !self.compress || format == Format::NPZ,
            "--compress applies only to .npz output"
        );
        ensure!(
            self.shard_size.is_none()
                || (format == Format::SAFETENSORS && destination.file().is_some()),
            "--shard-size needs a file of safetensors to name the shards after, such as -o DIR/model.safetensors"
        );
        ensure!(
            self.metadata.is_empty() || format.keeps > Keeps::Values,
            "--metadata needs an output that has metadata, such as safetensors"
        );
        if let Keeps::Attributes(names) = format.keeps
            && let Some(edit) = self.metadata.iter().find(|it| !names.contains(&&*it.key))
        {
            bail!(
                "--metadata: {format} has no place for '{}'; it holds {}",
                edit.key,
                names.join(", ")
            );
        }
        ensure!(
            !self.tidy || format.is_table(),
            "--tidy writes a table, such as -o x.csv, and not {format}"
        );
        let is_named_gz = self
            .output
            .as_deref()
            .is_some_and(|it| it != without_gz(it));
        let is_in_gzip = is_named_gz && destination.folder().is_none();
        ensure!(
            !is_in_gzip || format != Format::ZARR,
            "gzip holds one file, but a Zarr store is a folder; give -o x.zarr --codec gzip"
        );
        ensure!(
            !is_in_gzip || self.shard_size.is_none(),
            "gzip holds one file, but --shard-size writes several; leave out the .gz"
        );
        let writer = Writer {
            destination,
            format,
            is_in_gzip,
            options: WriteOptions {
                compress: self.compress,
                sync: self.sync,
                replaces_input: false,
                is_tidy: self.tidy,
                shard_size: self.shard_size,
                chunking: self.chunking.resolve(format)?,
                zarr: self.chunking.resolve_for_zarr(format)?,
                picture: self.picture.resolve(format)?,
            },
            metadata: self.metadata.clone(),
        };
        Ok((format != Format::PRINTED || !io::stdout().is_terminal()).then_some(writer))
    }
}
