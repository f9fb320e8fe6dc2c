//! What a look at a file shows, here or on another machine, for telling later whether it changed.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::net::{Address, RemoteObject};
use crate::os::FileId;

/// What one look at a file showed.
#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    /// A digest that is another one once the file has been written again, even with the same bytes.
    pub edition: u64,
    /// When the file was last written, by its own machine's clock.
    written: Option<SystemTime>,
    /// When the look was taken, by the clock of the machine that serves the file.
    taken: Option<SystemTime>,
}

fn digest(facts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    facts.hash(&mut hasher);
    hasher.finish()
}

impl Sighting {
    /// A look at a file within another, which is watched in its place.
    pub const UNCHANGING: Self = Self {
        edition: 0,
        written: None,
        taken: None,
    };

    /// A look at a local file or folder.
    pub fn of_file(file: &Metadata) -> Self {
        let (modified, born) = (file.modified().ok(), file.created().ok());
        // A copy may keep an old time or one in the future, and a new link moves only the `ctime`.
        let since_epoch = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
        Self {
            edition: digest((FileId::from(file), file.len(), modified, born)),
            written: modified.max(born).min(Some(UNIX_EPOCH + since_epoch)),
            taken: Some(SystemTime::now()),
        }
    }

    /// A look at a file on another machine. Only S3's times are trusted: a web server may make them
    /// up for each answer.
    pub fn of_object(object: &RemoteObject) -> Self {
        let is_s3 = matches!(object.address, Address::S3(_));
        let [written, taken] = [object.modified, object.seen]
            .map(|time| SystemTime::try_from(time.filter(|_| is_s3)?).ok());
        Self {
            edition: digest((&object.version, &object.writing, written)),
            written,
            taken,
        }
    }

    /// Whether the file was written after another look was taken.
    pub fn is_written_after(&self, earlier: &Self) -> bool {
        self.written
            .zip(earlier.taken)
            .is_some_and(|(written, taken)| written > taken)
    }
}
