//! The options that say how to read input which does not describe itself: text and bare bytes.

use clap::Args;

use super::values::{DTypeParser, byte_count, formats, raw_spec, whole};
use crate::dtype::DType;
use crate::format::{Format, RawSpec, ReadOptions};

#[derive(Args, Debug)]
#[command(about = None, long_about = None)]
pub struct ReadArgs {
    /// The format of input that neither signature nor extension gives away
    #[arg(long, value_name = "FORMAT", value_parser = formats(|format| format != Format::Png), hide_possible_values = true)]
    from: Option<Format>,
    /// The dtype of input text that names none
    #[arg(long, value_name = "DTYPE", value_parser = DTypeParser, hide_possible_values = true)]
    read_as: Option<DType>,
    /// How to read bare bytes, such as f32:-1,3 or '>i2:512,512'
    #[arg(long, value_name = "DTYPE:SHAPE", value_parser = raw_spec)]
    raw: Option<RawSpec>,
    /// Where in bare bytes the data begins
    #[arg(long, value_name = "BYTES", value_parser = byte_count, requires = "raw")]
    offset: Option<usize>,
    /// Drop the first lines of a table
    #[arg(long, value_name = "N", value_parser = whole)]
    skip_rows: Option<usize>,
}

impl ReadArgs {
    pub fn resolve(&self) -> ReadOptions {
        ReadOptions {
            from: self.from,
            read_as: self.read_as,
            raw: self.raw.clone(),
            offset: self.offset.unwrap_or(0),
            skip_rows: self.skip_rows.unwrap_or(0),
        }
    }
}
