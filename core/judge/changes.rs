//! What became of each test between two runs.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Names, Outcome, OutcomeSets};

/// A difference worth showing, ordered from the one that most needs attention.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, serde::Deserialize, strum::Display, JsonSchema,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// It fails and did not, or crashes or hangs where it only failed.
    NewFailure,
    /// It executed, and now skips, did not run or is absent.
    LostCoverage,
    AlreadyFailing,
    BecameFlaky,
    BecameXfail,
    /// It is absent, and the rest of the run suggests a rename or a check that comes and goes.
    Gone,
    Fixed,
    /// It executes, and did not.
    Added,
}

impl Change {
    pub fn is_regression(self) -> bool {
        matches!(self, Self::NewFailure | Self::LostCoverage)
    }
}

/// The tests with each kind of change. No test has two.
///
/// Tests are matched by id, so namesakes must have been [ranked](crate::model::Results::rank_namesakes).
#[derive(Debug, PartialEq)]
pub struct Changes(BTreeMap<Change, RoaringBitmap>);

impl Changes {
    pub fn between(old: &OutcomeSets, new: &OutcomeSets, names: Names<'_>) -> Self {
        let [failed, fails] = [old, new].map(OutcomeSets::failing);
        let [executed, executes] = [old, new].map(OutcomeSets::executed);
        let [xfailed, xfails] = [old, new].map(|sets| sets.with_outcome(Outcome::Xfail));
        let [flaked, flakes] = [old, new].map(|sets| sets.with_outcome(Outcome::Flaky));

        let new_failures = (&fails - &failed) | (new.severe() - old.severe());
        let (stopped, started) = (&executed - &executes, &executes - &executed);
        let gone = harmlessly_gone(&(&stopped - &*new.present), old, new, &executes, names);
        let became_flaky = &flakes - flaked;
        Self(BTreeMap::from([
            (Change::Fixed, ((failed | &xfailed) & &executes) - &fails - &flakes - &xfails),
            (Change::Added, &started - &fails - &became_flaky),
            (Change::BecameXfail, xfails - xfailed - started),
            (Change::BecameFlaky, became_flaky),
            (Change::LostCoverage, stopped - &gone),
            (Change::Gone, gone),
            (Change::AlreadyFailing, fails - &new_failures),
            (Change::NewFailure, new_failures),
        ]))
    }

    pub fn take(&mut self, change: Change) -> RoaringBitmap {
        self.0.get_mut(&change).map(std::mem::take).unwrap_or_default()
    }

    /// How many tests have each change that occurs.
    pub fn counts(&self) -> BTreeMap<Change, u64> {
        self.0.iter().map(|(&change, tests)| (change, tests.len())).filter(|&(_, count)| count > 0).collect()
    }

    /// Each changed test, the most pressing change first.
    pub fn iter(&self) -> impl Iterator<Item = (Change, u32)> {
        self.0.iter().flat_map(|(&change, tests)| tests.iter().map(move |test| (change, test)))
    }
}

impl std::ops::Index<Change> for Changes {
    type Output = RoaringBitmap;

    fn index(&self, change: Change) -> &RoaringBitmap {
        &self.0[&change]
    }
}

/// What happened within one group.
#[derive(Default)]
struct Ledger {
    vanished: usize,
    /// New names that execute.
    appeared: usize,
    /// Whether it newly says that it skips something.
    withholds: bool,
}

/// Those of the vanished tests that were renamed, or that are checks in a DejaGnu script that still ran.
fn harmlessly_gone(
    vanished: &RoaringBitmap,
    old: &OutcomeSets,
    new: &OutcomeSets,
    executes: &RoaringBitmap,
    names: Names<'_>,
) -> RoaringBitmap {
    if vanished.is_empty() {
        return RoaringBitmap::new();
    }
    let mut ledgers = HashMap::<&str, Ledger>::default();
    for test in vanished {
        ledgers.entry(names.group(test)).or_default().vanished += 1;
    }
    for test in executes - &*old.present {
        ledgers.entry(names.group(test)).or_default().appeared += 1;
    }
    for test in new.withheld() - old.withheld() {
        ledgers.entry(names.group(test)).or_default().withholds = true;
    }

    let is_script = |group: &str| group.strip_suffix(".exp").is_some();
    let kept =
        if ledgers.keys().any(|group| is_script(group)) { executes & &*old.present } else { RoaringBitmap::new() };
    let running: HashSet<_> = names.groups(&kept).collect();
    // Such a script's checks vary from run to run, so its new names are no sign that anything moved there.
    let is_fickle = |group: &str| is_script(group) && running.contains(group);

    let is_settled = |group: &str, ledger: &Ledger| {
        let still_ran = is_script(group) && (ledger.appeared > 0 || running.contains(group));
        ledger.appeared >= ledger.vanished || (still_ran && !ledger.withholds)
    };
    let (mut moved_out, mut moved_in) = (0, 0);
    for (&group, ledger) in &ledgers {
        if !is_settled(group, ledger) {
            moved_out += ledger.vanished - ledger.appeared;
        } else if !is_fickle(group) {
            moved_in += ledger.appeared.saturating_sub(ledger.vanished);
        }
    }
    let is_harmless = |&test: &u32| {
        let (group, ledger) = (names.group(test), &ledgers[names.group(test)]);
        is_settled(group, ledger) || (moved_in >= moved_out && !ledger.withholds)
    };
    vanished.iter().filter(is_harmless).collect()
}
