//! A temporary folder in which a test writes files and runs commands.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub struct Scratch(TempDir);

/// How a command ended, with 128 added to the number of a signal, and what it printed.
#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().expect("a temporary folder can be made"))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path().join(name), content).unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Runs a shell script here. `$AGENT` is the agent's binary and `$TESTS` the project's `tests` folder.
    pub fn run(&self, script: &str) -> Ended {
        let output = Command::new("sh")
            .args(["-c", &format!("ulimit -c 0\n{script}\nexit $?")])
            .current_dir(self.path())
            .env("AGENT", env!("CARGO_BIN_EXE_gfxboard-agent"))
            .env("TESTS", concat!(env!("CARGO_MANIFEST_DIR"), "/tests"))
            .output()
            .expect("sh starts");
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
        let code = output.status.code().expect("the shell outlives its commands");
        assert_ne!(code, 127, "a tool is missing; `./dev test` installs them all.\n{script}\n{stdout}{stderr}");
        Ended { code, stdout, stderr }
    }

    /// Runs a shell script that must succeed.
    pub fn prepare(&self, script: &str) {
        let ended = self.run(&format!("set -e\n{script}"));
        assert_eq!(ended.code, 0, "{script}\n{}{}", ended.stdout, ended.stderr);
    }
}
