//! Tells which known issues still describe something.

use gfxboard::api::{Declared, KnownIssueItem, Standing};
use gfxboard::judge::{KnownIssue, Signature};
use gfxboard::model::Outcome;
use jiff::Timestamp;

use crate::app::App;
use crate::error::Result;
use crate::insight::{self, Latest};
use crate::store::projects::Project;
use crate::store::{Connection, declarations, runs};
use crate::verdict::window::Window;

/// How many of each variant's runs must lack a failure before its issue is flagged.
const RECENT_RUNS: u32 = 10;

/// Those that need attention come first.
pub async fn list(app: &App, project: &Project) -> Result<Vec<KnownIssueItem>> {
    let db = &mut app.store.read().await?;
    let declared: Vec<Declared<KnownIssue>> = declarations::standing(db, project.id).await?;
    let now = Timestamp::now();
    let standing = |declared: &Declared<KnownIssue>| {
        if declared.body.expires_at <= now { Standing::Expired } else { Standing::Unmatched }
    };
    let mut items: Vec<_> =
        declared.into_iter().map(|declared| KnownIssueItem { standing: standing(&declared), declared }).collect();

    let latest = insight::latest(&app.store, db, project, &insight::Query::default()).await?;
    for site in &latest {
        let is_open = |item: &&mut KnownIssueItem| {
            item.standing == Standing::Unmatched
                && item.declared.body.concerns(&site.run.context.suite, &site.run.context.variant)
        };
        let open: Vec<_> = items.iter_mut().filter(is_open).collect();
        let window =
            Window::latest(&app.store, db, &site.run, &site.branch, if open.is_empty() { 0 } else { RECENT_RUNS })
                .await?;
        for item in open {
            // An issue filed for a pull request's failure has had no chance to match until the branch runs again.
            if site.run.context.ran_at < item.declared.made_at
                || matches(app, db, &item.declared.body, site, &window).await?
            {
                item.standing = Standing::Active;
            }
        }
    }
    items.sort_by_key(|item| (item.standing, item.declared.body.expires_at));
    Ok(items)
}

async fn matches(app: &App, db: &mut Connection, issue: &KnownIssue, site: &Latest, window: &Window) -> Result<bool> {
    let is_named = |&test: &u32| issue.test.matches(site.names().name(test));
    let mut outside = Signature::outside_tests(&site.run.summary.facts);
    if outside.any(|(name, signature)| issue.test.matches(name) && issue.recognises(Some(&signature))) {
        return Ok(true);
    }
    for (witness, outcomes) in &window.0 {
        let failing: Vec<_> = outcomes.sets.failing().into_iter().filter(is_named).collect();
        if outcomes.sets.with_outcome(Outcome::Flaky).into_iter().any(|test| is_named(&test)) {
            return Ok(true);
        }
        if let (false, Some(run)) = (failing.is_empty(), runs::get(db, witness.revision.id).await?) {
            let signatures = app.signatures.of(&app.store, db, &run).await?;
            if failing.into_iter().any(|test| issue.recognises(signatures.get(test))) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
