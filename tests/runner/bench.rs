//! A checkout, a definition and a work folder, and the agent's run of them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

pub use crate::run::Run;

/// A limit that a hang will meet, and a trivial test will not, even on a busy machine.
pub const SHORT: &str = "6s";

/// A test step that reports one pass.
pub const PASSING_STEP: &str = r#"
[[test]]
framework = "junit"
run = '''echo '<testsuite><testcase name="ok"/></testsuite>' > "$GFXBOARD_RESULTS_DIR/report.xml"'''
"#;

pub struct Bench(TempDir);

impl Bench {
    /// `definition` is all of one but its name. The folder's own name would do harm as shell text or as a glob.
    pub fn new(definition: &str) -> Self {
        let bench = Self(TempDir::with_prefix("it's a [test] $(false) ").unwrap());
        bench.write("suite.toml", &format!("name = 'example'\n{definition}"));
        bench
    }

    /// For CMake and DejaGnu, which cannot cope with every path themselves.
    pub fn plain(definition: &str) -> Self {
        let bench = Self(TempDir::new().unwrap());
        bench.write("suite.toml", &format!("name = 'example'\n{definition}"));
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("source").join(name)
    }

    pub fn write(&self, name: &str, content: &str) -> &Self {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Waits until a command has written a line to a file of the checkout.
    pub fn await_line(&self, name: &str) -> String {
        eventually(|| self.read(name).ends_with('\n'));
        self.read(name).trim().to_owned()
    }

    /// The agent, in the checkout, with GPU locks and a work folder of its own.
    pub fn agent(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gfxboard-agent"));
        command.current_dir(self.path("")).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("GFXBOARD_WORK_DIR", self.0.path().join("work")).env("GFXBOARD_LOCK_DIR", self.0.path());
        for name in ["GFXBOARD_URL", "GFXBOARD_PROJECT", "GFXBOARD_SUITES", "ROCR_VISIBLE_DEVICES"] {
            command.env_remove(name);
        }
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.agent();
        command.args(["run", "suite.toml", "--source", ".", "--json"]).args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }
}

pub fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

pub fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn eventually(condition: impl Fn() -> bool) {
    let held = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(20));
        condition()
    });
    assert!(held, "waited two minutes in vain");
}
