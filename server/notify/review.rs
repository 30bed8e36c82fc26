//! Brings a branch's incidents up to date with one run.

use std::collections::{BTreeMap, BTreeSet};

use gfxboard::api::{Event, IncidentSighting, Tests};
use gfxboard::judge::incident::{self, Fate, Site};
use gfxboard::judge::{Finding, FindingKind, Reason, Signature, Subject, flakiness};
use gfxboard::model::{Branch, Outcome, RunId, RunState, Status};
use jiff::Timestamp;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::announce;
use crate::app::App;
use crate::bisect;
use crate::error::Result;
use crate::outbox::{self, Delivered, Message, Setback};
use crate::store::incidents::{self, Incident};
use crate::store::lineage::{self, Fit};
use crate::store::projects::{self, Project};
use crate::store::runs::{self, Run};
use crate::store::{Connection, destinations, plans};
use crate::verdict::{self, Judgement, baseline, onset};

/// It goes through the outbox so that an upload need not wait for a verdict, and a crash cannot lose it.
#[derive(Serialize, Deserialize)]
pub struct Review {
    project: String,
    run: RunId,
}

/// Has the variant's newest run reviewed. So a late upload for an old commit is never taken for the present state.
pub async fn run_arrived(db: &mut Connection, project: &Project, run: &Run) -> Result<()> {
    let Some(branch) = &run.context.branch else { return Ok(()) };
    let plan = plans::of(db, project.id).await?;
    let is_wanted = plan.bisects_per_day > 0 || !destinations::of(db, project.id).await?.is_empty();
    if is_wanted
        && plan.watches(branch, project.main_branch())
        && let Some(run) = lineage::last_before(db, run.filing.variant, branch, Fit::Built, i64::MAX).await?
    {
        outbox::post(db, project.id, &Review { project: project.name.to_string(), run }).await?;
    }
    Ok(())
}

impl Message for Review {
    const KIND: &'static str = "branch review";

    fn subject(&self) -> String {
        format!("run {}", self.run)
    }

    fn lane(&self) -> String {
        format!("reviews of {}", self.project)
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        if let Some(news) = read(app, project, self.run).await? {
            record(app, project, &news).await?;
        }
        Ok(Delivered::Done)
    }
}

/// What one run says about its branch.
struct Reading {
    judgement: Judgement,
    branch: Branch,
    position: i64,
    broken: BTreeMap<Option<String>, BTreeSet<String>>,
    /// What this run lost, and all that is lost and not accepted.
    newly_lost: BTreeSet<String>,
    lost: BTreeSet<String>,
}

fn conditions(run: &Run) -> i64 {
    flakiness::conditions(&run.context.commit, &run.context.environment)
}

/// Returns `None` for a rerun, which can show that a test is flaky but not that the branch has changed.
async fn read(app: &App, project: &Project, run: RunId) -> Result<Option<Reading>> {
    let db = &mut app.store.read().await?;
    let Some(run) = runs::get(db, run).await? else { return Ok(None) };
    let (Some(branch), Some(position)) = (run.context.branch.clone(), run.position) else { return Ok(None) };
    if baseline::previous(db, project, &run)
        .await?
        .is_some_and(|previous| conditions(&previous.run) == conditions(&run))
    {
        return Ok(None);
    }
    let judgement = verdict::judge(app, db, project, run).await?;
    let (run, findings) = (&judgement.run, &judgement.verdict.findings);

    let unheard = broken_in_reruns(db, &judgement).await?;
    let is_news = |finding: &&Finding| match finding.subject {
        Subject::Test(test) if unheard.contains(test) => true,
        _ => finding.kind() == FindingKind::NewFailure && judgement.baseline.is_some(),
    };
    let of_tests = app.signatures.of(&app.store, db, run).await?;
    let outside: BTreeMap<_, _> = Signature::outside_tests(&run.summary.facts).collect();
    let failures = findings.iter().filter(is_news).map(|finding| {
        let name = judgement.name(finding.subject);
        (name, if let Subject::Test(test) = finding.subject { of_tests.get(test) } else { outside.get(name) })
    });
    let broken = incident::by_cause(&run.context.variant.arch, failures);

    // A run that is cut short or awaits a shard lacks tests for reasons of its own.
    let losses =
        || findings.iter().filter(|finding| run.summary.complete && finding.kind() == FindingKind::LostCoverage);
    let name = |finding: &Finding| judgement.name(finding.subject).to_owned();
    let newly_lost = losses().filter(|finding| finding.reason == Reason::Lost).map(name).collect();
    let lost = losses().map(name).collect();
    Ok(Some(Reading { judgement, branch, position, broken, newly_lost, lost }))
}

