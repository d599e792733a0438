//! The command, run as a user runs it, on inputs whose answers are known.

mod apply;
mod classes;
mod families;
mod fit;
mod large;
#[path = "../../examples/log_logistic.rs"]
#[expect(dead_code, reason = "its `main` is run as the example's own")]
mod log_logistic;
mod manual;
mod reading;
mod regression;
mod terminal;

use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const FAITHFUL: &str = include_str!("../../data/faithful.csv");
const IRIS: &str = include_str!("../../data/iris.csv");

/// A scratch folder to run `em` in. It starts with `faithful.csv` and `iris.csv`.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap()).with("faithful.csv", FAITHFUL).with("iris.csv", IRIS)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_em"));
        command.args(words.split_whitespace()).current_dir(&self.0).env("RUST_BACKTRACE", "1");
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    /// The standard output and error of a command that must succeed.
    fn both(&self, words: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert!(status.success(), "em {words}: {stderr}");
        (stdout, stderr)
    }

    fn run(&self, words: &str) -> String {
        self.both(words).0
    }

    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --json"))).unwrap()
    }

    /// Asserts a clean refusal whose message holds `expected`.
    #[track_caller]
    fn refuses(&self, words: &str, expected: &str) {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "em {words}: {status}");
        assert!(message.starts_with("error: ") && message.contains(expected), "em {words}: {message}");
        assert!(!message.contains("backtrace") && !message.contains("panicked"), "{message}");
    }
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, within: f64) {
    assert!(
        found.as_f64().is_some_and(|found| (found - expected).abs() <= within),
        "{found} is not {expected}"
    );
}

/// The cells of plain CSV below its header.
fn cells(csv: &str) -> Vec<Vec<&str>> {
    csv.lines().skip(1).map(|line| line.split(',').collect()).collect()
}
