//! Gathers what bears on a head's checks, for `core::gate` to decide.

use std::collections::{BTreeSet, HashMap};

use gfxboard::api::Declared;
use gfxboard::gate::{Case, LiveJob, Patience, Target};
use gfxboard::judge::{FindingKind, KnownIssue};
use gfxboard::model::{JobState, Scope, SuiteName, Variant};
use gfxboard::schedule::{Occasion, Plan, PlannedRun};
use jiff::{SignedDuration, Timestamp};

use crate::app::App;
use crate::error::Result;
use crate::queue;
use crate::store::github::heads::Head;
use crate::store::github::{evidence, pulls};
use crate::store::jobs::Job;
use crate::store::projects::Project;
use crate::store::runs::Run;
use crate::store::{Connection, declarations, plans};
use crate::verdict::commit::{Findings, judged};

pub(super) const MOST_PER_HEAD: u32 = 2000;
const RECENT: SignedDuration = SignedDuration::from_hours(14 * 24);
const RECENT_PULL_REQUESTS: u32 = 10;

pub struct Gathered {
    pub case: Case,
    pub jobs: Vec<Job>,
    /// What history has just led us to expect, for the head to keep.
    pub inferred: Option<BTreeSet<Target>>,
    /// When time alone will next change the case.
    pub changes_at: Option<Timestamp>,
}

pub async fn gather(app: &App, project: &Project, head: &Head, now: Timestamp) -> Result<Gathered> {
    let db = &mut app.store.read().await?;
    // Jobs are read before runs, so one that ends in between is still waited for, and never overlooked.
    let jobs = evidence::jobs(db, project.id, head, MOST_PER_HEAD).await?;
    let asked: HashMap<_, _> = jobs.iter().filter_map(|job| Some((job.run?, &job.spec.variant))).collect();
    let mut runs = Vec::new();
    // An upload names its head, so one pull request's could otherwise answer for another's, or for a merge queue.
    let sharing = pulls::with_head(db, project.id, &head.commit).await?;
    let is_own =
        |run: &Run| run.context.pr.is_none_or(|pr| head.pr == Some(pr) || sharing.iter().any(|it| it.number == pr));
    for run in evidence::runs(db, project.id, &head.commit, MOST_PER_HEAD).await?.into_iter().filter(is_own) {
        let asked = asked.get(&run.id).copied().cloned();
        runs.push(judged(app, db, project, run, asked, Findings::ExcusedToo).await?);
    }

    let plan = plans::of(db, project.id).await?;
    let planned: BTreeSet<_> = planned(app, &plan).into_iter().map(|(target, _)| target).collect();
    let (mut expected, mut inferred) = (planned.clone(), None);
    expected.extend(plan.upload.iter().flat_map(gfxboard::schedule::ExpectedUpload::targets));
    if expected.is_empty() {
        if head.inferred.is_none() {
            inferred = infer(db, project, head, now).await?;
        }
        expected = match head.inferred.as_ref().or(inferred.as_ref()) {
            Some(known) => known.clone(),
            // The project's only history is this pull request's own.
            None => evidence::ran_on_pull_requests(db, project.id, None, now - RECENT, 1).await?,
        };
    }
    expected.retain(|target| !target.variant.tests_installed_product());
    let (expected, untouched): (BTreeSet<_>, BTreeSet<_>) =
        expected.into_iter().partition(|target| concerns(app, &plan, head, &target.suite));

    let deadline = head.active_at + app.github.deadline;
    let patience = match head.retired {
        true => Patience::Retired,
        false if now < deadline => Patience::Waiting,
        false => Patience::Overdue,
    };
    let live = jobs.iter().filter(|job| job.state.is_live() && job.spec.scope() == Scope::Full);
    let case = Case {
        expected,
        unapproved: if head.needs_approval() { planned } else { BTreeSet::new() },
        untouched: untouched.into_iter().map(|target| target.suite).collect(),
        touched: head.touched.clone(),
        jobs: live
            .map(|job| LiveJob { target: Target::from(&job.spec), is_running: job.state == JobState::Running })
            .collect(),
        runs,
        patience,
        notice: head.notice.clone(),
    };
    let slots = case.slots();
    let is_waiting = slots.is_empty() || slots.iter().any(|slot| slot.standing.is_pending());
    let deadline = (is_waiting && patience == Patience::Waiting).then_some(deadline);
    let changes_at = deadline.into_iter().chain(next_expiry(db, project, &case, now).await?).min();
    Ok(Gathered { case, jobs, inferred, changes_at })
}

/// What the fleet runs for a change. A suite that has lost its definition is still expected, and so blocks.
pub(super) fn planned<'a>(app: &App, plan: &'a Plan) -> Vec<(Target, &'a PlannedRun)> {
    let targets = |run: &'a PlannedRun| {
        let variants = queue::variants(&app.suites, &run.suite, &run.archs, &run.tags).unwrap_or_else(|_| {
            let archs = if run.archs.is_empty() { vec![gfxboard::model::Arch::cpu()] } else { run.archs.clone() };
            archs.into_iter().map(|arch| Variant { arch, tags: run.tags.clone() }).collect()
        });
        variants.into_iter().map(move |variant| (Target { suite: run.suite.clone(), variant }, run))
    };
    plan.runs_on(Occasion::PullRequest).flat_map(targets).collect()
}

/// Whether the head touches the suite's paths: those that the plan gives its uploads, and otherwise its definition's.
pub(super) fn concerns(app: &App, plan: &Plan, head: &Head, suite: &SuiteName) -> bool {
    let defined = app.suites.get(suite).map_or(&[][..], |definition| &definition.paths);
    let uploads = plan.upload.iter().filter(|upload| upload.suite == *suite);
    let own = uploads.map(|upload| head.touched.concerns(upload.paths.as_deref().unwrap_or(defined))).max();
    let is_on_fleet = plan.runs_on(Occasion::PullRequest).any(|run| run.suite == *suite);
    own == Some(true) || ((own.is_none() || is_on_fleet) && head.touched.concerns(defined))
}

async fn infer(
    db: &mut Connection,
    project: &Project,
    head: &Head,
    now: Timestamp,
) -> Result<Option<BTreeSet<Target>>> {
    let gating = |mut targets: BTreeSet<Target>| {
        targets.retain(|target| !target.variant.tests_installed_product());
        (!targets.is_empty()).then_some(targets)
    };
    let recent = evidence::ran_on_pull_requests(db, project.id, head.pr, now - RECENT, RECENT_PULL_REQUESTS).await?;
    if let Some(recent) = gating(recent) {
        return Ok(Some(recent));
    }
    let base = head.proposal.as_ref().map(|proposal| &proposal.base_branch);
    for branch in base.into_iter().chain(project.main_branch()) {
        if let Some(usual) = gating(evidence::ran_on_branch(db, project.id, branch, RECENT).await?) {
            return Ok(Some(usual));
        }
    }
    Ok(None)
}

/// When a known issue that may be excusing something expires.
async fn next_expiry(db: &mut Connection, project: &Project, case: &Case, now: Timestamp) -> Result<Option<Timestamp>> {
    if case.patience == Patience::Retired || case.runs.iter().all(|run| run.count(FindingKind::KnownIssue) == 0) {
        return Ok(None);
    }
    let issues: Vec<Declared<KnownIssue>> = declarations::standing(db, project.id).await?;
    Ok(issues.iter().map(|issue| issue.body.expires_at).filter(|expiry| *expiry > now).min())
}
