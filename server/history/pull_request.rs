//! What has run for one pull request.

use std::collections::{BTreeMap, HashSet};

use gfxboard::api::views::Lane;
use gfxboard::model::{CommitId, Scope};

use super::matrix;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::projects::Project;
use crate::store::runs::{self, Filter, Run};

const MOST_RUNS: u32 = 600;

pub struct PullRequest {
    /// The last to be tested comes first.
    pub heads: Vec<CommitId>,
    pub head: CommitId,
    /// The head's latest full run of each suite on each variant.
    pub runs: Vec<Run>,
    pub untested: Vec<Lane>,
}

pub async fn of(store: &Store, project: &Project, number: u32, head: Option<CommitId>) -> Result<PullRequest> {
    let filter = Filter { pr: Some(number), ..Filter::default() };
    let all = runs::list(&mut store.read().await?, project.id, &filter, MOST_RUNS).await?;
    let head_of = |run: &Run| run.context.checked_commit().clone();
    // By each head's first run, so that a straggler of an old head does not bring that head back.
    let mut seen = HashSet::new();
    let mut heads: Vec<_> = all.iter().rev().map(head_of).filter(|head| seen.insert(head.clone())).collect();
    heads.reverse();
    let head = head.or_else(|| heads.first().cloned()).filter(|head| seen.contains(head)).ok_or_else(|| {
        Error::NotFound(format!("nothing has run for this head of pull request {number}; look in the queue"))
    })?;

    let mut latest = BTreeMap::new();
    for run in all.into_iter().filter(|run| run.context.scope == Scope::Full && head_of(run) == head) {
        latest.entry((run.context.suite.clone(), run.context.variant.clone())).or_insert(run);
    }
    let on_branch = matrix::latest(store, project, &matrix::Query::default()).await?.cells.into_iter();
    let untested = on_branch
        .map(|cell| (cell.run.context.suite, cell.run.context.variant))
        .filter(|lane| !latest.contains_key(lane))
        .map(|(suite, variant)| Lane { suite, variant })
        .collect();
    Ok(PullRequest { heads, head, runs: latest.into_values().collect(), untested })
}
