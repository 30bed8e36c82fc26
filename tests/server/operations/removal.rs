//! What expires, what is withdrawn, and what is read again.

use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::DAY;
use crate::harness::{Board, PROJECT, clock_off_by, commit, eventually, letters, sum};

on_both_databases!(
    files_and_pull_requests_expire_and_branch_outcomes_stay,
    the_oldest_files_make_room,
    a_pull_requests_runs_expire_together,
    branch_runs_expire_when_the_operator_says_so,
    history_closes_over_a_withdrawn_run,
    shared_messages_go_with_the_last_run_that_has_them,
    the_main_branch_follows_the_runs_that_there_are,
    a_reader_that_loses_a_run_is_told_to_ask_again,
    runs_outlast_those_that_they_resemble,
    reports_are_read_again_with_mended_rules,
);

/// Restarts the server so many days from now, and waits until it has expired something.
async fn expire_in(board: &mut Board, days: i64) {
    let expiries = async |board: &Board| {
        board.list("/api/v1/audit").await.iter().filter(|entry| entry["action"] == "expire_data").count()
    };
    let before = expiries(board).await;
    board.launch.variables = clock_off_by(days * DAY);
    board.restart();
    eventually(async || (expiries(board).await > before).then_some(())).await;
}

async fn ids(board: &Board) -> Value {
    board.runs().await.iter().map(|run| run["id"].clone()).collect()
}

async fn files_and_pull_requests_expire_and_branch_outcomes_stay(mut board: Board) {
    let run = board.upload_with_log("", "F.", "a log").await;
    board.propose(1, "FF", "").await;
    let results = board.results(&run, "").await;
    let folder = fs::read_dir(board.data().join("files")).unwrap().next().unwrap().unwrap().path();
    let mut names = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let origin = names.find_map(|name| Some(name.split_once('-')?.0.to_owned())).unwrap();
    // The first two are what a crash leaves.
    for stray in [&format!("{origin}-orphan.zst"), "unfinished.zst#1", "0-another-copys.zst"] {
        fs::write(folder.join(stray), "").unwrap();
    }

    expire_in(&mut board, 91).await;
    eventually(async || (fs::read_dir(&folder).unwrap().count() == 2).then_some(())).await;
    assert!(folder.join("0-another-copys.zst").exists());
    assert_eq!(ids(&board).await, json!([2, 1]));
    std::assert_matches!(board.list("/api/v1/runs/1/files").await[..], []);
    board.get("/runs/1").await.text(200);
    assert!(board.complaint(&["reread", "1"]).contains("no longer kept"));

    expire_in(&mut board, 3650).await;
    assert_eq!(ids(&board).await, json!([1]));
    assert_eq!(board.results(&run, "").await, results);
}

async fn the_oldest_files_make_room(mut board: Board) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..4 {
        board.upload_with_log("", ".", (0..100_000).map(|_| random.u8(..)).collect::<Vec<_>>()).await;
    }
    board.launch.options.push("--max-files-size=250kB".to_owned());
    expire_in(&mut board, 1).await;
    for (run, files) in [(1, 0), (2, 0), (3, 2), (4, 2)] {
        assert_eq!(board.list(&format!("/api/v1/runs/{run}/files")).await.len(), files);
    }
    assert_eq!(board.stored_files(), 4);
}

/// Otherwise the pass on one arch would outlive the failure on the other.
async fn a_pull_requests_runs_expire_together(mut board: Board) {
    board.propose(1, "F", "").await;
    board.upload(&format!("pr=8&commit={}", commit(8)), letters(".")).await;
    expire_in(&mut board, 100).await;
    board.propose(1, ".", "arch=gfx90a").await;
    expire_in(&mut board, 200).await;
    assert_eq!(ids(&board).await, json!([3, 1]));

    board.launch.options.push("--max-pull-requests-size=1B".to_owned());
    expire_in(&mut board, 201).await;
    assert_eq!(ids(&board).await, json!([]));
}

async fn branch_runs_expire_when_the_operator_says_so(mut board: Board) {
    for (commit, tests) in [(1, ".."), (2, ".."), (3, "F.")] {
        board.push(commit, tests, "").await;
    }
    expire_in(&mut board, 100).await;
    let rerun = board.push(3, "F.", "").await;
    board.launch.options.push("--keep-branch-runs=30d".to_owned());
    expire_in(&mut board, 101).await;
    assert_eq!(ids(&board).await, json!([4, 2]));
    assert_eq!(board.judged(&rerun).await, "failure: new_failure t0");
    assert_eq!(board.judged(&board.push(4, "FF", "").await).await, "failure: new_failure t1, already_failing t0");
}

