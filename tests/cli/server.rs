//! A web server on loopback that serves a folder, and misbehaves as a test tells it to.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::support::Sandbox;

#[derive(Clone)]
pub struct Request {
    /// Counted from 0.
    pub number: usize,
    pub method: String,
    /// With the query.
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    /// The requests that were being served when it came, itself included.
    pub under_way: usize,
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub ending: Ending,
}

#[derive(Default, PartialEq)]
pub enum Ending {
    #[default]
    Whole,
    /// The connection is closed after half of the body.
    Cut,
    /// Nothing comes after half of the body.
    Stalled,
}

type Behaviour = dyn Fn(&Request, &Path) -> Reply + Send + Sync;

pub struct Server {
    pub url: String,
    /// Each request, with the bytes of its reply.
    log: Arc<Mutex<Vec<(Request, usize)>>>,
}

impl Reply {
    pub fn of(status: u16, body: &str) -> Self {
        Self {
            status,
            body: body.into(),
            ..Self::default()
        }
    }

    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.retain(|header| header.0 != name);
        self.headers.push((name, value.into()));
        self
    }

    pub fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

pub const BIG: usize = 8 << 20;

/// A sandbox that is served at `$WEB`, and has a `big.npy` of [`BIG`] bytes.
pub fn served(
    behaviour: impl Fn(&Request, &Path) -> Reply + Send + Sync + 'static,
) -> (Sandbox, Server) {
    let sandbox = Sandbox::scientific();
    sandbox.ok("tensor arange 1048576 then reshape 1024,1024 -o big.npy");
    let server = Server::start(sandbox.path(""), behaviour);
    (sandbox.with("WEB", &server.url), server)
}

pub fn busy(status: u16) -> Reply {
    Reply::of(status, "").with("retry-after", "0")
}

/// The file that is asked for, whatever the range.
pub fn whole(request: &Request, folder: &Path) -> Reply {
    let path = request.target[1..]
        .split('?')
        .next()
        .unwrap()
        .replace("%20", " ");
    match std::fs::read(folder.join(path)) {
        Ok(body) => Reply {
            body,
            ..Reply::of(200, "").with("etag", "\"1\"")
        },
        Err(_) => Reply::of(404, ""),
    }
}

/// What a sound server answers.
pub fn ranged(request: &Request, folder: &Path) -> Reply {
    in_range(request, whole(request, folder))
}

/// The range of a whole reply that the request asks for.
pub fn in_range(request: &Request, mut reply: Reply) -> Reply {
    let (Some(range), 200) = (request.headers.get("range"), reply.status) else {
        return reply;
    };
    let (len, (first, last)) = (
        reply.body.len(),
        range["bytes=".len()..].split_once('-').unwrap(),
    );
    let (start, end) = match (first.parse(), last.parse::<usize>()) {
        (Ok(start), last) => (start, last.map_or(len, |last| len.min(last + 1))),
        (_, last) => (len.saturating_sub(last.unwrap()), len),
    };
    if start >= len {
        return Reply::of(416, "").with("content-range", &format!("bytes */{len}"));
    }
    (reply.status, reply.body) = (206, reply.body[start..end].into());
    reply.with("content-range", &format!("bytes {start}-{}/{len}", end - 1))
}

impl Server {
    pub fn start(
        folder: PathBuf,
        behaviour: impl Fn(&Request, &Path) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let site = Arc::new(Site {
            folder,
            behaviour: Box::new(behaviour),
            log: Arc::default(),
            begun: 0.into(),
            under_way: 0.into(),
        });
        let log = site.log.clone();
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let site = site.clone();
                // A client may hang up whenever it likes.
                thread::spawn(move || site.serve(&connection).ok());
            }
        });
        Self { url, log }
    }

    /// The requests since the last call, and the bytes that were sent for them.
    pub fn take_log(&self) -> (Vec<Request>, usize) {
        let log = std::mem::take(&mut *self.log.lock().unwrap());
        let bytes = log.iter().map(|entry| entry.1).sum();
        (log.into_iter().map(|entry| entry.0).collect(), bytes)
    }
}

struct Site {
    folder: PathBuf,
    behaviour: Box<Behaviour>,
    log: Arc<Mutex<Vec<(Request, usize)>>>,
    begun: AtomicUsize,
    under_way: AtomicUsize,
}

impl Site {
    fn serve(&self, mut connection: &TcpStream) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut reader = BufReader::new(connection);
        loop {
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let lines = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            let Some((first, rest)) = lines.split_first() else {
                return Ok(());
            };
            let (words, headers) = (
                Vec::from_iter(first.split(' ')),
                rest.iter().filter_map(|it| it.split_once(": ")),
            );
            let mut request = Request {
                body: Vec::new(),
                number: self.begun.fetch_add(1, SeqCst),
                method: words[0].into(),
                target: words[1].into(),
                headers: headers
                    .map(|(name, value)| (name.to_lowercase(), value.into()))
                    .collect(),
                under_way: self.under_way.fetch_add(1, SeqCst) + 1,
            };
            let len = request
                .headers
                .get("content-length")
                .map_or(0, |it| it.parse().unwrap());
            reader.by_ref().take(len).read_to_end(&mut request.body)?;

            let Reply {
                status,
                headers,
                body,
                ending,
            } = (self.behaviour)(&request, &self.folder);
            let sent = &body[..if ending == Ending::Whole {
                body.len()
            } else {
                body.len() / 2
            }];
            self.log.lock().unwrap().push((request, sent.len()));
            self.under_way.fetch_sub(1, SeqCst);
            let headers: String = headers
                .iter()
                .map(|(name, value)| format!("{name}: {value}\r\n"))
                .collect();
            let head = format!(
                "HTTP/1.1 {status} \r\ncontent-length: {}\r\n{headers}\r\n",
                body.len()
            );
            connection.write_all(head.as_bytes())?;
            connection.write_all(sent)?;
            match ending {
                Ending::Whole => {}
                Ending::Cut => return Ok(()),
                Ending::Stalled => return reader.read(&mut [0]).map(drop),
            }
        }
    }
}
