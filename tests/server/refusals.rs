//! Bad input gets its cause and its cure, and stores nothing.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

use reqwest::Method;

use crate::harness::{Answer, Board, PROJECT, commit, sum};

on_both_databases!(bad_uploads_store_nothing, an_interrupted_upload_can_be_sent_again, bad_questions_get_problems);

async fn bad_uploads_store_nothing(board: Board) {
    let good = sum(&["PASS: a.exp: x"]);
    let cycle = format!("parents={},{}", commit(2), commit(1));
    let cases = [
        ("arch=gfx94X", "family"),
        ("arch=", "missing parameter `arch`"),
        ("suite=../x", "not a suite name"),
        ("commit=HEAD", "git rev-parse HEAD"),
        ("branch=", "`branch` is missing"),
        ("exitcode=1", "unknown parameter `exitcode`"),
        ("exit_code=one", "`exit_code`"),
        ("committed_at=yesterday", "RFC 3339"),
        ("shard=0/4", "counting from 1"),
        ("tag=clang", "compiler:clang"),
        ("tag=os:a&tag=os:b", "two values"),
        ("link=javascript:alert(1)", "https://"),
        (&cycle, "its own ancestor"),
    ];
    for (query, mentioning) in cases {
        board.try_upload(query, good.clone()).await.assert_problem(400, mentioning);
    }
    board.try_upload("", "Dear diary,\n").await.assert_problem(422, "not a test report");
    board.try_upload("", "").await.assert_problem(422, "is empty");

    assert_eq!((board.runs().await.len(), board.stored_files()), (0, 0));
    assert!(board.ask("matrix").await["branch"].is_null());
}

/// Announces `length` bytes, sends `body`, stops sending, and returns the answer.
fn send_raw(board: &Board, length: u64, body: &str) -> String {
    let mut connection = TcpStream::connect(board.url.trim_start_matches("http://")).unwrap();
    let path = format!("/api/v1/projects/{PROJECT}/runs?suite=gdb&arch=gfx942&branch=main&commit={}", commit(1));
    let headers = format!(
        "Host: test\r\nAuthorization: Bearer {}\r\nIdempotency-Key: k\r\nContent-Length: {length}",
        board.token
    );
    write!(connection, "POST {path} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n{body}").unwrap();
    if !body.is_empty() {
        connection.shutdown(Shutdown::Write).unwrap();
    }
    let mut answer = String::new();
    connection.read_to_string(&mut answer).unwrap();
    answer
}

async fn an_interrupted_upload_can_be_sent_again(board: Board) {
    let report = sum(&["PASS: a.exp: x"]);
    assert!(!send_raw(&board, report.len() as u64 + 1, &report).starts_with("HTTP/1.1 2"));
    assert!(send_raw(&board, 1 << 40, "").starts_with("HTTP/1.1 413"));
    assert_eq!((board.runs().await.len(), board.stored_files()), (0, 0));

    let again = board.upload_request("").bearer_auth(&board.token).header("idempotency-key", "k").body(report);
    assert_eq!(Answer::to(again).await.json(201)["state"], "passed");
}

async fn bad_questions_get_problems(board: Board) {
    let run = board.upload("", sum(&["PASS: a.exp: x"])).await["id"].clone();
    let cases = [
        (format!("runs/{run}/results?outcome=green"), 400, "`fail`"),
        (format!("runs/{run}/results?cursor=x"), 400, "`next`"),
        (format!("runs/{run}/files/99"), 404, "no file"),
        ("runs/99".to_owned(), 404, "no run 99"),
        ("runs/x".to_owned(), 400, "run"),
        ("projects/nope/runs".to_owned(), 404, "project add nope"),
        (format!("projects/{PROJECT}/history?suite=gdb"), 400, "`test`"),
        (format!("projects/{PROJECT}/history?suite=gbd&test=x"), 404, "`gbd`"),
        ("nothing".to_owned(), 404, "/api/v1/nothing"),
    ];
    for (path, status, mentioning) in cases {
        board.get(&format!("/api/v1/{path}")).await.assert_problem(status, mentioning);
    }
    Answer::to(board.anonymous(Method::PUT, "/api/v1/runs/1")).await.assert_problem(405, "PUT");
}
