use crate::bench::{Bench, SHORT};

const TESTS: &str = r#"
import os, pathlib, time
import pytest

class TestBefore:
    @pytest.mark.parametrize("text", ["a::b/c.py", "é [x]"])
    def test_passes(self, text): pass
    def test_fails(self): assert 1 + 1 == 3
    def test_skips(self): pytest.skip("no GPU")
    @pytest.mark.xfail
    def test_xfails(self): assert False

def test_faults():
    os.write(2, b"Memory access fault by GPU node-1\n")
    os.abort()

def test_hangs(): time.sleep(600)

def test_exits(): os._exit(0)

@pytest.mark.parametrize("text", ["a::b/c.py"])
def test_fails_once(text):
    tried = pathlib.Path("tried")
    if not tried.exists():
        tried.touch()
        assert False

def test_last(): pass
"#;

fn bench(run: &str, keys: &str) -> Bench {
    let bench = Bench::plain(&format!("[[test]]\nframework = 'pytest'\nrun = '{run}'\n{keys}"));
    bench.write("pytest.ini", "[pytest]").write("gpu/test_toy.py", TESTS);
    bench
}

#[test]
fn a_crash_a_hang_and_an_exit_cost_one_test_each() {
    let run = bench("pytest -q", &format!("case_timeout = '{SHORT}'")).run(&[]);
    run.assert_results(&[
        ("gpu.test_toy.TestBefore.test_passes[a::b/c.py]", "pass"),
        (r"gpu.test_toy.TestBefore.test_passes[\xe9 [x]]", "pass"),
        ("gpu.test_toy.TestBefore.test_fails", "assertion"),
        ("gpu.test_toy.TestBefore.test_skips", "skip"),
        ("gpu.test_toy.TestBefore.test_xfails", "xfail"),
        ("gpu.test_toy.test_faults", "crash"),
        ("gpu.test_toy.test_hangs", "timeout"),
        ("gpu.test_toy.test_exits", "crash"),
        ("gpu.test_toy.test_fails_once[a::b/c.py]", "assertion"),
        ("gpu.test_toy.test_last", "pass"),
    ]);
    assert_eq!(run.state(), ("failed", true));
    assert!(run.field("gpu.test_toy.TestBefore.test_fails", "message").contains("assert (1 + 1) == 3"));
    assert_eq!(run.field("gpu.test_toy.test_faults", "message"), "Memory access fault by GPU node-1");
    assert!(run.field("gpu.test_toy.test_hangs", "output").contains("in test_hangs"));
}

#[test]
fn selected_tests_keep_the_names_of_pytests_own_report_and_are_retried() {
    bench("pytest", "retries = 1").run(&["--test", "*once*", "--test", "*passes*"]).assert_results(&[
        ("gpu.test_toy.TestBefore.test_passes[a::b/c.py]", "pass"),
        (r"gpu.test_toy.TestBefore.test_passes[\xe9 [x]]", "pass"),
        ("gpu.test_toy.test_fails_once[a::b/c.py]", "flaky"),
    ]);
}

#[test]
fn pytests_own_rerun_survives_a_later_crash() {
    let bench = bench("pytest --reruns 1 -k \"once or last\"", "");
    bench.write("gpu/test_z.py", "import os\ndef test_at_last(): os.abort()");
    bench.run(&[]).assert_results(&[
        ("gpu.test_toy.test_fails_once[a::b/c.py]", "flaky"),
        ("gpu.test_toy.test_last", "pass"),
        ("gpu.test_z.test_at_last", "crash"),
    ]);
}

#[test]
fn a_command_that_hides_the_plugin_is_told_the_cure() {
    let run = bench("PYTHONPATH=gpu pytest", "").run(&[]);
    assert_eq!(run.text("/state"), "infra_error");
    assert!(run.text("/aborted/message").contains("add to $PYTHONPATH"));
}

#[test]
fn tests_after_the_last_allowed_failure_are_not_run_even_if_a_retry_passes() {
    let run = bench("pytest -x -k \"once or last\"", "retries = 1").run(&[]);
    run.assert_results(&[("gpu.test_toy.test_fails_once[a::b/c.py]", "flaky"), ("gpu.test_toy.test_last", "not_run")]);
    assert_eq!(run.state(), ("incomplete", false));
}

#[test]
fn a_second_command_does_not_hide_the_first() {
    let run = bench("pytest -qq -k once; pytest -k last", "").run(&[]);
    run.assert_results(&[("gpu.test_toy.test_fails_once[a::b/c.py]", "assertion"), ("gpu.test_toy.test_last", "pass")]);
    assert!(run.text("/gaps/0").starts_with("A test step starts pytest more than once."));
}

#[test]
fn a_pytest_that_a_test_starts_is_not_followed() {
    let bench = bench("pytest -k nests", "");
    bench.write("gpu/test_z.py", "import os\ndef test_nests(): assert os.system('pytest -k once')");
    let run = bench.run(&[]);
    run.assert_results(&[("gpu.test_z.test_nests", "pass")]);
    assert_eq!(run.state(), ("passed", true));
}

#[test]
fn an_xfail_that_never_runs_is_a_skip() {
    let bench = bench("pytest -k never", "");
    bench.write("gpu/test_z.py", "import pytest\n@pytest.mark.xfail(run=False)\ndef test_never(): pass");
    bench.run(&[]).assert_results(&[("gpu.test_z.test_never", "skip")]);
}
