//! Work that no request asks for. Every server runs all of it, and the database lets each thing happen once.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::error::{Error, Result};
use crate::operations::retention;
use crate::store::{Store, projects};
use crate::{bisect, insight, notify};

const BISECT_POLL: Duration = Duration::from_millis(100);
/// In this time it reads about as much as the caches hold.
const LONGEST_WARM_UP: Duration = Duration::from_secs(2);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

/// Returns when the server stops.
pub async fn run(app: Arc<App>, stopping: CancellationToken) {
    let app = &*app;
    let bisecting = async {
        loop {
            survive(app, "go on with a bisection", bisect::step(app).await).await;
            sleep(BISECT_POLL).await;
        }
    };
    let patrolling = async {
        loop {
            survive(app, "look for stale archs and expiring issues", notify::step(app, Timestamp::now()).await).await;
            sleep(app.notifications.notify_delay.duration()).await;
        }
    };
    let expiring = async {
        loop {
            survive(app, "expire old data", retention::step(&app.store, &app.retention, Timestamp::now()).await).await;
            sleep(retention::pause(&app.retention)).await;
        }
    };
    let warming = async {
        let warmed = timeout(LONGEST_WARM_UP, warm_up(&app.store)).await;
        survive(app, "read recent history", warmed.unwrap_or(Ok(()))).await;
    };
    stopping.run_until_cancelled(Box::pin(async { tokio::join!(bisecting, patrolling, expiring, warming) })).await;
}

/// The flaky list needs the names and recent runs that most pages do, so the first visitors find them in memory.
async fn warm_up(store: &Store) -> Result<()> {
    let projects = projects::all(&mut store.read().await?).await?;
    for project in &projects {
        insight::flaky::list(store, project, &insight::Query::default()).await?;
    }
    Ok(())
}

/// Logs a step's error, and pauses so that a lasting one cannot fill the log.
pub async fn survive(app: &App, task: &str, outcome: Result<(), impl Into<Error>>) {
    match outcome.map_err(Into::into) {
        Ok(()) => return,
        Err(Error::Internal(cause)) => tracing::error!("cannot {task}: {cause:#}"),
        Err(refusal) => tracing::error!("cannot {task}: {refusal}"),
    }
    app.metrics.count_error(task);
    sleep(PAUSE_AFTER_ERROR).await;
}
