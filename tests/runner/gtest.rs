use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process};

use crate::bench::{Bench, Run, SHORT, repository};

pub static BINARY: LazyLock<String> = LazyLock::new(|| {
    let staged = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap().into_temp_path();
    let source = repository().join("tests/runner/fixtures/mishaps.cpp");
    let libraries = ["-lgtest", "-lgtest_main", "-pthread"];
    assert!(Command::new("c++").arg(source).args(libraries).arg("-o").arg(&staged).status().unwrap().success());
    let binary = format!("{}/mishaps", env!("CARGO_TARGET_TMPDIR"));
    fs::rename(staged, &binary).unwrap();
    binary
});

fn step(filter: &str, keys: &str) -> String {
    let binary = &*BINARY;
    format!("[[test]]\nframework = 'gtest'\nrun = '\"{binary}\" --gtest_filter=\"{filter}\"'\n{keys}\n")
}

#[test]
fn a_segfault_a_hang_and_an_exit_cost_one_test_each() {
    let run = Bench::new(&step("Mixed.*", &format!("case_timeout = '{SHORT}'"))).run(&[]);
    run.assert_results(&[
        ("Mixed.First", "pass"),
        ("Mixed.Segfaults", "crash"),
        ("Mixed.Second", "pass"),
        ("Mixed.Hangs", "timeout"),
        ("Mixed.Skips", "skip"),
        ("Mixed.ExitsQuietly", "crash"),
        ("Mixed.DISABLED_Off", "skip"),
        ("Mixed.Last", "pass"),
    ]);
    assert_eq!(run.state(), ("failed", true));
    assert_eq!(run.field("Mixed.Segfaults", "message"), "It was killed by SIGSEGV before it finished.");
    assert!(run.field("Mixed.Segfaults", "output").starts_with("about to fall"));
    assert_eq!(run.field("Mixed.Hangs", "message"), "It was stopped at its limit of 6s.");
    assert!(run.field("Mixed.Hangs", "output").starts_with("waiting for a kernel"));
    assert_eq!(run.field("Mixed.ExitsQuietly", "message"), "It exited with status 0 before it finished.");
    assert_eq!(run.field("Mixed.Skips", "message"), "needs two GPUs");
}

#[test]
fn silence_costs_the_test_that_was_running() {
    let run = Bench::new(&step("Slow.*", &format!("silence_timeout = '{SHORT}'"))).run(&[]);
    run.assert_results(&[("Slow.Before", "pass"), ("Slow.Hangs", "timeout"), ("Slow.After", "pass")]);
    assert_eq!(run.field("Slow.Hangs", "message"), "It was stopped after 6s of silence.");
}

#[test]
fn the_jobs_limit_names_every_test_that_it_left_out_and_blames_none() {
    let steps = step("Slow.*", "") + &step("Plain.*", "");
    let run = Bench::new(&format!("timeout = '{SHORT}'\n{steps}")).run(&[]);
    run.assert_results(&[
        ("Slow.Before", "pass"),
        ("Slow.Hangs", "not_run"),
        ("Slow.After", "not_run"),
        ("Plain.Passes", "not_run"),
    ]);
    assert_eq!(run.state(), ("incomplete", false));
    assert_eq!(run.0["gaps"], serde_json::json!(["The job reached its limit of 6s."]));
}

#[test]
fn a_signal_cancels_the_run_and_keeps_its_results() {
    for signal in [Signal::INT, Signal::TERM] {
        let bench = Bench::new(&step("Slow.*", ""));
        let agent = bench.command(&[]).spawn().unwrap();
        let test = bench.await_line("hanging");
        kill_process(Pid::from_child(&agent), signal).unwrap();
        let run = Run::finish(agent);
        assert_eq!(run.state(), ("cancelled", false));
        run.assert_results(&[("Slow.Before", "pass"), ("Slow.Hangs", "not_run"), ("Slow.After", "not_run")]);
        assert!(!fs::exists(format!("/proc/{test}")).unwrap());
    }
}

#[test]
fn a_gpu_fault_is_the_reason() {
    let run = Bench::new(&step("Gpu.*", "")).run(&[]);
    assert!(run.field("Gpu.Faults", "message").starts_with("Memory access fault by GPU node-2"));
}

#[test]
fn only_failures_are_retried_and_every_attempt_is_kept() {
    let run = Bench::new(&step("Retry.*", "retries = 2")).run(&[]);
    run.assert_results(&[("Retry.Passes", "pass"), ("Retry.AlwaysFails", "assertion"), ("Retry.CrashesOnce", "flaky")]);
    assert_eq!(run.attempts("Retry.Passes"), [""; 0]);
    assert_eq!(run.attempts("Retry.AlwaysFails"), ["assertion"; 3]);
    assert_eq!(run.attempts("Retry.CrashesOnce"), ["crash", "pass"]);
}

#[test]
fn nothing_is_retried_when_most_tests_fail() {
    let run = Bench::new(&step("Mostly/*:Plain.*", "retries = 2")).run(&[]);
    assert_eq!(run.0["counts"]["fail"], 4);
    assert_eq!(run.attempts("Mostly/Broken.Fails/0"), [""; 0]);
}

#[test]
fn a_crash_in_a_set_up_costs_that_fixture() {
    let run = Bench::new(&step("SetUpCrashes.*:Plain.*", "")).run(&[]);
    run.assert_results(&[("SetUpCrashes.A", "not_run"), ("SetUpCrashes.B", "not_run"), ("Plain.Passes", "pass")]);
    assert_eq!(run.state(), ("failed", false));
    assert!(run.text("/faults/0/name").starts_with("SetUpCrashes"));
}

