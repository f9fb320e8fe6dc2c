//! A scratch folder to run shell lines in.

use std::fs::{self, File};
use std::io::Read;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use assert_cmd::assert::Assert;
use predicates::prelude::*;
use predicates::str::{contains, starts_with};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tensor");

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Whether a shell line that needs something optional can run here. `.ci/run` installs it all, and
/// forbids skipping.
pub fn available(probe: &str) -> bool {
    let found = Command::new("bash")
        .args(["-c", probe])
        .output()
        .is_ok_and(|output| output.status.success());
    assert!(
        found || std::env::var_os("TENSOR_TEST_ALL").is_none(),
        "`{probe}` failed, and no test may be skipped"
    );
    if !found {
        // The harness would hide what is printed by a macro.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let notice = format!("skipped in {test}: `{probe}` failed\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found
}

/// The address of a real server, if `.ci/with-servers` has started it.
pub fn real_server(variable: &str) -> Option<String> {
    available(&format!("test -n \"${variable}\"")).then(|| std::env::var(variable).unwrap())
}

/// Holds a copy of the fixtures, and has variables of its own.
pub struct Sandbox(tempfile::TempDir, Vec<(&'static str, String)>);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap(), Vec::new());
        let folders = ["fixtures", "fixtures/models"].map(|it| fs::read_dir(project(it)).unwrap());
        let entries = folders.into_iter().flatten().flatten();
        for fixture in entries.filter(|entry| entry.path().is_file()) {
            fs::copy(fixture.path(), sandbox.0.path().join(fixture.file_name())).unwrap();
        }
        sandbox
    }

    /// With the scientific files too.
    pub fn scientific() -> Self {
        let sandbox = Self::new();
        sandbox.ok(&format!(
            "cp -R '{}'/. .",
            project("fixtures/science").display()
        ));
        sandbox
    }

    /// With a model's folder, adapters and GGUF files too.
    pub fn with_model_folders(self) -> Self {
        self.ok(&format!(
            "cp -R -n '{}'/. .",
            project("fixtures/models/folders").display()
        ));
        self
    }

    /// Sets a variable for every line.
    pub fn with(mut self, name: &'static str, value: &str) -> Self {
        self.1.push((name, value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().to_string_lossy().into())
            .collect();
        names.sort();
        names
    }

    /// A bash line with `pipefail`, in which `tensor` is the binary under test.
    pub fn shell(&self, line: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(BINARY).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-c", line])
            .current_dir(self.0.path())
            .env("PATH", path);
        for name in [
            "COLUMNS",
            "LINES",
            "NO_COLOR",
            "COLORTERM",
            "RUST_BACKTRACE",
        ] {
            command.env_remove(name);
        }
        let is_for_network = |name: &String| {
            name.starts_with("AWS_")
                || name.starts_with("HF_")
                || name == "HUGGING_FACE_HUB_TOKEN"
                || name == "SSL_CERT_FILE"
                || name.to_lowercase().ends_with("_proxy")
        };
        for name in std::env::vars().map(|it| it.0).filter(is_for_network) {
            command.env_remove(name);
        }
        // Nothing listens there, so no test can reach the real services by mistake.
        command
            .env("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
            .env("HF_ENDPOINT", "http://127.0.0.1:1")
            // Nor can one send the user's saved token.
            .env("HF_HOME", self.path("hf"));
        command
            .env("TERM", "xterm")
            .env("TENSOR_ANY_MEMORY", "1")
            .envs(self.1.clone());
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Assert {
        let mut command = assert_cmd::Command::from_std(self.shell(line));
        command
            .timeout(Duration::from_secs(120))
            .assert()
            .append_context("line", line.to_owned())
    }

    /// The output, without its last line break, of a line that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        String::from_utf8(self.run(line).success().get_output().stdout.clone())
            .unwrap()
            .trim_end()
            .into()
    }

    /// Each line must print just that.
    #[track_caller]
    pub fn prints(&self, cases: &[(&str, &str)]) {
        for (line, output) in cases {
            assert_eq!(self.ok(line), *output, "{line}");
        }
    }

    /// The line must exit with 2 and an error that holds the words, and leave no file behind.
    #[track_caller]
    pub fn refuses(&self, line: &str, words: &str) {
        let before = self.listing();
        let clear = contains(words)
            .and(contains("error: "))
            .and(contains("internal fault").not());
        self.run(line)
            .code(2)
            .stderr(clear.and(starts_with("error: ").or(starts_with("note: "))));
        assert_eq!(self.listing(), before, "{line}");
    }

    #[track_caller]
    pub fn refuses_each(&self, cases: &[(&str, &str)]) {
        for (line, words) in cases {
            self.refuses(line, words);
        }
    }

    /// A cut copy of a file must be refused or read alike. One with a changed byte may hold other
    /// values, but must not give a fault, nor take much memory.
    #[track_caller]
    pub fn survives_damage(&self, file: &str) {
        let (bytes, mut rng) = (self.read(file), fastrand::Rng::with_seed(1));
        let whole = self
            .run(&format!("tensor hash {file} | cut -c -64"))
            .get_output()
            .stdout
            .clone();
        for round in 0..24 {
            // Headers lie at the start.
            let reach = [bytes.len(), bytes.len().min(600)][rng.usize(..2)];
            let (at, is_cut, mut damaged) = (rng.usize(..reach), round % 3 == 0, bytes.clone());
            match is_cut {
                true => damaged.truncate(at),
                false => damaged[at] ^= 1 << rng.u8(..8),
            }
            self.write(file, damaged);
            let command = if is_cut { "hash" } else { "print" };
            let run = self.run(&format!(
                "ulimit -d 500000; tensor {command} {file} | cut -c -64"
            ));
            let clear = contains("internal fault")
                .or(contains("out of memory"))
                .not();
            let run = run
                .append_context("at", at)
                .stderr(clear)
                .code(predicate::in_iter([0, 2]));
            if is_cut && run.get_output().status.success() {
                run.stdout(whole.clone());
            }
        }
        self.write(file, bytes);
    }

    /// What a line shows with all three standard streams on a terminal of 80 by 24.
    pub fn on_terminal(&self, line: &str) -> String {
        let (mut leader, mut follower) = (0, 0);
        let mut size = libc::winsize {
            ws_row: 24,
            ws_col: 80,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        // SAFETY: the call fills in two new descriptors, which nothing else owns.
        let (mut leader, follower) = unsafe {
            let (name, settings) = (std::ptr::null_mut(), std::ptr::null_mut::<libc::termios>());
            assert_eq!(
                libc::openpty(&mut leader, &mut follower, name, settings, &raw mut size),
                0
            );
            (File::from_raw_fd(leader), File::from_raw_fd(follower))
        };
        let end = || follower.try_clone().unwrap();
        // Children of other tests may inherit the terminal, so a mark shows the end rather than its
        // closing.
        let mut child = self
            .shell(&format!("{line}; printf '\\1'"))
            .stdin(end())
            .stdout(end())
            .stderr(end())
            .spawn()
            .unwrap();
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while leader.read_exact(&mut byte).is_ok() && byte != [1] {
            shown.extend(byte);
        }
        child.wait().unwrap();
        String::from_utf8_lossy(&shown).replace("\r\n", "\n")
    }
}

/// An `.npy` file of version 1 with this header.
pub fn npy_file(header: &str, data: &[u8]) -> Vec<u8> {
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}
