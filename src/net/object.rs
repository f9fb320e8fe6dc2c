//! One version of what lies at an address, and downloads of its ranges that outlast faults.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use ureq::BodyReader;
use url::Url;

use super::address::Address;
use super::client::{HttpRequest, Response, unanswered};
use super::retry::{Attempts, FailedAttempt, Outlook, retrying};
use super::s3::UPLOAD_HEADER;
use crate::engine::lock;
use crate::error::{About, Error, Result, error, fail};

/// The bytes that are asked for of an object whose length is not known yet.
#[derive(Debug, Clone)]
pub enum WantedBytes {
    All,
    Range(Range<usize>),
    Last(usize),
}

impl WantedBytes {
    fn header(&self) -> Option<(&'static str, String)> {
        let value = match self {
            Self::All => return None,
            Self::Range(range) if range.end == usize::MAX => format!("bytes={}-", range.start),
            Self::Range(range) => format!("bytes={}-{}", range.start, range.end - 1),
            Self::Last(len) => format!("bytes=-{len}"),
        };
        Some(("range", value))
    }
}

/// What the first answer said about a file on another machine.
pub struct RemoteObject {
    pub address: Address,
    /// `None` if the server does not say.
    pub len: Option<usize>,
    /// Its ETag, or else when it was last modified.
    pub version: Option<String>,
    /// What tells two writings of the same bytes apart, as far as the server keeps that.
    pub writing: [Option<String>; 3],
    /// When the object was last modified, by the server's clock.
    pub modified: Option<Timestamp>,
    /// When the first answer was sent, by the server's clock.
    pub seen: Option<Timestamp>,
    /// Whether the first answer was a range.
    pub has_ranges: bool,
    /// Whether it is sent in gzip whatever is asked. Lengths and ranges are then of the gzip.
    pub is_gzipped: bool,
    /// Where the address last led, if to another host. Such links expire.
    link: Mutex<Option<Url>>,
}

/// What the headers of an answer say about its body.
struct BodyPlace {
    start: usize,
    /// The length of the whole object.
    whole: Option<usize>,
}

impl BodyPlace {
    fn of(response: &Response) -> Result<Self> {
        let range = response.header("content-range").unwrap_or_default();
        let numbers = range.trim_start_matches("bytes").trim_start();
        let (start, whole) = (numbers.split('-').next(), numbers.rsplit('/').next());
        let [start, whole] = [start, whole].map(|it| it?.parse().ok());
        Ok(match (response.answer.status().as_u16(), start) {
            (206, Some(start)) => Self { start, whole },
            (206, None) => fail!("the server sends a range without saying which"),
            (416, _) => Self {
                start: whole.unwrap_or(0),
                whole: whole.or(Some(0)),
            },
            _ => Self {
                start: 0,
                whole: response
                    .answer
                    .body()
                    .content_length()
                    .map(|it| it as usize),
            },
        })
    }
}

fn version_of(response: &Response) -> Option<String> {
    let version = response.header("etag").or(response.header("last-modified"));
    version.map(String::from)
}

fn changed() -> Error {
    error!(Damaged, "it changed while it was being read")
}

