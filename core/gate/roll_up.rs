//! Sorts a commit's runs and jobs into slots, one for each suite and variant, and says how each stands.

use std::collections::{BTreeMap, BTreeSet};

use super::{Target, Touched};
use crate::api;
use crate::judge::{Conclusion, FindingKind};
use crate::model::{RunId, Scope, SuiteName, Variant};

/// Everything that bears on one commit's checks.
#[derive(Debug, Clone)]
pub struct Case {
    pub expected: BTreeSet<Target>,
    /// Those of `expected` that the fleet will not run until a maintainer approves the commit.
    pub unapproved: BTreeSet<Target>,
    /// The suites that would be expected if the change touched their paths.
    pub untouched: BTreeSet<SuiteName>,
    pub touched: Touched,
    /// In their order of arrival.
    pub runs: Vec<Judged>,
    pub jobs: Vec<LiveJob>,
    pub patience: Patience,
    /// Our answer to the last button that was pressed in vain.
    pub notice: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Judged {
    pub id: RunId,
    pub revision: u32,
    pub target: Target,
    /// The variant that its job asked for, to which a suite's probes may have added tags. An upload has none.
    pub asked: Option<Variant>,
    pub scope: Scope,
    pub executed: u32,
    pub lacks_shards: bool,
    pub verdict: api::Verdict,
    /// The first few of each sort, the most pressing first.
    pub findings: Vec<api::Finding>,
}

#[derive(Debug, Clone)]
pub struct LiveJob {
    pub target: Target,
    pub is_running: bool,
}

/// Whether uploads are still waited for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Waiting,
    Overdue,
    /// The commit is no longer proposed.
    Retired,
}

/// From the most pressing to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Unapproved,
    Running,
    Queued,
    /// An upload is expected.
    Awaited,
    Failed,
    /// It lost coverage, or its run proves too little.
    Blocked,
    Missing,
    Passed,
    /// As expected.
    NothingRan,
}

impl Standing {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Running | Self::Queued | Self::Awaited)
    }

    pub fn blocks(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked | Self::Missing)
    }
}

#[derive(Debug, Clone)]
pub struct Slot<'a> {
    pub target: Target,
    pub standing: Standing,
    /// The run that speaks for it.
    pub run: Option<&'a Judged>,
    /// Runs with new failures that a rerun has taken the place of.
    pub overruled: Vec<&'a Judged>,
}

impl Slot<'_> {
    /// Whether something newly failed before it passed, in an earlier run or an earlier attempt within this one.
    pub(super) fn needed_a_rerun(&self) -> bool {
        !self.overruled.is_empty() || self.run.is_some_and(|run| run.count(FindingKind::BecameFlaky) > 0)
    }
}

impl Judged {
    pub fn count(&self, kind: FindingKind) -> u32 {
        self.verdict.counts.get(&kind).copied().unwrap_or(0)
    }

    fn has_failed(&self) -> bool {
        self.verdict.conclusion == Conclusion::Failure
    }

    /// A run of an installed product says nothing about the change, and a selection can only speak against it.
    pub fn gates(&self) -> bool {
        !self.target.variant.tests_installed_product() && (self.scope == Scope::Full || self.has_failed())
    }

    fn slot(&self) -> Target {
        let variant = self.asked.as_ref().unwrap_or(&self.target.variant);
        Target { suite: self.target.suite.clone(), variant: variant.clone() }
    }
}

impl Case {
    /// Runs that nobody expected have slots too, so that no failure is overlooked.
    pub fn slots(&self) -> Vec<Slot<'_>> {
        let mut runs = BTreeMap::<Target, Vec<&Judged>>::new();
        for run in self.runs.iter().filter(|run| run.gates()) {
            runs.entry(run.slot()).or_default().push(run);
        }
        let arrived: BTreeSet<_> =
            runs.values().flatten().filter(|run| run.scope == Scope::Full).map(|run| &run.target).collect();
        let absent = self.expected.iter().filter(|target| !arrived.contains(target));
        for target in absent.chain(self.jobs.iter().map(|job| &job.target)) {
            if !target.variant.tests_installed_product() {
                runs.entry(target.clone()).or_default();
            }
        }
        runs.into_iter().map(|(target, runs)| self.slot(target, &runs)).collect()
    }

    fn slot<'a>(&self, target: Target, runs: &[&'a Judged]) -> Slot<'a> {
        let run = spokesman(runs);
        let is_running = self.jobs.iter().filter(|job| job.target == target).map(|job| job.is_running).max();
        let is_waiting = self.patience == Patience::Waiting;
        let standing = match (is_running, run) {
            (Some(true), _) => Standing::Running,
            (Some(false), _) => Standing::Queued,
            (None, Some(run)) if run.lacks_shards && is_waiting => Standing::Running,
            (None, Some(run)) => match run.verdict.conclusion {
                Conclusion::Failure => Standing::Failed,
                Conclusion::ActionRequired => Standing::Blocked,
                Conclusion::Success if run.executed == 0 => Standing::NothingRan,
                Conclusion::Success => Standing::Passed,
            },
            _ if self.unapproved.contains(&target) && self.patience != Patience::Retired => Standing::Unapproved,
            _ if is_waiting => Standing::Awaited,
            _ => Standing::Missing,
        };
        let is_overruled = |other: &&Judged| other.has_failed() && run.is_some_and(|run| run.id != other.id);
        Slot { target, standing, run, overruled: runs.iter().copied().filter(is_overruled).collect() }
    }
}

/// The latest run speaks, except that one which proves nothing does not take the place of a failure.
fn spokesman<'a>(runs: &[&'a Judged]) -> Option<&'a Judged> {
    let last_telling =
        runs.iter().rfind(|run| run.has_failed() || (run.verdict.obstacle.is_none() && run.executed > 0));
    last_telling.filter(|run| run.has_failed()).or(runs.last()).copied()
}
