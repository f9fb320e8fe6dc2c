//! Times whole commands beside `cp` and NumPy, and holds them to their targets.
//! `docs/performance.md` has the method.
//!
//!     cargo bench                  everything but the large files
//!     cargo bench -- WORD...       the jobs whose group or name holds one of the words
//!     cargo bench -- large         2.5 GiB files
//!
//! `PYTHON` names an interpreter with the packages of `.ci/requirements.txt`, flox and pyarrow; without
//! one, a row that needs it is reported as not measured. The labelled rows are also timed beside CDO and
//! NCO, if those are installed.
//! `TENSOR` names another binary to measure, and `ROUNDS` the number of rounds.

mod jobs;

use std::collections::HashSet;
use std::env;
use std::io::{self, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::Instant;

use jobs::{GROUPS, INPUTS, Job, PEER_INPUTS, Target};

const MIB: f64 = (1 << 20) as f64;
/// Twice the default budget.
const MOST_RESIDENT_MIB: f64 = 512.0;
const OUTPUTS: &[&str] = &[
    "out.npy",
    "out.json",
    "out.npz",
    "out.safetensors",
    "out.zarr",
    "out.gguf",
    "out.nc",
    "out.tif",
    "out.nii.gz",
];
const PEER_OUTPUTS: &[&str] = &[
    "want.npy",
    "want.json",
    "close.npy",
    "want.zarr",
    "rival.nc",
    "peer.nc",
    "peer.tif",
    "peer.nii.gz",
];
const PRELUDE: &str = "import numpy as np
def L(name): return np.load(name + '.npy', mmap_mode='r')
def S(a): np.save('want.npy', np.asarray(a, order='C'))
def C(a): np.save('close.npy', np.asarray(a, order='C'))
def H(path, mode='r'): import h5py; return h5py.File(path, mode)
def Z(path, metadata={}, **how):
    import tensorstore
    spec = {'driver': 'zarr3', 'kvstore': {'driver': 'file', 'path': path}, 'metadata': metadata}
    return tensorstore.open({**spec, 'context': {'file_io_sync': False}}, **how).result()
def W(path, a, *chunk):
    grid = {'name': 'regular', 'configuration': {'chunk_shape': chunk}}
    codecs = [{'name': 'zstd', 'configuration': {'level': 1}}]
    Z(path, {'chunk_grid': grid, 'codecs': codecs}, create=True, dtype='float32', shape=a.shape).write(a).result()
def D(name): import xarray; return xarray.open_dataset(name + '.nc')
def write_climate(name, a, days, **encoding):
    import xarray
    axes = {
        'time': ('time', np.arange(days * 1.0), {'units': 'days since 2000-01-01', 'calendar': 'standard'}),
        'lat': ('lat', np.arange(-90.0, 91), {'units': 'degrees_north'}),
        'lon': ('lon', np.arange(360.0), {'units': 'degrees_east'}),
    }
    values = a.ravel()[:days * 181 * 360].reshape(days, 181, 360) * 280
    xarray.Dataset({'t': (tuple(axes), values)}, axes).to_netcdf(name + '.nc', unlimited_dims='time', encoding={'t': encoding})
def write_adapter(name, layers):
    import json, os, safetensors.numpy
    os.mkdir(name)
    with open(name + '/adapter_config.json', 'w') as file: json.dump({'peft_type': 'LORA', 'r': 16}, file)
    down = np.random.default_rng(0).standard_normal((16, 2048), 'f4') / 100
    modules = [f'{layer:02}.{matrix}' for layer in range(layers) for matrix in 'qv']
    parts = {f'{module}.lora_{letter}.weight': factor for module in modules for letter, factor in zip('AB', [down, down.T.copy()])}
    safetensors.numpy.save_file(parts, name + '/adapter_model.safetensors')
def write_hdf5(name):
    with H(name + '.h5', 'w') as file:
        file['plain'] = L(name)
        file.create_dataset('deflated', data=L(name), chunks=(512, 512), compression=1, shuffle=True)
";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Held,
    Missed,
    /// Its target is set by a peer that could not run.
    NotMeasured,
}

