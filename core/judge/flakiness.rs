//! Whether a test fails by chance on one variant, judged from that variant's branch runs.

use std::collections::BTreeMap;

use foldhash::HashMap;
use roaring::RoaringBitmap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::{CommitId, Environment, Outcome, OutcomeSets, Status, Tally};

/// How many runs back to look. A window of days would leave a nightly variant with almost nothing.
pub const WINDOW: u32 = 300;
/// Failures in more consecutive runs than this are a breakage that was mended, and not bad luck.
const LONGEST_BLIP: usize = 2;
/// Roughly the chance that a given change breaks a given test. Luck that is rarer than this is the worse explanation.
const RAREST_LUCK: f64 = 1e-4;
/// Passes assumed beforehand. Most flaky tests fail seldom, so one failure in two attempts is not yet a rate of 50%.
const PRIOR_PASSES: u32 = 8;
/// A test whose latest passes would be rarer than this at its old rate has been mended.
const RAREST_CALM: f64 = 1e-3;

/// One branch run.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub sets: &'a OutcomeSets,
    /// See [`conditions`].
    pub conditions: i64,
}

/// A digest of what decides a run's outcomes, chance aside: its commit and its node's software.
pub fn conditions(commit: &CommitId, environment: &Environment) -> i64 {
    let software = environment.iter().filter(|(key, _)| super::is_software(key));
    let digest = software.fold(Sha256::new_with_prefix(commit.as_str()), |digest, (key, value)| {
        digest.chain_update(format!("\n{key}:{value}"))
    });
    digest.finalize()[..8].iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
}

/// The evidence that a test is flaky. Runs in which it was plainly broken are left out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Flakiness {
    pub runs: u32,
    /// The runs in which at least one attempt failed.
    pub troubled_runs: u32,
    pub attempts: u32,
    pub failed_attempts: u32,
    /// Whether it has crashed or hung by chance.
    pub severe: bool,
    /// The most attempts that it has failed in a row, in each of two runs.
    #[serde(skip)]
    usual_streak: u32,
}

/// A run in which a test did anything but pass, by its place in history. If it did not execute, it has no attempts.
type Exception = (usize, Tally);

/// A run in which at least one of a test's attempts failed.
struct Trouble {
    tally: Tally,
    /// In how many earlier runs it plainly passed.
    passes_before: usize,
    /// Whether it passed too, in this run or in another under equal conditions.
    could_pass: bool,
}

fn never_passed(tally: Tally) -> bool {
    tally.failed == tally.attempts
}

