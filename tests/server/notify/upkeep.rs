//! News of the fleet and of the calendar.

use gfxboard::api::fleet::Health;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{NOTHING, listen};
use crate::harness::{Board, PROJECT, Receiver, commit, eventually};
use crate::queue::node::Node;

on_both_databases!(a_stale_arch_and_an_expiring_issue_are_told_once, a_quarantine_is_told_to_those_who_use_the_gpu);

/// The timer's news comes at no moment that a test can tell.
async fn next_events(board: &Board, receiver: &Receiver) -> Vec<String> {
    eventually(async || Some(receiver.events(board, "all").await).filter(|events| !events.is_empty())).await
}

async fn a_stale_arch_and_an_expiring_issue_are_told_once(mut board: Board) {
    let days = |days: i64| Timestamp::now() + SignedDuration::from_hours(24 * days);
    for suite in ["gdb", "unit"] {
        board.push(1, ".", &format!("suite={suite}&ran_at={}", days(-9))).await;
    }
    board.push(1, ".", "arch=gfx90a").await;
    let receiver = listen(&mut board).await;
    assert_eq!(next_events(&board, &receiver).await, ["stale"]);

    for expires_at in [days(20), days(2)] {
        let issue = json!({"suite": "gdb", "test": "t0", "archs": ["gfx9*"], "owner": "us",
            "link": "https://example.org/1", "expires_at": expires_at});
        board.post(&format!("/api/v1/projects/{PROJECT}/known-issues"), &issue).await.json(201);
    }
    assert_eq!(next_events(&board, &receiver).await, ["issue_expiring"]);
    for suite in ["gdb", "unit"] {
        board.push(2, ".", &format!("suite={suite}")).await;
    }
    assert_eq!(next_events(&board, &receiver).await, ["mended"]);
}

async fn a_quarantine_is_told_to_those_who_use_the_gpu(mut board: Board) {
    board.admin(&["project", "set", PROJECT, "--repo", "/nonexistent/rccl.git"]);
    board.admin(&["project", "add", "other"]);
    board.define_suite("kernel", "gpus = 1");
    let receiver = listen(&mut board).await;
    receiver.subscribe(&board, "other", json!({"project": "other"})).await;
    receiver.subscribe(&board, "rdna", json!({"archs": ["gfx11*"]})).await;
    let mut node = Node::join(&board, "n", &["gfx942", "gfx942", "gfx1100"]).await;
    board.queue(&json!({"suite": "kernel", "archs": ["gfx942"], "commit": commit(1)})).await;
    node.pass(&board, &node.await_job(&board).await).await.json(201);

    let quarantined = Health::Quarantined { evidence: "another project's test hung".to_owned() };
    for health in [&quarantined, &quarantined, &Health::Healthy, &quarantined] {
        node.registration.gpus.iter_mut().for_each(|gpu| gpu.health = health.clone());
        node.heartbeat(&board, &[]).await;
    }
    let told = receiver.take(&board, "all").await;
    assert_eq!(told[0].json()["quarantine"], json!({"node": "n", "arch": "gfx942", "gpus": ["gpu0", "gpu1"]}));
    assert!(told.len() == 1 && !told[0].body.contains("hung"));
    for path in ["other", "rdna"] {
        assert_eq!(receiver.events(&board, path).await, NOTHING);
    }
}
