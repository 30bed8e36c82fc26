use crate::bench::{Bench, SHORT};
use crate::gtest::BINARY;

const TESTS: &str = r#"
add_test(first true)
add_test(crashes sh -c "kill -SEGV $$")
add_test(hangs sleep 600)
add_test([[fails (once) c++]] sh -c "test -e tried || ! touch tried")
add_test(off true)
set_tests_properties(off PROPERTIES DISABLED TRUE)
add_test(last true)
"#;

fn bench(keys: &str) -> Bench {
    let bench = Bench::plain(&format!("[[test]]\nframework = 'ctest'\nrun = 'ctest'\n{keys}"));
    bench.write("CTestTestfile.cmake", TESTS);
    bench
}

#[test]
fn a_crash_and_a_hang_cost_one_test_each_under_either_limit() {
    for limit in ["case_timeout", "silence_timeout"] {
        let run = bench(&format!("{limit} = '{SHORT}'")).run(&[]);
        run.assert_results(&[
            ("first", "pass"),
            ("crashes", "crash"),
            ("hangs", "timeout"),
            ("fails (once) c++", "assertion"),
            ("off", "skip"),
            ("last", "pass"),
        ]);
        assert_eq!(run.state(), ("failed", true));
    }
}

#[test]
fn a_selected_failure_is_retried() {
    bench("retries = 1").run(&["--test", "fails*"]).assert_results(&[("fails (once) c++", "flaky")]);
}

#[test]
fn a_selection_can_be_longer_than_one_regular_expression() {
    let bench = bench("");
    let name = |number| format!("{}{number}", "a.b.".repeat(50));
    let tests: Vec<_> = (0..300).map(|number| format!("add_test({} true)", name(number))).collect();
    bench.write("CTestTestfile.cmake", &tests.join("\n"));
    assert_eq!(bench.run(&["--test", "a*"]).0["counts"]["pass"], 300);
}

#[test]
fn a_pass_in_which_googletest_executed_nothing_is_a_skip_however_much_it_printed() {
    let bench = bench("");
    let test = |filter| format!("add_test({filter} sh -c [[seq 9999; '{}' --gtest_filter={filter}]])\n", *BINARY);
    bench.write("CTestTestfile.cmake", &["Mixed.Skips", "Renamed", "Plain.Passes"].map(test).concat());
    bench.run(&[]).assert_results(&[("Mixed.Skips", "skip"), ("Renamed", "skip"), ("Plain.Passes", "pass")]);
}

#[test]
fn tests_that_a_second_command_only_listed_are_not_run() {
    let bench = Bench::plain("[[test]]\nframework = 'ctest'\nrun = 'ctest -R first; ctest -R last'");
    bench.write("CTestTestfile.cmake", TESTS).run(&[]).assert_results(&[("first", "pass"), ("last", "not_run")]);
}
