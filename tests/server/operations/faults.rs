//! Nothing that was acknowledged is lost, nothing half written is shown, and service resumes by itself.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::Timestamp;
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::sleep;

use super::DAY;
use crate::daemons::{prepare, queue, script_suite};
use crate::harness::{Board, Daemon, Engine, Launch, clock_off_by, commit, eventually, letters, setting, succeed};

on_both_databases!(kills_during_uploads_lose_and_duplicate_nothing, a_full_disk_refuses_uploads_until_there_is_room);

const UPLOADERS: usize = 4;
const TESTS: usize = 300;

/// Each upload's report and suite follow from its number, so that what is stored can be held against it.
fn report(number: u32) -> String {
    let mut random = fastrand::Rng::with_seed(number.into());
    letters(
        &(0..TESTS + number as usize % 50).map(|_| if random.u8(..20) == 0 { 'F' } else { '.' }).collect::<String>(),
    )
}

/// Clients that send each upload again, under its key, until it is acknowledged.
struct Uploaders {
    request: RequestBuilder,
    next: Cell<u32>,
    is_over: Cell<bool>,
    unanswered: Cell<u32>,
}

impl Uploaders {
    fn new(board: &Board) -> Self {
        let request = board.upload_request("").bearer_auth(&board.token);
        Self { request, next: Cell::new(1), is_over: Cell::new(false), unanswered: Cell::new(0) }
    }

    /// Uploads while the mischief lasts, and returns each upload's number by the id that it was given.
    async fn during(&self, mischief: impl Future<Output = ()>) -> BTreeMap<i64, u32> {
        let uploader = async || {
            let mut acknowledged = Vec::new();
            while !self.is_over.get() {
                let number = self.next.replace(self.next.get() + 1);
                acknowledged.push((eventually(async || self.send(number).await).await, number));
            }
            acknowledged
        };
        let mischief = async {
            mischief.await;
            self.is_over.set(true);
        };
        tokio::join!(join_all((0..UPLOADERS).map(|_| uploader())), mischief).0.into_iter().flatten().collect()
    }

    async fn send(&self, number: u32) -> Option<i64> {
        let request = self.request.try_clone().unwrap().header("idempotency-key", number).body(report(number));
        let (client, mut request) = request.build_split();
        let url = request.as_mut().unwrap().url_mut();
        url.set_query(Some(&format!("suite=s{}&arch=gfx942&branch=main&commit={}", number % 7, commit(number))));
        let answer = async { client.execute(request?).await?.json::<Value>().await }.await;
        if answer.as_ref().is_err_and(|error| !error.is_connect()) {
            self.unanswered.set(self.unanswered.get() + 1);
        }
        let answer = answer.ok()?;
        assert!(answer["id"].is_i64() || answer["status"] == 503, "{answer}");
        answer["id"].as_i64()
    }

    async fn assert_stored(&self, board: &Board, acknowledged: &BTreeMap<i64, u32>) {
        let runs = board.runs().await;
        assert_eq!([runs.len(), acknowledged.len()], [self.next.get() as usize - 1; 2]);
        for run in runs {
            let sent = report(acknowledged[&run["id"].as_i64().unwrap()]);
            let files = board.list(&format!("/api/v1/runs/{}/files", run["id"])).await;
            assert_eq!(files.len(), 1);
            assert_eq!(board.get(files[0]["url"].as_str().unwrap()).await.text(200), sent);
            let outcomes = |results: &[Value]| -> BTreeMap<_, _> {
                results.iter().map(|result| (result["test"].to_string(), result["outcome"].clone())).collect()
            };
            let sent: Value = serde_json::from_str(&sent).unwrap();
            assert_eq!(
                outcomes(&board.results(&run, "limit=1000").await),
                outcomes(sent["results"].as_array().unwrap())
            );
        }
    }
}

/// `KILLS` sets how many there are.
async fn kills_during_uploads_lose_and_duplicate_nothing(mut board: Board) {
    let (kills, mut random, uploaders) = (setting("KILLS", 20), fastrand::Rng::with_seed(9), Uploaders::new(&board));
    let killing = async {
        for _ in 0..kills {
            // Once an upload has gone through, the others are at all stages.
            let before = uploaders.next.get();
            eventually(async || (uploaders.next.get() > before).then_some(())).await;
            sleep(Duration::from_millis(random.u64(..40))).await;
            board.restart();
        }
    };
    let acknowledged = uploaders.during(killing).await;
    uploaders.assert_stored(&board, &acknowledged).await;
    assert!(uploaders.unanswered.get() > 0);
    println!("{kills} kills cut {} requests short; {} runs are whole", uploaders.unanswered.get(), acknowledged.len());
}

