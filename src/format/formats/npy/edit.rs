//! Changing an `.npy` file where it lies.

use std::fs::File;
use std::path::Path;

use super::code::parse_code;
use super::header::{MAGIC, describe};
use super::read::read;
use crate::dtype::ByteOrder;
use crate::engine::Engine;
use crate::error::{About, Result, fail};
use crate::format::files::bytes::Bytes;
use crate::graph::{Function, Tensor};
use crate::layout::Layout;
use crate::os;
use crate::phrases::shown;
use crate::storage::{FileRange, Leftover};

/// An `.npy` file that is open for writing, and its array as it is stored.
pub struct Editable {
    name: String,
    file: File,
    data_start: usize,
    order: ByteOrder,
    pub tensor: Tensor,
}

impl Editable {
    /// Fails unless `path` is a regular `.npy` file of numbers that may be written.
    pub fn open(engine: &Engine, path: &Path) -> Result<Self> {
        let name = shown(&path.to_string_lossy()).into_owned();
        if !path.metadata().about(&name)?.is_file() {
            fail!("--in-place needs a regular .npy file, which {name} is not");
        }
        let file = File::options()
            .read(true)
            .write(true)
            .open(path)
            .about(&name)?;
        // Others may be patching the file too, so it is not watched for changes.
        let engine = &engine.scoped();
        let mut bytes = Bytes::of_file(engine, &name, file.try_clone().about(&name)?, None)?;
        if bytes.peek(&name, MAGIC.len())? != MAGIC {
            fail!("{name} is not an .npy file, which --in-place needs; write a copy with -o");
        }
        let described = describe(&name, &mut bytes)?;
        let tensor = read(engine, &name, bytes, None, Leftover::Note)?
            .array()?
            .tensor;
        Ok(Self {
            name,
            file,
            data_start: described.header_bytes,
            order: parse_code(described.code()).map_or(ByteOrder::Little, |(_, order)| order),
            tensor,
        })
    }

    /// Writes `values` through `target`, a view of this file's tensor whose offsets ascend.
    pub fn write(
        &self,
        engine: &Engine,
        values: &Tensor,
        target: &Layout,
        sync: bool,
    ) -> Result<()> {
        engine.close_inputs()?;
        os::check_size_limit(self.data_start + target.span().end * values.dtype().width())
            .about(&self.name)?;
        let place = FileRange {
            name: &self.name,
            file: &self.file,
            start: self.data_start,
            existing: true,
        };
        let values = match self.order {
            ByteOrder::Big => values.mapped(Function::SwapBytes, values.dtype()),
            ByteOrder::Little => values.clone(),
        };
        values.write_through(engine, "writing", &place, target)?;
        if sync {
            self.file.sync_data().about(&self.name)?;
        }
        os::confirm_writes(&self.file).about(&self.name)
    }
}
