//! Checks reach GitHub once, whatever befalls it or the server.

use reqwest::Method;
use serde_json::json;

use super::{ROLL_UP, assert_has, deliveries, of_pull, propose, settled};
use crate::harness::github::{FakeGitHub, Mishap, Mode, Webhook};
use crate::harness::{Answer, Board, Engine, commit, eventually, gtest_xml};

on_both_databases!(two_servers_write_each_check_once_through_limits_and_lost_answers, an_outage_is_shown_and_outlasted);

async fn two_servers_write_each_check_once_through_limits_and_lost_answers(mut board: Board) {
    let github = FakeGitHub::connect(&mut board, Mode::App, &[]);
    let twin = board.twin();
    github.world().mishaps.extend([Mishap::Limit, Mishap::LostAnswer, Mishap::LostAnswer]);
    twin.upload(&of_pull(7), gtest_xml(&[("Sum", Some("differs"))])).await;
    github.shows(&commit(7), "gfx942", "failure: 1 new failure on gfx942").await;
    eventually(async || {
        let overview = deliveries(&board).await;
        let is_failing = overview["items"].as_array().unwrap().iter().any(|item| item["kind"] == "github_checks");
        (!is_failing && overview["waiting"] == 0).then_some(())
    })
    .await;
    let world = github.world();
    let written = world.check_runs.iter().map(|run| format!("{} {}", run["name"], run["output"]["annotations_count"]));
    assert_eq!(written.collect::<Vec<_>>(), [r#""gfxboard/rccl" 0"#, r#""gfxboard/rccl/gfx942" 1"#]);
    assert!(world.mishaps.is_empty());
}

async fn an_outage_is_shown_and_outlasted(mut board: Board) {
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    github.world().is_down = true;
    for (tests, arch) in [("..", "arch=gfx90a"), (".F", "arch=gfx942")] {
        propose(&board, 7, tests, arch).await;
    }
    let trouble = async |kind: &str| {
        let items = deliveries(&board).await["items"].take();
        items.as_array().unwrap().iter().find(|item| item["kind"] == kind).cloned()
    };
    let checks = eventually(async || trouble("github_checks").await).await;
    assert_has(checks["error"].as_str().unwrap(), "GitHub answered 503");
    assert_has(&board.get("/deliveries").await.text(200), "GitHub answered 503");
    let reader = board.token(&["--role", "read"]);
    Answer::to(board.anonymous(Method::GET, "/api/v1/deliveries").bearer_auth(reader))
        .await
        .assert_problem(403, "admin");
    let follow = eventually(async || trouble("github_pull_request").await).await;
    let address = format!("/api/v1/deliveries/{}", follow["id"]);
    board.send_json(Method::DELETE, &address, &json!({})).await.text(204);
    board.post(&format!("{address}/retry"), &json!({})).await.assert_problem(404, "no message");

    board.restart();
    github.world().is_down = false;
    board.post(&format!("/api/v1/deliveries/{}/retry", checks["id"]), &json!({})).await;
    github.shows(&commit(7), "gfx942", "failure: 1 new failure on gfx942").await;
    settled(&board).await;
    assert_eq!(github.reading(&commit(7), ROLL_UP), "failure: 1 new failure on gfx942");
    assert_eq!(github.world().statuses.len(), 3, "what was never seen is never sent");
}

#[tokio::test]
async fn a_webhook_needs_its_signature_and_may_be_a_form() {
    let mut board = Board::start(Engine::Sqlite).await;
    let mut webhook = Webhook::new("pull_request", json!({"action": "opened", "pull_request": {"number": 7}}));
    let secret = std::mem::take(&mut webhook.secret);
    webhook.send(&board).await.assert_problem(401, "GFXBOARD_GITHUB_WEBHOOK_SECRET");
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    github.set_pull(7, &commit(7), &commit(1), &["a"]);
    webhook.send(&board).await.assert_problem(401, "signature");
    settled(&board).await;
    assert_eq!(github.reading(&commit(7), ROLL_UP), "nothing");

    (webhook.secret, webhook.body) = (secret, serde_html_form::to_string([("payload", &webhook.body)]).unwrap());
    webhook.send(&board).await.text(202);
    github.shows(&commit(7), ROLL_UP, "pending: Waiting for a run of a whole suite").await;
    Webhook::new("ping", json!({"zen": "x".repeat(3 << 20)})).send(&board).await.text(202);
    "{".clone_into(&mut webhook.body);
    webhook.send(&board).await.assert_problem(400, "not such an event");
}
