//! A real `gfxboard-server` process with its own data folder and database.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tempfile::TempDir;

use super::{Answer, commit, letters};

pub const PROJECT: &str = "rccl";

#[derive(Clone, Copy)]
pub enum Engine {
    Sqlite,
    Postgres,
}

/// It starts with the private project [`PROJECT`] and an admin's token, which requests carry unless told otherwise.
pub struct Board {
    pub url: String,
    pub token: String,
    /// What the server printed as it started.
    pub greeting: String,
    /// What the server, from its next start, and its commands find in their environment.
    pub variables: Vec<(String, String)>,
    process: Child,
    folder: TempDir,
    /// What `serve` is given besides its folders and address.
    options: Vec<String>,
    http: reqwest::Client,
}

impl Board {
    pub async fn start(engine: Engine) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("suites")).unwrap();
        let options = match engine {
            Engine::Sqlite => Vec::new(),
            Engine::Postgres => vec![format!("--database-url={}", create_database().await)],
        };
        let (process, url, greeting) = serve(folder.path(), &options, &[], "127.0.0.1:0");
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        let mut board =
            Self { url, token: String::new(), greeting, variables: Vec::new(), process, folder, options, http };
        board.admin(&["project", "add", PROJECT]);
        board.token = board.token(&["--role", "admin"]);
        board
    }

    /// Kills the server as a power cut would.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Kills the server, and starts it again at the same address.
    pub fn restart(&mut self) {
        self.kill();
        let address = self.url.trim_start_matches("http://");
        (self.process, _, self.greeting) = serve(self.folder.path(), &self.options, &self.variables, address);
    }

    /// Restarts the server with further options, such as `--lease=1s`, which it keeps from then on.
    pub fn restart_with(&mut self, options: &[&str]) {
        self.options.extend(options.iter().map(ToString::to_string));
        self.restart();
    }

    /// The folder of definitions, which the server reads as it starts.
    pub fn suites(&self) -> PathBuf {
        self.folder.path().join("suites")
    }

    pub fn define_suite(&mut self, name: &str, rules: &str) {
        let definition = format!("name = '{name}'\n{rules}\n[[test]]\nframework = 'junit'\nrun = 'true'\n");
        std::fs::write(self.suites().join(format!("{name}.toml")), definition).unwrap();
        self.restart();
    }

    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// A folder for the test's own files.
    pub fn scratch(&self) -> PathBuf {
        let scratch = self.folder.path().join("scratch");
        std::fs::create_dir_all(&scratch).unwrap();
        scratch
    }

    /// `gfxboard-server` with the arguments and `--data` alone, which must lead it to the right database.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = isolated(env!("CARGO_BIN_EXE_gfxboard-server"));
        command.args(arguments).arg("--data").arg(self.data()).envs(self.variables.iter().cloned());
        command
    }

    pub fn admin(&self, arguments: &[&str]) -> String {
        succeed(&mut self.command(arguments))
    }

    pub fn token(&self, options: &[&str]) -> String {
        self.admin(&[&["token", "create", "--name", options[1]], options].concat())
    }

    /// `gfxboard-agent`, set up to talk to this server from the scratch folder.
    pub fn agent(&self, arguments: &[&str]) -> Command {
        let mut agent = isolated(env!("CARGO_BIN_EXE_gfxboard-agent"));
        agent.env("GFXBOARD_URL", &self.url).env("GFXBOARD_TOKEN", &self.token).env("HOME", self.scratch());
        // Whatever GPUs this machine has must not decide a test's arch.
        agent.env("ROCR_VISIBLE_DEVICES", "").env("CUDA_VISIBLE_DEVICES", "").env("TMPDIR", self.scratch());
        agent.current_dir(self.scratch()).args(arguments);
        agent
    }

    /// A request with no token. The address may be a path.
    pub fn anonymous(&self, method: Method, address: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{}", self.url, address.trim_start_matches(&self.url)))
    }

    pub async fn get(&self, address: &str) -> Answer {
        Answer::to(self.anonymous(Method::GET, address).bearer_auth(&self.token)).await
    }

    pub async fn post(&self, address: &str, body: &Value) -> Answer {
        Answer::to(self.anonymous(Method::POST, address).bearer_auth(&self.token).json(body)).await
    }

    /// The JSON at a path under the project's API.
    pub async fn ask(&self, path: &str) -> Value {
        self.get(&format!("/api/v1/projects/{PROJECT}/{path}")).await.json(200)
    }

    /// Every item of a list, following its pages.
    pub async fn list(&self, address: &str) -> Vec<Value> {
        let (mut items, mut next) = (Vec::new(), Some(address.to_owned()));
        while let Some(address) = next {
            let page = self.get(&address).await.json(200);
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            next = page["next"].as_str().map(str::to_owned);
        }
        items
    }

    pub async fn runs(&self) -> Vec<Value> {
        self.list(&format!("/api/v1/projects/{PROJECT}/runs")).await
    }

    pub async fn results(&self, run: &Value, query: &str) -> Vec<Value> {
        self.list(&format!("/api/v1/runs/{}/results?{query}", run["id"])).await
    }

    /// An upload with no token or body yet. The query's parameters join or replace those of a branch run on gfx942.
    pub fn upload_request(&self, query: &str) -> RequestBuilder {
        let defaults = ["suite=gdb", "arch=gfx942", "branch=main", &format!("commit={}", commit(1))].map(str::to_owned);
        let is_given = |pair: &String| query.split('&').any(|given| given.split('=').next() == pair.split('=').next());
        let defaults: Vec<_> = defaults.into_iter().filter(|pair| !is_given(pair)).collect();
        self.anonymous(Method::POST, &format!("/api/v1/projects/{PROJECT}/runs?{}&{query}", defaults.join("&")))
    }

    pub async fn try_upload(&self, query: &str, report: impl Into<reqwest::Body>) -> Answer {
        Answer::to(self.upload_request(query).bearer_auth(&self.token).body(report)).await
    }

    pub async fn upload(&self, query: &str, report: impl Into<reqwest::Body>) -> Value {
        self.try_upload(query, report).await.json(201)
    }

    /// Uploads [`letters`] as a run of the numbered commit, whose parent is the number before.
    pub async fn push(&self, number: u32, tests: &str, query: &str) -> Value {
        self.upload(&format!("commit={}&parents={}&{query}", commit(number), commit(number - 1)), letters(tests)).await
    }

    /// Uploads [`letters`] as a run of a pull request on top of the numbered commit.
    pub async fn propose(&self, base: u32, tests: &str, query: &str) -> Value {
        let commits = format!("commit={}&head={}&base={}", commit(7001), commit(7000), commit(base));
        self.upload(&format!("pr=7&{commits}&{query}"), letters(tests)).await
    }

    /// Uploads [`letters`] with a log beside them.
    pub async fn upload_with_log(&self, query: &str, tests: &str, log: impl Into<Vec<u8>>) -> Value {
        let files =
            Form::new().text("report", letters(tests)).part("attachment", Part::bytes(log.into()).file_name("log"));
        Answer::to(self.upload_request(query).bearer_auth(&self.token).multipart(files)).await.json(201)
    }

    pub async fn verdict(&self, run: &Value) -> Value {
        self.get(&format!("/api/v1/runs/{}/verdict", run["id"])).await.json(200)
    }

    pub async fn findings(&self, run: &Value) -> Vec<Value> {
        self.list(&format!("/api/v1/runs/{}/findings?limit=2", run["id"])).await
    }

    /// A run's verdict in a line, such as `failure: new_failure t0, fixed t1`.
    pub async fn judged(&self, run: &Value) -> String {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let finding = |finding: &Value| format!("{} {}", text(&finding["kind"]), text(&finding["test"]));
        let findings: Vec<_> = self.findings(run).await.iter().map(finding).collect();
        format!("{}: {}", text(&self.verdict(run).await["conclusion"]), findings.join(", ")).trim_end().to_owned()
    }

    pub async fn send_json(&self, method: Method, address: &str, body: &Value) -> Answer {
        Answer::to(self.anonymous(method, address).bearer_auth(&self.token).json(body)).await
    }

    pub fn stored_files(&self) -> usize {
        let files = walkdir::WalkDir::new(self.data().join("files")).into_iter().map(Result::unwrap);
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "zst")).count()
    }

    /// Another server on the same database and folder, which ends when the guard is dropped.
    pub fn twin(&self) -> Self {
        let (process, url, greeting) = serve(self.folder.path(), &self.options, &self.variables, "127.0.0.1:0");
        let (token, http) = (self.token.clone(), self.http.clone());
        Self {
            url,
            token,
            greeting,
            variables: Vec::new(),
            process,
            folder: tempfile::tempdir().unwrap(),
            options: Vec::new(),
            http,
        }
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs a command that must succeed, and returns what it printed.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// The developer's own `GFXBOARD_*` and `GITHUB_*` variables must not reach the program under test.
fn isolated(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "PGPASSWORD"));
    command
}

fn serve(folder: &Path, options: &[String], variables: &[(String, String)], address: &str) -> (Child, String, String) {
    let mut server = isolated(env!("CARGO_BIN_EXE_gfxboard-server"));
    server.current_dir(folder).args(["serve", "--data", "data", "--suites", "suites", "--listen", address]);
    let mut process = server.args(options).envs(variables.iter().cloned()).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(process.stdout.as_mut().unwrap());
    let mut greeting = String::new();
    while !greeting.contains("listening on") {
        assert_ne!(output.read_line(&mut greeting).unwrap(), 0, "the server did not start");
    }
    let url = greeting.split_whitespace().last().unwrap().to_owned();
    (process, url, greeting)
}

async fn create_database() -> String {
    let cluster = std::env::var("GFXBOARD_TEST_POSTGRES")
        .expect("`./dev test` starts PostgreSQL and sets GFXBOARD_TEST_POSTGRES");
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let mut connection = PgConnection::connect(&format!("{cluster}/postgres")).await.unwrap();
    sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    format!("{cluster}/{name}")
}
