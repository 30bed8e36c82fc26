//! A branch's commits by suites and variants.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use gfxboard::api::views::{Lane, TimelineRow};
use gfxboard::model::{Arch, Branch, SuiteName};
use schemars::JsonSchema;

use super::Slice;
use crate::error::Result;
use crate::store::lineage::Fit;
use crate::store::projects::Project;
use crate::store::{Store, marks, runs};

const MOST_COMMITS: u32 = 60;
/// A project with many lanes gets fewer commits on a page.
const MOST_CELLS: u32 = 1200;
/// Room for every cell to have been run several times.
const MOST_RUNS: u32 = 5 * MOST_CELLS;

#[derive(serde::Deserialize, Default, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Query {
    pub suite: Option<SuiteName>,
    pub arch: Option<Arch>,
    pub branch: Option<Branch>,
    pub cursor: Option<i64>,
    pub limit: Option<u32>,
}

pub struct Timeline {
    pub branch: Option<Branch>,
    pub lanes: Vec<Lane>,
    pub rows: Slice<TimelineRow, i64>,
}

pub async fn of(store: &Store, project: &Project, query: &Query) -> Result<Timeline> {
    let db = &mut store.read().await?;
    let nothing = Slice { items: Vec::new(), next: None };
    let Some(branch) = query.branch.as_ref().or(project.main_branch()).cloned() else {
        return Ok(Timeline { branch: None, lanes: Vec::new(), rows: nothing });
    };
    let mut latest = runs::latest(db, project.id, &branch, Fit::Full).await?;
    latest.retain(|run| {
        query.suite.as_ref().is_none_or(|suite| *suite == run.context.suite)
            && query.arch.as_ref().is_none_or(|arch| *arch == run.context.variant.arch)
    });
    latest.sort_by_cached_key(|run| (run.context.suite.clone(), run.context.variant.display_order()));
    let lane_of: HashMap<_, _> = latest.iter().enumerate().map(|(lane, run)| (run.filing.variant, lane)).collect();
    let mut suites: Vec<_> = latest.iter().map(|run| run.filing.suite).collect();
    suites.dedup();

    let fitting = MOST_CELLS / u32::try_from(latest.len()).unwrap_or(u32::MAX).clamp(1, MOST_CELLS);
    let limit = super::limit(query.limit, MOST_COMMITS.min(fitting));
    let mut positions = BTreeSet::new();
    for &suite in &suites {
        positions.extend(marks::positions(db, suite, &branch, query.cursor.unwrap_or(i64::MAX), limit + 1).await?);
    }
    let shown: Vec<_> = positions.iter().rev().copied().take(limit as usize).collect();

    let mut rows = BTreeMap::new();
    if let Some((&newest, &oldest)) = shown.first().zip(shown.last()) {
        for suite in suites {
            for run in marks::within(db, suite, &branch, oldest..=newest, MOST_RUNS).await?.into_iter().rev() {
                let Some(&lane) = lane_of.get(&run.variant) else { continue };
                let row = rows.entry((Reverse(run.position), run.mark.commit.clone())).or_insert_with(|| TimelineRow {
                    commit: run.mark.commit.clone(),
                    first_ran_at: run.mark.ran_at,
                    runs: vec![Vec::new(); latest.len()],
                });
                row.first_ran_at = row.first_ran_at.min(run.mark.ran_at);
                row.runs[lane].push(run.mark);
            }
        }
    }
    let next = shown.last().copied().filter(|_| positions.len() > shown.len());
    let lanes = latest.into_iter().map(|run| Lane { suite: run.context.suite, variant: run.context.variant }).collect();
    Ok(Timeline { branch: Some(branch), lanes, rows: Slice { items: rows.into_values().collect(), next } })
}
