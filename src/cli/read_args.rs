//! The options that say how to read input which does not describe itself: text and bare bytes.

use clap::Args;

use super::values::{DTypeParser, byte_count, choice, formats, raw_spec, whole};
use crate::dtype::DType;
use crate::format::{
    Columns, DecimalMark, Decoder, Format, RawSpec, ReadOptions, RowsOfNan, Separator, TableOptions,
};
use crate::labels::Decoding;

/// The options on how every input of the line is decoded.
#[derive(Args, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct ReadArgs {
    /// The format of input that neither signature nor extension gives away
    #[arg(long, value_name = "FORMAT")]
    #[arg(value_parser = formats(Format::readable()))]
    from: Option<Format>,
    /// The dtype of input text that names none
    #[arg(long, value_name = "DTYPE", value_parser = DTypeParser, hide_possible_values = true)]
    read_as: Option<DType>,
    /// Give values as they are stored: not scaled, masked or looked up in a palette
    #[arg(long)]
    stored: bool,
    /// Read every input as plain arrays, without names of axes, coordinates or attributes
    #[arg(long)]
    no_labels: bool,
    /// How to read bare bytes, such as f32:-1,3 or '>i2:512,512'
    #[arg(long, value_name = "DTYPE:SHAPE", value_parser = raw_spec)]
    pub raw: Option<RawSpec>,
    /// Where in bare bytes the data begins
    #[arg(long, value_name = "BYTES", value_parser = byte_count, requires = "raw")]
    offset: Option<usize>,
    /// Allow bare bytes, an .npy or a safetensors file to go on after the last array
    #[arg(long)]
    ignore_trailing: bool,
    /// Drop the first lines of a table
    #[arg(long, value_name = "N", value_parser = whole)]
    skip_rows: Option<usize>,
    /// What separates the cells of a table: a character, tab or space
    #[arg(long, value_name = "C")]
    sep: Option<Separator>,
    /// The decimal mark of a table: . or ,
    #[arg(long, value_name = "C", hide_possible_values = true)]
    #[arg(value_parser = choice([(".", DecimalMark::Point), (",", DecimalMark::Comma)]))]
    decimal: Option<DecimalMark>,
    /// Whether a table's first line holds names, whatever it looks like
    #[arg(long, value_name = "yes|no", hide_possible_values = true)]
    #[arg(value_parser = choice([("yes", true), ("no", false)]))]
    header: Option<bool>,
    /// Keep these columns of a table: names, positions from 0, or ranges such as 1:3
    #[arg(long, value_name = "LIST")]
    columns: Option<Columns>,
    /// Read a table's line of only separators as a row of NaN
    #[arg(long)]
    keep_empty_rows: bool,
}

impl ReadArgs {
    /// The options as the readers take them, with the defaults filled in.
    pub fn resolve(&self) -> Decoder {
        let options = ReadOptions {
            read_as: self.read_as,
            raw: self.raw.clone(),
            offset: self.offset.unwrap_or(0),
            seen: Default::default(),
            decoding: if self.stored {
                Decoding::Stored
            } else {
                Decoding::Meant
            },
            drops_labels: self.no_labels,
            replaced: None,
            is_judged: false,
            ignore_trailing: self.ignore_trailing,
            table: TableOptions {
                skip_rows: self.skip_rows.unwrap_or(0),
                separator: self.sep,
                decimal: self.decimal,
                header: self.header,
                columns: self.columns.clone(),
                rows_of_nan: if self.keep_empty_rows {
                    RowsOfNan::All
                } else {
                    RowsOfNan::None
                },
            },
        };
        Decoder {
            from: self.from,
            options,
        }
    }
}
