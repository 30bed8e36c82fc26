//! Finds tests by a part of their names, in whichever projects the reader may see.

use gfxboard::api::views::Hit;
use gfxboard::model::{ProjectName, Status};
use schemars::JsonSchema;
use tokio::task::block_in_place;

use super::Latest;
use crate::error::Result;
use crate::history::{self, Slice, results};
use crate::store::projects::Project;
use crate::store::{Store, suites};

const MOST_HITS: u32 = 200;

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    #[serde(default)]
    pub q: String,
    pub project: Option<ProjectName>,
    pub cursor: Option<usize>,
    pub limit: Option<u32>,
}

/// By project and suite. Names that only pull requests have had are not searched.
pub async fn list(store: &Store, projects: &[Project], query: &Query) -> Result<Slice<Hit, usize>> {
    let (pattern, db) = (results::containing(&query.q)?, &mut store.read().await?);
    let is_wanted =
        |project: &&Project| !query.q.trim().is_empty() && query.project.iter().all(|name| *name == project.name);
    let mut dictionaries = Vec::new();
    for project in projects.iter().filter(is_wanted) {
        for (id, suite) in suites::all(db, project.id).await? {
            dictionaries.push((project, suite, store.dictionaries.current(db, id).await?));
        }
    }
    let all = dictionaries.iter().flat_map(|place| place.2.holding(&pattern).map(move |test| (place, test)));
    let found = block_in_place(|| Slice::of(all, query.cursor, history::limit(query.limit, MOST_HITS)));

    let mut items = Vec::new();
    for hits in found.items.chunk_by(|(first, _), (second, _)| first.0.id == second.0.id) {
        let latest = super::latest(store, db, hits[0].0.0, &super::Query::default()).await?;
        for &((project, suite, dictionary), test) in hits {
            let fails = |site: &&Latest| {
                site.run.context.suite == *suite && matches!(site.outcomes.sets.status(test), Some(Status::Fail(_)))
            };
            items.push(Hit {
                project: project.name.clone(),
                simulated: project.settings.simulated,
                suite: suite.clone(),
                test: dictionary.name(test).unwrap_or_default().to_owned(),
                fails_on: latest.iter().filter(fails).map(|site| site.run.context.variant.clone()).collect(),
            });
        }
    }
    Ok(Slice { items, next: found.next })
}
