//! Measures a real server with many idle agents, and one real daemon.
//!
//! `cargo bench --bench fleet -- [AGENTS]` runs on SQLite, or on the empty database at `GFXBOARD_DATABASE_URL`. The
//! agents are simulated: each holds a claim open and sends heartbeats, over connections of its own, and runs nothing.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use gfxboard::api::fleet::{Assignment, Claim, Gpu, Health, Heartbeat, LeaseId, Registration, Welcome};
use reqwest::{Client, Response, StatusCode};
use serde::Serialize;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const JOBS: usize = 200;
const GPUS_PER_NODE: usize = 8;
/// Longer than a claim is held open, so that it covers every agent's renewal of its claim.
const IDLE: Duration = Duration::from_secs(30);
const SUITE: &str = "name = 'bench'\ngpus = 1\n[[test]]\nframework = 'junit'\nrun = 'true'\n";

#[tokio::main]
async fn main() -> Result<()> {
    let agents = std::env::args().skip(1).find(|word| word != "--bench").map_or(Ok(1000), |word| word.parse())?;
    let folder = tempfile::tempdir()?;
    let (server, api) = start_server(folder.path()).await?;
    let (mut fleet, (arrivals, mut arrived)) = (JoinSet::new(), mpsc::channel(JOBS));
    for number in 0..agents {
        let node = Node::register(api.with_own_connections()?, number).await?;
        fleet.spawn(node.idle(arrivals.clone()));
    }
    let mut daemon = Command::new(env!("CARGO_BIN_EXE_gfxboard-agent"));
    daemon.args(["daemon", "--work-dir"]).arg(folder.path().join("work")).env("GFXBOARD_LOG", "error");
    let daemon = daemon.env("GFXBOARD_URL", &api.url).env("GFXBOARD_TOKEN", &api.token).kill_on_drop(true).spawn()?;

    let busy_before = processor_time(&server)?;
    sleep(IDLE).await;
    let share = processor_time(&server)?.saturating_sub(busy_before).div_duration_f64(IDLE);
    println!("idle server    {:.1}% of a core, {:.0} MB", share * 100.0, megabytes(&server)?);

    let mut waits = Vec::new();
    for number in 0..JOBS {
        let job = json!({"suite": "bench", "archs": ["gfx942"], "commit": format!("{number:040x}"), "branch": "main"});
        let asked_at = Instant::now();
        api.post("projects/bench/jobs", &job).await?;
        let arrived_at: Option<Instant> = timeout(IDLE, arrived.recv()).await.context("no agent got the job")?;
        waits.push(arrived_at.context("every agent has stopped")? - asked_at);
        sleep(Duration::from_millis(20)).await;
    }
    waits.sort();
    let [median, high, worst] = [JOBS / 2, JOBS * 99 / 100, JOBS].map(|rank| waits[rank - 1]);
    println!("queue to claim median {median:.1?}, 99th percentile {high:.1?}, worst {worst:.1?}, of {JOBS} jobs");

    if let Some(stopped) = fleet.try_join_next() {
        bail!("an agent stopped: {stopped:?}");
    }
    println!("online         {} nodes, of {agents} simulated ones and one daemon", api.count_online().await?);
    println!("idle daemon    {:.1} MB", megabytes(&daemon)?);
    fleet.shutdown().await;
    Ok(())
}

async fn start_server(folder: &Path) -> Result<(Child, Api)> {
    fs::create_dir(folder.join("suites"))?;
    fs::write(folder.join("suites/bench.toml"), SUITE)?;
    let command = |words: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_gfxboard-server"));
        command.env("GFXBOARD_LOG", "warn");
        command.current_dir(folder).args(words.split(' ')).args(["--data", "data"]).kill_on_drop(true);
        command
    };
    let added = command("project add bench --repo /nonexistent").output().await?;
    ensure!(added.status.success(), "{}", String::from_utf8_lossy(&added.stderr));
    let token = String::from_utf8(command("token create --role admin --name bench").output().await?.stdout)?;
    let mut server = command("serve --suites suites --listen 127.0.0.1:0").stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(server.stdout.as_mut().context("the server has no pipe")?).lines();
    while let Some(line) = lines.next_line().await? {
        if let Some((_, url)) = line.split_once("listening on ") {
            return Ok((server, Api { http: client()?, url: url.to_owned(), token: token.trim().to_owned() }));
        }
    }
    bail!("the server did not start")
}