async fn history_closes_over_a_withdrawn_run(board: Board) {
    board.push(1, "..", "").await;
    let mistake = board.push(2, "FF", "").await;
    let last = board.push(3, "F.", "").await;
    assert_eq!(board.judged(&last).await, "success: already_failing t0, fixed t1");
    assert_eq!(board.ask("history?suite=gdb&test=t1").await["items"].as_array().unwrap().len(), 3);

    let address = format!("/api/v1/runs/{}", mistake["id"]);
    board.send_json(Method::DELETE, &address, &json!({})).await.text(204);
    board.get(&address).await.text(404);
    assert_eq!(board.judged(&last).await, "failure: new_failure t0");
    assert_eq!(board.ask("history?suite=gdb&test=t1").await["items"].as_array().unwrap().len(), 2);
    assert_eq!(board.stored_files(), 2);
    assert!(board.admin(&["audit", "--project", PROJECT]).contains("withdraw_run"));

    board.push(1, ".", "suite=typo&arch=gfx924").await;
    board.admin(&["withdraw", "4"]);
    assert!(!board.get(&format!("/p/{PROJECT}")).await.text(200).contains("gfx924"));
    assert!(board.push(4, "..", "").await["id"].as_i64() > Some(4));
}

async fn runs_outlast_those_that_they_resemble(board: Board) {
    let mut random = fastrand::Rng::with_seed(90);
    let (mut tests, mut kept) = (vec!['.'; 1500], Vec::new());
    for (number, changes) in (1..).zip([300, 2, 0, 900, 3, 3, 900, 1]) {
        (0..changes).for_each(|_| tests[random.usize(..1500)] = random.choice(['.', 'F', 's', 'C']).unwrap());
        let run = board.push(number, &String::from_iter(&tests), "").await;
        let results = board.results(&run, "limit=1500").await;
        let failures = results.iter().filter(|result| result["outcome"] == "fail").count();
        assert_eq!(failures, tests.iter().filter(|letter| letter.is_uppercase()).count());
        kept.push((run, results));
    }
    while !kept.is_empty() {
        let (run, _) = kept.remove(random.usize(..kept.len().min(2)));
        board.admin(&["withdraw", &run["id"].to_string()]);
        let uncached = board.twin();
        for (run, results) in &kept {
            assert_eq!(uncached.results(run, "limit=1500").await, *results);
        }
    }
}

async fn reports_are_read_again_with_mended_rules(mut board: Board) {
    for (shard, line) in [("1/2", "PASS: host.exp: wave 7"), ("2/2", "UNSUPPORTED: gpu.exp: no device")] {
        board.upload(&format!("shard={shard}"), sum(&[line])).await;
    }
    board.push(1, ".", "suite=other").await;
    let state = async |board: &Board| board.get("/api/v1/runs/1").await.json(200)["state"].clone();
    assert_eq!(board.admin(&["reread"]), "");

    board.define_suite("gdb", "must_run = ['gpu.exp: *']\nrewrite = [{ from = 'wave \\d+', to = 'wave N' }]");
    assert!(board.admin(&["reread", "--dry-run"]).contains("-> empty"));
    assert_eq!(state(&board).await, "passed");
    assert_eq!(board.admin(&["reread"]).lines().count(), 1);
    assert_eq!(state(&board).await, "empty");
    assert_eq!(board.results(&json!({"id": 1}), "outcome=pass").await[0]["test"], "host.exp: wave N");
    assert_eq!(board.admin(&["reread", "--project", PROJECT]), "");

    fs::remove_file(board.suites().join("gdb.toml")).unwrap();
    assert!(board.complaint(&["reread"]).contains("has no definition now"));
    assert_eq!(state(&board).await, "empty");
}

async fn shared_messages_go_with_the_last_run_that_has_them(board: Board) {
    let [_, second] = [board.push(1, "G.", "").await, board.push(2, "G.", "").await];
    let results = board.results(&second, "").await;
    assert_eq!((&results[0]["message"], board.sql("SELECT 1 FROM pages").await), (&json!("hipErrorNoDevice"), 1));
    board.admin(&["withdraw", "1"]);
    assert_eq!(board.results(&second, "").await, results);
    board.admin(&["withdraw", "2"]);
    assert_eq!(board.sql("SELECT 1 FROM pages").await, 0);
}

async fn the_main_branch_follows_the_runs_that_there_are(board: Board) {
    let main_branch = async || board.ask("matrix").await["branch"].clone();
    for (number, branch, expected) in
        [(1, "topic", "topic"), (2, "other", "topic"), (3, "main", "main"), (4, "master", "main")]
    {
        board.push(number, ".", &format!("branch={branch}")).await;
        assert_eq!(main_branch().await, expected);
    }
    for (run, expected) in [("3", json!("master")), ("4", json!("topic")), ("1", json!("other")), ("2", Value::Null)] {
        board.send_json(Method::DELETE, &format!("/api/v1/runs/{run}"), &Value::Null).await.text(204);
        assert_eq!(main_branch().await, expected);
    }
}

async fn a_reader_that_loses_a_run_is_told_to_ask_again(board: Board) {
    board.push(1, "F.", "").await;
    // This is what a reader finds if the run goes between two of its statements.
    board.sql("DELETE FROM run_outcomes").await;
    board.get("/api/v1/runs/1/results").await.assert_problem(503, "ask again");
}
