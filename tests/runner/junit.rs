use crate::bench::{Bench, SHORT};

const REPORT: &str = r#"<testsuite><testcase name="a"/><testcase name="b"/></testsuite>"#;

fn bench(run: &str, keys: &str) -> Bench {
    let bench = Bench::new(&format!("[[test]]\nframework = 'junit'\nrun = '{run}'\n{keys}"));
    bench.write("report.xml", REPORT);
    bench
}

#[test]
fn an_earlier_runs_report_is_never_read() {
    let bench =
        bench(r#"test -z "$(ls -A "$GFXBOARD_RESULTS_DIR")" && mv report.xml "$GFXBOARD_RESULTS_DIR"; true"#, "");
    assert_eq!(bench.run(&[]).state(), ("passed", true));
    let again = bench.run(&[]);
    again.assert_results(&[]);
    assert_eq!(again.state(), ("incomplete", false));
}

#[test]
fn a_green_report_does_not_outweigh_how_the_command_ended() {
    for ending in [
        "exit 1",
        "kill -SEGV $$",
        "sleep 600",
        r#"echo "<testsuite><testcase" > "$GFXBOARD_RESULTS_DIR/cut.xml""#,
        r#"echo Aborted > "$GFXBOARD_RESULTS_DIR/b.xml""#,
    ] {
        let run = format!(r#"cp report.xml "$GFXBOARD_RESULTS_DIR"; {ending}"#);
        let run = bench(&run, &format!("silence_timeout = '{SHORT}'")).run(&[]);
        run.assert_results(&[("a", "pass"), ("b", "pass")]);
        assert_eq!(run.state(), ("incomplete", false));
    }
}

#[test]
fn a_case_limit_holds_for_the_whole_command_however_much_it_prints() {
    let run = bench("while sleep 0.1; do echo busy; done", "case_timeout = '1s'").run(&[]);
    assert_eq!(run.text("/gaps/0"), "The command was stopped at its limit of 1s.");
}

#[test]
fn a_selection_keeps_only_its_own_results() {
    bench(r#"cp report.xml "$GFXBOARD_RESULTS_DIR""#, "").run(&["--test", "b"]).assert_results(&[("b", "pass")]);
}