struct Bench {
    tensor: String,
    python: Option<String>,
    rounds: Option<usize>,
    made: HashSet<&'static str>,
}

/// Seconds, and the peak resident MiB of the largest process.
#[expect(
    clippy::zombie_processes,
    reason = "wait4 reaps the child, and also gives its peak memory"
)]
fn timed(command: &mut Command, wanted_status: i32) -> (f64, f64) {
    let start = Instant::now();
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .expect("the command starts");
    let mut status = 0;
    // SAFETY: a zeroed `rusage` is valid, and the call only fills in that and the status.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage);
        usage
    };
    let code = ExitStatus::from_raw(status).code();
    assert_eq!(code, Some(wanted_status), "{command:?}");
    let unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    (
        start.elapsed().as_secs_f64(),
        usage.ru_maxrss as f64 * unit / MIB,
    )
}

fn remove(names: &[&str]) {
    names.iter().for_each(|name| {
        drop(std::fs::remove_file(name).or_else(|_| std::fs::remove_dir_all(name)))
    });
}

/// A GGUF file whose one tensor, `m`, is 8192 by 8192 random values of the type Q4_0.
/// It is streamed, since a child's peak memory counts from that of this process.
fn write_quantised_model(path: &str) -> io::Result<()> {
    const SIDE: u64 = 8192;
    // Version 3, one tensor and no metadata. Then its name, rank, lengths, type and offset.
    let counts = [1, 0, 1].map(u64::to_le_bytes).concat();
    let lengths = [SIDE, SIDE].map(u64::to_le_bytes).concat();
    let mut header = [
        b"GGUF\x03\0\0\0",
        &counts[..],
        b"m\x02\0\0\0",
        &lengths,
        b"\x02\0\0\0",
        &[0; 8],
    ]
    .concat();
    header.resize(header.len().next_multiple_of(32), 0);
    let mut file = BufWriter::new(std::fs::File::create(path)?);
    file.write_all(&header)?;
    let mut rng = fastrand::Rng::with_seed(0);
    for _ in 0..SIDE * SIDE / 32 {
        file.write_all(&half::f16::from_f32(rng.f32()).to_le_bytes())?;
        file.write_all(&rng.u128(..).to_le_bytes())?;
    }
    file.flush()
}

