//! The process that does one job for the daemon: checkout, build, tests, and reading their reports.
//!
//! It is the agent itself, started inside the sandbox. Whatever a job leaves in its folders, such as a link to a secret,
//! is thus read with no more rights than the job has, and the memory for a large report goes when the job does.
//!
//! The two share an exchange folder. The daemon leaves the [`Order`] there, and the worker its [`Outcome`] and report.
//! The worker's standard error is the log. After a crash or a timeout it prints a [`Mishap`] on standard output, and
//! waits for a byte from the pipe [`GO_ON`] while the daemon probes the GPUs.

mod child;
mod parent;

use std::num::NonZeroU8;
use std::path::PathBuf;

pub use child::run;
use gfxboard::api::fleet::Assignment;
use gfxboard::model::{Environment, RunState, Variant};
pub use parent::{Heard, Worker};
use serde::{Deserialize, Serialize};

use super::git::Tree;
use super::settings::NodeEmulator;

/// The hidden subcommand that makes the agent a worker.
pub const SUBCOMMAND: &str = "work";

const ORDER: &str = "order.json";
const GO_ON: &str = "go-on";
const OUTCOME: &str = "outcome.json";
const REPORT: &str = "report.json";

#[derive(Serialize, Deserialize)]
pub struct Order {
    /// Without the repository's address, which can hold credentials.
    pub assignment: Assignment,
    pub trees: Vec<Tree>,
    pub emulator: Option<NodeEmulator>,
    pub slowdown: Option<NonZeroU8>,
    /// The folder for the checkout and its builds, which is the same for later jobs of this kind.
    pub workspace: PathBuf,
    pub helpers: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Mishap {
    /// The test that was running, if that is known.
    pub suspect: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    /// The report is beside it.
    Ran { variant: Variant, environment: Environment, state: RunState, any_flaky: bool },
    /// Why this node could not do the job.
    Unable(String),
}
