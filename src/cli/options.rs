//! The options that may stand anywhere on the line.
//!
//! They come in three sets with a parser each: for writing, for reading, and the rest. Building a
//! parser is much of what a short run costs, so a line pays only for the sets that it draws on.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::bail;
use clap::{Args, ColorChoice};

use super::read_args::ReadArgs;
use super::values::{byte_count, positive, whole};
use super::write_args::WriteArgs;
use crate::engine::{Budget, Engine};
use crate::error::{Result, fail};
use crate::format::{Decoder, Destination, Filter, Writer};
use crate::layout::Share;
use crate::net::IN_FLIGHT;
use crate::os;
use crate::phrases::size;

/// The options of a whole line. As clap's `Args` it has only those that are in neither of the other sets.
#[derive(Args, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct GlobalOptions {
    #[arg(skip)]
    pub writing: WriteArgs,
    #[arg(skip)]
    pub reading: ReadArgs,
    /// Pick members of input collections, by name or glob; may be repeated
    #[arg(long, value_name = "NAME")]
    key: Vec<String>,
    /// Drop members of input collections, by name or glob; may be repeated
    #[arg(long, value_name = "NAME")]
    exclude: Vec<String>,
    /// Keep the members of input collections that have this many axes
    #[arg(long, value_name = "N", value_parser = whole)]
    ndim: Option<usize>,
    /// The files of input folders to take, by relative path or glob; may be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// The bound on buffers, beyond which work spills to disk [default: 256MiB, or a quarter of a
    /// lower cgroup limit]
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    memory: Option<usize>,
    /// The number of workers [default: all cores; with a URL there are always at least 16]
    #[arg(long, value_name = "N", value_parser = positive)]
    threads: Option<usize>,
    /// Where spills go [default: beside the output]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
    /// Do only the I-th of N shares of the job, counted from 0: with -o x.zarr, diff or check
    #[arg(long, value_name = "I/N", value_parser = share)]
    pub part: Option<Share>,
    /// Print the plan in place of running it
    #[arg(long)]
    pub explain: bool,
    /// With --explain: the plan as one JSON object
    #[arg(id = "json", long)]
    pub explains_in_json: bool,
    /// No notes or progress, and no report from diff and check
    #[arg(short, long)]
    pub quiet: bool,
    /// When to use colour; NO_COLOR is honoured
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Whether any word of the line is a URL.
    #[arg(skip)]
    pub has_url: bool,
}

/// The options that do not bear on the values of the result, and so may differ between shares.
pub const INCIDENTAL: [&str; 8] = [
    "part", "memory", "threads", "temp-dir", "quiet", "color", "sync", "output",
];

fn share(text: &str) -> Result<Share> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    match numbers {
        Some((_, count)) if count > Share::MOST => {
            fail!("a job has at most {} shares", Share::MOST)
        }
        Some((index, count)) if index < count => Ok(Share { index, count }),
        _ => fail!("write I/N with I from 0 to N - 1, such as 0/8"),
    }
}

const LEAST_MEMORY: usize = 1 << 20;
const USUAL_MEMORY: usize = 256 << 20;

/// The resident size may reach twice the budget, and a pipeline has several commands.
fn default_memory() -> usize {
    os::memory_limit().map_or(USUAL_MEMORY, |limit| {
        (limit / 4).clamp(LEAST_MEMORY, USUAL_MEMORY)
    })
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

impl GlobalOptions {
    /// Adds all three sets to a parser, for the help.
    pub fn define_all(parser: clap::Command) -> clap::Command {
        let parser = parser.next_help_heading("Input and output (anywhere on the line)");
        Self::augment_args(ReadArgs::augment_args(WriteArgs::augment_args(parser)))
    }

    /// The engine for the line. Spills go beside the output of `writer`, unless `--temp-dir` is given.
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
        // Most of the workers then wait for the network.
        let threads = if self.has_url {
            threads.max(IN_FLIGHT)
        } else {
            threads
        };
        Ok(Engine::new(
            Budget {
                may_grow: self.memory.is_none(),
                ..Budget::new(self.memory.unwrap_or_else(default_memory), threads)
            },
            temp_dir,
            self.quiet,
        ))
    }

    /// How inputs are decoded, and which of their members are taken.
    pub fn reading(&self) -> (Decoder, Filter) {
        (
            self.reading.resolve(),
            Filter::new(&self.key, &self.exclude, &self.include, self.ndim),
        )
    }

    /// Whether text on standard output gets colour, by `--color`, the terminal and `NO_COLOR`.
    pub fn colour(&self) -> bool {
        let plain = || {
            std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
                || std::env::var_os("TERM").is_some_and(|term| term == "dumb")
        };
        self.color == ColorChoice::Always
            || (self.color == ColorChoice::Auto && io::stdout().is_terminal() && !plain())
    }
}
