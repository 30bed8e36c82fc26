//! A real `gfxboard-server` process with its own data folder and database.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{fs, thread};

use reqwest::{Method, RequestBuilder};
use rustix::process::{Pid, Signal, kill_process};
use sqlx::{AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use tempfile::TempDir;

use super::eventually;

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
    /// How the server starts the next time. Its commands get the variables too.
    pub launch: Launch,
    process: Child,
    folder: TempDir,
    http: reqwest::Client,
}

#[derive(Clone, Default)]
pub struct Launch {
    /// A command that ends by executing its arguments.
    pub wrapper: Vec<String>,
    /// What `serve` is given besides its folders and address.
    pub options: Vec<String>,
    pub variables: Vec<(String, String)>,
}

impl Board {
    pub async fn start(engine: Engine) -> Self {
        let options = match engine {
            Engine::Sqlite => Vec::new(),
            Engine::Postgres => vec![format!("--database-url={}", create_database().await)],
        };
        Self::start_with(Launch { options, ..Launch::default() })
    }

    pub fn start_with(launch: Launch) -> Self {
        let mut board = Self::in_folder(tempfile::tempdir().unwrap(), launch, "");
        board.admin(&["project", "add", PROJECT]);
        board.token = board.token(&["--role", "admin"]);
        board
    }

    /// Serves whatever the folder's `data` and `suites` hold.
    pub fn in_folder(folder: TempDir, launch: Launch, token: &str) -> Self {
        let place = folder.path().to_owned();
        Self::serving(&place, folder, launch, token)
    }

    /// Goes to the database behind the server's back, and returns how many rows it gives.
    pub async fn sql(&self, statement: &'static str) -> usize {
        if let Ok(url) = fs::read_to_string(self.data().join("database-url")) {
            sqlx::query(statement).fetch_all(&mut PgConnection::connect(&url).await.unwrap()).await.unwrap().len()
        } else {
            let file = self.data().join("gfxboard.sqlite").display().to_string();
            sqlx::query(statement).fetch_all(&mut SqliteConnection::connect(&file).await.unwrap()).await.unwrap().len()
        }
    }

    /// Another server on the same database and folder.
    pub fn twin(&self) -> Self {
        Self::serving(self.folder.path(), tempfile::tempdir().unwrap(), self.launch.clone(), &self.token)
    }

    fn serving(place: &Path, folder: TempDir, launch: Launch, token: &str) -> Self {
        let (process, url, greeting) = launch.serve(place, "127.0.0.1:0");
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0);
        let http = http.redirect(reqwest::redirect::Policy::none()).build().unwrap();
        Self { url, token: token.to_owned(), greeting, launch, process, folder, http }
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually(async || self.process.try_wait().unwrap()).await
    }

    /// Kills the server as a power cut would.
    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    /// Kills the server, and starts it again at the same address.
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.url, self.greeting) = self.launch.serve(self.folder.path(), self.address());
    }

    /// Restarts the server with further options, such as `--lease=1s`, which it keeps from then on.
    pub fn restart_with(&mut self, options: &[&str]) {
        self.launch.options.extend(options.iter().map(ToString::to_string));
        self.restart();
    }

    /// The folder of definitions, which the server reads as it starts.
    pub fn suites(&self) -> PathBuf {
        self.folder.path().join("suites")
    }

    pub fn define_suite(&mut self, name: &str, rules: &str) {
        let definition = format!("name = '{name}'\n{rules}\n[[test]]\nframework = 'junit'\nrun = 'true'\n");
        fs::write(self.suites().join(format!("{name}.toml")), definition).unwrap();
        self.restart();
    }

    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// A folder for the test's own files.
    pub fn scratch(&self) -> PathBuf {
        let scratch = self.folder.path().join("scratch");
        fs::create_dir_all(&scratch).unwrap();
        scratch
    }

    /// `gfxboard-server` with the arguments and `--data` alone, which must lead it to the right database.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = isolated(env!("CARGO_BIN_EXE_gfxboard-server"));
        command.args(arguments).arg("--data").arg(self.data()).envs(self.launch.variables.iter().cloned());
        command
    }

    pub fn admin(&self, arguments: &[&str]) -> String {
        succeed(&mut self.command(arguments))
    }

    /// What a command that must fail says.
    pub fn complaint(&self, arguments: &[&str]) -> String {
        fail(&mut self.command(arguments))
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

    pub fn stored_files(&self) -> usize {
        let files = walkdir::WalkDir::new(self.data().join("files")).into_iter().map(Result::unwrap);
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "zst")).count()
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.kill();
        if thread::panicking() {
            self.log().lines().filter(|line| !line.contains(" INFO ")).take(30).for_each(|line| eprintln!("{line}"));
        }
    }
}

/// Runs a command that must succeed, and returns what it printed.
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// Runs a command that must fail, and returns its complaint.
pub fn fail(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{command:?} succeeded");
    String::from_utf8(output.stderr).unwrap()
}

/// The developer's own `GFXBOARD_*` and `GITHUB_*` variables must not reach the program under test.
fn isolated(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "PGPASSWORD"));
    command
}

impl Launch {
    fn serve(&self, folder: &Path, address: &str) -> (Child, String, String) {
        fs::create_dir_all(folder.join("suites")).unwrap();
        let mut words = self.wrapper.iter().map(String::as_str).chain([env!("CARGO_BIN_EXE_gfxboard-server")]);
        let mut server = isolated(words.next().unwrap());
        server.args(words).args(["serve", "--data", "data", "--suites", "suites", "--listen", address]);
        server.args(&self.options).envs(self.variables.iter().cloned()).current_dir(folder);
        let log = fs::File::options().create(true).append(true).open(folder.join("log")).unwrap();
        let mut process = server.stderr(log).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut greeting) = (BufReader::new(process.stdout.as_mut().unwrap()), String::new());
        while !greeting.contains("listening on") {
            let has_ended = output.read_line(&mut greeting).unwrap() == 0;
            assert!(!has_ended, "the server did not start: {}", fs::read_to_string(folder.join("log")).unwrap());
        }
        let url = greeting.split_whitespace().last().unwrap().to_owned();
        (process, url, greeting)
    }
}

/// Returns its URL.
pub async fn create_database() -> String {
    let cluster = std::env::var("GFXBOARD_TEST_POSTGRES")
        .expect("`./dev test` starts PostgreSQL and sets GFXBOARD_TEST_POSTGRES");
    let name = format!("test_{}", uuid::Uuid::new_v4().simple());
    let mut connection = PgConnection::connect(&format!("{cluster}/postgres")).await.unwrap();
    sqlx::query(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
    format!("{cluster}/{name}")
}
