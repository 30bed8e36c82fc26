//! What the server answers.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Shard, Summary};
use crate::ancestry::OrderedBy;
use crate::model::TimeSchema;
use crate::model::{Branch, CommitId, ProjectName, RunContext, RunId, Status, Variant};

/// One page of a list.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The address of the next page, if there is one.
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Project {
    pub name: ProjectName,
    pub url: String,
    pub public: bool,
    /// Whether its results were made up, rather than measured.
    pub simulated: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: RunId,
    /// Its page.
    pub url: String,
    pub project: ProjectName,
    pub simulated: bool,
    /// Rises each time that a shard changes the run.
    pub revision: u32,
    #[serde(flatten)]
    pub context: RunContext,
    #[serde(flatten)]
    pub summary: Summary,
}

/// A report or log that a run was uploaded with.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct File {
    pub name: String,
    pub shard: Option<Shard>,
    pub url: String,
}

/// The latest state of each suite on each variant.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Matrix {
    /// None until the project has a branch run.
    pub branch: Option<Branch>,
    pub items: Vec<MatrixCell>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct MatrixCell {
    #[serde(flatten)]
    pub run: Run,
    /// Whether the run is too old to speak for the present.
    pub stale: bool,
}

/// One test's outcome in one branch run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HistoryItem {
    pub run: RunId,
    #[serde(flatten)]
    pub variant: Variant,
    pub commit: CommitId,
    #[schemars(with = "Option<TimeSchema>")]
    pub committed_at: Option<Timestamp>,
    pub ordered_by: OrderedBy,
    #[schemars(with = "TimeSchema")]
    pub ran_at: Timestamp,
    #[serde(flatten)]
    pub status: Status,
}

/// An error, as RFC 9457 lays it out.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub title: String,
    pub status: u16,
    /// The cause, and what to do next.
    pub detail: String,
}
