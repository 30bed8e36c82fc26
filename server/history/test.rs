//! One test's outcomes along a branch, on every variant.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::str::FromStr;

use gfxboard::ancestry;
use gfxboard::api::HistoryItem;
use gfxboard::api::views::Timing;
use gfxboard::model::{Arch, Branch, RunId, Status, SuiteName, Variant};
use schemars::JsonSchema;
use serde_with::DeserializeFromStr;

use super::Slice;
use crate::error::{Error, Result};
use crate::store::lineage::{self, Entry, Line};
use crate::store::projects::{Project, ProjectId};
use crate::store::runs::{Place, Run};
use crate::store::suites::{self, Suite};
use crate::store::{Connection, Store, commits, pages};

const MOST_ITEMS: u32 = 1000;
const TIMED_RUNS: u32 = 30;
/// A test that left the suite long ago must not make one request read all of history.
const MOST_RUNS_SEARCHED: usize = 2000;

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub suite: SuiteName,
    pub test: String,
    pub branch: Option<Branch>,
    pub arch: Option<Arch>,
    pub cursor: Option<Cursor>,
    pub limit: Option<u32>,
}

/// The last run that a page covered.
#[derive(Clone, Copy, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct Cursor(Place);

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0.position, self.0.run)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(position, run): (&str, &str)| {
            Some(Place { position: position.parse().ok()?, run: RunId(run.parse().ok()?) })
        };
        text.split_once('.').and_then(parse).map(Self).ok_or(super::BAD_CURSOR)
    }
}

/// The test's outcome in each run that holds it, newest commit first.
pub async fn list(store: &Store, project: &Project, query: &Query) -> Result<Slice<HistoryItem, Cursor>> {
    let db = &mut store.read().await?;
    let Some(trail) = Trail::open(store, db, project, &query.suite, &query.test, query.branch.as_ref()).await? else {
        return Ok(Slice { items: Vec::new(), next: None });
    };
    let limit = super::limit(query.limit, MOST_ITEMS);
    let on_arch = |entry: &Entry| {
        query
            .arch
            .as_ref()
            .is_none_or(|arch| trail.suite.variants.get(&entry.variant).is_some_and(|variant| variant.arch == *arch))
    };

    let (mut found, mut searched, mut cursor) = (Vec::new(), 0, query.cursor);
    let next = 'search: loop {
        // One run more than fits shows whether there is a next page.
        let batch = if searched == 0 { limit + 1 } else { MOST_ITEMS / 4 };
        let mut entries = trail.entries(store, db, Line::Suite(trail.suite.id), cursor, batch).await?;
        let resume = entries.last().filter(|_| entries.len() == batch as usize).map(|last| Cursor(last.place));
        searched += entries.len();
        entries.retain(on_arch);
        for (entry, status) in trail.read(store, db, entries).await? {
            let Some(status) = status else { continue };
            if found.len() == limit as usize {
                break 'search cursor;
            }
            cursor = Some(Cursor(entry.place));
            found.push((entry, status));
        }
        cursor = resume;
        if cursor.is_none() || searched >= MOST_RUNS_SEARCHED {
            break cursor;
        }
    };
    Ok(Slice { items: trail.describe(db, project.id, found).await?, next })
}

/// A test's last runs on one variant, newest commit first, with no status where a run lacked the test.
pub type Strip = Vec<(Entry, Option<Status>)>;

/// A strip for each variant, so that one that runs nightly is not crowded out by those that run on every commit.
pub async fn strips(store: &Store, project: &Project, query: &Query, length: u32) -> Result<BTreeMap<Variant, Strip>> {
    let db = &mut store.read().await?;
    let mut strips = BTreeMap::new();
    if let Some(trail) = Trail::open(store, db, project, &query.suite, &query.test, query.branch.as_ref()).await? {
        for (&id, variant) in &trail.suite.variants {
            let entries = trail.entries(store, db, Line::Variant(id), None, length).await?;
            if !entries.is_empty() {
                strips.insert(variant.clone(), trail.read(store, db, entries).await?);
            }
        }
    }
    Ok(strips)
}

