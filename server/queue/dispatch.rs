//! Hands waiting jobs to the agents whose claims are open.
//!
//! Claims do not poll the database. They share one copy of the queue, which is replaced when the queue changes, and
//! mark on it the jobs that they go for, so that one new job costs one transaction however many agents are idle. The
//! copy is only a hint: the transaction decides.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gfxboard::api::fleet::{Assignment, Claim};
use gfxboard::model::{JobId, JobState};
use gfxboard::schedule::{self, Choice, Claimant, Needs, Obstacle, Waiting};
use jiff::Timestamp;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::assignment::{self, Suites};
use super::{Options, nodes};
use crate::access::Agent;
use crate::app::App;
use crate::error::{Error, Result};
use crate::store::nodes::Node;
use crate::store::{Store, jobs, leases};

/// One server's side of the fleet. Nothing in it outlives a restart, or needs to.
pub struct Fleet {
    pub options: Options,
    pub(super) suites: Suites,
    pub(super) stopping: CancellationToken,
    /// Asks for a look at the queue ahead of the timer.
    pub(super) nudge: Notify,
    queue: watch::Sender<Arc<Snapshot>>,
    /// When the latest look at the queue began.
    looked_at: tokio::sync::Mutex<Instant>,
}

#[derive(Default)]
struct Snapshot {
    version: String,
    read_at: Option<Instant>,
    /// In the order of their ranks.
    jobs: Vec<Waiting>,
    taken: Mutex<HashSet<JobId>>,
}

impl Snapshot {
    fn taken(&self) -> MutexGuard<'_, HashSet<JobId>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn choose(&self, claimant: Claimant<'_>, now: Timestamp, options: &Options) -> Choice<'_> {
        let mut taken = self.taken();
        let untaken = self.jobs.iter().filter(|job| !taken.contains(&job.id));
        let choice = schedule::choose(claimant, untaken, now, options.patience());
        taken.extend(choice.take.map(|job| job.id));
        choice
    }
}

/// Offers a job to the other claims again, unless it has left the queue. A client can hang up at any moment.
struct Mark<'a> {
    fleet: &'a Fleet,
    snapshot: &'a Snapshot,
    job: Option<JobId>,
}

impl Drop for Mark<'_> {
    fn drop(&mut self) {
        if let Some(job) = self.job {
            self.snapshot.taken().remove(&job);
            self.fleet.queue.send_modify(|_| ());
        }
    }
}

impl Fleet {
    pub fn new(
        options: Options,
        store: &Store,
        catalog: &gfxboard::suite::Catalog,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            options,
            suites: Suites::read(catalog, store.folder()),
            stopping,
            nudge: Notify::new(),
            queue: watch::Sender::default(),
            looked_at: Instant::now().into(),
        }
    }

    /// What keeps a job from the node that comes closest, or `None` if one could run it.
    pub(super) fn obstacle(&self, needs: &Needs, nodes: &[Node], now: Timestamp) -> Option<Obstacle> {
        schedule::closest(needs, nodes.iter().map(|node| nodes::offer(node, nodes::presence(node, &self.options, now))))
            .err()
    }

    pub(super) fn has_claims(&self) -> bool {
        self.queue.receiver_count() > 0
    }

    /// Brings the copy up to date with the queue as it was at this call, or later.
    pub(super) async fn refresh(&self, store: &Store) -> Result<()> {
        let asked_at = Instant::now();
        let mut looked_at = self.looked_at.lock().await;
        if *looked_at > asked_at {
            return Ok(());
        }
        let (now, known) = (Instant::now(), Arc::clone(&self.queue.borrow()));
        let db = &mut store.read().await?;
        let version = jobs::queue_version(db).await?;
        if version != known.version || known.read_at.is_none_or(|then| now - then > self.options.heartbeat()) {
            let waiting = jobs::waiting(db).await?.into_iter().map(|job| job.place);
            let mut jobs: Vec<_> = waiting.filter(|job| self.suites.has(&job.needs.suite)).collect();
            jobs.sort_by_key(Waiting::rank);
            self.queue.send_replace(Arc::new(Snapshot { version, read_at: Some(now), jobs, taken: Mutex::default() }));
        }
        *looked_at = now;
        Ok(())
    }
}

