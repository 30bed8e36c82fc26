//! Which made-up node runs what, and when.

use anyhow::Result;
use gfxboard::api::UploadQuery;
use gfxboard::model::{CommitId, Environment, Report, Variant};
use jiff::{SignedDuration, Timestamp};

use crate::suites::{self, Circumstances};

pub const COMMITS: u32 = 36;
const BETWEEN_COMMITS: SignedDuration = SignedDuration::from_hours(9);
/// The commit from which the nodes have a newer ROCm.
pub const ROCM_UPGRADE: u32 = 30;
/// Each pull request, with the commit that it is based on.
const PULL_REQUESTS: [(u32, u32); 2] = [(101, COMMITS - 1), (102, COMMITS)];

struct Pool {
    arch: &'static str,
    emulator: Option<&'static str>,
    suites: &'static [&'static str],
    runs_on: fn(u32) -> bool,
}

const ALL_SUITES: &[&str] = &["collectives", "debugger", "device-ir", "pipeline"];

const POOLS: [Pool; 10] = [
    Pool { arch: "gfx908", emulator: None, suites: &["collectives", "device-ir"], runs_on: |commit| commit % 4 == 0 },
    Pool { arch: "gfx90a", emulator: None, suites: ALL_SUITES, runs_on: |_| true },
    Pool { arch: "gfx942", emulator: None, suites: ALL_SUITES, runs_on: |_| true },
    // Nightly only.
    Pool { arch: "gfx950", emulator: None, suites: ALL_SUITES, runs_on: |commit| commit % 3 == 0 },
    Pool { arch: "gfx1030", emulator: None, suites: &["debugger"], runs_on: |commit| commit % 3 == 0 },
    Pool { arch: "gfx1100", emulator: None, suites: ALL_SUITES, runs_on: |_| true },
    // A pool that was switched off and forgotten.
    Pool { arch: "gfx1151", emulator: None, suites: &["collectives"], runs_on: |commit| commit < 9 },
    Pool { arch: "gfx1201", emulator: None, suites: ALL_SUITES, runs_on: |commit| commit % 2 == 0 },
    Pool { arch: "sm_90", emulator: None, suites: &["pipeline"], runs_on: |_| true },
    Pool { arch: "gfx950", emulator: Some("rocjitsu"), suites: &["device-ir"], runs_on: |_| true },
];

/// Every run, oldest first. It is the same history each time, but for ending `now`.
pub fn history(now: Timestamp) -> Result<Vec<(UploadQuery, Report)>> {
    let mut random = fastrand::Rng::with_seed(950);
    let on_main = (1..=COMMITS).map(|commit| (None, commit));
    let mut runs = Vec::new();
    for (pr, commit) in on_main.chain(PULL_REQUESTS.map(|(pr, base)| (Some(pr), base))) {
        let committed_at = now - BETWEEN_COMMITS * i32::try_from(COMMITS - commit)? - SignedDuration::from_hours(2);
        for pool in POOLS.iter().filter(|pool| (pool.runs_on)(commit)) {
            for &suite in pool.suites {
                let tags = pool.emulator.map(|name| (Variant::EMULATOR_TAG.to_owned(), name.to_owned()));
                let variant = Variant { arch: pool.arch.parse()?, tags: tags.into_iter().collect() };
                let report = suites::run(suite, &Circumstances { variant: &variant, commit, pr }, &mut random);
                let query = UploadQuery {
                    committed_at: Some(committed_at),
                    ran_at: Some(committed_at + SignedDuration::from_mins(random.i64(10..90))),
                    parents: vec![id(if pr.is_some() { commit } else { commit - 1 })?],
                    branch: pr.is_none().then(|| "main".parse()).transpose()?,
                    pr,
                    head: pr.map(|pr| id(pr * 10)).transpose()?,
                    base: pr.map(|_| id(commit)).transpose()?,
                    ..UploadQuery::new(suite.parse()?, variant, environment(pool, commit), id(pr.unwrap_or(commit))?)
                };
                runs.push((query, report));
            }
        }
    }
    Ok(runs)
}

fn environment(pool: &Pool, commit: u32) -> Environment {
    let node = ("node", format!("simulated-{}-{}", pool.emulator.unwrap_or(pool.arch), commit % 2 + 1));
    let rocm = ("rocm", if commit < ROCM_UPGRADE { "7.1.1" } else { "7.2.0" }.to_owned());
    let facts = std::iter::once(node).chain(pool.arch.starts_with("gfx").then_some(rocm));
    facts.map(|(key, value)| (key.to_owned(), value)).collect()
}

fn id(commit: u32) -> Result<CommitId> {
    Ok(hex::encode(&gfxboard::digest::sha256(commit.to_le_bytes().as_slice())?[..20]).parse()?)
}
