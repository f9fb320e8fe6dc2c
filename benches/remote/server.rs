//! A web server on loopback that acts as if it were 50 ms away.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

const ROUND_TRIP: Duration = Duration::from_millis(50);

/// The most that Linux lets a TCP connection have unacknowledged, by default.
const WINDOW: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distance {
    /// Each answer is late, and then as fast as loopback.
    Delay,
    /// As on a real link, connecting takes a round trip too, and each window of a body another.
    RoundTrips,
}

pub struct Server {
    pub url: String,
    sent: Arc<AtomicU64>,
}

impl Server {
    /// Serves the working directory.
    pub fn start(distance: Distance) -> io::Result<Self> {
        let (listener, sent) = (
            TcpListener::bind("127.0.0.1:0")?,
            Arc::<AtomicU64>::default(),
        );
        let server = Self {
            url: format!("http://{}", listener.local_addr()?),
            sent: sent.clone(),
        };
        spawn(move || {
            for connection in listener.incoming().flatten() {
                let sent = sent.clone();
                spawn(move || serve(&connection, distance, &sent));
            }
        });
        Ok(server)
    }

    /// The bytes of the bodies since the last call.
    pub fn take_sent(&self) -> u64 {
        self.sent.swap(0, Relaxed)
    }
}

fn serve(mut connection: &TcpStream, distance: Distance, sent: &AtomicU64) -> io::Result<()> {
    connection.set_nodelay(true)?;
    if distance == Distance::RoundTrips {
        sleep(ROUND_TRIP);
    }
    let mut lines = BufReader::new(connection).lines().map_while(Result::ok);
    while let Some(first) = lines.next() {
        let headers = Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty()));
        sleep(ROUND_TRIP);
        let Ok(mut file) = File::open(&first.split(' ').nth(1).unwrap_or("/")[1..]) else {
            connection.write_all(b"HTTP/1.1 404 \r\ncontent-length: 0\r\n\r\n")?;
            continue;
        };
        let len = file.metadata()?.len();
        let range = headers
            .iter()
            .find_map(|it| it.strip_prefix("range: bytes=")?.split_once('-'));
        let (start, end) =
            match range.map(|(first, last)| (first.parse().ok(), last.parse::<u64>().ok())) {
                Some((Some(start), last)) => (start, last.map_or(len, |last| len.min(last + 1))),
                Some((None, Some(last))) => (len.saturating_sub(last), len),
                _ => (0, len),
            };
        let status = match range {
            Some(_) => format!("206 \r\ncontent-range: bytes {start}-{}/{len}", end - 1),
            None => "200 ".into(),
        };
        connection.write_all(
            format!(
                "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n",
                end - start
            )
            .as_bytes(),
        )?;
        sent.fetch_add(end - start, Relaxed);
        file.seek(SeekFrom::Start(start))?;
        for at in (start..end).step_by(WINDOW as usize) {
            let began = Instant::now();
            let window = (&file).take(WINDOW.min(end - at));
            io::copy(
                &mut BufReader::with_capacity(256 << 10, window),
                &mut connection,
            )?;
            if distance == Distance::RoundTrips && at + WINDOW < end {
                sleep(ROUND_TRIP.saturating_sub(began.elapsed()));
            }
        }
    }
    Ok(())
}
