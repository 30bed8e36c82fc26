//! Nodes: their registration and heartbeats, and what an admin does to them.

use gfxboard::api::Action;
use gfxboard::api::fleet::{Gpu, Health, Heartbeat, LeaseId, Orders, Registration, SessionId, Welcome};
use gfxboard::model::{JobState, NodeName, TryEnd};
use gfxboard::schedule::{Offer, Presence};
use jiff::Timestamp;

use super::end::{self, Failure};
use super::{Options, storable};
use crate::access::Agent;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::leases::{self, Lease};
use crate::store::nodes::{self, Node};
use crate::store::{Connection, audit, jobs};

const MAX_GPUS: usize = 256;
const MAX_LEASES: usize = 4096;

pub(super) fn offer(node: &Node, presence: Presence) -> Offer<'_> {
    Offer { project: node.project.as_ref(), abilities: &node.abilities, gpus: &node.gpus, presence }
}

pub fn presence(node: &Node, options: &Options, now: Timestamp) -> Presence {
    if now.duration_since(node.seen_at) > options.lease() { Presence::Offline } else { willingness(node) }
}

/// The presence of a node that is known to be there.
pub(super) fn willingness(node: &Node) -> Presence {
    match node {
        Node { is_revoked: true, .. } => Presence::Offline,
        Node { stopping: true, .. } => Presence::Stopping,
        Node { drained: true, .. } => Presence::Drained,
        _ => Presence::Online,
    }
}

pub async fn register(app: &App, agent: &Agent, mut registration: Registration) -> Result<Welcome> {
    check_report(&mut registration.gpus, &registration.holding)?;
    registration.version = storable(&registration.version);
    let (name, now) = (&registration.name, Timestamp::now());
    let session = SessionId(format!("{name}:{}", uuid::Uuid::new_v4()));

    let mut db = app.store.write().await?;
    nodes::lock(&mut db, name).await?;
    let before = nodes::named(&mut db, name).await?;
    let is_anothers =
        |node: &Node| node.token != agent.token && presence(node, &app.fleet.options, now) != Presence::Offline;
    if before.as_ref().is_some_and(is_anothers) {
        return Err(Error::Forbidden(format!(
            "a node named `{name}` is online with another token; choose another name, or revoke that token"
        )));
    }
    nodes::register(&mut db, &registration, agent.token, &session, now).await?;
    note_health(app, &mut db, name, &before.map_or_default(|node| node.gpus), &registration.gpus, now).await?;
    let open = leases::open(&mut db, Some(name)).await?;
    db.commit().await?;

    for lease in open.iter().filter(|lease| !registration.holding.contains(&lease.id)) {
        let failure = Failure { end: TryEnd::Lost, message: "the node's daemon restarted", suspects: &[] };
        end::fail(app, lease, failure, now).await?;
    }
    Ok(Welcome { session, timings: app.fleet.options.timings() })
}

pub async fn heartbeat(app: &App, agent: &Agent, mut heartbeat: Heartbeat) -> Result<Orders> {
    check_report(&mut heartbeat.gpus, &heartbeat.holding)?;
    let mut db = app.store.write().await?;
    nodes::lock(&mut db, &name_in(&heartbeat.session)?).await?;
    let node = in_session(&mut db, agent, &heartbeat.session).await?;
    let now = Timestamp::now();
    nodes::note_heartbeat(&mut db, &node.name, &heartbeat, now).await?;
    note_health(app, &mut db, &node.name, &node.gpus, &heartbeat.gpus, now).await?;
    let held =
        if heartbeat.holding.is_empty() { Vec::new() } else { leases::with_ids(&mut db, &heartbeat.holding).await? };
    db.commit().await?;

    let mut stop = heartbeat.holding;
    for lease in held.iter().filter(|lease| lease.node == node.name) {
        if lease.end.is_none() || (lease.end == Some(TryEnd::Lost) && revive(app, lease).await?) {
            stop.retain(|id| *id != lease.id);
        }
    }
    Ok(Orders { stop, drained: node.drained, timings: app.fleet.options.timings() })
}

