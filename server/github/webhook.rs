//! Turns a webhook into messages, which are stored before GitHub has its answer.

use gfxboard::gate::{Button, roll_up_name};
use gfxboard::model::CommitId;
use jiff::{SignedDuration, Timestamp};
use octocrab::models::webhook_events::verify_signature;
use serde::Deserialize;

use super::merge_queue::Group;
use super::{Follow, MergeGroup, Press, reconcile};
use crate::app::App;
use crate::error::{Error, Result};
use crate::outbox;
use crate::store::projects::{self, Project};
use crate::store::{Connection, github, plans};

pub const MAX_BYTES: usize = 25 << 20;
/// GitHub offers to send a delivery again for 3 days, and Enterprise Server for 7.
const PRESSES_REMEMBERED: SignedDuration = SignedDuration::from_hours(8 * 24);
const FOLLOWED: [&str; 7] =
    ["pull_request", "push", "merge_group", "check_run", "check_suite", "installation", "installation_repositories"];

pub struct Webhook<'a> {
    pub event: &'a str,
    pub delivery: &'a str,
    pub signature: &'a str,
    pub body: &'a [u8],
}

/// The little that is read of any event.
#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    repository: Option<Repository>,
    sender: Option<Sender>,
    pull_request: Option<Numbered>,
    merge_group: Option<Group>,
    check_run: Option<Checked>,
    check_suite: Option<Checked>,
    requested_action: Option<RequestedAction>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Sender {
    login: String,
}

#[derive(Deserialize)]
struct Numbered {
    number: u32,
}

#[derive(Deserialize)]
struct Checked {
    head_sha: CommitId,
    /// A suite has none.
    name: Option<String>,
}

#[derive(Deserialize)]
struct RequestedAction {
    identifier: String,
}

pub async fn receive(app: &App, webhook: Webhook<'_>) -> Result<()> {
    let secret = app.github.webhook_secret.as_ref();
    if secret.is_none_or(|secret| verify_signature(webhook.signature, secret.reveal(), webhook.body).is_err()) {
        return Err(Error::Unauthenticated(
            "the signature does not match; give the webhook and GFXBOARD_GITHUB_WEBHOOK_SECRET the same secret",
        ));
    }
    if !FOLLOWED.contains(&webhook.event) {
        return Ok(());
    }
    let payload = parse(webhook.body)?;
    // Each check that we write comes back as an event.
    if webhook.event.starts_with("check_") && payload.button().is_none() {
        return Ok(());
    }
    let (mut db, now) = (app.store.write().await?, Timestamp::now());
    if payload.button().is_some()
        && !github::note_press(&mut db, webhook.delivery, now, now - PRESSES_REMEMBERED).await?
    {
        return Ok(());
    }
    if webhook.event.starts_with("installation") {
        reconcile::refresh_all(&mut db).await?;
    }
    for project in projects::all(&mut db).await? {
        let names = project.settings.github.as_ref().zip(payload.repository.as_ref());
        if names.is_some_and(|(ours, theirs)| ours.eq_ignore_ascii_case(&theirs.full_name)) {
            note(&mut db, &project, webhook.event, &payload).await?;
        }
    }
    Ok(db.commit().await?)
}

/// A repository's webhook sends a form unless it is told otherwise.
fn parse(body: &[u8]) -> Result<Payload> {
    let in_form = url::form_urlencoded::parse(body).next().filter(|(key, _)| key == "payload");
    let json = in_form.as_ref().map_or(body, |(_, json)| json.as_bytes());
    serde_json::from_slice(json).map_err(|error| Error::Invalid(format!("the body is not such an event: {error}")))
}

async fn note(db: &mut Connection, project: &Project, event: &str, payload: &Payload) -> anyhow::Result<()> {
    match (event, payload.action.as_str(), &payload.pull_request, &payload.merge_group) {
        ("pull_request", "opened" | "reopened" | "synchronize" | "edited" | "closed", Some(pull), _) => {
            outbox::post(db, project.id, &Follow { number: pull.number }).await
        }
        ("merge_group", "checks_requested", _, Some(group)) => {
            outbox::post(db, project.id, &MergeGroup::Entered(group.clone())).await
        }
        ("merge_group", "destroyed", _, Some(group)) => {
            outbox::post(db, project.id, &MergeGroup::Left(group.head_sha.clone())).await
        }
        ("push", ..) => plans::poll_soon(db, project.id).await,
        _ => match payload.press(project) {
            Some(press) => outbox::post(db, project.id, &press).await,
            None => Ok(()),
        },
    }
}

impl Payload {
    fn button(&self) -> Option<Button> {
        match self.action.as_str() {
            "rerequested" => Some(Button::Rerun),
            "requested_action" => Button::identified(&self.requested_action.as_ref()?.identifier),
            _ => None,
        }
    }

    /// Several projects can share a repository, and each has only its own checks.
    fn press(&self, project: &Project) -> Option<Press> {
        let (checked, roll_up) = (self.check_run.as_ref().or(self.check_suite.as_ref())?, roll_up_name(&project.name));
        let check = checked.name.clone().unwrap_or_else(|| roll_up.clone());
        check.strip_prefix(&roll_up).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        let (head, by) = (checked.head_sha.clone(), self.sender.as_ref()?.login.clone());
        Some(Press { head, check, button: self.button()?, by })
    }
}