/// Asks at the link if there is one, and at the address if that has expired.
fn fetch(
    address: &Address,
    link: &Mutex<Option<Url>>,
    headers: Vec<(&'static str, String)>,
) -> Result<Response, FailedAttempt> {
    let send = |request| {
        HttpRequest {
            headers: headers.clone(),
            ..request
        }
        .send()
    };
    let known = lock(link).clone();
    match known.map(|url| send(HttpRequest::get(url))) {
        Some(Err(FailedAttempt {
            status: Some(400..=404 | 410),
            ..
        }))
        | None => {}
        Some(outcome) => return outcome,
    }
    let request = address.request()?;
    let origin = request.url.origin();
    let response = send(request)?;
    *lock(link) = Some(response.url.clone()).filter(|url| url.origin() != origin);
    Ok(response)
}

impl RemoteObject {
    /// Asks for a span, and gives the download that the server began: that of the span as far as
    /// it exists, or of everything if the server has no ranges. Fails as `Missing` only for a 404
    /// from the address's own host.
    pub fn open(address: &Address, span: &WantedBytes) -> Result<Download> {
        let link = Mutex::default();
        let attempt = || {
            let response = fetch(address, &link, Vec::from_iter(span.header()))?;
            Ok((BodyPlace::of(&response)?, response))
        };
        let (extent, response) =
            retrying(attempt).map_err(|fault| address.explain(fault).about(address.label()))?;
        let has_ranges = matches!(response.answer.status().as_u16(), 206 | 416);
        let end = match span {
            WantedBytes::Range(range) if has_ranges => range.end,
            _ => usize::MAX,
        };
        let object = Self {
            address: address.clone(),
            len: extent.whole,
            version: version_of(&response),
            has_ranges,
            writing: [UPLOAD_HEADER, "x-amz-version-id", "x-goog-generation"]
                .map(|name| response.header(name).map(String::from)),
            modified: response.time("last-modified"),
            seen: response.time("date"),
            is_gzipped: response.is_gzipped().about(address.label())?,
            link,
        };
        Ok(Download {
            left: extent.start..end.min(object.len.unwrap_or(usize::MAX)),
            body: Some(response.answer.into_body().into_reader()),
            object: object.into(),
        })
    }

    /// A download of a range, which must lie within the object. Nothing is asked for until the
    /// first read.
    pub fn download(self: &Arc<Self>, range: Range<usize>) -> Download {
        Download {
            object: self.clone(),
            left: range,
            body: None,
        }
    }

    /// A body that begins where the range does, and belongs to this version.
    fn body_of(&self, range: &Range<usize>) -> Result<BodyReader<'static>, FailedAttempt> {
        // Only a strong ETag can be a condition.
        let tag = self.version.clone().filter(|it| it.starts_with('"'));
        let wanted = WantedBytes::Range(range.clone()).header().into_iter();
        let headers = wanted.chain(tag.map(|tag| ("if-match", tag))).collect();
        let response = match fetch(&self.address, &self.link, headers) {
            Err(FailedAttempt {
                status: Some(404 | 412),
                ..
            }) => return Err(changed().into()),
            outcome => outcome?,
        };
        let extent = BodyPlace::of(&response)?;
        if version_of(&response) != self.version
            || extent.whole != self.len
            || response.is_gzipped()? != self.is_gzipped
        {
            return Err(changed().into());
        }
        let Some(unwanted) = range.start.checked_sub(extent.start) else {
            fail!("the server sends another range than was asked for");
        };
        let mut body = response.answer.into_body().into_reader();
        let skipped = io::copy(&mut body.by_ref().take(unwanted as u64), &mut io::sink());
        skipped.map_err(|error| unanswered(error.into()))?;
        Ok(body)
    }
}

/// A range of an object. After a fault it goes on from where it was.
pub struct Download {
    pub object: Arc<RemoteObject>,
    /// It ends at `usize::MAX` if only the end of the body will tell.
    left: Range<usize>,
    body: Option<BodyReader<'static>>,
}

impl Download {
    /// The bytes of the object that are still to come.
    pub fn left(&self) -> Range<usize> {
        self.left.clone()
    }

    fn read_once(&mut self, buffer: &mut [u8]) -> Result<usize, FailedAttempt> {
        let body = match &mut self.body {
            Some(body) => body,
            None => self.body.insert(self.object.body_of(&self.left)?),
        };
        let read = body
            .read(buffer)
            .map_err(|error| unanswered(error.into()))?;
        self.left.start += read;
        match read {
            0 if self.left.end == usize::MAX => self.left.end = self.left.start,
            0 => {
                return Err(FailedAttempt::of_connection(
                    Outlook::Passing(None),
                    "the answer ends too soon",
                ));
            }
            // The connection is kept for another request once its end has been seen.
            _ if self.left.is_empty() => drop(body.read(&mut [0])),
            _ => {}
        }
        Ok(read)
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (len, mut attempts) = (buffer.len().min(self.left.len()), Attempts::default());
        if len == 0 {
            return Ok(0);
        }
        loop {
            let mut fault = match self.read_once(&mut buffer[..len]) {
                Ok(read) => return Ok(read),
                Err(fault) => fault,
            };
            // Nothing would show whether the rest is of the same bytes.
            if self.object.version.is_none() && !self.object.has_ranges && self.left.start > 0 {
                fault.outlook = Outlook::Final;
            }
            self.body = None;
            let waited = attempts.wait_after(fault);
            waited.map_err(|fault| self.object.address.explain(fault))?;
        }
    }
}
