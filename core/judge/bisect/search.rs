//! Finds the commit at which a test began to fail, whether it fails every time or only sometimes.
//!
//! Commits are numbered along the first-parent line, from the good end at 0 to the bad end. For a test that always
//! fails this is a binary search. For any other, probes repeat the test more often, and doubtful commits are revisited.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::belief::Belief;

/// How often the first probe runs the test, to learn how reliably it fails.
pub(super) const FIRST_REPEAT: u16 = 5;
/// How many passes in a row show that the bad end does not fail after all.
const PASSES_TO_GIVE_UP: u32 = 100;
pub(super) const MOST_PROBES: u32 = 60;
/// What a probe must be expected to tell, in bits, to be worth a further node.
const LEAST_FURTHER_GAIN: f64 = 0.1;

/// What one run says about one commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Observation {
    Ran {
        attempts: u32,
        failed: u32,
    },
    /// It does not build, or the test does not execute there.
    Untestable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Probe {
    pub at: usize,
    pub repeat: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    /// One of these is the first bad commit. There are several if no probe could tell them apart.
    Broke(RangeInclusive<usize>),
    /// The good end fails as the bad end does.
    GoodEndFails {
        always: bool,
    },
    BadEndPasses,
    EndUntestable,
    /// The probes ran out before the ends were told apart.
    Undecided,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Evidence {
    pub attempts: u32,
    pub failed: u32,
    is_untestable: bool,
}

#[derive(Debug, Clone)]
pub struct Search {
    commits: Vec<Evidence>,
    probes: u32,
}

impl Search {
    /// A search among this many commits after the good end, of which the last is the bad end.
    pub fn new(suspects: usize) -> Self {
        Self { commits: vec![Evidence::default(); suspects.max(1) + 1], probes: 0 }
    }

    /// Takes in a probe's result.
    pub fn observe(&mut self, at: usize, observation: Observation) {
        self.probes += 1;
        self.add(at, observation);
    }

    /// Takes in a result from before the search. The ends are confirmed afresh, so theirs are left out.
    pub fn reuse(&mut self, at: usize, observation: Observation) {
        if (1..self.bad_end()).contains(&at) {
            self.add(at, observation);
        }
    }

    /// The commits that may still be the first bad one. It starts at 0 while the good end may be failing too.
    pub fn suspects(&self) -> RangeInclusive<usize> {
        Belief::new(&self.commits).credible()
    }

    pub fn conclusion(&self) -> Option<Conclusion> {
        let (good, bad) = (self.commits[0], self.commits[self.bad_end()]);
        if good.is_untestable || bad.is_untestable {
            return Some(Conclusion::EndUntestable);
        }
        if bad.failed == 0 {
            return (bad.attempts >= PASSES_TO_GIVE_UP || self.probes >= MOST_PROBES)
                .then_some(Conclusion::BadEndPasses);
        }
        if good.attempts == 0 {
            return None;
        }
        let suspects = self.suspects();
        let is_over = self.probes >= MOST_PROBES || self.candidates(&suspects).next().is_none();
        is_over.then_some(match (suspects.start(), suspects.end()) {
            (0, 0) => Conclusion::GoodEndFails { always: good.failed == good.attempts },
            (0, _) => Conclusion::Undecided,
            _ => Conclusion::Broke(suspects),
        })
    }

    /// The probes to start beside those under way, so that there are at most `width`. Until there is a
    /// [`conclusion`](Self::conclusion), at least one is under way or proposed.
    pub fn next(&self, under_way: &[usize], width: usize) -> Vec<Probe> {
        let belief = Belief::new(&self.commits);
        if let Some(end) = self.unconfirmed_end(&belief) {
            return Vec::from_iter(under_way.is_empty().then_some(end));
        }
        let (suspects, repeat) = (belief.credible(), belief.repeat());
        let untestable: Vec<_> = (0..self.commits.len()).filter(|&at| self.commits[at].is_untestable).collect();
        let mut chosen = under_way.to_vec();
        while chosen.len() < width.max(1) {
            let least = if chosen.is_empty() { f64::MIN } else { LEAST_FURTHER_GAIN };
            let worth = |at| (at, belief.gain(at, &chosen) * chance_to_build(at, &untestable));
            let best = self.candidates(&suspects).map(worth).max_by(|(_, a), (_, b)| a.total_cmp(b));
            let Some((at, _)) = best.filter(|&(_, worth)| worth >= least) else { break };
            chosen.push(at);
        }
        chosen[under_way.len()..].iter().map(|&at| Probe { at, repeat }).collect()
    }

    fn unconfirmed_end(&self, belief: &Belief) -> Option<Probe> {
        let (good, bad) = (self.commits[0], self.commits[self.bad_end()]);
        if bad.failed == 0 {
            let repeat = (4 * bad.attempts).min(PASSES_TO_GIVE_UP.saturating_sub(bad.attempts));
            return Some(Probe { at: self.bad_end(), repeat: repeat.try_into().unwrap_or(0).max(FIRST_REPEAT) });
        }
        // Two ends that both fail differ only in how often, so neither may fall behind in attempts.
        let is_in_doubt = good.attempts == 0 || (good.failed > 0 && *belief.credible().start() == 0);
        let at = if good.attempts <= bad.attempts { 0 } else { self.bad_end() };
        is_in_doubt.then(|| Probe { at, repeat: belief.repeat().max(FIRST_REPEAT) })
    }

    /// The commits whose result would tell some suspects from the others.
    fn candidates(&self, suspects: &RangeInclusive<usize>) -> impl Iterator<Item = usize> {
        (*suspects.start()..*suspects.end()).filter(|&at| !self.commits[at].is_untestable)
    }

    fn bad_end(&self) -> usize {
        self.commits.len() - 1
    }

    fn add(&mut self, at: usize, observation: Observation) {
        let evidence = &mut self.commits[at];
        match observation {
            Observation::Ran { attempts, failed } => {
                evidence.attempts += attempts;
                evidence.failed += failed;
            }
            Observation::Untestable => evidence.is_untestable = true,
        }
    }
}

/// Builds stay broken for stretches, so a commit beside one that failed to build is a poor bet.
fn chance_to_build(at: usize, untestable: &[usize]) -> f64 {
    let distance = untestable.iter().filter_map(|other| u32::try_from(other.abs_diff(at)).ok()).min();
    distance.map_or(1.0, |distance| f64::from(distance) / f64::from(distance + 1))
}
