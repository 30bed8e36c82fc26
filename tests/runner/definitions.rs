use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::bench::{Bench, PASSING_STEP, Run, printed, refusal, repository};

const PARAMS: &str = r#"
params.STD = { default = "c++17", values = ["c++20"] }
params.NOTE = { default = "", tag = false }
build = [{ run = 'printf "%s|%s" "$STD" "$NOTE" > seen' }]
"#;

#[test]
fn a_parameter_is_a_value_and_by_default_a_tag() {
    let bench = Bench::new(&format!("{PARAMS}{PASSING_STEP}"));
    assert_eq!(bench.run(&["--param", "STD=c++17"]).0["tags"], json!({}));
    let run = bench.run(&["--param", "STD=c++20", "--param", "NOTE=a=$(false); 'b"]);
    assert_eq!(run.0["tags"], json!({ "std": "c++20" }));
    assert_eq!(bench.read("seen"), "c++20|a=$(false); 'b");
}

#[test]
fn a_wrong_call_names_its_cure() {
    let bench = Bench::new(&format!("{PARAMS}{PASSING_STEP}"));
    assert!(refusal(&mut bench.command(&["--param", "std=c++20"])).contains("it has NOTE, STD"));
    assert!(refusal(&mut bench.command(&["--param", "STD=c++98"])).contains("it can be c++17, c++20"));
    assert!(refusal(&mut bench.command(&["--arch", "gfx94X"])).contains("it names a family"));
    assert!(refusal(&mut bench.command(&["--work-dir", "suite.toml"])).contains("choose another folder"));
    assert!(refusal(bench.agent().args(["run", "nonesuch"])).contains("`gfxboard-agent suites` lists"));
    assert!(refusal(bench.agent().args(["run", "suite.toml", "--source", "gone"])).contains("cannot open the source"));
}

#[test]
fn probes_feed_later_commands_the_tags_and_the_environment() {
    let probes = r#"probe = [
        { name = "ROOT", run = "echo noise >&2; cat root" },
        { name = "PRODUCT", run = 'test "$ROOT" = . || echo installed', tag = "product" },
        { name = "VERSION", run = "echo 7.2", record = "debugger" },
    ]"#;
    let bench = Bench::new(&format!("{probes}{PASSING_STEP}"));
    assert!(bench.run(&[]).text("/aborted/message").starts_with("the probe for ROOT exited with status 1: cat: root"));
    assert_eq!(bench.write("root", ".").run(&[]).0["tags"], json!({}));
    let run = bench.write("root", "/opt/rocm").run(&["--tag", "product:checkout"]);
    assert_eq!((run.text("/tags/product"), run.text("/environment/debugger")), ("installed", "7.2"));
}

#[test]
fn a_condition_that_breaks_or_leaves_no_tests_is_not_a_skip() {
    for steps in [format!("{PASSING_STEP}{PASSING_STEP}when = 'grep x gone'"), format!("{PASSING_STEP}when = 'false'")]
    {
        assert_eq!(Bench::new(&steps).run(&[]).text("/state"), "infra_error");
    }
}

#[test]
fn a_dry_run_does_nothing_and_prints_commands_that_work() {
    let bench = Bench::new(&format!("{PARAMS}{PASSING_STEP}"));
    let script = printed(bench.agent().args(["run", "suite.toml", "--dry-run", "--param", "NOTE=it's $HOME"]));
    assert!(!bench.path("seen").exists() && !bench.path("../work").exists());
    printed(Command::new("sh").args(["-ec", &script]));
    assert_eq!(bench.read("seen"), "c++17|it's $HOME");
}

#[test]
fn an_operators_suite_is_listed_shown_and_run_by_name_with_its_helpers() {
    let bench = Bench::new("");
    let definition = format!("name = 'own'\nbuild = [{{ run = 'sh \"$GFXBOARD_SUITE_DIR/helper\"' }}]{PASSING_STEP}");
    bench.write("suites/own/suite.toml", &definition).write("suites/own/helper", "true");
    let agent = |arguments: &[&str]| {
        let mut command = bench.agent();
        command.args(arguments).args(["--suites", "suites"]);
        command
    };
    let listed: Vec<Value> = serde_json::from_str(&printed(&mut agent(&["suites", "--json"]))).unwrap();
    assert!(listed.iter().any(|suite| suite["name"] == "own"));
    assert_eq!(printed(&mut agent(&["suites", "show", "own"])), definition);
    assert_eq!(Run::of(&mut agent(&["run", "own", "--json"])).text("/state"), "passed");
}

#[test]
fn check_points_at_the_line_that_is_wrong() {
    for (keys, complaint) in [
        ("must_rn = []", "unknown field `must_rn`"),
        ("gpus = -1", "invalid value"),
        ("timeout = '90'", "not a time limit"),
        ("env.GFXBOARD_ARCH = 'x'", "the agent's to set"),
        ("tags = { os = '' }", "one line of 1 to 256 bytes"),
        ("rewrite = [{ from = '(', to = '' }]", "unclosed group"),
        ("emulator = { name = 'e', arch = 'gfx94X' }", "it names a family"),
    ] {
        let message =
            refusal(Bench::new(&format!("{keys}{PASSING_STEP}")).agent().args(["suites", "check", "suite.toml"]));
        assert!(message.contains("line 2") && message.contains(complaint), "{message}");
    }
}

#[test]
fn the_manuals_first_example_builds_and_passes() {
    let manual = fs::read_to_string(repository().join("docs/writing-suites.md")).unwrap();
    let (example, _) = manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap();
    let bench = Bench::new("");
    bench.write("suite.toml", example).write("math_test.cpp", "#include <gtest/gtest.h>\nTEST(Math, Adds) {}");
    let run = bench.run(&[]);
    run.assert_results(&[("Math.Adds", "pass")]);
    assert_eq!((run.state(), run.text("/arch")), (("passed", true), "cpu"));
}

#[test]
fn the_published_schema_is_current() {
    let published = fs::read_to_string(repository().join("docs/suite.schema.json")).unwrap();
    let current = printed(Bench::new("").agent().args(["suites", "schema"]));
    assert!(published == current, "run `gfxboard-agent suites schema > docs/suite.schema.json`");
}
