//! Large and hostile input, read by the agent under a cap on its memory.

use std::fmt::Write;

use gfxboard::report::limits;

use crate::reading::{detail, parse};
use crate::scratch::{Ended, Scratch};

/// Pipes what `script` prints into `inspect`, which may allocate `mebibytes`. `fill N C` prints N MiB of a character.
fn inspect(mebibytes: usize, script: &str) -> Ended {
    Scratch::new().run(&format!(
        r#"fill() {{ head -c "$1"M /dev/zero | tr '\0' "$2"; }}
        {{ {script}; }} | {{ ulimit -d {}; "$AGENT" inspect -; }}"#,
        mebibytes << 10
    ))
}

#[track_caller]
fn assert_refused(ended: &Ended, cause: &str) {
    assert!(ended.code == 2 && ended.stderr.contains(cause), "{ended:?}");
}

#[track_caller]
fn assert_read(ended: &Ended, conclusion: &str) {
    assert!(ended.code < 2 && ended.stdout.ends_with(&format!("{conclusion}\n")), "{ended:?}");
}

fn summary_of(results: usize) -> String {
    format!(
        r"echo 'Test run by ci'; seq -f 'PASS: a.exp: check %.0f' {results}; printf '=== a Summary ===\n# of expected passes {results}\n'"
    )
}

#[test]
fn as_many_results_as_the_limit_are_read_and_one_more_is_refused() {
    const { assert!(limits::RESULTS >= 2_000_000) };
    assert_read(&inspect(512, &summary_of(limits::RESULTS)), &format!("passed: {} pass", limits::RESULTS));
    assert_refused(&inspect(512, &summary_of(limits::RESULTS + 1)), "results. Split the suite");
}

#[test]
fn a_gibibyte_on_one_line_is_read() {
    let script = r"printf '[==========] Running 1 test\n[ RUN      ] A.B\n'; head -c 1G /dev/zero
        printf '[       OK ] A.B (1 ms)\n[  PASSED  ] 1 test.\n'";
    assert_read(&inspect(32, script), "passed: 1 pass");
}

#[test]
fn a_compression_bomb_is_refused() {
    let scratch = Scratch::new();
    scratch.write("bomb.zst", zstd::encode_all(&*vec![0; 16 << 20], 1).unwrap().repeat(4096));
    assert_refused(&scratch.run(r#"ulimit -d 32768; "$AGENT" inspect bomb.zst"#), "bomb.zst is past a limit");
}

#[test]
fn one_tests_output_may_be_larger_than_memory() {
    for (before, after) in [
        (r#"<testsuite><testcase name="a"><failure>"#, "</failure></testcase></testsuite>"),
        (r#"<testsuite><testcase name="a"><failure><![CDATA["#, "]]></failure></testcase></testsuite>"),
        (r#"{"__version__": [1], "tests": [{"name": "a", "code": "FAIL", "output": ""#, r#""}]}"#),
    ] {
        assert_read(
            &inspect(32, &format!("printf '%s' '{before}'; fill 64 x; printf '%s' '{after}'")),
            "failed: 1 fail",
        );
    }
}

#[test]
fn what_no_tool_writes_is_refused_at_once() {
    for (script, cause) in [
        (r#"printf '<testsuite><testcase name="'; fill 999 x"#, "one XML tag"),
        ("printf '<testsuite><!--'; fill 999 x", "one XML tag"),
        ("yes '<testsuite>'", "levels deep"),
        (r#"printf '<testsuite><testcase name="a"><failure>'; yes '<a>'"#, "levels deep"),
        (r#"printf '{"__version__": '; fill 999 '['"#, "levels deep"),
        (r"printf 'Test run by ci\nPASS: '; fill 1 x", "a name may be"),
        (r#"printf '<testsuite><testcase name="'; fill 1 x; printf '"/>'"#, "a name may be"),
        (
            r#"printf '{"gfxboard": 1, "results": [{"test": "a", "attempts": ['; yes "{\"outcome\": \"pass\", \"output\": \"$(printf %0999d 0)\"},""#,
            "one XML tag or JSON result",
        ),
        ("yes '<testsuite/>'", "reports. Split the suite"),
        (r#"echo '<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;">]><testsuite name="&d;"/>'"#, "declares entities"),
    ] {
        assert_refused(&inspect(128, script), cause);
    }
}

#[test]
fn past_the_budget_for_text_every_result_is_still_kept() {
    let (failures, output) = (limits::RUN_TEXT_BYTES / limits::OUTPUT_BYTES, "x".repeat(2 * limits::OUTPUT_BYTES));
    let mut xml = String::from("<testsuite>");
    for index in 0..failures {
        write!(xml, r#"<testcase name="{index}"><failure message="why">head{output}tail</failure></testcase>"#)
            .unwrap();
    }
    let report = parse(xml + "</testsuite>");
    assert_eq!(report.results.counts().fail as usize, failures);
    let (first, last) = (detail(&report, "0"), detail(&report, &(failures - 1).to_string()));
    assert!(
        first.output.starts_with("head")
            && first.output.ends_with("tail")
            && first.output.len() <= limits::OUTPUT_BYTES
    );
    assert_eq!((&*last.message, &*last.output), ("why", ""));
}
