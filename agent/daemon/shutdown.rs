//! Stopping in good order. SIGTERM lets running jobs finish, and SIGINT hands them back.

use std::io;
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::Daemon;
use super::holdings::{Holding, Holdings};

/// How long a server gets to take what is in the spool. The next daemon sends the rest.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(10);

pub struct Signals {
    terminate: Signal,
    interrupt: Signal,
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }
}

/// Returns when the daemon has been told to stop, and has.
pub async fn on_signal(daemon: &Daemon, Signals { mut terminate, mut interrupt }: Signals) {
    let draining = async {
        terminate.recv().await;
        let patience = daemon.settings.drain_timeout;
        info!("draining: running jobs have {patience} to finish, and SIGINT hands them back at once");
        daemon.draining.cancel();
        tokio::select! {
            () = until(daemon, none_runs) => {}
            () = sleep(patience.duration()) => {}
        }
    };
    tokio::select! {
        () = draining => {}
        _ = interrupt.recv() => {}
    }
    now(daemon).await;
}

pub async fn now(daemon: &Daemon) {
    daemon.draining.cancel();
    daemon.abandon.cancel();
    // The open claim gets its turn to hand back a lease that may have been granted this moment.
    tokio::task::yield_now().await;
    until(daemon, none_runs).await;
    if timeout(DELIVERY_PATIENCE, until(daemon, Holdings::is_empty)).await.is_err() {
        warn!("what the server has not taken stays in the spool, for the next start");
    }
}

async fn until(daemon: &Daemon, condition: fn(&Holdings) -> bool) {
    daemon.holdings.subscribe().wait_for(condition).await.ok();
}

fn none_runs(holdings: &Holdings) -> bool {
    holdings.values().all(|holding| matches!(holding, Holding::Spooled))
}
