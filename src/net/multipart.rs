//! An upload in parts. Nothing of it can be seen until it is completed, and it is aborted on every
//! other way out, since a bucket's owner pays for parts that are left.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Mutex;

use md5::{Digest, Md5};
use rusty_s3::S3Action;
use rusty_s3::actions::{CompleteMultipartUploadResponse, CreateMultipartUpload};
use ureq::http::Method;

use super::address::Address;
use super::client::error_code;
use super::object::{RemoteObject, WantedBytes};
use super::retry::{FailedAttempt, Outlook};
use super::s3::{
    BodyChecksum, ObjectKey, SIGNED_FOR, UPLOAD_HEADER, confirmed, credentials, delete, not_s3,
    signed, unfinished, upload_name,
};
use crate::engine::lock;
use crate::error::Result;
use crate::os::{self, Undo};

/// An upload that has been begun. Dropping it before it is completed aborts it.
pub struct Multipart {
    pub key: ObjectKey,
    /// The server's name for the upload.
    pub id: String,
    /// Our name for the upload, which the object will have in its metadata.
    name: String,
    /// The ETag and the checksum of each part that has arrived, by its number.
    parts: Mutex<BTreeMap<u16, (String, BodyChecksum)>>,
    abort: Undo,
}

impl Multipart {
    /// S3's limit.
    pub const MOST_PARTS: u16 = 10_000;

    /// Begins an upload, which leaves the object at `key` as it is.
    pub fn begin(key: &ObjectKey) -> Result<Self> {
        let name = upload_name();
        let id = key.asking(|bucket| {
            let action = bucket.create_multipart_upload(credentials(), key.path());
            let (headers, mut nothing) = (vec![(UPLOAD_HEADER, name.clone())], io::empty());
            let request = signed(Method::POST, action, headers, (&mut nothing, 0));
            let answer = CreateMultipartUpload::parse_response(&request.send()?.text()?);
            Ok(answer.map_err(|_| not_s3())?.upload_id().to_owned())
        })?;
        let (own_key, own_id) = (key.clone(), id.clone());
        let abort = Undo::new(move || {
            if let Err(why) = Self::abort(&own_key, &own_id) {
                let message = format!("an unfinished upload is left in the bucket: {why}");
                os::say("note", &message);
            }
        });
        Ok(Self {
            key: key.clone(),
            id,
            name,
            parts: Mutex::default(),
            abort,
        })
    }

    /// Sends a part. They count from 1. Each attempt gets its `len` bytes from `content` anew.
    pub fn put<R: Read>(&self, number: u16, len: usize, content: impl Fn() -> R) -> Result<()> {
        let checksum = BodyChecksum::of(content())?;
        let tag = self.key.asking(|bucket| {
            let action = bucket.upload_part(credentials(), self.key.path(), number, &self.id);
            let headers = vec![checksum.header()];
            confirmed(signed(Method::PUT, action, headers, (&mut content(), len)))
        })?;
        lock(&self.parts).insert(number, (tag, checksum));
        Ok(())
    }

    /// Makes the object appear, once every part has arrived.
    pub fn complete(&self) -> Result<()> {
        let completed = self.key.asking(|bucket| {
            let parts = lock(&self.parts);
            let tags = parts.values().map(|part| part.0.as_str());
            let action =
                bucket.complete_multipart_upload(credentials(), self.key.path(), &self.id, tags);
            let list = action.clone().body();
            let mut content = list.as_bytes();
            let request = signed(Method::POST, action, Vec::new(), (&mut content, list.len()));
            // The status is sent before the work is done, so a failure may come with 200.
            let text = request.send()?.text()?;
            match (
                CompleteMultipartUploadResponse::parse(text.trim_start()),
                error_code(&text),
            ) {
                (Ok(_), _) => Ok(()),
                (_, Some(code)) => Err(unfinished(&code)),
                (_, None) => {
                    let problem = "the server does not confirm the upload";
                    Err(FailedAttempt::of_connection(
                        Outlook::Passing(None),
                        problem,
                    ))
                }
            }
        });
        // An attempt whose answer was lost may have done it.
        completed.or_else(|why| {
            if self.has_appeared() {
                Ok(())
            } else {
                Err(why)
            }
        })?;
        self.abort.cancel();
        Ok(())
    }

    /// Whether the object has this upload's name, or else the ETag that S3 gives to just these
    /// parts: the MD5 of their MD5s.
    fn has_appeared(&self) -> bool {
        let Ok(download) =
            RemoteObject::open(&Address::S3(self.key.clone()), &WantedBytes::Range(0..1))
        else {
            return false;
        };
        let parts = lock(&self.parts);
        let checksums = Vec::from_iter(parts.values().flat_map(|part| part.1.0));
        let digest = u128::from_be_bytes(Md5::digest(checksums).into());
        let RemoteObject {
            writing: [name, ..],
            version,
            ..
        } = &*download.object;
        name.as_ref() == Some(&self.name)
            || *version == Some(format!("\"{digest:032x}-{}\"", parts.len()))
    }

    /// Ends an upload, whoever began it, so that it can never appear. It need not exist.
    pub fn abort(key: &ObjectKey, id: &str) -> Result<()> {
        key.asking(|bucket| {
            let action = bucket.abort_multipart_upload(credentials(), key.path(), id);
            delete(action.sign(SIGNED_FOR)).map_err(|mut fault| {
                // A command that has failed already should not hang on.
                if fault.outlook != Outlook::Final {
                    fault.outlook = Outlook::Doubtful;
                }
                fault
            })
        })
    }
}
