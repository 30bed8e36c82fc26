//! The tests of one run.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use gfxboard::api::ResultItem;
use gfxboard::model::{Dictionary, Outcome, Status};
use regex::{Regex, RegexBuilder};
use roaring::RoaringBitmap;
use schemars::JsonSchema;
use serde_with::DeserializeFromStr;
use strum::VariantArray;
use tokio::task::block_in_place;

use super::Slice;
use crate::error::{Error, Result};
use crate::store::outcomes::Outcomes;
use crate::store::runs::Run;
use crate::store::{Connection, Store, pages};

const MOST_RESULTS: u32 = 10_000;

#[derive(serde::Deserialize, Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub outcome: Option<Outcome>,
    /// Text that the name must contain, in either case.
    pub search: Option<String>,
    pub cursor: Option<Cursor>,
    pub limit: Option<u32>,
}

/// The first result of a page. Results are listed by outcome, failures first, and then by test id.
#[derive(Clone, Copy, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub struct Cursor {
    outcome: Outcome,
    test: u32,
}

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.outcome, self.test)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(outcome, test): (&str, &str)| Some(Self { outcome: outcome.parse().ok()?, test: test.parse().ok()? });
        text.split_once('.').and_then(parse).ok_or(super::BAD_CURSOR)
    }
}

pub async fn list(store: &Store, run: &Run, query: &Query) -> Result<Slice<ResultItem, Cursor>> {
    let search = query.search.as_deref().map(containing).transpose()?;
    let limit = super::limit(query.limit, MOST_RESULTS) as usize;
    let db = &mut store.read().await?;
    let tests = RunTests::open(store, db, run).await?;

    let mut slice = Slice { items: Vec::new(), next: None };
    let wanted = |outcome: &&Outcome| {
        query.outcome.is_none_or(|only| only == **outcome) && query.cursor.is_none_or(|from| from.outcome <= **outcome)
    };
    for &outcome in Outcome::VARIANTS.iter().filter(wanted) {
        let mut ids = tests.outcomes.sets.with_outcome(outcome);
        if let Some(from) = query.cursor.filter(|from| from.outcome == outcome) {
            ids.remove_range(..from.test);
        }
        if let Some(search) = &search {
            ids = block_in_place(|| ids.iter().filter(|&id| search.is_match(tests.name(id))).take(limit + 1).collect());
        }
        let mut ids = ids.into_iter();
        let shown = ids.by_ref().take(limit - slice.items.len()).collect();
        slice.items.extend(tests.items(db, outcome, &shown).await?);
        if let Some(test) = ids.next() {
            slice.next = Some(Cursor { outcome, test });
            break;
        }
    }
    Ok(slice)
}

/// One test's result, if the run holds it.
pub async fn one(store: &Store, run: &Run, name: &str) -> Result<Option<ResultItem>> {
    let db = &mut store.read().await?;
    Ok(RunTests::open(store, db, run).await?.named(db, &[name]).await?.pop())
}

pub fn containing(text: &str) -> Result<Regex> {
    let pattern = RegexBuilder::new(&regex::escape(text.trim())).case_insensitive(true).build();
    pattern.map_err(|_| Error::invalid("the text to search for is too long; give a part of the name"))
}

/// A run's outcomes, with the names that their ids stand for.
pub struct RunTests<'a> {
    run: &'a Run,
    outcomes: Arc<Outcomes>,
    dictionary: Arc<Dictionary>,
}

impl<'a> RunTests<'a> {
    pub async fn open(store: &Store, db: &mut Connection, run: &'a Run) -> Result<Self> {
        let (outcomes, dictionary) = store.tests_of(db, run).await?;
        Ok(Self { run, outcomes, dictionary })
    }

    /// The results of those of the tests that the run holds.
    pub async fn named(&self, db: &mut Connection, names: &[&str]) -> Result<Vec<ResultItem>> {
        let mut by_outcome = BTreeMap::<Outcome, RoaringBitmap>::new();
        for id in names.iter().filter_map(|name| self.outcomes.names(&self.dictionary).find(name)) {
            if let Some(status) = self.outcomes.sets.status(id) {
                by_outcome.entry(status.outcome()).or_default().insert(id);
            }
        }
        let mut items = Vec::new();
        for (outcome, ids) in by_outcome {
            items.extend(self.items(db, outcome, &ids).await?);
        }
        Ok(items)
    }

    fn name(&self, id: u32) -> &str {
        self.outcomes.names(&self.dictionary).name(id)
    }

    fn status(&self, id: u32) -> Status {
        self.outcomes.sets.status(id).unwrap_or(Status::NotRun)
    }

    async fn items(&self, db: &mut Connection, outcome: Outcome, ids: &RoaringBitmap) -> Result<Vec<ResultItem>> {
        let durations = pages::durations(db, self.run.id, ids).await?;
        let mut details = pages::details(db, self.run.id, outcome, ids).await?;
        let item = |id| ResultItem {
            test: self.name(id).to_owned(),
            group: self.outcomes.names(&self.dictionary).group(id).to_owned(),
            status: self.status(id),
            duration_ms: durations.get(&id).copied(),
            detail: details.remove(&id).unwrap_or_default(),
        };
        Ok(ids.iter().map(item).collect())
    }
}