#[test]
fn a_crash_after_the_last_test_is_not_green() {
    let run = Bench::new(&step("AtExit.*", "")).run(&[]);
    run.assert_results(&[("AtExit.Crashes", "pass")]);
    assert_eq!(run.state(), ("incomplete", false));
}

#[test]
fn thousands_of_tests_resume_after_a_crash() {
    let run = Bench::new(&step("Very/*", "")).run(&[]);
    assert_eq!((&run.0["counts"]["pass"], &run.0["counts"]["fail"]), (&2999.into(), &1.into()));
    assert_eq!(run.state(), ("failed", true));
}

#[test]
fn a_selection_stays_within_the_definitions_filter() {
    let bench = Bench::new(&format!("must_run = ['Mixed.Last']\n{}", step("Mixed.*", "")));
    let run = bench.run(&["--test", "*.First", "--test", "Plain.*"]);
    run.assert_results(&[("Mixed.First", "pass")]);
    assert_eq!((run.text("/state"), run.text("/scope")), ("passed", "selection"));
    assert_eq!(bench.run(&["--test", "Misspelt.*"]).text("/state"), "empty");
}

#[test]
fn the_callers_variables_cannot_narrow_a_full_run() {
    let bench = Bench::new(&step("Mixed.First:Mixed.Last", ""));
    let run = Run::of(bench.command(&[]).env("GTEST_TOTAL_SHARDS", "2").env("GTEST_SHARD_INDEX", "0"));
    run.assert_results(&[("Mixed.First", "pass"), ("Mixed.Last", "pass")]);
}

#[test]
fn a_failures_command_reproduces_it_alone() {
    let rewrite = "rewrite = [{ from = 'Always', to = \"It's \" }]\n";
    let bench =
        Bench::new(&format!("{rewrite}{}", step("Retry.*", "scope = 'one'") + &step("Retry.*", "scope = 'two'")));
    let name = "[two] Retry.It's Fails";
    let words = shlex::split(bench.run(&[]).field(name, "reproduce")).unwrap();
    assert_eq!(words[0], "gfxboard-agent");
    Run::of(bench.agent().args(&words[1..]).arg("--json")).assert_results(&[(name, "assertion")]);
}

#[test]
fn two_steps_that_share_a_name_are_not_retries() {
    let run = Bench::new(&step("Plain.*", "").repeat(2)).run(&[]);
    run.assert_results(&[("Plain.Passes", "pass"), ("Plain.Passes <<2>>", "pass")]);
}

#[test]
fn a_step_that_finds_no_tests_is_not_hidden_by_another() {
    let run = Bench::new(&(step("Plain.*", "") + &step("Renamed.*", "name = 'lost'"))).run(&[]);
    assert_eq!((run.text("/state"), run.text("/unmet/0")), ("empty", "the test step `lost`"));
}

#[test]
fn a_wrapper_that_drops_its_arguments_runs_once_and_cannot_resume() {
    let bench = Bench::new("[[test]]\nframework = 'gtest'\nrun = 'sh wrapper'");
    let wrap =
        |filter| bench.write("wrapper", &format!("echo once >> launches; '{}' --gtest_filter={filter}", *BINARY));
    assert_eq!(wrap("Plain.*").run(&[]).state(), ("passed", true));
    assert_eq!(bench.read("launches"), "once\n");

    let run = wrap("Mixed.*").run(&[]);
    run.assert_results(&[("Mixed.First", "pass"), ("Mixed.Segfaults", "crash")]);
    assert_eq!(run.state(), ("failed", false));
}

#[test]
fn a_run_in_which_a_required_test_skips_is_empty() {
    let rules = "must_run = ['*.Skips']\nexpect_empty = [{ archs = ['cpu'], reason = 'it needs a GPU' }]\n";
    let run = Bench::new(&format!("{rules}{}", step("Mixed.First:Mixed.Skips", ""))).run(&[]);
    assert_eq!((run.text("/state"), run.text("/expected_empty")), ("empty", "it needs a GPU"));
}

#[test]
fn an_emulated_run_goes_through_the_launcher_and_is_tagged() {
    let bench = Bench::new(&format!("gpus = 1\n{}", step("Plain.*", "")));
    bench.write("emulate", r#"echo "$GFXBOARD_ARCH ${ROCR_VISIBLE_DEVICES-unset}" >> launches; shift; exec "$@""#);
    let under = |launcher| bench.run(&["--emulator", "toy", "--arch", "gfx950", "--launcher", launcher]);
    let run = under("sh emulate --");
    assert_eq!((run.text("/state"), run.text("/arch"), run.text("/tags/emulator")), ("passed", "gfx950", "toy"));
    assert_eq!(bench.read("launches"), "gfx950 unset\n".repeat(2));

    let run = under("absent-emulator --");
    assert_eq!(run.text("/state"), "infra_error");
    assert!(run.text("/aborted/message").contains("absent-emulator"));
}

#[test]
fn tests_that_a_second_command_only_listed_are_not_run() {
    for joint in [" && ", "; ", "\n"] {
        let commands =
            ["Plain.*", "Plain.*:Retry.Always*"].map(|filter| format!("'{}' --gtest_filter={filter}", *BINARY));
        let run = Bench::new(&format!("[[test]]\nframework = 'gtest'\nrun = '''{}'''", commands.join(joint))).run(&[]);
        run.assert_results(&[
            ("Plain.Passes", "pass"),
            ("Retry.AlwaysFails", "not_run"),
            ("Plain.Passes <<2>>", "not_run"),
        ]);
        assert!(run.field("Retry.AlwaysFails", "message").ends_with("a test step of its own."));
    }
}
