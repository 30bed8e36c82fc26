//! Verdicts on runs that are written as one letter for each test.

use jiff::Timestamp;
use proptest::prelude::*;

use super::flakiness::Sample;
use super::*;
use crate::api::Summary;
use crate::model::{AbortKind, Dictionary, FailureKind, Fault, OutcomeSets, Report, Scope, Status, TestResult};

/// `.` passes, `F` fails, `C` crashes, `~` is flaky, `x` is an xfail, `s` skips, `!` did not run and `_` is absent.
fn results(letters: &str) -> Vec<(u32, TestResult)> {
    let status = |letter| match letter {
        '.' => Status::Pass,
        'F' => Status::Fail(FailureKind::Assertion),
        'C' => Status::Fail(FailureKind::Crash),
        '~' => Status::Flaky,
        'x' => Status::Xfail,
        's' => Status::Skip,
        '!' => Status::NotRun,
        other => panic!("{other} stands for no status"),
    };
    (0..)
        .zip(letters.chars())
        .filter(|&(_, letter)| letter != '_')
        .map(|(id, letter)| (id, TestResult::new(status(letter))))
        .collect()
}

pub(super) fn sets_of(letters: &str) -> OutcomeSets {
    results(letters).iter().map(|(id, result)| (*id, result)).collect()
}

#[derive(Default)]
struct Story {
    /// Branch runs, oldest first. The last is the baseline.
    history: Vec<String>,
    run: String,
    facts: crate::model::Facts,
    scope: Scope,
    issues: Vec<KnownIssue>,
    acceptances: Vec<Acceptance>,
    messages: [&'static str; 2],
    build_was_broken: bool,
    is_expected_empty: bool,
}

fn story(history: &[&str], run: &str) -> Story {
    Story { history: history.iter().map(|&run| run.to_owned()).collect(), run: run.to_owned(), ..Story::default() }
}

impl Story {
    fn verdict(&self) -> Verdict {
        let mut dictionary = Dictionary::default();
        for id in 0..9 {
            dictionary.intern(&format!("t{id}"), "");
        }
        let summary = |letters: &str, facts| {
            let mut report = Report { facts, ..Report::default() };
            for (id, result) in results(letters) {
                report.results.add(&id.to_string(), "", result);
            }
            Summary::from(&report)
        };
        let earlier: Vec<_> = self.history.iter().map(|run| sets_of(run)).collect();
        let history: Vec<_> = (0..).zip(&earlier).map(|(conditions, sets)| Sample { sets, conditions }).collect();
        let before = self.history.last().map(|run| summary(run, crate::model::Facts::default()));
        let [then, now] = self.messages.map(|message| Signature::of(FailureKind::Assertion, "", message, ""));
        let (then, now) = (|_| Some(&then), |_| Some(&now));
        Case {
            run: Side { summary: &summary(&self.run, self.facts.clone()), sets: &sets_of(&self.run), signature: &now },
            scope: self.scope,
            names: (&dictionary).into(),
            baseline: before.as_ref().zip(earlier.last()).map(|(summary, sets)| Side {
                summary,
                sets,
                signature: &then,
            }),
            history: &history,
            build_was_broken: self.build_was_broken,
            earlier_losses: [].into(),
            issues: &self.issues,
            acceptances: &self.acceptances,
            is_expected_empty: self.is_expected_empty,
            now: Timestamp::constant(100, 0),
        }
        .verdict()
    }

