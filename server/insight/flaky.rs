//! The tests that fail by chance.

use std::sync::Arc;

use gfxboard::api::FlakyTest;
use gfxboard::judge::flakiness::{self, WINDOW};
use tokio::task::block_in_place;

use super::Query;
use crate::error::Result;
use crate::history::Slice;
use crate::store::Store;
use crate::store::projects::Project;
use crate::verdict::window::Window;

/// Worst first.
pub async fn list(store: &Store, project: &Project, query: &Query) -> Result<Slice<FlakyTest, usize>> {
    let db = &mut store.read().await?;
    let latest = super::latest(store, db, project, query).await?;
    let mut found = Vec::new();
    for site in latest.iter().filter(|site| query.wants(site)) {
        let length = query.runs.unwrap_or(WINDOW).min(WINDOW);
        let only = query.only_test(site);
        let assess = async {
            let window = Window::latest(store, db, &site.run, &site.branch, length).await?;
            let history = window.samples();
            let tests = || only.clone().unwrap_or_else(|| flakiness::suspects(&history));
            Ok(Vec::from_iter(block_in_place(|| flakiness::assess(&tests(), &history))))
        };
        let flaky = match only {
            Some(_) => Arc::new(assess.await?),
            None => site.derive(store, &format!("flaky {length}"), assess).await?,
        };
        found.extend(flaky.iter().map(|&(test, flakiness)| (flakiness.confidence(), flakiness, site, test)));
    }
    found.sort_by(|first, second| second.0.total_cmp(&first.0));
    Ok(query.slice(found).map(|(_, flakiness, site, test)| FlakyTest {
        test: site.names().name(test).to_owned(),
        site: site.site(),
        rate: flakiness.rate(),
        flakiness,
    }))
}
