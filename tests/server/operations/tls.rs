//! HTTPS with a private CA, set up by the manual's own commands.

use std::fs;
use std::process::Command;

use crate::harness::{Board, Engine, PROJECT, commit, fail, letters, succeed};

#[tokio::test]
async fn an_agent_trusts_a_private_ca_only_when_told_to() {
    let mut board = Board::start(Engine::Sqlite).await;
    let manual = include_str!("../../../docs/security.md");
    let commands = manual.split("```sh\n").find(|block| block.starts_with("openssl")).unwrap().split("```").next();
    let commands = commands.unwrap().replace("DNS:gfxboard.example.org", "IP:127.0.0.1");
    let file = |name| board.scratch().join(name).display().to_string();
    let (certificate, key) = (file("server.pem"), file("server.key"));
    succeed(Command::new("sh").args(["-ec", &commands]).current_dir(board.scratch()));
    fs::write(file("report.json"), letters(".")).unwrap();
    board.restart_with(&["--tls-cert", &certificate, "--tls-key", &key]);

    let history = || board.agent(&["history", "--project", PROJECT, "--suite=s", "--upload-retries=0", "t0"]);
    assert!(fail(&mut history()).contains("GFXBOARD_CA_FILE"));
    let mut upload = board.agent(&["upload", "--project", PROJECT, "--suite=s", "--arch=cpu", "--branch=main"]);
    let said = succeed(upload.args(["--commit", &commit(1), "--ca-file=ca.pem", "report.json"]));
    assert!(said.contains(&format!("https://{}/runs/1", board.address())), "{said}");
    assert!(succeed(history().env("GFXBOARD_CA_FILE", "ca.pem")).contains("pass"));
}
