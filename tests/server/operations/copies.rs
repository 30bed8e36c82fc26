//! A copy of an installation answers as the original did.

use std::fs;
use std::process::Command;

use super::populated::{answers, assert_answers, assert_goes_on, populate};
use crate::harness::{Board, Engine, Receiver, create_database, succeed};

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

    let (before, dump, restored) = (answers(&board).await, board.scratch().join("dump"), create_database().await);
    let original = fs::read_to_string(board.data().join("database-url")).unwrap();
    succeed(Command::new("pg_dump").args(["--format=custom", &original, "--file"]).arg(&dump));
    succeed(Command::new("pg_restore").args(["--no-owner", "--single-transaction", "--dbname", &restored]).arg(&dump));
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
    let files = format!("file://{}", board.scratch().join("files").display());
    board.admin(&["move", "--to-database", &database, "--to-object-store", &files]);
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
