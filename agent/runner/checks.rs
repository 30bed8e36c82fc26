//! Pairs the checks of a script that ran again with those of its earlier attempt.

use std::collections::{HashMap, HashSet, VecDeque};

use gfxboard::model::{Results, test_name};
use gfxboard::suite::TestStep;

use super::job::Job;
use super::selection::final_names;

/// Checks are paired in order, within their script and by the name that the run will give them, since their own can
/// vary. One with no earlier attempt is a further test.
pub fn add_attempts(known: &mut Results, further: Results, job: &Job<'_>, step: &TestStep) {
    let scripts: HashSet<_> = further.iter().map(|test| test.group).collect();
    let (rows, earlier): (Vec<_>, Vec<_>) =
        known.iter().enumerate().filter(|(_, test)| scripts.contains(test.group)).unzip();
    let earlier = final_names(earlier.iter().map(|test| (test.name, test.group)), job, step);
    let later = final_names(further.iter().map(|test| (test.name, test.group)), job, step);

    let mut unpaired: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (test, row) in earlier.iter().zip(rows) {
        unpaired.entry((test.group, test_name::without_ordinal(test.name))).or_default().push_back(row);
    }
    let mut partners =
        later.iter().map(|test| unpaired.get_mut(&(test.group, test_name::without_ordinal(test.name)))?.pop_front());
    further.drain(|name, script, result| match partners.next().flatten().and_then(|row| known.row_mut(row)) {
        Some((_, earlier)) => earlier.add_retry(result),
        None => known.add(name, script, result),
    });
}
