//! A backup taken while serving answers as the original did.

use crate::harness::{Board, Engine, PROJECT};

fn complaint(board: &Board, arguments: &[&str]) -> String {
    let output = board.command(arguments).output().unwrap();
    assert!(!output.status.success(), "{arguments:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn a_restored_backup_answers_as_the_original_did() {
    let mut board = Board::start(Engine::Sqlite).await;
    board.push(1, "..s", "").await;
    board.push(2, "F.s", "").await;
    let history = format!("projects/{PROJECT}/history?suite=gdb&test=t0");
    let answers = async |board: &Board| {
        let mut answers = Vec::new();
        for path in ["runs/2", "runs/2/results", "runs/2/findings", "runs/2/files/2", &history] {
            answers.push(board.get(&format!("/api/v1/{path}")).await.text(200));
        }
        answers
    };
    let (before, backup) = (answers(&board).await, board.scratch().join("backup").display().to_string());
    board.admin(&["backup", &backup]);
    board.push(3, "...", "").await;
    assert!(complaint(&board, &["backup", &backup]).contains("is not empty"));
    assert!(complaint(&board, &["restore", &backup]).contains("is not empty"));

    board.kill();
    std::fs::remove_dir_all(board.data()).unwrap();
    board.admin(&["restore", &backup]);
    board.restart();
    assert_eq!(answers(&board).await, before);
}

#[tokio::test]
async fn postgres_is_left_to_its_own_tools() {
    let board = Board::start(Engine::Postgres).await;
    assert!(complaint(&board, &["backup", &board.scratch().display().to_string()]).contains("pg_dump"));
}
