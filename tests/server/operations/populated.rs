//! An installation with something of every kind in it, and what it answers.

use std::collections::BTreeMap;

use gfxboard::api::fleet::LeaseId;
use serde_json::{Value, json};

use crate::harness::{Board, PROJECT, Receiver, commit, eventually};
use crate::queue::node::Node;

/// `@` is the project. Among them they read every table but those of GitHub and sessions.
const QUESTIONS: &str = "projects tokens audit deliveries nodes/n1/events @/settings @/runs @/matrix @/timeline \
    @/history?suite=kernel&test=t0 @/suites/kernel/grid @/failures @/flaky @/gaps @/known-issues @/expect-empty \
    @/pulls/7 @/destinations @/bisects jobs/1 jobs/1/log runs/1/results runs/2/results runs/2/findings runs/2/files \
    runs/2/files/2 runs/2/log runs/3/results runs/3/verdict runs/4 runs/4/results runs/5/results";

/// The node `n1`, with a lease that has ended.
pub struct Fleet {
    pub node: Node,
    pub lease: LeaseId,
}

/// Runs 1 to 3 of `kernel` pass, fail and fail on a pull request. Run 4 lacks a shard, and run 5 is job 1's.
pub async fn populate(board: &mut Board, receiver: &Receiver) -> Fleet {
    board.admin(&["project", "set", PROJECT, "--repo", "/nonexistent/rccl.git"]);
    board.admin(&["project", "add", "other", "--public"]);
    board.define_suite("kernel", "gpus = 1");
    board.push(1, ".~s", "suite=kernel&env=rocm:7.2").await;
    let second = format!("suite=kernel&commit={}&parents={}", commit(9), commit(1));
    board.upload_with_log(&second, "F.s", "lane 3 differs\n").await;
    board.propose(1, "F.sG", "suite=kernel").await;
    board.push(1, "..", "suite=sharded&shard=1/2&tag=compiler:clang").await;

    let node = Node::join(board, "n1", &["gfx90a"]).await;
    board.queue(&json!({"suite": "kernel", "archs": ["gfx90a"], "commit": commit(1), "branch": "main"})).await;
    let assignment = node.await_job(board).await;
    node.log(board, assignment.lease, 0, "building\n").await.json(200);
    node.pass(board, &assignment).await.json(201);

    let post = async |path: &str, body: Value| {
        let answer = board.post(&address(path), &body).await;
        assert!(answer.status < 300, "{path}: {}", answer.body);
    };
    post("@/known-issues", known_issue("t2")).await;
    post("@/expect-empty", json!({"suite": "kernel", "archs": ["gfx11*"], "reason": "no matrix cores"})).await;
    post("runs/3/acceptances", json!({"kind": "new_failure", "test": "t3", "reason": "a new golden file"})).await;
    post("runs/2/bisect", json!({"test": "t0"})).await;
    post("bisects/1/cancel", json!({})).await;
    // It hears of nothing but its trial, and refuses that for good.
    receiver.subscribe(board, "moved", json!({"suites": ["none"]})).await;
    post("@/destinations/1/trial", json!({})).await;
    eventually(async || board.get("/api/v1/deliveries").await.json(200)["items"].get(0).cloned()).await;
    Fleet { node, lease: assignment.lease }
}

pub fn known_issue(test: &str) -> Value {
    json!({"suite": "kernel", "test": test, "archs": ["*"], "owner": "ada", "link": "https://example.org/1",
           "expires_at": jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48)})
}

/// What the installation says, with its own address left out.
pub async fn answers(board: &Board) -> BTreeMap<String, Value> {
    eventually(async || (board.get("/api/v1/deliveries").await.json(200)["waiting"] == 0).then_some(())).await;
    let mut answers = BTreeMap::new();
    for path in QUESTIONS.split_whitespace().map(address) {
        let answer = answer(board, &path).await;
        answers.insert(path, answer);
    }
    answers
}

pub async fn assert_answers(board: &Board, before: &BTreeMap<String, Value>) {
    for (path, before) in before {
        let now = answer(board, path).await;
        assert!(now == *before, "{path}:\n{before}\n{now}");
    }
}

pub async fn answer(board: &Board, path: &str) -> Value {
    let text = board.get(path).await.text(200).replace(&board.url, "");
    serde_json::from_str(&text).unwrap_or(Value::String(text))
}

/// New data must fit in with the old: ids go on, the missing shard joins its run, and the old run is a baseline.
pub async fn assert_goes_on(board: &Board) {
    let joined = board.push(1, "__.", "suite=sharded&shard=2/2&tag=compiler:clang").await;
    assert_eq!(json!([joined["id"], joined["state"], joined["counts"]["pass"]]), json!([4, "passed", 3]));
    let mended = board.push(10, "..s.", "suite=kernel").await;
    assert!(mended["id"].as_i64() > Some(5), "{mended}");
    assert!(board.judged(&mended).await.contains("fixed t0"));
}

fn address(path: &str) -> String {
    format!("/api/v1/{}", path.replace('@', &format!("projects/{PROJECT}")))
}
