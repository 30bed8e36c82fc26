//! Finds what lost webhooks would have told, since GitHub never sends one again by itself.

use std::collections::HashMap;
use std::sync::Arc;

use gfxboard::model::CommitId;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::client::{CallError, Repository};
use super::merge_queue::{BRANCH_PREFIX, Group};
use super::pulls::Pull;
use super::{Follow, MergeGroup, READING, verdicts_changed};
use crate::app::App;
use crate::outbox::{self, Delivered, Message, Setback};
use crate::store::Connection;
use crate::store::github::{heads, pulls};
use crate::store::projects::{self, Project};

const PAGE: usize = 100;
const MOST_PAGES: usize = 20;
/// An unknown pull request that has been still for longer is left alone, or a new server would test the whole backlog.
const ADOPTED_WITHIN: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize, Deserialize)]
pub struct Reconcile {}

/// Sees that each project has its [`Reconcile`], which then repeats by itself. Returns when the server stops.
pub async fn run_reconciler(app: Arc<App>, stopping: CancellationToken) {
    let mut is_start = true;
    while app.github.client.is_some() && !stopping.is_cancelled() {
        let step = async {
            let mut db = app.store.write().await?;
            // Credentials and definitions may have changed while the server was down.
            if is_start {
                refresh_all(&mut db).await
            } else {
                schedule(&mut db, Timestamp::now() + app.github.reconcile).await
            }?;
            db.commit().await
        };
        let stepped = step.await;
        is_start &= stepped.is_err();
        crate::background::survive(&app, "schedule a look at GitHub", stepped).await;
        stopping.run_until_cancelled(tokio::time::sleep(app.github.reconcile)).await;
    }
}

/// Looks at every project's repository, and at all its checks, at once.
pub(super) async fn refresh_all(db: &mut Connection) -> anyhow::Result<()> {
    for project in projects::all(db).await? {
        verdicts_changed(db, &project).await?;
    }
    schedule(db, Timestamp::now()).await
}

async fn schedule(db: &mut Connection, due: Timestamp) -> anyhow::Result<()> {
    for project in projects::all(db).await? {
        if project.settings.github.is_some() {
            outbox::post_at(db, project.id, &Reconcile {}, due).await?;
        }
    }
    Ok(())
}

impl Message for Reconcile {
    const KIND: &'static str = "github_reconcile";

    fn subject(&self) -> String {
        "open pull requests and merge queues".to_owned()
    }

    fn lane(&self) -> String {
        READING.to_owned()
    }

    async fn deliver(self, app: &App, project: &Project) -> Result<Delivered, Setback> {
        let Some(repository) = app.github.repository(project).await? else { return Ok(Delivered::Done) };
        let (open, groups) = (open_pulls(&repository).await?, merge_groups(&repository).await?);
        let (mut db, now) = (app.store.write().await?, Timestamp::now());
        projects::lock(&mut db, project.id).await?;

        let mut known: HashMap<_, _> =
            pulls::all(&mut db, project.id).await?.into_iter().map(|pull| (pull.number, pull)).collect();
        let has_changed = |pull: &&Pull| match known.remove(&pull.number) {
            None => pull.updated_at.is_some_and(|updated| now.duration_since(updated) < ADOPTED_WITHIN),
            before => before != pull.if_open(),
        };
        let changed: Vec<_> = open.iter().filter(has_changed).map(|pull| pull.number).collect();
        // In a list that was cut short, to be absent is not to be closed.
        let closed = known.into_keys().filter(|_| open.len() < PAGE * MOST_PAGES);
        for number in changed.into_iter().chain(closed) {
            outbox::post(&mut db, project.id, &Follow { number }).await?;
        }

        let queued = heads::in_merge_queue(&mut db, project.id).await?;
        // The list can lag behind a webhook, so a group has one round of grace.
        for head in queued.iter().filter(|head| head.active_at + app.github.reconcile < now) {
            if groups.iter().all(|group| group.head_sha != head.commit) {
                outbox::post(&mut db, project.id, &MergeGroup::Left(head.commit.clone())).await?;
            }
        }
        for group in groups {
            if queued.iter().all(|head| head.commit != group.head_sha) {
                outbox::post(&mut db, project.id, &MergeGroup::Entered(group)).await?;
            }
        }
        db.commit().await?;
        Ok(Delivered::AgainAt(now + app.github.reconcile))
    }
}

async fn open_pulls(repository: &Repository<'_>) -> Result<Vec<Pull>, CallError> {
    let (mut open, size) = (Vec::new(), PAGE.to_string());
    for page in 1..=MOST_PAGES {
        let number = page.to_string();
        let query = [("sort", "updated"), ("direction", "desc"), ("per_page", &size), ("page", &number)];
        open.extend(repository.get::<Vec<Pull>>(&["pulls"], &query).await?);
        if open.len() < page * PAGE {
            break;
        }
    }
    Ok(open)
}

async fn merge_groups(repository: &Repository<'_>) -> Result<Vec<Group>, CallError> {
    #[derive(Deserialize)]
    struct Reference {
        #[serde(rename = "ref")]
        name: String,
        object: Object,
    }
    #[derive(Deserialize)]
    struct Object {
        sha: CommitId,
    }
    let references: Vec<Reference> = repository.get(&["git", "matching-refs", "heads", BRANCH_PREFIX], &[]).await?;
    Ok(references.into_iter().filter_map(|reference| Group::at(&reference.name, reference.object.sha)).collect())
}
