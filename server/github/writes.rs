//! Writes one check: as a check run for an App, and as a commit status for a token.

use gfxboard::gate::markdown::clip;
use gfxboard::gate::{Annotation, Button, Check, CheckState};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::client::{CallError, Identified, Repository};
use crate::outbox::Setback;
use crate::store::Store;
use crate::store::github::checks::{self, Sent};
use crate::store::github::heads::Head;

const MAX_DESCRIPTION: usize = 140;

pub(super) struct Writer<'a> {
    pub store: &'a Store,
    pub repository: Repository<'a>,
    pub head: &'a Head,
    pub overview: &'a str,
}

impl Writer<'_> {
    /// Does nothing if GitHub is known to show this already.
    pub async fn write(&self, check: &Check<'_>, last: Option<&Sent>) -> Result<(), Setback> {
        let is_app = self.repository.client.is_app();
        let body = if is_app { self.check_run(check) } else { self.status(check) };
        let digest = Some(digest(&body));
        if last.is_some_and(|last| last.digest == digest) {
            return Ok(());
        }
        let sent = if is_app {
            self.write_check_run(check, body, last).await?
        } else {
            let sent = Sent::nothing(&check.name);
            self.note(&sent).await?;
            self.repository.post::<IgnoredAny>(&["statuses", self.head.commit.as_str()], &body).await?;
            sent
        };
        Ok(self.note(&Sent { digest, ..sent }).await?)
    }

    async fn write_check_run(&self, check: &Check<'_>, mut body: Value, last: Option<&Sent>) -> Result<Sent, Setback> {
        let annotations = body["output"].get("annotations").map(digest);
        let existing = match last {
            Some(last) if last.digest.is_none() => self.find(last).await?,
            known => known.cloned(),
        };
        // GitHub can neither reopen a check run nor take its annotations back. A newer one of the name replaces it.
        let existing = existing.filter(|existing| {
            (check.state.is_final() || !existing.completed)
                && (existing.annotations.is_none() || existing.annotations == annotations)
        });
        let existing = existing.unwrap_or_else(|| Sent::nothing(&check.name));
        if let (Some(_), Some(output)) = (&existing.annotations, body["output"].as_object_mut()) {
            output.remove("annotations");
        }

        let mut sent = Sent { digest: None, completed: check.state.is_final(), annotations, ..existing };
        self.note(&sent).await?;
        body["external_id"] = json!(sent.external_id);
        if let Some(id) = sent.remote_id {
            self.repository.patch::<IgnoredAny>(&["check-runs", &id.to_string()], &body).await?;
        } else {
            body["head_sha"] = json!(self.head.commit);
            sent.remote_id = Some(self.repository.post::<Identified>(&["check-runs"], &body).await?.id);
        }
        Ok(sent)
    }

    /// What became of a write that was never answered.
    async fn find(&self, unsure: &Sent) -> Result<Option<Sent>, CallError> {
        #[derive(Deserialize)]
        struct Listing {
            check_runs: Vec<CheckRun>,
        }
        #[derive(Deserialize)]
        struct CheckRun {
            id: i64,
            external_id: Option<String>,
            status: String,
            output: Output,
        }
        #[derive(Deserialize)]
        struct Output {
            annotations_count: u32,
        }
        let query = [("check_name", unsure.name.as_str()), ("filter", "all"), ("per_page", "100")];
        let listing: Listing =
            self.repository.get(&["commits", self.head.commit.as_str(), "check-runs"], &query).await?;
        let ours = listing.check_runs.into_iter().find(|run| run.external_id.as_ref() == Some(&unsure.external_id));
        Ok(ours.map(|run| Sent {
            remote_id: Some(run.id),
            completed: run.status == "completed",
            annotations: unsure.annotations.clone().filter(|_| run.output.annotations_count > 0),
            ..unsure.clone()
        }))
    }

    async fn note(&self, sent: &Sent) -> anyhow::Result<()> {
        let mut db = self.store.write().await?;
        checks::save(&mut db, self.head.id, sent).await?;
        db.commit().await
    }

    fn check_run(&self, check: &Check<'_>) -> Value {
        let button = |button: &Button| {
            let (label, description) = button.words();
            json!({"label": label, "description": description, "identifier": button.identifier()})
        };
        let annotation = |Annotation { path, line, title, message }: &Annotation| {
            json!({"path": path, "start_line": line, "end_line": line, "annotation_level": "failure",
                   "title": title, "message": message})
        };
        let mut body = json!({
            "name": check.name,
            "details_url": self.overview,
            "status": check.state,
            "output": {"title": check.title, "summary": check.summary},
            "actions": check.buttons.iter().map(button).collect::<Value>(),
        });
        if check.state.is_final() {
            (body["status"], body["conclusion"]) = (json!("completed"), json!(check.state));
        }
        if !check.annotations.is_empty() {
            body["output"]["annotations"] = check.annotations.iter().map(annotation).collect();
        }
        body
    }

    fn status(&self, check: &Check<'_>) -> Value {
        let state = match check.state {
            CheckState::Queued | CheckState::InProgress => "pending",
            CheckState::Failure => "failure",
            CheckState::ActionRequired => "error",
            CheckState::Success | CheckState::Neutral => "success",
        };
        let description = clip(&check.title, MAX_DESCRIPTION);
        json!({"context": check.name, "state": state, "description": description, "target_url": self.overview})
    }
}

fn digest(value: &Value) -> Vec<u8> {
    Sha256::digest(value.to_string()).to_vec()
}
