//! Requests made up from the OpenAPI document never get a server error.

use std::fs;
use std::process::Command;

use super::populated::populate;
use crate::harness::{Board, PROJECT, Receiver, setting};

on_both_databases!(schemathesis_finds_no_server_error);

/// These would have the server call made-up addresses, or take away the token or the runs that the rest need.
const LEFT_OUT: [&str; 4] = [
    "POST /api/v1/projects/{project}/destinations",
    "PATCH /api/v1/projects/{project}/settings",
    "DELETE /api/v1/tokens/{id}",
    "DELETE /api/v1/runs/{run}",
];

/// `EXAMPLES` sets how many requests each call gets, and `SEED` which.
async fn schemathesis_finds_no_server_error(mut board: Board) {
    let receiver = Receiver::start().await;
    populate(&mut board, &receiver).await;
    // With names that exist, requests get past the first check.
    let known = format!("[parameters]\n'path.project' = '{PROJECT}'\n'path.run' = 2\n'path.suite' = 'kernel'\n");
    fs::write(board.scratch().join("schemathesis.toml"), known).unwrap();

    let mut schemathesis = Command::new("schemathesis");
    schemathesis.args(["run", &format!("{}/api/v1/openapi.json", board.url), "--no-color", "--phases=fuzzing"]);
    schemathesis.args(["--checks=not_a_server_error,response_schema_conformance", "--suppress-health-check=all"]);
    schemathesis.arg(format!("--header=Authorization: Bearer {}", board.token));
    schemathesis
        .args([format!("--max-examples={}", setting("EXAMPLES", 10)), format!("--seed={}", setting("SEED", 1))]);
    schemathesis.args(LEFT_OUT.map(|call| format!("--exclude-name={call}")));
    schemathesis.current_dir(board.scratch()).env("no_proxy", "127.0.0.1");
    let output = tokio::process::Command::from(schemathesis).output().await.unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{said}{}", String::from_utf8_lossy(&output.stderr));
    println!("{}", said.rsplit("SUMMARY").next().unwrap());
}
