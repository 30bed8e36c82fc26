//! `inspect` and `diff`, as a user calls them.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::scratch::Scratch;

fn two_runs() -> Scratch {
    let scratch = Scratch::new();
    let write = |file, results| scratch.write(file, json!({"gfxboard": 1, "results": results}).to_string());
    write("old.json", json!(["copy", "peer", "sum"].map(|test| json!({"test": test, "outcome": "pass"}))));
    write(
        "new.json",
        json!([
            {"test": "copy", "outcome": "pass"},
            {"test": "peer", "outcome": "skip", "message": "needs two GPUs"},
            {"test": "sum", "outcome": "fail", "kind": "crash", "message": "lane 3\u{7}\n::error::differs",
             "location": {"file": "sum.cpp", "line": 12}, "reproduce": "./tests sum"},
        ]),
    );
    scratch
}

#[test]
fn inspect_shows_failures_then_skips_then_the_state() {
    let ended = two_runs().run(r#""$AGENT" inspect new.json --exit-code 139"#);
    assert_eq!(ended.code, 1);
    assert_snapshot!(ended.stdout, @r"
    FAIL sum (crash) at sum.cpp:12
        lane 3\u{7}
        \::error::differs
        To reproduce: ./tests sum

    Skipped
         1  needs two GPUs (peer)

    failed: 1 fail, 1 skip, 1 pass
        The command was stopped (exit status 139).
    ");
}

#[test]
fn inspect_prints_the_run_and_its_results_as_json() {
    let ended = two_runs().run(r#"xz <old.json | "$AGENT" inspect --json -"#);
    let run: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!((ended.code, &run["state"], &run["complete"]), (0, &json!("passed"), &json!(true)));
    assert_eq!(run["counts"], json!({"pass": 3, "fail": 0, "flaky": 0, "xfail": 0, "skip": 0, "not_run": 0}));
    assert_eq!(run["results"][0], json!({"test": "copy", "outcome": "pass"}));
}

#[test]
fn inspect_applies_a_suites_must_run() {
    let scratch = two_runs();
    scratch.write("demo.toml", "name = 'demo'\nmust_run = ['grid*']\n[[test]]\nframework = 'gtest'\nrun = 'true'\n");
    let ended = scratch.run(r#""$AGENT" inspect old.json --suite demo.toml"#);
    assert_eq!(
        (ended.code, &*ended.stdout),
        (1, "empty: 3 pass\n    The suite requires grid* to run, and it did not.\n")
    );
}

#[test]
fn a_suite_needs_no_definition_unless_it_is_given_as_a_file() {
    let ended = two_runs().run(r#""$AGENT" inspect old.json --suite unit"#);
    assert!(ended.code == 0 && ended.stderr.contains("unit has no definition"), "{ended:?}");
    assert_eq!(two_runs().run(r#""$AGENT" inspect old.json --suite unit.toml"#).code, 2);
}

#[test]
fn a_file_counts_once_however_many_paths_folders_and_globs_lead_to_it() {
    let script = r#"mkdir out; mv old.json out; "$AGENT" inspect out/old.json ./out/old.json out 'out/*.json'"#;
    assert_eq!(two_runs().run(script).stdout, "passed: 3 pass\n");
}

#[test]
fn what_is_no_report_is_refused_by_name() {
    let scratch = two_runs();
    scratch.prepare(
        "echo 'Dear reader' >notes.txt; echo '<?xml version=\"1.0\"?><html/>' >page.xml; touch blank; mkdir folder",
    );
    scratch.prepare("echo '[  PASSED  ] 1 test.' >run.log; tar czf all.tar.gz run.log new.json");
    for (file, cause) in [
        ("notes.txt", "notes.txt is not a test report"),
        ("page.xml", "page.xml is not a test report"),
        ("blank", "blank is empty"),
        ("folder", "there is no report at folder"),
        ("absent", "there is no report at absent"),
        ("all.tar.gz", "all.tar.gz is an archive"),
    ] {
        let ended = scratch.run(&format!(r#""$AGENT" inspect old.json {file}"#));
        assert!(ended.code == 2 && ended.stdout.is_empty() && ended.stderr.contains(cause), "{ended:?}");
    }
}

#[test]
fn a_closed_pipe_leaves_the_exit_status_to_the_run() {
    let scratch = Scratch::new();
    scratch.write("big.xml", format!("<testsuite>{}</testsuite>", r#"<testcase name="a"/>"#.repeat(9000)));
    assert_eq!(scratch.run(r#"{ "$AGENT" inspect --json big.xml; echo $? >&2; } | true"#).stderr, "0\n");
}

#[test]
fn diff_shows_what_got_worse() {
    let ended = two_runs().run(r#""$AGENT" diff old.json new.json"#);
    assert_eq!(ended.code, 1);
    assert_snapshot!(ended.stdout, @r"
    New failures (1)
      sum: pass -> fail
          lane 3\u{7}

    Lost coverage (1)
      peer: pass -> skip
          needs two GPUs

    Old run passed: 3 pass
    New run failed: 1 fail, 1 skip, 1 pass
    The new run is worse.
    ");
}

#[test]
fn diff_succeeds_if_nothing_got_worse() {
    let ended = two_runs().run(r#""$AGENT" diff new.json old.json --json"#);
    let comparison: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!((ended.code, &comparison["counts"]), (0, &json!({"fixed": 1, "added": 1})));
    assert_eq!(comparison["changes"][0]["test"], "sum");
}
