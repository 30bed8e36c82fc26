use std::collections::BTreeSet;

use proptest::prelude::*;

use super::markdown::{block, clip, code, prose};
use super::*;
use crate::api;
use crate::judge::{Conclusion, FindingKind, Obstacle};
use crate::model::{Location, RunId, Scope, Variant};

/// Such as `gfx950 emulator:rocjitsu`.
fn target(variant: &str) -> Target {
    let mut words = variant.split(' ');
    let arch = words.next().unwrap().parse().unwrap();
    let tags = words.map(|tag| tag.split_once(':').unwrap()).map(|(key, value)| (key.into(), value.into()));
    Target { suite: "unit".parse().unwrap(), variant: Variant { arch, tags: tags.collect() } }
}

fn failure(text: &str) -> api::Finding {
    api::Finding {
        kind: FindingKind::NewFailure,
        test: text.to_owned(),
        is_test: true,
        status: None,
        evidence: text.to_owned(),
        links: Vec::new(),
        message: text.to_owned(),
        location: Some(Location { file: "src/wave.cpp".to_owned(), line: Some(9) }),
        reproduce: text.to_owned(),
        signature: None,
        flakiness: None,
        since: None,
    }
}

/// `.` passes, `F` fails, `!` had no node, `0` ran nothing as expected, and `s` and `S` are selections like `.` and `F`.
fn run(variant: &str, letter: char) -> Judged {
    let (conclusion, obstacle) = match letter {
        'F' | 'S' => (Conclusion::Failure, None),
        '!' => (Conclusion::ActionRequired, Some(Obstacle::InfraError)),
        _ => (Conclusion::Success, None),
    };
    let findings = Vec::from_iter((conclusion == Conclusion::Failure).then(|| failure("Wave.Sum")));
    let counts = findings.iter().map(|finding| (finding.kind, 1)).collect();
    Judged {
        id: RunId(0),
        revision: 1,
        target: target(variant),
        asked: None,
        scope: if "sS".contains(letter) { Scope::Selection } else { Scope::Full },
        executed: if "!0".contains(letter) { 0 } else { 3 },
        lacks_shards: false,
        verdict: api::Verdict { conclusion, headline: String::new(), obstacle, counts, baseline: None },
        findings,
    }
}

fn case(expected: &[&str], runs: &[(&str, char)]) -> Case {
    Case {
        expected: expected.iter().map(|variant| target(variant)).collect(),
        unapproved: BTreeSet::new(),
        untouched: BTreeSet::new(),
        touched: Touched::Unknown,
        runs: (1..)
            .zip(runs)
            .map(|(id, &(variant, letter))| Judged { id: RunId(id), ..run(variant, letter) })
            .collect(),
        jobs: Vec::new(),
        patience: Patience::Waiting,
        notice: None,
    }
}

fn checks(case: &Case) -> Vec<Check<'_>> {
    case.checks(Site { project: &"rccl".parse().unwrap(), origin: "https://board", overview: "https://board/p/rccl" })
}

fn roll_up(case: &Case) -> String {
    let check = checks(case).remove(0);
    format!("{:?}: {}", check.state, check.title)
}

#[test]
fn the_roll_up_waits_for_every_expected_run() {
    let both = ["gfx90a", "gfx942"];
    assert_eq!(roll_up(&case(&both, &[])), "Queued: Waiting for gfx90a, gfx942");
    assert_eq!(roll_up(&case(&both, &[("gfx942", 'F')])), "InProgress: Waiting for gfx90a; failed so far on gfx942");
    assert_eq!(roll_up(&case(&both, &[("gfx942", '.'), ("gfx90a", '.')])), "Success: Passed on gfx90a, gfx942");
    let late = Case { patience: Patience::Overdue, ..case(&both, &[("gfx942", '.')]) };
    assert_eq!(roll_up(&late), "ActionRequired: No result arrived in time from gfx90a");
}

#[test]
fn nothing_stands_in_for_a_whole_suite_on_the_hardware() {
    for stand_in in [("gfx950", 's'), ("gfx950 emulator:rocjitsu", '.'), ("gfx950 product:installed", '.')] {
        assert!(roll_up(&case(&["gfx950"], &[stand_in])).ends_with("Waiting for gfx950"), "{stand_in:?}");
    }
    assert_eq!(roll_up(&case(&[], &[("gfx950 emulator:rocjitsu", '.')])), "Success: Passed on gfx950 (emulated)");
}

#[test]
fn an_installed_product_never_gates() {
    let installed = "gfx942 product:installed";
    assert_eq!(roll_up(&case(&["gfx942", installed], &[("gfx942", '.')])), "Success: Passed on gfx942");
    assert_eq!(roll_up(&case(&[], &[("gfx942", '.'), (installed, 'F')])), "Success: Passed on gfx942");
    assert_eq!(roll_up(&case(&[], &[(installed, '.')])), "Queued: Waiting for a run of a whole suite");
}

#[test]
fn a_rerun_in_which_nothing_ran_leaves_a_failure_standing() {
    assert!(roll_up(&case(&["gfx942"], &[("gfx942", 'F'), ("gfx942", '0')])).starts_with("Failure"));
}

