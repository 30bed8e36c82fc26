use crate::bench::{Bench, SHORT};

const CONFIG: &str = "import lit.formats
config.name = 'toy'
config.suffixes = ['.test']
config.test_format = lit.formats.ShTest()
config.test_exec_root = lit_config.params['build']
";

fn bench(options: &str, keys: &str) -> Bench {
    let run = format!(r#"lit -j1 --order=lexical --param build="$GFXBOARD_TEMP_DIR" {options} ."#);
    let bench = Bench::plain(&format!("[[test]]\nframework = 'lit'\nrun = '{run}'\n{keys}"));
    bench
        .write("lit.cfg", CONFIG)
        .write("a.test", "RUN: true")
        .write("b-crashes.test", "RUN: sh -c 'kill -SEGV $$'")
        .write("c-hangs.test", "RUN: sleep 600")
        .write("d (c++).test", "RUN: test -e %S/tried || sh -c 'touch %S/tried; exit 1'")
        .write("e.test", "RUN: true");
    bench
}

#[test]
fn a_crash_and_a_hang_cost_one_test_each() {
    let run = bench("", &format!("case_timeout = '{SHORT}'")).run(&[]);
    run.assert_results(&[
        ("toy :: a.test", "pass"),
        ("toy :: b-crashes.test", "crash"),
        ("toy :: c-hangs.test", "timeout"),
        ("toy :: d (c++).test", "assertion"),
        ("toy :: e.test", "pass"),
    ]);
    assert_eq!(run.state(), ("failed", true));
}

#[test]
fn a_silent_hang_is_found_by_running_the_test_alone() {
    let run = bench("--filter \"[ace].*test$\" --filter-out \"crashes|[+]\"", "silence_timeout = '10s'").run(&[]);
    run.assert_results(&[("toy :: a.test", "pass"), ("toy :: c-hangs.test", "timeout"), ("toy :: e.test", "pass")]);
}

#[test]
fn a_selected_failure_is_retried() {
    let bench = bench("", "retries = 1");
    bench.write("D (C++).test", "RUN: touch %S/strayed");
    bench.run(&["--test", "* :: d*"]).assert_results(&[("toy :: d (c++).test", "flaky")]);
    assert!(!bench.path("strayed").exists());
}

#[test]
fn a_second_command_does_not_hide_the_first() {
    let run = bench(r#"b-crashes.test; lit --param build="$GFXBOARD_TEMP_DIR" --filter e.test"#, "").run(&[]);
    assert_eq!(run.field("toy :: b-crashes.test", "outcome"), "fail");
    assert_eq!(run.state(), ("failed", false));
}
