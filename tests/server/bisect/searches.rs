//! Searches that lead to a commit, or to a few.

use reqwest::Method;
use serde_json::{Value, json};

use super::{ended, history, jobs, project, report, scripts, show, start, try_bisect};
use crate::harness::{Board, Daemon, Engine, PROJECT, Receiver, eventually};

on_both_databases!(a_new_failure_is_bisected_unasked);

#[tokio::test]
async fn one_daemon_names_the_culprit_among_64_commits_across_a_restart() {
    let mut board = Board::start(Engine::Sqlite).await;
    let commits = project(&mut board, 64, |number| scripts(true, number < 41)).commits;
    let _daemon = Daemon::start(&board, "n", &[]).await;
    let bisect = start(&board, &commits).await;
    assert_eq!((&bisect["state"], &bisect["culprit"]), (&json!("running"), &Value::Null));
    eventually(async || (jobs(&board).await.len() >= 4).then_some(())).await;
    board.restart();

    let bisect = ended(&board, &bisect, "found").await;
    assert_eq!(bisect["culprit"], commits[41]);
    let jobs = jobs(&board).await;
    assert_eq!(jobs.len(), 8, "{bisect:#}");
    for job in &jobs {
        assert_eq!(
            [&job["purpose"], &job["priority"], &job["tests"]],
            [&json!("probe"), &json!("background"), &json!(["t0"])]
        );
    }
    let probes = &bisect["ranges"][0]["probes"];
    assert_eq!([&probes[0]["commit"], &probes[1]["commit"]], [&commits[64], &commits[0]]);
    assert_eq!(probes[1]["result"], json!({"outcome": "ran", "attempts": jobs[6]["repeat"], "failed": 0}));
    assert_eq!(board.ask("history?suite=s&test=t0").await["items"].as_array().unwrap().len(), 2);

    let again = try_bisect(&board, &json!({"id": bisect["first_bad"]}), "t0").await.json(200);
    assert_eq!(again["id"], bisect["id"]);
    for page in [bisect["url"].as_str().unwrap(), &format!("/p/{PROJECT}/bisects")] {
        let page = board.get(page).await.text(200);
        assert!(
            page.contains(&commits[41][..10]) && page.contains("by Ada: Change") && !page.contains("<41>"),
            "{page}"
        );
    }
}

