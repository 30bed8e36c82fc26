//! How long after a commit's last run its final verdict reaches a fake GitHub. Run it with `./dev test --bench checks`.
#![expect(clippy::unwrap_used, reason = "a benchmark that cannot go on should stop")]

#[expect(dead_code, unused_imports, reason = "the harness has verbs for every test")]
#[path = "../tests/server/harness/mod.rs"]
mod harness;

use std::time::{Duration, Instant};

use harness::github::{FakeGitHub, Mode};
use harness::{Board, Engine, commit, letters};

const ARCHS: [&str; 4] = ["gfx1100", "gfx90a", "gfx942", "gfx950"];
const PULL_REQUESTS: u32 = 20;
const TESTS: usize = 2000;

#[tokio::main]
async fn main() {
    for (name, engine) in [("SQLite", Engine::Sqlite), ("PostgreSQL", Engine::Postgres)] {
        let mut board = Board::start(engine).await;
        let github = FakeGitHub::connect(&mut board, Mode::App, &[]);
        for arch in ARCHS {
            board.push(1, &".".repeat(TESTS), &format!("arch={arch}")).await;
        }
        let mut delays = Vec::new();
        for number in 100..100 + PULL_REQUESTS {
            delays.push(delay(&board, &github, number).await);
        }
        delays.sort();
        println!("{name}: median {:.0?}, slowest {:.0?}", delays[delays.len() / 2], delays[delays.len() - 1]);
    }
}

/// From the start of the last arch's upload, which has 10 new failures, to the roll-up's conclusion.
async fn delay(board: &Board, github: &FakeGitHub, number: u32) -> Duration {
    let head = commit(number);
    github.set_pull(number, &head, &commit(1), &["src/wave.cpp"]);
    let query = |arch| format!("pr={number}&commit={head}&base={}&arch={arch}", commit(1));
    for arch in &ARCHS[1..] {
        board.upload(&query(arch), letters(&".".repeat(TESTS))).await;
    }
    let report = letters(&("F".repeat(10) + &".".repeat(TESTS - 10)));
    let started = Instant::now();
    board.upload(&query(&ARCHS[0]), report).await;
    harness::eventually(async || github.reading(&head, "").starts_with("failure").then_some(())).await;
    started.elapsed()
}
