//! One request and its redirects. A token goes only to the origin that it is meant for.

use std::io::{self, Read};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use ureq::http::{self, Method, StatusCode};
use ureq::{Agent, Body, Proxy, SendBody};
use url::Url;

use super::retry::{FailedAttempt, Outlook};
use crate::error::{Error, ErrorKind, Result, error, fail};

/// The kind of error for a file that a server neither gives nor says is missing: a 403, with which
/// many hide what they lack, or a 404 from another host that it redirects to.
pub const WITHHELD: ErrorKind = ErrorKind::Io(io::ErrorKind::PermissionDenied);

const MOST_REDIRECTS: usize = 10;

/// A connection on which nothing moves for this long has stalled.
const STALL: Duration = Duration::from_secs(20);

/// Enough for every worker's connection, and for those that read ahead.
const IDLE_CONNECTIONS: usize = 64;

/// A page of a listing has 1,000 keys, each of up to 1 KiB before it is escaped.
const LONGEST_TEXT: u64 = 16 << 20;
const LONGEST_COMPLAINT: u64 = 16 << 10;

/// One attempt at a request. Only a GET follows redirects.
pub struct HttpRequest<'a> {
    pub method: Method,
    pub url: Url,
    pub token: Option<String>,
    /// Where to note the commit that a hub names, for a request that asks by branch or tag.
    pub commit: Option<Arc<OnceLock<String>>>,
    pub headers: Vec<(&'static str, String)>,
    /// With its length.
    pub body: Option<(&'a mut dyn Read, usize)>,
}

/// An answer whose headers have arrived, and whose body is still to be read.
pub struct Response {
    /// After the redirects.
    pub url: Url,
    pub answer: http::Response<Body>,
}

/// A variable of the environment, unless it is blank.
pub fn setting(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|it| !it.is_empty())
}

/// Appends parts to the path of a URL. Each is escaped, so that none can begin a query or name another host.
pub fn extended<'a>(mut url: Url, parts: impl IntoIterator<Item = &'a str>) -> Url {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty()
            .extend(parts.into_iter().filter(|part| !part.is_empty()));
    }
    url
}

/// How long nothing may happen before the other side counts as gone.
pub fn stall() -> Duration {
    // The tests cannot wait for a real stall.
    let for_tests = setting("TENSOR_STALL_MS").and_then(|it| it.parse().ok());
    for_tests.map_or(STALL, Duration::from_millis)
}

type AgentBuilder = ureq::config::ConfigBuilder<ureq::typestate::AgentScope>;

fn agent_builder() -> AgentBuilder {
    let stall = Some(stall());
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("tensor/", env!("CARGO_PKG_VERSION")))
        .accept_encoding("identity")
        .timeout_connect(stall)
        .timeout_per_read(stall)
        .timeout_per_write(stall)
        .max_idle_connections(IDLE_CONNECTIONS)
        .max_idle_connections_per_host(IDLE_CONNECTIONS)
}

/// The crate would take the first proxy that is set for either scheme.
fn proxy_for(url: &Url) -> Result<Option<Proxy>> {
    let name = format!("{}_proxy", url.scheme());
    let is_exempt = || {
        Proxy::try_from_env()
            .zip(url.as_str().parse().ok())
            .is_some_and(|(any, uri)| any.is_no_proxy(&uri))
    };
    let named = setting(&name)
        .or(setting(&name.to_uppercase()))
        .filter(|_| !is_exempt());
    let proxy = named.map(|it| Proxy::new(&it)).transpose();
    proxy.map_err(|_| error!("{} is no URL of a proxy", name.to_uppercase()))
}

static PLAIN: LazyLock<Agent> = LazyLock::new(|| agent_builder().build().new_agent());

#[cfg(feature = "https")]
static SECURE: LazyLock<Result<Agent>> = LazyLock::new(|| {
    use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

    use crate::error::About;

    #[allow(
        deprecated,
        reason = "the other provider brings far more C, for post-quantum key exchange"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    if let Some(path) = setting("SSL_CERT_FILE") {
        let text = std::fs::read(&path).about(format_args!("SSL_CERT_FILE, {path}"))?;
        let certificates = parse_pem(&text).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        });
        tls = tls.root_certs(RootCerts::from(certificates));
    }
    Ok(agent_builder().tls_config(tls.build()).build().new_agent())
});

#[cfg(not(feature = "https"))]
static SECURE: LazyLock<Result<Agent>> = LazyLock::new(|| {
    fail!(
        Unsupported,
        "this build of tensor lacks the feature 'https'"
    )
});

impl<'a> HttpRequest<'a> {
    /// A GET without a token.
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