/// A node that was only out of reach keeps a job that nobody else has taken.
async fn revive(app: &App, lease: &Lease) -> Result<bool> {
    let mut db = app.store.write().await?;
    let job = jobs::lock(&mut db, lease.job).await?;
    let end = leases::get(&mut db, lease.id).await?.and_then(|lease| lease.end);
    if job.state != JobState::Waiting || end != Some(TryEnd::Lost) {
        return Ok(end.is_none());
    }
    leases::reopen(&mut db, lease.id).await?;
    jobs::start(&mut db, job.id).await?;
    crate::github::job_changed(&mut db, job.project, &job.spec).await?;
    db.commit().await?;
    Ok(true)
}

fn check_report(gpus: &mut [Gpu], holding: &[LeaseId]) -> Result<()> {
    if gpus.len() > MAX_GPUS || holding.len() > MAX_LEASES {
        return Err(Error::TooLarge(format!("a node has at most {MAX_GPUS} GPUs and {MAX_LEASES} leases")));
    }
    for gpu in gpus {
        gpu.id = storable(&gpu.id);
        if let Health::Quarantined { evidence } = &mut gpu.health {
            *evidence = storable(evidence);
        }
    }
    Ok(())
}

/// Records each quarantine and each return to service.
async fn note_health(
    app: &App,
    db: &mut Connection,
    node: &NodeName,
    before: &[Gpu],
    after: &[Gpu],
    now: Timestamp,
) -> Result<()> {
    let mut quarantined = Vec::new();
    for gpu in after {
        let was_healthy = before.iter().find(|old| old.id == gpu.id).is_none_or(|old| old.health == Health::Healthy);
        if was_healthy != (gpu.health == Health::Healthy) {
            nodes::add_event(db, node, gpu, now).await?;
            quarantined.extend(was_healthy.then_some(gpu));
        }
    }
    if quarantined.is_empty() { Ok(()) } else { crate::notify::quarantined(app, db, node, &quarantined, now).await }
}

fn unknown_session() -> Error {
    Error::NotFound("the server does not know this session; register again".to_owned())
}

fn name_in(session: &SessionId) -> Result<NodeName> {
    session.0.split_once(':').and_then(|(name, _)| name.parse().ok()).ok_or_else(unknown_session)
}

pub(super) async fn in_session(db: &mut Connection, agent: &Agent, session: &SessionId) -> Result<Node> {
    let node = nodes::named(db, &name_in(session)?).await?.ok_or_else(unknown_session)?;
    if node.session != *session {
        let name = node.name;
        return Err(Error::Conflict(format!("another daemon has registered as `{name}`; give each its own name")));
    }
    if node.token != agent.token {
        return Err(Error::Forbidden("this session is another token's; register again".to_owned()));
    }
    Ok(node)
}

/// A drained node finishes its jobs and gets no more, also after a restart.
pub async fn set_drained(app: &App, by: &str, node: &Node, drained: bool) -> Result<()> {
    let mut db = app.store.write().await?;
    nodes::set_drained(&mut db, &node.name, drained).await?;
    let action = if drained { Action::DrainNode } else { Action::ResumeNode };
    audit::record(&mut db, by, None, action, node.name.as_str()).await?;
    Ok(db.commit().await?)
}

/// Takes a node that is gone for good off the list.
pub async fn forget(app: &App, by: &str, node: &Node) -> Result<()> {
    if presence(node, &app.fleet.options, Timestamp::now()) != Presence::Offline {
        return Err(Error::Conflict(format!("`{}` is online, and would come back; stop its daemon first", node.name)));
    }
    let mut db = app.store.write().await?;
    nodes::delete(&mut db, &node.name).await?;
    audit::record(&mut db, by, None, Action::ForgetNode, node.name.as_str()).await?;
    Ok(db.commit().await?)
}
