//! Bisections as readers see them.

use gfxboard::api::{self, BisectId, BisectRange};
use gfxboard::judge::bisect::Leg;
use schemars::JsonSchema;

use crate::error::Result;
use crate::history::{self, Slice};
use crate::links;
use crate::store::Store;
use crate::store::bisects::{self, Bisect};
use crate::store::projects::Project;

const MOST_BISECTS: u32 = 50;

#[derive(serde::Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// Only those that started before this one.
    cursor: Option<BisectId>,
    limit: Option<u32>,
}

/// Newest first.
pub async fn list(store: &Store, project: &Project, query: &Query) -> Result<Slice<api::Bisect, BisectId>> {
    let limit = history::limit(query.limit, MOST_BISECTS);
    let found = bisects::list(&mut store.read().await?, project.id, query.cursor, limit + 1).await?;
    Ok(Slice::cut(found, limit, |last| last.id).map(|bisect| describe(project, bisect)))
}

/// Its `url` is a path.
pub fn describe(project: &Project, bisect: Bisect) -> api::Bisect {
    let progress = &bisect.progress;
    let culprit = progress.culprit.as_ref().filter(|_| progress.ending.is_some());
    let range = |leg: &Leg| BisectRange {
        submodule: leg.submodule().map(str::to_owned),
        good: leg.good().clone(),
        bad: leg.bad().clone(),
        commits: leg.survey.as_ref().map(|survey| survey.commits.len()),
        suspects: leg.suspects().to_vec(),
        probes: leg.probes.clone(),
    };
    api::Bisect {
        id: bisect.id,
        url: links::bisect(bisect.id),
        state: progress.state(),
        culprit: culprit.map(|culprit| culprit.commit.id.clone()),
        submodule: culprit.and_then(|culprit| culprit.submodule.clone()),
        summary: progress.summary(),
        shifts: progress.shifts.clone(),
        project: project.name.clone(),
        suite: progress.leg().spec().suite.clone(),
        variant: progress.leg().spec().variant.clone(),
        ranges: progress.legs().iter().map(range).collect(),
        test: bisect.test,
        first_bad: bisect.first_bad,
        requested_by: bisect.requested_by.unwrap_or_else(|| "a new failure".to_owned()),
        started_at: bisect.started_at,
        ended_at: bisect.ended_at,
    }
}
