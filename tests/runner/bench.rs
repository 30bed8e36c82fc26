//! A checkout, a definition and a work folder, and the agent's run of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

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

/// What `run --json` printed.
pub struct Run(pub Value);

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::finish(command.spawn().unwrap())
    }

    pub fn finish(agent: Child) -> Self {
        let output = agent.wait_with_output().unwrap();
        let run = Self(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")));
        assert_eq!(output.status.code(), Some(i32::from(run.text("/state") != "passed")));
        // This is shown if the test fails.
        println!("{}\n{:#}", run.log(), run.0);
        run
    }

    /// The string at a JSON pointer, or none.
    pub fn text(&self, pointer: &str) -> &str {
        self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    /// The state, and whether the run is complete.
    pub fn state(&self) -> (&str, bool) {
        (self.text("/state"), self.0["complete"] == true)
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.text("/log")).unwrap()).into_owned()
    }

    fn results(&self) -> impl Iterator<Item = &Value> {
        self.0["results"].as_array().unwrap().iter()
    }

    pub fn field(&self, test: &str, field: &str) -> &str {
        self.results().find(|result| result["test"] == test).unwrap()[field].as_str().unwrap_or_default()
    }

    pub fn attempts(&self, test: &str) -> Vec<&str> {
        let attempts = self.results().find(|result| result["test"] == test).unwrap()["attempts"].as_array();
        attempts.into_iter().flatten().map(verdict).collect()
    }

    /// Checks every test's outcome or, for a failure, its kind.
    #[track_caller]
    pub fn assert_results(&self, expected: &[(&str, &str)]) {
        let found: BTreeMap<_, _> =
            self.results().map(|test| (test["test"].as_str().unwrap(), verdict(test))).collect();
        assert_eq!(found, expected.iter().copied().collect());
    }
}

fn verdict(result: &Value) -> &str {
    result["kind"].as_str().or(result["outcome"].as_str()).unwrap()
}
