use gfxboard::model::RunState;

use crate::reading::{detail, outcomes, parse};

#[test]
fn the_gravest_child_or_the_status_decides() {
    let report = parse(
        r#"<testsuites><testsuite name="outer"><testsuite name="inner">
          <testcase classname="A" name="same" time="1.5"/>
          <testcase classname="A" name="same"><skipped/><failure message="1 &lt; 2">at &#x41;<![CDATA[ <b>]]></failure></testcase>
          <testcase name="errs"><error>no &unknown; device</error></testcase>
          <testcase name="off" status="disabled"/>
          <testcase name="says so" status="failed"/>
          <testcase name="racy"><flakyFailure message="first try"/></testcase>
        </testsuite></testsuite></testsuites>"#,
    );
    let expected =
        ["A.same <<2>>: assertion", "A.same: pass", "errs: error", "off: skip", "racy: flaky", "says so: assertion"];
    assert_eq!(outcomes(&report), expected);
    assert_eq!(report.results.get("A.same").unwrap().duration_ms, Some(1500));
    let failure = detail(&report, "A.same <<2>>");
    assert_eq!((&*failure.message, &*failure.output), ("1 < 2", "at A <b>"));
    assert_eq!(detail(&report, "errs").message, "no &unknown; device");
}

#[test]
fn what_a_suite_says_outside_its_cases_counts() {
    for (suite, state) in [
        (r#"<testsuite><error message="set-up"/><testcase name="a"/></testsuite>"#, RunState::Failed),
        (r#"<testsuite errors="1"><testcase name="a"/></testsuite>"#, RunState::Incomplete),
        (
            r#"<testsuites><testsuite tests="6"/><testsuite><testcase name="a"/></testsuite></testsuites>"#,
            RunState::Incomplete,
        ),
        (r#"<testsuite tests="5"><testcase name="a"/></testsuite>"#, RunState::Incomplete),
        (r#"<testsuite tests="1"><testsuite tests="1"><testcase name="a"/></testsuite></testsuite>"#, RunState::Passed),
        (r#"<testsuite name="pytest" tests="5"><testcase name="has subtests"/></testsuite>"#, RunState::Passed),
        (r#"<testsuite hostname="tbd" tests="5"><testcase name="has assertions"/></testsuite>"#, RunState::Passed),
        (r#"<testsuite tests="0"/>"#, RunState::Empty),
    ] {
        assert_eq!(parse(suite).state(), state, "{suite}");
    }
}

#[test]
fn documents_joined_end_to_end_are_all_read() {
    let document =
        |child| format!(r#"<?xml version="1.0"?><testsuite><testcase name="a">{child}</testcase></testsuite>"#);
    assert_eq!(outcomes(&parse(document("") + &document("<failure/>"))), ["a <<2>>: assertion", "a: pass"]);
}

#[test]
fn remains_after_the_end_leave_a_gap_and_lose_nothing() {
    for remains in ["</testsuite>", r#"<testcase name="b"/></testsuite>"#] {
        let report = parse(format!(r#"<testsuite><testcase name="a"/></testsuite>{remains}"#));
        assert_eq!((report.state(), report.results.len()), (RunState::Incomplete, 1), "{remains}");
    }
}

#[test]
fn text_reads_the_same_wherever_the_buffer_ends() {
    for padding in (65_400..65_540).step_by(3) {
        let blank = " ".repeat(padding);
        let report = parse(format!(
            r#"<testsuite>{blank}<testcase name="a"><failure>é&amp;&#x41;<![CDATA[]]é]]>&lt;</failure></testcase></testsuite>"#
        ));
        assert_eq!(detail(&report, "a").message, "é&A]]é<", "{padding}");
    }
}
