//! A branch's matrix, with each cell's recent past and what has newly broken.

use std::cmp::Reverse;
use std::collections::hash_map::{Entry, HashMap};

use gfxboard::api::Site;
use gfxboard::api::views::{Breakage, Mark, Trend};
use gfxboard::model::{Branch, RunState};
use jiff::{SignedDuration, Timestamp};
use roaring::RoaringBitmap;

use super::matrix::{self, Cell, Matrix};
use crate::error::Result;
use crate::insight;
use crate::store::lineage::{self, Fit};
use crate::store::marks::{self, Marked};
use crate::store::projects::Project;
use crate::store::runs::{self, Run};
use crate::store::{Connection, Store};

pub const TREND_RUNS: u32 = 12;
/// Longer than a weekend.
const NEW_FOR: SignedDuration = SignedDuration::from_hours(3 * 24);
const MOST_BREAKAGES: usize = 50;

pub struct Overview {
    pub branch: Option<Branch>,
    pub cells: Vec<(Cell, Trend)>,
    pub breakages: Vec<Breakage>,
}

/// Tests that began to fail in one run, or none if it broke the build.
type Start = (Mark, RoaringBitmap);

pub async fn of(store: &Store, project: &Project, query: &matrix::Query) -> Result<Overview> {
    let db = &mut store.read().await?;
    let Matrix { branch, cells } = matrix::read(db, project, query).await?;
    let Some(branch) = branch else { return Ok(Overview { branch, cells: Vec::new(), breakages: Vec::new() }) };
    let mut trends = Vec::new();
    let mut alike = Vec::<(Start, Vec<&Run>)>::new();
    for Cell { run, .. } in &cells {
        let recent = marks::last(db, run.filing.variant, &branch, TREND_RUNS).await?;
        for (began, tests) in starts(store, db, &recent).await? {
            match alike.iter_mut().find(|(start, runs)| runs[0].filing.suite == run.filing.suite && start.1 == tests) {
                Some(((first, _), runs)) => {
                    *first = std::cmp::min_by_key(first.clone(), began, |mark| mark.ran_at);
                    runs.push(run);
                }
                None => alike.push(((began, tests), vec![run])),
            }
        }
        let marks = recent.into_iter().rev().map(|marked| marked.mark).collect();
        trends.push(Trend { last_executed_at: last_executed_at(db, run, &branch).await?, marks });
    }

    alike.sort_by_key(|((began, _), _)| Reverse(began.ran_at));
    let (mut breakages, mut dictionaries) = (Vec::<Breakage>::new(), HashMap::new());
    for ((began, tests), runs) in alike.into_iter().take(MOST_BREAKAGES) {
        let suite = runs[0].filing.suite;
        let dictionary = match dictionaries.entry(suite) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(store.dictionaries.current(db, suite).await?),
        };
        let site =
            |run: &Run| Site { suite: run.context.suite.clone(), variant: run.context.variant.clone(), run: run.id };
        let tests = insight::sample(&tests, (&**dictionary).into());
        breakages.push(Breakage { tests, began, sites: runs.into_iter().map(site).collect() });
    }
    Ok(Overview { branch: Some(branch), cells: cells.into_iter().zip(trends).collect(), breakages })
}

/// Where the present failures began, if that was lately. It takes a variant's runs, newest first.
async fn starts(store: &Store, db: &mut Connection, recent: &[Marked]) -> Result<Vec<Start>> {
    let is_fair = |run: &&Marked| !matches!(run.mark.state, RunState::Cancelled | RunState::InfraError);
    let recent: Vec<_> = recent.iter().filter(is_fair).collect();
    let mut starts = Vec::new();
    match recent.first() {
        Some(latest) if latest.mark.state == RunState::BuildFailed => {
            let built = recent.iter().position(|run| run.mark.state != RunState::BuildFailed);
            starts.extend(built.map(|built| (recent[built - 1].mark.clone(), RoaringBitmap::new())));
        }
        Some(latest) if latest.mark.counts.fail > 0 => {
            let mut failing = store.outcomes.one(db, latest.revision).await?.sets.failing();
            for run in &recent {
                let began = match recent.iter().find(|run| run.complete) {
                    // An incomplete run, as after a crash, has no entry in the index of changes.
                    Some(baseline) if !latest.complete && run.revision == latest.revision => {
                        &failing - store.outcomes.one(db, baseline.revision).await?.sets.failing()
                    }
                    _ => &failing & &run.broke,
                };
                failing -= &began;
                starts.extend((!began.is_empty()).then(|| (run.mark.clone(), began)));
            }
        }
        _ => {}
    }
    starts.retain(|(began, _)| began.ran_at > Timestamp::now() - NEW_FOR);
    Ok(starts)
}

async fn last_executed_at(db: &mut Connection, latest: &Run, branch: &Branch) -> Result<Option<Timestamp>> {
    if latest.summary.counts.executed() > 0 {
        return Ok(Some(latest.context.ran_at));
    }
    let last = lineage::last_before(db, latest.filing.variant, branch, Fit::Executed, i64::MAX).await?;
    Ok(runs::get_some(db, last).await?.map(|run| run.context.ran_at))
}
