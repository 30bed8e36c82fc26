//! What a verdict says about one test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::flakiness::Flakiness;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FindingKind {
    NewFailure,
    LostCoverage,
    /// A maintainer has accepted what would otherwise block.
    Accepted,
    AlreadyFailing,
    KnownIssue,
    KnownFlaky,
    BecameFlaky,
    BecameXfail,
    /// Renamed, or a check that comes and goes.
    Gone,
    Fixed,
}

impl FindingKind {
    pub fn blocks(self) -> bool {
        matches!(self, Self::NewFailure | Self::LostCoverage)
    }

    /// A number of such findings, in words.
    pub fn counted(self, count: u32) -> String {
        let plural = if count == 1 { "" } else { "s" };
        match self {
            Self::NewFailure => format!("{count} new failure{plural}"),
            Self::LostCoverage => format!("{count} test{plural} no longer executed"),
            Self::Accepted => format!("{count} accepted"),
            Self::AlreadyFailing => format!("{count} already failing"),
            Self::KnownIssue => format!("{count} with a known issue"),
            Self::KnownFlaky => format!("{count} known to be flaky"),
            Self::BecameFlaky => format!("{count} newly flaky"),
            Self::BecameXfail => format!("{count} now expected to fail"),
            Self::Gone => format!("{count} renamed or not reported"),
            Self::Fixed => format!("{count} fixed"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Build,
    /// A failure outside any test, by its place among the run's faults.
    Fault(usize),
    Test(u32),
}

/// The rule that decided a finding. Known issues are given by their place in the case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// It fails, and there is nothing to compare with.
    NoBaseline,
    Broke,
    /// It crashes or hangs where it only failed.
    Worsened,
    /// It is flaky, but not in a way that accounts for this.
    BeyondLuck(Flakiness),
    /// A known issue names the test, but describes another failure.
    UnlikeIssue(usize),
    /// It is a new failure that this known issue would have covered.
    IssueExpired(usize),
    AlreadyFailing,
    KnownIssue(usize),
    KnownFlaky(Flakiness),
    Lost,
    /// An earlier run on the branch lost it.
    StillLost,
    BecameFlaky,
    BecameXfail,
    Gone,
    Fixed,
}

impl Reason {
    pub fn kind(self) -> FindingKind {
        match self {
            Self::NoBaseline
            | Self::Broke
            | Self::Worsened
            | Self::BeyondLuck(_)
            | Self::UnlikeIssue(_)
            | Self::IssueExpired(_) => FindingKind::NewFailure,
            Self::AlreadyFailing => FindingKind::AlreadyFailing,
            Self::KnownIssue(_) => FindingKind::KnownIssue,
            Self::KnownFlaky(_) => FindingKind::KnownFlaky,
            Self::Lost | Self::StillLost => FindingKind::LostCoverage,
            Self::BecameFlaky => FindingKind::BecameFlaky,
            Self::BecameXfail => FindingKind::BecameXfail,
            Self::Gone => FindingKind::Gone,
            Self::Fixed => FindingKind::Fixed,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Finding {
    pub subject: Subject,
    pub reason: Reason,
    /// The acceptance that covers it, by its place in the case.
    pub accepted: Option<usize>,
}

impl Finding {
    pub fn kind(&self) -> FindingKind {
        if self.accepted.is_some() { FindingKind::Accepted } else { self.reason.kind() }
    }
}
