//! An upload in parts. Nothing of it can be seen until it is completed, and it is aborted on every
//! other way out, since a bucket's owner pays for parts that are left.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Mutex;

use rusty_s3::S3Action;
use rusty_s3::actions::{CompleteMultipartUploadResponse, CreateMultipartUpload};
use ureq::http::Method;

use super::client::{Request, error_code};
use super::retry::{Fault, Outlook};
use super::s3::{Key, SIGNED_FOR, credentials, delete, not_s3};
use crate::engine::lock;
use crate::error::Result;
use crate::os::{self, Undo};

pub struct Multipart {
    pub key: Key,
    id: String,
    /// The ETag and the length of each part that has arrived, by its number.
    tags: Mutex<BTreeMap<u16, (String, usize)>>,
    abort: Undo,
}

impl Multipart {
    /// S3's limit.
    pub const MOST_PARTS: u16 = 10_000;

    pub fn begin(key: &Key) -> Result<Self> {
        let id = key.asking(|bucket| {
            let url = bucket
                .create_multipart_upload(credentials(), key.path())
                .sign(SIGNED_FOR);
            let mut nothing = io::empty();
            let request = Request {
                body: Some((&mut nothing, 0)),
                ..Request::new(Method::POST, url)
            };
            let answer = CreateMultipartUpload::parse_response(&request.send()?.text()?);
            Ok(answer.map_err(|_| not_s3())?.upload_id().to_owned())
        })?;
        let (own_key, own_id) = (key.clone(), id.clone());
        Ok(Self {
            key: key.clone(),
            id,
            tags: Mutex::default(),
            abort: Undo::new(move || abort(&own_key, &own_id)),
        })
    }

    /// Parts count from 1. Each attempt gets its `len` bytes from `content` anew.
    pub fn put<R: Read>(&self, number: u16, len: usize, content: impl Fn() -> R) -> Result<()> {
        let tag = self.key.asking(|bucket| {
            let action = bucket.upload_part(credentials(), self.key.path(), number, &self.id);
            let (url, mut content) = (action.sign(SIGNED_FOR), content());
            let request = Request {
                body: Some((&mut content, len)),
                ..Request::new(Method::PUT, url)
            };
            let response = request.send()?;
            let tag = response.header("etag").ok_or_else(not_s3)?.to_owned();
            response.text().map(|_| tag)
        })?;
        lock(&self.tags).insert(number, (tag, len));
        Ok(())
    }

    /// Every part has arrived.
    pub fn complete(&self) -> Result<()> {
        let (tags, mut attempts) = (lock(&self.tags), 0);
        let len = tags.values().map(|part| part.1).sum();
        self.key.asking(|bucket| {
            attempts += 1;
            let tags = tags.values().map(|part| part.0.as_str());
            let action =
                bucket.complete_multipart_upload(credentials(), self.key.path(), &self.id, tags);
            let (url, list) = (action.sign(SIGNED_FOR), action.body());
            let mut content = list.as_bytes();
            let request = Request {
                body: Some((&mut content, list.len())),
                ..Request::new(Method::POST, url)
            };
            // The status is sent before the work is done, so a failure may come with 200.
            let text = match request.send() {
                // An earlier attempt has done it, and its answer was lost.
                Err(Fault {
                    status: Some(404), ..
                }) if attempts > 1 && self.key.has_len(len) => return Ok(()),
                response => response?.text()?,
            };
            CompleteMultipartUploadResponse::parse(text.trim_start())
                .map(drop)
                .map_err(|_| {
                    let code = error_code(&text).unwrap_or("no reason".into());
                    let outlook = match code.as_str() {
                        "InternalError" | "ServiceUnavailable" | "SlowDown" | "no reason" => {
                            Outlook::Passing(None)
                        }
                        _ => Outlook::Final,
                    };
                    let problem =
                        format!("the server does not complete the upload, and gives {code}");
                    Fault::of_connection(outlook, &problem)
                })
        })?;
        self.abort.cancel();
        Ok(())
    }
}

fn abort(key: &Key, id: &str) {
    let aborted = key.asking(|bucket| {
        let action = bucket.abort_multipart_upload(credentials(), key.path(), id);
        delete(action.sign(SIGNED_FOR)).map_err(|mut fault| {
            // The command has failed already, and should not hang on.
            if fault.outlook != Outlook::Final {
                fault.outlook = Outlook::Doubtful;
            }
            fault
        })
    });
    if let Err(why) = aborted {
        os::say(
            "note",
            &format!("an unfinished upload is left in the bucket: {why}"),
        );
    }
}
