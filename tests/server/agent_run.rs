//! `gfxboard-agent run`, when it is given a server.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Board, Engine, PROJECT, Repository, succeed};

const DEFINITION: &str = r#"
name = "example"
gpus = 0
must_run = ["Math.*"]

[[build]]
run = 'c++ math_test.cpp -lgtest -lgtest_main -o "$GFXBOARD_BUILD_DIR/math_test"'

[[test]]
framework = "gtest"
run = '"$GFXBOARD_BUILD_DIR/math_test"'
"#;

fn checkout(board: &Board, test: &str) -> (Repository, String) {
    let repository = Repository::init(&board.scratch().join("source"));
    repository.commit("suite.toml", DEFINITION);
    let commit = repository.commit("math_test.cpp", test);
    (repository, commit)
}

fn run(board: &Board) -> Command {
    board.agent(&["run", "source/suite.toml", "--source", "source", "--project", PROJECT, "--json"])
}

#[tokio::test]
async fn a_compiled_suite_reaches_the_dashboard_with_its_log() {
    let board = Board::start(Engine::Sqlite).await;
    let (_, commit) = checkout(&board, "#include <gtest/gtest.h>\nTEST(Math, Adds) { EXPECT_EQ(1 + 1, 2); }\n");
    let printed: Value = serde_json::from_str(&succeed(&mut run(&board))).unwrap();

    let cell = &board.ask("matrix").await["items"][0];
    assert_eq!((&cell["id"], &cell["counts"]), (&printed["id"], &printed["counts"]));
    assert_eq!([&cell["state"], &cell["arch"], &cell["commit"]], ["passed", "cpu", &commit]);
    assert!(board.get("/api/v1/runs/1/files/2").await.text(200).contains("[       OK ] Math.Adds"));
}

#[tokio::test]
async fn uncommitted_edits_stay_out_of_the_branchs_history() {
    let board = Board::start(Engine::Sqlite).await;
    let (repository, _) = checkout(&board, "");
    std::fs::write(repository.0.join("math_test.cpp"), "#error half written\n").unwrap();
    assert_eq!(run(&board).output().unwrap().status.code(), Some(1));

    let stored = &board.runs().await[0];
    assert_eq!([&stored["state"], &stored["purpose"]], ["build_failed", "probe"]);
    assert!(stored["aborted"]["message"].as_str().unwrap().contains("half written"));
    assert_eq!(board.ask("matrix").await["items"], json!([]));
}

#[tokio::test]
async fn a_run_that_cannot_be_uploaded_is_kept() {
    let mut board = Board::start(Engine::Sqlite).await;
    checkout(&board, "#error broken\n");
    board.kill();
    let output = run(&board).args(["--upload-retries", "0"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));

    board.restart();
    let complaint = String::from_utf8(output.stderr).unwrap();
    let saved = complaint.split([' ', ',']).find(|word| word.ends_with("run.json")).unwrap();
    succeed(
        board
            .agent(&["upload", saved, "--project", PROJECT, "--suite", "example"])
            .current_dir(board.scratch().join("source")),
    );
    assert_eq!(board.runs().await[0]["state"], "build_failed");
}
