//! How likely each commit is to be the first bad one, given the attempts so far.
//!
//! Commits before it fail at one unknown rate, which is mostly 0, and the rest at another, which is mostly 1.

use std::ops::RangeInclusive;

use super::search::Evidence;

/// Each rate at which bad commits may fail, with its prior weight.
const BAD_RATES: [(f64, f64); 10] = [
    (1.0, 0.55),
    (0.9, 0.05),
    (0.75, 0.05),
    (0.6, 0.05),
    (0.45, 0.05),
    (0.33, 0.05),
    (0.24, 0.05),
    (0.16, 0.05),
    (0.1, 0.05),
    (0.05, 0.05),
];
/// The same for good commits. A change of rate counts only if it is at least threefold.
const GOOD_RATES: [(f64, f64); 5] = [(0.0, 0.9), (0.01, 0.04), (0.04, 0.03), (0.1, 0.02), (0.25, 0.01)];
/// The prior chance that the good end has gone bad as well.
const ALL_BAD: f64 = 0.1;
/// The chance that the credible range leaves out on each side.
const TAIL: f64 = 0.002;
/// How often a bad commit may get through a probe without failing.
const MISS: f64 = 0.0003;
const REPEATS: RangeInclusive<u16> = 3..=40;

pub(super) struct Belief {
    /// For each commit, the chance that it is bad.
    bad: Vec<f64>,
    /// The chance of each of [`BAD_RATES`].
    rates: [f64; BAD_RATES.len()],
}

impl Belief {
    pub fn new(commits: &[Evidence]) -> Self {
        let each = (1.0 - ALL_BAD) / f64::from(u32::try_from(commits.len() - 1).unwrap_or(u32::MAX));
        let before = GOOD_RATES.map(|(rate, _)| log_likelihoods(commits.iter(), rate));

        // Each is a first bad commit, a bad rate, and the logarithm of their weight under one good rate.
        let mut cases = Vec::new();
        for (index, (bad_rate, bad_weight)) in BAD_RATES.into_iter().enumerate() {
            let mut from = log_likelihoods(commits.iter().rev(), bad_rate);
            from.reverse();
            cases.push((0, index, (ALL_BAD * bad_weight).ln() + from[0]));
            for ((_, good_weight), before) in
                GOOD_RATES.iter().zip(&before).filter(|(good, _)| 3.0 * good.0 <= bad_rate)
            {
                let prior = (each * bad_weight * good_weight).ln();
                cases.extend((1..commits.len()).map(|first| (first, index, prior + before[first] + from[first])));
            }
        }

        let peak = cases.iter().map(|&(.., weight)| weight).fold(f64::MIN, f64::max);
        let total: f64 = cases.iter().map(|(.., weight)| (weight - peak).exp()).sum();
        let mut belief = Self { bad: vec![0.0; commits.len()], rates: Default::default() };
        for (first, rate, weight) in cases {
            let chance = (weight - peak).exp() / total;
            belief.bad[first] += chance;
            belief.rates[rate] += chance;
        }
        for at in 1..commits.len() {
            belief.bad[at] += belief.bad[at - 1];
        }
        belief
    }

    pub fn credible(&self) -> RangeInclusive<usize> {
        self.bad.partition_point(|&chance| chance <= TAIL)..=self.bad.partition_point(|&chance| chance < 1.0 - TAIL)
    }

    /// How many passes in a row it takes to call a commit good.
    pub fn repeat(&self) -> u16 {
        let miss = |repeat: u16| -> f64 {
            BAD_RATES.iter().zip(self.rates).map(|((rate, _), chance)| chance * (1.0 - rate).powi(repeat.into())).sum()
        };
        REPEATS.into_iter().find(|&repeat| miss(repeat) <= MISS).unwrap_or(*REPEATS.end())
    }

    /// What a probe would tell, in bits, that the others will not.
    pub fn gain(&self, at: usize, others: &[usize]) -> f64 {
        let below = others.iter().filter(|&&other| other <= at).max().map_or(0.0, |&other| self.bad[other]);
        let above = others.iter().filter(|&&other| other > at).min().map_or(1.0, |&other| self.bad[other]);
        let bits = |chance: f64| if chance > 0.0 { -chance * chance.log2() } else { 0.0 };
        bits(self.bad[at] - below) + bits(above - self.bad[at]) - bits(above - below)
    }
}

/// For the first 0, 1, 2 and so on of the commits, if all of them fail at this rate.
fn log_likelihoods<'a>(commits: impl Iterator<Item = &'a Evidence>, rate: f64) -> Vec<f64> {
    let term = |count: u32, chance: f64| if count == 0 { 0.0 } else { f64::from(count) * chance.ln() };
    let sums = commits.scan(0.0, |sum, Evidence { attempts, failed, .. }| {
        *sum += term(*failed, rate) + term(attempts - failed, 1.0 - rate);
        Some(*sum)
    });
    std::iter::once(0.0).chain(sums).collect()
}
