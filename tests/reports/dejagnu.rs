use gfxboard::model::RunState;
use gfxboard::report::progress;

use crate::reading::{detail, follow, outcomes, parse, read};
use crate::scratch::Scratch;

pub fn launch(arguments: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.run(&format!(
        r#"cp -r "$TESTS/reports/suites/dejagnu" suite
        USER=tester DEJAGNU=/dev/null runtest --tool demo --srcdir "$PWD/suite" {arguments} >console 2>&1"#
    ));
    scratch
}

#[test]
fn names_lose_their_reasons_and_directories_and_the_log_adds_excerpts() {
    let scratch = launch("checks.exp device.exp");
    let expected = [
        "continue: timeout",
        "known: xfail",
        "load demo.base/kernel: pass",
        "no device: skip",
        "same name <<2>>: assertion",
        "same name: pass",
        "step (1st time): pass",
        "surprise: unexpected_pass",
    ];
    for files in [&["demo.sum"][..], &["demo.log"], &["demo.log", "demo.sum"]] {
        let report = read(&scratch, files, Some(1));
        assert_eq!(outcomes(&report), expected, "{files:?}");
        assert_eq!(report.facts.gaps, [""; 0], "{files:?}");
        assert_eq!(detail(&report, "no device").message, "no device");
        assert_eq!(detail(&report, "continue").output.contains("Continuing."), files != ["demo.sum"]);
        assert_eq!(report.results.iter().next().unwrap().group, "demo.base/checks.exp");
    }
    let report = read(&scratch, &["console", "demo.log", "demo.sum"], Some(1));
    assert_eq!((outcomes(&report), report.facts.gaps.len()), (expected.map(String::from).into(), 0));
    assert_eq!(follow(&scratch.read("console"), progress::dejagnu, &report), 3);
}

#[test]
fn a_board_other_than_the_default_is_part_of_the_name() {
    let report = read(&launch("--target_board='unix{,-O2}' device.exp"), &["demo.sum"], Some(0));
    assert_eq!(outcomes(&report), ["[unix/-O2] no device: skip", "no device: skip"]);
    assert_eq!(report.state(), RunState::Empty);
}

#[test]
fn only_the_log_shows_that_runtest_was_stopped() {
    let scratch = launch("stopped.exp");
    assert_eq!(read(&scratch, &["demo.sum"], None).state(), RunState::Passed);
    let report = read(&scratch, &["demo.sum", "demo.log"], None);
    assert_eq!(outcomes(&report), ["before: pass"]);
    assert_eq!(report.facts.gaps, ["demo.log shows that runtest was stopped by SIGTERM."]);
}

#[test]
fn a_script_that_dies_fails_the_run_whether_or_not_a_result_says_so() {
    let sum = String::from_utf8(launch("dies.exp").read("demo.sum")).unwrap();
    let report = parse(&sum);
    assert_eq!(outcomes(&report), ["before: pass", "testcase 'demo.base/dies.exp' aborted due to Tcl error: error"]);
    assert_eq!(report.facts.faults, []);

    let older: Vec<_> = sum.lines().filter(|line| !line.to_lowercase().contains("unresolved")).collect();
    let report = parse(older.join("\n"));
    assert_eq!((report.state(), &*report.facts.faults[0].name), (RunState::Failed, "demo.base/dies.exp: Tcl error"));
}

#[test]
fn a_script_that_does_not_exist_makes_an_empty_run() {
    assert_eq!(read(&launch("absent.exp"), &["demo.sum"], Some(0)).state(), RunState::Empty);
}

#[test]
fn an_error_that_no_result_follows_fails_the_run_under_its_scripts_name() {
    let scratch = launch("gives-up.exp");
    for files in [&["demo.sum"][..], &["demo.log"], &["console", "demo.log", "demo.sum"]] {
        let report = read(&scratch, files, Some(0));
        assert_eq!(outcomes(&report), ["before: pass"], "{files:?}");
        let faults: Vec<_> = report.facts.faults.iter().map(|fault| (&*fault.name, &*fault.message)).collect();
        assert_eq!(faults, [("demo.base/gives-up.exp: error", "could not compile the kernel")], "{files:?}");
    }
    assert_eq!(read(&launch("noisy.exp"), &["demo.log", "demo.sum"], Some(0)).state(), RunState::Passed);
}
