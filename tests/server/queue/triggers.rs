//! What starts jobs: pushes, nights and buttons.

use reqwest::Method;
use serde_json::{Value, json};

use super::node::Node;
use super::{assert_mentions, eventually, jobs, prepare, request};
use crate::harness::{Answer, Board, PROJECT, Repository, gtest_xml};

on_both_databases!(
    each_push_to_a_watched_branch_is_queued_once,
    a_night_is_queued_once,
    a_bad_plan_changes_nothing_and_a_lost_repository_is_shown,
    the_pages_run_cancel_retry_rerun_and_drain,
);

fn repository(board: &Board) -> (Repository, String) {
    let repository = Repository::init(&board.scratch().join("origin"));
    board.admin(&["project", "set", PROJECT, "--repo", repository.0.to_str().unwrap()]);
    let commit = repository.commit("a", "1");
    (repository, commit)
}

async fn change(board: &Board, changes: Value) -> Answer {
    let request = board.anonymous(Method::PATCH, &format!("/api/v1/projects/{PROJECT}/settings"));
    Answer::to(request.bearer_auth(&board.token).json(&changes)).await
}

/// Waits for a number of jobs, and cancels them so that an equal one would show as a further job.
async fn summaries(board: &Board, count: usize) -> Vec<String> {
    let mut summaries = Vec::new();
    for job in eventually(async || Some(jobs(board).await).filter(|jobs| jobs.len() >= count)).await.iter().rev() {
        board.post(&format!("/api/v1/jobs/{}/cancel", job["id"]), &json!({})).await.json(200);
        summaries.push(
            ["requested_by", "suite", "arch", "branch", "commit"].map(|key| job[key].as_str().unwrap()).join(" "),
        );
    }
    summaries
}

