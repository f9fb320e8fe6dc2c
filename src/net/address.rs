//! `https://`, `http://`, `s3://` and `hf://`, as they are typed and as they are asked for.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use url::Url;

use super::client::{HttpRequest, extended};
use super::hub::{self, HubPath};
use super::retry::FailedAttempt;
use super::s3::ObjectKey;
use crate::error::{Error, Result, error, fail};
use crate::os::FileId;
use crate::phrases::{redacted, shown};

const SCHEMES: [&str; 4] = ["https://", "http://", "s3://", "hf://"];

/// Where a file or a folder lies on another machine.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Address {
    Web(Url),
    S3(ObjectKey),
    Hub(HubPath),
}

/// Whether a word begins with one of the four schemes, in any letter case.
pub fn is_url(word: &str) -> bool {
    let begins_with = |scheme: &&str| {
        word.get(..scheme.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    SCHEMES.iter().any(begins_with)
}

/// The path of a folder with a name after it.
fn joined(folder: &str, name: &str) -> String {
    let parts = folder.split('/').chain(name.split('/'));
    Vec::from_iter(parts.filter(|part| !matches!(*part, "" | "."))).join("/")
}

impl Address {
    /// Parses a word that [`is_url`] accepts.
    pub fn parse(word: &str) -> Result<Self> {
        let (scheme, rest) = word.split_once("://").unwrap_or_default();
        let label = shown(&redacted(word)).into_owned();
        match scheme.to_ascii_lowercase().as_str() {
            "s3" | "hf" if redacted(word) != word => {
                fail!(
                    "{label} takes no user and no query; set AWS_SECRET_ACCESS_KEY or HF_TOKEN for a secret"
                )
            }
            "s3" => ObjectKey::parse(rest)
                .map(Self::S3)
                .map_err(|it| it.about(label)),
            "hf" => HubPath::parse(rest).map(Self::Hub).ok_or_else(|| {
                error!("{label} names no model; write hf://OWNER/MODEL[@REVISION][/PATH]")
            }),
            _ => match Url::parse(word) {
                Ok(url) => Ok(Self::Web(url)),
                Err(why) => fail!("{label} is no URL: {why}"),
            },
        }
    }

    /// The address as messages give it, without a query or a password.
    pub fn label(&self) -> String {
        match self {
            Self::Web(url) => redacted(url.as_str()).into(),
            Self::S3(key) => key.label(),
            Self::Hub(file) => file.label(),
        }
    }

    fn path_text(&self) -> &str {
        match self {
            Self::Web(url) => url.path(),
            Self::S3(key) => key.path(),
            Self::Hub(file) => &file.path,
        }
    }

    /// The path on the server, for the sake of the file's name and extension.
    pub fn path(&self) -> &Path {
        Path::new(self.path_text())
    }

    /// Whether the address ends in a slash, or has no path.
    pub fn is_folder(&self) -> bool {
        self.path_text().is_empty() || self.path_text().ends_with('/')
    }

    /// An id that is the same for the same address, and like that of no local file.
    pub fn id(&self) -> FileId {
        let mut hasher = DefaultHasher::new();
        match self {
            Self::S3(key) => key.label().trim_end_matches('/').hash(&mut hasher),
            other => other.hash(&mut hasher),
        }
        FileId::elsewhere(hasher.finish())
    }

    /// Something in this folder. `relative` has no `..`. A query stays, as it may be the pass for
    /// the whole folder.
    pub fn below(&self, relative: &str) -> Self {
        let mut below = self.clone();
        match &mut below {
            Self::Web(url) => *url = extended(url.clone(), relative.split('/')),
            Self::S3(key) => *key = key.below(&joined("", relative)),
            Self::Hub(file) => file.path = joined(&file.path, relative),
        }
        below
    }

    /// The folder that this file lies in.
    pub fn folder(&self) -> Self {
        let text = self.path_text();
        let inside = &text[..text.rfind('/').map_or(0, |slash| slash + 1)];
        let mut folder = self.clone();
        match &mut folder {
            Self::Web(url) => url.set_path(inside),
            Self::S3(key) => *key = key.folder(),
            Self::Hub(file) => file.path = inside.into(),
        }
        folder
    }

    /// A request for the file's bytes. A signature does not last, so each attempt makes its own.
    pub(super) fn request(&self) -> Result<HttpRequest<'static>> {
        match self {
            Self::Web(url) => Ok(HttpRequest::get(url.clone())),
            Self::S3(key) => key.request(),
            Self::Hub(file) => file.request(),
        }
    }

    /// The error of a request that has been given up, with the setting that may help.
    pub(super) fn explain(&self, fault: FailedAttempt) -> Error {
        match (self, fault.status) {
            (Self::S3(key), _) => key.explain(fault),
            (Self::Hub(_), Some(401 | 403)) => fault.advising(hub::advice()),
            _ => fault.error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_from_a_file_stays_a_path_in_the_folder() {
        let index = Address::parse("https://u:pw@host/a/index.json?pass=1").unwrap();
        let Address::Web(url) = index.folder().below("https://other/x?y#z/%2e%2e\\") else {
            panic!("it is on the web");
        };
        assert_eq!(
            url.as_str(),
            "https://u:pw@host/a/https:/other/x%3Fy%23z/%252e%252e%5C?pass=1"
        );
        assert_eq!(index.label(), "https://host/a/index.json");
    }
}
