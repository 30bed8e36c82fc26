//! Checks on a fake GitHub, as contributors, maintainers and operators meet them.

mod delivery;
mod fleet;
mod identity;
mod uploads;

use reqwest::Method;
use serde_json::Value;

use crate::harness::{Board, PROJECT, commit, eventually, letters};

const ROLL_UP: &str = "";

/// Uploads [`letters`] as a run of a pull request on top of commit 1. Its head is the commit with its number.
async fn propose(board: &Board, number: u32, tests: &str, query: &str) -> Value {
    board.upload(&format!("{}&{query}", of_pull(number)), letters(tests)).await
}

fn of_pull(number: u32) -> String {
    format!("pr={number}&commit={}&head={}&base={}", commit(number + 1000), commit(number), commit(1))
}

async fn set_plan(board: &Board, plan: Value) {
    let (address, settings) = (format!("/api/v1/projects/{PROJECT}/settings"), serde_json::json!({"plan": plan}));
    board.send_json(Method::PATCH, &address, &settings).await.json(200);
}

async fn deliveries(board: &Board) -> Value {
    board.get("/api/v1/deliveries").await.json(200)
}

/// Waits until the server has done all that it has been told to.
async fn settled(board: &Board) {
    eventually(async || (deliveries(board).await["waiting"] == 0).then_some(())).await;
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
