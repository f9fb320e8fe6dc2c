//! The JUnit report of `diff` and `check`: one suite, with a test case for each tensor.

use std::path::Path;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::report_path::check_report_path;
use crate::engine::Engine;
use crate::error::{ErrorKind, Result, error, fail};
use crate::format::{Destination, Sink};
use crate::phrases::shown;

/// How one test case ended.
pub enum Status {
    Passed,
    Failed {
        kind: &'static str,
        message: String,
        details: Vec<String>,
    },
    /// It could not be judged, for this reason.
    Error(String),
    Skipped(&'static str),
}

/// A report that appears whole when it is written, and not at all before.
pub struct Junit {
    sink: Sink,
    suite: TestSuite,
}

/// One line, in which whatever XML cannot hold is spelled out rather than dropped, so that names
/// stay distinct.
fn text(line: &str) -> String {
    shown(line)
        .replace('\u{fffe}', "\\u{fffe}")
        .replace('\u{ffff}', "\\u{ffff}")
}

impl Junit {
    /// Prepares the report. Fails at once, before any long work, if `path` cannot be written or holds an
    /// array.
    pub fn create(engine: &Engine, path: &Path, command: &str) -> Result<Self> {
        let name = path.to_string_lossy();
        check_report_path("--junit", path, "report.xml", |start| {
            start.starts_with('<')
        })?;
        let destination = Destination::of_path(path, false).ok();
        let Some(file @ (Destination::File(_) | Destination::Device(_) | Destination::Object(_))) =
            destination
        else {
            fail!(
                "--junit {} is no file; name one such as report.xml",
                shown(&name)
            );
        };
        Ok(Self {
            sink: Sink::open(engine, &file)?,
            suite: TestSuite::new(format!("tensor {command}")),
        })
    }

    /// Adds the test case of one tensor.
    pub fn add(&mut self, name: &str, status: Status) {
        let mut result;
        match status {
            Status::Passed => result = TestCaseStatus::success(),
            Status::Failed {
                kind,
                message,
                details,
            } => {
                let lines: Vec<_> = [&message].into_iter().chain(&details).collect();
                let lines: Vec<_> = lines.iter().map(|line| text(line)).collect();
                result = TestCaseStatus::non_success(NonSuccessKind::Failure);
                result.set_type(kind).set_message(text(&message));
                result.set_description(lines.join("\n"));
            }
            Status::Error(message) => {
                result = TestCaseStatus::non_success(NonSuccessKind::Error);
                result.set_type("unreadable").set_message(text(&message));
                result.set_description(text(&message));
            }
            Status::Skipped(why) => {
                result = TestCaseStatus::skipped();
                result.set_message(why);
            }
        }
        let mut case = TestCase::new(text(name), result);
        case.set_classname(self.suite.name.clone());
        self.suite.add_test_case(case);
    }

    /// Writes the report whole, in place of any earlier one.
    pub fn write(mut self, engine: &Engine, sync: bool) -> Result<()> {
        let mut report = Report::new(self.suite.name.clone());
        report.add_test_suite(self.suite);
        let xml = report.to_string();
        let xml = xml.map_err(|why| error!(Internal, "{}: {why}", self.sink.name))?;
        let written = self.sink.put(xml.as_bytes());
        match written.and_then(|()| self.sink.finish(engine, sync)) {
            // That would end the command with 0, whatever its verdict.
            Err(error) if error.kind() == ErrorKind::StdoutClosed => Ok(()),
            other => other,
        }
    }
}
