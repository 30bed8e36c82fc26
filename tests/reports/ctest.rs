use gfxboard::model::RunState;
use gfxboard::report::progress;

use crate::reading::{CASES, detail, follow, outcomes, read};
use crate::scratch::Scratch;

const FORMATS: [&str; 3] = ["Test.xml", "run.xml", "run.log"];

pub fn launch(arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .prepare(&format!(r#"cmake "$TESTS/reports/suites/ctest" -DCASES='{}'; touch DartConfiguration.tcl"#, *CASES));
    scratch.run(&format!("ctest -T Test --output-on-failure {arguments} >run.log 2>&1; cp Testing/*/Test.xml ."));
    scratch
}

#[test]
fn every_format_gives_the_same_tests_and_a_missing_binary_fails() {
    let scratch = launch("--output-junit run.xml -E 'passes|racy'");
    let expected = [
        "aborts: crash",
        "crashes: crash",
        "disabled: skip",
        "fails: assertion",
        "hangs: timeout",
        "missing: error",
        "skips: skip",
        "wraps: pass",
    ];
    assert_eq!(read(&scratch, &["run.xml"], None).results.counts().to_string(), "5 fail, 2 skip, 1 pass");
    for files in [&["Test.xml"][..], &["run.log"], &["run.xml", "run.log"], &FORMATS] {
        let report = read(&scratch, files, Some(8));
        assert_eq!(outcomes(&report), expected, "{files:?}");
        assert_eq!(report.facts.gaps, [""; 0], "{files:?}");
        assert!(detail(&report, "fails").output.contains("lane <3> differs"), "{files:?}");
    }
    let report = read(&scratch, &FORMATS, None);
    assert_eq!(detail(&report, "skips").message, "needs two GPUs");
    assert_eq!(follow(&scratch.read("run.log"), progress::ctest, &report), expected.len());
}

#[test]
fn compressed_output_is_unpacked() {
    let scratch = launch("-R fails");
    assert!(String::from_utf8_lossy(&scratch.read("Test.xml")).contains("compression="));
    assert!(detail(&read(&scratch, &["Test.xml"], None), "fails").output.ends_with("retrying\nlane <3> differs"));
}

#[test]
fn namesakes_are_told_apart_by_their_directory_where_it_is_known() {
    let scratch = launch("--output-junit run.xml -R passes");
    assert_eq!(outcomes(&read(&scratch, &FORMATS, None)), ["[sub] passes: assertion", "passes: pass"]);
    assert_eq!(outcomes(&read(&scratch, &FORMATS[1..], None)), ["passes <<2>>: assertion", "passes: pass"]);
}

#[test]
fn only_the_console_shows_that_a_pass_took_a_retry() {
    let scratch = launch("--output-junit run.xml -R racy --repeat until-pass:3");
    assert_eq!(outcomes(&read(&scratch, &FORMATS, Some(0))), ["racy: flaky"]);
}

#[test]
fn the_cases_of_a_wrapped_binary_replace_its_verdict() {
    let scratch = launch("--output-junit run.xml -R 'wraps|skips'");
    for wrapper in ["Test.xml", "run.xml"] {
        let report = read(&scratch, &[wrapper, "inner.xml"], Some(0));
        assert_eq!(outcomes(&report), ["Good.Adds: pass", "Mixed.Skips: skip", "skips: skip"], "{wrapper}");
    }
}

#[test]
fn a_wrapper_that_failed_stays_if_its_cases_do_not_say_why() {
    let scratch = launch("--output-junit run.xml -R wraps");
    scratch.prepare(r#"sed -i 's/status="run"/status="fail"/' run.xml"#);
    let report = read(&scratch, &["run.xml", "inner.xml"], None);
    assert_eq!(outcomes(&report), ["Good.Adds: pass", "Mixed.Skips: skip", "wraps: assertion"]);
}

#[test]
fn a_report_of_other_cases_of_the_same_binary_replaces_nothing() {
    let scratch = launch("--output-junit run.xml -R wraps");
    scratch.prepare(&format!("'{}' --gtest_filter='Device.*' --gtest_output=xml:inner.xml", *CASES));
    assert_eq!(outcomes(&read(&scratch, &["Test.xml", "inner.xml"], None)), ["Device.Copies: pass", "wraps: pass"]);
}

#[test]
fn a_selection_of_nothing_is_empty() {
    let scratch = launch("--output-junit run.xml -R nothing");
    for files in FORMATS.chunks(1).chain([&FORMATS[..]]) {
        assert_eq!(read(&scratch, files, Some(0)).state(), RunState::Empty, "{files:?}");
    }
}

#[test]
fn passes_in_which_googletest_executed_nothing_make_no_green_run() {
    let scratch = Scratch::new();
    let test = |filter| format!("add_test({filter} [[{}]] --gtest_filter={filter})\n", *CASES);
    scratch.write("CTestTestfile.cmake", ["Mixed.Skips", "Renamed", "Good.Adds"].map(test).concat());
    for (excluded, passes, state) in [("Good", 2, RunState::Empty), ("nothing", 3, RunState::Passed)] {
        scratch.prepare(&format!(
            "touch DartConfiguration.tcl; ctest -T Test --output-junit run.xml -E {excluded}; cp Testing/$(head -n 1 Testing/TAG)/Test.xml ."
        ));
        for file in ["Test.xml", "run.xml"] {
            let report = read(&scratch, &[file], Some(0));
            assert_eq!((report.results.counts().pass, report.state()), (passes, state), "{file}");
        }
    }
}

#[test]
fn the_cases_in_ctests_own_log_do_not_speak_for_its_other_tests() {
    let scratch = launch("-R 'wraps|fails'");
    scratch.prepare("cp Testing/Temporary/LastTest_*.log LastTest.log");
    assert_eq!(read(&scratch, &["LastTest.log"], None).state(), RunState::Incomplete);
    let report = read(&scratch, &["LastTest.log", "Test.xml", "run.log"], None);
    assert_eq!((report.state(), report.facts.gaps.len()), (RunState::Failed, 0));
}
