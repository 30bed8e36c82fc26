//! Lost nodes, broken GPUs and outages: each job still ends with one run, and none turns green.

use serde_json::{Value, json};

use super::node::Node;
use super::{assert_mentions, eventually, job, job_in_state, prepare, request};
use crate::harness::{Board, commit, gtest_xml};

on_both_databases!(
    a_lost_lease_cannot_overwrite_the_retry,
    a_result_outlasts_its_lease_and_the_server,
    a_node_that_comes_back_keeps_its_job,
    a_job_that_keeps_failing_moves_on_and_then_ends,
    a_test_that_wedges_two_gpus_is_left_out,
    a_job_that_no_node_can_take_ends_and_hides_the_last_pass,
);

fn ends(job: &Value) -> Vec<&str> {
    job["tries"].as_array().unwrap().iter().map(|one| one["end"].as_str().unwrap_or("open")).collect()
}

async fn a_lost_lease_cannot_overwrite_the_retry(mut board: Board) {
    prepare(&mut board, &["--lease=400ms"]);
    let (a, b) = (Node::join(&board, "a", &["gfx942"]).await, Node::join(&board, "b", &["gfx942"]).await);
    let id = request(&board, json!({})).await;
    let (lost, retry) = (a.await_job(&board).await, b.await_job(&board).await);
    b.report(&board, retry.lease, "arch=gfx942", Some("wrong sum")).await.json(201);
    assert_eq!(a.heartbeat(&board, &[lost.lease]).await.stop, [lost.lease]);
    a.pass(&board, &lost).await.assert_problem(410, "has its result already");
    let job = job(&board, id).await;
    assert_eq!((ends(&job), &job["run_state"]), (vec!["lost", "finished"], &json!("failed")));
    assert_eq!((board.runs().await.len(), board.stored_files()), (1, 1));
}

async fn a_result_outlasts_its_lease_and_the_server(mut board: Board) {
    prepare(&mut board, &["--lease=400ms"]);
    let (a, b) = (Node::join(&board, "a", &["gfx942"]).await, Node::join(&board, "b", &["gfx942"]).await);
    let id = request(&board, json!({})).await;
    let (first, second) = (a.await_job(&board).await, b.await_job(&board).await);
    board.restart();
    a.pass(&board, &first).await.json(201);
    assert_eq!(b.heartbeat(&board, &[second.lease]).await.stop, [second.lease]);
    b.pass(&board, &second).await.assert_problem(410, "has its result already");
    assert_eq!(job(&board, id).await["run_state"], "passed");
    assert_eq!(board.runs().await.len(), 1);
}

async fn a_node_that_comes_back_keeps_its_job(mut board: Board) {
    prepare(&mut board, &["--lease=1s"]);
    let mut node = Node::join(&board, "a", &["gfx942"]).await;
    let id = request(&board, json!({})).await;
    let lease = node.await_job(&board).await.lease;
    job_in_state(&board, id, "waiting").await;
    eventually(async || {
        std::assert_matches!(node.heartbeat(&board, &[lease]).await.stop[..], []);
        (ends(&job(&board, id).await) == ["open"]).then_some(())
    })
    .await;

    node.register(&board).await;
    assert_eq!(ends(&job(&board, id).await), ["lost"], "a restarted daemon that no longer holds the lease");
}

async fn a_job_that_keeps_failing_moves_on_and_then_ends(mut board: Board) {
    prepare(&mut board, &["--max-tries=2"]);
    let [a, b, c] = [
        Node::join(&board, "a", &["gfx942"]).await,
        Node::join(&board, "b", &["gfx942"]).await,
        Node::join(&board, "c", &["gfx942"]).await,
    ];
    let id = request(&board, json!({})).await;
    let failed = a.claim(&board).await.unwrap();
    for _ in 0..2 {
        a.release(&board, failed.lease, "infra_error", &[]).await.text(204);
    }
    assert!(a.claim(&board).await.is_none());
    a.pass(&board, &failed).await.assert_problem(410, "given back");
    b.release(&board, b.claim(&board).await.unwrap().lease, "returned", &[]).await.text(204);
    std::assert_matches!(board.runs().await[..], []);
    c.release(&board, c.claim(&board).await.unwrap().lease, "infra_error", &[]).await.text(204);

    let ended = job(&board, id).await;
    assert_eq!(ends(&ended), ["infra_error", "returned", "infra_error"]);
    assert_eq!([&ended["state"], &ended["run_state"]], ["abandoned", "infra_error"]);
    assert_mentions(&board.runs().await[0]["aborted"]["message"], "on c: the disk is <full>");
    board.post(&format!("/api/v1/jobs/{id}/cancel"), &json!({})).await.assert_problem(409, "has ended");
    let again = board.post(&format!("/api/v1/jobs/{id}/retry"), &json!({})).await.json(201);
    assert_eq!(again["id"], a.claim(&board).await.unwrap().job.0);
}

async fn a_test_that_wedges_two_gpus_is_left_out(mut board: Board) {
    prepare(&mut board, &["--max-tries=2"]);
    let mut nodes = Vec::new();
    for name in ["a", "b", "c"] {
        nodes.push(Node::join(&board, name, &["gfx942"]).await);
    }
    request(&board, json!({})).await;
    for (node, bystander) in nodes.iter().zip(["Wave.A", "Wave.B"]) {
        let assignment = node.claim(&board).await.unwrap();
        std::assert_matches!(assignment.leave_out[..], []);
        node.release(&board, assignment.lease, "wedged", &["Wave.Hang", bystander]).await.text(204);
    }
    assert_eq!(nodes[2].claim(&board).await.unwrap().leave_out, ["Wave.Hang"]);
}

async fn a_job_that_no_node_can_take_ends_and_hides_the_last_pass(mut board: Board) {
    prepare(&mut board, &["--lease=300ms", "--queue-deadline=200ms"]);
    board.define_suite("probed", "gpus = 1\nprobe = [{ name = 'CC', run = 'echo clang', tag = 'compiler' }]");
    board.upload("suite=probed&tag=compiler:clang", gtest_xml(&[("Sum", None)])).await;
    let _twin = board.twin();
    let id = request(&board, json!({"suite": "probed", "commit": commit(2)})).await;
    assert_mentions(&job_in_state(&board, id, "expired").await["reason"], "no node takes this project's jobs");
    let cells = board.ask("matrix").await["items"].as_array().unwrap().clone();
    assert_eq!(cells.iter().map(|cell| &cell["state"]).collect::<Vec<_>>(), ["infra_error"]);
    assert_eq!(board.runs().await.len(), 2);
}
