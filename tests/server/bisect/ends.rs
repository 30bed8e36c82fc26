//! Bisections that must blame no commit, or must not start.

use reqwest::Method;
use serde_json::{Value, json};

use super::{ended, jobs, project, report, scripts, start, try_bisect};
use crate::harness::{Answer, Board, Daemon, Engine, PROJECT};

#[tokio::test]
async fn a_good_end_that_fails_now_shows_what_changed_in_the_environment() {
    let mut board = Board::start(Engine::Sqlite).await;
    let commits = project(&mut board, 8, |_| scripts(true, false)).commits;
    let _daemon = Daemon::start(&board, "n", &[]).await;
    let bisect = ended(&board, &start(&board, &commits).await, "environment_changed").await;

    assert_eq!((&bisect["culprit"], jobs(&board).await.len()), (&Value::Null, 2));
    let rocm = bisect["shifts"].as_array().unwrap().iter().find(|shift| shift["key"] == "rocm").unwrap();
    assert_eq!(rocm["from"], "7.1");
    assert!(board.get(bisect["url"].as_str().unwrap()).await.text(200).contains("<td>7.1</td>"));
}

#[tokio::test]
async fn a_last_pass_that_the_repository_lacks_ends_it_with_the_reason() {
    let mut board = Board::start(Engine::Sqlite).await;
    let commits = project(&mut board, 1, |_| scripts(true, false)).commits;
    let _daemon = Daemon::start(&board, "n", &[]).await;
    let ends = [crate::harness::commit(9), commits[1].clone()];
    let bisect = ended(&board, &start(&board, &ends).await, "inconclusive").await;
    assert!(bisect["summary"].as_str().unwrap().contains("could not list the commits"), "{bisect}");
    assert!(board.job_log(&jobs(&board).await[0]).await.contains("They cannot be listed"));
}

#[tokio::test]
async fn only_an_admin_starts_one_and_only_where_a_commit_can_be_to_blame() {
    let mut board = Board::start(Engine::Sqlite).await;
    let commits = project(&mut board, 1, |_| scripts(true, true)).commits;
    let refuses = async |query: &str, test, words| {
        report(&board, &commits[0], "..F", query).await;
        try_bisect(&board, &report(&board, &commits[1], "F.F", query).await, test).await.assert_problem(422, words);
    };
    refuses("tag=product:installed", "t0", "installed product").await;
    refuses("pr=7", "t0", "not a branch run").await;
    refuses("tag=a:1", "t1", "no test of that name fails").await;
    refuses("tag=a:2", "t2", "has not passed").await;
    std::assert_matches!(jobs(&board).await[..], []);

    report(&board, &commits[0], "..", "").await;
    let bad = report(&board, &commits[1], "F.", "").await;
    let page = board.get(&format!("/p/{PROJECT}/test?suite=s&test=t0&run={}", bad["id"])).await.text(200);
    let action = format!("/runs/{}/bisect", bad["id"]);
    assert!(page.contains(&action));
    let press =
        async |token: &str| Answer::to(board.anonymous(Method::POST, &action).bearer_auth(token).body("test=t0")).await;
    assert_eq!(press(&board.token(&["--role", "upload"])).await.status, 403);
    assert_eq!(press(&board.token).await.header("location"), "/bisects/1");

    board.admin(&["project", "add", "other"]);
    let outsider = board.token(&["--role", "admin", "--project", "other"]);
    let peek = board.anonymous(Method::GET, "/api/v1/bisects/1").bearer_auth(outsider);
    Answer::to(peek).await.assert_problem(404, "no bisection 1");

    board.post(&format!("/api/v1/jobs/{}/cancel", jobs(&board).await[0]["id"]), &json!({})).await.json(200);
    ended(&board, &json!({"id": 1}), "cancelled").await;
}