impl Bench {
    /// A line with pipes goes through the shell.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(if line.contains('|') {
            "sh"
        } else {
            &self.tensor
        });
        if line.contains('|') {
            command.args([
                "-c",
                &format!("\"$0\" {}", line.replace('|', "| \"$0\"")),
                &self.tensor,
            ]);
        } else {
            command.args(line.split_whitespace());
        }
        command
    }

    /// Makes the files that a line reads, unless they are there.
    fn provide(&mut self, line: &str) {
        if line.contains("m.gguf") && self.made.insert("m.gguf") {
            write_quantised_model("m.gguf").expect("the input can be written");
        }
        for (name, from, recipe) in PEER_INPUTS {
            if line.split([' ', ':']).any(|word| word == *name) && self.made.insert(name) {
                self.provide(from);
                let python = self
                    .python
                    .as_ref()
                    .expect("such jobs are not measured without it");
                timed(
                    Command::new(python).args(["-c", &format!("{PRELUDE}{recipe}")]),
                    0,
                );
                timed(&mut Command::new("sync"), 0);
            }
        }
        for (name, recipe) in INPUTS {
            if !line.split([' ', ':']).any(|word| word == *name) || !self.made.insert(name) {
                continue;
            }
            self.provide(recipe);
            // A recipe may end in an edit of the header, for the orders that tensor reads but never
            // writes.
            let (recipe, edit) = recipe
                .split_once(" # ")
                .map_or((*recipe, None), |(recipe, edit)| {
                    (recipe, edit.split_once(" -> "))
                });
            // Written in order, as other programs write, so that the page cache holds it as it
            // would theirs.
            let to = Path::new(name)
                .extension()
                .expect("inputs have extensions")
                .to_string_lossy();
            let file = std::fs::File::create(name).expect("the input can be created");
            let mut command = self.command(&format!("{recipe} --to {to}"));
            assert!(
                command
                    .stdout(file)
                    .status()
                    .is_ok_and(|status| status.success()),
                "{recipe}"
            );
            if let Some((old, new)) = edit {
                use std::os::unix::fs::FileExt;
                let (file, mut header) = (
                    std::fs::File::options()
                        .read(true)
                        .write(true)
                        .open(name)
                        .expect("it was just made"),
                    [0; 128],
                );
                file.read_exact_at(&mut header, 0).expect("it has a header");
                let at = memchr::memmem::find(&header, old.as_bytes())
                    .expect("the header has that field");
                file.write_all_at(format!("{new:0$}", old.len()).as_bytes(), at as u64)
                    .expect("it can be written");
            }
            timed(&mut Command::new("sync"), 0);
        }
    }

    /// Seconds, for a line that must succeed.
    fn best_time(&mut self, line: &str) -> f64 {
        self.provide(line);
        let round = |_| {
            let (seconds, _) = timed(&mut self.command(line), 0);
            remove(OUTPUTS);
            seconds
        };
        (0..self.rounds.unwrap_or(7))
            .map(round)
            .fold(f64::MAX, f64::min)
    }

    /// Prints a row of the table, and says whether the job held its targets.
    fn measure(
        &mut self,
        &Job {
            name,
            line,
            numpy,
            rival,
            script,
            target,
            status,
        }: &Job,
        large: bool,
    ) -> Outcome {
        if self.python.is_none() && PEER_INPUTS.iter().any(|input| line.contains(input.0)) {
            println!("| {name:34} | | | | | **not measured** |");
            return Outcome::NotMeasured;
        }
        std::fs::write("script.py", script).expect("the script can be written");
        let reference = if large { "big.npy" } else { "m.npy" };
        self.provide(&format!("{line} {reference}"));
        let (mut ours, mut copy, mut theirs, mut peak) = (f64::MAX, f64::MAX, None::<f64>, 0f64);
        for round in 0..self.rounds.unwrap_or(if large { 2 } else { 7 }) {
            remove(OUTPUTS);
            let no_clone = cfg!(target_os = "linux").then_some("--reflink=never");
            copy = copy.min(
                timed(
                    Command::new("cp").args(no_clone).args([reference, "copy"]),
                    0,
                )
                .0,
            );
            remove(&["copy"]);
            let (seconds, resident) = timed(&mut self.command(line), status);
            (ours, peak) = (ours.min(seconds), peak.max(resident));
            if let Some(python) = self
                .python
                .as_ref()
                .filter(|_| !numpy.is_empty() && round < if large { 1 } else { 3 })
            {
                remove(PEER_OUTPUTS);
                let seconds = timed(
                    Command::new(python).args(["-c", &format!("{PRELUDE}{numpy}")]),
                    0,
                )
                .0;
                theirs = Some(theirs.map_or(seconds, |best| best.min(seconds)));
            }
            if let Some((program, words)) = rival.split_once(' ').filter(|_| round < 3)
                && Command::new(program).arg("--version").output().is_ok()
            {
                remove(&["rival.nc"]);
                let (seconds, _) = timed(Command::new(program).args(words.split(' ')), 0);
                theirs = Some(theirs.map_or(seconds, |best| best.min(seconds)));
            }
        }
        let differs = |wanted: &str, mut compare: Command| {
            let ours = Path::new(wanted)
                .with_file_name("out")
                .with_extension(Path::new(wanted).extension().unwrap_or_default());
            let compare = compare.arg(ours).arg(wanted);
            Path::new(wanted).exists() && !compare.status().is_ok_and(|status| status.success())
        };
        let mut same_bytes = Command::new("cmp");
        same_bytes.arg("-s");
        // NumPy's own sums of float32 are this far off.
        let is_wrong = differs("want.npy", same_bytes)
            || differs("want.zarr", self.command("diff -q"))
            || differs(
                "close.npy",
                self.command("diff -q --max-rel-l2 1e-3 --ignore-dtype"),
            );
        remove(OUTPUTS);
        remove(PEER_OUTPUTS);
        let (goal, is_met) = match target {
            Target::Cp(most) => (format!("≤ {most} × cp"), Some(ours / copy <= most)),
            Target::Peer(least) => (
                format!("≥ {least} × peer"),
                theirs.map(|theirs| theirs / ours >= least),
            ),
            Target::CpAndPeers(most, least) => (
                format!("≤ {most} × cp, ≥ {least} × peer"),
                theirs.map(|theirs| ours / copy <= most && theirs / ours >= least),
            ),
            Target::Linear(tenth) => {
                let growth = ours / self.best_time(tenth);
                (format!("≤ 15 × a tenth: {growth:.1}"), Some(growth <= 15.0))
            }
            Target::None => (String::new(), Some(true)),
        };
        let faults = [
            (is_wrong, " **wrong result**"),
            (is_met == Some(false), " **missed**"),
            (peak > MOST_RESIDENT_MIB, " **too much memory**"),
        ];
        let faults: String = faults
            .iter()
            .filter(|fault| fault.0)
            .map(|fault| fault.1)
            .collect();
        let beside_cp = if matches!(target, Target::Peer(_)) {
            String::new()
        } else {
            format!("{:.2}", ours / copy)
        };
        let beside_numpy = theirs
            .map(|theirs| format!("{:.1}", theirs / ours))
            .unwrap_or_default();
        let (outcome, remark) = match is_met {
            _ if !faults.is_empty() => (Outcome::Missed, faults.as_str()),
            Some(_) => (Outcome::Held, ""),
            None => (Outcome::NotMeasured, " **not measured**"),
        };
        println!(
            "| {name:34} | {:7.1} | {beside_cp:>6} | {beside_numpy:>7} | {peak:4.0} | {goal}{remark} |",
            ours * 1000.0
        );
        outcome
    }
}

