//! Brings a head's checks on GitHub up to date.

use gfxboard::gate::{Check, Site};
use gfxboard::model::CommitId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::WRITING;
use super::gather::{Gathered, gather};
use super::writes::Writer;
use crate::app::App;
use crate::links;
use crate::outbox::{Delivered, Message, Setback};
use crate::store::github::checks;
use crate::store::github::heads::{self, Head};
use crate::store::projects::{self, Project};

/// It carries no verdict: that is worked out as it is delivered, so a late delivery never says something stale.
#[derive(Serialize, Deserialize)]
pub struct Publish {
    pub(super) head: CommitId,
}

impl Message for Publish {
    const KIND: &'static str = "github_checks";

    fn subject(&self) -> String {
        format!("commit {}", self.head)
    }

    fn lane(&self) -> String {
        WRITING.to_owned()
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        let Some(repository) = app.github.repository(project).await? else { return Ok(Delivered::Done) };
        let Some(head) = heads::get(&mut app.store.read().await?, project.id, &self.head).await? else {
            return Ok(Delivered::Done);
        };
        let Gathered { case, inferred, changes_at, .. } = gather(app, project, &head, Timestamp::now()).await?;
        if inferred.is_some() {
            let mut db = app.store.write().await?;
            projects::lock(&mut db, project.id).await?;
            if let Some(head) = heads::get(&mut db, project.id, &self.head).await? {
                heads::save(&mut db, &Head { inferred, ..head }).await?;
            }
            db.commit().await?;
        }

        let overview = overview(app, project, &head);
        let mut wanted = case.checks(Site { project: &project.name, origin: &app.github.origin, overview: &overview });
        let sent = checks::of_head(&mut app.store.read().await?, head.id).await?;
        let left_over: Vec<_> = sent.iter().filter(|sent| wanted.iter().all(|check| check.name != sent.name)).collect();
        wanted.extend(left_over.into_iter().map(|sent| Check::withdrawn(sent.name.clone())));
        let writer = Writer { store: &app.store, repository, head: &head, overview: &overview };
        for check in &wanted {
            writer.write(check, sent.iter().find(|sent| sent.name == check.name)).await?;
        }
        Ok(changes_at.map_or(Delivered::Done, Delivered::AgainAt))
    }
}

/// The address of the page about a head's change.
pub(super) fn overview(app: &App, project: &Project, head: &Head) -> String {
    let page = head.pr.map_or_else(|| format!("runs?commit={}", head.commit), |number| format!("pulls/{number}"));
    format!("{}{}/{page}", app.github.origin, links::project(&project.name))
}
