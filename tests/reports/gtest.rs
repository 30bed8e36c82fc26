use gfxboard::model::RunState;
use gfxboard::report::{Cause, Merge, progress};

use crate::reading::{CASES, detail, follow, outcomes, parse, read, try_parse};
use crate::scratch::Scratch;

const FORMATS: [&str; 3] = ["run.xml", "run.json", "run.log"];

/// Writes each of the [`FORMATS`], and returns the exit status.
pub fn launch(scratch: &Scratch, environment: &str, arguments: &str) -> i32 {
    let command = format!("{environment} '{}' {arguments}", *CASES);
    let script = format!("{command} --gtest_output=json:run.json; {command} --gtest_output=xml:run.xml >run.log 2>&1");
    scratch.run(&script).code
}

fn console(environment: &str, arguments: &str) -> String {
    Scratch::new().run(&format!("{environment} '{}' {arguments} 2>&1", *CASES)).stdout
}

#[test]
fn every_format_gives_the_same_tests_and_together_they_count_once() {
    let scratch = Scratch::new();
    let code = launch(&scratch, "", "--gtest_filter='Good.*:Mixed*' --gtest_color=yes");
    for files in FORMATS.chunks(1).chain([&FORMATS[..]]) {
        let report = read(&scratch, files, Some(code));
        let expected = [
            "Good.Adds: pass",
            "Good.PrintsMarkers: pass",
            "Good.PrintsNoNewline: pass",
            "Mixed.DISABLED_Waits: skip",
            "Mixed.Fails: assertion",
            "Mixed.Skips: skip",
            "Mixed/Width.IsWide/0: assertion",
            "Mixed/Width.IsWide/1: pass",
        ];
        assert_eq!(outcomes(&report), expected, "{files:?}");
        assert!(report.facts.complete(report.results.counts()), "{files:?}");
        let failure = detail(&report, "Mixed.Fails");
        assert!(failure.message.starts_with("Failed\nlane <3> & "), "{files:?}: {failure:?}");
        assert!(failure.location.as_ref().is_some_and(|at| at.file.ends_with("cases.cpp") && at.line.is_some()));
        if files != ["run.json"] {
            assert_eq!(detail(&report, "Mixed.Skips").message, "needs two GPUs");
        }
    }
}

#[test]
fn a_live_view_sees_each_test_end_once() {
    let log = console("", "--gtest_filter='Mixed*' --gtest_color=yes");
    assert_eq!(follow(log.as_bytes(), progress::gtest, &parse(&log)), 4);
}

#[test]
fn a_failed_set_up_leaves_its_tests_not_run_even_with_no_exit_status() {
    for (trouble, fault) in
        [("suite", "Device: SetUpTestSuite or TearDownTestSuite"), ("node-fails", "Global test environment")]
    {
        let scratch = Scratch::new();
        launch(&scratch, &format!("TROUBLE={trouble}"), "--gtest_filter='Device.*'");
        for file in FORMATS {
            assert_eq!(outcomes(&read(&scratch, &[file], None)), ["Device.Copies: not_run"], "{trouble} {file}");
        }
        let report = read(&scratch, &FORMATS, None);
        assert_eq!(report.facts.faults.iter().map(|fault| &fault.name).collect::<Vec<_>>(), [fault]);
        assert_eq!((report.state(), report.facts.gaps.len()), (RunState::Failed, 0));
    }
}

#[test]
fn tests_that_a_global_skip_kept_from_running_did_not_pass() {
    let scratch = Scratch::new();
    let code = launch(&scratch, "TZ=PST8 TROUBLE=node-skips", "--gtest_filter='Good.*'");
    for file in FORMATS {
        let report = read(&scratch, &[file], Some(code));
        assert_eq!((code, report.results.counts().pass), (0, 0), "{file}");
        assert_ne!(report.state(), RunState::Passed, "{file}");
    }
}

#[test]
fn a_crash_is_charged_to_the_test_in_flight_with_the_gpu_fault_as_its_message() {
    let report = parse(console("", "--gtest_filter='Good.Adds:Abort.*'"));
    assert_eq!(outcomes(&report), ["Abort.Faults: crash", "Good.Adds: pass"]);
    assert!(detail(&report, "Abort.Faults").message.starts_with("Memory access fault by GPU node-1"));
    assert_eq!(report.facts.gaps, ["report ends early: 1 of its 3 tests never started."]);
}

#[test]
fn a_launch_after_a_crash_is_read_and_does_not_hide_it() {
    let log = console("", "--gtest_filter='Leave.*'") + &console("", "--gtest_filter='Good.Adds:Device.*'");
    assert_eq!(outcomes(&parse(log)), ["Device.Copies: pass", "Good.Adds: pass", "Leave.Exits: crash"]);
}

#[test]
fn a_launch_within_a_test_is_that_tests_output() {
    let (parent, child) =
        (console("", "--gtest_filter='Good.Adds:Device.*'"), console("", "--gtest_filter=Mixed.Fails"));
    let report = parse(parent.replace("[       OK ] Good.Adds", &format!("{child}[  FAILED  ] Good.Adds")));
    assert_eq!(outcomes(&report), ["Device.Copies: pass", "Good.Adds: assertion"]);
    assert!(detail(&report, "Good.Adds").output.contains("lane <3>"));
}

