//! What each variant leaves untested.

use gfxboard::api::Gap;
use jiff::{SignedDuration, Timestamp};
use roaring::{MultiOps, RoaringBitmap};

use super::{Latest, Query, sample};
use crate::app::App;
use crate::error::Result;
use crate::history::Slice;
use crate::store::Connection;
use crate::store::lineage::{self, Fit};
use crate::store::projects::Project;
use crate::store::runs::{self, Run};
use crate::store::steps::{Kind, Trail};
use crate::triage;
use crate::verdict::onset;

/// Longer than a weekend.
const IDLE_AFTER: SignedDuration = SignedDuration::from_hours(3 * 24);

pub async fn list(app: &App, project: &Project, query: &Query) -> Result<Slice<Gap, usize>> {
    let db = &mut app.store.read().await?;
    let latest = super::latest(&app.store, db, project, query).await?;
    let shown = query.slice(latest.iter().filter(|site| query.wants(site)));
    let mut items = Vec::new();
    for site in shown.items {
        let in_suite = site.kin(&latest).map(|other| &*other.outcomes.sets.present).union();
        items.push(gap(app, db, project, site, in_suite).await?);
    }
    Ok(Slice { items, next: shown.next })
}

async fn gap(app: &App, db: &mut Connection, project: &Project, site: &Latest, in_suite: RoaringBitmap) -> Result<Gap> {
    let last_executed = last(db, site, Fit::Executed).await?;
    let executes = site.outcomes.sets.executed();
    let (mut never_executed, mut lost) = (in_suite - &executes, RoaringBitmap::new());
    if let Some(complete) = last(db, site, Fit::Baseline).await? {
        let sets = &app.store.outcomes.one(db, complete.at_revision()).await?.sets;
        let stops = async {
            let (mut stopped, mut trail) = (RoaringBitmap::new(), Trail::to(complete.id, Kind::Stops));
            while let Some(step) = trail.next(db).await? {
                stopped |= step.lost | step.gone;
            }
            Ok(stopped)
        };
        never_executed -= &*site.derive(&app.store, "stopped", stops).await? | sets.executed();
        let losses = onset::losses(db, &complete, sets, site.names(), i64::MAX).await?;
        lost = losses.into_iter().map(|loss| loss.tests).union() - executes;
    }
    Ok(Gap {
        site: site.site(),
        idle: last_executed.as_ref().is_none_or(|run| run.context.ran_at < Timestamp::now() - IDLE_AFTER),
        last_executed: last_executed.as_ref().map(Run::reference),
        expected_empty: triage::expected_empty(app, db, project, &site.run.context).await?,
        never_executed: sample(&never_executed, site.names()),
        lost: sample(&lost, site.names()),
    })
}

async fn last(db: &mut Connection, site: &Latest, fit: Fit) -> Result<Option<Run>> {
    let id = lineage::last_before(db, site.run.filing.variant, &site.branch, fit, i64::MAX).await?;
    Ok(runs::get_some(db, id).await?)
}