    /// A request without a token, headers or a body.
    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            token: None,
            commit: None,
            headers: Vec::new(),
            body: None,
        }
    }

    /// Succeeds for 2xx, and for a GET also for 416, which is how an empty file answers a range.
    pub fn send(mut self) -> Result<Response, FailedAttempt> {
        let (asked, is_get) = (self.url.clone(), self.method == Method::GET);
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.send_once()?;
            let (status, url) = (answer.status(), self.url.clone());
            // A step from http to https on the usual ports stays with the host.
            let is_own_host = url.host() == asked.host() && url.port() == asked.port();
            let response = Response { url, answer };
            self.pin_commit(&response)?;
            let next = response.header("location");
            match next.filter(|_| status.is_redirection() && is_get) {
                Some(next) => self.redirect(next)?,
                None if status.is_success() || (status == 416 && is_get) => return Ok(response),
                None => return Err(response.refusal(is_own_host)),
            }
        }
        fail!("the server redirects more than {MOST_REDIRECTS} times")
    }

    /// Notes the first commit on the way; the redirect of a renamed model names none. Fails if a
    /// request beside this one has pinned another, which the next attempt then asks for.
    fn pin_commit(&mut self, response: &Response) -> Result<(), FailedAttempt> {
        if let Some(named) = response.header("x-repo-commit").map(word)
            && let Some(commit) = self.commit.take()
            && *commit.get_or_init(|| named.clone()) != named
        {
            let at_once = Outlook::Passing(Some(Duration::ZERO));
            return Err(FailedAttempt::of_connection(
                at_once,
                "the revision has moved",
            ));
        }
        Ok(())
    }

    fn redirect(&mut self, location: &str) -> Result<()> {
        let is_as_safe =
            |next: &Url| next.scheme() == "https" || next.scheme() == self.url.scheme();
        let Some(next) = self.url.join(location).ok().filter(is_as_safe) else {
            fail!("the server redirects to an address that is not https");
        };
        self.token.take_if(|_| next.origin() != self.url.origin());
        self.url = next;
        Ok(())
    }

    fn send_once(&mut self) -> Result<http::Response<Body>, FailedAttempt> {
        let agent = match self.url.scheme() {
            "http" => &PLAIN,
            _ => SECURE.as_ref().map_err(Error::clone)?,
        };
        let proxy = proxy_for(&self.url)?;
        let mut builder = http::Request::builder()
            .method(&self.method)
            .uri(self.url.as_str());
        for (name, value) in &self.headers {
            builder = builder.header(*name, value);
        }
        if let Some(token) = &self.token {
            builder = builder.header("authorization", format!("Bearer {token}"));
        }
        let sent = match self.body.take() {
            Some((reader, len)) => {
                let request = builder
                    .header("content-length", len)
                    .body(SendBody::from_reader(reader));
                request.map(|it| agent.run(agent.configure_request(it).proxy(proxy).build()))
            }
            None => builder
                .body(())
                .map(|it| agent.run(agent.configure_request(it).proxy(proxy).build())),
        };
        let sent =
            sent.map_err(|_| error!("its address or token has a character that HTTP forbids"))?;
        sent.map_err(unanswered)
    }
}

