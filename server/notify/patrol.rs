//! Acts on time passing: archs that nothing has executed on, and known issues that are about to expire.

use gfxboard::api::{Declared, Event, IncidentSighting, News, Tests};
use gfxboard::judge::KnownIssue;
use gfxboard::judge::incident::{Fate, Site};
use jiff::{SignedDuration, Timestamp};

use super::announce::{self, Sighting};
use super::delivery::Delivery;
use crate::app::App;
use crate::error::Result;
use crate::history::matrix::FRESH_FOR;
use crate::store::lineage::Fit;
use crate::store::projects::{self, Project};
use crate::store::{Connection, declarations, destinations, incidents, runs};

/// Longer than a weekend.
const WARNING: SignedDuration = SignedDuration::from_hours(4 * 24);
const MEMORY: SignedDuration = SignedDuration::from_hours(30 * 24);

pub async fn step(app: &App, now: Timestamp) -> Result<()> {
    let listening = destinations::projects_with_any(&mut app.store.read().await?).await?;
    for project in listening {
        let mut db = app.store.write().await?;
        let project = projects::lock(&mut db, project).await?;
        watch_archs(app, &mut db, &project, now).await?;
        watch_issues(app, &mut db, &project, now).await?;
        db.commit().await?;
    }
    let mut db = app.store.write().await?;
    incidents::forget_closed(&mut db, now - MEMORY).await?;
    destinations::forget_notices(&mut db, now - MEMORY).await?;
    Ok(db.commit().await?)
}

async fn watch_archs(app: &App, db: &mut Connection, project: &Project, now: Timestamp) -> Result<()> {
    let Some(branch) = project.main_branch() else { return Ok(()) };
    let mut known = incidents::open_at(db, project.id, branch, i64::MAX).await?;
    known.retain(|incident| incident.trouble.kind == Event::Stale);
    for run in runs::latest(db, project.id, branch, Fit::Executed).await? {
        let (suite, variant, is_stale) =
            (&run.context.suite, &run.context.variant, run.context.ran_at < now - FRESH_FOR);
        let is_open = |site: &Site| site.is_of(suite, variant) && site.ended_at.is_none();
        match (known.iter_mut().find(|incident| incident.trouble.sites.iter().any(is_open)), is_stale) {
            (Some(incident), false) => {
                for site in incident.trouble.sites.iter_mut().filter(|site| is_open(site)) {
                    site.update(&run.reference(), run.position.unwrap_or_default(), |_| Fate::Mended);
                }
                announce::settled(app, db, project, incident).await?;
            }
            (None, true) => {
                let (suite, variant, run) = (suite.clone(), variant.clone(), run.reference());
                let whole = [suite.to_string()].into();
                let sighting =
                    IncidentSighting { suite, variant, run, last_good: None, tests: Tests::default(), mended_in: None };
                let site = Site { sighting, conditions: 0, amiss: whole, ended_at: None };
                let sighting = Sighting { branch, kind: Event::Stale, signature: None, site };
                announce::sighted(app, db, project, &mut known, sighting).await?;
            }
            _ => {}
        }
    }
    Ok(())
}

async fn watch_issues(app: &App, db: &mut Connection, project: &Project, now: Timestamp) -> Result<()> {
    let issues: Vec<Declared<KnownIssue>> = declarations::standing(db, project.id).await?;
    let listeners = destinations::of(db, project.id).await?;
    for Declared { id, body: issue, .. } in
        issues.iter().filter(|issue| (now..now + WARNING).contains(&issue.body.expires_at))
    {
        for destination in listeners.iter().filter(|destination| destination.settings.route.covers_issue(issue)) {
            let (topic, news) = (format!("expiry of known issue {id}"), News::KnownIssue(issue.clone()));
            let delivery = Delivery::new(destination.id, Event::IssueExpiring, topic, news);
            announce::tell(app, db, project.id, &destination.settings.route, delivery).await?;
        }
    }
    Ok(())
}
