//! Real daemons, with a real server and real git repositories. Only GPUs are simulated.

mod checkouts;
mod faults;
mod health;
mod isolation;
mod proxy;
mod work;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Board, Engine, PROJECT, Repository, eventually};

/// Shell commands that report one passing test.
const PASS: &str = r#"echo '<testsuite tests="1"><testcase name="ok"/></testsuite>' >"$GFXBOARD_RESULTS_DIR/r.xml""#;

/// A suite with one test, which passes if every command succeeds.
pub fn script_suite(keys: &str, commands: &str) -> String {
    format!("{keys}\n[[test]]\nframework = 'junit'\nrun = '''\nset -ex\n{commands}\n{PASS}\n'''\n")
}

/// Gives the server suites, and the project a repository with one commit.
pub fn prepare(board: &mut Board, suites: &[(&str, String)], options: &[&str]) -> Repository {
    for (name, definition) in suites {
        fs::create_dir_all(board.suites().join(name)).unwrap();
        fs::write(board.suites().join(name).join("suite.toml"), format!("name = '{name}'\n{definition}")).unwrap();
    }
    let repository = Repository::init(&board.scratch().join("origin"));
    repository.commit("version", "1");
    board.admin(&["project", "set", PROJECT, "--repo", repository.0.to_str().unwrap()]);
    board.restart_with(options);
    repository
}

/// A server with the one suite `s`, for tests in which the database plays no part.
async fn serving(definition: String, options: &[&str]) -> (Board, Repository) {
    let mut board = Board::start(Engine::Sqlite).await;
    let repository = prepare(&mut board, &[("s", definition)], options);
    (board, repository)
}

/// Queues `s` at the tip of main, but for what the changes say.
pub async fn queue(board: &Board, changes: Value) -> Value {
    let mut request = json!({"suite": "s", "branch": "main"});
    request.as_object_mut().unwrap().extend(serde_json::from_value::<serde_json::Map<_, _>>(changes).unwrap());
    board.queue(&request).await
}

/// Waits until the job's live log has these words, and returns it.
pub async fn logged(board: &Board, job: &Value, words: &str) -> String {
    eventually(async || Some(board.job_log(job).await).filter(|log| log.contains(words))).await
}

/// A folder to `--share` with jobs. Tests and jobs tell each other things by the files in it.
pub fn mailbox(board: &Board) -> PathBuf {
    let mailbox = board.scratch().join("mailbox");
    fs::create_dir_all(&mailbox).unwrap();
    mailbox
}

fn ends(job: &Value) -> Vec<&str> {
    job["tries"].as_array().unwrap().iter().map(|attempt| attempt["end"].as_str().unwrap_or("none")).collect()
}