#[test]
fn repetitions_are_attempts_though_the_xml_holds_only_the_last() {
    let scratch = Scratch::new();
    let code = launch(&scratch, "", "--gtest_filter='Racy.*' --gtest_repeat=3");
    assert_eq!(read(&scratch, &["run.xml"], Some(code)).state(), RunState::Incomplete);
    let report = read(&scratch, &FORMATS, Some(code));
    assert_eq!(outcomes(&report), ["Racy.FailsOnce: flaky"]);
    assert_eq!(detail(&report, "Racy.FailsOnce").attempts.len(), 3);
}

#[test]
fn the_worst_rank_decides_whether_or_not_lines_are_tagged() {
    let ranks = ["", "TROUBLE=rank", ""].map(|trouble| console(trouble, "--gtest_filter='Good.Adds:Rank.*'"));
    for tag in ["[1,N]<stdout>:", "[N] ", "N: ", ""] {
        let mut log = String::new();
        for line in 0..ranks[1].lines().count() {
            for (rank, text) in ranks.iter().enumerate() {
                log.extend(text.lines().nth(line).map(|line| tag.replace('N', &rank.to_string()) + line + "\n"));
            }
        }
        let report = parse(&log);
        assert_eq!(outcomes(&report), ["Good.Adds: pass", "Rank.FailsOnSome: assertion"], "{log}");
        assert_eq!(report.facts.gaps, [""; 0], "{log}");
    }
}

#[test]
fn shards_with_their_consoles_add_up_to_the_whole() {
    let scratch = Scratch::new();
    for shard in 0..3 {
        launch(&scratch, &format!("GTEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX={shard}"), "--gtest_filter='Good.*:Mixed*'");
        scratch.prepare(&format!("mv run.xml {shard}.xml; mv run.log console-{shard}"));
    }
    launch(&scratch, "", "--gtest_filter='Good.*:Mixed*'");
    let shards = read(&scratch, &["console-1", "2.xml", "0.xml", "console-0", "console-2", "1.xml"], Some(1));
    assert_eq!(outcomes(&shards), outcomes(&read(&scratch, &["run.xml"], Some(1))));
}

#[test]
fn two_binaries_that_share_a_name_are_not_retries() {
    let scratch = Scratch::new();
    for (binary, trouble) in [("host", ""), ("device", "TROUBLE=rank")] {
        launch(&scratch, trouble, "--gtest_filter='Rank.*'");
        scratch.prepare(&format!("mv run.xml {binary}.xml; cat run.log >>both.log"));
    }
    let expected = ["[device] Rank.FailsOnSome: assertion", "[host] Rank.FailsOnSome: pass"];
    assert_eq!(outcomes(&read(&scratch, &["host.xml", "both.log", "device.xml"], Some(1))), expected);
    assert_eq!(read(&scratch, &["both.log"], Some(1)).results.counts().to_string(), "1 fail, 1 pass");
}

#[test]
fn a_brief_console_needs_the_report_that_names_its_tests() {
    let scratch = Scratch::new();
    launch(&scratch, "", "--gtest_filter='Good.Adds:Device.*' --gtest_brief=1");
    assert_eq!(read(&scratch, &["run.log"], Some(0)).state(), RunState::Incomplete);
    assert_eq!(read(&scratch, &["run.log", "run.xml"], Some(0)).state(), RunState::Passed);
    scratch.prepare("mv run.log two.log");
    launch(&scratch, "", "--gtest_filter=Good.Adds");
    assert_eq!(read(&scratch, &["two.log", "run.xml"], Some(0)).state(), RunState::Incomplete);
}

#[test]
fn a_list_of_tests_is_refused() {
    let scratch = Scratch::new();
    launch(&scratch, "", "--gtest_list_tests");
    for file in FORMATS {
        let error = try_parse(scratch.read(file)).unwrap_err();
        assert!(matches!(error.cause, Cause::Listing | Cause::NoReport), "{file}: {error}");
    }
}

#[test]
fn an_exit_status_that_the_report_does_not_explain_is_a_gap() {
    let scratch = Scratch::new();
    let complete = |code| {
        let report = read(&scratch, &["run.xml"], Some(code));
        report.facts.complete(report.results.counts())
    };
    launch(&scratch, "", "--gtest_filter=Good.Adds");
    assert_eq!([0, 1, 139, -11].map(complete), [true, false, false, false]);
    launch(&scratch, "", "--gtest_filter=Mixed.Fails");
    assert_eq!([0, 1, 139, 124].map(complete), [true, true, false, false]);
}

#[test]
fn a_command_that_died_before_any_test_still_yields_a_run() {
    for (log, evidence) in [("", "left no report."), ("libhip.so: cannot open\n", "libhip.so: cannot open")] {
        let mut merge = Merge::default();
        merge.add_log("console", log.as_bytes()).unwrap();
        let report = merge.finish(Some(0));
        assert_eq!(report.state(), RunState::Incomplete);
        assert!(report.facts.gaps[0].ends_with(evidence), "{:?}", report.facts);
    }
}

#[test]
fn a_log_that_ends_as_a_repetition_begins_is_incomplete() {
    let log = console("", "--gtest_filter=Good.Adds --gtest_repeat=2");
    assert_eq!(parse(&log).state(), RunState::Passed);
    assert_eq!(parse(&log[..log.rfind("Note: ").unwrap()]).state(), RunState::Incomplete);
}
