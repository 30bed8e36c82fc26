//! Follows a pull request by asking GitHub how it stands, since webhooks can come late, twice or never.

use gfxboard::model::{Branch, CommitId, Trust};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::client::Identified;
use super::{READING, proposals};
use crate::app::App;
use crate::outbox::{Delivered, Message, Setback};
use crate::store::github::heads::{self, Head, Proposal};
use crate::store::github::pulls::{self, OpenPull};
use crate::store::projects::{self, Project};

#[derive(Serialize, Deserialize)]
pub struct Follow {
    pub(super) number: u32,
}

#[derive(Deserialize)]
pub(super) struct Pull {
    pub number: u32,
    state: String,
    pub updated_at: Option<Timestamp>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Side {
    sha: CommitId,
    /// Text, since a fork can give its branch a name that we would refuse.
    #[serde(rename = "ref")]
    branch: String,
    /// A fork may have been deleted.
    repo: Option<Identified>,
}

impl Pull {
    pub fn if_open(&self) -> Option<OpenPull> {
        let base_branch: Branch = self.base.branch.parse().ok().filter(|_| self.state == "open")?;
        Some(OpenPull { number: self.number, head: self.head.sha.clone(), base_branch })
    }

    fn trust(&self) -> Trust {
        match (&self.head.repo, &self.base.repo) {
            (Some(head), Some(base)) if head.id == base.id => Trust::Trusted,
            _ => Trust::Untrusted,
        }
    }
}

impl Message for Follow {
    const KIND: &'static str = "github_pull_request";

    fn subject(&self) -> String {
        format!("pull request {}", self.number)
    }

    fn lane(&self) -> String {
        READING.to_owned()
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        let Self { number } = self;
        let Some(repository) = app.github.repository(project).await? else { return Ok(Delivered::Done) };
        let pull: Pull = match repository.get(&["pulls", &number.to_string()], &[]).await {
            Err(error) if error.is_absence() => return Err(Setback::Refused(error.to_string())),
            pull => pull?,
        };
        // Only this lane changes what is known of a pull request, so it still holds in the transaction below.
        let (before, now) = (pulls::get(&mut app.store.read().await?, project.id, number).await?, pull.if_open());
        if before == now {
            return Ok(Delivered::Done);
        }
        let opened = match now {
            Some(open) => Some((proposals::compare(&repository, pull.base.sha.as_str(), &open.head).await?, open)),
            None => None,
        };

        let mut db = app.store.write().await?;
        projects::lock(&mut db, project.id).await?;
        pulls::delete(&mut db, project.id, number).await?;
        let mut reason = "the pull request was closed".to_owned();
        if let Some((comparison, open)) = opened {
            pulls::insert(&mut db, project.id, &open).await?;
            reason = format!("the pull request has moved on to {}", open.head.short());
            let proposal = Proposal {
                reference: format!("refs/pull/{number}/head").parse().map_err(anyhow::Error::new)?,
                // The head itself is tested, so it is judged against the commit that it branched from.
                base: comparison.merge_base.unwrap_or_else(|| pull.base.sha.clone()),
                base_branch: open.base_branch,
                trust: pull.trust(),
            };
            let head = heads::touch(&mut db, project.id, &open.head, Some(number), Timestamp::now()).await?;
            // Anyone can propose a commit that is in a merge queue or another pull request, and must not take it over.
            let is_taken =
                |first: &Proposal| head.pr.is_none() || (head.pr != Some(number) && first.trust == Trust::Trusted);
            let (head, proposal) = match head.proposal.clone().filter(|first| !head.retired && is_taken(first)) {
                Some(first) => (head, first),
                None => (Head { pr: Some(number), ..head }, proposal),
            };
            proposals::propose(app, &mut db, project, head, proposal, comparison.touched).await?;
        }
        if let Some(before) = before
            && pulls::with_head(&mut db, project.id, &before.head).await?.is_empty()
            && let Some(head) = heads::get(&mut db, project.id, &before.head).await?
            && head.pr.is_some()
        {
            proposals::retire(app, &mut db, project, head, &reason).await?;
        }
        db.commit().await?;
        Ok(Delivered::Done)
    }
}
