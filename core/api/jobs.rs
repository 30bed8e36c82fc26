//! Jobs and nodes, as users ask for them and see them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fleet::{Abilities, Gpu, Health};
use crate::model::TimeSchema;
use crate::model::{
    Arch, Branch, CommitId, Environment, GitRef, JobId, JobSpec, JobState, NodeLabel, NodeName, Priority, ProjectName,
    Purpose, RunId, RunState, SuiteName, Tags, Trust, TryEnd,
};
use crate::schedule::Presence;

/// Asks for a job on each arch.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobRequest {
    pub suite: SuiteName,
    /// It can be left out for a suite that has only one.
    #[serde(default)]
    pub archs: Vec<Arch>,
    #[serde(default)]
    pub tags: Tags,
    /// By default the tip of the branch.
    pub commit: Option<CommitId>,
    pub branch: Option<Branch>,
    #[serde(rename = "ref")]
    pub reference: Option<GitRef>,
    pub pr: Option<u32>,
    pub head: Option<CommitId>,
    pub base: Option<CommitId>,
    /// By default `pull_request` with a `pr`, `branch` with a `branch`, and otherwise `probe`.
    pub purpose: Option<Purpose>,
    /// By default `untrusted` with a `pr` or a `ref`, which may hold a fork's code.
    pub trust: Option<Trust>,
    pub priority: Option<Priority>,
    #[serde(default)]
    pub tests: Vec<String>,
    pub repeat: Option<u16>,
    #[serde(default)]
    pub labels: BTreeSet<NodeLabel>,
}

/// Asks for one of a run's tests again, at the same commit.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RerunRequest {
    pub test: String,
    pub repeat: Option<u16>,
    /// By default the run's own.
    pub arch: Option<Arch>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Job {
    pub id: JobId,
    /// Its page.
    pub url: String,
    pub project: ProjectName,
    pub state: JobState,
    /// Why it waits, or why it ended with no agent's result.
    pub reason: Option<String>,
    #[serde(flatten)]
    pub spec: JobSpec,
    pub priority: Priority,
    pub gpus: u8,
    /// A token's name, or the trigger.
    pub requested_by: String,
    #[schemars(with = "TimeSchema")]
    pub queued_at: Timestamp,
    #[schemars(with = "Option<TimeSchema>")]
    pub ended_at: Option<Timestamp>,
    pub tries: Vec<JobTry>,
    pub run: Option<RunId>,
    pub run_state: Option<RunState>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct JobTry {
    pub node: NodeName,
    #[schemars(with = "TimeSchema")]
    pub started_at: Timestamp,
    pub end: Option<TryEnd>,
    pub message: String,
    /// The tests that were in flight when it wedged a GPU.
    pub suspects: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    pub name: NodeName,
    /// Its page.
    pub url: String,
    pub state: Presence,
    pub drained: bool,
    #[schemars(with = "TimeSchema")]
    pub seen_at: Timestamp,
    pub version: String,
    #[serde(flatten)]
    pub abilities: Abilities,
    pub environment: Environment,
    pub gpus: Vec<Gpu>,
    /// Its running jobs, of the projects that the caller may read.
    pub jobs: Vec<JobId>,
}

/// A GPU's quarantine, or its return to service.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct GpuEvent {
    pub gpu: String,
    #[schemars(with = "TimeSchema")]
    pub at: Timestamp,
    pub health: Health,
}

/// The running jobs, and then the waiting ones in their order. A long queue is counted whole, and listed in part.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Queue {
    pub running: usize,
    pub waiting: usize,
    pub items: Vec<Job>,
}
