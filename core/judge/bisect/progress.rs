//! A whole bisection: its first range, and those that lead further back or into submodules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Conclusion, Leg};
use crate::api::BisectState;
use crate::api::fleet::Surveyed;
use crate::judge::Shift;
use crate::model::{CommitId, JobId, JobSpec, Pin, RunId};

/// Bounds a commit that moves many submodules, and submodules within submodules.
const MOST_LEGS: usize = 16;

/// A branch run in which the test passed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pass {
    pub run: RunId,
    pub commit: CommitId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Progress {
    /// There is at least one, and only the last can be under way.
    legs: Vec<Leg>,
    /// The project's good end.
    pub good: Pass,
    /// Older passes to fall back on if that one was luck, the nearest last.
    older: Vec<Pass>,
    /// The other submodules that the culprit moves, the next to try last.
    untried: Vec<Leg>,
    pub culprit: Option<Culprit>,
    pub ending: Option<Ending>,
    /// What differs between the old run of an end and its probe, if the two disagree.
    pub shifts: Vec<Shift>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Culprit {
    pub commit: Surveyed,
    pub submodule: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Found,
    Narrowed,
    EnvironmentChanged,
    /// The oldest commit tried fails at times too.
    FlakyAllAlong,
    /// The oldest commit tried fails, but never had a branch run that passed.
    BrokeEarlier,
    NotReproduced,
    EndUntestable,
    /// No node could list the commits.
    Unsurveyed,
    Undecided,
    /// Why the fleet could not go on.
    Stuck(String),
    /// By whom or what.
    Cancelled(String),
}

impl Progress {
    /// `bad` is a probe of the bad end. The passes that are older than `good` come nearest first.
    pub fn new(bad: JobSpec, good: Pass, mut older: Vec<Pass>) -> Self {
        older.reverse();
        let legs = vec![Leg::new(bad, good.commit.clone())];
        Self { legs, good, older, untried: Vec::new(), culprit: None, ending: None, shifts: Vec::new() }
    }

    pub fn legs(&self) -> &[Leg] {
        &self.legs
    }

    pub fn leg(&self) -> &Leg {
        &self.legs[self.legs.len() - 1]
    }

    pub fn leg_mut(&mut self) -> &mut Leg {
        let last = self.legs.len() - 1;
        &mut self.legs[last]
    }

    pub fn awaited(&self) -> Vec<JobId> {
        if self.ending.is_some() { Vec::new() } else { self.leg().awaited().map(|(job, _)| job).collect() }
    }

    pub fn state(&self) -> BisectState {
        match &self.ending {
            None => BisectState::Running,
            Some(Ending::Found) => BisectState::Found,
            Some(Ending::Narrowed) => BisectState::Narrowed,
            Some(Ending::EnvironmentChanged) => BisectState::EnvironmentChanged,
            Some(Ending::NotReproduced) => BisectState::NotReproduced,
            Some(Ending::Cancelled(_)) => BisectState::Cancelled,
            Some(_) => BisectState::Inconclusive,
        }
    }

    /// Ends it, or starts another leg, if the present one has nothing more to find out.
    pub fn advance(&mut self) {
        if self.ending.is_some() {
            return;
        }
        let leg = self.leg().clone();
        let Some(search) = leg.search() else {
            if leg.probes.iter().any(|probe| probe.result.is_some()) {
                self.give_up_leg(Ending::Unsurveyed);
            }
            return;
        };
        match search.conclusion() {
            None => {}
            Some(Conclusion::Broke(range)) => match leg.commits_in(&range) {
                [culprit] => self.blame(&leg, culprit),
                _ => self.stop(Ending::Narrowed),
            },
            Some(Conclusion::GoodEndFails { always }) => self.doubt_good_end(&leg, always),
            Some(Conclusion::BadEndPasses) => self.give_up_leg(Ending::NotReproduced),
            Some(Conclusion::EndUntestable) => self.give_up_leg(Ending::EndUntestable),
            Some(Conclusion::Undecided) => self.give_up_leg(Ending::Undecided),
        }
    }

    /// A culprit stands, whatever becomes of the search inside its submodules.
    pub fn stop(&mut self, ending: Ending) {
        self.ending = Some(if self.culprit.is_some() { Ending::Found } else { ending });
    }

    fn blame(&mut self, leg: &Leg, culprit: &Surveyed) {
        self.culprit = Some(Culprit { commit: culprit.clone(), submodule: leg.submodule().map(str::to_owned) });
        let inside = culprit.bumps.iter().rev().map(|bump| {
            let mut bad = leg.spec_at(&culprit.id);
            bad.pins.push(Pin { path: bump.path.clone(), commit: bump.to.clone() });
            Leg::new(bad, bump.from.clone())
        });
        self.untried = inside.collect();
        self.give_up_leg(Ending::Found);
    }

    /// A test that fails only sometimes may have passed there by luck, and so have broken earlier.
    fn doubt_good_end(&mut self, leg: &Leg, always: bool) {
        if let Some(older) = self.older.pop_if(|_| !always && self.culprit.is_none()) {
            self.legs.push(Leg::new(leg.spec_at(leg.good()), older.commit.clone()));
            self.good = older;
            return;
        }
        self.give_up_leg(match always {
            false => Ending::FlakyAllAlong,
            true if leg.good().as_str().starts_with(self.good.commit.as_str()) => Ending::EnvironmentChanged,
            true => Ending::BrokeEarlier,
        });
    }

    fn give_up_leg(&mut self, ending: Ending) {
        match self.untried.pop().filter(|_| self.legs.len() < MOST_LEGS) {
            Some(next) => self.legs.push(next),
            None => self.stop(ending),
        }
    }

    /// The outcome or the progress, in words.
    pub fn summary(&self) -> String {
        let leg = self.leg();
        let (good, bad, suspects) = (leg.good().short(), leg.bad().short(), leg.suspects().len());
        let inside = |submodule: Option<&str>| submodule.map_or_default(|path| format!(" in {path}"));
        let Some(ending) = &self.ending else {
            return match suspects {
                0 => format!("Confirming that it fails at {bad} and passes at {good}{}.", inside(leg.submodule())),
                _ => format!("{suspects} commits{} are still suspect.", inside(leg.submodule())),
            };
        };
        if let Some(Culprit { commit, submodule }) = &self.culprit {
            let Surveyed { id, author, subject, .. } = commit;
            return format!("It broke at {}{}, by {author}: {subject}", id.short(), inside(submodule.as_deref()));
        }
        match ending {
            Ending::Found | Ending::Narrowed => {
                format!("One of {suspects} commits broke it. No probe could tell which.")
            }
            Ending::EnvironmentChanged => {
                format!(
                    "It passed at {good}, and now fails there too. The environment has changed, and no commit is to blame."
                )
            }
            Ending::FlakyAllAlong => format!("It fails at times even at {good}, the oldest commit that was tried."),
            Ending::BrokeEarlier => format!(
                "It already fails at {good}, which is as far back as the branch leads towards its last pass, at {}.",
                self.good.commit.short()
            ),
            Ending::NotReproduced => {
                format!(
                    "Run alone, it does not fail at {bad}. It may need other tests, or another node or version, to fail."
                )
            }
            Ending::EndUntestable => {
                format!("It cannot be built or run at {good} or at {bad}. The probe's log says why.")
            }
            Ending::Unsurveyed => {
                format!("The node could not list the commits from {good} to {bad}. The probe's log says why.")
            }
            Ending::Undecided => format!("It fails at both {good} and {bad}, at rates too close to tell apart."),
            Ending::Stuck(reason) => format!("It could not go on: {reason}."),
            Ending::Cancelled(by) => format!("It was cancelled by {by}."),
        }
    }
}
