//! Answers "is this red mine?" for one run.

use std::collections::BTreeSet;

use jiff::Timestamp;
use roaring::RoaringBitmap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::flakiness::{self, Flakiness, Sample};
use super::{Change, Changes, Finding, FindingKind, KnownIssue, Reason, Signature, Subject};
use crate::api::Summary;
use crate::model::{Names, Outcome, OutcomeSets, RunState, Scope};

/// Everything that bears on one run.
pub struct Case<'a> {
    pub run: Side<'a>,
    pub scope: Scope,
    pub names: Names<'a>,
    pub baseline: Option<Side<'a>>,
    /// The variant's branch runs up to the baseline, oldest first.
    pub history: &'a [Sample<'a>],
    /// Whether the last branch run that reached its build failed there.
    pub build_was_broken: bool,
    /// For a branch run, what earlier runs lost and nobody has accepted.
    pub earlier_losses: RoaringBitmap,
    /// Those for this suite and variant, expired ones too.
    pub issues: &'a [KnownIssue],
    pub acceptances: &'a [Acceptance],
    pub is_expected_empty: bool,
    pub now: Timestamp,
}

/// A run or its baseline.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub summary: &'a Summary,
    pub sets: &'a OutcomeSets,
    /// A failed test's signature. It is asked for only if a known issue has one.
    pub signature: &'a dyn Fn(u32) -> Option<&'a Signature>,
}

/// A maintainer's word that some findings of one kind need not block one commit.
#[derive(Debug, Clone)]
pub struct Acceptance {
    pub kind: FindingKind,
    /// Tests, or failures outside any test.
    pub names: BTreeSet<String>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumString, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Conclusion {
    Failure,
    ActionRequired,
    Success,
}

/// Why a run proves too little, whatever its findings. Nobody can accept one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Cancelled,
    InfraError,
    BuildFailed,
    Incomplete,
    NothingRan,
    MustRunUnmet,
}

#[derive(Debug, PartialEq)]
pub struct Verdict {
    pub conclusion: Conclusion,
    pub obstacle: Option<Obstacle>,
    /// The most pressing kind first.
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// Whether a baseline nearer to the base might show that what blocks is not this change's doing.
    pub fn could_be_excused(&self) -> bool {
        self.findings.first().is_some_and(|finding| finding.kind().blocks())
    }
}

