//! A run's verdict, and what maintainers can say about it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::gate::CheckState;
use crate::judge::flakiness::Flakiness;
use crate::judge::{Conclusion, FindingKind, KnownIssue, Obstacle, Signature};
use crate::model::TimeSchema;
use crate::model::{CommitId, Location, RunId, Status, SuiteName, Tags, Variant};
use crate::suite::Pattern;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub conclusion: Conclusion,
    /// The conclusion and its grounds, in a sentence.
    pub headline: String,
    pub obstacle: Option<Obstacle>,
    /// Every kind, even with no findings.
    pub counts: BTreeMap<FindingKind, u32>,
    pub baseline: Option<Baseline>,
}

/// What all of a commit's runs add up to.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CommitVerdict {
    pub state: CheckState,
    pub title: String,
    pub items: Vec<SlotVerdict>,
}

/// One suite on one variant, which has run or is expected to.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SlotVerdict {
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
    pub run: Option<RunId>,
    pub url: Option<String>,
    pub headline: Option<String>,
    /// The first of the findings that block.
    pub blocking: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Baseline {
    #[serde(flatten)]
    pub run: RunRef,
    /// How many commits it is behind the base. It is null if ancestry is unknown, and time chose the baseline.
    pub behind: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RunRef {
    pub id: RunId,
    pub commit: CommitId,
    #[schemars(with = "TimeSchema")]
    pub ran_at: Timestamp,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    /// A test's name, or else that of the build or of what failed outside any test.
    pub test: String,
    pub is_test: bool,
    /// Null if the run does not hold the test.
    pub status: Option<Status>,
    /// One sentence.
    pub evidence: String,
    pub links: Vec<Link>,
    pub message: String,
    pub location: Option<Location>,
    pub reproduce: String,
    pub signature: Option<Signature>,
    pub flakiness: Option<Flakiness>,
    /// The run in which it began to fail, or stopped executing.
    pub since: Option<RunRef>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    pub label: String,
    pub url: String,
}

/// Accepts a run's blocking findings of one kind, for its commit alone.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    pub kind: FindingKind,
    /// One finding's name, or none for all that the run has now.
    pub test: Option<String>,
    pub reason: String,
}

/// Says that a suite is expected to execute nothing on some variants.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectEmpty {
    pub suite: SuiteName,
    pub archs: Vec<Pattern>,
    #[serde(default)]
    pub tags: Tags,
    pub reason: String,
}

/// Something that a maintainer has declared about a project.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "DeclaredOf{T}")]
pub struct Declared<T> {
    pub id: i64,
    pub made_by: String,
    #[schemars(with = "TimeSchema")]
    pub made_at: Timestamp,
    #[serde(flatten)]
    pub body: T,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct KnownIssueItem {
    #[serde(flatten)]
    pub declared: Declared<KnownIssue>,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It excuses nothing any more.
    Expired,
    /// No recent branch run has a failure that it describes.
    Unmatched,
    Active,
}
