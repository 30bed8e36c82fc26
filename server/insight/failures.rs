//! Each current failure: where else it fails, since when, and what changed then.

use std::collections::HashMap;

use gfxboard::api::{CurrentFailure, Disagreement, Onset};
use gfxboard::judge::{self, Spread};
use gfxboard::model::{Outcome, RunId};
use roaring::RoaringBitmap;

use super::{Latest, Query};
use crate::app::App;
use crate::error::Result;
use crate::history::Slice;
use crate::history::matrix::is_stale;
use crate::store::projects::Project;
use crate::store::runs::{self, Run};
use crate::store::{Connection, Store};
use crate::verdict::baseline;
use crate::verdict::onset::{self, Break};
use crate::verdict::window::Window;

/// How many runs are searched for a node, card or version that failures keep to.
const CORRELATED_RUNS: u32 = 60;

pub async fn list(app: &App, project: &Project, query: &Query) -> Result<Slice<CurrentFailure, usize>> {
    let db = &mut app.store.read().await?;
    let latest = super::latest(&app.store, db, project, query).await?;
    let mut failures = Vec::new();
    for site in latest.iter().filter(|site| query.wants(site)) {
        // An old pass on a forgotten pool says nothing about where a test fails now.
        let is_current = |other: &&Latest| !is_stale(other.run.context.ran_at) || is_stale(site.run.context.ran_at);
        let kin: Vec<_> = site
            .kin(&latest)
            .filter(is_current)
            .map(|other| (&other.run.context.variant, &other.outcomes.sets))
            .collect();
        let spread = move |test| (site, test, judge::spread(test, &site.run.context.variant, &kin));
        let mut failing = site.outcomes.sets.failing();
        if let Some(only) = query.only_test(site) {
            failing &= only;
        }
        failures.push(failing.into_iter().map(spread));
    }
    let shown = query
        .slice(failures.into_iter().flatten().filter(|&(.., spread)| query.spread.is_none_or(|only| only == spread)));

    let mut items = Vec::new();
    for alike in shown.items.chunk_by(|first, second| first.0.run.id == second.0.run.id) {
        let tests: Vec<_> = alike.iter().map(|&(_, test, spread)| (test, spread)).collect();
        items.extend(describe(app, db, project, alike[0].0, &tests).await?);
    }
    Ok(Slice { items, next: shown.next })
}

async fn describe(
    app: &App,
    db: &mut Connection,
    project: &Project,
    site: &Latest,
    tests: &[(u32, Spread)],
) -> Result<Vec<CurrentFailure>> {
    let store = &app.store;
    let breaks = breaks(store, db, project, site, tests.iter().map(|&(test, _)| test).collect()).await?;
    let window = Window::latest(store, db, &site.run, &site.branch, CORRELATED_RUNS).await?;
    let ends = breaks.iter().flat_map(Break::ends);
    let runs = runs::many(db, &ends.chain(window.0.iter().map(|(witness, _)| witness.revision.id)).collect::<Vec<_>>())
        .await?;
    let previous: Vec<_> = breaks.iter().filter_map(|began| runs.get(&began.previous?)).map(Run::at_revision).collect();
    let before: HashMap<_, _> =
        previous.iter().map(|run| run.id).zip(store.outcomes.many(db, &previous).await?).collect();
    let signatures = app.signatures.of(store, db, &site.run).await?;

    let item = |&(test, spread): &(u32, Spread)| {
        let began = breaks.iter().find(|began| began.tests.contains(test));
        let executed_in = |run: &RunId| {
            before
                .get(run)
                .and_then(|before| before.sets.status(test))
                .is_some_and(|status| status.outcome().executed())
        };
        let first_bad = began.and_then(|began| runs.get(&began.run)).unwrap_or(&site.run);
        let last_good = began.and_then(|began| began.previous).filter(executed_in).and_then(|run| runs.get(&run));
        let seen = window.0.iter().rev().filter_map(|(witness, outcomes)| {
            let outcome = outcomes.sets.status(test)?.outcome();
            let environment = &runs.get(&witness.revision.id)?.context.environment;
            outcome.executed().then_some((environment, matches!(outcome, Outcome::Fail | Outcome::Flaky)))
        });
        Some(CurrentFailure {
            test: site.names().name(test).to_owned(),
            site: site.site(),
            status: site.outcomes.sets.status(test)?,
            signature: signatures.get(test).cloned(),
            spread,
            onset: Onset {
                first_bad: first_bad.reference(),
                last_good: last_good.map(Run::reference),
                shifts: last_good
                    .map_or_default(|good| judge::shifts(&good.context.environment, &first_bad.context.environment)),
            },
            only_on: judge::correlate(&seen.collect::<Vec<_>>()),
        })
    };
    Ok(tests.iter().filter_map(item).collect())
}

/// When each of the tests began to fail, even if the latest run is incomplete and so has no step of its own.
pub(super) async fn breaks(
    store: &Store,
    db: &mut Connection,
    project: &Project,
    site: &Latest,
    tests: RoaringBitmap,
) -> Result<Vec<Break>> {
    if site.run.summary.complete {
        return onset::breaks(db, site.run.id, tests).await;
    }
    let Some(baseline) = baseline::previous(db, project, &site.run).await? else { return Ok(Vec::new()) };
    let old = store.outcomes.one(db, baseline.run.at_revision()).await?.sets.failing() & &tests;
    let mut breaks = vec![Break { run: site.run.id, previous: Some(baseline.run.id), tests: tests - &old }];
    breaks.extend(onset::breaks(db, baseline.run.id, old).await?);
    Ok(breaks)
}

pub async fn disagreements(store: &Store, project: &Project, query: &Query) -> Result<Slice<Disagreement, usize>> {
    let latest = super::latest(store, &mut store.read().await?, project, query).await?;
    let pairs = latest
        .iter()
        .filter(|site| query.wants(site))
        .flat_map(|emulator| emulator.kin(&latest).map(move |hardware| (emulator, hardware)));
    let tests = pairs.flat_map(|(emulator, hardware)| {
        let [emulated, real] = [emulator, hardware].map(|site| (&site.run.context.variant, &site.outcomes.sets));
        judge::disagreements(emulated, real).into_iter().map(move |test| (emulator, hardware, test))
    });
    Ok(query.slice(tests).map(|(emulator, hardware, test)| Disagreement {
        test: emulator.names().name(test).to_owned(),
        emulator: emulator.site(),
        hardware: hardware.site(),
        fails_on_hardware: hardware.outcomes.sets.status(test).is_some_and(|status| status.outcome() == Outcome::Fail),
    }))
}
