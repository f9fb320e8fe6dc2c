//! Keys in a bucket: reading, listing, writing at one go, and removing.
//!
//! A request is signed in its URL, for a few minutes. Without credentials it is not signed at all,
//! which is what a public bucket wants.

use std::io::{self, Read};
use std::sync::LazyLock;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use md5::{Digest, Md5};
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use ureq::http::Method;
use url::Url;

use super::client::{HttpRequest, error_code, setting};
use super::retry::{FailedAttempt, Outlook, retrying};
use crate::error::{Error, ErrorKind, Result, error, fail};
use crate::phrases::shown;

/// Long enough for a clock that is somewhat off.
pub(super) const SIGNED_FOR: Duration = Duration::from_secs(15 * 60);

/// The metadata in which each object that we write has a random name for that one upload.
pub(super) const UPLOAD_HEADER: &str = "x-amz-meta-tensor-upload";

static CREDENTIALS: LazyLock<Option<Credentials>> = LazyLock::new(Credentials::from_env);

/// The credentials in the environment. Without them, requests are anonymous.
pub(super) fn credentials() -> Option<&'static Credentials> {
    CREDENTIALS.as_ref()
}

/// The headers of a request, by their names in lower case.
type RequestHeaders = Vec<(&'static str, String)>;

/// A random name for one upload.
pub(super) fn upload_name() -> String {
    format!("{:032x}", fastrand::u128(..))
}

/// A request whose signature covers its headers, as S3 demands for those of its own.
pub(super) fn signed<'a, 'b>(
    method: Method,
    mut action: impl S3Action<'a>,
    headers: RequestHeaders,
    body: (&'b mut dyn Read, usize),
) -> HttpRequest<'b> {
    for (name, value) in &headers {
        action.headers_mut().insert(*name, value.clone());
    }
    HttpRequest {
        headers,
        body: Some(body),
        ..HttpRequest::new(method, action.sign(SIGNED_FOR))
    }
}

/// The MD5 of a body, which is the one checksum that every S3 server verifies.
#[derive(Clone, Copy)]
pub(super) struct BodyChecksum(pub [u8; 16]);

impl BodyChecksum {
    /// Reads `content` to its end.
    pub fn of(mut content: impl Read) -> io::Result<Self> {
        let (mut digest, mut buffer) = (Md5::new(), [0; 32 << 10]);
        loop {
            match content.read(&mut buffer)? {
                0 => return Ok(Self(digest.finalize().into())),
                read => digest.update(&buffer[..read]),
            }
        }
    }

    /// The header that has the server verify the checksum.
    pub fn header(self) -> (&'static str, String) {
        ("content-md5", BASE64_STANDARD.encode(self.0))
    }
}

/// Sends an object or a part, and gives the ETag with which the server confirms it. A mere 200 may
/// come from a proxy, or go before an error.
pub(super) fn confirmed(request: HttpRequest) -> Result<String, FailedAttempt> {
    let response = request.send()?;
    let tag = response.header("etag").map(String::from);
    match error_code(&response.text()?) {
        Some(code) => Err(unfinished(&code)),
        None => Ok(tag.ok_or_else(not_s3)?),
    }
}

/// The fault for an error that S3 names in the body of a 200.
pub(super) fn unfinished(code: &str) -> FailedAttempt {
    let outlook = match code {
        "InternalError" | "ServiceUnavailable" | "SlowDown" => Outlook::Passing(None),
        _ => Outlook::Final,
    };
    let problem = format!("the server does not complete the upload, and gives {code}");
    FailedAttempt::of_connection(outlook, &problem)
}

/// An object, or the prefix of some.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    bucket: String,
    path: String,
}

/// What lies below a prefix, by names that are relative to it.
#[derive(Default)]
pub struct PrefixListing {
    /// Each with its ETag.
    pub files: Vec<(String, String)>,
    pub folders: Vec<String>,
}

impl ObjectKey {
    /// Parses `BUCKET/PATH`.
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

    /// The `s3://` address, as messages give it.
    pub fn label(&self) -> String {
        format!("s3://{}/{}", self.bucket, shown(&self.path))
    }

    /// The key within its bucket, without a first slash.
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

    /// The key of something in this folder. The caller has made sure that `relative` stays inside.
    pub fn below(&self, relative: &str) -> Self {
        self.with_path(self.prefix() + relative)
    }

    /// The prefix that holds this key, with its last slash.
    pub fn folder(&self) -> Self {
        let end = self
            .path
            .trim_end_matches('/')
            .rfind('/')
            .map_or(0, |slash| slash + 1);
        self.with_path(self.path[..end].into())
    }

    /// Whether this key lies in the folder `other`, at any depth.
    pub fn is_below(&self, other: &Self) -> bool {
        let prefix = other.prefix();
        self.bucket == other.bucket && self.path.starts_with(&prefix) && self.path != prefix
    }

    /// The name of this key inside a folder that it lies below.
    pub fn name_in(&self, folder: &Self) -> &str {
        &self.path[folder.prefix().len()..]
    }

