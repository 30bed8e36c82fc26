//! Two servers that share only PostgreSQL and a bucket, behind a load balancer.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::IntoResponse;
use serde_json::json;

use super::populated::{answers, assert_answers, populate};
use super::seaweed::{BUCKET, SeaweedFs};
use crate::daemons::{logged, mailbox, prepare, queue, script_suite};
use crate::harness::{Board, Daemon, Engine, Receiver, commit, create_database, letters};

/// Sends each request to the next server, and returns its own address.
async fn balance(servers: [String; 2]) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let turn = Arc::new(AtomicUsize::new(0));
    let forward = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
        let server = &servers[turn.fetch_add(1, Ordering::Relaxed) % servers.len()];
        match http.request(method, format!("{server}{uri}")).headers(headers).body(body).send().await {
            Ok(answer) => axum::http::Response::from(answer).into_response(),
            Err(_) => StatusCode::BAD_GATEWAY.into_response(),
        }
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(forward)).into_future());
    url
}

#[tokio::test]
async fn one_server_grows_into_two_of_which_either_takes_any_request() {
    let (bucket, receiver) = (SeaweedFs::start().await, Receiver::start().await);
    let (mut first, database) = (Board::start(Engine::Sqlite).await, create_database().await);
    populate(&mut first, &receiver).await;
    let before = answers(&first).await;
    first.kill();
    first.launch.variables.clone_from(&bucket.variables);
    first.admin(&["move", "--to-database", &database, "--to-object-store", BUCKET]);
    fs::remove_dir_all(first.data()).unwrap();
    first.launch.options = vec![format!("--database-url={database}"), Receiver::OPTION.to_owned()];
    first.restart();
    assert_answers(&first, &before).await;

    let mailbox = mailbox(&first);
    let script = format!("echo half way; until test -e {}/go; do sleep 0.1; done", mailbox.display());
    prepare(&mut first, &[("s", script_suite("", &script))], &[]);
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(first.suites(), folder.path().join("suites")).unwrap();
    let mut second = Board::in_folder(folder, first.launch.clone(), &first.token);
    let balancer = balance([first.url.clone(), second.url.clone()]).await;

    // What one stores, the other shows, and only one of them tells of it.
    receiver.subscribe(&second, "all", json!({"events": ["broken"]})).await;
    first.push(1, ".", "").await;
    let mut random = fastrand::Rng::with_seed(3);
    let large: String = (0..24_000_000).map(|_| random.alphanumeric()).collect();
    let run = second.upload_with_log(&format!("commit={}&parents={}", commit(2), commit(1)), "F", large.clone()).await;
    let files = first.list(&format!("/api/v1/runs/{}/files", run["id"])).await;
    assert_eq!(first.get(files[1]["url"].as_str().unwrap()).await.text(200), large);
    assert_eq!(receiver.events(&first, "all").await, ["broken"]);

    // A job's live log shows on both, and the job outlives one of them.
    let share = ["--name", "n2", "--share", mailbox.to_str().unwrap()];
    let _daemon = Daemon::start_with(&first, "n2", |daemon| daemon.args(share).env("GFXBOARD_URL", &balancer)).await;
    let job = queue(&second, json!({})).await;
    logged(&first, &job, "half way").await;
    logged(&second, &job, "half way").await;
    second.kill();
    fs::write(mailbox.join("go"), "").unwrap();
    let run = first.run_of(&job, "passed").await;
    assert!(first.get(&format!("/runs/{}/log", run["id"])).await.text(200).contains("half way"));

    let runs = first.runs().await;
    bucket.kill();
    first.try_upload("", letters(".")).await.assert_problem(503, "object store");
    assert_eq!(first.runs().await, runs);
    assert!(!first.data().join("files").exists());
}
