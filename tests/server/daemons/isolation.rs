//! What a job cannot reach, and what never leaves the node.

use std::fs;

use serde_json::json;

use super::{logged, mailbox, prepare, queue, script_suite, serving};
use crate::harness::{Board, Daemon, Engine};

/// A job that says where it finds a token. It knows one by its form, since the log would hide the token itself.
async fn places_with_a_token(options: &[&str]) -> (Vec<String>, Daemon) {
    let mut board = Board::start(Engine::Sqlite).await;
    let home = board.scratch().display().to_string();
    let commands = format!(
        r#"set +ex; token='GFXBOARD_TOKE[N]=.'
        env | grep -q "$token\|^UNLISTED=" && echo 'found in: the environment'
        grep -sqa "$token" /proc/[0-9]*/environ && echo 'found in: /proc'
        grep -sq "$token" '{home}/agent.env' && echo 'found in: a file'
        ls '{home}/n/daemon/spool' >/dev/null 2>&1 && echo 'found in: the spool'"#
    );
    prepare(&mut board, &[("s", script_suite("", &commands))], &[]);
    let daemon = Daemon::start_with(&board, "n", |command| command.env("UNLISTED", "1").args(options)).await;
    fs::write(board.scratch().join("agent.env"), format!("GFXBOARD_TOKEN={}", daemon.token)).unwrap();
    let job = queue(&board, json!({})).await;
    board.run_of(&job, "passed").await;
    let log = logged(&board, &job, "junit").await;
    let places = log.lines().filter_map(|line| line.strip_prefix("found in: ")).map(str::to_owned).collect();
    assert_eq!(daemon.log().contains("takes no untrusted work"), !options.is_empty());
    (places, daemon)
}

#[tokio::test]
async fn a_job_cannot_read_the_token_or_the_spool() {
    assert_eq!(places_with_a_token(&[]).await.0, [""; 0]);
}

/// This shows that the search above finds what is there. Root can also read `/proc`.
#[tokio::test]
async fn without_a_sandbox_the_same_search_succeeds_and_the_daemon_says_so() {
    let (mut places, _daemon) = places_with_a_token(&["--no-isolation"]).await;
    places.retain(|place| place != "/proc");
    assert_eq!(places, ["a file", "the spool"]);
}

#[tokio::test]
async fn a_node_whose_sandbox_does_not_work_takes_no_untrusted_work() {
    let (board, _origin) = serving(script_suite("", ":"), &[]).await;
    let tools = mailbox(&board);
    crate::harness::write_script(&tools.join("bwrap"), "echo 'no user namespaces here' >&2; exit 1");
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let _daemon = Daemon::start_with(&board, "n", |command| command.env("PATH", path).arg("--untrusted")).await;
    let node = &board.list("/api/v1/nodes").await[0];
    assert_eq!(node["untrusted"], false);
    assert!(node["isolation"].as_str().unwrap().contains("no user namespaces here"), "{node}");
}

#[tokio::test]
async fn untrusted_work_has_no_network_no_secret_and_no_trusted_cache() {
    let mut board = Board::start(Engine::Sqlite).await;
    let (mailbox, port) = (mailbox(&board).display().to_string(), board.url.rsplit(':').next().unwrap());
    let commands = format!(
        r#"set +ex
        bash -c ': </dev/tcp/127.0.0.1/{port}' 2>/dev/null && echo 'has: network'
        [ -n "$LICENCE" ] && echo 'has: secret'
        [ -e '{mailbox}' ] && echo 'has: share'
        [ -e "$GFXBOARD_BUILD_DIR/mark" ] && echo 'has: cache'
        touch "$(cat .git/objects/info/alternates)/x" 2>/dev/null && echo 'has: mirror'
        touch "$GFXBOARD_BUILD_DIR/mark""#
    );
    let origin = prepare(&mut board, &[("s", script_suite("", &commands))], &[]);
    let options = ["--untrusted", "--secret=LICENCE", "--share", &mailbox];
    let _daemon = Daemon::start_with(&board, "n", |command| command.env("LICENCE", "0123456789").args(options)).await;
    let (first, second) = (origin.commit("version", "2"), origin.commit("version", "3"));

    for (request, expected) in [
        (json!({"pr": 1, "commit": first}), ""),
        (json!({"commit": first}), "network secret share"),
        (json!({"pr": 2, "commit": second}), ""),
        (json!({"commit": second}), "network secret share cache"),
    ] {
        let job = queue(&board, request).await;
        board.run_of(&job, "passed").await;
        let log = board.job_log(&job).await;
        assert_eq!(log.lines().filter_map(|line| line.strip_prefix("has: ")).collect::<Vec<_>>().join(" "), expected);
    }
}

#[tokio::test]
async fn a_secret_reaches_neither_the_live_log_nor_the_stored_one_nor_a_result() {
    const SECRET: &str = "open\\sesame-0123";
    let definition = r#"[[test]]
        framework = 'junit'
        run = '''
        printf 'key: %s' "${LICENCE%-*}"; sleep 0.5; printf -- '-%s.\n' "${LICENCE#*-}"
        printf '<testsuite><testcase name="t"><failure message="bad %s."/></testcase></testsuite>' "$LICENCE" \
            >"$GFXBOARD_RESULTS_DIR/r.xml"'''"#;
    let (board, _origin) = serving(definition.to_owned(), &[]).await;
    let _daemon =
        Daemon::start_with(&board, "n", |command| command.env("LICENCE", SECRET).arg("--secret=LICENCE")).await;
    let job = queue(&board, json!({})).await;
    let run = board.run_of(&job, "failed").await;

    logged(&board, &job, "key: [redacted].").await;
    assert_eq!(board.results(&run, "").await[0]["message"], "bad [redacted].");
    let mut stored = String::new();
    for file in board.list(&format!("/api/v1/runs/{}/files", run["id"])).await {
        stored += &board.get(file["url"].as_str().unwrap()).await.text(200);
    }
    assert!(stored.contains("key: [redacted].") && !stored.contains("sesame"), "{stored}");
}
