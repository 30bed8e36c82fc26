//! A real `gfxboard-agent daemon` process.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{Board, eventually};

/// It is killed when dropped, and shows its log if the test failed.
pub struct Daemon {
    pub token: String,
    pub work_dir: PathBuf,
    log: PathBuf,
    command: Command,
    process: Child,
}

impl Daemon {
    /// Starts a node with no GPU, and waits until the server knows it.
    pub async fn start(board: &Board, name: &str, options: &[&str]) -> Self {
        Self::start_with(board, name, |command| command.args(["--name", name]).args(options)).await
    }

    /// Starts `daemon --work-dir DIR`, with a token of its own and whatever `adjust` adds.
    pub async fn start_with(board: &Board, folder: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let (work_dir, log) = (board.scratch().join(folder), board.scratch().join(format!("{folder}.log")));
        let token = board.token(&["--role", "agent"]);
        let mut command = board.agent(&["daemon", "--work-dir", work_dir.to_str().unwrap()]);
        command.env("GFXBOARD_TOKEN", &token).env("GFXBOARD_LOCK_DIR", board.scratch());
        command.stderr(File::options().create(true).append(true).open(&log).unwrap());
        let process = adjust(&mut command).spawn().unwrap();
        let mut daemon = Self { token, work_dir, log, command, process };
        daemon.says("registered as").await;
        daemon
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub async fn says(&mut self, words: &str) {
        eventually(async || {
            let has_exited = self.process.try_wait().unwrap().is_some();
            let has_said = self.log().contains(words);
            assert!(has_said || !has_exited, "the daemon exited and never said {words:?}");
            has_said.then_some(())
        })
        .await;
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually(async || self.process.try_wait().unwrap()).await
    }

    /// Gives it no chance to tidy up.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Kills it, and starts it again on the same folder.
    pub fn restart(&mut self) {
        self.kill();
        self.process = self.command.spawn().unwrap();
    }

    /// The folder of each lease that is not delivered yet.
    pub fn spooled(&self) -> Vec<PathBuf> {
        fs::read_dir(self.work_dir.join("daemon/spool")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("{}:\n{}", self.log.display(), self.log());
        }
    }
}

impl Board {
    /// Queues the jobs that a request to the API describes, and returns the first.
    pub async fn queue(&self, request: &Value) -> Value {
        self.post(&format!("/api/v1/projects/{}/jobs", super::PROJECT), request).await.json(201)["items"][0].clone()
    }

    /// Waits until the job has ended, and returns it.
    pub async fn ended(&self, job: &Value) -> Value {
        let address = format!("/api/v1/jobs/{}", job["id"]);
        eventually(async || Some(self.get(&address).await.json(200)).filter(|job| !job["ended_at"].is_null())).await
    }

    /// The live log of the job's latest try.
    pub async fn job_log(&self, job: &Value) -> String {
        self.get(&format!("/api/v1/jobs/{}/log", job["id"])).await.body
    }

    /// Waits for the job's run, which must have this state.
    pub async fn run_of(&self, job: &Value, state: &str) -> Value {
        let job = self.ended(job).await;
        assert!(job["run_state"] == state, "{job:#}\n{}", self.job_log(&job).await);
        self.get(&format!("/api/v1/runs/{}", job["run"])).await.json(200)
    }
}
