//! Follows the commits that a merge queue makes.

use gfxboard::model::{Branch, CommitId, GitRef, Trust};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{READING, proposals};
use crate::app::App;
use crate::outbox::{Delivered, Message, Setback};
use crate::store::github::heads::{self, Head, Proposal};
use crate::store::projects::{self, Project};

pub(super) const BRANCH_PREFIX: &str = "gh-readonly-queue";

/// A group never comes back once it has left, so the two messages can come in either order.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MergeGroup {
    Entered(Group),
    Left(CommitId),
}

/// As a webhook gives it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    pub(super) head_sha: CommitId,
    head_ref: GitRef,
    base_sha: CommitId,
    base_ref: Branch,
}

impl Group {
    /// From a ref such as `refs/heads/gh-readonly-queue/main/pr-7-BASE`.
    pub(super) fn at(reference: &str, head_sha: CommitId) -> Option<Self> {
        let (branch, entry) = reference.strip_prefix(&format!("refs/heads/{BRANCH_PREFIX}/"))?.rsplit_once('/')?;
        let base_sha = entry.strip_prefix("pr-")?.split_once('-')?.1.parse().ok()?;
        Some(Self { head_sha, head_ref: reference.parse().ok()?, base_sha, base_ref: branch.parse().ok()? })
    }
}

impl Message for MergeGroup {
    const KIND: &'static str = "github_merge_group";

    fn subject(&self) -> String {
        match self {
            Self::Entered(group) => format!("commit {} entered", group.head_sha),
            Self::Left(head) => format!("commit {head} left"),
        }
    }

    fn lane(&self) -> String {
        READING.to_owned()
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        match self {
            Self::Entered(group) => enter(app, project, group).await?,
            Self::Left(commit) => leave(app, project, &commit).await?,
        }
        Ok(Delivered::Done)
    }
}

async fn enter(app: &App, project: &Project, group: Group) -> Result<(), Setback> {
    let Some(repository) = app.github.repository(project).await? else { return Ok(()) };
    // Against the branch and not the group's parent, since it would merge the groups ahead of it too.
    let comparison = proposals::compare(&repository, group.base_ref.as_str(), &group.head_sha).await?;
    let mut db = app.store.write().await?;
    projects::lock(&mut db, project.id).await?;
    let head = heads::touch(&mut db, project.id, &group.head_sha, None, Timestamp::now()).await?;
    if head.retired || head.proposal.is_some() {
        return Ok(());
    }
    let proposal = Proposal {
        reference: group.head_ref,
        base: comparison.merge_base.unwrap_or(group.base_sha),
        base_branch: group.base_ref,
        // Only someone with write access can put a change in the queue, whose branches are the repository's own.
        trust: Trust::Trusted,
    };
    proposals::propose(app, &mut db, project, head, proposal, comparison.touched).await?;
    Ok(db.commit().await?)
}

async fn leave(app: &App, project: &Project, commit: &CommitId) -> Result<(), Setback> {
    let mut db = app.store.write().await?;
    projects::lock(&mut db, project.id).await?;
    if let Some(head) = heads::get(&mut db, project.id, commit).await? {
        proposals::retire(app, &mut db, project, head, "it left the merge queue").await?;
    } else {
        let head = heads::touch(&mut db, project.id, commit, None, Timestamp::now()).await?;
        heads::save(&mut db, &Head { retired: true, ..head }).await?;
    }
    Ok(db.commit().await?)
}
