//! What became of each test between two runs.

use std::collections::BTreeMap;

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
        let gone = harmlessly_gone(&stopped - &*new.present, old, new, &executes, names);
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
        self.0.get_mut(&change).map_or_default(std::mem::take)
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
    is_script: bool,
    vanished: usize,
    /// New names that execute.
    appeared: usize,
    /// Whether any of its old names executes.
    running: bool,
    /// Whether it newly says that it skips something.
    withholds: bool,
}

impl Ledger {
    fn is_settled(&self) -> bool {
        let still_ran = self.is_script && (self.appeared > 0 || self.running);
        self.appeared >= self.vanished || (still_ran && !self.withholds)
    }

    /// Such a script's checks vary from run to run, so its new names are no sign that anything moved there.
    fn is_fickle(&self) -> bool {
        self.is_script && self.running
    }
}

/// Those of the vanished tests that were renamed, or that are checks in a DejaGnu script that still ran.
fn harmlessly_gone(
    vanished: RoaringBitmap,
    old: &OutcomeSets,
    new: &OutcomeSets,
    executes: &RoaringBitmap,
    names: Names<'_>,
) -> RoaringBitmap {
    if vanished.is_empty() {
        return vanished;
    }
    let groups = names.groups();
    let ledger = |group: &str| Ledger { is_script: group.strip_suffix(".exp").is_some(), ..Ledger::default() };
    let mut ledgers: Vec<_> = groups.names().map(ledger).collect();
    let numbers = |tests: RoaringBitmap| tests.into_iter().filter_map(|test| groups.number(test));
    numbers(vanished.clone()).for_each(|group| ledgers[group].vanished += 1);
    numbers(executes - &*old.present).for_each(|group| ledgers[group].appeared += 1);
    numbers(new.withheld() - old.withheld()).for_each(|group| ledgers[group].withholds = true);
    // Renames need no walk through the tests that stayed.
    if ledgers.iter().all(Ledger::is_settled) {
        return vanished;
    }
    numbers(executes & &*old.present).for_each(|group| ledgers[group].running = true);

    let (mut moved_out, mut moved_in) = (0, 0);
    for ledger in &ledgers {
        if !ledger.is_settled() {
            moved_out += ledger.vanished - ledger.appeared;
        } else if !ledger.is_fickle() {
            moved_in += ledger.appeared.saturating_sub(ledger.vanished);
        }
    }
    let is_harmless = |ledger: &Ledger| ledger.is_settled() || (moved_in >= moved_out && !ledger.withholds);
    vanished.into_iter().filter(|&test| groups.number(test).is_some_and(|group| is_harmless(&ledgers[group]))).collect()
}
