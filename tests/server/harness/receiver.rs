//! A web server on loopback that stands for the destinations of notifications.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode, Uri, header};
use serde_json::{Value, json};

use super::{Board, PROJECT, eventually};

pub struct Received {
    path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// It takes anything, except that `/moved` redirects to `/elsewhere` and `/busy` turns its first request away.
pub struct Receiver {
    pub url: String,
    inbox: Arc<Mutex<Vec<Received>>>,
}

impl Receiver {
    /// What the server has to be started with.
    pub const OPTION: &str = "--notify-delay=50ms";
    const DELAY: Duration = Duration::from_millis(60);

    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver = Self { url: format!("http://{}", listener.local_addr().unwrap()), inbox: Arc::default() };
        let inbox = Arc::clone(&receiver.inbox);
        let receive = async move |uri: Uri, headers: HeaderMap, body: String| {
            let (mut inbox, path) = (inbox.lock().unwrap(), uri.path()[1..].to_owned());
            let status = match path.as_str() {
                "moved" => StatusCode::TEMPORARY_REDIRECT,
                "busy" if inbox.iter().all(|earlier| earlier.path != path) => StatusCode::TOO_MANY_REQUESTS,
                _ => StatusCode::OK,
            };
            inbox.push(Received { path, headers, body });
            (status, [(header::LOCATION, "/elsewhere")])
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
        receiver
    }

    /// Adds a generic webhook at a path to the project, but for what the changes say.
    pub async fn subscribe(&self, board: &Board, path: &str, mut changes: Value) -> Value {
        let project = changes.as_object_mut().unwrap().remove("project").unwrap_or(json!(PROJECT));
        changes["url"] = json!(format!("{}/{path}", self.url));
        changes.as_object_mut().unwrap().entry("format").or_insert(json!("webhook"));
        board.post(&format!("/api/v1/projects/{}/destinations", project.as_str().unwrap()), &changes).await.json(201)
    }

    /// What has come to a path since the last call, once the server has sent all that it has cause to.
    pub async fn take(&self, board: &Board, path: &str) -> Vec<Received> {
        // A message is counted as waiting only once its delay is over.
        let is_idle = async || (board.get("/api/v1/deliveries").await.json(200)["waiting"] == 0).then_some(());
        eventually(is_idle).await;
        tokio::time::sleep(Self::DELAY).await;
        eventually(is_idle).await;
        self.inbox.lock().unwrap().extract_if(.., |received| received.path == path).collect()
    }

    pub async fn events(&self, board: &Board, path: &str) -> Vec<String> {
        self.take(board, path)
            .await
            .iter()
            .map(|received| received.json()["event"].as_str().unwrap().to_owned())
            .collect()
    }
}
