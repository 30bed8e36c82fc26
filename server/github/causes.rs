//! What can change a check. Each function joins the transaction of its cause.

use anyhow::Result;
use gfxboard::model::{CommitId, JobSpec, Purpose, RunContext};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Follow, Publish, WRITING};
use crate::app::App;
use crate::outbox::{self, Delivered, Message, Setback};
use crate::store::Connection;
use crate::store::github::{heads, pulls};
use crate::store::projects::{self, Project, ProjectId};

/// For how long a head that is not known to be open is kept up to date.
const HEADS_FOLLOWED: SignedDuration = SignedDuration::from_hours(14 * 24);
const MOST_HEADS_REVIEWED: u32 = 2000;
/// Spreads a review out, so that a fresh verdict does not wait behind all of it.
const REVIEW_PACE: SignedDuration = SignedDuration::from_millis(200);

/// A run has arrived, grown or had findings accepted. The caller holds the project's lock.
pub async fn run_changed(db: &mut Connection, project: &Project, run: &RunContext) -> Result<()> {
    match run.purpose {
        Purpose::Branch => verdicts_changed(db, project).await,
        Purpose::PullRequest | Purpose::MergeQueue => head_changed(db, project, run.checked_commit(), run.pr).await,
        Purpose::Probe => Ok(()),
    }
}

/// A job has been queued or started. Its end comes as a run. The caller holds the project's lock.
pub async fn job_changed(db: &mut Connection, project: ProjectId, job: &JobSpec) -> Result<()> {
    if job.purpose.is_change() {
        let project = projects::get(db, project).await?;
        head_changed(db, &project, job.checked_commit(), job.pr).await?;
    }
    Ok(())
}

/// Any verdict of the project may have changed, as by a late baseline, a declaration or a new plan.
pub async fn verdicts_changed(db: &mut Connection, project: &Project) -> Result<()> {
    if project.settings.github.is_some() { outbox::post(db, project.id, &Review {}).await } else { Ok(()) }
}

async fn head_changed(db: &mut Connection, project: &Project, commit: &CommitId, pr: Option<u32>) -> Result<()> {
    if project.settings.github.is_none() {
        return Ok(());
    }
    let head = heads::touch(db, project.id, commit, pr, Timestamp::now()).await?;
    // There may never be a webhook to say which paths the change touches.
    if let Some(number) = pr.filter(|_| head.proposal.is_none())
        && pulls::get(db, project.id, number).await?.is_none_or(|pull| pull.head != *commit)
    {
        outbox::post(db, project.id, &Follow { number }).await?;
    }
    outbox::post(db, project.id, &Publish { head: head.commit }).await
}

/// Works out every current head's checks again. Only those that have changed are sent.
#[derive(Serialize, Deserialize)]
pub struct Review {}

impl Message for Review {
    const KIND: &'static str = "github_review";

    fn subject(&self) -> String {
        "every open change".to_owned()
    }

    fn lane(&self) -> String {
        WRITING.to_owned()
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        if app.github.client.is_some() {
            let (mut db, now) = (app.store.write().await?, Timestamp::now());
            projects::lock(&mut db, project.id).await?;
            let current = heads::current(&mut db, project.id, now - HEADS_FOLLOWED, MOST_HEADS_REVIEWED).await?;
            for (place, head) in (0..).zip(current) {
                outbox::post_at(&mut db, project.id, &Publish { head }, now + REVIEW_PACE * place).await?;
            }
            db.commit().await?;
        }
        Ok(Delivered::Done)
    }
}