fn main() -> ExitCode {
    let words: Vec<String> = env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let has_numpy = |python: &String| {
        Command::new(python)
            .args([
                "-c",
                "import numpy, orjson, h5py, tensorstore, xarray, flox, netCDF4, scipy, pyarrow",
            ])
            .output()
            .is_ok_and(|output| output.status.success())
    };
    let mut bench = Bench {
        tensor: env::var("TENSOR").unwrap_or(env!("CARGO_BIN_EXE_tensor").into()),
        python: Some(env::var("PYTHON").unwrap_or("python3".into())).filter(has_numpy),
        rounds: env::var("ROUNDS")
            .ok()
            .and_then(|rounds| rounds.parse().ok()),
        made: HashSet::new(),
    };
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder for the files");
    env::set_current_dir(&folder).expect("the folder was just made");
    let mut outcomes = Vec::new();
    for &(group, jobs) in GROUPS {
        let large = group.starts_with("large");
        let is_named = |job: &&Job| {
            words
                .iter()
                .any(|word| word == group || (!large && job.name.contains(word)))
        };
        let chosen: Vec<_> = jobs
            .iter()
            .filter(|job| is_named(job) || (words.is_empty() && !large))
            .collect();
        if !chosen.is_empty() {
            println!(
                "\n| {group:34} |      ms | ÷ `cp` | peer ÷ |  MiB | target |\n| --- | ---: | ---: | ---: | ---: | --- |"
            );
        }
        outcomes.extend(chosen.into_iter().map(|job| bench.measure(job, large)));
    }
    let [held, missed, unmeasured] = [Outcome::Held, Outcome::Missed, Outcome::NotMeasured]
        .map(|kind| outcomes.iter().filter(|&&outcome| outcome == kind).count());
    println!("\n{held} held, {missed} missed, {unmeasured} not measured");
    ExitCode::from(u8::from(missed > 0 || held == 0))
}
