//! Puts the cases of a GoogleTest binary in place of the one CTest or pytest test that ran it.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::model::{FailureKind, Results, Status, test_name};
use crate::report::part::{Part, Tool, stem};

pub fn unwrap(parts: &mut [Part]) {
    let is_wrapper = |part: &Part| matches!(part.tool, Tool::Ctest | Tool::Pytest);
    if !parts.iter().any(is_wrapper) {
        return;
    }
    // Each name that a GoogleTest report goes by, and whether that report holds a failure.
    let mut inner: HashMap<&str, bool> = HashMap::default();
    for part in parts.iter().filter(|part| part.tool == Tool::Gtest && !part.results.is_empty()) {
        let failed = part.results.counts().fail > 0 || !part.facts.faults.is_empty();
        for name in part.results.iter().map(|test| test.name).chain([stem(&part.file), super::binary(&part.file)]) {
            *inner.entry(name).or_default() |= failed;
        }
    }
    let replaced: Vec<_> =
        parts.iter().map(|part| if is_wrapper(part) { replaced_rows(part, &inner) } else { BTreeSet::new() }).collect();
    for (part, replaced) in parts.iter_mut().zip(replaced).filter(|(_, replaced)| !replaced.is_empty()) {
        let mut rows = 0..;
        let mut kept = Results::default();
        std::mem::take(&mut part.results).drain(|name, group, result| {
            if !rows.next().is_some_and(|row| replaced.contains(&row)) {
                kept.add(name, group, result);
            }
        });
        part.results = kept;
    }
}

fn replaced_rows(wrappers: &Part, inner: &HashMap<&str, bool>) -> BTreeSet<usize> {
    let by_name = wrappers.results.iter().enumerate().flat_map(|(row, test)| {
        let name = test_name::without_ordinal(test.name);
        // A pytest wrapper names what it runs in its parameter.
        let parameter = name.strip_suffix(']').and_then(|name| name.split_once('[')).map(|(_, parameter)| parameter);
        [Some(name), parameter].into_iter().flatten().map(move |name| (row, name))
    });
    let clues = by_name.chain(wrappers.mentions.iter().map(|(row, mention)| (*row, mention.as_str())));
    let replaces = |&(row, clue): &(usize, &str)| match (wrappers.results.row(row), inner.get(clue)) {
        // A wrapper stays if it knows something that the cases do not, such as a crash at exit or a retry.
        (Some(wrapper), Some(&failed)) => match wrapper.result.status {
            Status::Pass | Status::Skip => true,
            Status::Fail(FailureKind::Assertion) => failed,
            _ => false,
        },
        _ => false,
    };
    clues.filter(replaces).map(|(row, _)| row).collect()
}
