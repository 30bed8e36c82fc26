//! Views across a project's variants and history.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::RunRef;
use crate::judge::flakiness::Flakiness;
use crate::judge::{Correlation, Shift, Signature, Slowdown, Spread};
use crate::model::{ProjectName, RunId, Status, SuiteName, Variant};

/// One suite on one variant, as of one run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
    pub run: RunId,
}

/// Some tests: how many, and the first of their names.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Tests {
    pub count: u64,
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FlakyTest {
    pub test: String,
    #[serde(flatten)]
    pub site: Site,
    /// The share of attempts that fail.
    pub rate: f64,
    #[serde(flatten)]
    pub flakiness: Flakiness,
}

/// A test that fails in its variant's latest run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CurrentFailure {
    pub test: String,
    #[serde(flatten)]
    pub site: Site,
    #[serde(flatten)]
    pub status: Status,
    pub signature: Option<Signature>,
    pub spread: Spread,
    #[serde(flatten)]
    pub onset: Onset,
    /// The one node, card or version on which it has failed, if that is no coincidence.
    pub only_on: Option<Correlation>,
}

/// Where a failure began.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Onset {
    pub first_bad: RunRef,
    /// Null if the test did not execute in the run before.
    pub last_good: Option<RunRef>,
    /// What changed in the environment between the two.
    pub shifts: Vec<Shift>,
}

/// What a variant leaves untested.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    #[serde(flatten)]
    pub site: Site,
    /// The latest run in which any test executed.
    pub last_executed: Option<RunRef>,
    /// Whether that was days ago, or never.
    pub idle: bool,
    /// Why nothing is expected to execute, if so.
    pub expected_empty: Option<String>,
    /// The suite's present tests that have never executed on this variant.
    pub never_executed: Tests,
    /// Tests that stopped executing, whose loss nobody has accepted.
    pub lost: Tests,
}

/// A test that fails on just one of an emulator and its hardware.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Disagreement {
    pub test: String,
    pub emulator: Site,
    pub hardware: Site,
    pub fails_on_hardware: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SlowTest {
    pub test: String,
    #[serde(flatten)]
    pub site: Site,
    #[serde(flatten)]
    pub slowdown: Slowdown,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SkipReason {
    /// Empty if the tests gave none.
    pub reason: String,
    pub tests: Tests,
}

/// One cause of current failures, wherever they are.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cause {
    #[serde(flatten)]
    pub nature: Nature,
    pub first_seen: Option<Sighting>,
    pub affected: Vec<Affected>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Nature {
    /// The failures began just as this software changed.
    Upgrade(Shift),
    /// The failures say the same thing.
    Signature(Signature),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Sighting {
    pub project: ProjectName,
    #[serde(flatten)]
    pub run: RunRef,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Affected {
    pub project: ProjectName,
    pub simulated: bool,
    #[serde(flatten)]
    pub site: Site,
    pub tests: Tests,
}
