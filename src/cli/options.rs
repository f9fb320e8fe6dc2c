//! The options that may stand anywhere on the line.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use clap::{Args, ColorChoice};

use super::read_args::ReadArgs;
use super::values::{byte_count, formats, positive};
use crate::engine::{Budget, Engine};
use crate::error::{Result, fail};
use crate::format::{Destination, Encoding, Filter, Format, ReadOptions, Writer};
use crate::os;
use crate::phrases::size;

#[derive(Args, Debug)]
#[command(next_help_heading = "Input and output (anywhere on the line)")]
#[command(about = None, long_about = None)]
pub struct Options {
    /// Write there, in the format that the extension names; - is .npy on standard output, DIR/ a
    /// folder
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// The output's format; alone, write to standard output
    #[arg(long, value_name = "FORMAT", value_parser = formats(|_| true))]
    pub to: Option<Format>,
    #[command(flatten)]
    reading: ReadArgs,
    /// Pick members of input collections, by name or glob; may be repeated
    #[arg(long, value_name = "NAME")]
    key: Vec<String>,
    /// Drop members of input collections, by name or glob; may be repeated
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    /// The files of input folders to take, by relative path or glob; may be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Deflate an .npz
    #[arg(long)]
    compress: bool,
    /// The bound on buffers, beyond which work spills to disk [default: 256MiB, or a quarter of a
    /// lower cgroup limit]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory: Option<usize>,
    /// The number of workers [default: all cores]
    #[arg(long, value_name = "N", value_parser = positive)]
    threads: Option<usize>,
    /// Where spills go [default: beside the output]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    /// Print the plan in place of running it
    #[arg(long)]
    pub explain: bool,
    /// With --explain: the plan as one JSON object
    #[arg(id = "json", long, requires = "explain")]
    pub explains_in_json: bool,
    /// Flush the output to disk before it takes its name
    #[arg(long)]
    pub sync: bool,
    /// No notes or progress, and no report from diff and check
    #[arg(short, long)]
    pub quiet: bool,
    /// When to use colour; NO_COLOR is honoured
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

const LEAST_MEMORY: usize = 1 << 20;
const USUAL_MEMORY: usize = 256 << 20;

/// The resident size may reach twice the budget, and a pipeline has several commands.
fn default_memory() -> usize {
    os::memory_limit().map_or(USUAL_MEMORY, |limit| {
        (limit / 4).clamp(LEAST_MEMORY, USUAL_MEMORY)
    })
}

/// The format that `> FILE` asks for by its extension.
fn redirected_format() -> anyhow::Result<Option<Format>> {
    let Some((path, len)) = os::stdout_file() else {
        return Ok(None);
    };
    match Format::of_path(&path) {
        None | Some(Format::Json | Format::Txt) => Ok(None),
        Some(format) if len > 0 && !format.can_be_appended_to() => bail!(
            "standard output is {}, which is not empty, and {format} cannot be appended to; \
             write a file each time and 'concat' them, or redirect to .csv, .jsonl or .bin",
            path.display()
        ),
        format => Ok(format),
    }
}

fn memory(text: &str) -> Result<usize> {
    // The tests lift the floor, so that small arrays cross every block, window and spill.
    let least = if std::env::var_os("TENSOR_ANY_MEMORY").is_some() {
        0
    } else {
        LEAST_MEMORY
    };
    match byte_count(text)? {
        bytes if bytes < least => fail!("{} is too little; the least is 1MiB", size(bytes)),
        bytes => Ok(bytes),
    }
}

fn unknown_extension(path: &Path) -> anyhow::Error {
    let names = Format::all()
        .map(Format::name)
        .collect::<Vec<_>>()
        .join(", ");
    let otherwise = match path.extension() {
        None => ", or end it with / for a folder",
        Some(extension) if extension == "gz" => ", and pipe that through gzip",
        Some(_) => "",
    };
    anyhow!(
        "the extension of {} names no format; give --to with one of {names}{otherwise}",
        path.display()
    )
}

impl Options {
    pub fn parser() -> clap::Command {
        Self::augment_args(clap::Command::new("tensor"))
    }

    pub fn engine(&self, writer: Option<&Writer>) -> anyhow::Result<Engine> {
        let temp_dir = match (&self.temp_dir, writer.map(|writer| &writer.destination)) {
            (Some(folder), _) if !folder.is_dir() => {
                bail!("--temp-dir {} is not a folder", folder.display())
            }
            (Some(folder), _) => folder.clone(),
            (None, Some(Destination::File(path) | Destination::Folder(path)))
                if os::is_writable(os::folder_of(path)) =>
            {
                os::folder_of(path).into()
            }
            _ => os::default_temp_dir(),
        };
        let threads = self
            .threads
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Ok(Engine::new(
            Budget::new(self.memory.unwrap_or_else(default_memory), threads),
            temp_dir,
            self.quiet,
        ))
    }

    pub fn reading(&self) -> (ReadOptions, Filter) {
        (
            self.reading.resolve(),
            Filter::new(&self.key, &self.exclude, &self.include),
        )
    }

    pub fn colour(&self) -> bool {
        let plain = || {
            std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
                || std::env::var_os("TERM").is_some_and(|term| term == "dumb")
        };
        self.color == ColorChoice::Always
            || (self.color == ColorChoice::Auto && io::stdout().is_terminal() && !plain())
    }

    /// How a resulting tensor is written, unless it is to be shown on the terminal.
    pub fn writer(&self) -> anyhow::Result<Option<Writer>> {
        let destination = self
            .output
            .as_deref()
            .map_or(Ok(Destination::Stdout), Destination::of_path)?;
        let format = match (&destination, self.to) {
            (Destination::Folder(_), Some(format)) if format != Format::Npy => {
                bail!("a folder holds .npy files, not {format}")
            }
            (_, Some(format)) => Some(format),
            (Destination::Stdout, None) if self.output.is_none() => redirected_format()?,
            (Destination::Stdout | Destination::Folder(_), None) => Some(Format::Npy),
            (Destination::Device(path), None) => Format::of_path(path).or(Some(Format::Npy)),
            (Destination::File(path), None) => {
                Some(Format::of_path(path).ok_or_else(|| unknown_extension(path))?)
            }
        };
        ensure!(
            !self.compress || format == Some(Format::Npz),
            "--compress applies only to .npz output"
        );
        let encoding = format.map_or(Encoding::Printed, Encoding::As);
        Ok(
            (format.is_some() || !io::stdout().is_terminal()).then_some(Writer {
                destination,
                encoding,
                compress: self.compress,
                sync: self.sync,
            }),
        )
    }
}
