//! A copy of an installation answers as the original did.

use std::fs;
use std::process::Command;

use super::DAY;
use super::populated::{answers, assert_answers, assert_goes_on, populate};
use crate::harness::{Board, Engine, Launch, Receiver, clock_off_by, create_database, eventually, succeed};

on_both_databases!(a_copy_that_shares_the_object_store_leaves_the_originals_files);

#[tokio::test]
async fn a_backup_taken_while_serving_is_restored_whole() {
    let (mut board, receiver) = (Board::start(Engine::Sqlite).await, Receiver::start().await);
    populate(&mut board, &receiver).await;
    let (before, backup) = (answers(&board).await, board.scratch().join("backup").display().to_string());
    board.admin(&["backup", &backup]);
    board.push(3, "...", "").await;
    assert!(board.complaint(&["backup", &backup]).contains("is not empty"));
    assert!(board.complaint(&["restore", &backup]).contains("is not empty"));

    board.kill();
    fs::remove_dir_all(board.data()).unwrap();
    board.admin(&["restore", &backup]);
    board.restart();
    assert_answers(&board, &before).await;
    assert_goes_on(&board).await;
}

#[tokio::test]
async fn postgres_is_backed_up_with_its_own_tools() {
    let (mut board, receiver) = (Board::start(Engine::Postgres).await, Receiver::start().await);
    populate(&mut board, &receiver).await;
    assert!(board.complaint(&["backup", &board.scratch().display().to_string()]).contains("pg_dump"));

    let (before, restored) = (answers(&board).await, dump_and_restore(&board).await);
    board.launch.options = vec![format!("--database-url={restored}")];
    board.restart();
    assert_answers(&board, &before).await;
    assert_goes_on(&board).await;
}

#[tokio::test]
async fn an_installation_moves_to_postgres_whole() {
    let (mut board, receiver) = (Board::start(Engine::Sqlite).await, Receiver::start().await);
    populate(&mut board, &receiver).await;
    let withdrawn = board.push(1, ".", "suite=mistake").await["id"].clone();
    board.admin(&["withdraw", &withdrawn.to_string()]);
    let (before, database) = (answers(&board).await, create_database().await);
    assert!(board.complaint(&["move", "--to-database", &database]).contains("stop it first"));

    board.kill();
    let occupied = fs::read_to_string(Board::start(Engine::Postgres).await.data().join("database-url")).unwrap();
    assert!(board.complaint(&["move", "--to-database", &occupied]).contains("will not be overwritten"));
    assert!(board.complaint(&["token", "list", "--database-url", &database]).contains("move --to-database"));
    let [old, files] = [board.data().join("../data/files"), board.scratch().join("files")]
        .map(|it| format!("file://{}", it.display()));
    let onto_itself = board.command(&["move", "--to-object-store", &old]).output().unwrap();
    assert!(onto_itself.status.success() && onto_itself.stderr.is_empty());
    board.admin(&["move", "--to-database", &database, "--to-object-store", &files]);
    assert!(board.complaint(&["withdraw", "1", "--object-store", &old]).contains("are not in"));
    fs::remove_file(board.data().join("gfxboard.sqlite.moved")).unwrap();
    fs::remove_dir_all(board.data().join("files")).unwrap();
    board.restart();

    assert_answers(&board, &before).await;
    assert!(board.push(1, ".", "suite=next").await["id"].as_i64() > withdrawn.as_i64());
    assert_goes_on(&board).await;
}

#[tokio::test]
async fn a_server_that_lacks_the_databases_files_does_not_start() {
    let board = Board::start(Engine::Postgres).await;
    let elsewhere = format!("file://{}", board.scratch().display());
    assert!(board.complaint(&["serve", "--listen=127.0.0.1:0", "--object-store", &elsewhere]).contains("must share"));
}

async fn a_copy_that_shares_the_object_store_leaves_the_originals_files(board: Board) {
    board.push(1, ".", "").await;
    let folder = tempfile::tempdir().unwrap();
    let mut launch = Launch { variables: clock_off_by(91 * DAY), ..Launch::default() };
    launch.options.push(format!("--object-store=file://{}", board.data().join("files").display()));
    if board.data().join("database-url").exists() {
        launch.options.push(format!("--database-url={}", dump_and_restore(&board).await));
    } else {
        board.admin(&["backup", folder.path().join("data").to_str().unwrap()]);
    }
    board.push(2, ".", "").await;
    // It is the last thing that expiry deletes.
    let unfinished = fs::read_dir(board.data().join("files")).unwrap().next().unwrap().unwrap().path().join("a#1");
    fs::write(&unfinished, "").unwrap();

    let _copy = Board::in_folder(folder, launch, &board.token);
    eventually(async || (!unfinished.exists()).then_some(())).await;
    board.get("/api/v1/runs/2/files/2").await.text(200);
}

async fn dump_and_restore(board: &Board) -> String {
    let (dump, restored) = (board.scratch().join("dump"), create_database().await);
    let original = fs::read_to_string(board.data().join("database-url")).unwrap();
    succeed(Command::new("pg_dump").args(["--format=custom", &original, "--file"]).arg(&dump));
    succeed(Command::new("pg_restore").args(["--no-owner", "--single-transaction", "--dbname", &restored]).arg(&dump));
    restored
}