/// How long the test took in the last runs of a run's variant, newest commit first.
pub async fn timings(store: &Store, project: &Project, like: &Run, test: &str) -> Result<Vec<Timing>> {
    let db = &mut store.read().await?;
    let branch = like.position.and(like.context.branch.as_ref());
    let mut timings = Vec::new();
    if let Some(trail) = Trail::open(store, db, project, &like.context.suite, test, branch).await? {
        let line = Line::Variant(like.filing.variant);
        for entry in trail.entries(store, db, line, None, TIMED_RUNS).await? {
            let duration_ms = pages::durations(db, entry.revision.id, &[trail.test].into()).await?.remove(&trail.test);
            timings.push(Timing { run: entry.revision.id, commit: entry.commit, duration_ms });
        }
    }
    Ok(timings)
}

/// What it takes to follow one test along one branch.
struct Trail {
    suite: Suite,
    test: u32,
    branch: Branch,
}

impl Trail {
    /// Returns `None` for a test that no branch run has held.
    async fn open(
        store: &Store,
        db: &mut Connection,
        project: &Project,
        suite: &SuiteName,
        test: &str,
        branch: Option<&Branch>,
    ) -> Result<Option<Self>> {
        let suite = suites::named(db, project.id, suite).await?.ok_or_else(|| {
            Error::NotFound(format!("`{}` has no runs of a suite `{suite}`; its matrix lists its suites", project.name))
        })?;
        let test = store.dictionaries.enough(db, suite.id, |names| names.find(test).is_some()).await?.find(test);
        let branch = branch.or(project.main_branch()).cloned();
        Ok(test.zip(branch).map(|(test, branch)| Self { suite, test, branch }))
    }

    async fn entries(
        &self,
        store: &Store,
        db: &mut Connection,
        line: Line,
        after: Option<Cursor>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        let entries = lineage::history(db, line, &self.branch, after.map(|cursor| cursor.0), limit);
        if after.is_some() {
            return Ok(entries.await?);
        }
        // Every test of the suite starts with the same runs.
        let question = format!("newest {limit} of {line:?} on {}", self.branch);
        Ok(store.derived.answer(self.suite.edition, question, entries).await?.to_vec())
    }

    async fn read(&self, store: &Store, db: &mut Connection, entries: Vec<Entry>) -> Result<Strip> {
        let revisions: Vec<_> = entries.iter().map(|entry| entry.revision).collect();
        let outcomes = store.outcomes.many(db, &revisions).await?;
        Ok(entries.into_iter().zip(outcomes.iter().map(|outcomes| outcomes.sets.status(self.test))).collect())
    }

    async fn describe(
        &self,
        db: &mut Connection,
        project: ProjectId,
        found: Vec<(Entry, Status)>,
    ) -> Result<Vec<HistoryItem>> {
        let Some(((newest, _), (oldest, _))) = found.first().zip(found.last()) else { return Ok(Vec::new()) };
        let mut listed: Vec<_> = found.iter().map(|(entry, _)| &entry.commit).collect();
        listed.dedup();
        let mut known = commits::within(db, project, oldest.place.position..=newest.place.position).await?;
        let beyond_reach: Vec<_> = listed.iter().copied().filter(|id| !known.contains_key(id)).collect();
        if !beyond_reach.is_empty() {
            known.extend(commits::with_ids(db, project, &beyond_reach).await?);
        }
        let ordered_by: HashMap<_, _> = listed.iter().copied().zip(ancestry::ordered_by(&listed, &known)).collect();
        // A variant first seen during this request has no place in it.
        let items = found.iter().filter_map(|(entry, status)| {
            Some(HistoryItem {
                run: entry.revision.id,
                variant: self.suite.variants.get(&entry.variant)?.clone(),
                commit: entry.commit.clone(),
                committed_at: known.get(&entry.commit)?.committed_at,
                ordered_by: ordered_by[&entry.commit],
                ran_at: entry.ran_at,
                status: *status,
            })
        });
        Ok(items.collect())
    }
}
