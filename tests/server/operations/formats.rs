//! What any released version stored opens whole, and what a later one stored is refused.
//!
//! Each archive in `formats/` holds an installation on both databases, with what it answered. `SAVE_FORMAT=NAME` makes
//! the test add this version's first.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::populated::{answer, answers, assert_goes_on, populate};
use crate::harness::{Board, Engine, Launch, Receiver, clock_off_by, create_database, succeed};

on_both_databases!(data_from_a_newer_version_is_refused);

#[derive(Serialize, Deserialize)]
struct Saved {
    at: Timestamp,
    token: String,
    answers: BTreeMap<String, Value>,
}

fn archives() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/server/operations/formats")
}

#[tokio::test]
async fn every_released_format_opens_whole() {
    if let Ok(name) = std::env::var("SAVE_FORMAT") {
        save(Engine::Sqlite, &format!("{name}-sqlite.tar.xz")).await;
        save(Engine::Postgres, &format!("{name}-postgres.tar.xz")).await;
    }
    let archives: Vec<_> = fs::read_dir(archives()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(archives.len() >= 2);
    for archive in archives {
        let (board, saved) = open(&archive).await;
        for (path, then) in &saved.answers {
            let now = answer(&board, path).await;
            assert!(holds(&now, then), "{} at {path}:\n{then}\n{now}", archive.display());
        }
        assert_goes_on(&board).await;
    }
}

async fn save(engine: Engine, name: &str) {
    let (mut board, receiver) = (Board::start(engine).await, Receiver::start().await);
    populate(&mut board, &receiver).await;
    let saved = Saved { at: Timestamp::now(), token: board.token.clone(), answers: answers(&board).await };
    let folder = board.scratch();
    fs::write(folder.join("saved.json"), serde_json::to_string(&saved).unwrap()).unwrap();
    if let Ok(url) = fs::read_to_string(board.data().join("database-url")) {
        fs::write(folder.join("dump.sql"), succeed(Command::new("pg_dump").args(["--no-owner", &url]))).unwrap();
        fs::create_dir(folder.join("data")).unwrap();
        fs::rename(board.data().join("files"), folder.join("data/files")).unwrap();
    } else {
        board.admin(&["backup", folder.join("data").to_str().unwrap()]);
    }
    fs::rename(board.suites(), folder.join("suites")).unwrap();
    succeed(
        Command::new("tar").args(["--numeric-owner", "-cJf"]).arg(archives().join(name)).arg(".").current_dir(folder),
    );
}

/// The server's clock is set back to when the archive was made, so that nothing has expired or gone stale.
async fn open(archive: &Path) -> (Board, Saved) {
    let folder = tempfile::tempdir().unwrap();
    succeed(Command::new("tar").args(["--no-same-owner", "-xf"]).arg(archive).current_dir(&folder));
    let saved: Saved = serde_json::from_slice(&fs::read(folder.path().join("saved.json")).unwrap()).unwrap();
    let mut launch = Launch::default();
    if folder.path().join("dump.sql").exists() {
        let url = create_database().await;
        succeed(Command::new("psql").args(["-X", "-vON_ERROR_STOP=1", "-fdump.sql", &url]).current_dir(&folder));
        launch.options.push(format!("--database-url={url}"));
    }
    launch.variables = clock_off_by(saved.at.duration_since(Timestamp::now()).as_secs() + 2);
    (Board::in_folder(folder, launch, &saved.token), saved)
}

/// A later version may add fields to an answer.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(name, then)| holds(&now[name], then)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

async fn data_from_a_newer_version_is_refused(board: Board) {
    let migration = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                     SELECT 9999, 'the future', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    board.sql(migration).await;
    board.get("/healthz").await.assert_problem(503, "upgrade this one too");
    assert!(board.complaint(&["serve", "--listen=127.0.0.1:0"]).contains("a newer gfxboard-server"));
}
