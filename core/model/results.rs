//! All the results of one run.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::name_table::{ROOMY, ROOMY_FROM};
use super::{Counts, NameTable, Status, TestResult, test_name};

/// Results by test name, in the order in which they were reported. Names are distinct.
#[derive(Debug, Clone, Default)]
pub struct Results {
    names: NameTable,
    groups: NameTable,
    rows: Vec<Row>,
    /// The last ordinal given for each name that repeats.
    ordinals: HashMap<u32, u32>,
}

#[derive(Debug, Clone)]
struct Row {
    group: u32,
    result: TestResult,
}

/// One test of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Test<'a> {
    pub name: &'a str,
    /// The file or fixture that it belongs to, or empty.
    pub group: &'a str,
    pub result: &'a TestResult,
}

impl Results {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn counts(&self) -> Counts {
        self.rows.iter().map(|row| row.result.status.outcome()).collect()
    }

    /// Adds a further test. If its name is taken, it gets an ordinal.
    pub fn add(&mut self, name: &str, group: &str, result: TestResult) {
        let fresh = self.names.len();
        let first = self.names.intern(name);
        while self.names.len() == fresh {
            let ordinal = self.ordinals.entry(first).or_insert(1);
            *ordinal += 1;
            self.names.intern(&test_name::with_ordinal(test_name::without_ordinal(name), *ordinal));
        }
        let group = match self.rows.last() {
            Some(last) if self.groups.get(last.group) == Some(group) => last.group,
            _ => self.groups.intern(group),
        };
        if self.rows.len() == ROOMY_FROM {
            self.rows.reserve(ROOMY);
        }
        self.rows.push(Row { group, result });
    }

    /// Adds an execution of a test. If its name is taken, it is a retry of that test.
    pub fn add_attempt(&mut self, name: &str, group: &str, result: TestResult) {
        match self.get_mut(name) {
            Some(earlier) => earlier.add_retry(result),
            None => self.add(name, group, result),
        }
    }

    /// Adds what one MPI rank made of a test. If its name is taken, the worse result stands.
    pub fn add_rank(&mut self, name: &str, group: &str, result: TestResult) {
        let badness = |result: &TestResult| (Reverse(result.status.outcome()), result.status.failure_kind());
        match self.get_mut(name) {
            Some(other) if badness(&result) > badness(other) => *other = result,
            Some(_) => {}
            None => self.add(name, group, result),
        }
    }

    /// The length of all names and groups together.
    pub fn text_len(&self) -> usize {
        self.names.text_len() + self.groups.text_len()
    }

    /// The test at a place in the order.
    pub fn row(&self, index: usize) -> Option<Test<'_>> {
        let (name, row) = (self.names.get(index.try_into().ok()?)?, self.rows.get(index)?);
        Some(Test { name, group: self.groups.get(row.group).unwrap_or_default(), result: &row.result })
    }

    /// The name and result at a place in the order.
    pub fn row_mut(&mut self, index: usize) -> Option<(&str, &mut TestResult)> {
        Some((self.names.get(index.try_into().ok()?)?, &mut self.rows.get_mut(index)?.result))
    }

    pub fn get(&self, name: &str) -> Option<&TestResult> {
        self.names.find(name).map(|id| &self.rows[id as usize].result)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut TestResult> {
        self.names.find(name).map(|id| &mut self.rows[id as usize].result)
    }

    pub fn iter(&self) -> impl Iterator<Item = Test<'_>> {
        self.names.iter().zip(&self.rows).map(|(name, row)| Test {
            name,
            group: self.groups.get(row.group).unwrap_or_default(),
            result: &row.result,
        })
    }

    /// Renumbers each set of namesakes from the worst failure to the test that did not execute.
    ///
    /// Their order in a report can vary. Once ranked, comparing them by name is the same as comparing their counts.
    pub fn rank_namesakes(&mut self) {
        let mut families = HashMap::<u32, Vec<u32>>::default();
        for (id, name) in (0..).zip(self.names.iter()).filter(|(_, name)| name.ends_with(">>")) {
            if let Some(first) = self.names.find(test_name::without_ordinal(name)).filter(|&first| first != id) {
                families.entry(first).or_insert_with(|| vec![first]).push(id);
            }
        }
        for family in families.into_values() {
            let take =
                |&id: &u32| std::mem::replace(&mut self.rows[id as usize].result, TestResult::new(Status::NotRun));
            let mut results: Vec<_> = family.iter().map(take).collect();
            results.sort_by_key(|result| {
                (!result.status.outcome().executed(), Reverse(result.status.failure_kind()), result.status)
            });
            for (id, result) in family.into_iter().zip(results) {
                self.rows[id as usize].result = result;
            }
        }
    }

    /// Hands over each test in order: its name, its group and its result.
    pub fn drain(self, mut take: impl FnMut(&str, &str, TestResult)) {
        for (name, row) in self.names.iter().zip(self.rows) {
            take(name, self.groups.get(row.group).unwrap_or_default(), row.result);
        }
    }
}

impl PartialEq for Results {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;
    use crate::model::{FailureKind, Status};

    #[test]
    fn the_worst_rank_stands_and_is_no_retry() {
        let crash = Status::Fail(FailureKind::Crash);
        let mut results = Results::default();
        for status in [Status::Pass, Status::Fail(FailureKind::Assertion), crash, Status::Skip, Status::Pass] {
            results.add_rank("a", "", TestResult::new(status));
        }
        assert_eq!((results.len(), results.get("a")), (1, Some(&TestResult::new(crash))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_test_gets_a_name_of_its_own(tests in prop::collection::vec(("[ab]( <<[123]>>){0,2}", "[gh]?"), 0..24)) {
            let mut results = Results::default();
            for (name, group) in &tests {
                results.add(name, group, TestResult::new(Status::Pass));
            }
            prop_assert_eq!(results.iter().map(|test| test.name).collect::<HashSet<_>>().len(), tests.len());
            for (test, (name, group)) in results.iter().zip(&tests) {
                prop_assert_eq!((test_name::without_ordinal(test.name), test.group), (test_name::without_ordinal(name), &**group));
            }
        }
    }
}
