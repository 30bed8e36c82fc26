//! Groups what goes wrong on a branch by cause, across variants and runs, so that each change of state is told once.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Signature;
use super::bisect::Culprit;
use crate::api::{BisectId, Event, IncidentSighting, RunRef, Tests};
use crate::model::{Arch, SuiteName, Variant};

/// One run with more causes than this has, most likely, one cause that words itself in many ways.
const MOST_CAUSES: usize = 4;
/// How many names stand for a set of tests.
const SAMPLE: usize = 20;

/// An incident's state.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Trouble {
    /// The event that began it.
    pub kind: Event,
    pub signature: Option<String>,
    pub sites: Vec<Site>,
    pub bisect: Option<BisectId>,
    pub culprit: Option<Culprit>,
}

/// An incident on one suite and variant.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Site {
    pub sighting: IncidentSighting,
    /// Those of the run that first showed it. A run under equal conditions is a rerun, and mends nothing.
    pub conditions: i64,
    /// The names that are still amiss.
    pub amiss: BTreeSet<String>,
    /// The position of the commit at which the last of them ceased to be.
    pub ended_at: Option<i64>,
}

/// What a later run says of a name that was amiss.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Amiss,
    Mended,
    /// It was deleted, disabled or accepted, which is no mending.
    Moot,
}

impl Site {
    pub fn new(sighting: IncidentSighting, conditions: i64, amiss: BTreeSet<String>) -> Self {
        let mut site = Self { sighting, conditions, amiss: BTreeSet::new(), ended_at: None };
        site.add(amiss);
        site
    }

    pub fn is_of(&self, suite: &SuiteName, variant: &Variant) -> bool {
        self.sighting.suite == *suite && self.sighting.variant == *variant
    }

    /// Returns whether anything changed.
    pub fn update(&mut self, run: &RunRef, position: i64, fate: impl Fn(&str) -> Fate) -> bool {
        let settled: Vec<_> = self.amiss.extract_if(.., |name| fate(name) != Fate::Amiss).collect();
        if !settled.is_empty() && self.amiss.is_empty() {
            self.ended_at = Some(position);
            self.sighting.mended_in = settled.iter().any(|name| fate(name) == Fate::Mended).then(|| run.clone());
        }
        !settled.is_empty()
    }

    fn add(&mut self, names: BTreeSet<String>) {
        self.amiss.extend(names);
        let names = self.amiss.iter().take(SAMPLE).cloned().collect();
        self.sighting.tests = Tests { count: self.amiss.len() as u64, names };
    }
}

impl Trouble {
    pub fn new(kind: Event, signature: Option<String>) -> Self {
        Self { kind, signature, sites: Vec::new(), bisect: None, culprit: None }
    }

    /// Where it ended, if it has on every variant.
    pub fn closed_position(&self) -> Option<i64> {
        self.sites.iter().map(|site| site.ended_at).collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    /// Whether a new sighting is of this incident. A variant that it has reached already cannot catch it again.
    pub fn explains(&self, kind: Event, signature: Option<&str>, new: &Site) -> bool {
        let IncidentSighting { suite, variant, run, .. } = &new.sighting;
        let is_akin = |Site { sighting, amiss, .. }: &Site| match (kind, signature) {
            (Event::Stale, _) => sighting.variant.arch == variant.arch,
            (_, Some(_)) => true,
            (_, None) => {
                let shares_a_test =
                    || !amiss.is_disjoint(&new.amiss) || sighting.tests.names == new.sighting.tests.names;
                sighting.run.commit == run.commit || (sighting.suite == *suite && shares_a_test())
            }
        };
        (self.kind, self.signature.as_deref()) == (kind, signature)
            && self.sites.iter().all(|site| !site.is_of(suite, variant) || site.sighting.run.id == run.id)
            && self.sites.iter().any(is_akin)
    }

    /// A further shard of a run adds to that run's site.
    pub fn join(&mut self, new: Site) {
        match self.sites.iter_mut().find(|site| site.sighting.run.id == new.sighting.run.id) {
            Some(site) => site.add(new.amiss),
            None => self.sites.push(new),
        }
    }
}

/// Sorts one run's new failures by signature. Those that say nothing of a cause, or too many things, go together.
pub fn by_cause<'a>(
    arch: &Arch,
    failures: impl IntoIterator<Item = (&'a str, Option<&'a Signature>)>,
) -> BTreeMap<Option<String>, BTreeSet<String>> {
    let mut causes = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, signature) in failures {
        // A failure that names its own arch has the same cause on the next.
        let general =
            |text: &str| if *arch == Arch::cpu() { text.to_owned() } else { text.replace(arch.as_str(), "<arch>") };
        let cause = signature.filter(|signature| signature.telling).map(|signature| general(&signature.text));
        causes.entry(cause).or_default().insert(name.to_owned());
    }
    if causes.len() > MOST_CAUSES {
        let all: usize = causes.values().map(BTreeSet::len).sum();
        let minor: Vec<_> = causes.extract_if(.., |_, names| names.len() * MOST_CAUSES < all).collect();
        causes.entry(None).or_default().extend(minor.into_iter().flat_map(|(_, names)| names));
    }
    causes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn causes(messages: &[&str]) -> Vec<(Option<String>, usize)> {
        let signature = |text: &&str| Signature { text: (*text).to_owned(), telling: !text.starts_with("crash in") };
        let failures: Vec<_> = messages.iter().map(signature).enumerate().map(|(n, it)| (n.to_string(), it)).collect();
        let failures = failures.iter().map(|(name, signature)| (name.as_str(), Some(signature)));
        by_cause(&"gfx942".parse().unwrap(), failures).into_iter().map(|(cause, names)| (cause, names.len())).collect()
    }

    #[test]
    fn failures_that_say_nothing_go_together_and_an_arch_does_not_split_a_cause() {
        let found = causes(&["crash in A", "crash in B", "no image for gfx942"]);
        assert_eq!(found, [(None, 2), (Some("no image for <arch>".to_owned()), 1)]);
    }

    #[test]
    fn only_large_causes_stand_alone_among_many() {
        assert_eq!(causes(&["a", "b", "c", "d", "e", "e", "e"]), [(None, 4), (Some("e".to_owned()), 3)]);
    }
}
