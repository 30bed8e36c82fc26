//! The leases that the daemon holds, and the task that sees each of them through.

use std::collections::BTreeMap;
use std::sync::Arc;

use gfxboard::api::fleet::{Assignment, LeaseId, Setback};
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::Daemon;
use super::cache::remove_tree;
use super::delivery::{self, LogStream};
use super::job::Try;
use super::spool::{Docket, Ending};
use crate::gpu::Lease;
use crate::summary::inert;

pub type Holdings = BTreeMap<LeaseId, Holding>;

pub enum Holding {
    Running {
        gpus: u8,
        stop: CancellationToken,
    },
    /// Its ending is on its way to the server.
    Spooled,
}

/// Takes a lease off the list however its task ends, so that a lease that nothing attends to is not renewed.
struct Hold(Arc<Daemon>, LeaseId);

impl Hold {
    fn new(daemon: &Arc<Daemon>, lease: LeaseId, holding: Holding) -> Self {
        let hold = Self(Arc::clone(daemon), lease);
        hold.set(holding);
        hold
    }

    fn set(&self, holding: Holding) {
        self.0.holdings.send_modify(|holdings| drop(holdings.insert(self.1, holding)));
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holdings.send_modify(|holdings| drop(holdings.remove(&self.1)));
    }
}

/// Starts on a job. Its GPUs are taken before this returns, so that the next claim does not offer them.
pub fn begin(daemon: &Arc<Daemon>, assignment: Assignment) {
    let docket = daemon.spool.docket(assignment.lease);
    let Some(lease) = daemon.gpus.lease(&assignment.variant.arch, assignment.gpus) else {
        return send(daemon, docket, Ending::release(Setback::Returned, "its GPUs were taken in the meantime"));
    };
    let stop = daemon.abandon.child_token();
    let hold = Hold::new(daemon, assignment.lease, Holding::Running { gpus: assignment.gpus, stop: stop.clone() });
    tokio::spawn(async move { see_through(&hold, &assignment, lease, docket, &stop).await });
}

/// Starts to deliver an ending that needs no more work.
pub fn send(daemon: &Arc<Daemon>, docket: Docket, ending: Ending) {
    let hold = Hold::new(daemon, docket.lease, Holding::Spooled);
    tokio::spawn(async move { delivery::deliver(&hold.0.client, &docket, ending).await });
}

async fn see_through(hold: &Hold, assignment: &Assignment, lease: Lease, docket: Docket, stop: &CancellationToken) {
    let Assignment { job, suite, variant, source, .. } = assignment;
    info!("job {job}: {} on {} at {}", suite.name, inert(&variant.to_string()), source.commit.short());
    let daemon = &hold.0;
    let scratch = daemon.scratch.join(assignment.lease.to_string());
    let mut stream = LogStream::new(&daemon.client, &docket);
    let attempt = Try { daemon, assignment, lease: &lease, docket: &docket, scratch: &scratch, stop };
    let ending = tokio::select! {
        ending = attempt.run() => ending,
        never = stream.follow() => match never {},
    };
    let ending = ending.unwrap_or_else(|error| Ending::release(Setback::InfraError, format!("{error:#}")));
    drop(lease);
    match &ending {
        Ending::Result(_) => info!("job {job} has its result"),
        Ending::Release(release) => warn!("job {job} is handed back: {}", inert(&release.message)),
    }

    let (sealed, to_seal) = (docket.clone(), ending.clone());
    if let Ok(Err(error)) = spawn_blocking(move || sealed.seal(&to_seal)).await {
        warn!("job {job} would not survive a restart: cannot spool it: {error}");
    }
    hold.set(Holding::Spooled);
    let tidying = async {
        if let Ok(Err(error)) = spawn_blocking(move || remove_tree(&scratch)).await {
            warn!("cannot remove the temporary files of job {job}: {error}");
        }
        daemon.tidy.notify_one();
    };
    let sending = async {
        stream.finish().await;
        delivery::deliver(&daemon.client, &docket, ending).await;
    };
    tokio::join!(tidying, sending);
}
