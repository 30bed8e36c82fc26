//! The queue's background work. Every server runs all of it, and the database lets each thing happen once.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

use super::sweep::Sweeper;
use super::watch;
use crate::app::App;
use crate::background::survive;

/// The longest that an idle agent waits to hear of a job that came with no nudge, as from another server.
const QUEUE_POLL: Duration = Duration::from_millis(50);
const WATCH_POLL: Duration = Duration::from_secs(1);

/// Returns when the server stops.
pub async fn run_loops(app: Arc<App>) {
    let (app, fleet) = (&app, &app.fleet);
    let dispatching = async {
        loop {
            tokio::time::timeout(QUEUE_POLL, fleet.nudge.notified()).await.ok();
            if fleet.has_claims() {
                survive(app, "read the queue", fleet.refresh(&app.store).await).await;
            }
        }
    };
    let sweeping = async {
        let mut sweeper = Sweeper::default();
        loop {
            survive(app, "look for lost jobs", sweeper.step(app, Timestamp::now()).await).await;
            sleep(fleet.options.heartbeat()).await;
        }
    };
    let watching = async {
        loop {
            survive(app, "watch repositories", watch::step(app, Timestamp::now()).await).await;
            sleep(WATCH_POLL.min(fleet.options.watch_interval.duration())).await;
        }
    };
    fleet.stopping.run_until_cancelled(Box::pin(async { tokio::join!(dispatching, sweeping, watching) })).await;
}
