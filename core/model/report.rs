//! What a run found, and the state that follows from it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Counts, Results, test_name};

/// Everything that one run of a suite found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Report {
    pub results: Results,
    pub facts: Facts,
}

/// What went wrong with a run besides its tests' outcomes. These stay apart because `failed` would hide them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Facts {
    /// Why the tests had no fair chance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aborted: Option<Abort>,
    /// Failures outside any test, such as a fixture's set-up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
    /// Each reason to believe that results are missing, as a sentence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// The suite's `must_run` patterns that were not met.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmet: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Abort {
    pub kind: AbortKind,
    /// The missing prerequisite, the compiler's first errors, or the like.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AbortKind {
    Cancelled,
    InfraError,
    BuildFailed,
}

/// A failure outside any test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    /// What failed, named so that it is the same from run to run.
    pub name: String,
    pub message: String,
}

/// Whether a run set out to execute the whole suite.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    #[default]
    Full,
    Selection,
}

/// A run's state: the first of these that applies.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumString, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    Cancelled,
    InfraError,
    BuildFailed,
    /// A test failed, or something outside any test did.
    Failed,
    /// Results are missing.
    Incomplete,
    /// Nothing executed, or a test that must run did not.
    Empty,
    Passed,
}

impl Facts {
    /// Whether every result that the run should have produced is there.
    pub fn complete(&self, counts: Counts) -> bool {
        self.aborted.is_none() && self.gaps.is_empty() && counts.not_run == 0
    }

    pub fn has_fault(&self, name: &str) -> bool {
        self.faults.iter().any(|fault| fault.name == name)
    }

    pub fn state(&self, counts: Counts) -> RunState {
        match self.aborted.as_ref().map(|abort| abort.kind) {
            Some(AbortKind::Cancelled) => RunState::Cancelled,
            Some(AbortKind::InfraError) => RunState::InfraError,
            Some(AbortKind::BuildFailed) => RunState::BuildFailed,
            None if counts.fail > 0 || !self.faults.is_empty() => RunState::Failed,
            None if !self.complete(counts) => RunState::Incomplete,
            None if counts.executed() == 0 || !self.unmet.is_empty() => RunState::Empty,
            None => RunState::Passed,
        }
    }

    fn extend(&mut self, other: Self) {
        self.aborted = self.aborted.take().or(other.aborted);
        self.faults.extend(other.faults);
        self.gaps.extend(other.gaps);
        self.unmet.extend(other.unmet);
    }
}

impl Report {
    /// A run whose tests had no fair chance.
    pub fn aborted(kind: AbortKind, message: impl Into<String>) -> Self {
        let aborted = Some(Abort { kind, message: message.into() });
        Self { results: Results::default(), facts: Facts { aborted, ..Facts::default() } }
    }

    pub fn state(&self) -> RunState {
        self.facts.state(self.results.counts())
    }

    /// Puts the names of its tests and faults under a scope, such as the step that ran them.
    pub fn scoped(mut self, scope: &str) -> Self {
        std::mem::take(&mut self.results)
            .drain(|name, group, result| self.results.add(&test_name::scoped(scope, name), group, result));
        for fault in &mut self.facts.faults {
            fault.name = test_name::scoped(scope, &fault.name);
        }
        self
    }

    /// Adds a report of further tests, such as another shard's.
    pub fn append(&mut self, other: Self) {
        if self.results.is_empty() {
            self.results = other.results;
        } else {
            other.results.drain(|name, group, result| self.results.add(name, group, result));
        }
        self.facts.extend(other.facts);
    }

    /// Adds a later execution of the same tests in full. Failures stay, but what cut the earlier one short is made up.
    pub fn append_rerun(&mut self, rerun: Self) {
        rerun.results.drain(|name, group, result| self.results.add_attempt(name, group, result));
        self.facts = Facts { faults: std::mem::take(&mut self.facts.faults), ..Facts::default() };
        self.facts.extend(rerun.facts);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FailureKind, Status, TestResult};

    const FAIL: Status = Status::Fail(FailureKind::Assertion);

    fn report(statuses: &[Status], facts: Facts) -> Report {
        let mut report = Report { facts, ..Report::default() };
        for &status in statuses {
            report.results.add("a", "", TestResult::new(status));
        }
        report
    }

    fn gap() -> Facts {
        Facts { gaps: vec!["It was killed.".into()], ..Facts::default() }
    }

    fn fault() -> Facts {
        Facts { faults: vec![Fault { name: "set-up".into(), message: String::new() }], ..Facts::default() }
    }

    #[test]
    fn the_first_state_that_applies_stands() {
        let unmet = Facts { unmet: vec!["b".into()], ..Facts::default() };
        let cases: [(&[Status], Facts, RunState); 9] = [
            (&[FAIL], Report::aborted(AbortKind::InfraError, "").facts, RunState::InfraError),
            (&[FAIL], gap(), RunState::Failed),
            (&[Status::Pass], fault(), RunState::Failed),
            (&[], gap(), RunState::Incomplete),
            (&[Status::Pass, Status::NotRun], Facts::default(), RunState::Incomplete),
            (&[Status::Skip], Facts::default(), RunState::Empty),
            (&[], Facts::default(), RunState::Empty),
            (&[Status::Pass], unmet, RunState::Empty),
            (&[Status::Flaky, Status::Xfail, Status::Skip], Facts::default(), RunState::Passed),
        ];
        for (statuses, facts, state) in cases {
            assert_eq!(report(statuses, facts).state(), state, "{statuses:?}");
        }
    }

    #[test]
    fn a_shard_adds_tests_and_keeps_gaps() {
        let mut run = report(&[Status::Pass], gap());
        run.append(report(&[Status::Pass], Facts::default()));
        assert_eq!((run.state(), run.results.len()), (RunState::Incomplete, 2));
    }

    #[test]
    fn a_rerun_makes_up_a_gap_but_no_failure() {
        for (first, facts, state) in
            [(Status::NotRun, gap(), RunState::Passed), (Status::Pass, fault(), RunState::Failed)]
        {
            let mut run = report(&[first], facts);
            run.append_rerun(report(&[Status::Pass], Facts::default()));
            assert_eq!((run.state(), run.results.len()), (state, 1));
        }
    }

    #[test]
    fn a_scope_covers_tests_and_faults() {
        let scoped = report(&[Status::Pass, FAIL], fault()).scoped("mpi");
        assert_eq!(scoped.results.iter().map(|test| test.name).collect::<Vec<_>>(), ["[mpi] a", "[mpi] a <<2>>"]);
        assert_eq!(scoped.facts.faults[0].name, "[mpi] set-up");
    }
}
