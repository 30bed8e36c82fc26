//! Joins the files that describe one launch, such as its XML and its console, so that each test counts once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::model::{Status, TestResult, test_name};
use crate::report::part::{Medium, Part, Tool, stem, without_extensions};

/// How many launches that share a test are weighed, which keeps the work linear.
const MOST_CANDIDATES: usize = 64;

pub fn join(parts: Vec<Part>) -> Vec<Part> {
    let mut by_tool: BTreeMap<Tool, BTreeMap<Medium, Vec<Part>>> = BTreeMap::new();
    for part in parts {
        by_tool.entry(part.tool).or_default().entry(part.medium).or_default().push(part);
    }
    let mut joined = Vec::new();
    for (tool, by_medium) in by_tool {
        let mut launches = Vec::new();
        for views in by_medium.into_values() {
            let strangers =
                if launches.is_empty() || tool == Tool::Other { views } else { join_views(&mut launches, views) };
            launches.extend(strangers);
        }
        joined.extend(launches);
    }
    joined
}

/// Adds each view to the launch that it shows, and returns those that show none.
fn join_views(launches: &mut [Part], mut views: Vec<Part>) -> Vec<Part> {
    let mut index = Index::new(launches);
    // The surest go first, so that the log of a binary that crashed does not take the report of another.
    views.sort_by_key(|view| (view.results.is_empty(), !view.flaws.is_empty()));
    let mut strangers = Vec::new();
    for view in views {
        let keys = index.keys(&view);
        match index.choose(launches, &view, &keys) {
            Some(launch) => {
                // The `.sum` of a parallel run gathers many logs.
                if view.tool != Tool::Dejagnu {
                    index.free.remove(&launch);
                }
                let rows = keys.iter().map(|&key| index.row(key, launch));
                absorb(&mut launches[launch], view, rows);
            }
            None => strangers.push(view),
        }
    }
    strangers
}

struct Index {
    hasher: RandomState,
    /// Each test's key, launch and row, sorted.
    entries: Vec<(u64, usize, usize)>,
    /// The launches that have no view of this format yet.
    free: BTreeSet<usize>,
    by_path: HashMap<String, usize>,
}

impl Index {
    fn new(launches: &[Part]) -> Self {
        let paths = launches.iter().map(|part| without_extensions(&part.file).to_owned());
        let (free, by_path) = ((0..launches.len()).collect(), paths.zip(0..).collect());
        let mut index = Self { hasher: RandomState::default(), entries: Vec::new(), free, by_path };
        for (launch, part) in launches.iter().enumerate() {
            let keys = index.keys(part);
            index.entries.extend(keys.into_iter().enumerate().map(|(row, key)| (key, launch, row)));
        }
        index.entries.sort_unstable();
        index
    }

    /// For each test, a hash of what all of its tool's formats keep of its name, and of its place among namesakes.
    fn keys(&self, part: &Part) -> Vec<u64> {
        let mut namesakes: HashMap<u64, u64> = HashMap::default();
        let key = |name| {
            let name = test_name::without_ordinal(name);
            let mut hasher = self.hasher.build_hasher();
            match part.tool {
                Tool::Lit => hasher.write(name.replace(['.', '-'], "_").as_bytes()),
                Tool::Ctest => hasher.write(test_name::split_scope(name).map_or(name, |(_, bare)| bare).as_bytes()),
                _ => hasher.write(name.as_bytes()),
            }
            let hash = hasher.finish();
            hash.wrapping_add(*namesakes.entry(hash).and_modify(|earlier| *earlier += 1).or_default())
        };
        part.results.iter().map(|test| test.name).map(key).collect()
    }

    fn from(&self, key: u64, launch: usize) -> impl Iterator<Item = (usize, usize)> {
        let start = self.entries.partition_point(|&entry| entry < (key, launch, 0));
        self.entries[start..].iter().take_while(move |entry| entry.0 == key).map(|&(_, launch, row)| (launch, row))
    }

    fn row(&self, key: u64, launch: usize) -> Option<usize> {
        self.from(key, launch).next().filter(|&(found, _)| found == launch).map(|(_, row)| row)
    }

