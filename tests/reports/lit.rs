use gfxboard::model::RunState;
use gfxboard::report::progress;

use crate::reading::{CASES, detail, follow, outcomes, parse, read};
use crate::scratch::Scratch;

const FORMATS: [&str; 3] = ["run.json", "run.log", "run.xml"];
const ALL: [&str; 6] = [
    "demo :: dir.v1/pass.test: pass",
    "demo :: fail.test: assertion",
    "demo :: needs.test: skip",
    "demo :: racy.test: flaky",
    "demo :: xfail.test: xfail",
    "demo :: xpass.test: unexpected_pass",
];

pub fn launch(arguments: &str) -> Scratch {
    launch_in(Scratch::new(), arguments)
}

fn launch_in(scratch: Scratch, arguments: &str) -> Scratch {
    scratch.run(&format!(
        r#"cp -r "$TESTS/reports/suites/lit/." suite
        lit suite -j1 --order=lexical -o run.json --xunit-xml-output run.xml {arguments} >run.log 2>&1"#
    ));
    scratch
}

#[test]
fn json_and_console_agree_and_the_xml_beside_them_adds_nothing() {
    let scratch = launch("-a");
    for files in [&["run.json"][..], &["run.log"], &["run.xml", "run.log"], &FORMATS] {
        let report = read(&scratch, files, Some(1));
        assert_eq!(outcomes(&report), ALL, "{files:?}");
        assert_eq!(report.facts.gaps, [""; 0], "{files:?}");
        assert!(detail(&report, "demo :: needs.test").message.contains("gfx950"), "{files:?}");
        assert!(detail(&report, "demo :: fail.test").output.contains("fake.test"), "{files:?}");
    }
    assert_eq!(follow(&scratch.read("run.log"), progress::lit, &read(&scratch, &FORMATS, None)), ALL.len());
}

#[test]
fn xml_alone_keeps_the_names_that_it_can_and_leaves_out_what_was_not_selected() {
    let report = read(&launch("--filter '/pass|:: fail|needs'"), &["run.xml"], Some(1));
    assert_eq!(outcomes(&report), ["demo :: dir_v1/pass.test: pass", ALL[1], ALL[2]]);
}

#[test]
fn tests_after_the_limit_of_failures_did_not_run() {
    let scratch = Scratch::new();
    // lit's worker runs ahead until it is stopped.
    scratch.prepare("mkdir suite; echo 'RUN: sleep 10' >suite/lingers.test");
    let scratch = launch_in(scratch, "--max-failures 1");
    assert_eq!(read(&scratch, &FORMATS, Some(1)).results.counts().to_string(), "1 fail, 5 not_run, 1 pass");
    assert_eq!(read(&scratch, &["run.log"], Some(1)).facts.gaps.len(), 1);
}

#[test]
fn a_succinct_console_needs_the_report_that_names_its_tests() {
    let scratch = launch("-s --filter /pass");
    assert_eq!(read(&scratch, &["run.log"], Some(0)).state(), RunState::Incomplete);
    assert_eq!(read(&scratch, &FORMATS, Some(0)).state(), RunState::Passed);
}

#[test]
fn a_second_run_in_the_log_does_not_complete_the_first() {
    let log = String::from_utf8(launch("--filter /pass").read("run.log")).unwrap();
    assert_eq!(parse(&log).state(), RunState::Passed);
    assert_eq!(parse(format!("-- Testing: 1 tests, 1 workers --\n{log}")).state(), RunState::Incomplete);
}

#[test]
fn the_googletest_format_reports_cases_and_not_shards() {
    let scratch = Scratch::new();
    let configuration = "import lit.formats\nconfig.name = 'unit'\nconfig.test_format = lit.formats.GoogleTest('.', 'Tests')\n\
                         config.environment['GTEST_FILTER'] = 'Good.Adds:Mixed/*:Mixed.Skips'\n";
    scratch.write("lit.cfg", configuration);
    scratch.run(&format!("cp '{}' DemoTests; lit . -j1 -o run.json --xunit-xml-output run.xml >run.log 2>&1", *CASES));
    let expected = [
        "unit :: ./DemoTests/Good/Adds: pass",
        "unit :: ./DemoTests/Mixed/Skips: skip",
        "unit :: ./DemoTests/Mixed/Width/IsWide/0: assertion",
        "unit :: ./DemoTests/Mixed/Width/IsWide/1: pass",
    ];
    for files in [&["run.xml"][..], &FORMATS] {
        let report = read(&scratch, files, Some(1));
        assert_eq!(outcomes(&report), expected, "{files:?}");
        assert_eq!(report.facts.gaps, [""; 0], "{files:?}");
    }
}