#[test]
fn only_a_whole_rerun_overrules_a_failure_and_it_says_so() {
    let after = |letter| case(&["gfx942"], &[("gfx942", 'F'), ("gfx942", letter)]);
    assert_eq!(roll_up(&after('!')), "Failure: 1 new failure on gfx942");
    assert_eq!(roll_up(&after('s')), "Failure: 1 new failure on gfx942");
    assert_eq!(roll_up(&after('.')), "Success: Failed, then rerun: Passed on gfx942");
    assert!(checks(&after('.'))[0].summary.contains("### Failed before a rerun\n\n- `Wave.Sum`"));
}

#[test]
fn a_run_that_is_expected_to_be_empty_never_reads_as_passed() {
    let case = case(&["gfx942"], &[("gfx942", '0')]);
    assert_eq!(roll_up(&case), "Neutral: Nothing ran on gfx942, as expected");
    assert!(checks(&case).iter().all(|check| !check.summary.to_lowercase().contains("passed")));
}

#[test]
fn a_job_is_answered_by_its_run_whatever_tags_the_node_added() {
    let mut case = case(&["gfx942"], &[("gfx942 layout:old", '!'), ("gfx942 layout:new", '.')]);
    for run in &mut case.runs {
        run.asked = Some(target("gfx942").variant);
    }
    assert_eq!(roll_up(&case), "Success: Passed on gfx942");
}

#[test]
fn a_file_is_annotated_only_by_a_path_within_the_repository() {
    let touched = Touched::Paths(["wave.cpp", "src/wave.cpp"].map(str::to_owned).into());
    assert_eq!(touched.locate("/work/17/src/wave.cpp"), Some("src/wave.cpp"));
    assert_eq!(touched.locate("./test/lane.cpp"), Some("test/lane.cpp"));
    for outside in ["/usr/include/microwave.cpp", "../lane.cpp", ""] {
        assert_eq!(touched.locate(outside), None);
    }
}

#[test]
fn only_harmless_sentences_are_left_as_prose() {
    assert_eq!(prose("It failed at 9fceb02d0a (2026-05-04).", 99), "It failed at 9fceb02d0a (2026-05-04).");
    for text in ["@team", "#1", "GH-1", "WWW.example.org", "https://example.org", "<b>", "[a](b)", "*a*", "&lt;"] {
        assert_eq!(prose(text, 99), format!("`{text}`"));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn success_needs_a_whole_passing_run_of_each_expected_arch(
        runs in prop::collection::vec((0..3_usize, prop::sample::select(vec!['.', 'F', '!', 's', 'S'])), 0..7),
        is_overdue: bool,
    ) {
        let variants = ["gfx90a", "gfx942", "gfx942 emulator:rocjitsu"];
        let runs: Vec<_> = runs.into_iter().map(|(index, letter)| (variants[index], letter)).collect();
        let patience = if is_overdue { Patience::Overdue } else { Patience::Waiting };
        let state = checks(&Case { patience, ..case(&variants[..2], &runs) })[0].state;
        let last = |variant| runs.iter().rfind(|run| run.0 == variant && run.1 != 's').map(|run| run.1);
        let is_earned = variants.map(last).map(|letter| letter == Some('.'));
        let is_earned = is_earned[0] && is_earned[1] && (is_earned[2] || last(variants[2]).is_none());
        prop_assert_eq!(state == CheckState::Success, is_earned);
        prop_assert_ne!(state, CheckState::Neutral);
    }

    #[test]
    fn text_cannot_leave_its_code(text in "[`@<é\n\r\u{202e} a]{0,40}", limit in 3..50_usize) {
        prop_assert!(clip(&text, limit).len() <= limit);
        for written in [code(&text, limit), block(&text, limit)] {
            let fence = "`".repeat(written.chars().take_while(|&c| c == '`').count());
            prop_assert_eq!(written.matches(&fence).count(), 2, "{}", written);
            let is_clean = !written.contains(['\r', '\u{202e}']);
            prop_assert!(is_clean && written.trim_end().ends_with(&fence));
        }
        prop_assert!(!code(&text, limit).contains('\n'));
    }
}

#[test]
fn the_largest_case_fits_githubs_limits() {
    let variants: Vec<_> = (0..80).map(|n| format!("gfx{} tag:{}", 1000 + n % 8, "é".repeat(n + 1))).collect();
    let runs: Vec<_> = variants.iter().flat_map(|variant| ['F', 'F', 's'].map(|letter| (&**variant, letter))).collect();
    let mut case = case(&[], &runs);
    let kinds = [FindingKind::NewFailure, FindingKind::LostCoverage, FindingKind::KnownIssue];
    for run in &mut case.runs {
        let finding = |&kind| api::Finding { kind, ..failure(&"`é".repeat(600)) };
        run.findings = kinds.iter().cycle().take(18).map(finding).collect();
        run.verdict.counts = kinds.map(|kind| (kind, 5000)).into();
    }
    let checks = checks(&case);
    assert!(checks[0].summary.len() > 50_000 && checks[1].annotations.len() == 50);
    assert!(checks.iter().all(|check| check.summary.len() <= 65_535 && check.summary.ends_with("rccl>)\n")));
}