/// Failures that began in a rerun were not told of then. They are news now that they have outlasted its commit.
async fn broken_in_reruns(db: &mut Connection, judgement: &Judgement) -> Result<RoaringBitmap> {
    let Some(baseline) = &judgement.baseline else { return Ok(RoaringBitmap::new()) };
    let old = judgement.verdict.findings.iter().filter_map(|finding| match (finding.subject, finding.reason) {
        (Subject::Test(test), Reason::AlreadyFailing) => Some(test),
        _ => None,
    });
    let mut breaks = onset::breaks(db, baseline.run.id, old.collect()).await?;
    let ends: Vec<_> = breaks.iter().flat_map(onset::Break::ends).collect();
    let runs = runs::many(db, &ends).await?;
    let is_like_baseline = |id: RunId| runs.get(&id).is_some_and(|run| conditions(run) == conditions(&baseline.run));
    breaks.retain(|began| is_like_baseline(began.run) && began.previous.is_some_and(is_like_baseline));
    Ok(breaks.into_iter().flat_map(|began| began.tests).collect())
}

impl Reading {
    fn fate(&self, kind: Event, name: &str) -> Fate {
        let summary = &self.judgement.run.summary;
        let outcome = self.judgement.status(name).map(Status::outcome).filter(|outcome| outcome.executed());
        match (kind, outcome) {
            (Event::Broken, Some(outcome)) if outcome.has_failed() => Fate::Amiss,
            (Event::Broken, Some(Outcome::Xfail)) => Fate::Moot,
            (_, Some(_)) => Fate::Mended,
            (Event::Broken, None) if name == Signature::BUILD && summary.state != RunState::BuildFailed => Fate::Mended,
            _ if !summary.complete || summary.facts.has_fault(name) => Fate::Amiss,
            (Event::CoverageLost, None) if self.lost.contains(name) => Fate::Amiss,
            // What failed outside any test is simply absent once it is mended.
            _ if !self.judgement.is_test(name) => Fate::Mended,
            _ => Fate::Moot,
        }
    }

    fn site(&self, names: BTreeSet<String>) -> Site {
        let Judgement { run, baseline, .. } = &self.judgement;
        let sighting = IncidentSighting {
            suite: run.context.suite.clone(),
            variant: run.context.variant.clone(),
            run: run.reference(),
            last_good: baseline.as_ref().map(|baseline| baseline.run.context.commit.clone()),
            tests: Tests::default(),
            mended_in: None,
        };
        Site::new(sighting, conditions(run), names)
    }
}

async fn record(app: &App, project: &Project, reading: &Reading) -> Result<()> {
    let mut transaction = app.store.write().await?;
    let db = &mut transaction;
    projects::lock(db, project.id).await?;
    let mut known = incidents::open_at(db, project.id, &reading.branch, reading.position).await?;
    known.retain(|incident| incident.trouble.kind != Event::Stale);
    let told = follow_up(app, db, project, reading, &mut known).await?;

    let broken = reading.broken.iter().map(|(signature, names)| (Event::Broken, signature.as_deref(), names));
    for (kind, signature, names) in broken.chain([(Event::CoverageLost, None, &reading.newly_lost)]) {
        let names: BTreeSet<_> = names.iter().filter(|&name| !told.contains(&(kind, name.clone()))).cloned().collect();
        if names.is_empty() {
            continue;
        }
        let test = names.iter().find(|name| kind == Event::Broken && reading.judgement.is_test(name)).cloned();
        let sighting = announce::Sighting { branch: &reading.branch, kind, signature, site: reading.site(names) };
        let incident = announce::sighted(app, db, project, &mut known, sighting).await?;
        if let (None, Some(test)) = (incident.trouble.bisect, test) {
            incident.trouble.bisect = bisect::unasked(app, db, project, &reading.judgement.run, &test).await?;
            incidents::save(db, incident, Timestamp::now()).await?;
        }
    }
    Ok(transaction.commit().await?)
}

/// Strikes off what the run has settled, and returns what is known to be amiss on its variant still.
async fn follow_up(
    app: &App,
    db: &mut Connection,
    project: &Project,
    reading: &Reading,
    known: &mut [Incident],
) -> Result<BTreeSet<(Event, String)>> {
    let (run, mut told) = (&reading.judgement.run, BTreeSet::new());
    for incident in known {
        let (kind, sites) = (incident.trouble.kind, &mut incident.trouble.sites);
        let Some(site) = sites.iter_mut().find(|site| site.is_of(&run.context.suite, &run.context.variant)) else {
            continue;
        };
        let has_changed = site.conditions != conditions(run)
            && site.update(&run.reference(), reading.position, |name| reading.fate(kind, name));
        told.extend(site.amiss.iter().map(|name| (kind, name.clone())));
        if has_changed {
            announce::settled(app, db, project, incident).await?;
        }
    }
    Ok(told)
}
