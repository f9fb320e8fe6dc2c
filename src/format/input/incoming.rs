//! A file as the reader of its format is given it.

use super::options::ReadOptions;
use crate::engine::Engine;
use crate::error::{Result, fail};
use crate::format::files::bytes::Bytes;
use crate::format::files::location::Location;
use crate::os::FileId;
use crate::storage::{Leftover, Storage};

/// One file whose format has been recognised. Any gzip around it has been undone.
pub struct Incoming<'a> {
    /// For messages.
    pub name: &'a str,
    pub location: &'a Location,
    pub bytes: Bytes,
    pub options: &'a ReadOptions,
}

/// How well the first bytes of a file fit a format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    None,
    /// They begin a container that other formats use too.
    Possible,
    Certain,
}

impl Likeness {
    /// For a signature that no other format shares.
    pub fn certain_if(fits: bool) -> Self {
        if fits { Self::Certain } else { Self::None }
    }
}

/// The way from a file to the others that it names.
#[derive(Clone)]
pub struct Neighbours {
    location: Location,
    replaced: Option<FileId>,
}

impl Incoming<'_> {
    /// What bytes after the file's array deserve. They may be more arrays, so a verdict must not pass
    /// over them, nor an output take their place.
    pub fn leftover(&self) -> Leftover {
        let replaced = self.options.replaced;
        match replaced.is_some() && self.location.id() == replaced {
            true => self.options.refusing_leftover(),
            false => self.options.leftover(),
        }
    }

    /// The way to the files that this one names.
    pub fn neighbours(&self) -> Neighbours {
        Neighbours {
            location: self.location.clone(),
            replaced: self.options.replaced,
        }
    }
}

impl Neighbours {
    /// Opens a file in this one's folder or below it. Fails if the output would replace that file.
    pub fn open(&self, engine: &Engine, named: &str) -> Result<(Self, Storage)> {
        let location = self.location.beside(named)?;
        if self.replaced.is_some() && location.id() == self.replaced {
            fail!(
                "{} is a part of it, which the output would replace; write to another file",
                location.label()
            );
        }
        let storage = location.open_stored(engine)?;
        Ok((Self { location, ..*self }, storage))
    }

    /// Where the file itself lies.
    pub fn location(&self) -> &Location {
        &self.location
    }
}