/// A PostgreSQL server that no other test uses.
struct Postgres(TempDir);

impl Postgres {
    fn tell(&self, verb: &str) -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/postgres.sh");
        succeed(Command::new(script).arg(verb).arg(self.0.path().join("cluster")))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.tell("crash");
    }
}

#[tokio::test]
async fn a_database_that_crashes_and_returns_costs_nothing() {
    let postgres = Postgres(TempDir::new().unwrap());
    // Under root, PostgreSQL runs as another user.
    fs::set_permissions(&postgres.0, fs::Permissions::from_mode(0o711)).unwrap();
    let options = vec![format!("--database-url={}/postgres", postgres.tell("start"))];
    let board = Board::start_with(Launch { options, ..Launch::default() });
    let uploaders = Uploaders::new(&board);
    let crashing = async {
        for _ in 0..2 {
            let before = uploaders.next.get();
            eventually(async || (uploaders.next.get() > before + 8).then_some(())).await;
            postgres.tell("crash");
            board.get("/healthz").await.assert_problem(503, "database");
            board.get("/livez").await.text(200);
            postgres.tell("start");
            eventually(async || (board.get("/healthz").await.status == 200).then_some(())).await;
        }
    };
    let acknowledged = uploaders.during(crashing).await;
    uploaders.assert_stored(&board, &acknowledged).await;
}

async fn a_full_disk_refuses_uploads_until_there_is_room(mut board: Board) {
    let onto_a_small_disk = "mkdir disk && mount -t tmpfs -o size=16m none disk && cp -r data/. disk \
                             && mount --bind disk data && exec \"$@\"";
    board.launch.wrapper = ["unshare", "-rm", "sh", "-c", onto_a_small_disk, "sh"].map(str::to_owned).into();
    board.restart();
    let first = board.push(1, "F.", "").await;
    let ballast = File::create(format!("/proc/{}/cwd/data/ballast", board.pid())).unwrap();
    assert_eq!(io::copy(&mut io::repeat(1), &mut &ballast).unwrap_err().kind(), io::ErrorKind::StorageFull);

    // Room comes a page at a time, so that the upload fails at each of its writes in turn.
    let (large, mut refusals) = (letters(&"F.".repeat(2000)), 0);
    let second = loop {
        let answer = board.try_upload("suite=large", large.clone()).await;
        if answer.status == 201 {
            break answer.json(201);
        }
        answer.assert_problem(503, "disk is full");
        assert_eq!(board.runs().await, std::slice::from_ref(&first));
        ballast.set_len(ballast.metadata().unwrap().len() - 4096).unwrap();
        refusals += 1;
    };
    assert!(refusals > 1);
    assert_eq!(board.results(&second, "limit=10000").await.len(), 4000);
    assert_eq!(board.get("/api/v1/runs/1/files/1").await.text(200), letters("F."));
}

#[tokio::test]
async fn a_nodes_wrong_clock_changes_no_lease_and_no_date() {
    let mut board = Board::start(Engine::Sqlite).await;
    let origin = prepare(&mut board, &[("s", script_suite("", "sleep 3"))], &["--lease=2s"]);
    for (name, days) in [("ahead", 400), ("behind", -400)] {
        let daemon =
            Daemon::start_with(&board, name, |daemon| daemon.args(["--name", name]).envs(clock_off_by(days * DAY)))
                .await;
        let its_time: Timestamp = daemon.log().split(' ').next().unwrap().parse().unwrap();
        assert!((its_time.duration_since(Timestamp::now()).as_secs() - days * DAY).abs() < DAY, "{its_time}");
        origin.commit("version", name);
        let queued_at = Timestamp::now() - Duration::from_secs(1);
        let run = board.run_of(&queue(&board, json!({})).await, "passed").await;
        let ran_at: Timestamp = run["ran_at"].as_str().unwrap().parse().unwrap();
        assert!((queued_at..Timestamp::now()).contains(&ran_at), "{ran_at}");
        let cell = &board.ask("matrix").await["items"][0];
        assert_eq!((&cell["id"], &cell["stale"]), (&run["id"], &json!(false)));
    }
}
