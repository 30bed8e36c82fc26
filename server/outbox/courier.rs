//! Delivers messages. Every server runs a courier, and a lease on each lane keeps them apart.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::setback::Next;
use super::{Delivered, KINDS, Setback};
use crate::app::App;
use crate::background::survive;
use crate::store::outbox::{self, Envelope};
use crate::store::{Connection, projects};

const POLL: Duration = Duration::from_millis(100);
const LANES_AT_ONCE: u32 = 16;
/// How long a server's death can hold up a lane.
const LEASE: SignedDuration = SignedDuration::from_secs(15);
const RENEWAL: Duration = Duration::from_secs(3);
const LONGEST_DELIVERY: Duration = Duration::from_mins(5);
const GIVEN_UP_KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);
const MAX_ERROR_CHARACTERS: usize = 1000;

/// Returns when the server stops, once the deliveries in progress have ended.
pub async fn run_courier(app: Arc<App>, stopping: CancellationToken) {
    let mut courier = Courier { app, stopping, rounds: HashMap::new() };
    while courier.stopping.run_until_cancelled(sleep(POLL)).await.is_some() {
        let stepped = courier.step(Timestamp::now()).await;
        survive(&courier.app, "read the outbox", stepped).await;
    }
    futures_util::future::join_all(courier.rounds.into_values()).await;
}

struct Courier {
    app: Arc<App>,
    stopping: CancellationToken,
    rounds: HashMap<String, JoinHandle<()>>,
}

impl Courier {
    /// Starts a round in each free lane that has something due.
    async fn step(&mut self, now: Timestamp) -> Result<()> {
        self.rounds.retain(|_, round| !round.is_finished());
        let mut ready = outbox::ready_lanes(&mut self.app.store.read().await?, now, LANES_AT_ONCE).await?;
        ready.retain(|lane| !self.rounds.contains_key(lane));
        for lane in ready.into_iter().take(LANES_AT_ONCE as usize - self.rounds.len()) {
            let holder = uuid::Uuid::new_v4().to_string();
            let round = Round { app: Arc::clone(&self.app), lane: lane.clone(), holder };
            let stopping = self.stopping.clone();
            let task = tokio::spawn(async move {
                survive(&round.app, "deliver messages", round.run(&stopping).await).await;
            });
            self.rounds.insert(lane, task);
        }
        Ok(())
    }
}

/// One server's turn in a lane, which lasts until nothing is due there.
struct Round {
    app: Arc<App>,
    lane: String,
    holder: String,
}

impl Round {
    async fn run(&self, stopping: &CancellationToken) -> Result<()> {
        let mut tried = None;
        loop {
            let (mut db, now) = (self.app.store.write().await?, Timestamp::now());
            if !self.hold(&mut db).await? {
                return Ok(());
            }
            if let Some((envelope, outcome)) = tried.take()
                && let Some(until) = note(&mut db, &envelope, outcome, now).await?
            {
                outbox::rest_lane(&mut db, &self.lane, until).await?;
                return db.commit().await;
            }
            let next = outbox::next_in_lane(&mut db, &self.lane, now).await?;
            let Some(envelope) = next.filter(|_| !stopping.is_cancelled()) else {
                outbox::free_lane(&mut db, &self.lane, &self.holder).await?;
                return db.commit().await;
            };
            db.commit().await?;
            tried = Some(self.attempt(envelope).await?);
        }
    }

    async fn hold(&self, db: &mut Connection) -> Result<bool> {
        let now = Timestamp::now();
        outbox::hold_lane(db, &self.lane, &self.holder, now, now + LEASE).await
    }

    /// The delivery has a task of its own, so that neither its panic nor its computing keeps the lease from renewal.
    async fn attempt(&self, envelope: Envelope) -> Result<(Envelope, Result<Delivered, Setback>)> {
        let (app, project) = (Arc::clone(&self.app), envelope.address.project);
        let (kind, body) = (envelope.address.kind.clone(), envelope.body.clone());
        let mut delivery = tokio::spawn(async move {
            let project = projects::get(&mut app.store.read().await?, project).await?;
            let kind = KINDS.iter().find(|known| known.name == kind);
            let kind = kind.ok_or_else(|| Setback::Failed("this kind of message needs a newer server".to_owned()))?;
            let outcome = timeout(LONGEST_DELIVERY, (kind.deliver)(&app, &project, &body)).await;
            outcome.map_err(|_| Setback::Failed("the delivery took too long".to_owned()))?
        });
        loop {
            if let Ok(ended) = timeout(RENEWAL, &mut delivery).await {
                return Ok((envelope, ended.unwrap_or_else(|panic| Err(Setback::Failed(panic.to_string())))));
            }
            self.renew().await.inspect_err(|_| delivery.abort())?;
        }
    }

    async fn renew(&self) -> Result<()> {
        let mut db = self.app.store.write().await?;
        ensure!(self.hold(&mut db).await?, "another server has taken the lane over");
        db.commit().await
    }
}

/// Records how a try ended. Returns until when the lane is to rest, if it is.
async fn note(
    db: &mut Connection,
    envelope: &Envelope,
    outcome: Result<Delivered, Setback>,
    now: Timestamp,
) -> Result<Option<Timestamp>> {
    let setback = match outcome {
        Ok(Delivered::Done) => return outbox::delivered(db, envelope, None, now).await.map(|()| None),
        Ok(Delivered::AgainAt(time)) => return outbox::delivered(db, envelope, Some(time), now).await.map(|()| None),
        Err(setback) => setback,
    };
    let cause: String = setback.cause().chars().filter(|c| !c.is_control()).take(MAX_ERROR_CHARACTERS).collect();
    let (due, rest) = match setback.next(envelope.tries, envelope.failing_since, now) {
        Next::RetryAt(time) => (Some(time), None),
        Next::RestLaneUntil(time) => (envelope.due_at, Some(time)),
        Next::GiveUp => {
            outbox::delete_given_up(db, now - GIVEN_UP_KEPT).await?;
            (None, None)
        }
    };
    let (project, address) = (&envelope.project_name, &envelope.address);
    tracing::warn!(%project, kind = address.kind, subject = address.subject, "cannot deliver: {cause}");
    outbox::failed(db, envelope, &cause, due, now).await?;
    Ok(rest)
}
