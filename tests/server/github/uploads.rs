//! Checks for runs that a project's own CI uploads.

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::json;

use super::{ROLL_UP, assert_has, of_pull, propose, set_plan, settled};
use crate::harness::github::{FakeGitHub, Mode};
use crate::harness::{Board, Engine, PROJECT, commit, gtest_xml};

on_both_databases!(a_token_alone_gets_statuses_that_wait_for_every_arch, whatever_changes_a_verdict_changes_the_status);

async fn a_token_alone_gets_statuses_that_wait_for_every_arch(mut board: Board) {
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    for arch in ["arch=gfx90a", "arch=gfx942", "arch=gfx1100&tag=product:installed"] {
        board.push(1, "..F", arch).await;
    }
    propose(&board, 7, "..F", "arch=gfx942").await;
    github.shows(&commit(7), ROLL_UP, "pending: Waiting for gfx90a").await;
    github.shows(&commit(7), "gfx942", "success: Nothing blocks on gfx942").await;
    propose(&board, 7, ".FF", "arch=gfx90a").await;
    github.shows(&commit(7), ROLL_UP, "failure: 1 new failure on gfx90a").await;
    propose(&board, 7, "..F", "arch=gfx90a").await;
    github.shows(&commit(7), ROLL_UP, "success: Failed, then rerun: Nothing blocks on gfx90a, gfx942").await;
    assert_eq!(github.world().statuses[0]["target_url"], format!("{}/p/{PROJECT}/pulls/7", board.url));
    assert_eq!(github.reading(&commit(1007), ROLL_UP), "nothing");

    // What runs only on the branch is not expected once other pull requests show what they get.
    board.push(1, "...", "arch=gfx950").await;
    propose(&board, 8, "...", "arch=gfx942").await;
    github.shows(&commit(8), ROLL_UP, "pending: Waiting for gfx90a").await;
}

async fn whatever_changes_a_verdict_changes_the_status(mut board: Board) {
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    let (head, api) = (commit(7), format!("/api/v1/projects/{PROJECT}"));
    propose(&board, 7, "FF__", "shard=1/2").await;
    github.shows(&head, ROLL_UP, "pending: Waiting for gfx942").await;
    let run = propose(&board, 7, "__F.", "shard=2/2").await;
    github.shows(&head, ROLL_UP, "failure: 3 new failures on gfx942").await;

    board.push(1, "F...", "").await;
    github.shows(&head, ROLL_UP, "failure: 2 new failures on gfx942").await;
    let acceptance = json!({"kind": "new_failure", "test": "t1", "reason": "Meant."});
    board.post(&format!("/api/v1/runs/{}/acceptances", run["id"]), &acceptance).await.json(201);
    github.shows(&head, ROLL_UP, "failure: 1 new failure on gfx942").await;
    let issue = json!({"suite": "gdb", "test": "t2", "archs": ["*"], "owner": "us", "link": "https://example.org/1",
                       "expires_at": Timestamp::now() + SignedDuration::from_hours(1)});
    let issue = board.post(&format!("{api}/known-issues"), &issue).await.json(201);
    github.shows(&head, ROLL_UP, "success: Nothing blocks on gfx942").await;
    board.send_json(Method::DELETE, &format!("{api}/known-issues/{}", issue["id"]), &json!({})).await.json(200);
    github.shows(&head, ROLL_UP, "failure: 1 new failure on gfx942").await;

    propose(&board, 7, ".F", "arch=gfx950&shard=1/1&attempt=1").await;
    propose(&board, 7, "..", "arch=gfx950&shard=1/1&attempt=2").await;
    github.shows(&head, "gfx950", "success: Failed, then rerun: Passed on gfx950").await;

    propose(&board, 7, "ssss", "arch=gfx1100").await;
    github.shows(&head, "gfx1100", "error: Tests did not run in full on gfx1100").await;
    let declaration = json!({"suite": "gdb", "archs": ["gfx11*"], "reason": "Not ported."});
    board.post(&format!("{api}/expect-empty"), &declaration).await.json(201);
    github.shows(&head, "gfx1100", "success: Nothing ran on gfx1100, as expected").await;
}

