use gfxboard::model::{Abort, AbortKind, Facts, FailureKind, Fault, Location, Report, RunState, Status, TestResult};
use gfxboard::report::{Cause, native};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::{option, sample};

use crate::reading::{detail, outcomes, parse, seeded, try_parse};

const TEXT: &str = "[a \"\\\\\\n\\r\\x00\\x1b{}é😀]{0,8}";

fn execution() -> impl Strategy<Value = TestResult> {
    use Status::{Fail, Flaky, NotRun, Pass, Skip, Xfail};
    let statuses = vec![Pass, Skip, Xfail, Flaky, NotRun, Fail(FailureKind::Crash), Fail(FailureKind::UnexpectedPass)];
    let texts = option::of(("[a\\n]{1,4}", TEXT, TEXT, option::of(option::of(any::<u32>()))));
    (sample::select(statuses), option::of(any::<u32>()), texts).prop_map(|(status, duration_ms, texts)| {
        let mut result = TestResult { status, duration_ms, detail: None };
        if let Some((message, output, reproduce, line)) = texts {
            let detail = result.detail_mut();
            (detail.message, detail.output, detail.reproduce) = (message, output, reproduce);
            detail.location = line.map(|line| Location { file: "a.cpp".into(), line });
        }
        result
    })
}

fn facts() -> impl Strategy<Value = Facts> {
    let aborted = option::of(TEXT.prop_map(|message| Abort { kind: AbortKind::BuildFailed, message }));
    let faults = vec((TEXT, TEXT).prop_map(|(name, message)| Fault { name, message }), 0..3);
    (aborted, faults, vec(TEXT, 0..3), vec(TEXT, 0..3)).prop_map(|(aborted, faults, gaps, unmet)| Facts {
        aborted,
        faults,
        gaps,
        unmet,
    })
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_report_comes_back_exactly(tests in vec(("[ab😀]{0,2}", TEXT, execution(), any::<bool>()), 0..12), facts in facts()) {
        let mut report = Report { facts, ..Report::default() };
        for (name, group, result, is_retry) in tests {
            if is_retry { report.results.add_attempt(&name, &group, result) } else { report.results.add(&name, &group, result) }
        }
        let mut written = Vec::new();
        native::write(&report, &mut written).unwrap();
        prop_assert_eq!(parse(written), report);
    }
}

#[test]
fn the_example_in_the_manual_reads_as_it_says() {
    let manual = include_str!("../../docs/reports.md");
    let report = parse(manual.split("```json").nth(1).unwrap().split("```").next().unwrap());
    assert_eq!(outcomes(&report), ["copy/peer: skip", "copy/small: pass", "reduce/sum: timeout"]);
    assert_eq!(report.state(), RunState::Failed);
}

#[test]
fn a_mistake_is_refused_by_name() {
    for (document, cause) in [
        (r#"{"gfxboard": 2, "results": []}"#, "version 2"),
        (r#"{"gfxboard": 1, "gap": ["killed"], "results": []}"#, "unknown field `gap`"),
        (r#"{"gfxboard": 1, "results": [{"test": "a", "outcome": "passed"}]}"#, "unknown variant `passed`"),
        (r#"{"gfxboard": 1, "results": [{"test": "a"}]}"#, "missing field `outcome` at line 1"),
        (
            r#"{"gfxboard": 1, "results": [{"test": "a", "outcome": "pass", "kind": "crash"}]}"#,
            "only the outcome `fail`",
        ),
    ] {
        let error = try_parse(document).unwrap_err();
        assert!(matches!(error.cause, Cause::Malformed(_)) && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_long_string_keeps_both_ends_whatever_escapes_it_holds() {
    let middle = r"\ud83d\ude00\\\n\udcffé".repeat(100_000);
    let report =
        parse(format!(r#"{{"gfxboard":1,"results":[{{"test":"a","outcome":"fail","output":"head{middle}tail"}}]}}"#));
    let output = &detail(&report, "a").output;
    assert!(output.starts_with("head😀\\\n\u{fffd}é") && output.ends_with("😀\\\n\u{fffd}étail"));
}
