//! Enough of S3 in memory for writing several objects, with a network that a test can take away.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use md5::{Digest, Md5};

use crate::server::{Reply, Request, Server, in_range};
use crate::support::Sandbox;

const UPLOAD_HEADER: &str = "x-amz-meta-tensor-upload";

#[derive(Clone, Default)]
pub struct Object {
    pub bytes: Vec<u8>,
    /// The value of [`UPLOAD_HEADER`].
    pub upload_name: String,
}

/// The objects of `s3://b`, and its unfinished uploads with their parts.
#[derive(Clone, Default)]
pub struct Bucket {
    pub objects: BTreeMap<String, Object>,
    pub uploads: HashMap<String, (Object, BTreeMap<u16, Vec<u8>>)>,
    /// If set, so many more objects may appear or go, and then every request is refused.
    pub changes_left: Option<usize>,
}

#[derive(Clone, Default)]
pub struct SharedBucket(Arc<Mutex<Bucket>>);

pub fn in_xml(name: &str, content: &str) -> String {
    format!(r#"<{name} xmlns="http://s3.amazonaws.com/doc/2006-03-01/">{content}</{name}>"#)
}

pub fn refusal(status: u16, code: &str) -> Reply {
    Reply::of(status, &format!("<Error><Code>{code}</Code></Error>")).with("retry-after", "0")
}

pub fn completes_upload(request: &Request) -> bool {
    request.method == "POST" && request.target.contains("uploadId")
}

fn checksum(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(Md5::digest(bytes))
}

fn tag(bytes: &[u8]) -> String {
    format!("\"{}\"", checksum(bytes))
}

impl SharedBucket {
    pub fn lock(&self) -> MutexGuard<'_, Bucket> {
        self.0.lock().unwrap()
    }

    /// A sandbox whose S3 is this bucket. `behaviour` may answer in the bucket's place.
    pub fn serve(
        &self,
        behaviour: impl Fn(&Request, &Self) -> Reply + Send + Sync + 'static,
    ) -> (Sandbox, Server) {
        let (sandbox, bucket) = (Sandbox::scientific(), self.clone());
        let server = Server::start(sandbox.path(""), move |it, _| behaviour(it, &bucket));
        // This goes before the AWS_ENDPOINT_URL that every sandbox has.
        (sandbox.with("AWS_ENDPOINT_URL_S3", &server.url), server)
    }

    /// What a sound server answers.
    pub fn answer(request: &Request, bucket: &Self) -> Reply {
        bucket.lock().answer(request)
    }
}

impl Bucket {
    fn answer(&mut self, request: &Request) -> Reply {
        let url = url::Url::parse(&format!("http://host{}", request.target)).unwrap();
        let query: HashMap<_, _> = url.query_pairs().into_owned().collect();
        let key = url.path().trim_start_matches("/b").trim_start_matches('/');
        let header = |name: &str| request.headers.get(name).cloned();
        let (method, id) = (request.method.as_str(), query.get("uploadId"));
        let is_change =
            completes_upload(request) || (id.is_none() && matches!(method, "PUT" | "DELETE"));
        match &mut self.changes_left {
            Some(0) => return refusal(400, "NetworkLost"),
            Some(left) if is_change => *left -= 1,
            _ => {}
        }
        if method == "PUT" && header("content-md5") != Some(checksum(&request.body)) {
            return refusal(400, "BadDigest");
        }
        if id.is_some_and(|id| !self.uploads.contains_key(id)) {
            return refusal(404, "NoSuchUpload");
        }
        let old_tag = self.objects.get(key).map(|it| tag(&it.bytes));
        if header("if-none-match").is_some() && old_tag.is_some()
            || header("if-match").is_some_and(|wanted| Some(wanted) != old_tag)
        {
            return refusal(412, "PreconditionFailed");
        }
        let sent = Object {
            bytes: request.body.clone(),
            upload_name: header(UPLOAD_HEADER).unwrap_or_default(),
        };
        let done = Reply::of(200, "").with("etag", &tag(&sent.bytes));
        match (method, id) {
            ("GET", _) if query.contains_key("list-type") => return self.list(&query),
            ("GET", _) => return self.get(key, request),
            ("PUT", None) => drop(self.objects.insert(key.into(), sent)),
            ("PUT", Some(id)) => {
                let parts = &mut self.uploads.get_mut(id).unwrap().1;
                parts.insert(query["partNumber"].parse().unwrap(), sent.bytes);
            }
            ("DELETE", None) => drop(self.objects.remove(key)),
            ("DELETE", Some(id)) => drop(self.uploads.remove(id)),
            (_, None) => {
                let id = format!("upload{}", fastrand::u64(..));
                let begun = format!("<UploadId>{id}</UploadId>");
                self.uploads.insert(id, (sent, BTreeMap::new()));
                return Reply::of(200, &in_xml("InitiateMultipartUploadResult", &begun));
            }
            (_, Some(id)) => {
                let (mut object, parts) = self.uploads.remove(id).unwrap();
                object.bytes = parts.into_values().flatten().collect();
                self.objects.insert(key.into(), object);
                return Reply::of(
                    200,
                    &in_xml("CompleteMultipartUploadResult", "<ETag>1</ETag>"),
                );
            }
        }
        done
    }

    fn get(&self, key: &str, request: &Request) -> Reply {
        let Some(Object { bytes, upload_name }) = self.objects.get(key) else {
            return refusal(404, "NoSuchKey");
        };
        let whole = Reply {
            body: bytes.clone(),
            ..Reply::of(200, "")
        };
        in_range(
            request,
            whole
                .with("etag", &tag(bytes))
                .with(UPLOAD_HEADER, upload_name),
        )
    }

    fn list(&self, query: &HashMap<String, String>) -> Reply {
        let (prefix, mut entries) = (&query["prefix"], Vec::new());
        for (key, object) in self.objects.iter().filter(|it| it.0.starts_with(prefix)) {
            let slash = key[prefix.len()..]
                .find('/')
                .filter(|_| query.contains_key("delimiter"));
            entries.push(match slash {
                Some(slash) => {
                    let folder = &key[..=prefix.len() + slash];
                    format!("<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>")
                }
                None => format!(
                    "<Contents><Key>{key}</Key><ETag>{}</ETag></Contents>",
                    tag(&object.bytes)
                ),
            });
        }
        entries.dedup();
        Reply::of(200, &in_xml("ListBucketResult", &entries.concat()))
    }
}
