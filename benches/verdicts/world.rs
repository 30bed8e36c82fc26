//! A made-up project: its flaky tests, its branch's breakages and mends, and its pull requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use gfxboard::api::Summary;
use gfxboard::model::{Counts, Facts, FailureKind, OutcomeSets, Status, TestResult};

use crate::rules::Trial;

const TESTS: u32 = 5000;
const ARCHS: usize = 4;
/// The branch runs on this arch only nightly. Pull requests run on it too, which is the hard case.
const NIGHTLY_ARCH: usize = 3;
const COMMITS_A_NIGHT: u32 = 10;
const COMMITS: u32 = 300;
const PULL_REQUESTS: u32 = 2000;
const GUILTY_SHARE: f64 = 0.1;
const FLAKY_TESTS: u32 = TESTS / 100;
const LEAST_RATE: f64 = 0.005;
const GREATEST_RATE: f64 = 0.3;
/// For each commit, the chance that it breaks something, and that it mends a given breakage.
const BREAKS: f64 = 0.1;
const MENDS: f64 = 0.12;

#[derive(Clone, Copy)]
pub struct Setting {
    pub retries: u32,
    /// Whether agents run the base commit when a verdict asks for it. Every rule then sees that run.
    pub fills_baselines: bool,
}

pub struct Run {
    pub commit: u32,
    pub sets: OutcomeSets,
    pub summary: Summary,
}

struct Breakage {
    tests: Vec<u32>,
    archs: [bool; ARCHS],
}

pub struct World {
    random: Rng,
    setting: Setting,
    flake_rates: [BTreeMap<u32, f64>; ARCHS],
    broken: Vec<Breakage>,
}

impl World {
    pub fn new(seed: u64, setting: Setting) -> Self {
        let mut world =
            Self { random: Rng::with_seed(seed), setting, flake_rates: Default::default(), broken: Vec::new() };
        for test in world.random.choose_multiple(0..TESTS, FLAKY_TESTS as usize) {
            let rate = LEAST_RATE * (GREATEST_RATE / LEAST_RATE).powf(world.random.f64());
            for (_, rates) in world.some_archs().into_iter().zip(&mut world.flake_rates).filter(|&(chosen, _)| chosen) {
                rates.insert(test, rate);
            }
        }
        world
    }

    /// Hands over each pull request: whether it broke something, and its run on each arch.
    ///
    /// They are spread evenly from the very first commit, so the early ones have almost no history behind them.
    pub fn play(mut self, mut judge: impl FnMut(bool, &[Trial<'_>])) {
        let mut histories: [Vec<Run>; ARCHS] = Default::default();
        for commit in 0..COMMITS {
            self.broken.retain(|_| self.random.f64() >= MENDS);
            if self.random.f64() < BREAKS {
                let breakage = self.breakage();
                self.broken.push(breakage);
            }
            for arch in (0..ARCHS).filter(|&arch| arch != NIGHTLY_ARCH || commit % COMMITS_A_NIGHT == 0) {
                histories[arch].push(self.run(commit, arch, None));
            }
            for _ in commit * PULL_REQUESTS / COMMITS..(commit + 1) * PULL_REQUESTS / COMMITS {
                let change = (self.random.f64() < GUILTY_SHARE).then(|| self.breakage());
                let runs: Vec<_> = (0..ARCHS).map(|arch| self.run(commit, arch, change.as_ref())).collect();
                let nightly = Trial { run: &runs[NIGHTLY_ARCH], history: &histories[NIGHTLY_ARCH] };
                let is_behind = nightly.history.last().is_some_and(|last| last.commit < commit);
                if self.setting.fills_baselines && is_behind && nightly.verdict().could_be_excused() {
                    histories[NIGHTLY_ARCH].push(self.run(commit, NIGHTLY_ARCH, None));
                }
                judge(
                    change.is_some(),
                    &runs.iter().zip(&histories).map(|(run, history)| Trial { run, history }).collect::<Vec<_>>(),
                );
            }
        }
    }

    fn some_archs(&mut self) -> [bool; ARCHS] {
        let choice = self.random.u8(1..1 << ARCHS);
        std::array::from_fn(|arch| choice >> arch & 1 == 1)
    }

    /// One to five tests, flaky ones as likely as any.
    fn breakage(&mut self) -> Breakage {
        Breakage {
            tests: (0..self.random.u8(1..=5)).map(|_| self.random.u32(..TESTS)).collect(),
            archs: self.some_archs(),
        }
    }

    fn run(&mut self, commit: u32, arch: usize, change: Option<&Breakage>) -> Run {
        let mut rates = self.flake_rates[arch].clone();
        let breakages = self.broken.iter().chain(change).filter(|breakage| breakage.archs[arch]);
        rates.extend(breakages.flat_map(|breakage| &breakage.tests).map(|&test| (test, 1.0)));

        let results: Vec<_> = rates.into_iter().map(|(test, rate)| (test, self.attempts(rate))).collect();
        let mut sets: OutcomeSets = results.iter().map(|(test, result)| (*test, result)).collect();
        Arc::make_mut(&mut sets.present).insert_range(0..TESTS);
        let mut counts: Counts = results.iter().map(|(_, result)| result.status.outcome()).collect();
        counts.pass += TESTS - counts.total();
        let facts = Facts::default();
        Run { commit, sets, summary: Summary { state: facts.state(counts), complete: true, counts, facts } }
    }

    fn attempts(&mut self, failure_rate: f64) -> TestResult {
        let mut attempt = || {
            TestResult::new(if self.random.f64() < failure_rate {
                Status::Fail(FailureKind::Assertion)
            } else {
                Status::Pass
            })
        };
        let mut result = attempt();
        for _ in 0..self.setting.retries {
            if result.status.failure_kind().is_some() {
                result.add_retry(attempt());
            }
        }
        result
    }
}
