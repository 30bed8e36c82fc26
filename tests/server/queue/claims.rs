//! Which node gets which job, and what becomes of its result.

use futures_util::future::join_all;
use gfxboard::api::fleet::{Health, LeaseId};
use serde_json::json;

use super::node::Node;
use super::{REPOSITORY, assert_mentions, eventually, job, jobs, prepare, request, try_request};
use crate::harness::{Board, PROJECT, commit};

on_both_databases!(
    a_job_becomes_one_run_of_what_was_asked_for,
    a_waiting_job_says_why,
    pull_requests_go_first_and_a_new_head_cancels_the_old,
    a_node_keeps_its_gpus_for_a_wide_job,
    two_servers_give_each_job_to_one_node,
    a_live_log_survives_repeats_gaps_and_length,
    a_request_that_cannot_run_queues_nothing,
);

async fn a_job_becomes_one_run_of_what_was_asked_for(mut board: Board) {
    let folder = board.suites().join("helped");
    std::fs::create_dir_all(folder.join("bin")).unwrap();
    let definition = "name = 'helped'\ngpus = 1\nparams.STD.default = '17'\n[[test]]\nframework = 'junit'\nrun = ':'";
    for (name, content) in [("suite.toml", definition), ("bin/go", "echo"), (".env", "secret")] {
        std::fs::write(folder.join(name), content).unwrap();
    }
    prepare(&mut board, &["--claim-poll=50s"]);
    let node = Node::join(&board, "a", &["gfx942"]).await;
    let (lease, asked) = (LeaseId::random(), json!({"suite": "helped", "tags": {"std": "20"}}));
    let (claimed, id) = tokio::join!(node.try_claim(&board, lease, 1), request(&board, asked.clone()));
    let claimed = claimed.json(200);
    assert_eq!((&claimed["job"], &claimed["params"]), (&json!(id), &json!({"STD": "20"})));
    assert_eq!(
        claimed["source"],
        json!({"repository": REPOSITORY, "commit": commit(1), "reference": "refs/heads/main"})
    );
    assert_eq!(claimed["suite"]["definition"], definition);
    let helpers = claimed["suite"]["helpers"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    assert_eq!(helpers.collect::<Vec<_>>(), ["bin/go", "suite.toml"]);
    assert_eq!(node.try_claim(&board, lease, 1).await.json(200), claimed, "a claim whose answer was lost");
    assert_eq!(request(&board, asked).await, id, "an equal request");

    for wrong in ["arch=gfx90a&tag=std:20", "arch=gfx942", "arch=gfx942&tag=std:20&tag=emulator:e"] {
        node.report(&board, lease, wrong, None).await.assert_problem(422, "is for gfx942 std:20");
    }
    let query = format!("arch=gfx942&tag=std:20&env=node:other&branch=release&commit={}", commit(9));
    let run = node.report(&board, lease, &query, None).await.json(201);
    assert_eq!([&run["suite"], &run["branch"], &run["commit"]], ["helped", "main", &commit(1)]);
    assert_eq!([&run["state"], &run["environment"]["node"]], ["passed", "a"]);
    assert_eq!(node.report(&board, lease, &query, None).await.json(200)["id"], run["id"]);
    assert_eq!((board.runs().await.len(), board.stored_files()), (1, 1));
    let job = job(&board, id).await;
    assert_eq!((&job["state"], &job["run"]), (&json!("finished"), &run["id"]));
    node.try_claim(&board, lease, 1).await.assert_problem(410, "new id");
}

async fn a_waiting_job_says_why(mut board: Board) {
    prepare(&mut board, &[]);
    let id = request(&board, json!({"suite": "pair", "pr": 7, "labels": ["xgmi"]})).await;
    let waits = async |node: &mut Node, because: &str| {
        node.register(&board).await;
        assert!(node.claim(&board).await.is_none(), "{because}");
        assert_mentions(&job(&board, id).await["reason"], because);
    };
    let node = &mut Node::new(&board.token(&["--role", "agent"]), "a", &["gfx90a", "gfx90a"]);
    node.registration.abilities.repositories = vec!["https://example.org/*".parse().unwrap()];
    waits(node, "no node takes this project's jobs").await;
    node.registration.abilities.repositories.clear();
    waits(node, "no node has a gfx942 GPU").await;
    node.registration.gpus[0].arch = "gfx942".parse().unwrap();
    waits(node, "has the labels xgmi").await;
    node.registration.abilities.labels = vec!["xgmi".parse().unwrap()];
    waits(node, "takes untrusted work").await;
    node.registration.abilities.untrusted = true;
    waits(node, "no node has 2 gfx942 GPUs").await;
    node.registration.gpus[1].arch = "gfx942".parse().unwrap();
    node.registration.gpus[1].health = Health::Quarantined { evidence: "the kernel hung".to_owned() };
    waits(node, "are quarantined").await;
    node.registration.gpus[1].health = Health::Healthy;
    board.post("/api/v1/nodes/a/drain", &json!({})).await.text(204);
    waits(node, "drained").await;
    assert!(node.heartbeat(&board, &[]).await.drained);
    board.post("/api/v1/nodes/a/resume", &json!({})).await.text(204);
    assert_eq!(job(&board, id).await["reason"], "waiting for 2 free gfx942 GPUs on one node");
    assert_eq!(node.claim(&board).await.unwrap().gpus, 2);

    let events = board.list("/api/v1/nodes/a/events").await;
    let healths: Vec<_> = events.iter().map(|event| &event["health"]).collect();
    assert_eq!(
        healths,
        [&json!({"state": "healthy"}), &json!({"state": "quarantined", "evidence": "the kernel hung"})]
    );
}

async fn pull_requests_go_first_and_a_new_head_cancels_the_old(mut board: Board) {
    prepare(&mut board, &[]);
    let node = Node::join(&board, "a", &["gfx942"]).await;
    let pull = |pr, head| json!({"pr": pr, "commit": commit(head + 100), "head": commit(head), "trust": "trusted"});
    let background = request(&board, json!({"commit": commit(2), "priority": "background"})).await;
    let branch = request(&board, json!({})).await;
    let (old, other) = (request(&board, pull(7, 3)).await, request(&board, pull(8, 4)).await);
    let running = node.claim(&board).await.unwrap();
    assert_eq!(running.job.0, old);

    let new = request(&board, pull(7, 5)).await;
    assert_eq!(node.heartbeat(&board, &[running.lease]).await.stop, [running.lease]);
    node.pass(&board, &running).await.assert_problem(410, "was cancelled");
    let old = job(&board, old).await;
    assert_eq!([&old["state"], &old["run_state"]], ["cancelled", "cancelled"]);
    for expected in [other, new, branch, background] {
        assert_eq!(node.claim(&board).await.unwrap().job.0, expected);
    }
}

async fn a_node_keeps_its_gpus_for_a_wide_job(mut board: Board) {
    prepare(&mut board, &["--queue-patience=1ms"]);
    let (a, b) = (Node::join(&board, "a", &["gfx942"; 2]).await, Node::join(&board, "b", &["gfx942"; 2]).await);
    let wide = request(&board, json!({"suite": "pair"})).await;
    let narrow = request(&board, json!({})).await;
    let host = request(&board, json!({"suite": "host", "archs": []})).await;
    assert_eq!(a.claim_with(&board, 1).await.unwrap().job.0, host);
    assert!(a.claim_with(&board, 1).await.is_none());
    assert_mentions(&job(&board, wide).await["reason"], "a is keeping its GPUs");
    assert_eq!(b.claim_with(&board, 1).await.unwrap().job.0, narrow, "only one node stands idle");
    assert_eq!(a.claim(&board).await.unwrap().job.0, wide);
}

async fn two_servers_give_each_job_to_one_node(mut board: Board) {
    prepare(&mut board, &[]);
    let (twin, token) = (board.twin(), board.token(&["--role", "agent"]));
    let servers = [&board, &twin];
    let working = (0..8).map(async |index| {
        let mut node = Node::new(&token, &format!("n{index}"), &["gfx942"]);
        node.register(&board).await;
        let mut claimed = Vec::new();
        eventually(async || {
            let Some(assignment) = node.claim(servers[index % 2]).await else {
                return (board.runs().await.len() >= 24).then_some(());
            };
            // A result and its repeat arrive at the two servers together.
            let (one, other) = tokio::join!(node.pass(&board, &assignment), node.pass(&twin, &assignment));
            assert_eq!(one.status + other.status, 200 + 201, "{}\n{}", one.body, other.body);
            claimed.push(assignment.job.0);
            None
        })
        .await;
        claimed
    });
    let asking = (0..24).map(|number| request(servers[number as usize % 2], json!({"commit": commit(number)})));
    let (claimed, mut asked) = tokio::join!(join_all(working), join_all(asking));
    let mut claimed = claimed.concat();
    claimed.sort_unstable();
    asked.sort_unstable();
    assert_eq!(claimed, asked);
    assert_eq!(board.runs().await.len(), 24);
    assert!(jobs(&board).await.iter().all(|job| job["tries"].as_array().unwrap().len() == 1));
}

async fn a_live_log_survives_repeats_gaps_and_length(mut board: Board) {
    prepare(&mut board, &[]);
    let (node, id) = (Node::join(&board, "a", &["gfx942"]).await, request(&board, json!({})).await);
    let lease = node.claim(&board).await.unwrap().lease;
    for (offset, text, length) in [(0, "one\n", 4), (0, "one\n", 4), (9, "gap", 4), (2, "e\n\x1b[31m<b>\n", 13)] {
        assert_eq!(node.log(&board, lease, offset, text).await.json(200)["length"], length);
    }
    let twin = board.twin();
    let log = async |query: &str| twin.get(&format!("/api/v1/jobs/{id}/log?{query}")).await;
    assert_eq!(log("offset=4").await.text(200), "\x1b[31m<b>\n");
    log("try=2").await.assert_problem(404, "no try 2");
    let page = twin.get(&format!("/jobs/{id}")).await.text(200);
    assert!(page.contains("data-live") && page.contains(r#"<span class="red">&#60;b&#62;</span>"#), "{page}");

    let chunk = "x".repeat(200_000);
    for number in 0..4 {
        node.log(&board, lease, 13 + number * chunk.len(), &chunk).await.json(200);
    }
    let tail = log("").await;
    assert_eq!((tail.header("log-start"), tail.header("log-end"), tail.body.len()), ("400013", "800013", 400_000));
}

async fn a_request_that_cannot_run_queues_nothing(mut board: Board) {
    prepare(&mut board, &[]);
    let refusals = [
        (json!({"suite": "typo"}), 422, "host, kernel"),
        (json!({"archs": []}), 400, "`archs`"),
        (json!({"archs": ["gfx942", "cpu"]}), 400, "does not run on cpu"),
        (json!({"archs": ["gfx94X"]}), 400, "family"),
        (json!({"suite": "host"}), 400, "always runs on cpu"),
        (json!({"commit": "abc123"}), 400, "whole id"),
        (json!({"commit": null}), 422, "git cannot read the repository"),
        (json!({"ref": "refs/pull/7/head"}), 400, "never makes a branch run"),
        (json!({"ref": "--upload-pack=x"}), 400, "is not a ref"),
        (json!({"head": commit(2)}), 400, "`pr`"),
        (json!({"repeat": 0}), 400, "`repeat`"),
        (json!({"arch": "gfx942"}), 400, "unknown field `arch`"),
    ];
    for (changes, status, mentioning) in refusals {
        try_request(&board, changes).await.assert_problem(status, mentioning);
    }
    board.admin(&["project", "set", PROJECT, "--repo", ""]);
    try_request(&board, json!({})).await.assert_problem(422, "project set rccl --repo");
    std::assert_matches!(jobs(&board).await[..], []);
}
