//! Workflows and people whom GitHub vouches for, and the check of the configuration.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_has, of_pull};
use crate::harness::github::{FakeGitHub, Mode};
use crate::harness::{Answer, Board, Engine, PROJECT, commit, letters, succeed};

on_both_databases!(a_workflows_claims_bound_what_it_uploads, rights_on_github_decide_what_a_person_sees);

async fn a_workflows_claims_bound_what_it_uploads(mut board: Board) {
    let github = FakeGitHub::connect(&mut board, Mode::Token, &[]);
    let token = |mut claims: Value| {
        claims.as_object_mut().unwrap().entry("aud").or_insert(json!(format!("{}/p/{PROJECT}", board.url)));
        github.workflow_token(&claims)
    };
    let send = async |token: String, query: &str| {
        Answer::to(board.upload_request(query).bearer_auth(token).body(letters(".."))).await
    };
    send(token(json!({})), "").await.assert_problem(403, "gfxboard-server github oidc rccl");
    board.admin(&["github", "oidc", PROJECT]);
    send(token(json!({})), "").await.json(201);
    send(token(json!({})), "branch=release").await.assert_problem(403, "only runs of the branch main");
    send(token(json!({"repository_id": "666"})), "").await.assert_problem(403, "may not upload");
    send(token(json!({"aud": "https://example.org/p/rccl"})), "").await.assert_problem(403, "audience");
    for wrong in [json!({"exp": 1000}), json!({"iss": "https://example.org"})] {
        send(token(wrong), "").await.assert_problem(401, "OIDC token");
    }
    let (pull, push) = (token(json!({"event_name": "pull_request", "ref": "refs/pull/7/merge"})), token(json!({})));
    let forged = [push.rsplit_once('.').unwrap().0, pull.rsplit_once('.').unwrap().1].join(".");
    send(forged, "").await.assert_problem(401, "OIDC token");
    send(pull.clone(), &of_pull(7)).await.json(201);
    send(pull.clone(), &of_pull(8)).await.assert_problem(403, "only runs of pull request 7");
    send(pull, "").await.assert_problem(403, "only runs of pull request 7");
    for event in ["pull_request_target", "workflow_run", "issue_comment"] {
        send(token(json!({"event_name": event})), "").await.assert_problem(403, "only pull-request runs");
    }

    std::fs::write(board.scratch().join("run.json"), letters("...")).unwrap();
    let mut agent = board.agent(&["upload", "run.json", "--project", PROJECT, "--suite", "unit", "--branch", "main"]);
    agent.args(["--commit", &commit(2)]).env_remove("GFXBOARD_TOKEN").env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "key");
    succeed(agent.env("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/id-token?api-version=2.0", github.url)));
    assert_eq!(board.runs().await[0]["suite"], "unit");
    board.admin(&["github", "oidc", PROJECT, "--off"]);
    assert_eq!(agent.output().unwrap().status.code(), Some(2));
}

async fn rights_on_github_decide_what_a_person_sees(mut board: Board) {
    let _github = FakeGitHub::connect(&mut board, Mode::App, &[]);
    board.admin(&["project", "add", "other"]);
    let visit = async |method, path: &str, cookie: &str| {
        Answer::to(board.anonymous(method, path).header("cookie", cookie).body("{}")).await
    };
    let cookie = |answer: &Answer, name| {
        let all = answer.headers.get_all("set-cookie").iter().map(|value| value.to_str().unwrap());
        all.filter_map(|cookie| cookie.split(';').next()).find(|pair| pair.starts_with(name)).unwrap().to_owned()
    };
    assert_has(&visit(Method::GET, "/p/rccl", "").await.text(401), "/sign-in/github?next=%2Fp%2Frccl");
    for (login, reads, changes) in [("stranger", 404, 404), ("writer", 200, 403), ("maintainer", 200, 200)] {
        let away = visit(Method::GET, "/sign-in/github?next=/p/rccl", "").await;
        let asked = url::Url::parse(away.header("location")).unwrap();
        let asked: HashMap<_, _> = asked.query_pairs().collect();
        let back =
            format!("{}?state={}&code={login}.{}", asked["redirect_uri"], asked["state"], asked["code_challenge"]);
        assert_has(&visit(Method::GET, &back, "").await.text(401), "start again");
        let home = visit(Method::GET, &back, &cookie(&away, "gfxboard_github")).await;
        assert_eq!(home.header("location"), "/p/rccl");

        let session = cookie(&home, "gfxboard_session");
        assert_eq!(visit(Method::GET, "/p/rccl", &session).await.status, reads, "{login}");
        assert_eq!(visit(Method::PATCH, "/api/v1/projects/rccl/settings", &session).await.status, changes, "{login}");
        assert_eq!(visit(Method::GET, "/p/other", &session).await.status, 404, "{login}");
        assert_eq!(visit(Method::GET, "/deliveries", &session).await.status, 403, "{login}");
    }
}

#[tokio::test]
async fn the_check_of_the_configuration_names_what_is_missing() {
    let mut board = Board::start(Engine::Sqlite).await;
    let check = |board: &Board, url: &str| {
        let output = board.command(&["github", "check", "--public-url", url]).output().unwrap();
        format!("{}exit {}", String::from_utf8_lossy(&output.stdout), output.status.code().unwrap())
    };
    assert_has(&check(&board, &board.url), "wrong  there are no credentials");
    let github = FakeGitHub::connect(&mut board, Mode::App, &[]);
    assert_has(&check(&board, "https://board.example.org"), "require `gfxboard/rccl`\nexit 0");
    github.world().lacks_permission = true;
    let report = check(&board, &board.url);
    assert_has(&report, "wrong  the App's webhook is not");
    assert_has(&report, "the App lacks checks: write; add that in its settings, and accept the change\nexit 1");
}

#[tokio::test]
async fn the_composite_actions_step_runs_the_tests_and_uploads_them() {
    let board = Board::start(Engine::Sqlite).await;
    std::fs::write(board.scratch().join("made.json"), letters("..")).unwrap();
    let agent = board.agent(&[]);
    let programs = Path::new(agent.get_program()).parent().unwrap().display();
    let mut step = Command::new("bash");
    step.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/action/upload.sh")).current_dir(board.scratch()).env_clear();
    step.envs(agent.get_envs().filter_map(|(name, value)| Some((name, value?))));
    step.env("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap())).env("RUNNER_TEMP", board.scratch());
    step.env("INPUT_PROJECT", PROJECT).env("INPUT_SUITE", "unit").env("INPUT_REPORTS", "my report.json\n");
    step.env("INPUT_OPTIONS", format!("--commit={}\n--branch=main\n\n --tag=note:$(id) *\r\n", commit(1)));
    succeed(step.env("INPUT_RUN", "cp made.json 'my report.json'"));
    let run = &board.runs().await[0];
    assert_eq!([&run["state"], &run["tags"]["note"]], ["passed", "$(id) *"]);
}
