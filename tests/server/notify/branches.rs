//! One message for each change of a branch's state.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{NOTHING, listen};
use crate::harness::{Board, Engine, PROJECT, commit, gtest_xml};

on_both_databases!(one_cause_on_four_archs_is_one_message, late_uploads_and_reruns_change_nothing);

const ARCHS: [&str; 4] = ["gfx90a", "gfx942", "gfx950", "gfx1151"];

async fn one_cause_on_four_archs_is_one_message(mut board: Board) {
    let receiver = listen(&mut board).await;
    receiver.subscribe(&board, "rdna", json!({"archs": ["gfx11*"]})).await;
    receiver.subscribe(&board, "unit", json!({"suites": ["unit"]})).await;
    let names: Vec<_> = (0..500).map(|number| format!("Case{number}")).collect();
    let push = async |number: u32, arch: &str, fails: bool| {
        let message = format!("no kernel image for {arch}");
        let tests: Vec<_> = names.iter().map(|name| (name.as_str(), fails.then_some(message.as_str()))).collect();
        board
            .upload(&format!("arch={arch}&commit={}&parents={}", commit(number), commit(number - 1)), gtest_xml(&tests))
            .await;
    };
    for arch in ARCHS {
        push(1, arch, false).await;
    }
    push(2, ARCHS[0], true).await;
    let told = receiver.take(&board, "all").await;
    let sighting = &told[0].json()["incident"]["sightings"][0];
    assert_eq!((told.len(), &sighting["tests"]["count"], &sighting["last_good"]), (1, &json!(500), &json!(commit(1))));
    assert_eq!(receiver.events(&board, "rdna").await, NOTHING);

    // The others arrive after the message has left.
    for arch in &ARCHS[1..] {
        push(2, arch, true).await;
    }
    push(3, ARCHS[0], true).await;
    assert_eq!(receiver.events(&board, "rdna").await, ["broken"]);
    for arch in &ARCHS[1..] {
        push(4, arch, false).await;
    }
    assert_eq!(receiver.events(&board, "rdna").await, ["mended"]);
    assert_eq!(receiver.events(&board, "all").await, NOTHING);
    push(4, ARCHS[0], false).await;
    assert_eq!(receiver.events(&board, "all").await, ["mended"]);
    assert_eq!(receiver.events(&board, "unit").await, NOTHING);
}

async fn late_uploads_and_reruns_change_nothing(mut board: Board) {
    let receiver = listen(&mut board).await;
    let line = |number: u32| {
        (0..number).rev().map(|parent| format!("&parents={}", commit(parent))).collect::<Vec<_>>().concat()
    };
    let push = async |number: u32, tests: &str, arch: &str| {
        board
            .upload(&format!("arch={arch}&commit={}{}", commit(number), line(number)), crate::harness::letters(tests))
            .await;
        receiver.events(&board, "all").await
    };
    assert_eq!(push(1, "..", "gfx90a").await, NOTHING);
    for (number, tests, expected) in [
        (1, "..", &[][..]),
        (4, "F.", &["broken"]),
        (2, "..", &[]),
        (4, "F.", &[]),
        (4, "..", &[]),
        (6, "..", &["mended"]),
        (5, "FG", &[]),
        (6, "..", &[]),
    ] {
        assert_eq!(push(number, tests, "gfx942").await, expected, "{number} {tests}");
    }
    // A slow arch goes through the same history afterwards.
    assert_eq!(push(4, "F.", "gfx90a").await, NOTHING);
    assert_eq!(push(6, "..", "gfx90a").await, NOTHING);
    // What a rerun saw first is news once the next commit has it too.
    assert_eq!(push(6, ".C", "gfx90a").await, NOTHING);
    assert_eq!(push(7, ".C", "gfx90a").await, ["broken"]);
}

#[tokio::test]
async fn flakes_known_issues_pull_requests_and_topic_branches_tell_nobody() {
    let mut board = Board::start(Engine::Sqlite).await;
    for (number, tests) in (1..).zip(["...", "~..", "...", "~..", "..."]) {
        board.push(number, tests, "").await;
    }
    let receiver = listen(&mut board).await;
    let issue = json!({"suite": "gdb", "test": "t1", "archs": ["*"], "owner": "us", "link": "https://example.org/1",
        "expires_at": Timestamp::now() + SignedDuration::from_hours(24 * 30)});
    board.post(&format!("/api/v1/projects/{PROJECT}/known-issues"), &issue).await.json(201);
    board.propose(5, "..F", "").await;
    board.push(20, "...", "branch=topic").await;
    board.push(21, "..F", "branch=topic").await;
    for (number, tests) in (6..).zip(["FF.", "..."]) {
        board.push(number, tests, "").await;
        assert_eq!(receiver.events(&board, "all").await, NOTHING);
    }
}

#[tokio::test]
async fn each_cause_lost_coverage_and_a_broken_build_have_their_own_messages() {
    let mut board = Board::start(Engine::Sqlite).await;
    let receiver = listen(&mut board).await;
    let events = async || receiver.events(&board, "all").await;
    board.push(1, "....", "").await;
    board.push(2, "FGs.", "").await;
    assert_eq!(events().await, ["broken", "broken", "coverage_lost"]);

    let broken =
        json!({"gfxboard": 1, "aborted": {"kind": "build_failed", "message": "a.h:1: error: no"}, "results": []});
    board.upload(&format!("commit={}&parents={}", commit(3), commit(2)), broken.to_string()).await;
    assert_eq!(events().await, ["broken"]);
    board.push(4, "FGs.", "").await;
    assert_eq!(events().await, ["mended"]);
    // To disable a failing test mends nothing.
    board.push(5, "sG..", "").await;
    let told: Vec<_> = receiver.take(&board, "all").await.iter().map(|it| it.json()["text"].to_string()).collect();
    assert!(told.len() == 2 && told[0].contains("Coverage is back") && told[1].contains("Coverage lost"), "{told:?}");
}
