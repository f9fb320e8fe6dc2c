//! One request and its redirects. A token goes only to the origin that it is meant for.

use std::io::{self, Read};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use ureq::http::{self, Method, StatusCode};
use ureq::{Agent, Body, Proxy, SendBody};
use url::Url;

use super::retry::{Fault, Outlook};
use crate::error::{Error, ErrorKind, Result, error, fail};

const MOST_REDIRECTS: usize = 10;

/// A connection on which nothing moves for this long has stalled.
const STALL: Duration = Duration::from_secs(20);

/// Enough for every worker's connection, and for those that read ahead.
const IDLE_CONNECTIONS: usize = 64;

/// A page of a listing has 1,000 keys, each of up to 1 KiB before it is escaped.
const LONGEST_TEXT: u64 = 16 << 20;
const LONGEST_COMPLAINT: u64 = 16 << 10;

pub struct Request<'a> {
    pub method: Method,
    pub url: Url,
    pub token: Option<String>,
    /// Where to note the commit that a hub names.
    pub commit: Option<Arc<OnceLock<String>>>,
    pub headers: Vec<(&'static str, String)>,
    /// With its length.
    pub body: Option<(&'a mut dyn Read, usize)>,
}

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

type AgentBuilder = ureq::config::ConfigBuilder<ureq::typestate::AgentScope>;

fn agent_builder() -> AgentBuilder {
    // The tests cannot wait for a real stall.
    let for_tests = setting("TENSOR_STALL_MS").and_then(|it| it.parse().ok());
    let stall = Some(for_tests.map_or(STALL, Duration::from_millis));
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

impl<'a> Request<'a> {
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }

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

    /// Succeeds for 2xx, and for 416, which is how an empty file answers a range.
    pub fn send(mut self) -> Result<Response, Fault> {
        for _ in 0..=MOST_REDIRECTS {
            let answer = self.send_once()?;
            let (status, url) = (answer.status(), self.url.clone());
            let response = Response { url, answer };
            if let (Some(commit), Some(named)) =
                (self.commit.take(), response.header("x-repo-commit"))
            {
                commit.get_or_init(|| word(named));
            }
            let next = response.header("location");
            match next.filter(|_| status.is_redirection() && self.method == Method::GET) {
                Some(next) => self.redirect(next)?,
                None if status.is_success() || status == 416 => return Ok(response),
                None => return Err(response.refusal()),
            }
        }
        fail!("the server redirects more than {MOST_REDIRECTS} times")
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

    fn send_once(&mut self) -> Result<http::Response<Body>, Fault> {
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
    pub fn header(&self, name: &str) -> Option<&str> {
        self.answer.headers().get(name)?.to_str().ok()
    }

    pub fn text(self) -> Result<String, Fault> {
        let body = self.answer.into_body().into_with_config();
        body.limit(LONGEST_TEXT)
            .read_to_string()
            .map_err(unanswered)
    }

    fn refusal(self) -> Fault {
        let status = self.answer.status();
        let wait = self.header("retry-after").and_then(|it| it.parse().ok());
        let region = self.header("x-amz-bucket-region").map(word);
        let mut complaint = String::new();
        let body = self.answer.into_body().into_reader();
        // The status says enough without it.
        let _ = body.take(LONGEST_COMPLAINT).read_to_string(&mut complaint);
        let code = error_code(&complaint);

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
        let kind = match status == StatusCode::NOT_FOUND && name != Some("NoSuchBucket") {
            true => ErrorKind::Missing,
            false => ErrorKind::Io(io::ErrorKind::Other),
        };
        Fault {
            error: Error::new(kind, message),
            status: Some(status.as_u16()),
            outlook: match is_passing {
                true => Outlook::Passing(wait.map(Duration::from_secs)),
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
pub fn unanswered(error: ureq::Error) -> Fault {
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
    Fault::of_connection(outlook, problem)
}
