//! Jobs, and the nodes that run them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::label::{Checked, label, slug};
use super::{Branch, CommitId, Purpose, Scope, SuiteName, Variant};

/// A job's number on one server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct JobId(pub i64);

impl std::fmt::Display for JobId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

label!(
    /// The name of a machine that runs a daemon.
    NodeName,
    "a node name",
    slug
);
label!(
    /// Something that an operator says of a node, such as `rocm-7.2` or `xgmi`, and that a job can ask for.
    NodeLabel,
    "a label",
    slug
);

/// Whether a commit's author could have pushed it to the repository.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trust {
    Trusted,
    /// It runs only on nodes that opted in, with no network, no credentials and no cache that trusted jobs use.
    Untrusted,
}

/// How soon a job should run, from the least pressing to the most.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumString, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    /// For GPUs that would otherwise be idle.
    Background,
    Nightly,
    Branch,
    PullRequest,
    MergeQueue,
}

impl From<Purpose> for Priority {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Branch | Purpose::Probe => Self::Branch,
            Purpose::PullRequest => Self::PullRequest,
            Purpose::MergeQueue => Self::MergeQueue,
        }
    }
}

/// A job that has ended has one run, whether or not an agent made it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum JobState {
    Waiting,
    Running,
    /// An agent sent a result, which may be a pass or not.
    Finished,
    Cancelled,
    /// No node took it in time.
    Expired,
    /// Too many tries gave no result.
    Abandoned,
}

impl JobState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }
}

/// How one node's try at a job ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TryEnd {
    Finished,
    /// The job ended without it.
    Stopped,
    /// The node fell silent, or restarted.
    Lost,
    Returned,
    InfraError,
    Wedged,
}

/// What a job is to run. Two jobs of a project with equal specs would make the same run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct JobSpec {
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
    pub commit: CommitId,
    /// A ref that leads to the commit, such as `refs/pull/7/merge`.
    #[serde(rename = "ref")]
    pub reference: Option<GitRef>,
    pub purpose: Purpose,
    pub branch: Option<Branch>,
    pub pr: Option<u32>,
    pub head: Option<CommitId>,
    pub base: Option<CommitId>,
    pub trust: Trust,
    /// Patterns for the tests to run, or none for all.
    pub tests: Vec<String>,
    pub repeat: u16,
    /// What its node must have.
    pub labels: BTreeSet<NodeLabel>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pins: Vec<Pin>,
    /// Has the node list the commits that follow this one, for a bisection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub survey_since: Option<CommitId>,
}

/// A submodule that a probe checks out at another commit than the project names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pin {
    /// From the top of the checkout.
    pub path: String,
    pub commit: CommitId,
}

impl JobSpec {
    /// The whole suite, once, as a probe. Callers change what differs.
    pub fn new(suite: SuiteName, variant: Variant, commit: CommitId, trust: Trust) -> Self {
        Self {
            suite,
            variant,
            commit,
            reference: None,
            purpose: Purpose::Probe,
            branch: None,
            pr: None,
            head: None,
            base: None,
            trust,
            tests: Vec::new(),
            repeat: 1,
            labels: BTreeSet::new(),
            pins: Vec::new(),
            survey_since: None,
        }
    }

    /// The commit that its checks go to: a pull request's own newest, and not the merge commit that was tested.
    pub fn checked_commit(&self) -> &CommitId {
        self.head.as_ref().unwrap_or(&self.commit)
    }

    pub fn scope(&self) -> Scope {
        if self.tests.is_empty() { Scope::Full } else { Scope::Selection }
    }
}

label!(
    /// A git ref's whole name, which cannot be mistaken for an option or a refspec.
    GitRef,
    "a ref",
    git_ref
);

fn git_ref(text: &str) -> Checked {
    let valid = text.starts_with("refs/")
        && text.len() <= 300
        && !text.contains(|c: char| c.is_control() || " :*^~?[\\".contains(c));
    valid.then(|| text.to_owned()).ok_or("give its whole name, such as refs/pull/7/merge")
}
