//! History follows commits, and keeps branches, purposes and variants apart.

use serde_json::{Value, json};

use crate::harness::{Board, PROJECT, commit, sum};

on_both_databases!(
    a_late_run_takes_its_place_by_commit_time,
    ancestry_orders_commits_however_they_arrive,
    only_a_branchs_own_runs_speak_for_it,
    each_variant_has_its_own_cell,
    an_old_run_is_stale,
    lists_page_without_loss,
);

const PASS: [&str; 1] = ["PASS: a.exp: x"];
const FAIL: [&str; 1] = ["FAIL: a.exp: x"];

async fn history(board: &Board, query: &str) -> Vec<Value> {
    board.list(&format!("/api/v1/projects/{PROJECT}/history?suite=gdb&test=a.exp:+x&{query}")).await
}

fn column<'a>(items: &'a [Value], field: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[field].as_str().unwrap()).collect()
}

async fn cells(board: &Board, query: &str) -> Vec<Value> {
    board.ask(&format!("matrix?{query}")).await["items"].as_array().unwrap().clone()
}

async fn a_late_run_takes_its_place_by_commit_time(board: Board) {
    for (number, report) in [(1, PASS), (3, PASS), (2, FAIL)] {
        board
            .upload(&format!("commit={}&committed_at=2026-05-0{number}T12:00:00+02:00", commit(number)), sum(&report))
            .await;
    }
    let history = history(&board, "").await;
    assert_eq!(column(&history, "commit"), [3, 2, 1].map(commit));
    assert_eq!(column(&history, "outcome"), ["pass", "fail", "pass"]);
    assert_eq!(column(&history, "ordered_by"), ["commit_time"; 3]);
    assert_eq!(column(&cells(&board, "").await, "state"), ["passed"]);
}

/// Each commit names only its parent, as from a depth-1 clone, and its date is random or missing.
async fn ancestry_orders_commits_however_they_arrive(board: Board) {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed.into());
        let line: Vec<u32> = (1..=10).map(|number| seed * 100 + number).collect();
        let mut arrivals = line.clone();
        random.shuffle(&mut arrivals);
        for number in arrivals {
            let date = if random.bool() { format!("2026-05-{}T12:00:00Z", random.u8(10..30)) } else { String::new() };
            let query =
                format!("branch=b{seed}&commit={}&parents={}&committed_at={date}", commit(number), commit(number - 1));
            board.upload(&query, sum(&PASS)).await;
        }
        let history = history(&board, &format!("branch=b{seed}")).await;
        assert_eq!(column(&history, "commit"), line.into_iter().rev().map(commit).collect::<Vec<_>>(), "seed {seed}");
        assert_eq!(column(&history, "ordered_by"), ["ancestry"; 10]);
    }
    let closing_a_loop = format!("commit={}&parents={}", commit(0), commit(10));
    board.try_upload(&closing_a_loop, sum(&PASS)).await.assert_problem(400, "its own ancestor");
}

async fn only_a_branchs_own_runs_speak_for_it(board: Board) {
    board.upload("branch=topic", sum(&PASS)).await;
    board.upload("", sum(&FAIL)).await;
    for other in ["pr=7", "purpose=probe", "purpose=merge_queue", "branch=topic"] {
        board.upload(&format!("commit={}&{other}", commit(2)), sum(&PASS)).await;
    }
    assert_eq!(column(&history(&board, "").await, "outcome"), ["fail"]);

    board.upload(&format!("commit={}&scope=selection", commit(2)), sum(&PASS)).await;
    assert_eq!(column(&cells(&board, "").await, "state"), ["failed"]);
    assert_eq!(column(&cells(&board, "branch=topic").await, "state"), ["passed"]);
}

async fn each_variant_has_its_own_cell(board: Board) {
    board.upload("arch=gfx950", sum(&FAIL)).await;
    board.upload("arch=gfx950&tag=emulator:rocjitsu&tag=os:el9", sum(&FAIL)).await;
    board.upload("arch=GFX950&tag=os:el9&tag=emulator:rocjitsu", sum(&PASS)).await;
    let cells = cells(&board, "").await;
    assert_eq!(column(&cells, "state"), ["failed", "passed"]);
    assert_eq!((&cells[0]["tags"], &cells[1]["tags"]["emulator"]), (&json!({}), &json!("rocjitsu")));
}

async fn an_old_run_is_stale(board: Board) {
    board.upload("arch=gfx90a&ran_at=2020-01-01T00:00:00Z", sum(&PASS)).await;
    board.upload("arch=gfx942", sum(&PASS)).await;
    assert_eq!(cells(&board, "").await.iter().map(|cell| &cell["stale"]).collect::<Vec<_>>(), [true, false]);
}

async fn lists_page_without_loss(board: Board) {
    for number in 1..=9 {
        let arch = if number % 2 == 0 { "gfx90a" } else { "gfx942" };
        let report = if number % 3 == 0 { ["PASS: a.exp: other"] } else { PASS };
        board.upload(&format!("arch={arch}&commit={}", commit(number)), sum(&report)).await;
    }
    for limit in [1, 2, 6, 100] {
        assert_eq!(column(&history(&board, &format!("limit={limit}")).await, "commit"), [8, 7, 5, 4, 2, 1].map(commit));
        assert_eq!(
            column(&history(&board, &format!("limit={limit}&arch=gfx90a")).await, "commit"),
            [8, 4, 2].map(commit)
        );
        let runs = board.list(&format!("/api/v1/projects/{PROJECT}/runs?arch=gfx942&limit={limit}")).await;
        assert_eq!(column(&runs, "commit"), [9, 7, 5, 3, 1].map(commit));
    }
    assert_eq!(board.ask("history?suite=gdb&test=a.exp:+x&limit=2").await["items"].as_array().unwrap().len(), 2);
}
