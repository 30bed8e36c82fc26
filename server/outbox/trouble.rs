//! What the operator sees of failing deliveries, and can do about them.

use gfxboard::api::Action;
use gfxboard::model::ProjectName;
use gfxboard::model::TimeSchema;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::store::outbox::{self, Envelope, MessageId};
use crate::store::{Store, audit};

const MAX_SHOWN: u32 = 200;

#[derive(Serialize, JsonSchema)]
pub struct Overview {
    /// How many messages are due, failing or not.
    pub waiting: u32,
    pub items: Vec<Trouble>,
}

#[derive(Serialize, JsonSchema)]
pub struct Trouble {
    pub id: MessageId,
    pub project: ProjectName,
    pub kind: String,
    pub subject: String,
    pub lane: String,
    pub tries: u32,
    #[schemars(with = "Option<TimeSchema>")]
    pub failing_since: Option<Timestamp>,
    /// `None` once it has been given up.
    #[schemars(with = "Option<TimeSchema>")]
    pub next_try_at: Option<Timestamp>,
    pub error: String,
}

pub async fn overview(store: &Store) -> Result<Overview> {
    let db = &mut store.read().await?;
    let show = |envelope: Envelope| Trouble {
        id: envelope.id,
        project: envelope.project_name,
        kind: envelope.address.kind,
        subject: envelope.address.subject,
        lane: envelope.address.lane,
        tries: envelope.tries,
        failing_since: envelope.failing_since,
        next_try_at: envelope.due_at.map(|due| envelope.rest_until.map_or(due, |rest| rest.max(due))),
        error: envelope.last_error.unwrap_or_default(),
    };
    let items = outbox::troubled(db, MAX_SHOWN).await?.into_iter().map(show).collect();
    Ok(Overview { waiting: outbox::count_due(db, Timestamp::now()).await?, items })
}

pub async fn retry(store: &Store, by: &str, id: MessageId) -> Result<()> {
    let mut db = store.write().await?;
    outbox::hasten(&mut db, id, Timestamp::now()).await?.ok_or_else(|| gone(id))?;
    audit::record(&mut db, by, None, Action::RetryDelivery, &format!("message {id}")).await?;
    Ok(db.commit().await?)
}

pub async fn discard(store: &Store, by: &str, id: MessageId) -> Result<()> {
    let mut db = store.write().await?;
    outbox::delete(&mut db, id).await?.ok_or_else(|| gone(id))?;
    audit::record(&mut db, by, None, Action::DiscardDelivery, &format!("message {id}")).await?;
    Ok(db.commit().await?)
}

fn gone(id: MessageId) -> Error {
    Error::NotFound(format!("there is no message {id}; it may have been delivered since, so look at the list again"))
}
