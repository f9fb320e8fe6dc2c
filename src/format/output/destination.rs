//! What `-o` names.

use std::path::{Path, PathBuf};

use crate::error::{Result, fail};
use crate::format::files::location::Location;
use crate::net::{Address, ObjectKey};
use crate::os;

/// Where an output goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    /// A regular file or a store, which appears whole or not at all.
    File(PathBuf),
    /// A device, a FIFO or an open descriptor, which is written to and never replaced.
    Device(PathBuf),
    Folder(PathBuf),
    /// An object or a store in S3.
    Object(ObjectKey),
    /// A folder in S3.
    Prefix(ObjectKey),
}

impl Destination {
    /// The file, object or store that this would replace, if it exists.
    pub fn file(&self) -> Option<Location> {
        match self {
            Self::File(path) => Some(Location::Local(path.clone())),
            Self::Object(key) => Some(Location::Remote(Address::S3(key.clone()))),
            _ => None,
        }
    }

    /// The folder that is to be filled, if the output is one.
    pub fn folder(&self) -> Option<Location> {
        match self {
            Self::Folder(path) => Some(Location::Local(path.clone())),
            Self::Prefix(key) => Some(Location::Remote(Address::S3(key.clone()))),
            _ => None,
        }
    }

    /// What `-o PATH` means. `is_store` says that the format is one whose files are folders.
    pub fn of_path(path: &Path, is_store: bool) -> Result<Self> {
        if let Location::Remote(address) = Location::of_word(path)? {
            return match (address.is_folder(), address) {
                (true, _) if is_store => Self::of_path(path.components().as_path(), is_store),
                (true, Address::S3(key)) => Ok(Self::Prefix(key)),
                (false, Address::S3(key)) => Ok(Self::Object(key)),
                (_, other) => fail!("{} cannot be written; only s3:// can", other.label()),
            };
        }
        let is_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        Ok(match path.metadata() {
            _ if path == Path::new("-") => Self::Stdout,
            _ if is_folder && is_store => Self::File(path.components().as_path().into()),
            _ if is_folder => Self::Folder(path.into()),
            Ok(found) if found.is_dir() && is_store => Self::File(path.into()),
            Ok(found) if found.is_dir() => {
                fail!(
                    "{0} is a folder; to write .npy files into it, say '-o {0}/'",
                    path.display()
                )
            }
            Ok(found) if !found.is_file() || os::descriptor_named(path).is_some() => {
                Self::Device(path.into())
            }
            // The number might later be that of an input.
            Err(_) if os::descriptor_named(path).is_some() => {
                fail!(Missing, "{} is not open", path.display())
            }
            _ => Self::File(path.into()),
        })
    }

    /// The destination as messages give it.
    pub fn name(&self) -> String {
        match self {
            Self::Stdout => "standard output".into(),
            Self::Object(key) | Self::Prefix(key) => key.label(),
            Self::File(path) | Self::Device(path) | Self::Folder(path) => {
                path.display().to_string()
            }
        }
    }
}
