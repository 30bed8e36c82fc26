//! Servers and daemons are killed and connections cut, in a seeded order, while jobs run.
//!
//! `FLEET_FAULTS` sets how many faults there are, and `FLEET_SEED` their order.

use std::collections::BTreeSet;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;
use tokio::time::sleep;

use super::proxy::Proxy;
use super::{ends, prepare, queue, script_suite};
use crate::harness::{Board, Daemon, PROJECT, eventually, setting};

on_both_databases!(every_job_ends_with_exactly_one_result);

async fn every_job_ends_with_exactly_one_result(mut board: Board) {
    let (faults, mut random) = (setting("FLEET_FAULTS", 10), fastrand::Rng::with_seed(setting("FLEET_SEED", 942)));
    let options = ["--lease=2s", "--max-tries=1000", "--queue-patience=1ms"];
    let origin = prepare(&mut board, &[("s", script_suite("", "sleep 0.2"))], &options);
    let proxy = Proxy::to(&board.url).await;
    let mut daemons = Vec::new();
    for name in ["a", "b", "c"] {
        daemons.push(Daemon::start_with(&board, name, |command| command.env("GFXBOARD_URL", &proxy.url)).await);
    }

    let (mut jobs, mut commits, mut kinds) = (Vec::new(), BTreeSet::new(), Vec::new());
    for fault in 0..faults {
        if fault % 2 == 0 {
            commits.insert(origin.commit("other", &fault.to_string()));
            jobs.push(queue(&board, json!({})).await);
        }
        sleep(Duration::from_millis(random.u64(..600))).await;
        // Every kind has its turn before any has another.
        if kinds.is_empty() {
            kinds.extend(0..5);
            random.shuffle(&mut kinds);
        }
        let daemon = random.choice(&mut daemons).unwrap();
        match kinds.pop().unwrap() {
            0 => board.restart(),
            1 => daemon.restart(),
            2 => proxy.cut(),
            3 => proxy.lose_an_answer(),
            _ => {
                // At times for longer than a lease, so that a job runs twice and two results race.
                daemon.signal(Signal::STOP);
                sleep(Duration::from_millis(random.u64(..3000))).await;
                daemon.signal(Signal::CONT);
            }
        }
    }

    let mut tries = 0;
    for job in &jobs {
        board.run_of(job, "passed").await;
        let job = board.ended(job).await;
        assert_eq!(ends(&job).iter().filter(|end| **end == "finished").count(), 1, "{job:#}");
        tries += ends(&job).len();
    }
    // Once the spools are empty, no second result can still be on its way.
    eventually(async || daemons.iter().all(|daemon| daemon.spooled().is_empty()).then_some(())).await;
    let runs = board.list(&format!("/api/v1/projects/{PROJECT}/runs")).await;
    assert_eq!(runs.iter().map(|run| run["commit"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>(), commits);
    assert_eq!(runs.len(), jobs.len());
    assert!(runs.iter().all(|run| run["counts"]["pass"] == 1), "{runs:?}");
    println!("{faults} faults, {} jobs, {tries} tries", jobs.len());
}