impl Case<'_> {
    pub fn verdict(&self) -> Verdict {
        let reasons = match self.run.summary.state {
            RunState::Cancelled | RunState::InfraError => Vec::new(),
            RunState::BuildFailed if self.build_was_broken => vec![(Subject::Build, Reason::AlreadyFailing)],
            RunState::BuildFailed => vec![(Subject::Build, self.plainly_new())],
            _ => self.faults().chain(self.tests()).collect(),
        };
        let finding = |(subject, reason)| Finding { subject, reason, accepted: self.acceptance(subject, reason) };
        let mut findings: Vec<_> = reasons.into_iter().map(finding).collect();
        findings.sort_by_key(|finding| (finding.kind(), finding.subject));

        let obstacle = self.obstacle();
        let conclusion = match findings.first().map(Finding::kind) {
            Some(FindingKind::NewFailure) => Conclusion::Failure,
            Some(FindingKind::LostCoverage) => Conclusion::ActionRequired,
            _ if obstacle.is_some() => Conclusion::ActionRequired,
            _ => Conclusion::Success,
        };
        Verdict { conclusion, obstacle, findings }
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let Summary { state, complete, counts, facts } = self.run.summary;
        match state {
            RunState::Cancelled => Some(Obstacle::Cancelled),
            RunState::InfraError => Some(Obstacle::InfraError),
            RunState::BuildFailed => Some(Obstacle::BuildFailed),
            _ if !complete => Some(Obstacle::Incomplete),
            _ if self.is_expected_empty => None,
            _ if counts.executed() == 0 => Some(Obstacle::NothingRan),
            _ => (!facts.unmet.is_empty()).then_some(Obstacle::MustRunUnmet),
        }
    }

    fn faults(&self) -> impl Iterator<Item = (Subject, Reason)> {
        self.run.summary.facts.faults.iter().enumerate().map(move |(index, fault)| {
            let earlier = self.baseline.iter().flat_map(|baseline| &baseline.summary.facts.faults);
            let before = earlier.filter(|earlier| earlier.name == fault.name).map(Signature::of_fault).next();
            let now = Signature::of_fault(fault);
            let plain = if before.is_some() { Reason::AlreadyFailing } else { self.plainly_new() };
            (Subject::Fault(index), self.weigh_issues(&fault.name, plain, || Some(&now), || before.as_ref()))
        })
    }

    fn tests(&self) -> Vec<(Subject, Reason)> {
        let (nothing, sets) = (OutcomeSets::default(), self.run.sets);
        let mut changes = Changes::between(self.baseline.map_or(&nothing, |baseline| baseline.sets), sets, self.names);
        changes.take(Change::Added);
        changes.take(Change::BecameFlaky);
        let mut still_lost = &self.earlier_losses - sets.executed();
        if self.scope == Scope::Selection {
            for change in [Change::LostCoverage, Change::Gone] {
                changes.take(change);
            }
            still_lost.clear();
        }

        let flaky = sets.with_outcome(Outcome::Flaky);
        let known_flaky =
            flakiness::assess(&(&changes[Change::NewFailure] | &changes[Change::Fixed] | &flaky), self.history);
        let flakiness = |test| known_flaky.get(&test).copied();
        let has_issue = self.failures_with_issues();
        let weigh_failure =
            |test, plain| if has_issue.contains(test) { self.weigh_failure(test, plain) } else { plain };
        let changed = changes.iter().filter_map(|(change, test)| {
            Some((
                test,
                match change {
                    Change::NewFailure => weigh_failure(test, self.new_failure(test, flakiness(test))),
                    Change::AlreadyFailing => weigh_failure(test, Reason::AlreadyFailing),
                    Change::LostCoverage => Reason::Lost,
                    Change::BecameXfail => Reason::BecameXfail,
                    Change::Gone => Reason::Gone,
                    // The baseline's bad luck is nobody's fix.
                    Change::Fixed => flakiness(test).is_none().then_some(Reason::Fixed)?,
                    Change::Added | Change::BecameFlaky => return None,
                },
            ))
        });
        let flaky =
            flaky.into_iter().map(|test| (test, flakiness(test).map_or(Reason::BecameFlaky, Reason::KnownFlaky)));
        let still_lost = still_lost.into_iter().map(|test| (test, Reason::StillLost));
        changed.chain(flaky).chain(still_lost).map(|(test, reason)| (Subject::Test(test), reason)).collect()
    }

    fn plainly_new(&self) -> Reason {
        if self.baseline.is_some() { Reason::Broke } else { Reason::NoBaseline }
    }

    fn new_failure(&self, test: u32, flakiness: Option<Flakiness>) -> Reason {
        let before = self.baseline.and_then(|baseline| baseline.sets.status(test));
        match flakiness {
            Some(flakiness) if flakiness.explains(self.run.sets.tally(test)) => Reason::KnownFlaky(flakiness),
            Some(flakiness) => Reason::BeyondLuck(flakiness),
            None if before.is_some_and(|status| status.outcome() == Outcome::Fail) => Reason::Worsened,
            None => self.plainly_new(),
        }
    }

    /// The failing tests whose names a known issue matches.
    fn failures_with_issues(&self) -> RoaringBitmap {
        if self.issues.is_empty() {
            return RoaringBitmap::new();
        }
        // The names lie far apart in memory, and a loop that only fetches them waits for many at once.
        let failing = Vec::from_iter(self.run.sets.failing());
        let names: Vec<_> = failing.iter().map(|&test| self.names.name(test)).collect();
        let has_issue = |name| self.issues.iter().any(|issue| issue.test.matches(name));
        failing.into_iter().zip(names).filter_map(|(test, name)| has_issue(name).then_some(test)).collect()
    }

    fn weigh_failure(&self, test: u32, plain: Reason) -> Reason {
        let before = || self.baseline.and_then(|baseline| (baseline.signature)(test));
        self.weigh_issues(self.names.name(test), plain, || (self.run.signature)(test), before)
    }

    /// What known issues make of a failure for which history alone gives the `plain` reason.
    fn weigh_issues<'s>(
        &self,
        name: &str,
        plain: Reason,
        signature: impl Fn() -> Option<&'s Signature>,
        signature_before: impl Fn() -> Option<&'s Signature>,
    ) -> Reason {
        let about_it: Vec<_> = self.issues.iter().enumerate().filter(|(_, issue)| issue.test.matches(name)).collect();
        let find = |live: bool, recognised: bool| {
            let found = about_it.iter().find(|(_, issue)| {
                (issue.expires_at > self.now) == live
                    && issue.recognises(issue.signature.as_ref().and_then(|_| signature())) == recognised
            });
            found.map(|&(index, _)| index)
        };
        match (find(true, true), find(true, false), find(false, true)) {
            (Some(issue), ..) => Reason::KnownIssue(issue),
            // That the test was failing already must not hide a failure of another kind behind the known one.
            (None, Some(issue), _) if signature() != signature_before() => Reason::UnlikeIssue(issue),
            (None, _, Some(issue)) if plain.kind() == FindingKind::NewFailure => Reason::IssueExpired(issue),
            _ => plain,
        }
    }

    fn acceptance(&self, subject: Subject, reason: Reason) -> Option<usize> {
        if self.acceptances.is_empty() {
            return None;
        }
        let name = match subject {
            Subject::Build => return None,
            Subject::Fault(index) => &self.run.summary.facts.faults[index].name,
            Subject::Test(test) => self.names.name(test),
        };
        self.acceptances
            .iter()
            .position(|acceptance| acceptance.kind == reason.kind() && acceptance.names.contains(name))
    }
}