/// Finds which of the tests are flaky, in history that is oldest first. The evidence is one of:
/// a pass and a failure in one run, or in runs under equal conditions; or two brief failures that ended by themselves.
pub fn assess(tests: &RoaringBitmap, history: &[Sample<'_>]) -> BTreeMap<u32, Flakiness> {
    let mut runs_under = HashMap::<i64, u32>::default();
    for sample in history {
        *runs_under.entry(sample.conditions).or_default() += 1;
    }
    runs_under.retain(|_, runs| *runs > 1);

    let weigh_test = |(test, mut exceptions): (u32, Vec<Exception>)| {
        exceptions.sort_by_key(|&(run, _)| run);
        let mut passes_under = runs_under.clone();
        for &(run, _) in exceptions.iter().filter(|&&(_, tally)| never_passed(tally)) {
            passes_under.entry(history[run].conditions).and_modify(|passes| *passes -= 1);
        }
        let trouble = |(earlier, &(run, tally)): (usize, &Exception)| Trouble {
            tally,
            passes_before: run - earlier,
            could_pass: !never_passed(tally) || passes_under.get(&history[run].conditions) > Some(&0),
        };
        let mut troubles = Vec::with_capacity(exceptions.len());
        troubles.extend(exceptions.iter().enumerate().filter(|(_, (_, tally))| tally.attempts > 0).map(trouble));
        Some((test, weigh(&troubles, history.len() - exceptions.len())?))
    };
    exceptions(tests, history).into_iter().filter_map(weigh_test).collect()
}

/// For each of the tests that ever failed, the runs in which it did anything but pass. Most runs need no visit.
fn exceptions(tests: &RoaringBitmap, history: &[Sample<'_>]) -> HashMap<u32, Vec<Exception>> {
    // Room made beforehand spares regrowing a few tests' lists, but for a whole suite's it would take too much memory.
    let room = if tests.len() <= 1000 { history.len() / 8 } else { 0 };
    let mut found = HashMap::<u32, Vec<_>>::default();
    for (run, Sample { sets, .. }) in history.iter().enumerate() {
        for (&status, among) in
            sets.exceptions.iter().filter(|(status, _)| matches!(status, Status::Fail(_) | Status::Flaky))
        {
            let usual = Tally::from_iter([status]);
            for test in &**among & tests {
                let tally = sets.retried.get(&test).copied().unwrap_or(usual);
                found.entry(test).or_insert_with(|| Vec::with_capacity(room)).push((run, tally));
            }
        }
    }
    let troubled: RoaringBitmap = found.keys().collect();
    let mut runs = 0..0;
    for alike in history.chunk_by(|first, second| first.sets.executes_as(second.sets)) {
        runs = runs.end..runs.end + alike.len();
        for test in (&troubled - &*alike[0].sets.present) | (alike[0].sets.withheld() & &troubled) {
            found.entry(test).or_default().extend(runs.clone().map(|run| (run, Tally::default())));
        }
    }
    found
}

/// Takes one test's troubles, and in how many runs it plainly passed.
fn weigh(troubles: &[Trouble], passes: usize) -> Option<Flakiness> {
    let fail_in_a_row = |first: &Trouble, second: &Trouble| {
        first.passes_before == second.passes_before && never_passed(first.tally) && never_passed(second.tally)
    };
    let (mut counted, mut blips) = (Vec::<&Trouble>::with_capacity(troubles.len()), 0);
    let mut stretches = troubles.chunk_by(fail_in_a_row).peekable();
    while let Some(stretch) = stretches.next() {
        let ended = stretch[0].passes_before < passes || stretches.peek().is_some();
        let is_blip = never_passed(stretch[0].tally) && stretch.len() <= LONGEST_BLIP && ended;
        blips += u32::from(is_blip);
        counted.extend(stretch.iter().filter(|trouble| is_blip || trouble.could_pass));
    }
    if blips < 2 && !counted.iter().any(|trouble| trouble.could_pass) {
        return None;
    }

    let all = Flakiness::of(counted.iter().map(|trouble| trouble.tally), u32::try_from(passes).ok()?);
    let calm = u32::try_from(passes - counted.last()?.passes_before).ok()?;
    let before = all.runs - calm;
    (streak_chance(before - all.troubled_runs + 1, before, calm) >= RAREST_CALM).then_some(all)
}

/// Every test that [`assess`] could find flaky, found by set operations alone.
pub fn suspects(history: &[Sample<'_>]) -> RoaringBitmap {
    let [mut suspects, mut broke, mut failed_before] = [(); 3].map(|()| RoaringBitmap::new());
    let mut first_under = HashMap::<i64, RoaringBitmap>::default();
    for sample in history {
        let failing = sample.sets.failing();
        let breaks = &failing - &failed_before;
        suspects |= (&breaks & &broke) | sample.sets.with_outcome(Outcome::Flaky);
        broke |= breaks;
        match first_under.get(&sample.conditions) {
            Some(first) => suspects |= first ^ &failing,
            None => drop(first_under.insert(sample.conditions, failing.clone())),
        }
        failed_before = failing;
    }
    suspects
}

impl Flakiness {
    fn of(troubles: impl Iterator<Item = Tally> + Clone, passes: u32) -> Self {
        let mut streaks: Vec<_> =
            troubles.clone().filter(|&tally| never_passed(tally)).map(|tally| tally.failed).collect();
        streaks.sort_unstable();
        let usual_streak = streaks.iter().nth_back(1).copied().unwrap_or(0);
        troubles.fold(Self { runs: passes, attempts: passes, usual_streak, ..Self::default() }, |sum, tally| Self {
            runs: sum.runs + 1,
            troubled_runs: sum.troubled_runs + 1,
            attempts: sum.attempts + tally.attempts,
            failed_attempts: sum.failed_attempts + tally.failed,
            severe: sum.severe || tally.severe,
            ..sum
        })
    }

    /// The share of attempts that fail.
    pub fn rate(self) -> f64 {
        f64::from(self.failed_attempts) / f64::from(self.attempts)
    }

    /// Wilson's 95% lower bound on the share of troubled runs, by which 30 in 100 ranks above 1 in 2.
    pub fn confidence(self) -> f64 {
        const Z: f64 = 1.96;
        let (runs, share) = (f64::from(self.runs), f64::from(self.troubled_runs) / f64::from(self.runs));
        let margin = Z * (share * (1.0 - share) / runs + Z * Z / (4.0 * runs * runs)).sqrt();
        (share + Z * Z / (2.0 * runs) - margin) / (1.0 + Z * Z / runs)
    }

    /// Whether luck like its past luck accounts for a run in which every attempt failed.
    pub fn explains(self, failure: Tally) -> bool {
        // Some tests fail every retry once something has gone wrong, which a rate per attempt does not foresee.
        let is_usual = failure.failed <= self.usual_streak;
        (self.severe || !failure.severe)
            && (is_usual
                || streak_chance(self.failed_attempts, self.attempts + PRIOR_PASSES, failure.failed) >= RAREST_LUCK)
    }
}

/// The chance of `length` hits in a row after `hits` in `trials`. It allows for a small sample's doubt about the rate.
fn streak_chance(hits: u32, trials: u32, length: u32) -> f64 {
    (0..length).map(|index| f64::from(hits + index) / f64::from(trials + 1 + index)).product()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::tests::sets_of;
    use super::*;

    /// One letter for each run, as [`sets_of`] reads it. A run after `=` has the conditions of the one before.
    fn judge<T>(story: &str, ask: impl Fn(&[Sample<'_>]) -> T) -> T {
        let (mut runs, mut conditions) = (Vec::new(), 0);
        for letter in story.chars() {
            conditions += if letter == '=' { -1 } else { 1 };
            runs.extend((letter != '=').then(|| (sets_of(&letter.to_string()), conditions)));
        }
        ask(&runs.iter().map(|(sets, conditions)| Sample { sets, conditions: *conditions }).collect::<Vec<_>>())
    }

    fn flakiness(story: &str) -> Option<Flakiness> {
        judge(story, |history| assess(&[0].into(), history).remove(&0))
    }

    fn in_a_row(failed: u32) -> Tally {
        Tally { attempts: failed, failed, severe: false }
    }

    #[test]
    fn breakages_that_were_mended_are_not_flakiness() {
        for story in ["....", "FFFF", "..F..", "..FF..", ".FFF..FFFF.", "..F..F", "F.", ".FsFs.", "s=F"] {
            assert_eq!(flakiness(story), None, "{story}");
        }
    }

    #[test]
    fn contradictions_and_repeated_blips_are() {
        for (story, troubled_runs, runs) in [(".~.", 1, 3), (".=F", 1, 2), (".F..F.", 2, 6), ("F.FF.FFFF.", 3, 6)] {
            let found = flakiness(story).expect(story);
            assert_eq!((found.troubled_runs, found.runs), (troubled_runs, runs), "{story}");
        }
    }

    #[test]
    fn a_long_calm_ends_it() {
        assert!(flakiness(&format!("{}...", "~.".repeat(10))).is_some());
        assert_eq!(flakiness(&format!("{}{}", "~.".repeat(10), ".".repeat(30))), None);
    }

    #[test]
    fn a_rate_explains_only_so_many_failures_in_a_row() {
        let (rare, common) =
            (flakiness(&format!("{}~", ".".repeat(99))).unwrap(), flakiness(&"..~".repeat(20)).unwrap());
        assert!(rare.explains(in_a_row(1)) && !rare.explains(in_a_row(3)));
        assert!(common.explains(in_a_row(4)) && !common.explains(in_a_row(10)));
        assert!(!flakiness("~").unwrap().explains(in_a_row(10)));
        assert!(common.confidence() > flakiness(".~").unwrap().confidence());
    }

    #[test]
    fn flaky_assertions_do_not_explain_a_crash() {
        let crash = Tally { severe: true, ..in_a_row(1) };
        assert!(!flakiness(".F.F.").unwrap().explains(crash));
        assert!(flakiness(".C.F.").unwrap().explains(crash));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_flaky_test_escapes_suspicion(story in "(=?[..FFs_~x]){0,12}") {
            prop_assert!(flakiness(&story).is_none() || judge(&story, |history| suspects(history).contains(0)));
        }

        #[test]
        fn runs_in_which_a_test_did_not_execute_say_nothing_of_it(story in "([..FFCs_~](=[.Fs_])?){0,12}") {
            let executed = story.replace("=s", "").replace("=_", "").replace("s=", "").replace("_=", "");
            prop_assert_eq!(flakiness(&story), flakiness(&executed.replace(['s', '_'], "")));
        }
    }
}
