//! Bisections by real daemons of real repositories.

mod ends;
mod searches;

use std::fmt::Write;
use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Answer, Board, PROJECT, Repository, eventually, succeed};

/// The build runs the commit's `build`, and the test `t0` passes if its `check` succeeds. `t1` always passes.
const SUITE: &str = r#"name = 's'
[[build]]
run = 'sh build'
[[test]]
framework = 'junit'
run = '''
sh check || failure='<failure message="lane differs"/>'
echo "<testsuite><testcase name='t0'>$failure</testcase><testcase name='t1'/></testsuite>" >"$GFXBOARD_RESULTS_DIR/r.xml"
'''
"#;

/// A repository's commits, oldest first.
struct History {
    repository: Repository,
    commits: Vec<String>,
}

/// Makes commits from 0 to `last`, each with the `build` and `check` that it is given.
fn history(board: &Board, name: &str, last: usize, scripts: impl Fn(usize) -> [String; 2]) -> History {
    let mut stream = String::new();
    for number in 0..=last {
        let header =
            format!("commit refs/heads/main\ncommitter Ada <ada@example.org> {} +0000", 1_700_000_000 + number);
        writeln!(stream, "{header}\ndata <<END\nChange <{number}>\nEND").unwrap();
        for (file, script) in ["build", "check"].into_iter().zip(scripts(number)) {
            writeln!(stream, "M 644 inline {file}\ndata <<END\n{script}\nEND").unwrap();
        }
    }
    let (repository, path) = (Repository::init(&board.scratch().join(name)), board.scratch().join("stream"));
    fs::write(&path, stream).unwrap();
    succeed(
        Command::new("git")
            .current_dir(&repository.0)
            .args(["fast-import", "--quiet"])
            .stdin(File::open(path).unwrap()),
    );
    repository.git(&["reset", "--hard"]);
    let commits = repository.git(&["rev-list", "--reverse", "main"]).lines().map(str::to_owned).collect();
    History { repository, commits }
}

fn scripts(builds: bool, passes: bool) -> [String; 2] {
    [builds.to_string(), passes.to_string()]
}

/// Gives the server the suite `s`, and the project a repository.
fn project(board: &mut Board, last: usize, scripts: impl Fn(usize) -> [String; 2]) -> History {
    let history = history(board, "origin", last, scripts);
    fs::write(board.suites().join("s.toml"), SUITE).unwrap();
    board.admin(&["project", "set", PROJECT, "--repo", history.repository.0.to_str().unwrap()]);
    board.restart_with(&[crate::harness::Receiver::OPTION]);
    history
}

/// Uploads a branch run that says nothing of the commit's ancestors.
async fn report(board: &Board, commit: &str, tests: &str, query: &str) -> Value {
    board.upload(&format!("suite=s&arch=cpu&commit={commit}&{query}"), crate::harness::letters(tests)).await
}

async fn try_bisect(board: &Board, run: &Value, test: &str) -> Answer {
    board.post(&format!("/api/v1/runs/{}/bisect", run["id"]), &json!({"test": test})).await
}

/// Reports a pass at the first commit and a failure at the last, and starts a bisection.
async fn start(board: &Board, commits: &[String]) -> Value {
    report(board, &commits[0], "..", "env=rocm:7.1").await;
    let bad = report(board, commits.last().unwrap(), "F.", "").await;
    try_bisect(board, &bad, "t0").await.json(201)
}

async fn show(board: &Board, bisect: &Value) -> Value {
    board.get(&format!("/api/v1/bisects/{}", bisect["id"])).await.json(200)
}

/// Waits for the end, which must be in this state. Only a single probe is held to a time limit.
async fn ended(board: &Board, bisect: &Value, state: &str) -> Value {
    let mut known = show(board, bisect).await;
    while known["state"] == "running" {
        known = eventually(async || Some(show(board, bisect).await).filter(|now| *now != known)).await;
    }
    assert_eq!(known["state"], state, "{known:#}");
    known
}

async fn jobs(board: &Board) -> Vec<Value> {
    board.list(&format!("/api/v1/projects/{PROJECT}/jobs")).await
}