#[tokio::test]
async fn several_daemons_probe_at_once_and_step_round_broken_builds() {
    let mut board = Board::start(Engine::Sqlite).await;
    let commits = project(&mut board, 32, |number| scripts(!(15..18).contains(&number), number < 20)).commits;
    let _daemons = [Daemon::start(&board, "a", &[]).await, Daemon::start(&board, "b", &[]).await];
    // Nothing but the repository says which of these came first.
    let bad = report(&board, &commits[32], "F.", "").await;
    report(&board, &commits[0], "..", "").await;
    let bisect = ended(&board, &try_bisect(&board, &bad, "t0").await.json(201), "found").await;
    assert_eq!(bisect["culprit"], commits[20]);

    let jobs = jobs(&board).await;
    let time = |job: &Value, field: &str| job[field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(jobs.windows(2).any(|pair| time(&pair[0], "queued_at") < time(&pair[1], "ended_at")));
    assert!(jobs.iter().any(|job| job["run_state"] == "build_failed"));
}

#[tokio::test]
async fn broken_builds_that_hide_the_culprit_leave_a_range_and_branch_runs_spare_probes() {
    let mut board = Board::start(Engine::Sqlite).await;
    let commits = project(&mut board, 4, |number| scripts(!(1..3).contains(&number), number < 2)).commits;
    let _daemon = Daemon::start(&board, "n", &[]).await;
    report(&board, &commits[0], "..", "").await;
    let broken = json!({"gfxboard": 1, "aborted": {"kind": "build_failed", "message": "no"}, "results": []});
    board.upload(&format!("suite=s&arch=cpu&commit={}", commits[1]), broken.to_string()).await;
    let bad = report(&board, &commits[4], "F.", "").await;

    let bisect = ended(&board, &try_bisect(&board, &bad, "t0").await.json(201), "narrowed").await;
    let suspects: Vec<_> = bisect["ranges"][0]["suspects"].as_array().unwrap().iter().map(|it| &it["id"]).collect();
    assert_eq!((&bisect["culprit"], json!(suspects)), (&Value::Null, json!(commits[1..4])));
    assert!(jobs(&board).await.iter().all(|job| job["commit"] != commits[1]));
}

#[tokio::test]
async fn it_goes_on_inside_the_submodule_whose_bump_is_to_blame() {
    let mut board = Board::start(Engine::Sqlite).await;
    let origin = project(&mut board, 0, |_| ["true".to_owned(), "sh 'lib/the core/check'".to_owned()]).repository;
    let definition = format!("checkout = {{ depth = 1 }}\n{}", super::SUITE);
    std::fs::write(board.suites().join("s.toml"), definition).unwrap();
    board.restart();
    let core = history(&board, "core", 8, |number| scripts(true, number < 3)).commits;
    let aside = history(&board, "aside", 1, |_| scripts(true, true)).commits;
    let bump = |core: &str, aside: &str| {
        for (path, commit) in [("lib/the core", core), ("lib/aside", aside)] {
            origin.git(&["update-index", "--add", "--cacheinfo", "160000", commit, path]);
        }
        let module = |name, path| format!("[submodule \"{name}\"]\npath = {path}\nurl = ../{name}\n");
        origin.commit(".gitmodules", &(module("core", "lib/the core") + &module("aside", "lib/aside")))
    };
    let commits = [bump(&core[0], &aside[0]), bump(&core[8], &aside[1]), origin.commit("other", "")];
    let _daemon = Daemon::start(&board, "n", &[]).await;

    let bisect = ended(&board, &start(&board, &commits).await, "found").await;
    assert_eq!([&bisect["culprit"], &bisect["submodule"]], [&core[3], "lib/the core"], "{bisect:#}");
    assert_eq!(bisect["ranges"][0]["suspects"][0]["id"], commits[1]);
    assert_eq!(bisect["ranges"][1]["submodule"], "lib/aside");
}

#[tokio::test]
async fn a_test_that_fails_only_sometimes_is_followed_back_past_a_lucky_pass() {
    let mut board = Board::start(Engine::Sqlite).await;
    let every_other_time = r#"echo >>"$GFXBOARD_BUILD_DIR/n"; test $(($(wc -l <"$GFXBOARD_BUILD_DIR/n") % 2)) = 0"#;
    let check = |number| if number < 2 { "true" } else { every_other_time }.to_owned();
    let commits = project(&mut board, 4, |number| ["true".to_owned(), check(number)]).commits;
    let _daemon = Daemon::start(&board, "n", &[]).await;
    report(&board, &commits[0], "..", "").await;

    let bisect = ended(&board, &start(&board, &commits[3..]).await, "found").await;
    assert_eq!([&bisect["culprit"], &bisect["ranges"][1]["good"]], [&commits[2], &commits[0]], "{bisect:#}");
}

async fn a_new_failure_is_bisected_unasked(mut board: Board) {
    let commits = project(&mut board, 3, |number| scripts(true, number < 2)).commits;
    let settings = format!("/api/v1/projects/{PROJECT}/settings");
    board.send_json(Method::PATCH, &settings, &json!({"plan": {"bisects_per_day": 1, "run": []}})).await.json(200);
    let receiver = Receiver::start().await;
    receiver.subscribe(&board, "hook", json!({})).await;
    let daemon = Daemon::start(&board, "n", &[]).await;
    board.post("/api/v1/nodes/n/drain", &json!({})).await.text(204);
    report(&board, &commits[0], "...", "").await;
    report(&board, &commits[3], "FFG", "").await;
    assert_eq!(receiver.events(&board, "hook").await, ["broken", "broken"]);

    let bisects = board.ask("bisects").await["items"].clone();
    assert_eq!(bisects.as_array().unwrap().len(), 1, "two causes, and a budget for one");
    board.post(&format!("/api/v1/bisects/{}/cancel", bisects[0]["id"]), &json!({})).await.json(200);
    assert_eq!(show(&board, &bisects[0]).await["state"], "cancelled");
    assert_eq!(jobs(&board).await[0]["state"], "cancelled");

    board.post("/api/v1/nodes/n/resume", &json!({})).await.text(204);
    let asked = try_bisect(&board, &json!({"id": bisects[0]["first_bad"]}), "t0").await.json(201);
    ended(&board, &asked, "found").await;
    let told = receiver.take(&board, "hook").await;
    assert_eq!(told.len(), 1, "{}", daemon.log());
    assert_eq!(
        [&told[0].json()["event"], &told[0].json()["incident"]["culprit"]["commit"]["id"]],
        ["culprit_found", &commits[2]]
    );
}
