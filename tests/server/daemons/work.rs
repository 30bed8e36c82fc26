//! From a push to a run, and stopping in between.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{ends, logged, mailbox, prepare, queue, script_suite, serving};
use crate::harness::{Board, Daemon, Engine, FakeGpus, PROJECT, Repository, eventually, write_script};

on_both_databases!(a_pushed_commit_gets_its_runs_from_three_daemons);

async fn a_pushed_commit_gets_its_runs_from_three_daemons(mut board: Board) {
    fs::create_dir(board.suites().join("host")).unwrap();
    write_script(&board.suites().join("host/check"), r#"test "$(cat version)" = 1"#);
    let suites = [
        ("host", script_suite("", r#""$GFXBOARD_SUITE_DIR/check""#)),
        ("kernel", script_suite("gpus = 1", r#"test "$CUDA_VISIBLE_DEVICES" = GPU-c-0"#)),
    ];
    let origin = prepare(&mut board, &suites, &["--watch-interval=100ms"]);
    board.admin(&["project", "set", PROJECT, "--repo", &format!("file://{}", origin.0.display())]);
    let _daemons = [
        Daemon::start_with(&board, "a", |plain| plain).await,
        Daemon::start_with(&board, "b", |plain| plain).await,
        FakeGpus::new(&board, "c", 1).daemon(&board, &[]).await,
    ];
    assert_eq!(board.list("/api/v1/nodes").await.len(), 3);
    let plan = board.scratch().join("plan.toml");
    fs::write(&plan, "run = [{ suite = 'host' }, { suite = 'kernel', archs = ['sm_90'] }]").unwrap();
    let catalog = board.suites();
    board.admin(&["project", "set", PROJECT, "--plan", plan.to_str().unwrap(), "--suites", catalog.to_str().unwrap()]);
    eventually(async || (board.runs().await.len() == 2).then_some(())).await;

    origin.git(&["config", "receive.denyCurrentBranch", "updateInstead"]);
    origin.git(&["clone", ".", "../clone"]);
    let clone = Repository(board.scratch().join("clone"));
    let pushed = clone.commit("other", "2");
    clone.git(&["push"]);
    let runs = eventually(async || Some(board.runs().await).filter(|runs| runs.len() == 4)).await;
    let mut newest: Vec<_> = runs[..2]
        .iter()
        .map(|run| ["suite", "arch", "commit", "state"].map(|key| run[key].as_str().unwrap()))
        .collect();
    newest.sort_unstable();
    assert_eq!(newest, [["host", "cpu", &pushed, "passed"], ["kernel", "sm_90", &pushed, "passed"]]);
}

#[tokio::test]
async fn a_node_runs_a_job_on_each_gpu_and_its_share_of_others() {
    let mut board = Board::start(Engine::Sqlite).await;
    let mailbox = mailbox(&board);
    let commands = format!(
        "cd '{}'; mkdir \"on-$CUDA_VISIBLE_DEVICES\"; until [ -e go ]; do sleep 0.05; done; rmdir \"on-$CUDA_VISIBLE_DEVICES\"",
        mailbox.display()
    );
    let suites = [("s", script_suite("gpus = 1", &commands)), ("host", script_suite("", &commands))];
    let origin = prepare(&mut board, &suites, &[]);
    let options = ["--cpu-jobs=1", "--share", mailbox.to_str().unwrap()];
    let _daemon = FakeGpus::new(&board, "n", 2).daemon(&board, &options).await;
    let (mut jobs, on_gpu, on_host) = (Vec::new(), json!({"archs": ["sm_90"]}), json!({"suite": "host"}));
    for (version, request) in [&on_host, &on_host, &on_gpu, &on_gpu, &on_gpu].into_iter().enumerate() {
        origin.commit("other", &version.to_string());
        jobs.push(queue(&board, request.clone()).await);
    }

    let places = ["on-", "on-GPU-n-0", "on-GPU-n-1"];
    eventually(async || places.iter().all(|place| mailbox.join(place).exists()).then_some(())).await;
    let queue = board.get("/api/v1/queue").await.json(200);
    assert_eq!([&queue["running"], &queue["waiting"]], [3, 2]);
    fs::write(mailbox.join("go"), "").unwrap();
    for job in &jobs {
        board.run_of(job, "passed").await;
    }
}

#[tokio::test]
async fn a_selected_test_is_repeated() {
    let (board, origin) = serving("[[test]]\nframework = 'ctest'\nrun = 'ctest'".to_owned(), &[]).await;
    let flips = r#"add_test(flips sh -c "mkdir flipped || { rmdir flipped; false; }")"#;
    origin.commit("CTestTestfile.cmake", &format!("add_test(other false)\n{flips}"));
    let _daemon = Daemon::start(&board, "n", &[]).await;
    let run = board.run_of(&queue(&board, json!({"tests": ["flips"], "repeat": 3})).await, "passed").await;
    let [result] = &board.results(&run, "").await[..] else { panic!("only one test is selected") };
    let attempts: Vec<_> = result["attempts"].as_array().unwrap().iter().map(|attempt| &attempt["outcome"]).collect();
    assert_eq!(attempts, ["pass", "fail", "pass"]);
}

/// A job of `s` that runs on the node `n` until there is a file `go` in the mailbox.
async fn held_job(options: &[&str]) -> (Board, Daemon, serde_json::Value) {
    let mut board = Board::start(Engine::Sqlite).await;
    let mailbox = mailbox(&board).display().to_string();
    let commands = format!("set +x; echo holding; until [ -e '{mailbox}/go' ]; do sleep 0.05; done");
    prepare(&mut board, &[("s", script_suite("", &commands))], options);
    let daemon = Daemon::start(&board, "n", &["--share", &mailbox]).await;
    let job = queue(&board, json!({})).await;
    logged(&board, &job, "\nholding\n").await;
    (board, daemon, job)
}

#[tokio::test]
async fn sigterm_lets_a_job_finish_and_takes_no_other() {
    let (board, mut daemon, job) = held_job(&[]).await;
    daemon.signal(Signal::TERM);
    daemon.says("draining").await;
    let later = queue(&board, json!({"tests": ["ok"]})).await;
    fs::write(mailbox(&board).join("go"), "").unwrap();
    assert!(daemon.exit_status().await.success());
    board.run_of(&job, "passed").await;
    std::assert_matches!(ends(&board.get(&format!("/api/v1/jobs/{}", later["id"])).await.json(200))[..], []);
}

#[tokio::test]
async fn sigint_hands_a_job_back() {
    let (board, mut daemon, job) = held_job(&[]).await;
    daemon.signal(Signal::INT);
    assert!(daemon.exit_status().await.success());
    let job = board.get(&format!("/api/v1/jobs/{}", job["id"])).await.json(200);
    assert_eq!((job["state"].as_str().unwrap(), ends(&job)), ("waiting", vec!["returned"]));
}

#[tokio::test]
async fn a_cancelled_job_is_stopped() {
    let (board, mut daemon, job) = held_job(&["--lease=6s"]).await;
    board.post(&format!("/api/v1/jobs/{}/cancel", job["id"]), &json!({})).await.json(200);
    daemon.says("the daemon stopped it").await;
    eventually(async || daemon.spooled().is_empty().then_some(())).await;
}

#[tokio::test]
async fn a_result_outlives_both_the_server_and_the_daemon() {
    let (mut board, mut daemon, job) = held_job(&[]).await;
    board.kill();
    fs::write(mailbox(&board).join("go"), "").unwrap();
    daemon.says("cannot empty the spool").await;
    daemon.kill();
    fs::remove_file(mailbox(&board).join("go")).unwrap();

    board.restart();
    daemon.restart();
    board.run_of(&job, "passed").await;
    assert_eq!(ends(&board.ended(&job).await), ["finished"]);
}

#[tokio::test]
async fn a_node_takes_only_what_its_operator_and_its_disk_allow() {
    let (board, _origin) = serving(script_suite("", ":"), &[]).await;
    let job = queue(&board, json!({})).await;
    let mut unwilling = [
        Daemon::start(&board, "full", &["--min-free-disk=4000000000"]).await,
        Daemon::start(&board, "suites", &["--suite=rccl-*"]).await,
        Daemon::start(&board, "repositories", &["--repo=https://*"]).await,
    ];
    unwilling[0].says("takes no work until").await;
    let willing = Daemon::start(&board, "willing", &["--suite=s", "--repo=*/origin", "--max-disk=0"]).await;
    assert_eq!(board.run_of(&job, "passed").await["environment"]["node"], "willing");
    assert_eq!(ends(&board.ended(&job).await), ["finished"]);
    eventually(async || fs::read_dir(willing.work_dir.join("daemon/cache")).unwrap().next().is_none().then_some(()))
        .await;
}
