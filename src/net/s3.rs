//! Keys in a bucket: reading, listing, writing at one go, and removing.
//!
//! A request is signed in its URL, for a few minutes. Without credentials it is not signed at all,
//! which is what a public bucket wants.

use std::io::Read;
use std::sync::LazyLock;
use std::time::Duration;

use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use ureq::http::Method;
use url::Url;

use super::client::{Request, setting};
use super::retry::{Fault, retrying};
use crate::error::{Error, Result, error, fail};
use crate::phrases::shown;

/// Long enough for a clock that is somewhat off.
pub(super) const SIGNED_FOR: Duration = Duration::from_secs(15 * 60);

static CREDENTIALS: LazyLock<Option<Credentials>> = LazyLock::new(Credentials::from_env);

pub(super) fn credentials() -> Option<&'static Credentials> {
    CREDENTIALS.as_ref()
}

/// An object, or the prefix of some.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key {
    bucket: String,
    path: String,
}

/// What lies below a prefix, by names that are relative to it.
#[derive(Default)]
pub struct Listing {
    /// Each with its ETag.
    pub files: Vec<(String, String)>,
    pub folders: Vec<String>,
}

impl Key {
    /// From `BUCKET/PATH`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (bucket, path) = text.split_once('/').unwrap_or((text, ""));
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_".contains(c);
        if !bucket.starts_with(char::is_alphanumeric) || !bucket.chars().all(is_plain) {
            fail!("it names no bucket; write s3://BUCKET/KEY");
        }
        // HTTP would drop such parts, and so lead to another key.
        if path.split('/').any(|part| matches!(part, "." | "..")) {
            fail!("a key cannot have . or .. between its slashes");
        }
        Ok(Self {
            bucket: bucket.into(),
            path: path.into(),
        })
    }

    pub fn label(&self) -> String {
        format!("s3://{}/{}", self.bucket, shown(&self.path))
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    fn with_path(&self, path: String) -> Self {
        Self {
            bucket: self.bucket.clone(),
            path,
        }
    }

    /// What the keys below this one begin with.
    fn prefix(&self) -> String {
        match self.path.is_empty() || self.path.ends_with('/') {
            true => self.path.clone(),
            false => format!("{}/", self.path),
        }
    }

    pub fn below(&self, relative: &str) -> Self {
        self.with_path(self.prefix() + relative)
    }

    pub fn folder(&self) -> Self {
        let end = self
            .path
            .trim_end_matches('/')
            .rfind('/')
            .map_or(0, |slash| slash + 1);
        self.with_path(self.path[..end].into())
    }

    /// Whether it lies below another.
    pub fn is_below(&self, other: &Self) -> bool {
        let prefix = other.prefix();
        self.bucket == other.bucket && self.path.starts_with(&prefix) && self.path != prefix
    }

    pub(super) fn bucket(&self) -> Result<Bucket> {
        let region = setting("AWS_REGION").or(setting("AWS_DEFAULT_REGION"));
        let region = region.unwrap_or("us-east-1".into());
        // Amazon's certificate covers only names of one part.
        let is_host_name = self
            .bucket
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        let amazon = format!("https://s3.{region}.amazonaws.com");
        let (endpoint, style) = match setting("AWS_ENDPOINT_URL") {
            Some(endpoint) => (endpoint, UrlStyle::Path),
            None if is_host_name => (amazon, UrlStyle::VirtualHost),
            None => (amazon, UrlStyle::Path),
        };
        let endpoint = Url::parse(&endpoint).ok();
        let bucket =
            endpoint.and_then(|url| Bucket::new(url, style, self.bucket.clone(), region).ok());
        bucket.ok_or_else(|| {
            error!("AWS_ENDPOINT_URL or AWS_REGION does not make a URL such as https://host:9000")
        })
    }

    pub(super) fn request(&self) -> Result<Request<'static>> {
        let url = self
            .bucket()?
            .get_object(credentials(), &self.path)
            .sign(SIGNED_FOR);
        Ok(Request::get(url))
    }

    pub(super) fn explain(&self, fault: Fault) -> Error {
        match (fault.status, credentials()) {
            (Some(401 | 403), None) => {
                fault.advising("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
            }
            _ => fault.error,
        }
    }

    /// Makes attempts at something that concerns this key.
    pub(super) fn asking<T>(
        &self,
        mut attempt: impl FnMut(&Bucket) -> Result<T, Fault>,
    ) -> Result<T> {
        retrying(|| attempt(&self.bucket()?))
            .map_err(|fault| self.explain(fault).about(self.label()))
    }

    /// The files and the folders that lie right below it.
    pub fn list(&self) -> Result<Listing> {
        self.list_by(Some("/"), usize::MAX)
    }

    /// The files at any depth below it.
    pub fn list_all(&self) -> Result<Listing> {
        self.list_by(None, usize::MAX)
    }

    /// Whether no object lies below it. Some servers list a folder that has been emptied.
    pub fn is_vacant(&self) -> Result<bool> {
        Ok(self.list_by(None, 1)?.files.is_empty())
    }

    /// Page by page, until there are `enough` files.
    fn list_by(&self, delimiter: Option<&str>, enough: usize) -> Result<Listing> {
        let (prefix, mut listing, mut next) = (self.prefix(), Listing::default(), None::<String>);
        // A key that ends in a slash only marks a folder, and one with `..` cannot be asked for.
        let relative = |key: &str| {
            let name = key.strip_prefix(&prefix)?;
            let is_plain = name.split('/').all(|part| !matches!(part, "" | "." | ".."));
            is_plain.then(|| name.to_owned())
        };
        loop {
            let page = self.asking(|bucket| {
                let mut action = bucket.list_objects_v2(credentials());
                action.with_prefix(&prefix);
                delimiter
                    .into_iter()
                    .for_each(|it| action.with_delimiter(it));
                next.iter()
                    .for_each(|it| action.with_continuation_token(it));
                let text = Request::get(action.sign(SIGNED_FOR)).send()?.text()?;
                Ok(ListObjectsV2::parse_response(&text).map_err(|_| not_s3())?)
            })?;
            let files = page.contents.into_iter();
            listing.files.extend(
                files.filter_map(|it| Some((relative(&it.key)?, it.etag.unwrap_or_default()))),
            );
            let folders = page.common_prefixes.iter();
            listing
                .folders
                .extend(folders.filter_map(|it| relative(it.prefix.strip_suffix('/')?)));
            match page.next_continuation_token {
                token if token.is_none() || listing.files.len() >= enough => return Ok(listing),
                same if same == next => return Err(not_s3().about(self.label())),
                token => next = token,
            }
        }
    }

    /// Writes the whole object. Each attempt gets its `len` bytes from `content` anew.
    pub fn put<R: Read>(&self, len: usize, content: impl Fn() -> R) -> Result<()> {
        self.asking(|bucket| self.put_once(bucket, Vec::new(), (&mut content(), len)))
    }

    /// Leaves an object that is already there as it is.
    pub fn put_unless_present(&self, bytes: &[u8]) -> Result<()> {
        let condition = || vec![("if-none-match", "*".into())];
        self.asking(|bucket| {
            match self.put_once(bucket, condition(), (&mut &*bytes, bytes.len())) {
                Err(Fault {
                    status: Some(412), ..
                }) => Ok(()),
                outcome => outcome,
            }
        })
    }

    fn put_once(
        &self,
        bucket: &Bucket,
        headers: Vec<(&'static str, String)>,
        body: (&mut dyn Read, usize),
    ) -> Result<(), Fault> {
        let url = bucket
            .put_object(credentials(), &self.path)
            .sign(SIGNED_FOR);
        let request = Request {
            headers,
            body: Some(body),
            ..Request::new(Method::PUT, url)
        };
        request.send()?.text().map(drop)
    }

    /// Whether the object is there, and of this length.
    pub(super) fn has_len(&self, len: usize) -> bool {
        let headers = vec![("range", "bytes=0-0".into())];
        let response = self
            .request()
            .ok()
            .and_then(|it| Request { headers, ..it }.send().ok());
        response.is_some_and(|it| {
            it.header("content-range")
                .is_some_and(|range| range.ends_with(&format!("/{len}")))
        })
    }

    /// It need not exist.
    pub fn remove(&self) -> Result<()> {
        self.asking(|bucket| {
            let url = bucket
                .delete_object(credentials(), &self.path)
                .sign(SIGNED_FOR);
            delete(url)
        })
    }
}

pub(super) fn delete(url: Url) -> Result<(), Fault> {
    match Request::new(Method::DELETE, url).send() {
        Err(Fault {
            status: Some(404), ..
        }) => Ok(()),
        outcome => outcome?.text().map(drop),
    }
}

pub(super) fn not_s3() -> Error {
    error!("the server does not answer as S3 does; see AWS_ENDPOINT_URL")
}
