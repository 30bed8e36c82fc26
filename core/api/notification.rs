//! Destinations, and what is sent to them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{RunRef, Tests};
use crate::judge::KnownIssue;
use crate::judge::bisect::Culprit;
use crate::model::TimeSchema;
use crate::model::{Arch, Branch, CommitId, NodeName, ProjectName, SuiteName, Variant};
use crate::suite::Pattern;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumString, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Event {
    Broken,
    CulpritFound,
    /// What was broken, lost or stale is so no more.
    Mended,
    CoverageLost,
    Stale,
    GpuQuarantined,
    IssueExpiring,
    /// An admin is trying the destination out.
    Trial,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Format {
    Slack,
    /// A signed [`Notification`].
    Webhook,
}

/// It has no `Debug`, since the address is a secret.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDestination {
    pub format: Format,
    pub url: String,
    #[serde(default)]
    pub suites: Vec<Pattern>,
    #[serde(default)]
    pub archs: Vec<Pattern>,
    #[serde(default)]
    pub events: BTreeSet<Event>,
}

/// What a destination is told of. An empty list stands for all.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub suites: Vec<Pattern>,
    pub archs: Vec<Pattern>,
    pub events: BTreeSet<Event>,
}

impl Route {
    pub fn wants(&self, event: Event) -> bool {
        self.events.is_empty() || self.events.contains(&event)
    }

    pub fn covers(&self, suite: &SuiteName, arch: &Arch) -> bool {
        self.covers_suite(suite) && self.covers_arch(arch)
    }

    pub fn covers_arch(&self, arch: &Arch) -> bool {
        Pattern::admit(&self.archs, arch.as_str())
    }

    /// Two patterns for archs are taken to overlap if either matches the other's text.
    pub fn covers_issue(&self, issue: &KnownIssue) -> bool {
        let overlaps = |theirs: &Pattern| {
            Pattern::admit(&self.archs, &theirs.to_string())
                || self.archs.iter().any(|own| theirs.matches_whole(&own.to_string()))
        };
        self.covers_suite(&issue.suite) && issue.archs.iter().any(overlaps)
    }

    fn covers_suite(&self, suite: &SuiteName) -> bool {
        Pattern::admit(&self.suites, suite.as_str())
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Destination {
    pub id: i64,
    pub format: Format,
    /// All that is ever shown of its address.
    pub host: String,
    #[serde(flatten)]
    pub route: Route,
    pub made_by: String,
    #[schemars(with = "TimeSchema")]
    pub made_at: Timestamp,
    /// A webhook's signing key, only in the answer that creates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// The body of a generic webhook.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notification {
    pub event: Event,
    pub project: ProjectName,
    pub simulated: bool,
    /// All of it in a few lines of plain text.
    pub text: String,
    /// The page that says more.
    pub url: String,
    #[serde(flatten)]
    pub news: News,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Incident(Incident),
    Quarantine { node: NodeName, arch: Arch, gpus: Vec<String> },
    KnownIssue(KnownIssue),
    Trial { by: String },
}

/// One cause of trouble on one branch, from its first sighting to its mending.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Incident {
    pub id: i64,
    /// The event that began it.
    pub kind: Event,
    pub branch: Branch,
    /// What its failures have in common, if they say anything.
    pub signature: Option<String>,
    pub culprit: Option<Culprit>,
    /// Those that the destination's route covers.
    pub sightings: Vec<IncidentSighting>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct IncidentSighting {
    pub suite: SuiteName,
    #[serde(flatten)]
    pub variant: Variant,
    /// The run that first showed it or, for staleness, the last in which a test executed.
    pub run: RunRef,
    pub last_good: Option<CommitId>,
    pub tests: Tests,
    pub mended_in: Option<RunRef>,
}
