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
