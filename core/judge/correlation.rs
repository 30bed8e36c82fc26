//! What the environment has to do with a failure.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Environment;

/// In the order in which they are blamed, since a node's card and software go wherever the node does.
const SUSPECT_FACTS: [&str; 6] = ["rocm", "driver", "firmware", "card", "node", "pci"];
const PLATFORM: [&str; 3] = ["rocm", "driver", "firmware"];
/// How rarely chance alone may put every failure on one value.
const SIGNIFICANCE: f64 = 0.01;

/// Whether a fact of the environment names installed software, as against the machine.
pub fn is_software(key: &str) -> bool {
    PLATFORM.contains(&key) || key.starts_with("rev.")
}

/// A fact that differs between two runs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Shift {
    pub key: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

pub fn shifts(old: &Environment, new: &Environment) -> Vec<Shift> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let shift = |key: &String| Shift { key: key.clone(), from: old.get(key).cloned(), to: new.get(key).cloned() };
    keys.into_iter().map(shift).filter(|shift| shift.from != shift.to).collect()
}

/// The change of ROCm, or else of driver or firmware, between two runs. One upgrade often brings all three.
pub fn upgrade(old: &Environment, new: &Environment) -> Option<Shift> {
    let shifts = shifts(old, new);
    let known = |key| shifts.iter().find(|shift| shift.key == key && shift.from.is_some() && shift.to.is_some());
    PLATFORM.into_iter().find_map(known).cloned()
}

/// A test has failed only where one fact had one value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Correlation {
    pub key: String,
    pub value: String,
    pub failures: u32,
    /// The runs with that value, and with any other.
    pub runs_with: u32,
    pub runs_without: u32,
}

/// Takes each run in which the test executed, oldest first, with whether it failed.
pub fn correlate(runs: &[(&Environment, bool)]) -> Option<Correlation> {
    let first_failure = runs.iter().position(|&(_, failed)| failed)?;
    SUSPECT_FACTS.into_iter().find_map(|key| {
        let value = runs[first_failure].0.get(key)?;
        let mut found =
            Correlation { key: key.to_owned(), value: value.clone(), failures: 0, runs_with: 0, runs_without: 0 };
        let mut is_interleaved = false;
        for (index, &(environment, failed)) in runs.iter().enumerate() {
            match environment.get(key) {
                Some(other) if other == value => found.runs_with += 1,
                Some(_) if !failed => {
                    found.runs_without += 1;
                    is_interleaved |= index > first_failure;
                }
                None if !failed => {}
                _ => return None,
            }
            found.failures += u32::from(failed);
        }
        // Any commit that breaks a test some time after an upgrade fails only on the new version too.
        let is_not_just_time = is_interleaved || found.failures == found.runs_with;
        let all = found.runs_with + found.runs_without;
        let by_chance: f64 =
            (0..found.failures).map(|drawn| f64::from(found.runs_with - drawn) / f64::from(all - drawn)).product();
        (is_not_just_time && found.failures > 1 && by_chance < SIGNIFICANCE).then_some(found)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a run's node, in capitals if the test failed there.
    fn blamed(nodes: &str) -> Option<String> {
        let environment = |node: char| Environment::from([("node".to_owned(), node.to_lowercase().to_string())]);
        let environments: Vec<_> = nodes.chars().map(environment).collect();
        let runs: Vec<_> = environments.iter().zip(nodes.chars().map(char::is_uppercase)).collect();
        correlate(&runs).map(|found| found.value)
    }

    #[test]
    fn one_node_is_blamed_only_on_good_evidence() {
        assert_eq!(blamed("abCabCabcabCabC").as_deref(), Some("c"));
        assert_eq!(blamed("aaaaaaaaaaBBB").as_deref(), Some("b"));
        for weak in ["abC", "abCabCabCaBC", "AAAA", "aaaaaaaaaaaaaaaaaaaabbBBBB"] {
            assert_eq!(blamed(weak), None, "{weak}");
        }
    }
}
