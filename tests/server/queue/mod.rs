//! The queue, with the tests playing the agents over HTTP.

mod access;
mod baselines;
mod claims;
pub mod node;
mod setbacks;
mod triggers;

use serde_json::{Value, json};

use crate::harness::{Answer, Board, PROJECT, commit, eventually};

/// Nothing is ever fetched from it.
const REPOSITORY: &str = "/nonexistent/rccl.git";

/// Gives the project a repository, and the server the suites `host`, `kernel` and `pair`, for 0, 1 and 2 GPUs.
fn prepare(board: &mut Board, options: &[&str]) {
    for (name, gpus) in [("host", 0), ("kernel", 1), ("pair", 2)] {
        let definition = format!("name = '{name}'\ngpus = {gpus}\n[[test]]\nframework = 'junit'\nrun = 'true'\n");
        std::fs::write(board.suites().join(format!("{name}.toml")), definition).unwrap();
    }
    board.admin(&["project", "set", PROJECT, "--repo", REPOSITORY]);
    let has_poll = options.iter().any(|option| option.starts_with("--claim-poll"));
    board.restart_with(&[options, if has_poll { &[] } else { &["--claim-poll=150ms"] }].concat());
}

/// Asks for `kernel` on gfx942 at a commit of main, but for what the changes say.
async fn try_request(board: &Board, changes: Value) -> Answer {
    let mut request = json!({"suite": "kernel", "archs": ["gfx942"], "commit": commit(1), "branch": "main"});
    request.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(changes).unwrap());
    board.post(&format!("/api/v1/projects/{PROJECT}/jobs"), &request).await
}

async fn request(board: &Board, changes: Value) -> i64 {
    try_request(board, changes).await.json(201)["items"][0]["id"].as_i64().unwrap()
}

async fn job(board: &Board, id: i64) -> Value {
    board.get(&format!("/api/v1/jobs/{id}")).await.json(200)
}

async fn jobs(board: &Board) -> Vec<Value> {
    board.list(&format!("/api/v1/projects/{PROJECT}/jobs?limit=7")).await
}

async fn job_in_state(board: &Board, id: i64, state: &str) -> Value {
    eventually(async || Some(job(board, id).await).filter(|job| job["state"] == state)).await
}

#[track_caller]
fn assert_mentions(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{text} lacks {part:?}");
}
