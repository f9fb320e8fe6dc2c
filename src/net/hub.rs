//! Files on Hugging Face's hub, found and authorised as `huggingface_hub` does it.
//!
//! A branch may move while a model is read. So the first answer that names a commit pins the
//! revision, and every later request asks for that commit.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use regex_lite::Regex;
use url::Url;

use super::client::{HttpRequest, extended, setting};
use crate::engine::lock;
use crate::error::{Result, error};
use crate::phrases::shown;

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";

/// A file or a folder in a repository.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct HubPath {
    /// `OWNER/MODEL`, or `datasets/OWNER/NAME`.
    repository: String,
    revision: Option<String>,
    pub(super) path: String,
}

/// A path from the environment, in which `~/` is the home folder.
fn path_setting(name: &str) -> Option<PathBuf> {
    let path = setting(name)?;
    match path.strip_prefix("~/") {
        Some(rest) => Some(std::env::home_dir()?.join(rest)),
        None => Some(path.into()),
    }
}

/// The file that `hf auth login` writes.
fn token_file() -> Option<PathBuf> {
    let cache = || path_setting("XDG_CACHE_HOME").or(Some(std::env::home_dir()?.join(".cache")));
    let home = || path_setting("HF_HOME").or_else(|| Some(cache()?.join("huggingface")));
    path_setting("HF_TOKEN_PATH").or_else(|| Some(home()?.join("token")))
}

static TOKEN: LazyLock<Option<String>> = LazyLock::new(|| {
    let is_true = |value: String| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase());
    if setting("HF_HUB_DISABLE_IMPLICIT_TOKEN").is_some_and(is_true) {
        return None;
    }
    let saved = || {
        let text = std::fs::read_to_string(token_file()?).ok()?;
        Some(text.trim().to_owned()).filter(|token| !token.is_empty())
    };
    let given = setting("HF_TOKEN").or_else(|| setting("HUGGING_FACE_HUB_TOKEN"));
    given.or_else(saved)
});

/// What to try when the hub answers 401 or 403.
pub(super) fn advice() -> &'static str {
    match *TOKEN {
        Some(_) => "check the name, and that HF_TOKEN or the saved token has access to it",
        None => "check the name; a private or gated model needs HF_TOKEN, or 'hf auth login'",
    }
}

/// Where the commit of a revision is noted, once the hub has named it.
fn commit_of(repository: &str, revision: &str) -> Arc<OnceLock<String>> {
    static COMMITS: Mutex<Vec<(String, Arc<OnceLock<String>>)>> = Mutex::new(Vec::new());
    let (mut commits, key) = (lock(&COMMITS), format!("{repository}@{revision}"));
    if let Some((_, commit)) = commits.iter().find(|it| it.0 == key) {
        return commit.clone();
    }
    let commit = Arc::<OnceLock<String>>::default();
    commits.push((key, commit.clone()));
    commit
}

impl HubPath {
    /// Parses what follows `hf://`. The hub's own refs may be typed with bare slashes, and any
    /// other revision has them escaped.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let repository = r"(?:models/)?((?:datasets/|spaces/)?[^/@]+/[^/@]+)";
        let revision = r"(?:@(refs/pr/\d+|refs/convert/[\w.-]+|[^/]+))?";
        let whole = Regex::new(&format!(r"(?s)^{repository}{revision}(?:/+(.*))?$"));
        let found = whole.expect("the pattern is valid").captures(text)?;
        let has_owner = !matches!(found[1].split_once('/'), Some(("datasets" | "spaces", name)) if !name.contains('/'));
        has_owner.then(|| Self {
            repository: found[1].into(),
            revision: found.get(2).map(|it| it.as_str().into()),
            path: found.get(3).map_or("", |it| it.as_str()).into(),
        })
    }

    /// The `hf://` address, as messages give it.
    pub(super) fn label(&self) -> String {
        let revision = self.revision.as_ref().map(|it| format!("@{it}"));
        let (repository, revision) = (&self.repository, revision.unwrap_or_default());
        let whole = format!("hf://{repository}{revision}/{}", self.path);
        shown(whole.trim_end_matches('/')).into()
    }

    /// A GET for the file with the user's token, at the pinned commit if there is one yet.
    pub(super) fn request(&self) -> Result<HttpRequest<'static>> {
        let endpoint = setting("HF_ENDPOINT").unwrap_or(DEFAULT_ENDPOINT.into());
        let endpoint = Url::parse(&endpoint).map_err(|_| error!("HF_ENDPOINT is no URL"))?;
        let revision = self.revision.as_deref().unwrap_or("main");
        let revision = revision.replace("%2F", "/").replace("%2f", "/");
        let commit = commit_of(&self.repository, &revision);
        let pinned = commit.get().cloned();
        let wanted = pinned.as_deref().unwrap_or(&revision);
        let parts = self.repository.split('/').chain(["resolve", wanted]);
        Ok(HttpRequest {
            token: TOKEN.clone(),
            commit: pinned.is_none().then_some(commit),
            ..HttpRequest::get(extended(endpoint, parts.chain(self.path.split('/'))))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_has_an_owner_and_may_have_a_revision_and_a_path() {
        for (text, revision, path) in [
            ("lab/net", None, ""),
            ("lab/net@v2/onnx/model.onnx", Some("v2"), "onnx/model.onnx"),
            ("lab/net@refs/pr/12", Some("refs/pr/12"), ""),
            ("lab/net@refs/pr/1/a/b.npy", Some("refs/pr/1"), "a/b.npy"),
            ("lab/net@a%2Fb/c@d.npy", Some("a%2Fb"), "c@d.npy"),
            (
                "datasets/lab/set@refs/convert/parquet/a",
                Some("refs/convert/parquet"),
                "a",
            ),
        ] {
            let parsed = HubPath::parse(text).unwrap();
            assert_eq!(
                (parsed.revision.as_deref(), &*parsed.path),
                (revision, path)
            );
            assert_eq!(parsed.label(), format!("hf://{text}"));
        }
        assert_eq!(HubPath::parse("models/lab/net"), HubPath::parse("lab/net"));
        assert_eq!(["net", "datasets/lab"].map(HubPath::parse), [None, None]);
    }
}
