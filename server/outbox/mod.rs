//! Everything that the server tells the outside world, written in the same transaction as its cause.
//!
//! To add a kind of message, implement [`Message`] for a type, list the type in [`KINDS`], and [`post`] it.
//!
//! A message is delivered at least once: a server that dies between sending it and noting so sends it again.

mod courier;
mod setback;
pub mod trouble;

pub use courier::run_courier;
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use setback::Setback;

use crate::app::App;
use crate::github;
use crate::store::Connection;
use crate::store::outbox::{self, Address};
use crate::store::projects::{Project, ProjectId};

const KINDS: &[Kind] = &[
    Kind::of::<github::Follow>(),
    Kind::of::<github::MergeGroup>(),
    Kind::of::<github::Press>(),
    Kind::of::<github::Publish>(),
    Kind::of::<github::Reconcile>(),
    Kind::of::<github::Review>(),
    Kind::of::<crate::notify::Delivery>(),
    Kind::of::<crate::notify::Review>(),
];

pub trait Message: Serialize + DeserializeOwned + Send + 'static {
    /// Stored with each message, so it never changes.
    const KIND: &'static str;

    /// What it is about, in a few words. It replaces a waiting message of the same project, kind and subject.
    fn subject(&self) -> String;

    /// A lane's messages are delivered one at a time, across all servers, in the order in which they fell due.
    /// The operator sees lanes and subjects, so neither holds a secret.
    fn lane(&self) -> String;

    fn deliver(self, app: &App, project: &Project) -> impl Future<Output = Result<Delivered, Setback>> + Send;
}

#[derive(Debug, Clone, Copy)]
pub enum Delivered {
    Done,
    /// It will have something else to say then, so it is to be delivered again.
    AgainAt(Timestamp),
}

pub async fn post(db: &mut Connection, project: ProjectId, message: &impl Message) -> anyhow::Result<()> {
    post_at(db, project, message, Timestamp::now()).await
}

/// Posts a message that waits until `due`, or until a message that it replaces was due if that is sooner.
pub async fn post_at<M: Message>(
    db: &mut Connection,
    project: ProjectId,
    message: &M,
    due: Timestamp,
) -> anyhow::Result<()> {
    let address = Address { project, kind: M::KIND.to_owned(), subject: message.subject(), lane: message.lane() };
    outbox::put(db, &address, message, due).await
}

/// Leads from a stored message back to its type.
struct Kind {
    name: &'static str,
    deliver: for<'a> fn(&'a App, &'a Project, &'a str) -> BoxFuture<'a, Result<Delivered, Setback>>,
}

impl Kind {
    const fn of<M: Message>() -> Self {
        Self {
            name: M::KIND,
            deliver: |app, project, body| {
                Box::pin(async move {
                    serde_json::from_str::<M>(body).map_err(anyhow::Error::new)?.deliver(app, project).await
                })
            },
        }
    }
}
