//! What `upload` learns from real git repositories and from GitHub Actions' variables.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Board, Engine, PROJECT, Repository, succeed, sum};

/// A pull request from a fork whose branch is `main`, merged as GitHub does onto a base that has moved on.
struct Scene {
    board: Board,
    origin: Repository,
    fork_point: String,
    base: String,
    head: String,
    merge: String,
}

impl Scene {
    async fn new() -> Self {
        let board = Board::start(Engine::Sqlite).await;
        fs::write(board.scratch().join("a.sum"), sum(&["PASS: a.exp: x"])).unwrap();
        let origin = Repository::init(&board.scratch().join("origin"));
        let fork_point = origin.commit("a", "1");
        let base = origin.commit("a", "2");
        origin.git(&["checkout", "-b", "fork", &fork_point]);
        let head = origin.commit("b", "1");
        origin.git(&["checkout", "-b", "merged", "main"]);
        origin.git(&["merge", "--no-edit", "fork"]);
        let merge = origin.git(&["rev-parse", "HEAD"]);
        origin.git(&["checkout", "main"]);
        Self { board, origin, fork_point, base, head, merge }
    }

    fn upload(&self, checkout: &Repository) -> Command {
        let mut agent = self.board.agent(&["upload", "../a.sum", "--json", "--project", PROJECT, "--suite", "s"]);
        agent.current_dir(&checkout.0);
        agent
    }

    fn in_actions(&self, checked_out: &str, event: &str, sha: &str, reference: &str, payload: &Value) -> Command {
        let folder = tempfile::tempdir_in(self.board.scratch()).unwrap().keep();
        let mut agent = self.upload(&self.origin.shallow_clone(checked_out, &folder));
        fs::write(folder.join("event.json"), payload.to_string()).unwrap();
        agent.envs([
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_EVENT_NAME", event),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_SHA", sha),
            ("GITHUB_REF", reference),
            ("GITHUB_HEAD_REF", if event.starts_with("pull") { "main" } else { "" }),
            ("GITHUB_SERVER_URL", "https://github.com"),
            ("GITHUB_REPOSITORY", "example/rccl"),
            ("GITHUB_RUN_ID", "42"),
            ("GITHUB_RUN_ATTEMPT", "1"),
        ]);
        agent
    }

    fn pull_request(&self) -> Value {
        json!({"pull_request": {"number": 7, "head": {"sha": self.head}, "base": {"sha": self.fork_point}}})
    }
}

fn stored(agent: &mut Command) -> Value {
    serde_json::from_str(&succeed(agent)).unwrap()
}

#[tokio::test]
async fn a_checkout_names_its_commit_branch_and_ancestors() {
    let scene = Scene::new().await;
    let newer = stored(&mut scene.upload(&scene.origin));
    assert_eq!((&newer["commit"], &newer["branch"]), (&json!(scene.base), &json!("main")));
    stored(scene.upload(&scene.origin).args(["--commit", "HEAD~"]));

    let history = scene.board.ask("history?suite=s&test=a.exp:+x").await;
    assert_eq!(
        (&history["items"][1]["commit"], &history["items"][1]["ordered_by"]),
        (&json!(scene.fork_point), &json!("ancestry"))
    );
    let off_branch = scene.upload(&scene.origin).args(["--commit", "fork"]).output().unwrap();
    assert!(String::from_utf8_lossy(&off_branch.stderr).contains("give --branch"));
    assert_eq!(scene.board.runs().await[0]["purpose"], "probe");
}

#[tokio::test]
async fn a_pull_requests_shallow_merge_gives_all_three_commits() {
    let scene = Scene::new().await;
    let mut agent =
        scene.in_actions("merged", "pull_request", &scene.merge, "refs/pull/7/merge", &scene.pull_request());
    let run = stored(agent.args(["--branch", "main"]));
    assert_eq!((&run["purpose"], &run["pr"]), (&json!("pull_request"), &json!(7)));
    assert_eq!([&run["commit"], &run["head"], &run["base"]], [&scene.merge, &scene.head, &scene.base]);
    assert_eq!(run["link"], "https://github.com/example/rccl/actions/runs/42/attempts/1");
    assert_eq!(scene.board.ask("matrix").await["items"], json!([]));
}

#[tokio::test]
async fn shallow_pushes_link_up_by_their_parents() {
    let scene = Scene::new().await;
    for commit in [&scene.base, &scene.fork_point] {
        stored(&mut scene.in_actions(commit, "push", commit, "refs/heads/main", &json!({})));
    }
    let newest = &scene.board.ask("history?suite=s&test=a.exp:+x").await["items"][0];
    assert_eq!((&newest["commit"], &newest["ordered_by"]), (&json!(scene.base), &json!("ancestry")));
}

#[tokio::test]
async fn a_run_speaks_only_for_the_code_that_was_checked_out() {
    let scene = Scene::new().await;
    let queue =
        json!({"merge_group": {"head_sha": scene.merge, "base_sha": scene.base, "base_ref": "refs/heads/main"}});
    let cases = [
        ("main", "pull_request_target", "refs/heads/main", scene.pull_request(), "probe"),
        ("fork", "pull_request_target", "refs/heads/main", scene.pull_request(), "pull_request"),
        ("fork", "issue_comment", "refs/heads/main", json!({}), "probe"),
        ("main", "push", "refs/tags/v1", json!({}), "probe"),
        ("merged", "merge_group", "refs/heads/gh-readonly-queue/main/pr-7", queue, "merge_queue"),
    ];
    for (checked_out, event, reference, payload, purpose) in cases {
        let run = stored(&mut scene.in_actions(checked_out, event, &scene.base, reference, &payload));
        assert_eq!(run["purpose"], purpose, "{event} with {checked_out} checked out");
    }
}

#[tokio::test]
async fn rerunning_one_failed_job_joins_the_shards_that_passed() {
    let scene = Scene::new().await;
    let send = |shard, attempt, verdict| {
        fs::write(scene.board.scratch().join("a.sum"), sum(&[verdict])).unwrap();
        let mut agent = scene.in_actions("main", "push", &scene.base, "refs/heads/main", &json!({}));
        stored(agent.args(["--shard", shard]).env("GITHUB_RUN_ATTEMPT", attempt))
    };
    send("1/2", "1", "PASS: a.exp: x");
    assert_eq!(send("2/2", "1", "FAIL: b.exp: x")["state"], "failed");
    let run = send("2/2", "2", "PASS: b.exp: x");
    assert_eq!((&run["id"], &run["counts"]["pass"], &run["counts"]["flaky"]), (&json!(1), &json!(1), &json!(1)));
}
