//! Changing an `.npy` file where it lies.

use std::fs::File;
use std::path::Path;

use super::code::parse_code;
use super::header::{MAGIC, describe};
use super::read::read;
use crate::dtype::ByteOrder;
use crate::engine::{Engine, FilePlace, Tensor};
use crate::error::{About, Result, fail};
use crate::format::bytes::Bytes;
use crate::layout::Layout;
use crate::os;
use crate::phrases::shown;

pub struct Editable {
    name: String,
    file: File,
    data_start: usize,
    order: ByteOrder,
    pub tensor: Tensor,
}

impl Editable {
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
        let mut bytes = Bytes::of_file(engine, &name, file.try_clone().about(&name)?, None)?;
        if bytes.peek(&name, MAGIC.len())? != MAGIC {
            fail!("{name} is not an .npy file, which --in-place needs; write a copy with -o");
        }
        let described = describe(&name, &mut bytes)?;
        let tensor = read(engine, &name, bytes, None)?.value()?.tensor;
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
        values.prepare(engine)?;
        engine.close_inputs()?;
        os::check_size_limit(self.data_start + target.span().end * values.dtype().width())
            .about(&self.name)?;
        let place = FilePlace {
            name: &self.name,
            file: &self.file,
            start: self.data_start,
            existing: true,
        };
        values
            .with_bytes_in(self.order)
            .write_through(engine, "writing", &place, target)?;
        if sync {
            self.file.sync_data().about(&self.name)?;
        }
        os::confirm_writes(&self.file).about(&self.name)
    }
}