    /// The bucket, at the endpoint and in the region that the environment names.
    pub(super) fn bucket(&self) -> Result<Bucket> {
        let region = setting("AWS_REGION").or(setting("AWS_DEFAULT_REGION"));
        let region = region.unwrap_or("us-east-1".into());
        // Amazon's certificate covers only names of one part.
        let is_host_name = self
            .bucket
            .chars()
            .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        let amazon = format!("https://s3.{region}.amazonaws.com");
        let given = setting("AWS_ENDPOINT_URL_S3").or_else(|| setting("AWS_ENDPOINT_URL"));
        let (endpoint, style) = match given {
            Some(endpoint) => (endpoint, UrlStyle::Path),
            None if is_host_name => (amazon, UrlStyle::VirtualHost),
            None => (amazon, UrlStyle::Path),
        };
        let endpoint = Url::parse(&endpoint).ok();
        let bucket =
            endpoint.and_then(|url| Bucket::new(url, style, self.bucket.clone(), region).ok());
        bucket.ok_or_else(|| {
            error!("AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or AWS_REGION does not make a URL such as https://host:9000")
        })
    }

    /// A signed GET for the object.
    pub(super) fn request(&self) -> Result<HttpRequest<'static>> {
        let url = self
            .bucket()?
            .get_object(credentials(), &self.path)
            .sign(SIGNED_FOR);
        Ok(HttpRequest::get(url))
    }

    /// The error of a request that has been given up, with advice if it lacked credentials.
    pub(super) fn explain(&self, fault: FailedAttempt) -> Error {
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
        mut attempt: impl FnMut(&Bucket) -> Result<T, FailedAttempt>,
    ) -> Result<T> {
        retrying(|| attempt(&self.bucket()?))
            .map_err(|fault| self.explain(fault).about(self.label()))
    }

    /// The files and the folders that lie right below this prefix.
    pub fn list(&self) -> Result<PrefixListing> {
        self.list_by(Some("/"), usize::MAX)
    }

    /// The files at any depth below this prefix.
    pub fn list_all(&self) -> Result<PrefixListing> {
        self.list_by(None, usize::MAX)
    }

    /// At least `count` of the files at any depth below this prefix, if there are so many.
    pub fn list_first(&self, count: usize) -> Result<PrefixListing> {
        self.list_by(None, count)
    }

    /// Whether no object lies below this prefix. Some servers list a folder that has been emptied.
    pub fn is_vacant(&self) -> Result<bool> {
        Ok(self.list_first(1)?.files.is_empty())
    }

    /// Page by page, until there are `enough` files.
    fn list_by(&self, delimiter: Option<&str>, enough: usize) -> Result<PrefixListing> {
        let (prefix, mut listing, mut next) =
            (self.prefix(), PrefixListing::default(), None::<String>);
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
                let text = HttpRequest::get(action.sign(SIGNED_FOR)).send()?.text()?;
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
        let checksum = BodyChecksum::of(content())?;
        self.asking(|bucket| self.put_once(bucket, vec![checksum.header()], (&mut content(), len)))
    }

    /// Writes the object unless one is there already. A server without conditional writes writes
    /// it regardless.
    pub fn put_unless_present(&self, bytes: &[u8]) -> Result<()> {
        self.put_if(("if-none-match", "*".into()), bytes)
    }

    /// Writes the object if the one that is there still has this ETag.
    pub fn put_in_place_of(&self, tag: &str, bytes: &[u8]) -> Result<()> {
        self.put_if(("if-match", tag.into()), bytes)
    }

    /// Does not say whether the condition held: after a lost answer only reading the object tells.
    fn put_if(&self, condition: (&'static str, String), bytes: &[u8]) -> Result<()> {
        let checksum = BodyChecksum::of(bytes)?.header();
        self.asking(|bucket| {
            let put = |headers| self.put_once(bucket, headers, (&mut &*bytes, bytes.len()));
            put(vec![checksum.clone(), condition.clone()]).or_else(|fault| match fault.status {
                Some(412) => Ok(()),
                Some(404) if fault.error.kind() == ErrorKind::Missing => Ok(()),
                Some(501) => put(vec![checksum.clone()]),
                _ => Err(fault),
            })
        })
    }

    fn put_once(
        &self,
        bucket: &Bucket,
        mut headers: RequestHeaders,
        body: (&mut dyn Read, usize),
    ) -> Result<(), FailedAttempt> {
        headers.push((UPLOAD_HEADER, upload_name()));
        let action = bucket.put_object(credentials(), &self.path);
        confirmed(signed(Method::PUT, action, headers, body)).map(drop)
    }

    /// Removes the object, which need not exist.
    pub fn remove(&self) -> Result<()> {
        self.asking(|bucket| {
            let url = bucket
                .delete_object(credentials(), &self.path)
                .sign(SIGNED_FOR);
            delete(url)
        })
    }
}

/// Sends a signed DELETE. A 404 counts as done.
pub(super) fn delete(url: Url) -> Result<(), FailedAttempt> {
    match HttpRequest::new(Method::DELETE, url).send() {
        Err(FailedAttempt {
            status: Some(404), ..
        }) => Ok(()),
        outcome => outcome?.text().map(drop),
    }
}

/// The error for an answer that lacks what S3 would say.
pub(super) fn not_s3() -> Error {
    error!("the server does not answer as S3 does; see AWS_ENDPOINT_URL")
}
