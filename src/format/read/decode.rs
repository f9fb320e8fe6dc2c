//! From the bytes of one file to what it holds. Its format is told by its signature, then its
//! extension, then `--from`, then its content.

use std::path::Path;

use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::files::bytes::Bytes;
use crate::format::files::location::Location;
use crate::format::files::names::{dtype_in_name, has_extension, without_gz};
use crate::format::files::{unread, zip};
use crate::format::formats::Format;
use crate::format::formats::zarr;
use crate::format::input::incoming::{Incoming, Likeness};
use crate::format::{Contents, ReadOptions};

/// Enough for every signature.
const SIGNATURE_BYTES: usize = 384;
/// A zero among this many first bytes shows that a file is no text.
const TEXT_BYTES: usize = 64;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// All that the command line says about how to read.
#[derive(Debug, Clone, Default)]
pub struct Decoder {
    pub from: Option<Format>,
    pub options: ReadOptions,
}

enum Detected {
    Format(Format),
    Gzip,
}

impl Decoder {
    /// The decoder for an operand, to which `--read-as` and the choice of rows and columns do not
    /// apply.
    pub fn for_operand(&self) -> Self {
        Self {
            from: self.from,
            options: self.options.for_operand(),
        }
    }

    /// What a file or a Zarr store in a folder holds.
    pub fn open(&self, engine: &Engine, location: &Location) -> Result<Contents> {
        let name = &location.label();
        let is_folder = matches!(location, Location::Local(path) if path.is_dir());
        if (is_folder || has_extension(location.path(), "zarr"))
            && let Some(store) = zarr::open(engine, name, location, self.options.decoding)?
        {
            return Ok(store);
        }
        self.decode(engine, name, location, location.open(engine)?)
    }

    /// Whether a file begins as one of some array format does, whatever its name.
    pub fn has_signature(engine: &Engine, file: &Location) -> bool {
        let (engine, name) = (engine.scoped(), file.label());
        let head = file.open(&engine).and_then(|mut bytes| {
            if bytes.peek(&name, GZIP_MAGIC.len())? == GZIP_MAGIC {
                bytes = bytes.gunzipped();
            }
            bytes.peek(&name, SIGNATURE_BYTES)
        });
        head.is_ok_and(|head| {
            let first_member = zip::first_path(&head);
            Format::readable().any(|format| (format.signature)(&head) == Likeness::Certain)
                || first_member.is_some_and(|path| path.ends_with(b".npy"))
        })
    }

    /// What the bytes of one file hold, behind at most one layer of gzip. `name` is for messages.
    pub fn decode(
        &self,
        engine: &Engine,
        name: &str,
        location: &Location,
        mut bytes: Bytes,
    ) -> Result<Contents> {
        let mut path = location.path();
        let mut detected = self.detect(name, path, &bytes.peek(name, SIGNATURE_BYTES)?);
        if let Ok(Detected::Gzip) = detected {
            (bytes, path) = (bytes.gunzipped(), without_gz(path));
            detected = self.detect(name, path, &bytes.peek(name, SIGNATURE_BYTES)?);
        }
        let options = &self.options;
        let file = Incoming {
            name,
            location,
            bytes,
            options,
        };
        let Detected::Format(format) = detected? else {
            fail!(
                Unsupported,
                "{name} is compressed twice; run it through gunzip first"
            );
        };
        if format.is_binary {
            options.record_other(engine, name);
        }
        format.read.expect("only what is read is detected")(engine, file)
    }

    fn detect(&self, name: &str, path: &Path, head: &[u8]) -> Result<Detected> {
        let signed =
            |likeness| Format::readable().filter(move |it| (it.signature)(head) == likeness);
        let certain = signed(Likeness::Certain).next();
        let is_dump = self.from.is_none() && dtype_in_name(path).is_some();
        let by_extension = Format::of_input(path).or(is_dump.then_some(Format::RAW));
        unread::check_not_pointer(name, head)?;
        // Bare bytes may begin with anything, so no signature shorter than NumPy's is believed.
        if self.options.raw.is_some()
            && certain != Some(Format::NPY)
            && !has_extension(path, "gz")
            && by_extension.is_none_or(|format| format == Format::RAW)
        {
            return Ok(Detected::Format(Format::RAW));
        }
        if head.is_empty() {
            fail!(Damaged, "{name} is empty");
        }
        let possible = || signed(Likeness::Possible);
        let named = || possible().find(|&it| it.is_extension_of(path) || Some(it) == self.from);
        if let Some(format) = certain.or_else(named).or_else(|| possible().next()) {
            return Ok(Detected::Format(format));
        }
        if head.starts_with(GZIP_MAGIC) {
            return Ok(Detected::Gzip);
        }
        let is_unexplained = self.from.is_none() && by_extension.is_none();
        let by_name = || unread::by_extension(path).filter(|_| is_unexplained);
        if let Some(what) = unread::by_signature(head).or_else(by_name) {
            return unread::refuse(name, what);
        }
        let is_utf16 = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
        if is_unexplained && head[..head.len().min(TEXT_BYTES)].contains(&0) && !is_utf16 {
            fail!(
                Unsupported,
                "{name} is in no format that tensor knows; for bare bytes, give --raw DTYPE:SHAPE"
            );
        }
        Ok(Detected::Format(match by_extension {
            // A `.txt` says only that it is text: JSON that was printed into one reads back.
            Some(format) if format == Format::TXT => self.from.unwrap_or(Format::ANY_TEXT),
            Some(format) => format,
            None => self.from.unwrap_or(Format::ANY_TEXT),
        }))
    }
}