    fn choose(&self, launches: &[Part], view: &Part, keys: &[u64]) -> Option<usize> {
        let beside = self.by_path.get(without_extensions(&view.file)).copied();
        let free = |launch: &usize| self.free.contains(launch);
        if keys.is_empty() {
            // A console that names no test goes with any report that accounts for as many.
            let counted = view.unnamed.as_ref()?.counted;
            let others = self.free.iter().copied().take(MOST_CANDIDATES);
            let enough = |&launch: &usize| launches[launch].results.len() >= counted;
            return beside
                .filter(free)
                .filter(enough)
                .or_else(|| others.filter(enough).min_by_key(|&launch| launches[launch].results.len()));
        }
        let mut candidates = BTreeSet::from_iter(beside);
        for &key in keys.iter().step_by(keys.len().div_ceil(MOST_CANDIDATES)) {
            let sharing = self.from(key, 0).map(|(launch, _)| launch).take(MOST_CANDIDATES.pow(2));
            candidates.extend(sharing.filter(free).take(MOST_CANDIDATES - candidates.len()));
        }
        let fit = |launch: usize| {
            let results = &launches[launch].results;
            let (mut shared, mut agreeing) = (0, 0);
            for (test, &key) in view.results.iter().zip(keys) {
                if let Some(known) = self.row(key, launch).and_then(|row| results.row(row)) {
                    shared += 1;
                    agreeing += usize::from(known.result.status.outcome() == test.result.status.outcome());
                }
            }
            // One must hold the other. In a DejaGnu log, though, a program's output can pass for results.
            let smaller = keys.len().min(results.len());
            let same = if view.tool == Tool::Dejagnu { shared * 2 > smaller } else { shared == smaller && shared > 0 };
            let same_name = stem(&launches[launch].file) == stem(&view.file);
            same.then_some((Some(launch) == beside, same_name, agreeing, Reverse(launch)))
        };
        candidates.into_iter().filter(free).filter_map(fit).max().map(|(.., launch)| launch.0)
    }
}

fn absorb(launch: &mut Part, mut view: Part, mut rows: impl Iterator<Item = Option<usize>>) {
    std::mem::take(&mut view.results).drain(|name, group, result| {
        match rows.next().flatten().and_then(|row| launch.results.row_mut(row)) {
            // DejaGnu's console leaves out passes, so its namesakes do not line up, and a whole `.sum` lacks nothing.
            Some((_, known))
                if view.tool == Tool::Dejagnu && view.unnamed.is_some() && known.status != result.status => {}
            Some((_, known)) => reconcile(known, result),
            None if view.tool == Tool::Dejagnu && launch.flaws.is_empty() => {}
            None => launch.results.add(name, group, result),
        }
    });
    // What the program under test printed can pass for an error, too.
    if view.tool == Tool::Dejagnu && launch.medium == Medium::Own && launch.flaws.is_empty() && view.unnamed.is_none() {
        view.facts.faults.clear();
    }
    // Where tests did not run, the console's account stays, since it alone may say why.
    let (named, all_ran) = (launch.results.len(), launch.results.counts().not_run == 0);
    launch.unnamed =
        launch.unnamed.take().or(view.unnamed.take()).filter(|unnamed| unnamed.counted > named || !all_ran);
    launch.absorb_facts(view);
}

/// The better format decides, unless the other saw a failure or attempts that it missed. Each fills the other's blanks.
fn reconcile(known: &mut TestResult, mut other: TestResult) {
    let severity = |result: &TestResult| match result.status {
        Status::Fail(_) => 2,
        Status::Flaky => 1,
        _ => 0,
    };
    let retried = |result: &TestResult| result.detail.as_ref().is_some_and(|detail| !detail.attempts.is_empty());
    // A report holds only the last repetition, so a console that shows several knows better whether it is flaky.
    if severity(&other) > severity(known) || (other.status == Status::Flaky && retried(&other) && !retried(known)) {
        std::mem::swap(known, &mut other);
    }
    // Older CTest does not say in JUnit how a test failed.
    if matches!((known.status, other.status), (Status::Fail(_), Status::Fail(_))) && known.message().is_empty() {
        known.status = other.status;
    }
    known.duration_ms = known.duration_ms.or(other.duration_ms);
    let Some(other) = other.detail.filter(|other| known.status != Status::Pass || !other.attempts.is_empty()) else {
        return;
    };
    let detail = known.detail_mut();
    for (text, other) in [(&mut detail.message, other.message), (&mut detail.output, other.output)] {
        if text.is_empty() {
            *text = other;
        }
    }
    detail.location = detail.location.take().or(other.location);
    if detail.attempts.is_empty() {
        detail.attempts = other.attempts;
    }
}
