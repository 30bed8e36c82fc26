//! GPUs that break, and tests that break them.

use std::fs;

use serde_json::{Value, json};

use super::{ends, queue, script_suite, serving};
use crate::harness::{Board, FakeGpus, eventually, write_script};

const CTEST: &str = "gpus = 1\n[[test]]\nframework = 'ctest'\nrun = 'ctest'";

/// Waits until the node's first GPU is in this state, and returns its health.
async fn health(board: &Board, node: &str, state: &str) -> Value {
    eventually(async || {
        let health = board.get(&format!("/api/v1/nodes/{node}")).await.json(200)["gpus"][0]["health"].clone();
        (health["state"] == state).then_some(health)
    })
    .await
}

async fn queue_on_gpu(board: &Board) -> Value {
    queue(board, json!({"archs": ["sm_90"]})).await
}

#[tokio::test]
async fn a_hung_gpu_is_quarantined_across_restarts_while_its_job_passes_elsewhere() {
    let (board, _origin) = serving(script_suite("gpus = 1", "kernel"), &[]).await;
    let bad = FakeGpus::new(&board, "bad", 1);
    fs::write(bad.fault(0), "echo 'waiting for the kernel' >&2; sleep 60").unwrap();
    let mut daemon = bad.daemon(&board, &["--probe-timeout=1s"]).await;
    let job = queue_on_gpu(&board).await;
    let evidence = health(&board, "bad", "quarantined").await;
    assert!(evidence["evidence"].as_str().unwrap().contains("before a job, the probe did not end in 1s"), "{evidence}");

    let _good = FakeGpus::new(&board, "good", 1).daemon(&board, &[]).await;
    assert_eq!(board.run_of(&job, "passed").await["environment"]["node"], "good");
    daemon.restart();
    eventually(async || (daemon.log().matches("registered as").count() == 2).then_some(())).await;
    assert_eq!(health(&board, "bad", "quarantined").await, evidence);
}

#[tokio::test]
async fn a_gpu_that_breaks_in_a_job_fails_no_test_and_returns_after_its_reset() {
    let (board, origin) = serving(CTEST.to_owned(), &["--queue-patience=1ms"]).await;
    let breaks_once = r#"mkdir "$FAULTS/once" && echo 'exit 1' >"$FAULTS/$CUDA_VISIBLE_DEVICES"; kernel"#;
    origin.commit("test.sh", breaks_once);
    origin.commit("CTestTestfile.cmake", "add_test(sum sh test.sh)");
    let (gpus, hook) = (FakeGpus::new(&board, "n", 1), board.scratch().join("reset"));
    write_script(&hook, r#"rm "$FAULTS/$GFXBOARD_GPU_ID""#);
    let _daemon = gpus.daemon(&board, &["--probe-interval=50ms", "--reset-hook", hook.to_str().unwrap()]).await;

    let job = queue_on_gpu(&board).await;
    board.run_of(&job, "passed").await;
    assert_eq!(ends(&board.ended(&job).await), ["wedged", "finished"]);
    assert_eq!(board.runs().await.len(), 1);
    health(&board, "n", "healthy").await;
}

#[tokio::test]
async fn a_fault_message_alone_quarantines_nothing() {
    let (board, origin) = serving(CTEST.to_owned(), &[]).await;
    origin.commit("test.sh", "echo 'Memory access fault by GPU node-2 on address 0x7f00' >&2; kill -ABRT $$");
    origin.commit("CTestTestfile.cmake", "add_test(faults sh test.sh)");
    let _daemon = FakeGpus::new(&board, "n", 1).daemon(&board, &[]).await;
    let job = queue_on_gpu(&board).await;
    board.run_of(&job, "failed").await;
    assert!(board.job_log(&job).await.contains("Probing the GPUs after a crash"));
    std::assert_matches!(board.list("/api/v1/nodes/n/events").await[..], []);
}

#[tokio::test]
async fn a_test_that_wedges_two_gpus_is_blamed_and_spares_the_third() {
    let (board, origin) = serving(format!("retries = 1\n{CTEST}"), &[]).await;
    origin.commit("wedge.sh", r#"echo 'kill -ABRT $$' >"$FAULTS/$CUDA_VISIBLE_DEVICES"; exec kernel"#);
    origin
        .commit("CTestTestfile.cmake", "add_test(before kernel)\nadd_test(wedges sh wedge.sh)\nadd_test(after kernel)");
    let mut daemons = Vec::new();
    for node in ["a", "b", "c"] {
        daemons.push(FakeGpus::new(&board, node, 1).daemon(&board, &[]).await);
    }

    let job = queue_on_gpu(&board).await;
    let run = board.run_of(&job, "failed").await;
    assert_eq!(ends(&board.ended(&job).await), ["wedged", "wedged", "finished"]);
    let [blamed] = &board.results(&run, "outcome=fail").await[..] else { panic!("only one test is to blame: {run}") };
    assert!(blamed["test"] == "wedges" && blamed["message"].as_str().unwrap().contains("wedged a GPU"), "{blamed}");
    assert_eq!(run["counts"]["pass"], 2);
    assert_eq!(daemons.iter().filter(|daemon| daemon.log().contains("is quarantined")).count(), 2);
}
