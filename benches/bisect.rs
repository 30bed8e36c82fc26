//! Bisects simulated ranges of 64 commits, whose culprit is known.
//!
//! `cargo bench --bench bisect -- [SEED...]`

use fastrand::Rng;
use gfxboard::judge::bisect::{Conclusion, Observation, Search};

const COMMITS: usize = 64;
const TRIALS_PER_SEED: u32 = 1000;

struct Scenario {
    name: &'static str,
    /// How often the test fails before the culprit, and from it on.
    rates: (f64, f64),
    /// How many commits in a row fail to build, somewhere between the ends.
    unbuildable: usize,
    nodes: usize,
}

const SCENARIOS: [Scenario; 9] = [
    Scenario { name: "Always fails", rates: (0.0, 1.0), unbuildable: 0, nodes: 1 },
    Scenario { name: "Always fails, 3 nodes", rates: (0.0, 1.0), unbuildable: 0, nodes: 3 },
    Scenario { name: "Always fails, 8 commits do not build", rates: (0.0, 1.0), unbuildable: 8, nodes: 1 },
    Scenario { name: "Fails 30%", rates: (0.0, 0.3), unbuildable: 0, nodes: 1 },
    Scenario { name: "Fails 30%, 3 nodes", rates: (0.0, 0.3), unbuildable: 0, nodes: 3 },
    Scenario { name: "Fails 10%", rates: (0.0, 0.1), unbuildable: 0, nodes: 1 },
    Scenario { name: "Always fails, and failed 10% before", rates: (0.1, 1.0), unbuildable: 0, nodes: 1 },
    Scenario { name: "Fails 30%, and failed 2% before", rates: (0.02, 0.3), unbuildable: 0, nodes: 1 },
    Scenario { name: "Fails 30% at every commit", rates: (0.3, 0.3), unbuildable: 0, nodes: 1 },
];

#[derive(Default)]
struct Score {
    right: u32,
    range: u32,
    wrong: u32,
    none: u32,
    builds: u32,
    rounds: u32,
    attempts: u32,
}

impl Scenario {
    fn trial(&self, random: &mut Rng, score: &mut Score) {
        let (culprit, first_unbuildable) = (random.usize(1..=COMMITS), random.usize(1..=COMMITS - self.unbuildable));
        let mut search = Search::new(COMMITS);
        let conclusion = loop {
            if let Some(conclusion) = search.conclusion() {
                break conclusion;
            }
            score.rounds += 1;
            for probe in search.next(&[], self.nodes) {
                score.builds += 1;
                if (first_unbuildable..first_unbuildable + self.unbuildable).contains(&probe.at) {
                    search.observe(probe.at, Observation::Untestable);
                    continue;
                }
                let (attempts, rate) =
                    (probe.repeat.into(), if probe.at < culprit { self.rates.0 } else { self.rates.1 });
                let failed = (0..attempts).map(|_| u32::from(random.f64() < rate)).sum();
                search.observe(probe.at, Observation::Ran { attempts, failed });
                score.attempts += attempts;
            }
        };
        let is_guilty = self.rates.0 < self.rates.1;
        *match conclusion {
            Conclusion::Broke(blamed) if !is_guilty || !blamed.contains(&culprit) => &mut score.wrong,
            Conclusion::Broke(blamed) if blamed.start() == blamed.end() => &mut score.right,
            Conclusion::Broke(_) => &mut score.range,
            _ => &mut score.none,
        } += 1;
    }
}

fn main() {
    let mut seeds: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    if seeds.is_empty() {
        seeds.extend(101..=105);
    }
    println!("Simulated data, seeds {seeds:?}, {TRIALS_PER_SEED} trials of each\n");
    println!("| The test | Right commit | Right range | Wrong | None named | Builds | Rounds | Attempts |");
    println!("|---|---|---|---|---|---|---|---|");
    for scenario in &SCENARIOS {
        let mut score = Score::default();
        for mut random in seeds.iter().copied().map(Rng::with_seed) {
            (0..TRIALS_PER_SEED).for_each(|_| scenario.trial(&mut random, &mut score));
        }
        let mean = |sum: u32| f64::from(sum) / f64::from(score.right + score.range + score.wrong + score.none);
        let shares =
            [score.right, score.range, score.wrong, score.none].map(|sum| format!("{:.2}%", 100.0 * mean(sum)));
        let costs = [score.builds, score.rounds, score.attempts].map(|sum| format!("{:.1}", mean(sum)));
        println!("| {} | {} | {} |", scenario.name, shares.join(" | "), costs.join(" | "));
    }
}
