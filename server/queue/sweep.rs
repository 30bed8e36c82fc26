//! Acts on time passing: leases that were not renewed, and jobs that have waited too long.

use std::collections::HashMap;

use gfxboard::model::{JobState, TryEnd};
use jiff::{SignedDuration, Timestamp};

use super::end::{self, Failure};
use super::options::signed;
use super::view;
use crate::app::App;
use crate::error::Result;
use crate::store::nodes::{self, Node};
use crate::store::{jobs, leases, logs};

/// How many deadlines a job may wait for nodes that are there, but busy or unwell.
const DEADLINES_FOR_A_BUSY_FLEET: i32 = 24;
const LIVE_LOGS_KEPT: SignedDuration = SignedDuration::from_hours(8 * 24);

/// Nodes cannot be blamed for silence while the server or its database was away, so each absence is followed by a
/// whole lease of grace.
#[derive(Default)]
pub(super) struct Sweeper {
    awake: Option<Awake>,
}

#[derive(Clone, Copy)]
struct Awake {
    since: Timestamp,
    until: Timestamp,
}

impl Sweeper {
    pub async fn step(&mut self, app: &App, now: Timestamp) -> Result<()> {
        let lease = app.fleet.options.lease();
        let nodes = nodes::all(&mut app.store.read().await?).await?;
        let unbroken = self.awake.filter(|awake| now.duration_since(awake.until) <= lease);
        let since = unbroken.map_or(now, |awake| awake.since);
        self.awake = Some(Awake { since, until: now });
        if now.duration_since(since) >= lease {
            lose_leases(app, &nodes, now).await?;
            expire_jobs(app, nodes, now).await?;
            let mut db = app.store.write().await?;
            logs::delete_older(&mut db, now - LIVE_LOGS_KEPT).await?;
            db.commit().await?;
        }
        Ok(())
    }
}

async fn lose_leases(app: &App, nodes: &[Node], now: Timestamp) -> Result<()> {
    let cutoff = now - app.fleet.options.lease();
    let heard: HashMap<_, _> =
        nodes.iter().filter(|node| node.seen_at > cutoff).map(|node| (&node.name, node)).collect();
    let open = leases::open(&mut app.store.read().await?, None).await?;
    for lease in open.iter().filter(|lease| lease.granted_at <= cutoff) {
        let message = match heard.get(&lease.node) {
            Some(node) if node.holding.contains(&lease.id) => continue,
            Some(_) => "the node stopped renewing its lease",
            None => "the node fell silent",
        };
        end::fail(app, lease, Failure { end: TryEnd::Lost, message, suspects: &[] }, now).await?;
    }
    Ok(())
}

async fn expire_jobs(app: &App, nodes: Vec<Node>, now: Timestamp) -> Result<()> {
    let deadline = signed(app.fleet.options.queue_deadline.duration());
    let overdue = jobs::waiting_since_before(&mut app.store.read().await?, now - deadline).await?;
    // A node that is only rebooting still counts.
    let absence = deadline.max(app.fleet.options.lease());
    let recent: Vec<_> = nodes.iter().filter(|node| node.seen_at > now - absence).cloned().collect();
    for job in overdue {
        let is_hopeless = !app.fleet.suites.has(&job.spec.suite)
            || app.fleet.obstacle(&job.place.needs, &recent, now).is_some_and(gfxboard::schedule::Obstacle::is_lasting);
        let waited = now.duration_since(job.waiting_since);
        if is_hopeless || now.duration_since(job.place.queued_at) > deadline * DEADLINES_FOR_A_BUSY_FLEET {
            let mut db = app.store.write().await?;
            let current = jobs::lock(&mut db, job.id).await?;
            if current.state == JobState::Waiting && current.waiting_since == job.waiting_since {
                let waited = SignedDuration::from_secs(waited.as_secs());
                let reason = format!("no node took it in {waited:#}: {}", view::why_waiting(app, &job, &nodes, now));
                end::abort(app, &mut db, &current, JobState::Expired, &reason).await?;
                db.commit().await?;
            }
        }
    }
    Ok(())
}
