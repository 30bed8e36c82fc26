//! What a job finds in its source folder.

use std::fs;

use serde_json::json;

use super::{ends, queue, script_suite, serving};
use crate::harness::{Board, Daemon, PROJECT, Repository, write_script};

/// Makes a repository beside the parent, and commits it there as a submodule with a relative address.
fn add_submodule(board: &Board, parent: &Repository, name: &str, place: &str) -> Repository {
    let module = Repository::init(&board.scratch().join(name));
    module.commit("name", name);
    parent.git(&["-c", "protocol.file.allow=always", "submodule", "add", &format!("../{name}"), place]);
    parent.git(&["commit", "--message", name]);
    module
}

#[tokio::test]
async fn each_job_gets_its_exact_commit_and_an_unchanged_build_is_reused() {
    let build = "[[build]]\ninputs = ['input']\nrun = 'cp input \"$GFXBOARD_BUILD_DIR\"'";
    let commands = r#"test -z "$(git status --porcelain)"; echo "has $(cat version) at $(git rev-parse HEAD)"
        echo spoilt >version; touch litter"#;
    let (board, origin) = serving(script_suite(build, commands), &[]).await;
    let (first, second) = (origin.commit("input", "same"), origin.commit("version", "2"));
    let _daemon = Daemon::start(&board, "n", &[]).await;

    for (commit, version, build) in [(&second, 2, "Running the build"), (&first, 1, "Reusing the build")] {
        let job = queue(&board, json!({"commit": commit})).await;
        board.run_of(&job, "passed").await;
        let log = board.job_log(&job).await;
        assert!(log.contains(&format!("has {version} at {commit}")) && log.contains(build), "{log}");
    }
    // The older commit arrived last, within the same second or so, and only its ancestry puts it in its place.
    let history = board.ask("history?suite=s&test=ok").await;
    assert_eq!([&history["items"][0]["commit"], &history["items"][1]["commit"]], [&second, &first]);
}

#[tokio::test]
async fn a_checkout_is_as_shallow_and_sparse_as_its_definition_says() {
    let commands = r#"test "$(git rev-list --count HEAD)" = 1; test -e version; test ! -e left
        test "$(cat kept/outer/name kept/outer/in/name)" = outerinner; test ! -e kept/unwanted/name"#;
    let rules = "checkout = { depth = 1, sparse = ['kept'], submodules = ['*outer*'] }";
    let (board, origin) = serving(script_suite(rules, commands), &[]).await;
    let outer = add_submodule(&board, &origin, "outer", "kept/outer");
    add_submodule(&board, &outer, "inner", "in");
    origin.git(&["-c", "protocol.file.allow=always", "submodule", "update", "--remote"]);
    origin.git(&["commit", "--all", "--message", "bump"]);
    outer.commit("name", "newer than the commit that is pinned");
    for (name, place) in [("unwanted", "kept/unwanted"), ("unseen", "left/outer")] {
        fs::remove_dir_all(add_submodule(&board, &origin, name, place).0).unwrap();
    }
    let _daemon = Daemon::start(&board, "n", &[]).await;
    board.run_of(&queue(&board, json!({})).await, "passed").await;
}

#[tokio::test]
async fn a_private_repository_is_fetched_with_credentials_that_no_job_sees() {
    let commands = r#"test -z "$GIT_SSH_COMMAND"; test -z "$(find /tmp /var /home /root -name deploy-key)""#;
    let (board, origin) = serving(script_suite("", commands), &["--max-tries=1"]).await;
    // It stands for `ssh`, and opens no connection. Git's old protocol serves no commit by its id.
    let ssh = board.scratch().join("ssh");
    write_script(&ssh, r#"cat ~/deploy-key >/dev/null || exit 255; for last; do :; done; GIT_PROTOCOL= sh -c "$last""#);
    let commit = origin.git(&["rev-parse", "HEAD"]);
    origin.commit("version", "2");
    board.admin(&["project", "set", PROJECT, "--repo", &format!("ssh://forge.invalid{}", origin.0.display())]);
    let _daemon = Daemon::start_with(&board, "n", |command| command.env("GIT_SSH_COMMAND", &ssh)).await;

    let refused = board.ended(&queue(&board, json!({"commit": commit})).await).await;
    assert_eq!(ends(&refused), ["infra_error"]);
    assert!(refused["tries"][0]["message"].as_str().unwrap().contains("deploy-key"), "{refused}");
    fs::write(board.scratch().join("deploy-key"), "").unwrap();
    board.run_of(&queue(&board, json!({"commit": commit})).await, "passed").await;
}

#[tokio::test]
async fn a_fork_gets_the_projects_submodules_and_no_other_repository() {
    let (board, origin) = serving(script_suite("", "test -e known/name"), &["--max-tries=1"]).await;
    add_submodule(&board, &origin, "known", "known");
    let harmless = origin.commit("version", "2");
    origin.git(&["switch", "--create", "fork"]);
    add_submodule(&board, &origin, "confidential", "loot");
    let greedy = origin.git(&["rev-parse", "HEAD"]);
    origin.git(&["switch", "main"]);
    let _daemon = Daemon::start(&board, "n", &["--untrusted"]).await;

    board.run_of(&queue(&board, json!({"pr": 1, "commit": harmless})).await, "passed").await;
    let refused = board.ended(&queue(&board, json!({"pr": 2, "commit": greedy})).await).await;
    assert!(refused["tries"][0]["message"].as_str().unwrap().contains("the submodule loot"), "{refused}");
}
