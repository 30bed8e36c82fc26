//! What a check's buttons do, for someone with write access.

use gfxboard::api::{Accept, Action};
use gfxboard::gate::Target;
use gfxboard::gate::{Button, Check, Site};
use gfxboard::judge::FindingKind;
use gfxboard::model::CommitId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::client::{CallError, Repository};
use super::gather::{Gathered, gather};
use super::{READING, proposals, publish};
use crate::access::{Requester, sign_in};
use crate::app::App;
use crate::error::{Error, Result};
use crate::outbox::{Delivered, Message, Setback};
use crate::queue::{self, NewJob};
use crate::store::github::heads::{self, Head};
use crate::store::jobs::Job;
use crate::store::projects::{self, Project};
use crate::store::{Connection, audit, runs};
use crate::triage;

#[derive(Serialize, Deserialize)]
pub struct Press {
    pub(super) head: CommitId,
    /// The check's name.
    pub(super) check: String,
    pub(super) button: Button,
    /// A login.
    pub(super) by: String,
}

impl Message for Press {
    const KIND: &'static str = "github_button";

    fn subject(&self) -> String {
        format!("{} by {} on {} at {}", self.button.identifier(), self.by, self.check, self.head)
    }

    fn lane(&self) -> String {
        READING.to_owned()
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        let Some(repository) = app.github.repository(project).await? else { return Ok(Delivered::Done) };
        let head = heads::get(&mut app.store.read().await?, project.id, &self.head).await?;
        let Some(head) = head.filter(|head| !head.retired) else { return Ok(Delivered::Done) };
        let outcome = if may_write(&repository, &self.by).await? {
            self.act(app, project, &head).await
        } else {
            Err(Error::Forbidden("that takes write access to the repository".to_owned()))
        };
        match outcome {
            Ok(()) => {}
            Err(error @ Error::Internal(_)) => return Err(error.into()),
            Err(refusal) => {
                let (mut db, head) = lock(app, project, &self.head).await?;
                let notice = Some(format!("{} pressed '{}', but {refusal}.", self.by, self.button.words().0));
                proposals::save(&mut db, project, &Head { notice, ..head }).await?;
                db.commit().await?;
            }
        }
        Ok(Delivered::Done)
    }
}

impl Press {
    async fn act(&self, app: &App, project: &Project, head: &Head) -> Result<()> {
        let name = sign_in::member_name(&self.by);
        let by = Requester { project, name: &name };
        if self.button == Button::Approve {
            return approve(app, by, &self.head).await;
        }
        let Gathered { case, jobs, .. } = gather(app, project, head, Timestamp::now()).await?;
        let overview = publish::overview(app, project, head);
        let checks = case.checks(Site { project: &project.name, origin: &app.github.origin, overview: &overview });
        match checks.iter().find(|check| check.name == self.check) {
            Some(check) if self.button == Button::Rerun => rerun(app, by, &self.head, check, &jobs).await,
            Some(check) if check.buttons.contains(&self.button) => accept(app, by, &self.head, check).await,
            _ => Err(Error::Conflict("the findings had changed meanwhile; look at them again".to_owned())),
        }
    }
}

async fn may_write(repository: &Repository<'_>, login: &str) -> Result<bool, CallError> {
    #[derive(Deserialize)]
    struct Rights {
        permission: String,
    }
    match repository.get::<Rights>(&["collaborators", login, "permission"], &[]).await {
        Err(error) if error.is_absence() => Ok(false),
        rights => Ok(matches!(rights?.permission.as_str(), "admin" | "write")),
    }
}

/// Starts a transaction, in which the head no longer has a notice.
async fn lock(app: &App, project: &Project, commit: &CommitId) -> Result<(Connection, Head)> {
    let mut db = app.store.write().await?;
    projects::lock(&mut db, project.id).await?;
    let head = heads::get(&mut db, project.id, commit).await?.filter(|head| !head.retired).ok_or_else(|| {
        Error::NotFound(format!("{commit} is not the head of an open pull request; give the newest commit's whole id"))
    })?;
    Ok((db, Head { notice: None, ..head }))
}

/// Lets the fleet run one commit of a fork.
pub async fn approve(app: &App, by: Requester<'_>, commit: &CommitId) -> Result<()> {
    let (mut db, head) = lock(app, by.project, commit).await?;
    if head.approved_by.is_none() {
        proposals::start(app, &mut db, by.project, Head { approved_by: Some(by.name.to_owned()), ..head }).await?;
        audit::record(&mut db, by.name, Some(by.project.id), Action::ApproveFork, commit.as_str()).await?;
    }
    Ok(db.commit().await?)
}

/// Repeats the jobs behind what blocks. It also starts the wait for uploads anew, with what is expected today.
async fn rerun(app: &App, by: Requester<'_>, commit: &CommitId, check: &Check<'_>, jobs: &[Job]) -> Result<()> {
    let (mut db, head) = lock(app, by.project, commit).await?;
    let blocked = check.slots.iter().filter(|slot| slot.standing.blocks());
    for job in blocked
        .filter_map(|slot| jobs.iter().find(|job| job.spec.tests.is_empty() && Target::from(&job.spec) == slot.target))
    {
        let (spec, priority) = (job.spec.clone(), job.place.priority);
        queue::enqueue(app, &mut db, NewJob { project: by.project, spec, priority, requested_by: by.name }).await?;
    }
    proposals::start(app, &mut db, by.project, Head { inferred: None, ..head }).await?;
    audit::record(&mut db, by.name, Some(by.project.id), Action::QueueJobs, &format!("the failures of {commit}"))
        .await?;
    Ok(db.commit().await?)
}

async fn accept(app: &App, by: Requester<'_>, commit: &CommitId, check: &Check<'_>) -> Result<()> {
    let kinds = [FindingKind::NewFailure, FindingKind::LostCoverage];
    let wanted: Vec<_> = check.acceptable().flat_map(|run| kinds.map(|kind| (run.id, kind, run.count(kind)))).collect();
    for (run, kind, _) in wanted.into_iter().filter(|(_, _, count)| *count > 0) {
        let Some(run) = runs::get(&mut app.store.read().await?, run).await? else { continue };
        let request = Accept { kind, test: None, reason: "with the check's button.".to_owned() };
        triage::accept(app, by.project, run, by.name, request).await?;
    }
    let (mut db, head) = lock(app, by.project, commit).await?;
    proposals::save(&mut db, by.project, &head).await?;
    Ok(db.commit().await?)
}
