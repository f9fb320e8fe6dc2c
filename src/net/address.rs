//! `https://`, `http://`, `s3://` and `hf://`, as they are typed and as they are asked for.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use url::Url;

use super::client::{Request, setting};
use super::retry::Fault;
use super::s3::Key;
use crate::engine::lock;
use crate::error::{Error, Result, error, fail};
use crate::os::FileId;
use crate::phrases::{redacted, shown};

const SCHEMES: [&str; 4] = ["https://", "http://", "s3://", "hf://"];
const HUB: &str = "https://huggingface.co";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Address {
    Web(Url),
    S3(Key),
    Hub {
        /// `OWNER/MODEL`, or `datasets/OWNER/NAME`.
        repository: String,
        revision: Option<String>,
        path: String,
    },
}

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

/// Each part is escaped, so that none can begin a query or name another host.
fn extended<'a>(mut url: Url, parts: impl IntoIterator<Item = &'a str>) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty()
            .extend(parts.into_iter().filter(|part| !part.is_empty()));
    }
    url
}

/// What the hub first said that a revision is. A push must not give a model shards of two commits.
fn commit_of(repository: &str, revision: &str) -> Arc<OnceLock<String>> {
    static COMMITS: Mutex<BTreeMap<String, Arc<OnceLock<String>>>> = Mutex::new(BTreeMap::new());
    lock(&COMMITS)
        .entry(format!("{repository}@{revision}"))
        .or_default()
        .clone()
}

impl Address {
    /// `word` is one that [`is_url`] accepts.
    pub fn parse(word: &str) -> Result<Self> {
        let (scheme, rest) = word.split_once("://").unwrap_or_default();
        let label = shown(&redacted(word)).into_owned();
        match scheme.to_ascii_lowercase().as_str() {
            "s3" | "hf" if redacted(word) != word => {
                fail!(
                    "{label} takes no user and no query; set AWS_SECRET_ACCESS_KEY or HF_TOKEN for a secret"
                )
            }
            "s3" => Key::parse(rest).map(Self::S3).map_err(|it| it.about(label)),
            "hf" => Self::on_hub(rest).ok_or_else(|| {
                error!("{label} names no model; write hf://OWNER/MODEL[@REVISION][/PATH]")
            }),
            _ => match Url::parse(word) {
                Ok(url) => Ok(Self::Web(url)),
                Err(why) => fail!("{label} is no URL: {why}"),
            },
        }
    }

    fn on_hub(text: &str) -> Option<Self> {
        let has_kind = text.starts_with("datasets/") || text.starts_with("spaces/");
        let slash = text.match_indices('/').nth(1 + usize::from(has_kind));
        let (named, path) = text.split_at(slash.map_or(text.len(), |it| it.0));
        let (repository, revision) = match named.split_once('@') {
            Some((repository, revision)) => (repository, Some(revision.into())),
            None => (named, None),
        };
        let parts = repository.split('/').filter(|part| !part.is_empty());
        (parts.count() == 2 + usize::from(has_kind)).then(|| Self::Hub {
            repository: repository.into(),
            revision,
            path: path.trim_start_matches('/').into(),
        })
    }

    /// As messages give it.
    pub fn label(&self) -> String {
        match self {
            Self::Web(url) => redacted(url.as_str()).into(),
            Self::S3(key) => key.label(),
            Self::Hub {
                repository,
                revision,
                path,
            } => {
                let revision = revision.as_ref().map(|it| format!("@{it}"));
                let whole = format!("hf://{repository}{}/{path}", revision.unwrap_or_default());
                shown(whole.trim_end_matches('/')).into()
            }
        }
    }

    fn path_text(&self) -> &str {
        match self {
            Self::Web(url) => url.path(),
            Self::S3(key) => key.path(),
            Self::Hub { path, .. } => path,
        }
    }

    /// For its name and its extension.
    pub fn path(&self) -> &Path {
        Path::new(self.path_text())
    }

    /// Whether it is written as a folder is.
    pub fn is_folder(&self) -> bool {
        self.path_text().is_empty() || self.path_text().ends_with('/')
    }

    /// The same for the same address, and like that of no local file.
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
            Self::Hub { path, .. } => *path = joined(path, relative),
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
            Self::Hub { path, .. } => *path = inside.into(),
        }
        folder
    }

    /// A request for its bytes. A signature does not last, so each attempt makes its own.
    pub(super) fn request(&self) -> Result<Request<'static>> {
        match self {
            Self::Web(url) => Ok(Request::get(url.clone())),
            Self::S3(key) => key.request(),
            Self::Hub {
                repository,
                revision,
                path,
            } => {
                let endpoint = setting("HF_ENDPOINT").unwrap_or(HUB.into());
                let endpoint =
                    Url::parse(&endpoint).map_err(|_| error!("HF_ENDPOINT is no URL"))?;
                // A revision such as `refs/pr/1` is typed with its slashes escaped.
                let revision = revision.as_deref().unwrap_or("main").replace("%2F", "/");
                let commit = commit_of(repository, &revision);
                let pinned = commit.get().cloned().unwrap_or(revision);
                let parts = repository.split('/').chain(["resolve", &pinned]);
                Ok(Request {
                    token: setting("HF_TOKEN"),
                    commit: Some(commit),
                    ..Request::get(extended(endpoint, parts.chain(path.split('/'))))
                })
            }
        }
    }

    /// The error of a request that has been given up, with the setting that may help.
    pub(super) fn explain(&self, fault: Fault) -> Error {
        match (self, fault.status) {
            (Self::S3(key), _) => key.explain(fault),
            (Self::Hub { .. }, Some(401 | 403)) => fault.advising(match setting("HF_TOKEN") {
                Some(_) => "check the name, and that HF_TOKEN has access to it",
                None => "check the name; a private or gated model needs HF_TOKEN",
            }),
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

    #[test]
    fn a_model_has_an_owner_and_may_have_a_revision_and_a_path() {
        for (word, path) in [
            ("hf://lab/net", Some("")),
            ("hf://lab/net@v2/onnx/model.onnx", Some("onnx/model.onnx")),
            ("hf://datasets/lab/set/a.npy", Some("a.npy")),
            ("hf://net", None),
            ("hf://datasets/lab", None),
        ] {
            let address = Address::parse(word).ok();
            assert_eq!(address.as_ref().map(Address::path_text), path);
            assert!(address.is_none_or(|it| it.label() == word));
        }
    }
}
