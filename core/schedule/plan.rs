//! What a project runs, and when.

use std::collections::BTreeSet;

use jiff::civil::Time;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::gate::Target;
use crate::model::{Arch, Branch, NodeLabel, SuiteName, Tags, Variant};
use crate::suite::Pattern;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// The branches to watch, such as `release/*`. With none, the default branch.
    #[serde(default)]
    pub branches: Vec<Pattern>,
    /// When nightly runs start, in UTC.
    #[serde(default = "small_hours")]
    #[schemars(with = "String")]
    pub nightly_at: Time,
    /// How many bisections may start by themselves in 24 hours.
    #[serde(default)]
    pub bisects_per_day: u32,
    /// Required, so that an empty file does not stop all testing in silence.
    pub run: Vec<PlannedRun>,
    /// What the project's own CI uploads for each change, and its checks wait for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upload: Vec<ExpectedUpload>,
}

fn small_hours() -> Time {
    Time::constant(2, 0, 0, 0)
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            branches: Vec::new(),
            nightly_at: small_hours(),
            bisects_per_day: 0,
            run: Vec::new(),
            upload: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlannedRun {
    pub suite: SuiteName,
    /// It can be left out for a suite that has only one.
    #[serde(default)]
    pub archs: Vec<Arch>,
    #[serde(default)]
    pub tags: Tags,
    #[serde(default)]
    pub labels: BTreeSet<NodeLabel>,
    #[serde(default = "every_change")]
    pub on: BTreeSet<Occasion>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExpectedUpload {
    pub suite: SuiteName,
    pub archs: Vec<Arch>,
    #[serde(default)]
    pub tags: Tags,
    /// What a change must touch for it to be expected. By default, the `paths` of the suite's definition.
    pub paths: Option<Vec<Pattern>>,
}

impl ExpectedUpload {
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        let variant = |arch: &Arch| Variant { arch: arch.clone(), tags: self.tags.clone() };
        self.archs.iter().map(move |arch| Target { suite: self.suite.clone(), variant: variant(arch) })
    }
}

fn every_change() -> BTreeSet<Occasion> {
    [Occasion::PullRequest, Occasion::Push].into()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    PullRequest,
    Push,
    Nightly,
}

impl Plan {
    pub fn runs_on(&self, occasion: Occasion) -> impl Iterator<Item = &PlannedRun> {
        self.run.iter().filter(move |run| run.on.contains(&occasion))
    }

    pub fn watches(&self, branch: &Branch, default: Option<&Branch>) -> bool {
        let is_default = self.branches.is_empty() && default == Some(branch);
        is_default || self.branches.iter().any(|pattern| pattern.matches_whole(branch.as_str()))
    }

    /// Whether a night has begun since `last`. Nights that were missed count as one.
    pub fn is_night_due(&self, last: Timestamp, now: Timestamp) -> bool {
        let since_start = Offset::UTC.to_datetime(now).time().duration_since(self.nightly_at);
        let day = SignedDuration::from_hours(if since_start.is_negative() { 24 } else { 0 });
        now.duration_since(last) > since_start + day
    }
}
