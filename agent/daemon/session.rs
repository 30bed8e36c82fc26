//! The daemon's standing conversation with the server: it registers, sends heartbeats and claims work.

use std::sync::Arc;
use std::time::Duration;

use gfxboard::api::fleet::{Claim, Heartbeat, LeaseId, Registration, Setback, Welcome};
use gfxboard::model::Arch;
use reqwest::StatusCode;
use tokio::time::{sleep, timeout};
use tracing::info;

use super::Daemon;
use super::holdings::{self, Holding};
use super::spool::Ending;
use crate::client::{CallError, Pauses};

/// With this many results undelivered, more work would only fill the disk.
const MAX_SPOOLED: usize = 16;
/// How often to look for what comes with no notice: disk space, and GPUs that another agent has let go.
const LOOK_INTERVAL: Duration = Duration::from_secs(5);

/// What the node has room for.
#[derive(Default, PartialEq, Eq)]
struct Room {
    gpus: Vec<Arch>,
    cpu: bool,
}

/// Goes on until the server will have no more of this daemon, and returns why.
pub async fn converse(daemon: &Arc<Daemon>) -> CallError {
    let (mut lease, mut pauses) = (LeaseId::random(), Pauses::default());
    loop {
        let welcome = match daemon.client.register(&registration(daemon)).await {
            Ok(welcome) => welcome,
            Err(error) if error.verdict().is_some() => return error,
            Err(error) => {
                pauses.after("cannot register", &error).await;
                continue;
            }
        };
        info!("registered as {}", daemon.name);
        let Err(error) = tokio::select! {
            ended = beat(daemon, &welcome) => ended,
            ended = claim(daemon, &welcome, &mut lease) => ended,
        };
        if error.verdict() != Some(StatusCode::NOT_FOUND) {
            return error;
        }
        pauses.after("the session is over", &error).await;
    }
}

fn registration(daemon: &Daemon) -> Registration {
    Registration {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        name: daemon.name.clone(),
        abilities: daemon.abilities.clone(),
        gpus: daemon.gpus.describe(),
        environment: daemon.gpus.node.environment(),
        holding: daemon.holdings.borrow().keys().copied().collect(),
    }
}

fn ends_session(error: &CallError) -> bool {
    matches!(error.verdict(), Some(StatusCode::NOT_FOUND | StatusCode::CONFLICT | StatusCode::UPGRADE_REQUIRED))
}

async fn beat(daemon: &Daemon, welcome: &Welcome) -> Result<!, CallError> {
    let (mut timings, mut health, mut pauses) = (welcome.timings, daemon.gpus.changes(), Pauses::default());
    loop {
        let (interval, stopping) = (Duration::from_millis(timings.heartbeat_ms), daemon.draining.is_cancelled());
        let holding = daemon.holdings.borrow().keys().copied().collect();
        let heartbeat = Heartbeat { session: welcome.session.clone(), holding, gpus: daemon.gpus.describe(), stopping };
        // A call that hangs must leave time for another before the leases run out.
        match daemon.client.heartbeat(&heartbeat, Duration::from_millis(timings.lease_ms / 2)).await {
            Ok(orders) => {
                (timings, pauses) = (orders.timings, Pauses::default());
                for lease in &orders.stop {
                    if let Some(Holding::Running { stop, .. }) = daemon.holdings.borrow().get(lease) {
                        stop.cancel();
                    }
                }
            }
            Err(error) if ends_session(&error) => return Err(error),
            Err(error) => {
                timeout(interval, pauses.after("cannot send a heartbeat", &error)).await.ok();
                continue;
            }
        }
        tokio::select! {
            () = sleep(interval) => {}
            _ = health.changed() => {}
            () = daemon.draining.cancelled(), if !stopping => {}
        }
    }
}

async fn claim(daemon: &Arc<Daemon>, welcome: &Welcome, lease: &mut LeaseId) -> Result<!, CallError> {
    let mut pauses = Pauses::default();
    let poll = Duration::from_millis(welcome.timings.poll_ms);
    // Whether the server may have granted `lease` in an answer that never arrived.
    let mut is_in_doubt = false;
    loop {
        let room = Room::of(daemon);
        if room == Room::default() {
            if std::mem::take(&mut is_in_doubt) {
                let unheard = daemon.spool.docket(std::mem::replace(lease, LeaseId::random()));
                holdings::send(daemon, unheard, Ending::release(Setback::Returned, "the node had no room after all"));
            }
            room.outdated(daemon).await;
            continue;
        }
        let session = welcome.session.clone();
        let claim = Claim { session, lease: *lease, free_gpus: room.gpus.clone(), gpu_jobs_only: !room.cpu };
        is_in_doubt = true;
        let answer = tokio::select! {
            biased;
            answer = daemon.client.claim(&claim, poll) => answer,
            () = room.outdated(daemon) => continue,
        };
        match answer {
            Ok(assignment) => {
                (is_in_doubt, pauses) = (false, Pauses::default());
                if let Some(assignment) = assignment {
                    *lease = LeaseId::random();
                    holdings::begin(daemon, assignment);
                }
            }
            Err(error) if error.verdict() == Some(StatusCode::GONE) => *lease = LeaseId::random(),
            Err(error) if ends_session(&error) => return Err(error),
            Err(error) => drop(daemon.draining.run_until_cancelled(pauses.after("cannot ask for work", &error)).await),
        }
    }
}

impl Room {
    fn of(daemon: &Daemon) -> Self {
        let count = |kind: fn(&Holding) -> bool| daemon.holdings.borrow().values().filter(|it| kind(it)).count();
        let is_backed_up = count(|holding| matches!(holding, Holding::Spooled)) >= MAX_SPOOLED;
        if daemon.draining.is_cancelled() || is_backed_up || !daemon.cache.has_room() {
            return Self::default();
        }
        let cpu_jobs = count(|holding| matches!(holding, Holding::Running { gpus: 0, .. }));
        Self { gpus: daemon.gpus.free(), cpu: cpu_jobs < daemon.settings.work.cpu_jobs() }
    }

    /// Returns when the node's room is no longer this.
    async fn outdated(&self, daemon: &Daemon) {
        let (mut holdings, mut health) = (daemon.holdings.subscribe(), daemon.gpus.changes());
        while Self::of(daemon) == *self {
            tokio::select! {
                _ = holdings.changed() => {}
                _ = health.changed() => {}
                () = daemon.draining.cancelled(), if !daemon.draining.is_cancelled() => {}
                () = sleep(LOOK_INTERVAL) => {}
            }
        }
    }
}
