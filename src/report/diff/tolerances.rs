//! Files of tolerances: the arguments of `--tolerance`, one to a line. `--tolerances` reads one, and
//! `--suggest` writes one that would just pass.

use std::path::Path;

use super::criteria::Override;
use super::describe::sufficient;
use super::outcome::{PairOutcome, Reason};
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::{Destination, Format, Sink};
use crate::phrases::{shown, some_of};

/// The lines of a file, in order. Blank lines and comments, which begin with `#`, are passed over.
pub fn read(path: &Path) -> Result<Vec<Override>> {
    let subject = format!("--tolerances {}", shown(&path.to_string_lossy()));
    let file = std::fs::File::open(path).about(&subject)?;
    let text =
        std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file)).about(&subject)?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let parse = |(number, line): (usize, &str)| {
        let line = line.split(" # ").next().unwrap_or(line).trim_end();
        let unquoted = ['\'', '"']
            .iter()
            .find_map(|&quote| line.strip_prefix(quote)?.strip_suffix(quote));
        (!line.is_empty() && !line.starts_with('#')).then(|| {
            unquoted
                .unwrap_or(line)
                .parse()
                .about(format_args!("{subject}, line {number}"))
        })
    };
    lines.filter_map(parse).collect()
}

/// A file of tolerances that appears whole once every pair has been seen.
pub struct Suggestions {
    sink: Sink,
    text: String,
    /// The pairs that no tolerance would pass.
    hopeless: Vec<String>,
}

/// A pattern for a name that a line of the file gives back unchanged.
fn pattern_for(name: &str) -> String {
    let is_plain = !name.contains(char::is_control)
        && !name.starts_with(char::is_whitespace)
        && !name.starts_with('#')
        && !name.contains(" # ");
    match is_plain {
        true => name.into(),
        false => glob::Pattern::escape(name)
            .replace(|c: char| c.is_control() || c.is_whitespace(), "?")
            .replace('#', "[#]"),
    }
}

impl Suggestions {
    /// Prepares the file. Fails at once, before any long work, if `path` cannot be written or holds
    /// something else.
    pub fn create(engine: &Engine, path: &Path) -> Result<Self> {
        // Were FILE forgotten, the option would take an input's name, and replace that file.
        if let Some(format) = Format::of_input(path).filter(|it| *it != Format::TXT) {
            fail!(
                "--suggest {} names a {format} file; name one such as tolerances.txt",
                shown(&path.to_string_lossy())
            );
        }
        if path.is_file() && read(path).is_err() {
            fail!(
                "--suggest {} would replace a file that holds no tolerances",
                shown(&path.to_string_lossy())
            );
        }
        Ok(Self {
            sink: Sink::open(engine, &Destination::of_path(path, false)?)?,
            text: String::new(),
            hopeless: Vec::new(),
        })
    }

    /// Adds the line that a pair needs, if it needs one. A pair of single tensors has no name.
    pub(super) fn add(&mut self, name: Option<&str>, outcome: &PairOutcome) {
        let measured = outcome.measured();
        let is_mendable = match (outcome.reason, measured) {
            (None | Some(Reason::Values), Some(it)) => it.tally.summary.not_finite == 0,
            (Some(Reason::Dtype), Some(it)) => it.tally.summary.not_finite == 0 && it.are_floats(),
            (reason, _) => reason.is_none(),
        };
        match measured.map(|it| (it.tally.max_abs.value, it.dtypes)) {
            Some((f64::MAX, _)) => self.hopeless.push(name.unwrap_or("the pair").into()),
            _ if !is_mendable => self.hopeless.push(name.unwrap_or("the pair").into()),
            Some((error, [got, expected])) if error > 0.0 || got != expected => {
                let atol = if error > 0.0 {
                    sufficient(error)
                } else {
                    "0".into()
                };
                self.text += &format!("{}:atol={atol}\n", name.map_or("*".into(), pattern_for));
            }
            _ => {}
        }
    }

    /// Writes the file whole, and names in a note the pairs that no tolerance would pass.
    pub fn write(mut self, engine: &Engine, sync: bool) -> Result<()> {
        if !self.hopeless.is_empty() {
            engine.note(format!(
                "--suggest: no tolerance would pass {}",
                some_of(&self.hopeless)
            ));
        }
        self.sink.put(self.text.as_bytes())?;
        self.sink.finish(engine, sync)
    }
}