#[tokio::test]
async fn a_declared_upload_blocks_at_the_deadline_unless_its_paths_are_untouched() {
    let mut board = Board::start(Engine::Sqlite).await;
    let github = FakeGitHub::connect(&mut board, Mode::App, &["--github-deadline=500ms"]);
    set_plan(
        &board,
        json!({"run": [], "upload": [{"suite": "gdb", "archs": ["gfx90a", "gfx942"], "paths": ["gdb/*"]}]}),
    )
    .await;
    github.set_pull(7, &commit(7), &commit(1), &["gdb/amd.c"]);
    propose(&board, 7, "..", "arch=gfx942").await;
    github.shows(&commit(7), ROLL_UP, "action_required: No result arrived in time from gfx90a").await;
    propose(&board, 7, "..", "arch=gfx90a").await;
    github.shows(&commit(7), ROLL_UP, "success: Passed on gfx90a, gfx942").await;

    github.set_pull(8, &commit(8), &commit(1), &["README"]);
    github.announce_pull(&board, 8, "opened").await;
    github.shows(&commit(8), ROLL_UP, "success: Nothing ran: the change touches no suite's paths").await;
    // The same commit, proposed for a branch from which it differs more.
    github.set_pull(9, &commit(8), &commit(0), &["README", "gdb/amd.c"]);
    github.announce_pull(&board, 9, "opened").await;
    github.shows(&commit(8), ROLL_UP, "action_required: No result arrived in time from gfx90a, gfx942").await;
}

#[tokio::test]
async fn five_thousand_failures_fit_stay_text_and_can_be_accepted() {
    let mut board = Board::start(Engine::Sqlite).await;
    let github = FakeGitHub::connect(&mut board, Mode::App, &[]);
    let (head, message) = (commit(7), format!("```\n@ROCm/all <img src=x> {}", "é".repeat(450)));
    let names: Vec<_> = (0..5000).map(|number| format!("@team`[{number}](//example.org)")).collect();
    let tests: Vec<_> =
        (0..).zip(&names).map(|(n, name)| (&**name, Some(if n < 200 { &*message } else { "no" }))).collect();
    board.upload(&of_pull(7), gtest_xml(&tests)).await;

    let summary = github.shows(&head, "gfx942", "failure: 5000 new failures on gfx942").await;
    assert!(summary.starts_with("### New failures\n\n#### `` Wave.@team`["), "{summary}");
    assert_has(&summary, "````text\n");
    assert_has(&summary, " more, which the pages linked here show.\n\n### Suites");
    let output = &github.check_run(&head, "gfx942").unwrap()["output"];
    assert_eq!(output["annotations_count"], 50);
    assert_eq!(
        (&output["annotations"][0]["path"], &output["annotations"][0]["start_line"]),
        (&json!("wave.cpp"), &json!(9))
    );

    // A press accepts only what was on show.
    let stale = github.press(&head, "Accept findings", "maintainer");
    board.upload(&format!("{}&arch=gfx90a", of_pull(7)), gtest_xml(&[("Sum", Some("differs"))])).await;
    stale.send(&board).await.text(202);
    settled(&board).await;
    let summary = github.shows(&head, ROLL_UP, "failure: 5001 new failures on gfx90a, gfx942").await;
    assert_has(&summary, "the findings had changed meanwhile");
    github.press(&head, "Accept findings", "maintainer").send(&board).await.text(202);
    let summary = github.shows(&head, "gfx942", "success: Nothing blocks on gfx942").await;
    assert_has(&summary, "maintainer on GitHub accepted it");
    assert_eq!(github.check_run(&head, "gfx942").unwrap()["output"]["annotations_count"], 0);
}

#[tokio::test]
async fn one_pull_requests_run_does_not_answer_for_anothers_head() {
    let mut board = Board::start(Engine::Sqlite).await;
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    propose(&board, 7, "F", "").await;
    github.shows(&commit(7), ROLL_UP, "failure: 1 new failure on gfx942").await;
    board.upload(&of_pull(7).replace("pr=7", "pr=8"), crate::harness::letters(".")).await;
    settled(&board).await;
    assert_eq!(github.reading(&commit(7), ROLL_UP), "failure: 1 new failure on gfx942");
}

#[tokio::test]
async fn host_tests_do_not_make_a_pass_where_the_required_ones_are_excused() {
    let mut board = Board::start(Engine::Sqlite).await;
    board.define_suite("gdb", "must_run = ['t1']");
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    let declaration = json!({"suite": "gdb", "archs": ["gfx942"], "reason": "Not ported."});
    board.post(&format!("/api/v1/projects/{PROJECT}/expect-empty"), &declaration).await.json(201);
    propose(&board, 7, ".s", "").await;
    github.shows(&commit(7), "gfx942", "success: Nothing ran on gfx942, as expected").await;
}
