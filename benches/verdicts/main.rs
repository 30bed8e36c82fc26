//! Judges simulated pull requests, whose truth is known, by gfxboard's rules and by two others on the same data.
//!
//! `cargo bench --bench verdicts -- [SEED...]`

mod rules;
mod world;

use rules::Rule;
use world::{Setting, World};

const SETTINGS: [Setting; 4] = [
    Setting { retries: 3, fills_baselines: true },
    Setting { retries: 0, fills_baselines: true },
    Setting { retries: 3, fills_baselines: false },
    Setting { retries: 0, fills_baselines: false },
];
const RULES: [Rule; 3] = [Rule::Gfxboard, Rule::PreviousRun, Rule::Luci];

#[derive(Default, Clone, Copy)]
struct Score {
    innocent: u32,
    blamed: u32,
    guilty: u32,
    missed: u32,
}

fn main() {
    let mut seeds: Vec<u64> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    if seeds.is_empty() {
        seeds.extend(101..=105);
    }
    println!("Simulated data, seeds {seeds:?}\n");
    println!("| Retries | Agents fill baselines | Rule | Innocent not passed | Breakages caught | Wrong verdicts |");
    println!("|---|---|---|---|---|---|");
    for setting in SETTINGS {
        let mut scores = [Score::default(); RULES.len()];
        for &seed in &seeds {
            World::new(seed, setting).play(|is_guilty, trials| {
                for (rule, score) in RULES.into_iter().zip(&mut scores) {
                    let passes = trials.iter().all(|trial| rule.passes(trial));
                    if is_guilty {
                        score.guilty += 1;
                        score.missed += u32::from(passes);
                    } else {
                        score.innocent += 1;
                        score.blamed += u32::from(!passes);
                    }
                }
            });
        }
        for (rule, Score { innocent, blamed, guilty, missed }) in RULES.into_iter().zip(scores) {
            let percent = |part: u32, whole: u32| 100.0 * f64::from(part) / f64::from(whole);
            println!(
                "| {} | {} | {rule:?} | {:.2}% | {:.1}% | {} of {} |",
                setting.retries,
                if setting.fills_baselines { "yes" } else { "no" },
                percent(blamed, innocent),
                percent(guilty - missed, guilty),
                blamed + missed,
                innocent + guilty,
            );
        }
    }
}