fn client() -> Result<Client> {
    Ok(Client::builder().no_proxy().tls_certs_only([]).build()?)
}

struct Api {
    http: Client,
    url: String,
    token: String,
}

impl Api {
    fn with_own_connections(&self) -> Result<Self> {
        Ok(Self { http: client()?, url: self.url.clone(), token: self.token.clone() })
    }

    async fn post(&self, path: &str, body: &impl Serialize) -> Result<Response> {
        let request = self.http.post(format!("{}/api/v1/{path}", self.url)).bearer_auth(&self.token);
        Ok(request.json(body).send().await?.error_for_status()?)
    }

    async fn count_online(&self) -> Result<usize> {
        let request = self.http.get(format!("{}/api/v1/nodes", self.url)).bearer_auth(&self.token);
        let nodes: gfxboard::api::Page<gfxboard::api::Node> = request.send().await?.json().await?;
        Ok(nodes.items.iter().filter(|node| node.state == gfxboard::schedule::Presence::Online).count())
    }
}

struct Node {
    api: Api,
    gpus: Vec<Gpu>,
    welcome: Welcome,
}

impl Node {
    async fn register(api: Api, number: u32) -> Result<Self> {
        let arch: gfxboard::model::Arch = "gfx942".parse()?;
        let gpu = |index| Gpu { id: format!("gpu{index}"), arch: arch.clone(), product: None, health: Health::Healthy };
        let registration = Registration {
            version: "simulated".to_owned(),
            name: format!("simulated-{number}").parse()?,
            abilities: gfxboard::api::fleet::Abilities::default(),
            gpus: (0..GPUS_PER_NODE).map(gpu).collect(),
            environment: [].into(),
            holding: Vec::new(),
        };
        let welcome = api.post("agent/register", &registration).await?.json().await?;
        Ok(Self { api, gpus: registration.gpus, welcome })
    }

    /// Returns only with an error.
    async fn idle(self, arrivals: mpsc::Sender<Instant>) -> Result<()> {
        tokio::try_join!(self.beat(), self.claim(arrivals)).map(drop)
    }

    async fn beat(&self) -> Result<()> {
        let (session, gpus) = (self.welcome.session.clone(), self.gpus.clone());
        let heartbeat = Heartbeat { session, holding: Vec::new(), gpus, stopping: false };
        let interval = self.welcome.timings.heartbeat_ms;
        // Real nodes do not start together.
        sleep(Duration::from_millis(fastrand::u64(..interval))).await;
        loop {
            self.api.post("agent/heartbeat", &heartbeat).await?.bytes().await?;
            sleep(Duration::from_millis(interval)).await;
        }
    }

    async fn claim(&self, arrivals: mpsc::Sender<Instant>) -> Result<()> {
        loop {
            let (session, free_gpus) =
                (self.welcome.session.clone(), self.gpus.iter().map(|gpu| gpu.arch.clone()).collect());
            let claim = Claim { session, lease: LeaseId::random(), free_gpus, gpu_jobs_only: false };
            let answer = self.api.post("agent/claim", &claim).await?;
            if answer.status() == StatusCode::OK {
                answer.json::<Assignment>().await?;
                arrivals.send(Instant::now()).await?;
            }
        }
    }
}

fn proc_file(process: &Child, name: &str) -> Result<String> {
    Ok(fs::read_to_string(format!("/proc/{}/{name}", process.id().context("a process has ended")?))?)
}

/// Its resident memory.
fn megabytes(process: &Child) -> Result<f64> {
    let status = proc_file(process, "status")?;
    let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("a process has ended")?;
    Ok(resident.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
}

/// User and system time, which Linux counts in hundredths of a second.
fn processor_time(process: &Child) -> Result<Duration> {
    let stat = proc_file(process, "stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let ticks: Result<u64, _> = fields.skip(11).take(2).map(str::parse::<u64>).sum();
    Ok(Duration::from_millis(ticks? * 10))
}
