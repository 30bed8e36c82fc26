use gfxboard::model::{RunState, Status};

use crate::reading::{CASES, detail, outcomes, parse, read};
use crate::scratch::Scratch;

pub fn launch(selection: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&format!(
        r#"cp "$TESTS/reports/suites/test_cases.py" .; CASES='{}' pytest --junitxml run.xml -k '{selection}'"#,
        *CASES
    ));
    scratch
}

#[test]
fn reruns_are_attempts_and_a_tear_down_error_is_no_second_test() {
    let report = read(&launch("not interrupts"), &["run.xml", "inner.xml"], Some(1));
    let expected = [
        "Good.Adds: pass",
        "test_cases.test_fails_and_leaks: assertion",
        "test_cases.test_never_passes: assertion",
        "test_cases.test_passes: pass",
        "test_cases.test_passes_third_time: flaky",
        "test_cases.test_skips: skip",
        "test_cases.test_xfails: xfail",
    ];
    assert_eq!(outcomes(&report), expected);
    assert_eq!(report.facts.gaps, [""; 0]);

    let passes =
        |name| detail(&report, name).attempts.iter().map(|attempt| attempt.status == Status::Pass).collect::<Vec<_>>();
    assert_eq!(passes("test_cases.test_passes_third_time"), [false, false, true]);
    assert_eq!(passes("test_cases.test_never_passes"), [false, false, false]);
    assert_eq!(detail(&report, "test_cases.test_never_passes").message, "Failed: always");

    let failure = detail(&report, "test_cases.test_fails_and_leaks");
    assert!(failure.message.contains("lane <3> differs") && failure.message.contains("leak"), "{failure:?}");
    assert_eq!((&*failure.location.as_ref().unwrap().file, failure.attempts.len()), ("test_cases.py", 0));
}

#[test]
fn an_interrupted_session_is_incomplete_though_its_xml_is_green() {
    let report = read(&launch("wraps or interrupts"), &["run.xml"], None);
    assert_eq!((report.state(), report.results.counts().pass), (RunState::Incomplete, 1));
}

#[test]
fn a_name_from_another_session_is_no_rerun() {
    let session = r#"<testsuite name="pytest"><testcase classname="a" name="b"/></testsuite>"#;
    let report = parse(format!("<testsuites>{session}{session}</testsuites>"));
    assert_eq!(outcomes(&report), ["a.b <<2>>: pass", "a.b: pass"]);
}

#[test]
fn a_test_that_is_collected_twice_is_no_rerun() {
    let scratch = Scratch::new();
    scratch.write("test_a.py", "def test_a(): pass\ndef test_b(): pass");
    scratch.prepare("pytest --junitxml run.xml --keep-duplicates test_a.py test_a.py");
    assert_eq!(read(&scratch, &["run.xml"], Some(0)).results.counts().to_string(), "4 pass");
}

#[test]
fn an_xfail_that_never_runs_makes_no_green_run() {
    let scratch = Scratch::new();
    scratch.write("test_a.py", "import pytest\n@pytest.mark.xfail(run=False)\ndef test_a(): pass");
    scratch.prepare("pytest --junitxml run.xml");
    assert_eq!(read(&scratch, &["run.xml"], Some(0)).state(), RunState::Empty);
}

#[test]
fn reruns_among_other_workers_tests_are_known_by_the_count() {
    let cases = ["a", "b", "a"].map(|name| format!(r#"<testcase name="{name}"/>"#)).concat();
    let report = parse(format!(r#"<testsuite name="pytest" tests="2">{cases}</testsuite>"#));
    assert_eq!(outcomes(&report), ["a: flaky", "b: pass"]);
}

#[test]
fn a_console_of_passing_cases_does_not_hide_that_pytest_failed() {
    let scratch = Scratch::new();
    scratch.write("test_a.py", "def test_a(): assert False");
    for style in ["", "-q"] {
        let cases = &*CASES;
        scratch.run(&format!("{{ '{cases}' --gtest_filter=Good.Adds; pytest {style} --junitxml run.xml; }} >run.log"));
        let alone = read(&scratch, &["run.log"], None);
        assert_eq!(alone.facts.gaps, ["run.log shows that pytest failed. Give its JUnit XML too."]);
        let both = read(&scratch, &["run.log", "run.xml"], None);
        assert_eq!((both.state(), both.facts.gaps.len()), (RunState::Failed, 0));
    }
}
