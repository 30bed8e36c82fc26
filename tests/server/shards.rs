//! Shards that arrive in separate uploads make one run.

use futures_util::future::join_all;
use serde_json::json;

use crate::harness::{Board, sum};

on_both_databases!(
    a_run_is_incomplete_until_every_shard_arrives,
    a_rerun_adds_attempts,
    only_shards_of_one_run_join,
    shards_may_arrive_at_once,
    must_run_is_judged_on_the_whole,
);

async fn a_run_is_incomplete_until_every_shard_arrives(board: Board) {
    let first = board.upload("shard=2/2&env=node:a&env=rocm:7", sum(&["PASS: b.exp: x"])).await;
    assert_eq!((&first["state"], &first["gaps"]), (&json!("incomplete"), &json!(["Shard 1 of 2 has not arrived."])));
    assert_eq!(board.results(&first, "").await.len(), 1);

    board.upload("shard=2/2&env=node:a&env=rocm:7", sum(&["PASS: b.exp: x"])).await;
    let whole = board.upload("shard=1/2&env=node:b&env=rocm:7", sum(&["PASS: a.exp: x"])).await;
    assert_eq!((&whole["id"], &whole["revision"], &whole["state"]), (&first["id"], &json!(3), &json!("passed")));
    assert_eq!(whole["environment"], json!({"rocm": "7"}));
    assert_eq!((board.runs().await.len(), board.results(&whole, "").await.len()), (1, 2));
}

async fn a_rerun_adds_attempts(board: Board) {
    board.upload("shard=1/1&exit_code=1", sum(&["FAIL: a.exp: x", "PASS: a.exp: y"])).await;
    let run = board.upload("shard=1/1&attempt=2", sum(&["PASS: a.exp: x", "PASS: a.exp: y"])).await;
    assert_eq!((&run["counts"]["flaky"], &run["counts"]["pass"]), (&json!(1), &json!(1)));
    assert_eq!(board.results(&run, "outcome=flaky").await[0]["attempts"][0]["outcome"], "fail");
}

async fn only_shards_of_one_run_join(board: Board) {
    board.upload("shard=1/2", sum(&["PASS: a.exp: x"])).await;
    for other in ["shard=2/3", "shard=2/2&batch=b", "shard=2/2&pr=7", "shard=2/2&arch=gfx90a", "shard=2/2&commit=beef"]
    {
        assert_eq!(board.upload(other, sum(&["PASS: b.exp: x"])).await["counts"]["pass"], 1, "{other}");
    }
}

async fn shards_may_arrive_at_once(board: Board) {
    let servers = [&board, &board.twin()];
    let queries: Vec<_> = (1..=8).map(|index| format!("shard={index}/8")).collect();
    let send = |(index, query): (usize, _)| servers[index % 2].upload(query, sum(&[format!("PASS: {index}.exp: x")]));
    join_all(queries.iter().map(String::as_str).enumerate().map(send)).await;
    let runs = board.runs().await;
    assert_eq!((runs.len(), &runs[0]["state"], &runs[0]["counts"]["pass"]), (1, &json!("passed"), &json!(8)));
}

async fn must_run_is_judged_on_the_whole(mut board: Board) {
    board.define_suite("gdb", "must_run = ['gpu.exp: *']");
    board.upload("shard=1/2", sum(&["PASS: host.exp: x"])).await;
    assert_eq!(board.upload("shard=2/2", sum(&["PASS: gpu.exp: x"])).await["state"], "passed");
}
