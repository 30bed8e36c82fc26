//! Two reports side by side, with no history to excuse anything.

use serde::Serialize;

use super::{Change, Changes};
use crate::model::{Dictionary, Fault, Outcome, OutcomeSets, Report, TestResult};

#[derive(Debug, PartialEq)]
pub struct Comparison<'a> {
    pub old: &'a Report,
    pub new: &'a Report,
    /// In the order of their changes, and then of their names.
    pub differences: Vec<Difference<'a>>,
    /// Failures outside any test that the old run did not have.
    pub new_faults: Vec<&'a Fault>,
    /// Whether the new run is complete, executed something and met `must_run`.
    pub trustworthy: bool,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference<'a> {
    pub change: Change,
    pub test: String,
    pub old: Option<Outcome>,
    pub new: Option<Outcome>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub message: &'a str,
}

impl<'a> Comparison<'a> {
    /// It ranks the namesakes in both reports.
    pub fn new(old: &'a mut Report, new: &'a mut Report) -> Self {
        let mut dictionary = Dictionary::default();
        let mut number = |report: &mut Report| -> OutcomeSets {
            report.results.rank_namesakes();
            report.results.iter().map(|test| (dictionary.intern(test.name, test.group), test.result)).collect()
        };
        let changes = Changes::between(&number(old), &number(new), (&dictionary).into());
        let (old, new) = (&*old, &*new);
        let difference = |(change, id)| {
            let test = dictionary.name(id).unwrap_or_default();
            let outcome = |report: &Report| report.results.get(test).map(|result| result.status.outcome());
            let message = new.results.get(test).map_or("", TestResult::message);
            Difference { change, test: test.to_owned(), old: outcome(old), new: outcome(new), message }
        };
        let mut differences: Vec<_> = changes.iter().map(difference).collect();
        differences.sort_unstable_by(|left, right| (left.change, &left.test).cmp(&(right.change, &right.test)));

        let counts = new.results.counts();
        Self {
            old,
            new,
            differences,
            new_faults: new.facts.faults.iter().filter(|fault| !old.facts.has_fault(&fault.name)).collect(),
            trustworthy: new.facts.complete(counts) && counts.executed() > 0 && new.facts.unmet.is_empty(),
        }
    }