    fn outcome(&self) -> (Conclusion, Vec<FindingKind>) {
        let verdict = self.verdict();
        (verdict.conclusion, verdict.findings.iter().map(Finding::kind).collect())
    }
}

fn issue(signature: Option<&str>, expires_at: i64) -> KnownIssue {
    let issue = serde_json::json!({
        "suite": "s", "test": "t0", "archs": ["*"], "signature": signature, "owner": "o", "link": "https://example.org",
        "expires_at": Timestamp::constant(expires_at, 0),
    });
    serde_json::from_value(issue).unwrap()
}

use Conclusion::{ActionRequired, Failure, Success};
use FindingKind as Kind;

#[test]
fn history_decides_whose_failure_it_is() {
    let cases: [(&[&str], &str, _, &[Kind]); 12] = [
        (&[], "..", Success, &[]),
        (&[], "F.", Failure, &[Kind::NewFailure]),
        (&[".."], "F.", Failure, &[Kind::NewFailure]),
        (&["F."], "F.", Success, &[Kind::AlreadyFailing]),
        (&["F."], "C.", Failure, &[Kind::NewFailure]),
        (&["F."], "..", Success, &[Kind::Fixed]),
        (&["..", "F.", ".."], "F.", Failure, &[Kind::NewFailure]),
        (&["~.", ".."], "F.", Success, &[Kind::KnownFlaky]),
        (&["~.", "F."], "..", Success, &[]),
        (&[".."], "~x", Success, &[Kind::BecameFlaky, Kind::BecameXfail]),
        (&["F."], "s.", ActionRequired, &[Kind::LostCoverage]),
        (&[".._"], "_..", Success, &[Kind::Gone]),
    ];
    for (history, run, conclusion, kinds) in cases {
        assert_eq!(story(history, run).outcome(), (conclusion, kinds.to_vec()), "{history:?} then {run}");
    }
}

#[test]
fn an_empty_run_blocks_unless_it_is_declared() {
    assert_eq!(story(&["ss"], "ss").verdict().obstacle, Some(Obstacle::NothingRan));
    let declared = |history| Story { is_expected_empty: true, ..story(history, "ss") }.verdict().conclusion;
    assert_eq!([declared(&["ss"]), declared(&["s."])], [Success, ActionRequired]);
}

#[test]
fn a_selection_loses_nothing() {
    assert_eq!(Story { scope: Scope::Selection, ..story(&["..."], "._s") }.outcome(), (Success, vec![]));
}

#[test]
fn a_broken_build_is_a_failure_only_when_it_is_new() {
    let broken = || Story { facts: Report::aborted(AbortKind::BuildFailed, "").facts, ..story(&[".."], "") };
    assert_eq!(broken().outcome(), (Failure, vec![Kind::NewFailure]));
    assert_eq!(Story { build_was_broken: true, ..broken() }.outcome(), (ActionRequired, vec![Kind::AlreadyFailing]));
}

#[test]
fn a_failure_outside_any_test_needs_an_excuse_too() {
    let mut faulty = story(&["F."], "F.");
    faulty.facts.faults.push(Fault { name: "t0".to_owned(), message: "leak".to_owned() });
    assert_eq!(faulty.verdict().conclusion, Failure);
    faulty.issues.push(issue(None, 200));
    assert_eq!(faulty.verdict().conclusion, Success);
}

#[test]
fn a_known_issue_covers_only_its_own_failure_and_only_for_a_time() {
    let reason = |history, messages, issue| {
        Story { issues: vec![issue], messages, ..story(&[history], "F") }.verdict().findings[0].reason
    };
    assert_eq!(reason(".", ["", "lane 3 differs"], issue(Some("differs"), 200)), Reason::KnownIssue(0));
    assert_eq!(reason(".", ["", "lane 3 differs"], issue(Some("differs"), 100)), Reason::IssueExpired(0));
    assert_eq!(reason("F", ["lane 3 differs", "no device"], issue(Some("differs"), 200)), Reason::UnlikeIssue(0));
    assert_eq!(reason("F", ["no device", "no device"], issue(Some("differs"), 200)), Reason::AlreadyFailing);
}

#[test]
fn an_acceptance_covers_only_what_it_names() {
    let acceptances = vec![Acceptance { kind: Kind::LostCoverage, names: ["t0".to_owned()].into() }];
    let conclusion = |run| Story { acceptances: acceptances.clone(), ..story(&["..."], run) }.verdict().conclusion;
    assert_eq!(["s..", "ss.", "F..", "!.."].map(conclusion), [Success, ActionRequired, Failure, ActionRequired]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn success_is_earned(history in prop::collection::vec("[...FC~xs_]{4}", 0..6), run in "[....FC~xs!_]{4}") {
        let verdict = Story { history: history.clone(), run: run.clone(), ..Story::default() }.verdict();
        let mut subjects: Vec<_> = verdict.findings.iter().map(|finding| finding.subject).collect();
        subjects.sort();
        prop_assert!(subjects.windows(2).all(|pair| pair[0] != pair[1]));
        if verdict.conclusion == Success {
            prop_assert!(run.contains(['.', 'F', 'C', '~', 'x']) && !run.contains('!'));
            for (test, letter) in run.char_indices() {
                let past: String = history.iter().map(|run| &run[test..=test]).collect();
                prop_assert!(!"FC".contains(letter) || past.contains(['F', 'C', '~']));
                prop_assert!(letter != 's' || !past.ends_with(['.', 'F', 'C', '~', 'x']));
            }
        }
    }
}
