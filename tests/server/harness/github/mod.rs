//! A GitHub Enterprise Server on loopback, with one repository. It has state, and holds requests to GitHub's own schemas.

mod identity;
mod police;
mod routes;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::{Answer, Board, PROJECT, eventually};

pub const REPOSITORY: &str = "ROCm/rccl";
pub const REPOSITORY_ID: i64 = 4242;
const TOKEN: &str = "personal-token";
const WEBHOOK_SECRET: &str = "webhook-secret";
const CLIENT_SECRET: &str = "client-secret";
const APP_ID: u32 = 77;

#[derive(Clone, Copy)]
pub enum Mode {
    App,
    Token,
}

/// What befalls the next write of a check.
pub enum Mishap {
    /// A 429, with a `Retry-After` of one second.
    Limit,
    /// It takes effect, and the answer is a proxy's 502.
    LostAnswer,
}

#[derive(Default)]
pub struct World {
    url: String,
    pub pulls: BTreeMap<u32, Value>,
    /// Each head's merge base and the files that it changes.
    comparisons: HashMap<String, Value>,
    pub queue_refs: Vec<Value>,
    pub check_runs: Vec<Value>,
    pub statuses: Vec<Value>,
    pub mishaps: VecDeque<Mishap>,
    pub is_down: bool,
    pub lacks_permission: bool,
    limited_until: Option<Instant>,
    violations: Vec<String>,
}

type Shared = Arc<Mutex<World>>;

/// It fails the test when dropped if any request broke GitHub's rules.
pub struct FakeGitHub {
    pub url: String,
    world: Shared,
    /// Its own, so that it answers while a test waits for a command.
    runtime: Option<Runtime>,
}

impl FakeGitHub {
    /// Restarts the server with the mode's variables and these options, and gives its project the repository.
    pub fn connect(board: &mut Board, mode: Mode, options: &[&str]) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let world = Arc::new(Mutex::new(World { url: url.clone(), ..World::default() }));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let router = identity::router().nest("/api/v3", routes::router(&world)).with_state(Arc::clone(&world));
        runtime.spawn(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await });

        let mut variables = vec![("API_URL", format!("{url}/api/v3")), ("WEBHOOK_SECRET", WEBHOOK_SECRET.to_owned())];
        match mode {
            Mode::Token => variables.push(("TOKEN", TOKEN.to_owned())),
            Mode::App => {
                let key = board.scratch().join("app.pem");
                std::fs::write(&key, &*identity::KEY).unwrap();
                variables.extend([("APP_ID", APP_ID.to_string()), ("APP_KEY", key.display().to_string())]);
                variables.extend([("CLIENT_ID", "client".to_owned()), ("CLIENT_SECRET", CLIENT_SECRET.to_owned())]);
            }
        }
        board
            .launch
            .variables
            .extend(variables.into_iter().map(|(name, value)| (format!("GFXBOARD_GITHUB_{name}"), value)));
        board.restart_with(options);
        board.admin(&["project", "set", PROJECT, "--github", REPOSITORY]);
        Self { url, world, runtime: Some(runtime) }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn branch_off(&self, head: &str, base: &str, files: &[&str]) {
        let files: Value = files.iter().map(|file| json!({"filename": file})).collect();
        self.world().comparisons.insert(head.to_owned(), json!({"merge_base_commit": {"sha": base}, "files": files}));
    }

    /// Opens a pull request or pushes to it, and sends no webhook.
    pub fn set_pull(&self, number: u32, head: &str, base: &str, files: &[&str]) {
        self.branch_off(head, base, files);
        let side = |sha, branch| json!({"sha": sha, "ref": branch, "repo": {"id": REPOSITORY_ID}});
        let pull = json!({"number": number, "state": "open", "updated_at": jiff::Timestamp::now(),
                          "head": side(head, "topic"), "base": side(base, "main")});
        self.world().pulls.insert(number, pull);
    }

    pub async fn announce_pull(&self, board: &Board, number: u32, action: &str) {
        let pull = self.world().pulls[&number].clone();
        Webhook::new("pull_request", json!({"action": action, "pull_request": pull})).send(board).await.text(202);
    }

    /// The newest check run of that name, which is the one that GitHub shows. `arch` is empty for the roll-up.
    pub fn check_run(&self, head: &str, arch: &str) -> Option<Value> {
        let name = check_name(arch);
        self.world().check_runs.iter().rfind(|run| run["head_sha"] == head && run["name"] == name).cloned()
    }

    /// A check run or a status as people read it, such as `failure: 1 new failure on gfx942`.
    pub fn reading(&self, head: &str, arch: &str) -> String {
        let line = |state: &Value, words: &Value| format!("{}: {}", state.as_str().unwrap(), words.as_str().unwrap());
        if let Some(run) = self.check_run(head, arch) {
            return line(run.get("conclusion").unwrap_or(&run["status"]), &run["output"]["title"]);
        }
        let (world, name) = (self.world(), check_name(arch));
        let status = world.statuses.iter().rfind(|status| status["sha"] == head && status["context"] == name);
        status.map_or_else(|| "nothing".to_owned(), |status| line(&status["state"], &status["description"]))
    }

    /// Waits until the check reads so, and returns its summary if it has one.
    pub async fn shows(&self, head: &str, arch: &str, reading: &str) -> String {
        let mut last = String::new();
        eventually(async || {
            let now = self.reading(head, arch);
            if std::mem::replace(&mut last, now.clone()) != now {
                println!("{} reads {now:?}, and is to read {reading:?}", check_name(arch));
            }
            (now == reading).then_some(())
        })
        .await;
        self.check_run(head, arch).map_or_default(|run| run["output"]["summary"].as_str().unwrap().to_owned())
    }

    /// The webhook for a press of one of the roll-up's buttons. Only `maintainer` has write access.
    pub fn press(&self, head: &str, label: &str, login: &str) -> Webhook {
        let run = self.check_run(head, "").unwrap();
        let button = run["actions"].as_array().unwrap().iter().find(|button| button["label"] == label).unwrap();
        let requested = json!({"identifier": button["identifier"]});
        let payload = json!({"action": "requested_action", "check_run": run, "requested_action": requested, "sender": {"login": login}});
        Webhook::new("check_run", payload)
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        self.runtime.take().unwrap().shutdown_background();
        if !std::thread::panicking() {
            assert_eq!(self.world().violations, [""; 0]);
        }
    }
}

fn check_name(arch: &str) -> String {
    format!("gfxboard/{PROJECT}/{arch}").trim_end_matches('/').to_owned()
}

/// It keeps its delivery's id when it is sent again.
pub struct Webhook {
    event: &'static str,
    delivery: String,
    pub body: String,
    pub secret: &'static str,
}

impl Webhook {
    pub fn new(event: &'static str, mut payload: Value) -> Self {
        payload["repository"] = json!({"id": REPOSITORY_ID, "full_name": REPOSITORY});
        Self { event, delivery: uuid::Uuid::new_v4().to_string(), body: payload.to_string(), secret: WEBHOOK_SECRET }
    }

    pub async fn send(&self, board: &Board) -> Answer {
        let request = board.anonymous(Method::POST, "/webhooks/github").body(self.body.clone());
        let request = request.header("x-github-event", self.event).header("x-github-delivery", &self.delivery);
        Answer::to(request.header("x-hub-signature-256", identity::signature(self.secret, &self.body))).await
    }
}
