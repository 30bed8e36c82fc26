//! Checks for what the fleet runs, as the project's plan says.

use serde_json::{Value, json};

use super::{ROLL_UP, assert_has, set_plan, settled};
use crate::harness::github::{FakeGitHub, Mode, Webhook};
use crate::harness::{Board, Daemon, Engine, PROJECT, Repository, commit, eventually};

on_both_databases!(open_red_fix_green, a_force_push_cancels_the_old_heads_jobs, a_merge_queue_is_followed_in_any_order);

/// The suite `unit` reports what the commit's `report.xml` says.
async fn prepare(board: &mut Board, gpus: u8, options: &[&str]) -> (FakeGitHub, Repository) {
    let run = r#"cp report.xml "$GFXBOARD_RESULTS_DIR""#;
    let definition = format!("name = 'unit'\ngpus = {gpus}\n[[test]]\nframework = 'junit'\nrun = '{run}'\n");
    std::fs::write(board.suites().join("unit.toml"), definition).unwrap();
    let repository = Repository::init(&board.scratch().join("origin"));
    board.admin(&["project", "set", PROJECT, "--repo", repository.0.to_str().unwrap()]);
    let github = FakeGitHub::connect(board, Mode::App, options);
    let archs = if gpus == 0 { ["cpu"] } else { ["gfx942"] };
    set_plan(board, json!({"run": [{"suite": "unit", "archs": archs, "on": ["pull_request"]}]})).await;
    (github, repository)
}

