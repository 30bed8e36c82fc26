//! `gfxboard-agent upload`: its files, its retries, its arch and its command.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

use serde_json::json;

use crate::harness::{Board, Engine, PROJECT, gtest_xml, succeed, sum};

fn upload(board: &Board, arguments: &[&str]) -> Command {
    board.agent(
        &[&["upload", "--project", PROJECT, "--suite", "s", "--commit", "abcd", "--branch", "main"], arguments]
            .concat(),
    )
}

fn write(board: &Board, path: &str, content: &str) {
    let path = board.scratch().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

#[track_caller]
fn assert_refused(output: &Output, mentioning: &str) {
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && errors.contains(mentioning), "{:?}: {errors}", output.status);
}

#[tokio::test]
async fn files_folders_and_globs_make_one_run_however_often_they_are_sent() {
    let board = Board::start(Engine::Sqlite).await;
    write(&board, "out/deep/wave.xml", &gtest_xml(&[("Shuffle", None)]));
    write(&board, "out/credentials.json", r#"{"password": "hunter2"}"#);
    write(&board, "out/empty.log", "");
    write(&board, "a[1].sum", &sum(&["PASS: a.exp: x"]));
    write(&board, "b.sum", &sum(&["FAIL: b.exp: x"]));
    for _ in 0..2 {
        let printed = succeed(&mut upload(&board, &["out", "a[1].sum", "*.sum"]));
        assert!(printed.contains(&format!("{}/runs/1", board.url)), "{printed}");
    }
    let runs = board.runs().await;
    assert_eq!(
        (runs.len(), &runs[0]["arch"], &runs[0]["counts"]["pass"], &runs[0]["counts"]["fail"]),
        (1, &json!("cpu"), &json!(2), &json!(1))
    );
    assert_eq!(board.stored_files(), 3);
    assert_eq!(board.get("/api/v1/runs/1/files/3").await.text(200), sum(&["FAIL: b.exp: x"]));
}

#[tokio::test]
async fn a_refusal_names_its_cause_and_is_not_retried() {
    let board = Board::start(Engine::Sqlite).await;
    write(&board, "notes.txt", "Dear diary,\n");
    write(&board, "a.sum", &sum(&["PASS: a.exp: x"]));
    assert_refused(&upload(&board, &["a.sum", "notes.txt"]).output().unwrap(), "notes.txt is not a test report");
    write(&board, "out/spoilt.xml", &format!("warning: no GPU\n{}", gtest_xml(&[("Ballot", Some("wrong"))])));
    assert_refused(&upload(&board, &["a.sum", "out"]).output().unwrap(), "spoilt.xml is not a test report");
    assert_refused(&upload(&board, &["a.sum", "*.xml"]).output().unwrap(), "no report at *.xml");
    assert_refused(&upload(&board, &["a.sum", "--arch", "gfx94X"]).output().unwrap(), "family");
    assert_refused(&upload(&board, &["a.sum"]).env_remove("GFXBOARD_TOKEN").output().unwrap(), "GFXBOARD_TOKEN");
    assert_refused(
        &upload(&board, &["--", "touch", "ran"]).env("GFXBOARD_TOKEN", "wrong").output().unwrap(),
        "unknown",
    );
    assert!(board.runs().await.is_empty() && !board.scratch().join("ran").exists());
}

#[tokio::test]
async fn an_upload_outlasts_a_restart() {
    let mut board = Board::start(Engine::Sqlite).await;
    write(&board, "a.sum", &sum(&["PASS: a.exp: x"]));
    board.kill();
    let mut agent =
        upload(&board, &["a.sum", "--arch", "gfx942"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut complaints = BufReader::new(agent.stderr.take().unwrap()).lines();
    assert!(complaints.next().unwrap().unwrap().contains("trying again"));
    board.restart();
    assert!(agent.wait().unwrap().success());
    assert_eq!(board.runs().await.len(), 1);
}

#[tokio::test]
async fn the_arch_is_the_one_that_the_node_shows() {
    let board = Board::start(Engine::Sqlite).await;
    write(&board, "a.sum", &sum(&["PASS: a.exp: x"]));
    write(&board, "bin/nvidia-smi", &format!("#!/bin/sh\necho '{NVIDIA_SMI}'\n"));
    fs::set_permissions(board.scratch().join("bin/nvidia-smi"), fs::Permissions::from_mode(0o755)).unwrap();
    let on_gpu_node = |arguments: &[&str]| {
        let mut agent = upload(&board, &[&["a.sum"], arguments].concat());
        agent.env_remove("CUDA_VISIBLE_DEVICES").env("PATH", board.scratch().join("bin"));
        agent
    };
    assert_refused(&on_gpu_node(&["--arch", "gfx950"]).output().unwrap(), "this node has sm_90");
    succeed(&mut on_gpu_node(&[]));
    succeed(&mut on_gpu_node(&["--arch", "gfx950", "--from-elsewhere"]));

    let runs = board.runs().await;
    assert_eq!((&runs[0]["arch"], &runs[0]["environment"]), (&json!("gfx950"), &json!({})));
    assert_eq!((&runs[1]["arch"], &runs[1]["environment"]["card"]), (&json!("sm_90"), &json!("Simulated GPU")));
}

const NVIDIA_SMI: &str = "0, GPU-0a1b2c3d, 9.0, 00000000:18:00.0, 580.65, 96.00, Disabled, Simulated GPU";

#[tokio::test]
async fn a_command_yields_a_run_however_it_ends() {
    let board = Board::start(Engine::Sqlite).await;
    write(&board, "good.xml", &gtest_xml(&[("Shuffle", None)]));
    let crash = "printf '[==========] Running 2 tests from 1 test suite.\\n[ RUN      ] Wave.Ballot\\n'; kill -SEGV $$";
    let cases = [
        ("cp good.xml out.xml; test -z \"$GFXBOARD_TOKEN\"", 0, "passed"),
        // From here on, the first command's report is still there.
        ("true", 1, "incomplete"),
        (crash, 139, "failed"),
        ("echo cannot open libamdhip64.so; : > out.xml; exit 127", 127, "incomplete"),
    ];
    for (script, status, state) in cases {
        let output = upload(&board, &["out.xml", "--", "sh", "-c", script]).output().unwrap();
        let run = &board.runs().await[0];
        assert_eq!((output.status.code(), &run["state"]), (Some(status), &json!(state)), "{script}: {run}");
        assert_eq!(run["counts"]["pass"], u8::from(status == 0), "{script}");
    }
    assert_eq!(board.runs().await.len(), 4);
    assert_eq!(board.results(&board.runs().await[1], "").await[0]["kind"], "crash");
}

#[tokio::test]
async fn a_cancelled_command_is_never_green() {
    let board = Board::start(Engine::Sqlite).await;
    write(&board, "good.xml", &gtest_xml(&[("Shuffle", None)]));
    let script = "trap 'exit 0' TERM; cp good.xml out.xml; echo ready; sleep 60 & wait";
    let mut agent = upload(&board, &["out.xml", "--", "sh", "-c", script]).stdout(Stdio::piped()).spawn().unwrap();
    let mut console = BufReader::new(agent.stdout.take().unwrap()).lines();
    assert_eq!(console.next().unwrap().unwrap(), "ready");
    rustix::process::kill_process(rustix::process::Pid::from_child(&agent), rustix::process::Signal::TERM).unwrap();
    assert_eq!(agent.wait().unwrap().code(), Some(143));
    assert_eq!(board.runs().await[0]["state"], "incomplete");
}
