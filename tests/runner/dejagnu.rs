use crate::bench::{Bench, SHORT};

const LIST: &str = "list = 'cd testsuite && ls toy.base/*.exp'\n";

fn bench(keys: &str) -> Bench {
    let bench = Bench::plain(&format!(
        "[[test]]\nframework = 'dejagnu'\nrun = 'runtest --tool toy --srcdir testsuite'\n{keys}"
    ));
    for (script, body) in [
        ("a", "pass {toy.base/a.exp: one}"),
        ("b", "pass {toy.base/b.exp: before}; exec kill -KILL [pid]; after 600000"),
        ("c", "pass {toy.base/c.exp: before}; exec sleep 600"),
        (
            "d",
            "pass {toy.base/d.exp: steady}; if {[file exists tried]} {pass {toy.base/d.exp: wave 9}} else {exec touch tried; fail {toy.base/d.exp: wave 7}}",
        ),
    ] {
        bench.write(&format!("testsuite/toy.base/{script}.exp"), body);
    }
    bench
}

#[test]
fn a_crash_and_a_hang_cost_the_rest_of_one_script_each_with_or_without_a_list() {
    for list in [LIST, ""] {
        let run = bench(&format!("{list}case_timeout = '{SHORT}'")).run(&[]);
        run.assert_results(&[
            ("toy.base/a.exp: one", "pass"),
            ("toy.base/b.exp: before", "pass"),
            ("toy.base/b.exp", "crash"),
            ("toy.base/c.exp: before", "pass"),
            ("toy.base/c.exp", "timeout"),
            ("toy.base/d.exp: steady", "pass"),
            ("toy.base/d.exp: wave 7", "assertion"),
        ]);
        assert_eq!(run.state(), ("failed", false));
    }
}

#[test]
fn a_check_is_selected_by_its_rewritten_name_and_retried_through_its_script() {
    let bench = bench(&format!("{LIST}retries = 1\n[[rewrite]]\nfrom = 'wave \\d+'\nto = 'wave N'"));
    bench.run(&["--test", "toy.base/d.exp: wave N"]).assert_results(&[("toy.base/d.exp: wave N", "flaky")]);
}

#[test]
fn a_second_command_does_not_hide_the_first() {
    let runtest = "runtest --tool toy --srcdir testsuite";
    let bench = Bench::plain(&format!("[[test]]\nframework = 'dejagnu'\nrun = '{runtest} FIRST=1; {runtest}'"));
    bench.write("testsuite/toy.base/a.exp", "pass one; if {[info exists FIRST]} {fail two} else {pass two}");
    assert!(bench.run(&[]).text("/gaps/0").starts_with("A test step starts dejagnu more than once."));
}

#[test]
fn a_script_that_does_not_exist_is_not_run() {
    let run = bench("list = 'echo toy.base/a.exp; echo toy.base/gone.exp'").run(&[]);
    run.assert_results(&[("toy.base/a.exp: one", "pass"), ("toy.base/gone.exp", "not_run")]);
    assert_eq!(run.text("/state"), "incomplete");
}

#[test]
fn an_empty_list_runs_nothing_and_a_failing_one_is_the_nodes_fault() {
    assert_eq!(bench("list = 'true'").run(&[]).text("/state"), "empty");
    assert_eq!(bench("list = 'ls nowhere'").run(&[]).text("/state"), "infra_error");
}