/// Commits a report in which `old` always fails.
fn commit_report(repository: &Repository, sum: &str) -> String {
    let old = r#"<testcase name="old"><failure message="as ever"/></testcase>"#;
    repository.commit(
        "report.xml",
        &format!(r#"<testsuite tests="2">{old}<testcase name="sum">{sum}</testcase></testsuite>"#),
    )
}

async fn jobs(board: &Board, head: &str) -> Vec<Value> {
    board.list(&format!("/api/v1/projects/{PROJECT}/jobs?commit={head}")).await
}

async fn states(board: &Board, head: &str) -> Vec<Value> {
    jobs(board, head).await.iter().map(|job| job["state"].clone()).collect()
}

async fn open_red_fix_green(mut board: Board) {
    let (github, repository) = prepare(&mut board, 0, &[]).await;
    let base = commit_report(&repository, "");
    let on_main = board.queue(&json!({"suite": "unit", "branch": "main", "commit": base})).await;
    repository.git(&["switch", "--create", "topic"]);
    let push = async |sum, action| {
        let head = commit_report(&repository, sum);
        repository.git(&["update-ref", "refs/pull/7/head", &head]);
        github.set_pull(7, &head, &base, &["report.xml"]);
        github.announce_pull(&board, 7, action).await;
        head
    };
    let broken = push(r#"<failure message="lane 3 differs"/>"#, "opened").await;
    github.shows(&broken, ROLL_UP, "queued: Waiting for cpu").await;

    let _daemon = Daemon::start(&board, "node", &[]).await;
    board.run_of(&on_main, "failed").await;
    let summary = github.shows(&broken, ROLL_UP, "failure: 1 new failure on cpu").await;
    let (failures, excused) = summary.split_once("<details>").unwrap();
    assert_has(failures, "```text\nlane 3 differs\n```");
    assert_has(
        failures,
        &format!("| Suite | `cpu` |\n| --- | --- |\n| `unit` | ❌ [1 new failure](<{}/runs/", board.url),
    );
    assert_has(excused, "`old` in `unit` on `cpu`: It has failed on the branch since");

    let fixed = push("", "synchronize").await;
    github.shows(&fixed, ROLL_UP, "success: Nothing blocks on cpu").await;
    github.shows(&fixed, "cpu", "success: Nothing blocks on cpu").await;
    assert_eq!(github.reading(&broken, ROLL_UP), "failure: 1 new failure on cpu");
}

async fn a_force_push_cancels_the_old_heads_jobs(mut board: Board) {
    let (github, _) = prepare(&mut board, 1, &[]).await;
    let (old, new) = (commit(70), commit(71));
    github.set_pull(7, &old, &commit(1), &["a"]);
    let opened = Webhook::new("pull_request", json!({"action": "opened", "pull_request": github.world().pulls[&7]}));
    opened.send(&board).await.text(202);
    github.shows(&old, ROLL_UP, "queued: Waiting for gfx942").await;

    github.set_pull(7, &new, &commit(1), &["a"]);
    github.announce_pull(&board, 7, "synchronize").await;
    github.shows(&old, ROLL_UP, "action_required: Replaced or closed before it was tested on gfx942").await;
    opened.send(&board).await.text(202);
    board.upload(&format!("suite=unit&pr=7&commit={old}"), crate::harness::letters("..")).await;
    settled(&board).await;
    assert_eq!(github.reading(&new, ROLL_UP), "queued: Waiting for gfx942");
    assert_eq!([states(&board, &old).await, states(&board, &new).await], [["cancelled"], ["waiting"]]);
}

async fn a_merge_queue_is_followed_in_any_order(mut board: Board) {
    let (github, _) = prepare(&mut board, 1, &[]).await;
    let announce = async |head: &str, action: &str| {
        let group = json!({"head_sha": head, "base_sha": commit(1), "base_ref": "refs/heads/main",
                           "head_ref": format!("refs/heads/gh-readonly-queue/main/pr-7-{}", commit(1))});
        Webhook::new("merge_group", json!({"action": action, "merge_group": group})).send(&board).await.text(202);
        settled(&board).await;
    };
    let (head, dropped) = (commit(70), commit(71));
    github.branch_off(&head, &commit(1), &["a"]);
    announce(&head, "checks_requested").await;
    assert_eq!(github.reading(&head, ROLL_UP), "queued: Waiting for gfx942");
    let job = &jobs(&board, &head).await[0];
    assert_eq!([&job["priority"], &job["base"]], [&json!("merge_queue"), &json!(commit(1))]);
    github.set_pull(8, &head, &commit(1), &["a"]);
    for (state, action) in [("open", "opened"), ("closed", "closed")] {
        github.world().pulls.get_mut(&8).unwrap()["state"] = json!(state);
        github.announce_pull(&board, 8, action).await;
        settled(&board).await;
    }
    assert_eq!(states(&board, &head).await, ["waiting"], "a pull request of the same commit has no say");
    announce(&head, "destroyed").await;
    assert_eq!(states(&board, &head).await, ["cancelled"]);

    announce(&dropped, "destroyed").await;
    announce(&dropped, "checks_requested").await;
    std::assert_matches!(jobs(&board, &dropped).await[..], []);
}

#[tokio::test]
async fn a_fork_runs_only_the_commit_that_a_writer_approved() {
    let mut board = Board::start(Engine::Sqlite).await;
    let (github, _) = prepare(&mut board, 1, &[]).await;
    let push = async |head: &str| {
        github.set_pull(7, head, &commit(1), &["a"]);
        github.world().pulls.get_mut(&7).unwrap()["head"]["repo"]["id"] = json!(666);
        github.announce_pull(&board, 7, "synchronize").await;
        github.shows(head, ROLL_UP, "action_required: A maintainer must approve this commit").await;
    };
    let (first, second) = (commit(70), commit(71));
    push(&first).await;
    github.press(&first, "Approve and run", "stranger").send(&board).await.text(202);
    let rerun = json!({"action": "rerequested", "check_suite": {"head_sha": first}, "sender": {"login": "maintainer"}});
    settled(&board).await;
    assert_has(&github.check_run(&first, ROLL_UP).unwrap().to_string(), "that takes write access");
    Webhook::new("check_suite", rerun).send(&board).await.text(202);
    settled(&board).await;
    std::assert_matches!(jobs(&board, &first).await[..], []);

    github.press(&first, "Approve and run", "maintainer").send(&board).await.text(202);
    github.shows(&first, ROLL_UP, "queued: Waiting for gfx942").await;
    assert_eq!(jobs(&board, &first).await[0]["trust"], "untrusted");
    push(&second).await;
    std::assert_matches!(jobs(&board, &second).await[..], []);
    let approve = async |head| board.post(&format!("/api/v1/projects/{PROJECT}/approvals/{head}"), &json!({})).await;
    approve(&first).await.assert_problem(404, "not the head of an open pull request");
    approve(&second).await.text(204);
    assert_eq!(states(&board, &second).await, ["waiting"]);
}

#[tokio::test]
async fn what_lost_webhooks_would_have_told_is_found() {
    let mut board = Board::start(Engine::Sqlite).await;
    let (github, _) = prepare(&mut board, 1, &["--github-reconcile=200ms"]).await;
    github.set_pull(7, &commit(7), &commit(1), &["a"]);
    let reference = format!("refs/heads/gh-readonly-queue/release/7.2/pr-6-{}", commit(1));
    github.world().queue_refs.push(json!({"ref": reference, "object": {"sha": commit(6)}}));
    for head in [commit(6), commit(7)] {
        github.shows(&head, ROLL_UP, "queued: Waiting for gfx942").await;
    }
    assert_eq!(jobs(&board, &commit(6)).await[0]["branch"], "release/7.2");

    github.world().pulls.get_mut(&7).unwrap()["state"] = json!("closed");
    github.world().queue_refs.clear();
    for head in [commit(6), commit(7)] {
        github.shows(&head, ROLL_UP, "action_required: Replaced or closed before it was tested on gfx942").await;
    }
}

#[tokio::test]
async fn with_no_gpu_the_check_blocks_and_says_why() {
    let mut board = Board::start(Engine::Sqlite).await;
    let (github, _) = prepare(&mut board, 1, &["--queue-deadline=200ms", "--lease=1s"]).await;
    let (head, blocked) = (commit(7), "action_required: Tests did not run in full on gfx942");
    github.set_pull(7, &head, &commit(1), &["a"]);
    github.announce_pull(&board, 7, "opened").await;
    assert_has(&github.shows(&head, ROLL_UP, blocked).await, "no node could run it");

    let rerun = github.press(&head, "Rerun failures", "maintainer");
    rerun.send(&board).await.text(202);
    eventually(async || (states(&board, &head).await == ["expired", "expired"]).then_some(())).await;
    rerun.send(&board).await.text(202);
    settled(&board).await;
    assert_eq!((jobs(&board, &head).await.len(), github.reading(&head, ROLL_UP)), (2, blocked.to_owned()));
}
