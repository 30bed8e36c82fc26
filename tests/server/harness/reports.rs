//! Small reports for tests that are about what happens after reading. `tests/reports` runs the real tools.

use std::collections::BTreeMap;
use std::fmt::Write;

pub fn commit(number: u32) -> String {
    format!("{number:08x}").repeat(5)
}

/// A DejaGnu summary of lines such as `PASS: a.exp: x`.
pub fn sum(lines: &[impl AsRef<str>]) -> String {
    let mut text =
        "Native configuration is x86_64-pc-linux-gnu\n\n\t\t=== gdb tests ===\n\nRunning target unix\n".to_owned();
    let mut totals = BTreeMap::<_, u32>::new();
    for line in lines.iter().map(AsRef::as_ref) {
        writeln!(text, "{line}").unwrap();
        let total = match line.split(':').next().unwrap() {
            "PASS" => "expected passes",
            "FAIL" => "unexpected failures",
            "XFAIL" => "expected failures",
            "UNRESOLVED" => "unresolved testcases",
            "UNSUPPORTED" => "unsupported tests",
            other => panic!("{other} is not a verdict that this helper knows"),
        };
        *totals.entry(total).or_default() += 1;
    }
    text.push_str("\n\t\t=== gdb Summary ===\n\n");
    for (total, count) in totals {
        writeln!(text, "# of {total}\t\t{count}").unwrap();
    }
    text
}

/// A GoogleTest report of the suite `Wave`, from each test's name and its failure's message, if it has one.
pub fn gtest_xml(tests: &[(&str, Option<&str>)]) -> String {
    let (count, failures) = (tests.len(), tests.iter().filter(|(_, failure)| failure.is_some()).count());
    let totals = format!(r#"tests="{count}" failures="{failures}" disabled="0" errors="0" time="0.1""#);
    let mut text =
        format!(r#"<?xml version="1.0"?><testsuites {totals} name="AllTests"><testsuite name="Wave" {totals}>"#);
    for (name, failure) in tests {
        let name = quick_xml::escape::escape(*name);
        let ran = r#"status="run" result="completed" time="0.012" timestamp="2026-05-04T12:00:00.000""#;
        write!(text, r#"<testcase name="{name}" file="wave.cpp" line="7" {ran} classname="Wave">"#).unwrap();
        if let Some(message) = failure {
            write!(text, r#"<failure message="" type=""><![CDATA[wave.cpp:9{}{message}]]></failure>"#, '\n').unwrap();
        }
        text.push_str("</testcase>");
    }
    text + "</testsuite></testsuites>"
}

/// A native report with one letter for each of the tests `t0`, `t1` and so on.
///
/// `.` passes, `F` and `G` fail in two ways, `C` crashes, `~` is flaky, `s` skips, `!` did not run and `_` is absent.
pub fn letters(letters: &str) -> String {
    let result = |(index, letter)| {
        let (outcome, kind, message) = match letter {
            '.' => ("pass", None, String::new()),
            'F' => ("fail", Some("assertion"), format!("lane differs at 0x7f00{index:08x}")),
            'G' => ("fail", Some("assertion"), "hipErrorNoDevice".to_owned()),
            'C' => ("fail", Some("crash"), String::new()),
            '~' => ("flaky", None, String::new()),
            's' => ("skip", None, format!("needs {} GPUs", 2 + index / 2)),
            '!' => ("not_run", None, String::new()),
            '_' => return None,
            other => panic!("{other} stands for no outcome"),
        };
        Some(serde_json::json!({"test": format!("t{index}"), "outcome": outcome, "kind": kind, "message": message}))
    };
    serde_json::json!({"gfxboard": 1, "results": letters.char_indices().filter_map(result).collect::<Vec<_>>()})
        .to_string()
}