    /// Whether the new run fails to show that it is at least as good as the old one.
    pub fn regressed(&self) -> bool {
        !self.trustworthy
            || !self.new_faults.is_empty()
            || self.differences.first().is_some_and(|difference| difference.change.is_regression())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Status::{Pass, Skip};
    use crate::model::{FailureKind, Status, TestResult};

    fn report(tests: &[(&str, &str, Status)]) -> Report {
        let mut report = Report::default();
        for &(name, group, status) in tests {
            report.results.add(name, group, TestResult::new(status));
        }
        report
    }

    fn changes(old: &[(&str, &str, Status)], new: &[(&str, &str, Status)]) -> (Vec<Change>, bool) {
        let (mut old, mut new) = (report(old), report(new));
        let comparison = Comparison::new(&mut old, &mut new);
        (comparison.differences.iter().map(|difference| difference.change).collect(), comparison.regressed())
    }

    #[test]
    fn a_rename_is_no_loss_but_a_deletion_is() {
        let old = [("a", "G", Pass), ("b", "G", Pass)];
        assert_eq!(changes(&old, &[("a", "G", Pass), ("c", "G", Pass)]), (vec![Change::Gone, Change::Added], false));
        assert_eq!(changes(&old, &[("a", "G", Pass)]), (vec![Change::LostCoverage], true));
    }

    #[test]
    fn a_new_test_does_not_make_up_for_a_skip() {
        let new = [("a", "G", Skip), ("b", "G", Pass)];
        assert_eq!(changes(&[("a", "G", Pass)], &new), (vec![Change::LostCoverage, Change::Added], true));
    }

    #[test]
    fn checks_may_come_and_go_only_in_a_script_that_still_ran() {
        let old = [("a", "x.exp", Pass), ("b", "x.exp", Pass), ("c", "y.exp", Pass)];
        assert_eq!(changes(&old, &old[1..]), (vec![Change::Gone], false));
        assert_eq!(changes(&old, &old[..2]), (vec![Change::LostCoverage], true));
    }

    #[test]
    fn a_script_that_gives_up_with_a_skip_loses_its_checks() {
        let old = [("a", "x.exp", Pass), ("b", "x.exp", Pass)];
        assert_eq!(changes(&old, &[old[0], ("no GPU", "x.exp", Skip)]), (vec![Change::LostCoverage], true));
    }

    #[test]
    fn a_whole_group_can_be_renamed() {
        assert_eq!(
            changes(&[("Old.a", "Old", Pass)], &[("New.a", "New", Pass)]),
            (vec![Change::Gone, Change::Added], false)
        );
    }

    #[test]
    fn one_scripts_extra_checks_do_not_cover_for_another_that_vanished() {
        let (old, new) = ([("a", "x.exp", Pass), ("b", "y.exp", Pass)], [("a", "x.exp", Pass), ("c", "x.exp", Pass)]);
        assert_eq!(changes(&old, &new), (vec![Change::LostCoverage, Change::Added], true));
    }

    #[test]
    fn each_transition_has_its_name() {
        use Change::{Added, AlreadyFailing, BecameFlaky, BecameXfail, Fixed, LostCoverage, NewFailure};
        use Status::{Flaky, NotRun, Xfail};
        const FAIL: Status = Status::Fail(FailureKind::Assertion);
        const CRASH: Status = Status::Fail(FailureKind::Crash);

        let cases: [(&[Status], &[Status], &[Change]); 17] = [
            (&[Pass], &[Pass], &[]),
            (&[Skip], &[], &[]),
            (&[Pass], &[FAIL], &[NewFailure]),
            (&[], &[FAIL], &[NewFailure]),
            (&[FAIL], &[CRASH], &[NewFailure]),
            (&[CRASH], &[FAIL], &[AlreadyFailing]),
            (&[FAIL], &[Pass], &[Fixed]),
            (&[Xfail], &[Pass], &[Fixed]),
            (&[FAIL], &[Xfail], &[BecameXfail]),
            (&[FAIL], &[Skip], &[LostCoverage]),
            (&[Pass], &[NotRun], &[LostCoverage]),
            (&[Pass], &[Flaky], &[BecameFlaky]),
            (&[Skip], &[Pass], &[Added]),
            (&[Pass, FAIL], &[FAIL, Pass], &[AlreadyFailing]),
            (&[Pass, FAIL], &[FAIL, FAIL], &[NewFailure, AlreadyFailing]),
            (&[Pass, FAIL], &[Pass, Pass, FAIL], &[AlreadyFailing, Added]),
            (&[Pass, Pass], &[Pass], &[LostCoverage]),
        ];
        let namesakes = |statuses: &[Status]| statuses.iter().map(|&status| ("a", "G", status)).collect::<Vec<_>>();
        for (old, new, expected) in cases {
            assert_eq!(changes(&namesakes(old), &namesakes(new)).0, expected, "{old:?} to {new:?}");
        }
    }

    #[test]
    fn a_run_of_nothing_proves_nothing() {
        let skipped = [("a", "G", Skip)];
        assert_eq!(changes(&skipped, &skipped), (vec![], true));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_order_of_namesakes_changes_nothing(
            (old, new) in prop::collection::vec(
                (prop::sample::select(&["a", "b"][..]), Just("G"), prop::sample::select(&[Pass, Skip, Status::Fail(FailureKind::Crash)][..])),
                0..12,
            ).prop_flat_map(|tests| (Just(tests.clone()), Just(tests).prop_shuffle())),
        ) {
            prop_assert!(changes(&old, &new).0.iter().all(|&change| change == Change::AlreadyFailing));
        }
    }
}