async fn each_push_to_a_watched_branch_is_queued_once(mut board: Board) {
    prepare(&mut board, &["--watch-interval=50ms"]);
    let (_twin, (repository, first)) = (board.twin(), repository(&board));
    let plan = "\u{feff}branches = ['main', 'release/*']\r\n[[run]]\r\nsuite = 'kernel'\r\narchs = ['gfx942']\r\n\
                [[run]]\r\nsuite = 'host'\r\non = ['pull_request']\r\n";
    let file = board.scratch().join("plan.toml");
    std::fs::write(&file, plan).unwrap();
    board.admin(&[
        "project",
        "set",
        PROJECT,
        "--plan",
        file.to_str().unwrap(),
        "--suites",
        board.suites().to_str().unwrap(),
    ]);
    assert!(board.admin(&["project", "show", PROJECT]).contains(r#"branches = ["main", "release/*"]"#));
    summaries(&board, 1).await;

    repository.git(&["branch", "experiment"]);
    repository.git(&["branch", "release/7"]);
    summaries(&board, 2).await;
    board.restart();
    let second = repository.commit("a", "2");
    let expected = [("main", &first), ("release/7", &first), ("main", &second)];
    assert_eq!(
        summaries(&board, 3).await,
        expected.map(|(branch, commit)| format!("push kernel gfx942 {branch} {commit}"))
    );
}

async fn a_night_is_queued_once(mut board: Board) {
    prepare(&mut board, &["--watch-interval=50ms"]);
    let (_twin, (repository, first)) = (board.twin(), repository(&board));
    let runs = json!([{"suite": "pair", "archs": ["gfx950"], "on": ["nightly"]}, {"suite": "host"}]);
    // A night that began before the plan was stored does not count, so a slow machine needs a later one.
    eventually(async || {
        let at = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(500);
        change(&board, json!({"plan": {"nightly_at": at.strftime("%T%.f").to_string(), "run": runs}})).await.json(200);
        (jiff::Timestamp::now() < at).then_some(())
    })
    .await;
    summaries(&board, 2).await;
    let second = repository.commit("a", "2");
    let expected = [("push host cpu", &first), ("nightly pair gfx950", &first), ("push host cpu", &second)];
    assert_eq!(summaries(&board, 3).await, expected.map(|(what, commit)| format!("{what} main {commit}")));
}

async fn a_bad_plan_changes_nothing_and_a_lost_repository_is_shown(mut board: Board) {
    prepare(&mut board, &["--watch-interval=50ms"]);
    let plan = |run| json!({"public": true, "plan": {"run": [run]}});
    change(&board, plan(json!({"suite": "kernel"}))).await.assert_problem(400, "`archs`");
    change(&board, plan(json!({"suite": "host", "on": ["merge"]}))).await.assert_problem(400, "plan.run[0].on[0]");
    assert_eq!(board.ask("settings").await["public"], false);

    change(&board, plan(json!({"suite": "host"}))).await.json(200);
    let trouble =
        eventually(async || Some(board.ask("settings").await["trouble"].clone()).filter(Value::is_string)).await;
    assert_mentions(&trouble, "/nonexistent/rccl.git");
    let page = format!("/p/{PROJECT}/queue");
    assert!(board.get(&page).await.text(200).contains("nonexistent"));
    assert!(!Answer::to(board.anonymous(Method::GET, &page)).await.text(200).contains("nonexistent"));

    repository(&board);
    summaries(&board, 1).await;
    assert_eq!(board.ask("settings").await["trouble"], Value::Null);
}

async fn the_pages_run_cancel_retry_rerun_and_drain(mut board: Board) {
    prepare(&mut board, &[]);
    let (_repository, tip) = repository(&board);
    let node = Node::join(&board, "a", &["gfx942", "gfx90a"]).await;
    let submit = async |action: &str, fields: &str| {
        Answer::to(board.anonymous(Method::POST, action).bearer_auth(&board.token).body(fields.to_owned())).await
    };
    let press = async |page: &str, action: &str, fields: &str| {
        let text = board.get(page).await.text(200);
        assert!(text.contains(&format!("action=\"{action}\"")), "{text}");
        submit(action, fields).await.header("location").to_owned()
    };
    let queue = format!("/p/{PROJECT}/queue");
    let first = press(&queue, &queue, "suite=kernel&archs=gfx942&branch=&commit=").await;
    assert!(board.get("/queue").await.text(200).contains("waiting for a free gfx942 GPU"));
    press(&first, &format!("{first}/cancel"), "").await;
    let second = press(&first, &format!("{first}/retry"), "").await;
    let assignment = node.claim(&board).await.unwrap();
    assert_eq!((format!("/jobs/{}", assignment.job), assignment.source.commit.to_string()), (second.clone(), tip));
    assert!(board.get("/nodes").await.text(200).contains(&second));
    let run = node.report(&board, assignment.lease, "arch=gfx942", Some("wrong")).await.json(201)["id"].clone();

    let (test, rerun) =
        (format!("/p/{PROJECT}/test?suite=kernel&test=Wave.Sum&run={run}"), format!("/runs/{run}/rerun"));
    assert!(submit(&rerun, "test=Wave.Sum&arch=gfx950").await.text(422).contains("No node has a gfx950 GPU"));
    press(&test, &rerun, "test=Wave.Sum&repeat=20&arch=gfx90a").await;
    let probe = node.claim(&board).await.unwrap();
    assert_eq!((probe.tests[0].to_string().as_str(), probe.repeat), ("Wave.Sum", 20));
    let run = node.pass(&board, &probe).await.json(201);
    assert_eq!([&run["purpose"], &run["scope"], &run["arch"]], ["probe", "selection", "gfx90a"]);

    let uploaded = board.upload("suite=kernel&pr=7", gtest_xml(&[("Sum", None)])).await;
    let refused = board.post(&format!("/api/v1/runs/{}/rerun", uploaded["id"]), &json!({"test": "Wave.Sum"})).await;
    refused.assert_problem(422, "untrusted");

    press("/nodes/a", "/nodes/a/drain", "").await;
    request(&board, json!({})).await;
    assert!(node.claim(&board).await.is_none());
    assert!(submit("/nodes/a/forget", "").await.text(409).contains("stop its daemon"));
    press("/nodes/a", "/nodes/a/resume", "").await;
    assert!(node.claim(&board).await.is_some());
}
