//! Views across a branch's variants and history, which only a system that knows about GPUs can give.

pub mod causes;
pub mod digest;
pub mod failures;
pub mod flaky;
pub mod gaps;
pub mod grid;
pub mod search;
pub mod skips;
pub mod slowdowns;

use std::sync::Arc;

use gfxboard::api::{Site, Tests};
use gfxboard::judge::Spread;
use gfxboard::model::{Arch, Branch, Dictionary, Names, SuiteName};
use roaring::RoaringBitmap;
use schemars::JsonSchema;

use crate::error::Result;
use crate::history::{self, Slice};
use crate::store::derived::Answer;
use crate::store::lineage::Fit;
use crate::store::outcomes::Outcomes;
use crate::store::projects::Project;
use crate::store::runs::{self, Run};
use crate::store::{Connection, Store};

const MOST_ITEMS: u32 = 1000;
/// How many names stand for a set of tests.
const SAMPLE: usize = 20;

#[derive(serde::Deserialize, Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub suite: Option<SuiteName>,
    pub arch: Option<Arch>,
    pub branch: Option<Branch>,
    /// For failures and flaky tests, only this test.
    pub test: Option<String>,
    /// For failures, only those that are spread so.
    pub spread: Option<Spread>,
    /// For flaky tests, how many of each variant's runs to look at.
    pub runs: Option<u32>,
    pub cursor: Option<usize>,
    pub limit: Option<u32>,
}

impl Query {
    fn wants(&self, site: &Latest) -> bool {
        self.arch.as_ref().is_none_or(|arch| *arch == site.run.context.variant.arch)
    }

    /// The one test that is asked about, as a set that is empty if the suite lacks it.
    fn only_test(&self, site: &Latest) -> Option<RoaringBitmap> {
        self.test.as_ref().map(|name| site.names().find(name).into_iter().collect())
    }

    fn slice<T>(&self, items: impl IntoIterator<Item = T>) -> Slice<T, usize> {
        Slice::of(items, self.cursor, history::limit(self.limit, MOST_ITEMS))
    }
}

/// A variant's latest full run whose tests had a fair chance.
pub struct Latest {
    pub run: Run,
    pub branch: Branch,
    pub outcomes: Arc<Outcomes>,
    dictionary: Arc<Dictionary>,
}

impl Latest {
    pub fn names(&self) -> Names<'_> {
        (&*self.dictionary).into()
    }

    /// An answer about this variant and branch, which is worked out again only when they have another run.
    async fn derive<T: Answer>(
        &self,
        store: &Store,
        question: &str,
        work_out: impl Future<Output = Result<T>>,
    ) -> Result<Arc<T>> {
        store.derived.answer(self.run.edition, format!("{question} {}", self.branch), work_out).await
    }

    fn site(&self) -> Site {
        Site { suite: self.run.context.suite.clone(), variant: self.run.context.variant.clone(), run: self.run.id }
    }

    /// This suite's sites among all.
    fn kin<'a>(&self, all: &'a [Self]) -> impl Iterator<Item = &'a Self> + use<'a> {
        let suite = self.run.filing.suite;
        all.iter().filter(move |other| other.run.filing.suite == suite)
    }
}

/// By suite and then by variant, on every arch, since even one arch is judged beside the others.
pub async fn latest(store: &Store, db: &mut Connection, project: &Project, query: &Query) -> Result<Vec<Latest>> {
    let Some(branch) = query.branch.as_ref().or(project.main_branch()) else {
        return Ok(Vec::new());
    };
    let mut runs = runs::latest(db, project.id, branch, Fit::Tested).await?;
    runs.retain(|run| query.suite.as_ref().is_none_or(|suite| *suite == run.context.suite));
    let all_outcomes = store.outcomes.many(db, &runs.iter().map(Run::at_revision).collect::<Vec<_>>()).await?;
    let mut latest: Vec<Latest> = Vec::new();
    for (run, outcomes) in runs.into_iter().zip(all_outcomes) {
        let dictionary = match latest.last().filter(|last| last.run.filing.suite == run.filing.suite) {
            Some(last) => Arc::clone(&last.dictionary),
            None => store.dictionaries.current(db, run.filing.suite).await?,
        };
        latest.push(Latest { run, branch: branch.clone(), outcomes, dictionary });
    }
    Ok(latest)
}

pub fn sample(tests: &RoaringBitmap, names: Names<'_>) -> Tests {
    Tests { count: tests.len(), names: tests.iter().take(SAMPLE).map(|test| names.name(test).to_owned()).collect() }
}