impl Response {
    /// The first value of a header, if it is there and is plain ASCII.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.answer.headers().get(name)?.to_str().ok()
    }

    /// The time that a header gives, by the server's clock.
    pub fn time(&self, name: &str) -> Option<Timestamp> {
        let parsed = DateTimeParser::new().parse_timestamp(self.header(name)?);
        parsed.ok()
    }

    /// Whether the body is in gzip. Fails for any other `Content-Encoding`.
    pub fn is_gzipped(&self) -> Result<bool> {
        let header = self.header("content-encoding").unwrap_or_default();
        let header = header.to_ascii_lowercase();
        // Some servers keep `aws-chunked` from the upload, where it described only the request.
        let encodings = header.split(',').map(str::trim);
        let encodings =
            encodings.filter(|it| !matches!(*it, "" | "identity" | "aws-chunked" | "utf-8"));
        match Vec::from_iter(encodings)[..] {
            [] => Ok(false),
            ["gzip" | "x-gzip"] => Ok(true),
            [.., last] => fail!(
                Unsupported,
                "the server sends it with Content-Encoding: {}, and only gzip is decoded",
                word(last)
            ),
        }
    }

    /// Up to `most` bytes of the body, decoded.
    fn start_of_body(self, most: u64) -> Result<String, FailedAttempt> {
        let is_gzipped = self.is_gzipped()?;
        let (body, mut text) = (self.answer.into_body().into_reader(), Vec::new());
        let read = match is_gzipped {
            true => MultiGzDecoder::new(body).take(most).read_to_end(&mut text),
            false => body.take(most).read_to_end(&mut text),
        };
        read.map_err(|error| unanswered(error.into()))?;
        Ok(String::from_utf8_lossy(&text).into())
    }

    /// The whole body of an answer that is a document.
    pub fn text(self) -> Result<String, FailedAttempt> {
        let text = self.start_of_body(LONGEST_TEXT)?;
        if text.len() as u64 >= LONGEST_TEXT {
            fail!(Limit, "the server's answer is too long");
        }
        Ok(text)
    }

    /// How long the server asks us to wait: until its rate limit is reset, if none of that is left
    /// (`RateLimit: "api";r=0;t=55`), or else as `Retry-After` says, in seconds or as a date.
    fn asked_wait(&self) -> Option<Duration> {
        let until_reset = |limit: &str| {
            let parameters = limit.split(';').filter_map(|it| it.split_once('='));
            let number = |name: &str| {
                let (_, value) = parameters.clone().find(|it| it.0.trim() == name)?;
                value.trim().parse::<u64>().ok()
            };
            number("t").filter(|_| number("r") == Some(0))
        };
        let limits = self.header("ratelimit").unwrap_or_default().split(',');
        let seconds = limits.filter_map(until_reset).max();
        let seconds = seconds.or_else(|| self.header("retry-after")?.parse().ok());
        seconds.map(Duration::from_secs).or_else(|| {
            let now = self.time("date").unwrap_or_else(Timestamp::now);
            self.time("retry-after")?
                .duration_since(now)
                .try_into()
                .ok()
        })
    }

    fn refusal(self, is_own_host: bool) -> FailedAttempt {
        let (status, wait) = (self.answer.status(), self.asked_wait());
        let region = self.header("x-amz-bucket-region").map(word);
        let hub_code = self.header("x-error-code").map(word);
        // The status says enough without the body.
        let complaint = self.start_of_body(LONGEST_COMPLAINT).unwrap_or_default();
        let code = error_code(&complaint).or(hub_code);

        let name = code.as_deref().or(status.canonical_reason());
        let mut message = format!(
            "the server answers {} {}",
            status.as_u16(),
            name.unwrap_or("without a reason")
        );
        if let Some(region) = region.filter(|_| matches!(status.as_u16(), 301 | 307 | 400)) {
            message += &format!("; the bucket needs AWS_REGION={region}");
        }
        let is_passing = status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED
            || matches!(status.as_u16(), 408 | 429)
            || matches!(name, Some("RequestTimeout" | "ConditionalRequestConflict"));
        let lacks_more = matches!(
            name,
            Some("NoSuchBucket" | "RepoNotFound" | "RevisionNotFound")
        );
        let kind = match status {
            StatusCode::NOT_FOUND if !is_own_host => {
                message += " from another host that it redirects to";
                WITHHELD
            }
            StatusCode::NOT_FOUND if !lacks_more => ErrorKind::Missing,
            StatusCode::FORBIDDEN => WITHHELD,
            _ => ErrorKind::Io(io::ErrorKind::Other),
        };
        FailedAttempt {
            error: Error::new(kind, message),
            status: Some(status.as_u16()),
            outlook: match is_passing {
                true => Outlook::Passing(wait),
                false => Outlook::Final,
            },
        }
    }
}

/// The short name that a server's text begins with.
fn word(text: &str) -> String {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
    text.chars().take_while(is_plain).take(40).collect()
}

/// The name of an error in S3's XML. The rest may quote the request, with its token.
pub fn error_code(body: &str) -> Option<String> {
    let (_, error) = body.split_once("<Error")?;
    Some(word(error.split_once("<Code>")?.1))
}

/// A request that got no whole answer. The crate's own words may quote the URL.
pub fn unanswered(error: ureq::Error) -> FailedAttempt {
    use io::ErrorKind::{
        ConnectionRefused, HostUnreachable, InvalidData, NetworkUnreachable, TimedOut,
    };
    use ureq::Error::{ConnectProxyFailed, ConnectionFailed, HostNotFound, Io, Protocol, Timeout};

    let (outlook, problem) = match error {
        // The body could not be read on our side.
        Io(error) if error.get_ref().is_some_and(|it| it.is::<Error>()) => {
            return Error::from(error).into();
        }
        Timeout(_) => (Outlook::Doubtful, "the connection stalled"),
        Io(error) => match error.kind() {
            TimedOut => (Outlook::Doubtful, "the connection stalled"),
            ConnectionRefused | HostUnreachable | NetworkUnreachable => {
                (Outlook::Doubtful, "the server cannot be reached")
            }
            InvalidData if error.to_string().contains("certificate") => (
                Outlook::Final,
                "the server's certificate is not trusted; SSL_CERT_FILE names those to trust",
            ),
            InvalidData => (Outlook::Doubtful, "no secure connection could be made"),
            _ if error.to_string().contains("lookup") => {
                (Outlook::Doubtful, "its host is not known")
            }
            _ => (Outlook::Passing(None), "the connection was dropped"),
        },
        HostNotFound => (Outlook::Doubtful, "its host is not known"),
        ConnectionFailed => (Outlook::Doubtful, "the server cannot be reached"),
        ConnectProxyFailed(_) => (Outlook::Doubtful, "the proxy does not connect to it"),
        Protocol(_) => (Outlook::Doubtful, "the answer is not HTTP"),
        _ => (
            Outlook::Final,
            "the request cannot be made, or its answer is too long",
        ),
    };
    FailedAttempt::of_connection(outlook, problem)
}
