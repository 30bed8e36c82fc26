//! Bisections, as users ask for them and see them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::fleet::Surveyed;
use crate::judge::Shift;
use crate::judge::bisect::Observation;
use crate::model::TimeSchema;
use crate::model::{CommitId, JobId, ProjectName, RunId, SuiteName, Variant};

/// A bisection's number on one server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BisectId(pub i64);

impl std::fmt::Display for BisectId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BisectRequest {
    pub test: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BisectState {
    Running,
    Found,
    /// One of several commits broke it, and no probe could tell which.
    Narrowed,
    /// The last good commit now fails too.
    EnvironmentChanged,
    /// The first bad commit now passes.
    NotReproduced,
    Inconclusive,
    Cancelled,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Bisect {
    pub id: BisectId,
    /// Its page.
    pub url: String,
    pub state: BisectState,
    /// The first bad commit. It is a commit of `submodule`, if that is given.
    pub culprit: Option<CommitId>,
    pub submodule: Option<String>,
    /// The outcome or the progress, in words.
    pub summary: String,
    /// What differs between the old run of an end and its probe, if the two disagree.
    pub shifts: Vec<Shift>,
    pub project: ProjectName,
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
    pub test: String,
    /// The run in which the test began to fail.
    pub first_bad: RunId,
    pub requested_by: String,
    #[schemars(with = "TimeSchema")]
    pub started_at: Timestamp,
    #[schemars(with = "Option<TimeSchema>")]
    pub ended_at: Option<Timestamp>,
    pub ranges: Vec<BisectRange>,
}

/// One search between two commits. A bisection makes another to look further back, or inside a submodule.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BisectRange {
    pub submodule: Option<String>,
    pub good: CommitId,
    pub bad: CommitId,
    /// How many commits follow the good one. It is null until a node has listed them.
    pub commits: Option<usize>,
    /// Those that may be the first bad one, oldest first.
    pub suspects: Vec<Surveyed>,
    /// The results that were reused, and then the probes in their order.
    pub probes: Vec<BisectProbe>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct BisectProbe {
    pub commit: CommitId,
    /// Null for a branch run that was there already.
    pub job: Option<JobId>,
    pub run: Option<RunId>,
    /// Null until the job has ended, and if it was cancelled.
    pub result: Option<Observation>,
}
