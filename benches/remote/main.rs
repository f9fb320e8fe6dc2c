//! Remote input beside `curl`, and the cost of running a job in shares. `docs/performance.md` has
//! the method. `TENSOR` names another binary to measure.
//!
//!     cargo bench --bench remote

mod server;

use std::env;
use std::process::{Command, ExitCode};
use std::time::Instant;

use server::{Distance, Server};

const MIB: f64 = (1 << 20) as f64;
const ROUNDS: usize = 3;

/// The most work of all shares together, as a multiple of that of one process.
const MOST_OVERHEAD: f64 = 1.2;

/// What is asked, and the bytes that hold the answer.
#[rustfmt::skip]
const FETCHES: [(&str, &str, usize); 8] = [
    ("the shape", "shape @m.npy", 128),
    ("1,000 rows", "slice @m.npy 3000:4000 -o out.npy", 1000 << 15),
    ("every 100th row", "slice @m.npy ::100 -o out.npy", 82 << 15),
    ("one column", "slice @m.npy :,7 -o out.npy", 4 << 13),
    ("transposed", "transpose @m.npy -o out.npy", 256 << 20),
    ("centred columns", "eval 'x - x.mean(0)' @m.npy -o out.npy", 256 << 20),
    ("one of 64 members", "convert @m.safetensors:37 -o out.npy", 4 << 20),
    ("4 chunks of a shard", "slice @m.zarr :2048,:2048 -o out.npy", 16 << 20),
];

/// The seconds of all the children so far, in user and system time.
fn work_so_far() -> f64 {
    // SAFETY: a zeroed `rusage` is valid, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}

/// The wall time and the work of a shell line, in which `$T` is the binary.
fn run(line: &str) -> [f64; 2] {
    let tensor = env::var("TENSOR").unwrap_or(env!("CARGO_BIN_EXE_tensor").into());
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", line])
        .env("T", tensor)
        .env("no_proxy", "127.0.0.1");
    let (start, earlier) = (Instant::now(), work_so_far());
    let output = shell.output().expect("the shell starts");
    assert!(
        output.status.success(),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    [start.elapsed().as_secs_f64(), work_so_far() - earlier]
}

/// The best of several rounds for each line, which take turns.
fn best<const N: usize>(lines: [String; N], measure: usize) -> [f64; N] {
    let mut best = [f64::MAX; N];
    for _ in 0..ROUNDS {
        for (line, best) in lines.iter().zip(&mut best) {
            run("rm -rf out.*");
            *best = best.min(run(line)[measure]);
        }
    }
    best
}

fn mark(is_held: bool, missed: &mut usize) -> &'static str {
    *missed += usize::from(!is_held);
    if is_held { "" } else { " **missed**" }
}

fn main() -> std::io::Result<ExitCode> {
    const WALL: usize = 0;
    const WORK: usize = 1;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    env::set_current_dir(&folder)?;
    run(
        "$T random 8192,8192 --dtype f32 -o m.npy; $T split m.npy --parts 64 -o m.safetensors
        $T convert m.npy -o m.zarr --chunks 1024,1024 --shards 4096,4096 --codec none
        for n in 1 4; do $T random $((n * 16384)),16384 --dtype f32 -o $n.npy; $T convert $n.npy -o $n.zarr; done; sync",
    );
    let mut missed = 0;

    println!(
        "\n| 50 ms away | `tensor` MiB/s | `curl` MiB/s | target |\n| --- | ---: | ---: | --- |"
    );
    for (name, distance, file, mib) in [
        ("round trips", Distance::RoundTrips, "m.npy", 256.0),
        ("delay only", Distance::Delay, "m.npy", 256.0),
        ("delay only", Distance::Delay, "1.npy", 1024.0),
    ] {
        let url = format!("{}/{file}", Server::start(distance)?.url);
        let [curl, ours] = best(
            [
                format!("curl -fs {url} -o out.npy"),
                format!("$T convert {url} -o out.npy"),
            ],
            WALL,
        );
        run(&format!("cmp {file} out.npy"));
        let mark = mark(ours <= curl, &mut missed);
        println!(
            "| {mib} MiB, {name} | {:.0} | {:.0} | ≥ `curl`{mark} |",
            mib / ours,
            mib / curl
        );
    }

    println!("\n| from 256 MiB | needed MiB | fetched MiB | ms |\n| --- | ---: | ---: | ---: |");
    let server = Server::start(Distance::RoundTrips)?;
    for (name, line, needed) in FETCHES {
        let [seconds] = best(
            [format!(
                "$T {}",
                line.replace('@', &format!("{}/", server.url))
            )],
            WALL,
        );
        let fetched = server.take_sent() as f64 / ROUNDS as f64;
        println!(
            "| {name} | {:.2} | {:.2} | {:.0} |",
            needed as f64 / MIB,
            fetched / MIB,
            seconds * 1e3
        );
    }

    println!(
        "\n| work in shares | one process, s | 1 share | 4 | 64 | target |\n| --- | ---: | ---: | ---: | ---: | --- |"
    );
    for (name, job, splits) in [
        (
            "a formula, 4 GiB of Zarr",
            "eval 'x * 2 + sin(x)' 4.zarr",
            true,
        ),
        ("the same, 1 GiB", "eval 'x * 2 + sin(x)' 1.zarr", true),
        ("a transposition, 1 GiB", "transpose 1.npy", true),
        (
            "a division by the total, 1 GiB",
            "eval 'x / x.sum()' 1.npy",
            false,
        ),
    ] {
        let in_shares = |count: usize| {
            format!(
                "for i in $(seq 0 {}); do $T {job} -o out.zarr --part $i/{count}; done",
                count - 1
            )
        };
        let [alone, shared @ ..] = best(
            [
                format!("$T {job} -o out.zarr"),
                in_shares(1),
                in_shares(4),
                in_shares(64),
            ],
            WORK,
        );
        run(&format!("$T {job} then diff out.zarr"));
        let [one, four, many] = shared.map(|work| work / alone);
        let target = match splits {
            true => format!(
                "≤ {MOST_OVERHEAD}{}",
                mark(one.max(four).max(many) <= MOST_OVERHEAD, &mut missed)
            ),
            false => "does not split".into(),
        };
        println!("| {name} | {alone:.2} | {one:.2} | {four:.2} | {many:.2} | {target} |");
    }
    Ok(ExitCode::from(u8::from(missed > 0)))
}