/// Waits for a job, until the poll's time is up or the server stops.
pub async fn claim(app: &App, agent: &Agent, claim: &Claim) -> Result<Option<Assignment>> {
    let fleet = &app.fleet;
    let deadline = Instant::now() + fleet.options.claim_poll.duration();
    let mut queue = fleet.queue.subscribe();
    fleet.refresh(&app.store).await?;
    let mut has_looked = false;
    loop {
        let node = {
            let db = &mut app.store.read().await?;
            let node = nodes::in_session(db, agent, &claim.session).await?;
            if let Some(granted) = leases::get(db, claim.lease).await? {
                if granted.end.is_some() || granted.node != node.name || granted.token != agent.token {
                    return Err(Error::Gone("this lease has ended; claim with a new id".to_owned()));
                }
                return assignment::for_lease(app, db, granted.id).await.map(Some);
            }
            node
        };
        // However late it is, a claim gets one look at the queue.
        if std::mem::replace(&mut has_looked, true) && Instant::now() >= deadline {
            return Ok(None);
        }
        // Now and then, since the node may have been undrained, or an abandoned claim may have got this lease.
        let reread_at = deadline.min(Instant::now() + fleet.options.heartbeat());
        loop {
            let snapshot = Arc::clone(&queue.borrow_and_update());
            match attempt(app, &snapshot, &node, claim).await? {
                Attempt::Granted(assignment) => return Ok(Some(*assignment)),
                Attempt::JobChanged => continue,
                Attempt::NodeChanged => break,
                Attempt::Nothing => {}
            }
            tokio::select! {
                () = fleet.stopping.cancelled() => return Ok(None),
                () = sleep_until(reread_at) => break,
                _ = queue.changed() => {}
            }
        }
    }
}

enum Attempt {
    Granted(Box<Assignment>),
    JobChanged,
    NodeChanged,
    Nothing,
}

async fn attempt(app: &App, snapshot: &Snapshot, node: &Node, claim: &Claim) -> Result<Attempt> {
    let (fleet, now) = (&app.fleet, Timestamp::now());
    let claimant = Claimant {
        name: &node.name,
        offer: nodes::offer(node, nodes::willingness(node)),
        free: &claim.free_gpus,
        gpu_jobs_only: claim.gpu_jobs_only,
    };
    let choice = snapshot.choose(claimant, now, &fleet.options);
    let mut mark = Mark { fleet, snapshot, job: choice.take.map(|job| job.id) };

    let lease = fleet.options.lease();
    for job in choice.reserve.iter().filter(|job| job.reserved_by(now + lease / 2).is_none()) {
        let mut db = app.store.write().await?;
        jobs::reserve(&mut db, job.id, &node.name, now, now + lease).await?;
        db.commit().await?;
    }
    let Some(job) = choice.take else { return Ok(Attempt::Nothing) };
    let attempt = grant(app, job.id, node, claim).await?;
    if !matches!(attempt, Attempt::NodeChanged) {
        mark.job.take();
    }
    Ok(attempt)
}

async fn grant(app: &App, job: JobId, node: &Node, claim: &Claim) -> Result<Attempt> {
    let mut db = app.store.write().await?;
    let job = jobs::lock(&mut db, job).await?;
    let now = Timestamp::now();
    if job.state != JobState::Waiting || job.place.shuns(&node.name, now) {
        return Ok(Attempt::JobChanged);
    }
    let is_still_able = crate::store::nodes::named(&mut db, &node.name).await?.is_some_and(|node| {
        node.session == claim.session && nodes::offer(&node, nodes::willingness(&node)).check(&job.place.needs).is_ok()
    });
    if !is_still_able || leases::insert(&mut db, claim.lease, job.id, node, now).await?.is_none() {
        return Ok(Attempt::NodeChanged);
    }
    jobs::start(&mut db, job.id).await?;
    crate::github::job_changed(&mut db, job.project, &job.spec).await?;
    let assignment = assignment::for_lease(app, &mut db, claim.lease).await?;
    db.commit().await?;
    Ok(Attempt::Granted(Box::new(assignment)))
}
