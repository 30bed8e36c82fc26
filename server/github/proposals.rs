//! What happens to a head when it is proposed, approved or retired. The caller holds the project's lock.

use gfxboard::gate::Target;
use gfxboard::gate::Touched;
use gfxboard::model::{CommitId, JobSpec, JobState, Purpose};
use jiff::Timestamp;
use serde::Deserialize;

use super::client::{CallError, Repository};
use super::{Publish, gather};
use crate::app::App;
use crate::error::{Error, Result};
use crate::outbox;
use crate::queue::{self, NewJob};
use crate::store::Connection;
use crate::store::github::evidence;
use crate::store::github::heads::{self, Head, Proposal};
use crate::store::plans;
use crate::store::projects::Project;

/// GitHub lists no more files than this in a comparison.
const MOST_FILES_LISTED: usize = 300;

pub(super) struct Comparison {
    pub touched: Touched,
    pub merge_base: Option<CommitId>,
}

/// Unlike a pull request's list of files, a comparison is about one head, whatever has been pushed since.
pub(super) async fn compare(repository: &Repository<'_>, base: &str, head: &CommitId) -> Result<Comparison, CallError> {
    #[derive(Deserialize)]
    struct Answer {
        merge_base_commit: Commit,
        files: Option<Vec<File>>,
    }
    #[derive(Deserialize)]
    struct Commit {
        sha: CommitId,
    }
    #[derive(Deserialize)]
    struct File {
        filename: String,
        previous_filename: Option<String>,
    }
    let answer: Answer = match repository.get(&["compare", &format!("{base}...{head}")], &[("per_page", "1")]).await {
        Err(error) if error.is_absence() => return Ok(Comparison { touched: Touched::Everything, merge_base: None }),
        answer => answer?,
    };
    let touched = answer.files.filter(|files| files.len() < MOST_FILES_LISTED).map_or(Touched::Everything, |files| {
        Touched::Paths(
            files.into_iter().flat_map(|file| [Some(file.filename), file.previous_filename]).flatten().collect(),
        )
    });
    Ok(Comparison { touched, merge_base: Some(answer.merge_base_commit.sha) })
}

pub(super) async fn propose(
    app: &App,
    db: &mut Connection,
    project: &Project,
    head: Head,
    proposal: Proposal,
    touched: Touched,
) -> Result<()> {
    let head = Head { proposal: Some(proposal), touched: head.touched.widened(touched), retired: false, ..head };
    start(app, db, project, head).await
}

/// Saves the head, and queues what the plan wants of it that no job has been asked for.
pub(super) async fn start(app: &App, db: &mut Connection, project: &Project, mut head: Head) -> Result<()> {
    let plan = plans::of(db, project.id).await?;
    let jobs = evidence::jobs(db, project.id, &head, gather::MOST_PER_HEAD).await?;
    let proposal = head.proposal.clone().filter(|_| !head.needs_approval() && !head.retired);
    for (target, planned) in gather::planned(app, &plan) {
        let Some(proposal) = &proposal else { break };
        let latest = jobs.iter().find(|job| job.spec.tests.is_empty() && Target::from(&job.spec) == target);
        if latest.is_some_and(|job| job.state != JobState::Cancelled)
            || !gather::concerns(app, &plan, &head, &target.suite)
        {
            continue;
        }
        let purpose = if head.pr.is_some() { Purpose::PullRequest } else { Purpose::MergeQueue };
        let spec = JobSpec {
            reference: Some(proposal.reference.clone()),
            purpose,
            branch: head.pr.is_none().then(|| proposal.base_branch.clone()),
            pr: head.pr,
            head: Some(head.commit.clone()),
            base: Some(proposal.base.clone()),
            labels: planned.labels.clone(),
            ..JobSpec::new(target.suite, target.variant, head.commit.clone(), proposal.trust)
        };
        let requested_by = head.approved_by.as_deref().unwrap_or("GitHub");
        match queue::enqueue(app, db, NewJob { project, spec, priority: purpose.into(), requested_by }).await {
            Ok(_) => {}
            Err(error @ Error::Internal(_)) => return Err(error),
            Err(refusal) => head.notice = Some(format!("A run could not be queued: {refusal}.")),
        }
    }
    save(db, project, &Head { active_at: Timestamp::now(), ..head }).await
}

/// Cancels the head's jobs, and ends the wait for its uploads.
pub(super) async fn retire(app: &App, db: &mut Connection, project: &Project, head: Head, reason: &str) -> Result<()> {
    for job in evidence::jobs(db, project.id, &head, gather::MOST_PER_HEAD).await? {
        if job.state.is_live() {
            queue::cancel(app, db, &job, reason).await?;
        }
    }
    save(db, project, &Head { retired: true, ..head }).await
}

pub(super) async fn save(db: &mut Connection, project: &Project, head: &Head) -> Result<()> {
    heads::save(db, head).await?;
    Ok(outbox::post(db, project.id, &Publish { head: head.commit.clone() }).await?)
}
