//! The data behind the dashboard's views.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MatrixCell, Run, Site, Tests};
use crate::judge::Change;
use crate::model::TimeSchema;
use crate::model::{Branch, CommitId, Counts, ProjectName, RunId, RunState, Status, SuiteName, Variant};

/// A full branch run in brief, with what it changed from its baseline.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Mark {
    pub run: RunId,
    pub commit: CommitId,
    #[schemars(with = "TimeSchema")]
    pub ran_at: Timestamp,
    pub state: RunState,
    pub counts: Counts,
    /// How many tests began to fail. Like the next two, it is 0 for a run that is incomplete or has no baseline.
    pub broke: u64,
    /// How many, at least, stopped failing and still execute.
    pub mended: u64,
    /// How many stopped executing.
    pub lost: u64,
}

/// How one suite has fared lately on one variant.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trend {
    /// Oldest first.
    pub marks: Vec<Mark>,
    #[schemars(with = "Option<TimeSchema>")]
    pub last_executed_at: Option<Timestamp>,
}

/// A branch's matrix with its recent past.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub branch: Option<Branch>,
    pub items: Vec<OverviewCell>,
    /// The newest first.
    pub breakages: Vec<Breakage>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct OverviewCell {
    #[serde(flatten)]
    pub cell: MatrixCell,
    pub trend: Trend,
}

/// Failures that began lately, together, and go on.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Breakage {
    /// It holds none if the build broke.
    pub tests: Tests,
    /// The earliest run that showed it.
    pub began: Mark,
    /// The latest run of each variant that it affects.
    pub sites: Vec<Site>,
}

/// A branch's commits by suites and variants.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    pub branch: Option<Branch>,
    pub lanes: Vec<Lane>,
    /// Newest first.
    pub items: Vec<TimelineRow>,
    pub next: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Lane {
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TimelineRow {
    pub commit: CommitId,
    #[schemars(with = "TimeSchema")]
    pub first_ran_at: Timestamp,
    /// For each lane, its runs of this commit in the order of their arrival.
    pub runs: Vec<Vec<Mark>>,
}

/// A suite's tests by variants, as of each variant's latest run.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestGrid {
    pub columns: Vec<GridColumn>,
    pub items: Vec<GridRow>,
    pub next: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GridColumn {
    #[serde(flatten)]
    pub site: Site,
    pub stale: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct GridRow {
    pub name: String,
    /// Whether it names a group of tests, and not one test.
    pub is_group: bool,
    /// One for each column.
    pub counts: Vec<Counts>,
}

/// What differs between two runs, commits or archs.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    pub pairs: Vec<Pairing<Run>>,
    /// The tests that changed, if there is just one pair.
    pub items: Vec<ChangedTest>,
    pub next: Option<String>,
}

/// Two runs of one suite. A side is null if it has no counterpart to the other.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Pairing<R> {
    pub old: Option<R>,
    pub new: Option<R>,
    pub changes: BTreeMap<Change, u64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ChangedTest {
    pub test: String,
    pub change: Change,
    pub old: Option<Status>,
    pub new: Option<Status>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PullRequest {
    pub number: u32,
    /// The heads that have runs, the last to be tested first.
    pub heads: Vec<CommitId>,
    pub head: CommitId,
    /// The head's latest full run of each suite on each variant.
    pub items: Vec<Run>,
    /// What the default branch has runs of, and this head lacks.
    pub untested: Vec<Lane>,
}

/// A test whose name holds the text that was searched for.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub project: ProjectName,
    pub simulated: bool,
    pub suite: SuiteName,
    pub test: String,
    /// Where it fails on the default branch.
    pub fails_on: Vec<Variant>,
}

/// How long a test took in one run.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timing {
    pub run: RunId,
    pub commit: CommitId,
    pub duration_ms: Option<u32>,
}

/// Some consecutive lines of a log.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub lines: Vec<LogLine>,
    /// The line that was asked or searched for, if there is one.
    pub found: Option<u64>,
    /// The number of the line that follows these, if any does.
    pub next_line: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogLine {
    pub number: u64,
    pub spans: Vec<Span>,
}

/// Text in one of a terminal's styles.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Span {
    pub text: String,
    pub colour: Option<Colour>,
    pub bold: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Colour {
    Red,
    Green,
    Yellow,
    Blue,
    Magenta,
    Cyan,
}

/// A token, without its secret.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: String,
    pub project: Option<ProjectName>,
    pub pull_requests_only: bool,
    #[schemars(with = "TimeSchema")]
    pub created_at: Timestamp,
    #[schemars(with = "Option<TimeSchema>")]
    pub revoked_at: Option<Timestamp>,
}

/// A new token's secret, which is never shown again.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    pub token: String,
}
