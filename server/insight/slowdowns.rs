//! The tests that have become much slower.

use std::cmp::Reverse;

use gfxboard::api::SlowTest;
use gfxboard::judge::{self, SLOWDOWN_LEAST_MS, SLOWDOWN_RUNS, Slowdown};
use gfxboard::model::Outcome;
use roaring::RoaringBitmap;

use super::{Latest, Query};
use crate::error::Result;
use crate::history::Slice;
use crate::store::projects::Project;
use crate::store::{Connection, Store, pages};
use crate::verdict::window::Window;

/// Those that have lost the most time come first.
pub async fn list(store: &Store, project: &Project, query: &Query) -> Result<Slice<SlowTest, usize>> {
    let db = &mut store.read().await?;
    let latest = super::latest(store, db, project, query).await?;
    let mut found = Vec::new();
    for site in latest.iter().filter(|site| query.wants(site)) {
        let slow = site.derive(store, "slow", at_site(store, db, site)).await?;
        found.extend(slow.iter().map(|&(test, slowdown)| (site, test, slowdown)));
    }
    found.sort_by_key(|(.., slowdown)| Reverse(slowdown.now_ms - slowdown.was_ms));
    Ok(query.slice(found).map(|(site, test, slowdown)| SlowTest {
        test: site.names().name(test).to_owned(),
        site: site.site(),
        slowdown,
    }))
}

async fn at_site(store: &Store, db: &mut Connection, site: &Latest) -> Result<Vec<(u32, Slowdown)>> {
    let now = pages::durations(db, site.run.id, &site.outcomes.sets.with_outcome(Outcome::Pass)).await?;
    let slow: RoaringBitmap =
        now.into_iter().filter(|&(_, duration)| duration >= SLOWDOWN_LEAST_MS).map(|(test, _)| test).collect();
    if slow.is_empty() {
        return Ok(Vec::new());
    }
    let mut runs = Vec::new();
    for (witness, outcomes) in Window::latest(store, db, &site.run, &site.branch, SLOWDOWN_RUNS).await?.0 {
        runs.push(
            pages::durations(db, witness.revision.id, &(outcomes.sets.with_outcome(Outcome::Pass) & &slow)).await?,
        );
    }
    let weigh = |test| {
        let durations: Vec<_> = runs.iter().filter_map(|durations| durations.get(&test).copied()).collect();
        Some((test, judge::slowdown(&durations)?))
    };
    Ok(slow.into_iter().filter_map(weigh).collect())
}
