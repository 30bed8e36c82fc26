//! What an operator's tools see, and what a client may not do.

use std::time::Duration;

use gfxboard::api::{PROTOCOL, PROTOCOL_HEADER};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::harness::{Answer, Board, Engine, PROJECT, commit, eventually, letters};
use crate::queue::node::Node;

#[tokio::test]
async fn metrics_count_work_and_name_nothing_private() {
    let board = Board::start(Engine::Sqlite).await;
    board.push(1, "F", "").await;
    board.get("/runs/77").await.text(404);
    Node::join(&board, "n1", &["gfx942", "gfx942"]).await;
    let metrics = board.get("/metrics").await.text(200);
    for line in [
        r#"gfxboard_uploads_total{state="failed"} 1"#,
        r#"gfxboard_http_requests_total{method="GET",route="/runs/{run}",status="404"} 1"#,
        r#"gfxboard_gpus{arch="gfx942",state="online"} 2"#,
        "gfxboard_uploads_in_progress 0",
        "# EOF",
    ] {
        assert!(metrics.lines().any(|found| found == line), "{line} is not in:\n{metrics}");
    }
    assert!(!metrics.contains(PROJECT));
}

#[tokio::test]
async fn the_log_joins_a_request_to_its_id_and_holds_no_secret() {
    let mut board = Board::start(Engine::Sqlite).await;
    board.restart_with(&["--log-format=json"]);
    let link = board.admin(&["sign-in-link", "--public-url", &board.url]);
    for _ in 0..2 {
        Answer::to(board.anonymous(Method::GET, &link)).await;
    }
    let request = board.upload_request("").bearer_auth(&board.token).header("x-request-id", "from-proxy-1");
    assert_eq!(Answer::to(request.body(letters("."))).await.header("x-request-id"), "from-proxy-1");

    let log = board.log();
    let line: Value = serde_json::from_str(log.lines().find(|line| line.contains("from-proxy-1")).unwrap()).unwrap();
    assert_eq!(json!([line["status"], line["span"]["caller"]]), json!([201, "admin"]), "{line}");
    assert!(!log.contains(&board.token) && !log.contains(link.rsplit('/').next().unwrap()), "{log}");
}

#[tokio::test]
async fn an_address_that_asks_too_often_is_told_to_wait_and_others_are_not() {
    let mut board = Board::start(Engine::Sqlite).await;
    board.restart_with(&["--anonymous-rate-limit=1"]);
    let ask = |path, sender| Answer::to(board.anonymous(Method::GET, path).header("x-forwarded-for", sender));
    let refusal =
        eventually(async || Some(ask("/api/v1/projects", "192.0.2.1").await).filter(|answer| answer.status != 200))
            .await;
    assert_eq!(refusal.header("retry-after"), "2");
    refusal.assert_problem(429, "more slowly");
    ask("/healthz", "192.0.2.1").await.text(200);
    ask("/api/v1/projects", "192.0.2.2").await.text(200);
    board.push(1, ".", "").await;
}

#[tokio::test]
async fn another_protocol_is_told_which_side_to_upgrade() {
    let board = Board::start(Engine::Sqlite).await;
    for (version, older) in [(PROTOCOL - 1, "upgrade gfxboard-agent"), (PROTOCOL + 1, "upgrade gfxboard-server")] {
        for request in [board.upload_request(""), board.anonymous(Method::POST, "/api/v1/agent/register")] {
            let request = request.bearer_auth(&board.token).header(PROTOCOL_HEADER, version);
            Answer::to(request.body(letters("."))).await.assert_problem(426, older);
        }
    }
    std::assert_matches!(board.runs().await[..], []);
}

/// Sends all of an upload but the report's last byte, and waits until the server is taking it.
async fn begin_upload(board: &Board) -> TcpStream {
    let (report, mut client) = (letters("."), TcpStream::connect(board.address()).await.unwrap());
    let target = format!("/api/v1/projects/{PROJECT}/runs?suite=s&arch=cpu&branch=main&commit={}", commit(1));
    let headers = format!("host: x\r\nauthorization: Bearer {}\r\ncontent-length: {}", board.token, report.len() + 1);
    client.write_all(format!("POST {target} HTTP/1.1\r\n{headers}\r\n\r\n{report}").as_bytes()).await.unwrap();
    eventually(async || board.get("/metrics").await.body.contains("uploads_in_progress 1").then_some(())).await;
    client
}

/// All that the server says before it hangs up.
async fn last_words(mut client: TcpStream) -> String {
    let mut words = String::new();
    timeout(Duration::from_mins(1), client.read_to_string(&mut words)).await.unwrap().unwrap();
    words
}

#[tokio::test]
async fn a_shutdown_lets_an_upload_finish() {
    let mut board = Board::start(Engine::Sqlite).await;
    let mut client = begin_upload(&board).await;
    board.signal(Signal::TERM);
    eventually(async || TcpStream::connect(board.address()).await.err()).await;
    client.write_all(b"\n").await.unwrap();
    assert!(last_words(client).await.starts_with("HTTP/1.1 201"));
    assert!(board.exit_status().await.success());
    board.restart();
    assert_eq!(board.runs().await.len(), 1);
}

#[tokio::test]
async fn a_silent_or_half_closed_client_stores_nothing_and_holds_up_nobody() {
    let mut board = Board::start(Engine::Sqlite).await;
    board.restart_with(&["--client-timeout=3s"]);
    let mut half_closed = begin_upload(&board).await;
    half_closed.shutdown().await.unwrap();
    assert!(!last_words(half_closed).await.contains("201"));

    let (mute, mut in_headers) =
        (TcpStream::connect(board.address()), TcpStream::connect(board.address()).await.unwrap());
    in_headers.write_all(b"GET / HTTP/1.1\r\nho").await.unwrap();
    let (mute, in_body) = (mute.await.unwrap(), begin_upload(&board).await);
    board.push(1, "F", "").await;
    assert!(last_words(in_body).await.contains("did not arrive whole"));
    for client in [mute, in_headers] {
        assert!(!last_words(client).await.contains("200"));
    }
    assert_eq!((board.runs().await.len(), board.stored_files()), (1, 1));
    assert!(board.get("/metrics").await.body.contains("uploads_in_progress 0"));
}

#[tokio::test]
async fn a_client_that_stops_reading_is_dropped() {
    let mut board = Board::start(Engine::Sqlite).await;
    board.upload_with_log("", ".", vec![b'x'; 40 << 20]).await;
    board.restart_with(&["--client-timeout=1s"]);
    let download =
        board.anonymous(Method::GET, "/api/v1/runs/1/files/2").bearer_auth(&board.token).send().await.unwrap();
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert!(download.bytes().await.is_err());
}
